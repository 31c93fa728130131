"""`python -m tensorite`: runs a program with LiteRT's imports answered by Tensorite."""

import os
import runpy
import sys

from ._imports import switch

USAGE = """usage: python -m tensorite SCRIPT [ARGUMENT]...
       python -m tensorite -m MODULE [ARGUMENT]...

Runs the program with tflite_runtime, ai_edge_litert and tensorflow.lite answered by Tensorite, in its child
processes too."""


def main(arguments: list[str]) -> int:
    match arguments:
        case ["-h" | "--help", *_]:
            print(USAGE)
        case ["-m", module, *rest]:
            switch()
            sys.argv[:] = [module, *rest]
            runpy.run_module(module, run_name="__main__", alter_sys=True)
        case [script, *_] if os.path.exists(script):
            switch()
            sys.argv[:] = arguments
            if not sys.flags.safe_path:
                sys.path[0] = os.path.dirname(os.path.realpath(script))
            runpy.run_path(script, run_name="__main__")
        case [script, *_] if not script.startswith("-"):
            print(f"tensorite: there is no file {script!r}\n{USAGE}", file=sys.stderr)
            return 2
        case _:
            print(USAGE, file=sys.stderr)
            return 2
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
