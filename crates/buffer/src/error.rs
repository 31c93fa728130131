//! What can go wrong with a buffer.

use std::path::PathBuf;

use crate::{DType, Scalar};

/// The result of an operation on buffers.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation on buffers failed.
///
/// ```
/// # use tensorite_buffer::{Buffer, Error};
/// let error = Buffer::from_vec(vec![1u8]).get(3).unwrap_err();
/// assert!(matches!(error, Error::IndexOutOfRange { index: 3, len: 1 }));
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)] // each message explains its fields
pub enum Error {
    /// The elements are of another type than the one asked for.
    #[error("the buffer holds {actual}, not {requested}")]
    WrongType { actual: DType, requested: DType },
    /// The operation is not defined for the type.
    #[error("cannot {operation} {dtype} data")]
    Unsupported { operation: &'static str, dtype: DType },
    /// One side of a cast is not a number.
    #[error("cannot cast {from} to {to}")]
    CannotCast { from: DType, to: DType },
    /// A checked cast met a value that the target cannot hold.
    #[error("element {index} is {value}, which {dtype} cannot hold")]
    OutOfRange { index: usize, value: Scalar, dtype: DType },
    /// An index lies past the end.
    #[error("index {index} is out of range for {len} elements")]
    IndexOutOfRange { index: usize, len: usize },
    /// A range is reversed or lies past the end.
    #[error("range {start}..{end} is out of range for {len} elements")]
    BadRange { start: usize, end: usize, len: usize },
    /// A strided run leaves the buffer.
    #[error("{count} elements from index {first} with stride {stride} do not fit in {len}")]
    BadStride { first: usize, stride: isize, count: usize, len: usize },
    /// Two element counts that must agree do not.
    #[error("expected {expected} elements but got {actual}")]
    LengthMismatch { expected: usize, actual: usize },
    /// The bytes are too few or too many for the elements.
    #[error("{count} elements of {dtype} do not take {bytes} bytes")]
    ByteCount { dtype: DType, count: usize, bytes: usize },
    /// The bytes end inside an element.
    #[error("{bytes} bytes are not a whole number of {dtype} elements")]
    PartialElement { dtype: DType, bytes: usize },
    /// Foreign memory starts at an address that does not suit the type.
    #[error("{dtype} data must start at an address that is a multiple of {alignment}")]
    Misaligned { dtype: DType, alignment: usize },
    /// A view of a packed type would start inside a byte.
    #[error("a view of {dtype} must start on a whole byte, and element {index} does not")]
    InsideByte { dtype: DType, index: usize },
    /// A byte other than 0 or 1 cannot be borrowed as a Rust `bool`.
    #[error("bool element {index} holds the byte {byte}; to_vec reads any non-zero byte as true")]
    InvalidBool { index: usize, byte: u8 },
    /// The system refused the memory, or the size overflows.
    #[error("cannot allocate {len} elements of {dtype}: the system is out of memory")]
    Allocation { dtype: DType, len: usize },
    /// The system has no room for working memory.
    #[error("cannot allocate {bytes} bytes: the system is out of memory")]
    OutOfMemory { bytes: usize },
    /// More memory is needed than [`Limits::memory`](crate::Limits::memory) allows.
    #[error("{needed} bytes are past the memory limit of {limit} (--max-memory or TENSORITE_MAX_MEMORY)")]
    MemoryLimit { needed: usize, limit: usize },
    /// A tensor has more axes than [`Limits::rank`](crate::Limits::rank) allows.
    #[error("rank {rank} is past the limit of {limit} (--max-rank or TENSORITE_MAX_RANK)")]
    RankLimit { rank: usize, limit: usize },
    /// String data is not in TFLite's layout, or does not fit it.
    #[error("bad string data: {0}")]
    BadStrings(&'static str),
    /// Quantization parameters do not suit each other or the tensor.
    #[error("bad quantization: {0}")]
    BadQuantization(String),
    /// No data type has this name.
    #[error("unknown data type {0:?}; the types are {names}", names = DType::ALL.map(DType::name).join(", "))]
    UnknownDType(String),
    /// No cast mode has this name.
    #[error("unknown cast mode {0:?}; the modes are default, saturate, wrap and checked")]
    UnknownCastMode(String),
    /// A file could not be opened or mapped.
    #[error("cannot read {}: {cause}", path.display())]
    Io { path: PathBuf, cause: std::io::Error },
    /// An environment variable holds something that is no limit.
    #[error("{name} is {text:?}: {cause}")]
    BadVariable { name: &'static str, text: String, cause: &'static str },
}

impl Error {
    /// Whether a limit was passed or memory ran out.
    #[doc(hidden)]
    pub fn is_limit(&self) -> bool {
        use Error::*;
        matches!(self, Allocation { .. } | OutOfMemory { .. } | MemoryLimit { .. } | RankLimit { .. })
    }
}
