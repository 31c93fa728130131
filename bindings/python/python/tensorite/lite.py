"""A stand-in for `ai_edge_litert.interpreter` and `tflite_runtime.interpreter`.

>>> interpreter = Interpreter("examples/shapes.tflite")
>>> interpreter.allocate_tensors()
>>> interpreter.set_tensor(interpreter.get_input_details()[0]["index"], np.zeros((1, 32, 32, 3), np.float32))
>>> interpreter.invoke()
>>> interpreter.get_tensor(interpreter.get_output_details()[0]["index"]).shape
(1, 6)
"""

import enum
import functools
import importlib
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._description import Declared
from ._native import BaseInterpreter, Loaded

__all__ = [
    "Delegate",
    "DelegateError",
    "GenAIOpsRegisterer",
    "Interpreter",
    "InterpreterWithCustomOps",
    "OpResolverType",
    "SignatureRunner",
    "load_delegate",
]

_NO_DELEGATES = "Tensorite runs every op on its own CPU kernels, and takes no delegates"
# Tensors without a type are resources and lists.
_SCALAR_TYPES = {None: np.object_, "string": np.bytes_, "int4": np.int8, "int2": np.int8, "uint4": np.uint8}


class OpResolverType(enum.Enum):
    """LiteRT's sets of kernels. Tensorite has one set, which all of these choose."""

    AUTO = 0
    BUILTIN = 1
    BUILTIN_REF = 2
    BUILTIN_WITHOUT_DEFAULT_DELEGATES = 3


class DelegateError(OSError, ValueError):
    """LiteRT raises the first for a library that is missing and the second for one that fails, so this is both."""


def load_delegate(library: str, options: Mapping[str, object] | None = None) -> NoReturn:
    """Raises `DelegateError`, which programs take as the sign to run on the CPU."""
    raise DelegateError(f"Failed to load delegate from {library}: {_NO_DELEGATES}")


class Delegate:
    """Cannot be made: see `load_delegate`."""

    def __init__(self, library: str, options: Mapping[str, object] | None = None) -> None:
        load_delegate(library, options)


def GenAIOpsRegisterer(resolver: int) -> None:
    """Stands for LiteRT's ops for language models, which are built in."""


def _scalar_type(dtype: str | None) -> Any:
    if dtype in _SCALAR_TYPES or dtype is None:
        return _SCALAR_TYPES[dtype]
    is_numpys = not dtype.startswith(("bfloat", "float8"))
    return np.dtype(dtype).type if is_numpys else getattr(importlib.import_module("ml_dtypes"), dtype)


def _load(path: str | os.PathLike[str] | None, content: bytes | None) -> Loaded:
    if path and content:
        raise ValueError("Can't both provide `model_path` and `model_content`")
    try:
        if path:
            return Loaded.from_path(path)
        if content:
            return Loaded.from_tflite(content)
    except (OSError, MemoryError, NotImplementedError) as error:
        raise ValueError(str(error)) from None
    raise ValueError("`model_path` or `model_content` must be specified.")


