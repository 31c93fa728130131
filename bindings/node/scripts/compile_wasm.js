// Compiles bindings/web with Cargo.
'use strict';
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const path = require('node:path');
const { hasRelaxedSimd } = require('../lib/wasm/variant');

const TARGET = 'wasm32-unknown-unknown';
const workspace = path.join(__dirname, '../../..');
const EXPORTS = ['__stack_pointer', '__wasm_init_tls', '__tls_size', '__tls_base'];
// Otherwise the compiler mixes a tile's steps until they need more registers than there are, and computes each address
// apart where a load could add a constant.
const CODEGEN = ['-Cllvm-args=-pre-RA-sched=source', '-Cllvm-args=-disable-lsr'];
const BUILD_STD = ['-Zbuild-std=std,panic_abort', '-Zbuild-std-features=optimize_for_size'];

/** @param {string} simd */
const folderOf = (simd) => path.resolve(workspace, process.env.CARGO_TARGET_DIR ?? 'target', `web-${simd}`);
/** @param {string} simd */
const featuresOf = (simd) => (simd === 'relaxed' ? '+simd128,+relaxed-simd' : '+simd128');

/** The standard library that comes with Rust has no threads on this target, so it is built from its source. */
function requireSource() {
  const sysroot = execFileSync('rustc', ['--print', 'sysroot'], { cwd: workspace, encoding: 'utf8' }).trim();
  if (fs.existsSync(path.join(sysroot, 'lib/rustlib/src/rust/library'))) return;
  try {
    execFileSync('rustup', ['component', 'add', 'rust-src'], { cwd: workspace, stdio: 'inherit' });
  } catch (cause) {
    throw new Error('the browser build needs rust-src, from rustup or conda-forge', { cause });
  }
}

/**
 * Gives the module, which imports a shared memory.
 * @param {'plain' | 'relaxed'} simd @param {string} cargoFeatures
 */
function compile(simd, cargoFeatures = '') {
  requireSource();
  const [folder, features] = [folderOf(simd), `+atomics,+bulk-memory,${featuresOf(simd)}`];
  const linking = ['--compress-relocations', '--strip-all', '--shared-memory', '--import-memory', `--max-memory=${2 ** 32}`, `-zstack-size=${2 << 20}`, ...EXPORTS.map((name) => `--export=${name}`)];
  const flags = [`-Ctarget-feature=${features}`, '-Zunstable-options', '-Cpanic=immediate-abort', ...CODEGEN, ...linking.map((flag) => `-Clink-arg=${flag}`)];
  execFileSync(
    'cargo', ['build', '--package', 'tensorite-web', `--features=${cargoFeatures}`, '--profile', 'web', '--target', TARGET, '--target-dir', folder, ...BUILD_STD],
    { cwd: workspace, stdio: 'inherit', env: { ...process.env, RUSTC_BOOTSTRAP: '1', RUSTFLAGS: flags.join(' ') } },
  );
  return fs.readFileSync(path.join(folder, TARGET, 'web/tensorite_web.wasm'));
}

/**
 * Runs the Rust tests of the crates that have code for this target alone. Node is their engine.
 * @param {'plain' | 'relaxed'} simd
 */
function test(simd) {
  const packages = ['cpu', 'kernels', 'backend-cpu'].flatMap((name) => ['--package', `tensorite-${name}`]);
  const flag = hasRelaxedSimd() ? '' : '--experimental-wasm-relaxed-simd';
  execFileSync('cargo', ['test', '--quiet', '--no-fail-fast', '--release', '--tests', '--target', TARGET, '--target-dir', `${folderOf(simd)}-tests`, ...packages], {
    cwd: workspace,
    stdio: 'inherit',
    env: {
      ...process.env,
      RUSTFLAGS: [`-Ctarget-feature=${featuresOf(simd)}`, ...CODEGEN].join(' '),
      CARGO_TARGET_WASM32_UNKNOWN_UNKNOWN_RUNNER: `node ${flag} ${path.join(__dirname, 'run_wasm_tests.js')}`,
    },
  });
}

module.exports = { compile, test };
