"""Convolutions, matrix products, pools and resizes."""

from functools import partial
from typing import Any

import numpy as np
from model import Graph, Op, Tensor, bias, fixed, like, options, random, rng, table, weights
from record import Case, add, alone, cases, one

# The kinds of the input and of the weights.
PAIRS = "f32/f32 f16/f16 qi8/qi8 qu8/qu8 qi8/qi4 qi16/qi8 qi16/qi4 f32/qi8 f32/qi4"
MAIN_PAIRS = "f32/f32 qi8/qi8 qu8/qu8 f32/qi8"
SAME, VALID = 0, 1


def operands(pair: str, shape: list[int], kernel: list[int], axis: int, per_axis: bool = True) -> list[Tensor]:
    kind, weight_kind = pair.split("/")
    x, w = random(kind, *shape), weights(weight_kind, *kernel, axis=axis if per_axis else None)
    return [x, w, bias(x, w, kernel[axis])]


def conv(shape: list[int], kernel: list[int], settings: dict[str, int], pair: str) -> Op:
    inputs = operands(pair, shape, kernel, 0)
    return one("CONV_2D", inputs, inputs[0].kind, options("Conv2D", **{"strideH": 1, "strideW": 1, **settings}))


STRIDED = {"padding": SAME, "strideH": 2, "strideW": 3}
DILATED = {"padding": VALID, "dilationHFactor": 2, "dilationWFactor": 3, "fusedActivationFunction": 3}
add("CONV_2D", PAIRS, partial(conv, [2, 6, 7, 3], [5, 3, 2, 3], STRIDED))
add("CONV_2D dilated", MAIN_PAIRS, partial(conv, [1, 7, 8, 2], [3, 3, 2, 2], DILATED))
add("CONV_2D grouped", MAIN_PAIRS, partial(conv, [1, 4, 5, 6], [4, 3, 3, 3], {"fusedActivationFunction": 1}))
add("CONV_2D pointwise", MAIN_PAIRS, partial(conv, [1, 3, 3, 19], [17, 1, 1, 19], {"fusedActivationFunction": 2}))
add("CONV_2D wider than its input", "f32/f32 qi8/qi8", partial(conv, [1, 2, 3, 1], [2, 5, 6, 1], {}))


