import copy
import multiprocessing
import pickle
import shutil
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from numpy.testing import assert_allclose, assert_array_equal

from support import (
    CACHE,
    CLASSIFIER_I8,
    COUNTER,
    CUSTOM,
    DENSE,
    SHAPES,
    dense,
    identity_model,
    two_way_model,
    write_tfjs,
)
from tensorite import Model, Tensor

X = np.array([[1, 2], [-3, 1]], np.float32)


@pytest.mark.parametrize(
    "value", [X, X.astype(float), X.astype(">f4"), np.asfortranarray(X), [[1, 2], [-3, 1]], Tensor(X), memoryview(X)]
)
def test_an_input_may_take_many_forms(value):
    result = Model(DENSE)(value)
    assert result.dtype == np.float32
    assert_array_equal(result, dense(X))


def test_inputs_go_by_position_or_name():
    model = Model(DENSE)
    for result in (model(x=X), model(features=X), model({"x": X})):
        assert_array_equal(result, dense(X))


def test_several_outputs_go_by_position_or_name():
    outputs = Model(two_way_model())([[5, 7]], t1=[[1, 2]])
    for same in (outputs, pickle.loads(pickle.dumps(outputs))):
        difference, product = same
        assert (difference.tolist(), product.tolist()) == ([[4, 5]], [[5, 14]])
        assert same["t3"] is product
    with pytest.raises(KeyError, match="t2"):
        outputs["sum"]


def test_results_are_the_callers_own():
    model = Model(DENSE)
    first = model(X)
    model(X + 1)
    first[0] = 0
    assert_array_equal(first[1], dense(X)[1])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: Model("missing.tflite"), FileNotFoundError, "missing.tflite"),
        (lambda: Model(__file__), ValueError, "test_model.py"),
        (lambda: Model(CUSTOM), NotImplementedError, "Twice"),
        (lambda: Model(DENSE, signature="train"), ValueError, "serving_default"),
        (lambda: Model(DENSE, threads=0), ValueError, "at least 1"),
        (lambda: Model(DENSE)(), TypeError, r"\['x'\], but got 0"),
        (lambda: Model(DENSE)(X, X), TypeError, "but got 2"),
        (lambda: Model(DENSE)(X, x=X), TypeError, "twice"),
        (lambda: Model(DENSE)(y=X), TypeError, "no input 'y'"),
        (lambda: Model(DENSE)(None), TypeError, "NoneType"),
        (lambda: Model(DENSE)(X.astype(np.uint8)), ValueError, "takes float32, but got uint8"),
        (lambda: Model(DENSE)(X[0]), ValueError, "batch axis"),
        (lambda: Model(SHAPES)(np.zeros((1, 3, 32, 32))), ValueError, "NCHW"),
        (lambda: Model(CLASSIFIER_I8)(np.zeros((1, 16, 16, 3))), ValueError, "quantize=True"),
        (lambda: Model(CLASSIFIER_I8)(np.full((1, 16, 16, 3), 200)), ValueError, "image.*200"),
    ],
)
def test_a_mistake_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("f32", np.array([1, 1e300])),
        ("f32", [1, -1e39]),
        ("f32", Tensor([1, 1e300])),
        ("f16", np.array([1, 1e5], np.float32)),
        ("f16", [1, 70_000]),
        ("c64", np.array([1, 1e300j])),
        ("i32", [1, 2**31]),
        ("u8", np.array([1, -1], np.int8)),
        ("i64", np.array([1, 2**63], np.uint64)),
    ],
)
def test_a_value_that_the_input_cannot_hold_is_refused(kind, value):
    with pytest.raises(ValueError, match=r"t0.*element 1"):
        Model(identity_model(kind))(value)


def test_values_that_are_not_finite_or_only_round_pass():
    model = Model(identity_model("f32", [4]))
    assert_array_equal(model([np.nan, -np.inf, 1e-300, 0.1]), np.array([np.nan, -np.inf, 0, 0.1], np.float32))


