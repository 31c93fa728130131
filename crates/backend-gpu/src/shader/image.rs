//! Kernels over NHWC images whose channels do not mix.

use tensorite_buffer::DType::F32;
use tensorite_graph::{Binary, Node, Op, Window};

use super::fold::{Fold, each_element};
use super::source::Shader;

/// Declares `item`, and `at` as a row and a column, for pixel `pixel` of a result.
pub(super) fn locate(shader: &Shader<'_>, pixel: &str, shape: &[usize]) -> String {
    let (height, width) = (shader.number(shape[1]), shader.number(shape[2]));
    format!(
        "let item = {pixel} / {width} / {height};
        let at = vec2({pixel} / {width} % {height}, {pixel} % {width});"
    )
}

fn pair(shader: &Shader<'_>, [down, across]: [usize; 2]) -> String {
    format!("vec2({}, {})", shader.number(down), shader.number(across))
}

/// Declares `source` as the pixel of `shape` under tap `tap` of the window for `at`, and whether it is `inside`.
pub(super) fn slide(shader: &Shader<'_>, tap: &str, window: &Window, shape: &[usize]) -> String {
    let [stride, dilation, padding, size] =
        [window.stride, window.dilation, window.padding.map(|[before, _]| before), [shape[1], shape[2]]]
            .map(|n| pair(shader, n));
    let width = shader.size(window.size[1]);
    format!(
        "let under = at * {stride} + vec2({tap} / {width}, {tap} % {width}) * {dilation} - {padding};
        let inside = all(under < {size});
        let source = (item * {size}.x + under.x) * {size}.y + under.y;"
    )
}

/// Declares `channel`, `item` and `at` for element `i` of a result.
fn element(shader: &Shader<'_>, node: &Node) -> String {
    let channels = shader.number(node.ty.shape()[3]);
    format!("let channel = i % {channels};\n{}", locate(shader, &format!("(i / {channels})"), node.ty.shape()))
}

pub(super) fn depthwise(shader: &Shader<'_>, node: &Node) -> usize {
    let (Some(Op::Conv(conv)), &[x, weights]) = (node.op(), node.inputs()) else {
        unreachable!("it is a bare product")
    };
    let (shape, outputs) = (shader.ty(x).shape(), node.ty.shape()[3]);
    let wide = outputs == shape[3] && outputs % 4 == 0;
    let (element, slide) = (element(shader, node), slide(shader, "k", &conv.window, shape));
    let index = format!("source * {} + channel / {}", shader.number(shape[3]), shader.size(outputs / shape[3]));
    let value = shader.loader(x, wide)(&index);
    let weight = shader.loader(weights, wide)(&format!("k * {} + channel", shader.number(outputs)));
    let term = format!("{element}\n{slide}\nif (!inside) {{ return nothing(); }}\nreturn {value} * {weight};");
    Fold::sum(F32, shader.ty(weights).shape()[0], wide, term).write(shader)
}

pub(super) fn pool(shader: &Shader<'_>, node: &Node, average: bool, window: &Window) -> usize {
    let (x, shape) = (node.inputs()[0], shader.ty(node.inputs()[0]).shape());
    let (wide, element, slide) = (shape[3] % 4 == 0, element(shader, node), slide(shader, "k", window, shape));
    let value = shader.loader(x, wide)(&format!("source * {} + channel", shader.number(shape[3])));
    let term = format!("{element}\n{slide}\nif (!inside) {{ return nothing(); }}\nreturn {value};");
    let sum = Fold::sum(F32, window.size[0] * window.size[1], wide, term);
    if !average {
        return Fold { kind: Binary::Max, ..sum }.write(shader);
    }
    let [stride, dilation, padding, size, taps] =
        [window.stride, window.dilation, window.padding.map(|[before, _]| before), [shape[1], shape[2]], window.size]
            .map(|n| pair(shader, n));
    let end = format!(
        "{element}
        let start = at * {stride};
        let first = (max({padding}, start) - start + {dilation} - 1u) / {dilation};
        let last = min((max({padding} + {size}, start) - start + {dilation} - 1u) / {dilation}, {taps});
        let counts = max(last, first) - first;
        return exact_quotient(total, F(f32(max(counts.x * counts.y, 1u))));"
    );
    Fold { end, ..sum }.write(shader)
}

