"""Exit and Ctrl-C, each in a process of its own."""

import subprocess
import sys
import textwrap

import pytest

from support import COUNTDOWN, DENSE

PRELUDE = f"""
import os, signal, sys, threading, time
signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits an ignored Ctrl-C.
import numpy as np
from tensorite import Model, Tensor, lite

COUNTDOWN, DENSE, FOR_EVER = {COUNTDOWN!r}, {DENSE!r}, 2**62
model, interpreter = Model(COUNTDOWN), lite.Interpreter(COUNTDOWN)
interpreter.allocate_tensors()

def invoke(count):
    interpreter.set_tensor(0, count)
    interpreter.invoke()
    return interpreter.get_tensor(1)
"""

EXIT = """
class Sleepy:
    def __array__(self, dtype=None, copy=None):
        time.sleep(0.001)
        return np.ones((1, 2), np.float32)

class Lingering:
    # Keeps Python finalizing until the other threads have asked for the GIL.
    def __del__(self, sleep=time.sleep):
        sleep(0.2)

dense, matrix, big = Model(DENSE), Tensor.ones([64, 64]), lite.Interpreter(DENSE)
big.resize_tensor_input(0, [100_000, 2])
big.allocate_tensors()
started = threading.Barrier(3)

def work():
    started.wait()
    while True:
        {call}

for _ in range(2):
    threading.Thread(target=work, daemon=True).start()
started.wait()
time.sleep(0.05)
sys.lingering = Lingering()
"""


def run(script):
    done = subprocess.run(
        [sys.executable, "-c", PRELUDE + textwrap.dedent(script)], capture_output=True, text=True, timeout=120
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


@pytest.mark.parametrize(
    "call",
    [
        "model(100)",
        "model(FOR_EVER)",
        "invoke(100)",
        "matrix @ matrix",
        "Tensor.random_normal([1000])",
        "lite.Interpreter(DENSE).get_signature_runner()(x=np.ones((3, 2), 'f'))",
        # In these, Python code or NumPy lets go of the GIL below the native call.
        "big.get_tensor(0)",
        "Tensor(Sleepy())",
        "dense(np.ones((2, 100_000)).T)",
    ],
)
def test_python_exits_while_daemon_threads_are_in_calls(call):
    run(EXIT.format(call=call))


def test_python_exits_after_a_thread_pool_is_left_early():
    script = """
        from multiprocessing.pool import ThreadPool
        for result in ThreadPool(2).imap(model, [1000] * 10_000):
            break
    """
    run(script)


# The signal is repeated, since it may come before the run has begun.
CTRL_C = """
def press_during(call):
    over = threading.Event()

    def press():
        while not over.wait(0.3):
            os.kill(os.getpid(), signal.SIGINT)

    presser = threading.Thread(target=press)
    presser.start()
    try:
        return call()
    except KeyboardInterrupt:
        return "interrupted"
    finally:
        over.set()
        presser.join()
"""
on_unix = pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")


@on_unix
@pytest.mark.parametrize("call", ["model", "invoke", "Model(COUNTDOWN, stateful=True)"])
def test_ctrl_c_stops_a_long_run_and_the_next_one_works(call):
    script = f"""
call = {call}
before = call(3)
for _ in range(2):
    print(press_during(lambda: call(FOR_EVER)), call(3) == before)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # As a notebook does before each cell.
print(press_during(lambda: time.sleep(60)))
"""
    assert run(CTRL_C + script) == ["interrupted", "True"] * 2 + ["interrupted"]


@on_unix
def test_a_programs_own_handler_lets_the_run_finish():
    script = """
heard, count = [], 1000
signal.signal(signal.SIGINT, lambda *_: heard.append(True))
while not heard:
    count *= 2
    assert press_during(lambda: model(count)) != "interrupted"
"""
    run(CTRL_C + script)
