// Records TF.js's answers for small layers models that use each of its layer classes.
'use strict';
const { tf, floats: f, ints: n, manifest, record } = require('./record');

const L = tf.layers;
const cases = [];

/** Gives the model seeded weights, saves it, and runs what TF.js loads from that. */
async function run(model, inputs, count = 1) {
  model.weights.forEach((weight) => weight.write(weight.name.includes('variance') ? f(weight.shape, 0.2, 2) : f(weight.shape, -0.7, 0.7)));
  let saved;
  await model.save(tf.io.withSaveHandler(async (artifacts) => { saved = artifacts; }));
  const json = { modelTopology: structuredClone(saved.modelTopology), weightsManifest: manifest(saved.weightSpecs) };
  const loaded = await tf.loadLayersModel(tf.io.fromMemory(saved));
  const runs = Array.from({ length: count }, () => ({ inputs, outputs: [loaded.predict(inputs)].flat() }));
  return { model: json, weights: saved.weightData, runs };
}

function functional(name, inputs, connect, count) {
  cases.push([`${name} #${cases.length}`, () => {
    const symbols = inputs.map((x) => tf.input({ batchShape: [count ? x.shape[0] : null, ...x.shape.slice(1)], dtype: x.dtype }));
    return run(tf.model({ inputs: symbols, outputs: connect(...symbols) }), inputs, count);
  }]);
}
const chain = (x, ...layers) => layers.reduce((y, layer) => layer.apply(y), x);
/** One case for each of the layers that spaces separate. */
function layer(names, options, ...inputs) {
  for (const name of names.split(' ')) functional(name, inputs, (...xs) => L[name](options).apply(xs.length > 1 ? xs : xs[0]));
}
/** For layers that corrupt the shapes of a TF.js model around them. */
function alone(name, options, x) {
  cases.push([`${name} #${cases.length}`, () => {
    const made = L[name](options);
    const config = { ...options, name, batchInputShape: x.shape, dtype: x.dtype };
    const modelTopology = { class_name: 'Sequential', config: [{ class_name: made.getClassName(), config }] };
    return { model: { modelTopology }, weights: [], runs: [{ inputs: [x], outputs: [made.call(x, {})] }] };
  }]);
}
const [rows, sequence, image, volume] = [[3, 4], [2, 5, 3], [2, 5, 6, 3], [1, 4, 3, 5, 2]].map((shape) => f(shape));

for (const activation of 'elu selu relu relu6 linear sigmoid hardSigmoid softplus softsign tanh softmax logSoftmax gelu mish swish'.split(' ')) {
  layer('activation', { activation }, f([2, 6], -8, 8));
}
layer('reLU leakyReLU prelu elu thresholdedReLU flatten layerNormalization batchNormalization', {}, sequence);
layer('reLU', { maxValue: 0.5 }, rows);
layer('leakyReLU', { alpha: 0.1 }, rows);
layer('prelu', { sharedAxes: [1, 2] }, image);
layer('softmax', {}, rows);
layer('batchNormalization layerNormalization', { center: false, epsilon: 0.1 }, image);
layer('layerNormalization', { axis: [1, 2] }, sequence);
layer('dense', { units: 2, activation: 'relu' }, rows);
layer('dense', { units: 4, useBias: false }, sequence);
layer('dropout spatialDropout1d gaussianDropout alphaDropout', { rate: 0.5 }, sequence);
layer('gaussianNoise', { stddev: 1 }, rows);
layer('flatten', { dataFormat: 'channelsFirst' }, image);
layer('reshape', { targetShape: [3, -1] }, image);
layer('permute', { dims: [3, 1, 2] }, image);
layer('repeatVector', { n: 2 }, rows);
layer('embedding', { inputDim: 7, outputDim: 3 }, n([2, 4], 0, 7));
layer('embedding', { inputDim: 7, outputDim: 3 }, f([2, 4], 0, 6));

for (const padding of ['same', 'valid']) {
  const conv = { filters: 2, kernelSize: 3, strides: 2, padding, activation: 'tanh' };
  layer('conv1d', conv, sequence);
  layer('conv2d separableConv2d conv2dTranspose', conv, image);
  layer('depthwiseConv2d', { kernelSize: [2, 3], depthMultiplier: 2, padding }, image);
  layer('conv3d conv3dTranspose', conv, volume);
  layer('maxPooling1d averagePooling1d', { poolSize: 3, strides: 2, padding }, sequence);
  layer('maxPooling2d averagePooling2d', { poolSize: [2, 4], padding }, image);
  layer('maxPooling3d averagePooling3d', { poolSize: 2, padding }, volume);
}
layer('conv1d', { filters: 2, kernelSize: 2, dilationRate: 2 }, sequence);
layer('conv2d separableConv2d', { filters: 2, kernelSize: 2, dilationRate: 2, padding: 'same', useBias: false }, image);
layer('depthwiseConv2d', { kernelSize: 2, dilationRate: 2, padding: 'same' }, image);
layer('conv2dTranspose', { filters: 2, kernelSize: 1, strides: 2 }, image);
layer('conv2d conv2dTranspose', { filters: 2, kernelSize: 2, dataFormat: 'channelsFirst' }, image);
layer('globalMaxPooling1d globalAveragePooling1d', {}, sequence);
for (const dataFormat of ['channelsLast', 'channelsFirst']) {
  layer('globalMaxPooling2d globalAveragePooling2d', { dataFormat }, image);
  layer('maxPooling2d', { poolSize: 2, dataFormat }, image);
  layer('zeroPadding2d', { padding: [[1, 0], [2, 1]], dataFormat }, image);
  layer('cropping2D', { cropping: [[1, 2], [0, 1]], dataFormat }, image);
  layer('upSampling2d', { size: [2, 1], dataFormat }, image);
}
layer('upSampling2d', { size: [2, 3], interpolation: 'bilinear' }, f([1, 3, 2, 2]));

