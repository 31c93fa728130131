// Compiled, never run: the declarations must give these types.
import * as tf from '@tensorflow/tfjs-core';
import { loadModel, ops, type ShapedOutput, type TypedArray } from 'tensorite';
import { decodeImage, fileSystem } from 'tensorite/tfjs';
import * as tfNode from 'tensorite/tfjs-node';

const model = loadModel('model.tflite', { threads: 2 });
export const plain: TypedArray | TypedArray[] = model.predict(new BigInt64Array(1));
export const named: Record<string, ShapedOutput> = await model.predictAsync({ x: { data: ['text'], shape: [1] } });
export const tensors: tf.Tensor | tf.Tensor[] = model.predict(decodeImage(new Uint8Array(), 3));
export const padded: TypedArray | TypedArray[] = ops.pad(new Float64Array(1), [[1, 0]], 0.5);
export const handler: tf.io.IOHandler = fileSystem('model');
export const png: Uint8Array = await tfNode.node.encodePng(tfNode.zeros<tf.Rank.R3>([1, 1, 3]));
// @ts-expect-error A plain array has no element type.
model.predict([1, 2]);
