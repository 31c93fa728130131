"""Prints, as JSON, the tables and the newest op versions of the installed LiteRT, for a test of crates/tflite."""

import inspect
import json
import re
from typing import Any

import flatbuffers
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter

SOURCE = inspect.getsource(schema)
SLOT = re.compile(r"def (\w+?)Add[A-Z]\w*\(builder, (\w+)\):\s+builder.Prepend(\w+)Slot\((\d+), .*, (\S+)\)")


def tables() -> dict[str, list[Any]]:
    """Each table's fields in order, with None for a retired one."""
    sizes = re.findall(r"def (\w+)Start\(builder\):\s+builder.StartObject\((\d+)\)", SOURCE)
    found: dict[str, list[Any]] = {name: [None] * int(size) for name, size in sizes}
    for table, name, kind, index, default in SLOT.findall(SOURCE):
        short = {"UOffsetTRelative": "offset", "Bool": "bool"}.get(kind) or kind[0].lower() + re.sub(r"\D", "", kind)
        found[table][int(index)] = {"name": name, "kind": short, "default": int(float(default))}
    return found


def members(enum: type) -> dict[str, int]:
    return {name: code for name, code in vars(enum).items() if name[0] != "_" and name not in ("NONE", "CUSTOM")}


def has_kernel(code: int, version: int) -> bool:
    op = schema.OperatorCodeT(builtinCode=code, deprecatedBuiltinCode=min(code, 127), version=version)
    graph = schema.SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])
    model = schema.ModelT(version=3, buffers=[schema.BufferT()], operatorCodes=[op], subgraphs=[graph])
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    try:
        Interpreter(model_content=bytes(builder.Output()))
    except ValueError:
        return False
    return True


def describe(code: int) -> dict[str, int]:
    return {"code": code, "newest": max((version for version in range(1, 32) if has_kernel(code, version)), default=0)}


unions = {name: members(getattr(schema, name)) for name in ("BuiltinOptions", "BuiltinOptions2")}
ops = {name: describe(code) for name, code in members(schema.BuiltinOperator).items()}
print(json.dumps({"tables": tables(), "unions": unions, "ops": ops}))
