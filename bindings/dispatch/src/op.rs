//! What the table says of an op.

#[cfg(feature = "call")]
use tensorite::array::{Array, Order};
#[cfg(feature = "call")]
use tensorite::{Error, ErrorKind, Result, Scalar, Tensor};

#[cfg(feature = "call")]
use crate::argument::{Arg, Output};

/// A chained op.
pub struct Op {
    /// Its name in TF.js, such as `matMul`.
    pub name: &'static str,
    /// Its parameters, in TF.js's order.
    pub parameters: &'static [Parameter],
    /// How many tensors it gives.
    pub results: Results,
    /// What it does, with code between backticks.
    pub doc: &'static str,
    #[cfg(feature = "call")]
    pub(crate) run: fn(&Tensor, &[Arg]) -> Result<Output>,
}

/// A parameter of an op.
pub struct Parameter {
    /// Its keyword in Python.
    pub name: &'static str,
    /// What it takes.
    pub kind: Kind,
    /// A number, a quoted word, `true`, `false` or `None`, as Rust spells it; nothing if the parameter is required.
    pub default: Option<&'static str>,
}

/// How many tensors an op gives.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Results {
    /// Most ops.
    One,
    /// Values and then indices, or two factors.
    Two,
    /// Three factors.
    Three,
    /// Any number of parts.
    Many,
}

/// What a parameter takes. Each kind has a reader in `read`, an annotation in `python` and forms in `java`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A tensor.
    Tensor,
    /// A tensor of positions, or a list of them.
    Indices,
    /// One tensor, or a list of them.
    Tensors,
    /// A tensor, or a number that takes the type of the receiver.
    Operand,
    /// A tensor, or a number that counts as an int32 or a float32.
    Statistic,
    /// A `Statistic`, or nothing.
    MaybeStatistic,
    /// A number that keeps its kind.
    Number,
    /// A real number.
    Real,
    /// True or false.
    Flag,
    /// An integer.
    Int,
    /// An integer of zero or more.
    Size,
    /// A list of integers.
    Ints,
    /// `Ints`, or nothing.
    MaybeInts,
    /// A list of integers of zero or more.
    Sizes,
    /// A shape in which one size may be -1.
    Shape,
    /// A size for each axis.
    Extents,
    /// Some axes; all of them if it is left out.
    Axes,
    /// A height and a width, or one size for both.
    Pair,
    /// The height and the width of an image.
    ImageSize,
    /// The amounts before and after each axis.
    Pairs,
    /// A number of equal parts, or the size of each.
    Parts,
    /// `"same"`, `"valid"`, one amount for every side, or the amounts around each spatial or every axis.
    Padding,
    /// A real number, `"euclidean"` or `"fro"`.
    NormOrder,
    /// `"reflect"` or `"symmetric"`.
    Mirror,
    /// `"avg"` or `"max"`.
    Pooling,
    /// An element type.
    DType,
    /// What a cast does with values that do not fit.
    CastMode,
    /// TF.js's `dataFormat`, which must be channels-last. It keeps its place in a call by name, and methods leave it out.
    Layout,
}

impl Op {
    /// The parameters of its methods.
    pub(crate) fn offered(&self) -> impl Iterator<Item = &'static Parameter> + use<> {
        self.parameters.iter().filter(|parameter| parameter.kind != Kind::Layout)
    }

    /// Runs it on `tensor`. Arguments left off the end are [`Arg::None`]. Errors name the op.
    #[cfg(feature = "call")]
    pub fn call(&self, tensor: &Tensor, arguments: &[Arg]) -> Result<Output> {
        let (name, given) = (self.name, arguments.len());
        if given > self.parameters.len() {
            let names: Vec<_> = self.parameters.iter().map(|parameter| parameter.name).collect();
            return Err(Error::invalid(format_args!("{name} takes the arguments {names:?}, but got {given}")));
        }
        // TF.js's wording for a disposed tensor stays as it is.
        let locate = |error: Error| if error.kind() == ErrorKind::Disposed { error } else { error.within(name) };
        (self.run)(tensor, arguments).map_err(locate)
    }

    /// [`Op::call`] on a view. A reduction reads it in the order of its memory.
    #[cfg(feature = "call")]
    pub fn call_on_array(&self, array: &Array, mut arguments: Vec<Arg>) -> Result<Output> {
        let keep_dims = self.parameters.iter().position(|parameter| parameter.name == "keepdims");
        let (Some(at), false) = (keep_dims, array.is_contiguous(Order::C)) else {
            return self.call(&array.to_tensor()?, &arguments);
        };
        arguments.resize(arguments.len().max(at + 1), Arg::None);
        let axes = crate::read::Axes(crate::read::Given { name: "axis", value: &arguments[at - 1] })?;
        let keep_dims = matches!(std::mem::replace(&mut arguments[at], true.into()), Arg::Scalar(Scalar::Bool(true)));
        let result = array.reduce(axes, keep_dims, |tensor, axes| {
            if !matches!(arguments[at - 1], Arg::None) {
                arguments[at - 1] = Arg::Ints(axes.iter().map(|&axis| axis as i64).collect());
            }
            match self.call(tensor, &arguments)? {
                Output::One(result) => Ok(result),
                Output::Many(_) => Err(Error::invalid(format_args!("{} is not a reduction", self.name))),
            }
        });
        result.map(Output::One)
    }
}

/// Makes a table from lines of the form `name(parameter: Kind = default, ...) -> Results "Doc." => body;`.
///
/// The body sees the receiver, and each parameter as its kind's reader gives it.
macro_rules! ops {
    ($(#[$about:meta])* $table:ident if $feature:literal: |$x:ident| $(
        $name:tt($($parameter:ident: $kind:ident $(= $default:expr)?),* $(,)?) $(-> $results:ident)? $doc:literal
        => $body:expr;
    )*) => {
        $(#[$about])*
        pub static $table: &[Op] = &[$(Op {
            name: stringify!($name),
            parameters: &[$(Parameter {
                name: stringify!($parameter),
                kind: Kind::$kind,
                default: [$(Some(stringify!($default)),)? None][0],
            }),*],
            results: [$(Results::$results,)? Results::One][0],
            doc: $doc,
            #[cfg(all(feature = "call", not(feature = $feature)))]
            run: |_, _| Err(tensorite::Error::unsupported(concat!("this build lacks the feature ", $feature))),
            #[cfg(feature = $feature)]
            run: |$x, _arguments| {
                let mut _rest = _arguments.iter();
                $(
                    let value = _rest.next().unwrap_or(&Arg::None);
                    $(
                        let default;
                        let value = if let Arg::None = value { default = Arg::from($default); &default } else { value };
                    )?
                    #[allow(unused_variables, reason = "some parameters are only checked")]
                    let $parameter = read::$kind(read::Given { name: stringify!($parameter), value })?;
                )*
                $body.map(Output::from)
            },
        }),*];
    };
}
