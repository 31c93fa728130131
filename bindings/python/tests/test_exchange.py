"""Sharing memory, disposing, pickles and files."""

import copy
import gc
import pickle
import sys
import weakref

import ml_dtypes
import numpy as np
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import tensorite
from support import DENSE
from tensorite import Quantization, Tensor

NUMPYS = ["bool", "float16", "float32", "float64", "complex64", "complex128"]
NUMPYS += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
SHORT_FLOATS = ["bfloat16", "float8_e4m3fn", "float8_e5m2"]


class OnlyDLPack:
    """A producer from before DLPack had versions."""

    def __init__(self, source):
        self.source = source

    def __dlpack__(self, stream=None):
        return self.source.__dlpack__()

    def __dlpack_device__(self):
        return self.source.__dlpack_device__()


@pytest.mark.parametrize("dtype", NUMPYS)
@pytest.mark.parametrize("enter", [Tensor, Tensor.from_dlpack, lambda x: Tensor(memoryview(x))])
@pytest.mark.parametrize("leave", [Tensor.numpy, np.asarray, np.from_dlpack, lambda x: np.asarray(memoryview(x))])
def test_memory_is_shared_both_ways(dtype, enter, leave):
    array = np.arange(6).reshape(2, 3).astype(dtype)
    tensor = enter(array)
    result = leave(tensor)
    assert (tensor.dtype, result.ctypes.data) == (dtype, array.ctypes.data)
    assert_array_equal(result, array, strict=True)
    result[0, 0] = 1
    assert tensor[0, 0].item() == 1


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3)])
def test_shapes_without_axes_or_elements(shape):
    tensor = Tensor(np.ones(shape, "f")).neg()
    assert (np.from_dlpack(tensor).shape, memoryview(tensor).shape, tensor.numpy().shape) == (shape,) * 3


@pytest.mark.parametrize("wrap", [lambda x: x, OnlyDLPack])
def test_bfloat16_crosses_dlpack(wrap):
    tensor = Tensor([1.5, -2], "bfloat16")
    other = Tensor.from_dlpack(wrap(tensor))
    assert (other.dtype, other.tolist()) == ("bfloat16", [1.5, -2])
    assert np.shares_memory(other.numpy(), tensor.numpy())
    with pytest.raises((RuntimeError, BufferError), match="dtype"):
        np.from_dlpack(wrap(tensor))
    assert Tensor(OnlyDLPack(np.array([7], np.uint16))).dtype == "uint16"


@pytest.mark.parametrize("dtype", SHORT_FLOATS)
def test_short_floats_are_shared_with_ml_dtypes(dtype):
    array = np.array([1.5, -2], getattr(ml_dtypes, dtype))
    result = np.asarray(Tensor(array))
    assert (result.dtype, result.ctypes.data) == (array.dtype, array.ctypes.data)


def test_short_floats_work_without_ml_dtypes(monkeypatch):
    monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    tensor = pickle.loads(pickle.dumps(Tensor([1.5], "bfloat16")))
    assert tensor.item() == 1.5
    with pytest.raises(ImportError, match="ml_dtypes"):
        tensor.numpy()


@pytest.mark.parametrize("tensor", [Tensor(["a", "é"]), Tensor([1, -2], "int4")])
def test_strings_and_packed_types_are_never_shared(tensor):
    assert np.asarray(tensor).tolist() in ([b"a", "é".encode()], [1, -2])
    for share in (memoryview, np.from_dlpack):
        with pytest.raises(BufferError, match=tensor.dtype):
            share(tensor)
    with pytest.raises(ValueError, match="without a copy"):
        np.asarray(tensor, copy=False)


@pytest.mark.parametrize(
    "array",
    [
        np.arange(6.0).reshape(2, 3).T,
        np.arange(6.0)[::-2],
        np.arange(3, dtype=">i4"),
        np.broadcast_to(1.5, (2, 2)),
        np.frombuffer(bytes(range(17)), np.float64, offset=1),
    ],
)
def test_other_layouts_are_copied(array):
    assert_array_equal(Tensor(array).add(0).numpy(), array)


def test_read_only_memory_stays_so():
    tensor = Tensor(np.frombuffer(bytes(16), np.float32))
    for same in (tensor, Tensor(tensor), tensor.reshape([2, 2]), tensor.split(2)[1], tensorite.einsum("i->i", tensor)):
        assert same.numpy().flags.writeable != np.shares_memory(same.numpy(), tensor.numpy())
    assert memoryview(tensor).readonly
    assert not np.from_dlpack(tensor).flags.writeable
    assert tensor.neg().numpy().flags.writeable
    assert copy.copy(tensor).numpy().flags.writeable


@pytest.mark.parametrize(
    "lend",
    [
        lambda array: array,
        memoryview,
        lambda array: Tensor.from_dlpack(array),
        lambda array: pa.array(array).to_numpy(),
    ],
    ids=["numpy", "buffer", "dlpack", "arrow"],
)
def test_memory_that_a_write_would_crash_on_is_only_read(lend, tmp_path):
    np.save(tmp_path / "x.npy", np.arange(4, dtype=np.float32))
    mapped = np.load(tmp_path / "x.npy", mmap_mode="r")
    tensor = Tensor(lend(mapped))
    assert np.shares_memory(tensor.numpy(), mapped)
    assert not tensor.numpy().flags.writeable
    assert Tensor(lend(mapped)).neg().add(tensor).tolist() == [0] * 4


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int8, np.bool_, np.complex64, ml_dtypes.bfloat16])
def test_a_dtype_equals_its_name_and_numpys_type(dtype):
    own, name = Tensor(np.zeros(1, dtype)).dtype, np.dtype(dtype).name
    for same in (dtype, np.dtype(dtype), name):
        assert (own == same, same == own, own != same) == (True, True, False)
    for other in (np.uint16, np.dtype("uint16"), "uint16", np.floating, None, list, 3):
        assert (own == other, own != other) == (False, True)
    assert ({name: 1}[own], f"{own}", np.dtype(own), pickle.loads(pickle.dumps(own))) == (1, name, dtype, dtype)


