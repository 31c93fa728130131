"""What a model file says about its tensors."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias, TypedDict

from ._dtype import DType, dtype_called

Levels: TypeAlias = tuple[list[float], list[int], int | None]
Notes: TypeAlias = tuple[list[str], list[float], list[float]]


class Declared(TypedDict):
    """A tensor as the native module describes it."""

    index: int
    name: str
    dtype: str | None
    shape: list[int]
    shape_signature: list[int | None] | None
    levels: Levels | None


class EntryPoint(TypedDict):
    """A signature, or the main graph, as the native module describes it."""

    subgraph: int
    inputs: list[tuple[str, Declared]]
    outputs: list[tuple[str, Declared]]


class Quantization(NamedTuple):
    """An integer `q` stands for `(q - zero_point) * scale`. With an `axis`, each index along it has its own pair."""

    scales: tuple[float, ...]
    zero_points: tuple[int, ...]
    axis: int | None = None


def quantization_of(levels: Levels | None) -> Quantization | None:
    return None if levels is None else Quantization(tuple(levels[0]), tuple(levels[1]), levels[2])


@dataclass(frozen=True)
class TensorInfo:
    """An input or output of a `Model`."""

    name: str
    """Its name in the signature, or else the tensor's."""
    dtype: DType | None
    """NumPy's name for the stored type. TensorFlow.js models may leave an output's open."""
    shape: tuple[int | None, ...] | None
    """`None` for a size that is open, or for all of it if even the number of axes is."""
    quantization: Quantization | None = None
    labels: tuple[str, ...] = field(default=(), repr=False)
    """Class names from the file's metadata."""
    mean: tuple[float, ...] = ()
    """The metadata asks for `(pixel - mean) / std`, with one value or one per channel."""
    std: tuple[float, ...] = ()


def describe(name: str, declared: Declared, notes: Notes | None) -> TensorInfo:
    shape = None if declared["shape_signature"] is None else tuple(declared["shape_signature"])
    labels, mean, std = notes or ([], [], [])
    quantization = quantization_of(declared["levels"])
    dtype = None if declared["dtype"] is None else dtype_called(declared["dtype"])
    return TensorInfo(name, dtype, shape, quantization, tuple(labels), tuple(mean), tuple(std))
