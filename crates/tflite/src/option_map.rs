//! The attributes of a TensorFlow op that was saved as a plain custom op, which are a FlexBuffer map.

use tensorite_buffer::DType;
use tensorite_graph::{Result, ensure};
use tensorite_tf_ops::{Attributes, OpenShape};

use crate::flexbuffer::FlexValue;

pub struct OptionMap<'a> {
    map: Option<FlexValue<'a>>,
    /// Where its op is in the file.
    position: usize,
}

impl<'a> OptionMap<'a> {
    /// An op without options has every default.
    pub fn read(options: &'a [u8], position: usize) -> Result<OptionMap<'a>> {
        let map = (!options.is_empty()).then(|| FlexValue::root(options)).transpose()?;
        ensure!(
            map.is_none_or(|map| map.is_map()),
            "its options are not TensorFlow's; register the op that reads them"
        );
        Ok(OptionMap { map, position })
    }

    fn get(&self, name: &str) -> Option<FlexValue<'a>> {
        self.map?.get(name)
    }

    fn list(&self, name: &str) -> impl Iterator<Item = FlexValue<'a>> {
        self.get(name).into_iter().flat_map(FlexValue::elements)
    }
}

impl Attributes for OptionMap<'_> {
    fn integer(&self, name: &str) -> Option<i64> {
        self.get(name)?.integer()
    }

    fn float(&self, name: &str) -> Option<f64> {
        self.get(name)?.number()
    }

    fn boolean(&self, name: &str) -> Option<bool> {
        self.integer(name).map(|flag| flag != 0)
    }

    fn dtype(&self, name: &str) -> Option<DType> {
        DType::from_tensor_type(self.integer(name)?.try_into().ok()?)
    }

    /// The converter leaves shapes out.
    fn shape(&self, _: &str) -> OpenShape {
        None
    }

    fn bytes(&self, name: &str) -> &[u8] {
        self.get(name).and_then(|value| value.data()).unwrap_or_default()
    }

    fn ints(&self, name: &str) -> Vec<i64> {
        self.list(name).filter_map(|item| item.integer()).collect()
    }

    fn strings(&self, name: &str) -> Vec<&[u8]> {
        self.list(name).filter_map(|item| item.data()).collect()
    }

    /// Each result is then converted to the type that the file declares.
    fn index_type(&self) -> DType {
        DType::I64
    }

    fn node_id(&self) -> usize {
        self.position
    }
}
