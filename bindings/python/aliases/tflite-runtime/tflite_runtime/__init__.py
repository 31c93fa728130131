"""tflite-runtime's modules, answered by Tensorite."""

try:
    from tensorite._imports import answer
except ModuleNotFoundError as error:
    raise ImportError("this tflite_runtime is Tensorite's alias; install its bindings/python too") from error

__version__ = "2.14.0"
answer([__name__])
