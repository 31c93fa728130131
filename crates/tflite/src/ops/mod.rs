//! Every op that a file may name, and how it becomes core ops.

mod audio;
mod control;
mod convolution;
mod detection;
mod elementwise;
pub mod flex;
pub mod genai;
mod lookup;
mod lstm;
mod mediapipe;
mod movement;
mod posenet;
mod quant_spec;
mod random;
mod recurrent;
mod reduction;
mod sentencepiece;
mod stablehlo;
mod text;
mod weights;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use tensorite_graph::{Builder, Error, Result, Value};

pub use self::control::callees;
use self::quant_spec::QuantSpec;
use crate::flatbuffer::{Layout, Table};
use crate::invocation::Invocation;
use crate::schema::fully_connected;

/// The code that all custom ops share. They go by name.
pub const CUSTOM: i32 = 32;

type One = fn(&dyn Builder, &Invocation) -> Result<Value>;
type Many = fn(&dyn Builder, &Invocation) -> Result<Vec<Value>>;

#[derive(Clone, Copy)]
pub enum Lowering {
    One(One),
    Many(Many),
    /// A TensorFlow op, with the form that its attributes have.
    TensorFlow(tensorite_tf_ops::Lowering, flex::Form),
}

/// The form in which a lowering gets its operands. Whatever it gives is converted to the declared types.
#[derive(Clone, Copy)]
pub enum Operands {
    /// Quantized integers of up to 16 bits, and narrow floats, become `f32`.
    Real,
    /// As stored, but for packed integers, which become bytes.
    Unpacked,
    /// As stored.
    Stored,
}

#[derive(Clone, Copy)]
pub struct Definition {
    code: i32,
    name: &'static str,
    /// The newest version that is known. A newer one may mean something else by the same operands.
    newest: i32,
    pub lowering: Lowering,
    pub operands: Operands,
    /// Which of so many inputs the op overwrites. The lowering gives their new values after its outputs.
    pub state: fn(usize) -> &'static [usize],
}

/// An op that computes with the numbers that its operands stand for.
const fn real(code: i32, name: &'static str, lower: One) -> Definition {
    Definition { code, name, newest: 1, lowering: Lowering::One(lower), operands: Operands::Real, state: |_| &[] }
}

/// An op that moves or orders stored values, and so ignores quantization.
const fn raw(code: i32, name: &'static str, lower: One) -> Definition {
    real(code, name, lower).taking(Operands::Unpacked)
}

/// An op that decides for itself what to do with each operand.
const fn stored(code: i32, name: &'static str, lower: One) -> Definition {
    real(code, name, lower).taking(Operands::Stored)
}

/// As [`raw`], with any number of results.
const fn many(code: i32, name: &'static str, lower: Many) -> Definition {
    Definition { code, name, newest: 1, lowering: Lowering::Many(lower), operands: Operands::Unpacked, state: |_| &[] }
}

impl Definition {
    /// Refuses a use of the op that says something which we do not understand.
    pub fn admit(&self, version: i32, layout: &Layout, options: Table) -> Result<()> {
        if version > self.newest {
            return Err(Error::unsupported(format_args!(
                "version {version} is newer than this version of Tensorite, which knows up to {}",
                self.newest
            )));
        }
        layout.check(options)?;
        if layout.name == fully_connected::LAYOUT.name {
            QuantSpec::read(options)?;
        }
        Ok(())
    }

    const fn up_to(self, newest: i32) -> Definition {
        Definition { newest, ..self }
    }

    const fn taking(self, operands: Operands) -> Definition {
        Definition { operands, ..self }
    }

    const fn updating(self, state: fn(usize) -> &'static [usize]) -> Definition {
        Definition { state, ..self }
    }
}

const FAMILIES: &[&[Definition]] = &[
    audio::OPS,
    control::OPS,
    convolution::OPS,
    detection::OPS,
    elementwise::OPS,
    genai::OPS,
    lookup::OPS,
    lstm::OPS,
    mediapipe::OPS,
    movement::OPS,
    posenet::OPS,
    random::OPS,
    recurrent::OPS,
    reduction::OPS,
    sentencepiece::OPS,
    stablehlo::OPS,
    text::OPS,
];

