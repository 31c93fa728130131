"""`tensorite.lite` against LiteRT on small models, and where it is meant to differ."""

import gc
import inspect
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from ai_edge_litert import interpreter as litert
from ai_edge_litert import pywrap_genai_ops
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

from support import CLASSIFIER_I8, COUNTDOWN, COUNTER, CUSTOM, DENSE, ROOT, dense, identity_model
from tensorite import Tensor, lite

X = np.array([[1, 2]], np.float32)


def ready(module=lite, path=DENSE, **options):
    interpreter = module.Interpreter(path, **options)
    interpreter.allocate_tensors()
    return interpreter


def outcome(call, *arguments):
    try:
        result = call(*arguments)
    except Exception as error:
        return type(error), None
    return type(result), result


def resized(it, *arguments):
    it.resize_tensor_input(0, *arguments)
    return it


def batch_of_five(it, other, shape):
    resized(it, [5, 2]).resize_tensor_input(other, shape)
    it.allocate_tensors()
    it.set_tensor(0, np.arange(10, dtype="f").reshape(5, 2))
    it.invoke()
    return it.get_output_details(), it.get_tensor(4)


# Each runs before and after allocate_tensors.
CALLS = {
    "input details": lambda it: it.get_input_details(),
    "output details": lambda it: it.get_output_details(),
    "tensor details": lambda it: it.get_tensor_details(),
    "details of no subgraph": lambda it: it.get_tensor_details(3),
    "ops": lambda it: it._get_ops_details()[:2],
    "allocate": lambda it: it.allocate_tensors(),
    "invoke": lambda it: it.invoke(),
    "reset": lambda it: it.reset_all_variables(),
    "set and get": lambda it: (it.set_tensor(0, X), it.get_tensor(0)),
    "run": lambda it: (it.set_tensor(np.int32(0), X), it.invoke(), it.get_tensor(4), it.get_tensor(0)),
    "set strided": lambda it: (it.set_tensor(0, np.arange(4, dtype="f")[None, ::2]), it.get_tensor(0)),
    "set a list of float32": lambda it: (it.set_tensor(0, [list(X[0])]), it.get_tensor(0)),
    "set a Tensor": lambda it: (it.set_tensor(0, Tensor(X)), it.get_tensor(0)),
    "set its own view": lambda it: (it.set_tensor(0, X), it.set_tensor(0, it.tensor(0)()), it.get_tensor(0)),
    "set float64": lambda it: it.set_tensor(0, X.astype(float)),
    "set a list": lambda it: it.set_tensor(0, [[1.0, 2.0]]),
    "set None": lambda it: it.set_tensor(0, None),
    "set dates": lambda it: it.set_tensor(0, np.zeros((1, 2), "M8[s]")),
    "set fewer axes": lambda it: it.set_tensor(0, X[0]),
    "set another size": lambda it: it.set_tensor(0, np.ones((2, 2), "f")),
    "set an intermediate": lambda it: it.set_tensor(3, np.ones((1, 3), "f")),
    "set past the end": lambda it: it.set_tensor(99, X),
    "set a negative index": lambda it: it.set_tensor(-1, X),
    "set by name": lambda it: it.set_tensor("features", X),
    "get a constant": lambda it: it.get_tensor(1),
    "get past the end": lambda it: it.get_tensor(99),
    "get a negative index": lambda it: it.get_tensor(-1),
    "get by keyword": lambda it: it.get_tensor(subgraph_index=0, tensor_index=1),
    "get from a negative subgraph": lambda it: it.get_tensor(0, -1),
    "get from no subgraph": lambda it: it.get_tensor(0, 5),
    "a copy's flags": lambda it: (it.get_tensor(4).flags.owndata, it.get_tensor(4).flags.writeable),
    "write a view": lambda it: (it.tensor(0)().fill(3), it.invoke(), it.tensor(4)().copy()),
    "view past the end": lambda it: it.tensor(99)(),
    "resize": lambda it: (resized(it, [3, 2]).get_input_details(), it.get_output_details()),
    "resize and allocate": lambda it: (resized(it, (3, 2)).allocate_tensors(), it.get_output_details()),
    "resize and invoke": lambda it: resized(it, [3, 2]).invoke(),
    "resize and set": lambda it: resized(it, [3, 2]).set_tensor(0, np.ones((3, 2), "f")),
    "resize to the same": lambda it: resized(it, [1, 2]).invoke(),
    "resize to a misfit": lambda it: resized(it, [1, 3]).allocate_tensors(),
    "resize strictly": lambda it: resized(it, [5, 2], True).get_input_details(),
    "resize a fixed size strictly": lambda it: it.resize_tensor_input(0, [1, 4], strict=True),
    "resize the rank strictly": lambda it: it.resize_tensor_input(0, [4], strict=True),
    "resize to a negative size": lambda it: it.resize_tensor_input(0, [-1, 2]),
    "resize to a matrix": lambda it: it.resize_tensor_input(0, [[1, 2]]),
    "resize past the end": lambda it: it.resize_tensor_input(99, [1, 2]),
    "resize a constant": lambda it: it.resize_tensor_input(1, [1, 3]),
    "resize a constant to the same": lambda it: (it.resize_tensor_input(1, [3, 2]), it.invoke()),
    "resize an output": lambda it: (it.resize_tensor_input(4, [5, 3]), it.get_output_details()),
    "resize an output to the same": lambda it: (it.resize_tensor_input(4, [1, 3]), it.invoke()),
    "resize an output and invoke": lambda it: (it.resize_tensor_input(4, [5, 3]), it.invoke()),
    "resize an output and get": lambda it: (it.resize_tensor_input(4, [5, 3]), it.get_tensor(4)),
    "resize an output strictly": lambda it: it.resize_tensor_input(4, [1, 4], strict=True),
    "resize an output to a negative size": lambda it: it.resize_tensor_input(4, [-1, 3]),
    "resize both ends and run": lambda it: batch_of_five(it, 4, [5, 3]),
    "resize an output wrongly and run": lambda it: batch_of_five(it, 4, [7]),
    "resize an intermediate and run": lambda it: batch_of_five(it, 3, [5, 3]),
    "signatures": lambda it: it.get_signature_list(),
    "no such signature": lambda it: it.get_signature_runner("train"),
    "runner": lambda it: (it.get_signature_runner()(x=np.ones((4, 2), "f")), it.get_output_details(), it.invoke()),
    "runner details": lambda it: (run := it.get_signature_runner()).get_input_details() | run.get_output_details(),
    "runner without inputs": lambda it: it.get_signature_runner()(),
    "runner with another name": lambda it: it.get_signature_runner()(z=X),
    "runner with float64": lambda it: it.get_signature_runner()(x=X.astype(float)),
    "runner with a misfit": lambda it: it.get_signature_runner()(x=np.ones((1, 3), "f")),
}


