export type TypedArray =
  | Int8Array | Uint8Array | Uint8ClampedArray | Int16Array | Uint16Array | Int32Array | Uint32Array
  | BigInt64Array | BigUint64Array | Float32Array | Float64Array;

/** Values in row-major order, with their shape. */
export interface Shaped {
  data: TypedArray | string[];
  shape: number[];
}

export interface ShapedOutput extends Shaped {
  dtype: string;
}

/** A TF.js tensor, described so that these types work without TF.js. */
export interface TensorLike {
  dataId: object;
  shape: number[];
  dtype: string;
  dataSync(): unknown;
}

export type Input = TypedArray | Shaped | TensorLike;

/** Outputs take the form of the first input. */
export type Output<T extends Input> = T extends TensorLike ? T : T extends TypedArray ? TypedArray : ShapedOutput;

/** An input or output of a model. */
export interface Port {
  name: string;
  /** Such as `float32`, `uint8` or `int64`. Missing if the file does not say, until a run shows an output's. */
  dtype?: string;
  /** With -1 for an open size. Missing if the rank is open too. */
  shape?: number[];
  /** A real value is `scale * (integer - zeroPoint)`. */
  quantization?: { scales: number[]; zeroPoints: number[]; axis?: number };
}

export interface Model {
  readonly inputs: readonly Port[];
  readonly outputs: readonly Port[];
  /** The names that the option `signature` takes. */
  readonly signatures: readonly string[];

  /** Runs the model. Inputs in order give the only output, or an array of several. Inputs by name give names. */
  predict<T extends Input>(inputs: T | readonly T[]): Output<T> | Output<T>[];
  predict<T extends Input>(inputs: Record<string, T>): Record<string, Output<T>>;

  /** `predict` off the event loop. The inputs are copied at once, and runs of one model keep their order. */
  predictAsync<T extends Input>(inputs: T | readonly T[]): Promise<Output<T> | Output<T>[]>;
  predictAsync<T extends Input>(inputs: Record<string, T>): Promise<Record<string, Output<T>>>;

  /**
   * Makes an input and an output one buffer, such as a cache of keys and values, which each run updates in place.
   * From then on a prediction may leave that input out, and does not give that output.
   */
  bindInPlace(input: string, output: string): void;
  /** A copy of an output as the last run left it. */
  output(name: string): ShapedOutput;

  /** A token that `loadModel` opens on any thread of this process, without a copy of the weights, until `dispose`. */
  share(): SharedModel;

  /** Forgets what a stateful model keeps between runs. */
  reset(): void;
  /** Frees the model. Asynchronous runs that have not finished are stopped and rejected. */
  dispose(): void;
}

/** The input of an op. A `dtype` names a type that shares its array with another, such as `bool` or `float16`. */
export type Operand = TypedArray | (Shaped & { dtype?: string }) | TensorLike;

export type Argument =
  | Operand | readonly Operand[] | number | boolean | string | readonly number[] | readonly (readonly number[])[]
  | null | undefined;

/** The chained ops by their TF.js names, each taking its tensor first. Results take the form of that tensor. */
export const ops: Readonly<Record<string, <T extends Operand>(x: T, ...args: Argument[]) => Output<T> | Output<T>[]>>;

/** It can be posted to a worker. */
export interface SharedModel {
  readonly sharedModel: number;
}

export type Bytes = ArrayBufferView | ArrayBufferLike;

/** What a model may ask for. Past a limit comes an error that names it. */
export interface Limits {
  /** The bytes that loading, and then running, may take: 8 GiB by default. */
  memory?: number;
  /** The axes of a tensor: 32 by default, and at most. */
  rank?: number;
  /** How deep branches, loops and calls may nest: 64 by default. */
  nesting?: number;
  /** How deep a model.json may nest: 128 by default. */
  jsonDepth?: number;
  /** How long one run may take: no limit by default. */
  timeoutMs?: number;
}

export interface LoadOptions {
  /** All cores by default. */
  threads?: number;
  /** The signature to run, in place of the model's main graph. */
  signature?: string;
  /** The shards that go with the bytes of a model.json, in the manifest's order. */
  weights?: Bytes | readonly Bytes[];
  limits?: Limits;
  /** In place of the variable `TENSORITE_DEVICE`. With neither, it is the CPU. */
  device?: 'cpu' | 'gpu';
}

/** Opens a .tflite file, a TF.js model.json or its folder, the bytes of either file, or a shared model. */
export function loadModel(source: string | { href: string } | Bytes | SharedModel, options?: LoadOptions): Model;

/** Sampling that is not set here is the file's, or else 0.7, 40 and 0.95. */
export interface ChatOptions {
  /** Instructions that come before the first message. */
  system?: string;
  /** The most tokens in one reply. By default a reply may fill the context. */
  maxTokens?: number;
  /** 0 always takes the likeliest token. */
  temperature?: number;
  /** How many of the likeliest tokens may be drawn; 0 is all. */
  topK?: number;
  /** Only the likeliest tokens that together have this probability may be drawn. */
  topP?: number;
  /** Makes the draws repeatable. */
  seed?: number;
  /** All cores by default. */
  threads?: number;
}

/** Figures of a reply. */
export interface Statistics {
  promptTokens: number;
  replyTokens: number;
  prefillTokensPerSecond: number;
  decodeTokensPerSecond: number;
  /** Missing while the reply goes on. */
  finish?: 'stop' | 'max_tokens' | 'context' | 'cancelled';
}

/** A history of messages, and the cache that spares reading them again at each turn. */
export interface Conversation {
  /** The most tokens in the whole conversation. */
  readonly context: number;
  /** Those of the last reply, as far as it has got. */
  readonly statistics: Statistics | undefined;
  /** Adds a message, and gives the reply in pieces, each computed off the event loop. It ends an earlier reply. */
  send(message: string, options?: { signal?: { readonly aborted: boolean } }): AsyncGenerator<string, void, void>;
  /** Forgets every message but the system's. */
  reset(): void;
  dispose(): void;
}

/** A model with its tokenizer and chat template. Its conversations share the weights, and outlive its `dispose`. */
export interface LanguageModel {
  conversation(options?: ChatOptions): Conversation;
  /** The tokens of a user's text. None of them is a control token. */
  tokenize(text: string): number[];
  detokenize(tokens: readonly number[]): string;
  dispose(): void;
}

/** Opens a .litertlm file, or a language model's .task bundle. */
export function loadLanguageModel(path: string | { href: string }, options?: Pick<LoadOptions, 'device'>): LanguageModel;
