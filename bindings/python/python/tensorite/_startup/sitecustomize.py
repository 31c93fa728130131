"""Carries `tensorite.switch` into child processes, which have this folder on their PYTHONPATH."""

import importlib.machinery
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec


def _run(spec: "ModuleSpec | None") -> object:
    if not spec or not spec.loader:
        return None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


_here = os.path.dirname(__file__)
sys.path[:] = [path for path in sys.path if os.path.normpath(path) != _here]
# A child may be another Python, which has no Tensorite and is left alone.
if importlib.util.find_spec("tensorite"):
    _imports = importlib.util.spec_from_file_location("_tensorite_imports", os.path.join(_here, "..", "_imports.py"))
    vars(_run(_imports))["answer"]()
# This file hides any other of its name.
_run(importlib.machinery.PathFinder.find_spec("sitecustomize"))
