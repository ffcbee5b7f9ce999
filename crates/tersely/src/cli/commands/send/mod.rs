//! `tersely send`

mod a2a;

use serde::Serialize;
use tersely::bus::internal::is_reply_in_words;
use tersely::bus::{self, Bus, Mail, MessageId, NoteDraft, Receipt};
use tersely::{Dialect, Receiver, ail};
use tersely_message::internal::as_body;
use tracing::debug;

use crate::cli::connect::BusOption;
use crate::cli::failure::{Failure, Result};
use crate::cli::read_input::Input;
use crate::cli::runtime::block_on;
use crate::cli::{acting_agent, exit_status, output};

/// Send a command or a note, and print its id
///
/// TEXT is a whole message in AIL or A2AL. With --topic it is the body of a note, whose header is
/// written for you with the date and the id. Once the id is printed, the message is stored.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely send 'planner->builder:DO:task:build|pri:9|ttl:10m'
  tersely send --from builder --to planner --topic login 'T-7 done; merge?'
  tersely send --from planner --reply-to kfx42 'approved'
  tersely send --key nightly-0513 - < note.md
  tersely send --a2a https://agents.example.com/billing 'DO:task:refund|order:4821'")]
pub(crate) struct Args {
    /// The message. Reads stdin if this is `-` or missing
    text: Option<String>,

    /// An idempotency key: sending again with the same key stores nothing, and prints the first id
    #[arg(long, value_name = "K")]
    key: Option<String>,

    /// The sender, if TEXT names none [default: TERSELY_AGENT, or the coding agent that runs this command]
    #[arg(long, value_name = "NAME")]
    from: Option<String>,

    /// Comma-separated names, '*' for all agents, or '<GROUP>' for any one member of a group. May be repeated
    #[arg(long, value_name = "NAME")]
    to: Vec<String>,

    /// Answer the message with this id. The reply goes to its sender, and a note keeps its topic, thread and cc
    #[arg(long, value_name = "ID")]
    reply_to: Option<MessageId>,

    /// Write the id as JSON, and whether the key was a repeat
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    bus: BusOption,

    #[command(flatten)]
    header: Header,

    #[command(flatten)]
    outside: a2a::Args,
}

#[derive(clap::Args)]
#[command(next_help_heading = "A note's header")]
struct Header {
    /// What it is about
    #[arg(long)]
    topic: Option<String>,

    /// Who gets a copy. May be repeated
    #[arg(long, value_name = "NAMES")]
    cc: Vec<String>,

    /// The conversation that it is in
    #[arg(long, value_name = "NAME")]
    thread: Option<String>,

    /// A state word, such as done or blocked
    #[arg(long, value_name = "WORD")]
    status: Option<String>,

    /// The ids that it is about. May be repeated
    #[arg(long, value_name = "IDS")]
    refs: Vec<String>,

    /// The notes that it replaces. May be repeated
    #[arg(long, value_name = "IDS")]
    supersedes: Vec<String>,

    /// Any other field, such as urgency=high or ttl=1h. May be repeated
    #[arg(long = "field", value_name = "KEY=VALUE", value_parser = field)]
    fields: Vec<(String, String)>,
}

#[derive(Serialize)]
struct ReceiptJson {
    id: String,
    repeat: bool,
}

fn field(text: &str) -> std::result::Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("write KEY=VALUE")?;
    Ok((key.into(), value.into()))
}

pub(crate) fn run(mut args: Args) -> Result<u8> {
    if let Some(url) = &args.outside.a2a {
        debug!("sending to an A2A agent");
        return block_on(a2a::run(url, &args));
    }

    let receipt = block_on(send_on_bus(&mut args))?;
    print(&receipt, args.json)?;
    Ok(exit_status::SUCCESS)
}

impl Header {
    /// The fields that the flags give, in the order of a header.
    fn fields(&self) -> Vec<(&str, String)> {
        let named = [
            ("topic", self.topic.as_slice()),
            ("cc", &self.cc),
            ("thread", self.thread.as_slice()),
            ("status", self.status.as_slice()),
            ("refs", &self.refs),
            ("supersedes", &self.supersedes),
        ];

        let mut fields = Vec::new();
        for (key, values) in named {
            if !values.is_empty() {
                fields.push((key, values.join(", ")));
            }
        }
        for (key, value) in &self.fields {
            fields.push((key.as_str(), value.clone()));
        }
        fields
    }
}

impl Args {
    fn check_header(&self) -> Result<()> {
        // A reply takes its receiver and topic from the message that it answers.
        let is_addressed =
            self.reply_to.is_some() || (!self.to.is_empty() && self.header.topic.is_some());
        if is_addressed && self.from.is_some() {
            return Ok(());
        }
        if is_addressed {
            return Err(
                Failure::usage("no sender is named").with_hint("give --from, or set TERSELY_AGENT")
            );
        }
        Err(Failure::usage("a note needs --from, --to and --topic")
            .with_hint("or answer one with --from and --reply-to"))
    }

