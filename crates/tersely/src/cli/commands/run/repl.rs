//! Reads and runs a statement at a time, from a person or from a program.

use std::io::{self, BufRead, IsTerminal, Read};

use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
use tersely::acl::{Answer, Outcome, Runner, Task};
use tersely_message::internal::block_quote;
use tracing::{debug, warn};

use super::{Args, execute, print_plan};
use crate::cli::exit_status::{FAILURE, INTERRUPTED, SUCCESS, WAITING};
use crate::cli::failure::{Failure, Result};
use crate::cli::output;
use crate::cli::read_input::Input;
use crate::cli::read_lines::{Utf8Reader, utf8_reader};

const MAX_STATEMENT_BYTES: usize = 4 << 20;

/// A line that begins with one of these belongs to the statement above it.
const CONTINUATIONS: [&str; 6] = [".", "&&", "||", "then ", "else ", "do "];

pub(super) fn run(args: &Args, runner: &Runner) -> Result<u8> {
    if io::stdin().is_terminal() { run_on_terminal(args, runner) } else { run_piped(args, runner) }
}

fn is_unfinished(runner: &Runner, text: &str) -> bool {
    if text.len() > MAX_STATEMENT_BYTES {
        return false;
    }
    let problems = runner.check(text);
    problems.iter().any(|problem| problem.code() == "cut-off" && problem.place().is_some())
}

fn is_exit(text: &str) -> bool {
    matches!(text.trim(), "exit" | "quit")
}

/// Like a shell it goes on after a failure, though not after an alert, and ends with the last statement's status.
fn run_piped(args: &Args, runner: &Runner) -> Result<u8> {
    let mut stdin = utf8_reader("stdin", Box::new(io::stdin()), MAX_STATEMENT_BYTES)?;
    let mut status = SUCCESS;
    let mut lines_read = 0;

    loop {
        let bytes = read_statement(&mut stdin, runner)
            .map_err(|error| Failure::unreadable("stdin", &error))?;
        if bytes.is_empty() {
            break;
        }
        let input = Input::from_bytes("stdin".into(), Some(lines_read), bytes)?;
        if is_exit(&input.text) {
            break;
        }
        lines_read += input.text.lines().count();
        if has_only_comments(&input.text) {
            continue;
        }

        let ending = run_statement(args, runner, &input);
        status = ending.status;
        if ending.is_alert || matches!(status, WAITING | INTERRUPTED) {
            break;
        }
    }

    if status == WAITING && !stdin.buffer().trim_ascii().is_empty() {
        output::note(&format!(
            "What follows line {lines_read} is not run, also after `resume`. `tersely run -f -` makes one run of all lines."
        ));
    }
    Ok(status)
}

/// Reads lines until they make a whole statement. Empty at the end of the input.
fn read_statement(stdin: &mut Utf8Reader, runner: &Runner) -> io::Result<Vec<u8>> {
    let max_line_bytes = MAX_STATEMENT_BYTES as u64 + 1;
    let mut bytes = Vec::new();
    while stdin.by_ref().take(max_line_bytes).read_until(b'\n', &mut bytes)? > 0 {
        // Only what has arrived is looked at, as the writer may be waiting for this statement's output.
        let next_line = stdin.buffer().trim_ascii_start();
        let is_continued =
            CONTINUATIONS.iter().any(|start| next_line.starts_with(start.as_bytes()));

        if !is_continued && !is_unfinished(runner, &String::from_utf8_lossy(&bytes)) {
            break;
        }
    }
    Ok(bytes)
}

fn has_only_comments(text: &str) -> bool {
    text.split(['\n', '\r']).map(str::trim).all(|line| line.is_empty() || line.starts_with('#'))
}

/// How a piped statement ended.
struct Ending {
    status: u8,
    is_alert: bool,
}

/// Runs or plans a statement, and prints its outcome or its failure.
fn run_statement(args: &Args, runner: &Runner, input: &Input) -> Ending {
    let mut is_alert = false;
    let printed = if args.dry_run {
        print_plan(args, runner, input)
    } else {
        match execute(runner, input) {
            Ok(outcome) => {
                is_alert = matches!(outcome, Outcome::Alerted(_));
                args.options.print_outcome(&outcome)
            }
            Err(failure) => Err(failure),
        }
    };

    match printed {
        Ok(status) => Ending { status, is_alert },
        Err(failure) => {
            failure.report();
            Ending { status: FAILURE, is_alert }
        }
    }
}

fn run_on_terminal(args: &Args, runner: &Runner) -> Result<u8> {
    let mut editor = DefaultEditor::new()
        .map_err(|error| Failure::new(format!("can't use the terminal: {error}")))?;
    output::note(&format!(
        "ACL in {}. ACL.list() shows the methods, and Ctrl-D ends.",
        runner.root().display()
    ));

    while let Some(statement) = edit_statement(&mut editor, runner) {
        if let Err(error) = editor.add_history_entry(statement.trim_end()) {
            debug!(%error, "can't add to the editor's history");
        }

        let input = Input::from_text("acl", &statement)?;
        let printed = if args.dry_run {
            print_plan(args, runner, &input)
        } else {
            run_with_person(args, runner, &input, &mut editor)
        };
        if let Err(failure) = printed {
            failure.report();
        }
    }
    Ok(SUCCESS)
}

/// Has the person type lines until they make a whole statement. `None` when the person is done.
fn edit_statement(editor: &mut DefaultEditor, runner: &Runner) -> Option<String> {
    let mut statement = String::new();
    loop {
        let prompt = if statement.is_empty() { "acl> " } else { "...> " };
        match editor.readline(prompt) {
            Ok(line) if is_exit(&line) => return None,
            Ok(line) => {
                statement.push_str(&line);
                statement.push('\n');
            }
            // As in a shell, Ctrl-C drops what has been typed.
            Err(ReadlineError::Interrupted) => statement.clear(),
            Err(ReadlineError::Eof) => return None,
            Err(error) => {
                warn!(%error, "can't read from the terminal");
                return None;
            }
        }

        if statement.trim().is_empty() {
            statement.clear();
        } else if !is_unfinished(runner, &statement) {
            return Some(statement);
        }
    }
}

/// Runs a statement, and asks the person how each task went.
fn run_with_person(
    args: &Args,
    runner: &Runner,
    input: &Input,
    editor: &mut DefaultEditor,
) -> Result<u8> {
    let mut outcome = input.apply(|text| runner.run(text))?;

    while let Outcome::Waiting(tasks) = &outcome {
        let task = &tasks[0];
        let choices = print_task(task)?;

        // With no reply, or any other one, the task waits for `tersely resume`.
        let Ok(line) = editor.readline(choices) else { break };
        let reply = line.trim();
        let (choice, text) = reply.split_once(' ').unwrap_or((reply, ""));
        outcome = match choice {
            "ok" => runner.resume(&task.id, Answer::ok(text))?,
            "fail" => runner.resume(&task.id, Answer::failed(text))?,
            "answer" => runner.answer_question(&task.id, text)?,
            _ => break,
        };
    }
    args.options.print_outcome(&outcome)
}

/// Prints a task or its agent's question, and gives the prompt with the person's choices.
fn print_task(task: &Task) -> Result<&'static str> {
    if let Some(question) = &task.question {
        output::data(&block_quote("The agent waits for you:", [], question))?;
        return Ok("answer TEXT, ok [RESULT], fail [WHY], or later> ");
    }
    output::data(&task.prompt)?;
    Ok("ok [RESULT], fail [WHY], or later> ")
}
