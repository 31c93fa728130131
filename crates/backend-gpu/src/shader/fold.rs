//! The entry points of kernels whose results are each a value, or a combination of terms. Each gives its workgroups.

use tensorite_buffer::DType;
use tensorite_graph::{Binary, Node, Reduce, strides_of};

use super::elementwise::binary;
use super::index::Axes;
use super::source::{Shader, spread, vector};

const THREADS: usize = 64;

/// Each thread finishes `value`, the four elements from `i` on.
pub(super) fn each_vector(shader: &Shader<'_>, value: &str) -> usize {
    let count = shader.number(shader.count);
    shader.write(format!(
        "@compute @workgroup_size({THREADS}) fn main(place: Place, @builtin(local_invocation_index) thread: u32) {{
            let i = 4u * (group_of(place) * {THREADS}u + thread);
            if (i < {count}) {{ finish(i, {value}); }}
        }}"
    ));
    shader.count.div_ceil(4 * THREADS)
}

/// Each element is what `body` returns for `i`: as one of four if `wide`, and otherwise alone.
pub(super) fn each_element(shader: &Shader<'_>, dtype: DType, wide: bool, body: String) -> usize {
    shader.write(format!("fn element(i: u32) -> {} {{\n{body}\n}}", vector(dtype)));
    each_vector(shader, &spread(wide, "i", |i| format!("element({i})")))
}

/// Results that each combine some terms.
pub(super) struct Fold {
    pub dtype: DType,
    pub kind: Binary,
    pub terms: usize,
    /// Whether `term` and `end` give four results at once.
    pub wide: bool,
    /// Returns term `k` of result `i`. `nothing()` changes no result.
    pub term: String,
    /// Returns result `i` from its `total`.
    pub end: String,
}

impl Fold {
    pub fn sum(dtype: DType, terms: usize, wide: bool, term: String) -> Fold {
        Fold { dtype, kind: Binary::Add, terms, wide, term, end: "return total;".into() }
    }

    pub fn write(self, shader: &Shader<'_>) -> usize {
        let Fold { dtype, kind, terms, wide, term, end } = self;
        let (vector, combine, len) = (vector(dtype), binary(kind, dtype, "a", "b"), shader.size(terms));
        let nothing = match (kind, dtype == DType::F32) {
            (Binary::Max, true) => "from_bits(INFINITY | SIGN)",
            (Binary::Min, true) => "from_bits(INFINITY)",
            (Binary::Max, false) => "I(-2147483647) - 1",
            (Binary::Min, false) => "I(2147483647)",
            (Binary::Mul, _) => "F(1.0)",
            _ => &format!("{vector}()"),
        };
        let four_terms = spread(wide, "i", |i| format!("term({i}, k)"));
        let four_ends = match wide {
            true => "end(i, total)",
            false => {
                "vec4(end(i, total.xxxx).x, end(i + 1u, total.yyyy).x, end(i + 2u, total.zzzz).x, end(i + 3u, total.wwww).x)"
            }
        };
        shader.write(format!(
            "fn nothing() -> {vector} {{ return {nothing}; }}
            fn combine(a: {vector}, b: {vector}) -> {vector} {{ return {combine}; }}
            fn term(i: u32, k: u32) -> {vector} {{\n{term}\n}}
            fn end(i: u32, total: {vector}) -> {vector} {{\n{end}\n}}
            fn ends(i: u32, total: {vector}) -> {vector} {{ return {four_ends}; }}
            fn partial(i: u32, first: u32, step: u32) -> {vector} {{
                var total = nothing();
                for (var k = first; k < {len}; k += step) {{ total = combine(total, {four_terms}); }}
                return total;
            }}"
        ));
        // A workgroup shares a long fold, and one of too few to fill the GPU.
        if terms <= if shader.count < 4096 { 63 } else { 256 } {
            return each_vector(shader, "ends(i, partial(i, 0u, 1u))");
        }
        let count = shader.number(shader.count);
        shader.write(format!(
            "var<workgroup> totals: array<{vector}, {THREADS}>;
            @compute @workgroup_size({THREADS}) fn main(place: Place, @builtin(local_invocation_index) thread: u32) {{
                let i = 4u * group_of(place);
                if (i >= {count}) {{ return; }}
                totals[thread] = partial(i, thread, {THREADS}u);
                for (var half = {THREADS}u / 2u; half > 0u; half /= 2u) {{
                    workgroupBarrier();
                    if (thread < half) {{ totals[thread] = combine(totals[thread], totals[thread + half]); }}
                }}
                if (thread == 0u) {{ finish(i, ends(i, totals[0])); }}
            }}"
        ));
        shader.count.div_ceil(4)
    }
}

pub(super) fn reduce(shader: &Shader<'_>, node: &Node, kind: Reduce, axes: &[usize]) -> usize {
    let (x, dtype) = (node.inputs()[0], node.ty.dtype());
    let (shape, strides) = (shader.ty(x).shape(), strides_of(shader.ty(x).shape()));
    let [kept, reduced] = [false, true].map(|wanted| {
        Axes::new(
            (0..shape.len()).filter(|axis| axes.contains(axis) == wanted).map(|axis| (shape[axis], strides[axis])),
        )
    });
    let wide = kept.is_wide() && reduced.is_aligned();
    let index = format!("{} + {}", kept.locator(shader)("i"), reduced.locator(shader)("k"));
    let kind = match kind {
        Reduce::Sum | Reduce::Mean => Binary::Add,
        Reduce::Product => Binary::Mul,
        Reduce::Max => Binary::Max,
        Reduce::Min => Binary::Min,
    };
    let term = format!("return {};", shader.loader(x, wide)(&index));
    Fold { kind, ..Fold::sum(dtype, reduced.count(), wide, term) }.write(shader)
}
