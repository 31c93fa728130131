// Reads the results of TF.js's specs: enough must pass, and docs/node.md must name each one that fails.
'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const path = require('node:path');

const FEWEST = 4200;

/** @type {{ specs: { name: string, status: string }[], suiteErrors: string[] }} */
const { specs, suiteErrors } = JSON.parse(fs.readFileSync(process.argv[2], 'utf8'));
const docs = fs.readFileSync(path.join(__dirname, '../../../docs/node.md'), 'utf8');
/** @param {string} wanted */
const withStatus = (wanted) => specs.filter(({ status }) => status === wanted);
// Each name holds the back end's name and its flags.
const failures = withStatus('failed').map(({ name }) => name.replace(/ tensorite \{.*?\}/, ''));

assert.deepEqual(suiteErrors, []);
assert.deepEqual(failures.filter((name) => !docs.includes(`\`${name}\``)), [], 'the docs do not explain these failures');
assert(withStatus('passed').length >= FEWEST, `fewer than ${FEWEST} specs pass`);
