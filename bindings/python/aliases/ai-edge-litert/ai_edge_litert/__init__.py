"""ai-edge-litert's modules, answered by Tensorite."""

try:
    from tensorite._imports import answer
except ModuleNotFoundError as error:
    raise ImportError("this ai_edge_litert is Tensorite's alias; install its bindings/python too") from error

__version__ = "2.4.1"
answer([__name__])
