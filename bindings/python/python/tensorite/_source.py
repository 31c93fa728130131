"""Where a model came from, in a form that pickles with its contents."""

import json
import os
from pathlib import Path
from typing import Any

from ._native import Loaded


class Contents:
    """The bytes of a .tflite file, or of a model.json and its joined shards."""

    def __init__(self, model: bytes, shards: bytes | None = None) -> None:
        self.model, self.shards = model, shards

    def load(self, device: str | None, part: str | None) -> Loaded:
        if self.shards is None:
            return Loaded.from_tflite(self.model, device, part)
        return Loaded.from_tfjs(self.model, self.shards, device)


def _manifest_in(folder: Path) -> Path:
    """The JSON file that the engine has chosen, which is the only one that it could."""
    if (folder / "model.json").is_file():
        return folder / "model.json"
    candidates = (path for path in folder.iterdir() if path.suffix.lower() == ".json" and path.is_file())
    return next(path for path in candidates if "modelTopology" in _parse(path.read_bytes()))


def _parse(text: bytes) -> dict[str, Any]:
    try:
        found = json.loads(text.decode(json.detect_encoding(text), "replace"))
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


class File:
    """A model on disk, which is read into memory only to be pickled."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).absolute()

    def load(self, device: str | None, part: str | None) -> Loaded:
        self.path.stat()  # The system's own exception tells a missing file from other failures.
        loaded = Loaded.from_path(self.path, device, part)
        self.is_tflite = loaded.is_tflite()
        if self.path.is_dir():
            self.path = _manifest_in(self.path)
        self.stamp = _stamp(self.path)
        return loaded

    def __reduce__(self) -> tuple[Any, ...]:
        if _stamp(self.path) != self.stamp:
            raise OSError(f"cannot pickle the model: {self.path} has changed since it was loaded")
        model = self.path.read_bytes()
        if self.is_tflite:
            return Contents, (model,)
        names = (name for group in _parse(model).get("weightsManifest") or [] for name in group["paths"])
        return Contents, (model, b"".join((self.path.parent / name.replace("\\", "/")).read_bytes() for name in names))
