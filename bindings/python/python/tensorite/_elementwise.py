"""The chained ops that work element by element, and the operators."""

from collections.abc import Callable
from typing import Literal, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike

from ._description import Quantization, quantization_of
from ._dtype import dtype_name
from ._exchange import Exchange, TensorLike

_T = TypeVar("_T", bound="Elementwise")
_NUMBERS = (int, float, complex, np.number, np.bool_)


def _unary(name: str) -> Callable[[_T], _T]:
    def method(self: _T) -> _T:
        return self._op(name)

    method.__doc__ = f"TF.js's `{name}`, of each element."
    return method


def _binary(name: str) -> Callable[[_T, TensorLike], _T]:
    def method(self: _T, other: TensorLike, /) -> _T:
        return self._op(name, self._operand(other))

    method.__doc__ = f"TF.js's `{name}`, with a number or with anything that broadcasts."
    return method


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


class Elementwise(Exchange):
    """The part of `Tensor` that works on each element."""

    __slots__ = ()

    def _operand(self, other: TensorLike) -> object:
        """A number stays one, so that it takes the tensor's type."""
        return other if isinstance(other, _NUMBERS) else self._of(other)

    def _left(self, other: TensorLike) -> Self:
        """A left operand, in the type that it would have on the right."""
        return self._of(True).cast(self._dtype).mul(other) if isinstance(other, _NUMBERS) else self._of(other)

    abs = _unary("abs")
    acos = _unary("acos")
    acosh = _unary("acosh")
    asin = _unary("asin")
    asinh = _unary("asinh")
    atan = _unary("atan")
    atanh = _unary("atanh")
    ceil = _unary("ceil")
    cos = _unary("cos")
    cosh = _unary("cosh")
    elu = _unary("elu")
    erf = _unary("erf")
    exp = _unary("exp")
    expm1 = _unary("expm1")
    floor = _unary("floor")
    imag = _unary("imag")
    is_finite = _unary("isFinite")
    is_inf = _unary("isInf")
    is_nan = _unary("isNaN")
    log = _unary("log")
    log1p = _unary("log1p")
    log_sigmoid = _unary("logSigmoid")
    logical_not = _unary("logicalNot")
    neg = _unary("neg")
    real = _unary("real")
    reciprocal = _unary("reciprocal")
    relu = _unary("relu")
    relu6 = _unary("relu6")
    round = _unary("round")
    rsqrt = _unary("rsqrt")
    selu = _unary("selu")
    sigmoid = _unary("sigmoid")
    sign = _unary("sign")
    sin = _unary("sin")
    sinh = _unary("sinh")
    softplus = _unary("softplus")
    sqrt = _unary("sqrt")
    square = _unary("square")
    tan = _unary("tan")
    tanh = _unary("tanh")

    add = _binary("add")
    atan2 = _binary("atan2")
    div = _binary("div")
    div_no_nan = _binary("divNoNan")
    equal = _binary("equal")
    floor_div = _binary("floorDiv")
    greater = _binary("greater")
    greater_equal = _binary("greaterEqual")
    less = _binary("less")
    less_equal = _binary("lessEqual")
    logical_and = _binary("logicalAnd")
    logical_or = _binary("logicalOr")
    logical_xor = _binary("logicalXor")
    maximum = _binary("maximum")
    minimum = _binary("minimum")
    mod = _binary("mod")
    mul = _binary("mul")
    not_equal = _binary("notEqual")
    pow = _binary("pow")
    prelu = _binary("prelu")
    squared_difference = _binary("squaredDifference")
    sub = _binary("sub")

    def clip_by_value(self, low: float, high: float) -> Self:
        """Each element, brought within the bounds."""
        return self._op("clipByValue", low, high)

    def gelu(self, approximate: bool = False) -> Self:
        """The Gaussian error linear unit, exactly or through tanh."""
        return self._op("gelu", approximate)

    def leaky_relu(self, alpha: float = 0.2) -> Self:
        """Scales the negative elements by `alpha`."""
        return self._op("leakyRelu", alpha)

    def step(self, alpha: float = 0.0) -> Self:
        """1 for positive elements, and `alpha` for the others."""
        return self._op("step", alpha)

    def where(self, condition: TensorLike, other: TensorLike) -> Self:
        """This tensor where the condition holds, and `other` elsewhere."""
        return self._op("where", self._of(condition), self._operand(other))

    def cast(self, dtype: DTypeLike, mode: Literal["default", "saturate", "wrap", "checked"] = "default") -> Self:
        """Converts each element. `mode` decides about values that an integer type cannot hold.

        By default floats saturate and integers wrap; "wrap" is TF.js's cast, and "checked" raises `ValueError`.
        """
        return self._op("cast", dtype_name(dtype), mode)

    def as_type(self, dtype: DTypeLike) -> Self:
        """`cast` in its default mode."""
        return self._op("asType", dtype_name(dtype))

    to_bool = _unary("toBool")
    to_float = _unary("toFloat")
    to_int = _unary("toInt")
    ones_like = _unary("onesLike")
    zeros_like = _unary("zerosLike")

    @property
    def quantization(self) -> Quantization | None:
        """How its integers stand for reals. Ops see the integers."""
        return quantization_of(self._levels())

    def quantize(self, dtype: DTypeLike, quantization: Quantization) -> Self:
        """The nearest integers of `dtype` that stand for these reals."""
        scales, zero_points, axis = quantization
        return self._quantize(dtype_name(dtype), (list(scales), list(zero_points), axis))

    def dequantize(self) -> Self:
        """The float32 values that a quantized tensor stands for."""
        return self._op("dequantize")

    __abs__, __neg__ = abs, neg
    __add__, __radd__ = add, add
    __sub__, __rsub__ = sub, _reflected("sub")
    __mul__, __rmul__ = mul, mul
    __floordiv__, __rfloordiv__ = floor_div, _reflected("floorDiv")
    __mod__, __rmod__ = mod, _reflected("mod")
    __pow__, __rpow__ = pow, _reflected("pow")
    __lt__, __le__, __gt__, __ge__ = less, less_equal, greater, greater_equal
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
        divisor = self.to_float() if _is_whole(self) and isinstance(other, _NUMBERS) else self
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
