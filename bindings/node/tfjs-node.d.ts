import * as tf from '@tensorflow/tfjs';
import type { decodeImage, fileSystem } from './tfjs.js';

export * from '@tensorflow/tfjs';

/** Writes a folder's events for TensorBoard. */
export interface SummaryFileWriter {
  scalar(name: string, value: tf.Scalar | number, step: number): void;
  histogram(name: string, data: tf.Tensor, step: number, buckets?: number): void;
  /** Events are written at once, so this has nothing left to do. */
  flush(): void;
}

/** tfjs-node's own functions. Encoding takes values from 0 to 255. */
export const node: {
  decodeImage: typeof decodeImage;
  /** `ratio` shrinks each side by 1, 2, 4 or 8. Later arguments tune libjpeg, and have no effect. */
  decodeJpeg(contents: Uint8Array, channels?: number, ratio?: number, ...tuning: unknown[]): tf.Tensor3D;
  decodePng(contents: Uint8Array, channels?: number, dtype?: 'int32' | 'uint16'): tf.Tensor3D;
  decodeBmp(contents: Uint8Array, channels?: number): tf.Tensor3D;
  decodeGif(contents: Uint8Array): tf.Tensor4D;
  /** `compression` runs from 0 to 9, and -1 is the default of zlib. */
  encodePng(image: tf.Tensor3D, compression?: number): Promise<Uint8Array>;
  /** `progressive`, `optimizeSize` and `chromaDownsampling` have no effect. */
  encodeJpeg(
    image: tf.Tensor3D, format?: '' | 'grayscale' | 'rgb', quality?: number, progressive?: boolean, optimizeSize?: boolean,
    chromaDownsampling?: boolean, densityUnit?: 'in' | 'cm', xDensity?: number, yDensity?: number, xmpMetadata?: string,
  ): Promise<Uint8Array>;
  summaryFileWriter(logdir: string, maxQueue?: number, flushMillis?: number, filenameSuffix?: string): SummaryFileWriter;
  /** A callback for `fit` that logs to the folders `train` and `val` of `logdir`. */
  tensorBoard(logdir?: string, options?: { updateFreq?: 'batch' | 'epoch'; histogramFreq?: number }): tf.CustomCallback;
  /** Rejects: SavedModels do not run. So does `getMetaGraphsFromSavedModel`. */
  loadSavedModel(path: string, tags?: string[], signature?: string): Promise<never>;
  getMetaGraphsFromSavedModel(path: string): Promise<never>;
  getNumOfSavedModels(): number;
};

export const io: typeof tf.io & { fileSystem: typeof fileSystem; nodeHTTPRequest: typeof tf.io.http };
export const version: typeof tf.version & { 'tfjs-node': string };
