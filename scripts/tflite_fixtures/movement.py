"""Ops that make, move, select and look up elements."""

from functools import partial
from typing import Any

import numpy as np
from model import Op, Tensor, fixed, given, like, options, random, type_code, weights
from record import add, alone, cases, one

ANY = "f32 f16 bf16 i8 i16 i32 i64 u8 u32 qi8 qi16 bool c64 string"


def move(name: str, shape: list[int], operands: list[Any], settings: Any = None, kinds: str = ANY) -> None:
    """Registers an op on one tensor and some constant int32 operands. `name` may go on after the op's."""

    def make(kind: str) -> Op:
        x = random(kind, *shape)
        rest = [operand if isinstance(operand, Tensor) else fixed(operand) for operand in operands]
        return one(name.split()[0], [x, *rest], like(x), settings)

    add(name, kinds, make)


move("RESHAPE", [2, 3, 4], [[4, -1]])
move("RESHAPE by options", [2, 3, 4], [], options("Reshape", newShape=[-1, 2, 2]), "f32")
move("RESHAPE to a scalar, old style", [1, 1], [], options("Reshape", newShape=[0]), "f32")
move("RESHAPE run-time shape", [2, 3, 4], [given([6, 4])], kinds="f32")
move("SQUEEZE", [1, 3, 1, 2], [], options("Squeeze", squeezeDims=[-2]))
move("SQUEEZE all", [1, 3, 1, 2], [], options("Squeeze"), "f32")
move("EXPAND_DIMS", [3, 2], [-2])
move("TRANSPOSE", [2, 3, 1, 5], [[3, 0, -2, 1]])
move("SLICE", [3, 4, 5], [[1, 0, 2], [2, -1, 3]])
move("SLICE run-time start", [3, 4, 5], [given([1, 0, 2]), [2, 4, 3]], kinds="f32")
move("SLICE int64", [3, 4], [fixed([1, 1], "i64"), fixed([0, 2], "i64")], kinds="f32")
move("STRIDED_SLICE", [4, 5, 6], [[0, -1, 1], [9, 0, -1], [2, -2, 1]], options("StridedSlice", endMask=2))
move(
    "STRIDED_SLICE masks",
    [3, 2, 4, 5],
    [[-1, 0, 0, 3], [0, 0, 0, 4], [1, 1, 1, 2]],
    options("StridedSlice", shrinkAxisMask=1, ellipsisMask=2, newAxisMask=4, beginMask=8),
    "f32",
)
move("STRIDED_SLICE offset", [4, 6], [[1, 2], [2, 3], [1, 1]], options("StridedSlice", offset=True), "f32")
move("STRIDED_SLICE empty", [4, 6], [[3, 2], [1, 3], [1, 1]], options("StridedSlice"), "f32")
move("REVERSE_V2", [2, 3, 4], [[-1]])
move("REVERSE_V2 two axes", [2, 3, 4], [[0, 1]], kinds="f32")
move("TILE", [2, 1, 3], [[2, 3, 1]])
move("BROADCAST_TO", [3, 1], [[2, 3, 4]], kinds=ANY.removesuffix("string"))
move("PAD", [1, 2, 3, 2], [[[0, 1], [2, 0], [1, 3], [0, 1]]], kinds=ANY + " qu8")
move("PAD int64", [2, 3], [fixed([[1, 0], [0, 2]], "i64")], kinds="f32")
move("MIRROR_PAD reflect", [3, 4], [[[2, 1], [0, 3]]], options("MirrorPad", mode=0))
move("MIRROR_PAD symmetric", [3, 4], [[[3, 1], [0, 4]]], options("MirrorPad", mode=1), "f32")
move("SPACE_TO_DEPTH", [1, 4, 6, 3], [], options("SpaceToDepth", blockSize=2))
move("DEPTH_TO_SPACE", [1, 2, 1, 18], [], options("DepthToSpace", blockSize=3))
move("SPACE_TO_BATCH_ND", [2, 3, 5, 2], [[2, 3], [[1, 0], [0, 1]]], kinds=ANY + " qu8")
move("SPACE_TO_BATCH_ND 3-D", [1, 5, 2], [[2], [[1, 2]]], kinds="f32")
move("BATCH_TO_SPACE_ND", [6, 2, 2, 2], [[2, 3], [[1, 0], [0, 2]]])
move("GATHER", [3, 4, 2], [given([[3, 0], [1, 1]])], options("Gather", axis=-2), ANY.removesuffix("string"))
move("GATHER rows", [4], [given([3, 0, 1], "i64")], options("Gather"), "f32 string")
move("GATHER batches", [2, 4, 3], [given([[2, 0], [1, 1]], "i16")], options("Gather", axis=2, batchDims=-1), "f32")
move("GATHER_ND", [3, 4, 2], [given([[[2, 3]], [[0, 1]]])])
move("GATHER_ND int16", [3, 4], [given([[2], [0]], "i16")], kinds="f32")
move("REVERSE_SEQUENCE", [5, 2, 3], [given([2, 5, 0])], options("ReverseSequence", seqDim=0, batchDim=2))
move("MATRIX_DIAG", [2, 3], [], kinds="f32 i8 i16 i32 i64 u8")
move("ZEROS_LIKE", [2, 3], [], kinds="f32 i32 i64")


