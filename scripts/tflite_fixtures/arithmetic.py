"""Elementwise ops, casts and reductions."""

from functools import partial

import numpy as np
from model import Op, Tensor, fixed, given, like, options, random, rng, scaled, type_code, weights
from record import Case, add, alone, cases, one

NUMBERS = "f32 f16 bf16 f64 i8 i16 i32 i64 u32 qi8 qu8 qi16"
REALS = "f32 f16 bf16 f64 qi8 qu8 qi16"
INTEGERS = "i8 i16 i32 i64 u8 u16 u32"

# The output quantization that LiteRT's kernels assume.
UNIT = {"qi8": (1 / 256, -128), "qu8": (1 / 256, 0), "qi16": (1 / 32768, 0)}
SIGNED_UNIT = {"qi8": (1 / 128, 0), "qu8": (1 / 128, 128), "qi16": (1 / 32768, 0)}
LOGARITHM = {"qi8": (1 / 16, 127), "qu8": (1 / 16, 255)}
RANGES = {"LOGISTIC": UNIT, "SOFTMAX": UNIT, "TANH": SIGNED_UNIT, "LOG_SOFTMAX": LOGARITHM}
RANGES["L2_NORMALIZATION"] = SIGNED_UNIT
# LiteRT's 16-bit kernels interpolate these in tables of 512 entries.
TABLES = {"LOGISTIC", "TANH", "SOFTMAX", "EXP", "LOG", "RSQRT", "GELU", "SIN", "COS"}


def unary(name: str, settings: object, kind: str) -> Case:
    x = random(kind, 3, 13, low=0.25 if name in ("LOG", "SQRT", "RSQRT") else -3, high=7 if name == "RELU6" else 4)
    y = scaled(kind, *RANGES[name][kind]) if kind in RANGES.get(name, {}) else Tensor(kind)
    return alone(one(name, [x], y, settings), steps=256 if kind == "qi16" and name in TABLES else None)


for op in "ABS SIGN SQUARE".split():
    add(op, REALS + " i32 i64", partial(unary, op, None))
# LiteRT negates quantized values as they are stored, whatever their zero point.
add("NEG", "f32 f16 bf16 i8 i16 i32 i64", partial(unary, "NEG", None))
for op in "SQRT RSQRT FLOOR CEIL ROUND EXP LOG SIN COS TANH LOGISTIC ELU HARD_SWISH LOG_SOFTMAX".split():
    add(op, REALS, partial(unary, op, None))
for op in "RELU RELU6 RELU_N1_TO_1 RELU_0_TO_1".split():
    add(op, REALS, partial(unary, op, None))
add("LOGICAL_NOT", "bool", partial(unary, "LOGICAL_NOT", None))
add("LEAKY_RELU", REALS, partial(unary, "LEAKY_RELU", options("LeakyRelu", alpha=0.3)))
add("GELU", REALS, partial(unary, "GELU", options("Gelu")))
add("GELU approximate", REALS, partial(unary, "GELU", options("Gelu", approximate=True)))
add("SOFTMAX", REALS, partial(unary, "SOFTMAX", options("Softmax", beta=1.0)))
add("SOFTMAX beta", "f32 qi8", partial(unary, "SOFTMAX", options("Softmax", beta=0.4)))
add("L2_NORMALIZATION", REALS, partial(unary, "L2_NORMALIZATION", options("L2Norm")))
add("FAKE_QUANT", "f32", partial(unary, "FAKE_QUANT", options("FakeQuant", min=-1.3, max=2.1, numBits=6)))
add("ROUND ties", "f32", lambda k: one("ROUND", [given([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5], k)], k))
add("L2_NORMALIZATION zeros", "f32", lambda k: one("L2_NORMALIZATION", [given([[0, 0], [3, 4]], k)], k))


def part(name: str, kind: str) -> Op:
    return one(name, [random(kind, 3, 5)], "f32" if kind == "c64" else "f64")


for op in "REAL IMAG COMPLEX_ABS".split():
    add(op, "c64 c128", partial(part, op))


def binary(name: str, shapes: tuple[list[int], list[int]], settings: object, kind: str) -> Op:
    a = random(kind, *shapes[0], **({"low": 0.25, "high": 2} if name == "POW" else {}))
    positive = name in ("DIV", "FLOOR_DIV", "FLOOR_MOD", "POW") or "SHIFT" in name
    b = random("qi8" if (name, kind) == ("PRELU", "qi16") else kind, *shapes[1], low=0.4 if positive else -2, high=1.4)
    if name in ("DIV", "FLOOR_DIV", "FLOOR_MOD") and kind[0] in "fi" and b.data is not None:
        b.data.ravel()[::2] *= -1
    if name.endswith(("MAXIMUM", "MINIMUM")):
        b = random(kind, *shapes[1])
        return one(name, [a, b], like(a))
    return one(name, [a, b], kind, settings)


