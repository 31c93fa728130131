"""The chained ops that reduce, reshape and pick."""

import builtins
import operator
from collections.abc import Iterator, Sequence
from types import EllipsisType
from typing import Literal, Self, SupportsIndex, TypeAlias

from ._elementwise import Elementwise
from ._exchange import TensorLike

Ints: TypeAlias = int | Sequence[int]
Pairs: TypeAlias = Sequence[Sequence[int]]
_Index: TypeAlias = SupportsIndex | slice | EllipsisType | None


class Structural(Elementwise):
    """The part of `Tensor` that works along axes. An `axis` of `None` means all of them."""

    __slots__ = ()

    def all(self, axis: Ints | None = None, keepdims: bool = False) -> Self:
        """Whether every element is true."""
        return self._op("all", axis, keepdims)

    def any(self, axis: Ints | None = None, keepdims: bool = False) -> Self:
        """Whether some element is true."""
        return self._op("any", axis, keepdims)

    def euclidean_norm(self, axis: Ints | None = None, keepdims: bool = False) -> Self:
        """The root of the sum of squares."""
        return self._op("euclideanNorm", axis, keepdims)

    def log_sum_exp(self, axis: Ints | None = None, keepdims: bool = False) -> Self:
        """The logarithm of the sum of exponentials, without overflow."""
        return self._op("logSumExp", axis, keepdims)

    def max(self, axis: Ints | None = None, keepdims: bool = False) -> Self:
        """The greatest element."""
        return self._op("max", axis, keepdims)

    def mean(self, axis: Ints | None = None, keepdims: bool = False) -> Self:
        """The average."""
        return self._op("mean", axis, keepdims)

    def min(self, axis: Ints | None = None, keepdims: bool = False) -> Self:
        """The least element."""
        return self._op("min", axis, keepdims)

    def prod(self, axis: Ints | None = None, keepdims: bool = False) -> Self:
        """The product; 64 bits wide for integers."""
        return self._op("prod", axis, keepdims)

    def sum(self, axis: Ints | None = None, keepdims: bool = False) -> Self:
        """The sum; 64 bits wide for integers."""
        return self._op("sum", axis, keepdims)

    def norm(
        self, order: float | Literal["euclidean", "fro"] = "euclidean", axis: Ints | None = None, keepdims: bool = False
    ) -> Self:
        """A vector or matrix norm."""
        return self._op("norm", order, axis, keepdims)

    def arg_max(self, axis: int = 0) -> Self:
        """The position of the first greatest element."""
        return self._op("argMax", axis)

    def arg_min(self, axis: int = 0) -> Self:
        """The position of the first least element."""
        return self._op("argMin", axis)

    def cumprod(self, axis: int = 0, exclusive: bool = False, reverse: bool = False) -> Self:
        """Running products."""
        return self._op("cumprod", axis, exclusive, reverse)

    def cumsum(self, axis: int = 0, exclusive: bool = False, reverse: bool = False) -> Self:
        """Running sums."""
        return self._op("cumsum", axis, exclusive, reverse)

    def softmax(self, axis: int = -1) -> Self:
        """Exponentials that sum to 1."""
        return self._op("softmax", axis)

    def log_softmax(self, axis: int = -1) -> Self:
        """The logarithm of `softmax`."""
        return self._op("logSoftmax", axis)

    def topk(self, k: int = 1, sorted: bool = True) -> tuple[Self, Self]:
        """The `k` greatest values along the last axis, and their positions."""
        values, indices = self._parts("topk", k, sorted)
        return values, indices

    def unique(self, axis: int = 0) -> tuple[Self, Self]:
        """The distinct slices in order of appearance, and the position of each slice among them."""
        values, indices = self._parts("unique", axis)
        return values, indices

    def unsorted_segment_sum(self, segment_ids: TensorLike, num_segments: int) -> Self:
        """The sum of the rows that have each id."""
        return self._op("unsortedSegmentSum", self._of(segment_ids), num_segments)

    def reshape(self, shape: Ints) -> Self:
        """The same memory in another shape, where one size may be -1."""
        return self._op("reshape", shape)

    def reshape_as(self, other: TensorLike) -> Self:
        """`reshape` to the shape of `other`."""
        return self._op("reshapeAs", self._of(other))

    def flatten(self) -> Self:
        """`reshape` to one axis."""
        return self._op("flatten")

    def as_scalar(self) -> Self:
        """`reshape` to no axes."""
        return self._op("asScalar")

    def as_1d(self) -> Self:
        """`reshape` to one axis."""
        return self._op("as1D")

    def as_2d(self, rows: int, columns: int) -> Self:
        """`reshape` to two axes."""
        return self._op("as2D", rows, columns)

    def as_3d(self, rows: int, columns: int, depth: int) -> Self:
        """`reshape` to three axes."""
        return self._op("as3D", rows, columns, depth)

    def as_4d(self, rows: int, columns: int, depth: int, depth2: int) -> Self:
        """`reshape` to four axes."""
        return self._op("as4D", rows, columns, depth, depth2)

    def as_5d(self, rows: int, columns: int, depth: int, depth2: int, depth3: int) -> Self:
        """`reshape` to five axes."""
        return self._op("as5D", rows, columns, depth, depth2, depth3)

    def expand_dims(self, axis: int = 0) -> Self:
        """Adds an axis of size 1."""
        return self._op("expandDims", axis)

    def squeeze(self, axis: Ints | None = None) -> Self:
        """Removes axes of size 1."""
        return self._op("squeeze", axis)

    def transpose(self, order: Sequence[int] | None = None) -> Self:
        """Puts the axes in another order; by default the reverse."""
        return self._op("transpose", order)

    def reverse(self, axis: Ints | None = None) -> Self:
        """Reverses the elements along axes."""
        return self._op("reverse", axis)

    def broadcast_to(self, shape: Ints) -> Self:
        """Repeats the elements to fill a shape."""
        return self._op("broadcastTo", shape)

    def tile(self, repeats: Ints) -> Self:
        """Repeats the whole tensor along each axis."""
        return self._op("tile", repeats)

    def pad(self, paddings: Pairs, value: complex = False) -> Self:
        """Adds amounts of a value, zero by default, before and after each axis."""
        return self._op("pad", paddings, value)

    def mirror_pad(self, paddings: Pairs, mode: Literal["reflect", "symmetric"]) -> Self:
        """Pads with a mirror image, which repeats the edge if it is "symmetric"."""
        return self._op("mirrorPad", paddings, mode)

    def _several(self, others: TensorLike | Sequence[TensorLike]) -> list[Self]:
        return [self._of(other) for other in (others if isinstance(others, list | tuple) else [others])]  # type: ignore[arg-type]

    def concat(self, others: TensorLike | Sequence[TensorLike], axis: int = 0) -> Self:
        """Joins one tensor, or a list of them, to this one along an axis."""
        return self._op("concat", self._several(others), axis)

    def stack(self, others: TensorLike | Sequence[TensorLike], axis: int = 0) -> Self:
        """Joins one tensor, or a list of them, to this one along a new axis."""
        return self._op("stack", self._several(others), axis)

    def split(self, count_or_sizes: Ints, axis: int = 0) -> list[Self]:
        """Equal parts, or parts of given sizes."""
        return self._parts("split", count_or_sizes, axis)

    def unstack(self, axis: int = 0) -> list[Self]:
        """The slices along an axis, without it."""
        return self._parts("unstack", axis)

    def gather(self, indices: TensorLike, axis: int = 0, batch_dims: int = 0) -> Self:
        """The slices at `indices` along an axis."""
        return self._op("gather", self._of(indices), axis, batch_dims)

    def gather_nd(self, indices: TensorLike) -> Self:
        """The slices at the coordinates in the last axis of `indices`."""
        return self._op("gatherND", self._of(indices))

    def one_hot(self, depth: int, on: float = 1, off: float = 0) -> Self:
        """A new last axis that is `on` at each index."""
        return self._op("oneHot", depth, on, off)

    def slice(self, begin: Ints, size: Ints | None = None) -> Self:
        """A block, where a size of -1 goes to the end."""
        return self._op("slice", begin, size)

    def strided_slice(
        self,
        begin: Ints,
        end: Ints,
        strides: Ints | None = None,
        begin_mask: int = 0,
        end_mask: int = 0,
        ellipsis_mask: int = 0,
        new_axis_mask: int = 0,
        shrink_axis_mask: int = 0,
    ) -> Self:
        """TensorFlow's general slice. Brackets say the same more simply."""
        masks = begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask
        return self._op("stridedSlice", begin, end, strides, *masks)

    def __getitem__(self, key: _Index | tuple[_Index, ...], /) -> Self:
        """NumPy's basic indexing: integers, slices, `...` and `None`."""
        parts = key if isinstance(key, tuple) else (key,)
        bounds, masks = [], [0] * 5
        for position, part in enumerate(parts):
            if isinstance(part, builtins.slice):
                bounds.append((part.start or 0, part.stop or 0, 1 if part.step is None else part.step))
                flags = (part.start is None, part.stop is None, False, False, False)
            elif part is None or part is Ellipsis:
                bounds.append((0, 0, 1))
                flags = (False, False, part is Ellipsis, part is None, False)
            elif isinstance(part, bool) or not isinstance(part, SupportsIndex):
                raise TypeError(f"an index is an integer, a slice, ... or None, not {type(part).__name__}; see gather")
            else:
                bounds.append((operator.index(part), operator.index(part) + 1, 1))
                flags = (False, False, False, False, True)
            masks = [mask | flag << position for mask, flag in zip(masks, flags, strict=True)]
        begin, end, strides = ([bound[which] for bound in bounds] for which in range(3))
        try:
            return self._op("stridedSlice", begin, end, strides, *masks)
        except ValueError as error:
            if self.is_disposed:
                raise
            raise IndexError(f"cannot index shape {self.shape} with {key}: {error}") from None

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("a tensor without axes has no length")
        return self.shape[0]

    def __iter__(self) -> Iterator[Self]:
        return (self[row] for row in range(len(self)))
