//! The StableHLO ops that LiteRT runs, apart from control flow and random bits.

use tensorite_buffer::DType;
use tensorite_graph::compose::{size_of, sizes_of};
use tensorite_graph::{Binary, Builder, Error, MAX_RANK, Reduce, Result, Shape, Value, bail, ensure, strides_of};

use super::{Definition, builtin_name, raw, real};
use crate::file::builtin_code;
use crate::flatbuffer::{Field, List, Table};
use crate::invocation::Invocation;
use crate::schema::{hlo_gather, hlo_pad, hlo_reduce_window, hlo_scatter, model, operator, reduce_window, subgraph};

pub const OPS: &[Definition] = &[
    real(163, "STABLEHLO_ADD", |b, c| b.add(&c[0], &c[1])),
    real(165, "STABLEHLO_MULTIPLY", |b, c| b.mul(&c[0], &c[1])),
    real(166, "STABLEHLO_MAXIMUM", |b, c| b.maximum(&c[0], &c[1])),
    real(181, "STABLEHLO_MINIMUM", |b, c| b.minimum(&c[0], &c[1])),
    raw(176, "STABLEHLO_AND", |b, c| b.and(&c[0], &c[1])),
    raw(207, "STABLEHLO_SHIFT_LEFT", |b, c| b.binary(Binary::ShiftLeft, &c[0], &c[1])),
    raw(195, "STABLEHLO_PAD", pad),
    raw(201, "STABLEHLO_GATHER", gather),
    raw(190, "STABLEHLO_SCATTER", scatter),
    raw(198, "STABLEHLO_REDUCE_WINDOW", padded_reduce_window),
    raw(205, "REDUCE_WINDOW", plain_reduce_window),
];

fn list(c: &Invocation, field: Field<List<i64>>) -> Result<Vec<i64>> {
    let numbers = c.options.numbers(field)?;
    ensure!(numbers.len() <= 2 * MAX_RANK, "an option lists {} axes", numbers.len());
    Ok(numbers.collect())
}

fn sizes(c: &Invocation, field: Field<List<i64>>) -> Result<Shape> {
    sizes_of(&list(c, field)?)
}

/// How the one op of a body subgraph combines two elements; `None` if it has no op, and just gives the second.
fn combiner(c: &Invocation, field: Field<i32>) -> Result<Option<Reduce>> {
    let model = Table::root(c.node.file.as_bytes())?;
    let body = model.tables(model::SUBGRAPHS)?.get(c.size_option(field)?).copied();
    let ops = body.ok_or_else(|| Error::invalid("its body subgraph does not exist"))?.tables(subgraph::OPERATORS)?;
    let name = match ops[..] {
        [] => return Ok(None),
        [op] => {
            let codes = model.tables(model::OPERATOR_CODES)?;
            codes.get(op.get(operator::OPCODE_INDEX) as usize).map(|&code| builtin_name(builtin_code(code)))
        }
        _ => None,
    };
    Ok(Some(match name.as_deref().map(|name| name.trim_start_matches("STABLEHLO_")) {
        Some("ADD") => Reduce::Sum,
        Some("MUL" | "MULTIPLY") => Reduce::Product,
        Some("MAXIMUM" | "LOGICAL_OR") => Reduce::Max,
        Some("MINIMUM" | "LOGICAL_AND" | "AND") => Reduce::Min,
        _ => return Err(Error::unsupported("its body must be one sum, product, maximum, minimum, and, or or")),
    }))
}

/// Spreads the elements of `x` by `factors`, then adds `edges` of `value`. A negative edge cuts instead.
fn spread(b: &dyn Builder, x: &Value, value: &Value, factors: &[usize], edges: &[[i64; 2]]) -> Result<Value> {
    let amounts = |sign: i64| -> Vec<[usize; 2]> {
        edges.iter().map(|edge| edge.map(|amount| amount.saturating_mul(sign).max(0) as usize)).collect()
    };
    b.crop(&b.pad(&b.dilate(x, factors, Some(value))?, &amounts(1), Some(value))?, &amounts(-1))
}

fn pad(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    use hlo_pad::*;
    let edges: Vec<_> =
        list(c, EDGE_PADDING_LOW)?.into_iter().zip(list(c, EDGE_PADDING_HIGH)?).map(Into::into).collect();
    let factors: Shape = sizes(c, INTERIOR_PADDING)?.iter().map(|gap| gap + 1).collect();
    spread(b, &c[0], &c[1], &factors, &edges)
}

