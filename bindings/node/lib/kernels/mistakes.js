// Finds the message that TF.js gives for a bad call, once the engine has refused it.
'use strict';
/** @import { Backend, TensorInfo } from './types' */
const { backend_util: backendUtil, util } = require('@tensorflow/tfjs-core');

/**
 * Runs a kernel. If that fails, `explain` may give TF.js's own message, which programs match on.
 * @param {() => TensorInfo | TensorInfo[]} run @param {() => string | false | undefined} explain
 */
function explained(run, explain) {
  try {
    return run();
  } catch (cause) {
    const message = explain();
    throw message ? new Error(message, { cause }) : cause;
  }
}

/** @param {Backend} backend @param {TensorInfo} x @returns {number[]} */
const numbers = (backend, x) => Array.from(backend.readSync(x.dataId));

/** @param {Backend} backend @param {TensorInfo} indices @param {TensorInfo} denseShape */
function explainEmptyRows(backend, indices, denseShape) {
  const [[limit], [count, rank]] = [numbers(backend, denseShape), indices.shape];
  if (limit === 0) return backendUtil.getSparseFillEmptyRowsIndicesDenseShapeMismatch(count);
  const rows = numbers(backend, indices).filter((_, at) => at % rank === 0);
  const at = rows.findIndex((row) => row < 0 || row >= limit);
  if (at < 0) return undefined;
  return rows[at] < 0
    ? backendUtil.getSparseFillEmptyRowsNegativeIndexErrorMessage(at, rows[at])
    : backendUtil.getSparseFillEmptyRowsOutOfRangeIndexErrorMessage(at, rows[at], limit);
}

/** @param {number[]} from @param {number[]} to */
function explainReshape(from, to) {
  const [open, negative] = [to.indexOf(-1), to.findIndex((size) => size < -1)];
  const given = to.map(Math.abs);
  if (negative >= 0) return backendUtil.getSparseReshapeNegativeOutputDimErrorMessage(negative, to[negative]);
  if (open !== to.lastIndexOf(-1)) {
    return backendUtil.getSparseReshapeMultipleNegativeOneOutputDimErrorMessage(open, to.lastIndexOf(-1));
  }
  const [count, product] = [from, given].map(util.sizeFromShape);
  if (open < 0) return count !== product && backendUtil.getSparseReshapeInputOutputMismatchErrorMessage(from, to);
  if (product === 0) return backendUtil.getSparseReshapeEmptyTensorZeroOutputDimErrorMessage();
  return count % product !== 0 && backendUtil.getSparseReshapeInputOutputMultipleErrorMessage(from, given);
}

/** @param {number} rows @param {number[]} indices @param {number[]} ids */
function explainSegments(rows, indices, ids) {
  const count = ids[ids.length - 1] + 1;
  if (count <= 0) return backendUtil.getSparseSegmentReductionNegativeSegmentIdsErrorMessage();
  for (const [at, id] of ids.entries()) {
    if (id > ids[at + 1]) return backendUtil.getSparseSegmentReductionNonIncreasingSegmentIdsErrorMessage();
    if (id !== ids[at + 1] && (id < 0 || id >= count)) {
      return backendUtil.getSparseSegmentReductionSegmentIdOutOfRangeErrorMessage(id, count);
    }
  }
  const at = indices.findIndex((index) => index < 0 || index >= rows);
  return at >= 0 && backendUtil.getSparseSegmentReductionIndicesOutOfRangeErrorMessage(at, indices[at], rows);
}

/** @param {number[]} splits @param {number} size */
function explainSplits(splits, size) {
  if (splits[0] !== 0) return `First split value must be 0, got ${splits[0]}`;
  const at = splits.findIndex((split, index) => split < splits[index - 1] || split > size);
  if (at >= 0) return `Invalid split value ${splits[at]}, must be in [${splits[at - 1]}, ${size}]`;
  return splits.at(-1) !== size && `Last split value must be data size. Expected ${size}, got ${splits.at(-1)}`;
}

/** @param {Backend} backend @param {TensorInfo} x @param {TensorInfo} indices @param {number} axis @param {number} batchDims */
function explainGather(backend, x, indices, axis, batchDims) {
  const stray = numbers(backend, indices).find((index) => index < 0 || index >= x.shape[axis]);
  if (stray !== undefined) return `GatherV2: the index value ${stray} is not in [0, ${x.shape[axis] - 1}]`;
  // This throws if the batch axes are wrong.
  backendUtil.segment_util.collectGatherOpShapeInfo(x, indices, axis, batchDims);
  return undefined;
}

/** @param {Backend} backend @param {TensorInfo[]} nestedSplits @param {TensorInfo} values @param {TensorInfo} indices */
function explainRaggedGather(backend, nestedSplits, values, indices) {
  const levels = nestedSplits.map((splits) => numbers(backend, splits));
  if (levels.length === 0) return undefined;
  const [picked, rows] = [numbers(backend, indices), levels[0].length - 1];
  const at = picked.findIndex((row) => row < 0 || row >= rows);
  if (at >= 0) {
    const place = util.indexToLoc(at, indices.shape.length, util.computeStrides(indices.shape));
    return `indices[${place}] = ${picked[at]} is not in [0, ${rows})`;
  }
  if (values.shape.length === 0) return 'params.rank must be nonzero';
  for (const [level, splits] of levels.entries()) {
    if (splits.length === 0) return 'Ragged splits may not be empty';
    if (splits[0] < 0) return 'Ragged splits must be non-negative';
    if (splits[splits.length - 1] > (levels[level + 1]?.length ?? values.shape[0])) return 'Ragged splits must not point past values';
    if (splits.some((split, index) => split < splits[index - 1])) return 'Ragged splits must be sorted in ascending order';
  }
  return undefined;
}

/** @param {Backend} backend @param {Record<'starts' | 'limits' | 'deltas', TensorInfo>} operands */
function explainRaggedRange(backend, operands) {
  const [matrix] = Object.entries(operands).find(([, { shape }]) => shape.length > 1) ?? [];
  if (matrix) return `${matrix} must be a scalar or vector`;
  const lengths = new Set(Object.values(operands).flatMap(({ shape }) => shape));
  if (lengths.size > 1) return 'starts, limits, and deltas must have the same shape';
  const [starts, limits, deltas] = Object.values(operands).map((operand) => numbers(backend, operand));
  if (deltas.includes(0)) return 'Requires delta != 0';
  const [rows = 1] = lengths;
  const size = (/** @type {number} */ row) => ((limits[row] ?? limits[0]) - (starts[row] ?? starts[0])) / (deltas[row] ?? deltas[0]);
  return Array.from({ length: rows }).some((_, row) => size(row) >= 2 ** 31) && 'Requires ((limit - start) / delta) <= 2147483647';
}

module.exports = {
  explainEmptyRows, explainGather, explainRaggedGather, explainRaggedRange, explainReshape, explainSegments, explainSplits,
  explained, numbers,
};
