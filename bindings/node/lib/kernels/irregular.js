// Kernels for sparse, ragged and string tensors.
'use strict';
/** @import { Backend, Kernel, Kernels, TensorInfo } from '../types' */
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

/** @type {(op: string) => Kernel} */
const segmentReduction = (op) => (backend, { data, indices, segmentIds }) => explained(
  () => backend.run(op, [data, indices, segmentIds]),
  () => explainSegments(data.shape[0], numbers(backend, indices), numbers(backend, segmentIds)),
);

/** @param {number[]} splits @param {number} size */
function explainSplits(splits, size) {
  if (splits[0] !== 0) return `First split value must be 0, got ${splits[0]}`;
  const at = splits.findIndex((split, index) => split < splits[index - 1] || split > size);
  if (at >= 0) return `Invalid split value ${splits[at]}, must be in [${splits[at - 1]}, ${size}]`;
  return splits.at(-1) !== size && `Last split value must be data size. Expected ${size}, got ${splits.at(-1)}`;
}

/** @type {Kernels} */
const kernels = {
  SparseToDense: (backend, { sparseIndices, sparseValues, defaultValue }, { outputShape }) =>
    backend.run('SparseToDense', [sparseIndices, outputShape, sparseValues, defaultValue]),
  SparseFillEmptyRows: (backend, { indices, values, denseShape, defaultValue }) => explained(
    () => backend.runAll('SparseFillEmptyRows', [indices, values, denseShape, defaultValue]),
    () => explainEmptyRows(backend, indices, denseShape),
  ),
  SparseReshape(backend, { inputIndices, inputShape, newShape }) {
    const mistake = explainReshape(numbers(backend, inputShape), numbers(backend, newShape));
    util.assert(!mistake, () => `${mistake}`);
    return backend.runAll('SparseReshape', [inputIndices, inputShape, newShape]);
  },
  SparseSegmentSum: segmentReduction('SparseSegmentSum'),
  SparseSegmentMean: segmentReduction('SparseSegmentMean'),

  RaggedGather: (backend, /** @type {any} */ { paramsNestedSplits, paramsDenseValues, indices }) =>
    backend.runAll('raggedGather', [paramsDenseValues, indices, ...paramsNestedSplits]),
  RaggedRange: (backend, { starts, limits, deltas }) => backend.runAll('raggedRange', [starts, limits, deltas]),
  RaggedTensorToTensor: (backend, /** @type {any} */ { shape, values, defaultValue, rowPartitionTensors }, { rowPartitionTypes }) =>
    backend.run('raggedToDense', [shape, values, defaultValue, ...rowPartitionTensors], null, { types: rowPartitionTypes }),

  StringSplit: (backend, { input, delimiter }, { skipEmpty }) =>
    backend.runAll('StringSplit', [input, delimiter], null, { skip_empty: skipEmpty }),
  StringToHashBucketFast: (backend, { input }, { numBuckets }) =>
    backend.run('StringToHashBucketFast', [input], null, { num_buckets: numBuckets }),
  StringNGrams: (backend, { data, dataSplits }, attrs) => explained(
    () => backend.runAll('StringNGrams', [data, dataSplits], null, {
      separator: attrs.separator,
      ngram_widths: attrs.nGramWidths,
      left_pad: attrs.leftPad,
      right_pad: attrs.rightPad,
      pad_width: attrs.padWidth,
      preserve_short_sequences: attrs.preserveShortSequences,
    }),
    () => explainSplits(numbers(backend, dataSplits), util.sizeFromShape(data.shape)),
  ),
  // The pattern is in JavaScript's dialect, so JavaScript runs it.
  StaticRegexReplace(backend, { x }, { pattern, rewrite, replaceGlobal }) {
    const regex = new RegExp(pattern, replaceGlobal ? 'g' : '');
    /** @type {Uint8Array[]} */
    const texts = backend.readSync(x.dataId);
    return backend.makeTensorInfo(x.shape, 'string', texts.map((text) => util.decodeString(text).replace(regex, rewrite)));
  },
};

module.exports = { kernels };