@pytest.mark.parametrize("allocated", [False, True], ids=["new", "allocated"])
@pytest.mark.parametrize("name", CALLS)
def test_a_call_ends_as_in_litert(name, allocated):
    ours, theirs = (ready(module) if allocated else module.Interpreter(DENSE) for module in (lite, litert))
    assert_equal(outcome(CALLS[name], ours), outcome(CALLS[name], theirs))


CONSTRUCTIONS = {
    "nothing": {},
    "both": {"model_path": DENSE, "model_content": b"x"},
    "a Path": {"model_path": Path(DENSE)},
    "content": {"model_content": Path(DENSE).read_bytes()},
    "a missing file": {"model_path": "missing.tflite"},
    "a folder": {"model_path": ROOT / "docs"},
    "another kind of file": {"model_path": __file__},
    "a number": {"model_path": 5},
    "garbage": {"model_content": b"abcdefghijkl"},
    "text": {"model_content": "abc"},
    "a cut file": {"model_content": Path(DENSE).read_bytes()[:200]},
    "threads": {"model_path": DENSE, "num_threads": 2},
    "no threads": {"model_path": DENSE, "num_threads": 0},
    "half a thread": {"model_path": DENSE, "num_threads": 1.5},
    "no resolver": {"model_path": DENSE, "experimental_op_resolver_type": 7},
    "no delegates": {"model_path": DENSE, "experimental_delegates": []},
    "an unknown op": {"model_path": CUSTOM},
}