layer('add multiply average maximum minimum concatenate', {}, f([2, 3]), f([2, 3]), f([2, 3]));
layer('add multiply', {}, sequence, f([2, 3]));
layer('concatenate', { axis: 1 }, sequence, f([2, 2, 3]));
layer('dot', { axes: 1, normalize: true }, rows, f([3, 4]));
layer('dot', { axes: [1, 2] }, sequence, f([2, 4, 5]));
layer('dot', { axes: [2, 1] }, sequence, f([2, 3]));

layer('rescaling', { scale: 0.5, offset: -1 }, n([1, 2, 2, 3]));
for (const interpolation of ['bilinear', 'nearest']) alone('resizing', { height: 4, width: 8, interpolation }, image);
alone('centerCrop', { height: 3, width: 4 }, f([1, 8, 9, 2]));
alone('centerCrop', { height: 7, width: 4 }, image);
for (const outputMode of ['multiHot', 'count']) alone('categoryEncoding', { numTokens: 4, outputMode }, n([2, 5], 0, 4));
alone('categoryEncoding', { numTokens: 4, outputMode: 'oneHot' }, n([3, 1], 0, 4));

layer('simpleRNN gru lstm', { units: 3 }, sequence);
layer('simpleRNN gru lstm', { units: 2, returnSequences: true, returnState: true, goBackwards: true, useBias: false }, sequence);
layer('gru lstm', { units: 2, activation: 'softsign', recurrentActivation: 'sigmoid' }, sequence);
layer('convLstm2d', { filters: 2, kernelSize: 2, padding: 'same', returnSequences: true }, volume);
layer('convLstm2d', { filters: 2, kernelSize: 2, returnState: true }, volume);
for (const cell of ['simpleRNNCell', 'gruCell', 'lstmCell']) functional(cell, [sequence], (x) => L.rnn({ cell: L[cell]({ units: 2 }) }).apply(x));
functional('stacked cells', [sequence], (x) =>
  L.rnn({ cell: [L.lstmCell({ units: 4 }), L.gruCell({ units: 2 }), L.simpleRNNCell({ units: 3 })], returnState: true }).apply(x));
functional('initial state', [sequence, f([2, 2]), f([2, 2])], (...xs) => L.lstm({ units: 2 }).apply(xs));
functional('stateful', [sequence], (x) => chain(x, L.lstm({ units: 2, stateful: true, returnSequences: true }), L.gru({ units: 2, stateful: true })), 3);
for (const mergeMode of ['concat', 'sum', 'mul', 'ave']) {
  functional(`bidirectional ${mergeMode}`, [sequence], (x) =>
    L.bidirectional({ layer: L.lstm({ units: 2, returnSequences: mergeMode !== 'sum', returnState: mergeMode === 'mul' }), mergeMode }).apply(x));
}
functional('distributed dense', [sequence], (x) => L.timeDistributed({ layer: L.dense({ units: 2 }) }).apply(x));
functional('distributed model', [volume], (x) => {
  const layers = [L.conv2d({ inputShape: [3, 5, 2], filters: 2, kernelSize: 2 }), L.flatten(), L.dense({ units: 2 })];
  return L.timeDistributed({ layer: tf.sequential({ layers }) }).apply(x);
});

const tokens = tf.tensor([[3, 0, 1, 2, 0], [0, 0, 4, 1, 1]], undefined, 'int32');
const embed = () => L.embedding({ inputDim: 5, outputDim: 3, maskZero: true });
const gappy = sequence.mul(tokens.cast('bool').expandDims(-1));
functional('masked steps', [gappy], (x) => chain(x, L.masking(), L.dense({ units: 2 }), L.lstm({ units: 2, returnSequences: true })));
functional('masked both ways', [tokens], (x) =>
  chain(x, embed(), L.bidirectional({ layer: L.gru({ units: 2, returnSequences: true }) }), L.simpleRNN({ units: 2, goBackwards: true })));
functional('masked mean', [tokens], (x) => chain(x, embed(), L.globalAveragePooling1d({})));

functional('shared layer', [rows, f([3, 4])], (a, b) => {
  const shared = L.dense({ units: 4 });
  return [shared.apply(shared.apply(a)), L.add().apply([shared.apply(b), a])];
});
functional('nested models', [rows], (x) => {
  const input = tf.input({ shape: [4] });
  const inner = tf.model({ inputs: input, outputs: [L.dense({ units: 2 }).apply(input), L.dense({ units: 4 }).apply(input)] });
  const tower = tf.sequential({ layers: [L.dense({ inputShape: [4], units: 4, activation: 'tanh' })] });
  const [narrow, wide] = inner.apply(tower.apply(x));
  return [tower.apply(wide), narrow];
});
cases.push(['sequential', () => run(tf.sequential({ layers: [L.conv1d({ inputShape: [5, 3], filters: 2, kernelSize: 2 }), L.flatten()] }), [sequence])]);

record('layers.jsonl.gz', cases);