def alike(name: str, shapes: list[list[int]], rest: list[Tensor], settings: Any, kind: str) -> Op:
    tensors = [random(kind, *shape) for shape in shapes]
    return one(name, [*tensors, *rest], like(tensors[0]), settings)


add("CONCATENATION", ANY, partial(alike, "CONCATENATION", [[2, 1, 3], [2, 4, 3]], [], options("Concatenation", axis=-2)))
add("PACK", ANY, partial(alike, "PACK", [[2, 3]] * 3, [], options("Pack", valuesCount=3, axis=-2)))
add("MATRIX_SET_DIAG", "f32 i8 i16 i32 i64 u8", partial(alike, "MATRIX_SET_DIAG", [[2, 3, 4], [2, 3]], [], None))
add("DYNAMIC_UPDATE_SLICE", ANY, partial(alike, "DYNAMIC_UPDATE_SLICE", [[4, 5, 2], [2, 3, 2]], [given([1, 4, -1])], None))
add("DYNAMIC_UPDATE_SLICE int64", "f32", partial(alike, "DYNAMIC_UPDATE_SLICE", [[4, 5], [1, 2]], [given([2, 1], "i64")], None))
HLO_PAD = options("StablehloPad", edgePaddingLow=[1, -1], edgePaddingHigh=[-2, 2], interiorPadding=[2, 1])
add("STABLEHLO_PAD", "f32 i8 i32", partial(alike, "STABLEHLO_PAD", [[3, 4], []], [], HLO_PAD))


@cases("qu8")
def concatenation_rescales(kind: str) -> Op:
    parts = [random(kind, 2, 3), random(kind, 2, 2, low=-1, high=1)]
    return one("CONCATENATION", parts, like(parts[0]), options("Concatenation", axis=1))


@cases(ANY)
def pad_with_value(kind: str) -> Op:
    x = random(kind, 2, 3)
    return one("PADV2", [x, fixed([[1, 2], [0, 1]]), random(kind)], like(x))


@cases("f32 i8 i32 i64")
def dilate(kind: str) -> Op:
    return one("DILATE", [random(kind, 2, 3), fixed([3, 2]), random(kind)], kind)


@cases(ANY)
def split(kind: str) -> Op:
    x = random(kind, 2, 6, 2)
    return Op("SPLIT", [fixed(-2), x], [like(x) for _ in range(3)], options("Split", numSplits=3))


@cases(ANY)
def split_v(kind: str) -> Op:
    x = random(kind, 2, 7)
    return Op("SPLIT_V", [x, fixed([2, -1, 1]), fixed(1)], [like(x) for _ in range(3)], options("SplitV", numSplits=3))


@cases(ANY)
def unpack(kind: str) -> Op:
    x = random(kind, 2, 3, 2)
    return Op("UNPACK", [x], [like(x) for _ in range(3)], options("Unpack", num=3, axis=-2))


