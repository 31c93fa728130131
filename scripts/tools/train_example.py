"""Trains examples/shapes.tflite on pictures that it draws, and draws examples/star.png.

Needs tensorflow-cpu 2.21, tf-keras, ai-edge-litert and pillow.
"""

import io
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import flatbuffers
import numpy as np
import tensorflow as tf
import tf_keras as keras
from ai_edge_litert import schema_py_generated as schema
from PIL import Image, ImageDraw

EXAMPLES = Path(__file__).parents[2] / "examples"
LABELS = ["circle", "triangle", "square", "star", "cross", "ring"]
SIZE = 32
MEAN = STD = 127.5
rng = np.random.default_rng(0)


def outline(label: str) -> np.ndarray:
    """The corners of a shape within the unit circle, as complex numbers."""
    if label == "cross":
        return np.outer(1j ** np.arange(4), [0.95 - 0.3j, 0.95 + 0.3j, 0.3 + 0.3j]).ravel()
    corners = {"triangle": 3, "square": 4, "star": 10}.get(label, 48)
    radii = np.resize([1, 0.42] if label == "star" else [1], corners)
    return radii * np.exp(2j * np.pi * np.arange(corners) / corners)


def draw(label: str, size: int, ink: Any, paper: Any, centre: complex, reach: complex) -> Image.Image:
    """`centre` and `reach`, which turns and scales the shape, are in shares of the picture."""
    large = 3 * size
    picture = Image.new("RGB", (large, large), tuple(paper))
    for share, colour in [(1, ink), (0.6, paper)][: 2 if label == "ring" else 1]:
        points = (centre + share * reach * outline(label)) * large
        ImageDraw.Draw(picture).polygon([(point.real, point.imag) for point in points], tuple(colour))
    return picture.reduce(3)


def random_picture(label: str) -> np.ndarray:
    ink = paper = np.zeros(3, int)
    while np.abs(ink - paper).max() < 90:
        ink, paper = rng.integers(0, 256, (2, 3))
    radius = rng.uniform(0.28, 0.48)
    centre = complex(*rng.uniform(radius, 1 - radius, 2))
    pixels = np.asarray(draw(label, SIZE, ink, paper, centre, radius * np.exp(2j * np.pi * rng.random())))
    return ((pixels + rng.normal(0, rng.uniform(0, 8), pixels.shape) - MEAN) / STD).astype(np.float32)


def dataset(count: int) -> tuple[np.ndarray, np.ndarray]:
    classes = np.arange(count) % len(LABELS)
    return np.stack([random_picture(LABELS[index]) for index in classes]), classes


def train() -> Any:
    keras.utils.set_random_seed(0)
    layers = keras.layers
    x = image = keras.Input((SIZE, SIZE, 3), name="image")
    for width, stride in [(16, 2), (24, 2), (32, 1), (48, 2)]:
        x = layers.Conv2D(width, 3, stride, "same", use_bias=False)(x)
        x = layers.ReLU()(layers.BatchNormalization(momentum=0.9)(x))
    network = keras.Model(image, layers.Dense(len(LABELS), "softmax")(layers.GlobalAveragePooling2D()(x)))
    count, batch, epochs = 12_000, 48, 6
    rate = keras.optimizers.schedules.CosineDecay(0.01, epochs * count // batch)
    network.compile(keras.optimizers.Adam(rate), "sparse_categorical_crossentropy", ["accuracy"])
    network.fit(*dataset(count), batch, epochs, verbose=2)
    print(f"accuracy on new pictures: {network.evaluate(*dataset(1200), verbose=0)[1]:.3f}")
    return network


def metadata() -> bytes:
    """A `ModelMetadata` FlatBuffer. Tables are written by field number."""
    builder = flatbuffers.Builder()

    def table(offsets: dict[int, int], codes: dict[int, int] | None = None) -> int:
        builder.StartObject(8)
        for field, offset in offsets.items():
            builder.PrependUOffsetTRelativeSlot(field, offset, 0)
        for field, code in (codes or {}).items():
            builder.PrependUint8Slot(field, code, 0)
        return int(builder.EndObject())

    def single(item: float, prepend: Callable[[Any], None] = builder.PrependUOffsetTRelative) -> int:
        builder.StartVector(4, 1, 4)
        prepend(item)
        return int(builder.EndVector())

    text = builder.CreateString
    image_properties, rgb, normalization, axis_labels = 2, 1, 1, 2
    content = table({1: table({}, {0: rgb})}, {0: image_properties})
    scaling = table({0: single(MEAN, builder.PrependFloat32), 1: single(STD, builder.PrependFloat32)})
    image = table({0: text("image"), 3: content, 4: single(table({1: scaling}, {0: normalization}))})
    scores = table({0: text("probability"), 6: single(table({0: text("labels.txt")}, {2: axis_labels}))})
    subgraph = table({2: single(image), 3: single(scores)})
    description = text("Names the one plain shape in a picture. Trained on drawings made by train_example.py.")
    builder.Finish(table({0: text("Shapes"), 1: description, 3: single(subgraph), 5: text("Apache-2.0")}), b"M001")
    return bytes(builder.Output())


def export(network: Any) -> bytes:
    model = schema.ModelT.InitFromPackedBuf(tf.lite.TFLiteConverter.from_keras_model(network).convert())
    model.metadata = [*model.metadata, schema.MetadataT(name="TFLITE_METADATA", buffer=len(model.buffers))]
    model.buffers.append(schema.BufferT(data=np.frombuffer(metadata(), np.uint8)))
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    file = io.BytesIO(bytes(builder.Output()))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(zipfile.ZipInfo("labels.txt"), "\n".join(LABELS) + "\n")
    return file.getvalue()


if __name__ == "__main__":
    (EXAMPLES / "shapes.tflite").write_bytes(export(train()))
    draw("star", 256, (250, 200, 40), (25, 45, 100), 0.5 + 0.53j, 0.42 * np.exp(-1.45j)).save(EXAMPLES / "star.png")
