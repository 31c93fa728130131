//! Convolutions and matrix products, as one GEMM over operands that are read where they lie.
//!
//! `left(z, line, k)` and `right(z, line, k)` give four steps of a row and of a column of product `z`: floats, or `i8`
//! in a word. `products` multiplies those of one row by those of four columns.

use tensorite_buffer::DType;
use tensorite_graph::{Arithmetic, Node, Op, Window};

use super::fold::Fold;
use super::image::{locate, slide};
use super::index::Axes;
use super::source::{Shader, spread, vector};
use crate::lower::{groups, is_tiled};

/// The vectors of steps that a workgroup holds at once.
const DEPTH: usize = 4;

/// The sizes of a batch of products, and the strides of its result.
struct Sizes {
    batch: usize,
    rows: usize,
    columns: usize,
    depth: usize,
    batch_stride: usize,
    row_stride: usize,
}

/// Where an operand's steps lie.
struct Lines {
    id: usize,
    /// Declares what `index` needs, and whether the step is `inside` the tensor.
    prologue: String,
    index: String,
    /// Whether four steps are one aligned vector.
    wide: bool,
}

impl Lines {
    /// Lines at even distances, in a batch of matrices.
    fn strided(shader: &Shader<'_>, id: usize, batch: Axes, [line, step]: [usize; 2]) -> Lines {
        let steps = if step > 1 { format!("k * {}", shader.number(step)) } else { "k".into() };
        let index = format!("{} + line * {} + {steps}", batch.locator(shader)("z"), shader.number(line));
        Lines {
            id,
            prologue: "let inside = true;".into(),
            index,
            wide: step == 1 && line % 4 == 0 && batch.is_aligned(),
        }
    }

    /// The windows of an image, each group with `depth` of its channels.
    fn windows(shader: &Shader<'_>, node: &Node, window: &Window, depth: usize) -> Lines {
        let (id, shape) = (node.inputs()[0], shader.ty(node.inputs()[0]).shape());
        if *window == Window::POINT {
            return Lines::strided(shader, id, Axes::new([(shape[3] / depth, depth as isize)]), [shape[3], 1]);
        }
        let (own, channels) = (shader.size(depth), shader.number(shape[3]));
        let prologue = locate(shader, "line", node.ty.shape()) + &slide(shader, &format!("(k / {own})"), window, shape);
        Lines {
            id,
            prologue,
            index: format!("source * {channels} + z * {own} + k % {own}"),
            wide: depth.is_multiple_of(4),
        }
    }

    /// Writes `name` for floats, each times `factor`. Padding is zero.
    fn write_floats(self, shader: &Shader<'_>, name: &str, depth: usize, factor: &str) {
        let Lines { id, prologue, index, wide } = self;
        let wide = wide && depth.is_multiple_of(4);
        let (value, depth) = (shader.loader(id, wide)(&index), shader.number(depth));
        let steps = spread(wide, "k", |k| format!("{name}_at(z, line, {k})"));
        shader.write(format!(
            "fn {name}_at(z: u32, line: u32, k: u32) -> F {{
                {prologue}
                if (!inside || k >= {depth}) {{ return F(); }}
                return {value}{factor};
            }}
            fn {name}(z: u32, line: u32, k: u32) -> F {{ return {steps}; }}"
        ));
    }

    /// Writes `name` for bytes. Padding is `zero`, and steps past the last are 0.
    fn write_bytes(self, shader: &Shader<'_>, name: &str, depth: usize, zero: i32) {
        let Lines { id, prologue, index, wide } = self;
        let (wide, dtype) = (wide && depth.is_multiple_of(4), shader.ty(id).dtype());
        let flip = shader.bits(if dtype == DType::U8 { 0x8080_8080 } else { 0 });
        let (words, depth, padding) = (shader.words(id), shader.number(depth), shader.bits(signed_bytes(dtype, zero)));
        let steps = match wide {
            true => format!("{name}_at(z, line, k)"),
            false => {
                format!("pack_bytes({})", spread(false, "k", |k| format!("I(bitcast<i32>({name}_at(z, line, {k})))")))
            }
        };
        let shift = if wide { "0u" } else { "index % 4u * 8u" };
        shader.write(format!(
            "fn {name}_at(z: u32, line: u32, k: u32) -> u32 {{
                {prologue}
                if (k >= {depth}) {{ return 0u; }}
                if (!inside) {{ return {padding}; }}
                let index = {index};
                return ({words}[index / 4u] ^ {flip}) >> ({shift});
            }}
            fn {name}(z: u32, line: u32, k: u32) -> u32 {{ return {steps}; }}"
        ));
    }
}

