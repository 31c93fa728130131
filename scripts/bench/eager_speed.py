"""Holds eager tensor ops to their speed targets on one thread. Needs numpy.

    cargo build --release -p tensorite --example eager_speed
    OPENBLAS_NUM_THREADS=1 python scripts/bench/eager_speed.py target/release/examples/eager_speed

Both sides take turns, and each figure is the best of all rounds. The exit status is 1 if a case misses its target.
"""

import argparse
import os
import subprocess
import sys
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

SIDE = 1024
SMALL = ["add", "mul by a number", "relu", "exp", "to_int", "reshape", "sum"]
a, b = np.random.default_rng(0).uniform(0.1, 2, (2, SIDE, SIDE)).astype(np.float32)
wide_a, wide_b = a.astype(np.float64), b.astype(np.float64)


def softmax() -> np.ndarray:
    powers: np.ndarray = np.exp(a - a.max(1, keepdims=True))
    powers /= powers.sum(1, keepdims=True)
    return powers


NUMPY: dict[str, Callable[[], Any]] = {
    "add": lambda: a + b,
    "add a row": lambda: a + b[0],
    "mul by a number": lambda: a * 2,
    "div": lambda: a / b,
    "less": lambda: a < b,
    "relu": lambda: np.maximum(a, 0),
    "sqrt": lambda: np.sqrt(a),
    "exp": lambda: np.exp(a),
    "log": lambda: np.log(a),
    "tanh": lambda: np.tanh(a),
    "sin": lambda: np.sin(a),
    "sum of all": a.sum,
    "sum of columns": lambda: a.sum(0),
    "sum of rows": lambda: a.sum(1),
    "max of columns": lambda: a.max(0),
    "max of rows": lambda: a.max(1),
    "arg_max of rows": lambda: a.argmax(1),
    "transpose": lambda: np.ascontiguousarray(a.T),
    "softmax": softmax,
    "sort of all": lambda: np.sort(a, None),
    "sort of rows": lambda: np.sort(a, 1),
    "arg_sort of all": lambda: np.argsort(a, None),
    "variance of all": a.var,
    "f64 add": lambda: wide_a + wide_b,
    "f64 exp": lambda: np.exp(wide_a),
    "f64 log": lambda: np.log(wide_a),
    "f64 sum of rows": lambda: wide_a.sum(1),
    "f64 sort of all": lambda: np.sort(wide_a, None),
    "f64 mat_mul": lambda: wide_a @ wide_b,
    "f64 times a column": lambda: wide_a @ wide_b[0],
}


def report(name: str, figures: str, met: bool) -> bool:
    print(f"  {name:20}{figures}{'' if met else '   MISSED'}")
    return met


def measure(ours: Callable[[str], float], rounds: int) -> bool:
    def race(*sides: Callable[[], float]) -> list[float]:
        return [min(times) for times in zip(*([side() for side in sides] for _ in range(rounds)), strict=True)]

    def numpy(name: str) -> float:
        return min(timeit.repeat(NUMPY[name], number=1, repeat=10))

    met = True
    print("4 elements (target: under 300 ns)")
    for name in SMALL:
        (seconds,) = race(partial(ours, f"small {name}"))
        met &= report(name, f"{seconds * 1e9:7.0f} ns", seconds < 300e-9)
    print(f"{SIDE}x{SIDE}, float32 unless named: ours, NumPy {np.__version__}, speed-up (target: 1 or more)")
    for name in NUMPY:
        own, other = race(partial(ours, name), partial(numpy, name))
        met &= report(name, f"{own * 1e6:7.0f} us {other * 1e6:7.0f} us {other / own:6.2f}x", own <= other)
    print("Against multiply-adds in registers (target: 80% or more)")
    own, peak = race(partial(ours, "mat_mul"), partial(ours, "peak"))
    gflop = 2 * SIDE**3 / 1e9
    return met & report("mat_mul", f"{gflop / own:7.1f} of {gflop / peak:.1f} GFLOP/s, {peak / own:.0%}", peak / own >= 0.8)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", help="the eager_speed example, built for release")
    parser.add_argument("--rounds", type=int, default=5, help="turns for each side (default 5)")
    arguments = parser.parse_args()
    environment = os.environ | {"TENSORITE_THREADS": "1"}
    with subprocess.Popen(arguments.binary, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, env=environment) as child:

        def ours(name: str) -> float:
            assert child.stdin and child.stdout
            print(name, file=child.stdin, flush=True)
            return float(child.stdout.readline())

        return 0 if measure(ours, arguments.rounds) else 1


if __name__ == "__main__":
    sys.exit(main())
