"""Holds the casts to their speed targets on one thread. Needs numpy and ml_dtypes.

    cargo build --release -p tensorite-buffer --example cast_speed
    python scripts/bench/cast_speed.py target/release/examples/cast_speed

Each figure is the best of several rounds. The exit status is 1 if a pair misses its target.
"""

import argparse
import itertools
import subprocess
import sys
import timeit
from collections.abc import Callable

import ml_dtypes
import numpy as np

Pair = tuple[str, str]

TYPES = ["uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"]
NARROW_FLOATS = ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"]
PAIRS: list[Pair] = [(a, b) for a, b in itertools.product(TYPES, TYPES) if a != b]
NARROW_PAIRS: list[Pair] = [pair for name in NARROW_FLOATS for pair in (("float32", name), (name, "float32"))]
SMALL = 64 << 10
LARGE = 32 << 20


def ours(binary: str, count: int, pairs: list[Pair]) -> dict[Pair, tuple[float, float]]:
    """The seconds of each cast, and of a copy that moves as many bytes."""
    command = [binary, str(count), *(":".join(pair) for pair in pairs)]
    lines = subprocess.run(command, check=True, capture_output=True, text=True).stdout.splitlines()
    return {(a, b): (float(cast), float(copy)) for a, b, cast, copy in map(str.split, lines)}


def numpy_seconds(pair: Pair) -> float:
    """NumPy's time to cast into an existing array."""
    source_type, target_type = (getattr(ml_dtypes, name, name) for name in pair)
    source = (np.random.default_rng(0).random(SMALL, np.float32) * 100).astype(source_type)
    target = np.zeros(SMALL, target_type)
    return min(timeit.repeat(lambda: np.copyto(target, source, casting="unsafe"), number=1, repeat=50))


def report(title: str, ratios: dict[Pair, float], meets: Callable[[float], bool]) -> bool:
    """Prints a table with a row for each source type, and tells whether every ratio meets the target."""
    names = list(dict.fromkeys(name for pair in ratios for name in pair))
    print(f"\n{title}\n{'':14}" + "".join(f"{name[-8:]:>9}" for name in names))
    for a in names:
        print(f"{a:14}" + "".join(f"{ratios[a, b]:9.2f}" if (a, b) in ratios else " " * 9 for b in names))
    misses = [f"{a} to {b}" for (a, b), ratio in ratios.items() if not meets(ratio)]
    print(f"from {min(ratios.values()):.2f} to {max(ratios.values()):.2f}; misses: {', '.join(misses) or 'none'}")
    return not misses


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", help="the cast_speed example, built for release")
    parser.add_argument("--only", choices=["small", "large"], help="measure only 64K or only 32M elements")
    arguments = parser.parse_args()
    met = True
    if arguments.only != "large":
        for pairs, target in ((PAIRS, 1), (NARROW_PAIRS, 5)):
            speed = {pair: numpy_seconds(pair) / cast for pair, (cast, _) in ours(arguments.binary, SMALL, pairs).items()}
            met &= report(f"64K elements: times as fast as NumPy (target {target})", speed, float(target).__le__)
    if arguments.only != "small":
        cost = {pair: cast / copy for pair, (cast, copy) in ours(arguments.binary, LARGE, PAIRS).items()}
        met &= report("32M elements: time over that of a copy (target 1.3)", cost, lambda ratio: ratio <= 1.3)
    return 0 if met else 1


if __name__ == "__main__":
    sys.exit(main())
