//! From a graph to a list of kernels over one arena.

#[allow(unsafe_code)]
mod arena;
mod batch;
#[cfg(test)]
mod case;
mod conv_block;
mod fuse;
mod fuse_attention;
mod fuse_conv;
mod fuse_elementwise;
mod fuse_product;
mod layout;
mod memory;
mod rearrange;
mod simplify;

use std::time::Duration;

use tensorite_cpu::Isa;
use tensorite_graph::{Array, Function, Graph, Result, Shape};

pub(crate) use self::arena::Arena;
use crate::{Kernel, Timing};

/// Immutable and shared: the packed weights live in its kernels.
pub(crate) struct Plan {
    pub tasks: Vec<Task>,
    /// The first `repeated` tasks run once for each of this many parts of the batch.
    parts: usize,
    repeated: usize,
    constants: Vec<Array>,
    /// The byte size of each argument, then of each output.
    argument_lens: Vec<usize>,
    output_lens: Vec<usize>,
    arena_len: usize,
}

/// One kernel and where its operands are.
pub(crate) struct Task {
    kernel: Box<dyn Kernel>,
    inputs: Vec<Span>,
    output: Span,
    name: String,
    shape: Shape,
    pub step: usize,
    pub multiply_adds: u64,
}

/// Some bytes of a block of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Span {
    block: Block,
    offset: usize,
    len: usize,
    /// How far they move with each part of the batch.
    stride: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Block {
    Arena,
    Argument(usize),
    Output(usize),
    Constant(usize),
}

impl Plan {
    /// `function` is where the graph's steps come from, for errors.
    pub fn new(graph: Graph, isa: Isa, function: &Function) -> Result<Plan> {
        Plan::for_cache(graph, isa, function, isa.l2_bytes())
    }

    fn for_cache(graph: Graph, isa: Isa, function: &Function, cache_bytes: usize) -> Result<Plan> {
        let (graph, parts) = batch::split(simplify::simplify(graph)?, cache_bytes);
        graph.verify()?;
        let (graph, fused) = fuse::select_kernels(graph, isa, function)?;
        layout::lay_out(&graph, fused, &parts)
    }

    /// Each task to run, with its part of the batch.
    pub fn schedule(&self) -> impl Iterator<Item = (usize, usize)> {
        let (repeated, rest) = (self.repeated, self.repeated..self.tasks.len());
        let turns = (0..self.parts).flat_map(move |part| (0..repeated).map(move |task| (task, part)));
        turns.chain(rest.map(|task| (task, 0)))
    }
}

impl Task {
    pub fn timing(&self, time: Duration) -> Timing {
        let (kernel, shape) = (self.name.clone(), self.shape.clone());
        Timing { step: self.step, kernel, shape, multiply_adds: self.multiply_adds, time }
    }
}
