// Starts the machine's Chromium, or the one that CHROMIUM names, without a window.
'use strict';
const { execSync } = require('node:child_process');
const { chromium } = require('playwright-core');

/** @param {string[]} flags */
const launch = (...flags) => chromium.launch({
  executablePath: process.env.CHROMIUM ?? execSync('command -v chromium', { encoding: 'utf8' }).trim(),
  args: ['--disable-gpu', '--disable-background-networking', '--disable-component-update', '--js-flags=--expose-gc', ...flags],
});

module.exports = { launch };
