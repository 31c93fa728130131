// Runs a Rust test program that was built for WebAssembly. It cannot print, so a failure shows as a trap's stack.
'use strict';
const fs = require('node:fs');
const path = require('node:path');

Error.stackTraceLimit = 30;
const [file, start] = [process.argv[2], performance.now()];
/** @type {any} */
const { main } = new WebAssembly.Instance(new WebAssembly.Module(fs.readFileSync(file))).exports;
process.exitCode = main(0, 0);
console.log(`${path.basename(file)} ended with ${process.exitCode} after ${(performance.now() - start).toFixed(0)} ms`);
