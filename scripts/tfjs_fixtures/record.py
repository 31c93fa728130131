"""The fixture format that crates/tfjs/tests reads, for the Python generators."""

import base64
import gzip
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Json = dict[str, Any]
Array = NDArray[Any]
RANDOM = np.random.default_rng(1)


def floats(*shape: int, low: float = -2, high: float = 2) -> Array:
    """Multiples of 1/64, which are short in decimal."""
    return np.asarray(np.round(RANDOM.uniform(low, high, shape) * 64) / 64, np.float32)


def narrow(value: Any) -> Array:
    """The value in the type that TF.js has for it."""
    array = np.asarray(value)
    return array.astype({"f": np.float32, "i": np.int32, "u": np.int32, "b": np.bool_}.get(array.dtype.kind, object))


def type_name(array: Array) -> str:
    return "string" if array.dtype == object else array.dtype.name


def describe(value: Any) -> Json:
    array = narrow(value)
    forms: dict[str, Callable[[Any], Any]] = {"f": lambda x: float(f"{x:.7g}"), "O": bytes.decode}
    short = forms.get(array.dtype.kind, int)
    return {"dtype": type_name(array), "shape": array.shape, "data": [short(x) for x in array.flat]}


def encode(array: Array) -> bytes:
    if array.dtype != object:
        return array.tobytes()
    return b"".join(len(text).to_bytes(4, "little") + text for text in array.flat)


def case(name: str, model: Json, weights: Sequence[tuple[str, Any]], runs: Sequence[tuple[Any, Any]]) -> Json:
    """`model` lacks its manifest, and each run is a list of inputs and a list of outputs."""
    arrays = [(key, narrow(value)) for key, value in weights]
    specs = [{"name": key, "shape": array.shape, "dtype": type_name(array)} for key, array in arrays]
    return {
        "name": name,
        "model": {**model, "weightsManifest": [{"paths": ["weights.bin"], "weights": specs}]},
        "weights": base64.b64encode(b"".join(encode(array) for _, array in arrays)).decode(),
        "runs": [{"inputs": [*map(describe, xs)], "outputs": [*map(describe, ys)]} for xs, ys in runs],
    }


def record(file: str, cases: Sequence[Json]) -> None:
    text = "\n".join(json.dumps(one, separators=(",", ":")) for one in cases)
    folder = Path(__file__).parents[2] / "crates/tfjs/tests/fixtures"
    (folder / file).write_bytes(gzip.compress(text.encode(), mtime=0))
    print(f"{file}: {len(cases)} cases")
