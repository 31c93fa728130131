package org.tensorite;

/**
 * The chained ops of {@link Tensor} that reduce, rearrange and convolve, under their names in TF.js.
 *
 * <p>A reduction given no axes reduces them all. Images are NHWC, with or without the batch axis. Sizes, strides and
 * dilations are a height and a width, and a padding is {@code "same"} or {@code "valid"}, or the amounts
 * {@code {{top, bottom}, {left, right}}}. Null strides and dilations are 1.
 */
abstract class StructuralOps extends ElementwiseOps {
    private static int[] orAll(int[] axes) {
        return axes == null || axes.length == 0 ? null : axes;
    }

    public Tensor all(int... axes) { return op("all", orAll(axes)); }
    public Tensor all(int axis, boolean keepDims) { return op("all", axis, keepDims); }
    public Tensor all(int[] axes, boolean keepDims) { return op("all", orAll(axes), keepDims); }

    public Tensor any(int... axes) { return op("any", orAll(axes)); }
    public Tensor any(int axis, boolean keepDims) { return op("any", axis, keepDims); }
    public Tensor any(int[] axes, boolean keepDims) { return op("any", orAll(axes), keepDims); }

    public Tensor euclideanNorm(int... axes) { return op("euclideanNorm", orAll(axes)); }
    public Tensor euclideanNorm(int axis, boolean keepDims) { return op("euclideanNorm", axis, keepDims); }
    public Tensor euclideanNorm(int[] axes, boolean keepDims) { return op("euclideanNorm", orAll(axes), keepDims); }

    public Tensor logSumExp(int... axes) { return op("logSumExp", orAll(axes)); }
    public Tensor logSumExp(int axis, boolean keepDims) { return op("logSumExp", axis, keepDims); }
    public Tensor logSumExp(int[] axes, boolean keepDims) { return op("logSumExp", orAll(axes), keepDims); }

    public Tensor max(int... axes) { return op("max", orAll(axes)); }
    public Tensor max(int axis, boolean keepDims) { return op("max", axis, keepDims); }
    public Tensor max(int[] axes, boolean keepDims) { return op("max", orAll(axes), keepDims); }

    public Tensor mean(int... axes) { return op("mean", orAll(axes)); }
    public Tensor mean(int axis, boolean keepDims) { return op("mean", axis, keepDims); }
    public Tensor mean(int[] axes, boolean keepDims) { return op("mean", orAll(axes), keepDims); }

    public Tensor min(int... axes) { return op("min", orAll(axes)); }
    public Tensor min(int axis, boolean keepDims) { return op("min", axis, keepDims); }
    public Tensor min(int[] axes, boolean keepDims) { return op("min", orAll(axes), keepDims); }

    public Tensor prod(int... axes) { return op("prod", orAll(axes)); }
    public Tensor prod(int axis, boolean keepDims) { return op("prod", axis, keepDims); }
    public Tensor prod(int[] axes, boolean keepDims) { return op("prod", orAll(axes), keepDims); }

    public Tensor sum(int... axes) { return op("sum", orAll(axes)); }
    public Tensor sum(int axis, boolean keepDims) { return op("sum", axis, keepDims); }
    public Tensor sum(int[] axes, boolean keepDims) { return op("sum", orAll(axes), keepDims); }

    /** The norm of an order that may be infinite; with no arguments, the Euclidean norm of all elements. */
    public Tensor norm(double order, int[] axes, boolean keepDims) { return op("norm", order, orAll(axes), keepDims); }
    public Tensor norm() { return op("norm"); }

    /** The position of the first greatest or least element along an axis, or along axis 0. */
    public Tensor argMax(int axis) { return op("argMax", axis); }
    public Tensor argMax() { return op("argMax"); }
    public Tensor argMin(int axis) { return op("argMin", axis); }
    public Tensor argMin() { return op("argMin"); }

    /** Running sums or products along an axis. */
    public Tensor cumsum(int axis, boolean exclusive, boolean reverse) {
        return op("cumsum", axis, exclusive, reverse);
    }
    public Tensor cumsum(int axis) { return op("cumsum", axis); }
    public Tensor cumprod(int axis, boolean exclusive, boolean reverse) {
        return op("cumprod", axis, exclusive, reverse);
    }
    public Tensor cumprod(int axis) { return op("cumprod", axis); }

    /** Probabilities, or their logarithms, along an axis, or along the last one. */
    public Tensor softmax(int axis) { return op("softmax", axis); }
    public Tensor softmax() { return op("softmax"); }
    public Tensor logSoftmax(int axis) { return op("logSoftmax", axis); }
    public Tensor logSoftmax() { return op("logSoftmax"); }

    /** The greatest values along the last axis, in order, and then their indices. */
    public Tensor[] topk(int k) { return ops("topk", k); }

