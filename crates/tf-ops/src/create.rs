//! Ops that make tensors from a description.

use tensorite_buffer::DType;
use tensorite_graph::{Result, Value};

use crate::Operand::{Float, Index};
use crate::random::Stream;
use crate::{Definition, OpCall, one, op};

pub const OPS: &[Definition] = &[
    op("Fill", &[], |c| one(c.b.fill(&c.typed(1, "T")?, &c.sizes(0)?))),
    op("ZerosLike", &[], |c| one(c.b.zeros_like(c.input(0)?))),
    op("OnesLike", &[], |c| one(c.b.ones_like(c.input(0)?))),
    op("LinSpace", &[Float], |c| one(c.b.linspace(c.real(0)?, c.real(1)?, c.size(2)?, c.input(0)?.dtype()))),
    op("Range", &[], |c| one(c.b.range(&c.typed(0, "Tidx")?, c.input(1)?, c.input(2)?))),
    op("OneHot", &[Index], |c| {
        let value = |index, default| match index < c.inputs.len() {
            true => c.typed(index, "T"),
            false => c.b.scalar(default, c.attrs.dtype("T").unwrap_or(DType::I32)),
        };
        one(c.b.one_hot(c.input(0)?, c.size(1)?, &value(2, 1.0)?, &value(3, 0.0)?, c.attrs.int("axis", -1)))
    }),
    op("RandomUniform", &[], |c| drawn(c, Stream::of(c).uniform(c.b, &c.sizes(0)?)?)),
    op("RandomStandardNormal", &[], |c| drawn(c, Stream::of(c).normal(c.b, &c.sizes(0)?)?)),
    op("TruncatedNormal", &[], |c| drawn(c, Stream::of(c).truncated_normal(c.b, &c.sizes(0)?)?)),
    op("RandomUniformInt", &[], |c| {
        one(Stream::of(c).integers(c.b, &c.sizes(0)?, c.int(1)?..c.int(2)?, c.input(1)?.dtype()))
    }),
    op("Multinomial", &[Float], |c| one(c.positions(&Stream::of(c).multinomial(c.b, c.input(0)?, c.size(1)?)?))),
];

fn drawn(c: &OpCall, reals: Value) -> Result<Vec<Value>> {
    one(c.b.cast(&reals, c.dtype("dtype")))
}
