// Runs TF.js's graph models as one planned graph each, in place of its executor's op after op.
'use strict';
/** @import { GraphEngine, GraphModel, NativeRunner } from './types' */
const tf = require('@tensorflow/tfjs-core');
const { bytesOf, joinBytes } = require('./arrays');
const { TensoriteBackend } = require('./backend');
const { tfjsType } = require('./values');

const FLAG = 'TENSORITE_WHOLE_GRAPHS';
/** Each choice of inputs and outputs holds the weights that it needs again. */
const MOST_CHOICES = 4;
/** How far the two ways may differ, as a share of an output's largest value. */
const TOLERANCE = 1e-3;
/** Their results depend on more than their inputs, or the program sees them run. */
const IMPURE = /Random|Multinomial|TruncatedNormal|Print|Table|Variable/;
const NUMBERS = ['float32', 'int32', 'bool'];

/**
 * For each model, the weights that it had when first run, and by choice its runner or null for one that is left to TF.js.
 * @type {WeakMap<object, { weights: tf.Tensor[], runners: Map<string, WholeGraph | null> }>}
 */
const known = new WeakMap();

/** @typedef {{ inputs: Record<string, tf.Tensor>, outputs: string[] }} Call With the graph's own names. */

/** A model's graph between some of its nodes. */
class WholeGraph {
  /** @param {GraphEngine} engine @param {GraphModel} model @param {Call} call */
  constructor(engine, model, { inputs, outputs }) {
    /** @param {string[]} names */
    const side = (names) => Object.fromEntries(names.map((name, index) => [`_${index}`, { name }]));
    const weights = Object.entries(model.weights).map(([name, [tensor]]) => ({ name, tensor }));
    const json = {
      format: 'graph-model',
      modelTopology: model.artifacts.modelTopology,
      signature: { inputs: side(Object.keys(inputs)), outputs: side(outputs) },
      weightsManifest: [{ paths: ['weights'], weights: weights.map(({ name, tensor: { shape, dtype } }) => ({ name, shape, dtype })) }],
    };
    const bytes = joinBytes(weights.map(({ tensor }) => bytesOf(tensor.dataSync())));
    const threads = Number(process.env.TENSORITE_THREADS) || undefined;
    this.engine = engine;
    /** @type {NativeRunner} */
    this.runner = engine.Runner.fromBytes(Buffer.from(JSON.stringify(json)), bytes, { threads, device: 'cpu' });
    const ports = this.runner.describe();
    this.inputs = ports.inputs.map(({ name }) => Object.keys(inputs)[Number(name.slice(1))]);
    this.outputs = outputs.map((_, index) => ports.outputs.findIndex(({ name }) => name === `_${index}`));
  }

  /** @param {Call} call @returns {tf.Tensor[]} */
  run({ inputs }) {
    const backend = /** @type {InstanceType<typeof TensoriteBackend>} */ (tf.backend());
    const stored = this.inputs.map((name) => inputs[name]).map(({ dataId, dtype, shape }) => ({ handle: backend.handleOf(dataId), dtype, shape }));
    const results = this.runner.predict(stored, this.outputs);
    try {
      for (const { handle, dtype } of results) {
        if (tfjsType(dtype) !== dtype) this.engine.convert(handle, backend.store.dtypeCodes[tfjsType(dtype)]);
      }
    } catch (error) {
      backend.store.release(results);
      throw error;
    }
    return results.map(({ handle, shape, dtype }) => tf.engine().makeTensorFromTensorInfo(backend.adopt(handle, shape, tfjsType(dtype))));
  }
}

/** @param {tf.Tensor} actual @param {tf.Tensor} expected */
function agree(actual, expected) {
  if (actual.dtype !== expected.dtype || !NUMBERS.includes(actual.dtype) || `${actual.shape}` !== `${expected.shape}`) return false;
  const [values, wanted] = [actual.dataSync(), expected.dataSync()];
  let limit = 0;
  if (actual.dtype === 'float32') for (const value of wanted) if (Number.isFinite(value)) limit = Math.max(limit, TOLERANCE * Math.abs(value));
  return values.every((value, at) => Object.is(value, wanted[at]) || Math.abs(value - wanted[at]) <= limit);
}

/** @param {GraphModel} model */
const weightsOf = (model) => Object.values(model.weights).flat();

/** @param {GraphModel} model */
function isPure(model) {
  const { graph } = model.executor;
  const nodes = [graph, ...Object.values(graph.functions ?? {})].flatMap(({ nodes }) => Object.values(nodes));
  return !model.initializer && nodes.every(({ op, category }) => category !== 'custom' && !IMPURE.test(op)) &&
    weightsOf(model).every((weight) => NUMBERS.includes(weight.dtype) && !(weight instanceof tf.Variable));
}

