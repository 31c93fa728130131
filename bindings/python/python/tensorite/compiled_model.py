"""A stand-in for `ai_edge_litert.compiled_model`. A buffer that is both an input and an output is updated in place.

>>> model = CompiledModel.from_file("examples/shapes.tflite")
>>> inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)
>>> inputs[0].write(np.zeros((1, 32, 32, 3), np.float32))
>>> model.run_by_index(0, inputs, outputs)
>>> outputs[0].read(6, np.float32).shape
(6,)
"""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from ._description import Declared, EntryPoint
from ._litert_options import (
    CpuKernelMode,
    CpuOptions,
    Environment,
    EnvironmentOptions,
    GpuOptions,
    HardwareAccelerator,
    IntelOpenVinoOptions,
    Options,
    QualcommOptions,
)
from ._native import Compiled, Loaded, blank_bytes
from ._tensor_buffer import TensorBuffer

__all__ = [
    "CompiledModel",
    "CpuKernelMode",
    "CpuOptions",
    "Environment",
    "EnvironmentOptions",
    "GpuOptions",
    "HardwareAccelerator",
    "IntelOpenVinoOptions",
    "Options",
    "QualcommOptions",
    "TensorBuffer",
]

# LiteRT's key for the main graph of a file without signatures.
_NO_SIGNATURE = "<placeholder signature>"
_HOST_MEMORY = 1
_BITS = {"int2": 2, "int4": 4, "uint4": 4, "bfloat16": 16, "float8_e4m3fn": 8, "float8_e5m2": 8}
_Role = Literal["inputs", "outputs"]


def _byte_count(dtype: str | None, shape: Sequence[int]) -> int:
    if dtype is None or dtype == "string":
        raise RuntimeError(f"a tensor buffer cannot hold {dtype or 'a resource'}; use tensorite.lite.Interpreter")
    return (math.prod(shape) * (_BITS.get(dtype) or 8 * np.dtype(dtype).itemsize) + 7) // 8


class _Signature:
    """An entry point's tensors, with their present shapes."""

    def __init__(self, key: str | None, entry: EntryPoint) -> None:
        self.key = key
        self.ports: dict[_Role, dict[str, Declared]] = {role: dict(entry[role]) for role in ("inputs", "outputs")}
        # As in LiteRT, an input that a run leaves out is the buffer that it was before.
        self.last_inputs: dict[str, NDArray[np.uint8] | None] = dict.fromkeys(self.ports["inputs"])

    def named(self, role: _Role, name: str) -> Declared:
        if name not in self.ports[role]:
            raise RuntimeError(f"the signature's {role} are {list(self.ports[role])}, not {name!r}")
        return self.ports[role][name]

    def at(self, role: _Role, position: int) -> Declared:
        if not 0 <= position < len(self.ports[role]):
            raise RuntimeError(f"the signature has {len(self.ports[role])} {role}, and none at index {position}")
        return list(self.ports[role].values())[position]


def _buffer(tensor: Declared) -> TensorBuffer:
    memory = blank_bytes(_byte_count(tensor["dtype"], tensor["shape"]))
    return TensorBuffer(memory, str(tensor["dtype"]), tensor["shape"])


def _requirements(tensor: Declared) -> dict[str, Any]:
    return {"buffer_size": _byte_count(tensor["dtype"], tensor["shape"]), "supported_types": [_HOST_MEMORY]}


def _details(ports: Mapping[str, Declared]) -> dict[str, dict[str, Any]]:
    return {
        name: {"name": it["name"], "index": it["index"], "dtype": it["dtype"], "shape": list(it["shape"])}
        for name, it in ports.items()
    }


def _load_for(accelerators: int, load: Callable[[str | None], Loaded]) -> Loaded:
    if not accelerators & (HardwareAccelerator.CPU | HardwareAccelerator.GPU):
        raise RuntimeError("Tensorite runs on the CPU and the GPU, and the accelerators have neither")
    if not accelerators & HardwareAccelerator.GPU:
        return load(None)
    try:
        return load("gpu")
    except NotImplementedError:
        if not accelerators & HardwareAccelerator.CPU:
            raise
        return load("cpu")