class Interpreter(BaseInterpreter):
    """Runs a .tflite model through LiteRT's methods, with the file's own tensor indices.

    The arguments that tune LiteRT's delegates have no effect. As there, `num_threads` is 1 by default.
    """

    def __init__(
        self,
        model_path: str | os.PathLike[str] | None = None,
        model_content: bytes | None = None,
        experimental_delegates: Sequence[object] | None = None,
        num_threads: int | None = None,
        experimental_op_resolver_type: OpResolverType = OpResolverType.AUTO,
        experimental_preserve_all_tensors: bool = False,
        experimental_disable_delegate_clustering: bool = False,
        experimental_default_delegate_latest_features: bool = False,
        experimental_compress_quantization_zero_points: bool = False,
        experimental_disable_delegate_node_fusion: bool = False,
        experimental_force_delegate_node_profiling: bool = False,
    ) -> None:
        # By name, so that a member of LiteRT's or TensorFlow's own enum also serves.
        if getattr(experimental_op_resolver_type, "name", None) not in OpResolverType.__members__:
            raise ValueError(f"Unrecognized passed in op resolver type: {experimental_op_resolver_type}")
        if num_threads is not None and (not isinstance(num_threads, int) or num_threads < 1):
            raise ValueError(f"num_threads must be an int of at least 1, but is {num_threads!r}")
        if experimental_delegates:
            raise ValueError(_NO_DELEGATES)
        self._model = _load(model_path, model_content)
        self._open(self._model, num_threads or 1, bool(experimental_preserve_all_tensors))
        self._signatures = dict(sorted(self._model.signatures(), key=lambda pair: pair[0]))
        self._inputs, self._outputs = self._model.ports()
        self.experimental_compress_quantization_zero_points = experimental_compress_quantization_zero_points

    @functools.cached_property
    def _subgraphs(self) -> list[list[Declared]]:
        return self._model.subgraphs()

    def allocate_tensors(self) -> None:
        """Plans for the present input shapes. It must come before the first run, and after a resize."""
        self._allocate(0)

    def tensor(self, tensor_index: int) -> Callable[[], NDArray[Any]]:
        """A function that gives a NumPy view of the tensor's memory.

        A view follows the tensor until that changes shape. It then keeps the old memory, as it does when the
        interpreter is gone. Views of constants are read-only.
        """
        return functools.partial(self._view, 0, tensor_index)

    def resize_tensor_input(self, input_index: int, tensor_size: ArrayLike, strict: bool = False) -> None:
        """Gives an input another shape. If `strict`, only sizes that are -1 in its `shape_signature` may change.

        An output or an intermediate tensor keeps the shape until `allocate_tensors`, when the inputs decide.
        """
        sizes = np.array(tensor_size, dtype=np.int32)
        if sizes.ndim != 1:
            raise ValueError(f"a shape has one axis, but this has {sizes.ndim}")
        if strict and 0 <= input_index < len(self._subgraphs[0]):
            allowed = self._get_tensor_details(input_index, 0)["shape_signature"]
            if len(allowed) != len(sizes) or np.any((allowed != sizes) & (allowed != -1)):
                raise RuntimeError(f"cannot resize tensor {input_index} strictly from {allowed} to {sizes}")
        self._resize(0, input_index, sizes.tolist())

    def reset_all_variables(self) -> None:
        """Clears the state of LSTM, RNN and SVDF ops. As in LiteRT, resource variables keep their values."""
        self._reset()

    def num_subgraphs(self) -> int:
        """The number of subgraphs in the file."""
        return len(self._subgraphs)

    def get_input_details(self) -> list[dict[str, Any]]:
        """The name, index, shape, type and quantization of each input."""
        return [self._get_tensor_details(index, 0) for index in self._inputs]

    def get_output_details(self) -> list[dict[str, Any]]:
        """The name, index, shape, type and quantization of each output."""
        return [self._get_tensor_details(index, 0) for index in self._outputs]

    def get_tensor_details(self, subgraph_index: int = 0) -> list[dict[str, Any]]:
        """The details of every tensor that the file lists for a subgraph."""
        if not 0 <= subgraph_index < self.num_subgraphs():
            raise ValueError(f"there is no subgraph {subgraph_index}; the model has {self.num_subgraphs()}")
        in_file = (tensor for tensor in self._subgraphs[subgraph_index] if tensor["shape_signature"] is not None)
        return [self._get_tensor_details(tensor["index"], subgraph_index) for tensor in in_file]

    def get_signature_list(self) -> dict[str, dict[str, list[str]]]:
        """The names of each signature's "inputs" and "outputs"."""
        signatures = self._get_full_signature_list().items()
        return {key: {role: list(names) for role, names in roles.items()} for key, roles in signatures}

    def get_signature_runner(self, signature_key: str | None = None) -> "SignatureRunner":
        """A function that runs a signature. The key may be left out if there is only one."""
        if signature_key is None:
            if len(self._signatures) != 1:
                raise ValueError(f"name one of the model's signatures, which are {list(self._signatures)}")
            (signature_key,) = self._signatures
        return SignatureRunner(self, signature_key)

    # LiteRT marks the next three as private, but tools that inspect models call them.

    def _get_tensor_details(self, tensor_index: int, subgraph_index: int = 0) -> dict[str, Any]:
        tensors = self._subgraphs[subgraph_index]
        if not 0 <= tensor_index < len(tensors):
            raise ValueError(f"there is no tensor {tensor_index}; the subgraph has {len(tensors)}")
        declared = tensors[tensor_index]
        present = self._shape(subgraph_index, tensor_index)
        shape = declared["shape"] if present is None else present
        open_shape = [-1 if size is None else size for size in declared["shape_signature"] or ()]
        scales, zero_points, axis = declared["levels"] or ([], [], None)
        return {
            "name": declared["name"],
            "index": declared["index"],
            "shape": np.array(shape, np.int32),
            "shape_signature": np.array(open_shape if -1 in open_shape else shape, np.int32),
            "dtype": _scalar_type(declared["dtype"]),
            "quantization": (scales[0], zero_points[0]) if len(scales) == 1 else (0.0, 0),
            "quantization_parameters": {
                "scales": np.array(scales, np.float32),
                "zero_points": np.array(zero_points, np.int32),
                "quantized_dimension": axis or 0,
                "block_size": 0,
            },
            "sparsity_parameters": {},
        }

    def _get_full_signature_list(self) -> dict[str, dict[str, dict[str, int]]]:
        def indices(ports: list[tuple[str, Declared]]) -> dict[str, int]:
            return dict(sorted((name, declared["index"]) for name, declared in ports))

        entries = self._signatures.items()
        return {key: {"inputs": indices(it["inputs"]), "outputs": indices(it["outputs"])} for key, it in entries}

    def _get_ops_details(self) -> list[dict[str, Any]]:
        tensors = self._subgraphs[0]

        def in_file(indices: list[int]) -> list[int]:
            return [-1 if tensors[index]["shape_signature"] is None else index for index in indices]

        def types(indices: list[int]) -> list[Any]:
            return [_scalar_type(tensors[index]["dtype"]) for index in in_file(indices) if index != -1]

        return [
            {
                "index": index,
                "op_name": name,
                "inputs": np.array(in_file(inputs), np.int32),
                "outputs": np.array([output for output in in_file(outputs) if output != -1], np.int32),
                "operand_types": types(inputs),
                "result_types": types(outputs),
            }
            for index, (name, inputs, outputs) in enumerate(self._model.ops())
        ]


