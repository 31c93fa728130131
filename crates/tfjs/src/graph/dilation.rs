//! Finds the dilated convolutions that TensorFlow spells as `SpaceToBatchND`, a convolution and `BatchToSpaceND`.

use tensorite_graph::Result;

use super::net::{Net, Node};
use crate::Weights;
use crate::ops::{Attr, Attributes, BLOCKED};

/// Makes each such `BatchToSpaceND` a convolution whose last three inputs are the block, the padding and the crops.
pub fn fuse_dilations(net: &mut Net, weights: &Weights) -> Result<()> {
    for id in 0..net.nodes.len() {
        if let Some(fused) = fused(net, &net.nodes[id], weights) {
            net.charge.add(1, fused.size())?;
            net.nodes[id] = fused;
        }
    }
    Ok(())
}

fn fused(net: &Net, to_space: &Node, weights: &Weights) -> Option<Node> {
    let ("BatchToSpaceND", &[conv, space_block, crops]) = (&*to_space.op, &to_space.inputs[..]) else { return None };
    let conv = &net.nodes[conv.node];
    let to_batch = &net.nodes[conv.inputs.first()?.node];
    let ("SpaceToBatchND", &[x, block, padding]) = (&*to_batch.op, &to_batch.inputs[..]) else { return None };
    let sizes = |node: usize| {
        weights.get(&net.nodes[node].name).filter(|sizes| sizes.ty().count() == 2)?.buffer().to_vec::<i64>().ok()
    };
    let plain = matches!(&*conv.op, "Conv2D" | "_FusedConv2D" | "DepthwiseConv2dNative" | "FusedDepthwiseConv2dNative")
        && conv.attrs.word("padding") == "valid"
        && conv.attrs.word("data_format") != "nchw"
        && !conv.attrs.0.contains_key(BLOCKED)
        && !conv.attrs.words("fused_ops").iter().any(|op| op == "prelu")
        && ["strides", "dilations"].iter().all(|name| conv.attrs.ints(name).iter().all(|&step| step == 1));
    if !plain || sizes(block.node)? != sizes(space_block.node)? {
        return None;
    }
    let mut fused = Node { name: to_space.name.clone(), ..conv.clone() };
    fused.inputs[0] = x;
    fused.inputs.extend([block, padding, crops]);
    fused.controls.extend(to_batch.controls.iter().chain(&to_space.controls));
    fused.attrs.0.insert(BLOCKED.into(), Attr::Flag(true));
    Some(fused)
}
