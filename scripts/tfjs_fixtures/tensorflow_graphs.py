"""Records TensorFlow's answers for graphs that it builds itself: control flow in both styles, and attributes that
TF.js does not read."""

from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf
from google.protobuf.json_format import MessageToDict
from record import Array, Json, case, floats, record

v1 = tf.compat.v1
raw = tf.raw_ops
CASES: list[Json] = []


def extract_weights(graph: Any) -> list[tuple[str, Any]]:
    """Moves constants out as the converter does, giving those of a function its name as a prefix."""
    weights = []
    for prefix, nodes, returns in [("", graph.node, {})] + [
        (f"{function.signature.name}/", function.node_def, function.ret) for function in graph.library.function
    ]:
        constants = {node.name for node in nodes if node.op == "Const"}

        def rename(reference: str, prefix: str = prefix, constants: set[str] = constants) -> str:
            caret, name = ("^", reference[1:]) if reference.startswith("^") else ("", reference)
            return caret + prefix + name if name.split(":")[0] in constants else reference

        for key in returns:
            returns[key] = rename(returns[key])
        for node in nodes:
            node.input[:] = map(rename, node.input)
            if node.op == "Const":
                node.name = prefix + node.name
                weights.append((node.name, tf.make_ndarray(node.attr["value"].tensor)))
                del node.attr["value"]
    return weights


def add(name: str, build: Callable[..., Any], *runs: list[Array]) -> None:
    with tf.Graph().as_default() as graph, v1.Session() as session:
        inputs = [v1.placeholder(tf.as_dtype(x.dtype), [None] * x.ndim) for x in runs[0]]
        outputs = tf.nest.flatten(build(*inputs))
        definition = graph.as_graph_def()
        results = [(xs, session.run(outputs, dict(zip(inputs, xs, strict=True)))) for xs in runs]
    weights = extract_weights(definition)
    sides = {"inputs": inputs, "outputs": outputs}
    signature = {side: {x.name: {"name": x.name} for x in tensors} for side, tensors in sides.items()}
    CASES.append(case(name, {"modelTopology": MessageToDict(definition), "signature": signature}, weights, results))


def nested_branches(x: Any) -> Any:
    def inner() -> Any:
        return tf.cond(x[1] > 0, lambda: (x * 2, tf.constant(1)), lambda: (tf.tile(x, [2]), tf.constant(2)))

    return tf.cond(x[0] > 0, inner, lambda: (tf.constant([7.0]), tf.constant(3)))


