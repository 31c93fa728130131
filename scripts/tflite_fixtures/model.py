"""Describes small .tflite models and writes them with LiteRT's Python schema."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import flatbuffers
import ml_dtypes
import numpy as np
from ai_edge_litert import schema_py_generated as schema

# A kind is an element type, with a leading "q" when it is quantized. Packed types are held a byte per element.
TYPES: dict[str, tuple[str, Any]] = {
    "f32": ("FLOAT32", np.float32),
    "f16": ("FLOAT16", np.float16),
    "bf16": ("BFLOAT16", ml_dtypes.bfloat16),
    "f64": ("FLOAT64", np.float64),
    "i2": ("INT2", np.int8),
    "i4": ("INT4", np.int8),
    "i8": ("INT8", np.int8),
    "i16": ("INT16", np.int16),
    "i32": ("INT32", np.int32),
    "i64": ("INT64", np.int64),
    "u8": ("UINT8", np.uint8),
    "u16": ("UINT16", np.uint16),
    "u32": ("UINT32", np.uint32),
    "u64": ("UINT64", np.uint64),
    "bool": ("BOOL", np.bool_),
    "c64": ("COMPLEX64", np.complex64),
    "c128": ("COMPLEX128", np.complex128),
    "string": ("STRING", np.bytes_),
    "resource": ("RESOURCE", np.int32),
}
PACKED_BITS = {"i2": 2, "i4": 4}
rng = np.random.default_rng(0)


def reseed(seed: int) -> None:
    rng.bit_generator.state = np.random.default_rng(seed).bit_generator.state


def type_code(kind: str) -> int:
    return int(getattr(schema.TensorType, TYPES[kind.removeprefix("q")][0]))


def limits(kind: str) -> tuple[int, int]:
    name = kind.removeprefix("q")
    if name in PACKED_BITS:
        return -(1 << PACKED_BITS[name] - 1), (1 << PACKED_BITS[name] - 1) - 1
    info = np.iinfo(TYPES[name][1])
    return int(info.min), int(info.max)


@dataclass(eq=False)
class Tensor:
    """A model input or a constant if it has data; otherwise a result or a variable."""

    kind: str
    shape: Sequence[int] = ()
    data: np.ndarray | None = None
    constant: bool = False
    variable: bool = False
    scale: Sequence[float] = ()
    zero_point: Sequence[int] = ()
    axis: int = 0
    blocks: tuple[Tensor, int] | None = None
    sparsity: Any = None

    def real(self) -> np.ndarray:
        assert self.data is not None
        along = [-1 if axis == self.axis else 1 for axis in range(self.data.ndim)]
        scale, zero_point = np.reshape(self.scale, along), np.reshape(self.zero_point, along)
        return ((self.data.astype(np.float64) - zero_point) * scale).astype(np.float32)

    def cover(self, low: float, high: float) -> Tensor:
        """Chooses quantization for a range of reals, as a converter would."""
        least, most = limits(self.kind)
        low, high = min(low, 0), max(high, 1e-3)
        scale = max(-low, high) / most if self.kind == "qi16" else (high - low) / (most - least)
        self.scale = [float(np.float32(scale))]
        self.zero_point = [0 if self.kind == "qi16" else round(least - low / scale)]
        return self

    def stored(self) -> bytes:
        assert self.data is not None
        if self.kind == "string":
            items = self.data.ravel().tolist()
            ends = np.cumsum([4 * (len(items) + 2), *map(len, items)])
            return np.array([len(items), *ends], "<i4").tobytes() + b"".join(items)
        if bits := PACKED_BITS.get(self.kind.removeprefix("q")):
            planes = np.unpackbits(self.data.reshape(-1, 1).view(np.uint8), axis=1, bitorder="little")
            return np.packbits(planes[:, :bits], bitorder="little").tobytes()
        return self.data.tobytes()


def given(values: Any, kind: str = "i32") -> Tensor:
    """A model input with these values."""
    data = np.array(values, TYPES[kind.removeprefix("q")][1])
    return Tensor(kind, data.shape, data)


def fixed(values: Any, kind: str = "i32") -> Tensor:
    """A constant."""
    tensor = values if isinstance(values, Tensor) else given(values, kind)
    tensor.constant = True
    return tensor


def random(kind: str, *shape: int, low: float = -3, high: float = 4) -> Tensor:
    """A model input of random values. Plain integers span five times the range."""
    values = rng.uniform(low, high, shape)
    if kind.startswith("q"):
        tensor = Tensor(kind, shape).cover(low, high)
        steps = np.round(values / tensor.scale[0]) + tensor.zero_point[0]
        tensor.data = given(np.clip(steps, *limits(kind)), kind).data
        return tensor
    if kind == "string":
        return given(rng.choice(["a", "bc", "def", "tensor"], shape), kind)
    if kind == "bool":
        return given(values > (low + high) / 2, kind)
    if kind.startswith("c"):
        return given(values + 1j * np.round(rng.uniform(low, high, shape) * 8) / 8, kind)
    if kind[0] in "iu":
        return given(np.clip(np.round(values * 5), *limits(kind)), kind)
    return given(values, kind)


def weights(kind: str, *shape: int, axis: int | None = None, size: float = 0.5) -> Tensor:
    """Constant weights; signed quantized ones are symmetric, with a scale per index along `axis`."""
    if kind in ("f32", "f16", "qu8"):
        return fixed(random(kind, *shape, low=-size, high=size * 1.2))
    most = limits(kind)[1]
    tensor = fixed(rng.integers(-most, most + 1, shape), kind)
    count = 1 if axis is None else shape[axis]
    tensor.scale = (rng.uniform(0.6, 1, count) * size / most).astype(np.float32).tolist()
    tensor.zero_point, tensor.axis = [0] * count, axis or 0
    return tensor


def bias(x: Tensor, kernel: Tensor, count: int, wide: bool = True) -> Tensor:
    """A constant bias of the kind that goes with this input and these weights."""
    if not x.scale:
        return weights(x.kind, count)
    scale = np.float32(x.scale[0]) * np.array(kernel.scale, np.float32)
    tensor = fixed(np.round(rng.uniform(-1, 1, count) / scale), "qi64" if x.kind == "qi16" and wide else "qi32")
    tensor.scale, tensor.zero_point = scale.tolist(), [0] * len(scale)
    return tensor


def like(x: Tensor) -> Tensor:
    """A result with the kind and quantization of `x`."""
    return Tensor(x.kind, scale=x.scale, zero_point=x.zero_point)


def scaled(kind: str, scale: float, zero_point: int = 0) -> Tensor:
    return Tensor(kind, scale=[scale], zero_point=[zero_point])


def variable(tensor: Tensor, *shape: int) -> Tensor:
    tensor.shape, tensor.variable = shape, True
    return tensor


def options(table: str, /, **fields: Any) -> Any:
    """An options table, by its name without "Options"."""
    made = getattr(schema, table + "OptionsT")()
    for key, value in fields.items():
        assert hasattr(made, key), key
        setattr(made, key, value)
    return made


@dataclass
class Op:
    """A builtin op or, if the schema lacks the name, a custom one whose options are bytes."""

    name: str
    inputs: Sequence[Tensor | None]
    outputs: Sequence[Tensor]
    options: Any = None
    intermediates: Sequence[Tensor] = ()
    version: int = 1


@dataclass
class Graph:
    """Ops in order. By default the inputs are the tensors with data, and the outputs are the last op's."""

    ops: Sequence[Op]
    inputs: Sequence[Tensor] | None = None
    outputs: Sequence[Tensor] | None = None
    tensors: list[Tensor] = field(init=False)

    def __post_init__(self) -> None:
        used = [tensor for op in self.ops for tensor in (*op.inputs, *op.outputs, *op.intermediates) if tensor]
        used += [tensor.blocks[0] for tensor in used if tensor.blocks]
        self.tensors = list(dict.fromkeys([*(self.inputs or ()), *used, *(self.outputs or ())]))
        if self.inputs is None:
            self.inputs = [tensor for tensor in self.tensors if tensor.data is not None and not tensor.constant]
        if self.outputs is None:
            self.outputs = self.ops[-1].outputs

    def indices(self, tensors: Sequence[Tensor | None] | None) -> list[int]:
        return [self.tensors.index(tensor) if tensor else -1 for tensor in tensors or ()]


