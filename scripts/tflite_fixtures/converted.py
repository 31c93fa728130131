"""Whole models from TensorFlow's converter, checked against LiteRT, and Flex ops, checked against TensorFlow."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
import tf_keras as keras
from flatbuffers import flexbuffers
from model import TYPES, Graph, Op, Tensor, given, random, reseed, serialize
from record import entry, run

Line = dict[str, Any]
KINDS = {np.dtype(numpy_type): kind for kind, (_, numpy_type) in TYPES.items() if kind not in ("i2", "i4", "resource")}


def floats(*shape: int, low: float = -3, high: float = 4) -> np.ndarray:
    return np.asarray(random("f32", *shape, low=low, high=high).data)


def ints(values: Any) -> np.ndarray:
    return np.array(values, np.int32)


def flex(name: str, arguments: dict[str, Any]) -> Line:
    """One Flex op with the attributes that TensorFlow gives it. Arrays, and tuples of them, are its inputs."""
    groups = {key: value for key, value in arguments.items() if isinstance(value, np.ndarray | tuple)}

    def apply(tensors: dict[str, Any]) -> Any:
        lists = {key: list(value) if isinstance(value, tuple) else value for key, value in tensors.items()}
        return getattr(tf.raw_ops, name)(**(arguments | lists))

    with tf.Graph().as_default():
        constants = tf.nest.map_structure(tf.constant, groups)
        traced = tf.nest.flatten(apply(constants))[0].op
    inputs = [np.asarray(tf.get_static_value(tensor)) for tensor in traced.inputs]
    outputs = [tensor.numpy() for tensor in tf.nest.flatten(apply(groups))]
    op = Op(
        "Flex" + name,
        [given(value, KINDS[value.dtype]) for value in inputs],
        [Tensor(KINDS[value.dtype], value.shape) for value in outputs],
        bytes(flexbuffers.Dumps([name, traced.node_def.SerializeToString(deterministic=True)])),
    )
    return {"name": op.name, "kind": "f32"} | entry(serialize([Graph([op])]), inputs, [outputs])


def flex_calls() -> Iterator[tuple[str, dict[str, Any]]]:
    x, y, unit, positive = floats(3, 4), floats(4, low=0.5), floats(3, 4, low=-0.9, high=0.9), floats(3, 4, low=0.3)
    waves, counts, flags = x + 1j * unit, ints([[3, 14, 1], [0, 7, 2]]), x > 0
    image, volume, rows = floats(1, 5, 6, 2), floats(1, 4, 3, 5, 2), ints([[2], [0]])
    plane = {"strides": [1, 2, 1, 1], "padding": "SAME"}
    space = {"strides": [1, 2, 1, 2, 1], "padding": "SAME"}
    corners = floats(2, 30, 3, 2, low=-0.1, high=0.5)
    boxes, scores = np.concatenate([corners, corners + 0.6], -1), floats(2, 30, 3, low=0, high=1)
    thresholds = {"iou_threshold": np.array(0.4, np.float32), "score_threshold": np.array(0.3, np.float32)}
    candidates = {"boxes": boxes[0, :, 0], "scores": scores[0, :, 0], "max_output_size": ints(12), **thresholds}
    table: dict[str, dict[str, Any]] = {
        "Abs Ceil Cos Cosh Erf Exp Expm1 Floor Neg Round Sigmoid Sign Sin Sinh Square Tanh Atan ZerosLike": {"x": x},
        "Asinh Rint": {"x": x},
        "Acosh": {"x": positive + 1},
        "Tan Asin Acos Atanh": {"x": unit},
        "Log Log1p Reciprocal Rsqrt Sqrt": {"x": positive},
        "IsNan IsInf IsFinite": {"x": np.array([1, np.nan, -np.inf], np.float32)},
        "Elu Relu Relu6 Selu Softplus Softsign": {"features": 2 * x},
        "LeakyRelu": {"features": x, "alpha": 0.3},
        "Softmax LogSoftmax": {"logits": x},
        "Add AddV2 Atan2 Div FloorDiv FloorMod Maximum Minimum Mul RealDiv SquaredDifference Sub": {"x": x, "y": y},
        "Equal NotEqual Greater GreaterEqual Less LessEqual": {"x": counts, "y": ints([3, 7, 9])},
        "BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift": {"x": counts, "y": ints([3, 1, 2])},
        "DivNoNan": {"x": x, "y": unit * flags},
        "ClipByValue": {"t": x, "clip_value_min": unit, "clip_value_max": unit + 1},
        "Pow": {"x": positive, "y": y},
        "LogicalAnd LogicalOr": {"x": flags, "y": unit > 0},
        "LogicalNot": {"x": flags},
        "Select": {"condition": flags[:, 0], "x": x, "y": unit},
        "SelectV2": {"condition": flags, "t": x, "e": y},
        "AddN": {"inputs": (x, unit, positive)},
        "Cast": {"x": x, "DstT": tf.int32},
        "Bitcast": {"input": x, "type": tf.uint8},
        "Complex": {"real": x, "imag": unit},
        "ComplexAbs": {"x": waves},
        "Conj Real Imag FFT IFFT": {"input": waves},
        "RFFT": {"input": floats(2, 13), "fft_length": ints([10])},
        "IRFFT": {"input": waves, "fft_length": ints([6])},
        "RFFT2D": {"input": floats(2, 3, 7), "fft_length": ints([3, 6])},
        "IRFFT2D": {"input": np.fft.rfft2(floats(3, 6)).astype(np.complex64), "fft_length": ints([3, 6])},
        "Sum Mean Prod Max Min": {"input": x, "axis": ints([-1]), "keep_dims": True},
        "Any All": {"input": flags, "axis": ints(0)},
        "ArgMax ArgMin": {"input": x, "dimension": ints(1)},
        "TopKV2": {"input": x, "k": ints(2)},
        "Cumsum Cumprod": {"x": x, "axis": ints(1), "exclusive": True, "reverse": True},
        "SegmentSum": {"data": x, "segment_ids": ints([0, 2, 2])},
        "UnsortedSegmentSum": {"data": x, "segment_ids": ints([2, 0, 2]), "num_segments": ints(4)},
        "UnsortedSegmentMax UnsortedSegmentMin UnsortedSegmentProd": {
            "data": x, "segment_ids": ints([1, 0, 1]), "num_segments": ints(2),
        },
        "Einsum": {"inputs": (image, volume), "equation": "bhwc,bxyhc->wyx"},
        "BatchMatMul": {"x": image, "y": floats(1, 5, 6, 3), "adj_x": True},
        "BatchMatMulV3": {"x": image, "y": floats(2, 3), "Tout": tf.float32},
        "MatMul": {"a": x, "b": unit, "transpose_a": True},
        "BatchMatMulV2": {"x": image, "y": floats(3, 2), "adj_y": True},
        "BiasAdd": {"value": x, "bias": y},
        "Conv2D": {
            "input": image, "filter": floats(3, 2, 2, 3), "strides": [1, 2, 1, 1], "padding": "EXPLICIT",
            "explicit_paddings": [0, 0, 2, 1, 0, 1, 0, 0],
        },
        "DepthwiseConv2dNative": {"input": image, "filter": floats(3, 2, 2, 2), "strides": [1, 2, 2, 1], "padding": "SAME"},
        "Conv3D": {"input": volume, "filter": floats(2, 2, 3, 2, 3), **space},
        "Conv2DBackpropInput": {"input_sizes": ints([1, 9, 6, 3]), "filter": floats(3, 2, 3, 2), "out_backprop": image, **plane},
        "Conv3DBackpropInputV2": {
            "input_sizes": ints([1, 8, 3, 9, 3]), "filter": floats(3, 2, 2, 3, 2), "out_backprop": volume, **space,
        },
        "Dilation2D": {"input": image, "filter": floats(2, 3, 2), "rates": [1, 1, 2, 1], **plane},
        "ExtractImagePatches": {"images": image, "ksizes": [1, 2, 3, 1], "rates": [1, 1, 2, 1], **plane},
        "LRN": {"input": floats(1, 2, 3, 7), "depth_radius": 2, "alpha": 0.3},
        "ResizeBilinear ResizeNearestNeighbor": {"images": image, "size": ints([7, 4]), "half_pixel_centers": True},
        "CropAndResize": {
            "image": image, "boxes": boxes[0, :5, 0], "box_ind": ints([0] * 5), "crop_size": ints([3, 4]),
            "extrapolation_value": 2.0,
        },
        "NonMaxSuppressionV3": candidates,
        "NonMaxSuppressionV4": {**candidates, "pad_to_max_output_size": True},
        "NonMaxSuppressionV5": {**candidates, "soft_nms_sigma": np.array(0.5, np.float32)},
        "CombinedNonMaxSuppression": {
            "boxes": boxes, "scores": scores, "max_output_size_per_class": ints(4), "max_total_size": ints(11), **thresholds,
        },
        "MaxPool": {"input": image, "ksize": [1, 2, 3, 1], **plane},
        "AvgPool": {"value": image, "ksize": [1, 2, 3, 1], **plane},
        "MaxPool3D AvgPool3D": {"input": volume, "ksize": [1, 3, 2, 2, 1], **space},
        "Identity Shape Size Rank": {"input": x},
        "OneHot": {"indices": counts, "depth": ints(4), "on_value": floats(), "off_value": floats()},
        "DepthToSpace SpaceToDepth": {"input": floats(1, 2, 4, 8), "block_size": 2},
        "ReverseSequence": {"input": x, "seq_lengths": ints([2, 4, 0]), "seq_dim": 1},
        "Roll": {"input": image, "shift": ints([-2, 7, 2]), "axis": ints([1, 2, -1])},
        "MatrixDiag": {"diagonal": x},
        "MatrixSetDiag": {"input": x, "diagonal": y[:3]},
        "SparseToDense": {
            "sparse_indices": ints([[0, 1], [2, 0]]), "output_shape": ints([3, 2]), "sparse_values": y[:2], "default_value": floats(),
        },
        "Squeeze": {"input": floats(1, 3, 1), "axis": [-1]},
        "ExpandDims": {"input": x, "axis": ints(-1)},
        "Reshape": {"tensor": x, "shape": ints([2, -1])},
        "Transpose": {"x": floats(2, 1, 3, 2, 1, 2, 2), "perm": ints([6, 0, 2, 1, 5, 4, 3])},
        "ReverseV2": {"tensor": x, "axis": ints([0])},
        "Tile": {"input": x, "multiples": ints([2, 1])},
        "BroadcastTo": {"input": y, "shape": ints([2, 4])},
        "BroadcastArgs": {"s0": ints([2, 1]), "s1": ints([3])},
        "Fill": {"dims": ints([2, 3]), "value": floats()},
        "Range": {"start": ints(2), "limit": ints(11), "delta": ints(4)},
        "Slice": {"input": x, "begin": ints([1, 1]), "size": ints([-1, 2])},
        "StridedSlice": {
            "input": image, "begin": ints([0, 4, 0]), "end": ints([0, 0, 0]), "strides": ints([1, -2, 1]),
            "ellipsis_mask": 1, "end_mask": 2, "shrink_axis_mask": 4,
        },
        "Split": {"axis": ints(1), "value": x, "num_split": 2},
        "SplitV": {"value": x, "size_splits": ints([1, -1]), "axis": ints(1), "num_split": 2},
        "Unpack": {"value": x, "num": 4, "axis": -1},
        "Pack": {"values": (x, unit), "axis": -1},
        "ConcatV2": {"values": (x, unit), "axis": ints(1)},
        "Pad": {"input": x, "paddings": ints([[1, 0], [0, 2]])},
        "PadV2": {"input": x, "paddings": ints([[1, 0], [0, 2]]), "constant_values": floats()},
        "MirrorPad": {"input": x, "paddings": ints([[1, 0], [0, 2]]), "mode": "SYMMETRIC"},
        "SpaceToBatchND": {"input": image, "block_shape": ints([3, 2]), "paddings": ints([[1, 0], [0, 0]])},
        "BatchToSpaceND": {"input": floats(4, 2, 1), "block_shape": ints([2]), "crops": ints([[1, 0]])},
        "GatherV2": {"params": x, "indices": ints([[3], [0], [1]]), "axis": ints(1), "batch_dims": 1},
        "GatherNd": {"params": x, "indices": rows},
        "ScatterNd": {"indices": rows, "updates": unit[:2], "shape": ints([3, 4])},
        "TensorScatterUpdate TensorScatterAdd": {"tensor": x, "indices": rows, "updates": unit[:2]},
        "MatrixBandPart": {"input": x, "num_lower": ints(1), "num_upper": ints(0)},
        "Where": {"condition": flags},
        "Unique": {"x": ints([4, 1, 4, 9])},
    }
    return ((name, arguments) for names, arguments in table.items() for name in names.split())


def with_flex(function: Callable[..., Any], *inputs: np.ndarray) -> Line:
    """A converted function whose answers are TensorFlow's. Its first axis is left open, so lists stay lists."""
    specs = [tf.TensorSpec([None, *value.shape[1:]], value.dtype) for value in inputs]
    traced = tf.function(function, autograph=False).get_concrete_function(*specs)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([traced])
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS, tf.lite.OpsSet.SELECT_TF_OPS]
    converter._experimental_lower_tensor_list_ops = False
    outputs = [tensor.numpy() for tensor in tf.nest.flatten(traced(*map(tf.constant, inputs)))]
    return {"name": function.__name__, "kind": "f32"} | entry(converter.convert(), inputs, [outputs])