/// A level of `dtype` as an `i8`, four times.
fn signed_bytes(dtype: DType, level: i32) -> u32 {
    u32::from_ne_bytes([level as u8 ^ if dtype == DType::U8 { 0x80 } else { 0 }; 4])
}

fn operands(shader: &Shader<'_>, node: &Node, op: &Op) -> (Sizes, [Lines; 2]) {
    let (a, b, result) = (node.inputs()[0], node.inputs()[1], node.ty.shape());
    let (width, left, right) = (result[result.len() - 1], shader.ty(a).shape(), shader.ty(b).shape());
    if let Op::Conv(conv) = op {
        let (batch, depth) = (groups(op, &shader.graph.types(node.inputs())), shader.ty(b).count() / right[0]);
        let (rows, columns) = (node.ty.count() / width, right[0] / batch);
        let weights = Lines::strided(shader, b, Axes::new([(batch, (columns * depth) as isize)]), [depth, 1]);
        let sizes = Sizes { batch, rows, columns, depth, batch_stride: width / batch, row_stride: width };
        return (sizes, [Lines::windows(shader, node, &conv.window, right[3]), weights]);
    }
    // Whether each operand's lines are the rows of what is stored.
    let by_rows =
        if let Op::MatMul { transpose_a, transpose_b } = *op { [!transpose_a, transpose_b] } else { [true; 2] };
    let [(rows, depth, left), (columns, _, right)] =
        [(a, left, by_rows[0]), (b, right, by_rows[1])].map(|(id, shape, by_rows)| {
            let (leading, &[down, across]) = shape.split_last_chunk().expect("a matrix has two axes");
            let batch = Axes::broadcast(leading, &result[..result.len() - 2], down * across);
            match by_rows {
                true => (down, across, Lines::strided(shader, id, batch, [across, 1])),
                false => (across, down, Lines::strided(shader, id, batch, [1, across])),
            }
        });
    let batch = node.ty.count() / rows / width;
    (Sizes { batch, rows, columns, depth, batch_stride: rows * width, row_stride: width }, [left, right])
}

pub(super) fn product(shader: &Shader<'_>, node: &Node) -> usize {
    let op = node.op().expect("a root is an op");
    let (sizes, [left, right]) = operands(shader, node, op);
    let arithmetic = if let Op::Conv(conv) = op { &conv.arithmetic } else { &Arithmetic::Float };
    if let Arithmetic::Quantized { input, weights, .. } = arithmetic {
        let zero = signed_bytes(shader.ty(right.id).dtype(), weights.zero_points()[0]);
        let excess = if zero == 0 { String::new() } else { format!(" - dot4I8Packed(a, {})", shader.bits(zero)) };
        left.write_bytes(shader, "left", sizes.depth, input.zero_points()[0]);
        right.write_bytes(shader, "right", sizes.depth, 0);
        shader.write(format!(
            "fn products(a: u32, b: array<u32, 4>, sums: I) -> I {{
                return sums + I(dot4I8Packed(a, b[0]), dot4I8Packed(a, b[1]), dot4I8Packed(a, b[2]), dot4I8Packed(a, b[3])){excess};
            }}"
        ));
    } else {
        let factor = node.inputs().get(2).map_or(String::new(), |&scales| {
            let blocks = shader.ty(scales).shape()[1];
            let index = format!("line * {} + k / {}", shader.number(blocks), shader.number(sizes.depth / blocks));
            format!(" * {}", shader.loader(scales, false)(&index))
        });
        left.write_floats(shader, "left", sizes.depth, "");
        right.write_floats(shader, "right", sizes.depth, &factor);
        shader.write(
            "fn products(a: F, b: array<F, 4>, sums: F) -> F {
                let steps = transpose(mat4x4(b[0], b[1], b[2], b[3]));
                return fma(a.wwww, steps[3], fma(a.zzzz, steps[2], fma(a.yyyy, steps[1], fma(a.xxxx, steps[0], sums))));
            }"
            .into(),
        );
    }
    match is_tiled(op, &shader.graph.types(node.inputs()), &node.ty) {
        true => in_tiles(shader, node.ty.dtype(), &sizes),
        false => by_element(shader, node.ty.dtype(), &sizes),
    }
}

