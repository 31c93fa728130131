//! The attributes of a TensorFlow node, however a file stores them.

use tensorite_buffer::DType;

/// Sizes with `None` for those left open; `None` if the rank is open too.
pub type OpenShape = Option<Vec<Option<usize>>>;

/// Attributes by name. Writers may leave out those at TensorFlow's default, so each op supplies that.
pub trait Attributes {
    fn integer(&self, name: &str) -> Option<i64>;
    fn float(&self, name: &str) -> Option<f64>;
    fn boolean(&self, name: &str) -> Option<bool>;
    fn dtype(&self, name: &str) -> Option<DType>;
    fn shape(&self, name: &str) -> OpenShape;
    /// Empty if it is missing, as lists are.
    fn bytes(&self, name: &str) -> &[u8];
    fn ints(&self, name: &str) -> Vec<i64>;
    fn strings(&self, name: &str) -> Vec<&[u8]>;

    /// The type of the sizes and positions that ops give: `i32` or `i64`.
    fn index_type(&self) -> DType;

    /// Tells the node from others with the same seeds. Nodes that it does not tell apart share their random stream.
    fn node_id(&self) -> usize {
        0
    }

    fn int(&self, name: &str, default: i64) -> i64 {
        self.integer(name).unwrap_or(default)
    }

    fn real(&self, name: &str, default: f64) -> f64 {
        self.float(name).or_else(|| Some(self.integer(name)? as f64)).unwrap_or(default)
    }

    fn flag(&self, name: &str) -> bool {
        self.flag_or(name, false)
    }

    fn flag_or(&self, name: &str, default: bool) -> bool {
        self.boolean(name).unwrap_or(default)
    }

    /// A keyword, in lower case.
    fn word(&self, name: &str) -> String {
        String::from_utf8_lossy(self.bytes(name)).to_lowercase()
    }

    /// Keywords, in lower case.
    fn words(&self, name: &str) -> Vec<String> {
        self.strings(name).into_iter().map(|word| String::from_utf8_lossy(word).to_lowercase()).collect()
    }
}
