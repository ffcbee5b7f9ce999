//! The `tersely` command: reads its arguments and runs one of `commands`.
// Doc comments here are help text for a terminal, where `<GROUP>` and a URL stand as they are.
#![allow(rustdoc::bare_urls, rustdoc::invalid_html_tags)]

mod acting_agent;
mod batch;
mod commands;
mod connect;
mod exit_status;
mod failure;
mod find_files;
mod flag_values;
mod gateway_options;
mod ledger_options;
mod listen;
mod logging;
mod model_options;
mod options;
mod out_dir;
mod output;
mod pack_stats;
mod problem_report;
mod read_input;
mod read_lines;
mod read_message;
mod rewrite_options;
mod runtime;
mod settings;
mod show_letter;
mod show_team;
mod stream_frames;
mod workflow_options;

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{CommandFactory, Parser, Subcommand};
use tracing::debug;

use commands::{
    ack, agent, attest, audience, audit, bench, check, codebook, completions, context, count, dead,
    decode, demo, doctor, encode, eval, expand, gateway, hook, inbox, install, launch, log, mcp,
    pack, prompt, prune, recv, release, reserve, resume, run, send, serve, shrink, stats, status,
    tasks, tell, tools, uninstall, unpack, vocab,
};

use failure::Result;
use runtime::block_on;

// clap lists commands in one block, so the grouping by task is written out.
const HELP: &str = "\
{about}

{usage-heading} {usage}

Cut a coding agent's bill:
  audit      Show what Tersely would have saved, from the transcripts on your disk
  launch     Run Claude Code, Codex, Gemini CLI, OpenCode or Copilot CLI through a gateway
  stats      Show what was saved, in tokens and in money

Pack data:
  pack       Pack JSON, YAML, CSV or a tool's output into fewer tokens
  unpack     Get the data back from packed text
  context    Build one block of context from data and text files
  codebook   Learn the templates and names of your traffic once

Work inside coding agents (MCP):
  install    Set up Claude Code, Codex, Cursor or Gemini CLI
  uninstall  Undo `install`, and keep what you have changed since
  doctor     Test the setup, and say how to fix each problem
  mcp        Serve the bus and ACL as tools; `mcp wrap` packs another server's results
  hook       Tell Claude Code of new mail and of reserved paths

Call model APIs:
  shrink     Rewrite the tool results of a request into fewer tokens
  gateway    Shrink the requests of any client that can set a base URL
  tools      Print tool definitions that let a model send messages

Read and write agents' commands (AIL) and notes (A2AL):
  decode     Turn a message into its JSON form
  encode     Write a message from its JSON form, or in the other dialect
  check      Report every problem in messages and workflows
  expand     Render messages as plain English
  prompt     Print the system prompt that teaches a model a language

Work with notes:
  audience   Say whether to write A2AL or Markdown
  vocab      List, search, check and grow the vocabulary
  attest     Verify a thread in which two agents commit before a witness

Deliver messages on the bus:
  agent      Add, list and remove agents, issue tokens, or run a model as an agent
  send       Send a command or a note, and print its id
  recv       Print an agent's mail, or wait for some
  ack        Acknowledge messages, so that they aren't delivered again
  log        Search and follow the messages on the bus
  dead       List and replay messages that expired or kept failing
  prune      Remove old messages
  inbox      Bridge the bus and AGENT/inbox folders
  serve      Serve the bus over HTTP and A2A, with a page for people
  demo       Watch three agents run a pipeline

Run a team of agents:
  status     Show the agents, and everything that is waiting
  tasks      List the tasks, with who holds each
  tell       Send a note from you to an agent
  reserve    Reserve paths for an agent, or check a commit against the reservations
  release    End an agent's reservations

Run workflows (ACL):
  run        Run a workflow, and hand what needs judgement to an agent
  resume     Continue a run that is waiting for a task's result

Measure:
  count      Count the tokens of a text, offline
  bench      Show what Tersely saves on a folder of JSON, requests and tool output
  eval       Measure whether a model reads your data as well when it is packed

Set up your shell:
  completions  Print the script that completes commands and flags

Options:
{options}

Examples:
  tersely audit
  tersely launch claude
  tersely pack --stats issues.json
  kubectl get pods -o json | tersely pack --legend
  tersely pack issues.json | tersely unpack --pretty
  tersely install claude --wrap github
  echo 'A->B:DO:task:build' | tersely decode
  tersely check inbox/
  tersely send --from builder --to planner --topic login 'T-7 done; CI green'

`tersely COMMAND --help` says more. Exit status: 0 success, 1 bad input or failure, 2 usage,
3 waiting for an agent.";

/// Tersely says the same to a language model in fewer tokens, and loses nothing.
#[derive(Parser)]
#[command(name = "tersely", version, help_template = HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,

    /// Log what happens to stderr; twice for more. TERSELY_LOG sets a level too, such as `debug`
    #[arg(short, long, global = true, action = clap::ArgAction::Count, display_order = 1000)]
    verbose: u8,
}

