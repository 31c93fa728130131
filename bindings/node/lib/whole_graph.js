// Runs TF.js's graph models as one planned graph each, in place of its executor's op after op.
'use strict';
/** @import { GraphEngine, GraphModel, GraphNode, NativeRunner } from './types' */
const tf = require('@tensorflow/tfjs-core');
const { bytesOf, joinBytes } = require('./arrays');
const { TensoriteBackend } = require('./backend');
const { WHOLE_GRAPHS, hasReplacedKernel } = require('./register');
const { tfjsType } = require('./values');

/** Each choice of inputs and outputs holds the weights that it needs again. */
const MOST_CHOICES = 4;
/** How far the two ways may differ, as a share of an output's largest value. */
const TOLERANCE = 1e-3;
/** Their results depend on more than their inputs, or the program sees them run. */
const IMPURE = /Random|Multinomial|TruncatedNormal|Print|Table|Variable/;
const NUMBERS = ['float32', 'int32', 'bool'];
/** @type {import('./types').RunnerOptions} */
const OPTIONS = { sharesThreads: true, device: 'cpu' };
/** Working memory is given back once the inputs are this many times smaller than they were. */
const SHRINKAGE = 4;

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
    this.engine = engine;
    /** For each method whose answer it has matched, whether that was only on blank inputs. @type {Map<string, boolean>} */
    this.checked = new Map();
    this.largest = 0;
    /** @type {NativeRunner} */
    this.runner = engine.Runner.fromBytes(Buffer.from(JSON.stringify(json)), bytes, OPTIONS);
    const ports = this.runner.describe();
    this.inputs = ports.inputs.map(({ name }) => Object.keys(inputs)[Number(name.slice(1))]);
    this.outputs = outputs.map((_, index) => ports.outputs.findIndex(({ name }) => name === `_${index}`));
  }

  /** Agreement on a warm-up's zeros says little about real data. @param {string} method @param {Call} call */
  needsCheck(method, call) {
    const wasBlank = this.checked.get(method);
    return wasBlank === undefined || (wasBlank && !isBlank(call));
  }

  /** @param {number} size The elements of the inputs. */
  fitMemory(size) {
    if (SHRINKAGE * size < this.largest) {
      const old = this.runner;
      this.runner = this.engine.Runner.fromShared(old.share(), OPTIONS);
      old.dispose();
      this.largest = 0;
    }
    this.largest = Math.max(this.largest, size);
  }

  /** Runs now, and gives what makes the results tensors of the scope that is open then. @param {Call} call @returns {() => tf.Tensor[]} */
  run({ inputs }) {
    this.fitMemory(Object.values(inputs).reduce((sum, { size }) => sum + size, 0));
    const backend = /** @type {InstanceType<typeof TensoriteBackend>} */ (tf.backend());
    const stored = this.inputs.map((name) => inputs[name]).map(({ dataId, dtype, shape }) => ({ handle: backend.handleOf(dataId), dtype, shape }));
    const results = this.runner.predict(stored, this.outputs);
    try {
      for (const result of results) backend.store.convertForTfjs(result);
    } catch (error) {
      backend.store.release(results);
      throw error;
    }
    const infos = results.map(({ handle, shape, dtype }) => backend.adopt(handle, shape, tfjsType(dtype)));
    return () => infos.map((info) => tf.engine().makeTensorFromTensorInfo(info, backend));
  }
}

