//! Lays out layers, however they nest, as the steps of one function.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value as Json;
use tensorite_buffer::Charge;
use tensorite_graph::{Builder, Describe, Error, ErrorKind, Function, Result, Slot, Step, Value, bail, ensure};

use super::class::{self, Class, LayerCall, Masking};
use super::config::{Config, field, sequence};
use super::dialect::Dialect;
use super::parameters::{Parameters, Scope};
use super::{activation, attention, merge, recurrent, simple_attention, topology};
use crate::{ENTRY_BYTES, Weights, constant_slot};

/// Models that share nested models can name far more calls than their file has layers.
const MAX_CALLS: usize = 1 << 18;
/// Each output and each weight of a layer takes a copy of its name.
const LONGEST_NAME: usize = 1024;

/// The slot that stands for whatever was left out.
pub const ABSENT: usize = 0;

/// The slot of a layer's result, and that of its mask, which says which steps of a sequence count.
#[derive(Clone, Copy)]
pub struct Tensor {
    pub slot: usize,
    pub mask: Option<usize>,
}

/// A layer, a recurrent cell or a model, as the file has it.
#[derive(Clone, Copy)]
pub struct Layer<'a> {
    pub class: &'a str,
    pub name: &'a str,
    pub config: Config<'a>,
    pub json: &'a Json,
}

impl<'a> Layer<'a> {
    pub fn new(json: &'a Json) -> Result<Layer<'a>> {
        let Some(class) = field(json, "class_name").as_str() else { bail!("a layer or model has no \"class_name\"") };
        let name = json["name"].as_str().or(json["config"]["name"].as_str()).unwrap_or_default();
        ensure!(name.len().max(class.len()) <= LONGEST_NAME, "a layer's name is longer than {LONGEST_NAME} bytes");
        Ok(Layer { class, name, config: Config(&json["config"]), json })
    }

    pub fn is_model(&self) -> bool {
        class::MODELS.contains(&self.class)
    }
}

/// The keyword arguments of one call.
#[derive(Default)]
pub struct Options<'a> {
    pub tensors: Vec<(&'a str, Tensor)>,
    pub json: Option<&'a Json>,
}

impl Options<'_> {
    pub fn all(&self, name: &str) -> impl Iterator<Item = Tensor> {
        self.tensors.iter().filter(move |(key, _)| *key == name).map(|(_, tensor)| *tensor)
    }

    pub fn slot(&self, name: &str) -> Option<usize> {
        self.all(name).next().map(|tensor| tensor.slot)
    }
}

#[derive(Clone, Copy)]
struct Lingering {
    mask: Option<usize>,
}

pub struct Assembler<'a> {
    pub function: Function,
    pub unsupported: Vec<String>,
    pub dialect: Dialect,
    /// TF.js hands all layers one set of arguments, made at the first masked input. Its mask lasts until the next.
    lingering: Option<Lingering>,
    weights: &'a Weights,
    parameters: Parameters<'a>,
    weight_slots: HashMap<usize, usize>,
    /// Each layer's options, copied once however often it is called.
    configs: HashMap<*const Json, Arc<Json>>,
    scopes: Vec<Scope>,
    calls: usize,
    /// For what has been made, and the bytes that are yet to be added to it.
    charge: Charge,
    uncharged: usize,
}

