//! Turns the needed nodes of a net into the steps of a function.
//!
//! TensorFlow 1's conditionals stay as they are: `Switch` gives [`Value::Absent`] on the side not taken,
//! every other op hands that on, and `Merge` picks the input that is there.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tensorite_buffer::Charge;
use tensorite_graph::{Describe, Error, Function, Recipe, Result, Slot, Step, Value, bail};

use super::net::{Body, Net, Node, Port};
use crate::ops::{self, Attr, Attrs, OpCall};
use crate::{ENTRY_BYTES, Weights};

/// Gives out the functions' indices in the order that steps first name them.
#[derive(Default)]
pub struct Linker {
    pub names: Vec<String>,
    indices: HashMap<String, usize>,
    pub unsupported: Vec<String>,
    /// For the functions made so far. They may share nodes, and a node may have many outputs.
    charge: Charge,
}

impl Linker {
    pub fn index(&mut self, name: &str) -> usize {
        *self.indices.entry(name.to_owned()).or_insert_with(|| {
            self.names.push(name.to_owned());
            self.names.len() - 1
        })
    }

    fn link(&mut self, attr: &mut Attr) {
        match attr {
            Attr::Function(name) => *attr = Attr::Int(self.index(name) as i64),
            Attr::List(list) => list.iter_mut().for_each(|attr| self.link(attr)),
            _ => {}
        }
    }

    fn recipe(&mut self, node: &Node) -> (Recipe, Option<Describe>) {
        let Some(op) = ops::find(&node.op) else {
            let message = format!("{} (not an op of the TF.js converter)", node.op.escape_debug());
            self.unsupported.push(message.clone());
            return (Arc::new(move |_, _| Err(Error::unsupported(&message))), None);
        };
        let mut attrs: Attrs = node.attrs.clone();
        let mut named: Vec<_> = attrs.0.iter_mut().collect();
        named.sort_by_key(|(name, _)| *name);
        named.into_iter().for_each(|(_, attr)| self.link(attr));
        let attrs = Arc::new(attrs);
        let shown = Arc::clone(&attrs);
        let recipe: Recipe = Arc::new(move |b, inputs| ops::apply(op, &OpCall { b, inputs, attrs: &*attrs }));
        (recipe, Some(Arc::new(move || shown.listed())))
    }
}

/// Drops the control edges that change nothing: those from nodes that always run and have no effects.
pub fn prune_controls(net: &mut Net) {
    let matters = net.downstream_of(|node| node.op == "Switch" || ops::has_effect(&node.op));
    net.nodes.iter_mut().for_each(|node| node.controls.retain(|&source| matters[source]));
}

/// The nodes that `body` needs, each after its sources, and the number of outputs read from each.
fn schedule(net: &Net, body: &Body) -> Result<(Vec<usize>, HashMap<usize, usize>)> {
    let given: HashSet<Port> = body.parameters.iter().copied().collect();
    let (mut order, mut read) = (Vec::new(), HashMap::new());
    let mut finished: HashMap<usize, bool> = HashMap::new();
    let roots = body.effects.iter().copied().map(Port::first).chain(body.results.iter().copied());
    let mut pending: Vec<(Port, bool)> = roots.rev().map(|port| (port, false)).collect();
    while let Some((port, sources_done)) = pending.pop() {
        let node = &net.nodes[port.node];
        if sources_done {
            finished.insert(port.node, true);
            order.push(port.node);
            continue;
        } else if given.contains(&port) {
            continue;
        }
        let count: &mut usize = read.entry(port.node).or_default();
        *count = (port.index + 1).max(*count);
        match finished.get(&port.node) {
            Some(true) => {}
            Some(false) => bail!("node {:?} depends on itself", node.name),
            None => {
                finished.insert(port.node, false);
                pending.push((port, true));
                let sources = node.inputs.iter().copied().chain(node.controls.iter().copied().map(Port::first));
                pending.extend(sources.rev().map(|port| (port, false)));
            }
        }
    }
    Ok((order, read))
}

/// Makes `recipe` skip its work in a branch not taken. Inputs past the first `operands` only say whether it is taken.
/// A `Merge` waits for those, but goes by its operands alone.
fn skippable(recipe: Recipe, node: &Node, operands: usize, outputs: usize) -> Recipe {
    let merges = node.op == "Merge";
    Arc::new(move |b, inputs| match merges || inputs.iter().all(|input| input.present().is_some()) {
        true => recipe(b, &inputs[..operands]),
        false => Ok(vec![Value::Absent; outputs]),
    })
}

/// With `keep_names`, each result gets a slot under its own node's name.
pub fn lower(net: &Net, body: &Body, weights: &Weights, linker: &mut Linker, keep_names: bool) -> Result<Function> {
    let (order, read) = schedule(net, body)?;
    let named: HashSet<usize> = body.results.iter().filter(|_| keep_names).map(|port| port.node).collect();
    let mut function = Function { name: body.name.clone(), ..Function::default() };
    let mut slots: HashMap<Port, usize> = HashMap::new();
    let add_slot = |all: &mut Vec<Slot>, port: Port| {
        let name = &net.nodes[port.node].name;
        let name = if port.index == 0 { name.clone() } else { format!("{name}:{}", port.index) };
        all.push(Slot { name, ..Slot::default() });
        all.len() - 1
    };
    for &port in &body.parameters {
        linker.charge.add(1, ENTRY_BYTES + net.nodes[port.node].name.len())?;
        function.inputs.push(add_slot(&mut function.slots, port));
        slots.insert(port, function.slots.len() - 1);
    }
    for id in order {
        let node = &net.nodes[id];
        linker.charge.add(read[&id], ENTRY_BYTES + node.name.len())?;
        linker.charge.add(1, node.size())?;
        let ports = (0..read[&id]).map(|index| Port { node: id, index });
        let mut inputs: Vec<usize> = node.inputs.iter().map(|port| slots[port]).collect();
        let mut recipe = node;
        let identity = Node { op: "Identity".into(), ..Node::default() };
        if node.op == "Placeholder" {
            bail!("the model needs a value for {:?}, which its signature does not list as an input", node.name);
        } else if node.op == "Const" {
            let Some(array) = weights.get(&node.name) else {
                bail!("constant {:?} is not among the weights", node.name)
            };
            let slot = add_slot(&mut function.slots, Port::first(id));
            function.slots[slot] = crate::constant_slot(&node.name, array);
            (inputs, recipe) = (vec![slot], &identity);
        }
        let vanishes = node.op == "Const" || ops::is_identity(&node.op) && !named.contains(&id);
        if vanishes && node.controls.is_empty() && read[&id] <= inputs.len() {
            for (port, slot) in ports.zip(inputs) {
                slots.entry(port).or_insert(slot);
            }
            continue;
        }
        let (recipe, attributes) = linker.recipe(recipe);
        let recipe = skippable(recipe, node, inputs.len(), read[&id]);
        inputs.extend(node.controls.iter().map(|&source| slots[&Port::first(source)]));
        let mut outputs = Vec::new();
        for port in ports {
            outputs.push(add_slot(&mut function.slots, port));
            slots.entry(port).or_insert(function.slots.len() - 1);
        }
        function.steps.push(Step { kind: node.op.clone(), inputs, outputs, recipe, attributes });
    }
    function.outputs = body.results.iter().map(|port| slots[port]).collect();
    Ok(function)
}
