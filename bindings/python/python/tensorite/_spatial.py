"""The chained ops for products, images and signals."""

from typing import Literal, Self, TypeAlias

from ._exchange import TensorLike
from ._structural import Ints, Pairs, Structural

Padding: TypeAlias = Literal["same", "valid"] | int | Pairs


class Spatial(Structural):
    """The part of `Tensor` that works on neighbours. Images are NHWC, or HWC for one image."""

    __slots__ = ()

    def mat_mul(self, other: TensorLike, transpose_a: bool = False, transpose_b: bool = False) -> Self:
        """The product of the matrices in the last two axes."""
        return self._op("matMul", self._of(other), transpose_a, transpose_b)

    def dot(self, other: TensorLike) -> Self:
        """The product of vectors or matrices."""
        return self._op("dot", self._of(other))

    def __matmul__(self, other: TensorLike, /) -> Self:
        right = self._of(other)
        return self.dot(right) if 1 in (self.ndim, right.ndim) else self.mat_mul(right)

    def __rmatmul__(self, other: TensorLike, /) -> Self:
        return self._of(other) @ self

    def conv1d(self, filter: TensorLike, stride: int = 1, pad: Padding = "valid", dilation: int = 1) -> Self:
        """Convolves with a filter of shape [width, in, out]."""
        return self._op("conv1d", self._of(filter), stride, pad, None, dilation)

    def conv2d(self, filter: TensorLike, strides: Ints = 1, pad: Padding = "valid", dilations: Ints = 1) -> Self:
        """Convolves with a filter of shape [height, width, in, out]."""
        return self._op("conv2d", self._of(filter), strides, pad, None, dilations)

    def conv2d_transpose(
        self, filter: TensorLike, output_shape: Ints, strides: Ints = 1, pad: Padding = "valid"
    ) -> Self:
        """The transpose of `conv2d`, with a filter of shape [height, width, out, in]."""
        return self._op("conv2dTranspose", self._of(filter), output_shape, strides, pad)

    def depthwise_conv2d(
        self, filter: TensorLike, strides: Ints = 1, pad: Padding = "valid", dilations: Ints = 1
    ) -> Self:
        """Convolves each channel by itself, with a filter of shape [height, width, in, multiplier]."""
        return self._op("depthwiseConv2d", self._of(filter), strides, pad, None, dilations)

    def separable_conv2d(
        self,
        depthwise: TensorLike,
        pointwise: TensorLike,
        strides: Ints = 1,
        pad: Padding = "valid",
        dilations: Ints = 1,
    ) -> Self:
        """`depthwise_conv2d`, then a 1 by 1 `conv2d`."""
        return self._op("separableConv2d", self._of(depthwise), self._of(pointwise), strides, pad, dilations)

    def dilation2d(self, filter: TensorLike, strides: Ints = 1, pad: Padding = "valid", dilations: Ints = 1) -> Self:
        """Greyscale dilation, with a filter of shape [height, width, channels]."""
        return self._op("dilation2d", self._of(filter), strides, pad, dilations)

    def avg_pool(self, window: Ints, strides: Ints = 1, pad: Padding = "valid") -> Self:
        """The average of each window."""
        return self._op("avgPool", window, strides, pad)

    def max_pool(self, window: Ints, strides: Ints = 1, pad: Padding = "valid") -> Self:
        """The greatest element of each window."""
        return self._op("maxPool", window, strides, pad)

    def pool(
        self, window: Ints, kind: Literal["avg", "max"], pad: Padding = "valid", dilations: Ints = 1, strides: Ints = 1
    ) -> Self:
        """Either pooling, with dilation."""
        return self._op("pool", window, kind, pad, dilations, strides)

    def batch_norm(
        self,
        mean: TensorLike,
        variance: TensorLike,
        offset: TensorLike | None = None,
        scale: TensorLike | None = None,
        epsilon: float = 0.001,
    ) -> Self:
        """`(x - mean) / sqrt(variance + epsilon) * scale + offset`."""
        operands = (None if given is None else self._operand(given) for given in (mean, variance, offset, scale))
        return self._op("batchNorm", *operands, epsilon)

    def local_response_normalization(
        self, depth_radius: int = 5, bias: float = 1.0, alpha: float = 1.0, beta: float = 0.5
    ) -> Self:
        """Divides by a power of the sum of squares in nearby channels."""
        return self._op("localResponseNormalization", depth_radius, bias, alpha, beta)

    def resize_bilinear(self, size: Ints, align_corners: bool = False, half_pixel_centers: bool = False) -> Self:
        """Interpolates to a height and width."""
        return self._op("resizeBilinear", size, align_corners, half_pixel_centers)

    def resize_nearest_neighbor(
        self, size: Ints, align_corners: bool = False, half_pixel_centers: bool = False
    ) -> Self:
        """Picks pixels for a height and width."""
        return self._op("resizeNearestNeighbor", size, align_corners, half_pixel_centers)

    def depth_to_space(self, block_size: int) -> Self:
        """Spreads channels over blocks of pixels."""
        return self._op("depthToSpace", block_size)

    def space_to_depth(self, block_size: int) -> Self:
        """Folds blocks of pixels into channels."""
        return self._op("spaceToDepth", block_size)

    def batch_to_space_nd(self, block_shape: Ints, crops: Pairs) -> Self:
        """Spreads the batch over blocks of pixels, then crops."""
        return self._op("batchToSpaceND", block_shape, crops)

    def space_to_batch_nd(self, block_shape: Ints, paddings: Pairs) -> Self:
        """Pads, then folds blocks of pixels into the batch."""
        return self._op("spaceToBatchND", block_shape, paddings)

    def fft(self) -> Self:
        """The Fourier transform along the last axis."""
        return self._op("fft")

    def ifft(self) -> Self:
        """The inverse of `fft`."""
        return self._op("ifft")

    def rfft(self) -> Self:
        """The half of `fft` that describes a real signal."""
        return self._op("rfft")

    def irfft(self) -> Self:
        """The inverse of `rfft`."""
        return self._op("irfft")
