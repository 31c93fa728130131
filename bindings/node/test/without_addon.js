// A preload that hides the addon, as on a machine that it was not built for.
'use strict';
const fs = require('node:fs');

const { existsSync } = fs;
fs.existsSync = (file) => !/tensorite\.[\w-]+\.node$/.test(file) && existsSync(file);
