//! The error that every layer above the buffers reports.

use std::fmt::{self, Display, Write};

/// The result of anything that can fail.
///
/// ```
/// # use tensorite_graph::*;
/// let outcome: Result<()> = Err(Error::invalid("no such axis"));
/// assert!(outcome.is_err());
/// ```
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The broad cause of an [`Error`], for programs that react to it.
///
/// ```
/// # use tensorite_graph::*;
/// assert_eq!(Error::from(std::io::Error::other("disk full")).kind(), ErrorKind::Io);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A file, argument, shape, type or value is wrong.
    Invalid,
    /// The request is sound, but Tensorite cannot carry it out.
    Unsupported,
    /// A stated limit was passed, or memory ran out.
    Limit,
    /// The run was cancelled.
    Cancelled,
    /// The tensor was disposed.
    Disposed,
    /// The system could not read or write a file.
    Io,
    /// A recipe needs data that exists only at run time. The runtime handles this; users never see it.
    #[doc(hidden)]
    Deferred,
}

/// What went wrong, and in which file, op or tensor.
///
/// ```
/// # use tensorite_graph::*;
/// assert_eq!(Error::invalid("no such axis").to_string(), "no such axis");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<(ErrorKind, String)>);

impl Error {
    /// An error of any kind.
    ///
    /// ```
    /// # use tensorite_graph::*;
    /// assert_eq!(Error::new(ErrorKind::Limit, "too large").kind(), ErrorKind::Limit);
    /// ```
    pub fn new(kind: ErrorKind, message: impl Display) -> Error {
        Error(Box::new((kind, clipped(message))))
    }

    /// An error of kind [`ErrorKind::Invalid`].
    ///
    /// ```
    /// # use tensorite_graph::*;
    /// assert_eq!(Error::invalid("no such axis").kind(), ErrorKind::Invalid);
    /// ```
    pub fn invalid(message: impl Display) -> Error {
        Error::new(ErrorKind::Invalid, message)
    }

    /// An error of kind [`ErrorKind::Unsupported`].
    ///
    /// ```
    /// # use tensorite_graph::*;
    /// assert_eq!(Error::unsupported("no such op").kind(), ErrorKind::Unsupported);
    /// ```
    pub fn unsupported(message: impl Display) -> Error {
        Error::new(ErrorKind::Unsupported, message)
    }

    #[doc(hidden)]
    pub fn deferred() -> Error {
        Error::new(ErrorKind::Deferred, "this value is not known until the model runs")
    }

    /// The broad cause.
    ///
    /// ```
    /// # use tensorite_graph::*;
    /// assert_eq!(Error::invalid("no such axis").within("op 3").kind(), ErrorKind::Invalid);
    /// ```
    pub fn kind(&self) -> ErrorKind {
        self.0.0
    }

    /// The same error, with the place where it arose put in front.
    ///
    /// ```
    /// # use tensorite_graph::*;
    /// assert_eq!(Error::invalid("no such axis").within("op 3").to_string(), "op 3: no such axis");
    /// ```
    #[must_use]
    pub fn within(self, place: impl Display) -> Error {
        Error(Box::new((self.kind(), format!("{}: {self}", clipped(place)))))
    }
}

/// The start of some text. A message may quote a list or a name from a file, which can be of any length.
fn clipped(text: impl Display) -> String {
    struct Start(String);
    impl Write for Start {
        fn write_str(&mut self, piece: &str) -> fmt::Result {
            const MOST_BYTES: usize = 16 << 10;
            let end = piece.floor_char_boundary(MOST_BYTES - self.0.len());
            self.0 += &piece[..end];
            if end == piece.len() { Ok(()) } else { Err(fmt::Error) }
        }
    }
    let mut start = Start(String::new());
    if write!(start, "{text}").is_ok() { start.0 } else { start.0 + "..." }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.1)
    }
}

impl std::error::Error for Error {}

impl From<tensorite_buffer::Error> for Error {
    fn from(error: tensorite_buffer::Error) -> Error {
        let kind = match error {
            tensorite_buffer::Error::Io { .. } => ErrorKind::Io,
            _ if error.is_limit() => ErrorKind::Limit,
            _ => ErrorKind::Invalid,
        };
        Error::new(kind, error)
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Error {
        Error::new(ErrorKind::Io, error)
    }
}

/// Returns an [`ErrorKind::Invalid`] error with a formatted message.
#[macro_export]
macro_rules! bail {
    ($($message:tt)+) => {
        return Err($crate::Error::invalid(format_args!($($message)+)))
    };
}

/// Returns an [`ErrorKind::Invalid`] error with a formatted message unless a condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => $crate::bail!($($message)+),
        }
    };
}
