"""Records what NumPy gives for tensor ops in the types that TF.js lacks, and how it prints arrays.

    python scripts/tensor_fixtures/record_numpy.py > crates/tensorite/tests/fixtures/numpy.jsonl

The format is that of record_tfjs.mjs, and calls go by their TF.js names and arguments.
"""

import itertools
import json
from collections.abc import Callable
from typing import Any

import numpy as np

INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64"]
FLOATS = ["float16", "float32", "float64"]
COMPLEX = ["complex64", "complex128"]

rng = np.random.default_rng(0)
numbers: dict[str, int] = {}


def emit(line: dict[str, Any]) -> None:
    print(json.dumps(line, separators=(",", ":")))


def encode(value: Any) -> Any:
    if isinstance(value, list):
        return [encode(item) for item in value]
    if not isinstance(value, (np.ndarray, np.generic)):
        return value
    flat = np.ascontiguousarray(value).ravel()
    parts = flat.view(flat.real.dtype) if flat.dtype.kind == "c" else flat.view("u1") if flat.dtype == bool else flat
    line = {"dtype": value.dtype.name, "shape": value.shape, "data": " ".join(map(str, parts))}
    key = json.dumps(line)
    if key not in numbers:
        numbers[key] = len(numbers)
        emit(line)
    return {"tensor": numbers[key]}


def record(method: str, args: list[Any], *results: Any) -> None:
    emit({"method": method, "args": encode(args), "results": encode(list(results))})


def sample(dtype: str, *shape: int) -> np.ndarray:
    """Integers over the type's whole range and never 0, or small floats."""
    if dtype in INTEGERS:
        limits = np.iinfo(dtype)
        return rng.integers(limits.min, limits.max, shape, np.dtype(dtype), endpoint=True) | 1
    values = rng.integers(-200, 200, shape) / 64 + 1 / 128
    return (values + 1j * sample("float32", *shape) if dtype in COMPLEX else values).astype(dtype)


def elementwise(dtype: str) -> None:
    a, b = sample(dtype, 2, 3), sample(dtype, 3)
    unary: dict[str, Callable[..., Any]] = {"abs": np.abs, "neg": np.negative, "square": np.square}
    binary: dict[str, Callable[..., Any]] = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "equal": np.equal}
    if dtype not in INTEGERS:
        unary |= {"exp": np.exp, "log": np.log, "sqrt": np.sqrt, "sin": np.sin, "tanh": np.tanh}
        binary |= {"div": np.divide}
    if dtype not in COMPLEX:
        unary |= {"sign": np.sign, "round": np.round, "floor": np.floor}
        binary |= {"floorDiv": np.floor_divide, "mod": np.mod, "maximum": np.maximum, "less": np.less}
        record("relu", [a], np.maximum(a, 0))
        record("clipByValue", [a, 1, 100], np.clip(a, 1, 100))
    if dtype in FLOATS:
        unary |= {"expm1": np.expm1, "log1p": np.log1p, "atan": np.arctan, "asinh": np.arcsinh, "cosh": np.cosh}
        binary |= {"atan2": np.arctan2, "pow": np.power}
    for name, function in unary.items():
        record(name, [a], function(a))
    for name, function in binary.items():
        record(name, [a, b], function(a, b))
    record("mul", [a, 3], a * 3)
    record("pow", [a, 3], a**3)


def structured(dtype: str) -> None:
    a, b = sample(dtype, 2, 3), sample(dtype, 3, 2)
    record("sum", [a, 0, False], a.sum(0))
    record("sum", [a, None, True], a.sum(keepdims=True))
    record("prod", [a, 1, False], a.prod(1))
    record("cumsum", [a, 1, False, False], a.cumsum(1))
    record("matMul", [a, b, False, False], a @ b)
    record("transpose", [a, None], a.T)
    record("slice", [a, [0, 1], [2, 1]], a[:, 1:2])
    record("pad", [a[0], [[1, 2]], 7], np.pad(a[0], (1, 2), constant_values=7))
    record("gather", [a, np.array([2, 0], np.uint8), 1, 0], a[:, [2, 0]])
    if dtype not in COMPLEX:
        record("max", [a, 1, False], a.max(1))
        record("argMin", [a, 0], a.argmin(0))
        record("mean", [a, 1, False], a.mean(1).astype(np.float32 if dtype in INTEGERS else dtype))
        record("topk", [a, 2], np.sort(a)[:, :0:-1], np.argsort(a)[:, :0:-1])


def promotion() -> None:
    """Within a kind, and from float to complex, the table is NumPy's."""
    for pair in [*itertools.combinations(["bool", *INTEGERS], 2), *itertools.combinations(FLOATS + COMPLEX, 2)]:
        a, b = (np.ones(1, dtype) for dtype in pair)
        record("add", [a, b], a + b)


def products() -> None:
    equations: dict[str, list[tuple[int, ...]]] = {
        "ij,jk->ki": [(2, 3), (3, 2)],
        "ii": [(3, 3)],
        "iij->ji": [(2, 2, 3)],
        "ba,c": [(2, 3), (2,)],
        "...ij,...j->...i": [(2, 1, 2, 3), (2, 3)],
        "bij,bjk,k->b": [(2, 2, 3), (2, 3, 2), (2,)],
        "ij,ij,ij->j": [(2, 3), (1, 3), (2, 3)],
        "ab,cd->": [(2, 2), (1, 3)],
    }
    for equation, shapes in equations.items():
        operands = [sample("int32", *shape) % 10 for shape in shapes]
        record("einsum", [equation, operands], np.einsum(equation, *operands))
    a, b = sample("float32", 2, 1, 3, 2), sample("float32", 3, 2, 3)
    record("matMul", [a, b, True, True], a.mT @ b.mT)
    for length in (1, 5, 8):
        signal = sample("complex128", 2, length)
        record("fft", [signal], np.fft.fft(signal))
        record("rfft", [signal.real], np.fft.rfft(signal.real))
        if length > 1:
            record("irfft", [signal], np.fft.irfft(signal))


def printing() -> None:
    arrays = [
        *(np.array(value) for value in (3, 2.0, 0.25, True, [], [True, False], [True], [-1, 200], [[1.5, -2], [30, 0.125]])),
        *(np.array(value) for value in ([1e-5, 1.25], [1e10, -3e-100], [np.nan, 1, -np.inf], [1 / 3, 0.1], [0.0, -0.0])),
        *(np.array(value, np.float32) for value in ([0.1, 1 / 3], [1, 2000.5], [1e7], [np.nan], [0.0001])),
        np.array([0.1, 3.14], np.float16),
        np.array([1 + 2.5j, -10.25 - 1j], np.complex64),
        np.arange(60) * 37,
        np.arange(40).reshape(2, 20) / 8,
        np.arange(24).reshape(2, 1, 3, 4),
        np.arange(1001) % 10,
        np.arange(1029).reshape(7, 7, 21) % 10,
    ]
    for array in arrays:
        emit({"printed": str(array), "args": encode([array])})


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        for name in INTEGERS + FLOATS + COMPLEX:
            elementwise(name)
            structured(name)
        promotion()
        products()
        printing()
