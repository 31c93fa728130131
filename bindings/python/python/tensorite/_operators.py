"""Python's operators on tensors."""

from collections.abc import Callable
from typing import Self, TypeVar

from ._exchange import NUMBERS, Exchange, TensorLike
from ._indexing import Indexing
from ._ops import ChainedOps

_T = TypeVar("_T", bound="Operators")


def _reflected(name: str) -> Callable[[_T, TensorLike], _T]:
    def method(self: _T, other: TensorLike, /) -> _T:
        return self._left(other)._op(name, self)

    return method


def _logical(name: str) -> Callable[[_T, TensorLike], _T]:
    def method(self: _T, other: TensorLike, /) -> _T:
        # On integers Python's operators work bit by bit, which these ops do not.
        if (self._dtype, self._of(other)._dtype) != ("bool", "bool"):
            raise TypeError("&, |, ^ and ~ take tensors of bool; cast first")
        return self._op(name, self._of(other))

    return method


def _is_whole(tensor: Exchange) -> bool:
    return tensor._dtype.startswith(("int", "uint", "bool"))


class Operators(Indexing):
    """The part of `Tensor` that Python's operators call."""

    __slots__ = ()

    def _left(self, other: TensorLike) -> Self:
        """A left operand, in the type that it would have on the right."""
        return self._of(True).cast(self._dtype).mul(other) if isinstance(other, NUMBERS) else self._of(other)

    __abs__ = ChainedOps.abs
    __neg__ = ChainedOps.neg
    __add__ = __radd__ = ChainedOps.add
    __mul__ = __rmul__ = ChainedOps.mul
    __sub__, __rsub__ = ChainedOps.sub, _reflected("sub")
    __floordiv__, __rfloordiv__ = ChainedOps.floor_div, _reflected("floorDiv")
    __mod__, __rmod__ = ChainedOps.mod, _reflected("mod")
    __pow__, __rpow__ = ChainedOps.pow, _reflected("pow")
    __lt__, __le__ = ChainedOps.less, ChainedOps.less_equal
    __gt__, __ge__ = ChainedOps.greater, ChainedOps.greater_equal
    __and__ = __rand__ = _logical("logicalAnd")
    __or__ = __ror__ = _logical("logicalOr")
    __xor__ = __rxor__ = _logical("logicalXor")

    def __invert__(self) -> Self:
        return self ^ True

    def __truediv__(self, other: TensorLike, /) -> Self:
        # `div` rounds the quotient of two integer tensors down, which `/` never does in Python.
        divisor = self._operand(other)
        both_whole = isinstance(divisor, Exchange) and _is_whole(self) and _is_whole(divisor)
        return (self.to_float() if both_whole else self)._op("div", divisor)

    def __rtruediv__(self, other: TensorLike, /) -> Self:
        divisor = self.to_float() if _is_whole(self) and isinstance(other, NUMBERS) else self
        return divisor._left(other) / divisor

    def __eq__(self, other: TensorLike | None, /) -> Self:  # type: ignore[override]
        return NotImplemented if other is None else self.equal(other)

    def __ne__(self, other: TensorLike | None, /) -> Self:  # type: ignore[override]
        return NotImplemented if other is None else self.not_equal(other)

    def __bool__(self) -> bool:
        return bool(self.item())

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __matmul__(self, other: TensorLike, /) -> Self:
        right = self._of(other)
        return self.dot(right) if 1 in (self.ndim, right.ndim) else self.mat_mul(right)

    def __rmatmul__(self, other: TensorLike, /) -> Self:
        return self._of(other) @ self
