"""Races LiteRT through Python on both sides, and sets the speed-ups beside those of the tensorite command.

    python bindings/python/bench/race.py [MODEL or TAG]...

It needs the corpus beside the checkout, a release build of the command, and the environment that `check` makes.
"""

import argparse
import json
import subprocess
import time
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import geometric_mean, median
from types import ModuleType

import numpy as np
from ai_edge_litert import interpreter as litert

from tensorite import lite

ROOT = Path(__file__).resolve().parents[3]


class Racer:
    """One library's interpreter, with its inputs in place."""

    def __init__(self, module: ModuleType, path: str, files: Sequence[str], threads: int) -> None:
        self.interpreter = module.Interpreter(path, num_threads=threads)
        details = self.interpreter.get_input_details()
        self.inputs = [(it["index"], np.load(file)) for it, file in zip(details, files, strict=True)]
        self.outputs = [it["index"] for it in self.interpreter.get_output_details()]
        for index, value in self.inputs:
            self.interpreter.resize_tensor_input(index, value.shape)
        self.interpreter.allocate_tensors()
        self.whole()

    def whole(self) -> None:
        for index, value in self.inputs:
            self.interpreter.set_tensor(index, value)
        self.interpreter.invoke()
        for index in self.outputs:
            self.interpreter.get_tensor(index)


def corpus(names: Sequence[str]) -> list[list[str]]:
    """The name, path and input files of each model."""
    shown = subprocess.check_output([str(ROOT.parent / "shared/corpus/corpus"), "show", *names], text=True)
    return [line.split() for line in shown.splitlines()]


def median_ms(call: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 5 or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return median(times) * 1e3


def race(path: str, files: Sequence[str], options: argparse.Namespace) -> list[float]:
    """LiteRT's and our milliseconds, then the speed-ups of the command, of `invoke`, and of it with the copies."""
    theirs, ours = (Racer(module, path, files, options.threads) for module in (litert, lite))
    command = [str(ROOT / "target/release/tensorite"), "bench", path, *files, "--json"]
    command += ["--threads", str(options.threads), "--seconds", str(options.seconds)]
    rounds = []
    for _ in range(options.rounds):
        calls = theirs.whole, ours.whole, ours.interpreter.invoke, theirs.interpreter.invoke
        their_whole, our_whole, our_invoke, their_invoke = (median_ms(call, options.seconds) for call in calls)
        native = json.loads(subprocess.check_output(command))["median_ms"]
        rounds.append(
            [their_invoke, our_invoke, their_invoke / native, their_invoke / our_invoke, their_whole / our_whole]
        )
    return [median(column) for column in zip(*rounds, strict=True)]


def print_call_costs(name: str, path: str, files: Sequence[str]) -> None:
    racers = [Racer(module, path, files, 1) for module in (litert, lite)]
    scopes = [{"it": r.interpreter, "i": r.inputs[0][0], "x": r.inputs[0][1], "o": r.outputs[0]} for r in racers]
    calls = {"set_tensor": "it.set_tensor(i, x)", "invoke": "it.invoke()", "get_tensor": "it.get_tensor(o)"}
    print(f"\n{name:28}{'LiteRT us':>11}{'ours us':>11}{'speed-up':>11}")
    for label, code in (calls | {"all three": "; ".join(calls.values())}).items():
        rounds = [[timeit.timeit(code, number=1000, globals=scope) * 1e3 for scope in scopes] for _ in range(15)]
        theirs, ours = (median(column) for column in zip(*rounds, strict=True))
        print(f"{label:28}{theirs:11.2f}{ours:11.2f}{theirs / ours:10.2f}x")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", default=["race-f32", "race-int8"])
    parser.add_argument("--calls", default="tiny_ad_i8", help="the model on which single calls are timed")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--seconds", type=float, default=0.08, help="the length of one timing")
    options = parser.parse_args()

    headings = ["LiteRT ms", "ours ms", "command", "invoke", "with copies"]
    print(f"{'model':28}" + "".join(f"{heading:>12}" for heading in headings) + f"{'kept':>8}")
    speedups = []

    def print_row(label: str, times: Sequence[float], ratios: Sequence[float]) -> None:
        cells = "".join(f"{ms:12.3f}" for ms in times).ljust(24) + "".join(f"{ratio:11.2f}x" for ratio in ratios)
        print(f"{label:28}{cells}{ratios[1] / ratios[0]:8.0%}", flush=True)

    for name, path, *files in corpus(options.names):
        figures = race(path, files, options)
        speedups.append(figures[2:])
        print_row(name, figures[:2], figures[2:])
    print_row("geometric mean", [], [geometric_mean(column) for column in zip(*speedups, strict=True)])
    for name, path, *files in corpus([options.calls]):
        print_call_costs(name, path, files)


if __name__ == "__main__":
    main()
