"""Brackets on tensors, to read and to assign."""

import copy
import operator
import sys
import weakref
from collections.abc import Callable, Iterator
from types import EllipsisType
from typing import Any, Self, SupportsIndex, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ._exchange import BITS, Exchange, TensorLike, plain
from ._ops import ChainedOps

_Index: TypeAlias = SupportsIndex | slice | EllipsisType | TensorLike | None
_Key: TypeAlias = _Index | tuple[_Index, ...]
_Step: TypeAlias = Callable[[NDArray[Any]], NDArray[Any]]


def _is_basic(part: object) -> bool:
    if isinstance(part, bool | np.bool_ | np.ndarray):
        return False
    return part is None or isinstance(part, slice | EllipsisType | SupportsIndex)


def _bound(value: SupportsIndex | Exchange | None, default: int) -> int:
    whole = default if value is None else operator.index(plain(value) if isinstance(value, Exchange) else value)
    return max(-sys.maxsize, min(whole, sys.maxsize))


class Indexing(ChainedOps):
    """The part of `Tensor` that indexes as NumPy does."""

    # A slice with gaps is a copy. It remembers where it came from, so that an assignment to it reaches its source too.
    __slots__ = ("__weakref__", "_origin")
    _origin: tuple[Callable[[], Exchange | None], tuple[_Step, ...]]

    def _derived(self, part: Self, step: _Step) -> Self:
        source, steps = getattr(self, "_origin", None) or (weakref.ref(self), ())
        part._origin = (source, (*steps, step))
        return part

    @property
    def T(self) -> Self:
        """The axes in reverse."""
        return self._derived(self.transpose(), np.transpose)

    def __getitem__(self, key: _Key, /) -> Self:
        """NumPy's indexing: integers, slices, `...`, `None`, masks and lists of positions."""
        parts: tuple[Any, ...] = key if isinstance(key, tuple) else (key,)
        if not all(map(_is_basic, parts)):
            levels = self._levels()
            return self._restore(
                self._bits()[plain(key)], self._dtype, levels if levels and levels[2] is None else None
            )
        bounds, masks = [], [0] * 5
        for position, part in enumerate(parts):
            if isinstance(part, slice):
                bounds.append((_bound(part.start, 0), _bound(part.stop, 0), _bound(part.step, 1)))
                flags = (part.start is None, part.stop is None, False, False, False)
            elif part is None or part is Ellipsis:
                bounds.append((0, 0, 1))
                flags = (False, False, part is Ellipsis, part is None, False)
            else:
                bounds.append((operator.index(part), operator.index(part) + 1, 1))
                flags = (False, False, False, False, True)
            masks = [mask | flag << position for mask, flag in zip(masks, flags, strict=True)]
        begin, end, strides = ([bound[which] for bound in bounds] for which in range(3))
        try:
            result = self._op("stridedSlice", begin, end, strides, *masks)
        except ValueError as error:
            if self.is_disposed:
                raise
            raise IndexError(f"cannot index shape {self.shape} with {key!r}: {error}") from None
        # With an ellipsis, NumPy gives a view even of one element.
        return self._derived(result, operator.itemgetter(parts if masks[2] else (*parts, ...)))

    def __setitem__(self, key: _Key, value: TensorLike, /) -> None:
        """Writes into the tensor's memory, so that arrays and tensors which share it see the change."""
        if self._dtype in ("string", "int4", "uint4", "int2"):
            raise TypeError(f"a tensor of {self._dtype} cannot be assigned to")
        is_tensor = isinstance(value, Exchange) and value._dtype in BITS
        values = self._of(value).cast(self._dtype)._bits() if is_tensor or self._dtype in BITS else plain(value)
        targets, index = [self._bits()], plain(key)
        reference, steps = getattr(self, "_origin", None) or (None, ())
        if reference is not None and (source := reference()) is not None and not source.is_disposed:
            view = source._bits()
            for step in steps:
                view = step(view)
            if not np.may_share_memory(view, targets[0]):
                if view[index].tobytes() != targets[0][index].tobytes():
                    # The new values may come from the old ones, and would then undo the write to the source.
                    raise ValueError("this slice is a copy, and its source has changed there since; slice it again")
                # The source goes first, since it may be read-only. Its write must not change what the second reads.
                targets, values, index = [view, *targets], copy.deepcopy(values), copy.deepcopy(index)
        for target in targets:
            target[index] = values

    def __delitem__(self, key: _Key, /) -> None:
        raise TypeError("elements of a tensor cannot be deleted; select the others with a mask")

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a tensor without axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return (self[row] for row in range(len(self)))