SAME, CROSSED = ([2, 3, 5], [2, 3, 5]), ([2, 1, 3, 5], [4, 1, 5])
# For some plain integer types LiteRT uses a quantized kernel with a scale of zero.
ARITHMETIC = "f32 f16 bf16 f64 i32 i64 u32 c64 qi8 qu8 qi16"
for op in "ADD MUL".split():
    add(f"{op} short", "i16", partial(binary, op, CROSSED, options(op.title())))
for op in "ADD SUB MUL DIV".split():
    add(op, ARITHMETIC, partial(binary, op, CROSSED, options(op.title())))
    add(f"{op} relu6", "f32 i32 qi8", partial(binary, op, SAME, options(op.title(), fusedActivationFunction=3)))
    add(f"{op} scalar", "f32 qu8", partial(binary, op, ([1, 2, 1, 3, 7], []), options(op.title())))
for op in "MAXIMUM MINIMUM SQUARED_DIFFERENCE".split():
    add(op, NUMBERS, partial(binary, op, CROSSED, None))
for op in "FLOOR_DIV FLOOR_MOD POW".split():
    add(op, "f32 f16 bf16 i8 i16 i32 i64", partial(binary, op, CROSSED, None))
add("PRELU", REALS, partial(binary, "PRELU", ([2, 3, 3, 5], [1, 1, 5]), None))
add("ATAN2", "f32 f16 bf16 f64", partial(binary, "ATAN2", SAME, None))
for op in "BITWISE_XOR RIGHT_SHIFT".split():
    add(op, INTEGERS, partial(binary, op, CROSSED, None))
for op in "LOGICAL_AND LOGICAL_OR".split():
    add(op, "bool", partial(binary, op, CROSSED, None))
for op in "ADD MULTIPLY MAXIMUM MINIMUM".split():
    add(f"STABLEHLO_{op}", "f32 f16 f64 i8 i16 i32 i64 u8", partial(binary, f"STABLEHLO_{op}", SAME, None))
add("STABLEHLO_AND", "bool i8 i16 i32", partial(binary, "STABLEHLO_AND", SAME, None))
add("STABLEHLO_SHIFT_LEFT", "i8 i16 i32", partial(binary, "STABLEHLO_SHIFT_LEFT", SAME, None))
add("ADD_N", "f32 i32", lambda k: one("ADD_N", [random(k, 3, 7) for _ in range(4)], k))
add("ADD empty", "f32", partial(binary, "ADD", ([2, 0, 3], [3]), options("Add")))


def compare(name: str, kind: str) -> Op:
    a, b = random(kind, 4, 1, 7), random(kind, 3, 7)
    assert a.data is not None and b.data is not None
    b.data[0] = a.data[0, 0]
    return one(name, [a, b], "bool")


for op in "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL".split():
    add(op, "f32 f16 i32 i64 qi8 qu8 qi16 bool string", partial(compare, op))


def cast(target: str, kind: str) -> Op:
    return one("CAST", [random(kind, 19, low=0 if target[0] == "u" else -3)], target)


CASTABLE = "f32 f16 bf16 f64 i8 i16 i32 i64 u8 u16 u32 bool c64"
for target in CASTABLE.split():
    add(f"CAST to {target}", CASTABLE, partial(cast, target))
add("CAST packed", "i4 i2", lambda k: one("CAST", [fixed(random(k, 3, 7, low=-1, high=1))], "f32"))
add("CAST ignores scales", "qu8", lambda k: one("CAST", [random(k, 9)], "f32"))
add("BITCAST same", "f32 u32", lambda k: one("BITCAST", [random(k, 3, 2)], "i32"))
add("BITCAST narrower", "i32 i64", lambda k: one("BITCAST", [random(k, 3, 2)], "i16"))
add("BITCAST wider", "u8", lambda k: one("BITCAST", [random(k, 3, 4)], "u32"))
add("DEQUANTIZE", "f16 qi8 qu8 qi16", lambda k: one("DEQUANTIZE", [random(k, 3, 11)], "f32"))
add("DEQUANTIZE per axis", "qi8 qi4 qi2", lambda k: one("DEQUANTIZE", [weights(k, 2, 3, 5, axis=1)], "f32"))