fn padded_reduce_window(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    use hlo_reduce_window::*;
    let or_ones =
        |field| sizes(c, field).map(|sizes| if sizes.is_empty() { Shape::from_elem(1, c[0].rank()) } else { sizes });
    let mut edges = list(c, PADDING)?.as_chunks().0.to_vec();
    edges.resize(c[0].rank(), [0; 2]);
    let x = spread(b, &c[0], &c[1], &or_ones(BASE_DILATIONS)?, &edges)?;
    let Some(kind) = combiner(c, BODY_SUBGRAPH_INDEX)? else { bail!("its body subgraph is empty") };
    reduce_windows(
        b,
        &x,
        &c[1],
        kind,
        [&sizes(c, WINDOW_DIMENSIONS)?, &or_ones(WINDOW_STRIDES)?, &or_ones(WINDOW_DILATIONS)?],
    )
}

fn plain_reduce_window(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    let kind = match c.option(reduce_window::REDUCE_FUNCTION) {
        1 => Reduce::Sum,
        2 => Reduce::Product,
        3 | 5 => Reduce::Min,
        4 | 6 => Reduce::Max,
        code => bail!("reducing function {code} is not known"),
    };
    reduce_windows(b, &c[0], &c[1], kind, [&c.sizes(2)?, &c.sizes(3)?, &c.sizes(4)?])
}

/// Combines `start` with each window, given the windows' sizes, strides and dilations. A box reduces axis by axis.
fn reduce_windows(b: &dyn Builder, x: &Value, start: &Value, kind: Reduce, geometry: [&[usize]; 3]) -> Result<Value> {
    let suits = geometry.iter().all(|numbers| numbers.len() == x.rank() && !numbers.contains(&0));
    ensure!(suits, "window sizes, strides and dilations {geometry:?} do not suit {}", x.ty());
    let mut x = x.clone();
    for axis in 0..x.rank() {
        let [size, stride, dilation] = geometry.map(|numbers| numbers[axis]);
        let reach = (size - 1).saturating_mul(dilation).saturating_add(1);
        let count = x.shape()[axis].checked_sub(reach).map_or(0, |spare| spare / stride + 1);
        let steps = |count, step: usize| b.mul_scalar(&b.iota(count, DType::I64)?, step as f64);
        let positions = b.add(&b.expand_dims(&steps(count, stride)?, 1)?, &steps(size, dilation)?)?;
        x = b.reduce(kind, &b.gather(&x, &positions, axis as i64, 0)?, &[axis as i64 + 1], false)?;
    }
    let join = match kind {
        Reduce::Max if x.dtype() == DType::Bool => Binary::Or,
        Reduce::Min if x.dtype() == DType::Bool => Binary::And,
        Reduce::Max => Binary::Max,
        Reduce::Min => Binary::Min,
        Reduce::Product => Binary::Mul,
        Reduce::Sum | Reduce::Mean => Binary::Add,
    };
    b.binary(join, &x, &b.as_scalar(start)?)
}

