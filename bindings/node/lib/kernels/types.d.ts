// The types of the back end's kernels.
import type { TensoriteBackend } from '../backend';
import type { Attrs, TensorInfo } from '../types';

export type { Attrs, DataType, Operand, TensorInfo } from '../types';

export type Backend = InstanceType<typeof TensoriteBackend>;

/** By name, or by position for a kernel that takes a list. */
export type Tensors = Record<string, TensorInfo>;

export type Kernel = (backend: Backend, inputs: Tensors, attrs: Attrs) => TensorInfo | TensorInfo[];

export type Kernels = Record<string, Kernel>;
