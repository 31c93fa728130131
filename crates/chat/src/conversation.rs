//! Turns of messages and replies, over one cache.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use tensorite::{Error, ErrorKind, Result};

use crate::decoder::Decoder;
use crate::model::past_context;
use crate::sampler::Sampler;
use crate::template::{Message, Role};
use crate::text::TextStream;
use crate::{ChatOptions, LanguageModel};

/// A message with more bytes than this for each position of the context is refused without being tokenized.
const MOST_BYTES_PER_TOKEN: usize = 256;

/// A history of messages, and the cache that spares reading them again at each turn.
///
/// ```
/// # use tensorite_chat::*;
/// # let model = LanguageModel::load("tests/models/tiny.litertlm")?;
/// let mut chat = model.conversation(ChatOptions::default().max_tokens(4))?;
/// let first: String = chat.send("Hello")?.collect::<Result<_, _>>()?;
/// chat.send("Go on")?.count();
/// assert!(chat.statistics().prefilled_tokens < chat.statistics().prompt_tokens - 1);
/// chat.reset();
/// # Ok::<(), tensorite::Error>(())
/// ```
pub struct Conversation {
    model: LanguageModel,
    decoder: Decoder,
    sampler: Sampler,
    options: ChatOptions,
    /// The last is the reply that is being written, if one is.
    messages: Vec<Message>,
    turn: Option<Turn>,
    statistics: Statistics,
    canceller: Canceller,
}

/// A reply in progress.
struct Turn {
    /// What the cache has yet to be brought up to.
    prompt: Option<Vec<u32>>,
    /// The token to read next, and whether it is the reply's own.
    token: u32,
    has_begun: bool,
    stream: TextStream,
}

/// Why a reply ended.
///
/// ```
/// # use tensorite_chat::*;
/// assert_eq!(Finish::MaxTokens.to_string(), "max_tokens");
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Finish {
    /// The model gave a stop token.
    Stop,
    /// It reached [`ChatOptions::max_tokens`].
    MaxTokens,
    /// The context is full.
    Context,
    /// A [`Canceller`] or a reset stopped it.
    Cancelled,
}

/// Figures of the last reply. The times leave out loading and planning, and include sampling.
///
/// ```
/// # use tensorite_chat::*;
/// # let model = LanguageModel::load("tests/models/tiny.litertlm")?;
/// let mut chat = model.conversation(ChatOptions::default().max_tokens(3).temperature(0.0))?;
/// chat.send("Hello")?.count();
/// assert_eq!((chat.statistics().reply_tokens, chat.statistics().finish), (3, Some(Finish::MaxTokens)));
/// assert!(chat.statistics().decode_tokens_per_second() > 0.0);
/// # Ok::<(), tensorite::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct Statistics {
    /// The tokens of the whole conversation before the reply.
    pub prompt_tokens: usize,
    /// Those of them that were not in the cache, but for the last, which decoding reads.
    pub prefilled_tokens: usize,
    /// The tokens that were drawn, a stop token included.
    pub reply_tokens: usize,
    /// How long prefilling took.
    pub prefill_time: Duration,
    /// How long the reply's tokens took.
    pub decode_time: Duration,
    /// `None` while the reply goes on, or if it failed.
    pub finish: Option<Finish>,
}

impl Statistics {
    /// The rate of prefilling; 0 if there was none.
    pub fn prefill_tokens_per_second(&self) -> f64 {
        self.prefilled_tokens as f64 / self.prefill_time.as_secs_f64().max(1e-9)
    }

    /// The rate of decoding; 0 if there was none.
    pub fn decode_tokens_per_second(&self) -> f64 {
        self.reply_tokens as f64 / self.decode_time.as_secs_f64().max(1e-9)
    }
}

/// Ends a conversation's reply from another thread.
///
/// ```
/// # use tensorite_chat::*;
/// # let model = LanguageModel::load("tests/models/tiny.litertlm")?;
/// let mut chat = model.conversation(ChatOptions::default())?;
/// let canceller = chat.canceller();
/// let reply = chat.send("Hello")?;
/// canceller.cancel();
/// assert_eq!(reply.count(), 0);
/// # Ok::<(), tensorite::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Canceller(Arc<AtomicBool>, tensorite::Canceller);

impl Canceller {
    /// Ends the reply in progress, if any, before the model's next op. What it has said stays in the conversation.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
        self.1.cancel();
    }
}

/// The pieces of a reply, each computed when it is asked for. See [`Conversation`] for an example.
#[derive(Debug)]
#[must_use = "nothing is computed until the pieces are read"]
pub struct Reply<'a>(&'a mut Conversation);

