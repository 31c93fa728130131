// Installs the packed package outside the checkout, and runs the docs' browser examples after Vite and after webpack.
// An argument names a tarball to try in place of a new one.
'use strict';
const assert = require('node:assert/strict');
const { execFileSync, spawn } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');
const { launch } = require('./chromium');
const { filesIn, listen } = require('./serve');

const TOOLS = ['vite@8', 'webpack@5', 'webpack-cli@6', `@tensorflow/tfjs@${require('../package.json').devDependencies['@tensorflow/tfjs']}`];

const root = path.join(__dirname, '..');
const project = fs.mkdtempSync(path.join(os.tmpdir(), 'tensorite-'));
/** @param {string} name */
const tool = (name) => path.join(project, 'node_modules/.bin', name);
/** @param {string} command @param {string[]} args */
const run = (command, args, cwd = project) => execFileSync(command, args, { cwd, encoding: 'utf8', stdio: 'pipe' });

/** Each mjs block of a page, and the text block after it, which is what it must print. @param {string} page */
function examplesOf(page) {
  const examples = [...fs.readFileSync(path.join(root, page), 'utf8').matchAll(/```mjs\n([^]*?)```[^`]*```text\n([^]*?)```/g)];
  assert(examples.length > 0, `${page} has no examples`);
  return examples.map(([, source, printed]) => ({ page, source, printed }));
}

/** @param {import('playwright-core').Browser} browser @param {string} url @param {string} expected */
async function assertPrints(browser, url, expected) {
  const page = await browser.newPage();
  /** @type {string[]} */
  const lines = [];
  const printed = new Promise((resolve, reject) => {
    page.on('pageerror', reject).on('console', (message) => {
      if (message.type() === 'log' && lines.push(`${message.text()}\n`) === expected.split('\n').length - 1) resolve(lines.join(''));
    });
    setTimeout(() => resolve(lines.join('')), 60000).unref();
  });
  await page.goto(url);
  assert.equal(await printed, expected);
  await page.close();
}

/** Serves a folder as the root of a site. @param {string} folder @param {(origin: string) => Promise<void>} use */
async function serving(folder, use) {
  const files = filesIn({ site: path.join(project, folder) }, {});
  const { server, origin } = await listen((request, response) => files(Object.assign(request, { url: `/site${request.url}` }), response));
  await use(origin).finally(() => server.close());
}

/** @param {(origin: string) => Promise<void>} use */
async function withViteServer(use) {
  const vite = spawn(tool('vite'), ['--host', '127.0.0.1'], { cwd: project, env: { ...process.env, NO_COLOR: '1' } });
  try {
    await use(await new Promise((resolve, reject) => {
      vite.on('exit', reject).stdout.on('data', (text) => `${text}`.match(/http:\S+/)?.forEach(resolve));
    }));
  } finally {
    vite.kill();
  }
}

/** @param {import('playwright-core').Browser} browser */
async function tryExamples(browser) {
  const pack = () => `./${JSON.parse(run('npm', ['pack', '--json', '--pack-destination', project], root))[0].filename}`;
  const tarball = process.argv[2] ? path.resolve(process.argv[2]) : pack();
  fs.writeFileSync(path.join(project, 'package.json'), '{ "type": "module" }');
  run('npm', ['install', '--prefer-offline', '--ignore-scripts', '--no-audit', '--no-fund', tarball, ...TOOLS]);
  for (const folder of ['public', 'packed']) fs.cpSync(path.join(root, '../../examples'), path.join(project, folder), { recursive: true });
  for (const folder of ['.', 'packed']) {
    fs.writeFileSync(path.join(project, folder, 'index.html'), '<!doctype html><script type="module" src="/main.js"></script>');
  }
  for (const { page, source, printed } of ['README.md', '../../README.md', '../../docs/browser.md'].flatMap(examplesOf)) {
    fs.writeFileSync(path.join(project, 'main.js'), source);
    /** @param {string} origin */
    const check = (origin) => assertPrints(browser, origin, printed);
    run(tool('vite'), ['build']);
    await serving('dist', check);
    await withViteServer(check);
    run(tool('webpack'), ['--entry', './main.js', '--output-path', 'packed', '--mode', 'production', '--no-optimization-minimize']);
    await serving('packed', check);
    console.log(`after vite build, vite and webpack, an example of ${page} printed:\n${printed}`);
  }
}

launch().then((browser) => tryExamples(browser).finally(() => browser.close())).finally(() => fs.rmSync(project, { recursive: true }));
