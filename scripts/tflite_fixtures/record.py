"""Runs cases in LiteRT and writes them, with its answers, as compressed JSON lines."""

from __future__ import annotations

import copy
import gzip
import json
import os
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from model import Graph, Op, Tensor, reseed, serialize

FIXTURES = Path(__file__).parents[2] / "crates/tflite/tests/fixtures"


@dataclass
class Case:
    """A model, and how to judge it."""

    graphs: Sequence[Graph]
    runs: int = 1
    """More than one shows state."""
    steps: int | None = None
    """The difference allowed in quantized outputs, where it is not the usual."""
    delegate: bool = True
    trailing_weights: bool = False
    expected: Sequence[np.ndarray] | None = None
    """Answers from elsewhere, where LiteRT has none or a wrong one."""
    error: str | None = None
    """Text of the error that Tensorite must give."""


Maker = Callable[[str], "Case | Op"]
MAKERS: list[tuple[str, Sequence[str], Maker]] = []


def add(name: str, kinds: str, make: Maker) -> None:
    """Registers a case for each kind. The kinds that LiteRT refuses are left out."""
    MAKERS.append((name, kinds.split(), make))


def cases(kinds: str) -> Callable[[Maker], Maker]:
    def register(make: Maker) -> Maker:
        add(make.__name__, kinds, make)
        return make

    return register


def encode(array: Any) -> dict[str, Any]:
    array = np.asarray(array)
    if array.dtype.kind in "SO":
        return {"dtype": "string", "shape": array.shape, "data": [item.decode() for item in array.ravel()]}
    return {"dtype": array.dtype.name, "shape": array.shape, "data": array.tobytes().hex()}


def run(model: bytes, inputs: Sequence[Any], runs: int = 1, delegate: bool = True) -> list[list[np.ndarray]]:
    resolver = OpResolverType.AUTO if delegate else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(model_content=model, num_threads=1, experimental_op_resolver_type=resolver)
    for detail, value in zip(interpreter.get_input_details(), inputs):
        if tuple(detail["shape"]) != value.shape:
            interpreter.resize_tensor_input(detail["index"], value.shape)
    interpreter.allocate_tensors()
    results = []
    for _ in range(runs):
        for detail, value in zip(interpreter.get_input_details(), inputs):
            interpreter.set_tensor(detail["index"], value)
        interpreter.invoke()
        results.append([interpreter.get_tensor(detail["index"]) for detail in interpreter.get_output_details()])
    return results


def inputs_of(graphs: Sequence[Graph]) -> list[Any]:
    return [tensor.data for tensor in graphs[0].inputs or ()]


def calibrate(graphs: Sequence[Graph]) -> None:
    """Gives quantized outputs that have no scale yet the range of the same model in float."""
    outputs = graphs[0].outputs or ()
    if all(tensor.scale or not tensor.kind.startswith("q") for tensor in outputs):
        return
    twin = copy.deepcopy(graphs)
    for tensor in twin[0].tensors:
        if tensor.kind.startswith("q"):
            tensor.data = None if tensor.data is None else tensor.real()
            tensor.kind, tensor.scale = "f32", ()
    for tensor, values in zip(outputs, run(serialize(twin), inputs_of(twin), delegate=False)[0]):
        if tensor.kind.startswith("q") and not tensor.scale:
            tensor.cover(float(values.min()), float(values.max()))


def answer(case: Case) -> dict[str, Any]:
    graphs, inputs = case.graphs, inputs_of(case.graphs)
    results: Sequence[Sequence[np.ndarray]] = [case.expected] if case.expected else []
    if not case.expected and not case.error:
        calibrate(graphs)
        # The plain kernels work out the shapes, which the delegate wants declared.
        results = run(serialize(graphs), inputs, case.runs, delegate=False)
        for tensor, values in zip(graphs[0].outputs or (), results[0]):
            tensor.shape = values.shape
        if case.delegate:
            results = run(serialize(graphs, case.trailing_weights), inputs, case.runs)
    line = entry(serialize(graphs, case.trailing_weights), inputs, results)
    return line | {key: value for key, value in (("steps", case.steps), ("error", case.error)) if value is not None}


def entry(model: bytes, inputs: Iterable[Any], results: Iterable[Iterable[Any]]) -> dict[str, Any]:
    runs = [[encode(value) for value in outputs] for outputs in results]
    return {"model": model.hex(), "inputs": [encode(value) for value in inputs], "runs": runs}


def isolated(case: Case) -> dict[str, Any]:
    """The answer from a child process, since LiteRT aborts on some types that it does not take."""
    source, sink = os.pipe()
    if (child := os.fork()) == 0:
        try:
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            with open(sink, "w") as pipe:
                try:
                    json.dump(answer(case), pipe)
                except (RuntimeError, ValueError) as refusal:
                    json.dump({"refused": str(refusal)}, pipe)
        finally:
            os._exit(0)
    os.close(sink)
    with open(source) as pipe:
        text = pipe.read()
    os.waitpid(child, 0)
    return dict(json.loads(text)) if text else {"refused": "LiteRT aborted"}


def record(name: str, kinds: Sequence[str], make: Maker) -> list[dict[str, Any]]:
    lines = []
    for kind in kinds:
        reseed(zlib.crc32(f"{name} {kind}".encode()))
        made = make(kind)
        lines.append({"name": name, "kind": kind} | isolated(made if isinstance(made, Case) else Case([Graph([made])])))
    if refused := [line for line in lines if "refused" in line]:
        everything = len(refused) == len(lines)
        print(f"{name}: LiteRT refuses", refused[0]["refused"] if everything else " ".join(r["kind"] for r in refused))
    return [line for line in lines if "refused" not in line]


def write(name: str, lines: Iterable[dict[str, Any]]) -> None:
    text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
    temporary = FIXTURES / f"{name}.tmp"
    temporary.write_bytes(gzip.compress(text.encode(), mtime=0))
    temporary.replace(FIXTURES / f"{name}.jsonl.gz")


def one(name: str, inputs: Sequence[Tensor | None], output: Tensor | str, options: Any = None) -> Op:
    """An op with one result. A quantized result given by its kind is calibrated."""
    return Op(name, inputs, [Tensor(output) if isinstance(output, str) else output], options)


def alone(op: Op, **judging: Any) -> Case:
    return Case([Graph([op])], **judging)