class CompiledModel:
    """A model that runs on `TensorBuffer`s. As in LiteRT, it uses one thread unless `CpuOptions` asks for more."""

    def __init__(
        self,
        load: Callable[[str | None], Loaded],
        hardware_accel: HardwareAccelerator | None,
        environment: Environment | None,
        options: Options | None,
    ) -> None:
        if options is not None and hardware_accel is not None:
            raise ValueError("Pass either options or hardware_accel, not both.")
        options = options or Options(HardwareAccelerator.CPU if hardware_accel is None else hardware_accel)
        try:
            model = _load_for(int(options.hardware_accelerators), load)
        except (OSError, ValueError, MemoryError, NotImplementedError) as error:
            raise RuntimeError(str(error)) from None
        self._compiled: Compiled | None = Compiled(model, max(1, options.cpu_options.num_threads))
        named = {key: _Signature(key, entry) for key, entry in model.signatures()}
        self._signatures = named or {_NO_SIGNATURE: _Signature(None, model.main())}
        self.environment = environment or Environment()

    @classmethod
    def from_file(
        cls,
        model_path: str | os.PathLike[str],
        hardware_accel: HardwareAccelerator | None = None,
        environment: Environment | None = None,
        options: Options | None = None,
    ) -> Self:
        """Loads a model's file."""
        return cls(lambda device: Loaded.from_path(model_path, device), hardware_accel, environment, options)

    @classmethod
    def from_buffer(
        cls,
        model_data: bytes,
        hardware_accel: HardwareAccelerator | None = None,
        environment: Environment | None = None,
        options: Options | None = None,
    ) -> Self:
        """Loads the bytes of a .tflite file."""
        return cls(lambda device: Loaded.from_tflite(bytes(model_data), device), hardware_accel, environment, options)

    def close(self) -> None:
        """Frees the model. Its buffers stay valid."""
        self._compiled = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def _native(self) -> Compiled:
        if self._compiled is None:
            raise RuntimeError("the model is closed")
        return self._compiled

    def _named(self, key: str) -> _Signature:
        if key not in self._signatures:
            raise RuntimeError(f"there is no signature {key!r}; the model has {list(self._signatures)}")
        return self._signatures[key]

    def _key(self, index: int) -> str:
        if not 0 <= index < len(self._signatures):
            raise RuntimeError(f"there is no signature {index}; the model has {len(self._signatures)}")
        return list(self._signatures)[index]

    def _at(self, index: int) -> _Signature:
        return self._signatures[self._key(index)]

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        """The names of each signature's "inputs" and "outputs"."""
        return {key: {role: list(names) for role, names in it.ports.items()} for key, it in self._signatures.items()}

    def get_signature_by_index(self, index: int) -> dict[str, Any]:
        """A signature's "key", "inputs" and "outputs"."""
        return {"key": self._key(index), **self.get_signature_list()[self._key(index)]}

    def get_num_signatures(self) -> int:
        """The number of signatures. A file without any counts as having one."""
        return len(self._signatures)

    def get_signature_index(self, key: str) -> int:
        """A signature's position, or -1."""
        return list(self._signatures).index(key) if key in self._signatures else -1

    def get_input_tensor_details(self, signature_key: str) -> dict[str, dict[str, Any]]:
        """The "name", "index", "dtype" and "shape" of each input, by name."""
        return _details(self._named(signature_key).ports["inputs"])

    def get_output_tensor_details(self, signature_key: str) -> dict[str, dict[str, Any]]:
        """The "name", "index", "dtype" and "shape" of each output, by name."""
        return _details(self._named(signature_key).ports["outputs"])

    def get_input_buffer_requirements(self, input_index: int, signature_index: int = 0) -> dict[str, Any]:
        """An input's "buffer_size" in bytes, and the "supported_types" of memory."""
        return _requirements(self._at(signature_index).at("inputs", input_index))

    def get_output_buffer_requirements(self, output_index: int, signature_index: int = 0) -> dict[str, Any]:
        """An output's "buffer_size" in bytes, and the "supported_types" of memory."""
        return _requirements(self._at(signature_index).at("outputs", output_index))

    def is_fully_accelerated(self) -> bool:
        """True: a model that loads has no op left to slower kernels."""
        return True

    def create_input_buffer_by_name(self, signature_key: str, input_name: str) -> TensorBuffer:
        """Zeros in an input's shape."""
        return _buffer(self._named(signature_key).named("inputs", input_name))

    def create_output_buffer_by_name(self, signature_key: str, output_name: str) -> TensorBuffer:
        """Zeros in an output's shape."""
        return _buffer(self._named(signature_key).named("outputs", output_name))

    def create_input_buffers(self, signature_index: int) -> list[TensorBuffer]:
        """A buffer for each input, in order."""
        return [_buffer(tensor) for tensor in self._at(signature_index).ports["inputs"].values()]

    def create_output_buffers(self, signature_index: int) -> list[TensorBuffer]:
        """A buffer for each output, in order."""
        return [_buffer(tensor) for tensor in self._at(signature_index).ports["outputs"].values()]

    def resize_input_tensor(
        self, input_index: int, dims: Sequence[int], signature_index: int = 0, strict: bool = True
    ) -> None:
        """Gives an input another shape; make new buffers afterwards. If `strict`, only open sizes may change."""
        signature, shape = self._at(signature_index), [int(size) for size in dims]
        tensor = signature.at("inputs", input_index)
        allowed = tensor["shape_signature"] or []
        fits = len(allowed) == len(shape) and all(old in (None, new) for old, new in zip(allowed, shape, strict=True))
        if any(size < 0 for size in shape) or (strict and not fits):
            raise RuntimeError(f"cannot resize input {tensor['name']!r} from {allowed} to {shape}")
        self._native.resize(signature.key, input_index, shape)
        tensor["shape"] = shape
        signature.last_inputs[list(signature.last_inputs)[input_index]] = None
        try:
            shapes = self._native.shapes(signature.key)
        except RuntimeError:
            return  # Other inputs may have yet to follow. If they do not, the run says why.
        for output, shape in zip(signature.ports["outputs"].values(), shapes, strict=True):
            output["shape"] = shape

    def resize_input_tensor_by_name(
        self, signature_key: str, input_name: str, dims: Sequence[int], strict: bool = True
    ) -> None:
        """As `resize_input_tensor`."""
        names = self.get_signature_list().get(signature_key, {}).get("inputs", [])
        if input_name not in names:
            raise ValueError(f"there is no input {input_name!r} in a signature {signature_key!r}")
        self.resize_input_tensor(names.index(input_name), dims, self.get_signature_index(signature_key), strict)

    def run_by_name(
        self, signature_key: str, input_map: Mapping[str, TensorBuffer], output_map: Mapping[str, TensorBuffer]
    ) -> None:
        """Runs a signature, with the GIL released. Every output needs a buffer."""
        signature = self._named(signature_key)
        if missing := signature.ports["outputs"].keys() - output_map.keys():
            raise RuntimeError(f"the outputs {sorted(missing)} have no buffer")
        inputs = signature.last_inputs | {name: buffer._bytes for name, buffer in input_map.items()}
        for name in inputs.keys() - signature.last_inputs.keys():
            signature.named("inputs", name)
        signature.last_inputs = inputs
        outputs = [output_map[name]._bytes for name in signature.ports["outputs"]]
        self._native.run(signature.key, list(inputs.values()), outputs)

    def run_by_index(
        self, signature_index: int, input_buffers: Sequence[TensorBuffer], output_buffers: Sequence[TensorBuffer]
    ) -> None:
        """As `run_by_name`, with a buffer for each input and output in order."""
        signature = self._at(signature_index)
        expected, given = [len(ports) for ports in signature.ports.values()], [len(input_buffers), len(output_buffers)]
        if given != expected:
            raise RuntimeError(f"the signature's counts of inputs and outputs are {expected}, but got {given}")
        inputs, outputs = ([buffer._bytes for buffer in buffers] for buffers in (input_buffers, output_buffers))
        self._native.run(signature.key, inputs, outputs)
