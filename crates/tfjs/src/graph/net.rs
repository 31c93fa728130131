//! A TensorFlow graph or function body, with names resolved to indices.

use std::collections::HashMap;

use serde_json::Value as Json;
use tensorite_buffer::Charge;
use tensorite_graph::{Error, Result, bail};

use crate::json::{items, text};
use crate::ops::{Attr, Attrs, output_names};

/// One output of one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Port {
    pub node: usize,
    pub index: usize,
}

impl Port {
    pub fn first(node: usize) -> Port {
        Port { node, index: 0 }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub name: String,
    pub op: String,
    pub inputs: Vec<Port>,
    /// Nodes that must run first, though this one reads nothing from them.
    pub controls: Vec<usize>,
    pub attrs: Attrs,
}

impl Node {
    /// About how many bytes a copy takes.
    pub fn size(&self) -> usize {
        self.name.len() + self.op.len() + self.attrs.size() + self.sources().count() * size_of::<Port>()
    }

    /// Every node that this one waits for.
    pub fn sources(&self) -> impl Iterator<Item = usize> {
        self.inputs.iter().map(|port| port.node).chain(self.controls.iter().copied())
    }
}

#[derive(Default)]
pub struct Net {
    pub nodes: Vec<Node>,
    by_name: HashMap<String, usize>,
    /// For what rewrites add, which the size of the file does not bound.
    pub charge: Charge,
}

/// The part of a net that computes `results` from `parameters`.
#[derive(Clone)]
pub struct Body {
    pub name: String,
    pub parameters: Vec<Port>,
    pub results: Vec<Port>,
    /// Nodes to run for their effects.
    pub effects: Vec<usize>,
}

/// More outputs than any real node has; it bounds the slots that one reference can ask for.
const MAX_OUTPUTS: usize = 1 << 16;

impl Net {
    /// Reads a list of nodes. A function's `arguments` become its first nodes.
    pub fn parse(nodes: &Json, arguments: &Json) -> Result<Net> {
        let mut net = Net::default();
        for argument in items(arguments) {
            net.add(Node { name: text(argument, "name")?.to_owned(), op: "Placeholder".into(), ..Node::default() });
        }
        let first = net.nodes.len();
        for (index, json) in items(nodes).iter().enumerate() {
            let name = text(json, "name").map_err(|error| error.within(format_args!("node {index}")))?;
            let locate = |error: Error| error.within(format_args!("node {name:?}"));
            let (op, mut attrs) = (text(json, "op").map_err(locate)?, Attrs::parse(&json["attr"]).map_err(locate)?);
            if op.starts_with("HashTable") {
                // The initializer and the model reach one table through nodes of the same name.
                attrs.0.insert("shared_name".into(), Attr::Bytes(name.into()));
            }
            net.add(Node { name: name.to_owned(), op: op.to_owned(), attrs, ..Node::default() });
        }
        for (id, json) in (first..).zip(items(nodes)) {
            for input in items(&json["input"]) {
                net.connect(id, input).map_err(|error| error.within(format_args!("node {:?}", net.nodes[id].name)))?;
            }
        }
        Ok(net)
    }

    fn add(&mut self, node: Node) {
        self.by_name.insert(node.name.clone(), self.nodes.len());
        self.nodes.push(node);
    }

    fn connect(&mut self, id: usize, input: &Json) -> Result<()> {
        let Some(input) = input.as_str() else { bail!("an input is not a string") };
        let port = self.port(input.trim_start_matches('^'))?;
        // The converter sometimes drops the caret from a constant's control input.
        if input.starts_with('^') || self.nodes[id].op == "Const" || self.nodes[port.node].op == "NoOp" {
            self.nodes[id].controls.push(port.node);
        } else {
            self.nodes[id].inputs.push(port);
        }
        Ok(())
    }

    /// Resolves `node`, `node:1`, or a function's `node:output_name:0`.
    pub fn port(&self, reference: &str) -> Result<Port> {
        let mut parts = reference.split(':');
        let name = parts.next().unwrap_or_default();
        let Some(&node) = self.by_name.get(name) else { bail!("there is no node named {name:?}") };
        let index = parts.next_back().map_or(Some(0), |index| index.parse().ok().filter(|&index| index < MAX_OUTPUTS));
        let Some(index) = index else { bail!("{reference:?} does not end in an output's number") };
        let named =
            parts.next().and_then(|output| output_names(&self.nodes[node].op).iter().position(|name| *name == output));
        Ok(Port { node, index: index + named.unwrap_or(0) })
    }

    /// For each node, those that wait for it.
    pub fn consumers(&self) -> Vec<Vec<usize>> {
        let mut consumers = vec![Vec::new(); self.nodes.len()];
        for (id, node) in self.nodes.iter().enumerate() {
            node.sources().for_each(|source| consumers[source].push(id));
        }
        consumers
    }

    /// Marks the nodes that pass a test, and all that come after them.
    pub fn downstream_of(&self, test: impl Fn(&Node) -> bool) -> Vec<bool> {
        let consumers = self.consumers();
        let mut marked: Vec<bool> = self.nodes.iter().map(test).collect();
        let mut pending: Vec<usize> = (0..marked.len()).filter(|&id| marked[id]).collect();
        while let Some(id) = pending.pop() {
            pending.extend(consumers[id].iter().filter(|&&next| !std::mem::replace(&mut marked[next], true)));
        }
        marked
    }
}
