"""`Tensor`, and the functions that make, read and write tensors."""

import operator
import os
import secrets
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from ._description import Quantization, quantization_of
from ._dtype import dtype_name
from ._exchange import Ints, TensorLike
from ._native import contract, eye, fill, linspace, live_memory, random, read_file, steps, write_file
from ._operators import Operators


def _sizes(shape: Ints) -> list[int]:
    sizes = [operator.index(size) for size in ([shape] if isinstance(shape, int | np.integer) else shape)]
    if any(size < 0 for size in sizes):
        raise ValueError(f"a shape cannot have a negative size, but is {shape}")
    return sizes


class Tensor(Operators):
    """Elements of one type with a shape, and TF.js's chained ops in snake case.

    `Tensor(data)` takes what `numpy.asarray` takes, or any DLPack producer such as a PyTorch tensor. It shares their
    memory if that is aligned and in C order. With a `dtype` it converts, and refuses values that do not fit.

    >>> array = np.zeros(3, np.float32)
    >>> tensor = Tensor(array)
    >>> array[0] = 2
    >>> (tensor + 1).sum()
    Tensor(5.0, shape=(), dtype=float32)
    """

    __slots__ = ()

    @classmethod
    def zeros(cls, shape: Ints, dtype: DTypeLike = "float32") -> Self:
        """Zeros, or empty strings."""
        return fill(cls, _sizes(shape), None, dtype_name(dtype))

    @classmethod
    def ones(cls, shape: Ints, dtype: DTypeLike = "float32") -> Self:
        """Ones."""
        return cls.fill(shape, 1, dtype)

    @classmethod
    def fill(cls, shape: Ints, value: complex, dtype: DTypeLike = "float32") -> Self:
        """One value everywhere."""
        return fill(cls, _sizes(shape), value, dtype_name(dtype))

    @classmethod
    def eye(cls, rows: int, columns: int | None = None, dtype: DTypeLike = "float32") -> Self:
        """Ones on the diagonal."""
        rows, columns = _sizes([rows, rows if columns is None else columns])
        return eye(cls, rows, columns, dtype_name(dtype))

    @classmethod
    def range(cls, start: float, stop: float, step: float = 1, dtype: DTypeLike = "float32") -> Self:
        """From `start` by `step` up to, but without, `stop`."""
        return steps(cls, (start, stop, step), dtype_name(dtype))

    @classmethod
    def linspace(cls, start: float, stop: float, count: int, dtype: DTypeLike = "float32") -> Self:
        """Evenly spaced values, with both ends."""
        return linspace(cls, start, stop, _sizes(count)[0], dtype_name(dtype))

    @classmethod
    def _random(cls, kind: str, shape: Ints, numbers: tuple[float, float], dtype: DTypeLike, seed: int | None) -> Self:
        seed = secrets.randbits(64) if seed is None else seed
        return random(cls, kind, _sizes(shape), numbers, dtype_name(dtype), seed)

    @classmethod
    def random_uniform(
        cls, shape: Ints, low: float = 0, high: float = 1, dtype: DTypeLike = "float32", seed: int | None = None
    ) -> Self:
        """Draws from `low` up to, but without, `high`."""
        return cls._random("uniform", shape, (low, high), dtype, seed)

    @classmethod
    def random_normal(
        cls, shape: Ints, mean: float = 0, deviation: float = 1, dtype: DTypeLike = "float32", seed: int | None = None
    ) -> Self:
        """Draws from a normal distribution."""
        return cls._random("normal", shape, (mean, deviation), dtype, seed)

    @classmethod
    def truncated_normal(
        cls, shape: Ints, mean: float = 0, deviation: float = 1, dtype: DTypeLike = "float32", seed: int | None = None
    ) -> Self:
        """Draws from a normal distribution, within two deviations of the mean."""
        return cls._random("truncated", shape, (mean, deviation), dtype, seed)

    @classmethod
    def load(
        cls,
        path: str | os.PathLike[str],
        name: str | None = None,
        *,
        dtype: DTypeLike | None = None,
        shape: Sequence[int] | None = None,
    ) -> Self:
        """Reads the only tensor of a file, or the one called `name`. Raw bytes need a `dtype`, and take a `shape`."""
        os.stat(path)  # The system's own exception tells a missing file from other failures.
        stored_type = None if dtype is None else dtype_name(dtype)
        tensors = read_file(cls, path, name, stored_type, None if shape is None else _sizes(shape))
        if len(tensors) != 1:
            raise ValueError(f"{os.fspath(path)} has {len(tensors)} tensors; name one, or use tensorite.load")
        return tensors[0][1]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the format that the extension names."""
        save(path, {"": self})

    @property
    def quantization(self) -> Quantization | None:
        """How its integers stand for reals. Ops see the integers."""
        return quantization_of(self._levels())

    def quantize(self, dtype: DTypeLike, quantization: Quantization) -> Self:
        """The nearest integers of `dtype` that stand for these reals."""
        scales, zero_points, axis = quantization
        return self._quantize(dtype_name(dtype), (list(scales), list(zero_points), axis))

    def sort(self, axis: int | None = -1, descending: bool = False) -> Self:
        """A copy in order along `axis`, or flat if that is `None`. NaN is above every number."""
        return (self.flatten() if axis is None else self)._op("sort", axis, descending)

    def argsort(self, axis: int | None = -1, descending: bool = False) -> Self:
        """The positions that would `sort`. Equal elements keep their order."""
        return (self.flatten() if axis is None else self)._op("argsort", axis, descending)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.dispose()

    def __repr__(self) -> str:
        elements = "<disposed>" if self.is_disposed else str(self).replace("\n", "\n       ")
        return f"Tensor({elements}, shape={self.shape}, dtype={self.dtype})"


def load(path: str | os.PathLike[str]) -> dict[str, Tensor]:
    """Every tensor of a file, or every weight of a model, by name."""
    os.stat(path)
    return dict(read_file(Tensor, path, None, None, None))


def save(path: str | os.PathLike[str], tensors: Mapping[str, TensorLike]) -> None:
    """Writes named tensors in the format that the extension names. The file is replaced only once it is whole."""
    write_file(path, [(name, Tensor._of(tensor)) for name, tensor in tensors.items()])


def einsum(equation: str, *operands: TensorLike) -> Tensor:
    """Sums of products in Einstein's notation.

    >>> einsum("ij,j->i", [[1, 2], [3, 4]], [1, 1]).tolist()
    [3, 7]
    """
    return contract(Tensor, equation, [Tensor._of(operand) for operand in operands])


class Memory(NamedTuple):
    """What is alive in this process. `bytes` counts models' buffers too, but no mapped files or borrowed arrays."""

    tensors: int
    bytes: int


def memory() -> Memory:
    """The live tensors and bytes, for finding leaks."""
    return Memory(*live_memory())
