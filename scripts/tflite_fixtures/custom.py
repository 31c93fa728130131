"""Custom ops. Those that LiteRT lacks are checked against NumPy."""

import struct
from functools import partial

import numpy as np
from flatbuffers import flexbuffers
from model import Graph, Op, Tensor, fixed, given, random, rng, weights
from record import Case, add, alone, cases, one


def attributes(**values: object) -> bytes:
    return bytes(flexbuffers.Dumps(values))


def values(tensor: Tensor) -> np.ndarray:
    assert tensor.data is not None
    return tensor.data


def detection(regular: bool, per_box: int, kind: str) -> Op:
    scores = random(kind, 1, 20, 4, low=0, high=1)
    distinct = rng.permutation(250)[:80].reshape(1, 20, 4)
    scores.data = distinct.astype(np.uint8) if kind == "qu8" else (distinct / 256).astype(np.float32)
    settings = attributes(
        max_detections=5, max_classes_per_detection=per_box, detections_per_class=2, use_regular_nms=regular,
        nms_score_threshold=0.2, nms_iou_threshold=0.4, num_classes=3, y_scale=10.0, x_scale=8.0, h_scale=5.0, w_scale=4.0,
    )
    inputs = [random(kind, 1, 20, 4), scores, fixed(random(kind, 20, 4, low=0.2, high=0.8))]
    return Op("TFLite_Detection_PostProcess", inputs, [Tensor("f32") for _ in range(4)], settings)


add("Detection fast", "f32 qu8", partial(detection, False, 1))
add("Detection two classes a box", "f32", partial(detection, False, 2))
add("Detection regular", "f32 qu8", partial(detection, True, 1))


def spectrogram(squared: bool, kind: str) -> Op:
    settings = attributes(window_size=20, stride=7, magnitude_squared=squared)
    return one("AudioSpectrogram", [random(kind, 50, 2)], kind, settings)


add("AudioSpectrogram", "f32", partial(spectrogram, False))
add("AudioSpectrogram squared", "f32", partial(spectrogram, True))


@cases("f32")
def mfcc(kind: str) -> Op:
    settings = attributes(
        upper_frequency_limit=4000, lower_frequency_limit=20, filterbank_channel_count=12, dct_coefficient_count=7
    )
    return one("Mfcc", [random(kind, 2, 2, 65, low=0), given([16000])], kind, settings)


@cases("f32")
def hadamard_rotation(kind: str) -> Op:
    settings = attributes(hadamard_size=8, random_binary_vector=[1] * 8)
    return one("aeq.hadamard_rotation", [random(kind, 2, 3, 16)], Tensor(kind, [2, 3, 16]), settings)


@cases("qi8")
def numeric_verify(kind: str) -> Op:
    return one("NumericVerify", [random(kind, 2, 5), random("f32", 2, 5)], "f32", attributes(tolerance=5.0, log_if_failed=False))


SAME, VALID = 1, 2


def transposed_with_bias(padding: int, kind: str) -> Case:
    x, w, b = random(kind, 1, 3, 4, 2), weights(kind, 3, 4, 3, 2), weights(kind, 3)
    full = np.zeros((1, 8, 9, 3), np.float32)
    for row, column in np.ndindex(3, 4):
        full[0, 2 * row : 2 * row + 4, 2 * column : 2 * column + 3] += np.einsum("ohwi,i->hwo", values(w), values(x)[0, row, column])
    expected = (full[:, 1:7, :8] if padding == SAME else full) + values(b)
    op = one("Convolution2DTransposeBias", [x, w, b], Tensor(kind, expected.shape), struct.pack("<3i", padding, 2, 2))
    return alone(op, expected=[expected])


add("Convolution2DTransposeBias", "f32", partial(transposed_with_bias, SAME))
add("Convolution2DTransposeBias valid", "f32", partial(transposed_with_bias, VALID))


@cases("f32")
def pool_and_unpool(kind: str) -> Case:
    x = given(rng.permutation(72).reshape(1, 4, 6, 3) - 40, kind)
    windows = values(x).reshape(2, 2, 2, 3, 3).transpose(0, 2, 4, 1, 3).reshape(1, 2, 2, 3, 6)
    largest = windows.max(-1)
    restored = np.where(values(x) == largest.repeat(2, 1).repeat(3, 2), values(x), 0)
    settings = struct.pack("<10i", SAME, 3, 2, 3, 2, 0, 0, 0, 0, 0)
    pool = Op("MaxPoolingWithArgmax2D", [x], [Tensor(kind), Tensor(kind)], settings)
    unpool = one("MaxUnpooling2D", pool.outputs, kind, settings)
    expected = [largest, (windows.argmax(-1) + 0.1).astype(np.float32), restored]
    return Case([Graph([pool, unpool], outputs=[*pool.outputs, *unpool.outputs])], expected=expected)


def affine(turn: complex, scale: tuple[float, float], shift: complex) -> np.ndarray:
    """The 4x4 matrix that scales, then rotates, then shifts the plane."""
    matrix = np.eye(4, dtype=np.float32)
    for column, point in ((0, turn * scale[0]), (1, turn * 1j * scale[1]), (3, shift)):
        matrix[:2, column] = point.real, point.imag
    return matrix[None]


@cases("f32")
def landmarks_to_matrix(kind: str) -> Case:
    landmarks, subset = random(kind, 1, 9, 3, low=0, high=40), [1, 4, 5, 8]
    points = values(landmarks)[0, :, 0] + 1j * values(landmarks)[0, :, 1].astype(np.float64)
    turn = np.exp(1j * (np.angle(points[6] - points[2]) - 0.25))
    upright = points[subset] / turn
    width, height = 1.5 * np.ptp(upright.real), 2 * np.ptp(upright.imag)
    centre = complex(upright.real.min() + upright.real.max(), upright.imag.min() + upright.imag.max()) / 2
    expected = affine(turn, (width / 6, height / 4), turn * (centre - complex(width, height) / 2))
    settings = attributes(
        left_rotation_idx=2, right_rotation_idx=6, target_rotation_radians=0.25, output_width=6, output_height=4,
        scale_x=1.5, scale_y=2.0, subset_idxs=subset,
    )
    return alone(Op("Landmarks2TransformMatrix", [landmarks], [Tensor(kind)], settings, version=2), expected=[expected])


@cases("f32")
def transform_landmarks(kind: str) -> Case:
    landmarks, matrix = random(kind, 1, 5, 3), affine(np.exp(0.4j), (2, 3), 1 - 2j)
    expected = values(landmarks) @ matrix[0, :3, :3].T + matrix[0, :3, 3]
    return alone(Op("TransformLandmarks", [landmarks, given(matrix, kind)], [Tensor(kind)], version=2), expected=[expected])


@cases("f32")
def transform_tensor(kind: str) -> Case:
    image, matrix = random(kind, 1, 6, 7, 2), affine(np.exp(0.4j), (1.2, 1.5), 1.5 - 0.5j)
    expected = np.zeros((1, 4, 5, 2), np.float32)
    for row, column in np.ndindex(4, 5):
        x, y = matrix[0, :2] @ [column + 0.5, row + 0.5, 0, 1] - 0.5
        if 0 <= x <= 6 and 0 <= y <= 5:
            down, across = (np.maximum(0, 1 - abs(np.arange(size) - at)) for size, at in ((6, y), (7, x)))
            expected[0, row, column] = np.einsum("h,w,hwc", down, across, values(image)[0])
    settings = attributes(output_height=4, output_width=5)
    op = Op("TransformTensorBilinear", [image, given(matrix, kind)], [Tensor(kind)], settings, version=2)
    return alone(op, expected=[expected])