def collatz(n: Any) -> Any:
    def step(n: Any, count: Any) -> Any:
        return tf.cond(tf.equal(n % 2, 0), lambda: n // 2, lambda: 3 * n + 1), count + 1

    return tf.while_loop(lambda n, _: n > 1, step, (tf.reshape(n, []), 0))[1]


def nested_loops(x: Any) -> Any:
    def outer(i: Any, total: Any) -> Any:
        return i + 1, tf.while_loop(lambda j, _: j <= i, lambda j, t: (j + 1, t + x[i] * x[j]), (0, total))[1]

    return tf.while_loop(lambda i, _: i < tf.size(x), outer, (0, 0.0))


def loop_in_branch(x: Any) -> Any:
    def double() -> Any:
        return tf.while_loop(lambda y, _: y < 50, lambda y, n: (y * 2, n + 1), (x[0], 0))

    return tf.cond(x[0] > 0, double, lambda: (x[1], tf.constant(0)))


def recurrence(x: Any) -> Any:
    kernel = tf.constant(floats(3, 3))
    return tf.scan(lambda h, row: tf.tanh(tf.linalg.matvec(kernel, h) + row), x, tf.zeros(3))


def best_of_rows(x: Any) -> Any:
    return tf.map_fn(lambda row: tf.math.top_k(row, 2).indices, x, fn_output_signature=tf.int32)


def control_flow(style: str) -> None:
    vectors = [[np.array([a, b], np.float32)] for a in (1.5, -1) for b in (2, -2)]
    add(f"{style} nested branches", nested_branches, *vectors)
    add(f"{style} branch in loop", collatz, *([np.array(n, np.int32)] for n in (1, 6, 27)))
    add(f"{style} nested loops", nested_loops, [floats(4)], [floats(2)])
    add(f"{style} loop in branch", loop_in_branch, *vectors)
    add(f"{style} recurrence", recurrence, [floats(4, 3)], [floats(70, 3)])
    add(f"{style} map", best_of_rows, [floats(3, 5)])


def lists(x: Any) -> Any:
    shape, dtype = {"element_shape": [-1, 3]}, {"element_dtype": tf.float32}
    parts = raw.TensorListSplit(tensor=x, lengths=tf.constant([1, 3], tf.int64), **shape)
    rest, last = raw.TensorListPopBack(input_handle=parts, **shape, **dtype)
    sparse = raw.TensorListReserve(element_shape=[3], num_elements=3, **dtype)
    sparse = raw.TensorListSetItem(input_handle=sparse, index=1, item=x[0])
    return [
        raw.TensorListConcat(input_handle=parts, **dtype),
        last,
        raw.TensorListLength(input_handle=rest),
        raw.TensorListStack(input_handle=sparse, element_shape=[3], **dtype),
    ]


def others() -> None:
    x, counts = floats(4, 3), np.array([[1, 0], [2, 6]], np.int32)
    add("lists", lists, [x])
    add("case", lambda i, x: tf.switch_case(i, [lambda: x, lambda: -x]), *([np.array(i, np.int32), x] for i in (0, 1, 5)))
    add("call", lambda x: tf.function(lambda y: tf.math.top_k(y * 2, 2))(x), [x])
    add("stateful call", tf.function(lambda x: tf.debugging.check_numerics(x, "x") + 1), [x])
    add("one-hot axis", lambda i: tf.one_hot(i, 3, axis=1), [counts])
    add("band", lambda x: tf.linalg.band_part(x, 1, 0), [x])
    add("new axis", lambda x: x[..., None, -3:], [floats(2, 3, 4)])
    add("reversed and shrunk", lambda x: x[3::-2, :9:2, 1], [floats(4, 5, 3)])
    branches = [lambda: tf.debugging.check_numerics(tf.constant(x), "x"), lambda: tf.constant(-x)]
    add("stateful case", lambda i: tf.switch_case(i, branches), [np.array(0, np.int32)], [np.array(1, np.int32)])
    add("bitwise and", lambda i: tf.bitwise.bitwise_and(i, 3), [counts])
    add("select rows", lambda x: v1.where(x[:3, 0] > 0, x[:3], -x[:3]), [x])
    add("float floor division", lambda x: x // 0.75, [x])
    add("transform length", lambda x: tf.signal.irfft(raw.RFFT(input=x, fft_length=[6]), [5]), [floats(2, 8)])
    add("other functions", lambda x: [tf.math.erfc(x), tf.nn.softsign(x), tf.math.rint(x), raw.PreventGradient(input=x)], [x])
    add("space to depth", lambda x: tf.nn.space_to_depth(x, 2), [floats(1, 2, 4, 3)])
    add("channels first", lambda x: tf.nn.bias_add(x, floats(2), "NCHW"), [floats(1, 2, 2, 2)])
    add("mixed product", lambda x: raw.BatchMatMulV3(x=x, y=x, Tout=tf.float32, adj_x=True), [x])
    kernel = floats(2, 2, 2, 1, 2)
    add("conv3d transpose", lambda x: tf.nn.conv3d_transpose(x, kernel, [1, 4, 3, 4, 1], 2), [floats(1, 2, 2, 2, 2)])
    add("regex", lambda x: tf.strings.regex_replace(x, r"([A-Z])\W", r"\1\1"), [np.array([b"A-b C.", b""], object)])


if __name__ == "__main__":
    v1.disable_control_flow_v2()
    control_flow("frames:")
    v1.enable_control_flow_v2()
    control_flow("functions:")
    others()
    record("tensorflow.jsonl.gz", CASES)