def table(name: str, /, **fields: Any) -> Any:
    return getattr(schema, name + "T")(**fields)


def tensor_table(tensor: Tensor, graph: Graph, buffers: list[Any]) -> Any:
    made = table("Tensor", shape=list(tensor.shape), type=type_code(tensor.kind), isVariable=tensor.variable)
    made.name, made.sparsity = f"t{graph.tensors.index(tensor)}", tensor.sparsity
    if tensor.constant:
        made.buffer = len(buffers)
        buffers.append(table("Buffer", data=np.frombuffer(tensor.stored(), np.uint8)))
    if tensor.blocks:
        scales, size = tensor.blocks
        details = table("BlockwiseQuantization", scales=graph.tensors.index(scales), zeroPoints=-1, blockSize=size)
        made.quantization = table("QuantizationParameters", detailsType=2, details=details)
    elif tensor.scale:
        made.quantization = table(
            "QuantizationParameters", scale=tensor.scale, zeroPoint=tensor.zero_point, quantizedDimension=tensor.axis
        )
    return made


def operator_table(op: Op, graph: Graph, codes: list[Any]) -> Any:
    code = getattr(schema.BuiltinOperator, op.name, schema.BuiltinOperator.CUSTOM)
    made = table("Operator", opcodeIndex=len(codes), inputs=graph.indices(op.inputs), outputs=graph.indices(op.outputs))
    made.intermediates = graph.indices(op.intermediates) or None
    codes.append(table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=min(code, 127), version=op.version))
    if op.name == "BROADCAST_TO":  # LiteRT has no version 1.
        codes[-1].version = 2
    name = type(op.options).__name__.removesuffix("T")
    if code == schema.BuiltinOperator.CUSTOM:
        codes[-1].customCode, made.customOptions = op.name, list(op.options or b"")
    elif hasattr(schema.BuiltinOptions, name):
        made.builtinOptionsType, made.builtinOptions = getattr(schema.BuiltinOptions, name), op.options
    elif op.options:
        made.builtinOptions2Type, made.builtinOptions2 = getattr(schema.BuiltinOptions2, name), op.options
    return made


def pack(model: Any) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def serialize(graphs: Sequence[Graph], trailing_weights: bool = False) -> bytes:
    """The bytes of a .tflite file, with the weights inside the FlatBuffer or after it."""
    model = table("Model", version=3, buffers=[table("Buffer")], operatorCodes=[], subgraphs=[])
    for graph in graphs:
        made = table("SubGraph", inputs=graph.indices(graph.inputs), outputs=graph.indices(graph.outputs))
        made.tensors = [tensor_table(tensor, graph, model.buffers) for tensor in graph.tensors]
        made.operators = [operator_table(op, graph, model.operatorCodes) for op in graph.ops]
        model.subgraphs.append(made)
    if not trailing_weights:
        return pack(model)
    start, tail = 2048, b""
    for buffer in model.buffers[1:]:
        buffer.offset, buffer.size = start + len(tail), len(buffer.data)
        tail += buffer.data.tobytes() + bytes(-len(buffer.data) % 16)
        buffer.data = None
    head = pack(model)
    assert len(head) <= start
    return head.ljust(start, b"\0") + tail
