//! Has no code. The command and the bindings depend on it so that they ask for the same features of the crates beneath
//! the engine and wgpu. Otherwise Cargo compiles both again for each of them.
