"""Fills fuzz/corpus/TARGET from the project's own test models, and with small files. Needs NumPy and Pillow."""

import base64
import gzip
import io
import json
import struct
import wave
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

ROOT = Path(__file__).resolve().parent.parent
LARGEST = 16 << 10
GRID = np.arange(12).reshape(2, 3, 2)
TABLES = ["1,2\n3,4\n", "a;b\r\n1,5;-2e3\r\n", '"x"\t"y"\ntrue\tnan\n', "# note\n1 2  3\n"]


def cases(crate: str) -> Iterator[dict[str, Any]]:
    for path in sorted(ROOT.glob(f"crates/{crate}/tests/fixtures/*.jsonl.gz")):
        with gzip.open(path) as lines:
            yield from (case for case in map(json.loads, lines) if "model" in case)


def models() -> Iterator[tuple[str, bytes]]:
    yield from (("tflite", bytes.fromhex(case["model"])) for case in cases("tflite"))
    yield from (("tflite", path.read_bytes()) for path in sorted(ROOT.glob("crates/tensorite/tests/models/*.tflite")))
    yield from (("bundle", path.read_bytes()) for path in sorted(ROOT.glob("crates/chat/tests/models/*.litertlm")))
    yield "bundle", (ROOT / "crates/tensorite/tests/models/pair.task").read_bytes()
    record = {"stride": 32, "task": "pose", "names": {0: "a"}, "kpt_shape": [2, 3], "args": {"nms": False}}
    for text in json.dumps(record), str(record):
        file = io.BytesIO((ROOT / "crates/tensorite/tests/models/anchors.tflite").read_bytes())
        with zipfile.ZipFile(file, "a") as archive:
            archive.writestr("metadata.json", text)
        yield "tflite", file.getvalue()
    for case in cases("tfjs"):
        yield (
            "tfjs",
            json.dumps(case["model"], separators=(",", ":")).encode() + b"\0" + base64.b64decode(case["weights"]),
        )


def saved(save: Callable[..., None], *arrays: np.ndarray) -> bytes:
    file = io.BytesIO()
    save(file, *arrays)
    return file.getvalue()


def numpy_files() -> Iterator[tuple[str, bytes]]:
    codes = ["?", "i1", "u1", "<u2", ">i4", "<i4", "<i8", "<f2", "<f4", ">f8", "<c8", "S3", "<U2"]
    arrays = [GRID.astype(code) for code in codes]
    for array in [*arrays, np.asfortranarray(arrays[8]), np.zeros((0, 3), "f4"), np.array(1, "f4")]:
        yield "npy", saved(np.save, array)
        yield from (("npz", saved(save, array, GRID)) for save in (np.savez, np.savez_compressed))


def nd4j_files() -> Iterator[tuple[str, bytes]]:
    def name(text: str) -> bytes:
        return struct.pack(">H", len(text)) + text.encode()

    def record(mode: str, kind: str, values: np.ndarray) -> bytes:
        return name(mode) + struct.pack(">i" if mode == "HEAP" else ">q", values.size) + name(kind) + values.tobytes()

    for kind, code in [("FLOAT", ">f4"), ("INT", ">i4"), ("HALF", ">f2"), ("BOOL", "?")]:
        for strides in ([6, 2, 1], [1, 2, 6]):
            for mode, index, width in [("MIXED_DATA_TYPES", "LONG", ">i8"), ("HEAP", "INT", ">i4")]:
                info = np.array([3, *GRID.shape, *strides, 0, 1, ord("c")], width)
                yield "nd4j", record(mode, index, info) + record(mode, kind, GRID.astype(code))
            oldest = np.array([3, *GRID.shape, *strides], ">i4").tobytes() + name("float") + name("real")
            yield "nd4j", oldest + record("HEAP", kind, GRID.astype(code))


def json_files() -> Iterator[tuple[str, bytes]]:
    for kind, size in [("F32", 4), ("BF16", 2), ("BOOL", 1), ("I64", 8)]:
        tensors = {
            str(at): {"dtype": kind, "shape": [2, 3], "data_offsets": [at, at + 6 * size]} for at in (0, 6 * size)
        }
        header = json.dumps({"__metadata__": {"a": "b"}, **tensors}).encode()
        yield "safetensors", struct.pack("<Q", len(header)) + header + bytes(12 * size)
    levels = [{"dtype": "float16"}, {"dtype": "uint8", "scale": 0.5, "min": -1}]
    kinds: list[dict[str, Any]] = [{"dtype": kind} for kind in ("float32", "int32", "bool", "string", "complex64")]
    for entry in kinds + [{"dtype": "float32", "quantization": stored} for stored in levels]:
        group = {"paths": ["input.weights.bin"], "weights": [{"name": "w", "shape": [2, 1], **entry}]}
        yield "weights", json.dumps({"weightsManifest": [group]}).encode() + b"\0" + b"\4\0\0\0" * 4


def media_files() -> Iterator[tuple[str, bytes]]:
    yield from (("sound", path.read_bytes()) for path in sorted(ROOT.glob("crates/cli/tests/media/tone.*")))
    for width in 1, 2, 3:
        with wave.open(file := io.BytesIO(), "wb") as sound:
            sound.setparams((2, width, 8000, 0, "NONE", ""))
            sound.writeframes(bytes(range(48)))
        yield "sound", file.getvalue()
    picture = Image.open(ROOT / "examples/star.png").resize((9, 7))
    forms = [(kind, None) for kind in ("bmp", "gif", "jpeg", "png", "ppm", "webp")]
    for kind, compression in forms + [("tiff", it) for it in (None, "packbits", "tiff_lzw", "tiff_adobe_deflate")]:
        for mode in "1", "L", "RGB":
            picture.convert(mode).save(file := io.BytesIO(), kind, compression=compression)
            yield "picture", file.getvalue()
    yield "picture", b"P2 2 1 # grey\n 65535 0 9"


def main() -> None:
    tables = [("csv", table.encode(encoding)) for table in TABLES for encoding in ("utf-8", "utf-16")]
    seeds = [*models(), *tables, *numpy_files(), *nd4j_files(), *json_files(), *media_files()]
    for index, (target, data) in enumerate(seeds):
        if len(data) <= LARGEST or target == "bundle":
            (ROOT / "fuzz/corpus" / target).mkdir(parents=True, exist_ok=True)
            (ROOT / "fuzz/corpus" / target / f"seed-{index}").write_bytes(data)


if __name__ == "__main__":
    main()
