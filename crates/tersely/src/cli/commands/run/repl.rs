//! Reads and runs a statement at a time, from a person or from a program.

use std::io::{self, BufRead, IsTerminal, Read};

use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use tersely::acl::{Answer, Outcome, Runner};
use tersely_message::internal::block_quote;

use super::{Args, attempt, run_one};
use crate::cli::failure::{Failure, Result};
use crate::cli::output;
use crate::cli::read_input::{Input, unreadable};
use crate::cli::read_lines::{Source, as_utf8};
use crate::cli::workflow_options::{INTERRUPTED, WAITING};

const LONGEST: u64 = 4 << 20;

pub(super) fn converse(args: &Args, runner: &Runner) -> Result<u8> {
    if io::stdin().is_terminal() { with_person(args, runner) } else { with_program(args, runner) }
}

fn is_unfinished(runner: &Runner, text: &str) -> bool {
    text.len() as u64 <= LONGEST
        && runner
            .check(text)
            .iter()
            .any(|problem| problem.code() == "cut-off" && problem.place().is_some())
}

fn is_farewell(text: &str) -> bool {
    matches!(text.trim(), "exit" | "quit")
}

fn reported(status: Result<u8>) -> u8 {
    status.unwrap_or_else(|failure| {
        failure.report();
        1
    })
}

/// Like a shell it goes on after a failure, though not after an alert, and ends with the last statement's status.
fn with_program(args: &Args, runner: &Runner) -> Result<u8> {
    let (mut stdin, mut status, mut lines) =
        (as_utf8("stdin", Box::new(io::stdin()), LONGEST as usize)?, 0, 0);
    while !matches!(status, WAITING | INTERRUPTED) {
        let bytes = statement(&mut stdin, runner).map_err(|error| unreadable("stdin", &error))?;
        let is_end = bytes.is_empty();
        let input = Input::from_bytes("stdin".into(), Some(lines), bytes)?;
        if is_end || is_farewell(&input.text) {
            break;
        }
        lines += input.text.lines().count();
        let mut filled =
            input.text.split(['\n', '\r']).map(str::trim).filter(|line| !line.is_empty());
        if filled.all(|line| line.starts_with('#')) {
            continue;
        }
        let outcome = attempt(args, runner, &input);
        let is_alerted = matches!(outcome, Ok(Some(Outcome::Alerted(_))));
        status =
            reported(outcome.and_then(|outcome| {
                outcome.map_or(Ok(0), |outcome| args.options.conclude(&outcome))
            }));
        if is_alerted {
            break;
        }
    }
    if status == WAITING && !stdin.buffer().trim_ascii().is_empty() {
        output::note(&format!(
            "What follows line {lines} is not run, also after `resume`. `tersely run -f -` makes one run of all lines."
        ));
    }
    Ok(status)
}

/// It never waits for a line to see whether that goes on with `.catch`, as its writer may be waiting too.
fn statement(stdin: &mut Source, runner: &Runner) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    while stdin.by_ref().take(LONGEST + 1).read_until(b'\n', &mut bytes)? > 0 {
        let goes_on = [".", "&&", "||", "then ", "else ", "do "]
            .iter()
            .any(|start| stdin.buffer().trim_ascii_start().starts_with(start.as_bytes()));
        if !goes_on && !is_unfinished(runner, &String::from_utf8_lossy(&bytes)) {
            break;
        }
    }
    Ok(bytes)
}

fn with_person(args: &Args, runner: &Runner) -> Result<u8> {
    let mut editor = DefaultEditor::new()
        .map_err(|error| Failure::new(format!("can't use the terminal: {error}")))?;
    output::note(&format!(
        "ACL in {}. ACL.list() shows the methods, and Ctrl-D ends.",
        runner.root().display()
    ));
    let mut text = String::new();
    loop {
        match editor.readline(if text.is_empty() { "acl> " } else { "...> " }) {
            Ok(line) if !is_farewell(&line) => text += &(line + "\n"),
            Err(ReadlineError::Interrupted) => text.clear(),
            _ => return Ok(0),
        }
        if text.trim().is_empty() {
            text.clear();
        } else if !is_unfinished(runner, &text) {
            _ = editor.add_history_entry(text.trim_end());
            let input = Input::from_bytes("acl".into(), None, std::mem::take(&mut text).into())?;
            reported(if args.dry_run {
                run_one(args, runner, &input)
            } else {
                with_answers(args, runner, &input, &mut editor)
            });
        }
    }
}

/// Runs a statement, and asks the person how each task went.
fn with_answers(
    args: &Args,
    runner: &Runner,
    input: &Input,
    editor: &mut DefaultEditor,
) -> Result<u8> {
    let mut outcome = input.apply(|text| runner.run(text))?;
    while let Outcome::Waiting(tasks) = &outcome {
        let task = &tasks[0];
        let choices = match &task.question {
            Some(question) => {
                output::data(&block_quote("The agent waits for you:", [], question))?;
                "answer TEXT, ok [RESULT], fail [WHY], or later> "
            }
            None => {
                output::data(&task.prompt)?;
                "ok [RESULT], fail [WHY], or later> "
            }
        };

        let Ok(line) = editor.readline(choices) else { break };
        outcome = match line.trim().split_once(' ').unwrap_or((line.trim(), "")) {
            ("ok", text) => runner.resume(&task.id, Answer::ok(text))?,
            ("fail", text) => runner.resume(&task.id, Answer::failed(text))?,
            ("answer", text) => runner.answer_question(&task.id, text)?,
            _ => break,
        };
    }
    args.options.conclude(&outcome)
}
