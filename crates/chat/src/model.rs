//! A loaded language model, with all that turns messages into its tokens.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tensorite::{Bundle, Error, LoadOptions, Model, Result, Section, SectionKind};

use crate::decoder::{Decoder, EMBEDDERS};
use crate::metadata::{Metadata, Tokens};
use crate::template::{Message, Template, markup};
use crate::tokenizer::Tokenizer;
use crate::{ChatOptions, Conversation};

const MOST_METADATA_BYTES: u64 = 4 << 20;

/// A model with its tokenizer, chat template and stop tokens. It never changes, and is cheap to clone.
///
/// ```
/// # use tensorite_chat::*;
/// let model = LanguageModel::load("tests/models/tiny.litertlm")?;
/// assert_eq!(model.detokenize(&model.tokenize("Hello, café")?), "Hello, café");
/// # Ok::<(), tensorite::Error>(())
/// ```
#[derive(Clone)]
pub struct LanguageModel(pub(crate) Arc<Parts>);

pub(crate) struct Parts {
    pub path: PathBuf,
    pub metadata: Metadata,
    pub tokenizer: Tokenizer,
    template: Template,
    start: Vec<u32>,
    pub stop_tokens: Vec<u32>,
    pub stop_texts: Vec<String>,
    model: Model,
    embedders: [Option<Model>; 2],
}

/// The bytes of the first section of a kind.
fn read(bundle: &mut Bundle, kind: SectionKind, most_bytes: u64) -> Result<Option<Vec<u8>>> {
    match bundle.sections().iter().find(|section| section.kind == kind).cloned() {
        Some(section) if section.range.end - section.range.start > most_bytes => Err(Error::new(
            tensorite::ErrorKind::Limit,
            format_args!("its {kind:?} section is past the limit of {most_bytes} bytes"),
        )),
        section => section.map(|section| bundle.read(&section)).transpose(),
    }
}

fn text_parts(bundle: &mut Bundle) -> Result<(Metadata, Tokenizer)> {
    let own = read(bundle, SectionKind::LlmMetadata, MOST_METADATA_BYTES)?;
    let (metadata, spells_bytes) = match (own, read(bundle, SectionKind::TaskMetadata, MOST_METADATA_BYTES)?) {
        (Some(bytes), _) => (Metadata::of_litertlm(&bytes)?, false),
        (_, Some(bytes)) => Metadata::of_task(&bytes)?,
        _ => return Err(Error::invalid("it has no metadata, which would say where a reply stops")),
    };
    let most = crate::tokenizer::MOST_BYTES;
    let tokenizer =
        match (read(bundle, SectionKind::HuggingFaceTokenizer, most)?, read(bundle, SectionKind::SentencePiece, most)?)
        {
            (Some(bytes), _) => Tokenizer::hugging_face(&bytes, &markup(&metadata))?,
            (_, Some(bytes)) => Tokenizer::sentencepiece(&bytes, &markup(&metadata), spells_bytes)?,
            _ => return Err(Error::invalid("it has no tokenizer")),
        };
    Ok((metadata, tokenizer))
}

fn ids_and_text(tokens: &Tokens, tokenizer: &Tokenizer) -> Result<(Vec<u32>, String)> {
    let Some(list) = &tokens.ids else { return Ok((tokenizer.encode(&tokens.text)?, tokens.text.clone())) };
    let ids: Vec<_> = list.ids.iter().filter_map(|&id| u32::try_from(id).ok()).collect();
    let text = String::from_utf8_lossy(&tokenizer.decode(&ids, true)).into_owned();
    Ok((ids, text))
}

impl LanguageModel {
    /// Loads a .litertlm file or a .task bundle. Of one with images or sound, it takes the part for text.
    pub fn load(path: impl AsRef<Path>) -> Result<LanguageModel> {
        LanguageModel::load_with(path, &LoadOptions::default())
    }

