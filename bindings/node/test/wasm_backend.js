// The back end in WebAssembly, for TF.js's specs.
'use strict';
require('./without_addon');
require('../tfjs');
require('node:assert').ok(require('../lib/native').addon.memory instanceof WebAssembly.Memory);
