//! Checks a fused kernel against its graph run one op at a time.

use fastrand::Rng;
use tensorite_buffer::{DType, Quantization};
use tensorite_cpu::{Isa, Pool};
use tensorite_graph::{Array, Function, Graph, Op, Source, ValueId};

use super::fuse::select_kernels;
use crate::eager::evaluate;
use crate::lower::tests::{array, numbers, random, run_kernel};

/// A graph, and the value of each of its nodes.
pub struct Case {
    pub rng: Rng,
    graph: Graph,
    values: Vec<Array>,
}

impl Case {
    pub fn new(seed: u64) -> Case {
        Case { rng: Rng::with_seed(seed), graph: Graph::default(), values: Vec::new() }
    }

    fn push(&mut self, value: Array, source: Source) -> ValueId {
        self.values.push(value.clone());
        self.graph.push(value.ty().clone(), source, 0)
    }

    pub fn input(&mut self, dtype: DType, shape: &[usize]) -> ValueId {
        let value = random(&mut self.rng, dtype, shape, if dtype == DType::U8 { 256.0 } else { 129.0 });
        self.push(value, Source::Input(0))
    }

    pub fn scalar(&mut self, value: f64) -> ValueId {
        let value = array(DType::F32, &[value], &[]);
        self.push(value.clone(), Source::Constant(value))
    }

    pub fn op(&mut self, op: Op, inputs: &[ValueId]) -> ValueId {
        let operands: Vec<_> = inputs.iter().map(|&input| &self.values[input]).collect();
        let value = evaluate(&op, &operands, Pool::serial()).unwrap();
        self.push(value, Source::Op(op, inputs.into()))
    }

    pub fn dequantize(&mut self, x: ValueId, scale: f32, zero: i32) -> ValueId {
        self.op(Op::Dequantize(Quantization::per_tensor(scale, zero)), &[x])
    }

    pub fn quantize(&mut self, x: ValueId, dtype: DType, scale: f32, zero: i32) -> ValueId {
        self.op(Op::Quantize(dtype, Quantization::per_tensor(scale, zero)), &[x])
    }

    /// Checks the kernel for the last node at every level, and gives what it reads.
    #[track_caller]
    pub fn check(&mut self, tolerance: f64) -> Vec<ValueId> {
        let (root, mut inputs) = (self.values.len() - 1, Vec::new());
        self.graph.outputs.push(root);
        for isa in Isa::available() {
            let fused =
                select_kernels(self.graph.clone(), isa, &Function::default()).unwrap().1.pop().flatten().unwrap();
            let operands: Vec<_> = fused.inputs.iter().map(|&input| &self.values[input]).collect();
            let found = numbers(&run_kernel(&*fused.kernel, &operands, self.values[root].ty()).unwrap());
            let mut pairs = found.iter().zip(numbers(&self.values[root]));
            let wrong =
                pairs.find(|&(found, wanted)| (found - wanted).abs() > tolerance || found.is_nan() != wanted.is_nan());
            assert_eq!(wrong, None, "{} on {isa}", fused.name);
            inputs = fused.inputs;
        }
        inputs.sort_unstable();
        inputs
    }
}
