"""Each chained op against NumPy. The Rust tests hold the numerics; these hold the names and the order of arguments."""

import inspect
import math
import operator

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

import tensorite
from tensorite import Quantization, Tensor, _native

rng = np.random.default_rng(0)
A, B = rng.uniform(-0.9, 0.9, (2, 3, 4)), rng.uniform(0.5, 2, (3, 4))
ODD = np.array([np.nan, np.inf, 0.0, 7.5, -1.5])
P, Q = A > 0, B > 1
IMAGE, FILTER = rng.uniform(-1, 1, (1, 6, 6, 4)), rng.uniform(-1, 1, (2, 2, 4, 3))
SHIFTED = np.exp(A) / np.exp(A).sum(1, keepdims=True)
ERF = np.vectorize(math.erf)


def windows(x, stride=1, dilation=1):
    """Axes: batch, row, column, channel, then the 2 by 2 window."""
    return sliding_window_view(x, (dilation + 1,) * 2, (1, 2))[:, ::stride, ::stride, :, ::dilation, ::dilation]


def depthwise(**options):
    result = np.einsum("nhwcij,ijcm->nhwcm", windows(IMAGE, **options), FILTER)
    return result.reshape(*result.shape[:3], -1)


BLOCKS = IMAGE.reshape(1, 3, 2, 3, 2, 4)
BATCHED, DEEP = BLOCKS.transpose(2, 4, 0, 1, 3, 5).reshape(4, 3, 3, 4), BLOCKS.swapaxes(2, 3).reshape(1, 3, 3, 16)
NEARBY = np.stack([(IMAGE[..., max(c - 1, 0) : c + 2] ** 2).sum(-1) for c in range(4)], -1)
SAME_AS_NUMPY = "abs ceil cos cosh exp expm1 floor reciprocal round sign sin sinh square tan tanh"
ELEMENTWISE = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "floor_div": np.floor_divide}
ELEMENTWISE |= {name: getattr(np, name) for name in ("equal", "not_equal", "less", "less_equal", "greater")}
ELEMENTWISE |= {name: getattr(np, name) for name in ("greater_equal", "maximum", "minimum", "mod")}

