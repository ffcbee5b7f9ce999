//! `tersely send`

mod a2a;

use serde::Serialize;
use tersely::bus::internal::is_reply_in_words;
use tersely::bus::{self, Bus, Mail, MessageId, NoteDraft, Receipt};
use tersely::{Dialect, Receiver, ail};
use tersely_message::internal::as_body;

use crate::cli::connect::{self, BusOption};
use crate::cli::failure::{Failure, Result};
use crate::cli::output;
use crate::cli::read_input::Input;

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
    /// The message; stdin when it is `-` or absent
    text: Option<String>,

    /// Send once, however often the sender repeats this key
    #[arg(long, value_name = "K")]
    key: Option<String>,

    /// The sender
    #[arg(long, value_name = "NAME")]
    from: Option<String>,

    /// Names with commas between, '*' for all, or '<GROUP>' for any one member. May be repeated
    #[arg(long, value_name = "NAME")]
    to: Vec<String>,

    /// Answer this message: it gives the receiver, the link, and a note's topic and thread
    #[arg(long, value_name = "ID", requires = "from")]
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
struct Sent {
    id: String,
    repeat: bool,
}

fn field(text: &str) -> std::result::Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("write KEY=VALUE")
}

impl Header {
    fn fields(&self) -> Vec<(&str, String)> {
        let Self { topic, cc, thread, status, refs, supersedes, fields } = self;
        let named = [
            ("topic", topic.as_slice()),
            ("cc", cc),
            ("thread", thread.as_slice()),
            ("status", status.as_slice()),
            ("refs", refs),
            ("supersedes", supersedes),
        ];
        let named = named
            .into_iter()
            .filter(|(_, values)| !values.is_empty())
            .map(|(key, values)| (key, values.join(", ")));
        named.chain(fields.iter().map(|(key, value)| (key.as_str(), value.clone()))).collect()
    }
}

pub(crate) fn run(args: Args) -> Result<u8> {
    let runtime = connect::runtime()?;
    match &args.outside.a2a {
        Some(url) => runtime.block_on(a2a::run(url, &args)),
        None => runtime.block_on(on_the_bus(args)).map(|()| 0),
    }
}

impl Args {
    fn check_header(&self) -> Result<()> {
        let is_addressed =
            self.reply_to.is_some() || (!self.to.is_empty() && self.header.topic.is_some());
        match is_addressed && self.from.is_some() {
            true => Ok(()),
            false => Err(Failure::usage("a note needs --from, --to and --topic")
                .with_hint("or answer one with --from and --reply-to")),
        }
    }

    fn input(&self) -> Result<Input> {
        let Some(text) = self.text.as_deref().filter(|text| *text != "-") else {
            let input = Input::read(None)?;
            return match input.text.trim().is_empty() {
                true => Err(input
                    .refuse("there is nothing to send")
                    .with_hint("for a note with no body, give '' as TEXT")),
                false => Ok(input),
            };
        };
        Input::from_bytes("TEXT".into(), None, text.into())
    }
}

async fn on_the_bus(args: Args) -> Result<()> {
    if !args.header.fields().is_empty() {
        args.check_header()?;
    }
    let input = args.input()?;
    let bus = args.bus.open().await?;
    let is_body = match args.reply_to {
        _ if !args.header.fields().is_empty() => true,
        Some(id) => is_reply_in_words(&bus.letter(id).await?, &input.text),
        None => false,
    };
    let mail = if is_body { note(&args, &input.text) } else { whole(&args, &input.text) };
    let Receipt { id, is_repeat, .. } =
        send(&args, &bus, mail).await.map_err(|error| explained(error, &args, &input, is_body))?;
    if args.json {
        return output::json(&Sent { id: id.to_string(), repeat: is_repeat });
    }
    if is_repeat {
        output::note("This was sent before, so it wasn't sent again.");
    }
    output::data(&id.to_string())
}

/// The name in `Name(Role)` or `Name/Role`.
fn name_of(party: &str) -> &str {
    party.split(['(', '/']).next().unwrap_or(party).trim()
}

fn note(args: &Args, body: &str) -> Mail {
    let to = (!args.to.is_empty()).then(|| args.to.join(", "));
    let with_role = args.from.as_deref().filter(|from| name_of(from) != *from);
    let route = [("from", with_role), ("to", to.as_deref())]
        .into_iter()
        .filter_map(|(key, value)| Some((key, value?.to_owned())));
    let draft = NoteDraft::new(as_body(body));
    route
        .chain(args.header.fields())
        .fold(draft, |draft, (key, value)| draft.field(key, value))
        .into()
}

fn whole(args: &Args, text: &str) -> Mail {
    match args.to.is_empty() {
        true => text.into(),
        false => Mail::new(text).to(Receiver::named(&args.to.join(","))),
    }
}

async fn send(args: &Args, bus: &Bus, mail: Mail) -> std::result::Result<Receipt, bus::Error> {
    let mail = args.key.iter().fold(mail, Mail::key);
    let Some(from) = &args.from else { return bus.send(mail).await };
    let agent = bus.agent(name_of(from)).await?;
    match args.reply_to {
        Some(id) => agent.reply(id, mail).await,
        None => agent.send(mail).await,
    }
}

fn explained(error: bus::Error, args: &Args, input: &Input, is_body: bool) -> Failure {
    const WORDS: &str = "to send plain words as a note, give --from, --to and --topic";
    let is_unreadable = !is_body
        && Dialect::of(&input.text) != Some(Dialect::A2al)
        && ail::decode(&input.text).is_err();
    let is_words = is_unreadable
        && (Dialect::of(&input.text).is_none()
            || (!args.to.is_empty() && !input.text.contains('|')));
    let failure = match error.problem().filter(|problem| !is_body && problem.place().is_some()) {
        Some(problem) => input.blame(problem),
        None => error.clone().into(),
    };
    if is_words && error.kind() == bus::ErrorKind::Invalid {
        failure.with_hint(WORDS)
    } else {
        failure
    }
}
