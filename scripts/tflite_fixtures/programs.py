"""Control flow, variables, tables, random numbers, and the ops that call a subgraph."""

from functools import partial

from model import Graph, Op, Tensor, fixed, given, options, random, type_code
from record import Case, add, alone, cases, one


def function(name: str, kind: str, *shape: int, operands: int = 2) -> Graph:
    """A subgraph of one op."""
    inputs = [Tensor(kind, shape) for _ in range(operands)]
    return Graph([one(name, inputs, Tensor(kind, shape))], inputs)


def branch(taken: bool, kind: str) -> Case:
    inputs = [given([taken], "bool"), random(kind, 2, 3), random(kind, 2, 3)]
    op = one("IF", inputs, kind, options("If", thenSubgraphIndex=1, elseSubgraphIndex=2))
    return Case([Graph([op]), function("ADD", kind, 2, 3), function("MUL", kind, 2, 3)])


add("IF then", "f32 i32", partial(branch, True))
add("IF else", "f32", partial(branch, False))


def case(index: int, kind: str) -> Case:
    op = one("STABLEHLO_CASE", [given(index), random(kind, 4)], kind, options("StablehloCase", branchSubgraphIndices=[1, 2, 3]))
    return Case([Graph([op]), *(function(name, kind, 4, operands=1) for name in ("NEG", "ABS", "SQUARE"))], delegate=False)


add("STABLEHLO_CASE", "f32", partial(case, 1))
add("STABLEHLO_CASE out of range", "f32", partial(case, -1))


@cases("f32 i32")
def while_with_growing_shape(kind: str) -> Case:
    test_inputs, body_inputs = [Tensor("i32"), Tensor(kind, [2])], [Tensor("i32"), Tensor(kind, [2])]
    test = Graph([one("LESS", [test_inputs[0], fixed(3)], "bool")], test_inputs)
    count = one("ADD", [body_inputs[0], fixed(1)], "i32")
    grow = one("CONCATENATION", [body_inputs[1]] * 2, kind, options("Concatenation"))
    body = Graph([count, grow], body_inputs, [*count.outputs, *grow.outputs])
    settings = options("While", condSubgraphIndex=1, bodySubgraphIndex=2)
    loop = Op("WHILE", [given(0), random(kind, 2)], [Tensor("i32"), Tensor(kind)], settings)
    return Case([Graph([loop]), test, body], delegate=False)


@cases("f32")
def composite(kind: str) -> Case:
    settings = options("StableHLOComposite", name="example.product", decompositionSubgraphIndex=1, compositeAttributes=[0, 0, 1, 0, 0, 36, 1])
    op = one("STABLEHLO_COMPOSITE", [random(kind, 5), random(kind, 5)], kind, settings)
    return Case([Graph([op]), function("MUL", kind, 5)])


def handle() -> Op:
    return one("VAR_HANDLE", [], "resource", options("VarHandle", container="", sharedName="total"))


