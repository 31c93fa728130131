// The page's behaviour. Whatever comes from a file reaches the page as text alone.
/** @import { Findings, Model, Port, ShapedOutput } from '../browser.js' */
import { colourOf, draw, labelOf } from './drawing.mjs';

/** @type {typeof import('../browser.js')} The build is not there to be checked, so its types are named. */
const { loadModel } = await import(new URL('../web/index.js', import.meta.url).href);

/** @type {(id: string) => any} */
const element = (id) => document.getElementById(id);

/** @type {{ modelFiles?: File[], model?: Model, picture?: ImageBitmap, labels?: string }} */
const state = {};

/** @param {string} id @param {(string | Node)[][][]} rows Each cell is a list of parts. */
function fill(id, rows) {
  const body = /** @type {HTMLTableSectionElement} */ (element(id));
  body.replaceChildren();
  for (const cells of rows) {
    const row = body.insertRow();
    for (const parts of cells) row.insertCell().append(...parts);
  }
}

/** The model that is open stays, unless this one opens. */
async function openModel(files = state.modelFiles) {
  if (!files) return;
  const range = element('range').value ? element('range').value.split(',').map(Number) : undefined;
  const model = await loadModel(files, { picture: { range } });
  state.model?.dispose();
  Object.assign(state, { model, modelFiles: files });
  const { inputs, outputs } = model;
  /** @type {(kind: string) => (port: Port) => (string | Node)[][]} */
  const row = (kind) => ({ name, dtype = '', shape = [] }) => {
    const textContent = `${dtype} ${shape.map((size) => (size < 0 ? '?' : size)).join(' × ')}`;
    return [[kind], [name, Object.assign(document.createElement('div'), { className: 'hint', textContent })]];
  };
  fill('ports', [...inputs.map(row('input')), ...outputs.map(row('output'))]);
  element('model-name').textContent = (files.find(({ name }) => /\.(json|tflite)$/i.test(name)) ?? files[0]).name;
  element('model').hidden = false;
}

/** @param {number} index */
function swatch(index) {
  const span = Object.assign(document.createElement('span'), { className: 'swatch' });
  span.style.background = index < 0 ? 'none' : colourOf(index);
  return span;
}

/** @param {Findings} findings @param {ShapedOutput[]} outputs @param {Model} model */
function rowsOf({ classes = [], detections, keypoints = [], segments = [] }, outputs, model) {
  const rows = [
    ...classes.map((found) => [[found.output ? `${found.output}: ` : '', labelOf(found)], [found.score.toFixed(3)]]),
    ...(detections ?? []).map((found) => [[swatch(found.index), labelOf(found)], [found.score.toFixed(3)]]),
    ...keypoints.map((found) => [[labelOf(found)], [found.score?.toFixed(3) ?? '']]),
    ...segments.map((found) => [[swatch(found.index || -1), labelOf(found)], [`${(100 * found.share).toFixed(1)}%`]]),
  ];
  if (rows.length > 0) return rows;
  if (detections) return [[['No box has a high enough score.']]];
  return outputs.map(({ data }, index) => {
    const first = [...data.slice(0, 3)].map((value) => (typeof value === 'number' ? value.toPrecision(3) : `${value}`));
    return [[model.outputs[index].name], [first.join(', ') + (data.length > 3 ? ', …' : '')]];
  });
}

async function run() {
  const { model, picture, labels } = state;
  if (!model || !picture) return;
  if (model.inputs.length !== 1) throw new Error(`This page runs models of one input, and this one has ${model.inputs.length}.`);
  const times = [];
  let outputs;
  // The first run plans the model, and the browser compiles the code that turns out to be hot.
  for (const end = performance.now() + 600; times.length < 2 || performance.now() < end;) {
    const start = performance.now();
    outputs = await model.predictAsync(picture);
    times.push(performance.now() - start);
  }
  const list = /** @type {ShapedOutput[]} */ ([outputs].flat());
  const findings = await model.interpret(list, { picture, labels });
  draw(element('canvas'), picture, findings);
  fill('findings', rowsOf(findings, list, model));
  const [first, ...later] = times;
  const median = later.sort((a, b) => a - b)[later.length >> 1];
  element('time').textContent = `${median.toFixed(median < 10 ? 2 : 0)} ms a run, with resizing. The first took ${first.toFixed(0)} ms.`;
  element('result').hidden = false;
}

/** @param {File} file */
async function openPicture(file) {
  state.picture = undefined;
  element('view').hidden = true;
  state.picture = await createImageBitmap(file).catch(() => {
    throw new Error(`${file.name}: this browser cannot read it as a picture.`);
  });
  element('picture-name').textContent = file.name;
  draw(element('canvas'), state.picture);
  element('view').hidden = false;
}

/** @param {File[]} files */
async function take(files) {
  const pictures = files.filter(({ type }) => type.startsWith('image/'));
  const labels = files.filter(({ name }) => /\.(txt|csv|tsv)$/i.test(name));
  const modelFiles = files.filter((file) => !pictures.includes(file) && !labels.includes(file));
  const earlier = state.model;
  const outcomes = await Promise.allSettled([pictures.length > 0 && openPicture(pictures[0]), modelFiles.length > 0 && openModel(modelFiles)]);
  // A new model drops the labels of the one before.
  if (labels.length > 0 || (earlier && earlier !== state.model)) state.labels = await labels[0]?.text();
  for (const outcome of outcomes) if (outcome.status === 'rejected') throw outcome.reason;
}

async function takeExample() {
  element('range').value = '';
  state.labels = undefined;
  await take(await Promise.all(['shapes.tflite', 'star.png'].map(async (name) => {
    const blob = await (await fetch(`../examples/${name}`)).blob();
    return new File([blob], name, { type: blob.type });
  })));
}

let idle = Promise.resolve();

/** Makes a change after the earlier ones, and then runs the model. @param {() => Promise<void>} change */
function update(change) {
  idle = idle.then(async () => {
    element('status').textContent = 'Working…';
    element('error').hidden = element('result').hidden = true;
    try {
      if (state.picture) draw(element('canvas'), state.picture);
      await change();
      await run();
    } catch (/** @type {any} */ error) {
      Object.assign(element('error'), { textContent: error.message, hidden: false });
    }
    element('status').textContent = state.model && state.picture ? '' : `Now add a ${state.model ? 'picture' : 'model'}.`;
  });
}

element('choose').onclick = () => element('files').click();
element('example').onclick = () => update(takeExample);
element('range').onchange = () => update(() => openModel());
element('files').onchange = () => {
  const files = [...element('files').files];
  element('files').value = '';
  update(() => take(files));
};
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add('dragging');
};
document.ondragleave = () => document.body.classList.remove('dragging');
document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove('dragging');
  const files = [...event.dataTransfer?.files ?? []];
  update(() => take(files));
};
