//! The tools by which a live agent reads, forwards or ignores a message that it has.

use tersely_bus::Letter;
use tersely_bus::internal::quote_from;
use tersely_message::internal::commands;
use tersely_message::{Dialect, Message};

use super::thread::Thread;
use crate::error::{Error, Result};
use crate::tools::arguments::Arguments;
use crate::tools::calls::missing;
use crate::tools::definitions::definition;
use crate::tools::schema::Schema;
use crate::tools::{Outgoing, Provider};
use crate::value::{content_fields, plain_text};

pub(super) const NO_REPLY: &str = "no_reply";
pub(super) const READ: &str = "read_message";
pub(super) const FORWARD: &str = "forward_message";

/// A page of a long message has about this many bytes for each token of the history's budget.
const BYTES_PER_TOKEN: usize = 4;
const MIN_PAGE_BYTES: usize = 4 << 10;

pub(super) fn no_reply_definition(provider: Provider) -> String {
    let description = "Send nothing: for thanks, or a result that needs no action.";
    definition(provider, NO_REPLY, description, Schema::object::<&str>([])).to_string()
}

pub(super) fn read_definition(provider: Provider) -> String {
    let page = Schema::any().about("from 1").or_null();
    let schema = Schema::object([("id", Schema::text()), ("page", page)]);
    definition(provider, READ, "Read a message of this thread that is left out.", schema)
        .to_string()
}

pub(super) fn forward_definition(provider: Provider) -> String {
    let names: Vec<_> = commands().map(|(name, _)| name.to_owned()).collect();
    let schema = Schema::object([
        ("id", Schema::text()),
        ("to", Schema::text().about("null answers who asked; or names with commas").or_null()),
        ("command", Schema::one_of(&names).about("DO to give a task, DONE to answer one")),
        ("text", Schema::text().about("your own words about it").or_null()),
    ]);
    let description =
        "Send on all the data and text of a message of this thread, without typing it again.";
    definition(provider, FORWARD, description, schema).to_string()
}

/// Only the agent's own part of the thread can be named, so no peer can make it fetch others' mail.
fn take_letter<'t>(arguments: &mut Arguments, thread: &'t Thread) -> Result<&'t Letter> {
    let id = arguments.take_text("id")?.ok_or_else(|| missing("id"))?;
    let found = id.trim_matches(['[', ']', ' ']).parse().ok().and_then(|id| thread.find(id));
    found.ok_or_else(|| {
        Error::new(
            format!("this thread has no message `{id:.80}`"),
            "give the id that stands in brackets before a message",
        )
    })
}

/// A page of a message.
pub(super) fn read(arguments: &str, thread: &Thread, history_tokens: usize) -> Result<String> {
    let mut arguments = Arguments::parse(arguments)?;
    let letter = take_letter(&mut arguments, thread)?;
    let page = arguments.take("page").map_or("1".into(), |page| plain_text(&page));
    arguments.finish()?;

    let text = letter.text();
    let page_bytes = history_tokens.saturating_mul(BYTES_PER_TOKEN).max(MIN_PAGE_BYTES);
    let pages = text.len().div_ceil(page_bytes).max(1);
    let Some(page) = page.parse().ok().filter(|page| (1..=pages).contains(page)) else {
        return Err(Error::new(format!("there is no page {page:.20}"), format!("it has {pages}")));
    };

    let start = text.floor_char_boundary((page - 1) * page_bytes);
    let end = text.floor_char_boundary(page.saturating_mul(page_bytes));
    Ok(quote_from(letter, Some(format!("page {page} of {pages}")), &text[start..end]))
}

/// A message with the fields and the body of another, which stay exact.
pub(super) fn forward(
    arguments: &str,
    thread: &Thread,
    dialect: Option<Dialect>,
) -> Result<Outgoing> {
    let mut arguments = Arguments::parse(arguments)?;
    let letter = take_letter(&mut arguments, thread)?;
    let to = arguments.take_text("to")?;
    let command = arguments.take_text("command")?.ok_or_else(|| missing("command"))?;
    let command = command.trim().to_uppercase();
    let text = arguments.take_text("text")?;
    arguments.finish()?;

    if dialect == Some(Dialect::A2al) {
        let mut header = Vec::from_iter(to.map(|to| ("to", to)));
        header.extend(status_for(&command).map(|status| ("status", status.into())));
        let quoted = letter.text().into_owned();
        let body = text.into_iter().chain([quoted]).collect::<Vec<_>>().join("\n\n");
        return Ok(Outgoing::Note { header, body });
    }

    let mut builder = Message::builder(command);
    if let Some(to) = to {
        builder = builder.receiver(tersely_message::Receiver::named(&to));
    }
    // The old message's id and status would pass for those of the new one.
    let mut fields = content_fields(letter.message());
    fields.retain(|(key, _)| key != "id" && key != "status");
    if let Some(text) = text {
        let mut key = String::from("note");
        while fields.iter().any(|(taken, _)| *taken == key) {
            key.insert_str(0, "new_");
        }
        builder = builder.field(key, text);
    }
    for (key, value) in fields {
        builder = builder.field(key, value);
    }
    if let Some(body) = letter.message().body() {
        builder = builder.body(body);
    }
    Ok(Outgoing::Command(builder.build()?))
}

fn status_for(command: &str) -> Option<&'static str> {
    match command {
        "DONE" | "RES" => Some("done"),
        "FAIL" => Some("failed"),
        _ => None,
    }
}