def select(name: str, shapes: list[list[int]], kind: str) -> Op:
    a = random(kind, *shapes[1])
    return one(name, [random("bool", *shapes[0]), a, random(kind, *shapes[2])], like(a))


add("SELECT", ANY, partial(select, "SELECT", [[3, 4]] * 3))
add("SELECT rows", "f32", partial(select, "SELECT", [[4], [4, 4], [4, 4]]))
add("SELECT_V2", ANY, partial(select, "SELECT_V2", [[4], [3, 1], [2, 1, 4]]))
add("WHERE", "bool f32 i8 i32 i64 u8 u32", lambda k: one("WHERE", [given([[[0, 1], [1, 0]], [[0, 0], [1, 1]]], k)], "i64"))
add("WHERE none", "bool", lambda k: alone(one("WHERE", [given([[0, 0]], k)], "i64"), expected=[np.zeros((0, 2), np.int64)]))
add("SHAPE", "f32 qi8 string", lambda k: one("SHAPE", [random(k, 2, 1, 3)], "i32", options("Shape", outType=2)))
add("SHAPE int64", "f32", lambda k: one("SHAPE", [random(k, 2, 3)], "i64", options("Shape", outType=4)))
add("RANK", "f32 qi8", lambda k: one("RANK", [random(k, 2, 1, 3)], "i32"))
add("BROADCAST_ARGS", "i32 i64", lambda k: one("BROADCAST_ARGS", [given([2, 1, 3], k), given([5, 1], k)], k))
add("FILL", "f32 f16 i8 i16 i32 i64 bool string", lambda k: one("FILL", [given([2, 3]), fixed(random(k))], k))
add("RANGE", "f32 i32 i64", lambda k: one("RANGE", [given(9, k), given(-4, k), given(-3, k)], k))
add("RANGE fractions", "f32", lambda k: one("RANGE", [fixed(0.5, k), fixed(2, k), fixed(0.2, k)], k))


@cases("f32 i8 i16 i32 i64 u8 bool")
def one_hot(kind: str) -> Op:
    operands = [given([[0, 3], [-1, 7], [2, 2]]), fixed(4), given(5, kind), given(0 if kind == "bool" else 2, kind)]
    return one("ONE_HOT", operands, kind, options("OneHot", axis=1))


add("ONE_HOT last", "f32", lambda k: one("ONE_HOT", [given([1, 0], "i64"), fixed(3), fixed(1, k), fixed(0, k)], k, options("OneHot", axis=-1)))
add("SCATTER_ND", "f32 i8 i32 i64 u8 bool", lambda k: one("SCATTER_ND", [given([[3], [0], [3]]), random(k, 3, 2), fixed([4, 2])], k))


def sparse_to_dense(indices: Any, shape: list[int], values: list[int], kind: str) -> Op:
    operands = [given(indices), fixed(shape), random(kind, *values), random(kind)]
    return one("SPARSE_TO_DENSE", operands, kind, options("SparseToDense"))


add("SPARSE_TO_DENSE", "f32 i8 i32 i64 u8", partial(sparse_to_dense, [[0, 1], [2, 3]], [3, 4], [2]))
add("SPARSE_TO_DENSE one value", "f32", partial(sparse_to_dense, [1, 4], [6], []))


@cases("f32 i8 i16 i32 i64 u8")
def unique(kind: str) -> Op:
    outputs = [Tensor(kind), Tensor("i64")]
    return Op("UNIQUE", [given([4, 1, 4, 0, 9, 1], kind)], outputs, options("Unique", idxOutType=type_code("i64")))


add("EMBEDDING_LOOKUP", "f32 i8", lambda k: one("EMBEDDING_LOOKUP", [given([2, 0, 2]), random(k, 4, 2, 3)], k))
add("EMBEDDING_LOOKUP hybrid", "qi8 qi4 qi2", lambda k: one("EMBEDDING_LOOKUP", [given([2, 0]), weights(k, 4, 8)], "f32"))
add("EMBEDDING_LOOKUP per row", "qi8 qi4", lambda k: one("EMBEDDING_LOOKUP", [given([3, 1]), weights(k, 4, 8, axis=0)], "f32"))


