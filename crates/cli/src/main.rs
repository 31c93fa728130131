//! The `tensorite` command. It exits with 0, with 1 for a bad model or input, and with 2 for bad usage.

#![forbid(unsafe_code)]

mod args;
mod bench;
#[cfg(feature = "chat")]
mod chat;
mod compare;
mod convert;
mod gpu;
mod inputs;
mod inspect;
mod memory;
mod outputs;
mod random;
mod report;
mod run;
mod runner;
mod source;
mod sources;
mod statistics;
mod targets;
mod terminal;
mod watchdog;

use std::io::{self, Write};
use std::process::ExitCode;

use args::{Cli, Command, FeedArgs, Usage};
use clap::{CommandFactory, Parser};
use tensorite::Limits;
use tensorite::io::Budget;

fn execute(command: Command) -> anyhow::Result<()> {
    Limits::from_env().map_err(|error| Usage(error.to_string()))?;
    let mut out = io::stdout().lock();
    // A model decides the sizes of the inputs that are made for it, and of the reports on its outputs.
    let budget = |feed: &FeedArgs| Budget::new(feed.loading.max_memory);
    match command {
        Command::Run(args) => budget(&args.feed).within(|| run::run(&args, &mut out)),
        Command::Bench(args) => budget(&args.feed).within(|| bench::bench(&args, &mut out)),
        Command::Compare(args) => budget(&args.feed).within(|| compare::compare(&args, &mut out)),
        #[cfg(feature = "chat")]
        Command::Chat(args) => chat::chat(&args, &mut out),
        Command::Inspect(args) => inspect::inspect(&args, &mut out),
        Command::Convert(args) => convert::convert(&args),
        Command::Completions { shell } => {
            // The generator panics if it cannot write.
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "tensorite", &mut script);
            Ok(out.write_all(&script)?)
        }
    }?;
    Ok(out.flush()?)
}

fn main() -> ExitCode {
    #[cfg(windows)]
    let words = wild::args_os();
    #[cfg(not(windows))]
    let words = std::env::args_os();
    let Err(error) = execute(Cli::parse_from(words).command) else { return ExitCode::SUCCESS };
    // A reader such as `head` has all that it wants.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    terminal::tell("error", format_args!("{error:#}"));
    ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
}
