// The name of the addon that this process can load.
'use strict';
const fs = require('node:fs');

const MAPS = '/proc/self/maps';
// Its file has the first name on Alpine, and the second elsewhere. That of glibc has a version in it.
const MUSL = /\/(ld-musl-|libc\.so\s)/;

/** What counts is the C library that Node itself runs on, since a machine may have both. */
const isMusl = () => process.platform === 'linux' && fs.existsSync(MAPS) && MUSL.test(fs.readFileSync(MAPS, 'latin1'));

const addonName = () => `tensorite.${process.platform}-${process.arch}${isMusl() ? '-musl' : ''}.node`;

module.exports = { addonName };