fn by_element(shader: &Shader<'_>, dtype: DType, sizes: &Sizes) -> usize {
    let [batch, rows, columns, batch_stride, row_stride] =
        [sizes.batch, sizes.rows, sizes.columns, sizes.batch_stride, sizes.row_stride].map(|n| shader.number(n));
    let term = format!(
        "let z = i / {batch_stride} % {batch};
        let b = right(z, i % {columns}, 4u * k);
        return products(left(z, i / {row_stride} % {rows}, 4u * k), array(b, b, b, b), nothing());"
    );
    Fold::sum(dtype, sizes.depth.div_ceil(4), false, term).write(shader)
}

/// A workgroup loads a few steps of its rows and columns, and each thread keeps four by four sums in registers.
fn in_tiles(shader: &Shader<'_>, dtype: DType, sizes: &Sizes) -> usize {
    let [down, across]: [usize; 2] = match sizes.columns {
        ..=8 => [32, 2],
        9..=16 => [16, 4],
        128.. if sizes.rows >= 256 => [16, 16],
        _ => [8, 8],
    };
    let (threads, height, width, vector) = (down * across, 4 * down, 4 * across, vector(dtype));
    let steps = if dtype == DType::I32 { "u32" } else { "F" };
    let tiles = [sizes.rows.div_ceil(height), sizes.columns.div_ceil(width)];
    let [tiles_down, tiles_across, batch, rows, columns, depth, batch_stride, row_stride] =
        [tiles[0], tiles[1], sizes.batch, sizes.rows, sizes.columns, sizes.depth, sizes.batch_stride, sizes.row_stride]
            .map(|n| shader.number(n));
    let each_row = |line: &dyn Fn(usize) -> String| (0..4).map(line).collect::<String>();
    let multiply =
        each_row(&|r| format!("sums[{r}] = products(lefts[step * {height}u + row + {r}u], b, sums[{r}]);\n"));
    shader.write(format!(
        "var<workgroup> lefts: array<{steps}, {height} * {DEPTH}>;
        var<workgroup> rights: array<{steps}, {width} * {DEPTH}>;
        @compute @workgroup_size({threads}) fn main(place: Place, @builtin(local_invocation_index) thread: u32) {{
            let tile = group_of(place);
            let z = tile / {tiles_across} / {tiles_down};
            if (z >= {batch}) {{ return; }}
            let top = tile / {tiles_across} % {tiles_down} * {height}u;
            let first = tile % {tiles_across} * {width}u;
            let row = thread / {across}u * 4u;
            let column = thread % {across}u * 4u;
            var sums: array<{vector}, 4>;
            for (var k = 0u; k < {depth}; k += 4u * {DEPTH}u) {{
                for (var slot = thread; slot < {height}u * {DEPTH}u; slot += {threads}u) {{
                    lefts[slot % {DEPTH}u * {height}u + slot / {DEPTH}u] = left(z, top + slot / {DEPTH}u, k + slot % {DEPTH}u * 4u);
                }}
                for (var slot = thread; slot < {width}u * {DEPTH}u; slot += {threads}u) {{
                    rights[slot % {DEPTH}u * {width}u + slot / {DEPTH}u] = right(z, first + slot / {DEPTH}u, k + slot % {DEPTH}u * 4u);
                }}
                workgroupBarrier();
                for (var step = 0u; step < {DEPTH}u; step++) {{
                    let at = step * {width}u + column;
                    let b = array(rights[at], rights[at + 1u], rights[at + 2u], rights[at + 3u]);
                    {multiply}
                }}
                workgroupBarrier();
            }}
            for (var own = 0u; own < 4u; own++) {{
                if (top + row + own < {rows} && first + column < {columns}) {{
                    finish(z * {batch_stride} + (top + row + own) * {row_stride} + first + column, sums[own]);
                }}
            }}
        }}"
    ));
    sizes.batch * tiles[0] * tiles[1]
}