# The tensor, the arguments and the answer.
CASES = {
    **{name: (A * 3, (), getattr(np, name)(A * 3)) for name in SAME_AS_NUMPY.split()},
    **{name: (B, (), getattr(np, name)(B)) for name in ("log", "log1p", "sqrt")},
    **{"a" + name: (A, (), getattr(np, "arc" + name)(A)) for name in ("cos", "sin", "sinh", "tan", "tanh")},
    **{
        name: (np.round(A * 2), ([-1.0, 1, 1, 2],), f(np.round(A * 2), [-1, 1, 1, 2]))
        for name, f in ELEMENTWISE.items()
    },
    **{f"logical_{name}": (P, (Q,), getattr(np, f"logical_{name}")(P, Q)) for name in ("and", "or", "xor")},
    **{
        name: (A, ((0, 2), True), getattr(A, name)((0, 2), keepdims=True))
        for name in ("max", "mean", "min", "prod", "sum")
    },
    **{f"as_{n}d": (A, shape, A.reshape(shape)) for n in range(2, 6) for shape in [(-1, 2, 1, 3, 2)[:n]]},
    **{name: (A + 1j * B, (), getattr(np.fft, name)(A + 1j * B)) for name in ("fft", "ifft")},
    "acosh": (B + 1, (), np.arccosh(B + 1)),
    "elu": (A, (), np.where(P, A, np.expm1(A))),
    "selu": (A, (), 1.0507009873554805 * np.where(P, A, 1.6732632423543772 * np.expm1(A))),
    "erf": (A, (), ERF(A)),
    "gelu": (A, (), A * (1 + ERF(A / 2**0.5)) / 2),
    "real": (A + 1j * B, (), A),
    "imag": (B + 1j * A, (), A),
    "is_finite": (ODD, (), np.isfinite(ODD)),
    "is_inf": (ODD, (), np.isinf(ODD)),
    "is_nan": (ODD, (), np.isnan(ODD)),
    "log_sigmoid": (A, (), -np.log1p(np.exp(-A))),
    "logical_not": (P, (), ~P),
    "neg": (A, (), -A),
    "relu": (A * 9, (), np.maximum(A * 9, 0)),
    "relu6": (A * 9, (), np.clip(A * 9, 0, 6)),
    "rsqrt": (B, (), B**-0.5),
    "sigmoid": (A, (), 1 / (1 + np.exp(-A))),
    "softplus": (A, (), np.log1p(np.exp(A))),
    "atan2": (A, (B,), np.arctan2(A, B)),
    "div_no_nan": (A, (B * Q,), A / B * Q),
    "pow": (B, (A,), B**A),
    "prelu": (A, (B,), np.where(P, A, A * B)),
    "squared_difference": (A, (2,), (A - 2) ** 2),
    "clip_by_value": (A, (-0.2, 0.5), np.clip(A, -0.2, 0.5)),
    "leaky_relu": (A, (), np.where(P, A, A * 0.2)),
    "step": (A, (0.3,), np.where(P, 1, 0.3)),
    "where": (A, (Q, 5), np.where(Q, A, 5)),
    "cast": (A * 9, (np.int8,), np.trunc(A * 9)),
    "as_type": (A * 9, ("int16",), np.trunc(A * 9)),
    "to_int": (A * 9, (), np.trunc(A * 9)),
    "to_bool": (ODD, (), ODD != 0),
    "to_float": (P, (), P * 1.0),
    "ones_like": (A, (), A * 0 + 1),
    "zeros_like": (A, (), A * 0),
    "dequantize": (Tensor(A).quantize("int8", Quantization((0.25,), (3,))), (), np.round(A * 4) / 4),
    "all": (P, (0,), P.all(0)),
    "any": (P, (0,), P.any(0)),
    "euclidean_norm": (A, (1,), np.linalg.norm(A, axis=1)),
    "norm": (A, (1, -1, True), np.abs(A).sum(-1, keepdims=True)),
    "log_sum_exp": (A, (), np.log(np.exp(A).sum())),
    "arg_max": (A, (2,), A.argmax(2)),
    "arg_min": (A, (), A.argmin(0)),
    "cumprod": (A, (1,), A.cumprod(1)),
    "cumsum": (A, (1, False, True), A[:, ::-1].cumsum(1)[:, ::-1]),
    "softmax": (A, (1,), SHIFTED),
    "log_softmax": (A, (1,), np.log(SHIFTED)),
    "topk": (B, (2,), (-np.sort(-B)[:, :2], np.argsort(-B)[:, :2])),
    "unique": ([3, 1, 3], (), ([3, 1], [0, 1, 0])),
    "unsorted_segment_sum": (B, ([1, 0, 1], 2), np.array([B[1], B[0] + B[2]])),
    "as_1d": (A, (), A.ravel()),
    "flatten": (A, (), A.ravel()),
    "as_scalar": ([[4]], (), np.array(4)),
    "reshape": (A, (np.array([4, -1]),), A.reshape(4, 6)),
    "reshape_as": (A, (A.T,), A.reshape(4, 3, 2)),
    "expand_dims": (A, (1,), A[:, None]),
    "squeeze": (IMAGE, (), IMAGE[0]),
    "transpose": (A, ([1, 2, 0],), A.transpose(1, 2, 0)),
    "reverse": (A, (1,), A[:, ::-1]),
    "broadcast_to": (B, (A.shape,), np.array([B, B])),
    "tile": (B, ([2, 3],), np.tile(B, [2, 3])),
    "pad": (B, ([[1, 0], [0, 2]], 7), np.pad(B, [[1, 0], [0, 2]], constant_values=7)),
    "mirror_pad": (B, ([[1, 0], [0, 2]], "reflect"), np.pad(B, [[1, 0], [0, 2]], "reflect")),
    "concat": (B, ([B * 2, Tensor(B * 3)], 1), np.hstack([B, B * 2, B * 3])),
    "stack": (B, (B * 2, 1), np.stack([B, B * 2], 1)),
    "split": (A, ([1, 3], 2), (A[..., :1], A[..., 1:])),
    "unstack": (B, (1,), tuple(B.T)),
    "gather": (A, ([[2], [0]], 1, 1), np.array([A[0, [2]], A[1, [0]]])),
    "gather_nd": (A, ([[1, 2]],), A[[1], [2]]),
    "one_hot": ([2, 0], (3, 0.5, -1), np.eye(3)[[2, 0]] * 1.5 - 1),
    "slice": (A, ([1, 1], [1, -1]), A[1:, 1:]),
    "strided_slice": (B, ([1, 0], [0, 4], [1, 2], 0, 1), B[1:, ::2]),
    "mat_mul": (B, (A[0], True), B.T @ A[0]),
    "dot": (B, (B[0],), B @ B[0]),
    "conv1d": (IMAGE[0], (FILTER[0], 1, "valid", 2), IMAGE[0, :, :-2] @ FILTER[0, 0] + IMAGE[0, :, 2:] @ FILTER[0, 1]),
    "conv2d": (
        IMAGE,
        (FILTER, 2, 1),
        np.einsum("nhwcij,ijcm->nhwm", windows(np.pad(IMAGE, [[0], [1], [1], [0]]), 2), FILTER),
    ),
    "conv2d_transpose": (
        IMAGE[..., :3],
        (FILTER, [12, 12], 2),
        np.einsum("nhwm,ijcm->nhiwjc", IMAGE[..., :3], FILTER).reshape(1, 12, 12, 4),
    ),
    "depthwise_conv2d": (IMAGE, (FILTER, 1, "valid", 2), depthwise(dilation=2)),
    "separable_conv2d": (IMAGE, (FILTER, A.reshape(1, 1, 12, 2), 2), depthwise(stride=2) @ A.reshape(12, 2)),
    "dilation2d": (IMAGE, (FILTER[..., 0], 2), (windows(IMAGE, 2) + FILTER[..., 0].transpose(2, 0, 1)).max((4, 5))),
    "avg_pool": (IMAGE, (2,), windows(IMAGE).mean((4, 5))),
    "max_pool": (IMAGE, ([2, 2], 3), windows(IMAGE, 3).max((4, 5))),
    "pool": (IMAGE, (2, "max", "valid", 2), windows(IMAGE, 1, 2).max((4, 5))),
    "batch_norm": (A, (B[0], B[1], None, 3, 0.5), (A - B[0]) / np.sqrt(B[1] + 0.5) * 3),
    "local_response_normalization": (IMAGE, (1, 2, 3, 0.75), IMAGE / (2 + 3 * NEARBY) ** 0.75),
    "resize_bilinear": (IMAGE, ([3, 3], False, True), windows(IMAGE, 2).mean((4, 5))),
    "resize_nearest_neighbor": (IMAGE, ([2, 2], True), IMAGE[:, ::5, ::5]),
    "space_to_depth": (IMAGE, (2,), DEEP),
    "depth_to_space": (DEEP, (2,), IMAGE),
    "space_to_batch_nd": (IMAGE, ([2, 2], [[0, 0], [0, 0]]), BATCHED),
    "batch_to_space_nd": (BATCHED, ([2, 2], [[1, 0], [0, 0]]), IMAGE[:, 1:]),
    "rfft": (A, (), np.fft.rfft(A)),
    "irfft": (np.fft.rfft(A), (), A),
}


