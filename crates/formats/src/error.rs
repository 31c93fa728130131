//! What can go wrong with a tensor file.

use std::fmt;

/// The result of reading or writing a tensor file.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a tensor file could not be read or written. The message names the file and the tensor.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    message: String,
    io: Option<std::io::ErrorKind>,
    is_limit: bool,
}

impl Error {
    /// An error with this message.
    pub fn new(message: impl fmt::Display) -> Error {
        Error { message: message.to_string(), io: None, is_limit: false }
    }

    /// An error for a file that is past a limit.
    pub(crate) fn limit(message: impl fmt::Display) -> Error {
        Error { is_limit: true, ..Error::new(message) }
    }

    /// Whether a limit was passed or memory ran out.
    pub fn is_limit(&self) -> bool {
        self.is_limit
    }

    /// Puts a place, such as a file or a tensor, before the message.
    pub fn within(self, place: impl fmt::Display) -> Error {
        Error { message: format!("{place}: {}", self.message), ..self }
    }

    /// The system's reason, if it was the system that refused.
    pub fn io_kind(&self) -> Option<std::io::ErrorKind> {
        self.io
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Error {
        match error.kind() {
            std::io::ErrorKind::UnexpectedEof => Error::new("the file ends too soon; was it fully downloaded?"),
            kind => Error { io: Some(kind), ..Error::new(error) },
        }
    }
}

impl From<tensorite_buffer::Error> for Error {
    fn from(error: tensorite_buffer::Error) -> Error {
        Error { is_limit: error.is_limit(), ..Error::new(error) }
    }
}

/// Returns an [`Error`] with a formatted message.
macro_rules! bail {
    ($($message:tt)*) => {
        return Err($crate::Error::new(format_args!($($message)*)))
    };
}
pub(crate) use bail;
