"""The names of element types."""

import functools

import numpy as np
from numpy.typing import DTypeLike


def dtype_name(dtype: DTypeLike) -> str:
    """The engine's name for a type. Text goes as it is, since the engine has types that NumPy lacks."""
    if isinstance(dtype, str):
        return dtype
    found = np.dtype(dtype)
    return "string" if found.kind in "SUOT" else found.name


class DType(str):
    """The name of an element type: a string that also equals NumPy's type of that name.

    >>> DType("float64") == "float64", DType("float64") == np.float64, DType("float64") == np.float32
    (True, True, False)
    """

    __slots__ = ()
    __hash__ = str.__hash__

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type | np.dtype):
            return super().__eq__(other)
        # NumPy takes any class that it does not know for `object`.
        is_known = not isinstance(other, type) or issubclass(other, np.generic | int | float | complex | str | bytes)
        try:
            return is_known and super().__eq__(dtype_name(other))
        except TypeError:  # An abstract type, such as np.floating.
            return False

    def __ne__(self, other: object) -> bool:
        return not self == other


@functools.cache
def dtype_called(name: str) -> DType:
    return DType(name)
