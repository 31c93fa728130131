"""Races ops one at a time against LiteRT with XNNPACK, each at a small and a large size.

    pip install ai-edge-litert ml_dtypes ./bindings/python
    python scripts/bench/race_ops.py [WORD]...

Only cases with every word in their name run. Both sides run in this process, on one thread and in turns, through the
same `Interpreter` calls. The result is a Markdown table, with the worst ratio first.
"""

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter as Theirs
from tensorite.lite import Interpreter as Ours

sys.path.append(str(Path(__file__).parents[1] / "fixtures/tflite"))
from model import Graph, Op, Tensor, bias, fixed, given, like, options, random, scaled, serialize, weights

SIZES = {"small": (8, 16), "large": (96, 64)}
ROUNDS, SECONDS = 5, 0.004
Case = tuple[str, Op]

UNARY = "ABS NEG SQUARE FLOOR CEIL ROUND SIGN SIN COS ELU"
POSITIVE = "SQRT RSQRT LOG"
EITHER_UNARY = "EXP RELU RELU6 HARD_SWISH LOGISTIC TANH GELU LOG_SOFTMAX"
EITHER_BINARY = "ADD SUB MUL MAXIMUM MINIMUM SQUARED_DIFFERENCE PRELU"
# The quantization that LiteRT demands of these results.
FIXED_RANGES = {
    "LOGISTIC": (1 / 256, -128),
    "SOFTMAX": (1 / 256, -128),
    "TANH": (1 / 128, 0),
    "LOG_SOFTMAX": (1 / 16, 127),
}


def result(name: str, x: Tensor) -> Tensor:
    return scaled(x.kind, *FIXED_RANGES[name]) if x.scale and name in FIXED_RANGES else like(x)


def elementwise(kind: str, shape: list[int]) -> Iterator[Case]:
    x, positive = random(kind, *shape), random(kind, *shape, low=0.1)
    for name in (EITHER_UNARY + " " + UNARY * (kind == "f32")).split():
        yield name, Op(name, [x], [result(name, x)])
    yield "SOFTMAX", Op("SOFTMAX", [x], [result("SOFTMAX", x)], options("Softmax", beta=1.0))
    yield "LEAKY_RELU", Op("LEAKY_RELU", [x], [like(x)], options("LeakyRelu", alpha=0.1))
    for name in (POSITIVE * (kind == "f32")).split():
        yield name, Op(name, [positive], [like(x)])
    for name in (EITHER_BINARY + " DIV POW" * (kind == "f32")).split():
        for form, other in [("", shape), (" by channel", shape[-1:]), (" by pixel", [*shape[:-1], 1])]:
            yield name + form, Op(name, [positive, random(kind, *other, low=0.1)], [like(positive)])
    yield "LESS", Op("LESS", [x, random(kind, *shape)], [Tensor("bool")])
    yield "SELECT_V2", Op("SELECT_V2", [random("bool", *shape), x, random(kind, *shape)], [like(x)])


