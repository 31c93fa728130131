//! The epilogue of a kernel: a chain of elementwise ops on four elements.

use tensorite_buffer::DType::{self, Bool, F32, I8, I32, U8};
use tensorite_graph::{Binary, Op, Unary};

use super::index::Axes;
use super::source::{Shader, vector};
use crate::fuse::Group;
use crate::operand::{beneath, scalar};

/// Writes `finish(i, root)`, which takes the root's elements from `i` on, or integer zeros if there is no root.
pub(super) fn finish(shader: &Shader<'_>, group: &Group) {
    let graph = shader.graph;
    let name = |id: usize| match group.epilogue.iter().position(|&member| member == id) {
        Some(position) => Some(format!("v{position}")),
        None => (group.root == Some(id)).then(|| "root".into()),
    };
    let mut body = String::new();
    for (position, node) in group.epilogue.iter().map(|&id| &graph.nodes[id]).enumerate() {
        let mut operands = Vec::new();
        for (index, &id) in node.inputs().iter().enumerate() {
            let value = name(beneath(graph, id)).unwrap_or_else(|| match scalar(graph, id) {
                Some(bits) => shader.splat(shader.ty(id).dtype(), bits),
                None => Axes::broadcast(shader.ty(id).shape(), node.ty.shape(), 1).load(shader, id, "i"),
            });
            body += &format!("let v{position}_{index} = {value};\n");
            operands.push(format!("v{position}_{index}"));
        }
        let (op, dtype) = (node.op().expect("an epilogue has only ops"), shader.ty(node.inputs()[0]).dtype());
        body += &format!("let v{position} = {};\n", expression(shader, op, dtype, &operands));
    }
    let root = vector(group.root.map_or(I32, |id| shader.ty(id).dtype()));
    shader.write(format!(
        "fn finish(i: u32, root: {root}) {{\n{body}store(i, {});\n}}",
        name(group.result).unwrap_or_default()
    ));
}

fn expression(shader: &Shader<'_>, op: &Op, dtype: DType, operands: &[String]) -> String {
    let x = &operands[0];
    match op {
        Op::Unary(kind) => unary(shader, *kind, dtype, x),
        Op::Binary(kind) => binary(*kind, dtype, x, &operands[1]),
        Op::Select => format!("select({}, {}, {x} != I(0))", operands[2], operands[1]),
        Op::Cast(to, _) => cast(dtype, *to, x),
        Op::Quantize(to, quantization) => {
            let (factor, zero) =
                (shader.real(1.0 / quantization.scales()[0]), shader.integer(quantization.zero_points()[0]));
            format!("quantize({x} * {factor}, {zero}, {})", range(*to))
        }
        Op::Dequantize(quantization) => {
            format!(
                "dequantize({x}, {}, {})",
                shader.integer(quantization.zero_points()[0]),
                shader.real(quantization.scales()[0])
            )
        }
        other => unreachable!("{} is not elementwise", other.name()),
    }
}

/// The least and the greatest value of a type of bytes.
fn range(dtype: DType) -> &'static str {
    if dtype == I8 { "I(-128), I(127)" } else { "I(0), I(255)" }
}

fn cast(from: DType, to: DType, x: &str) -> String {
    match (from.is_float(), to) {
        (_, F32) => format!("F({x})"),
        (true, Bool) => format!("I(magnitude({x}) != vec4(0u))"),
        (false, Bool) => format!("I({x} != I(0))"),
        (true, I32) => format!("to_integer({x})"),
        (true, _) => format!("clamp(to_integer({x}), {})", range(to)),
        (false, I8) => format!("({x} << vec4(24u)) >> vec4(24u)"),
        (false, U8) => format!("{x} & I(255)"),
        (false, _) => x.into(),
    }
}

fn unary(shader: &Shader<'_>, kind: Unary, dtype: DType, x: &str) -> String {
    use Unary::*;
    let function = match kind {
        Abs => "abs",
        Neg if dtype == F32 => "negate",
        Neg => "-",
        Not if dtype == Bool => "I(1) - ",
        Not => "~",
        Sign => "sign_of",
        Sqrt => "square_root",
        Rsqrt => "1.0 / square_root",
        Reciprocal => "1.0 / ",
        Floor => "floor",
        Ceil => "ceil",
        Round => "round",
        Exp => "exponential",
        Expm1 => "exponential_less_one",
        Log => "logarithm",
        Log1p => "logarithm_of_one_plus",
        Tanh => "hyperbolic_tangent",
        Erf => "error_function",
        Sigmoid => "sigmoid",
        Softplus => "softplus",
        Elu => "elu",
        HardSwish => "hard_swish",
        Square => return format!("{x} * {x}"),
        IsNan => return format!("I(is_nan({x}))"),
        IsInf => return format!("I(is_infinite({x}))"),
        IsFinite => return format!("I(is_finite({x}))"),
        Clamp(low, high) => return format!("limit({x}, {}, {})", shader.real(low), shader.real(high)),
        other => unreachable!("{other:?} has no shader"),
    };
    format!("{function}({x})")
}

pub(super) fn binary(kind: Binary, dtype: DType, a: &str, b: &str) -> String {
    use Binary::*;
    let ordered = if dtype == F32 { format!(" & are_ordered({a}, {b})") } else { String::new() };
    match kind {
        Add => format!("{a} + {b}"),
        Sub => format!("{a} - {b}"),
        Mul => format!("{a} * {b}"),
        Div => format!("{a} / {b}"),
        And => format!("{a} & {b}"),
        Or => format!("{a} | {b}"),
        Xor => format!("{a} ^ {b}"),
        Max => format!("{}({a}, {b})", if dtype == F32 { "larger" } else { "max" }),
        Min => format!("{}({a}, {b})", if dtype == F32 { "smaller" } else { "min" }),
        SquaredDifference => format!("({a} - {b}) * ({a} - {b})"),
        Prelu => format!("leak({a}, {b})"),
        Equal => format!("I(({a} == {b}){ordered})"),
        NotEqual => format!("I(!(({a} == {b}){ordered}))"),
        Less => format!("I(({a} < {b}){ordered})"),
        LessEqual => format!("I(({a} <= {b}){ordered})"),
        other => unreachable!("{other:?} has no shader"),
    }
}
