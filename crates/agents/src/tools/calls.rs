//! Turns a tool call into the message that it sends.

use tersely_message::ail::Checker;
use tersely_message::internal::{Outline, Shape};
use tersely_message::{Message, MessageBuilder, Severity, Value};
use tersely_pack::internal::Blank;

use super::arguments::{Arguments, Fields, parse_nested, parse_nested_fields};
use super::{Kind, Tools};
use crate::error::{Error, Result};

/// Each argument of a note that goes into its header, with its key there.
const HEADER: [(&str, &str); 6] = [
    ("to", "to"),
    ("topic", "topic"),
    ("status", "status"),
    ("refs", "refs"),
    ("reply_to", "in-reply-to"),
    ("thread", "thread"),
];

/// What a call sends.
pub(crate) enum Outgoing {
    /// A note whose header has no `from` and no `date` yet.
    Note {
        header: Vec<(&'static str, String)>,
        body: String,
    },
    Command(Message),
}

impl Tools {
    pub(crate) fn read_call(&self, sender: &str, name: &str, arguments: &str) -> Result<Outgoing> {
        let tool = self.find(name).ok_or_else(|| self.unknown_tool(name))?;
        let mut arguments = Arguments::parse(arguments)?;

        let mut builder = match &tool.kind {
            Kind::Note => return self.read_note(arguments),
            Kind::Command => read_command(&mut arguments, None)?,
            Kind::Extension(outline) => read_command(&mut arguments, Some(outline))?,
            Kind::Template(template) => fill_template(&mut arguments, template)?,
        };
        builder = builder.sender(sender);
        if let Some(receiver) = arguments.take_receiver()? {
            builder = builder.receiver(receiver);
        }
        arguments.finish()?;

        let message = builder.build()?;
        self.check(&message)?;
        Ok(Outgoing::Command(message))
    }

    fn unknown_tool(&self, name: &str) -> Error {
        let names: Vec<_> = self.all.iter().map(|tool| tool.name.as_str()).collect();
        Error::new(
            format!("there is no tool `{name:.80}`"),
            format!("call one of {}", names.join(", ")),
        )
    }

    fn read_note(&self, mut arguments: Arguments) -> Result<Outgoing> {
        let mut header = Vec::new();
        for (argument, key) in HEADER {
            let is_required = !self.is_for_replies && matches!(key, "to" | "topic");
            match arguments.take_text(argument)? {
                Some(value) => header.push((key, value.trim().to_owned())),
                None if is_required => return Err(missing(argument)),
                None => {}
            }
        }

        let body = arguments.take_text("text")?.ok_or_else(|| missing("text"))?;
        arguments.finish()?;
        Ok(Outgoing::Note { header, body })
    }

    fn check(&self, message: &Message) -> Result<()> {
        if message.receiver().is_none() && !self.is_for_replies {
            return Err(missing("to"));
        }

        let checker = Checker::new().strict(true).extensions(self.extensions.clone());
        for problem in checker.check(message) {
            // A codebook holds the commands of real traffic, whose schemas may not be loaded.
            if problem.code() == "unknown-command" && self.has_template_for(message.command()) {
                continue;
            }
            if problem.severity() == Severity::Error {
                return Err(problem.into());
            }
        }
        Ok(())
    }

    fn has_template_for(&self, command: &str) -> bool {
        let member = format!("\"command\":\"{command}\"");
        self.all.iter().any(|tool| match &tool.kind {
            Kind::Template(template) => template.example.contains(&member),
            _ => false,
        })
    }
}

pub(crate) fn missing(argument: &str) -> Error {
    Error::new(format!("`{argument}` is missing"), "call the tool again with it")
}

fn read_command(arguments: &mut Arguments, extension: Option<&Outline>) -> Result<MessageBuilder> {
    let given = arguments.take_text("command")?.ok_or_else(|| missing("command"))?;
    let mut command = given.trim().to_uppercase();
    let mut fields = arguments.take_fields("fields")?;
    let mut shapes: &[(String, Shape)] = &[];

    if let Some(outline) = extension {
        // An extension's schema lists all its keys, and null leaves one out.
        fields.retain(|(_, value)| *value != Value::Null);
        fields.extend(arguments.take_fields("other_fields")?);
        shapes = &outline.keys;
        if !command.contains('.') {
            command = format!("{}.{command}", outline.namespace);
        }
    }

    let mut builder = builder_with(command, parse_nested_fields(fields, shapes));
    if let Some(body) = arguments.take_text("body")? {
        builder = builder.body(body);
    }
    Ok(builder)
}

fn fill_template(arguments: &mut Arguments, template: &Blank) -> Result<MessageBuilder> {
    let mut given = Arguments::new(arguments.take_fields("values")?);
    let mut values = Vec::new();
    for (name, _) in &template.params {
        values.push(given.take(name).map(|value| parse_nested(value, &Shape::Any).to_string()));
    }
    given.finish()?;

    // A template that was learned from AIL gives a whole message. Any other gives the payload of a `DATA`.
    let json = template.filled(&values).map_err(|error| Error::from(error).within("`values`"))?;
    match (Message::from_json(&json), json.parse()?) {
        (Ok(message), _) => Ok(message.into_builder()),
        (Err(_), Value::Map(fields)) => Ok(builder_with("DATA".into(), fields)),
        (Err(problem), _) => Err(problem.into()),
    }
}

fn builder_with(command: String, fields: Fields) -> MessageBuilder {
    let mut builder = Message::builder(command);
    for (key, value) in fields {
        builder = builder.field(key, value);
    }
    builder
}