def spectrum(x: tf.Tensor) -> Any:
    return tf.math.erf(x), tf.abs(tf.signal.rfft(x, [6]))


def list_in_a_loop(x: tf.Tensor) -> Any:
    return tf.scan(lambda total, row: tf.tanh(total + row), x)


def list_family(x: tf.Tensor) -> Any:
    ops, typed = tf.raw_ops, {"element_dtype": tf.float32, "element_shape": [3]}
    rows = ops.TensorListFromTensor(tensor=x, element_shape=[3])
    grown = ops.TensorListPushBack(input_handle=ops.EmptyTensorList(max_num_elements=-1, **typed), tensor=x[1])
    rest, last = ops.TensorListPopBack(input_handle=ops.TensorListResize(input_handle=rows, size=3), **typed)
    spread = ops.TensorListScatterV2(tensor=x[:2], indices=[3, 0], element_shape=[3], num_elements=5)
    spread = ops.TensorListScatterIntoExistingList(input_handle=spread, tensor=x[2:3], indices=[1])
    pieces = ops.TensorListSplit(tensor=x, element_shape=[-1, 3], lengths=tf.constant([1, 3], tf.int64))
    joined = ops.TensorListConcatV2(
        input_handle=pieces, element_shape=[-1, 3], leading_dims=tf.constant([], tf.int64), element_dtype=tf.float32
    )
    return (
        last, *joined, ops.TensorListGetItem(input_handle=spread, index=3, **typed), ops.TensorListLength(input_handle=rest), ops.TensorListStack(input_handle=grown, **typed),
        ops.TensorListGather(input_handle=spread, indices=[0, 1, 3, 4], **typed),
        ops.TensorListElementShape(input_handle=pieces, shape_type=tf.int32),
    )


