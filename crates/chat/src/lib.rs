//! Conversations with language models in .litertlm files and .task bundles.
//!
//! A [`LanguageModel`] is loaded once and shared. Each [`Conversation`] has its own history and cache:
//!
//! ```
//! use tensorite_chat::{ChatOptions, LanguageModel};
//!
//! let model = LanguageModel::load("tests/models/tiny.litertlm")?;
//! let mut chat = model.conversation(ChatOptions::default().max_tokens(8))?;
//! for piece in chat.send("Hello")? {
//!     print!("{}", piece?);
//! }
//! # Ok::<(), tensorite::Error>(())
//! ```

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod conversation;
mod decoder;
mod metadata;
mod model;
mod options;
mod sampler;
mod template;
mod text;
mod tokenizer;

pub use conversation::{Canceller, Conversation, Finish, Reply, Statistics};
pub use model::LanguageModel;
pub use options::ChatOptions;

#[cfg(doctest)]
#[doc = include_str!("../../../docs/chat.md")]
struct Manual;
