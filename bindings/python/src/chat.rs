//! The native base of `tensorite.chat`.

use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use tensorite::Buffer;
use tensorite_chat::{Canceller, ChatOptions, Conversation, LanguageModel};

use crate::arrays;
use crate::error::OrRaise;
use crate::gate::{lock, released};
use crate::interrupt::{aimed_at, hears_interrupts, listening};

#[pyclass(frozen, module = "tensorite._native")]
pub struct BaseLanguageModel(LanguageModel);

#[pymethods]
impl BaseLanguageModel {
    #[new]
    fn new(py: Python<'_>, path: PathBuf, device: Option<&str>) -> PyResult<BaseLanguageModel> {
        released(py, || LanguageModel::load_with(path, &crate::model::on(device)?)).map(BaseLanguageModel).or_raise()
    }

    fn tokenize(&self, py: Python<'_>, text: &str) -> PyResult<Vec<u32>> {
        released(py, || self.0.tokenize(text)).or_raise()
    }

    fn detokenize(&self, tokens: Vec<u32>) -> String {
        self.0.detokenize(&tokens)
    }

    fn logits<'py>(&self, py: Python<'py>, tokens: Vec<u32>, first: usize) -> PyResult<Bound<'py, PyAny>> {
        let rows = released(py, || self.0.logits(&tokens, first)).or_raise()?;
        arrays::view(py, &Buffer::from_vec(rows.concat()), &[rows.len(), rows.first().map_or(0, Vec::len)], false)
    }
}

#[pyclass(frozen, module = "tensorite._native")]
pub struct BaseConversation {
    /// With the number of its turn, so that the reader of an earlier reply gets no part of a later one.
    state: Mutex<(Conversation, u64)>,
    canceller: Canceller,
    #[pyo3(get)]
    context: usize,
}

/// The temperature, top-k, top-p and seed.
type Sampling = (Option<f32>, Option<usize>, Option<f32>, Option<u64>);

#[pymethods]
impl BaseConversation {
    #[new]
    fn new(
        model: &Bound<'_, BaseLanguageModel>,
        system: Option<String>,
        max_tokens: Option<usize>,
        sampling: Sampling,
        threads: usize,
    ) -> PyResult<BaseConversation> {
        let (mut options, py, model) = (ChatOptions::default().threads(threads), model.py(), &model.get().0);
        (options.system, options.max_tokens) = (system, max_tokens);
        (options.temperature, options.top_k, options.top_p, options.seed) = sampling;
        let chat = released(py, || model.conversation(options)).or_raise()?;
        Ok(BaseConversation { canceller: chat.canceller(), context: chat.context(), state: Mutex::new((chat, 0)) })
    }

    /// Gives the turn's number.
    fn send(&self, py: Python<'_>, message: &str) -> PyResult<u64> {
        let send = || {
            let (chat, turn) = &mut *lock(&self.state);
            _ = chat.send(message)?;
            *turn += 1;
            Ok::<_, tensorite::Error>(*turn)
        };
        released(py, send).map_err(|error| PyValueError::new_err(error.to_string()))
    }

    fn next_piece(&self, py: Python<'_>, turn: u64) -> PyResult<Option<String>> {
        let next = |hears: bool| match &mut *lock(&self.state) {
            (_, present) if *present != turn => Ok(None),
            (chat, _) if hears => aimed_at(&|| self.canceller.cancel(), || chat.reply().next().transpose()),
            (chat, _) => chat.reply().next().transpose(),
        };
        if hears_interrupts(py)? { listening(py, || next(true))? } else { released(py, || next(false)) }.or_raise()
    }

    fn reset(&self, py: Python<'_>) {
        released(py, || lock(&self.state).0.reset());
    }

    fn cancel(&self) {
        self.canceller.cancel();
    }

    /// The fields of `chat.Statistics`.
    fn statistics(&self, py: Python<'_>) -> (usize, usize, f64, f64, Option<String>) {
        let it = released(py, || lock(&self.state).0.statistics());
        let finish = it.finish.map(|finish| finish.to_string());
        (it.prompt_tokens, it.reply_tokens, it.prefill_tokens_per_second(), it.decode_tokens_per_second(), finish)
    }
}
