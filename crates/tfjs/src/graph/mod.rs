//! Graph models: TensorFlow graphs as the TF.js converter writes them.

mod dilation;
mod frames;
mod lower;
mod net;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value as Json;
use tensorite_buffer::DType;
use tensorite_graph::{Builder, Error, Function, Program, Result, Signature, Slot, Step, Value, bail, ensure};

use self::lower::{Linker, lower, prune_controls};
use self::net::{Body, Net, Port};
use crate::json::{integer, items, sort_as_properties, text};
use crate::ops::{self, Attributes, parse_dtype, parse_shape};
use crate::{Weights, declare};

// No function of a file can have a colon in its name.
const MAIN: &str = ":main";
const INITIALIZER: &str = ":initializer";

/// An input or output of the model.
struct Endpoint<'a> {
    key: String,
    port: Port,
    /// Its entry in the signature, or null.
    info: &'a Json,
}

/// Every function that steps can name, with the index of its net.
#[derive(Default)]
struct Library {
    nets: Vec<Net>,
    bodies: HashMap<String, (usize, Body)>,
}

impl Library {
    fn add(&mut self, mut net: Net, body: Body, weights: &Weights) -> Result<()> {
        let loops = frames::structure_loops(&mut net, &body.name)?;
        prune_controls(&mut net);
        dilation::fuse_dilations(&mut net, weights)?;
        for body in loops.into_iter().chain([body]) {
            self.bodies.entry(body.name.clone()).or_insert((self.nets.len(), body));
        }
        self.nets.push(net);
        Ok(())
    }

    fn add_functions(&mut self, graph: &Json, weights: &Weights) -> Result<()> {
        for json in items(&graph["library"]["function"]) {
            let name = text(&json["signature"], "name")?;
            let added = self.add_function(name, json, weights);
            added.map_err(|error| error.within(format_args!("function {name:?}")))?;
        }
        Ok(())
    }

    fn add_function(&mut self, name: &str, json: &Json, weights: &Weights) -> Result<()> {
        ensure!(!name.contains(':'), "its name has a colon");
        let arguments = &json["signature"]["inputArg"];
        let net = Net::parse(&json["nodeDef"], arguments)?;
        let result = |output| net.port(text(&json["ret"], text(output, "name")?)?);
        let results = items(&json["signature"]["outputArg"]).iter().map(result).collect::<Result<_>>()?;
        let parameters = (0..items(arguments).len()).map(Port::first).collect();
        let body = Body { name: name.to_owned(), parameters, results, effects: effects(&net) };
        self.add(net, body, weights)
    }
}

fn effects(net: &Net) -> Vec<usize> {
    (0..net.nodes.len()).filter(|&id| ops::has_effect(&net.nodes[id].op)).collect()
}

/// One side of a signature, in TF.js's order. If that is empty, the nodes that pass `fallback`.
fn endpoints<'a>(net: &Net, side: &'a Json, fallback: impl Fn(usize) -> bool) -> Result<Vec<Endpoint<'a>>> {
    let mut entries: Vec<_> = side.as_object().into_iter().flatten().collect();
    if entries.is_empty() {
        let mut nodes: Vec<_> = net.nodes.iter().enumerate().filter(|(id, _)| fallback(*id)).collect();
        sort_as_properties(&mut nodes, |(_, node)| &node.name);
        let endpoint = |(id, node): (usize, &net::Node)| Endpoint {
            key: node.name.clone(),
            port: Port::first(id),
            info: &Json::Null,
        };
        return Ok(nodes.into_iter().map(endpoint).collect());
    }
    sort_as_properties(&mut entries, |(key, _)| key);
    sort_as_properties(&mut entries, |(_, info)| info["name"].as_str().unwrap_or_default());
    // The converter leaves entries for nodes that it has removed, and TF.js passes over them.
    let endpoint = |(key, info): (&String, &'a Json)| match text(info, "name") {
        Ok(name) => net.port(name).ok().map(|port| Ok(Endpoint { key: key.clone(), port, info })),
        Err(error) => Some(Err(error.within(format_args!("signature entry {key:?}")))),
    };
    entries.into_iter().filter_map(endpoint).collect()
}

fn distinct_ports(endpoints: &[Endpoint]) -> Vec<Port> {
    let mut seen = HashSet::new();
    endpoints.iter().map(|endpoint| endpoint.port).filter(|port| seen.insert(*port)).collect()
}