@pytest.mark.parametrize("name", CASES)
def test_an_op_matches_numpy(name):
    data, arguments, wanted = CASES[name]
    result = getattr(Tensor(data), name)(*arguments)
    for got, want in zip(result, wanted, strict=True) if isinstance(wanted, tuple) else [(result, wanted)]:
        assert (type(got), got.shape) == (Tensor, np.shape(want))
        assert_allclose(got.numpy(), want, rtol=1e-5, atol=1e-6)


def test_every_op_of_the_table_has_a_method():
    methods = {name.replace("_", "") for name in dir(Tensor)}
    assert not {name.lower() for name in _native.operations()} - methods


def test_methods_take_keywords_and_show_their_defaults():
    assert_allclose(Tensor(IMAGE).max_pool(window=2, strides=3).numpy(), windows(IMAGE, 3).max((4, 5)))
    parameters = inspect.signature(Tensor.conv2d).parameters
    assert {name: it.default for name, it in list(parameters.items())[2:]} == {
        "strides": 1,
        "pad": "valid",
        "dilations": 1,
    }


def test_every_public_member_has_a_docstring():
    assert not [name for name, member in inspect.getmembers(Tensor) if name[0] != "_" and not member.__doc__]


@pytest.mark.parametrize(
    "name", ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "lt", "le", "gt", "ge", "eq", "ne"]
)
@pytest.mark.parametrize("dtype", ["float32", "int32", "uint8"])
def test_an_operator_matches_numpy(name, dtype):
    apply, x = getattr(operator, name), np.array([1, 2, 3], dtype)
    for other in (3, 2.5, x[::-1]):
        for got, want in [(apply(Tensor(x), other), apply(x, other)), (apply(other, Tensor(x)), apply(other, x))]:
            assert got.dtype == ("float32" if want.dtype.kind == "f" else want.dtype.name)
            assert_allclose(got.numpy(), want, rtol=1e-6)


