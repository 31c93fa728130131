"""Statistics, sorting, indexing and linear algebra, against NumPy."""

import numpy as np
import pytest

from tensorite import Tensor

RNG = np.random.default_rng(17)
TYPES = [np.float32, np.float64]


def close(found, wanted, dtype=np.float64):
    found, tolerance = np.asarray(found), 1e-4 if dtype == np.float32 else 1e-10
    assert found.shape == np.shape(wanted)
    np.testing.assert_allclose(found, wanted, rtol=tolerance, atol=tolerance)


def matrix(rows, columns, rank, dtype):
    """Small integers, so that the rank is exact in either type."""
    return (RNG.integers(-2, 3, (rows, rank)) @ RNG.integers(-2, 3, (rank, columns)) / 8).astype(dtype)


@pytest.mark.parametrize("dtype", [*TYPES, np.int32])
@pytest.mark.parametrize("axis", [None, 0, -1, (0, 2)])
@pytest.mark.parametrize("keepdims", [False, True])
def test_statistics(dtype, axis, keepdims):
    x = (RNG.normal(size=(5, 4, 7)) * 9).astype(dtype)
    tensor, precision = Tensor(x), np.float32 if dtype == np.float32 else np.float64
    close(tensor.var(axis, keepdims), x.var(axis, keepdims=keepdims), precision)
    close(tensor.std(axis, keepdims, ddof=1), x.std(axis, keepdims=keepdims, ddof=1), precision)
    close(tensor.median(axis, keepdims), np.median(x, axis, keepdims=keepdims), precision)
    close(tensor.quantile(0.3, axis, keepdims), np.quantile(x, 0.3, axis, keepdims=keepdims), precision)


@pytest.mark.parametrize("dtype", [*TYPES, np.float16, np.int8, np.int32, np.uint64, np.bool_])
@pytest.mark.parametrize("axis", [0, 1, None])
def test_sorting_is_stable_and_puts_nan_last(dtype, axis):
    x = RNG.integers(0, 100, (70, 300)).astype(dtype)
    if x.dtype.kind == "f":
        x = np.where(x < 3, np.nan, (x - 50) / 3).astype(dtype)
    np.testing.assert_array_equal(Tensor(x).sort(axis), np.sort(x, axis))
    np.testing.assert_array_equal(Tensor(x).sort(axis, descending=True), np.flip(np.sort(x, axis), axis))
    np.testing.assert_array_equal(Tensor(x).argsort(axis), np.argsort(x, axis, kind="stable"))


def test_masks_and_diagonals():
    x = RNG.integers(-1, 2, (3, 4, 5))
    close(Tensor(x).nonzero(), np.argwhere(x))
    close(Tensor(x).boolean_mask(x[..., 0] > 0), x[x[..., 0] > 0])
    close(Tensor(x[0, 0]).diag(), np.diag(x[0, 0]))
    for offset in range(-5, 7):
        close(Tensor(x).diagonal(offset), x.diagonal(offset, 1, 2))
        close(Tensor(x).trace(offset), x.trace(offset, 1, 2))


X = np.arange(24.0).reshape(2, 3, 4)
KEYS = [
    0,
    (1, 2, 3),
    np.s_[:, 1],
    np.s_[..., ::-2],
    np.s_[-(2**70) : 2**70],
    [1, 0],
    np.s_[:, [2, 0], [1, 3]],
    X > 9,
    np.s_[:, X[0, :, 0] > 3],
    [],
]


@pytest.mark.parametrize("key", KEYS, ids=str)
def test_indexing_reads_and_assigns_as_numpy_does(key):
    tensor, expected = Tensor(X.copy()), X.copy()
    close(tensor[key], X[key])
    tensor[key] = expected[key] = -X[key]
    close(tensor, expected)
    tensor[key] += 100
    expected[key] += 100
    close(tensor, expected)


def test_tensors_serve_as_keys_and_values():
    tensor = Tensor(X.copy())
    tensor[tensor > 20] = 0
    tensor[Tensor([1, 0])] = tensor
    close(tensor, np.where(X > 20, 0, X)[::-1])
    close(Tensor(X)[: Tensor(1)], X[:1])
    halves = Tensor([1, 2, 3], "bfloat16")
    halves[[0, 2]] = 0.5
    assert halves[[2, 1]].tolist() == [0.5, 2]


def test_assignment_reaches_through_slices_and_transposes():
    tensor, expected = Tensor(X.copy()), X.copy()
    for x in (tensor, expected):
        x[0][1] = -1
        x[1][:, 2][0] = -2
        x.T[3] = x.T[0]
        column = x[..., 1]
        column[column > 10] = -3
        column[::-1] = column
    close(tensor, expected)
    close(tensor.T, expected.T)


