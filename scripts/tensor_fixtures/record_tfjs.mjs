// Records what TF.js's cpu back end gives for each of its chained methods. Needs @tensorflow/tfjs 4.22.
//
//     NODE_PATH=path/to/node_modules node scripts/tensor_fixtures/record_tfjs.mjs > crates/tensorite/tests/fixtures/tfjs.jsonl
//
// The first line lists the methods. Each other line is a tensor, or a call whose {"tensor": n} is the nth tensor.

import { readdirSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { stdout } from "node:process";

const require = createRequire(import.meta.url);
const tf = require("@tensorflow/tfjs");
tf.env().set("PROD", true);
await tf.setBackend("cpu");

const folder = join(dirname(require.resolve("@tensorflow/tfjs-core")), "public", "chained_ops");
const sources = readdirSync(folder).filter((name) => name.endsWith(".js") && !name.includes("register"));
const methodOf = (name) => /^getGlobalTensorClass\(\)\s*\.prototype\.(\w+)/m.exec(readFileSync(join(folder, name), "utf8"))[1];
const print = (value) => stdout.write(JSON.stringify(value) + "\n");
print({ chained: sources.map(methodOf) });

const numbers = new Map();
function encode(value) {
  if (Array.isArray(value)) return value.map(encode);
  if (!(value instanceof tf.Tensor)) return Math.abs(value) === Infinity ? (value > 0 ? "inf" : "-inf") : value;
  const text = (x) => (Number.isFinite(x) ? Number(x.toPrecision(value.dtype === "int32" ? 10 : 7)) : String(x));
  const line = { dtype: value.dtype, shape: value.shape, data: Array.from(value.dataSync(), text).join(" ") };
  const key = JSON.stringify(line);
  if (!numbers.has(key)) {
    numbers.set(key, numbers.size);
    print(line);
  }
  return { tensor: numbers.get(key) };
}

function record(method, x, ...args) {
  const result = x[method](...args);
  const results = result instanceof tf.Tensor ? [result] : Object.values(result);
  print({ method, args: encode([x, ...args]), results: encode(results) });
}

let state = 1;
const next = () => (state = (state * 48271) % 2147483647);
// Quarters from -2 to 2 are exact in every float type.
const floats = (...shape) => tf.tensor(Array.from({ length: tf.util.sizeFromShape(shape) }, () => (next() % 17) / 4 - 2), shape);
const ints = (...shape) => floats(...shape).mul(4).toInt();
const int32 = (values) => tf.tensor(values, undefined, "int32");
const each = (names, action) => names.split(" ").forEach(action);

const [matrix, row, cube, whole] = [floats(3, 4), floats(4), floats(2, 3, 4), ints(3, 4)];
const special = tf.tensor([NaN, Infinity, -Infinity, 0, 0.5, -0.5, 1.5, 2.5]);
const [flags, otherFlags] = [matrix.greater(0), row.less(0)];
const [image, intImage] = [floats(2, 5, 6, 2), ints(1, 4, 5, 2)];

each("abs acos acosh asin asinh atan atanh ceil cos cosh elu erf exp expm1 floor log log1p logSigmoid neg reciprocal relu relu6 round rsqrt selu sigmoid sign sin sinh softplus sqrt square tan tanh toBool toFloat toInt onesLike zerosLike flatten as1D", (name) => record(name, matrix.mul(name === "relu6" ? 4 : 1)));
each("abs ceil floor exp relu round sigmoid isFinite isInf isNaN step", (name) => record(name, special));
each("abs neg relu sign square toFloat toBool", (name) => record(name, whole));
each("add sub mul div divNoNan floorDiv mod maximum minimum squaredDifference atan2 prelu pow equal notEqual less lessEqual greater greaterEqual", (name) => {
  record(name, matrix, tf.tensor([1.5, -0.75, 2, -1]));
  record(name, matrix, 2);
});
each("add sub mul div floorDiv mod maximum minimum less equal", (name) => record(name, whole, int32([[3], [-2], [5]])));
each("add mul div maximum greater", (name) => record(name, whole, tf.tensor([1.5, -0.75, 2, -1])));
record("div", whole, 4);
record("divNoNan", matrix, tf.tensor([0, 1, 0, 2]));
each("logicalAnd logicalOr logicalXor", (name) => record(name, flags, otherFlags));
record("logicalNot", flags);
record("where", matrix, flags, row);
record("clipByValue", matrix, -0.5, 1);
record("clipByValue", whole, -3, 2);
record("leakyRelu", matrix, 0.25);
record("step", matrix, 0.25);
record("cast", matrix, "int32");
record("asType", flags, "float32");

for (const [axes, keep] of [[null, false], [-1, true], [[0, 2], false], [1, false]]) {
  each("sum prod mean max min logSumExp euclideanNorm", (name) => record(name, cube, axes, keep));
  each("all any", (name) => record(name, cube.greater(name === "all" ? -1.5 : 1.5), axes, keep));
}
each("sum mean max", (name) => record(name, whole, 0, false));
for (const order of [1, Infinity, -Infinity]) [null, 0, [0, 1]].forEach((axes) => record("norm", matrix, order, axes, false));
record("norm", cube, 2, -1, true);
for (const axis of [0, -1]) {
  each("argMax argMin", (name) => record(name, cube, axis));
  each("cumsum cumprod", (name) => record(name, matrix, -axis, axis === 0, axis !== 0));
}
each("softmax logSoftmax", (name) => record(name, cube, -1));
record("topk", tf.tensor([[1, 3, 3, 2], [5, -1, 0, 5]]), 3);
record("unique", int32([4, 1, 4, 7, 1]), 0);
record("unique", tf.tensor([[1, 0, 1], [2, 0, 2]]), 1);
record("unsortedSegmentSum", matrix, int32([2, -1, 2]), 4);
record("oneHot", int32([[2, -1], [0, 1]]), 3);
record("gather", cube, int32([[2, 0], [1, 1]]), 1, 0);
record("gather", matrix, int32([[3, 0], [1, 1], [2, 0]]), 1, 1);

record("asScalar", tf.tensor([[1.5]]));
record("as2D", cube, 6, 4);
record("as3D", cube, 4, 3, 2);
record("as4D", cube, 2, 2, 3, 2);
record("as5D", cube, 1, 2, 2, 3, 2);
record("reshape", cube, [-1, 8]);
record("reshapeAs", matrix, floats(2, 6));
record("squeeze", floats(1, 2, 1), null);
record("squeeze", floats(1, 2, 1), [-1]);
record("expandDims", matrix, -2);
record("transpose", cube, [2, 0, 1]);
record("transpose", cube, null);
record("reverse", cube, [0, -1]);
record("broadcastTo", floats(3, 1), [2, 3, 2]);
record("tile", floats(2, 2), [2, 3]);
record("pad", matrix, [[1, 0], [0, 2]], 1.5);
each("reflect symmetric", (mode) => record("mirrorPad", matrix, [[2, 1], [0, 3]], mode));
record("concat", matrix, [floats(3, 1), matrix], -1);
record("stack", row, [floats(4)], 1);
record("split", cube, 2, -1);
record("split", cube, [1, -1], 1);
record("unstack", cube, 1);
record("slice", cube, [1, 0], [1, 2, -1]);
record("stridedSlice", cube, [0, 2, -1], [2, 0, -9], [1, -1, -2], 0, 0, 0, 0, 0);
record("stridedSlice", cube, [1, 1, 1], [0, 0, 3], [1, -1, 1], 1, 3, 0, 0, 0);
record("stridedSlice", cube, [0, 0, 1], [0, 0, 2], [1, 1, 1], 0, 0, 2, 1, 4);
record("depthToSpace", floats(1, 2, 1, 8), 2);
record("spaceToBatchND", image, [2, 3], [[1, 0], [1, 2]]);
record("batchToSpaceND", floats(12, 2, 1, 2), [2, 3], [[1, 0], [0, 1]]);

record("matMul", cube, floats(4, 2), false, false);
record("matMul", floats(3, 4, 3), floats(3, 2, 4), true, true);
for (const [a, b] of [[row, row], [matrix, row], [row, floats(4, 2)], [matrix, floats(4, 2)]]) record("dot", a, b);
record("batchNorm", cube, row, floats(4).abs(), floats(4), floats(4), 0.125);
record("batchNorm", matrix, row, floats(4).abs(), null, null, 0.125);
record("localResponseNormalization", floats(1, 2, 2, 5), 1, 2, 0.5, 0.75);
record("localResponseNormalization", floats(2, 1, 3), 5, 1, 1, 0.5);

const explicit = [[0, 0], [1, 0], [2, 1], [0, 0]];
for (const [stride, pad, dilation] of [[[2, 2], "same", [1, 1]], [[1, 1], "valid", [2, 2]], [[2, 1], explicit, [1, 1]]]) {
  record("conv2d", image, floats(2, 3, 2, 2), stride, pad, "NHWC", dilation);
  record("depthwiseConv2d", image, floats(3, 2, 2, 1 + (pad === "valid")), stride, pad, "NHWC", dilation);
}
record("conv2d", floats(3, 3, 1), floats(2, 2, 1, 2), [1, 1], "same", "NHWC", [1, 1]);
record("conv1d", floats(2, 7, 2), floats(3, 2, 3), 2, "same", "NWC", 1);
record("conv1d", floats(7, 2), floats(2, 2, 1), 1, "valid", "NWC", 3);
record("separableConv2d", image, floats(2, 2, 2, 2), floats(1, 1, 4, 1), [2, 2], "valid", [1, 1]);
record("conv2dTranspose", floats(2, 2, 3, 2), floats(3, 3, 1, 2), [2, 4, 5, 1], [2, 2], "same");
record("conv2dTranspose", floats(1, 2, 2, 3), floats(2, 3, 2, 3), [1, 6, 4, 2], [3, 1], "valid");
record("dilation2d", image, floats(2, 3, 2), [2, 2], "same", [1, 1]);
record("dilation2d", image, floats(2, 2, 2), [1, 1], "valid", [2, 3]);
each("maxPool avgPool", (name) => {
  record(name, image, [2, 3], [2, 2], "same");
  record(name, image, [3, 3], [1, 2], "valid");
});
record("maxPool", intImage, [2, 2], [2, 2], "same");
each("max avg", (kind) => record("pool", image, [2, 2], kind, "valid", [2, 2], [1, 1]));
for (const [align, half] of [[false, false], [true, false], [false, true]]) {
  each("resizeBilinear resizeNearestNeighbor", (name) => record(name, floats(1, 3, 5, 1), [5, 3], align, half));
}

for (const length of [4, 6]) {
  const signal = tf.complex(floats(2, length), floats(2, length));
  each("fft ifft irfft", (name) => record(name, signal));
  record("rfft", floats(2, length + 1));
}