def test_a_dtype_equals_pythons_types_as_numpys_does():
    assert [Tensor(value).dtype == type(value) for value in (1.0, 1, True, 1j, "a", b"a")] == [True] * 6
    assert Tensor("a").dtype != list


def test_each_side_keeps_the_other_alive_and_no_longer():
    array = np.arange(100_000.0)
    watch, tensor = weakref.ref(array), Tensor(array)
    del array
    views = [tensor.numpy(), np.from_dlpack(tensor), memoryview(tensor)]
    tensor.dispose()
    gc.collect()
    assert [view[-1] for view in views] == [99_999] * 3
    del views
    assert watch() is None


def test_numpys_functions_take_tensors():
    tensor = Tensor([[1.0, 2.0]])
    assert (np.sum(tensor), np.mean(tensor, axis=1), np.exp(tensor).shape) == (3, 1.5, (1, 2))
    assert np.concatenate([tensor, tensor]).shape == (2, 2)
    assert not np.shares_memory(np.array(tensor), tensor.numpy())


def test_dispose_frees_at_once():
    before = tensorite.memory()
    with Tensor.zeros(1000) as tensor:
        assert tensorite.memory() == (before.tensors + 1, before.bytes + 4000)
    assert tensorite.memory() == before
    tensor.dispose()
    assert repr(tensor) == "Tensor(<disposed>, shape=(1000,), dtype=float32)"
    uses = [Tensor.relu, Tensor, np.asarray, np.from_dlpack, memoryview, pickle.dumps, Tensor([1.0]).add, list]
    for use in uses:
        with pytest.raises(ValueError, match=r"^Tensor is disposed\.$"):
            use(tensor)


@pytest.mark.parametrize("dtype", [*NUMPYS, *SHORT_FLOATS, "int4", "uint4", "int2"])
def test_a_pickle_keeps_the_type(dtype):
    tensor = pickle.loads(pickle.dumps(Tensor([[0, 1, 1]], dtype)))
    assert (type(tensor), tensor.dtype, tensor.tolist()) == (Tensor, dtype, [[0, 1, 1]])


def test_quantization_survives_a_pickle():
    quantization = Quantization((0.5, 0.25), (0, 1), axis=0)
    tensor = copy.deepcopy(Tensor([1.0, 1.0]).quantize("int8", quantization))
    assert (tensor.tolist(), tensor.quantization, tensor.dequantize().tolist()) == ([2, 5], quantization, [1, 1])


@pytest.mark.parametrize("extension", ["npy", "npz", "safetensors", "bin", "json", "csv", "raw"])
def test_a_file_gives_back_a_tensor_of_its_own(extension, tmp_path):
    path, array = tmp_path / f"x.{extension}", np.arange(6, dtype="f").reshape(2, 3) / 4
    Tensor(array).save(path)
    loaded = Tensor.load(path, dtype="float32", shape=[2, 3]) if extension == "raw" else Tensor.load(str(path))
    path.write_bytes(b"")
    assert_array_equal(loaded.numpy(), array)
    loaded.numpy().fill(0)


def test_numpy_reads_our_files_and_we_read_its(tmp_path):
    arrays = {"ids": np.arange(3, dtype=np.int16), "words": np.array([b"a", b"bc"])}
    tensorite.save(tmp_path / "ours.npz", arrays)
    np.savez_compressed(tmp_path / "theirs.npz", **arrays)
    for found in (np.load(tmp_path / "ours.npz"), tensorite.load(tmp_path / "theirs.npz")):
        assert {name: value.tolist() for name, value in found.items()} == {"ids": [0, 1, 2], "words": [b"a", b"bc"]}


def test_a_models_weights_load_and_may_be_written():
    weights = Tensor.load(DENSE, "weights").numpy()
    weights += 1
    assert_array_equal(weights, tensorite.load(DENSE)["weights"].numpy() + 1)


def test_a_bad_file_is_named(tmp_path):
    (tmp_path / "cut.npy").write_bytes(b"\x93NUMPY\x01")
    with pytest.raises(ValueError, match=r"cut\.npy"):
        Tensor.load(tmp_path / "cut.npy")
    with pytest.raises(FileNotFoundError):
        tensorite.load(tmp_path / "missing.npz")
    with pytest.raises(ValueError, match="has 2 tensors"):
        Tensor.load(DENSE)
    with pytest.raises(OSError, match="missing"):
        Tensor([1]).save(tmp_path / "missing/x.npy")


@pytest.mark.parametrize("dtype", [*NUMPYS[:9], "bfloat16"])
def test_memory_is_shared_with_pytorch(dtype):
    torch = pytest.importorskip("torch", reason="PyTorch is too large to install for every check")
    theirs = torch.ones(2, 3, dtype=getattr(torch, dtype))
    ours = Tensor(theirs)
    back = torch.from_dlpack(ours)
    assert (ours.dtype, back.dtype, back.data_ptr()) == (dtype, theirs.dtype, theirs.data_ptr())
    theirs[0, 0] = 0
    assert ours.tolist() == back.tolist() == [[0, 1, 1], [1, 1, 1]]
    assert Tensor(theirs.T).tolist() == theirs.T.tolist()
    assert torch.from_dlpack(ours.reverse()).tolist() == [[1, 1, 1], [1, 1, 0]]