class InterpreterWithCustomOps(Interpreter):
    """An `Interpreter` that takes the registerer of ops that are built in here: `GenAIOpsRegisterer`, or its name."""

    def __init__(self, custom_op_registerers: Sequence[object] | None = None, **arguments: Any) -> None:
        for registerer in custom_op_registerers or ():
            if (name := getattr(registerer, "__name__", registerer)) != GenAIOpsRegisterer.__name__:
                raise ValueError(
                    f"the registerer {name!r} would add kernels to LiteRT, which Tensorite cannot call; "
                    "leave it out, since many custom ops are built in and any other is refused by name"
                )
        super().__init__(**arguments)


class SignatureRunner:
    """Runs one signature on arrays given by keyword, resizing and allocating as needed."""

    def __init__(self, interpreter: Interpreter | None = None, signature_key: str | None = None) -> None:
        if interpreter is None:
            raise ValueError("a signature runner needs an interpreter")
        signatures = interpreter._get_full_signature_list()
        if signature_key is None or signature_key not in signatures:
            raise ValueError(f"there is no signature {signature_key!r}; the model has {list(signatures)}")
        self._interpreter = interpreter
        self._subgraph_index = interpreter._signatures[signature_key]["subgraph"]
        self._inputs, self._outputs = signatures[signature_key]["inputs"], signatures[signature_key]["outputs"]

    def __call__(self, /, **inputs: ArrayLike) -> dict[str, NDArray[Any]]:
        """A copy of each output, by name."""
        if inputs.keys() != self._inputs.keys():
            raise ValueError(f"the signature takes the inputs {list(self._inputs)}, but got {list(inputs)}")
        interpreter, subgraph = self._interpreter, self._subgraph_index
        for name, value in inputs.items():
            interpreter._resize(subgraph, self._inputs[name], np.shape(value))
        interpreter._allocate(subgraph)
        for name, value in inputs.items():
            interpreter._set(subgraph, self._inputs[name], value)
        interpreter._invoke(subgraph)
        return {name: interpreter.get_tensor(index, subgraph) for name, index in self._outputs.items()}

    def get_input_details(self) -> dict[str, dict[str, Any]]:
        """The details of each input, by its name in the signature."""
        return self._details(self._inputs)

    def get_output_details(self) -> dict[str, dict[str, Any]]:
        """The details of each output, by its name in the signature."""
        return self._details(self._outputs)

    def _details(self, indices: Mapping[str, int]) -> dict[str, dict[str, Any]]:
        describe = self._interpreter._get_tensor_details
        return {name: describe(index, self._subgraph_index) for name, index in indices.items()}