    /// [`LanguageModel::load`] with limits or custom ops.
    ///
    /// ```
    /// # use tensorite_chat::*;
    /// LanguageModel::load_with("tests/models/tiny.litertlm", &tensorite::LoadOptions::default())?;
    /// # Ok::<(), tensorite::Error>(())
    /// ```
    pub fn load_with(path: impl AsRef<Path>, options: &LoadOptions) -> Result<LanguageModel> {
        let path = path.as_ref();
        let locate = |error: Error| error.within(path.display());
        // A bundle for pictures or sound has only files that are named as models.
        let is_for_text = |section: &Section| section.kind != SectionKind::Other && !section.name.ends_with(".tflite");
        let has_text = |bundle: &Bundle| bundle.sections().iter().any(is_for_text);
        let Some(mut bundle) = Bundle::open(path, options)?.filter(has_text) else {
            let cause = if path.is_dir() { "it is a folder" } else { "it has no tokenizer" };
            let refusal = format!("{cause}; a conversation needs a .litertlm file or a language model's .task bundle");
            return Err(locate(Error::invalid(refusal)));
        };
        let (metadata, tokenizer) = text_parts(&mut bundle).map_err(locate)?;
        let (start, start_text) =
            ids_and_text(&metadata.start.clone().unwrap_or_default(), &tokenizer).map_err(locate)?;
        let (mut stop_tokens, mut stop_texts, mut end_text) = (Vec::new(), Vec::new(), None);
        for stop in &metadata.stops {
            let (ids, text) = ids_and_text(stop, &tokenizer).map_err(locate)?;
            // Exporters list a control token again with each mark that might come before it, which is part of the reply.
            match (&ids[..], tokenizer.control_in(&text)) {
                (&[id], _) | (_, Some(id)) => stop_tokens.push(id),
                _ => stop_texts.extend(Some(text.clone()).filter(|text| !text.is_empty())),
            }
            end_text.get_or_insert(text);
        }
        let template = Template::new(&metadata, [start_text, end_text.unwrap_or_default()]).map_err(locate)?;

        let (model, mut embedders) = (bundle.main_model()?, [None, None]);
        for ((input, name), embedder) in EMBEDDERS.into_iter().zip(&mut embedders) {
            let is_needed = model.signature("decode").map_err(locate)?.input(input).is_ok();
            let section = bundle.sections().iter().find(|section| is_needed && section.name == name).cloned();
            *embedder = section.map(|section| bundle.model(&section)).transpose()?;
        }
        let path = path.into();
        Ok(LanguageModel(Arc::new(Parts {
            path,
            metadata,
            tokenizer,
            template,
            start,
            stop_tokens,
            stop_texts,
            model,
            embedders,
        })))
    }

    /// Starts a conversation, and plans the model for it. Conversations share the weights, and may run at once.
    pub fn conversation(&self, options: ChatOptions) -> Result<Conversation> {
        options.check()?;
        Ok(Conversation::new(self.clone(), self.decoder(options.threads)?, options))
    }

    fn decoder(&self, threads: usize) -> Result<Decoder> {
        let Parts { model, embedders, metadata, path, .. } = &*self.0;
        let stated = usize::try_from(metadata.most_tokens).ok();
        Decoder::new(model, embedders, stated, threads).map_err(|error| error.within(path.display()))
    }

    /// The tokens of a user's text. None of them is a control token, whatever the text spells.
    pub fn tokenize(&self, text: &str) -> Result<Vec<u32>> {
        self.0.tokenizer.encode(&self.0.tokenizer.defuse(text))
    }

    /// The text of some tokens, control tokens included.
    pub fn detokenize(&self, tokens: &[u32]) -> String {
        String::from_utf8_lossy(&self.0.tokenizer.decode(tokens, true)).into_owned()
    }

    /// The logits that follow each of `tokens` from position `first` on. It shows how far the model is from its original.
    ///
    /// ```
    /// # use tensorite_chat::*;
    /// let logits = LanguageModel::load("tests/models/tiny.litertlm")?.logits(&[1, 50, 60, 70], 2)?;
    /// assert_eq!(logits.len(), 2);
    /// # Ok::<(), tensorite::Error>(())
    /// ```
    pub fn logits(&self, tokens: &[u32], first: usize) -> Result<Vec<Vec<f32>>> {
        let (mut decoder, (prompt, forced)) = (self.decoder(0)?, tokens.split_at(first.min(tokens.len())));
        if tokens.len() > decoder.context() {
            return Err(past_context("there are", tokens.len(), decoder.context()));
        }
        decoder.prefill(prompt, &false.into())?;
        forced.iter().map(|&token| Ok(decoder.decode(token)?.unwrap_or_default().to_vec())).collect()
    }

    /// The tokens that ask for the reply to the last message.
    pub(crate) fn prompt(&self, messages: &[Message]) -> Result<Vec<u32>> {
        let Parts { tokenizer, template, start, path, .. } = &*self.0;
        let defuse = |message: &Message| Message { role: message.role, text: tokenizer.defuse(&message.text) };
        let text = template.render(&messages.iter().map(defuse).collect::<Vec<_>>());
        let tokens = text.and_then(|text| tokenizer.encode(&text)).map_err(|error| error.within(path.display()))?;
        Ok(if tokens.starts_with(start) { tokens } else { [&start[..], &tokens].concat() })
    }
}

pub(crate) fn past_context(subject: &str, tokens: usize, context: usize) -> Error {
    Error::new(
        tensorite::ErrorKind::Limit,
        format_args!("{subject} {tokens} tokens, but the model's context holds {context}"),
    )
}

impl fmt::Debug for LanguageModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("LanguageModel").field(&self.0.path).finish()
    }
}
