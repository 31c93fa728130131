//! The `tensorite` command. It exits with 0, with 1 for a bad model or input, and with 2 for bad usage.

#![forbid(unsafe_code)]

mod args;
mod bench;
#[cfg(feature = "chat")]
mod chat;
mod convert;
mod gpu;
mod inputs;
mod inspect;
#[cfg(feature = "media")]
mod media;
mod memory;
mod outputs;
mod report;
mod run;
mod runner;
mod sources;
mod statistics;
mod terminal;
mod watchdog;

use std::io::{self, Write};
use std::process::ExitCode;

use args::{Cli, Command, Usage};
use clap::Parser;
use tensorite::Limits;
use tensorite::io::Budget;

fn execute(command: Command) -> anyhow::Result<()> {
    Limits::from_env().map_err(|error| Usage(error.to_string()))?;
    let mut out = io::stdout().lock();
    match command {
        // A model decides the sizes of the inputs that are made for it, and of the reports on its outputs.
        Command::Run(args) => {
            outputs::check_paths(&args)?;
            Budget::new(args.model.limits.max_memory).within(|| run::run(&args, &mut out))
        }
        Command::Bench(args) => Budget::new(args.model.limits.max_memory).within(|| bench::bench(&args, &mut out)),
        #[cfg(feature = "chat")]
        Command::Chat(args) => chat::chat(&args, &mut out),
        Command::Inspect(args) => inspect::inspect(&args, &mut out),
        Command::Convert(args) => convert::convert(&args),
    }?;
    Ok(out.flush()?)
}

fn main() -> ExitCode {
    let Err(error) = execute(Cli::parse().command) else { return ExitCode::SUCCESS };
    // A reader such as `head` has all that it wants.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    terminal::tell("error", format_args!("{error:#}"));
    ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
}
