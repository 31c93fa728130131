'use strict';
const js = require('@eslint/js');
const globals = require('globals');

module.exports = [
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  { ignores: ['web'] },
  { files: ['browser/**', 'demo/**', 'test/browser/**'], languageOptions: { globals: { ...globals.browser, WORKER_SOURCE: 'readonly' } } },
  { files: ['**/*.js'], languageOptions: { sourceType: 'commonjs' } },
];
