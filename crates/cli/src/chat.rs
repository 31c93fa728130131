//! `tensorite chat`.

use std::io::{self, BufRead, IsTerminal, Read, Write};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, bail};
use clap::Args;
use serde_json::json;
use tensorite_chat::{ChatOptions, Conversation, Finish, LanguageModel};

use crate::args::{LoadArgs, Usage};
use crate::terminal::{self, tell};
use crate::watchdog::guard;

/// The exit status that shells give for Ctrl-C.
const INTERRUPTED: i32 = 130;
const MOST_INPUT_BYTES: u64 = 64 << 20;

#[derive(Args)]
pub struct ChatArgs {
    /// A .litertlm file, or a language model's .task bundle
    model: PathBuf,
    /// Gives one answer to this, and leaves standard input unread [default: standard input, if that is not a terminal]
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Instructions that come before the first message
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    system: Option<String>,
    /// The most tokens in a reply [default: as many as the context holds]
    #[arg(long, value_name = "N")]
    max_tokens: Option<usize>,
    /// How freely tokens are drawn; 0 always takes the likeliest [default: the file's, or 0.7]
    #[arg(long, value_name = "T", value_parser = |text: &str| within(text, f32::MAX, "expected a number from 0 up"))]
    temperature: Option<f32>,
    /// Draws from this many of the likeliest tokens; 0 is all [default: the file's, or 40]
    #[arg(long, value_name = "K")]
    top_k: Option<usize>,
    /// Draws from the likeliest tokens that together have this probability [default: the file's, or 0.95]
    #[arg(long, value_name = "P", value_parser = |text: &str| within(text, 1.0, "expected a number from 0 to 1"))]
    top_p: Option<f32>,
    /// Makes the draws repeatable
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The most threads to use; 0 is one per core
    #[arg(long, value_name = "N", default_value_t = 0)]
    threads: usize,
    /// Prints each reply as one JSON object, with its rates
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    loading: LoadArgs,
}

fn within(text: &str, most: f32, expected: &'static str) -> Result<f32, &'static str> {
    text.trim().parse().ok().filter(|number| (0.0..=most).contains(number)).ok_or(expected)
}

static IS_REPLYING: AtomicBool = AtomicBool::new(false);

pub fn chat(args: &ChatArgs, out: &mut dyn Write) -> Result<()> {
    let prompt = match &args.prompt {
        None if !io::stdin().is_terminal() => Some(read_prompt()?),
        given => given.clone(),
    };
    if prompt.as_ref().is_some_and(|prompt| prompt.trim().is_empty()) {
        bail!(Usage("the prompt is empty; give it with --prompt or on standard input".into()));
    }
    let mut options = ChatOptions::default().threads(args.threads);
    (options.system, options.max_tokens, options.seed) = (args.system.clone(), args.max_tokens, args.seed);
    (options.temperature, options.top_k, options.top_p) = (args.temperature, args.top_k, args.top_p);
    let open = || Ok(LanguageModel::load_with(&args.model, &args.loading.for_models())?.conversation(options)?);
    let mut chat = guard(args.loading.timeout(), open)?;
    let canceller = chat.canceller();
    ctrlc::set_handler(
        move || if IS_REPLYING.load(Relaxed) { canceller.cancel() } else { std::process::exit(INTERRUPTED) },
    )?;
    let Some(prompt) = prompt else { return converse(&mut chat, args.json, out) };
    answer(&mut chat, &prompt, args.json, out)?;
    if chat.statistics().finish == Some(Finish::Cancelled) {
        std::process::exit(INTERRUPTED);
    }
    Ok(())
}

fn read_prompt() -> Result<String> {
    let mut bytes = Vec::new();
    if io::stdin().take(MOST_INPUT_BYTES + 1).read_to_end(&mut bytes)? as u64 > MOST_INPUT_BYTES {
        bail!("standard input is past the limit of {MOST_INPUT_BYTES} bytes");
    }
    let text = tensorite::io::decode_text(&bytes).context("standard input")?;
    Ok(text.replace("\r\n", "\n").trim_end_matches('\n').into())
}

fn converse(chat: &mut Conversation, as_json: bool, out: &mut dyn Write) -> Result<()> {
    let end = if cfg!(windows) { "Ctrl-Z and Enter" } else { "Ctrl-D" };
    tell("note", format_args!("Ctrl-C stops a reply, /reset starts again, and {end} ends"));
    loop {
        let mut line = Vec::new();
        _ = write!(io::stderr(), "> ");
        if io::stdin().lock().read_until(b'\n', &mut line)? == 0 {
            _ = writeln!(io::stderr());
            return Ok(());
        }
        match String::from_utf8_lossy(&line).trim() {
            "" => {}
            "/reset" => chat.reset(),
            message => match answer(chat, message, as_json, out) {
                Err(error) if error.is::<tensorite::Error>() => {
                    tell("error", format_args!("{error}; /reset starts again"))
                }
                outcome => outcome?,
            },
        }
    }
}

fn answer(chat: &mut Conversation, message: &str, as_json: bool, out: &mut dyn Write) -> Result<()> {
    let (mut text, mut reply) = (String::new(), chat.send(message)?);
    IS_REPLYING.store(true, Relaxed);
    let outcome = reply.try_for_each(|piece| -> Result<()> {
        let piece = piece?;
        text += &piece;
        Ok(if as_json { Ok(()) } else { terminal::stream(out, &piece) }?)
    });
    IS_REPLYING.store(false, Relaxed);
    outcome?;
    let figures = chat.statistics();
    if as_json {
        let object = json!({
            "text": text, "finish": figures.finish.map(|finish| finish.to_string()),
            "prompt_tokens": figures.prompt_tokens, "reply_tokens": figures.reply_tokens,
            "prefill_tokens_per_second": figures.prefill_tokens_per_second(),
            "decode_tokens_per_second": figures.decode_tokens_per_second(),
        });
        terminal::json(out, &object)?;
    } else if !text.ends_with('\n') {
        writeln!(out)?;
    }
    if figures.finish == Some(Finish::Context) {
        tell("note", format_args!("the reply was cut short, since the context of {} tokens is full", chat.context()));
    }
    Ok(out.flush()?)
}