def reductions(kind: str, shape: list[int]) -> Iterator[Case]:
    x, short = random(kind, *shape), random(kind, int(np.prod(shape)) // 4, 4)
    for form, operand, axes in [("last", x, [3]), ("middle", x, [2]), ("spatial", x, [1, 2]), ("short", short, [1])]:
        for name in "SUM", "MEAN", "REDUCE_MAX":
            yield f"{name} {form}", Op(name, [operand, fixed(axes)], [like(x)], options("Reducer"))
    yield "ARG_MAX", Op("ARG_MAX", [x, fixed([3])], [Tensor("i32")], options("ArgMax", outputType=2))
    yield "TOPK_V2", Op("TOPK_V2", [x, fixed(5)], [like(x), Tensor("i32")])


def moves(kind: str, shape: list[int]) -> Iterator[Case]:
    x, side = random(kind, *shape), shape[1]
    for order in [0, 3, 1, 2], [0, 2, 1, 3]:
        yield f"TRANSPOSE {order}", Op("TRANSPOSE", [x, fixed(order)], [like(x)])
    margins = fixed([[0, 0], [1, 1], [1, 1], [0, 0]])
    yield "PAD", Op("PAD", [x, margins], [like(x)])
    yield "MIRROR_PAD", Op("MIRROR_PAD", [x, margins], [like(x)], options("MirrorPad"))
    yield "CONCATENATION", Op("CONCATENATION", [x, random(kind, *shape)], [like(x)], options("Concatenation", axis=3))
    yield "SLICE", Op("SLICE", [x, fixed([0, 1, 1, 0]), fixed([1, side - 2, side - 2, 8])], [like(x)])
    yield "TILE", Op("TILE", [x, fixed([1, 1, 2, 2])], [like(x)])
    yield "GATHER", Op("GATHER", [x, given(np.arange(side)[::-1])], [like(x)], options("Gather", axis=2))
    yield "DEPTH_TO_SPACE", Op("DEPTH_TO_SPACE", [x], [like(x)], options("DepthToSpace", blockSize=2))
    yield "SPACE_TO_DEPTH", Op("SPACE_TO_DEPTH", [x], [like(x)], options("SpaceToDepth", blockSize=2))


def layers(kind: str, shape: list[int]) -> Iterator[Case]:
    x, (_, side, _, depth), strides = random(kind, *shape), shape, {"strideW": 1, "strideH": 1}
    for name, table, sizes in [
        ("CONV_2D", options("Conv2D", **strides), [depth, 1, 1, depth]),
        ("CONV_2D", options("Conv2D", **strides), [depth, 3, 3, depth]),
        ("DEPTHWISE_CONV_2D", options("DepthwiseConv2D", depthMultiplier=1, **strides), [1, 3, 3, depth]),
        ("FULLY_CONNECTED", options("FullyConnected"), [depth, depth]),
    ]:
        kernel = weights(kind, *sizes)
        yield f"{name} {sizes[1:-1] or ''}", Op(name, [x, kernel, bias(x, kernel, depth)], [like(x)], table)
    yield "BATCH_MATMUL", Op("BATCH_MATMUL", [x, random(kind, *shape)], [like(x)], options("BatchMatMul", adjY=True))
    for name in "MAX_POOL_2D", "AVERAGE_POOL_2D":
        yield name, Op(name, [x], [like(x)], options("Pool2D", strideW=2, strideH=2, filterWidth=3, filterHeight=3))
    for name, table in [("RESIZE_BILINEAR", "ResizeBilinear"), ("RESIZE_NEAREST_NEIGHBOR", "ResizeNearestNeighbor")]:
        yield name, Op(name, [x, fixed([2 * side] * 2)], [like(x)], options(table))


def conversions(kind: str, shape: list[int]) -> Iterator[Case]:
    x = random(kind, *shape)
    yield "QUANTIZE", Op("QUANTIZE", [x], [scaled("qi8", 0.05, 3)])
    yield (
        ("DEQUANTIZE", Op("DEQUANTIZE", [x], [Tensor("f32")]))
        if x.scale
        else ("CAST", Op("CAST", [x], [Tensor("i32")]))
    )


def data_dependent(kind: str, shape: list[int]) -> Iterator[Case]:
    count = shape[1] * shape[2]
    if kind == "f32":
        yield "RANGE", Op("RANGE", [given(0), given(count), given(1)], [Tensor("i32")])
        yield "WHERE", Op("WHERE", [random("bool", *shape[:3])], [Tensor("i64")])
        yield (
            "UNIQUE",
            Op("UNIQUE", [random("i32", count)], [Tensor("i32"), Tensor("i32")], options("Unique", idxOutType=2)),
        )
        limits = [fixed(20), fixed(0.5, "f32"), fixed(0.1, "f32")]
        operands = [random("f32", count, 4), random("f32", count), *limits]
        yield "NON_MAX_SUPPRESSION_V4", Op("NON_MAX_SUPPRESSION_V4", operands, [Tensor("i32"), Tensor("i32")])


def ready(make: Callable[..., Any], graph: Graph, **settings: object) -> Any:
    interpreter = make(model_content=serialize([graph]), num_threads=1, **settings)
    interpreter.allocate_tensors()
    for detail, tensor in zip(interpreter.get_input_details(), graph.inputs or ()):
        interpreter.set_tensor(detail["index"], tensor.data)
    interpreter.invoke()
    return interpreter


def microseconds(invoke: Callable[[], None]) -> float:
    count, start = 0, time.perf_counter()
    while (elapsed := time.perf_counter() - start) < SECONDS:
        for _ in range(batch := count // 4 + 1):
            invoke()
        count += batch
    return 1e6 * elapsed / count


def race(op: Op) -> tuple[float, float, float]:
    """The ratio, LiteRT's time and ours."""
    graph = Graph([op])
    ours = ready(Ours, graph)
    # XNNPACK takes an op only if the file declares its results' shapes.
    for tensor, detail in zip(op.outputs, ours.get_output_details()):
        tensor.shape = ours.get_tensor(detail["index"]).shape
    sides = ready(Theirs, graph).invoke, ready(Ours, graph).invoke
    turns = [tuple(map(microseconds, sides)) for _ in range(ROUNDS)]
    return median(a / b for a, b in turns), median(a for a, _ in turns), median(b for _, b in turns)


def main(*words: str) -> None:
    rows = []
    for size, (side, depth) in SIZES.items():
        for kind in "f32", "qi8":
            for family in elementwise, reductions, moves, layers, conversions, data_dependent:
                for name, op in family(kind, [1, side, side, depth]):
                    if all(word in f"{name} {kind} {size}" for word in words):
                        rows.append((*race(op), f"{name.strip()} | {kind} | {size}"))
    print("| Op | Type | Size | LiteRT µs | Ours µs | Ratio |\n|---|---|---|--:|--:|--:|")
    for ratio, theirs, ours, name in sorted(rows):
        print(f"| {name} | {theirs:.2f} | {ours:.2f} | {ratio:.2f}x |")
    ratios = [row[0] for row in rows]
    print(
        f"\nGeometric mean: {geometric_mean(ratios):.2f}x; under 0.95x: {sum(it < 0.95 for it in ratios)} of {len(rows)}"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
