// Tensorite is an optional peer only so that npm never looks for it on a registry.
'use strict';
module.exports = require('tensorite/tfjs-node');
