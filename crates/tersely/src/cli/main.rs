//! The `tersely` command: reads its arguments and runs one of `commands`.

mod batch;
mod commands;
mod failure;
mod files;
mod frames;
mod input;
mod lines;
mod options;
mod out_dir;
mod output;
mod reading;
mod report;
mod settings;
mod stats;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use commands::{
    attest, audience, bench, check, codebook, context, count, decode, encode, expand, pack, prompt,
    unpack, vocab,
};

// clap lists commands in one block, so the grouping by task is written out.
const HELP: &str = "\
{about}

{usage-heading} {usage}

Pack data:
  pack      Pack JSON or JSON Lines into fewer tokens, or a stream into its changes
  unpack    Get the JSON back from packed text, exactly
  context   Build one block of context from data and text files
  codebook  Learn the templates and names of your traffic once

Read and write agents' commands (AIL) and notes (A2AL):
  decode    Turn a message into its JSON form
  encode    Write a message from its JSON form, or in the other dialect
  check     Report every problem in messages
  expand    Render messages as plain English
  prompt    Print the system prompt that teaches a model a language

Work with notes:
  audience  Say whether to write A2AL or Markdown
  vocab     List, search, check and grow the vocabulary
  attest    Verify a thread in which two agents commit before a witness

Measure:
  count     Count the tokens of a text, offline
  bench     Show what packing saves on a folder of JSON files

Options:
{options}

Examples:
  tersely pack --stats issues.json
  kubectl get pods -o json | tersely pack --legend
  tersely pack issues.json | tersely unpack --pretty
  echo 'A->B:DO:task:build' | tersely decode
  tersely check inbox/

`tersely COMMAND --help` says more. Exit status: 0 success, 1 bad input or failure, 2 usage.";

/// Tersely says the same to a language model in fewer tokens, and loses nothing.
#[derive(Parser)]
#[command(name = "tersely", version, help_template = HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Pack(pack::Args),
    Unpack(unpack::Args),
    Context(context::Args),
    Codebook(codebook::Args),
    Decode(decode::Args),
    Encode(encode::Args),
    Check(check::Args),
    Expand(expand::Args),
    Prompt(prompt::Args),
    Audience(audience::Args),
    Vocab(vocab::Args),
    Attest(attest::Args),
    Count(count::Args),
    Bench(bench::Args),
}

fn main() -> ExitCode {
    let result = match Cli::parse().command {
        Command::Pack(args) => pack::run(args),
        Command::Unpack(args) => unpack::run(args),
        Command::Context(args) => context::run(args),
        Command::Codebook(args) => codebook::run(args),
        Command::Decode(args) => decode::run(args),
        Command::Encode(args) => encode::run(args),
        Command::Check(args) => check::run(args),
        Command::Expand(args) => expand::run(args),
        Command::Prompt(args) => prompt::run(args),
        Command::Audience(args) => audience::run(args),
        Command::Vocab(args) => vocab::run(args),
        Command::Attest(args) => attest::run(args),
        Command::Count(args) => count::run(args),
        Command::Bench(args) => bench::run(args),
    };
    result.map_or_else(|failure| failure.report(), |()| ExitCode::SUCCESS)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn the_flags_of_every_command_are_consistent() {
        super::Cli::command().debug_assert();
    }

    #[test]
    fn the_help_lists_every_command() {
        for command in super::Cli::command().get_subcommands() {
            assert!(super::HELP.contains(&format!("\n  {} ", command.get_name())));
        }
    }
}