def accumulator(computed_start: bool, kind: str) -> Case:
    inner, outer = handle(), handle()
    start = fixed(random(kind, 2, 3))
    steps = [one("ADD", [start, start], Tensor(kind, [2, 3]))] if computed_start else []
    assign = Op("ASSIGN_VARIABLE", [inner.outputs[0], steps[0].outputs[0] if steps else start], [])
    read, again = (one("READ_VARIABLE", outer.outputs, Tensor(kind, [2, 3])) for _ in range(2))
    total = one("ADD", [read.outputs[0], random(kind, 2, 3)], Tensor(kind, [2, 3]))
    once = Op("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=1))
    ops = [once, outer, read, total, Op("ASSIGN_VARIABLE", [outer.outputs[0], total.outputs[0]], []), again]
    main = Graph(ops, outputs=[*read.outputs, *again.outputs])
    return Case([main, Graph([inner, *steps, assign])], runs=3, delegate=False)


add("variable", "f32 i32 i64", partial(accumulator, False))
add("variable with a computed start", "f32", partial(accumulator, True))


@cases("string i64")
def hashtable(kind: str) -> Case:
    other = "i64" if kind == "string" else "string"
    data: dict[str, list[object]] = {"string": ["cat", "dog", "emu", "fox"], "i64": [7, -2, 2**40, 5]}
    settings = options("Hashtable", tableId=3, keyDtype=type_code(kind), valueDtype=type_code(other))
    inner, outer = (one("HASHTABLE", [], Tensor("resource", [1]), settings) for _ in range(2))
    fill = Op("HASHTABLE_IMPORT", [inner.outputs[0], fixed(data[kind][:3], kind), fixed(data[other][:3], other)], [])
    find = one("HASHTABLE_FIND", [outer.outputs[0], given(data[kind][::-1], kind), fixed(data[other][3:], other)], other)
    size = one("HASHTABLE_SIZE", outer.outputs, "i64")
    ops = [Op("CALL_ONCE", [], [], options("CallOnce", initSubgraphIndex=1)), outer, find, size]
    return Case([Graph(ops, outputs=[*find.outputs, *size.outputs]), Graph([inner, fill])], runs=2)


SEEDS = options("Random", seed=42, seed2=-7)
add("RANDOM_UNIFORM", "f32", lambda k: alone(one("RANDOM_UNIFORM", [fixed([3, 5])], k, SEEDS), runs=2))
add("RANDOM_STANDARD_NORMAL", "f32", lambda k: alone(one("RANDOM_STANDARD_NORMAL", [fixed([2, 7])], k, SEEDS), runs=2))
add("MULTINOMIAL", "i32 i64", lambda k: alone(one("MULTINOMIAL", [random("f32", 2, 6), fixed(7)], k, SEEDS), runs=2))


def bits(algorithm: int, words: int, kind: str) -> Op:
    state = given([0x123456789ABCDEF, 2**32 - 2, 77][:words], "u64")
    outputs = [Tensor("u64", [words]), Tensor(kind, [3, 3])]
    return Op("STABLEHLO_RNG_BIT_GENERATOR", [state], outputs, options("StablehloRngBitGenerator", algorithm=algorithm))


add("STABLEHLO_RNG_BIT_GENERATOR philox", "u32 u64 i32 i64", partial(bits, 1, 3))
add("STABLEHLO_RNG_BIT_GENERATOR default", "u32", partial(bits, 0, 2))
add("STABLEHLO_RNG_BIT_GENERATOR threefry", "u32 u64", partial(bits, 2, 2))


def hlo_window(name: str, kind: str) -> Case:
    settings = options(
        "StablehloReduceWindow", windowDimensions=[2, 3], windowStrides=[2, 1], baseDilations=[2, 1],
        windowDilations=[1, 2], padding=[1, 0, -1, 2], bodySubgraphIndex=1,
    )
    start = given(1 if name == "MULTIPLY" else 0, kind)
    op = one("STABLEHLO_REDUCE_WINDOW", [random(kind, 4, 6), start], kind, settings)
    return Case([Graph([op]), function(f"STABLEHLO_{name}", kind)], delegate=False)


def hlo_scatter(name: str | None, kind: str) -> Case:
    settings = options(
        "StablehloScatter", updateWindowDims=[2, 3], insertedWindowDims=[0], scatterDimsToOperandDims=[1, 0],
        indexVectorDim=2, updateComputationSubgraphIndex=1,
    )
    starts = given([[[0, 2], [1, 0], [2, 1]], [[0, 1], [1 if name else 2, 0 if name else 2], [0, 9]]], "i64")
    op = one("STABLEHLO_SCATTER", [random(kind, 3, 4, 2), starts, random(kind, 2, 3, 2, 2)], kind, settings)
    pair = [Tensor(kind), Tensor(kind)]
    body = function(f"STABLEHLO_{name}", kind) if name else Graph([], pair, pair[1:])
    return Case([Graph([op]), body], delegate=False)


for body_op in "ADD MULTIPLY MAXIMUM MINIMUM".split():
    add(f"STABLEHLO_REDUCE_WINDOW {body_op}", "f32 i32", partial(hlo_window, body_op))
    add(f"STABLEHLO_SCATTER {body_op}", "f32 i32", partial(hlo_scatter, body_op))
add("STABLEHLO_SCATTER replace", "f32", partial(hlo_scatter, None))


def window(code: int, kind: str) -> Op:
    inputs = [random(kind, 5, 6), given(1, kind), fixed([2, 2], "i64"), fixed([2, 1], "i64"), fixed([1, 3], "i64")]
    return one("REDUCE_WINDOW", inputs, kind, options("ReduceWindow", reduceFunction=code))


for reducer in range(1, 7):
    add(f"REDUCE_WINDOW {reducer}", "f32 i32" if reducer < 5 else "bool", partial(window, reducer))
