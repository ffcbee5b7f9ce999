//! `tersely send --a2a`

use std::io::IsTerminal;
use std::time::Duration;

use tersely::a2al::Note;
use tersely::{Dialect, Value};
use tersely_message::internal::Payload;
use tersely_message::internal::as_body;
use tersely_pack::internal::printable;
use tersely_serve::a2a::client::{Answer, Outgoing, Peer};
use tersely_system::http;

use crate::cli::connect::duration;
use crate::cli::failure::{Failure, Result};
use crate::cli::model_options::key_in;
use crate::cli::output;
use crate::cli::read_input::Input;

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

    /// Go on with this task. With no TEXT, only wait for it
    #[arg(long, value_name = "ID")]
    task: Option<String>,

    /// Wait this long for the task, and then exit with 3 [default: 60]
    #[arg(long, value_name = "SECS", value_parser = duration)]
    wait: Option<Duration>,
}

pub(super) async fn run(url: &str, args: &super::Args) -> Result<u8> {
    let (outside, url) = (&args.outside, http::url(url).map_err(Failure::usage)?);
    let (token, wait) = (
        outside.bearer_env.as_deref().map(key_in).transpose()?,
        outside.wait.unwrap_or(Duration::from_secs(60)),
    );
    let resumed = outside.task.as_deref().filter(|_| args.text.is_none());
    let outgoing = resumed.is_none().then(|| outgoing(args)).transpose()?;
    let failed = |cause: String| Failure::new(printable(&cause));
    let peer = Peer::find(&url, token).await.map_err(failed)?;
    let answer = match outgoing {
        Some(outgoing) => peer.send(outgoing, wait).await,
        None => peer.resume(resumed.unwrap_or_default(), wait).await,
    };
    report(&answer.map_err(failed)?, args.json)
}

fn outgoing(args: &super::Args) -> Result<Outgoing> {
    let is_note = args.header.fields().iter().any(|(key, _)| *key != "thread");
    if is_note {
        args.check_header()?;
    } else if args.from.is_some() || !args.to.is_empty() {
        return Err(Failure::usage(
            "with --a2a, --from and --to are for a note, which also needs --topic",
        ));
    }
    let input = args.input()?;
    let payload = if is_note { Payload::Note(note(args, &input)?) } else { read(&input)? };
    let (dialect, thread, text) = match payload {
        Payload::Command(message) => (
            Some(Dialect::Ail),
            message.get("thread").and_then(Value::as_str).map(String::from),
            message.to_string(),
        ),
        Payload::Note(note) => {
            (Some(Dialect::A2al), note.get("thread").map(String::from), note.to_string())
        }
        Payload::Words(words) => (None, None, words),
    };
    if args.outside.data && dialect.is_none() {
        return Err(input
            .refuse("a data part holds AIL or A2AL, and this is neither")
            .with_hint("to make a note of it, give --from, --to and --topic"));
    }
    let context = args.header.thread.clone().or(thread);
    Ok(Outgoing {
        text,
        dialect,
        is_data: args.outside.data,
        id: args.key.clone(),
        context,
        task: args.outside.task.clone(),
    })
}

/// An agent outside may know neither dialect, so what is not in one goes as it is, unless it is a note with a fault.
fn read(input: &Input) -> Result<Payload> {
    match input.apply(|text| Payload::in_text(text, None))? {
        Payload::Words(words) if words.trim_start().starts_with("from=") => {
            input.apply(str::parse).map(Payload::Note)
        }
        Payload::Words(words) => Ok(Payload::in_json_form(&words).unwrap_or_else(|problem| {
            // It may be the agent's own JSON, or a message with a slip in it.
            if words.trim_start().starts_with('{') {
                let cause = printable(problem.message());
                output::note(&format!("This is read as plain text, not as a message: {cause}."));
            }
            Payload::Words(as_body(&words))
        })),
        message => Ok(message),
    }
}

fn note(args: &super::Args, input: &Input) -> Result<Note> {
    let (to, date) =
        (args.to.join(", "), jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%MZ").to_string());
    let route = [("from", args.from.as_deref().unwrap_or_default()), ("to", &to), ("date", &date)];
    Note::new(
        route.map(|(key, value)| (key, value.to_owned())).into_iter().chain(args.header.fields()),
        as_body(&input.text),
    )
    .map_err(Failure::from_flag)
}

fn report(answer: &Answer, is_json: bool) -> Result<u8> {
    let (text, state) = (answer.texts.join("\n"), answer.state.as_str());
    match (is_json, std::io::stdout().is_terminal()) {
        (true, _) => output::json(answer)?,
        _ if text.is_empty() => {}
        (_, true) => output::data(&text.lines().map(printable).collect::<Vec<_>>().join("\n"))?,
        (_, false) => output::data(&text)?,
    }
    let task = printable(answer.task.as_deref().unwrap_or_default());
    let next = match state {
        "completed" => return Ok(0),
        "submitted" | "working" => "to wait on, run this again with no TEXT and",
        "input-required" | "auth-required" => "send what it needs with",
        _ => return Err(Failure::new(format!("task {task} has ended as {state}"))),
    };
    answer.trouble.iter().for_each(|cause| {
        output::note(&format!("Asking after the task failed: {}", printable(cause)))
    });
    output::note(&format!("Task {task} is {state}; {next} --task {task}"));
    Ok(3)
}
