"""Writes the small models in bindings/c/tests/models.

    python scripts/tflite_fixtures/c_models.py bindings/c/tests/models
"""

import sys
from pathlib import Path

from api_models import finish
from model import Graph, Op, Tensor, fixed, options, scaled, variable


def words() -> bytes:
    """The strings at the given positions."""
    strings, positions = Tensor("string", [3]), Tensor("i32", [2])
    gather = Op("GATHER", [strings, positions], [Tensor("string", [2])], options("Gather"))
    return finish([Graph([gather], [strings, positions])], ["words", "positions", "picked"])


def running_sum() -> bytes:
    """An RNN that adds each input to its state."""
    x, state = Tensor("f32", [1, 1]), variable(Tensor("f32"), 1, 1)
    operands = [x, fixed([[1]], "f32"), fixed([[1]], "f32"), fixed([0], "f32"), state]
    return finish([Graph([Op("RNN", operands, [Tensor("f32", [1, 1])], options("RNN"))], [x])])


def difference() -> bytes:
    """A signature whose names are not in alphabetical order."""
    minuend, subtrahend, result, negated = (Tensor("f32", [1, 2]) for _ in range(4))
    ops = [Op("SUB", [minuend, subtrahend], [result], options("Sub")), Op("NEG", [result], [negated])]
    graph = Graph(ops, [minuend, subtrahend], [result, negated])
    return finish([graph], signatures=[("subtract", 0, ["x", "amount"], ["result", "negated"])])


def scale_twice() -> bytes:
    """Two uses of version 2 of the custom op Scale, each with an omitted input and a second, quantized output."""
    x, middle, y = (Tensor("f32", [1, 2]) for _ in range(3))
    counts = [scaled("qi8", 0.5, 3), scaled("qi8", 0.25, -1)]
    first = Op("Scale", [x, None], [middle, counts[0]], b"\x02", version=2)
    second = Op("Scale", [middle, None], [y, counts[1]], b"\x05", version=2)
    return finish([Graph([first, second], [x], [y, *counts])])


if __name__ == "__main__":
    for make in (words, running_sum, difference, scale_twice):
        (Path(sys.argv[1]) / f"{make.__name__}.tflite").write_bytes(make())