#[derive(Subcommand)]
enum Command {
    Audit(audit::Args),
    Launch(launch::Args),
    Pack(pack::Args),
    Unpack(unpack::Args),
    Context(context::Args),
    Codebook(codebook::Args),
    Install(install::Args),
    Uninstall(uninstall::Args),
    Doctor(doctor::Args),
    Mcp(Box<mcp::Args>),
    Hook(hook::Args),
    Shrink(shrink::Args),
    Gateway(gateway::Args),
    Tools(tools::Args),
    Decode(decode::Args),
    Encode(encode::Args),
    Check(check::Args),
    Expand(expand::Args),
    Prompt(prompt::Args),
    Audience(audience::Args),
    Vocab(vocab::Args),
    Attest(attest::Args),
    Agent(agent::Args),
    Send(Box<send::Args>),
    Recv(recv::Args),
    Ack(ack::Args),
    Log(log::Args),
    Dead(dead::Args),
    Prune(prune::Args),
    Inbox(inbox::Args),
    Serve(serve::Args),
    Demo(demo::Args),
    Status(status::Args),
    Tasks(tasks::Args),
    Tell(tell::Args),
    Reserve(reserve::Args),
    Release(release::Args),
    Run(run::Args),
    Resume(resume::Args),
    Stats(stats::Args),
    Count(count::Args),
    Bench(bench::Args),
    Eval(Box<eval::Args>),
    Completions(completions::Args),
}

/// The definitions of all commands and flags, from which the manual's reference is generated.
pub fn definition() -> clap::Command {
    Cli::command()
}

/// Runs the command, and gives its exit status. `program` starts it, if that isn't this process's own file.
pub fn run(arguments: Vec<OsString>, program: Option<PathBuf>) -> u8 {
    if let Some(program) = program {
        tersely_hosts::entry::set_program(program);
    }

    let cli = Cli::parse_from(arguments);
    if let Err(failure) = logging::start(cli.verbose) {
        let status = failure.report();
        // Claude Code takes status 2 from a hook as an order to stop what it is doing.
        return if matches!(cli.command, Command::Hook(_)) { exit_status::FAILURE } else { status };
    }
    logging::log_project_root();

    // A failure's text may quote the input, so the log gets only the status.
    let status = dispatch(cli.command).unwrap_or_else(|failure| failure.report());
    debug!(status, "exiting");
    status
}

/// Runs one command, and gives its exit status.
fn dispatch(command: Command) -> Result<u8> {
    match command {
        // These choose their own status, such as 3 while an agent has yet to answer.
        Command::Hook(args) => return hook::run(args),
        Command::Launch(args) => return launch::run(args),
        Command::Send(args) => return send::run(*args),
        Command::Run(args) => return run::run(args),
        Command::Resume(args) => return resume::run(args),

        Command::Audit(args) => audit::run(args)?,
        Command::Pack(args) => pack::run(args)?,
        Command::Unpack(args) => unpack::run(args)?,
        Command::Context(args) => context::run(args)?,
        Command::Codebook(args) => codebook::run(args)?,
        Command::Install(args) => block_on(install::run(args))?,
        Command::Uninstall(args) => uninstall::run(args)?,
        Command::Doctor(args) => doctor::run(args)?,
        Command::Mcp(args) => mcp::run(*args)?,
        Command::Shrink(args) => shrink::run(args)?,
        Command::Gateway(args) => gateway::run(args)?,
        Command::Tools(args) => tools::run(args)?,
        Command::Decode(args) => decode::run(args)?,
        Command::Encode(args) => encode::run(args)?,
        Command::Check(args) => check::run(args)?,
        Command::Expand(args) => expand::run(args)?,
        Command::Prompt(args) => prompt::run(args)?,
        Command::Audience(args) => audience::run(args)?,
        Command::Vocab(args) => vocab::run(args)?,
        Command::Attest(args) => attest::run(args)?,
        Command::Agent(args) => block_on(agent::run(args))?,
        Command::Recv(args) => block_on(recv::run(args))?,
        Command::Ack(args) => block_on(ack::run(args))?,
        Command::Log(args) => block_on(log::run(args))?,
        Command::Dead(args) => block_on(dead::run(args))?,
        Command::Prune(args) => block_on(prune::run(args))?,
        Command::Inbox(args) => block_on(inbox::run(args))?,
        Command::Serve(args) => serve::run(args)?,
        Command::Demo(args) => block_on(demo::run(args))?,
        Command::Status(args) => block_on(status::run(args))?,
        Command::Tasks(args) => block_on(tasks::run(args))?,
        Command::Tell(args) => block_on(tell::run(args))?,
        Command::Reserve(args) => block_on(reserve::run(args))?,
        Command::Release(args) => block_on(release::run(args))?,
        Command::Stats(args) => stats::run(args)?,
        Command::Count(args) => count::run(args)?,
        Command::Bench(args) => bench::run(args)?,
        Command::Completions(args) => completions::run(&args, Cli::command())?,
        Command::Eval(args) => block_on(eval::run(*args))?,
    }
    Ok(exit_status::SUCCESS)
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
