"""Cases with known answers where LiteRT's are wrong, and models that must give a clear error."""

from functools import partial
from typing import Any

import numpy as np
from model import Graph, Op, Tensor, fixed, given, like, options, random
from numpy import inf, nan
from record import Case, add, alone, cases, one

# Long enough to fill vectors of every width and leave a tail.
REPEATS = 37


def unary(name: str, inputs: list[float], outputs: list[float], kind: str) -> Case:
    return alone(one(name, [given(inputs * REPEATS, kind)], kind), expected=[np.array(outputs * REPEATS, np.float32)])


add("sigmoid of huge values", "f32", partial(unary, "LOGISTIC", [5e29, -5e29, inf, -inf, nan], [1, 0, 1, 0, nan]))
add("tanh of huge values", "f32", partial(unary, "TANH", [5e29, -5e29, inf, -inf, nan], [1, -1, 1, -1, nan]))
add("exp of huge values", "f32", partial(unary, "EXP", [5e29, -5e29, inf, -inf, nan], [inf, 0, inf, 0, nan]))
add("sqrt of infinity", "f32", partial(unary, "SQRT", [inf, 9, 0, -1, nan], [inf, 3, 0, nan, nan]))
add("rsqrt of infinity", "f32", partial(unary, "RSQRT", [inf, 4, 0], [0, 0.5, inf]))
add("log of infinity", "f32", partial(unary, "LOG", [inf, 1, 0, -1, nan], [inf, 0, -inf, nan, nan]))


def extreme(name: str, kind: str) -> Case:
    rows = np.tile(np.array([7, 1, 4, 9, 2], np.float32), (5 * REPEATS, REPEATS))
    np.fill_diagonal(rows, nan)
    rows = rows[::13]
    return alone(one(name, [given(rows, kind), fixed([1])], kind), expected=[np.full(len(rows), nan, np.float32)])


def binary(name: str, left: list[float], right: Any, outputs: list[float], kind: str) -> Case:
    op = one(name, [given(left * REPEATS, kind), fixed(right * REPEATS, kind)], kind)
    return alone(op, expected=[np.array(outputs * REPEATS, np.float32)])


add("max over NaN", "f32", partial(extreme, "REDUCE_MAX"))
add("min over NaN", "f32", partial(extreme, "REDUCE_MIN"))
add("maximum with NaN", "f32", partial(binary, "MAXIMUM", [nan, 1, 2], [0, nan, 3], [nan, nan, 3]))
add("minimum with NaN", "f32", partial(binary, "MINIMUM", [nan, 1, 2], [0, nan, 3], [nan, nan, 2]))
add("float over constant zero", "f32", partial(binary, "DIV", [2, -2, 0], 0, [inf, -inf, nan]))


@cases("qi8")
def sum_saturates(kind: str) -> Case:
    x = given([[100] * 5, [-100] * 5, [1] * 5] * REPEATS, kind)
    x.scale, x.zero_point = [0.5], [0]
    return alone(one("SUM", [x, fixed([1])], like(x)), expected=[np.array([127, -128, 5] * REPEATS, np.int8)], steps=0)


def by_zero(name: str, kind: str) -> Case:
    return alone(one(name, [given([4, 5], kind), given([2, 0], kind)], kind), error=f"op 0 ({name}")


def out_of_range(name: str, index: Any, kind: str) -> Case:
    return alone(one(name, [random(kind, 3, 2), given(index)], kind), error=f"op 0 ({name}")


for op_name in ("DIV", "FLOOR_DIV", "FLOOR_MOD"):
    add(f"{op_name} by zero", "i32", partial(by_zero, op_name))
add("GATHER past the end", "f32", partial(out_of_range, "GATHER", [3]))
add("GATHER before the start", "f32", partial(out_of_range, "GATHER", [-1]))
add("GATHER_ND past the end", "f32", partial(out_of_range, "GATHER_ND", [[0, 2]]))


@cases("f32")
def resize_meets_a_fixed_shape(kind: str) -> Case:
    x = random(kind, 2, 6)
    x.shape = 1, 6
    return alone(one("RESHAPE", [x, fixed([1, 2, 3])], kind), error='constant "t1", fixed when the model was converted')


@cases("qi8")
def bias_quantized_along_a_missing_axis(kind: str) -> Case:
    """Old converters gave a depthwise bias the quantized axis of its weights."""
    x, kernel, offsets = given([[[[10, 20]]]], kind), fixed([[[[2, 3]]]], kind), fixed([4, -8], "qi32")
    x.scale, x.zero_point = [1], [0]
    for tensor in (kernel, offsets):
        tensor.scale, tensor.zero_point, tensor.axis = [0.5, 0.25], [0, 0], 3
    settings = options("DepthwiseConv2D", strideH=1, strideW=1, depthMultiplier=1)
    op = one("DEPTHWISE_CONV_2D", [x, kernel, offsets], like(x), settings)
    return alone(op, expected=[np.array([[[[12, 13]]]], np.int8)], steps=0)


def unknown(names: list[str], error: str, kind: str) -> Case:
    x = random(kind, 2)
    return Case([Graph([Op(name, [x], [Tensor(kind)]) for name in names])], error=error)


add("every unknown op is named", "f32", partial(unknown, ["Mine", "ABS", "STABLEHLO_SORT"], "STABLEHLO_SORT"))
add("Edge TPU model", "f32", partial(unknown, ["edgetpu-custom-op"], "compiled for the Edge TPU"))
