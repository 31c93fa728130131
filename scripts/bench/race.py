"""Races the tensorite command against LiteRT with XNNPACK on any .tflite files.

    pip install ai-edge-litert numpy
    python scripts/bench/race.py MODEL.tflite... [--threads N] [--batch N] [--chart OUT.svg]

Both sides get the same seeded inputs. They take turns, each turn in a new process, and the ratio is the median
over the turns, so a noisy machine slows both alike. The result is a Markdown table.
"""

import argparse
import html
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
from ai_edge_litert.interpreter import Interpreter

Turn = dict[str, float]


@dataclass
class Result:
    name: str
    theirs: Turn
    ours: Turn
    ratio: float


def status_bytes(field: str) -> int:
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if line.startswith(field))
    return int(line.split()[1]) * 1024


def litert_turn(model: str, threads: int, seconds: float, files: list[str]) -> Turn:
    """Measures as `tensorite bench --json` does, and answers under the same keys."""
    inputs = [np.load(file) for file in files]
    resident, start = status_bytes("VmRSS"), time.perf_counter()
    interpreter = Interpreter(model, num_threads=threads)
    details = interpreter.get_input_details()
    for detail, value in zip(details, inputs):
        if tuple(detail["shape"]) != value.shape:
            interpreter.resize_tensor_input(detail["index"], value.shape)
    interpreter.allocate_tensors()
    for detail, value in zip(details, inputs):
        interpreter.set_tensor(detail["index"], value)
    interpreter.invoke()
    first = time.perf_counter() - start
    added = status_bytes("VmHWM") - resident
    times: list[float] = []
    end = time.perf_counter() + seconds
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        interpreter.invoke()
        times.append(time.perf_counter() - start)
    return {"median_ms": median(times) * 1e3, "load_ms": 0, "first_run_ms": first * 1e3, "added_memory_bytes": added}


def write_inputs(model: Path, batch: int, folder: Path) -> list[str]:
    random, files = np.random.default_rng(1), []
    for index, detail in enumerate(Interpreter(str(model)).get_input_details()):
        shape, dtype = detail["shape"].tolist(), np.dtype(detail["dtype"])
        if shape:
            shape[0] *= batch
        # Wide integers may be indices, so they stay small.
        high = 1 if dtype.kind == "f" else 256 if dtype.itemsize == 1 else 2
        values = random.uniform(0, high, shape)
        files.append(str(folder / f"{index}.npy"))
        np.save(files[-1], (values if dtype.kind == "f" else values.astype(np.int64)).astype(dtype))
    return files


def answer(*command: object) -> Turn:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)
    return dict(json.loads(done.stdout))


def race(model: Path, args: argparse.Namespace) -> Result:
    with tempfile.TemporaryDirectory() as folder:
        files = write_inputs(model, args.batch, Path(folder))
        shared = [model, *files, "--threads", args.threads, "--seconds", args.seconds]
        turns = [
            (answer(sys.executable, __file__, "--litert", *shared), answer(args.binary, "bench", *shared, "--json"))
            for _ in range(args.rounds)
        ]

    def typical(side: tuple[Turn, ...]) -> Turn:
        keys = {"median_ms", "added_memory_bytes", "multiply_adds"} & side[0].keys()
        start = median(turn["load_ms"] + turn["first_run_ms"] for turn in side)
        return {key: median(turn[key] for turn in side) for key in keys} | {"start_ms": start}

    theirs, ours = map(typical, zip(*turns))
    return Result(model.stem, theirs, ours, median(a["median_ms"] / b["median_ms"] for a, b in turns))


def row(result: Result, peak: float | None) -> str:
    theirs, ours = result.theirs, result.ours
    share = f"{2e-6 * ours['multiply_adds'] / ours['median_ms'] / peak:.0%}" if peak else ""
    cells = [
        result.name,
        f"{theirs['median_ms']:.3f}",
        f"{ours['median_ms']:.3f}",
        f"{result.ratio:.2f}x",
        share,
        f"{theirs['start_ms']:.1f} / {ours['start_ms']:.1f}",
        f"{theirs['added_memory_bytes'] / 1e6:.1f} / {ours['added_memory_bytes'] / 1e6:.1f}",
    ]
    return f"| {' | '.join(cells)} |"


def chart(results: list[Result]) -> str:
    """Bars on a logarithmic axis, from the line where both are equally fast."""
    left, doubling, step = 260, 90, 18
    height = step * (len(results) + 2)
    parts = [f'<rect width="760" height="{height}" fill="white"/>']
    for ratio in (1, 2, 4, 8, 16):
        x = left + doubling * np.log2(ratio)
        parts.append(f'<path d="M{x} {step}V{height}" stroke="#ccc"/><text x="{x - 6}" y="12">{ratio}x</text>')
    for index, result in enumerate(sorted(results, key=lambda result: -result.ratio)):
        y, width = step * (index + 2), doubling * float(np.log2(result.ratio))
        colour = "#2a7ab0" if width >= 0 else "#c0392b"
        parts.append(
            f'<text x="4" y="{y}">{html.escape(result.name)}</text>'
            f'<rect x="{left + min(width, 0):.0f}" y="{y - 11}" width="{abs(width):.0f}" height="13" fill="{colour}"/>'
            f'<text x="{left + max(width, 0) + 4:.0f}" y="{y}">{result.ratio:.2f}</text>'
        )
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="760" height="{height}" font-family="sans-serif"'
    return "\n".join([opening + ' font-size="12">', *parts, "</svg>\n"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--binary", default="target/release/tensorite")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--batch", type=int, default=1, help="multiplies the first axis of every input")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.3, help="length of one turn")
    parser.add_argument("--peak", type=float, help="GFLOP/s that the gemm_speed example reports, for the share column")
    parser.add_argument("--chart", type=Path, help="also draw the ratios to this SVG file")
    parser.add_argument("--litert", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.litert:
        model, *files = map(str, args.models)
        print(json.dumps(litert_turn(model, args.threads, args.seconds, files)))
        return
    print("| Model | LiteRT ms | Ours ms | Ratio | Share of peak | Start-up ms | Memory MB |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    results = []
    for model in args.models:
        results.append(race(model, args))
        print(row(results[-1], args.peak), flush=True)
    print(f"\nGeometric mean: {geometric_mean(result.ratio for result in results):.2f}x")
    if args.chart:
        args.chart.write_text(chart(results))


if __name__ == "__main__":
    main()