def image_network() -> Any:
    layers = keras.layers
    image = keras.Input((12, 12, 3), batch_size=1)
    x = layers.Conv2D(8, 3, 2, "same", activation="relu6")(image)
    x = x + layers.Conv2D(8, 1)(layers.DepthwiseConv2D(3, padding="same", activation="relu")(x))
    x = layers.Flatten()(layers.MaxPool2D()(layers.ZeroPadding2D()(x)))
    return keras.Model(image, layers.Dense(9)(x))


def sequence_network() -> Any:
    layers = keras.layers
    steps = keras.Input((5, 4), batch_size=1)
    x = layers.GRU(4, return_sequences=True)(layers.LSTM(6, return_sequences=True)(steps))
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(2, 3)(x, x))
    return keras.Model(steps, layers.Dense(3, "gelu")(x))


def from_keras(build: Callable[[], Any], kind: str) -> Line:
    keras.utils.set_random_seed(1)
    network = build()
    converter = tf.lite.TFLiteConverter.from_keras_model(network)
    converter.optimizations = [] if kind == "f32" else [tf.lite.Optimize.DEFAULT]
    converter.exclude_conversion_metadata = True
    sample = floats(*network.input_shape, low=-1, high=1)
    if kind == "f16":
        converter.target_spec.supported_types = [tf.float16]
    if kind == "qi8":
        converter.representative_dataset = lambda: [[sample]]
        converter.inference_output_type = tf.int8
    model = converter.convert()
    return {"name": build.__name__, "kind": kind} | entry(model, [sample], run(model, [sample], runs=2))


def signatures() -> Line:
    account = tf.Module()
    account.balance = tf.Variable([1.0])
    spec = tf.TensorSpec([1])
    account.deposit = tf.function(lambda amount: {"balance": account.balance.assign_add(amount)}, [spec])
    account.report = tf.function(lambda factor: {"scaled": account.balance * factor}, [spec])
    with tempfile.TemporaryDirectory() as folder:
        tf.saved_model.save(account, folder, {"deposit": account.deposit, "report": account.report})
        model = tf.lite.TFLiteConverter.from_saved_model(folder).convert()
    inputs: Sequence[np.ndarray] = [floats(1)]
    return {"name": "signatures", "kind": "f32"} | entry(model, inputs, run(model, inputs, runs=3))


def lines() -> Iterator[Line]:
    reseed(0)
    yield from (flex(name, arguments) for name, arguments in flex_calls())
    yield from (with_flex(function, floats(4, 3 if "list" in function.__name__ else 7)) for function in (spectrum, list_in_a_loop, list_family))
    yield from (from_keras(image_network, kind) for kind in ("f32", "f16", "f32/qi8", "qi8"))
    yield from_keras(sequence_network, "f32")
    yield signatures()
