// Which build of the module this JavaScript engine accepts.
'use strict';

/** A module of one function, which applies `i32x4.relaxed_trunc_f32x4_s` to its parameter. */
const RELAXED_PROBE = Uint8Array.of(
  0, 97, 115, 109, 1, 0, 0, 0, 1, 6, 1, 96, 1, 123, 1, 123, 3, 2, 1, 0, 10, 9, 1, 7, 0, 32, 0, 253, 129, 2, 11,
);

const hasRelaxedSimd = () => WebAssembly.validate(RELAXED_PROBE);

module.exports = { hasRelaxedSimd };
