"""How a tensor meets NumPy, DLPack and pickle."""

from collections.abc import Callable, Sequence
from typing import Any, Literal, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._description import Levels
from ._dtype import DType, dtype_called, dtype_name
from ._native import Handle, relabel

# DLPack's codes for types and devices.
_UINT, _BFLOAT = 1, 4
_CPU = (1, 0)
# Without ml_dtypes, NumPy can only carry the bits of these.
BITS = {"bfloat16": "uint16", "float8_e4m3fn": "uint8", "float8_e5m2": "uint8"}


class SupportsDLPack(Protocol):
    def __dlpack__(self) -> object: ...
    def __dlpack_device__(self) -> object: ...


TensorLike: TypeAlias = ArrayLike | SupportsDLPack
Ints: TypeAlias = int | Sequence[int]
Pairs: TypeAlias = Sequence[Sequence[int]]
Padding: TypeAlias = Literal["same", "valid"] | int | Pairs
NUMBERS = (int, float, complex, np.number, np.bool_)


class _Producer:
    """Shows NumPy another library's tensor, with bfloat16 as its bits."""

    def __init__(self, source: Any) -> None:
        self.source = source
        self.is_bfloat16 = False

    def __dlpack__(self, **options: Any) -> Any:
        capsule = self.source.__dlpack__(**options)
        self.is_bfloat16 = relabel(capsule, _BFLOAT, _UINT)
        return capsule

    def __dlpack_device__(self) -> Any:
        return self.source.__dlpack_device__()


def plain(value: Any) -> Any:
    """`value` with arrays in place of the tensors in it."""
    if type(value) in (list, tuple):
        return type(value)(map(plain, value))
    return value.numpy() if isinstance(value, Exchange) else value


class Exchange(Handle):
    """The part of `Tensor` that takes data in and hands it out."""

    __slots__ = ()
    # Makes `array + tensor` the tensor's op.
    __array_priority__ = 100

    def __init__(self, data: TensorLike, dtype: DTypeLike | None = None) -> None:
        if isinstance(data, np.ndarray | Handle) or not hasattr(data, "__dlpack__"):
            self._assign(data)
        else:
            self._assign(self.from_dlpack(data))  # type: ignore[arg-type]
        if dtype is not None and dtype_name(dtype) != self._dtype:
            self._assign(self._op("cast", dtype_name(dtype), "checked"))

    @property
    def dtype(self) -> DType:
        """The element type, under NumPy's name."""
        return dtype_called(self._dtype)

    @classmethod
    def _of(cls, data: TensorLike) -> Self:
        return data if isinstance(data, cls) else cls(data)

    def _operand(self, other: TensorLike) -> object:
        """A number stays one, so that it takes the tensor's type."""
        return other if isinstance(other, NUMBERS) else self._of(other)

    def _several(self, others: TensorLike | Sequence[TensorLike]) -> list[Self]:
        return [self._of(other) for other in (others if isinstance(others, list | tuple) else [others])]  # type: ignore[arg-type]

    @classmethod
    def from_dlpack(cls, source: SupportsDLPack) -> Self:
        """A tensor on the memory of any DLPack producer on the CPU. Data that is not in C order is copied."""
        producer = _Producer(source)
        tensor = cls(np.from_dlpack(producer))
        return tensor._reinterpret("bfloat16") if producer.is_bfloat16 else tensor

    def __dlpack__(self, **options: Any) -> Any:
        if self._dtype in ("string", "int4", "uint4", "int2", "float8_e4m3fn", "float8_e5m2"):
            raise BufferError(f"a tensor of {self._dtype} cannot be shared through DLPack; cast it first")
        capsule = self._bits().__dlpack__(**options)
        if self._dtype == "bfloat16":
            relabel(capsule, _UINT, _BFLOAT)
        return capsule

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CPU

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        array = self.numpy()
        if copy is False and array.dtype.name != self._dtype:
            raise ValueError(f"NumPy cannot see {self._dtype} without a copy")
        return np.asarray(array, dtype) if copy is None else np.array(array, dtype, copy=copy)

    def __array_function__(self, function: Callable[..., Any], types: object, args: Any, kwargs: Any) -> Any:
        # Otherwise np.sum and its like would call the methods of the same name, whose arguments are TF.js's.
        return function(*plain(args), **{name: plain(value) for name, value in kwargs.items()})

    def tolist(self) -> Any:
        """The elements as nested lists of Python numbers, or of `bytes`."""
        return (self._op("toFloat") if self._dtype in BITS else self).numpy().tolist()

    def item(self) -> Any:
        """The only element."""
        if self.size != 1:
            raise ValueError(f"a tensor of shape {self.shape} is not a single value")
        return self._op("asScalar").tolist()

    def _bits(self) -> NDArray[Any]:
        return (self._reinterpret(BITS[self._dtype]) if self._dtype in BITS else self).numpy()

    @classmethod
    def _restore(cls, bits: NDArray[Any], dtype: str, levels: Levels | None) -> Self:
        tensor = cls(bits)._reinterpret(dtype) if dtype in BITS else cls(bits, dtype)
        return tensor if levels is None else tensor._quantize(None, levels)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._restore, (self._bits(), self._dtype, self._levels())

    def __copy__(self) -> Self:
        return self.copy()
