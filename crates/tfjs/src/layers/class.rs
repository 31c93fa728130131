//! Layers that are one function of their inputs and weights.

use tensorite_buffer::DType;
use tensorite_graph::{Builder, Result, Value, ensure};

use super::config::Config;
use super::dialect::Dialect;
use super::{activation, basic, convolution, merge, operations, preprocessing, recurrent, simple_attention};

pub const MODELS: [&str; 3] = ["Sequential", "Functional", "Model"];

pub type Forward = fn(&LayerCall) -> Result<Value>;

/// A weight that a layer may have.
pub struct Weight {
    /// The names that it goes by, which spaces separate.
    pub names: &'static str,
    /// Whether a layer with these options has it.
    pub is_used: fn(Config) -> bool,
}

impl Weight {
    pub const fn always(names: &'static str) -> Weight {
        Weight { names, is_used: |_| true }
    }
}

pub const KERNEL: Weight = Weight::always("kernel");
pub const BIAS: Weight = Weight { names: "bias", is_used: |config| config.flag("use_bias", true) };

/// What a layer does with the masks of its inputs.
#[derive(Clone, Copy)]
pub enum Masking {
    Drops,
    /// Hands on the first input's.
    Keeps,
    /// Hands it on in Keras, and drops it in TF.js.
    KeepsInKeras,
    /// Merges them element by element.
    Combines,
    /// Concatenates them as it does the inputs.
    Joins,
    /// Computes its own, if its options say so.
    Makes(fn(Config) -> bool, Forward),
}

pub struct Class {
    /// Spaces separate them.
    names: &'static str,
    pub weights: &'static [Weight],
    pub masking: Masking,
    pub run: Forward,
}

impl Class {
    pub const fn new(names: &'static str, run: Forward) -> Class {
        Class { names, weights: &[], masking: Masking::Drops, run }
    }

    /// One that keeps its input's mask.
    pub const fn pointwise(names: &'static str, run: Forward) -> Class {
        Class::new(names, run).masking(Masking::Keeps)
    }

    pub const fn weights(self, weights: &'static [Weight]) -> Class {
        Class { weights, ..self }
    }

    pub const fn masking(self, masking: Masking) -> Class {
        Class { masking, ..self }
    }
}

const GROUPS: [(&str, &[Class]); 5] = [
    ("Core and normalization", basic::CLASSES),
    ("Activation", activation::CLASSES),
    ("Convolution, pooling and resampling", convolution::CLASSES),
    ("Merging", merge::CLASSES),
    ("Preprocessing", preprocessing::CLASSES),
];

pub fn find(name: &str) -> Option<&'static Class> {
    GROUPS
        .iter()
        .flat_map(|(_, classes)| classes.iter())
        .find(|class| class.names.split(' ').any(|known| known == name))
}

/// The title of each group of classes that a layers model may use, and the names of its classes.
pub fn names() -> Vec<(&'static str, Vec<&'static str>)> {
    let names = |classes: &'static [Class]| classes.iter().flat_map(|class| class.names.split(' ')).collect();
    let mut groups =
        vec![("Models and wrappers", [&MODELS[..], &["InputLayer", "TimeDistributed", "Bidirectional"]].concat())];
    groups.extend(GROUPS.iter().map(|(title, classes)| (*title, names(classes))));
    groups.push(("Recurrent", [recurrent::CLASSES, recurrent::CELLS].concat()));
    groups.push(("Attention", [&simple_attention::CLASSES[..], &["MultiHeadAttention"]].concat()));
    groups.push(("Functions", operations::CLASSES.into_iter().chain(operations::names()).collect()));
    groups.iter_mut().for_each(|(_, names)| names.sort_unstable());
    groups
}

/// The number in a class name such as `Conv2D`, or 0.
pub fn spatial_axes(class: &str) -> usize {
    ["1D", "2D", "3D"].iter().position(|mark| class.contains(mark)).map_or(0, |index| index + 1)
}

/// One call of a layer.
#[derive(Clone, Copy)]
pub struct LayerCall<'a> {
    pub b: &'a dyn Builder,
    pub config: Config<'a>,
    /// There is at least one.
    pub inputs: &'a [Value],
    /// One for each input, perhaps absent.
    pub masks: &'a [Value],
    /// As the class lists them; some may be absent.
    pub weights: &'a [Value],
    pub dialect: Dialect,
    /// The number of spatial axes that the class works on.
    pub axes: usize,
}

impl LayerCall<'_> {
    pub fn input(&self) -> &Value {
        &self.inputs[0]
    }

    pub fn float(&self) -> Result<Value> {
        self.b.cast(self.input(), DType::F32)
    }

    /// Applies the activation that the layer's options name.
    pub fn activate(&self, x: &Value) -> Result<Value> {
        activation::apply(self, self.config.get("activation"), x)
    }

    /// Applies an op for channels-last tensors to `x`, which is in the layer's data format.
    pub fn channels_last(&self, x: &Value, op: &dyn Fn(&Value) -> Result<Value>) -> Result<Value> {
        ensure!(
            self.axes == 0 || x.rank() == self.axes + 2,
            "expected an input of rank {}, but got {}",
            self.axes + 2,
            x.ty()
        );
        if self.config.channels_first() { self.b.move_axis(&op(&self.b.move_axis(x, 1, -1)?)?, -1, 1) } else { op(x) }
    }

    /// Shapes a weight that spans `axes` of the input so that it broadcasts against it.
    pub fn spread(&self, weight: &Value, axes: &[i64]) -> Result<Option<Value>> {
        let axes = tensorite_graph::compose::axes_of(axes, self.input().rank())?;
        let size = |(axis, size): (usize, &usize)| if axes.contains(&axis) { *size } else { 1 };
        let shape: Vec<usize> =
            self.input().shape().iter().enumerate().map(size).skip(axes.first().copied().unwrap_or(0)).collect();
        weight.present().map(|weight| self.b.with_shape(weight, &shape)).transpose()
    }
}