    /** The distinct slices along an axis, and then which of them each slice is. */
    public Tensor[] unique(int axis) { return ops("unique", axis); }

    /** The sums of the slices that share an id. */
    public Tensor unsortedSegmentSum(Tensor segmentIds, int numSegments) {
        return op("unsortedSegmentSum", segmentIds, numSegments);
    }

    /** The same elements in another shape, in which one size may be -1. */
    public Tensor reshape(int... shape) { return op("reshape", shape); }
    public Tensor reshapeAs(Tensor other) { return op("reshapeAs", other); }
    public Tensor flatten() { return op("flatten"); }
    public Tensor asScalar() { return op("asScalar"); }
    public Tensor as1D() { return op("as1D"); }
    public Tensor as2D(int rows, int columns) { return op("as2D", rows, columns); }
    public Tensor as3D(int rows, int columns, int depth) { return op("as3D", rows, columns, depth); }
    public Tensor as4D(int a, int b, int c, int d) { return op("as4D", a, b, c, d); }
    public Tensor as5D(int a, int b, int c, int d, int e) { return op("as5D", a, b, c, d, e); }
    public Tensor expandDims(int axis) { return op("expandDims", axis); }

    /** Drops these axes of size 1, or all of them. */
    public Tensor squeeze(int... axes) { return op("squeeze", orAll(axes)); }

    /** Puts the axes in this order, or in reverse. */
    public Tensor transpose(int... order) { return op("transpose", orAll(order)); }

    /** Reverses the elements along these axes, or along all. */
    public Tensor reverse(int... axes) { return op("reverse", orAll(axes)); }

    public Tensor broadcastTo(int... shape) { return op("broadcastTo", shape); }
    public Tensor tile(int... repeats) { return op("tile", repeats); }

    /** Adds zeros, or a value, before and after each axis. */
    public Tensor pad(int[][] paddings) { return op("pad", paddings, null); }
    public Tensor pad(int[][] paddings, long value) { return op("pad", paddings, value); }
    public Tensor pad(int[][] paddings, double value) { return op("pad", paddings, value); }

    /** Pads with the tensor's mirror image, in the mode {@code "reflect"} or {@code "symmetric"}. */
    public Tensor mirrorPad(int[][] paddings, String mode) { return op("mirrorPad", paddings, mode); }

    /** Joins this tensor and others along an axis. */
    public Tensor concat(Tensor[] others, int axis) { return op("concat", others, axis); }
    public Tensor concat(Tensor other, int axis) { return op("concat", other, axis); }

    /** Joins this tensor and others along a new axis. */
    public Tensor stack(Tensor[] others, int axis) { return op("stack", others, axis); }
    public Tensor stack(Tensor other, int axis) { return op("stack", other, axis); }

    /** Cuts an axis into equal parts, parts of these sizes, or single slices without the axis. */
    public Tensor[] split(int count, int axis) { return ops("split", count, axis); }
    public Tensor[] split(int[] sizes, int axis) { return ops("split", sizes, axis); }
    public Tensor[] unstack(int axis) { return ops("unstack", axis); }

    /** A block of elements. A size of -1 goes to the end, and axes left out are whole. */
    public Tensor slice(int[] begin, int[] size) { return op("slice", begin, size); }

    /** As {@code begin:end:stride} in NumPy, optionally with TensorFlow's masks. */
    public Tensor stridedSlice(int[] begin, int[] end, int[] strides) {
        return op("stridedSlice", begin, end, strides);
    }
    public Tensor stridedSlice(
            int[] begin, int[] end, int[] strides, int beginMask, int endMask, int ellipsis, int newAxis, int shrink) {
        return op("stridedSlice", begin, end, strides, beginMask, endMask, ellipsis, newAxis, shrink);
    }

    /** The slices at these indices along an axis. */
    public Tensor gather(Tensor indices, int axis) { return op("gather", indices, axis); }
    public Tensor gather(int[] indices, int axis) { return op("gather", indices, axis); }
    public Tensor gather(Tensor indices, int axis, int batchDims) { return op("gather", indices, axis, batchDims); }

    /** The slices at the coordinates in the last axis of {@code indices}. */
    public Tensor gatherND(Tensor indices) { return op("gatherND", indices); }

    /** A new last axis that is 1 or {@code on} at each element's index, and 0 or {@code off} elsewhere. */
    public Tensor oneHot(int depth) { return op("oneHot", depth); }
    public Tensor oneHot(int depth, int on, int off) { return op("oneHot", depth, on, off); }
    public Tensor oneHot(int depth, double on, double off) { return op("oneHot", depth, on, off); }

    public Tensor depthToSpace(int blockSize) { return op("depthToSpace", blockSize); }
    public Tensor spaceToDepth(int blockSize) { return op("spaceToDepth", blockSize); }
    public Tensor batchToSpaceND(int[] blockShape, int[][] crops) { return op("batchToSpaceND", blockShape, crops); }
    public Tensor spaceToBatchND(int[] blockShape, int[][] paddings) {
        return op("spaceToBatchND", blockShape, paddings);
    }

