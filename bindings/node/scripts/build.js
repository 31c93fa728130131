// Builds the addon with Cargo, and puts it where the package loads it from. --debug builds without optimisation.
'use strict';
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { addonName } = require('../lib/platform');

const root = path.join(__dirname, '..');
const profile = process.argv.includes('--debug') ? 'dev' : 'release';
const report = execFileSync(
  'cargo', ['build', '--package', 'tensorite-node', '--profile', profile, '--message-format', 'json-render-diagnostics'],
  { cwd: root, encoding: 'utf8', maxBuffer: Infinity, stdio: ['ignore', 'pipe', 'inherit'] },
);
const artifacts = report.trim().split('\n').map((line) => JSON.parse(line));
const { filenames } = artifacts.findLast(({ target, filenames }) => target?.name === 'tensorite_node' && filenames);
const addon = path.join(root, addonName());
// Writing over a library would break the processes that have it loaded.
fs.rmSync(addon, { force: true });
fs.copyFileSync(filenames.find((/** @type {string} */ name) => /\.(so|dylib|dll)$/.test(name)), addon);
fs.copyFileSync(path.join(root, '..', '..', 'LICENSE'), path.join(root, 'LICENSE'));