/// Imports the graph model that `model`, the whole of model.json, describes.
pub fn import(model: &Json, weights: &Weights) -> Result<Program> {
    let graph = &model["modelTopology"];
    let signature =
        Some(&model["userDefinedMetadata"]["signature"]).filter(|json| !json.is_null()).unwrap_or(&model["signature"]);
    let net = Net::parse(&graph["node"], &Json::Null)?;
    let consumers = net.consumers();
    let inputs = endpoints(&net, &signature["inputs"], |id| net.nodes[id].op.starts_with("Placeholder"))?;
    let outputs = endpoints(&net, &signature["outputs"], |id| {
        consumers[id].is_empty() && !ops::gives_nothing(&net.nodes[id].op)
    })?;
    ensure!(!outputs.is_empty(), "the graph has no outputs");
    // Inputs with a resource id are tables, which the initializer supplies.
    let (resources, inputs): (Vec<_>, Vec<_>) =
        inputs.into_iter().partition(|input| !input.info["resourceId"].is_null());
    let (parameters, results) = (distinct_ports(&inputs), distinct_ports(&outputs));

    let mut library = Library::default();
    let all_parameters = parameters.iter().copied().chain(resources.iter().map(|resource| resource.port)).collect();
    let main = Body { name: MAIN.into(), parameters: all_parameters, results: results.clone(), effects: Vec::new() };
    library.add(net, main, weights)?;
    library.add_functions(graph, weights)?;
    let initializes =
        add_initializer(&mut library, model, &resources, weights).map_err(|error| error.within("modelInitializer"))?;

    let mut linker = Linker::default();
    linker.index(MAIN);
    let initializer = initializes.then(|| linker.index(INITIALIZER));
    let mut functions = Vec::new();
    while let Some(name) = linker.names.get(functions.len()).cloned() {
        let Some((net, body)) = library.bodies.get(&name) else {
            bail!("function {name:?} is not in the graph's library")
        };
        let function = lower(&library.nets[*net], body, weights, &mut linker, name == MAIN);
        functions.push(
            function
                .map_err(|error| if name == MAIN { error } else { error.within(format_args!("function {name:?}")) })?,
        );
    }

    let main = &mut functions[0];
    main.name = "main".into();
    let resource_slots = main.inputs.split_off(parameters.len());
    if let Some(initializer) = initializer {
        let recipe = Arc::new(move |b: &dyn Builder, _: &[Value]| initialize(b, initializer));
        let (kind, outputs) = ("Initialize".into(), resource_slots);
        main.steps.insert(0, Step { kind, inputs: Vec::new(), outputs, recipe, attributes: None });
    }
    let Function { slots, inputs: input_slots, outputs: output_slots, .. } = main;
    let outputs = name_endpoints(&library.nets[0], &outputs, &results, output_slots, slots);
    let inputs = name_endpoints(&library.nets[0], &inputs, &parameters, input_slots, slots);
    for &slot in input_slots.iter() {
        slots[slot].dtype.get_or_insert(DType::F32);
    }
    let signatures = vec![Signature { name: "serving_default".into(), function: 0, inputs, outputs }];
    linker.unsupported.sort();
    linker.unsupported.dedup();
    functions[0].unsupported.clone_from(&linker.unsupported);
    Ok(Program { functions, signatures, unsupported: linker.unsupported, ..Program::default() })
}

/// Records the declared type of each endpoint in its slot, and pairs its key with that slot.
fn name_endpoints(
    net: &Net,
    endpoints: &[Endpoint],
    ports: &[Port],
    indices: &[usize],
    slots: &mut [Slot],
) -> Vec<(String, usize)> {
    let by_port: HashMap<&Port, &usize> = ports.iter().zip(indices).collect();
    let mut named = Vec::new();
    for Endpoint { key, port, info } in endpoints {
        let (node, index) = (&net.nodes[port.node], *by_port[port]);
        let own = Some(&node.attrs).filter(|_| node.op.starts_with("Placeholder"));
        let dtype = own.and_then(|attrs| attrs.dtype("dtype")).or_else(|| parse_dtype(&info["dtype"]));
        let shape = own.map_or_else(|| parse_shape(&info["tensorShape"]), |attrs| attrs.shape("shape"));
        if slots[index].constant.is_none() {
            declare(&mut slots[index], dtype, shape);
        }
        named.push((key.clone(), index));
    }
    named
}

/// Adds the graph that fills the model's tables, if there is one. Its results are the `resources`.
fn add_initializer(library: &mut Library, model: &Json, resources: &[Endpoint], weights: &Weights) -> Result<bool> {
    let graph = &model["modelInitializer"];
    let net = Net::parse(&graph["node"], &Json::Null)?;
    let offered = endpoints(&net, &model["initializerSignature"]["outputs"], |_| false)?;
    let offered: HashMap<_, _> =
        offered.iter().map(|output| (integer(&output.info["resourceId"]), output.port)).collect();
    let supply = |resource: &Endpoint| {
        let port = offered.get(&integer(&resource.info["resourceId"])).copied();
        port.ok_or_else(|| Error::invalid(format_args!("it does not supply the resource for input {:?}", resource.key)))
    };
    let results: Vec<Port> = resources.iter().map(supply).collect::<Result<_>>()?;
    // A call may hide an import.
    let calls = (0..net.nodes.len()).filter(|&id| net.nodes[id].op == "StatefulPartitionedCall");
    let effects: Vec<usize> = effects(&net).into_iter().chain(calls).collect();
    if results.is_empty() && effects.is_empty() {
        return Ok(false);
    }
    library.add(net, Body { name: INITIALIZER.into(), parameters: Vec::new(), results, effects }, weights)?;
    library.add_functions(graph, weights)?;
    Ok(true)
}

/// Runs the initializer unless it has run since the last reset, and gives its results.
fn initialize(b: &dyn Builder, initializer: usize) -> Result<Vec<Value>> {
    #[derive(Default)]
    struct Resources(Option<Vec<Value>>);

    if let Some(resources) = &b.state()?.store::<Resources>().0 {
        return Ok(resources.clone());
    }
    let resources = b.call(initializer, &[])?;
    b.state()?.store::<Resources>().0 = Some(resources.clone());
    Ok(resources)
}
