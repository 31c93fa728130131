"""Paths, small models and the corpus."""

import functools
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[3]
CORPUS = ROOT.parent / "shared/corpus"
SHAPES = str(ROOT / "examples/shapes.tflite")
CACHE, DENSE, COUNTER, COUNTDOWN, CUSTOM, CLASSIFIER_I8 = (
    str(ROOT / f"crates/tensorite/tests/models/{name}.tflite")
    for name in ("cache", "dense", "counter", "countdown", "custom", "classifier_i8")
)
# The writer of .tflite files, and the corpus's tolerances.
sys.path += [str(ROOT / "scripts/fixtures/tflite"), str(CORPUS)]


def dense(x):
    """What DENSE computes."""
    return np.maximum(np.asarray(x) @ np.array([[1, 3, 5], [2, 4, 6]]) + 0.5, 0)


def identity_model(kind, shape=(2,)):
    from model import Graph, Op, Tensor, fixed, serialize

    x = Tensor(kind, shape)
    return serialize([Graph([Op("RESHAPE", [x, fixed(shape)], [Tensor(kind, shape)])], [x])])


def two_way_model():
    """Takes t0 and t1, and gives t2 = t0 - t1 and t3 = t0 * t1."""
    from model import Graph, Op, Tensor, serialize

    a, b, difference, product = (Tensor("f32", [1, 2]) for _ in range(4))
    ops = [Op("SUB", [a, b], [difference]), Op("MUL", [a, b], [product])]
    return serialize([Graph(ops, [a, b], [difference, product])])


def write_tfjs(folder, name="model.json"):
    """DENSE as a TensorFlow.js layers model in two shards."""
    config = {"name": "dense", "units": 3, "activation": "relu", "batch_input_shape": [None, 2], "dtype": "float32"}
    layers = [{"class_name": "Dense", "config": config}]
    weights = [
        {"name": "dense/kernel", "shape": [2, 3], "dtype": "float32"},
        {"name": "dense/bias", "shape": [3], "dtype": "float32"},
    ]
    manifest = {
        "modelTopology": {"class_name": "Sequential", "config": {"name": "model", "layers": layers}},
        "weightsManifest": [{"paths": ["one.bin", "two.bin"], "weights": weights}],
    }
    data = np.array([1, 3, 5, 2, 4, 6, 0.5, 0.5, 0.5], "<f4").tobytes()
    (folder / "one.bin").write_bytes(data[:10])
    (folder / "two.bin").write_bytes(data[10:])
    (folder / name).write_text(json.dumps(manifest), encoding="utf-8-sig")
    return folder / name


def corpus_entries(tag):
    """A test parameter for each corpus model with the tag."""
    if not CORPUS.is_dir():
        return [pytest.param(None, None, marks=pytest.mark.skip(reason="the corpus is not beside the checkout"))]
    entries = json.loads((CORPUS / "models.json").read_text())
    return [pytest.param(name, entry, id=name) for name, entry in entries.items() if tag in entry["tags"]]


@functools.cache
def corpus_files(tag):
    """Each model's path and input arguments, by name."""
    shown = subprocess.run([CORPUS / "corpus", "show", tag], check=True, stdout=subprocess.PIPE, text=True).stdout
    return {name: (path, inputs) for name, path, *inputs in map(str.split, shown.splitlines())}


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")
