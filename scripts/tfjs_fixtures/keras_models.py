"""Records Keras's answers for models exported as the TF.js converter does it: through an HDF5 file.

Keras 3 judges everything. Keras 2 judges its own file layout, and options that TF.js refuses.
"""

import copyreg
import importlib
import json
import tempfile
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from types import ModuleType
from typing import Any

import h5py
import keras as keras3
import numpy as np
import tensorflow as tf
import tf_keras as keras2
from record import Array, Json, case, floats, record

# Keras 3 deep-copies options that point back at their layer, and preprocessing layers hold a module.
copyreg.pickle(ModuleType, lambda module: (importlib.import_module, (module.__name__,)))

ROWS, SEQUENCE, IMAGE, VOLUME = floats(3, 4), floats(2, 5, 3), floats(2, 5, 6, 4), floats(1, 4, 3, 5, 2)
TOKENS = np.array([[3, 0, 1, 2, 0], [0, 0, 4, 1, 1]], np.int32)


def chain(x: Any, *layers: Any) -> Any:
    return reduce(lambda y, layer: layer(y), layers, x)


class Recorder:
    def __init__(self, keras: Any) -> None:
        self.keras = keras
        self.cases: list[Json] = []

    def model(self, name: str, model: Any, inputs: list[Array], runs: int = 1) -> None:
        for weight in model.weights:
            if "count" not in weight.name:
                weight.assign(floats(*weight.shape, low=0.2 if "variance" in weight.name else -0.7, high=0.7))
        for layer in model.layers:
            if type(layer).__name__ == "Normalization":
                layer.finalize_state()
        with tempfile.TemporaryDirectory() as folder:
            path = str(Path(folder) / "model.h5")
            model.save(path)
            with h5py.File(path) as file:
                topology = {"keras_version": file.attrs["keras_version"]}
                topology["model_config"] = json.loads(file.attrs["model_config"])
                groups = file["model_weights"].values()
                weights = [(key.removesuffix(":0"), g[key][()]) for g in groups for key in g.attrs["weight_names"]]
        tensors = [tf.constant(x) for x in inputs]
        given = tensors if len(inputs) > 1 else tensors[0]
        results = [tf.nest.flatten(model(given, training=False)) for _ in range(runs)]
        name = f"{name} #{len(self.cases)}"
        self.cases.append(case(name, {"modelTopology": topology}, weights, [(inputs, ys) for ys in results]))

    def functional(self, name: str, inputs: list[Array], connect: Callable[..., Any], runs: int = 1) -> None:
        symbols = [self.keras.Input(x.shape[1:], len(x) if runs > 1 else None, dtype=x.dtype.name) for x in inputs]
        self.model(name, self.keras.Model(symbols if len(inputs) > 1 else symbols[0], connect(*symbols)), inputs, runs)

    def layer(self, names: str, *inputs: Array, **options: Any) -> None:
        """One case for each of the classes that spaces separate."""
        for name in names.split():
            made = getattr(self.keras.layers, name)(**options)
            self.functional(name, list(inputs), lambda *xs, made=made: made(list(xs) if len(xs) > 1 else xs[0]))