impl<'a> Assembler<'a> {
    pub fn new(weights: &'a Weights, dialect: Dialect) -> Assembler<'a> {
        Assembler {
            function: Function {
                slots: vec![Slot { constant: Some(Value::Absent), ..Slot::default() }],
                ..Function::default()
            },
            unsupported: Vec::new(),
            dialect,
            lingering: None,
            weights,
            parameters: Parameters::new(weights),
            weight_slots: HashMap::new(),
            configs: HashMap::new(),
            scopes: Vec::new(),
            calls: 0,
            charge: Charge::default(),
            uncharged: 0,
        }
    }

    pub fn slot(&mut self, name: &str) -> usize {
        self.uncharged += ENTRY_BYTES + name.len();
        self.function.slots.push(Slot { name: name.to_owned(), ..Slot::default() });
        self.function.slots.len() - 1
    }

    /// A copy of a layer's options that a recipe can keep.
    pub fn keep(&mut self, config: Config<'a>) -> Arc<Json> {
        self.configs.entry(config.0).or_insert_with(|| Arc::new(config.0.clone())).clone()
    }

    /// Appends a step with `count` results, which take the layer's name.
    pub fn step(
        &mut self,
        layer: Layer,
        inputs: Vec<usize>,
        count: usize,
        recipe: impl Fn(&dyn Builder, &[Value]) -> Result<Vec<Value>> + Send + Sync + 'static,
    ) -> Vec<usize> {
        let name = |index| if index == 0 { layer.name.to_owned() } else { format!("{}:{index}", layer.name) };
        let outputs: Vec<usize> = (0..count).map(|index| self.slot(&name(index))).collect();
        self.uncharged += ENTRY_BYTES + 3 * layer.class.len() + size_of_val(&inputs[..]);
        let kept = self.configs.get(&std::ptr::from_ref(layer.config.0)).cloned();
        self.function.steps.push(Step {
            kind: layer.class.to_owned(),
            inputs,
            outputs: outputs.clone(),
            recipe: Arc::new(recipe),
            attributes: kept.map(|options| Arc::new(move || Config(&options).listed()) as Describe),
        });
        outputs
    }

    /// Does `work` with one more name among those that weights are looked up by.
    pub fn within<T>(&mut self, name: &str, is_model: bool, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.push(Scope { name: name.to_owned(), is_model });
        let result = work(self);
        self.scopes.pop();
        result
    }

    /// The slots of the current layer's weights, [`ABSENT`] for those that its options leave out.
    pub fn weights(&mut self, config: Config, wanted: &[class::Weight]) -> Result<Vec<usize>> {
        let mut slots = Vec::new();
        let mut position = 0;
        for class::Weight { names, is_used } in wanted {
            if !is_used(config) {
                slots.push(ABSENT);
                continue;
            }
            self.charge.add(2, self.scopes.iter().map(|scope| size_of::<Scope>() + scope.name.len()).sum())?;
            let index = self.parameters.find(&self.scopes, names, position)?;
            slots.push(*self.weight_slots.entry(index).or_insert_with(|| {
                let (name, array) = &self.weights.all[index];
                self.function.slots.push(constant_slot(name, array));
                self.function.slots.len() - 1
            }));
            position += 1;
        }
        Ok(slots)
    }

    /// Notes the layer's activations that cannot run.
    pub fn check_activations(&mut self, config: Config) {
        let unknown = ["activation", "recurrent_activation"]
            .into_iter()
            .filter_map(|key| activation::find(config.get(key)).err());
        self.unsupported.extend(unknown.map(|error| error.to_string()));
    }

    /// The mask that a layer with this input obeys.
    pub fn mask_for(&self, input: Tensor) -> usize {
        let mask = if self.dialect.is_keras() { input.mask } else { self.lingering.and_then(|kept| kept.mask) };
        mask.unwrap_or(ABSENT)
    }

    /// Holds one more call, which takes `bytes`, to the limits.
    pub fn count_call(&mut self, bytes: usize) -> Result<()> {
        self.calls += 1;
        if self.calls > MAX_CALLS {
            return Err(Error::new(
                ErrorKind::Limit,
                format_args!("the model is past the limit of {MAX_CALLS} layer calls"),
            ));
        }
        Ok(self.charge.add(1, std::mem::take(&mut self.uncharged) + bytes)?)
    }

    /// Appends the steps of one call of a layer or a model.
    pub fn apply(&mut self, layer: Layer<'a>, mut inputs: Vec<Tensor>, options: Options<'a>) -> Result<Vec<Tensor>> {
        self.count_call(size_of_val(&inputs[..]))?;
        let given = options.json.map_or(&[][..], |json| sequence(&json["mask"]));
        let unmasked = given.iter().take_while(|mask| mask.is_null()).count();
        inputs
            .iter_mut()
            .skip(unmasked)
            .zip(options.all("mask"))
            .for_each(|(input, mask)| input.mask = Some(mask.slot));
        if inputs.iter().any(|input| input.mask.is_some()) {
            self.lingering = Some(Lingering { mask: inputs[0].mask });
        }
        let outermost = self.scopes.is_empty();
        let outputs = self.within(layer.name, layer.is_model(), |this| match layer.class {
            _ if layer.is_model() => this.apply_model(layer, inputs),
            "InputLayer" => Ok(inputs),
            "MultiHeadAttention" => attention::apply(this, layer, inputs, &options),
            _ if simple_attention::CLASSES.contains(&layer.class) => {
                simple_attention::apply(this, layer, &inputs, &options)
            }
            _ if inputs.is_empty() => bail!("it has no inputs"),
            "TimeDistributed" => this.distribute(layer, inputs[0]),
            "Bidirectional" => recurrent::apply_both_ways(this, layer, &inputs, &options),
            _ if recurrent::CLASSES.contains(&layer.class) => recurrent::apply(this, layer, &inputs, &options),
            _ => match class::find(layer.class) {
                Some(class) => this.apply_class(class, layer, &inputs),
                None => Ok(this.refuse(layer, &inputs)),
            },
        });
        outputs.map_err(|error| if outermost { error } else { error.within(format_args!("layer {:?}", layer.name)) })
    }

    fn apply_model(&mut self, model: Layer<'a>, inputs: Vec<Tensor>) -> Result<Vec<Tensor>> {
        if self.dialect.is_keras() {
            return topology::apply_model(self, model, inputs);
        }
        // Only a lingering mask crosses into a model in TF.js, and one comes out only if the arguments came from outside.
        let unmasked = |tensors: Vec<Tensor>| tensors.into_iter().map(|x| Tensor { mask: None, ..x }).collect();
        let outer = self.lingering;
        let outputs = topology::apply_model(self, model, unmasked(inputs))?;
        self.lingering = outer.and(self.lingering);
        Ok(unmasked(outputs))
    }

    /// Stands in for a layer that cannot run, so that the model can still be inspected.
    pub fn refuse(&mut self, layer: Layer, inputs: &[Tensor]) -> Vec<Tensor> {
        let message = format!("{} (a custom layer, or one that is not supported)", layer.class.escape_debug());
        self.unsupported.push(message.clone());
        let slots = inputs.iter().map(|input| input.slot).collect();
        vec![Tensor { slot: self.step(layer, slots, 1, move |_, _| Err(Error::unsupported(&message)))[0], mask: None }]
    }

    fn apply_class(&mut self, class: &'static Class, layer: Layer<'a>, inputs: &[Tensor]) -> Result<Vec<Tensor>> {
        self.check_activations(layer.config);
        let mut slots: Vec<usize> = inputs.iter().map(|input| input.slot).collect();
        match inputs {
            [only] => slots.push(self.mask_for(*only)),
            _ => slots.extend(inputs.iter().map(|input| input.mask.unwrap_or(ABSENT))),
        }
        slots.extend(self.weights(layer.config, class.weights)?);
        let (count, dialect, axes) = (inputs.len(), self.dialect, class::spatial_axes(layer.class));
        let config = self.keep(layer.config);
        let mut step = |layer, run: class::Forward| {
            let config = config.clone();
            self.step(layer, slots.clone(), 1, move |b, values| {
                let (inputs, masks, weights) = (&values[..count], &values[count..2 * count], &values[2 * count..]);
                Ok(vec![run(&LayerCall { b, config: Config(&config), inputs, masks, weights, dialect, axes })?])
            })[0]
        };
        let slot = step(layer, class.run);
        let name = format!("{}/mask", layer.name);
        let mut mask_step = |run| Some(step(Layer { class: "Mask", name: &name, ..layer }, run));
        let masked = inputs.iter().filter(|input| input.mask.is_some()).count();
        let mask = match class.masking {
            Masking::Keeps => inputs[0].mask,
            Masking::KeepsInKeras if dialect.is_keras() => inputs[0].mask,
            Masking::Makes(is_used, run) if is_used(layer.config) => mask_step(run),
            Masking::Combines if !dialect.is_keras() && inputs[0].mask.is_none() => None,
            Masking::Combines if masked == count || masked > 0 && !dialect.is_keras3() => {
                mask_step(merge::combine_masks)
            }
            Masking::Joins if masked > 0 => mask_step(merge::join_masks),
            _ => None,
        };
        Ok(vec![Tensor { slot, mask }])
    }

    /// Applies a wrapped layer to every time step, by counting the steps as part of the batch.
    fn distribute(&mut self, layer: Layer<'a>, x: Tensor) -> Result<Vec<Tensor>> {
        let folded = self.step(layer, vec![x.slot], 1, |b, values| {
            let [batch, steps, rest @ ..] = values[0].shape() else { bail!("{} has no time axis", values[0].ty()) };
            Ok(vec![b.with_shape(&values[0], &[&[batch * steps], rest].concat())?])
        });
        let inner = Layer::new(layer.config.get("layer"))?;
        let outer = self.lingering.take();
        let results = self.apply(inner, vec![Tensor { slot: folded[0], mask: None }], Options::default())?;
        self.lingering = outer;
        let unfold = |b: &dyn Builder, values: &[Value]| {
            ensure!(values[0].rank() > 0, "the wrapped layer gives a scalar");
            Ok(vec![b.with_shape(&values[0], &[&values[1].shape()[..2], &values[0].shape()[1..]].concat())?])
        };
        Ok(results
            .iter()
            .map(|y| Tensor { slot: self.step(layer, vec![y.slot, x.slot], 1, unfold)[0], mask: x.mask })
            .collect())
    }
}
