"""Pictures and sound that are ready for a model, and what a model found in them."""

import json
import math
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from ._native import BasePicture, BaseSound, Reading

Source: TypeAlias = str | os.PathLike[str] | bytes | ArrayLike


def _with_keywords(note: str) -> str:
    """A note names the command's flags, each of which is a keyword here."""
    return re.sub(r"(?<![\w-])--([a-z-]+)", lambda flag: f"`{flag[1].replace('-', '_')}`", note)


def checked_range(given: tuple[float, float] | None) -> tuple[float, float] | None:
    if given is None:
        return None
    if len(given) != 2 or given[0] == given[1] or not math.isfinite(given[1] - given[0]):
        raise ValueError(f"range must be two different numbers, such as (-1, 1), but is {given!r}")
    return given[0], given[1]


class Picture:
    """A picture in the shape and type of a model's input, from `Model.prepare_picture`. It passes for its `array`.

    >>> import tensorite
    >>> picture = tensorite.Model("examples/shapes.tflite").prepare_picture("examples/star.png")
    >>> picture.array.shape
    (1, 32, 32, 3)
    """

    array: NDArray[Any]
    note: str
    """What was done to it, and what was assumed."""

    def __init__(self, base: BasePicture) -> None:
        self._base, self.array, self.note = base, base.array(), _with_keywords(base.note())

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.array, dtype) if copy else np.asarray(self.array, dtype)

    def __repr__(self) -> str:
        return f"<Picture: {self.note}>"


class Sound:
    """A sound as the windows that a model takes, from `Model.prepare_sound`. Each is made when it is asked for.

    >>> import tensorite
    >>> model = tensorite.Model("crates/tensorite/tests/models/loudness.tflite")
    >>> model.prepare_sound(np.zeros(1000), rate=8000).spans
    [(0.0, 0.1), (0.1, 0.125)]
    """

    spans: list[tuple[float, float]]
    """The seconds at which each window starts and ends."""
    note: str
    """What was done to it, and what was assumed."""

    def __init__(self, base: BaseSound) -> None:
        self._base, self.spans, self.note = base, base.spans(), _with_keywords(base.note())

    def __len__(self) -> int:
        return len(self.spans)

    def __getitem__(self, index: int) -> NDArray[Any]:
        return self._base.window(range(len(self))[index])

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return map(self._base.window, range(len(self)))

    def __repr__(self) -> str:
        return f"<Sound: {self.note}>"


class Meaning(TypedDict, total=False):
    """The keywords of `Model.interpret`, which are the command's flags."""

    labels: str | os.PathLike[str] | Sequence[str] | None
    top: int | None
    threshold: float | None
    iou: float | None
    activation: Literal["sigmoid", "softmax"] | None
    decode: Literal["yolo", "yolo-pose", "yolo-obb", "raw"] | None
    keypoints: str | None


def checked_meaning(given: Meaning) -> dict[str, Any]:
    """Every keyword, with the labels as a name and the bytes of a file."""
    meaning: dict[str, Any] = dict.fromkeys(Meaning.__annotations__)
    if stray := given.keys() - meaning.keys():
        raise TypeError(f"there is no keyword {min(stray)!r}; they are {list(meaning)}")
    meaning |= given
    for name, low, high in [("top", 1, math.inf), ("threshold", -math.inf, math.inf), ("iou", 0, 1)]:
        if meaning[name] is not None and not low <= meaning[name] <= high:
            raise ValueError(f"{name} must be from {low} to {high}, but is {meaning[name]}")
    if isinstance(labels := meaning["labels"], str | os.PathLike):
        meaning["labels"] = str(labels), Path(labels).read_bytes()
    elif labels is not None:
        meaning["labels"] = "the list", "\n".join(labels).encode()
    return meaning


class Findings(dict[str, Any]):
    """What `Model.interpret` recognised, under the keys that `tensorite run --json` gives.

    Those are `classes`, `detections`, `keypoints` and `segments`, and for a sound `windows`. Beside `segments`, `mask`
    has the class of each pixel. A detection's own `mask` says which pixels of its box are the object.

    >>> import tensorite
    >>> model = tensorite.Model("examples/shapes.tflite")
    >>> picture = model.prepare_picture("examples/star.png")
    >>> model.interpret(model(picture), picture).draw().dtype
    dtype('uint8')
    """

    notes: list[str]
    """What was a guess, with the keyword that settles it."""

    def __init__(self, reading: Reading, picture: Picture | None = None) -> None:
        super().__init__(json.loads(reading.json()))
        self._reading, self._picture, self.notes = reading, picture, list(map(_with_keywords, reading.notes()))
        if (mask := reading.mask()) is not None:
            self["mask"] = mask
        for detection, mask in zip(self.get("detections", ()), reading.instance_masks(), strict=False):
            detection["mask"] = mask

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)

    def draw(self, path: str | os.PathLike[str] | None = None) -> NDArray[np.uint8]:
        """The picture with the findings on it, as `[height, width, 3]`. A `path` also gets it as a file."""
        if self._picture is None:
            raise ValueError("there is no picture to draw on; give it to `interpret`")
        return self._reading.draw(self._picture._base, path)
