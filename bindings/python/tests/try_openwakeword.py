"""Runs listen.py on tflite-runtime, then switched in both ways. `check` calls it: try_openwakeword.py PYTHON CORPUS"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

here, python, corpus = Path(__file__).resolve().parent, sys.argv[1], Path(sys.argv[2])
models = Path(subprocess.check_output([corpus / "corpus", "show", "oww_melspec"], text=True).split()[1]).parent


def listen(*flags, **variables):
    command = [python, *flags, here / "listen.py", models, corpus / "media/okay_nabu.wav"]
    return json.loads(subprocess.check_output(command, env=variables))


runtime, expected = listen()
assert runtime == "tflite_runtime.interpreter"
assert np.max(expected) > 0.5
with tempfile.TemporaryDirectory() as aliases:
    subprocess.check_call(["pip", "install", "-q", "--target", aliases, *(here.parent / "aliases").iterdir()])
    for way, (runtime, scores) in ("-m tensorite", listen("-m", "tensorite")), ("alias", listen(PYTHONPATH=aliases)):
        assert runtime == "tensorite.lite"
        np.testing.assert_allclose(scores, expected, atol=1e-3)
        print(
            f"openwakeword by {way}: {np.size(scores)} scores within {np.abs(np.subtract(scores, expected)).max():.1e}"
        )
    program = "from ai_edge_litert.interpreter import Interpreter; assert Interpreter.__module__ == 'tensorite.lite'"
    subprocess.check_call([python, "-c", program], env={"PYTHONPATH": aliases})