@pytest.mark.parametrize("name", CONSTRUCTIONS)
def test_construction_ends_as_in_litert(name):
    def details(module):
        return module.Interpreter(**CONSTRUCTIONS[name]).get_input_details()

    assert_equal(outcome(details, lite), outcome(details, litert))


@pytest.mark.parametrize("name", ["Interpreter", "SignatureRunner"])
def test_every_public_method_has_literts_parameters(name):
    def parameters(method):
        return [(it.name, str(it.default)) for it in inspect.signature(method).parameters.values()]

    theirs = inspect.getmembers(getattr(litert, name), inspect.isfunction)
    public = {key: parameters(method) for key, method in theirs if not key.startswith("_") or key == "__init__"}
    assert {key: parameters(getattr(getattr(lite, name), key)) for key in public} == public


@pytest.mark.parametrize("module", [lite, litert])
def test_an_unknown_op_fails_at_allocation(module):
    with pytest.raises(RuntimeError, match="Twice"):
        ready(module, CUSTOM)


def test_signatures_share_variables_as_in_litert():
    def script(module):
        interpreter = module.Interpreter(COUNTER)
        add, times = map(interpreter.get_signature_runner, ["add", "times"])
        five = np.array([5], np.int32)
        results = [add(amount=five), times(factor=five), interpreter.reset_all_variables(), add(amount=five)]
        return results, interpreter.get_tensor(0, 1), outcome(interpreter.get_signature_runner)

    assert_equal(script(lite), script(litert))


def test_recurrent_state_is_cleared_when_litert_clears_it():
    from model import Graph, Op, Tensor, options, serialize, variable, weights

    x, state = Tensor("f32", [1, 2, 3]), variable(Tensor("f32"), 1, 4)
    operands = [x, weights("f32", 4, 3), weights("f32", 4, 4), weights("f32", 4), state]
    rnn = Op("UNIDIRECTIONAL_SEQUENCE_RNN", operands, [Tensor("f32", [1, 2, 4])], options("SequenceRNN"))
    content = serialize([Graph([rnn], [x])])

    def script(module):
        it = ready(module, None, model_content=content)
        for act in [None, None, it.allocate_tensors, it.reset_all_variables, lambda: resized(it, [1, 5, 3]), None]:
            if act and act():
                it.allocate_tensors()
            it.tensor(0)().fill(1)
            it.invoke()
            yield it.get_tensor(it.get_output_details()[0]["index"])

    ours, theirs = list(script(lite)), list(script(litert))
    assert not np.allclose(theirs[0], theirs[1])
    assert_allclose(np.concatenate(ours, 1), np.concatenate(theirs, 1), atol=1e-5)


def test_a_tensor_without_axes_comes_as_a_scalar():
    def script(module):
        it = ready(module, COUNTDOWN)
        it.set_tensor(0, 3)
        it.invoke()
        return repr([it.get_tensor(0), it.get_tensor(1)])

    assert script(lite) == script(litert)


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("string", np.array(["a", "é"])),
        ("string", np.array([b"a\0", b""], object)),
        ("bool", np.array([True, False])),
        ("f16", np.array([0.5, -2], np.float16)),
        ("bf16", np.array([0.5, -2], ml_dtypes.bfloat16)),
        ("i16", np.array([-300, 2], np.int16)),
        ("i64", np.array([-(2**60), 2], np.int64)),
        ("u32", np.array([2**32 - 1, 2], np.uint32)),
        ("c64", np.array([1j, 2], np.complex64)),
    ],
)
def test_each_type_passes_as_in_litert(kind, value):
    def script(module):
        it = ready(module, None, model_content=identity_model(kind))
        it.set_tensor(0, value)
        it.invoke()
        return it.get_input_details(), it.get_tensor(2).dtype, it.get_tensor(2).tolist()

    assert_equal(script(lite), script(litert))


def test_preserved_tensors_match_literts():
    def script(module):
        resolver = module.OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
        it = ready(module, experimental_preserve_all_tensors=True, experimental_op_resolver_type=resolver)
        it.set_tensor(0, -X)
        it.invoke()
        return [it.get_tensor(index) for index in range(5)]

    assert_equal(script(lite), script(litert))


