//! Reads .tflite models into [`Program`]s.
//!
//! Internal to Tensorite: depend on the `tensorite` crate instead.

#![forbid(unsafe_code)]

mod attributes;
mod blocks;
pub mod bundle;
mod contents;
mod file;
mod flatbuffer;
mod flexbuffer;
mod identify;
mod invocation;
mod metadata;
mod node_def;
mod ops;
mod option_map;
mod quantization;
mod schema;
mod sparse;
mod subgraph;
mod tensor;
mod variables;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use tensorite_graph::{Function, Program, Recipe, Result, Signature};

pub use crate::bundle::{Section, SectionKind};
pub use crate::contents::Contents;
use crate::file::File;
pub use crate::ops::{OpName, Origin, known_ops};
use crate::schema::{model, signature, tensor_map};

/// Makes the recipe of one use of a custom op.
pub type CustomOp = Arc<dyn Fn(CustomUse<'_>) -> Result<Recipe> + Send + Sync>;

/// One use of a custom op.
pub struct CustomUse<'a> {
    /// Its option bytes.
    pub options: &'a [u8],
    /// The version of the op that the file asks for.
    pub version: i32,
    /// The function that it is in, as far as it has been read.
    pub function: &'a Function,
    /// The slots it reads.
    pub inputs: &'a [usize],
    /// The slots it sets.
    pub outputs: &'a [usize],
}

/// What a caller adds to an import.
#[derive(Clone, Default)]
pub struct Options {
    /// Custom ops by name. One replaces a custom op of that name that is built in.
    pub custom_ops: HashMap<String, CustomOp>,
}

/// Reads the contents of a .tflite file. The program shares them.
pub fn import(contents: impl Into<Contents>, options: &Options) -> Result<Program> {
    let contents = contents.into();
    identify::check(contents.skeleton.as_bytes())?;
    let file = File::open(&contents)?;
    let mut program = Program::default();
    let mut subgraphs = Vec::new();
    for (index, table) in file.tables(file.model, model::SUBGRAPHS)?.into_iter().enumerate() {
        let subgraph = subgraph::read(&file, table, options);
        subgraphs.push(subgraph.map_err(|error| error.within(format_args!("subgraph {index}")))?);
    }
    program.unsupported = subgraph::unsupported(subgraphs.iter());
    program.signatures = signatures(&file)?;
    if !program.unsupported.is_empty() {
        let entries: BTreeSet<_> = program.signatures.iter().map(|signature| signature.function).chain([0]).collect();
        entries.into_iter().try_for_each(|entry| subgraph::note_unsupported(&file, &mut subgraphs, entry))?;
    }
    program.composites = subgraphs.iter_mut().flat_map(|subgraph| std::mem::take(&mut subgraph.composites)).collect();
    let handles: Vec<_> = subgraphs.iter_mut().map(|subgraph| std::mem::take(&mut subgraph.handles)).collect();
    program.functions = subgraphs.into_iter().map(|subgraph| subgraph.function).collect();
    program.verify()?;
    variables::carry(&mut program, &handles);
    let main = &program.functions[0];
    program.metadata = metadata::read(&file, main.inputs.len(), main.outputs.len());
    Ok(program)
}

fn signatures(file: &File) -> Result<Vec<Signature>> {
    let named = |table, field| -> Result<Vec<(String, usize)>> {
        let entries = file.tables(table, field)?;
        entries
            .into_iter()
            .map(|entry| Ok((file.text(entry, tensor_map::NAME)?, entry.get(tensor_map::TENSOR_INDEX) as usize)))
            .collect()
    };
    let signature = |table| {
        Ok(Signature {
            name: file.text(table, signature::SIGNATURE_KEY)?,
            function: table.get(signature::SUBGRAPH_INDEX) as usize,
            inputs: named(table, signature::INPUTS)?,
            outputs: named(table, signature::OUTPUTS)?,
        })
    };
    file.tables(file.model, model::SIGNATURE_DEFS)?.into_iter().map(signature).collect()
}
