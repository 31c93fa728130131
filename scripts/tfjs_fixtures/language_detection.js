// Compares the tensorite command with the runtime that @vscode/vscode-languagedetection bundles.
//   node language_detection.js PATH_TO_TENSORITE
'use strict';
const assert = require('assert');
const { execFileSync } = require('child_process');
const fs = require('fs');
const os = require('os');
const path = require('path');
const { ModelOperations } = require('@vscode/vscode-languagedetection');

const model = path.join(path.dirname(require.resolve('@vscode/vscode-languagedetection/package.json')), 'model');
const samples = [
  'fn main() {\n    let v: Vec<u8> = Vec::new();\n    println!("{:?}", v.iter().map(|x| x + 1));\n}\n',
  'import os\n\ndef walk(root):\n    for name in os.listdir(root):\n        yield name  # café\n',
  'SELECT name, COUNT(*) FROM users WHERE age > 21 GROUP BY name ORDER BY 2 DESC;\n'.repeat(200),
];

/** A NumPy file with one byte string. */
function npy(text) {
  const bytes = Buffer.from(text);
  const header = `{'descr': '|S${bytes.length}', 'fortran_order': False, 'shape': (1,), }`.padEnd(117) + '\n';
  return Buffer.concat([Buffer.from('\x93NUMPY\x01\x00\x76\x00', 'latin1'), Buffer.from(header), bytes]);
}

/** The scores and the class names, which the command writes as TF.js weights. */
function scores(text, folder) {
  const [input, output] = ['input.npy', 'output.json'].map((name) => path.join(folder, name));
  fs.writeFileSync(input, npy(text));
  execFileSync(process.argv[2], ['run', model, input, '--output', output]);
  const [{ paths, weights }] = JSON.parse(fs.readFileSync(output)).weightsManifest;
  const bytes = fs.readFileSync(path.join(folder, paths[0]));
  const count = weights[0].shape[1];
  const found = new Map();
  for (let index = 0, at = 4 * count; index < count; index++) {
    const end = at + 4 + bytes.readUInt32LE(at);
    found.set(bytes.toString('utf8', at + 4, end), bytes.readFloatLE(4 * index));
    at = end;
  }
  return found;
}

async function main() {
  const peer = new ModelOperations();
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'languages-'));
  try {
    for (const text of samples) {
      const [wanted, got] = [await peer.runModel(text), scores(text, folder)];
      const error = Math.max(...wanted.map(({ languageId, confidence }) => Math.abs(got.get(languageId) - confidence)));
      console.log(`${wanted[0].languageId}: largest difference ${error.toExponential(1)} over ${wanted.length} classes`);
      assert(wanted.length === got.size && error < 1e-4);
    }
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

main();
