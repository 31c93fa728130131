// The types of the package's own code. Its users see only the declarations in the folder above.
import type { DataType, TensorInfo } from '@tensorflow/tfjs-core';
import type { ChatOptions, Limits, Port, Statistics } from '../index';

export type { DataType, TensorInfo };

/** A tensor whose data the addon holds. */
export interface Stored {
  handle: number;
  dtype: string;
  shape: number[];
}

/** A small tensor whose values travel in the call. */
export interface Literal {
  values: readonly number[];
  shape: number[];
  dtype: DataType;
}

/** Numbers, flags and flat arrays of them reach a kernel as float64 tensors. */
export type Operand = TensorInfo | Literal | number | boolean | readonly number[] | null | undefined;

/** TF.js's ops have checked these, and each kernel has its own. */
export type Attrs = Record<string, any>;

interface RunnerOptions {
  threads?: number;
  signature?: string;
  limits?: Limits;
}

/** See src/model.rs. */
export interface Runner {
  describe(): { inputs: Port[]; outputs: Port[]; signatures: string[] };
  predict(inputs: (Stored | null)[], outputs: number[]): Stored[];
  predictAsync(inputs: (Stored | null)[], outputs: number[]): Promise<Stored[]>;
  bindInPlace(input: number, output: number): void;
  output(position: number): Stored[];
  share(): number;
  reset(): void;
  dispose(): void;
}

/** See src/chat.rs. */
export interface NativeLanguageModel {
  tokenize(text: string): number[];
  detokenize(tokens: readonly number[]): string;
  conversation(options: ChatOptions): NativeConversation;
  dispose(): void;
}

export interface NativeConversation {
  readonly context: number;
  send(message: string): void;
  next(): Promise<{ piece?: string; statistics: Statistics }>;
  reset(): void;
  cancel(): void;
  dispose(): void;
}

/** What src/ exports. */
export interface Addon {
  /** Missing from a build without the feature `chat`. */
  LanguageModel?: new (path: string) => NativeLanguageModel;
  Runner: {
    fromPath(path: string, options: RunnerOptions): Runner;
    fromBytes(bytes: Uint8Array, weights: Uint8Array | undefined, options: RunnerOptions): Runner;
    fromShared(id: number, options: RunnerOptions): Runner;
  };
  opNames(): string[];
  callOp(name: string, x: Stored, args: unknown[]): { tensors: Stored[]; isList: boolean };
  findKernel(name: string): number;
  run(message: Float64Array, length: number, attrs?: string): number;
  reply(message: Float64Array): number;
  dtypeNames(): string[];
  write(dtype: number, bytes: Uint8Array, length: number): number;
  read(handle: number, target: Uint8Array): number;
  convert(handle: number, dtype: number): void;
  free(handle: number): void;
  liveBytes(): number;
  decodeImage(bytes: Uint8Array, channels: number, sixteenBits: boolean, animated: boolean): Stored;
  encodePng(samples: Uint8Array, shape: number[], compression: number): Uint8Array;
  encodeJpeg(samples: Uint8Array, shape: number[], quality: number, density: number[], perCentimetre: boolean): Uint8Array;
}