def quantize(target: str, kind: str) -> Op:
    return one("QUANTIZE", [random(kind, 3, 11)], Tensor(target).cover(-2, 5))


for target in "qi8 qu8 qi16".split():
    add(f"QUANTIZE to {target}", "f32 qi8 qu8 qi16", partial(quantize, target))
add("QUANTIZE to qi32", "qi16", lambda k: one("QUANTIZE", [random(k, 9)], scaled("qi32", 1e-4)))


@cases("f32")
def quantize_per_axis(kind: str) -> Op:
    result = Tensor("qi8", (2, 3, 4), scale=[0.02, 0.05, 0.1], zero_point=[0, 3, -7], axis=1)
    return one("QUANTIZE", [random(kind, 2, 3, 4)], result)


def reduce(name: str, axes: list[int], keep: bool, kind: str) -> Op:
    x = random(kind, 2, 3, 2, 5, **({"low": -1, "high": 1.2} if name == "REDUCE_PROD" else {}))
    result = like(x) if name in ("REDUCE_MAX", "REDUCE_MIN") else Tensor(kind)
    return one(name, [x, fixed(axes)], result, options("Reducer", keepDims=keep))


for op in "SUM MEAN REDUCE_PROD REDUCE_MAX REDUCE_MIN REDUCE_ANY REDUCE_ALL".split():
    logical = op in ("REDUCE_ANY", "REDUCE_ALL")
    add(op, "bool" if logical else "f32 f16 i32 i64 qi8 qu8 qi16", partial(reduce, op, [-2, 0], False))
    add(f"{op} repeated axis", "bool" if logical else "f32", partial(reduce, op, [1, -3], True))
add("MEAN spatial", "f32 qi8 qu8", partial(reduce, "MEAN", [1, 2], True))
add("SUM no axes", "f32", partial(reduce, "SUM", [], False))
add("SUM run-time axes", "f32", lambda k: one("SUM", [random(k, 3, 4), given(1)], k, options("Reducer")))


def arg(name: str, index: str, kind: str) -> Op:
    settings = options(name.title().replace("_", ""), outputType=type_code(index))
    return one(name, [random(kind, 3, 9, 4), fixed([-2], index)], index, settings)


for op in "ARG_MAX ARG_MIN".split():
    add(op, "f32 i32 qi8 qu8 bool", partial(arg, op, "i32"))
    add(f"{op} int64", "f32", partial(arg, op, "i64"))


@cases("f32 i32 i64 qi8 qu8 qi16")
def top_k(kind: str) -> Op:
    x = random(kind, 2, 3, 17)
    return Op("TOPK_V2", [x, fixed(5)], [like(x), Tensor("i32")])


def cumsum(exclusive: bool, reverse: bool, kind: str) -> Op:
    return one("CUMSUM", [random(kind, 2, 5, 3), fixed(-2)], kind, options("Cumsum", exclusive=exclusive, reverse=reverse))


add("CUMSUM", "f32 i32 i64", partial(cumsum, False, False))
add("CUMSUM exclusive reverse", "f32", partial(cumsum, True, True))
add("SEGMENT_SUM", "f32 i32", lambda k: one("SEGMENT_SUM", [random(k, 5, 3), given([0, 0, 1, 2, 2])], k))


def unsorted(name: str, kind: str) -> Op:
    return one(name, [random(kind, 2, 3, 4), given([[3, 0, -1], [0, 3, 1]]), fixed([5])], kind)


for op in "SUM PROD MAX MIN".split():
    add(f"UNSORTED_SEGMENT_{op}", "f32 i32", partial(unsorted, f"UNSORTED_SEGMENT_{op}"))


@cases("f32 f64 i32 i64")
def bucketize(kind: str) -> Op:
    x = given(np.round(rng.uniform(-4, 6, (3, 7))), kind)
    return one("BUCKETIZE", [x], "i32", options("Bucketize", boundaries=[-2, 0, 0.5, 3]))


@cases("f32")
def local_response_normalization(kind: str) -> Op:
    settings = options("LocalResponseNormalization", radius=2, bias=1.5, alpha=0.3, beta=0.75)
    return one("LOCAL_RESPONSE_NORMALIZATION", [random(kind, 1, 2, 3, 7)], kind, settings)


add("RFFT2D", "f32", lambda k: one("RFFT2D", [random(k, 2, 3, 9), fixed([4, 8])], "c64"))
add("RFFT2D one row", "f32", lambda k: one("RFFT2D", [random(k, 3, 1, 13), fixed([1, 16])], "c64"))
