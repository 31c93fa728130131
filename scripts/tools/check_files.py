"""Checks `tensorite convert` against NumPy, ml_dtypes, pandas and the safetensors package.

    python scripts/tools/check_files.py target/release/tensorite [--nd4j FOLDER] [--stream-gib 4]
"""

import argparse
import csv
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Literal

import ml_dtypes
import numpy as np
import pandas as pd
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


def check_pandas(binary: str, folder: Path) -> None:
    """Each table that pandas writes gives its values, or an error that names the line. Its defaults give the values."""
    source, target, read, refused = folder / "in.csv", folder / "out.npy", 0, 0
    dialects = [{}, {"sep": ";", "decimal": ","}, {"sep": "\t"}, {"na_rep": "NA"}, {"quoting": csv.QUOTE_ALL}]
    layouts = [{}, {"index": False}, {"index": False, "header": False}]
    indices = [None, [7, 3, 5, 1], list("wxyz"), pd.date_range("2024-01-01 09:00", periods=4)]
    gaps: list[Any] = [np.s_[:0], np.s_[0, 0], np.s_[2, -1], np.s_[1]]
    for width, named, gap, dialect, layout in itertools.product([1, 3], [True, False], gaps, dialects, layouts):
        values = sample("float64", (4, width))
        values[gap] = np.nan
        # Without a heading, a column of decimal commas is also two columns of integers.
        if width == 1 and "decimal" in dialect and layout and not (named and "header" not in layout):
            continue
        for index in indices[: 1 if layout else None]:
            pd.DataFrame(values, index, list("abc")[:width] if named else None).to_csv(source, **dialect, **layout)
            outcome = subprocess.run([binary, "convert", source, target], capture_output=True, text=True, check=False)
            if outcome.returncode == 0:
                expect(np.load(target), values[:, 0] if width == 1 else values, source.read_text())
                read += 1
            elif ": line " in outcome.stderr and (layout or (index is indices[1] and not named)):
                refused += 1
            else:
                sys.exit(source.read_text() + outcome.stderr)
    print(f"pandas: {read} tables came back exactly, and {refused} doubtful ones were refused")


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
        check_pandas(arguments.binary, folder)
        check_safetensors(arguments.binary, folder)
        if arguments.nd4j:
            check_nd4j(arguments.binary, folder, arguments.nd4j)
        if arguments.stream_gib:
            check_streaming(arguments.binary, folder, arguments.stream_gib)


if __name__ == "__main__":
    main()
