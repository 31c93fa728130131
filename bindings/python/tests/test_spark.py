"""`tensorite.spark` on a real cluster of two executor processes on this machine, and its Arrow half by itself."""

import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyspark
import pytest
from numpy.testing import assert_allclose
from pyspark.sql import SparkSession

from support import CLASSIFIER_I8, COUNTER, DENSE, SHAPES, dense, identity_model, two_way_model, write_tfjs
from tensorite import Model, _arrow
from tensorite.spark import _result_type, predict
from test_docs import examples


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    # Executors keep their logs under SPARK_HOME, so they get one of their own.
    home = tmp_path_factory.mktemp("spark")
    for folder in ("bin", "jars", "python"):
        (home / folder).symlink_to(Path(pyspark.__file__).parent / folder)
    (home / "RELEASE").touch()
    settings = {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {**settings, "SPARK_SCALA_VERSION": "2.13"}.items():
            patch.setenv(name, value)
        quick_start = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
        options = {
            "spark.driver.extraJavaOptions": quick_start,
            "spark.executor.extraJavaOptions": quick_start,
            "spark.scheduler.minRegisteredResourcesRatio": 1,
            "spark.scheduler.maxRegisteredResourcesWaitingTime": "300s",
            "spark.cores.max": 2,
            "spark.sql.execution.arrow.maxRecordsPerBatch": 50,
            "spark.sql.warehouse.dir": str(home / "warehouse"),
            "spark.ui.enabled": False,
            "spark.ui.showConsoleProgress": False,
        }
        session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=options).getOrCreate()
        yield session
        session.stop()


def test_two_executors_each_load_the_model_once(spark, tmp_path):
    log = tmp_path / "loads"

    class Witness(Model):
        def __setstate__(self, state):
            # A worker is the child of a daemon, which is the child of an executor.
            executor = Path(f"/proc/{os.getppid()}/stat").read_text().rsplit(")", 1)[1].split()[1]
            with open(log, "a") as file:
                print(os.getpid(), executor, file=file)
            super().__setstate__(state)

    path = shutil.copy(DENSE, tmp_path)
    frame = spark.range(2000, numPartitions=16).selectExpr("id", "array(id / 8, -3D) as x")
    frame = predict(frame, Witness(path), "x", "y")
    os.remove(path)
    log.unlink()
    for _ in range(2):
        assert_allclose([row.y for row in frame.collect()], dense([[index / 8, -3] for index in range(2000)]))
    workers, executors = zip(*map(str.split, log.read_text().splitlines()), strict=True)
    assert len(workers) == len(set(workers)) == len(set(executors)) == 2


def test_columns_by_name_give_a_struct_and_nulls_stay(spark):
    frame = spark.createDataFrame(
        [(0, [5.0, 7.0], [1.0, 2.0]), (1, None, [1.0, 2.0])], "id int, a array<float>, b array<double>"
    )
    rows = predict(frame, Model(two_way_model()), {"t1": "b", "t0": "a"}).collect()
    assert [row.prediction and row.prediction.asDict() for row in rows] == [{"t2": [4, 5], "t3": [5, 14]}, None]


def test_the_manuals_example_runs(spark):
    (example,) = [code for code in examples("docs/python.md") if "tensorite.spark" in code]
    exec(example, {})


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ((DENSE, "x"), ValueError, "no column 'x'"),
        ((DENSE, ["id", "id"]), TypeError, "but got 2"),
        ((DENSE, "id", "id"), ValueError, "already has"),
        ((Model(COUNTER, stateful=True), "id"), ValueError, "stateful"),
    ],
)
def test_a_mistake_is_named_on_the_driver(spark, arguments, error, words):
    with pytest.raises(error, match=words):
        predict(spark.range(1), *arguments)


def run(model, rows, batch_size=2, type=None):
    # A slice, since Arrow's offsets are easy to overlook.
    return _arrow.predict(model, [pa.array([None, *rows], type)[1:]], _result_type(model), batch_size).to_pylist()


IMAGES = np.random.default_rng(0).uniform(-1, 1, (5, 32, 32, 3)).astype(np.float32)


@pytest.mark.parametrize("form", [np.ndarray.tolist, np.ndarray.tobytes, np.ravel, lambda image: [image.tolist()]])
def test_a_row_may_be_nested_flat_or_bytes(form):
    model = Model(SHAPES)
    assert_allclose(run(model, [form(image) for image in IMAGES]), model(IMAGES), atol=1e-6)


def test_a_fixed_batch_runs_row_by_row_and_is_quantized():
    model, images = Model(CLASSIFIER_I8, quantize=True, dequantize=True), IMAGES[:, :16, :16]
    assert_allclose(run(model, [image.tolist() for image in images]), [model(image[None])[0] for image in images])


def test_nulls_and_empty_batches(tmp_path):
    model, floats = Model(write_tfjs(tmp_path)), pa.list_(pa.float32())
    assert run(model, [None, [1.0, 1.0], None]) == [None, [3.5, 7.5, 11.5], None]
    assert (run(model, [None], type=floats), run(model, [], type=floats)) == ([None], [])


def test_types_that_spark_lacks_are_widened_and_strings_pass():
    assert run(Model(identity_model("u8")), [[255, 1]]) == [[255, 1]]
    assert run(Model(identity_model("f16")), [[0.5, 1]]) == [[0.5, 1]]
    assert run(Model(identity_model("string", (1,))), ["é", None]) == [["é".encode()], None]


@pytest.mark.parametrize(
    ("path", "rows", "words"),
    [
        (DENSE, [[1.0, 2.0], [1.0]], r"row of shape \(1,\)"),
        (DENSE, [[1.0, None]], "null inside"),
        (DENSE, [[[1.0], [1.0, 2.0]]], "different lengths"),
        (SHAPES, [IMAGES[0].T.tolist()], r"row of shape \(3, 32, 32\)"),
    ],
)
def test_a_bad_row_is_named(path, rows, words):
    with pytest.raises(ValueError, match=words):
        run(Model(path), rows)
