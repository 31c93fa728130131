"""Checks `tensorite convert` against NumPy, ml_dtypes and the safetensors package.

    python scripts/tools/check_files.py target/release/tensorite [--nd4j FOLDER] [--stream-gib 4]
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Literal

import ml_dtypes
import numpy as np
import safetensors
from safetensors.numpy import load_file, save_file

TYPES = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64"]
TYPES += ["float16", "float32", "float64", "complex64", "complex128"]
SHAPES = [(), (0, 3), (5,), (2, 3, 4)]
MOST_MEMORY = 300e6


def convert(binary: str, *words: str | Path) -> None:
    subprocess.run([binary, "convert", *words], check=True)


def expect(actual: np.ndarray, expected: np.ndarray, what: str) -> None:
    """Fails unless the two have the same type, shape and bits."""
    expected = expected.astype(expected.dtype.newbyteorder("="))
    if (actual.dtype, actual.shape, actual.tobytes()) != (expected.dtype, expected.shape, expected.tobytes()):
        sys.exit(f"{what}: got {actual!r}, expected {expected!r}")


def sample(dtype: str, shape: tuple[int, ...]) -> np.ndarray:
    random = np.random.default_rng(0)
    values = random.uniform(0, 100, shape) + (1j * random.uniform(0, 100, shape) if "complex" in dtype else 0)
    return np.asarray(values > 50 if dtype == "bool" else values).astype(dtype)


def check_numpy(binary: str, folder: Path) -> None:
    orders: list[Literal["C", "F"]] = ["C", "F"]
    ends: list[Literal["little", "big"]] = ["little", "big"]
    arrays = {
        f"{dtype}/{len(shape)}/{order}{end}": sample(dtype, shape).astype(np.dtype(dtype).newbyteorder(end), order)
        for dtype, shape, order, end in itertools.product(TYPES, SHAPES, orders, ends)
    }
    arrays["bytes"] = np.array([[b"ab", b""], [b"c", b"\xff"]], order="F")
    np.savez_compressed(folder / "in.npz", allow_pickle=False, **arrays)
    convert(binary, folder / "in.npz", folder / "out.npz")
    with np.load(folder / "out.npz") as written:
        for name, array in arrays.items():
            expect(written[name], array, name)
    for name in ["int16/3/Fbig", "complex64/3/Cbig", "float64/0/Clittle", "bool/2/Flittle"]:
        np.save(folder / "in.npy", arrays[name])
        convert(binary, folder / "in.npy", folder / "out.npy")
        expect(np.load(folder / "out.npy"), arrays[name], name)
    table = np.random.default_rng(0).normal(size=(4, 3))
    np.savetxt(folder / "in.csv", table, header="a b c")
    convert(binary, folder / "in.csv", folder / "out.csv")
    expect(np.loadtxt(folder / "out.csv", delimiter=","), table, "csv")
    print(f"NumPy: {len(arrays)} arrays and a table came back exactly")


def check_safetensors(binary: str, folder: Path) -> None:
    source, target = folder / "in.safetensors", folder / "out.safetensors"
    arrays = {f"{dtype}.{len(shape)}": sample(dtype, shape) for dtype in TYPES[:-1] for shape in SHAPES}
    save_file(arrays, source, metadata={"format": "pt"})
    convert(binary, source, target)
    written = load_file(target)
    for name, array in arrays.items():
        expect(written[name], array, name)
    with safetensors.safe_open(target, "numpy") as opened:
        if opened.metadata() != {"format": "pt"}:
            sys.exit("the metadata was lost")

    reals = np.random.default_rng(0).integers(0, 1 << 32, 200_000, np.uint32).view(np.float32)
    reals = reals[~np.isnan(reals)]
    save_file({"x": reals}, source)
    for name in ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2"]:
        convert(binary, source, target, "--dtype", name, "--mode", "saturate")
        [(_, stored)] = safetensors.deserialize(target.read_bytes())
        with np.errstate(over="ignore"):
            expected = reals.astype(getattr(ml_dtypes, name, name))
        expect(np.frombuffer(stored["data"], expected.dtype), expected, name)
    print(f"safetensors: {len(arrays)} tensors came back exactly, and narrow floats match ml_dtypes")


def check_nd4j(binary: str, folder: Path, samples: Path) -> None:
    files = sorted(samples.glob("*.bin"))
    if not files:
        sys.exit(f"{samples} has no .bin files")
    for file in files:
        convert(binary, file, folder / "again.bin")
        for source in (file, folder / "again.bin"):
            convert(binary, source, folder / "out.npy")
            expect(np.load(folder / "out.npy"), np.load(file.with_suffix(".npy")), file.name)
    print(f"ND4J: {len(files)} files equal their .npy, also after being written again")


def check_streaming(binary: str, folder: Path, gib: int) -> None:
    """The input is one tensor in a sparse file: all zeros but for its last element."""
    source, target, size = folder / "large.safetensors", folder / "half.safetensors", gib << 30
    header = json.dumps({"w": {"dtype": "F32", "shape": [size // 4], "data_offsets": [0, size]}}).encode()
    with source.open("wb") as file:
        file.write(len(header).to_bytes(8, "little") + header)
        file.seek(size - 4, os.SEEK_CUR)
        file.write(np.float32(1.5).tobytes())
    start = time.monotonic()
    child = subprocess.Popen([binary, "convert", source, target, "--dtype", "bfloat16"])
    # The figure can only overstate: a child's peak starts from that of the process that forked it.
    _, status, usage = os.wait4(child.pid, 0)
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"streaming: {gib} GiB in {time.monotonic() - start:.1f} s, at most {peak / 1e6:.0f} MB resident")
    if status or peak > MOST_MEMORY:
        sys.exit("the conversion failed or took too much memory")
    last = np.fromfile(target, ml_dtypes.bfloat16, offset=target.stat().st_size - 4)
    expect(last, np.array([0, 1.5], ml_dtypes.bfloat16), "the last elements")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("binary", help="the tensorite command")
    parser.add_argument("--nd4j", type=Path, help="a folder of .bin files, each with its right value as .npy")
    parser.add_argument("--stream-gib", type=int, help="also convert a safetensors file of this size")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        check_numpy(arguments.binary, folder)
        check_safetensors(arguments.binary, folder)
        if arguments.nd4j:
            check_nd4j(arguments.binary, folder, arguments.nd4j)
        if arguments.stream_gib:
            check_streaming(arguments.binary, folder, arguments.stream_gib)


if __name__ == "__main__":
    main()
