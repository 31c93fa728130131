// The name of the addon that this process can load.
'use strict';
const fs = require('node:fs');

const MAPS = '/proc/self/maps';

/** What counts is the C library that Node itself runs on, since a machine may have both. */
const isMusl = () => process.platform === 'linux' && fs.existsSync(MAPS) && fs.readFileSync(MAPS, 'latin1').includes('/ld-musl-');

const addonName = () => `tensorite.${process.platform}-${process.arch}${isMusl() ? '-musl' : ''}.node`;

module.exports = { addonName };
