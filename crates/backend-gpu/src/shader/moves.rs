//! Kernels that copy each element from somewhere.

use tensorite_graph::{Node, Strided, strides_of};

use super::fold::each_element;
use super::index::Axes;
use super::source::Shader;

pub(super) fn strided(shader: &Shader<'_>, node: &Node, pattern: &Strided) -> usize {
    let axes = Axes::new(pattern.shape.iter().copied().zip(pattern.strides.iter().copied()));
    let wide = axes.is_wide() && pattern.offset.is_multiple_of(4);
    let index = format!("{} + {}", shader.number(pattern.offset), axes.locator(shader)("i"));
    each_element(shader, node.ty.dtype(), wide, format!("return {};", shader.loader(node.inputs()[0], wide)(&index)))
}

pub(super) fn concat(shader: &Shader<'_>, node: &Node, axis: usize) -> usize {
    let run = |shape: &[usize]| shape[axis..].iter().product::<usize>();
    let wide = node.inputs().iter().all(|&id| run(shader.ty(id).shape()) % 4 == 0);
    let whole = shader.number(run(node.ty.shape()));
    let mut body = format!("let row = i / {whole};\nvar at = i % {whole};\n");
    for (position, &id) in node.inputs().iter().enumerate() {
        let len = shader.number(run(shader.ty(id).shape()));
        let part = format!("return {};", shader.loader(id, wide)(&format!("row * {len} + at")));
        let is_last = position + 1 == node.inputs().len();
        body += &if is_last { part } else { format!("if (at < {len}) {{ {part} }}\nat -= {len};\n") };
    }
    each_element(shader, node.ty.dtype(), wide, body)
}

pub(super) fn pad(shader: &Shader<'_>, node: &Node, amounts: &[[usize; 2]]) -> usize {
    let [x, fill] = [node.inputs()[0], node.inputs()[1]];
    let outside = shader.loader(fill, false)("0u");
    let is_whole = |axis: usize| amounts[axis][0].is_multiple_of(4);
    block(shader, node, x, |axis| shader.number(amounts[axis][0]), is_whole, |_| outside)
}

pub(super) fn update_slice(shader: &Shader<'_>, node: &Node) -> usize {
    let [x, update, starts] = [0, 1, 2].map(|index| node.inputs()[index]);
    let start = |axis: usize| {
        let slack = shader.number(node.ty.shape()[axis] - shader.ty(update).shape()[axis]);
        format!("u32(clamp({}.x, 0, i32({slack})))", shader.loader(starts, false)(&format!("{axis}u")))
    };
    block(shader, node, update, start, |_| false, |wide| shader.loader(x, wide)("i"))
}

/// The elements of `inner` from a start along each axis on, and others around them.
fn block(
    shader: &Shader<'_>,
    node: &Node,
    inner: usize,
    start: impl Fn(usize) -> String,
    starts_a_vector: impl Fn(usize) -> bool,
    outside: impl FnOnce(bool) -> String,
) -> usize {
    let (whole, part) = (node.ty.shape(), shader.ty(inner).shape());
    let (whole_strides, part_strides) = (strides_of(whole), strides_of(part));
    // The axes after the last that differs are one run.
    let last = (0..whole.len()).rfind(|&axis| whole[axis] != part[axis]).unwrap_or(0);
    let run = whole_strides.get(last).map_or(1, |&run| run as usize);
    let wide =
        run % 4 == 0 || !whole.is_empty() && starts_a_vector(last) && whole[last] % 4 == 0 && part[last] % 4 == 0;
    let (outside, mut body) = (outside(wide), format!("var at = i % {};\n", shader.number(run)));
    for axis in (0..whole.len().min(last + 1)).filter(|&axis| whole[axis] > 1) {
        let [below, size, own, stride] =
            [whole_strides[axis] as usize, whole[axis], part[axis], part_strides[axis] as usize]
                .map(|n| shader.number(n));
        let start = if whole[axis] == part[axis] { "0u".into() } else { start(axis) };
        body += &format!(
            "let along_{axis} = i / {below} % {size} - {start};
            if (along_{axis} >= {own}) {{ return {outside}; }}
            at += along_{axis} * {stride};\n"
        );
    }
    each_element(shader, node.ty.dtype(), wide, body + &format!("return {};", shader.loader(inner, wide)("at")))
}

pub(super) fn gather(shader: &Shader<'_>, node: &Node, axis: usize, batch_dims: usize) -> usize {
    let (x, indices) = (node.inputs()[0], node.inputs()[1]);
    let shape = shader.ty(x).shape();
    let [batch, between, run] =
        [0..batch_dims, batch_dims..axis, axis + 1..shape.len()].map(|axes| shape[axes].iter().product::<usize>());
    let (wide, picks) = (run % 4 == 0, shader.ty(indices).count() / batch);
    let [between, run, picks, size, count, step] =
        [between, run, picks, shape[axis], shader.count, node.step].map(|n| shader.number(n));
    let index = shader.loader(indices, false)(&format!("row / {between} * {picks} + i / {run} % {picks}"));
    let value = shader.loader(x, wide)(&format!("(row * {size} + index) * {run} + i % {run}"));
    shader.bind_fault();
    let body = format!(
        "let row = i / {run} / {picks};
        let index = bitcast<u32>({index}.x);
        if (index >= {size} && i < {count}) {{ fault = vec4(1u, index, {size}, {step}); }}
        return {value};"
    );
    each_element(shader, node.ty.dtype(), wide, body)
}
