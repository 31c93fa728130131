//! Writes models that are too large or too odd to keep as files.

use serde_json::{Value as Json, json};

/// A field of a FlatBuffer table.
enum Field {
    Absent,
    Number(u32),
    /// A count and its elements' bytes.
    Vector(usize, Vec<u8>),
    Tables(Vec<Vec<Field>>),
}

fn numbers(values: &[usize]) -> Field {
    Field::Vector(values.len(), values.iter().flat_map(|&value| (value as u32).to_le_bytes()).collect())
}

/// Makes the four bytes at `from` lead to `to`.
fn link(file: &mut [u8], from: usize, to: usize) {
    file[from..from + 4].copy_from_slice(&((to - from) as u32).to_le_bytes());
}

/// Appends a table, after its layout and before its contents, and gives its position.
fn write_table(file: &mut Vec<u8>, fields: &[Field]) -> usize {
    let (layout, count) = (file.len(), fields.len());
    let offsets = fields.iter().zip(1..).map(|(field, at)| if matches!(field, Field::Absent) { 0 } else { 4 * at });
    file.extend([4 + 2 * count, 4 + 4 * count].into_iter().chain(offsets).flat_map(|word| (word as u16).to_le_bytes()));
    let table = file.len().next_multiple_of(4);
    file.resize(table, 0);
    file.extend(((table - layout) as u32).to_le_bytes());
    file.extend(
        fields.iter().flat_map(|field| if let Field::Number(value) = field { *value } else { 0 }.to_le_bytes()),
    );
    for (field, place) in fields.iter().zip((table + 4..).step_by(4)) {
        let (start, count) = match field {
            Field::Absent | Field::Number(_) => continue,
            Field::Vector(count, _) => (file.len(), *count),
            Field::Tables(tables) => (file.len(), tables.len()),
        };
        link(file, place, start);
        file.extend((count as u32).to_le_bytes());
        if let Field::Vector(_, bytes) = field {
            file.extend(bytes);
            file.resize(file.len().next_multiple_of(4), 0);
        } else if let Field::Tables(tables) = field {
            file.resize(file.len() + 4 * count, 0);
            for (index, fields) in tables.iter().enumerate() {
                let position = write_table(file, fields);
                link(file, start + 4 + 4 * index, position);
            }
        }
    }
    table
}

/// A .tflite model of one subgraph, whose ops have their default options. Types and ops go by their codes.
#[derive(Default)]
pub struct Tflite {
    tensors: Vec<Vec<Field>>,
    buffers: Vec<Vec<Field>>,
    ops: Vec<Vec<Field>>,
    codes: Vec<Vec<Field>>,
}

impl Tflite {
    /// A constant, or with no `data` an input.
    pub fn tensor(&mut self, dtype: u32, shape: &[usize], data: &[u8]) -> usize {
        self.buffers.push(vec![Field::Vector(data.len(), data.into())]);
        self.tensors.push(vec![numbers(shape), Field::Number(dtype), Field::Number(self.tensors.len() as u32)]);
        self.tensors.len() - 1
    }

    /// Adds an op, and gives its result.
    pub fn op(&mut self, code: u32, inputs: &[usize], dtype: u32) -> usize {
        let result = self.tensor(dtype, &[], &[]);
        self.ops.push(vec![Field::Number(self.codes.len() as u32), numbers(inputs), numbers(&[result])]);
        self.codes.push(vec![Field::Absent, Field::Absent, Field::Absent, Field::Number(code)]);
        result
    }

    pub fn finish(self, inputs: &[usize], outputs: &[usize]) -> Vec<u8> {
        let subgraph = vec![Field::Tables(self.tensors), numbers(inputs), numbers(outputs), Field::Tables(self.ops)];
        let [codes, subgraphs, buffers] = [self.codes, vec![subgraph], self.buffers].map(Field::Tables);
        let mut file = b"\0\0\0\0TFL3".to_vec();
        let root = write_table(&mut file, &[Field::Number(3), codes, subgraphs, Field::Absent, buffers]);
        link(&mut file, 0, root);
        file
    }
}

/// The input `x` of a TF.js graph.
pub fn placeholder(shape: &[usize]) -> Json {
    let sizes: Json = shape.iter().map(|size| json!({"size": size})).collect();
    json!({"name": "x", "op": "Placeholder", "attr": {"shape": {"shape": {"dim": sizes}}}})
}

/// The JSON and the weights of a TF.js graph model with some `int32` vectors as constants.
pub fn graph(mut nodes: Vec<Json>, constants: &[(&str, &[i32])]) -> (Json, Vec<u8>) {
    nodes.extend(constants.iter().map(|(name, _)| json!({"name": name, "op": "Const"})));
    let entry = |(name, values): &(&str, &[i32])| json!({"name": name, "dtype": "int32", "shape": [values.len()]});
    let manifest = json!([{"paths": [], "weights": constants.iter().map(entry).collect::<Json>()}]);
    let weights = constants.iter().flat_map(|(_, values)| values.iter().flat_map(|value| value.to_le_bytes()));
    (json!({"modelTopology": {"node": nodes}, "weightsManifest": manifest}), weights.collect())
}