def test_a_stale_slice_does_not_undo_a_write():
    tensor = Tensor([[1, 2], [3, 4]])
    column = tensor[:, 1]
    tensor[0, 1] = 50
    column[1] += 1
    with pytest.raises(ValueError, match="its source has changed"):
        column[:] += 1
    assert tensor.tolist() == [[1, 50], [3, 5]]


def test_assignment_leaves_read_only_memory_alone():
    frozen = X.copy()
    frozen.flags.writeable = False
    tensor = Tensor(frozen)
    for target in (tensor, tensor[:, 1]):
        with pytest.raises(ValueError, match="read-only"):
            target[0] = 1
    close(frozen, X)


SIZES = [
    (1, 1, 1),
    (6, 6, 9),
    (6, 6, 3),
    (9, 4, 7),
    (4, 9, 7),
    (9, 4, 2),
    (4, 9, 1),
    (3, 3, 0),
    (0, 3, 0),
    (3, 0, 0),
    (0, 0, 0),
]


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("sizes", [*SIZES, (150, 140, 30)], ids=str)
def test_decompositions_of_any_shape_and_rank(dtype, sizes):
    a = matrix(*sizes, dtype)
    tensor, least = Tensor(a), min(a.shape)
    p, lower, upper = (factor.numpy() for factor in tensor.lu())
    close(p @ lower @ upper, a, dtype)
    assert not np.any([np.triu(lower, 1).any(), np.tril(upper, -1).any(), (abs(lower) > 1).any()])
    for full in (False, True):
        q, r = (factor.numpy() for factor in tensor.qr(full))
        assert [q.shape, r.shape] == [factor.shape for factor in np.linalg.qr(a, "complete" if full else "reduced")]
        close(q @ r, a, dtype)
        assert not np.tril(r, -1).any()
        u, s, vt = (factor.numpy() for factor in tensor.svd(full))
        assert [u.shape, vt.shape] == [factor.shape for factor in np.linalg.svd(a, full)[::2]]
        close(s, np.linalg.svd(a, compute_uv=False), dtype)
        close(u[:, :least] * s @ vt[:least], a, dtype)
        for orthonormal in (q, u, vt.T):
            assert orthonormal.dtype == dtype
            close(orthonormal.T @ orthonormal, np.eye(orthonormal.shape[1]), dtype)
    close(tensor.singular_values(), s, dtype)
    close(tensor.pinv(), np.linalg.pinv(a.astype(np.float64), 1e-10), dtype)
    for b in (RNG.normal(size=len(a)).astype(dtype), RNG.normal(size=(len(a), 2)).astype(dtype)):
        close(tensor.lstsq(b), np.linalg.lstsq(a, b, 1e-10)[0], dtype)
    values, vectors = (factor.numpy() for factor in Tensor(a @ a.T).eigh())
    close(values, np.linalg.eigvalsh(a @ a.T), dtype)
    close(vectors * values @ vectors.T, a @ a.T, dtype)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [(1, 1), (5, 5), (2, 3, 4, 4), (0, 0), (0, 2, 2), (20, 20)], ids=str)
def test_square_systems(dtype, shape):
    a, size = RNG.normal(size=shape).astype(dtype), shape[-1]
    b = RNG.normal(size=(size, 3)).astype(dtype)
    close(Tensor(a).solve(b), np.linalg.solve(a, np.broadcast_to(b, (*shape[:-1], 3))), dtype)
    close(Tensor(a).solve(b[:, 0]), Tensor(a).solve(b)[..., 0], dtype)
    close(Tensor(a).inverse(), np.linalg.inv(a), dtype)
    close(Tensor(a).det(), np.linalg.det(a), dtype)
    positive = a @ a.swapaxes(-1, -2) + np.eye(size, dtype=dtype)
    close(Tensor(positive).cholesky(), np.linalg.cholesky(positive), dtype)


@pytest.mark.parametrize("dtype", TYPES)
def test_singular_and_ill_shaped_matrices_are_errors(dtype):
    for size in range(2, 60):
        with pytest.raises(ValueError, match="solve: the matrix is singular"):
            Tensor(matrix(size, size, size - 1, dtype)).solve(np.ones(size, dtype))
    with pytest.raises(ValueError, match=r"inverse: expected a square matrix, but got shape \[2, 3\]"):
        Tensor(np.ones((2, 3), dtype)).inverse()
    with pytest.raises(ValueError, match="cholesky: the matrix is not positive definite"):
        Tensor(np.ones((2, 2), dtype)).cholesky()
