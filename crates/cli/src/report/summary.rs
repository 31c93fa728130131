//! A few figures about a tensor whose meaning is not known.

use anyhow::Result;
use serde_json::{Value, json};
use tensorite::{DType, Tensor};
use tensorite_media::real_data;

use crate::statistics::{Statistics, brief, number};

/// A tensor with at most this many elements is shown whole: in text, and in JSON.
const PRINTED: usize = 12;
const LISTED: usize = 256;

pub struct Summary {
    name: String,
    dtype: DType,
    shape: Vec<usize>,
    dequantized: bool,
    statistics: Statistics,
    /// As text and as JSON, if there are few.
    values: Option<Vec<(String, Value)>>,
}

impl Summary {
    pub fn new(name: &str, tensor: &Tensor) -> Result<Summary> {
        let (data, mut statistics) = (real_data(tensor)?, Statistics::default());
        statistics.add(&data)?;
        let values = (data.len() <= LISTED).then(|| match data.strings() {
            Ok(strings) => {
                strings.map(String::from_utf8_lossy).map(|text| (format!("{text:?}"), text.into())).collect()
            }
            Err(_) => {
                (0..).map_while(|index| data.get(index).ok()).map(|value| (brief(value), number(value))).collect()
            }
        });
        let (dtype, shape) = (tensor.dtype(), tensor.shape().to_vec());
        Ok(Summary { name: name.into(), dtype, shape, dequantized: data.dtype() != dtype, statistics, values })
    }

    pub fn cells(&self) -> Vec<String> {
        let [low, high, mean] = self.statistics.cells();
        let mut figures = match &self.values {
            Some(values) if values.len() <= PRINTED => {
                values.iter().map(|(text, _)| text.as_str()).collect::<Vec<_>>().join(" ")
            }
            Some(values) if self.dtype == DType::String => {
                values[..PRINTED].iter().map(|(text, _)| format!("{text} ")).chain(["...".into()]).collect()
            }
            None if self.dtype == DType::String => String::new(),
            _ if self.statistics.nan > 0 => format!("min {low}, max {high}, mean {mean}, {} NaN", self.statistics.nan),
            _ => format!("min {low}, max {high}, mean {mean}"),
        };
        if self.dequantized {
            figures += " (dequantized)";
        }
        vec![self.name.clone(), self.dtype.to_string(), format!("{:?}", self.shape), figures]
    }

    pub fn to_json(&self) -> Value {
        let mut object = json!({"name": self.name, "dtype": self.dtype.name(), "shape": self.shape});
        if self.dequantized {
            object["dequantized"] = true.into();
        }
        self.statistics.add_to(&mut object);
        if let Some(values) = &self.values {
            object["values"] = values.iter().map(|(_, value)| value.clone()).collect();
        }
        object
    }
}
