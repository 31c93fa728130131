"""Programs that import LiteRT's packages, and get ours."""

import os
import py_compile
import subprocess
import sys
import textwrap
import zipapp
from pathlib import Path

import numpy as np
import pytest

import tensorite
from support import DENSE

OURS = "tensorite.lite"
PREDICT = f"""
import numpy as np
def predict(Interpreter):
    outputs = Interpreter({DENSE!r}).get_signature_runner()(x=np.ones((1, 2), np.float32))
    assert outputs["y"].tolist() == [[3.5, 7.5, 11.5]]
    print(Interpreter.__module__, flush=True)
"""


def write(folder, files):
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(source))


def python(folder, *arguments, path=None, status=0):
    environment = os.environ | {"PYTHONPATH": str(path or "")}
    done = subprocess.run([sys.executable, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return (done.stderr if status else done.stdout).splitlines()


@pytest.fixture
def bare(tmp_path):
    """Arguments for a Python that has only NumPy and us."""
    for package in (np, tensorite):
        source = Path(package.__file__).parent
        for folder in source.parent.glob(f"{source.name}*"):
            (tmp_path / "site").mkdir(exist_ok=True)
            (tmp_path / "site" / folder.name).symlink_to(folder)
    return {"path": tmp_path / "site"}


@pytest.mark.parametrize(
    "line",
    [
        "from tflite_runtime.interpreter import Interpreter",
        "import tflite_runtime.interpreter as tflite; Interpreter = tflite.Interpreter",
        "from ai_edge_litert.interpreter import Interpreter",
        "from ai_edge_litert import interpreter; Interpreter = interpreter.Interpreter",
        "import tensorflow as tf; Interpreter = tf.lite.Interpreter",
        "from tensorflow import lite; Interpreter = lite.Interpreter",
        "from tensorflow.lite.python.interpreter import Interpreter",
    ],
)
def test_each_import_is_answered_whether_or_not_litert_is_installed(tmp_path, bare, line):
    write(tmp_path, {"app.py": f"{PREDICT}\n{line}\npredict(Interpreter)"})
    assert python(tmp_path, "-m", "tensorite", "app.py") == [OURS]
    assert python(tmp_path, "-S", "-m", "tensorite", "app.py", **bare) == [OURS]


def test_importing_tensorite_takes_over_nothing(tmp_path):
    program = "import tensorite; from ai_edge_litert.interpreter import Interpreter; print(Interpreter.__module__)"
    assert python(tmp_path, "-c", program) == ["ai_edge_litert.interpreter"]
    assert "No module named" in python(tmp_path, "-c", "import tensorite, tflite_runtime", status=1)[-1]


def test_litert_keeps_its_tools_and_a_module_that_was_imported_before_is_switched(tmp_path):
    program = """
        from ai_edge_litert import interpreter
        import tensorite
        tensorite.switch()
        from ai_edge_litert.compiled_model import CompiledModel
        from ai_edge_litert.schema_py_generated import Model
        from ai_edge_litert.tensor_buffer import TensorBuffer
        print(*(it.__module__.split(".")[0] for it in (interpreter.Interpreter, CompiledModel, TensorBuffer, Model)))
    """
    assert python(tmp_path, "-c", textwrap.dedent(program)) == ["tensorite tensorite tensorite ai_edge_litert"]


def test_a_script_and_a_module_get_their_arguments_neighbours_and_status(tmp_path):
    program = "import sys, neighbour; print(__name__, sys.argv[1:]); sys.exit(neighbour.STATUS if sys.argv[2:] else 0)"
    write(tmp_path, {"src/app.py": program, "src/neighbour.py": "STATUS = 7"})
    assert python(tmp_path, "-m", "tensorite", "src/app.py", "--help") == ["__main__ ['--help']"]
    assert python(tmp_path / "src", "-m", "tensorite", "-m", "app", "-m") == ["__main__ ['-m']"]
    python(tmp_path, "-m", "tensorite", "src/app.py", "a", "b", status=7)
    assert "no file 'gone.py'" in python(tmp_path, "-m", "tensorite", "gone.py", status=2)[0]
    (refusal,) = python(tmp_path, "-m", "tensorite", "-m", "gone", status=1)
    assert refusal.endswith("No module named gone")


@pytest.mark.parametrize("way", [["app.py"], ["app.pyc"], ["-m", "app"], ["folder"], ["-m", "folder"], ["app.zip"]])
def test_a_program_sees_what_plain_python_shows_it_until_it_exits(tmp_path, way):
    program = """
        import atexit, pickle, sys
        class Own: ...
        print(__file__, __package__, __builtins__.len(sys.argv), sys.argv[0], sys.path[:2])
        atexit.register(lambda: print(pickle.loads(pickle.dumps(Own())).__class__ is Own))
    """
    write(tmp_path, {"app.py": program, "folder/__main__.py": program})
    py_compile.compile(tmp_path / "app.py", tmp_path / "app.pyc")
    zipapp.create_archive(tmp_path / "folder", tmp_path / "app.zip")
    plain = python(tmp_path, *way)
    assert plain[-1] == "True"
    assert python(tmp_path, "-m", "tensorite", *way) == plain


def test_child_processes_are_switched_and_keep_their_own_start_up(tmp_path):
    program = """
import multiprocessing, subprocess, sys
def work():
    from ai_edge_litert.interpreter import Interpreter
    predict(Interpreter)
if __name__ == "__main__":
    for method in ("fork", "spawn", "forkserver"):
        child = multiprocessing.get_context(method).Process(target=work)
        child.start()
        child.join()
    subprocess.run([sys.executable, "-c", "import app; app.work()"], check=True)
    subprocess.run([sys.executable, "-c", "import sys; print(sys.mark, 'numpy' in sys.modules)"], check=True)
"""
    write(tmp_path, {"app.py": PREDICT + program, "own/sitecustomize.py": "import sys; sys.mark = 'kept'"})
    assert python(tmp_path, "-m", "tensorite", "app.py", path=tmp_path / "own") == [OURS] * 4 + ["kept False"]


@pytest.mark.parametrize("line", ["tensorflow.keras", "from tensorflow import keras", "import tensorflow.keras.layers"])
def test_the_rest_of_a_missing_tensorflow_says_why(tmp_path, line):
    write(tmp_path, {"app.py": f"import tensorflow\n{line}"})
    error = python(tmp_path, "-m", "tensorite", "app.py", status=1)[-1]
    assert "there is no tensorflow.keras: tensorflow is not installed" in error


@pytest.mark.parametrize("order", ["tensorite.switch(); import tensorflow", "import tensorflow; tensorite.switch()"])
def test_an_installed_tensorflow_loses_only_its_interpreter(tmp_path, order):
    files = {
        "tensorflow/__init__.py": "from . import lite\nkeras = 'theirs'",
        "tensorflow/lite/__init__.py": "from .python.interpreter import Interpreter\nTFLiteConverter = 'theirs'",
        "tensorflow/lite/python/__init__.py": "",
        "tensorflow/lite/python/interpreter.py": "class Interpreter: ...",
        "app.py": f"{PREDICT}\nimport tensorite; {order}; lite = tensorflow.lite\n"
        "predict(lite.Interpreter); print(tensorflow.keras, lite.TFLiteConverter)",
    }
    write(tmp_path, files)
    assert python(tmp_path, "app.py") == [OURS, "theirs theirs"]