@cases("qi4 qi2")
def embedding_lookup_blockwise(kind: str) -> Op:
    table = weights(kind, 3, 64)
    table.blocks = fixed(random("f16", 3, 2, low=0.1, high=1)), 32
    return one("EMBEDDING_LOOKUP", [given([2, 0]), table], "f32")


def lookup_sparse(combiner: int, kind: str) -> Op:
    places = given([[0, 0, 0], [0, 0, 1], [1, 1, 0], [2, 0, 1]])
    operands = [given([1, 3, 0, 2]), places, given([3, 2, 2]), given([1, 2, 4, 0.5], kind), random(kind, 4, 3, 2)]
    return one("EMBEDDING_LOOKUP_SPARSE", operands, kind, options("EmbeddingLookupSparse", combiner=combiner))


for code, combiner_name in enumerate(["sum", "mean", "sqrtn"]):
    add(f"EMBEDDING_LOOKUP_SPARSE {combiner_name}", "f32", partial(lookup_sparse, code))


@cases("f32 i32 string")
def hashtable_lookup(kind: str) -> Op:
    values = random(kind, 3) if kind == "string" else random(kind, 3, 2)
    return Op("HASHTABLE_LOOKUP", [given([12, -5, 7, 0]), given([-5, 0, 12]), values], [Tensor(kind), Tensor("u8")])


def lsh(projection: int, width: int, weighted: bool, kind: str) -> Op:
    operands = [random("f32", 3, 4), random(kind, 5, width), *([random("f32", 5)] if weighted else [])]
    return one("LSH_PROJECTION", operands, "i32", options("LSHProjection", type=projection))


add("LSH_PROJECTION sparse", "i32", partial(lsh, 1, 1, False))
for columns in (2, 5, 11, 40):
    add(f"LSH_PROJECTION dense {columns}", "f32", partial(lsh, 2, columns, True))


def skip_gram(size: int, skip: int, everything: bool, kind: str) -> Op:
    settings = options("SkipGram", ngramSize=size, maxSkipSize=skip, includeAllNgrams=everything)
    return one("SKIP_GRAM", [given(["one two  three\tfour five"], kind)], kind, settings)


add("SKIP_GRAM", "string", partial(skip_gram, 2, 1, False))
add("SKIP_GRAM all", "string", partial(skip_gram, 3, 2, True))


@cases("f32 i32")
def stablehlo_gather(kind: str) -> Op:
    settings = options(
        "StablehloGather", offsetDims=[1, 3], collapsedSliceDims=[0], startIndexMap=[1, 0], indexVectorDim=2,
        sliceSizes=[1, 2, 2],
    )
    starts = np.array([[[0, 0], [1, 0], [2, 1]], [[0, 1], [1, 1], [0, 9]]])
    return one("STABLEHLO_GATHER", [random(kind, 3, 4, 2), given(starts, "i64")], Tensor(kind, [2, 2, 3, 2]), settings)


def nms(soft: bool, kind: str) -> Op:
    corners = random(kind, 12, 2, low=0, high=1).data
    assert corners is not None
    boxes = given(np.hstack([corners, corners + 0.7]), kind)
    scores = given(np.linspace(0.03, 0.97, 12)[np.arange(12) * 5 % 12], kind)
    operands = [boxes, scores, fixed(9), fixed(0.4, kind), fixed(0.1, kind)]
    if soft:
        return Op("NON_MAX_SUPPRESSION_V5", [*operands, fixed(0.5, kind)], [Tensor("i32"), Tensor(kind), Tensor("i32")])
    return Op("NON_MAX_SUPPRESSION_V4", operands, [Tensor("i32"), Tensor("i32")])


add("NON_MAX_SUPPRESSION_V4", "f32", partial(nms, False))
add("NON_MAX_SUPPRESSION_V5", "f32", partial(nms, True))
