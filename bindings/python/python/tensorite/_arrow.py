"""Runs a model on Arrow columns, one example a row. This is the half of `tensorite.spark` that runs on workers."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from ._description import TensorInfo
from ._model import Model

# Spark has no unsigned or short floating-point types.
_WIDER = {"uint8": "int16", "uint16": "int32", "uint32": "int64", "uint64": "int64", "float16": "float32"}
_WIDER |= dict.fromkeys(["bfloat16", "float8_e4m3fn", "float8_e5m2"], "float32")
_WIDER |= dict.fromkeys(["int4", "uint4", "int2"], "int8")


def element_type(dtype: str) -> Any:
    """The Arrow type of an output's elements."""
    if dtype.startswith("complex"):
        raise TypeError(f"a Spark column cannot hold {dtype}")
    return pa.binary() if dtype in ("string", "object") else pa.from_numpy_dtype(np.dtype(_WIDER.get(dtype, dtype)))


def _dense(column: Any, info: TensorInfo) -> NDArray[Any] | None:
    """The rows as one array, or `None` if their shapes differ."""
    shape = [len(column)]
    while pa.types.is_list(column.type) or pa.types.is_large_list(column.type):
        lengths = np.unique(column.value_lengths().fill_null(0))
        if len(lengths) > 1:
            return None
        shape.append(int(lengths.max(initial=0)))
        column = column.flatten()
    if column.null_count or len(column) != math.prod(shape):
        raise ValueError(f"input {info.name!r}: a row has a null inside it")
    values: NDArray[Any] = column.to_numpy(zero_copy_only=False).reshape(shape)
    if info.dtype == "string" or not (pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type)):
        return values
    if len({len(row) for row in values.flat}) > 1:
        return None
    return np.frombuffer(b"".join(values.flat), info.dtype).reshape(*shape, -1)


def _has_batch_axis(info: TensorInfo) -> bool:
    return bool(info.shape and info.shape[0] is None)


def _shaped(rows: NDArray[Any], info: TensorInfo) -> NDArray[Any]:
    """Gives rows the input's shape. They may come flat, and with or without its first axis."""
    if info.shape is None:
        return rows.reshape(rows.shape[1:])
    wanted = list(info.shape)
    if _has_batch_axis(info) and len(wanted) == 1:
        return rows.reshape(-1)
    if _has_batch_axis(info):
        wanted[0] = len(rows)
    for candidate in (rows, rows.reshape(math.prod(rows.shape[:2]), *rows.shape[2:])):
        pairs = zip(wanted, candidate.shape, strict=True)
        if candidate.ndim == len(wanted) and all(size in (None, given) for size, given in pairs):
            return candidate
    # Nested rows of another shape are not reshaped: that would scramble an image with its channels first.
    if sum(size != 1 for size in rows.shape[1:]) <= 1 and wanted.count(None) <= 1:
        try:
            return rows.reshape([-1 if size is None else size for size in wanted])
        except ValueError:
            pass
    raise ValueError(f"input {info.name!r} takes shape {info.shape}, which a row of shape {rows.shape[1:]} is not")


def _pieces(model: Model, columns: Sequence[Any]) -> Iterator[list[NDArray[Any]]]:
    """Each output as a matrix with a row per example: for all the rows at once if that can be, else for each."""
    count = len(columns[0])
    dense = [_dense(column, info) for column, info in zip(columns, model.inputs, strict=True)]
    arrays = [array for array in dense if array is not None]
    # A vector input takes a column of numbers as a batch, and a column of lists row by row.
    is_batch = all(
        array.ndim == 1 or len(info.shape or ()) > 1 for array, info in zip(arrays, model.inputs, strict=False)
    )
    if count > 1 and (len(arrays) < len(dense) or not is_batch):
        for row in range(count):
            yield from _pieces(model, [column.slice(row, 1) for column in columns])
        return
    if len(arrays) < len(dense):
        raise ValueError("a row has lists of different lengths inside it")
    outputs = model._run([_shaped(array, info) for array, info in zip(arrays, model.inputs, strict=True)])
    for output, info in zip(outputs, model.outputs, strict=True):
        if count > 1 and output.shape[:1] != (count,):
            raise ValueError(f"output {info.name!r} has shape {output.shape} for {count} rows; pass batch_size=1")
    yield [output.reshape(count, -1) for output in outputs]


def predict(model: Model, columns: Sequence[Any], result_type: Any, batch_size: int) -> Any:
    """A flat list for each row, or a struct of them for several outputs. A row with a null input gives null."""
    missing = np.any([column.is_null().to_numpy(zero_copy_only=False) for column in columns], axis=0)
    if missing.any():
        columns = [column.filter(pa.array(~missing)) for column in columns]
    step = batch_size if all(map(_has_batch_axis, model.inputs)) else 1
    starts = range(0, len(columns[0]), step)
    pieces = [piece for start in starts for piece in _pieces(model, [column.slice(start, step) for column in columns])]

    def as_lists(position: int, list_type: Any) -> Any:
        matrices = [piece[position] for piece in pieces]
        lengths = np.zeros(len(missing) + 1, np.int64)
        lengths[1:][~missing] = [matrix.shape[1] for matrix in matrices for _ in matrix]
        flat = np.concatenate([matrix.reshape(-1) for matrix in matrices]) if matrices else np.empty(0, object)
        values = pa.array(flat.astype(np.float32) if _WIDER.get(flat.dtype.name) == "float32" else flat)
        offsets = pa.array(lengths.cumsum(), pa.int32())
        return pa.ListArray.from_arrays(offsets, values.cast(list_type.value_type), list_type, mask=pa.array(missing))

    if not pa.types.is_struct(result_type):
        return as_lists(0, result_type)
    fields = list(result_type)
    lists = [as_lists(position, field.type) for position, field in enumerate(fields)]
    return pa.StructArray.from_arrays(lists, fields=fields, mask=pa.array(missing))
