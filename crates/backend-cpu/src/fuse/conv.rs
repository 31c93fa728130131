//! Packs the weights of convolutions, and joins depthwise layers with their neighbours.

use std::collections::HashMap;
use std::sync::Arc;

use tensorite_buffer::{Charge, free_spare_blocks};
use tensorite_graph::{Result, ValueId};
use tensorite_kernels::conv::{Convolution, prepare_chain, prepare_fastest};

use super::conv_block::ConvBlock;
use super::{Fused, Planner};
use crate::lower::holding;
use crate::lower::window::{Packed, charge_packing};

/// A depthwise result with fewer pixels than this stays in cache anyway, and threads share the next layer better without it.
const SMALLEST_JOINED_TAIL: usize = 400;

/// Chooses the kernel of every live convolution with fixed weights.
pub(super) fn fuse_convolutions(planner: &mut Planner, chosen: &mut [Option<Fused>]) -> Result<()> {
    let mut taken = vec![false; chosen.len()];
    let mut blocks = Vec::new();
    for id in (0..chosen.len()).filter(|&id| planner.stored[id] || !planner.readers[id].is_empty()) {
        blocks.extend(ConvBlock::around(planner, id, &mut taken)?);
    }
    let chains = join(planner, &blocks);

    let mut blocks: Vec<_> = blocks.into_iter().map(Some).collect();
    let mut packed = PackedLayers::default();
    for chain in chains {
        // Each block is dropped once it is packed, and with it any weights that were converted for it.
        free_spare_blocks();
        let [head, Some(main), tail] = chain.map(|index| blocks[index?].take()) else { continue };
        let members: Vec<_> = head.iter().chain([&main]).chain(&tail).collect();
        let (first, last) = (members[0], members[members.len() - 1]);
        let (charge, kernel) = match members.len() {
            1 => packed.prepare(planner, &main)?,
            _ => {
                let [head, tail] = [&head, &tail].map(|block| block.as_ref().map(ConvBlock::layer));
                let main = main.layer();
                let charge = charge_packing(head.iter().chain([&main]).chain(&tail))?;
                (charge, prepare_chain(planner.isa, head.as_ref(), &main, tail.as_ref()).into())
            }
        };
        let inputs: Vec<_> = [first.input].into_iter().chain(last.residual).collect();
        inputs.iter().chain([&last.root]).for_each(|&id| planner.stored[id] = true);
        let multiply_adds = |block: &&ConvBlock| {
            let depth = block.weights.ty().count() / block.weights.shape()[0];
            (planner.node(block.node).ty.count() as u64).saturating_mul(depth as u64)
        };
        chosen[last.root] = Some(Fused {
            kernel: holding(charge, Box::new(Packed(kernel))),
            inputs,
            name: members.iter().map(|block| &*block.name).collect::<Vec<_>>().join(", "),
            step: planner.node(first.node).step,
            multiply_adds: members.iter().map(multiply_adds).fold(0, u64::saturating_add),
        });
    }
    Ok(())
}

/// Groups the blocks, by index, as head, main layer and tail.
fn join(planner: &Planner, blocks: &[ConvBlock]) -> Vec<[Option<usize>; 3]> {
    let layers: Vec<_> = blocks.iter().map(ConvBlock::layer).collect();
    let by_root: HashMap<ValueId, usize> =
        blocks.iter().enumerate().map(|(index, block)| (block.root, index)).collect();
    // The block whose result only this one reads, directly or through the padding that it took in.
    let feeder = |index: usize| {
        let (block, reader) = (&blocks[index], planner.sole_reader(blocks[index].input)?);
        let alone = reader == block.node || planner.sole_reader(reader) == Some(block.node);
        by_root.get(&block.input).copied().filter(|_| alone)
    };
    let mut chains: Vec<_> = (0..blocks.len()).map(|index| [None, Some(index), None]).collect();
    for (index, layer) in layers.iter().enumerate() {
        let Some(before) = feeder(index) else { continue };
        let (earlier, g) = (&layers[before], layers[before].geometry);
        if layer.runs_depthwise() && earlier.can_lead(layer) && 2 * g.out_channels > planner.isa.lanes() {
            // A layer between two depthwise ones joins the one on its wider side.
            let rival = feeder(before).filter(|&rival| chains[rival][2] == Some(before));
            if rival.is_none() || g.out_channels > g.in_channels {
                rival.into_iter().for_each(|rival| chains[rival][2] = None);
                (chains[index][0], chains[before][1]) = (Some(before), None);
            }
        } else if earlier.runs_depthwise()
            && layer.can_follow(earlier)
            && g.output[0] * g.output[1] >= SMALLEST_JOINED_TAIL
            && g.output[0] > 1
            && g.output[1] > 1
        {
            (chains[before][2], chains[index][1]) = (Some(index), None);
        }
    }
    chains
}

/// Layers by their weights' node, so that an unrolled loop packs each once.
#[derive(Default)]
struct PackedLayers(HashMap<ValueId, Vec<PackedBlock>>);

type PackedBlock = (ConvBlock, Arc<dyn Convolution>);

impl PackedLayers {
    fn prepare(&mut self, planner: &Planner, block: &ConvBlock) -> Result<(Charge, Arc<dyn Convolution>)> {
        let (layer, weights) = (block.layer(), planner.node(block.node).inputs()[1]);
        if planner.readers[weights].len() == 1 {
            return Ok((charge_packing([&layer])?, prepare_fastest(planner.isa, &layer).into()));
        }
        let earlier = self.0.entry(weights).or_default();
        if let Some((_, kernel)) = earlier.iter().rev().take(4).find(|(other, _)| other.computes_as(block)) {
            return Ok((Charge::default(), Arc::clone(kernel)));
        }
        let charge = charge_packing([&layer])?;
        let kernel: Arc<dyn Convolution> = prepare_fastest(planner.isa, &layer).into();
        earlier.push((block.clone(), Arc::clone(&kernel)));
        Ok((charge, kernel))
    }
}
