"""Runs each model twice on one thread, and marks the second run for arm_count.c. arm_instructions.py starts it in QEMU.

    python arm_invoke.py litert|LIBRARY.so MODEL.tflite...

It prints the address at which the library was loaded.
"""

import ctypes
import os
import random
import struct
import sys
from collections.abc import Callable
from pathlib import Path

FLOAT32, UINT8, INT8 = 1, 3, 9


def seeded_input(kind: int, size: int) -> bytes:
    rng = random.Random(0)
    if kind == FLOAT32:
        floats = struct.pack("1009f", *(rng.random() for _ in range(1009)))
        return (floats * (size // len(floats) + 1))[:size]
    return rng.randbytes(size) if kind in (UINT8, INT8) else bytes(size)


def litert(model: str) -> Callable[[], object]:
    import numpy as np
    from ai_edge_litert.interpreter import Interpreter

    interpreter = Interpreter(model, num_threads=1)
    interpreter.allocate_tensors()
    for detail in interpreter.get_input_details():
        dtype = np.dtype(detail["dtype"])
        kind = {"float32": FLOAT32, "uint8": UINT8, "int8": INT8}.get(dtype.name, 0)
        data = seeded_input(kind, int(detail["shape"].prod()) * dtype.itemsize)
        interpreter.set_tensor(detail["index"], np.frombuffer(data, dtype).reshape(detail["shape"]))
    return lambda: interpreter.invoke()


def ours(library: ctypes.CDLL, model: str) -> Callable[[], object]:
    def call(name: str, *arguments: object) -> ctypes.c_void_p:
        function = getattr(library, f"TfLite{name}")
        function.restype = ctypes.c_void_p
        return ctypes.c_void_p(function(*arguments))

    def invoke() -> None:
        if library.TfLiteInterpreterInvoke(interpreter):
            sys.exit(f"{model} failed")

    options = call("InterpreterOptionsCreate")
    call("InterpreterOptionsSetNumThreads", options, 1)
    interpreter = call("InterpreterCreate", call("ModelCreateFromFile", model.encode()), options)
    call("InterpreterAllocateTensors", interpreter)
    for index in range(library.TfLiteInterpreterGetInputTensorCount(interpreter)):
        tensor = call("InterpreterGetInputTensor", interpreter, index)
        data = seeded_input(library.TfLiteTensorType(tensor), library.TfLiteTensorByteSize(tensor))
        call("TensorCopyFromBuffer", tensor, data, ctypes.c_size_t(len(data)))
    return invoke


def main() -> None:
    runtime, *models = sys.argv[1:]
    for model in models:
        invoke = litert(model) if runtime == "litert" else ours(ctypes.CDLL(runtime), model)
        invoke()
        os.getppid()
        invoke()
        os.getppid()
    mapped = [line for line in Path("/proc/self/maps").read_text().splitlines() if line.endswith(runtime)]
    print(mapped[0].split("-")[0] if mapped else 0)


if __name__ == "__main__":
    main()
