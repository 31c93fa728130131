"""Tensors, and a fast runtime for .tflite and TensorFlow.js models.

`Model` runs a model in one call, `tensorite.lite` stands in for LiteRT's interpreter, and `Tensor` has chained ops.
`switch` moves a program's LiteRT imports over.

>>> Tensor([[-1.5, 0.75], [2.0, 3.25]]).mul(2).relu().to_int().tolist()
[[0, 1], [4, 6]]
"""

import os as _os

from . import _native, lite
from ._description import Quantization, TensorInfo
from ._dtype import DType
from ._imports import switch
from ._media import Findings, Picture, Sound
from ._model import Model, Outputs
from ._tensor import Memory, Tensor, einsum, load, memory, save

__all__ = [
    "DType",
    "Findings",
    "Memory",
    "Model",
    "Outputs",
    "Picture",
    "Quantization",
    "Sound",
    "Tensor",
    "TensorInfo",
    "einsum",
    "lite",
    "load",
    "memory",
    "save",
    "switch",
]
__version__ = _native.VERSION

if hasattr(_os, "register_at_fork"):
    _os.register_at_fork(
        before=_native.before_fork,
        after_in_parent=_native.after_fork_in_parent,
        after_in_child=_native.after_fork_in_child,
    )
    _os.register_at_fork(after_in_child=_native.forget_main_thread)
