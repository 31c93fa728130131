'use strict';
const assert = require('node:assert/strict');
const { test } = require('node:test');
const tf = require('@tensorflow/tfjs');
require('tensorite/tfjs');
const { assertClose } = require('./support');

const type = (name) => ({ type: name });
const node = (name, op, input, attr = {}) => ({ name, op, input, attr: { T: type('DT_FLOAT'), ...attr } });

/** `y = relu(x · w)`, `top = argMax(y)`, and whatever else is given. */
function load(...more) {
  const shape = { shape: { dim: [{ size: -1 }, { size: 2 }] } };
  const nodes = [
    node('x', 'Placeholder', [], { dtype: type('DT_FLOAT'), shape }),
    node('w', 'Const', [], { dtype: type('DT_FLOAT') }),
    node('axis', 'Const', [], { dtype: type('DT_INT32') }),
    node('product', 'MatMul', ['x', 'w']),
    node('y', 'Relu', ['product']),
    node('top', 'ArgMax', ['y', 'axis']),
    ...more,
  ];
  const weightSpecs = [{ name: 'w', shape: [2, 3], dtype: 'float32' }, { name: 'axis', shape: [], dtype: 'int32' }];
  const weightData = tf.io.concatenateArrayBuffers([Float32Array.of(1, -2, 3, 4, 5, -6).buffer, Int32Array.of(1).buffer]);
  return tf.loadGraphModelSync({ modelTopology: { node: nodes, versions: {} }, weightSpecs, weightData });
}

/** Counts the kernels that `work` runs, and gives its values. */
async function counted(t, work) {
  const run = t.mock.method(tf.backend(), 'runAll');
  const results = [await work()].flat();
  const kernels = run.mock.callCount();
  run.mock.restore();
  const values = results.map((result) => result.arraySync());
  tf.dispose(results);
  return { kernels, values };
}

test('after its first call a graph model runs whole, for any size, and leaks nothing', async (t) => {
  const before = tf.memory();
  const [model, one, two] = [load(), tf.tensor([[2, 1]]), tf.tensor([[1, 0], [0, 1]])];
  for (const method of ['execute', 'executeAsync']) {
    const first = await counted(t, () => model[method](one, ['top', 'y']));
    assert.deepEqual(first.values, [[0], [[6, 1, 0]]]);
    assert(first.kernels > 0);
    const later = await counted(t, () => model[method]({ x: two }, ['top', 'y']));
    assert.deepEqual(later, { kernels: 0, values: [[2, 1], [[1, 0, 3], [4, 5, 0]]] });
  }
  tf.tidy(() => assert.equal(model.predict(one).dtype, 'int32'));
  assert.deepEqual(await counted(t, () => model.predict(two)), { kernels: 0, values: [[2, 1]] });
  tf.dispose([one, two]);
  model.dispose();
  assert.deepEqual(tf.memory(), before);
});

test('agreement on a warm-up is checked again on real data', async (t) => {
  const model = load();
  const kernelsFor = async (rows) => (await counted(t, () => model.execute(tf.tensor(rows), 'y'))).kernels > 0;
  const calls = [];
  for (const rows of [[[0, 0]], [[1, 1]], [[1, 2]], [[3, 4]]]) calls.push(await kernelsFor(rows));
  assert.deepEqual(calls, [true, false, true, false]);
});

test('ops that TF.js reads its own way stay with its executor', () => {
  const model = load(node('flags', 'Cast', ['top'], { DstT: type('DT_BOOL') }), node('flipped', 'Neg', ['x']), node('picked', 'Select', ['flags', 'x', 'flipped']));
  model.execute(tf.tensor([[2, 1], [3, 1]]), 'picked');
  assert.deepEqual(model.execute(tf.tensor([[0, 1], [2, 1]]), 'picked').arraySync(), [[0, -1], [2, -1]]);
});

