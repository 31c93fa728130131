// Kernels for sparse, ragged and string tensors.
'use strict';
/** @import { Kernel, Kernels } from './types' */
const { util } = require('@tensorflow/tfjs-core');
const {
  explainEmptyRows, explainRaggedGather, explainRaggedRange, explainReshape, explainSegments, explainSplits,
  explained, numbers,
} = require('./mistakes');

/** @type {(op: string) => Kernel} */
const segmentReduction = (op) => (backend, { data, indices, segmentIds }) => explained(
  () => backend.run(op, [data, indices, segmentIds]),
  () => explainSegments(data.shape[0], numbers(backend, indices), numbers(backend, segmentIds)),
);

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

  RaggedGather: (backend, /** @type {any} */ { paramsNestedSplits, paramsDenseValues, indices }) => explained(
    () => backend.runAll('raggedGather', [paramsDenseValues, indices, ...paramsNestedSplits]),
    () => explainRaggedGather(backend, paramsNestedSplits, paramsDenseValues, indices),
  ),
  RaggedRange: (backend, { starts, limits, deltas }) => explained(
    () => backend.runAll('raggedRange', [starts, limits, deltas]),
    () => explainRaggedRange(backend, { starts, limits, deltas }),
  ),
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
