"""`tensorite.compiled_model`, against LiteRT's."""

import numpy as np
import pytest
from ai_edge_litert import compiled_model as litert

from support import CACHE, DENSE, SHAPES, dense, identity_model, resident_bytes, two_way_model
from tensorite import compiled_model as ours
from tensorite.lite import Interpreter


def describe(api, path):
    model = api.CompiledModel.from_file(path)
    key = model.get_signature_by_index(0)["key"]
    return [
        model.get_signature_list(),
        model.get_signature_by_index(0),
        (model.get_num_signatures(), model.get_signature_index(key), model.get_signature_index("nothing")),
        model.get_input_tensor_details(key),
        model.get_output_tensor_details(key),
        model.get_input_buffer_requirements(0),
        model.create_input_buffers(0)[0].get_tensor_details(),
    ]


@pytest.mark.parametrize("path", [SHAPES, CACHE, DENSE])
def test_it_describes_a_model_as_litert_does(path):
    assert describe(ours, path) == describe(litert, path)


def fill_cache(api):
    model = api.CompiledModel.from_file(CACHE, options=api.Options(cpu_options=api.CpuOptions(num_threads=2)))
    inputs = {name: model.create_input_buffer_by_name("serving_default", name) for name in ("cache", "row", "start")}
    inputs["cache"].write(np.ones((4, 2), np.float32))
    other, results = model.create_output_buffer_by_name("serving_default", "updated"), []
    for row, output in enumerate([inputs["cache"], inputs["cache"], other, inputs["cache"]]):
        inputs["row"].write(np.float32([[row + 2, -row]]))
        inputs["start"].write(np.int32([row, 0]))
        model.run_by_name("serving_default", inputs, {"updated": output})
        results += [output.read(8, np.float32), inputs["cache"].read(8, np.float32)]
    return results


def test_one_buffer_as_input_and_output_is_updated_as_in_litert():
    np.testing.assert_array_equal(fill_cache(ours), fill_cache(litert))


@pytest.mark.parametrize("starts", [(0, 2, 4, 6), (0, 2, 0, 2), (0, 2, 2, 0), (0, 0, 0, 4), (0, 1, 1, 3), (0, 2, 1, 5)])
def test_buffers_that_overlap_give_what_copies_would(starts):
    memory = np.float32([2, 3, 5, 7, 11, 13, 17, 19])
    views = [memory[start : start + 2] for start in starts]
    expected = memory.copy()
    expected[starts[2] :][:2], expected[starts[3] :][:2] = views[0] - views[1], views[0] * views[1]
    buffers = [ours.TensorBuffer.create_from_host_memory(view) for view in views]
    ours.CompiledModel.from_buffer(two_way_model()).run_by_index(0, buffers[:2], buffers[2:])
    np.testing.assert_array_equal(memory, expected)


def test_a_resize_reaches_the_outputs_and_read_only_memory_is_only_read():
    model, x = ours.CompiledModel.from_file(DENSE), np.arange(10, dtype=np.float32).reshape(5, 2)
    model.resize_input_tensor(0, [5, 2])
    x.flags.writeable = False
    outputs = model.create_output_buffers(0)
    model.run_by_index(0, [ours.TensorBuffer.create_from_host_memory(x)], outputs)
    np.testing.assert_allclose(outputs[0].read(15, np.float32).reshape(5, 3), dense(x))

    frozen = np.zeros(15, np.float32)
    frozen.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        model.run_by_index(0, model.create_input_buffers(0), [ours.TensorBuffer.create_from_host_memory(frozen)])


def test_a_buffer_takes_memory_only_as_it_is_written():
    model = ours.CompiledModel.from_buffer(identity_model("f32", (1 << 25,)))
    before = resident_bytes()
    buffers = model.create_input_buffers(0)
    buffers[0].write(np.ones(10, np.float32))
    assert resident_bytes() - before < 1 << 24


def test_mistakes_are_named():
    model = ours.CompiledModel.from_file(DENSE)
    inputs, outputs = model.create_input_buffers(0), model.create_output_buffers(0)
    mistakes = [
        (RuntimeError, "missing.tflite", lambda: ours.CompiledModel.from_file("missing.tflite")),
        (RuntimeError, "CPU", lambda: ours.CompiledModel.from_file(DENSE, ours.HardwareAccelerator.NPU)),
        (RuntimeError, "its buffer has 8", lambda: model.run_by_index(0, inputs, inputs)),
        (RuntimeError, "no buffer", lambda: model.run_by_name(model.get_signature_by_index(0)["key"], {}, {})),
        (RuntimeError, "cannot resize", lambda: model.resize_input_tensor(0, [1, 3])),
        (RuntimeError, "no room", lambda: inputs[0].write(np.zeros(3, np.float32))),
        (RuntimeError, "no room", lambda: outputs[0].read(4, np.float32)),
        (ValueError, "float64", lambda: inputs[0].write(np.zeros(1))),
    ]
    for kind, cause, mistake in mistakes:
        with pytest.raises(kind, match=cause):
            mistake()


def test_large_copies_from_get_tensor_reuse_only_memory_that_nobody_holds():
    interpreter = Interpreter(model_content=identity_model("f32", (1 << 16,)))
    interpreter.allocate_tensors()

    def echo(value):
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], np.full(1 << 16, value, np.float32))
        interpreter.invoke()
        return interpreter.get_tensor(interpreter.get_output_details()[0]["index"])

    first, part = echo(1), echo(2)[:5]
    address = echo(3).ctypes.data
    last = echo(4)
    assert last.ctypes.data == address
    assert [set(array) for array in (first, part, last)] == [{1}, {2}, {4}]