/// The builtin codes that LiteRT's default resolver has no kernel for either, in runs from a first code.
#[rustfmt::skip]
const WITHOUT_KERNEL: &[(i32, &[&str])] = &[
    (29, &["CONCAT_EMBEDDINGS"]),
    (31, &["CALL"]),
    (51, &["DELEGATE"]),
    (127, &["PLACEHOLDER_FOR_GREATER_OP_CODES"]),
    (162, &["STABLEHLO_LOGISTIC"]),
    (164, &["STABLEHLO_DIVIDE"]),
    (167, &[
        "STABLEHLO_RESHAPE", "STABLEHLO_CLAMP", "STABLEHLO_CONCATENATE", "STABLEHLO_BROADCAST_IN_DIM",
        "STABLEHLO_CONVOLUTION", "STABLEHLO_SLICE", "STABLEHLO_CUSTOM_CALL", "STABLEHLO_REDUCE", "STABLEHLO_ABS",
    ]),
    (177, &["STABLEHLO_COSINE", "STABLEHLO_EXPONENTIAL", "STABLEHLO_FLOOR", "STABLEHLO_LOG"]),
    (182, &[
        "STABLEHLO_NEGATE", "STABLEHLO_OR", "STABLEHLO_POWER", "STABLEHLO_REMAINDER", "STABLEHLO_RSQRT",
        "STABLEHLO_SELECT", "STABLEHLO_SUBTRACT", "STABLEHLO_TANH",
    ]),
    (191, &["STABLEHLO_COMPARE", "STABLEHLO_CONVERT", "STABLEHLO_DYNAMIC_SLICE", "STABLEHLO_DYNAMIC_UPDATE_SLICE"]),
    (196, &["STABLEHLO_IOTA", "STABLEHLO_DOT_GENERAL"]),
    (199, &["STABLEHLO_SORT", "STABLEHLO_WHILE"]),
    (202, &["STABLEHLO_TRANSPOSE"]),
    (208, &["STABLEHLO_CBRT"]),
];

fn definitions() -> impl Iterator<Item = &'static Definition> {
    FAMILIES.iter().copied().flatten()
}

fn without_kernel() -> impl Iterator<Item = (i32, &'static str)> {
    WITHOUT_KERNEL.iter().flat_map(|&(first, names)| (first..).zip(names.iter().copied()))
}

fn builtin(code: i32) -> Option<&'static Definition> {
    // Not a hash map: valgrind takes a static one for a leak in the programs that link us.
    static BY_CODE: LazyLock<BTreeMap<i32, &Definition>> =
        LazyLock::new(|| definitions().map(|definition| (definition.code, definition)).collect());
    BY_CODE.get(&code).copied()
}

pub fn builtin_name(code: i32) -> String {
    let name = builtin(code).map(|definition| definition.name);
    let name = name.or_else(|| without_kernel().find(|&(other, _)| other == code).map(|(_, name)| name));
    name.map_or_else(|| format!("builtin op {code}"), str::to_owned)
}

/// The op's definition, or why it has none.
pub fn find(code: i32, name: &str) -> Result<Definition> {
    definition(code, name).ok_or_else(|| Error::unsupported(why_unsupported(code, name)))
}

fn definition(code: i32, name: &str) -> Option<Definition> {
    if code != CUSTOM {
        return builtin(code).copied();
    }
    definitions().find(|custom| custom.code == CUSTOM && custom.name == name).copied().or_else(|| flex::find(name))
}

fn why_unsupported(code: i32, name: &str) -> &'static str {
    match (code, name) {
        (CUSTOM, "edgetpu-custom-op") => "the model was compiled for the Edge TPU; use the file from before that step",
        (CUSTOM, "ethos-u") => "the model was compiled by Vela for an Ethos-U; use the file from before Vela",
        (CUSTOM, "FlexSave" | "FlexRestore") => {
            "it touches files, so it runs only if a folder for checkpoints is named, as by TENSORITE_CHECKPOINTS"
        }
        (CUSTOM, "DISPATCH_OP") => "the model was compiled for an NPU; use the file from before that step",
        (CUSTOM, _) if name.starts_with(flex::PREFIX) => {
            "a TensorFlow op that is not built in; register it as a custom op"
        }
        (CUSTOM, _) => "a custom op that has not been registered",
        _ if without_kernel().any(|(other, _)| other == code) => "LiteRT has no kernel for it either",
        _ => "it is newer than this version of Tensorite",
    }
}

/// Where an op is defined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    /// In the format, under this code.
    Builtin(i32),
    /// By LiteRT's or MediaPipe's libraries.
    Custom,
    /// By TensorFlow.
    Flex,
}

/// An op that the importer knows by name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OpName {
    /// Where it is defined.
    pub origin: Origin,
    /// Its name in a file, which is also the kind of its steps.
    pub name: String,
    /// Whether it can run.
    pub supported: bool,
    /// The newest version that runs; 0 if none does.
    pub newest_version: i32,
}

/// Every builtin op in order of its code, then the custom and Flex ops that are built in.
pub fn known_ops() -> Vec<OpName> {
    let defined = definitions().map(|definition| {
        let origin = match definition.code {
            CUSTOM => Origin::Custom,
            code => Origin::Builtin(code),
        };
        (origin, definition.name.to_owned(), definition.newest)
    });
    let flex = tensorite_tf_ops::all().keys().map(|name| (Origin::Flex, format!("{}{name}", flex::PREFIX), 1));
    let missing = without_kernel().map(|(code, name)| (Origin::Builtin(code), name.to_owned(), 0));
    let all = defined.chain(flex).chain(missing);
    let mut ops: Vec<_> = all
        .map(|(origin, name, newest_version)| OpName { origin, name, supported: newest_version > 0, newest_version })
        .collect();
    ops.sort();
    ops
}
