//! Turns TensorFlow 1's loops, which are cycles through `Enter`, `Merge`, `Switch`, `NextIteration` and `Exit`,
//! into `While` nodes.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use tensorite_graph::{Error, Result, bail};

use super::net::{Body, Net, Node, Port};
use crate::ops::Attributes;
use crate::ops::{Attr, Attrs};

/// The nodes of one loop. Frame 0 is what lies outside every loop.
#[derive(Default)]
struct Frame {
    name: String,
    parent: usize,
    depth: usize,
    nodes: Vec<usize>,
}

/// Gives the frames, and each node's depth among them. A node is in the deepest frame of its sources.
fn find_frames(net: &Net) -> (Vec<Frame>, Vec<usize>) {
    let consumers = net.consumers();
    let is_back_edge = |id: usize| net.nodes[id].op == "NextIteration";
    let mut waiting: Vec<usize> =
        net.nodes.iter().map(|node| node.sources().filter(|&id| !is_back_edge(id)).count()).collect();
    let mut ready: Vec<usize> = (0..waiting.len()).filter(|&id| waiting[id] == 0).collect();
    let (mut frames, mut by_name) = (vec![Frame::default()], HashMap::new());
    // The frame in which each node's result lives: for an `Exit`, the one around its loop.
    let mut home = vec![0; waiting.len()];
    while let Some(id) = ready.pop() {
        let node = &net.nodes[id];
        let mut frame = node.sources().map(|source| home[source]).max_by_key(|&frame| frames[frame].depth).unwrap_or(0);
        if node.op == "Enter" {
            let name = String::from_utf8_lossy(node.attrs.bytes("frame_name")).into_owned();
            frame = *by_name.entry(name.clone()).or_insert_with(|| {
                frames.push(Frame { name, parent: frame, depth: frames[frame].depth + 1, nodes: Vec::new() });
                frames.len() - 1
            });
        }
        frames[frame].nodes.push(id);
        home[id] = if node.op == "Exit" { frames[frame].parent } else { frame };
        for &next in consumers[id].iter().filter(|_| !is_back_edge(id)) {
            waiting[next] -= 1;
            ready.extend((waiting[next] == 0).then_some(next));
        }
    }
    let depths = home.iter().map(|&frame| frames[frame].depth).collect();
    (frames, depths)
}

/// Rewrites every loop, and gives the conditions and bodies that the new nodes name.
pub fn structure_loops(net: &mut Net, prefix: &str) -> Result<Vec<Body>> {
    let (mut frames, mut depths) = find_frames(net);
    frames.sort_by_key(|frame| Reverse(frame.depth));
    let mut bodies = Vec::new();
    for frame in frames.iter().filter(|frame| frame.depth > 0) {
        let locate = |error: Error| error.within(format_args!("loop {:?}", frame.name));
        bodies.extend(structure_loop(net, frame, &depths, prefix).map_err(locate)?.into_iter().flatten());
        depths.resize(net.nodes.len(), frame.depth - 1);
    }
    Ok(bodies)
}

fn structure_loop(net: &mut Net, frame: &Frame, depths: &[usize], prefix: &str) -> Result<Option<[Body; 2]>> {
    let members =
        |net: &Net, op: &str| frame.nodes.iter().copied().filter(|&id| net.nodes[id].op == op).collect::<Vec<_>>();
    let exits = members(net, "Exit");
    if exits.is_empty() {
        return Ok(None);
    }
    let [test] = members(net, "LoopCond")[..] else { bail!("it must have exactly one LoopCond node") };

    let (mut variables, mut initial, mut updated) = (Vec::new(), Vec::new(), Vec::new());
    for merge in members(net, "Merge") {
        let inputs = net.nodes[merge].inputs.iter();
        let (next, first): (Vec<Port>, Vec<Port>) = inputs.partition(|port| net.nodes[port.node].op == "NextIteration");
        if let ([next], [first]) = (&next[..], &first[..]) {
            variables.push(Port::first(merge));
            updated.push(*next);
            initial.push(skip_identities(net, *first, |node| node.op == "Enter"));
        }
    }
    // Inside the body the condition holds, so both sides of the loop's switches are just the variable.
    for switch in members(net, "Switch") {
        if let [data, predicate] = net.nodes[switch].inputs[..]
            && predicate.node == test
        {
            net.nodes[switch].op = "IdentityN".into();
            net.nodes[switch].inputs = vec![data, data];
        }
    }
    // Control edges must not pull the world outside, or another round of the loop, into the body.
    for &id in &frame.nodes {
        net.nodes[id].controls.retain(|&source| depths[source] >= frame.depth);
    }

    let mut captured = Vec::new();
    let mut pending: Vec<Port> = updated.iter().copied().chain([Port::first(test)]).collect();
    let mut seen: HashSet<Port> = variables.iter().copied().collect();
    while let Some(port) = pending.pop() {
        let node = &net.nodes[port.node];
        if !seen.insert(port) {
            continue;
        } else if depths[port.node] >= frame.depth {
            pending.extend(node.inputs.iter().copied().chain(node.controls.iter().copied().map(Port::first)));
        } else if node.op != "Const" || !node.controls.is_empty() {
            captured.push(port);
        }
    }

    let id = net.nodes.len();
    let positions: HashMap<Port, usize> = variables.iter().copied().zip(0..).collect();
    for exit in exits {
        let source =
            skip_identities(net, Port::first(exit), |node| matches!(&*node.op, "Exit" | "Identity" | "IdentityN"));
        let Some(&index) = positions.get(&source) else {
            bail!("{:?} does not read a loop variable", net.nodes[exit].name)
        };
        let node = &mut net.nodes[exit];
        (node.op, node.inputs, node.controls) = ("Identity".into(), vec![Port { node: id, index }], Vec::new());
    }
    net.charge.add(4, prefix.len() + (variables.len() + captured.len()) * size_of::<Port>())?;
    let with_captured = |ports: &[Port]| [ports, &captured].concat();
    let body = |role: &str, results| Body {
        name: format!("{prefix}:{}:{role}", frame.name),
        parameters: with_captured(&variables),
        results,
        effects: Vec::new(),
    };
    let bodies = [body("cond", vec![Port::first(test)]), body("body", with_captured(&updated))];
    let attrs =
        ["cond", "body"].iter().zip(&bodies).map(|(key, body)| (key.to_string(), Attr::Function(body.name.clone())));
    net.nodes.push(Node {
        name: frame.name.clone(),
        op: "While".into(),
        inputs: with_captured(&initial),
        controls: Vec::new(),
        attrs: Attrs(attrs.collect()),
    });
    Ok(Some(bodies))
}

/// Follows `port` back through the nodes that `passes` says only hand a value on.
fn skip_identities(net: &Net, mut port: Port, passes: impl Fn(&Node) -> bool) -> Port {
    for _ in 0..net.nodes.len() {
        let node = &net.nodes[port.node];
        match node.inputs.get(port.index) {
            Some(&source) if passes(node) => port = source,
            _ => break,
        }
    }
    port
}
