"""Memory that a compiled model reads and writes where it lies."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray


def _bytes_of(array: NDArray[Any]) -> NDArray[np.uint8]:
    return array.reshape(-1).view(np.uint8)


def _checked(array: object) -> NDArray[Any]:
    if not isinstance(array, np.ndarray):
        raise ValueError(f"data_array must be a NumPy array, but is a {type(array).__name__}")
    return array


class TensorBuffer:
    """The bytes of one tensor. `CompiledModel` makes them, and so does `create_from_host_memory`."""

    def __init__(self, memory: NDArray[np.uint8], dtype: str, shape: Sequence[int]) -> None:
        self._memory: NDArray[np.uint8] | None = memory
        self._dtype, self._shape = dtype, list(shape)

    @classmethod
    def create_from_host_memory(cls, data_array: NDArray[Any]) -> Self:
        """A buffer on the array's own memory, so that each sees what is written to the other."""
        if not _checked(data_array).flags.c_contiguous:
            raise ValueError("data_array must be C-contiguous for zero-copy host-memory binding")
        if data_array.dtype.hasobject or not data_array.dtype.isnative:
            raise ValueError(f"Unsupported dtype: {data_array.dtype}")
        return cls(_bytes_of(data_array), data_array.dtype.name, [data_array.size])

    @property
    def _bytes(self) -> NDArray[np.uint8]:
        if self._memory is None:
            raise ValueError("TensorBuffer has been destroyed")
        return self._memory

    def _part(self, dtype: np.dtype[Any], count: int) -> NDArray[np.uint8]:
        """The bytes of the first `count` elements."""
        # NumPy's default type is refused, as in LiteRT, since its bytes in a float32 tensor would be noise.
        if dtype.hasobject or not dtype.isnative or (dtype == np.float64 and self._dtype != "float64"):
            raise ValueError(f"Unsupported dtype: {dtype}, for a buffer of {self._dtype}")
        if not 0 <= count * dtype.itemsize <= len(self._bytes):
            raise RuntimeError(f"the buffer has {len(self._bytes)} bytes, which is no room for {count} of {dtype}")
        return self._bytes[: count * dtype.itemsize]

    def write(self, data_array: NDArray[Any]) -> None:
        """Copies the array's bytes to the start of the buffer."""
        array = np.ascontiguousarray(_checked(data_array))
        self._part(array.dtype, array.size)[:] = _bytes_of(array)

    def read(self, num_elements: int, output_dtype: DTypeLike) -> NDArray[Any]:
        """A flat copy of the first elements."""
        dtype = np.dtype(output_dtype)
        return self._part(dtype, int(num_elements)).copy().view(dtype)

    def get_tensor_details(self) -> dict[str, Any]:
        """Its "dtype" and "shape"."""
        return {"dtype": self._dtype, "shape": list(self._shape)}

    def destroy(self) -> None:
        """Lets go of the memory."""
        self._memory = None
