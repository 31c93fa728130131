"""Threads, forks and long use."""

import contextlib
import itertools
import multiprocessing
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tensorite
from support import CLASSIFIER_I8, COUNTDOWN, COUNTER, DENSE, SHAPES, dense, resident_bytes
from tensorite import Model, Tensor, lite

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc, or forks")


@contextlib.contextmanager
def flat_memory():
    """A leak of 21 bytes in each of 100,000 steps, or of 2 KiB in each of 1,000, would show."""
    resident, live = resident_bytes(), tensorite.memory()
    yield
    assert tensorite.memory().tensors == live.tensors
    assert resident_bytes() - resident < 2 << 20


@contextlib.contextmanager
def meanwhile(work):
    stop = threading.Event()

    def repeat():
        for step in itertools.takewhile(lambda _: not stop.is_set(), itertools.count()):
            work(step)

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        running.result()


@on_linux
def test_eight_threads_share_one_model():
    model = Model(CLASSIFIER_I8, threads=1)
    images = np.random.default_rng(0).integers(-128, 128, (8, 1, 16, 16, 3), np.int8)
    images = [image // (index + 1) for index, image in enumerate(images)]
    wanted = [model(image).tobytes() for image in images]
    assert len(set(wanted)) > 1
    together = threading.Barrier(8)

    def work(index, count):
        together.wait()
        return sum(model(images[index]).tobytes() == wanted[index] for _ in range(count))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8), [500] * 8))
        with flat_memory():
            assert sum(pool.map(work, range(8), [12_500] * 8)) == 100_000


@on_linux
def test_loading_and_unloading_stays_flat():
    content, image = Path(SHAPES).read_bytes(), np.zeros((1, 32, 32, 3), np.float32)

    def cycle():
        Model(SHAPES)(image)
        interpreter = lite.Interpreter(model_content=bytes(bytearray(content)))
        interpreter.get_signature_runner()(image=image)
        interpreter.tensor(0)().fill(1)

    for _ in range(50):
        cycle()
    live = tensorite.memory()
    with flat_memory():
        for _ in range(1000):
            cycle()
    assert tensorite.memory() == live


@on_linux
def test_exchanging_tensors_stays_flat():
    def cycle():
        tensor = Tensor(np.ones(64)).add(1)
        Tensor.from_dlpack(tensor.cast("bfloat16"))
        tensor.__dlpack__()
        memoryview(tensor)

    cycle()
    with flat_memory():
        for _ in range(20_000):
            cycle()


def long_invoke():
    interpreter = lite.Interpreter(COUNTDOWN)
    interpreter.allocate_tensors()
    interpreter.set_tensor(0, 20_000)
    return interpreter.invoke


def long_call():
    model = Model(COUNTDOWN)
    return lambda: model(20_000)


def long_op():
    matrix = Tensor.ones([500, 500])
    return lambda: matrix @ matrix


@pytest.mark.parametrize("prepare", [long_invoke, long_call, long_op])
def test_the_gil_is_released(prepare):
    """With no forced switches, the other thread can run only while this one has let go of the GIL."""
    work, go, ran = prepare(), threading.Event(), []
    other = threading.Thread(target=lambda: ran.append(go.wait()))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        other.start()
        go.set()
        for _ in itertools.takewhile(lambda _: not ran, range(200)):
            work()
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_a_stateful_model_takes_calls_in_turn():
    model = Model(COUNTER, stateful=True)
    with ThreadPoolExecutor(8) as pool:
        totals = list(pool.map(lambda _: model([1]).item(), range(2000)))
    assert sorted(totals) == list(range(101, 2101))


def test_an_interpreter_survives_use_from_two_threads():
    interpreter = lite.Interpreter(DENSE)
    interpreter.allocate_tensors()
    with meanwhile(lambda _: interpreter.invoke()):
        for step in range(300):
            x = np.full((1, 2), step, np.float32)
            interpreter.set_tensor(0, x)
            interpreter.invoke()
            assert_array_equal(interpreter.get_tensor(4), dense(x))


@on_linux
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("stateful", [False, True])
def test_a_fork_may_come_while_another_thread_plans_and_runs(stateful):
    model = Model(SHAPES, threads=2, stateful=stateful)
    images = np.random.default_rng(0).uniform(-1, 1, (40, 32, 32, 3))
    wanted = Model(SHAPES)(images)

    def child():
        sys.exit(0 if np.array_equal(model(images), wanted) and Tensor(images).exp().size else 1)

    # More shapes than the model keeps plans for, so that the thread spends its time under the planner's lock.
    with meanwhile(lambda step: model(images[: step % 12 + 1])):
        for _ in range(10):
            process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
            process.start()
            process.join(60)
            assert process.exitcode == 0