    /** The matrix product over the last two axes. */
    public Tensor matMul(Tensor other) { return op("matMul", other); }
    public Tensor matMul(Tensor other, boolean transposeThis, boolean transposeOther) {
        return op("matMul", other, transposeThis, transposeOther);
    }
    public Tensor dot(Tensor other) { return op("dot", other); }

    /** Convolves sequences with a filter of shape [width, in, out]. */
    public Tensor conv1d(Tensor filter, int stride, String pad, int dilation) {
        return op("conv1d", filter, stride, pad, null, dilation);
    }

    /** Convolves images with a filter of shape [height, width, in, out]. */
    public Tensor conv2d(Tensor filter, int stride, String pad) { return op("conv2d", filter, stride, pad); }
    public Tensor conv2d(Tensor filter, int[] strides, String pad, int[] dilations) {
        return op("conv2d", filter, strides, pad, null, dilations);
    }
    public Tensor conv2d(Tensor filter, int[] strides, int[][] pad, int[] dilations) {
        return op("conv2d", filter, strides, pad, null, dilations);
    }

    /** Convolves each channel with a filter of shape [height, width, in, multiplier]. */
    public Tensor depthwiseConv2d(Tensor filter, int stride, String pad) {
        return op("depthwiseConv2d", filter, stride, pad);
    }
    public Tensor depthwiseConv2d(Tensor filter, int[] strides, String pad, int[] dilations) {
        return op("depthwiseConv2d", filter, strides, pad, null, dilations);
    }
    public Tensor depthwiseConv2d(Tensor filter, int[] strides, int[][] pad, int[] dilations) {
        return op("depthwiseConv2d", filter, strides, pad, null, dilations);
    }

    /** The gradient of {@link #conv2d} for an image of {@code outputShape}. */
    public Tensor conv2dTranspose(Tensor filter, int[] outputShape, int[] strides, String pad) {
        return op("conv2dTranspose", filter, outputShape, strides, pad);
    }

    /** A depthwise convolution, and then a pointwise one. */
    public Tensor separableConv2d(Tensor depthwise, Tensor pointwise, int[] strides, String pad, int[] dilations) {
        return op("separableConv2d", depthwise, pointwise, strides, pad, dilations);
    }

    /** Greyscale dilation with a filter of shape [height, width, channels]. */
    public Tensor dilation2d(Tensor filter, int[] strides, String pad, int[] dilations) {
        return op("dilation2d", filter, strides, pad, dilations);
    }

    public Tensor avgPool(int size, int stride, String pad) { return op("avgPool", size, stride, pad); }
    public Tensor avgPool(int[] size, int[] strides, String pad) { return op("avgPool", size, strides, pad); }
    public Tensor avgPool(int[] size, int[] strides, int[][] pad) { return op("avgPool", size, strides, pad); }

    public Tensor maxPool(int size, int stride, String pad) { return op("maxPool", size, stride, pad); }
    public Tensor maxPool(int[] size, int[] strides, String pad) { return op("maxPool", size, strides, pad); }
    public Tensor maxPool(int[] size, int[] strides, int[][] pad) { return op("maxPool", size, strides, pad); }

    /** Pools with the type {@code "avg"} or {@code "max"}. */
    public Tensor pool(int[] size, String type, String pad, int[] dilations, int[] strides) {
        return op("pool", size, type, pad, dilations, strides);
    }

    /** Normalizes, scales and shifts. The offset and the scale may be null. */
    public Tensor batchNorm(Tensor mean, Tensor variance, Tensor offset, Tensor scale, double epsilon) {
        return op("batchNorm", mean, variance, offset, scale, epsilon);
    }

    public Tensor localResponseNormalization(int radius, double bias, double alpha, double beta) {
        return op("localResponseNormalization", radius, bias, alpha, beta);
    }

    public Tensor resizeBilinear(int height, int width) { return op("resizeBilinear", new int[] {height, width}); }
    public Tensor resizeBilinear(int[] size, boolean alignCorners, boolean halfPixelCenters) {
        return op("resizeBilinear", size, alignCorners, halfPixelCenters);
    }

    public Tensor resizeNearestNeighbor(int height, int width) {
        return op("resizeNearestNeighbor", new int[] {height, width});
    }
    public Tensor resizeNearestNeighbor(int[] size, boolean alignCorners, boolean halfPixelCenters) {
        return op("resizeNearestNeighbor", size, alignCorners, halfPixelCenters);
    }

    /** Fourier transforms along the last axis. */
    public Tensor fft() { return op("fft"); }
    public Tensor ifft() { return op("ifft"); }
    public Tensor rfft() { return op("rfft"); }
    public Tensor irfft() { return op("irfft"); }
}
