//! Language models. lib/chat.js checks the arguments, and calls a conversation only while no step of it is running.

use std::cell::RefCell;
use std::sync::{Arc, Mutex};

use napi::bindgen_prelude::AsyncTask;
use napi::{Env, Task};
use napi_derive::napi;
use tensorite_chat as chat;

use crate::error::thrown;
use crate::model::lock;

#[napi(object)]
pub struct ChatOptions {
    pub system: Option<String>,
    pub max_tokens: Option<f64>,
    pub temperature: Option<f64>,
    pub top_k: Option<f64>,
    pub top_p: Option<f64>,
    pub seed: Option<f64>,
    pub threads: Option<f64>,
}

#[napi(object)]
pub struct Statistics {
    pub prompt_tokens: f64,
    pub reply_tokens: f64,
    pub prefill_tokens_per_second: f64,
    pub decode_tokens_per_second: f64,
    pub finish: Option<String>,
}

#[napi(object)]
pub struct Progress {
    pub piece: Option<String>,
    pub statistics: Statistics,
}

#[napi]
pub struct LanguageModel(RefCell<Option<chat::LanguageModel>>);

#[napi]
impl LanguageModel {
    #[napi(constructor, catch_unwind)]
    pub fn new(path: String, device: Option<String>) -> napi::Result<LanguageModel> {
        let options = tensorite::LoadOptions::default().device_named(device.as_deref()).map_err(thrown)?;
        chat::LanguageModel::load_with(path, &options).map(|model| LanguageModel(Some(model).into())).map_err(thrown)
    }

    fn model(&self) -> napi::Result<chat::LanguageModel> {
        self.0.borrow().clone().ok_or_else(|| thrown("the model is disposed"))
    }

    #[napi(catch_unwind)]
    pub fn tokenize(&self, text: String) -> napi::Result<Vec<u32>> {
        self.model()?.tokenize(&text).map_err(thrown)
    }

    #[napi(catch_unwind)]
    pub fn detokenize(&self, tokens: Vec<u32>) -> napi::Result<String> {
        Ok(self.model()?.detokenize(&tokens))
    }

    #[napi(catch_unwind)]
    pub fn conversation(&self, given: ChatOptions) -> napi::Result<Conversation> {
        let mut options = chat::ChatOptions::default().threads(given.threads.unwrap_or(0.0) as usize);
        (options.system, options.seed) = (given.system, given.seed.map(|seed| seed as u64));
        [options.max_tokens, options.top_k] = [given.max_tokens, given.top_k].map(|it| it.map(|it| it as usize));
        [options.temperature, options.top_p] = [given.temperature, given.top_p].map(|it| it.map(|it| it as f32));
        let chat = self.model()?.conversation(options).map_err(thrown)?;
        let (context, canceller) = (chat.context() as f64, chat.canceller());
        Ok(Conversation { context, canceller, slot: Slot(Arc::new(Mutex::new(Some(chat)))) })
    }

    #[napi(catch_unwind)]
    pub fn dispose(&self) {
        self.0.take();
    }
}

/// Empty once the conversation is disposed. As a task, it computes the reply's next piece.
#[derive(Clone)]
pub struct Slot(Arc<Mutex<Option<chat::Conversation>>>);

impl Slot {
    fn with<T>(&self, work: impl FnOnce(&mut chat::Conversation) -> tensorite::Result<T>) -> napi::Result<T> {
        work(lock(&self.0).as_mut().ok_or_else(|| thrown("the conversation is disposed"))?).map_err(thrown)
    }
}

impl Task for Slot {
    type Output = (Option<String>, chat::Statistics);
    type JsValue = Progress;

    fn compute(&mut self) -> napi::Result<Self::Output> {
        self.with(|chat| Ok((chat.reply().next().transpose()?, chat.statistics())))
    }

    fn resolve(&mut self, _: Env, (piece, figures): Self::Output) -> napi::Result<Progress> {
        let statistics = Statistics {
            prompt_tokens: figures.prompt_tokens as f64,
            reply_tokens: figures.reply_tokens as f64,
            prefill_tokens_per_second: figures.prefill_tokens_per_second(),
            decode_tokens_per_second: figures.decode_tokens_per_second(),
            finish: figures.finish.map(|finish| finish.to_string()),
        };
        Ok(Progress { piece, statistics })
    }
}

#[napi]
pub struct Conversation {
    #[napi(readonly)]
    pub context: f64,
    slot: Slot,
    canceller: chat::Canceller,
}

#[napi]
impl Conversation {
    #[napi(catch_unwind)]
    pub fn send(&self, message: String) -> napi::Result<()> {
        self.slot.with(|chat| chat.send(&message).map(drop))
    }

    #[napi(catch_unwind, js_name = "next")]
    pub fn next_piece(&self) -> AsyncTask<Slot> {
        AsyncTask::new(self.slot.clone())
    }

    #[napi(catch_unwind)]
    pub fn reset(&self) -> napi::Result<()> {
        self.slot.with(|chat| {
            chat.reset();
            Ok(())
        })
    }

    #[napi(catch_unwind)]
    pub fn cancel(&self) {
        self.canceller.cancel();
    }

    #[napi(catch_unwind)]
    pub fn dispose(&self) {
        lock(&self.slot.0).take();
    }
}