def structures(r: Recorder) -> None:
    """Nesting, sharing and the names of weights."""
    keras, layers = r.keras, r.keras.layers

    def sequential(shape: tuple[int, ...], *parts: Any) -> Any:
        return keras.Sequential([keras.Input(shape), *parts])

    def nested(x: Any) -> Any:
        inner = keras.Input((4,))
        fork = keras.Model(inner, [layers.Dense(2)(inner), layers.Dense(4)(inner)])
        tower, shared = sequential((4,), layers.Dense(4, "tanh")), layers.Dense(4)
        narrow, wide = fork(shared(tower(x)))
        return [tower(shared(wide)), narrow]

    def encoder_decoder(x: Any, y: Any) -> Any:
        _, *states = layers.LSTM(2, return_state=True)(x)
        return layers.LSTM(2, return_sequences=True)(y, initial_state=states)

    convnet = [layers.Conv2D(2, 2), layers.BatchNormalization(), layers.DepthwiseConv2D(2), layers.Flatten()]
    r.model("sequential", sequential((5, 6, 4), *convnet, layers.Dense(3, "softmax")), [IMAGE])
    r.model("nested sequential", sequential((4,), sequential((4,), layers.Dense(3)), layers.Dense(2)), [ROWS])
    stack = [layers.Bidirectional(layers.LSTM(2, return_sequences=True)), layers.TimeDistributed(layers.Dense(3))]
    r.model("recurrent sequential", sequential((5, 3), *stack, layers.GRU(2)), [SEQUENCE])
    r.functional("nested", [ROWS], nested)
    r.functional("encoder and decoder", [SEQUENCE, floats(2, 2, 3)], encoder_decoder)
    frame = sequential((3, 5, 2), layers.Conv2D(2, 2), layers.Flatten(), layers.Dense(2))
    r.functional("distributed model", [VOLUME], layers.TimeDistributed(frame))
    r.functional("cells", [SEQUENCE], layers.RNN([layers.LSTMCell(4), layers.GRUCell(2), layers.SimpleRNNCell(3)]))
    own = layers.GRU(3, go_backwards=True, return_state=True)
    both = layers.Bidirectional(layers.GRU(2, return_state=True), backward_layer=own, merge_mode=None)
    r.functional("own backward layer", [SEQUENCE], both)
    r.functional("stateful", [SEQUENCE], layers.LSTM(2, stateful=True), runs=3)
    r.functional("stateful convolution", [VOLUME], layers.ConvLSTM2D(2, 2, stateful=True), runs=2)
    r.layer("SimpleRNN GRU LSTM", SEQUENCE, units=2, return_sequences=True, return_state=True, go_backwards=True)
    r.layer("Conv1D", SEQUENCE, filters=2, kernel_size=3, dilation_rate=2, padding="causal")
    r.layer("Conv2D", IMAGE, filters=4, kernel_size=2, groups=2)
    r.layer("Subtract", ROWS, floats(3, 4))


def classes(r: Recorder) -> None:
    for name in "hard_sigmoid hard_silu silu gelu mish leaky_relu relu6 exponential log_softmax log_sigmoid".split():
        r.layer("Activation", floats(2, 6, low=-5, high=7), activation=name)
    r.layer("Dense", SEQUENCE, units=2, activation=r.keras.layers.LeakyReLU(0.1))
    r.layer("ReLU", ROWS, max_value=1.5, negative_slope=0.1, threshold=0.5)
    r.layer("LeakyReLU", ROWS, negative_slope=0.05)
    r.layer("ELU", ROWS, alpha=0.5)
    r.layer("Softmax", IMAGE, axis=[1, 2])
    r.layer("Softmax BatchNormalization", SEQUENCE, axis=1)
    r.layer("PReLU", IMAGE, shared_axes=[1, 2])
    r.layer("Identity ActivityRegularization LayerNormalization RMSNormalization UnitNormalization", SEQUENCE)
    r.layer("LayerNormalization", SEQUENCE, rms_scaling=True)
    r.layer("GroupNormalization", IMAGE, groups=2)
    r.layer("Normalization", SEQUENCE, mean=[0.5, 1, -1], variance=[1, 2, 0.5])
    adapted = r.keras.layers.Normalization()
    adapted.adapt(SEQUENCE)
    r.functional("adapted", [SEQUENCE], adapted)
    r.layer("SpatialDropout2D", IMAGE, rate=0.5)
    r.layer("SpatialDropout3D", VOLUME, rate=0.5)
    r.layer("RandomFlip", IMAGE)
    r.layer("RandomRotation RandomContrast RandomBrightness", IMAGE, factor=0.2)
    r.layer("RandomTranslation RandomZoom", IMAGE, height_factor=0.2, width_factor=0.2)
    r.layer("Rescaling", IMAGE, scale=[0.5, 1, 2, 3], offset=-1)
    for mode in ["bilinear", "nearest"]:
        r.layer("Resizing", IMAGE, height=4, width=9, interpolation=mode)
        r.layer("UpSampling2D", IMAGE, size=(2, 1), interpolation=mode)
    r.layer("Resizing", IMAGE, height=4, width=9, crop_to_aspect_ratio=True)
    r.layer("CenterCrop", IMAGE, height=2, width=3)
    r.layer("CenterCrop", IMAGE, height=7, width=3)
    for mode in ["one_hot", "multi_hot", "count"]:
        r.layer("CategoryEncoding", TOKENS, num_tokens=5, output_mode=mode)
    for axes, x in enumerate([SEQUENCE, IMAGE, VOLUME], 1):
        r.layer(f"ZeroPadding{axes}D UpSampling{axes}D", x)
        r.layer(f"Cropping{axes}D", x, cropping=(1, 0) if axes == 1 else ((1, 0),) * axes)
        r.layer(f"GlobalMaxPooling{axes}D GlobalAveragePooling{axes}D", x, keepdims=True)
        r.layer(f"MaxPooling{axes}D AveragePooling{axes}D", x, pool_size=2, padding="same")
        for padding in ["same", "valid"]:
            r.layer(f"Conv{axes}D Conv{axes}DTranspose", x, filters=2, kernel_size=3, strides=2, padding=padding)
        r.layer(f"ConvLSTM{axes}D", np.stack([x, -x], 1), filters=2, kernel_size=2, padding="same")
    for axes, x in enumerate([SEQUENCE, IMAGE], 1):
        r.layer(f"DepthwiseConv{axes}D", x, kernel_size=2, depth_multiplier=2, dilation_rate=2)
        r.layer(f"SeparableConv{axes}D", x, filters=3, kernel_size=2, depth_multiplier=2, strides=2)
    r.layer("Conv2DTranspose", IMAGE, filters=2, kernel_size=3, strides=2, padding="same", output_padding=1)
    r.layer("Conv2DTranspose", IMAGE, filters=2, kernel_size=3, strides=2, output_padding=1)
    r.layer("GRU", SEQUENCE, units=2, reset_after=False)
    r.layer("Dot", IMAGE, floats(2, 6, 3), axes=(2, 1), normalize=True)
    r.functional("arithmetic", [ROWS], lambda x: (3.0 - x) * (x + 1.5) / 4.0)
    r.functional("division", [ROWS], lambda x: r.keras.ops.divide(x, 4.0))


