'use strict';
const assert = require('node:assert/strict');
const fs = require('node:fs');
const { test } = require('node:test');
const { addonName } = require('../lib/platform');

test('the addon is chosen by the C library that the process runs on', { skip: process.platform !== 'linux' }, (t) => {
  const read = t.mock.method(fs, 'readFileSync', () => '7f00-7f10 r-xp 0 08:01 7 /lib/ld-musl-x86_64.so.1\n');
  assert.equal(addonName(), `tensorite.linux-${process.arch}-musl.node`);
  read.mock.mockImplementation(() => '7f00-7f10 r-xp 0 08:01 7 /usr/lib/libc.so\n');
  assert.equal(addonName(), `tensorite.linux-${process.arch}-musl.node`);
  read.mock.mockImplementation(() => '7f00-7f10 r-xp 0 08:01 7 /usr/lib/x86_64-linux-gnu/libc.so.6\n');
  assert.equal(addonName(), `tensorite.linux-${process.arch}.node`);
});
