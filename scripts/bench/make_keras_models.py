"""Converts well-known Keras networks, with random weights, to .tflite files for scripts/bench/race.py.

    python scripts/bench/make_keras_models.py FOLDER [NAME]...

Each network is written in float, int8 and dynamic-range form, with its batch size left open.
Needs tensorflow-cpu 2.21.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2


def transformer_encoder(layers: int = 4, tokens: int = 128, width: int = 256, heads: int = 4) -> keras.Model:
    x = inputs = keras.Input((tokens, width))
    for _ in range(layers):
        x = keras.layers.LayerNormalization()(x + keras.layers.MultiHeadAttention(heads, width // heads)(x, x))
        hidden = keras.layers.Dense(4 * width, activation="gelu")(x)
        x = keras.layers.LayerNormalization()(x + keras.layers.Dense(width)(hidden))
    return keras.Model(inputs, x)


def application(build: Callable[..., keras.Model]) -> Callable[[], keras.Model]:
    return lambda: build(weights=None, input_shape=(224, 224, 3))


NETWORKS: dict[str, Callable[[], keras.Model]] = {
    "mobilenet_v2": application(keras.applications.MobileNetV2),
    "mobilenet_v3": application(keras.applications.MobileNetV3Large),
    "efficientnet_b0": application(keras.applications.EfficientNetB0),
    "resnet50": application(keras.applications.ResNet50),
    "transformer": transformer_encoder,
}


def convert(name: str, folder: Path) -> None:
    keras.utils.set_random_seed(1)
    model = NETWORKS[name]()
    # Untrained activations shrink layer by layer into denormals, which no real model has. Offsets prevent that.
    for weight in model.weights:
        if weight.name in ("beta", "bias"):
            weight.assign(np.random.uniform(0.1, 0.5, weight.shape))
    shape = model.input_shape
    graph = tf.function(lambda x: model(x, training=False)).get_concrete_function(tf.TensorSpec(shape))
    frozen = convert_variables_to_constants_v2(graph)
    for form in ("f32", "int8", "dynamic"):
        converter = tf.lite.TFLiteConverter.from_concrete_functions([frozen])
        if form != "f32":
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
        if form == "int8":
            converter.representative_dataset = lambda: [[np.random.uniform(-1, 1, (1, *shape[1:])).astype("f")]]
            converter.inference_input_type = converter.inference_output_type = tf.int8
        (folder / f"{name}_{form}.tflite").write_bytes(converter.convert())


if __name__ == "__main__":
    target = Path(sys.argv[1])
    target.mkdir(parents=True, exist_ok=True)
    for network in sys.argv[2:] or NETWORKS:
        convert(network, target)
