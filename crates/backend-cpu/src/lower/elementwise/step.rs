//! One pass over equally long slices, and the macros that make one from a closure.

use std::sync::Arc;

use tensorite_buffer::{CastMode, DType, cast_bytes};
use tensorite_cpu::{Isa, Pool};
use tensorite_graph::Result;
use tensorite_kernels::elementwise::lookup::lookup;

use crate::lower::width;

/// What a loop is called with.
pub(crate) struct Call<'a> {
    pub isa: Isa,
    pub constants: &'a [f32; 8],
    pub inputs: [&'a [u8]; 3],
}

/// Fills the output from the same positions of its operands.
pub(crate) type Loop = fn(&Call, &mut [u8]) -> Result<()>;

/// A function of up to three operands, applied to each position.
#[derive(Clone)]
pub(crate) enum Step {
    Loop(Loop, [f32; 8]),
    Cast(DType, DType, CastMode),
    Lookup(Arc<[u8; 256]>),
}

impl Step {
    /// A loop and the constants that it reads.
    #[inline]
    pub fn with<const N: usize>(constants: [f32; N], function: Loop) -> Step {
        let mut all = [0.0; 8];
        all[..N].copy_from_slice(&constants);
        Step::Loop(function, all)
    }

    /// Operands are aligned, and have as many elements as `output`, which is not empty.
    #[inline]
    pub fn run(&self, isa: Isa, inputs: [&[u8]; 3], output: &mut [u8]) -> Result<()> {
        match self {
            Step::Loop(function, constants) => function(&Call { isa, constants, inputs }, output)?,
            &Step::Cast(from, to, mode) => {
                let count = output.len() >> width(to).ilog2();
                cast_bytes(isa, Pool::serial(), from, inputs[0], to, output, count, mode)?
            }
            Step::Lookup(table) => lookup(isa, table, inputs[0], output),
        }
        Ok(())
    }
}

/// Applies a closure of one to three elements.
macro_rules! map {
    ($call:ident, $output:ident, |$($x:ident: $ty:ty),+| $body:expr) => {
        map!(@of $($x)+)(&$call.inputs, $output, #[inline(always)] |$($x: $ty),+| $body)
    };
    (@of $a:ident) => { tensorite_kernels::elementwise::map::map1 };
    (@of $a:ident $b:ident) => { tensorite_kernels::elementwise::map::map2 };
    (@of $a:ident $b:ident $c:ident) => { tensorite_kernels::elementwise::map::map3 };
}

/// A step compiled once, for the baseline of the target. It may name `f32` variables to carry as constants.
macro_rules! plain {
    ($([$($constant:ident),*],)? |$($x:ident: $ty:ty),+| $body:expr) => {
        $crate::lower::elementwise::Step::with([$($($constant),*)?], |call, output| {
            let [$($($constant,)*)? ..] = *call.constants;
            map!(call, output, |$($x: $ty),+| $body);
            Ok(())
        })
    };
}

/// As `plain!`, but compiled for each instruction set. It may name the token of that set.
macro_rules! vector {
    ($([$($constant:ident),*],)? $($simd:ident,)? |$($x:ident: $ty:ty),+| $body:expr) => {
        $crate::lower::elementwise::Step::with([$($($constant),*)?], |call, output| {
            tensorite_cpu::dispatch!(call.isa, _token => {
                $(let $simd = _token;)?
                let [$($($constant,)*)? ..] = *call.constants;
                map!(call, output, |$($x: $ty),+| $body)
            });
            Ok(())
        })
    };
}

/// A step of one `f32` whose long formula is written for several vectors at a time.
macro_rules! interleaved {
    ($simd:ident, |$x:ident| $formula:expr) => {
        $crate::lower::elementwise::Step::with([], |call, output| {
            let (input, output) = (bytemuck::cast_slice(call.inputs[0]), bytemuck::cast_slice_mut(output));
            tensorite_cpu::dispatch!(call.isa, $simd => tensorite_kernels::map_lanes!($simd, Some(input), output, |$x| $formula));
            Ok(())
        })
    };
}
