"""Races our GPU back end against LiteRT's WebGPU accelerator, both in float32, and against our CPU.

    pip install ai-edge-litert numpy
    cargo build --release --features tensorite-cli/gpu
    python scripts/bench/race_gpu.py MODEL.tflite...

Each time runs from inputs in the host's memory to outputs there. The three take turns, as in race.py. The result is a
Markdown table. Times from a software device say nothing of a real one.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean, median

import numpy as np
from ai_edge_litert.compiled_model import CompiledModel, GpuOptions, HardwareAccelerator, Options
from race import Turn, answer, write_inputs


def litert_turn(model: str, seconds: float, files: list[str]) -> Turn:
    inputs, start = [np.load(file) for file in files], time.perf_counter()
    accelerators = HardwareAccelerator.GPU | HardwareAccelerator.CPU
    compiled = CompiledModel.from_file(model, options=Options(accelerators, gpu_options=GpuOptions(enforce_f32=True)))
    sources, results = compiled.create_input_buffers(0), compiled.create_output_buffers(0)
    details = [result.get_tensor_details() for result in results]

    def run() -> float:
        before = time.perf_counter()
        for source, values in zip(sources, inputs, strict=True):
            source.write(values)
        compiled.run_by_index(0, sources, results)
        for result, detail in zip(results, details):
            result.read(int(np.prod(detail["shape"])), np.dtype(detail["dtype"]).type)
        return time.perf_counter() - before

    run()
    first, times = time.perf_counter() - start, [run()]
    while sum(times) < seconds:
        times.append(run())
    return {"median_ms": median(times) * 1e3, "load_ms": 0, "first_run_ms": first * 1e3}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--binary", default="target/release/tensorite")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=0.5, help="length of one turn")
    parser.add_argument("--litert", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.litert:
        model, *files = map(str, args.models)
        print(json.dumps(litert_turn(model, args.seconds, files)))
        return
    print("| Model | LiteRT ms | Ours ms | Ratio | Our CPU ms | Start-up ms | On the GPU |\n|---|" + "--:|" * 6)
    ratios = []
    for path in args.models:
        with tempfile.TemporaryDirectory() as folder:
            shared = [path, *write_inputs(path, 1, Path(folder)), "--seconds", args.seconds]
            sides = [[sys.executable, __file__, "--litert", *shared]]
            sides += [[args.binary, "bench", *shared, "--json", "--device", device] for device in ("gpu", "cpu")]
            theirs, ours, cpu = zip(*([answer(*side) for side in sides] for _ in range(args.rounds)))
        ratios.append(median(a["median_ms"] / b["median_ms"] for a, b in zip(theirs, ours)))
        a, b, c = (f"{median(turn['median_ms'] for turn in side):.3f}" for side in (theirs, ours, cpu))
        starts = (f"{median(turn['load_ms'] + turn['first_run_ms'] for turn in side):.0f}" for side in (theirs, ours))
        cells = [path.stem, a, b, f"{ratios[-1]:.2f}x", c, " / ".join(starts), f"{ours[0]['gpu_share']:.0%}"]
        print(f"| {' | '.join(cells)} |", flush=True)
    print(f"\nGeometric mean: {geometric_mean(ratios):.2f}x, on {ours[0]['adapter']}")


if __name__ == "__main__":
    main()
