//! A stage as the GPU runs it: shaders, weights, and a place in the arena for each tensor.

use std::collections::HashMap;

use tensorite_graph::{Constant, Error, ErrorKind, Evaluate, Function, Graph, Result, Source, ValueId};
use tensorite_runtime::Timing;
use tensorite_runtime::offsets::{Request, assign_offsets};

use crate::GpuLimits;
use crate::fuse::fuse;
use crate::lower::lower;
use crate::operand::{Storage, beneath};
use crate::shader::Kernel;
use crate::stages::multiply_adds;

/// The most that an adapter asks of a binding's offset.
pub(crate) const ALIGNMENT: usize = 256;

/// Some bytes of an arena.
#[derive(Clone, Copy)]
pub(crate) struct Span {
    pub offset: usize,
    pub len: usize,
}

impl Span {
    /// Shaders and copies take whole vectors.
    pub fn padded_len(self) -> u64 {
        self.len.next_multiple_of(16) as u64
    }
}

pub(crate) struct Plan {
    pub dispatches: Vec<Dispatch>,
    /// The parameters of all dispatches.
    pub parameters: Vec<u32>,
    pub inputs: Vec<Transfer>,
    /// The last is the fault, if a kernel can report one.
    pub outputs: Vec<Transfer>,
    pub has_fault: bool,
    pub arena_len: usize,
}

pub(crate) struct Dispatch {
    pub source: String,
    pub parameters: Span,
    pub bindings: Vec<Binding>,
    pub workgroups: [u32; 2],
    /// All but the time.
    #[cfg_attr(target_family = "wasm", expect(dead_code, reason = "a page has no profiles"))]
    pub timing: Timing,
}

pub(crate) enum Binding {
    Arena(Span),
    Weights(Constant),
}

/// A tensor's place in the arena, and in the memory that the host can reach.
#[derive(Clone, Copy)]
pub(crate) struct Transfer {
    pub device: Span,
    pub host: Span,
}

/// The bytes that the host's side of some transfers takes.
pub(crate) fn host_len(transfers: &[Transfer]) -> usize {
    transfers.last().map_or(0, |last| (last.host.offset + last.host.len).next_multiple_of(ALIGNMENT))
}

/// Fails if a kernel has left an index that is out of range in the fault's bytes.
pub(crate) fn check_fault(fault: &[u8], function: &Function) -> Result<()> {
    let [1, index, size, step] = bytemuck::pod_read_unaligned::<[i32; 4]>(fault) else { return Ok(()) };
    let error = Error::invalid(format_args!("index {index} is out of range for an axis of size {size}"));
    Err(error.within(function.describe(step as usize)))
}

impl Plan {
    /// Every op of `stage` has a shader.
    pub fn new(stage: &Graph, evaluate: Evaluate, limits: GpuLimits) -> Result<Plan> {
        let graph = lower(stage, evaluate, limits)?;
        let kernels = fuse(&graph, evaluate, limits);
        let inputs: Vec<_> =
            (0..graph.nodes.len()).filter(|&id| matches!(graph.nodes[id].source, Source::Input(_))).collect();
        let has_fault = kernels.iter().any(|kernel| kernel.bindings.contains(&Storage::Fault));
        // The fault is the tensor after the last node.
        let fault = graph.nodes.len();
        let outputs: Vec<_> =
            graph.outputs.iter().map(|&id| beneath(&graph, id)).chain(has_fault.then_some(fault)).collect();
        let (spans, arena_len) = lay_out(&graph, &kernels, &inputs, &outputs)?;

        let mut work: HashMap<usize, u64> = HashMap::new();
        (0..stage.nodes.len())
            .for_each(|id| *work.entry(stage.nodes[id].step).or_default() += multiply_adds(stage, id));
        let (mut parameters, mut dispatches) = (Vec::new(), Vec::new());
        for Kernel { source, parameters: own, bindings, workgroups, name, is_product, step, shape, .. } in kernels {
            let bind = |storage: Storage| match storage {
                Storage::Node(id) => Binding::Arena(spans[&id]),
                Storage::Fault => Binding::Arena(spans[&fault]),
                Storage::Weights(constant) => Binding::Weights(constant),
            };
            let multiply_adds = if is_product { work.remove(&step).unwrap_or(0) } else { 0 };
            dispatches.push(Dispatch {
                source,
                parameters: Span { offset: 4 * parameters.len(), len: 4 * own.len() },
                bindings: bindings.into_iter().map(bind).collect(),
                workgroups,
                timing: Timing { step, kernel: format!("GPU {name}"), shape, multiply_adds, time: Default::default() },
            });
            parameters.extend(own);
            parameters.resize(parameters.len().next_multiple_of(ALIGNMENT / 4), 0u32);
        }
        let [inputs, outputs] = [inputs, outputs].map(|ids| {
            let mut transfers = Vec::new();
            for device in ids.iter().map(|id| spans[id]) {
                transfers.push(Transfer { device, host: Span { offset: host_len(&transfers), len: device.len } });
            }
            transfers
        });
        Ok(Plan { dispatches, parameters, inputs, outputs, has_fault, arena_len })
    }
}

/// The span of each tensor that is stored, and the length of the arena.
fn lay_out(
    graph: &Graph,
    kernels: &[Kernel],
    inputs: &[ValueId],
    outputs: &[ValueId],
) -> Result<(HashMap<ValueId, Span>, usize)> {
    let len = |id: ValueId| graph.nodes.get(id).map_or(16, |node| node.ty.byte_len());
    let early = inputs.iter().chain(outputs.iter().filter(|&&id| id == graph.nodes.len())).map(|&id| (id, 0));
    let births: Vec<_> = early.chain(kernels.iter().enumerate().map(|(time, kernel)| (kernel.result, time))).collect();
    let mut deaths = HashMap::new();
    for (time, kernel) in kernels.iter().enumerate() {
        deaths.extend(
            kernel
                .bindings
                .iter()
                .filter_map(|storage| if let Storage::Node(id) = storage { Some((*id, time)) } else { None }),
        );
    }
    deaths.extend(outputs.iter().map(|&id| (id, kernels.len())));
    let request = |&(id, first): &(ValueId, usize)| Request {
        size: len(id).next_multiple_of(ALIGNMENT),
        first,
        last: deaths.get(&id).copied().unwrap_or(first),
    };
    let (offsets, arena_len) = assign_offsets(&births.iter().map(request).collect::<Vec<_>>())
        .ok_or_else(|| Error::new(ErrorKind::Limit, "the tensors are too large"))?;
    Ok((births.iter().zip(offsets).map(|(&(id, _), offset)| (id, Span { offset, len: len(id) })).collect(), arena_len))
}
