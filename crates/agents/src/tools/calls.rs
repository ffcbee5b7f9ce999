//! Turns a tool call into what it says.

use tersely_message::ail::Checker;
use tersely_message::internal::{Outline, Shape};
use tersely_message::{Message, MessageBuilder, Receiver, Severity, Value};
use tersely_pack::internal::Blank;

use super::arguments::{Arguments, Fields, opened, opened_fields};
use super::{Kind, Tools};
use crate::error::{Error, Result};

/// Each argument of a note that is a field of its header, and that field.
const HEADER: [(&str, &str); 6] = [
    ("to", "to"),
    ("topic", "topic"),
    ("status", "status"),
    ("refs", "refs"),
    ("reply_to", "in-reply-to"),
    ("thread", "thread"),
];

pub(crate) enum Said {
    /// Its header lacks what the sender knows.
    Note {
        header: Vec<(&'static str, String)>,
        body: String,
    },
    Command(Message),
}

fn missing(argument: &str) -> Error {
    Error::new(format!("`{argument}` is missing"), "call the tool again with it")
}

impl Tools {
    pub(crate) fn read(&self, sender: &str, tool: &str, arguments: &str) -> Result<Said> {
        let tool = self.all.iter().find(|own| own.name == tool).ok_or_else(|| {
            let names: Vec<_> = self.all.iter().map(|tool| tool.name.as_str()).collect();
            Error::new(
                format!("there is no tool `{tool:.80}`"),
                format!("call one of {}", names.join(", ")),
            )
        })?;
        let mut arguments = Arguments::read(arguments)?;
        let message = match &tool.kind {
            Kind::Note => return self.note(arguments),
            Kind::Command => command(&mut arguments, None)?,
            Kind::Extension(outline) => command(&mut arguments, Some(outline))?,
            Kind::Template(blank) => filled(&mut arguments, blank)?,
        };
        let receiver = arguments.receiver()?;
        arguments.finish()?;
        self.checked(message.sender(sender), receiver).map(Said::Command)
    }

    fn note(&self, mut arguments: Arguments) -> Result<Said> {
        let mut header = Vec::new();
        for (argument, key) in HEADER {
            match arguments.text(argument)? {
                Some(value) => header.push((key, value.trim().to_owned())),
                None if !self.is_for_replies && matches!(key, "to" | "topic") => {
                    return Err(missing(argument));
                }
                None => {}
            }
        }
        let body = arguments.text("text")?.ok_or_else(|| missing("text"))?;
        arguments.finish().map(|()| Said::Note { header, body })
    }

    fn checked(&self, message: MessageBuilder, receiver: Option<Receiver>) -> Result<Message> {
        let message = receiver.into_iter().fold(message, MessageBuilder::receiver).build()?;
        if message.receiver().is_none() && !self.is_for_replies {
            return Err(missing("to"));
        }
        let problems =
            Checker::new().strict(true).extensions(self.extensions.clone()).check(&message);
        // A codebook holds the commands of real traffic, whose schemas may not be loaded.
        let is_learned = self.all.iter().any(|tool| matches!(&tool.kind, Kind::Template(blank) if blank.example.contains(&format!("\"command\":\"{}\"", message.command()))));
        let mut faults = problems.into_iter().filter(|problem| {
            problem.severity() == Severity::Error
                && !(is_learned && problem.code() == "unknown-command")
        });
        faults.next().map_or(Ok(message), |fault| Err(fault.into()))
    }
}

fn with_fields(command: String, fields: Fields) -> MessageBuilder {
    fields
        .into_iter()
        .fold(Message::builder(command), |message, (key, value)| message.field(key, value))
}

fn command(arguments: &mut Arguments, extension: Option<&Outline>) -> Result<MessageBuilder> {
    let name = arguments.text("command")?.ok_or_else(|| missing("command"))?.trim().to_uppercase();
    let mut fields = arguments.fields("fields")?;
    let (name, shapes) = match extension {
        None => (name, &[][..]),
        Some(Outline { namespace, keys, .. }) => {
            fields.retain(|(_, value)| *value != Value::Null);
            fields.extend(arguments.fields("other_fields")?);
            (if name.contains('.') { name } else { format!("{namespace}.{name}") }, &keys[..])
        }
    };
    let message = with_fields(name, opened_fields(fields, shapes));
    Ok(arguments.text("body")?.into_iter().fold(message, MessageBuilder::body))
}

/// A template that was learned from AIL gives a whole message, and any other the payload of a `DATA`.
fn filled(arguments: &mut Arguments, blank: &Blank) -> Result<MessageBuilder> {
    let mut given = Arguments::of(arguments.fields("values")?);
    let spelled = |value: Value| opened(value, &Shape::Any).to_string();
    let values: Vec<_> =
        blank.params.iter().map(|(name, _)| given.take(name).map(spelled)).collect();
    given.finish()?;
    let json = blank.filled(&values).map_err(|error| Error::from(error).within("`values`"))?;
    match (Message::from_json(&json), json.parse()?) {
        (Ok(message), _) => Ok(message.into_builder()),
        (_, Value::Map(fields)) => Ok(with_fields("DATA".into(), fields)),
        (Err(problem), _) => Err(problem.into()),
    }
}
