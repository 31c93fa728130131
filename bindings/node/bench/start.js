// Times a new page from its opening to its first result, against LiteRT.js.
//
//   node bench/start.js LITERT_MODULES MODEL.tflite...
//
// LITERT_MODULES is a node_modules folder with @litertjs/core. A model takes one input, which is filled with zeros.
'use strict';
const path = require('node:path');
const { launch } = require('../scripts/chromium');
const { ISOLATION, filesIn, listen } = require('../scripts/serve');

const ROUNDS = 7;
const IMPORTS = { '@litertjs/core': '/npm/@litertjs/core/dist/index.js', '@litertjs/wasm-utils': '/npm/@litertjs/wasm-utils/dist/index.js' };
const ZEROS = "const zeros = ({ dtype, shape }) => new (dtype === 'uint8' ? Uint8Array : Float32Array)(shape.reduce((a, b) => a * Math.abs(b), 1));";

/** @type {Record<string, string>} */
const PROGRAMS = {
  litert: `import { loadLiteRt, loadAndCompile, Tensor } from '@litertjs/core';
    await loadLiteRt('/npm/@litertjs/core/wasm/');
    const model = await loadAndCompile(url, { accelerator: 'wasm' });
    const [input] = model.getInputDetails();
    await Promise.all((await model.run([new Tensor(zeros(input), [...input.shape])])).map((output) => output.data()));`,
  tensorite: `import { loadModel } from '/web/index.js';
    const model = await loadModel(url, { threads: 1 });
    await model.predictAsync(zeros(model.inputs[0]));`,
};

/** @param {import('playwright-core').Browser} browser @param {string} modules @param {string} model */
async function race(browser, modules, model) {
  const files = filesIn({ npm: modules, web: path.join(__dirname, '../web'), model: path.dirname(model) }, ISOLATION);
  const { server, origin } = await listen((request, response) => {
    const program = PROGRAMS[`${request.url}`.slice(1)];
    if (!program) return files(request, response);
    return response.writeHead(200, { 'Content-Type': 'text/html', ...ISOLATION }).end(`<!doctype html>
      <script type=importmap>${JSON.stringify({ imports: IMPORTS })}</script>
      <script type=module>const url = ${JSON.stringify(`/model/${encodeURIComponent(path.basename(model))}`)}; ${ZEROS} ${program}
      console.debug(performance.now());</script>`);
  });
  /** @type {Record<string, number[]>} */
  const times = { litert: [], tensorite: [] };
  for (let round = 0; round < ROUNDS; round++) {
    for (const name of Object.keys(PROGRAMS)) {
      // Each page has a new profile, and so nothing cached.
      const page = await browser.newPage();
      const [message] = await Promise.all([page.waitForEvent('console', (line) => line.type() === 'debug'), page.goto(`${origin}/${name}`)]);
      times[name].push(Number(message.text()));
      await page.close();
    }
  }
  server.close();
  const [theirs, ours] = Object.values(times).map((list) => list.sort((a, b) => a - b)[ROUNDS >> 1].toFixed(0));
  console.log(`${path.basename(model)}: LiteRT.js ${theirs} ms, Tensorite ${ours} ms`);
}

async function main() {
  const [modules, ...models] = process.argv.slice(2).map((name) => path.resolve(name));
  const browser = await launch();
  try {
    for (const model of models) await race(browser, modules, model);
  } finally {
    await browser.close();
  }
}

main();