/** Whether the program would notice that no kernel is called. @param {GraphEngine} engine */
function needsKernels(engine) {
  const [backend, { gradientDepth, profiling }, flags] = [tf.backend(), tf.engine().state, tf.env()];
  return !(backend instanceof TensoriteBackend && backend.store.engine === engine && flags.getBool(FLAG)) ||
    gradientDepth > 0 || profiling || flags.getBool('DEBUG') || flags.getBool('KEEP_INTERMEDIATE_TENSORS');
}

/** @param {object} model */
function forget(model) {
  known.get(model)?.runners.forEach((graph) => graph?.runner.dispose());
  known.delete(model);
}

/**
 * Checks a call as the executor would, and gives it with the runners of the model's present weights.
 * @param {GraphModel} model @param {unknown} inputs @param {unknown} outputs
 */
function resolve(model, inputs, outputs) {
  const { executor } = model;
  /** @type {Call} */
  const call = { inputs: executor.mapInputs(model.normalizeInputs(inputs)), outputs: executor.mapOutputs(model.normalizeOutputs(outputs)) };
  executor.checkInputShapeAndType(call.inputs);
  const weights = weightsOf(model);
  const old = known.get(model)?.weights;
  if (old?.length !== weights.length || weights.some((weight, index) => weight !== old[index] || weight.isDisposed)) forget(model);
  const entry = known.get(model) ?? { weights, runners: new Map() };
  known.set(model, entry);
  return { call, runners: entry.runners };
}

/**
 * Gives `work()`, or nothing if that throws. The executor then runs, and raises what error there is to raise.
 * @template T
 * @param {() => T} work
 */
function attempt(work) {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** @param {tf.Tensor[]} results */
const asReturned = (results) => (results.length > 1 ? results : results[0]);

/**
 * The results of a call that is known to run whole.
 * @param {GraphEngine} engine @param {GraphModel} model @param {string} method @param {unknown} inputs @param {unknown} outputs
 */
function runKnown(engine, model, method, inputs, outputs) {
  if (!known.has(model) || needsKernels(engine)) return undefined;
  const { call, runners } = resolve(model, inputs, outputs);
  const results = runners.get(keyOf(method, call))?.run(call);
  return results && asReturned(results);
}

/** @param {string} method @param {Call} call */
const keyOf = (method, { inputs, outputs }) =>
  JSON.stringify([method, Object.entries(inputs).map(([name, { dtype }]) => [name, dtype]), outputs]);

/**
 * Plans a call that the executor has answered. If both agree, this gives the whole graph's results, as later calls will.
 * @param {GraphEngine} engine @param {GraphModel} model @param {string} method @param {unknown} inputs @param {unknown} outputs
 * @param {tf.Tensor | tf.Tensor[]} answer
 */
function learn(engine, model, method, inputs, outputs, answer) {
  if (needsKernels(engine)) return undefined;
  const { call, runners } = resolve(model, inputs, outputs);
  const [key, expected] = [keyOf(method, call), [answer].flat()];
  if (runners.has(key) || runners.size >= MOST_CHOICES) return undefined;
  runners.set(key, null);
  // An output that is an input or a weight is that very tensor, which is not ours to replace.
  const given = new Set([...Object.values(call.inputs), ...weightsOf(model)]);
  if (!isPure(model) || call.outputs.length === 0 || expected.some((tensor) => given.has(tensor))) return undefined;
  const graph = new WholeGraph(engine, model, call);
  const results = attempt(() => graph.run(call));
  if (!results?.every((result, index) => agree(result, expected[index]))) {
    tf.dispose(results);
    graph.runner.dispose();
    return undefined;
  }
  runners.set(key, graph);
  tf.dispose(expected);
  engine.forgetFilters();
  return asReturned(results);
}

/**
 * Takes over the methods that every prediction of a graph model goes through.
 * @param {GraphEngine} engine @param {{ prototype: GraphModel }} GraphModelClass
 */
function runGraphsWhole(engine, { prototype }) {
  tf.env().registerFlag(FLAG, () => true);
  const { execute, executeAsync, dispose } = prototype;
  prototype.execute = function (inputs, outputs) {
    const whole = attempt(() => runKnown(engine, this, 'execute', inputs, outputs));
    if (whole) return whole;
    const answer = execute.call(this, inputs, outputs);
    return attempt(() => learn(engine, this, 'execute', inputs, outputs, answer)) ?? answer;
  };
  prototype.executeAsync = async function (inputs, outputs) {
    const whole = attempt(() => runKnown(engine, this, 'executeAsync', inputs, outputs));
    if (whole) return whole;
    const answer = await executeAsync.call(this, inputs, outputs);
    return attempt(() => learn(engine, this, 'executeAsync', inputs, outputs, answer)) ?? answer;
  };
  prototype.dispose = function () {
    forget(this);
    dispose.call(this);
  };
}

module.exports = { runGraphsWhole };
