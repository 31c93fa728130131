//! The choices for one conversation.

use tensorite::{Error, Result};

/// How a conversation replies. Sampling that is not set here is the file's, or else 0.7, 40 and 0.95.
///
/// ```
/// # use tensorite_chat::*;
/// let options = ChatOptions::default().system("Be brief.").max_tokens(20).temperature(0.8).top_k(50).top_p(0.9);
/// LanguageModel::load("tests/models/tiny.litertlm")?.conversation(options.seed(1).threads(2))?;
/// # Ok::<(), tensorite::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ChatOptions {
    /// Instructions that come before the first message.
    pub system: Option<String>,
    /// The most tokens in one reply. By default a reply may fill the context.
    pub max_tokens: Option<usize>,
    /// What divides the logits; 0 always takes the likeliest token.
    pub temperature: Option<f32>,
    /// How many of the likeliest tokens may be drawn; 0 is all.
    pub top_k: Option<usize>,
    /// Only the likeliest tokens that together have this probability may be drawn.
    pub top_p: Option<f32>,
    /// Makes the draws repeatable.
    pub seed: Option<u64>,
    /// The most threads to use; 0 is one per core.
    pub threads: usize,
}

macro_rules! setters {
    ($($field:ident: $type:ty),*) => {$(
        #[doc = concat!("Sets [`", stringify!($field), "`](field@Self::", stringify!($field), ").")]
        #[must_use]
        pub fn $field(mut self, $field: $type) -> ChatOptions {
            self.$field = $field.into();
            self
        }
    )*};
}

impl ChatOptions {
    setters!(max_tokens: usize, temperature: f32, top_k: usize, top_p: f32, seed: u64, threads: usize);

    /// Sets [`system`](field@Self::system).
    #[must_use]
    pub fn system(mut self, instructions: impl Into<String>) -> ChatOptions {
        self.system = Some(instructions.into());
        self
    }

    pub(crate) fn check(&self) -> Result<()> {
        match (self.temperature, self.top_p) {
            (Some(value), _) if !(0.0..f32::INFINITY).contains(&value) => {
                Err(Error::invalid(format_args!("the temperature must be 0 or more, but is {value}")))
            }
            (_, Some(value)) if !(0.0..=1.0).contains(&value) => {
                Err(Error::invalid(format_args!("top-p must be from 0 to 1, but is {value}")))
            }
            _ => Ok(()),
        }
    }
}
