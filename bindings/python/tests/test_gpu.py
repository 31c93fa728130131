"""Choosing the GPU. Without one it is refused, and .ci/run makes sure of that case by naming no Vulkan driver."""

import os
import pickle
from contextlib import contextmanager

import numpy as np
import pytest

import tensorite
from support import DENSE, ROOT
from tensorite.chat import LanguageModel
from tensorite.compiled_model import CompiledModel, HardwareAccelerator

ONES = np.ones((1, 2), np.float32)


@contextmanager
def works_or_is_refused():
    try:
        yield
    except RuntimeError as error:
        if "a GPU was asked for, but none can be used" not in str(error):
            raise
    else:
        assert os.environ.get("VK_ICD_FILENAMES") != "none"


def scores(model):
    inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)
    inputs[0].write(ONES)
    model.run_by_index(0, inputs, outputs)
    return outputs[0].read(3, np.float32).tolist()


def test_a_model_and_its_copy():
    with works_or_is_refused():
        assert pickle.loads(pickle.dumps(tensorite.Model(DENSE, device="gpu")))(ONES).tolist() == [[3.5, 7.5, 11.5]]
    with pytest.raises(ValueError, match="choose cpu or gpu"):
        tensorite.Model(DENSE, device="cuda")


def test_the_option_overrides_the_variable(monkeypatch):
    monkeypatch.setenv("TENSORITE_DEVICE", "gpu")
    assert tensorite.Model(DENSE, device="cpu")(ONES).tolist() == [[3.5, 7.5, 11.5]]
    with works_or_is_refused():
        assert tensorite.Model(DENSE)(ONES).tolist() == [[3.5, 7.5, 11.5]]


def test_a_language_model():
    with works_or_is_refused():
        assert LanguageModel(ROOT / "crates/chat/tests/models/tiny.litertlm", device="gpu").tokenize("a")


def test_a_compiled_model_falls_back_only_if_it_may():
    assert scores(CompiledModel.from_file(DENSE, HardwareAccelerator.GPU | HardwareAccelerator.CPU)) == [3.5, 7.5, 11.5]
    with works_or_is_refused():
        assert scores(CompiledModel.from_file(DENSE, HardwareAccelerator.GPU)) == [3.5, 7.5, 11.5]
