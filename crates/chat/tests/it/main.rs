//! Tiny exported models, against their float originals and their tokenizers' own libraries.

mod conversations;
mod files;
mod originals;

use tensorite_chat::{ChatOptions, Conversation, LanguageModel};

const MODELS: [&str; 2] = ["tiny", "tiny_gemma"];

fn path(name: &str) -> String {
    format!("tests/models/{name}.litertlm")
}

fn load(name: &str) -> LanguageModel {
    LanguageModel::load(path(name)).unwrap()
}

fn greedy(most: usize) -> ChatOptions {
    ChatOptions::default().temperature(0.0).max_tokens(most).threads(1)
}

fn ask(chat: &mut Conversation, message: &str) -> String {
    chat.send(message).unwrap().collect::<Result<_, _>>().unwrap()
}