test('both methods share a plan, which shrinks with the inputs and goes with the flag', async (t) => {
  const [model, small, large] = [load(node('twice', 'MatMul', ['y', 'w'], { transpose_b: { b: true } })), tf.tensor([[1, 2]]), tf.ones([1e5, 2])];
  const start = tf.memory().numNativeBytes;
  const heldAfter = async (method, x) => {
    tf.dispose(await model[method](x, 'twice'));
    return tf.memory().numNativeBytes - start;
  };
  const held = await heldAfter('execute', small);
  assert.equal(await heldAfter('executeAsync', small), held);
  assert(await heldAfter('execute', large) > held + 1e6);
  assert(await heldAfter('execute', small) < held + 1e5);
  tf.env().set('TENSORITE_WHOLE_GRAPHS', false);
  t.after(() => tf.env().set('TENSORITE_WHOLE_GRAPHS', true));
  assert(await heldAfter('execute', small) <= 1e3);
});

test('an asynchronous result outlives a tidy around its call', async () => {
  const [model, x] = [load(), tf.tensor([[1, 2]])];
  await model.executeAsync(x, 'y');
  let pending;
  tf.tidy(() => void (pending = model.executeAsync(x, 'y')));
  assert.deepEqual((await pending).arraySync(), [[9, 8, 0]]);
});

test('bad inputs get the executor\'s errors', () => {
  const model = load();
  model.predict(tf.ones([1, 2]));
  assert.throws(() => model.predict(tf.ones([1, 3])), /The shape of dict\['x'\]/);
  assert.throws(() => model.predict(tf.ones([1, 2], 'int32')), /The dtype of dict\['x'\]/);
  assert.throws(() => model.execute({ z: tf.ones([1, 2]) }), /not part of graph/);
  model.dispose();
  assert.throws(() => model.predict(tf.ones([1, 2])));
});

test('gradients, profiles and the flag still go through kernels', async (t) => {
  const [model, x] = [load(), tf.tensor([[1, 1]])];
  model.execute(x, 'y');
  assertClose(tf.grad((input) => model.execute(input, 'y'))(x).dataSync(), [-1, 9]);
  assert((await tf.profile(() => model.execute(x, 'y'))).kernelNames.includes('Relu'));
  tf.env().set('TENSORITE_WHOLE_GRAPHS', false);
  assert((await counted(t, () => model.execute(x, 'y'))).kernels > 0);
  tf.env().set('TENSORITE_WHOLE_GRAPHS', true);
  model.execute(x, 'y');
  assert.equal((await counted(t, () => model.execute(x, 'y'))).kernels, 0);
});

test('replaced weights and inner nodes are honoured', async (t) => {
  const [model, x] = [load(), tf.tensor([[1, 1]])];
  model.execute(x, 'y');
  model.weights.w = [tf.keep(tf.ones([2, 3]))];
  for (const call of [0, 1]) {
    assert.deepEqual((await counted(t, () => model.execute(x, 'y'))).values, [[[2, 2, 2]]]);
    const inner = await counted(t, () => model.execute({ product: tf.tensor([[-1, call, 4]]) }, 'y'));
    assert.deepEqual(inner.values, [[[0, call, 4]]]);
  }
});

test('a program\'s own ops and kernels are never bypassed', (t) => {
  const x = tf.tensor([[1, 1]]);
  tf.registerOp('Abs', ({ inputs }) => inputs[0].add(1));
  t.after(() => tf.deregisterOp('Abs'));
  const custom = load(node('shifted', 'Abs', ['y']));
  for (let call = 0; call < 2; call++) assert.deepEqual(custom.execute(x, 'shifted').arraySync(), [[6, 4, 1]]);

  const relu = tf.getKernel('Relu', 'tensorite');
  const replaced = t.mock.method(relu, 'kernelFunc');
  const model = load();
  for (let call = 0; call < 3; call++) model.execute(x, 'y');
  assert.equal(replaced.mock.callCount(), 3);
});