def depthwise(shape: list[int], kernel: list[int], settings: dict[str, int], pair: str) -> Op:
    inputs = operands(pair, shape, kernel, 3)
    fields = {"strideH": 1, "strideW": 1, "depthMultiplier": kernel[3] // shape[3], **settings}
    return one("DEPTHWISE_CONV_2D", inputs, inputs[0].kind, options("DepthwiseConv2D", **fields))


# LiteRT reads packed weights as bytes when the input has 16 bits.
add("DEPTHWISE_CONV_2D", PAIRS.replace("qi16/qi4", ""), partial(depthwise, [2, 6, 7, 5], [1, 3, 2, 5], STRIDED))
add("DEPTHWISE_CONV_2D multiplier", MAIN_PAIRS, partial(depthwise, [1, 7, 8, 2], [1, 3, 2, 6], DILATED))


def transposed(kernel: list[int], size: list[int], settings: dict[str, int], pair: str) -> Op:
    x, w, b = operands(pair, [2, 3, 2, 3], kernel, 0)
    return one("TRANSPOSE_CONV", [fixed([2, *size, kernel[0]]), w, x, b], x.kind, options("TransposeConv", **settings))


add("TRANSPOSE_CONV", PAIRS, partial(transposed, [2, 3, 4, 3], [6, 5], STRIDED))
add("TRANSPOSE_CONV valid", MAIN_PAIRS, partial(transposed, [3, 2, 3, 3], [7, 6], {**STRIDED, "padding": VALID, "fusedActivationFunction": 1}))


@cases("f32")
def conv_3d(kind: str) -> Op:
    settings = options("Conv3D", padding=SAME, strideD=2, strideH=1, strideW=2, dilationHFactor=2, fusedActivationFunction=1)
    return one("CONV_3D", [random(kind, 2, 4, 4, 3, 2), weights(kind, 3, 2, 2, 2, 3), weights(kind, 3)], kind, settings)


def conv_3d_transpose(padding: int, size: list[int], kind: str) -> Op:
    inputs = [fixed([2, *size, 3]), weights(kind, 3, 2, 2, 3, 2), random(kind, 2, 2, 3, 2, 2), weights(kind, 3)]
    settings = options("Conv3D", padding=padding, strideD=2, strideH=1, strideW=3, dilationHFactor=2)
    return one("CONV_3D_TRANSPOSE", inputs, kind, settings)


add("CONV_3D_TRANSPOSE", "f32", partial(conv_3d_transpose, SAME, [4, 3, 5]))
add("CONV_3D_TRANSPOSE valid", "f32", partial(conv_3d_transpose, VALID, [5, 5, 5]))


def dense(shape: list[int], per_axis: bool, biased: bool, settings: dict[str, Any], pair: str) -> Op:
    x, w, b = operands(pair, shape, [7, 12], 0, per_axis)
    return one("FULLY_CONNECTED", [x, w, b if biased else None], x.kind, options("FullyConnected", **settings))


add("FULLY_CONNECTED", PAIRS + " f32/qi2 qi8/qi2 qi16/qi16", partial(dense, [3, 2, 6], False, True, {"asymmetricQuantizeInputs": True}))
add("FULLY_CONNECTED per row", PAIRS, partial(dense, [2, 2, 12], True, False, {"keepNumDims": True, "fusedActivationFunction": 1}))
add("FULLY_CONNECTED trailing weights", "f32/f32", lambda k: alone(dense([2, 12], False, True, {}, k), trailing_weights=True))


@cases("f32")
def fully_connected_to_run_time_weights(kind: str) -> Op:
    return one("FULLY_CONNECTED", [random(kind, 2, 5), random(kind, 3, 5), random(kind, 3)], kind, options("FullyConnected"))


@cases("qu8")
def fully_connected_to_int16(kind: str) -> Op:
    return one("FULLY_CONNECTED", operands(f"{kind}/{kind}", [2, 8], [4, 8], 0), "qi16", options("FullyConnected"))


@cases("qu8")
def fully_connected_shuffled(kind: str) -> Case:
    x, w = random(kind, 4, 32, low=-1, high=1), weights(kind, 8, 32)
    x.zero_point = w.zero_point = [128]
    assert w.data is not None
    w.data[w.data == 128] = 1
    outputs = [Tensor("qi16").cover(-8, 8), Tensor("u8", x.shape)]
    op = Op("FULLY_CONNECTED", [x, w, bias(x, w, 8)], outputs, options("FullyConnected", weightsFormat=1))
    return Case([Graph([op], outputs=outputs[:1])], delegate=False)


def fully_connected_blockwise(rows: int, pair: str) -> Case:
    x, w, b = operands(pair, [rows, 64], [5, 64], 0)
    # XNNPACK keeps block scales as bfloat16, which holds these exactly.
    w.blocks = fixed(rng.integers(1, 32, (5, 2)) / 256, "f16"), 32
    return alone(one("FULLY_CONNECTED", [x, w, b], "f32", options("FullyConnected", asymmetricQuantizeInputs=True)))


def fully_connected_nibbles(pair: str) -> Op:
    settings = options("FullyConnected", asymmetricQuantizeInputs=True, fusedActivationFunction=1)
    return one("FULLY_CONNECTED", operands(pair, [3, 40], [35, 40], 0), "f32", settings)


add("FULLY_CONNECTED blockwise", "f32/qi4", partial(fully_connected_blockwise, 2))
add("FULLY_CONNECTED blockwise, many rows", "f32/qi4", partial(fully_connected_blockwise, 65))
add("FULLY_CONNECTED whole words of weights", "f32/qi4", fully_connected_nibbles)


def sparse(kind: str, rows: int, columns: int, block: list[int]) -> Tensor:
    """A matrix in compressed rows of dense blocks."""
    kept = rng.random((rows // block[0], columns // block[1])) < 0.5
    tensor = weights(kind, int(kept.sum()), *block)
    starts, places = [0, *np.cumsum(kept.sum(1))], np.nonzero(kept)[1].tolist()
    compressed = table(
        "DimensionMetadata", format=1, arraySegmentsType=2, arraySegments=table("Uint16Vector", values=starts),
        arrayIndicesType=3, arrayIndices=table("Uint8Vector", values=places),
    )
    blocked = [axis for axis in (0, 1) if block[axis] > 1]
    levels = [table("DimensionMetadata", denseSize=len(kept)), compressed]
    levels += [table("DimensionMetadata", denseSize=block[axis]) for axis in blocked]
    order = list(range(len(levels)))
    tensor.sparsity = table("SparsityParameters", traversalOrder=order, blockMap=blocked, dimMetadata=levels)
    tensor.shape = rows, columns
    return tensor


add("DENSIFY", "f32 f16 qi8", lambda k: alone(one("DENSIFY", [sparse(k, 5, 7, [1, 1])], k.lstrip("q")), delegate=False))
add("DENSIFY blocks", "f32", lambda k: alone(one("DENSIFY", [sparse(k, 6, 8, [2, 4])], k), delegate=False))


@cases("f32")
def fully_connected_sparse(kind: str) -> Op:
    inputs = [random(kind, 2, 16), sparse(kind, 5, 16, [1, 4]), weights(kind, 5)]
    return one("FULLY_CONNECTED", inputs, kind, options("FullyConnected"))


def batch_matmul(left: list[int], right: list[int], settings: dict[str, bool], pair: str) -> Op:
    kind, right_kind = pair.split("/")
    b = random(kind, *right) if kind == right_kind else weights(right_kind, *right)
    return one("BATCH_MATMUL", [random(kind, *left), b], kind, options("BatchMatMul", **settings))


PRODUCTS = "f32/f32 f16/f16 qi8/qi8 qi16/qi16 f32/qi8"
add("BATCH_MATMUL", PRODUCTS, partial(batch_matmul, [2, 1, 3, 5], [3, 5, 4], {}))
add("BATCH_MATMUL adjoint", PRODUCTS, partial(batch_matmul, [2, 5, 3], [4, 5], {"adjX": True, "adjY": True}))
add("BATCH_MATMUL by a matrix", "f32/qi8", partial(batch_matmul, [2, 3, 5], [5, 4], {"asymmetricQuantizeInputs": True}))


@cases("qi8")
def batch_matmul_to_int32(kind: str) -> Op:
    a, b = random(kind, 2, 3, 5), random(kind, 2, 5, 4)
    return one("BATCH_MATMUL", [a, b], "i32", options("BatchMatMul"))


def pool(name: str, settings: dict[str, int], kind: str) -> Op:
    x = random(kind, 2, 6, 7, 3)
    return one(name, [x], like(x), options("Pool2D", filterHeight=3, filterWidth=2, **settings))


for op in "AVERAGE_POOL_2D MAX_POOL_2D L2_POOL_2D".split():
    add(op, "f32 f16 qi8 qu8 qi16", partial(pool, op, STRIDED))
    add(f"{op} valid", "f32 qi8", partial(pool, op, {"padding": VALID, "strideH": 1, "strideW": 2, "fusedActivationFunction": 2}))


def resize(name: str, size: list[int], settings: dict[str, bool], kind: str) -> Case:
    x = random(kind, 1, 3, 5, 2)
    op = one(name, [x, fixed(size)], like(x), options(name.title().replace("_", ""), **settings))
    # LiteRT's 16-bit bilinear kernel has ten bits of position.
    return alone(op, steps=160 if kind == "qi16" and "BILINEAR" in name else None)


for op in "RESIZE_BILINEAR RESIZE_NEAREST_NEIGHBOR".split():
    add(op, "f32 f16 qi8 qu8 qi16", partial(resize, op, [7, 4], {}))
    add(f"{op} corners", "f32 qi8", partial(resize, op, [5, 8], {"alignCorners": True}))
    add(f"{op} half pixels", "f32 qu8", partial(resize, op, [2, 9], {"halfPixelCenters": True}))


# With this many channels, each position within a stride runs as a convolution of its own.
for kernel, size, settings in [
    ([9, 3, 4, 3], [6, 5], STRIDED),
    ([8, 4, 5, 3], [5, 6], {**STRIDED, "fusedActivationFunction": 1}),
    ([8, 2, 3, 3], [6, 6], {**STRIDED, "padding": VALID}),
    ([8, 5, 4, 3], [9, 7], {**STRIDED, "padding": VALID}),
    ([10, 3, 2, 3], [3, 2], {"strideH": 1, "strideW": 1}),
    ([8, 2, 3, 3], [4, 4], {"strideH": 1, "strideW": 1, "padding": VALID}),
]:
    add(f"TRANSPOSE_CONV {kernel} to {size}", MAIN_PAIRS + " qi16/qi8", partial(transposed, kernel, size, settings))