def test_the_other_operators_match_numpy():
    for apply in (lambda x: -abs(x), lambda x: x @ B.T, lambda x: B[0, :3] @ x[0], lambda x: ~(x > 0) & Q | P ^ Q):
        assert_allclose(apply(Tensor(A)).numpy(), apply(A))


@pytest.mark.parametrize(
    "key",
    [
        1,
        -1,
        np.int64(1),
        (),
        (1, 2, 3),
        np.s_[:, 1:],
        np.s_[..., ::-2],
        np.s_[None, -1, ..., None],
        np.s_[5:],
        np.s_[:, :0],
        np.s_[:, 2:0:-1],
    ],
)
def test_brackets_match_numpy(key):
    assert_array_equal(Tensor(A)[key].numpy(), A[key], strict=True)


@pytest.mark.parametrize(
    ("key", "error"), [(2, IndexError), ((0, 0, 0, 0), IndexError), ([2], IndexError), (0.5, IndexError)]
)
def test_a_bad_index_is_refused(key, error):
    with pytest.raises(error):
        Tensor(A)[key]


@pytest.mark.parametrize(
    ("mode", "floats", "ints"),
    [("default", [255, 0, 0], [44, 255]), ("saturate", [255, 0, 0], [255, 0]), ("wrap", [44, 255, 0], [44, 255])],
)
def test_cast_modes(mode, floats, ints):
    assert Tensor([300.7, -1, np.nan]).cast("uint8", mode).tolist() == floats
    assert Tensor([300, -1]).cast("uint8", mode).tolist() == ints


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: Tensor([1, 300]).cast("uint8", "checked"), ValueError, "element 1 is 300"),
        (lambda: Tensor([1, 300], "uint8"), ValueError, "element 1 is 300"),
        (lambda: Tensor(A).cast("uint8", "round"), ValueError, "saturate"),
        (lambda: Tensor(A).cast("float33"), ValueError, "float32"),
        (lambda: Tensor(A) + B.T, ValueError, r"add.*\[4, 3\]"),
        (lambda: Tensor(A).sum(3), ValueError, "axis"),
        (lambda: Tensor(A).reshape([2.5, 2]), TypeError, "integers"),
        (lambda: Tensor(A).gather([9]), ValueError, "9"),
        (lambda: Tensor(A) + 2**70, OverflowError, "int"),
        (lambda: ~Tensor([6]), TypeError, "bool"),
        (lambda: bool(Tensor(A)), ValueError, "single value"),
        (lambda: Tensor(object()), TypeError, "object"),
        (lambda: Tensor([[1], [1, 2]]), ValueError, "inhomogeneous"),
        (lambda: Tensor.zeros([-1]), ValueError, "negative"),
        (lambda: Tensor.zeros([2**30, 2**30]), MemoryError, "."),
    ],
)
def test_a_mistake_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_constructors_match_numpy():
    for got, want in [
        (Tensor.zeros(3), np.zeros(3, "f")),
        (Tensor.ones((2, 1), bool), np.ones((2, 1), bool)),
        (Tensor.fill([2], 2**63, "uint64"), np.full(2, 2**63, np.uint64)),
        (Tensor.eye(2, 3, np.int8), np.eye(2, 3, dtype=np.int8)),
        (Tensor.range(5, 0, -2, int), np.arange(5, 0, -2)),
        (Tensor.linspace(0, 1, 5), np.linspace(0, 1, 5, dtype="f")),
        (tensorite.einsum("ij,j", [[1, 2]], Tensor([3, 4])), np.array([11])),
    ]:
        assert_array_equal(got.numpy(), want, strict=True)


@pytest.mark.parametrize(
    ("draw", "mean", "deviation"),
    [(Tensor.random_uniform, 2, 12**-0.5 * 2), (Tensor.random_normal, 1, 3), (Tensor.truncated_normal, 1, 3 * 0.88)],
)
def test_random_tensors_follow_their_seed_and_distribution(draw, mean, deviation):
    values = draw(20_000, 1, 3, seed=1).numpy()
    assert_allclose([values.mean(), values.std()], [mean, deviation], atol=0.08)
    assert_array_equal(draw(20_000, 1, 3, seed=1).numpy(), values)
    assert draw(8).tolist() != draw(8).tolist()
