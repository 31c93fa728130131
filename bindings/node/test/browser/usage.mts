// The browser's types accept a program, and refuse its mistakes.
import { loadModel, type Findings } from 'tensorite/browser';

const model = await loadModel(new URL('https://example.org/model.tflite'), { signal: AbortSignal.timeout(1000), picture: { range: [-1, 1] } });
const picture = new Image();
export const found: Findings = await model.interpret(await model.predictAsync(picture), { picture });
export const { y } = model.predict({ x: Float32Array.of(1, 1) });
// @ts-expect-error A model stays in its page.
model.share();