def test_copies_follow_runs_and_resizes():
    interpreter, results = ready(), []
    inputs = [np.full((rows, 2), step, np.float32) for step, rows in enumerate([1, 1, 3, 0, 1, 3])]
    for x in inputs:
        resized(interpreter, x.shape).allocate_tensors()
        interpreter.set_tensor(0, x)
        interpreter.invoke()
        results.append(interpreter.get_tensor(4))
    assert_equal(results, [dense(x) for x in inputs])


def test_views_may_be_held_across_runs():
    interpreter = ready()
    x, y = interpreter.tensor(0)(), interpreter.tensor(4)()
    for step in range(3):
        x[...] = step
        interpreter.allocate_tensors()
        interpreter.invoke()
        assert_array_equal(y, dense(x))


def test_views_outlive_a_resize_and_the_interpreter():
    interpreter = resized(lite.Interpreter(model_content=Path(DENSE).read_bytes()), [100_000, 2])
    interpreter.allocate_tensors()
    interpreter.tensor(0)().fill(1)
    interpreter.invoke()
    x, weights, y = (interpreter.tensor(index)() for index in (0, 1, 4))
    resized(interpreter, [1, 2]).allocate_tensors()
    interpreter.invoke()
    del interpreter
    gc.collect()
    for _ in range(4):
        Tensor.fill([100_000, 3], -1)
    assert_array_equal(y, dense(np.ones((100_000, 2))))
    assert_array_equal(weights, [[1, 2], [3, 4], [5, 6]])
    x[...] = 2
    assert x.sum() == 400_000


def test_a_view_of_a_mapped_constant_is_read_only():
    view = ready().tensor(1)()
    with pytest.raises(ValueError, match="read-only"):
        view[0] = 1
    with pytest.raises(ValueError, match="WRITEABLE"):
        view.flags.writeable = True


def test_packed_integers_must_fit():
    interpreter = ready(lite, None, model_content=identity_model("i4"))
    interpreter.set_tensor(0, np.array([-8, 7], np.int8))
    with pytest.raises(ValueError, match="element 1 is 8"):
        interpreter.set_tensor(0, np.array([-8, 8], np.int8))


def test_swapped_bytes_are_converted():
    interpreter = ready()
    interpreter.set_tensor(0, X.astype(">f4"))
    assert_array_equal(interpreter.get_tensor(0), X)


def test_a_failed_allocation_names_the_op_and_can_be_undone():
    interpreter = resized(ready(lite, CLASSIFIER_I8), [2, 16, 16, 3])
    with pytest.raises(RuntimeError, match="RESHAPE"):
        interpreter.allocate_tensors()
    resized(interpreter, [1, 16, 16, 3]).allocate_tensors()
    interpreter.invoke()


def test_a_huge_resize_is_an_error():
    with pytest.raises(RuntimeError):
        ready().resize_tensor_input(0, [2**31 - 1] * 3)


@pytest.mark.parametrize("registerers", [None, [], ["GenAIOpsRegisterer"], [pywrap_genai_ops.GenAIOpsRegisterer]])
def test_registerers_of_built_in_ops_are_taken(registerers):
    interpreter = lite.InterpreterWithCustomOps(custom_op_registerers=registerers, model_path=DENSE)
    assert interpreter.get_signature_runner()(x=np.ones((1, 2), np.float32))["y"].tolist() == [[3.5, 7.5, 11.5]]


def test_another_registerer_is_refused():
    with pytest.raises(ValueError, match="registerer 'AddMine'"):
        lite.InterpreterWithCustomOps(["AddMine"], model_path=DENSE)


@pytest.mark.parametrize("caught", [OSError, ValueError])
def test_delegates_are_refused(caught):
    with pytest.raises(caught, match=r"libedgetpu\.so\.1.*no delegates"):
        lite.load_delegate("libedgetpu.so.1")
    with pytest.raises(ValueError, match="no delegates"):
        lite.Interpreter(DENSE, experimental_delegates=[object()])


def test_an_intermediate_tensor_is_read_with_no_flag():
    it = lite.Interpreter(DENSE)
    it.allocate_tensors()
    for x in ([[1, -3]], [[2, 1]]):
        it.set_tensor(0, np.array(x, np.float32))
        it.invoke()
        assert it.get_tensor(3).tolist() == (np.array(x) @ [[1, 3, 5], [2, 4, 6]] + 0.5).tolist()
