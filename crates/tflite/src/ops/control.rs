//! Branches, loops and resource variables.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use tensorite_graph::compose::size_of;
use tensorite_graph::{Array, Builder, Error, Result, Value};

use super::{Definition, Many, Operands, many, stored};
use crate::file::File;
use crate::flatbuffer::{Layout, Table};
use crate::invocation::Invocation;
use crate::schema::{call_once, hlo_case, hlo_composite, if_else, var_handle, while_loop};
use crate::variables::Name;

const fn flow(code: i32, name: &'static str, lower: Many) -> Definition {
    many(code, name, lower).taking(Operands::Stored)
}

pub const OPS: &[Definition] = &[
    flow(118, "IF", |b, c| {
        b.call_if(
            &c[0],
            c.size_option(if_else::THEN_SUBGRAPH_INDEX)?,
            c.size_option(if_else::ELSE_SUBGRAPH_INDEX)?,
            c.from(1),
        )
    }),
    flow(119, "WHILE", |b, c| {
        b.call_while(
            c.size_option(while_loop::COND_SUBGRAPH_INDEX)?,
            c.size_option(while_loop::BODY_SUBGRAPH_INDEX)?,
            c.from(0),
        )
    }),
    flow(209, "STABLEHLO_CASE", case),
    flow(206, "STABLEHLO_COMPOSITE", |b, c| {
        b.call(c.size_option(hlo_composite::DECOMPOSITION_SUBGRAPH_INDEX)?, c.from(0))
    }),
    flow(129, "CALL_ONCE", call_once),
    stored(142, "VAR_HANDLE", |_, c| {
        Ok(Value::Object(Arc::new((c.options.text(var_handle::CONTAINER)?, c.options.text(var_handle::SHARED_NAME)?))))
    }),
    stored(143, "READ_VARIABLE", read_variable),
    flow(144, "ASSIGN_VARIABLE", assign_variable),
];

/// The subgraphs that an op with these options may call.
pub fn callees(file: &File, layout: &Layout, options: Table) -> Result<Vec<usize>> {
    let is = |other: Layout| layout.name == other.name;
    let indices = match () {
        () if is(if_else::LAYOUT) => {
            [if_else::THEN_SUBGRAPH_INDEX, if_else::ELSE_SUBGRAPH_INDEX].map(|at| options.get(at)).into()
        }
        () if is(while_loop::LAYOUT) => {
            [while_loop::COND_SUBGRAPH_INDEX, while_loop::BODY_SUBGRAPH_INDEX].map(|at| options.get(at)).into()
        }
        () if is(hlo_composite::LAYOUT) => vec![options.get(hlo_composite::DECOMPOSITION_SUBGRAPH_INDEX)],
        () if is(call_once::LAYOUT) => vec![options.get(call_once::INIT_SUBGRAPH_INDEX)],
        () if is(hlo_case::LAYOUT) => file.numbers(options, hlo_case::BRANCH_SUBGRAPH_INDICES)?,
        () => Vec::new(),
    };
    Ok(indices.into_iter().filter_map(|index| usize::try_from(index).ok()).collect())
}

/// An index out of range takes the last branch.
fn case(b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    let mut branches = c.options.numbers(hlo_case::BRANCH_SUBGRAPH_INDICES)?;
    let chosen = usize::try_from(c.int(0)?).ok().and_then(|index| branches.clone().nth(index));
    let branch = chosen.or_else(|| branches.by_ref().last()).ok_or_else(|| Error::invalid("it has no branches"))?;
    b.call(size_of(branch.into())?, c.from(1))
}

/// The initializers that have run since the last reset.
#[derive(Default)]
struct Initialized(HashSet<usize>);

fn call_once(b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    let initializer = c.size_option(call_once::INIT_SUBGRAPH_INDEX)?;
    let is_done = b.state()?.store::<Initialized>().0.contains(&initializer);
    if !is_done {
        b.call(initializer, &[])?;
        b.state()?.store::<Initialized>().0.insert(initializer);
    }
    Ok(Vec::new())
}

#[derive(Default)]
struct Variables(HashMap<Name, Array>);

fn read_variable(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let name = c[0].object::<Name>("a variable")?;
    let value = b.state()?.store::<Variables>().0.get(name).cloned();
    value.map(Value::from).ok_or_else(|| Error::invalid(format_args!("variable {:?} is read before it is set", name.1)))
}

fn assign_variable(b: &dyn Builder, c: &Invocation) -> Result<Vec<Value>> {
    let name = c[0].object::<Name>("a variable")?;
    b.state()?.store::<Variables>().0.insert(name.clone(), c[1].array()?.clone());
    Ok(Vec::new())
}
