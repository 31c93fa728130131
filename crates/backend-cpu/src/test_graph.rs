//! Checks a fused kernel, or a whole plan, against its graph run one op at a time.

use fastrand::Rng;
use tensorite_buffer::{DType, Quantization};
use tensorite_cpu::{Isa, Pool};
use tensorite_graph::rewrite::simplify;
use tensorite_graph::{Array, Constant, Function, Graph, Op, Source, ValueId};
use tensorite_runtime::{Backend, Journal};

use crate::CpuBackend;
use crate::backend::plan;
use crate::eager::evaluate;
use crate::fuse::select_kernels;
use crate::lower::tests::{array, numbers, random, run_kernel};
use crate::memory::Arena;

/// A graph, and the value of each of its nodes.
pub struct TestGraph {
    pub rng: Rng,
    graph: Graph,
    values: Vec<Array>,
    arguments: Vec<Array>,
}

impl TestGraph {
    pub fn new(seed: u64) -> TestGraph {
        TestGraph { rng: Rng::with_seed(seed), graph: Graph::default(), values: Vec::new(), arguments: Vec::new() }
    }

    fn push(&mut self, value: Array, source: Source) -> ValueId {
        self.values.push(value.clone());
        self.graph.push(value.ty().clone(), source, 0)
    }

    pub fn input(&mut self, dtype: DType, shape: &[usize]) -> ValueId {
        let value = random(&mut self.rng, dtype, shape, if dtype == DType::U8 { 256.0 } else { 129.0 });
        self.given(value)
    }

    pub fn given(&mut self, value: Array) -> ValueId {
        self.arguments.push(value.clone());
        self.push(value, Source::Input(self.arguments.len() - 1))
    }

    pub fn constant(&mut self, shape: &[usize]) -> ValueId {
        let value = random(&mut self.rng, DType::F32, shape, 2.0);
        self.push(value.clone(), Source::Constant(Constant::new(value)))
    }

    pub fn scalar(&mut self, value: f64) -> ValueId {
        let value = array(DType::F32, &[value], &[]);
        self.push(value.clone(), Source::Constant(Constant::new(value)))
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
            let found = run_kernel(&*fused.kernel, &operands, self.values[root].ty()).unwrap();
            assert_eq!(self.first_wrong(root, &found, tolerance), None, "{} on {isa}", fused.name);
            inputs = fused.inputs;
        }
        inputs.sort_unstable();
        inputs
    }

    /// Checks the plan for a cache of this size, and gives the parts in which it runs its batch.
    #[track_caller]
    pub fn check_plan(&self, outputs: &[ValueId], cache_bytes: usize, tolerance: f64) -> usize {
        let graph = Graph { outputs: outputs.to_vec(), ..self.graph.clone() };
        let graph = simplify(graph, CpuBackend(Isa::current()).evaluator()).unwrap();
        let plan = plan(graph, Isa::current(), &Function::default(), cache_bytes).unwrap();
        let mut results: Vec<_> =
            outputs.iter().map(|&id| Array::zeros(self.values[id].ty().clone()).unwrap()).collect();
        let mut arena = Arena::default();
        arena.reserve(&plan, 1).unwrap();
        let mut run = arena.bind(&plan, self.arguments.iter().map(Some), &mut results).unwrap();
        plan.schedule().for_each(|(task, part)| run.task(task, part, Pool::serial(), &mut Journal::default()).unwrap());
        for (&id, found) in outputs.iter().zip(&results) {
            assert_eq!(self.first_wrong(id, found, tolerance), None, "node {id} in {} parts", plan.parts);
        }
        plan.parts
    }

    fn first_wrong(&self, id: ValueId, found: &Array, tolerance: f64) -> Option<(f64, f64)> {
        let mut pairs = numbers(found).into_iter().zip(numbers(&self.values[id]));
        pairs.find(|&(found, wanted)| (found - wanted).abs() > tolerance || found.is_nan() != wanted.is_nan())
    }
}