/** Whether each input is one value throughout, going by a thousand of its elements. @param {Call} call */
function isBlank({ inputs }) {
  return Object.values(inputs).every((input) => {
    const [values, step] = [input.dataSync(), (input.size >> 10) | 1];
    for (let at = 0; at < values.length; at += step) if (values[at] !== values[0]) return false;
    return true;
  });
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

/** Whether TF.js reads an op otherwise than TensorFlow, in a way that a check can miss. @param {GraphNode} node */
function isAmbiguous({ op, rawAttrs }) {
  return op === 'Select' || (op === 'OneHot' && Number(rawAttrs?.axis?.i ?? -1) !== -1) ||
    (op === 'Range' && [1, 2, 'DT_FLOAT', 'DT_DOUBLE'].includes(rawAttrs?.Tidx?.type ?? ''));
}

/** @param {GraphModel} model */
function canRunWhole(model) {
  const { graph } = model.executor;
  const nodes = [graph, ...Object.values(graph.functions ?? {})].flatMap(({ nodes }) => Object.values(nodes));
  return !model.initializer && !hasReplacedKernel() &&
    nodes.every((node) => node.category !== 'custom' && !IMPURE.test(node.op) && !isAmbiguous(node)) &&
    weightsOf(model).every((weight) => NUMBERS.includes(weight.dtype) && !(weight instanceof tf.Variable));
}

/** Whether the program would notice that no kernel is called. @param {GraphEngine} engine */
function needsKernels(engine) {
  const [backend, { gradientDepth, profiling }, flags] = [tf.backend(), tf.engine().state, tf.env()];
  return !(backend instanceof TensoriteBackend && backend.store.engine === engine && flags.getBool(WHOLE_GRAPHS)) ||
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
 * Runs a call that is known to run whole, as `WholeGraph.run` does.
 * @param {GraphEngine} engine @param {GraphModel} model @param {string} method @param {unknown} inputs @param {unknown} outputs
 */
function runKnown(engine, model, method, inputs, outputs) {
  if (!tf.env().getBool(WHOLE_GRAPHS)) forget(model);
  if (!known.has(model) || needsKernels(engine)) return undefined;
  const { call, runners } = resolve(model, inputs, outputs);
  const graph = runners.get(keyOf(call));
  if (!graph || graph.needsCheck(method, call)) return undefined;
  model.disposeIntermediateTensors?.();
  return graph.run(call);
}

/** @param {Call} call */
const keyOf = ({ inputs, outputs }) => JSON.stringify([Object.entries(inputs).map(([name, { dtype }]) => [name, dtype]), outputs]);

/**
 * Plans a call that the executor has answered. If both agree, this gives the whole graph's results, as later calls will.
 * @param {GraphEngine} engine @param {GraphModel} model @param {string} method @param {unknown} inputs @param {unknown} outputs
 * @param {tf.Tensor | tf.Tensor[]} answer @returns {tf.Tensor | tf.Tensor[] | undefined}
 */
function learn(engine, model, method, inputs, outputs, answer) {
  if (needsKernels(engine)) return undefined;
  const { call, runners } = resolve(model, inputs, outputs);
  const [key, expected] = [keyOf(call), [answer].flat()];
  const planned = runners.get(key);
  if (planned ? !planned.needsCheck(method, call) : runners.has(key) || runners.size >= MOST_CHOICES) return undefined;
  const wasBlank = isBlank(call);
  runners.set(key, null);
  // An output that is an input or a weight is that very tensor, which is not ours to replace.
  const given = new Set([...Object.values(call.inputs), ...weightsOf(model)]);
  const isOurs = !expected.some((tensor) => given.has(tensor));
  if (!planned && !(isOurs && canRunWhole(model) && call.outputs.length > 0)) return undefined;
  const graph = planned ?? new WholeGraph(engine, model, call);
  /** @type {tf.Tensor[] | undefined} */
  const results = isOurs ? attempt(() => graph.run(call)()) : undefined;
  if (!results?.every((result, index) => agree(result, expected[index]))) {
    tf.dispose(results);
    graph.runner.dispose();
    return undefined;
  }
  runners.set(key, graph);
  graph.checked.set(method, wasBlank);
  tf.dispose(expected);
  engine.forgetFilters();
  return asReturned(results);
}

/**
 * Takes over the methods that every prediction of a graph model goes through.
 * @param {GraphEngine} engine @param {{ prototype: GraphModel }} GraphModelClass
 */
function runGraphsWhole(engine, { prototype }) {
  const { execute, executeAsync, dispose } = prototype;
  prototype.execute = function (inputs, outputs) {
    const whole = attempt(() => runKnown(engine, this, 'execute', inputs, outputs));
    if (whole) return asReturned(whole());
    const answer = execute.call(this, inputs, outputs);
    return attempt(() => learn(engine, this, 'execute', inputs, outputs, answer)) ?? answer;
  };
  prototype.executeAsync = async function (inputs, outputs) {
    const whole = attempt(() => runKnown(engine, this, 'executeAsync', inputs, outputs));
    // The executor's results too come after a wait, and so outlive a `tidy` around the call.
    if (whole) return asReturned((await whole)());
    const answer = await executeAsync.call(this, inputs, outputs);
    return attempt(() => learn(engine, this, 'executeAsync', inputs, outputs, answer)) ?? answer;
  };
  prototype.dispose = function () {
    forget(this);
    dispose.call(this);
  };
}

module.exports = { runGraphsWhole };
