"""Counts the AArch64 instructions of one inference under QEMU, ours and LiteRT's. A stand-in for speed, not a timing.

    python scripts/bench/arm_instructions.py LIBRARY.so MODEL.tflite... [--core NAME]... [--profile]

LIBRARY.so is our C library for aarch64-unknown-linux-gnu. It needs Debian's qemu-user and gcc-aarch64-linux-gnu, and
micromamba. The result is a Markdown table. `--profile` lists our busiest functions instead.
"""

import argparse
import bisect
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from statistics import geometric_mean

HERE = Path(__file__).parent
TOOLS = Path.home() / ".cache/tensorite-ci/arm-python"

# QEMU's name for each core, and the part number by which XNNPACK picks its kernels. Without SVE, `max` is like an N2.
CORES = {
    "cortex-a72": ("cortex-a72", 0xD08),
    "neoverse-n1": ("neoverse-n1", 0xD0C),
    "i8mm": ("max,sve=off,sme=off", 0xD49),
}

# The instructions that ran in each block of code, by its address.
Counts = Counter[int]


def install() -> None:
    if (TOOLS / "wheels").exists():
        return
    conda = ["micromamba", "create", "-qy", "-p", str(TOOLS), "--platform", "linux-aarch64", "-c", "conda-forge"]
    subprocess.run([*conda, "python=3.11", "libstdcxx"], check=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", str(TOOLS / "wheels")]
    platform = ["--python-version", "3.11", "--platform", "manylinux_2_27_aarch64"]
    subprocess.run([*pip, *platform, "ai-edge-litert==2.4.1", "numpy"], check=True)


def describe_processor(root: Path, part: int) -> None:
    """QEMU shows the host's /proc and /sys, except for the files under `root`."""
    files = {f"sys/devices/system/cpu/{name}": "0\n" for name in ("kernel_max", "possible", "present")}
    files["proc/cpuinfo"] = (
        f"processor: 0\nCPU implementer: 0x41\nCPU architecture: 8\nCPU variant: 0x0\nCPU part: {part:#x}\nCPU revision: 0\n"
    )
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    (root / "lib").symlink_to("/usr/aarch64-linux-gnu/lib")


def count(runtime: str, core: str, models: list[str]) -> list[Counts]:
    cpu, part = CORES[core]
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        describe_processor(root, part)
        subprocess.run(["cc", "-shared", "-fPIC", HERE / "arm_count.c", "-o", root / "count.so"], check=True)
        qemu = ["qemu-aarch64", "-cpu", cpu, "-L", folder, "-plugin", f"{root}/count.so", "-d", "plugin"]
        qemu += ["-D", f"{root}/log", "-E", f"PYTHONPATH={TOOLS}/wheels", "-E", "OPENBLAS_NUM_THREADS=1"]
        guest = [f"{TOOLS}/bin/python3.11", f"{HERE}/arm_invoke.py", runtime, *models]
        base = int(subprocess.run([*qemu, *guest], check=True, stdout=subprocess.PIPE).stdout, 16)
        periods = (root / "log").read_text().split("\n\n")[1::2]
    counts: list[Counts] = [Counter() for _ in models]
    for blocks, period in zip(counts, periods, strict=True):
        for address, length, times in (map(int, line.split()) for line in period.splitlines()):
            blocks[address - base] += length * times
    return counts


def print_profile(library: str, title: str, blocks: Counts) -> None:
    listing = subprocess.run(["nm", "-nC", "--defined-only", library], check=True, stdout=subprocess.PIPE, text=True)
    symbols = [line.split(" ", 2) for line in listing.stdout.splitlines() if " $" not in line]
    starts = [int(symbol[0], 16) for symbol in symbols]
    functions: Counts = Counter()
    for address, instructions in blocks.items():
        functions[bisect.bisect(starts, address) - 1] += instructions
    print(f"{title}: {blocks.total() / 1e6:.2f} million")
    for index, instructions in functions.most_common(10):
        name = symbols[index][2] if 0 <= index < len(symbols) - 1 else "other libraries"
        print(f"{instructions / blocks.total():6.1%} {starts[index]:x} {name}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("library", type=lambda path: str(Path(path).resolve()))
    parser.add_argument("models", nargs="+")
    parser.add_argument("--core", action="append", choices=CORES)
    parser.add_argument("--profile", action="store_true")
    args = parser.parse_args()
    install()
    names, cores = [Path(model).stem for model in args.models], args.core or list(CORES)
    ours = {core: count(args.library, core, args.models) for core in cores}
    if args.profile:
        for core in cores:
            for name, blocks in zip(names, ours[core]):
                print_profile(args.library, f"{name} on {core}", blocks)
        return
    pairs = [[(a.total(), b.total()) for a, b in zip(count("litert", core, args.models), ours[core])] for core in cores]
    print(f"| Model | {' | '.join(cores)} |\n|---|{'--:|' * len(cores)}")
    for name, row in zip(names, zip(*pairs)):
        print(f"| {name} | {' | '.join(f'{a / 1e6:.1f} / {b / 1e6:.1f} = {a / b:.2f}' for a, b in row)} |")
    means = (geometric_mean(a / b for a, b in column) for column in pairs)
    print(f"| Geometric mean | {' | '.join(f'{mean:.2f}' for mean in means)} |")


if __name__ == "__main__":
    main()
