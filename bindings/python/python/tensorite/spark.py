"""Applies a model to a Spark DataFrame. Needs the extra `tensorite[spark]`, on the workers too."""

import functools
import hashlib
import os
import pickle
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from ._model import Model

try:
    import pyarrow as pa
    from pyspark import cloudpickle
    from pyspark.sql import DataFrame
    from pyspark.sql.pandas.types import from_arrow_type
    from pyspark.sql.types import StructField, StructType

    from ._arrow import element_type
    from ._arrow import predict as predict_columns
except ImportError as error:
    raise ImportError(f"tensorite.spark needs the extra tensorite[spark]: {error}") from error

__all__ = ["predict"]


class _Shipped:
    """A pickled model, equal to any other of the same contents."""

    def __init__(self, model: Model) -> None:
        self.pickled = cloudpickle.dumps(model)  # type: ignore[no-untyped-call]
        self.digest = hashlib.sha256(self.pickled).digest()

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Shipped) and self.digest == other.digest


@functools.lru_cache(maxsize=4)
def _loaded(shipped: _Shipped) -> Model:
    """Spark keeps its Python workers between tasks, so each loads a model once."""
    model: Model = pickle.loads(shipped.pickled)
    return model


def _result_type(model: Model) -> Any:
    dequantized = model._options.dequantize
    dtypes = ["float32" if dequantized and info.quantization else info.dtype or "" for info in model.outputs]
    if "" in dtypes:
        # TensorFlow.js models need not declare their outputs, and Spark needs the schema first.
        shapes = [[size or 1 for size in info.shape or ()] for info in model.inputs]
        zeros = [
            np.zeros(shape, "S1" if it.dtype == "string" else it.dtype)
            for shape, it in zip(shapes, model.inputs, strict=True)
        ]
        dtypes = [output.dtype.name for output in model._run(zeros)]
    lists = [(info.name, pa.list_(element_type(dtype))) for info, dtype in zip(model.outputs, dtypes, strict=True)]
    return lists[0][1] if len(lists) == 1 else pa.struct(lists)


def predict(
    frame: DataFrame,
    model: Model | str | os.PathLike[str],
    inputs: str | Sequence[str] | Mapping[str, str],
    output: str = "prediction",
    *,
    batch_size: int = 64,
) -> DataFrame:
    """`frame` with one more column: the model's output for each row.

    `inputs` names a column for each of the model's inputs, in order or by the input's name. A row holds one example:
    a number, a string, a flat or nested array, or the input's raw bytes. The result is a flat array, or a struct of
    them if the model has several outputs, and is null where an input is.

    The model travels with the job, so only the driver needs its file. A path loads it with one thread, quantizing
    inputs and dequantizing outputs. If every input has an open first axis, `batch_size` rows run at once.
    """
    if not isinstance(model, Model):
        model = Model(model, threads=1, quantize=True, dequantize=True)
    if model._options.stateful:
        raise ValueError("Spark gives rows to workers in no fixed order, so the model cannot be stateful")
    if batch_size < 1:
        raise ValueError(f"batch_size must be at least 1, but is {batch_size}")
    names = model._ordered([inputs] if isinstance(inputs, str | Mapping) else inputs, {})
    for name in names:
        if name not in frame.columns:
            raise ValueError(f"there is no column {name!r}; the frame has {frame.columns}")
    if output in frame.columns:
        raise ValueError(f"the frame already has a column {output!r}; choose another output")
    shipped, result_type = _Shipped(model), _result_type(model)

    def extend(batches: Iterable[Any]) -> Iterator[Any]:
        for batch in batches:
            results = predict_columns(_loaded(shipped), [batch.column(name) for name in names], result_type, batch_size)
            yield pa.RecordBatch.from_arrays([*batch.columns, results], [*batch.schema.names, output])

    return frame.mapInArrow(extend, StructType([*frame.schema, StructField(output, from_arrow_type(result_type))]))
