//! The arguments of a call of a function, as Python had them.

use serde_json::Value as Json;
use tensorite_buffer::DType;
use tensorite_graph::{Builder, Error, Result, Value, bail};

use crate::json::items;
use crate::layers::assembler::Tensor;
use crate::layers::config::sequence;
use crate::layers::narrow_type;
use crate::ops::promote;

pub enum Argument {
    /// A position among the step's inputs.
    Tensor(usize),
    List(Vec<Argument>),
    /// Its start, stop and step.
    Slice(Box<[Argument; 3]>),
    Ellipsis,
    None,
    /// A number, a flag or a word.
    Plain(Json),
}

pub struct Arguments {
    positional: Vec<Argument>,
    named: Vec<(String, Argument)>,
    /// Keras 2 saves the call in an older form.
    pub is_tensorflow: bool,
    count: usize,
}

struct Reader<'a, 'r> {
    resolve: &'r dyn Fn(&'a Json) -> Option<Tensor>,
    slots: Vec<usize>,
    count: usize,
}

impl<'a> Reader<'a, '_> {
    fn read(&mut self, json: &'a Json) -> Argument {
        self.count += 1;
        if let Some(tensor) = (self.resolve)(json) {
            self.slots.push(tensor.slot);
            return Argument::Tensor(self.slots.len() - 1);
        }
        let fields = json.get("config").unwrap_or(json);
        match (json, json["class_name"].as_str()) {
            (Json::Null, _) => Argument::None,
            _ if json[0] == "_CONSTANT_VALUE" => self.read(&json[2]),
            (Json::Array(_), _) | (_, Some("__tuple__")) => {
                Argument::List(sequence(json).iter().map(|item| self.read(item)).collect())
            }
            (_, Some("__ellipsis__")) => Argument::Ellipsis,
            _ if fields.get("stop").is_some() => {
                Argument::Slice(Box::new(["start", "stop", "step"].map(|part| self.read(&fields[part]))))
            }
            // A constant tensor or a NumPy array.
            (Json::Object(_), _) => self.read(&fields["value"]),
            _ => Argument::Plain(json.clone()),
        }
    }
}

impl Arguments {
    /// Also gives the slots of the tensors among them. An op of Keras 3 keeps some of its arguments as its `config`.
    pub fn read<'a>(
        config: &'a Json,
        call: &'a Json,
        resolve: &dyn Fn(&'a Json) -> Option<Tensor>,
    ) -> (Arguments, Vec<usize>) {
        let (mut reader, is_tensorflow) = (Reader { resolve, slots: Vec::new(), count: 0 }, call.is_array());
        let (positional, named) = match is_tensorflow {
            // The first argument is a tensor or a list of them, and each of those carries all the others.
            true => (std::slice::from_ref(call), vec![if call[0].is_array() { &call[0][3] } else { &call[3] }]),
            false => (items(&call["args"]), vec![&call["kwargs"], config]),
        };
        let positional = positional.iter().map(|json| reader.read(json)).collect();
        let named = named.into_iter().filter_map(Json::as_object).flatten();
        let named = named.map(|(name, json)| (name.clone(), reader.read(json))).collect();
        (Arguments { positional, named, is_tensorflow, count: reader.count }, reader.slots)
    }

    /// About how much memory they take.
    pub fn bytes(&self) -> usize {
        self.count * 2 * size_of::<Argument>()
    }
}

/// One application. An argument is asked for by its position and by the names that it may have, which spaces separate.
pub struct Call<'a> {
    pub b: &'a dyn Builder,
    pub arguments: &'a Arguments,
    pub tensors: &'a [Value],
}

impl Call<'_> {
    /// `None` counts as left out.
    pub fn get(&self, position: usize, names: &str) -> Option<&Argument> {
        let named = self.arguments.named.iter().filter(|(name, _)| names.split(' ').any(|own| own == name));
        let mut given = self.arguments.positional.get(position).into_iter().chain(named.map(|(_, value)| value));
        given.find(|value| !matches!(value, Argument::None))
    }

    pub fn require(&self, position: usize, names: &str) -> Result<&Argument> {
        self.get(position, names).ok_or_else(|| Error::invalid(format_args!("it lacks the argument {names:?}")))
    }

    pub fn value_of(&self, argument: &Argument) -> Result<Value> {
        match argument {
            Argument::Tensor(position) => Ok(self.tensors[*position].clone()),
            Argument::List(items) if items.is_empty() => self.b.zeros(DType::I32, &[0]),
            Argument::List(_) => self.b.stack(&self.parts_of(argument)?, 0),
            Argument::Plain(Json::Bool(flag)) => self.b.constant(vec![*flag], &[]),
            Argument::Plain(Json::Number(number)) => {
                let is_int = number.as_i64().is_some_and(|whole| i32::try_from(whole).is_ok());
                self.b.scalar(number.as_f64().unwrap_or_default(), if is_int { DType::I32 } else { DType::F32 })
            }
            _ => bail!("an argument is neither a tensor nor numbers"),
        }
    }

    /// The items of a list, in their common type.
    pub fn parts_of(&self, argument: &Argument) -> Result<Vec<Value>> {
        let items = if let Argument::List(items) = argument { &items[..] } else { std::slice::from_ref(argument) };
        promote(self.b, &items.iter().map(|item| self.value_of(item)).collect::<Result<Vec<_>>>()?)
    }

    pub fn tensor(&self, position: usize, names: &str) -> Result<Value> {
        self.value_of(self.require(position, names)?)
    }

    pub fn x(&self) -> Result<Value> {
        self.tensor(0, "x x1")
    }

    pub fn float(&self) -> Result<Value> {
        self.b.cast(&self.x()?, DType::F32)
    }

    /// Those of an elementwise function.
    pub fn operands(&self) -> Result<Vec<Value>> {
        let second = self.get(1, "y x2 other").map(|argument| self.value_of(argument));
        [self.x()].into_iter().chain(second).collect()
    }

    pub fn ints(&self, position: usize, names: &str) -> Result<Option<Vec<i64>>> {
        self.get(position, names).map(|argument| self.value_of(argument)?.to_vec()).transpose()
    }

    pub fn real(&self, position: usize, names: &str, default: f64) -> Result<f64> {
        match self.get(position, names) {
            Some(Argument::Plain(Json::Number(number))) => Ok(number.as_f64().unwrap_or(default)),
            given => given.map_or(Ok(default), |argument| self.value_of(argument)?.item()),
        }
    }

    pub fn int(&self, position: usize, names: &str, default: i64) -> Result<i64> {
        Ok(self.real(position, names, default as f64)? as i64)
    }

    pub fn flag(&self, names: &str, default: bool) -> Result<bool> {
        Ok(self.int(usize::MAX, names, default.into())? != 0)
    }

    /// A keyword, in lower case.
    pub fn word(&self, position: usize, names: &str) -> String {
        let given = self.get(position, names);
        if let Some(Argument::Plain(Json::String(word))) = given { word.to_lowercase() } else { String::new() }
    }

    pub fn dtype(&self, position: usize) -> Option<DType> {
        Some(self.word(position, "dtype")).filter(|name| !name.is_empty()).map(|name| narrow_type(&name))
    }

    /// The axes that an argument lists, or all of the first operand's.
    pub fn axes(&self) -> Result<Vec<i64>> {
        Ok(self.ints(1, "axis")?.unwrap_or((0..self.x()?.rank() as i64).collect()))
    }
}
