"""Answers the imports of LiteRT's packages with Tensorite's modules.

Child processes load this file alone when they start, so it imports the rest of the package only on demand.
"""

import importlib
import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import NoReturn

# Each package, with the version that it gives where it is not installed.
_VERSIONS = {"tflite_runtime": "2.14.0", "ai_edge_litert": "2.4.1", "tensorflow": None}
_OPTIONS = ("options", "cpu_options", "gpu_options", "qualcomm_options", "intel_openvino_options", "cpu_kernel_mode")
_COMPILED = ("compiled_model", "tensor_buffer", "environment", "hardware_accelerator", *_OPTIONS)
# These are ours even where their package is installed, whose tools and schemas stay its own.
_REPLACED = {
    "tflite_runtime.interpreter": "tensorite.lite",
    "ai_edge_litert.interpreter": "tensorite.lite",
    "ai_edge_litert.pywrap_genai_ops": "tensorite.lite",
    **{f"ai_edge_litert.{name}": "tensorite.compiled_model" for name in _COMPILED},
}
# Where TensorFlow defines what `tf.lite` exports.
_TF_INTERPRETER = "tensorflow.lite.python.interpreter"
_TF_CLASSES = ("Interpreter", "InterpreterWithCustomOps")
# What there is of TensorFlow where it is not installed: each module, and the modules in it.
_TF_MODULES = {
    "tensorflow": ["lite"],
    "tensorflow.lite": ["experimental", "python"],
    "tensorflow.lite.experimental": [],
    "tensorflow.lite.python": ["interpreter"],
    _TF_INTERPRETER: [],
}


def _absent(name: str) -> str:
    package = name.partition(".")[0]
    return f"there is no {name}: {package} is not installed, and Tensorite stands in only for what runs .tflite models"


def _export(source: str, module: ModuleType) -> None:
    ours = importlib.import_module(source)
    vars(module).update({name: getattr(ours, name) for name in ours.__all__})


def _make_package(module: ModuleType) -> None:
    def missing(name: str) -> NoReturn:
        raise AttributeError(_absent(f"{module.__name__}.{name}"))

    vars(module)["__getattr__"] = missing
    if version := _VERSIONS.get(module.__name__):
        vars(module)["__version__"] = version
    if module.__name__.startswith("tensorflow."):
        _export("tensorite.lite", module)
    for name in _TF_MODULES.get(module.__name__, ()):
        importlib.import_module(f"{module.__name__}.{name}")


def _replace_in_tensorflow(source: ModuleType) -> None:
    """Replaces the classes in their own module, and in those of TensorFlow that have imported them."""
    ours = importlib.import_module("tensorite.lite")
    theirs = {name: vars(source)[name] for name in _TF_CLASSES if name in vars(source)}
    for module in [module for name, module in sys.modules.items() if name.startswith("tensorflow") and module]:
        for name, old in theirs.items():
            if vars(module).get(name) is old:
                setattr(module, name, getattr(ours, name))


class _Loader:
    """Runs `fill` on a module, after the loader of `original` if there is one."""

    def __init__(self, fill: Callable[[ModuleType], None], original: ModuleSpec | None = None) -> None:
        self._fill, self._first = fill, original and original.loader

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        if self._first:
            self._first.exec_module(module)
        self._fill(module)

    def spec(self, name: str, is_package: bool = False) -> ModuleSpec:
        return ModuleSpec(name, self, origin="tensorite", is_package=is_package)  # type: ignore[arg-type]


class _Finder:
    def __init__(self) -> None:
        self.tensorite_answers: set[str] = set()
        self._made: set[str] = set()

    def _installed(self, name: str, path: Sequence[str] | None) -> ModuleSpec | None:
        specs = (finder.find_spec(name, path) for finder in sys.meta_path if finder is not self)
        # A bare folder of that name, such as a checkout or what an uninstall left, is no package.
        return next((spec for spec in specs if spec and spec.origin), None)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        package = name.partition(".")[0]
        if package not in self.tensorite_answers:
            return None
        if name in _REPLACED:
            return _Loader(lambda module: _export(_REPLACED[name], module)).spec(name)
        if name == package and not self._installed(name, path):
            self._made.add(package)
        if package in self._made:
            if name == package or name in _TF_MODULES:
                return _Loader(_make_package).spec(name, is_package=True)
            raise ModuleNotFoundError(_absent(name), name=package)
        if name == _TF_INTERPRETER and (spec := self._installed(name, path)):
            spec.loader = _Loader(_replace_in_tensorflow, spec)  # type: ignore[assignment]
            return spec
        return None


def answer(packages: Sequence[str] = tuple(_VERSIONS)) -> None:
    """Answers for these packages in this process, in the modules that it has already imported too."""
    # By attribute, since this file may have been loaded under another name as well.
    finder = next((finder for finder in sys.meta_path if hasattr(finder, "tensorite_answers")), None)
    if finder is None:
        sys.meta_path.insert(0, finder := _Finder())
    vars(finder)["tensorite_answers"].update(packages)
    for name, source in _REPLACED.items():
        if name.partition(".")[0] in packages and name in sys.modules:
            _export(source, sys.modules[name])
    if "tensorflow" in packages and _TF_INTERPRETER in sys.modules:
        _replace_in_tensorflow(sys.modules[_TF_INTERPRETER])


def switch() -> None:
    """Makes `tflite_runtime`, `ai_edge_litert` and `tensorflow.lite` run on Tensorite, here and in child processes.

    Call it first: a class that a module has already imported by name stays what it was.

    >>> import subprocess
    >>> program = "import tensorite; tensorite.switch(); import tensorflow as tf; print(tf.lite.Interpreter)"
    >>> subprocess.check_output([sys.executable, "-c", program], text=True).strip()
    "<class 'tensorite.lite.Interpreter'>"
    """
    answer()
    startup = os.path.join(os.path.dirname(__file__), "_startup")
    others = [path for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path and path != startup]
    os.environ["PYTHONPATH"] = os.pathsep.join([startup, *others])
