// The types of the package's own code. Its users see only the declarations in the folder above.
import type { DataType, Tensor, TensorInfo } from '@tensorflow/tfjs-core';
import type { ChatOptions, Limits, Port, Statistics, TypedArray } from '../index';

export type { DataType, TensorInfo };

export interface ArrayType {
  new (source: any): TypedArray;
  BYTES_PER_ELEMENT: number;
}

/** A tensor whose data an engine holds. */
export interface Stored {
  handle: number;
  dtype: string;
  shape: number[];
  /** The width and height, if the data is a picture's RGBA bytes. */
  picture?: number[];
}

/** A tensor whose data JavaScript holds. */
export interface Values extends Omit<Stored, 'handle'> {
  data: any;
  /** The type of `data`, if it has yet to be converted to `dtype`. */
  held?: string;
  /** That of the input, for errors. */
  name?: string;
}

/** The inputs of a prediction, with null for one that is left as it is, and the positions of the wanted outputs. */
export interface Run {
  inputs: (Values | null)[];
  /** The inputs, if the engine has them already. The run releases them. */
  stored?: (Stored | null)[];
  outputs: number[];
  forTfjs: boolean;
}

export interface Description {
  inputs: Port[];
  outputs: Port[];
  signatures: string[];
}

/** A loaded model. */
export interface Runner {
  describe(): Description;
  predict(run: Run): Values[];
  /** Copies the inputs, and gives what starts the run once the earlier ones have ended. */
  prepare(run: Run): () => Promise<Values[]>;
  bindInPlace(input: number, output: number): void;
  output(position: number): Values;
  share(): number;
  reset(): void;
  dispose(): void;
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

export interface RunnerOptions {
  sharesThreads?: boolean;
  threads?: number;
  signature?: string;
  limits?: Limits;
  device?: 'cpu' | 'gpu';
}

/** See src/model.rs. */
export interface NativeRunner {
  describe(): Description;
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

/** Buffers by handle, and kernels: the addon, or an instance of the WebAssembly module. */
export interface Engine {
  dtypeNames(): string[];
  writeArray(dtype: number, array: TypedArray): number;
  readArray(handle: number, Type: ArrayType): TypedArray;
  convert(handle: number, dtype: number): void;
  free(handle: number): void;
  liveBytes(): number;
  findKernel(name: string): number;
  run(message: Float64Array, length: number, attrs?: string): number;
  reply(message: Float64Array): number;
  opNames(): string[];
  callOp(name: string, x: Stored, args: unknown[]): { tensors: Stored[]; isList: boolean };
}

/** An engine with what only Node offers. */
export interface Addon extends Engine {
  /** Missing from a build without the feature `chat`. */
  LanguageModel?: new (path: string, device?: string) => NativeLanguageModel;
  openPath(path: string, options: RunnerOptions): Runner;
  openBytes(bytes: Uint8Array, weights: Uint8Array | undefined, options: RunnerOptions): Runner;
  openShared(id: number, options: RunnerOptions): Runner;
  decodeImage(bytes: Uint8Array, channels: number, sixteenBits: boolean, animated: boolean): Stored;
  encodePng(samples: Uint8Array, shape: number[], compression: number): Uint8Array;
  encodeJpeg(samples: Uint8Array, shape: number[], quality: number, density: number[], perCentimetre: boolean): Uint8Array;
}

/** What src/ exports. */
export interface NativeExports extends Omit<Addon, 'writeArray' | 'readArray' | `open${string}`> {
  Runner: {
    fromPath(path: string, options: RunnerOptions): NativeRunner;
    fromBytes(bytes: Uint8Array, weights: Uint8Array | undefined, options: RunnerOptions): NativeRunner;
    fromShared(id: number, options: RunnerOptions): NativeRunner;
  };
  write(dtype: number, bytes: Uint8Array, length: number): number;
  read(handle: number, target: Uint8Array): number;
  forgetFilters(): void;
}

/** The addon, whose models read and write the back end's buffers. */
export type GraphEngine = Engine & Pick<NativeExports, 'Runner' | 'forgetFilters'>;

export interface GraphNode {
  op: string;
  category?: string;
  rawAttrs?: Record<string, { i?: string | number; type?: string | number } | undefined>;
}

interface Graph {
  nodes: Record<string, GraphNode>;
  functions?: Record<string, Graph>;
}

/** TF.js's class, with what it keeps to itself. */
export interface GraphModel {
  artifacts: { modelTopology: object };
  initializer?: object;
  weights: Record<string, Tensor[]>;
  executor: {
    graph: Graph;
    mapInputs(inputs: unknown): Record<string, Tensor>;
    mapOutputs(outputs: string[]): string[];
    checkInputShapeAndType(inputs: Record<string, Tensor>): void;
  };
  normalizeInputs(inputs: unknown): unknown;
  normalizeOutputs(outputs: unknown): string[];
  execute(this: GraphModel, inputs: unknown, outputs: unknown): Tensor | Tensor[];
  executeAsync(this: GraphModel, inputs: unknown, outputs: unknown): Promise<Tensor | Tensor[]>;
  disposeIntermediateTensors?(): void;
  dispose(this: GraphModel): void;
}

/** What lib/wasm needs of a browser or of Node. */
export interface Host {
  /** Whether workers can share the module's memory. */
  sharesMemory: boolean;
  cores: number;
  /** Starts a worker that runs lib/wasm/worker.js. */
  startWorker(onMessage: (message: any) => void, onError: () => void): HostWorker;
  /** Lets the event loop turn. */
  yieldToEvents(): Promise<void>;
}

export interface HostWorker {
  post(message: unknown, transfer?: ArrayBuffer[]): void;
  /** Whether it keeps a program from ending. */
  setBusy(isBusy: boolean): void;
  terminate(): void;
}
