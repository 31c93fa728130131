//! Packs the weights of convolutions, and joins depthwise layers with their neighbours.

use std::collections::HashMap;

use tensorite_buffer::Charge;
use tensorite_graph::{Result, ValueId};
use tensorite_kernels::conv::{prepare_chain, prepare_fastest, prepare_pruned};

use super::conv_block::ConvBlock;
use super::{Fused, Planner};
use crate::lower::holding;
use crate::lower::window::Packed;
use crate::weights::refused;

/// A depthwise result with fewer pixels than this stays in cache anyway, and threads share the next layer better without it.
const SMALLEST_JOINED_TAIL: usize = 400;

/// Chooses the kernel of every live convolution with fixed weights.
pub(super) fn fuse_convolutions(planner: &mut Planner, chosen: &mut [Option<Fused>]) -> Result<()> {
    let mut taken = vec![false; chosen.len()];
    let mut blocks = Vec::new();
    for id in (0..chosen.len()).filter(|&id| planner.stored[id] || !planner.readers[id].is_empty()) {
        blocks.extend(ConvBlock::around(planner, id, &mut taken)?);
    }
    let pruned = blocks.iter().map(|block| prepare_pruned(planner.isa, &block.layer()).map_err(refused));
    let mut pruned = pruned.collect::<Result<Vec<_>>>()?;
    for chain in join(planner, &blocks, &|index| pruned[index].is_some()) {
        let (head, main, tail) =
            (chain.head.map(|index| &blocks[index]), &blocks[chain.main], chain.tail.map(|index| &blocks[index]));
        let members: Vec<_> = head.into_iter().chain([main]).chain(tail).collect();
        let (first, last) = (members[0], members[members.len() - 1]);
        let (main, [head, tail]) = (main.layer(), [head, tail].map(|block| block.map(ConvBlock::layer)));
        let mut charge = Charge::default();
        head.iter().chain([&main]).chain(&tail).try_for_each(|layer| charge.add(layer.table_bytes(), 1))?;
        let is_pruned = pruned[chain.main].is_some();
        let kernel = match (pruned[chain.main].take(), members.len()) {
            (Some(kernel), _) => Ok(kernel),
            (_, 1) => prepare_fastest(planner.isa, &main),
            _ => prepare_chain(planner.isa, head.as_ref(), &main, tail.as_ref()),
        };
        let weights: Vec<_> = members.iter().map(|block| block.weights.clone()).collect();
        let inputs: Vec<_> = [first.input].into_iter().chain(last.residual).collect();
        inputs.iter().chain([&last.root]).for_each(|&id| planner.stored[id] = true);
        chosen[last.root] = Some(Fused {
            kernel: holding((charge, weights), Box::new(Packed(kernel.map_err(refused)?))),
            inputs,
            name: members.iter().map(|block| &*block.name).collect::<Vec<_>>().join(", ")
                + if is_pruned { ", pruned" } else { "" },
            step: planner.node(first.node).step,
            multiply_adds: members.iter().map(|block| planner.multiply_adds(block.node)).fold(0, u64::saturating_add),
        });
    }
    Ok(())
}

/// Blocks, by index, that run as one kernel. Only a depthwise layer has a head or a tail.
#[derive(Clone, Copy)]
struct Chain {
    head: Option<usize>,
    main: usize,
    tail: Option<usize>,
}

fn join(planner: &Planner, blocks: &[ConvBlock], stands_alone: &dyn Fn(usize) -> bool) -> Vec<Chain> {
    let layers: Vec<_> = blocks.iter().map(ConvBlock::layer).collect();
    let by_root: HashMap<ValueId, usize> =
        blocks.iter().enumerate().map(|(index, block)| (block.root, index)).collect();
    // The block whose result only this one reads, directly or through the padding that it took in.
    let feeder = |index: usize| {
        let (block, reader) = (&blocks[index], planner.sole_reader(blocks[index].input)?);
        let alone = reader == block.node || planner.sole_reader(reader) == Some(block.node);
        by_root.get(&block.input).copied().filter(|_| alone)
    };
    let mut chains: Vec<_> = (0..blocks.len()).map(|main| Chain { head: None, main, tail: None }).collect();
    let mut joined = vec![false; blocks.len()];
    for (index, layer) in layers.iter().enumerate() {
        let Some(before) = feeder(index).filter(|&before| !stands_alone(before) && !stands_alone(index)) else {
            continue;
        };
        let (earlier, g) = (&layers[before], layers[before].geometry);
        if layer.runs_depthwise() && earlier.can_lead(layer) && 2 * g.out_channels > planner.isa.lanes() {
            // A layer between two depthwise ones joins the one on its wider side.
            let rival = feeder(before).filter(|&rival| chains[rival].tail == Some(before));
            if rival.is_none() || g.out_channels > g.in_channels {
                rival.into_iter().for_each(|rival| chains[rival].tail = None);
                (chains[index].head, joined[before]) = (Some(before), true);
            }
        } else if earlier.runs_depthwise()
            && layer.can_follow(earlier)
            && g.output[0] * g.output[1] >= SMALLEST_JOINED_TAIL
            && g.output[0] > 1
            && g.output[1] > 1
        {
            (chains[before].tail, joined[index]) = (Some(index), true);
        }
    }
    chains.retain(|chain| !joined[chain.main]);
    chains
}
