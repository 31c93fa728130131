//! Writes the Python methods of the table's ops.

use crate::op::{Kind, Op, Parameter, Results};

const HEAD: &str = r#""""The chained ops. The build writes this file from bindings/dispatch/src/table.rs."""

from collections.abc import Sequence
from typing import Literal, Self

from numpy.typing import DTypeLike

from ._dtype import dtype_name
from ._exchange import Exchange, Ints, Padding, Pairs, TensorLike


class ChainedOps(Exchange):
    """The part of `Tensor` that is TF.js's ops. An `axis` of `None` means all, and images are NHWC or HWC."""

    __slots__ = ()
"#;

/// The module `tensorite._ops`.
pub fn module() -> String {
    crate::all().map(method).fold(HEAD.to_owned(), |text, method| text + &method)
}

/// A kind's annotation, and the expression that hands the value `@` to the native call.
fn spelling(kind: Kind) -> (&'static str, &'static str) {
    use Kind::*;
    match kind {
        Tensor | Indices => ("TensorLike", "self._of(@)"),
        Tensors => ("TensorLike | Sequence[TensorLike]", "self._several(@)"),
        Operand | Statistic => ("TensorLike", "self._operand(@)"),
        MaybeStatistic => ("TensorLike", "None if @ is None else self._operand(@)"),
        Number => ("complex", "@"),
        Real => ("float", "@"),
        Flag => ("bool", "@"),
        Int | Size => ("int", "@"),
        Ints | MaybeInts | Sizes | Shape | Extents | Axes | Pair | ImageSize | Parts => ("Ints", "@"),
        Pairs => ("Pairs", "@"),
        Padding => ("Padding", "@"),
        NormOrder => (r#"float | Literal["euclidean", "fro"]"#, "@"),
        Mirror => (r#"Literal["reflect", "symmetric"]"#, "@"),
        Pooling => (r#"Literal["avg", "max"]"#, "@"),
        DType => ("DTypeLike", "dtype_name(@)"),
        CastMode => (r#"Literal["default", "saturate", "wrap", "checked"]"#, "@"),
        Layout => ("None", "None"),
    }
}

fn declaration(parameter: &Parameter) -> String {
    let default = match parameter.default {
        None => "",
        Some("None") => " | None = None",
        Some("true") => " = True",
        Some("false") => " = False",
        Some(literal) => &format!(" = {literal}"),
    };
    format!(", {}: {}{default}", parameter.name, spelling(parameter.kind).0)
}

fn method(op: &Op) -> String {
    let argument = |parameter: &Parameter| format!(", {}", spelling(parameter.kind).1.replace('@', parameter.name));
    let call = format!("(\"{}\"{})", op.name, op.parameters.iter().map(argument).collect::<String>());
    let (result, body) = match op.results {
        Results::One => ("Self", format!("return self._op{call}")),
        Results::Two => {
            ("tuple[Self, Self]", format!("first, second = self._parts{call}\n        return first, second"))
        }
        Results::Three => {
            let body = format!("first, second, third = self._parts{call}\n        return first, second, third");
            ("tuple[Self, Self, Self]", body)
        }
        Results::Many => ("list[Self]", format!("return self._parts{call}")),
    };
    let (name, parameters, doc) = (snake_case(op.name), op.offered().map(declaration).collect::<String>(), op.doc);
    format!("\n    def {name}(self{parameters}) -> {result}:\n        \"\"\"{doc}\"\"\"\n        {body}\n")
}

/// A capital starts a word, unless it ends the name as in `isNaN`. In `as2D` the digit does.
fn snake_case(name: &str) -> String {
    let letters: Vec<_> = name.chars().collect();
    let starts_word = |at: usize| match letters[at - 1..] {
        [_, digit, 'D'] if digit.is_ascii_digit() => true,
        [before, letter, _, ..] => letter.is_ascii_uppercase() && !before.is_ascii_uppercase(),
        _ => false,
    };
    let spell = |at| (at > 0 && starts_word(at)).then_some('_').into_iter().chain([letters[at].to_ascii_lowercase()]);
    (0..letters.len()).flat_map(spell).collect()
}