impl Iterator for Reply<'_> {
    type Item = Result<String>;

    fn next(&mut self) -> Option<Result<String>> {
        let chat = &mut *self.0;
        while let Some(mut turn) = chat.turn.take() {
            let (mut piece, finish) = match chat.step(&mut turn) {
                Err(error) if error.kind() == ErrorKind::Cancelled => (String::new(), Some(Finish::Cancelled)),
                Err(error) => return Some(Err(error.within(chat.model.0.path.display()))),
                Ok(outcome) => outcome,
            };
            chat.statistics.finish = finish;
            match finish {
                Some(_) => piece += &turn.stream.finish(),
                None => chat.turn = Some(turn),
            }
            if let Some(reply) = chat.messages.last_mut().filter(|_| !piece.is_empty()) {
                reply.text += &piece;
                return Some(Ok(piece));
            }
        }
        None
    }
}

impl Conversation {
    pub(crate) fn new(model: LanguageModel, decoder: Decoder, options: ChatOptions) -> Conversation {
        let (sampler, canceller) =
            (Sampler::new(&options, &model.0.metadata), Canceller(Arc::default(), decoder.canceller()));
        let (messages, turn, statistics) = Default::default();
        let mut conversation = Conversation { model, decoder, sampler, options, messages, turn, statistics, canceller };
        conversation.reset();
        conversation
    }

    /// Adds a message, and gives the reply. A reply that was not read to its end stays as far as it got.
    ///
    /// If the conversation would not fit the context, that is an error and nothing is added.
    pub fn send(&mut self, message: &str) -> Result<Reply<'_>> {
        let context = self.context();
        if message.len() / MOST_BYTES_PER_TOKEN > context {
            let refusal =
                format!("the message has {} bytes, but the model's context holds {context} tokens", message.len());
            return Err(Error::new(ErrorKind::Limit, refusal));
        }
        self.messages.push(Message { role: Role::User, text: message.into() });
        let prompt = self.model.prompt(&self.messages).and_then(|prompt| match prompt.len() {
            0 => Err(Error::invalid("the message is empty, and the model has no start token")),
            len if len > context => Err(past_context("the conversation would have", len, context)),
            _ => Ok(prompt),
        });
        let mut prompt = prompt.inspect_err(|_| _ = self.messages.pop())?;
        self.messages.push(Message { role: Role::Assistant, text: String::new() });
        self.statistics = Statistics { prompt_tokens: prompt.len(), ..Statistics::default() };
        self.canceller.0.store(false, Relaxed);
        let token = prompt.pop().unwrap_or_default();
        self.turn = Some(Turn { prompt: Some(prompt), token, has_begun: false, stream: TextStream::default() });
        Ok(self.reply())
    }

    /// What is left of the last reply.
    pub fn reply(&mut self) -> Reply<'_> {
        Reply(self)
    }

    /// Draws one token, and gives the text that it releases.
    fn step(&mut self, turn: &mut Turn) -> Result<(String, Option<Finish>)> {
        let (parts, statistics) = (&*self.model.0, &mut self.statistics);
        let is_last = |count: usize| self.options.max_tokens.is_some_and(|most| count >= most);
        if self.canceller.0.load(Relaxed) {
            return Ok((String::new(), Some(Finish::Cancelled)));
        } else if is_last(statistics.reply_tokens) {
            return Ok((String::new(), Some(Finish::MaxTokens)));
        }
        let started = Instant::now();
        if let Some(prompt) = turn.prompt.take() {
            statistics.prefilled_tokens = self.decoder.prefill(&prompt, &self.canceller.0)?;
            statistics.prefill_time = started.elapsed();
            return Ok((String::new(), None));
        }
        let Some(logits) = self.decoder.decode(turn.token)? else { return Ok((String::new(), Some(Finish::Context))) };
        let previous = std::mem::replace(&mut turn.has_begun, true).then_some(turn.token);
        turn.token = self.sampler.draw(logits)?;
        let (piece, has_stopped) = match parts.stop_tokens.contains(&turn.token) {
            true => (String::new(), true),
            false => turn.stream.push(&parts.tokenizer.bytes_after(previous, turn.token), &parts.stop_texts),
        };
        statistics.reply_tokens += 1;
        statistics.decode_time += started.elapsed();
        Ok((piece, has_stopped.then_some(Finish::Stop)))
    }

    /// Forgets every message but the system's.
    pub fn reset(&mut self) {
        self.messages =
            self.options.system.iter().map(|text| Message { role: Role::System, text: text.clone() }).collect();
        if self.turn.take().is_some() {
            self.statistics.finish = Some(Finish::Cancelled);
        }
    }

    /// The most tokens in the whole conversation.
    pub fn context(&self) -> usize {
        self.decoder.context()
    }

    /// Figures of the last reply, as far as it has got.
    pub fn statistics(&self) -> Statistics {
        self.statistics
    }

    /// A handle that ends replies from another thread.
    pub fn canceller(&self) -> Canceller {
        self.canceller.clone()
    }
}

impl fmt::Display for Finish {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Finish::Stop => "stop",
            Finish::MaxTokens => "max_tokens",
            Finish::Context => "context",
            Finish::Cancelled => "cancelled",
        })
    }
}

impl fmt::Debug for Conversation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Conversation")
            .field("model", &self.model)
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}
