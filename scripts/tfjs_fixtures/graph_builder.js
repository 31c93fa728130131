// Writes graph models by hand, and has TF.js run them.
'use strict';
const { tf, manifest } = require('./record');

const TYPES = { float32: 'DT_FLOAT', int32: 'DT_INT32', bool: 'DT_BOOL', string: 'DT_STRING', complex64: 'DT_COMPLEX64' };
const base64 = (text) => Buffer.from(text).toString('base64');
const shapeOf = (sizes) => ({ dim: sizes.map((size) => ({ size: String(size) })) });

function attribute(value) {
  if (Array.isArray(value)) return { list: typeof value[0] === 'string' ? { s: value.map(base64) } : { i: value.map(String) } };
  if (typeof value === 'string') return value.startsWith('DT_') ? { type: value } : { s: base64(value) };
  if (typeof value === 'boolean') return { b: value };
  if (typeof value === 'number') return Number.isInteger(value) ? { i: String(value) } : { f: value };
  return value;
}

/** Operands are node names, tensors (which become inputs), or numbers and lists of them (which become constants). */
class Graph {
  constructor(weights = {}, prefix = 'n') {
    Object.assign(this, { weights, prefix, nodes: [], inputs: {}, functions: [], extras: {} });
  }

  op(op, operands = [], attrs = {}, name = undefined) {
    const input = operands.map((operand) => this.operand(operand));
    name ??= `${this.prefix}${this.nodes.length}`;
    const attr = Object.fromEntries(Object.entries(attrs).map(([key, value]) => [key, attribute(value)]));
    this.nodes.push({ name, op, input, attr });
    return name;
  }

  constant(tensor) {
    const name = this.op('Const');
    this.weights[name] = tensor;
    return name;
  }

  operand(value) {
    if (typeof value === 'string') return value;
    if (typeof value === 'function') return value(this);
    if (value instanceof tf.Tensor) {
      const name = this.op('Placeholder', [], { dtype: TYPES[value.dtype], shape: { shape: shapeOf(value.shape) } });
      this.inputs[name] = value;
      return name;
    }
    return this.constant(tf.tensor(value, undefined, [value].flat(3).every(Number.isInteger) ? 'int32' : 'float32'));
  }

  /** Adds a library function of `count` arguments, and gives the attribute that names it. */
  func(name, count, body) {
    const graph = new Graph(this.weights, name);
    const args = Array.from({ length: count }, (_, index) => `arg${index}`);
    const results = body(graph, ...args).map((result, index) => [`out${index}`, graph.op('Identity', [result])]);
    const signature = { name, inputArg: args.map((name) => ({ name })), outputArg: results.map(([name]) => ({ name })) };
    this.functions.push({ signature, nodeDef: graph.nodes, ret: Object.fromEntries(results) }, ...graph.functions);
    return { func: { name } };
  }

  /** Runs the model on its inputs, and then on each list in `more`. */
  async run(results, more = []) {
    const outputs = Object.fromEntries([results].flat().map((result, index) => [`y${index}`, { name: this.op('Identity', [result]) }]));
    const { data, specs } = await tf.io.encodeWeights(this.weights);
    const modelTopology = { node: this.nodes, library: { function: this.functions }, versions: {} };
    const model = { modelTopology, signature: { outputs }, ...this.extras, weightsManifest: manifest(specs) };
    const artifacts = await tf.io.getModelArtifactsForJSON(structuredClone(model), async () => [specs, data]);
    const loaded = await tf.loadGraphModel({ load: async () => artifacts });
    const runs = [];
    for (const inputs of [Object.values(this.inputs), ...more]) {
      const named = Object.fromEntries(Object.keys(this.inputs).map((name, index) => [name, inputs[index].clone()]));
      runs.push({ inputs, outputs: [await loaded.executeAsync(named)].flat() });
    }
    return { model, weights: data, runs };
  }
}

module.exports = { Graph, shapeOf };
