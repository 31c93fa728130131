"""Damages real models and runs the command on each, under a memory cap and a deadline. It must exit with 0 or 1.

    ../shared/corpus/corpus show | python scripts/tools/mutate_models.py --count 10000

Each line of input is a name, a model's path and its input arguments. A mutant is decided by its name and number, and
one that fails is kept in the --keep folder. Needs a Unix.
"""

import argparse
import json
import random
import re
import shlex
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

ODD_NUMBERS = [0, 1, 2, 3, 5, 8, 127, 255, 1000, 1 << 16, 1 << 24, (1 << 31) - 1, -1, -2, -(1 << 31)]
# Shorter buffers hold shapes, axes and paddings rather than weights.
STRUCTURAL_BYTES = 64


def odd_number(old: int, rng: random.Random) -> int:
    return rng.choice([old + 1, old - 1, 2 * old, old // 2] if rng.random() < 0.4 else ODD_NUMBERS)


class Tflite:
    def __init__(self, path: Path) -> None:
        self.data = path.read_bytes()
        self.size = len(self.data)
        weights = {at for span in self.buffers() if len(span) > STRUCTURAL_BYTES for at in span[::4]}
        words = [at for at in range(0, self.size - 3, 4) if at not in weights]
        # Small numbers are sizes, indices, codes and options. Most others are offsets, scales and names.
        self.places = [words, [at for at in words if -2 <= self.word(at) <= 2048]]

    def word(self, at: int) -> int:
        return int(struct.unpack_from("<i", self.data, at)[0])

    def vector(self, table: int, field: int) -> tuple[int, int]:
        """The start and the length of a vector in a FlatBuffer table."""
        layout = table - self.word(table)
        size, offset = (struct.unpack_from("<H", self.data, layout + at)[0] for at in (0, 4 + 2 * field))
        if 4 + 2 * field >= size or offset == 0:
            return 0, 0
        header = table + offset + self.word(table + offset)
        return header + 4, self.word(header)

    def buffers(self) -> Iterator[range]:
        first, count = self.vector(self.word(0), 4)
        for at in range(first, first + 4 * count, 4):
            start, length = self.vector(at + self.word(at), 0)
            yield range(start, start + length)

    def write_mutant(self, folder: Path, rng: random.Random) -> Path:
        data = bytearray(self.data)
        for _ in range(rng.choice([1, 1, 1, 2, 4])):
            if rng.random() < 0.25:
                data[rng.choice(self.places[0]) + rng.randrange(4)] = rng.randrange(256)
            else:
                at = rng.choice(self.places[1])
                struct.pack_into("<I", data, at, odd_number(self.word(at), rng) % (1 << 32))
        (folder / "model.tflite").write_bytes(data[: rng.randrange(self.size)] if rng.random() < 0.02 else data)
        return folder / "model.tflite"


def members(value: Any) -> Iterator[tuple[Any, Any]]:
    """Each list or object in some JSON, once with each of its keys."""
    for key in range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ():
        yield value, key
        yield from members(value[key])


class Tfjs:
    def __init__(self, path: Path) -> None:
        self.json = json.loads(path.read_bytes())
        self.shards = {name: path.parent / name for group in self.json["weightsManifest"] for name in group["paths"]}
        self.size = path.stat().st_size + sum(shard.stat().st_size for shard in self.shards.values())
        everything = list(members(self.json))
        self.places = [
            everything,
            [(owner, key) for owner, key in everything if re.fullmatch(r"-?\d+", str(owner[key])[:30])],
        ]

    def replacement(self, old: Any, key: Any, rng: random.Random) -> Any:
        if re.fullmatch(r"-?\d+", str(old)[:30]):
            return type(old)(odd_number(int(old), rng))
        if isinstance(old, list) and old and rng.random() < 0.7:
            return old[1:] if rng.random() < 0.5 else [*old, rng.choice(old)]
        # Another value under the same key is likely to make sense here: an op, a name, a shape.
        kin = [owner[other] for owner, other in self.places[0] if other == key]
        return json.loads(json.dumps(rng.choice(kin if rng.random() < 0.8 else [None, "", [], {}, True, 0.5])))

    def write_mutant(self, folder: Path, rng: random.Random) -> Path:
        damaged = rng.choice(sorted(self.shards)) if rng.random() < 0.1 else None
        for name, source in self.shards.items():
            if name != damaged:
                shutil.copyfile(source, folder / name)
                continue
            data = bytearray(source.read_bytes())
            small = [at for at in range(0, min(len(data) - 3, 1 << 18), 4) if data[at + 1 : at + 4] == b"\0\0\0"]
            for at in rng.sample(small, min(len(small), 4)):
                struct.pack_into("<i", data, at, rng.choice(ODD_NUMBERS))
            (folder / name).write_bytes(data if small and rng.random() < 0.8 else data[: rng.randrange(len(data))])
        places = [rng.choice(rng.choice(self.places)) for _ in range(0 if damaged else rng.choice([1, 1, 1, 2, 4]))]
        originals = [owner[key] for owner, key in places]
        for (owner, key), old in zip(places, originals, strict=True):
            owner[key] = self.replacement(old, key, rng)
        text = json.dumps(self.json)
        for (owner, key), old in zip(places, originals, strict=True):
            owner[key] = old
        (folder / "model.json").write_text(text[: rng.randrange(len(text))] if rng.random() < 0.02 else text)
        return folder / "model.json"


def outcome_of(line: list[str], options: argparse.Namespace) -> tuple[str, str]:
    """How a command ended, and what it said."""
    capped = ["sh", "-c", f'ulimit -v {options.memory << 10} && exec "$@"', "sh", *line]
    try:
        ended = subprocess.run(capped, capture_output=True, timeout=options.timeout + 60, check=False)
    except subprocess.TimeoutExpired:
        return "FAILED: outlived its deadline", ""
    said = ended.stderr.decode(errors="replace")
    if ended.returncode == 0:
        return "exit 0", said
    if ended.returncode != 1 or "error: " not in said or "panicked" in said:
        return f"FAILED: exit {ended.returncode}", said
    cause = next((cause for cause in ("--timeout", "--max-memory", "out of memory") if cause in said), "refused")
    return f"exit 1, {cause}", said


def try_mutants(options: argparse.Namespace, listing: list[str], model: Tflite | Tfjs, count: int) -> Counter[str]:
    (name, _, *inputs), tally = listing, Counter[str]()
    for number in range(options.first, options.first + count):
        rng = random.Random(f"{name} {number}")
        with tempfile.TemporaryDirectory() as folder:
            mutant = str(model.write_mutant(Path(folder), rng))
            # Without files, inputs take the shapes that the mutant declares.
            run = ["run", mutant, *(inputs if rng.random() < 0.7 else ["--zeros"]), "-o", f"{folder}/out.npz"]
            words = [*(run if rng.random() < 0.9 else ["inspect", mutant]), "--timeout", str(options.timeout)]
            outcome, said = outcome_of([options.command, *words], options)
            if outcome.startswith("FAILED"):
                kept = shutil.copytree(folder, options.keep / f"{name}-{number}", dirs_exist_ok=True)
                print(outcome, shlex.join(words).replace(folder, str(kept)), said[:500], sep="\n    ")
        tally[outcome] += 1
    print(f"{name}: {count} mutants, {tally['exit 0']} with exit 0", flush=True)
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--first", type=int, default=0, help="the number of each model's first mutant")
    parser.add_argument("--memory", type=int, default=1024, help="the cap on address space, in MiB")
    parser.add_argument("--timeout", type=float, default=2)
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--command", default="target/release/tensorite")
    parser.add_argument("--keep", type=Path, default=Path("target/mutants"))
    options, started = parser.parse_args(), time.monotonic()
    listed = [shlex.split(line) for line in sys.stdin]
    models = [(Tflite if path.endswith(".tflite") else Tfjs)(Path(path)) for _, path, *_ in listed]
    # Small models run sooner, so they get more of the mutants.
    shares = [max(model.size, 100_000) ** -0.5 for model in models]
    edges = [round(options.count * sum(shares[:end]) / sum(shares)) for end in range(len(shares) + 1)]
    counts = [end - start for start, end in pairwise(edges)]
    with ThreadPoolExecutor(options.jobs) as pool:
        tally = sum(pool.map(partial(try_mutants, options), listed, models, counts), Counter[str]())
    print(f"{tally.total()} mutants of {len(models)} models in {time.monotonic() - started:.0f} s")
    print(*(f"{count:7} {outcome}" for outcome, count in sorted(tally.items())), sep="\n")
    return int(any(outcome.startswith("FAILED") for outcome in tally))


if __name__ == "__main__":
    sys.exit(main())
