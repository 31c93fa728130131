"""Writes the small models in crates/tensorite/tests/models, which the public API's examples and tests load.

    python scripts/tflite_fixtures/api_models.py crates/tensorite/tests/models
"""

import sys
from collections.abc import Sequence
from pathlib import Path

from ai_edge_litert import schema_py_generated as schema
from custom import detection
from model import Graph, Op, Tensor, bias, fixed, options, pack, random, scaled, serialize, table, weights

# A key, a subgraph, and the names of that subgraph's inputs and outputs.
Signature = tuple[str, int, Sequence[str], Sequence[str]]


def finish(graphs: Sequence[Graph], names: Sequence[str] = (), signatures: Sequence[Signature] = ()) -> bytes:
    """The file, with names for the first tensors, signatures, and an open batch if the input is a matrix."""
    model = schema.ModelT.InitFromPackedBuf(serialize(graphs))
    for tensor, name in zip(model.subgraphs[0].tensors, names, strict=False):
        tensor.name = name
    first = model.subgraphs[0].tensors[0]
    if len(first.shape) == 2:
        first.shapeSignature = [-1, first.shape[1]]
    model.signatureDefs = []
    for key, index, inputs, outputs in signatures:
        made = table("SignatureDef", signatureKey=key, subgraphIndex=index)
        graph = model.subgraphs[index]
        made.inputs = [table("TensorMap", name=n, tensorIndex=i) for n, i in zip(inputs, graph.inputs, strict=True)]
        made.outputs = [table("TensorMap", name=n, tensorIndex=i) for n, i in zip(outputs, graph.outputs, strict=True)]
        model.signatureDefs.append(made)
    return pack(model)


def dense() -> bytes:
    """relu(x @ [[1, 3, 5], [2, 4, 6]] + 0.5)"""
    x, logits, scores = Tensor("f32", [1, 2]), Tensor("f32", [1, 3]), Tensor("f32", [1, 3])
    operands = [x, fixed([[1, 2], [3, 4], [5, 6]], "f32"), fixed([0.5] * 3, "f32")]
    ops = [Op("FULLY_CONNECTED", operands, [logits], options("FullyConnected")), Op("RELU", [logits], [scores])]
    names = ["features", "weights", "bias", "logits", "scores"]
    return finish([Graph(ops, [x])], names, [("serving_default", 0, ["x"], ["y"])])


def custom() -> bytes:
    """abs(Twice(x)), where Twice is a custom op with the options b"abc"."""
    x, twice, y = (Tensor("f32", [2]) for _ in range(3))
    return finish([Graph([Op("Twice", [x], [twice], b"abc"), Op("ABS", [twice], [y])], [x])])


def edge_tpu() -> bytes:
    """One op, named as the Edge TPU compiler names it."""
    x, y = Tensor("f32", [2]), Tensor("f32", [2])
    return finish([Graph([Op("edgetpu-custom-op", [x], [y], b"abc")], [x])])


def classifier(kind: str) -> bytes:
    """A residual block and a head, with the batch size fixed in a RESHAPE."""

    def result(*shape: int) -> Tensor:
        return Tensor(kind, shape).cover(-8, 8) if kind.startswith("q") else Tensor(kind, shape)

    x, a, b, c = random(kind, 1, 16, 16, 3), result(1, 16, 16, 8), result(1, 16, 16, 8), result(1, 16, 16, 8)
    pooled, flat, logits = result(1, 2, 2, 8), result(1, 32), result(1, 5)
    scores = scaled(kind, 1 / 256, -128) if kind.startswith("q") else Tensor(kind)
    scores.shape = [1, 5]
    first, second, head = weights(kind, 8, 3, 3, 3), weights(kind, 1, 3, 3, 8), weights(kind, 5, 32)
    steps = {"strideW": 1, "strideH": 1}
    window = options("Pool2D", strideW=8, strideH=8, filterWidth=8, filterHeight=8)
    ops = [
        Op("CONV_2D", [x, first, bias(x, first, 8)], [a], options("Conv2D", fusedActivationFunction=3, **steps)),
        Op("DEPTHWISE_CONV_2D", [a, second, bias(a, second, 8)], [b], options("DepthwiseConv2D", depthMultiplier=1, **steps)),
        Op("ADD", [a, b], [c], options("Add")),
        Op("AVERAGE_POOL_2D", [c], [pooled], window),
        Op("RESHAPE", [pooled, fixed([1, 32])], [flat]),
        Op("FULLY_CONNECTED", [flat, head, bias(flat, head, 5)], [logits], options("FullyConnected")),
        Op("SOFTMAX", [logits], [scores], options("Softmax", beta=1.0)),
    ]
    return finish([Graph(ops)], ["image"])


def counter() -> bytes:
    """A variable that starts at 100. The signature "add" adds to it, and "times" multiplies without storing."""

    def handle() -> Op:
        return Op("VAR_HANDLE", [], [Tensor("resource")], options("VarHandle", container="", sharedName="total"))

    def entry(name: str, store: bool) -> Graph:
        x, old, new, total = Tensor("i32", [1]), Tensor("i32", [1]), Tensor("i32", [1]), handle()
        once = Op("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=2))
        ops = [once, total, Op("READ_VARIABLE", total.outputs, [old]), Op(name, [old, x], [new])]
        return Graph(ops + [Op("ASSIGN_VARIABLE", [*total.outputs, new], [])] * store, [x], [new])

    total = handle()
    start = Graph([total, Op("ASSIGN_VARIABLE", [*total.outputs, fixed([100])], [])])
    signatures = [("add", 0, ["amount"], ["total"]), ("times", 1, ["factor"], ["product"])]
    return finish([entry("ADD", True), entry("MUL", False), start], signatures=signatures)


def countdown() -> bytes:
    """A loop that subtracts 1 until it reaches 0."""
    x, y, tested, before, after = (Tensor("i64") for _ in range(5))
    loop = Op("WHILE", [x], [y], options("While", condSubgraphIndex=1, bodySubgraphIndex=2))
    test = Graph([Op("GREATER", [tested, fixed(0, "i64")], [Tensor("bool")])], [tested])
    body = Graph([Op("SUB", [before, fixed(1, "i64")], [after])], [before])
    return finish([Graph([loop], [x]), test, body])


def detector(regular: bool) -> bytes:
    """An SSD's last step, from fixed scores and anchors."""
    op = detection(regular, 2, "f32")
    offsets, scores, _ = op.inputs
    assert offsets and scores
    fixed(scores)
    return finish([Graph([op], [offsets])])


if __name__ == "__main__":
    models = {
        "dense": dense(),
        "custom": custom(),
        "edge_tpu": edge_tpu(),
        "classifier_f32": classifier("f32"),
        "classifier_i8": classifier("qi8"),
        "counter": counter(),
        "countdown": countdown(),
        "detector": detector(regular=False),
        "detector_by_class": detector(regular=True),
    }
    for stem, content in models.items():
        (Path(sys.argv[1]) / f"{stem}.tflite").write_bytes(content)