def masks(r: Recorder) -> None:
    layers = r.keras.layers

    def embed(x: Any) -> Any:
        return layers.Embedding(5, 4, mask_zero=True)(x)

    def attend(x: Any, y: Any, **options: Any) -> Any:
        return layers.MultiHeadAttention(2, 3, value_dim=2)(x, y, **options)

    def with_tokens(name: str, *parts: Any) -> None:
        r.functional(name, [TOKENS], lambda x: chain(embed(x), *parts))

    with_tokens("masked steps", layers.Dense(2), layers.LSTM(2, return_sequences=True))
    with_tokens("masked both ways", layers.Bidirectional(layers.GRU(2, return_sequences=True)))
    with_tokens("masked mean", layers.Dropout(0.5), layers.GlobalAveragePooling1D())
    with_tokens("masked attention", lambda x: attend(x, x, use_causal_mask=True))
    with_tokens("masked scores", lambda x: attend(x, x, return_attention_scores=True))
    r.functional("masking", [SEQUENCE * (TOKENS > 0)[..., None]], lambda x: chain(x, layers.Masking(), layers.GRU(2)))
    r.functional("given mask", [SEQUENCE, TOKENS > 0], lambda x, mask: layers.LSTM(2)(x, mask=mask))
    r.functional("attention", [SEQUENCE, floats(2, 4, 6)], lambda x, y: attend(x, y, return_attention_scores=True))
    for merge in [layers.Add(), layers.Concatenate()]:
        inputs = [TOKENS, TOKENS[:, ::-1]]
        r.functional("merged masks", inputs, lambda x, y, merge=merge: layers.GRU(2)(merge([embed(x), embed(y)])))


if __name__ == "__main__":
    old, new = Recorder(keras2), Recorder(keras3)
    structures(old)
    record("keras2.jsonl.gz", old.cases)
    for add in (structures, classes, masks):
        add(new)
    record("keras3.jsonl.gz", new.cases)
