//! Ops that steer values through a graph.

use tensorite_graph::compose::size_of;
use tensorite_graph::{Result, Value, bail};
use tensorite_tf_ops::{Definition, OpCall, op};

/// TF.js ignores fake quantization. Loops have been rewritten by the time that their markers run.
pub const IDENTITIES: &str = "FakeQuantWithMinMaxVars PlaceholderWithDefault Enter Exit NextIteration LoopCond";

pub const OPS: &[Definition] = &[
    op(IDENTITIES, &[], |c| Ok(c.inputs.to_vec())),
    op("NoOp Assert", &[], |c| c.count(1)),
    op("If StatelessIf", &[], |c| {
        c.b.call_if(c.input(0)?, function(c, "then_branch")?, function(c, "else_branch")?, c.rest(1))
    }),
    op("While StatelessWhile", &[], |c| c.b.call_while(function(c, "cond")?, function(c, "body")?, c.inputs)),
    op("Case StatelessCase", &[], |c| {
        let branches = c.attrs.ints("branches");
        let chosen = usize::try_from(c.int(0)?).ok().and_then(|index| branches.get(index)).or(branches.last());
        let Some(&branch) = chosen else { bail!("it has no branches") };
        c.b.call(size_of(branch)?, c.rest(1))
    }),
    op("PartitionedCall StatefulPartitionedCall", &[], |c| c.b.call(function(c, "f")?, c.inputs)),
    op("Switch", &[], |c| {
        let mut sides = vec![Value::Absent; 2];
        sides[usize::from(c.input(1)?.item::<bool>()?)] = c.input(0)?.clone();
        Ok(sides)
    }),
    op("Merge", &[], |c| match c.inputs.iter().position(|input| input.present().is_some()) {
        Some(index) => Ok(vec![c.inputs[index].clone(), c.counts([index], &[])?]),
        None => Ok(vec![Value::Absent; 2]),
    }),
];

/// The index of the function that an attribute names.
fn function(c: &OpCall, name: &str) -> Result<usize> {
    let Ok(index) = usize::try_from(c.attrs.int(name, -1)) else { bail!("attribute {name:?} must name a function") };
    Ok(index)
}