pub(super) fn col2im(shader: &Shader<'_>, node: &Node, window: &Window) -> usize {
    let (patches, shape) = (node.inputs()[0], shader.ty(node.inputs()[0]).shape());
    let (wide, taps, element) = (shape[5] % 4 == 0, window.size[0] * window.size[1], element(shader, node));
    let [stride, dilation, padding, grid] =
        [window.stride, window.dilation, window.padding.map(|[before, _]| before), [shape[1], shape[2]]]
            .map(|n| pair(shader, n));
    let (width, channels, count) = (shader.size(window.size[1]), shader.number(shape[5]), shader.number(taps));
    let index = format!("(((item * {grid}.x + cell.x) * {grid}.y + cell.y) * {count} + k) * {channels} + channel");
    let value = shader.loader(patches, wide)(&index);
    let term = format!(
        "{element}
        let reach = vec2(k / {width}, k % {width}) * {dilation};
        let start = at + {padding} - reach;
        let cell = start / {stride};
        if (any(at + {padding} < reach) || any(cell * {stride} != start) || any(cell >= {grid})) {{ return nothing(); }}
        return {value};"
    );
    Fold::sum(F32, taps, wide, term).write(shader)
}

pub(super) fn resize(shader: &Shader<'_>, node: &Node) -> usize {
    let Some(&Op::Resize { bilinear, size, align_corners, half_pixel_centers }) = node.op() else {
        unreachable!("it is a resize")
    };
    let (x, shape) = (node.inputs()[0], shader.ty(node.inputs()[0]).shape());
    let [down, across] = [0, 1].map(|axis| {
        let gaps = usize::from(align_corners && size[axis] > 1);
        shader.real((shape[1 + axis] - gaps) as f32 / (size[axis] - gaps) as f32)
    });
    let (wide, half) = (shape[3] % 4 == 0, if half_pixel_centers { "0.5" } else { "0.0" });
    let (element, from, channels) =
        (element(shader, node), pair(shader, [shape[1], shape[2]]), shader.number(shape[3]));
    let load = shader.loader(x, wide);
    let pixel = |row: &str, column: &str| {
        load(&format!("((item * {from}.x + {row}.x) * {from}.y + {column}.y) * {channels} + channel"))
    };
    let inside = |position: &str| format!("min(vec2<u32>(max({position}, vec2(0.0))), {from} - 1u)");
    let centre = format!("{element}\nlet centre = (vec2<f32>(at) + {half}) * vec2({down}.x, {across}.x);");
    let body = if bilinear {
        let (near, far) = (inside("position"), inside("ceil(position)"));
        let [a, b, c, d] =
            [("near", "near"), ("near", "far"), ("far", "near"), ("far", "far")].map(|(y, x)| pixel(y, x));
        format!(
            "{centre}
            let position = centre - {half};
            let fraction = position - floor(position);
            let near = {near};
            let far = {far};
            let corners = array({a}, {b}, {c}, {d});
            let upper = fma(corners[1] - corners[0], F(fraction.y), corners[0]);
            let lower = fma(corners[3] - corners[2], F(fraction.y), corners[2]);
            return fma(lower - upper, F(fraction.x), upper);"
        )
    } else {
        let near = inside(if align_corners { "floor(centre) + step(vec2(0.5), fract(centre))" } else { "centre" });
        format!("{centre}\nlet near = {near};\nreturn {};", pixel("near", "near"))
    };
    each_element(shader, node.ty.dtype(), wide, body)
}