/// The flat position in `shape` of each element of each window, with the leading axes of `starts` and then `window`.
///
/// The last axis of `starts` gives where a window starts along each of `axes`. With `keep_inside`, windows move
/// until they fit; otherwise an element outside gets the position just past the end.
pub fn window_positions(
    b: &dyn Builder,
    shape: &[usize],
    window: &[usize],
    starts: &Value,
    axes: &[usize],
    keep_inside: bool,
) -> Result<Value> {
    let suits = window.len() == shape.len() && window.iter().zip(shape).all(|(part, whole)| part <= whole);
    ensure!(suits, "a window of {window:?} does not fit in {shape:?}");
    let suits = starts.shape().last() == Some(&axes.len()) && axes.iter().all(|&axis| axis < shape.len());
    ensure!(suits, "starts {} do not give axes {axes:?} of {shape:?}", starts.ty());
    let batch = &starts.shape()[..starts.rank() - 1];
    let starts = b.cast(starts, DType::I64)?;
    let number = |value: usize| b.constant(vec![value as i64], &[]);
    let (mut positions, mut inside) = (number(0)?, b.scalar(1.0, DType::Bool)?);
    for (axis, stride) in strides_of(shape).into_iter().enumerate() {
        let mut along = Shape::from_elem(1, shape.len());
        along[axis] = window[axis];
        let mut coordinates = b.with_shape(&b.iota(window[axis], DType::I64)?, &along)?;
        if let Some(column) = axes.iter().position(|&other| other == axis) {
            along[axis] = 1;
            let mut start = b.with_shape(&b.index(&starts, -1, column)?, &[batch, &along].concat())?;
            if keep_inside {
                start = b.clip(&start, &number(0)?, &number(shape[axis] - window[axis])?)?;
            }
            coordinates = b.add(&coordinates, &start)?;
        }
        if !keep_inside {
            let fits =
                b.and(&b.less_equal(&number(0)?, &coordinates)?, &b.less(&coordinates, &number(shape[axis])?)?)?;
            inside = b.and(&inside, &fits)?;
        }
        positions = b.add(&positions, &b.mul(&coordinates, &number(stride as usize)?)?)?;
    }
    if !keep_inside {
        positions = b.select(&inside, &positions, &number(shape.iter().product())?)?;
    }
    b.broadcast_to(&positions, &[batch, window].concat())
}

/// The indices with their coordinates along the last axis.
fn starts(b: &dyn Builder, indices: &Value, coordinate_axis: i64) -> Result<Value> {
    match size_of(coordinate_axis)? == indices.rank() {
        true => b.expand_dims(indices, -1),
        false => b.move_axis(indices, coordinate_axis, -1),
    }
}

/// Drops the `collapsed` axes of the windows in `positions`, and moves the others to `places`.
fn lay_out(
    b: &dyn Builder,
    positions: &Value,
    window: &[usize],
    collapsed: &[usize],
    places: &[usize],
) -> Result<Value> {
    let batch = &positions.shape()[..positions.rank() - window.len()];
    let kept = window.iter().enumerate().filter(|(axis, _)| !collapsed.contains(axis)).map(|(_, &size)| size);
    let shape: Shape = batch.iter().copied().chain(kept).collect();
    let order: Shape = (0..shape.len()).filter(|axis| !places.contains(axis)).chain(places.iter().copied()).collect();
    b.place_axes(&b.with_shape(positions, &shape)?, &order)
}

fn gather(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    use hlo_gather::*;
    let (window, starts) = (sizes(c, SLICE_SIZES)?, starts(b, &c[1], c.options.get(INDEX_VECTOR_DIM))?);
    let positions = window_positions(b, c[0].shape(), &window, &starts, &sizes(c, START_INDEX_MAP)?, true)?;
    b.gather(
        &b.flatten(&c[0])?,
        &lay_out(b, &positions, &window, &sizes(c, COLLAPSED_SLICE_DIMS)?, &sizes(c, OFFSET_DIMS)?)?,
        0,
        0,
    )
}

fn scatter(b: &dyn Builder, c: &Invocation) -> Result<Value> {
    use hlo_scatter::*;
    let (x, updates, places, collapsed) =
        (&c[0], &c[2], sizes(c, UPDATE_WINDOW_DIMS)?, sizes(c, INSERTED_WINDOW_DIMS)?);
    let mut extents = places.iter().map(|&axis| updates.shape().get(axis).copied());
    let window = (0..x.rank()).map(|axis| if collapsed.contains(&axis) { Some(1) } else { extents.next()? });
    let Some(window) = window.collect::<Option<Shape>>() else {
        bail!("updates {} do not suit {}", updates.ty(), x.ty())
    };
    let positions = window_positions(
        b,
        x.shape(),
        &window,
        &starts(b, &c[1], c.options.get(INDEX_VECTOR_DIM))?,
        &sizes(c, SCATTER_DIMS_TO_OPERAND_DIMS)?,
        false,
    )?;
    let positions = b.expand_dims(&lay_out(b, &positions, &window, &collapsed, &places)?, -1)?;
    // One more element takes the updates that fall outside.
    let updated = b.scatter_into(
        &b.pad(&b.flatten(x)?, &[[0, 1]], None)?,
        &positions,
        updates,
        combiner(c, UPDATE_COMPUTATION_SUBGRAPH_INDEX)?,
    )?;
    b.with_shape(&b.narrow(&updated, 0, 0, x.count())?, x.shape())
}