    fn input(&self) -> Result<Input> {
        if let Some(text) = &self.text
            && text != "-"
        {
            return Input::from_text("TEXT", text);
        }

        let input = Input::read(None)?;
        if input.is_blank() {
            return Err(input
                .refuse("there is nothing to send")
                .with_hint("for a note with no body, give '' as TEXT"));
        }
        Ok(input)
    }
}

async fn send_on_bus(args: &mut Args) -> Result<Receipt> {
    let bus = args.bus.open().await?;
    let is_from_given = args.from.is_some();
    args.from = acting_agent::find(&bus, args.from.as_deref()).await?;

    let has_header_flags = !args.header.fields().is_empty();
    if has_header_flags || args.reply_to.is_some() {
        args.check_header()?;
    }
    let input = args.input()?;
    if !is_from_given
        && !has_header_flags
        && args.reply_to.is_none()
        && names_its_sender(&input.text)
    {
        args.from = None;
    }
    let args = &*args;

    let is_note_body = has_header_flags || is_body_of_reply(args, &bus, &input.text).await?;
    debug!(is_note_body, "sending on the bus");

    if is_note_body {
        Ok(send(args, &bus, note(args, &input.text)).await?)
    } else {
        let mail = whole_message(args, &input.text);
        send(args, &bus, mail).await.map_err(|error| explain_refusal(error, args, &input))
    }
}

fn names_its_sender(text: &str) -> bool {
    Dialect::of(text) == Some(Dialect::A2al)
        || ail::decode(text).is_ok_and(|command| command.sender().is_some())
}

async fn is_body_of_reply(args: &Args, bus: &Bus, text: &str) -> Result<bool> {
    let Some(id) = args.reply_to else { return Ok(false) };
    let answered = bus.letter(id).await?;
    Ok(is_reply_in_words(&answered, text))
}

/// The name in `Name(Role)` or `Name/Role`.
fn without_role(party: &str) -> &str {
    match party.split_once(['(', '/']) {
        Some((name, _)) => name.trim(),
        None => party.trim(),
    }
}

fn note(args: &Args, body: &str) -> Mail {
    let mut draft = NoteDraft::new(as_body(body));

    // The bus writes `from` itself, so it is set here only to state a role.
    if let Some(from) = &args.from
        && without_role(from) != from
    {
        draft = draft.field("from", from.clone());
    }
    if !args.to.is_empty() {
        draft = draft.field("to", args.to.join(", "));
    }
    for (key, value) in args.header.fields() {
        draft = draft.field(key, value);
    }
    draft.into()
}

fn whole_message(args: &Args, text: &str) -> Mail {
    if args.to.is_empty() {
        return text.into();
    }
    Mail::new(text).to(Receiver::named(&args.to.join(",")))
}

async fn send(args: &Args, bus: &Bus, mut mail: Mail) -> std::result::Result<Receipt, bus::Error> {
    if let Some(key) = &args.key {
        mail = mail.key(key);
    }

    // Without `--from`, the message names its own sender.
    let Some(from) = &args.from else { return bus.send(mail).await };
    let agent = bus.agent(without_role(from)).await?;
    match args.reply_to {
        Some(id) => agent.reply(id, mail).await,
        None => agent.send(mail).await,
    }
}

/// Says why the bus refused a whole message, with the place of the fault if there is one.
fn explain_refusal(error: bus::Error, args: &Args, input: &Input) -> Failure {
    let is_invalid = error.kind() == bus::ErrorKind::Invalid;
    let failure = match error.problem() {
        Some(problem) if problem.place().is_some() => input.blame(problem),
        _ => error.into(),
    };

    if is_invalid && looks_like_plain_words(args, &input.text) {
        return failure.with_hint("to send plain words as a note, give --from, --to and --topic");
    }
    failure
}

fn looks_like_plain_words(args: &Args, text: &str) -> bool {
    let dialect = Dialect::of(text);
    if dialect == Some(Dialect::A2al) || ail::decode(text).is_ok() {
        return false;
    }

    // Words can begin like a command, but then they seldom have the `|` of its fields.
    dialect.is_none() || (!args.to.is_empty() && !text.contains('|'))
}

fn print(receipt: &Receipt, is_json: bool) -> Result<()> {
    let id = receipt.id.to_string();
    if is_json {
        return output::json(&ReceiptJson { id, repeat: receipt.is_repeat });
    }

    if receipt.is_repeat {
        output::note("This was sent before, so it wasn't sent again.");
    }
    output::data(&id)
}
