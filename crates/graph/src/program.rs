//! An imported model, before its input shapes are known.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use tensorite_buffer::{DType, Quantization};

use crate::{Array, Builder, Metadata, Result, Shape, Value, ensure};

/// Turns one source op into core ops: from its operands to its results, in the order of its step.
pub type Recipe = Arc<dyn Fn(&dyn Builder, &[Value]) -> Result<Vec<Value>> + Send + Sync>;

/// Lists a source op's options, each as a name and JSON. Only those who show a model call it.
pub type Describe = Arc<dyn Fn() -> Vec<(String, String)> + Send + Sync>;

/// A whole model.
#[derive(Clone, Default)]
pub struct Program {
    /// The first is the default entry point; the others are signatures, branches and loop bodies.
    pub functions: Vec<Function>,
    /// Named entry points.
    pub signatures: Vec<Signature>,
    /// What the file says about its inputs and outputs.
    pub metadata: Metadata,
    /// The name of each op that stands for a function of simpler ones.
    pub composites: Vec<String>,
    /// Each op that cannot run, with the reason.
    pub unsupported: Vec<String>,
}

/// An entry point with named inputs and outputs.
#[derive(Clone, Debug)]
pub struct Signature {
    /// The signature's key.
    pub name: String,
    /// An index into [`Program::functions`].
    pub function: usize,
    /// Names, each with a slot among the function's inputs.
    pub inputs: Vec<(String, usize)>,
    /// Names, each with a slot among the function's outputs.
    pub outputs: Vec<(String, usize)>,
}

/// A list of steps over numbered slots. Each slot gets its value once, before any step reads it.
#[derive(Clone, Default)]
pub struct Function {
    /// The name in the file.
    pub name: String,
    /// Its tensors, under the file's own indices where it has them.
    pub slots: Vec<Slot>,
    /// Its ops, in running order. All of them run.
    pub steps: Vec<Step>,
    /// The slots that a caller fills.
    pub inputs: Vec<usize>,
    /// The slots that a caller gets. One may be repeated, constant or an input.
    pub outputs: Vec<usize>,
    /// State that lasts between runs, at no cost to the plan.
    pub carried: Vec<Carried>,
    /// For an entry point, the ops that it or a function under it needs and that cannot run.
    pub unsupported: Vec<String>,
}

/// A value that one run leaves for the next.
#[derive(Clone)]
pub struct Carried {
    /// The slot that holds it when the function starts.
    pub read: usize,
    /// The slot that holds the next run's value when the function ends.
    pub write: usize,
    /// Its value at first and after a reset.
    pub initial: Array,
    /// Its number, if it is a variable that the program's functions share. Otherwise it is this one's recurrent state.
    pub variable: Option<usize>,
}

/// What a file declares about one tensor. Only an entry point's inputs must have a type.
#[derive(Clone, Debug, Default)]
pub struct Slot {
    /// The name in the file.
    pub name: String,
    /// The element type.
    pub dtype: Option<DType>,
    /// The default shape, with 1 for sizes left open.
    pub shape: Shape,
    /// The shape with `None` for sizes left open; `None` if even the rank is open.
    pub shape_signature: Option<Vec<Option<usize>>>,
    /// How its integers stand for reals. For users only: recipes carry their own copy.
    pub quantization: Option<Quantization>,
    /// Its value, if no step or caller sets it. [`Value::Absent`] makes a slot for omitted operands.
    pub constant: Option<Value>,
}

/// One op of the source file.
#[derive(Clone)]
pub struct Step {
    /// The op's name in its format, such as `CONV_2D`.
    pub kind: String,
    /// The slots it reads.
    pub inputs: Vec<usize>,
    /// The slots it sets. The recipe may give more results than these.
    pub outputs: Vec<usize>,
    /// What it computes.
    pub recipe: Recipe,
    /// Its options in the file.
    pub attributes: Option<Describe>,
}

impl Function {
    /// Names a step for an error or a profile.
    pub fn describe(&self, step: usize) -> impl fmt::Display {
        let Step { kind, outputs, .. } = &self.steps[step];
        let output = outputs.first().and_then(|&slot| self.slots.get(slot)).filter(|slot| !slot.name.is_empty());
        fmt::from_fn(move |f| match output {
            Some(slot) => write!(f, "op {step} ({}, output {:?})", kind.escape_debug(), slot.name),
            None => write!(f, "op {step} ({})", kind.escape_debug()),
        })
    }

    fn verify(&self) -> Result<()> {
        let mut set: Vec<bool> = self.slots.iter().map(|slot| slot.constant.is_some()).collect();
        let name = |slot: usize| self.slots.get(slot).map_or("", |slot| &slot.name);
        let read = |set: &[bool], slot: usize| {
            ensure!(set.get(slot) == Some(&true), "tensor {slot} {:?} is read before anything sets it", name(slot));
            Ok(())
        };
        let write = |set: &mut [bool], slot: usize| {
            ensure!(set.get(slot) == Some(&false), "tensor {slot} {:?} does not exist or is set twice", name(slot));
            set[slot] = true;
            Ok(())
        };
        for slot in self.inputs.iter().copied().chain(self.carried.iter().map(|carried| carried.read)) {
            write(&mut set, slot)?;
        }
        for (index, step) in self.steps.iter().enumerate() {
            let locate = |error: crate::Error| error.within(self.describe(index));
            step.inputs.iter().try_for_each(|&slot| read(&set, slot)).map_err(locate)?;
            step.outputs.iter().try_for_each(|&slot| write(&mut set, slot)).map_err(locate)?;
        }
        self.results().try_for_each(|slot| read(&set, slot))
    }

    /// The step that sets a slot.
    pub fn producer(&self, slot: usize) -> Option<usize> {
        self.steps.iter().position(|step| step.outputs.contains(&slot))
    }

    /// The slots that outlive a run: the outputs, then what is carried.
    pub fn results(&self) -> impl Iterator<Item = usize> {
        self.outputs.iter().copied().chain(self.carried.iter().map(|carried| carried.write))
    }
}

impl Program {
    /// Establishes that every index is in range and every slot is set once, before it is read.
    pub fn verify(&self) -> Result<()> {
        ensure!(!self.functions.is_empty(), "the model has no graph");
        for (index, function) in self.functions.iter().enumerate() {
            function.verify().map_err(|error| error.within(format_args!("subgraph {index}")))?;
        }
        let set = |slots: &Vec<usize>| slots.iter().copied().collect::<HashSet<_>>();
        let ports: Vec<_> =
            self.functions.iter().map(|function| [&function.inputs, &function.outputs].map(set)).collect();
        for Signature { name, function, inputs, outputs } in &self.signatures {
            let within =
                |named: &[(String, usize)], slots: &HashSet<_>| named.iter().all(|(_, slot)| slots.contains(slot));
            ensure!(
                ports.get(*function).is_some_and(|[takes, gives]| within(inputs, takes) && within(outputs, gives)),
                "signature {name:?} names a tensor that is not an input or output of subgraph {function}"
            );
        }
        Ok(())
    }
}
