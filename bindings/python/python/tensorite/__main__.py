"""`python -m tensorite`: runs a program with LiteRT's imports answered by Tensorite."""

import builtins
import os
import pkgutil
import runpy
import sys
from importlib.machinery import SourceFileLoader, SourcelessFileLoader
from types import ModuleType
from typing import Any

from ._imports import switch

USAGE = """usage: python -m tensorite SCRIPT [ARGUMENT]...
       python -m tensorite -m MODULE [ARGUMENT]...

Runs the program with tflite_runtime, ai_edge_litert and tensorflow.lite answered by Tensorite, in its child
processes too."""


def new_main() -> dict[str, Any]:
    """The program's globals. runpy's public functions take theirs away while threads and exit handlers still run."""
    sys.modules["__main__"] = ModuleType("__main__")
    names = vars(sys.modules["__main__"])
    names["__builtins__"] = builtins
    return names


def run_module(name: str, *, alter_argv: bool) -> None:
    new_main()
    # What `python -m` itself calls.
    vars(runpy)["_run_module_as_main"](name, alter_argv)


def run_script(path: str) -> None:
    """Runs a file, a folder or a zip file as `python PATH` does."""
    if not sys.flags.safe_path:
        del sys.path[0]
    if pkgutil.get_importer(path):
        sys.path.insert(0, path)
        return run_module("__main__", alter_argv=False)
    if not sys.flags.safe_path:
        sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    is_compiled = path.endswith(".pyc")
    loader = (SourcelessFileLoader if is_compiled else SourceFileLoader)("__main__", path)
    # A source loader's `get_code` would leave a cache beside the script.
    code: Any = loader.get_code("__main__") if is_compiled else compile(loader.get_data(path), path, "exec")
    names = new_main()
    names.update(__file__=path, __cached__=None, __loader__=loader)
    exec(code, names)


def main(arguments: list[str]) -> int:
    match arguments:
        case ["-h" | "--help", *_]:
            print(USAGE)
        case ["-m", module, *rest]:
            switch()
            sys.argv[:] = ["-m", *rest]
            run_module(module, alter_argv=True)
        case [script, *_] if os.path.exists(script):
            switch()
            sys.argv[:] = arguments
            run_script(os.path.join(os.getcwd(), script))
        case [script, *_] if not script.startswith("-"):
            print(f"tensorite: there is no file {script!r}\n{USAGE}", file=sys.stderr)
            return 2
        case _:
            print(USAGE, file=sys.stderr)
            return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
