"""One script runs on LiteRT's interpreter and on ours, for each .tflite model of the corpus."""

import pickle
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import interpreter as litert
from numpy.testing import assert_equal

from support import corpus_entries, corpus_files
from tensorite import Model, lite


def script(module, path, inputs, resolver="AUTO"):
    """Five runs. State carries through the first three, and the fourth and fifth follow a reset."""
    interpreter = module.Interpreter(path, experimental_op_resolver_type=module.OpResolverType[resolver])
    for details, value in zip(interpreter.get_input_details(), inputs, strict=True):
        interpreter.resize_tensor_input(details["index"], value.shape)
    interpreter.allocate_tensors()
    mirrored = [np.flip(value, -2 if value.ndim > 2 else None) if value.size > 1 else value for value in inputs]
    runs = []
    for step, values in enumerate([inputs, mirrored, inputs, inputs, mirrored]):
        if step == 3:
            interpreter.reset_all_variables()
        for details, value in zip(interpreter.get_input_details(), values, strict=True):
            if step % 2 and value.ndim:
                interpreter.tensor(details["index"])()[...] = value
            else:
                interpreter.set_tensor(details["index"], value)
        interpreter.invoke()
        runs.append([interpreter.get_tensor(details["index"]) for details in interpreter.get_output_details()])
    return runs, interpreter.get_input_details(), interpreter.get_output_details()


@pytest.mark.parametrize(("name", "entry"), corpus_entries("tflite"))
def test_runs_agree(name, entry):
    from compare import disagreement

    path, files = corpus_files("tflite")[name]
    inputs = [np.load(file) for file in files]
    (ours, *our_details), (theirs, *their_details) = script(lite, path, inputs), script(litert, path, inputs)
    assert_equal(our_details, their_details)
    quantization = [details["quantization"] for details in their_details[1]]

    # The corpus sets each quantized model's limit for its own input. On another, the widest of those limits holds.
    mirrored = entry | {"floor": max(entry.get("floor", 0), 0.1)} if entry.get("compare") == "l2" else entry
    limits = [entry, mirrored, entry, entry, mirrored]

    def faults(*references):
        runs = zip(limits, ours, *references, strict=True)
        found = (disagreement(limit, run, others, quantization) for limit, run, *others in runs)
        return {step: fault for step, fault in enumerate(found) if fault}

    # LiteRT's other kernels are slow, so they are asked only when its default ones round another way.
    references = [theirs]
    for resolver in ("BUILTIN_WITHOUT_DEFAULT_DELEGATES", "BUILTIN_REF"):
        if faults(*references):
            references.append(script(litert, path, inputs, resolver)[0])
    assert not faults(*references)


@pytest.mark.parametrize(("name", "entry"), corpus_entries("tflite"))
def test_descriptions_agree(name, entry):
    def described(interpreter):
        tensors = [interpreter.get_tensor_details(subgraph) for subgraph in range(interpreter.num_subgraphs())]
        for details in (details for subgraph in tensors for details in subgraph):
            del details["sparsity_parameters"]
        return tensors, list(interpreter._get_full_signature_list().items()), repr(interpreter.get_signature_list())

    path = corpus_files("tflite")[name][0]
    assert_equal(described(lite.Interpreter(path)), described(litert.Interpreter(path)))


@pytest.mark.parametrize(("name", "entry"), corpus_entries("tfjs"))
def test_a_pickled_tfjs_model_agrees_with_tfjs(name, entry):
    from compare import disagreement

    path, arguments = corpus_files("tfjs")[name]
    files = dict(argument.rsplit("=", 1) for argument in arguments)
    outputs = pickle.loads(pickle.dumps(Model(path)))({key: np.load(file) for key, file in files.items()})
    outputs = outputs if isinstance(outputs, tuple) else [outputs]
    recorded = sorted(Path(next(iter(files.values()))).parent.glob("reference*.npz"))
    references = [list(np.load(file).values()) for file in recorded]
    assert disagreement(entry, outputs, references, [(0, 0)] * len(outputs)) is None
