//! `tersely send --a2a`

use std::fmt::Display;
use std::io::IsTerminal;
use std::time::Duration;

use tersely::a2al::Note;
use tersely::{Dialect, Value};
use tersely_message::internal::{Payload, as_body};
use tersely_pack::internal::printable;
use tersely_serve::a2a::client::{Answer, Outgoing, Peer};
use tersely_system::http;

use crate::cli::failure::{Failure, Result};
use crate::cli::flag_values::duration;
use crate::cli::model_options::key_from_env;
use crate::cli::read_input::Input;
use crate::cli::{exit_status, output};

const DEFAULT_WAIT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
#[command(next_help_heading = "An agent outside the bus")]
#[group(id = "outside", requires = "a2a")]
pub(super) struct Args {
    /// Send to the A2A 1.0 agent whose card is at or under this URL, and print its answer. --thread is the contextId
    #[arg(long, value_name = "URL", conflicts_with = "reply_to")]
    pub(super) a2a: Option<String>,

    /// Put the message inside a data part, in place of a text part
    #[arg(long)]
    data: bool,

    /// The variable that holds a bearer token for that agent
    #[arg(long, value_name = "VARIABLE")]
    bearer_env: Option<String>,

    /// Continue this A2A task. Without TEXT, only wait for it to finish
    #[arg(long, value_name = "ID")]
    task: Option<String>,

    /// Wait this long for the task, and then exit with 3 [default: 60]
    #[arg(long, value_name = "SECS", value_parser = duration)]
    wait: Option<Duration>,
}

/// What to ask of the agent.
enum Request<'a> {
    Send(Outgoing),
    WaitFor { task: &'a str },
}

pub(super) async fn run(url: &str, args: &super::Args) -> Result<u8> {
    let url = http::url(url).map_err(Failure::usage)?;
    let token = args.outside.bearer_env.as_deref().map(key_from_env).transpose()?;
    let wait = args.outside.wait.unwrap_or(DEFAULT_WAIT);

    // The message is read first, so that a mistake in it costs no request.
    let request = match &args.outside.task {
        Some(task) if args.text.is_none() => Request::WaitFor { task },
        _ => Request::Send(outgoing(args)?),
    };

    let peer = Peer::find(&url, token).await.map_err(peer_failure)?;
    let answer = match request {
        Request::Send(outgoing) => peer.send(outgoing, wait).await.map_err(peer_failure)?,
        Request::WaitFor { task } => peer.resume(task, wait).await.map_err(peer_failure)?,
    };

    print_answer(&answer, args.json)?;
    report_state(&answer)
}

/// The cause may quote the peer, whose words must not control the terminal.
fn peer_failure(cause: impl Display) -> Failure {
    Failure::new(printable(&cause.to_string()))
}

fn outgoing(args: &super::Args) -> Result<Outgoing> {
    // `--thread` alone makes no note, as it is also the contextId of any message.
    let is_note = args.header.fields().iter().any(|(key, _)| *key != "thread");
    if is_note {
        args.check_header()?;
    } else if args.from.is_some() || !args.to.is_empty() {
        return Err(Failure::usage(
            "with --a2a, --from and --to are for a note, which also needs --topic",
        ));
    }

    let input = args.input()?;
    let payload = if is_note { Payload::Note(note(args, &input)?) } else { read_payload(&input)? };
    let dialect = dialect_of(&payload);
    if args.outside.data && dialect.is_none() {
        return Err(input
            .refuse("a data part holds AIL or A2AL, and this is neither")
            .with_hint("to make a note of it, give --from, --to and --topic"));
    }

    let context = args.header.thread.as_deref().or(thread_of(&payload)).map(String::from);
    Ok(Outgoing {
        text: text_of(payload),
        dialect,
        is_data: args.outside.data,
        id: args.key.clone(),
        context,
        task: args.outside.task.clone(),
    })
}

fn dialect_of(payload: &Payload) -> Option<Dialect> {
    match payload {
        Payload::Command(_) => Some(Dialect::Ail),
        Payload::Note(_) => Some(Dialect::A2al),
        Payload::Words(_) => None,
    }
}

fn thread_of(payload: &Payload) -> Option<&str> {
    match payload {
        Payload::Command(message) => message.get("thread").and_then(Value::as_str),
        Payload::Note(note) => note.get("thread"),
        Payload::Words(_) => None,
    }
}

fn text_of(payload: Payload) -> String {
    match payload {
        Payload::Command(message) => message.to_string(),
        Payload::Note(note) => note.to_string(),
        Payload::Words(words) => words,
    }
}

/// An agent outside may know neither dialect, so a text that is in neither is sent as it is.
fn read_payload(input: &Input) -> Result<Payload> {
    let words = match input.apply(|text| Payload::in_text(text, None))? {
        Payload::Words(words) => words,
        message => return Ok(message),
    };

    // This was meant as a note, so its fault is reported.
    if words.trim_start().starts_with("from=") {
        return input.apply(str::parse).map(Payload::Note);
    }

    match Payload::in_json_form(&words) {
        Ok(message) => Ok(message),
        Err(problem) => {
            // It may be the agent's own JSON, or a message with a mistake in it.
            if words.trim_start().starts_with('{') {
                let cause = printable(problem.message());
                output::note(&format!("This is read as plain text, not as a message: {cause}."));
            }
            Ok(Payload::Words(as_body(&words)))
        }
    }
}

/// There is no bus to write the header, so the route and the date are added here.
fn note(args: &super::Args, input: &Input) -> Result<Note> {
    let mut fields = Vec::new();
    if let Some(from) = &args.from {
        fields.push(("from", from.clone()));
    }
    fields.push(("to", args.to.join(", ")));
    fields.push(("date", jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%MZ").to_string()));
    fields.extend(args.header.fields());

    Note::new(fields, as_body(&input.text)).map_err(Failure::from_flag)
}

fn print_answer(answer: &Answer, is_json: bool) -> Result<()> {
    if is_json {
        return output::json(answer);
    }

    let text = answer.texts.join("\n");
    if text.is_empty() {
        return Ok(());
    }
    // A program gets the exact text, but a peer's words must not control a terminal.
    if !std::io::stdout().is_terminal() {
        return output::data(&text);
    }
    let lines: Vec<_> = text.lines().map(printable).collect();
    output::data(&lines.join("\n"))
}

/// Says how to go on with a task that is still open, and gives the exit status.
fn report_state(answer: &Answer) -> Result<u8> {
    // An agent that answers with a plain message has no task, and counts as completed.
    let task = printable(answer.task.as_deref().unwrap_or_default());
    let state = answer.state.as_str();
    let next_step = match state {
        "completed" => return Ok(exit_status::SUCCESS),
        "submitted" | "working" => "to keep waiting, run this again with no TEXT and",
        "input-required" | "auth-required" => "send what it needs with",
        _ => return Err(Failure::new(format!("task {task} has ended as {state}"))),
    };

    if let Some(cause) = &answer.trouble {
        output::note(&format!("Asking after the task failed: {}", printable(cause)));
    }
    output::note(&format!("Task {task} is {state}; {next_step} --task {task}"));
    Ok(exit_status::WAITING)
}