def test_quantizing_matches_litert_with_numpy_around_it():
    image = np.random.default_rng(0).uniform(-3, 4, (1, 16, 16, 3)).astype(np.float32)
    reference = Interpreter(CLASSIFIER_I8)
    reference.allocate_tensors()
    (given,), (wanted,) = reference.get_input_details(), reference.get_output_details()
    scale, zero_point = given["quantization"]
    levels = np.clip(np.rint(image / scale) + zero_point, -128, 127).astype(np.int8)
    reference.set_tensor(given["index"], levels)
    reference.invoke()
    scores = reference.get_tensor(wanted["index"])

    model = Model(CLASSIFIER_I8, quantize=True)
    assert model.inputs[0].quantization == ((scale,), (zero_point,), None)
    assert model(image).dtype == np.int8
    assert_array_equal(model(image), model(levels))
    assert_allclose(model(image), scores, atol=1)
    scale, zero_point = wanted["quantization"]
    assert_allclose(Model(CLASSIFIER_I8, dequantize=True)(levels), (model(image).astype(int) - zero_point) * scale)


def test_strings_pass_through():
    assert Model(identity_model("string"))(["é", b"a\0"]).tolist() == ["é".encode(), b"a\0"]


def test_calls_are_independent_unless_stateful():
    model = Model(COUNTER)
    assert [model([5]).item() for _ in range(2)] == [105, 105]
    assert model.signatures == ("add", "times")
    assert Model(COUNTER, signature="times")(factor=[2]).item() == 200
    model = Model(COUNTER, stateful=True)
    assert [model([5]).item() for _ in range(2)] == [105, 110]
    model.reset()
    assert model([1]).item() == 101


def test_the_description_has_the_metadata():
    model = Model(SHAPES)
    (image,), (scores,) = model.inputs, model.outputs
    assert (image.name, image.dtype, image.shape, image.mean) == ("image", "float32", (None, 32, 32, 3), (127.5,))
    assert image.dtype == np.float32
    assert scores.labels[3] == "star"


@pytest.mark.parametrize("form", ["tflite", "bytes", "json", "folder"])
def test_a_pickle_holds_the_model_itself(form, tmp_path):
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "labels.json").write_text("[]")
    source = {
        "tflite": shutil.copy(DENSE, folder),
        "bytes": Path(DENSE).read_bytes(),
        "json": write_tfjs(folder, "net.json"),
        "folder": folder,
    }[form]
    model = Model(source)
    assert_array_equal(model(X), dense(X))
    pickled = pickle.dumps(model)
    shutil.rmtree(folder)
    assert_array_equal(copy.deepcopy(pickle.loads(pickled))(X), dense(X))


def test_a_pickle_keeps_the_options():
    assert pickle.loads(pickle.dumps(Model(COUNTER, signature="times")))([3]).item() == 300


def test_a_replaced_file_is_not_pickled(tmp_path):
    path = Path(shutil.copy(DENSE, tmp_path))
    model = Model(path)
    path.unlink()
    shutil.copy(COUNTER, path)
    with pytest.raises(OSError, match="has changed"):
        pickle.dumps(model)


def test_a_spawned_process_takes_a_model():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert_array_equal(pool.map(Model(DENSE), [X, -X]), dense([X, -X]))


def test_the_environment_sets_the_limits(monkeypatch):
    batch = np.zeros((200_000, 2), np.float32)
    assert Model(DENSE)(batch).shape == (200_000, 3)
    monkeypatch.setenv("TENSORITE_MAX_MEMORY", "1M")
    with pytest.raises(MemoryError, match="TENSORITE_MAX_MEMORY"):
        Model(DENSE)(batch)
    monkeypatch.setenv("TENSORITE_MAX_MEMORY", "lots")
    with pytest.raises(ValueError, match="such as 512M"):
        Model(DENSE)


def test_an_input_is_updated_in_place():
    model = Model(CACHE, in_place={"cache": "updated"})
    assert model(row=[[1, 2]], start=[0, 0]) == ()
    early = model.output("updated")
    model([[3, 4]], [2, 0])
    assert (early.ravel().tolist(), model.output("updated").ravel().tolist()) == (
        [1, 2] + [0] * 6,
        [1, 2, 0, 0, 3, 4, 0, 0],
    )
    start = np.full((4, 2), 9, np.float32)
    model(cache=start, row=[[5, 5]], start=[1, 0])
    assert (model.output("updated")[:, 0].tolist(), start[1, 0]) == ([9, 5, 9, 9], 9)
    with pytest.raises(TypeError, match="takes the inputs"):
        model(row=[[1, 2]])
    with pytest.raises(ValueError, match="int32"):
        Model(CACHE, in_place={"start": "updated"})
    with pytest.raises(ValueError, match="stateful"):
        Model(CACHE).output("updated")
