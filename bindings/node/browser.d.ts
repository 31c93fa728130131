import type { Bytes, Input, Limits, Model as NodeModel, Output, ShapedOutput } from './index';

export type { Bytes, Input, Limits, Output, Port, Shaped, ShapedOutput, TensorLike, TypedArray } from './index';

/** It is resized and scaled for its input. An image or a video must have loaded. */
export type Picture = ImageData | ImageBitmap | HTMLImageElement | HTMLCanvasElement | OffscreenCanvas | HTMLVideoElement | VideoFrame;

type Result<T> = T extends Input ? Output<T> : ShapedOutput;

export interface Class {
  index: number;
  /** From the option `labels` or the model's metadata. */
  label: string | null;
  /** The output's name, if several were recognised. */
  output?: string;
}

export interface Keypoint {
  index: number;
  /** Only the 17 points of a body have names. */
  label: string | null;
  x: number;
  y: number;
  score?: number;
}

export interface Detection extends Class {
  score: number;
  /** The unit is `pixels` if the option `picture` is given. */
  box: { left: number; top: number; right: number; bottom: number; unit: string };
  /** Those of a turned box. */
  corners?: { x: number; y: number }[];
  keypoints?: Keypoint[];
  /** The pixels of the object's own mask. */
  area?: number;
}

/** What was recognised among a model's outputs, best first. */
export interface Findings {
  classes?: (Class & { score: number })[];
  detections?: Detection[];
  keypoints?: Keypoint[];
  /** The share of the picture that each class covers. */
  segments?: (Class & { share: number })[];
  /** The class of each pixel, as `[height, width]`. */
  mask?: { data: Int32Array; shape: number[] };
}

export interface InterpretOptions {
  /** The picture that the model was given, for boxes in its pixels. */
  picture?: Picture;
  /** The labels in order, or the text of a label file. */
  labels?: string | readonly string[];
  /** The most classes or boxes to give. */
  top?: number;
  /** The least score of a box or of a mask's pixel: by default 0.5, or 0.25 for YOLO and 0.2 for poses. */
  threshold?: number;
}

export interface Model extends Omit<NodeModel, 'predict' | 'predictAsync' | 'share'> {
  /** Runs the model. Inputs in order give the only output, or an array of several. Inputs by name give names. */
  predict<T extends Input | Picture>(inputs: T | readonly T[]): Result<T> | Result<T>[];
  predict<T extends Input | Picture>(inputs: Record<string, T>): Record<string, Result<T>>;

  /** `predict` in a worker. The inputs are copied at once, and runs of one model keep their order. */
  predictAsync<T extends Input | Picture>(inputs: T | readonly T[]): Promise<Result<T> | Result<T>[]>;
  predictAsync<T extends Input | Picture>(inputs: Record<string, T>): Promise<Record<string, Result<T>>>;

  /** Finds class scores, boxes or a mask in what a prediction gave, as the `tensorite` command does. */
  interpret(outputs: Input | readonly Input[] | Record<string, Input>, options?: InterpretOptions): Promise<Findings>;
}

export interface LoadOptions {
  /** One per core by default, up to 8. A page that is not cross-origin isolated has one. */
  threads?: number;
  /** The signature to run, in place of the model's main graph. */
  signature?: string;
  /** The shards of a model.json, in the manifest's order. */
  weights?: Bytes | Blob | readonly (Bytes | Blob)[] | FileList;
  limits?: Limits;
  /** What a model's metadata may leave open. */
  picture?: {
    /** The real values of black and white, such as `[-1, 1]`. */
    range?: readonly [number, number];
    /** The width and height to resize to. */
    size?: readonly [number, number];
  };
  /** Gets the share that has arrived, from 0 to 1, and the bytes so far. */
  onProgress?: (fraction: number, bytes: number) => void;
  signal?: AbortSignal;
  /** For `fetch`, such as headers or credentials. */
  requestInit?: RequestInit;
  /** With `gpu` the model runs on WebGPU, and only through `predictAsync`. */
  device?: 'cpu' | 'gpu';
}

/** Opens a .tflite file or a TF.js model.json, from its URL, bytes or file. A list holds a model.json and its shards. */
export function loadModel(source: string | URL | Bytes | Blob | readonly File[] | FileList, options?: LoadOptions): Promise<Model>;
