//! A shader while it is written: its parameters, its bindings, and the loads from them.
//!
//! A value is a `vec4<f32>`, or a `vec4<i32>` for any other type. A *wide* load gives the four elements from a multiple
//! of four on, and a narrow one gives one element four times.

use std::cell::RefCell;

use tensorite_buffer::DType::{self, Bool, F16, F32, I4, I8, I32, I64, U8};
use tensorite_graph::{Evaluate, Graph, Op, TensorType, ValueId};

use crate::operand::{Operand, Storage, scalar};

pub(super) struct Shader<'a> {
    pub graph: &'a Graph,
    /// The elements of the result.
    pub count: usize,
    evaluate: Evaluate,
    text: RefCell<String>,
    parameters: RefCell<Vec<u32>>,
    bindings: RefCell<Vec<Storage>>,
}

/// The type of a tensor's values in a shader.
pub(super) fn vector(dtype: DType) -> &'static str {
    if dtype.is_float() { "vec4<f32>" } else { "vec4<i32>" }
}

/// Four consecutive values from `i` on, where `at` writes the expression for a wide or a narrow one.
pub(super) fn spread(wide: bool, i: &str, at: impl Fn(&str) -> String) -> String {
    if wide {
        return at(i);
    }
    format!("vec4({})", [0, 1, 2, 3].map(|lane| at(&format!("({i} + {lane}u)")) + ".x").join(", "))
}

impl<'a> Shader<'a> {
    /// It starts with `store(i, value)`, which writes the result.
    pub fn new(graph: &'a Graph, result: ValueId, evaluate: Evaluate) -> Shader<'a> {
        let (ty, text, parameters) =
            (&graph.nodes[result].ty, RefCell::new(include_str!("math.wgsl").into()), Default::default());
        let bindings = RefCell::new(vec![Storage::Node(result)]);
        let (element, packed) = match ty.dtype() {
            F32 | I32 => (vector(ty.dtype()), "value"),
            _ => ("u32", "pack_bytes(value)"),
        };
        let (shader, vector) =
            (Shader { graph, count: ty.count(), evaluate, text, parameters, bindings }, vector(ty.dtype()));
        shader.write(format!(
            "@group(0) @binding(1) var<storage, read_write> result: array<{element}>;
            fn store(i: u32, value: {vector}) {{ result[i / 4u] = {packed}; }}"
        ));
        shader
    }

    pub fn write(&self, text: String) {
        self.text.borrow_mut().extend([&text, "\n"]);
    }

    pub fn ty(&self, id: ValueId) -> &'a TensorType {
        &self.graph.nodes[id].ty
    }

    /// A `u32` parameter.
    pub fn bits(&self, bits: u32) -> String {
        let mut parameters = self.parameters.borrow_mut();
        parameters.push(bits);
        format!("parameters[{}][{}]", (parameters.len() - 1) / 4, (parameters.len() - 1) % 4)
    }

    /// A `u32` parameter. A negative stride wraps, as does the sum that it is part of.
    pub fn number(&self, number: usize) -> String {
        self.bits(number as u32)
    }

    /// A `u32` that loops unroll over and divisions fold on, if it is small.
    pub fn size(&self, size: usize) -> String {
        if size <= 9 || size == 25 { format!("{size}u") } else { self.number(size) }
    }

    /// A parameter in every lane.
    pub fn splat(&self, dtype: DType, bits: u32) -> String {
        format!("bitcast<{}>(vec4({}))", vector(dtype), self.bits(bits))
    }

    pub fn real(&self, value: f32) -> String {
        self.splat(F32, value.to_bits())
    }

    pub fn integer(&self, value: i32) -> String {
        self.splat(I32, value as u32)
    }

    /// What writes a load of `id` at an index.
    pub fn loader(&self, id: ValueId, wide: bool) -> impl Fn(&str) -> String + use<> {
        let (before, after) = match scalar(self.graph, id) {
            Some(bits) => (self.splat(self.ty(id).dtype(), bits), None),
            None => {
                let operand = Operand::of(self.graph, id, self.evaluate);
                let load = format!("{}_{}(", if wide { "four" } else { "one" }, self.bind(&operand));
                match &operand.decoding {
                    Some(Op::Dequantize(quantization)) => {
                        let (zero, scale) =
                            (self.integer(quantization.zero_points()[0]), self.real(quantization.scales()[0]));
                        (format!("dequantize({load}"), Some(format!("), {zero}, {scale})")))
                    }
                    _ => (load, Some(")".into())),
                }
            }
        };
        move |index| after.as_ref().map_or(before.clone(), |after| format!("{before}{index}{after}"))
    }

    /// The name of the array of words that holds a tensor of bytes.
    pub fn words(&self, id: ValueId) -> String {
        format!("tensor_{}", self.bind(&Operand::of(self.graph, id, self.evaluate)))
    }

    /// Declares `fault`.
    pub fn bind_fault(&self) {
        self.bindings.borrow_mut().push(Storage::Fault);
        let number = self.bindings.borrow().len();
        self.write(format!("@group(0) @binding({number}) var<storage, read_write> fault: vec4<u32>;"));
    }

    fn bind(&self, Operand { storage, dtype, .. }: &Operand) -> usize {
        let mut bindings = self.bindings.borrow_mut();
        if let Some(position) = bindings.iter().position(|other| other == storage) {
            return position + 1;
        }
        bindings.push(storage.clone());
        let (number, vector) = (bindings.len(), vector(*dtype));
        let tensor = format!("tensor_{number}");
        let (element, four) = match dtype {
            F32 | I32 => (vector, format!("{tensor}[i / 4u]")),
            F16 => ("vec2<u32>", format!("unpack_halves({tensor}[i / 4u])")),
            I8 => ("u32", format!("unpack_signed({tensor}[i / 4u], 8u)")),
            I4 => ("u32", format!("unpack_signed({tensor}[i / 8u] >> ((i & 4u) * 4u), 4u)")),
            U8 => ("u32", format!("unpack_signed({tensor}[i / 4u], 8u) & vec4(255)")),
            Bool => ("u32", format!("vec4<i32>(unpack_signed({tensor}[i / 4u], 8u) != vec4(0))")),
            I64 => ("vec2<i32>", format!("vec4(saturate_index({tensor}[i]))")),
            other => unreachable!("no shader reads {other}"),
        };
        let one = if element == vector { format!("{four}[i % 4u]") } else { format!("four_{number}(i)[i % 4u]") };
        // A shader that writes a buffer must declare all of it writable.
        let access = if matches!(storage, Storage::Weights(_)) { "read" } else { "read_write" };
        self.write(format!(
            "@group(0) @binding({number}) var<storage, {access}> {tensor}: array<{element}>;
            fn four_{number}(i: u32) -> {vector} {{ return {four}; }}
            fn one_{number}(i: u32) -> {vector} {{ return vec4({one}); }}"
        ));
        number
    }

    /// The source, the parameters and the bindings.
    pub fn into_parts(self) -> (String, Vec<u32>, Vec<Storage>) {
        let vectors = self.parameters.borrow().len().div_ceil(4);
        self.write(format!("@group(0) @binding(0) var<uniform> parameters: array<vec4<u32>, {vectors}>;"));
        (self.text.into_inner(), self.parameters.into_inner(), self.bindings.into_inner())
    }
}
