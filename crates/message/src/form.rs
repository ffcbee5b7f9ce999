//! The JSON form of a message.

use crate::a2al;
use crate::message::{Message, Receiver};
use crate::problem::{Problem, Result, shown};
use crate::value::{Value, duplicate_key, repeated_keys};

const MESSAGE_HINT: &str =
    "a message has `command`, and may have `sender`, `receiver`, `payload`, `body` and `also`";
const RECEIVER_HINT: &str = r#"a receiver is {"type":"single","id":…}, {"type":"broadcast"}, {"type":"multicast","ids":[…]} or {"type":"anycast","group":…}"#;

pub(crate) fn write(message: &Message) -> Value {
    let Message { sender, receiver, command, payload, body, also } = message;
    map([
        ("sender", sender.as_deref().map(Value::from)),
        ("receiver", receiver.as_ref().map(write_receiver)),
        ("command", Some(command.as_str().into())),
        ("payload", (!payload.is_empty()).then(|| Value::Map(payload.clone()))),
        ("body", body.as_deref().map(Value::from)),
        ("also", (!also.is_empty()).then(|| Value::List(also.iter().map(write).collect()))),
    ])
}

fn write_receiver(receiver: &Receiver) -> Value {
    let (kind, key, names) = match receiver.clone() {
        Receiver::Single(agent) => ("single", "id", Some(agent.into())),
        Receiver::Broadcast => ("broadcast", "", None),
        Receiver::Multicast(agents) => ("multicast", "ids", Some(agents.into())),
        Receiver::Anycast(group) => ("anycast", "group", Some(group.into())),
    };
    map([("type", Some(kind.into())), (key, names)])
}

pub(crate) fn map<const N: usize>(fields: [(&str, Option<Value>); N]) -> Value {
    Value::Map(fields.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect())
}

pub(crate) fn read(value: Value) -> Result<Message> {
    if a2al::is_note_form(&value) {
        return a2al::read_note_form(value).map(Message::from);
    }
    let mut fields = Fields::of("a message", value, MESSAGE_HINT)?;
    let mut message = Message::bare(fields.required_string("command")?);
    message.sender = fields.string("sender")?;
    message.receiver = fields.take("receiver").map(read_receiver).transpose()?;
    message.body = fields.string("body")?;
    message.payload = match fields.take("payload") {
        Some(Value::Map(payload)) => payload,
        Some(other) => return Err(fields.wrong("an object as `payload`", &other)),
        None => Vec::new(),
    };
    message.also = fields.list("also")?.into_iter().map(read).collect::<Result<_>>()?;
    fields.finish()?;
    message.into_builder().build()
}

fn read_receiver(value: Value) -> Result<Receiver> {
    let mut fields = Fields::of("`receiver`", value, RECEIVER_HINT)?;
    let receiver = match fields.required_string("type")?.as_str() {
        "single" => Receiver::Single(fields.required_string("id")?),
        "broadcast" => Receiver::Broadcast,
        "anycast" => Receiver::Anycast(fields.required_string("group")?),
        "multicast" if fields.rest.iter().any(|field| field.0 == "ids") => {
            let ids = fields.list("ids")?.into_iter();
            Receiver::Multicast(
                ids.map(|id| fields.expect_string("each of `ids`", id)).collect::<Result<_>>()?,
            )
        }
        "multicast" => return Err(fields.missing("ids")),
        other => return Err(fields.wrong("a known `type`", &other.into())),
    };
    fields.finish().map(|()| receiver)
}

/// The fields of an object that are not yet read. Any left over is an error, so none is lost.
pub(crate) struct Fields {
    what: &'static str,
    rest: Vec<(String, Value)>,
    hint: &'static str,
}

impl Fields {
    pub(crate) fn of(what: &'static str, value: Value, hint: &'static str) -> Result<Self> {
        let fields = Self { what, rest: Vec::new(), hint };
        let Value::Map(rest) = value else {
            return Err(fields.wrong(&format!("an object as {what}"), &value));
        };
        match repeated_keys(&rest).first() {
            Some(&at) => Err(duplicate_key(&rest[at].0)),
            None => Ok(Self { rest, ..fields }),
        }
    }

    /// Null counts as absent.
    pub(crate) fn take(&mut self, key: &str) -> Option<Value> {
        let at = self.rest.iter().position(|field| field.0 == key)?;
        Some(self.rest.remove(at).1).filter(|value| *value != Value::Null)
    }

    pub(crate) fn string(&mut self, key: &str) -> Result<Option<String>> {
        self.take(key).map(|value| self.expect_string(&shown(key), value)).transpose()
    }

    fn required_string(&mut self, key: &str) -> Result<String> {
        self.string(key)?.ok_or_else(|| self.missing(key))
    }

    fn expect_string(&self, what: &str, value: Value) -> Result<String> {
        if let Value::String(text) = value {
            Ok(text)
        } else {
            Err(self.wrong(&format!("a string as {what}"), &value))
        }
    }

    fn list(&mut self, key: &str) -> Result<Vec<Value>> {
        match self.take(key) {
            Some(Value::List(items)) => Ok(items),
            Some(other) => Err(self.wrong(&format!("a list as `{key}`"), &other)),
            None => Ok(Vec::new()),
        }
    }

    pub(crate) fn finish(self) -> Result<()> {
        self.rest.first().map_or(Ok(()), |(key, _)| {
            Err(self.refusal(format!("{} has no field {}", self.what, shown(key))))
        })
    }

    pub(crate) fn missing(&self, key: &str) -> Problem {
        self.refusal(format!("{} needs `{key}`", self.what))
    }

    pub(crate) fn wrong(&self, expected: &str, found: &Value) -> Problem {
        self.refusal(format!("expected {expected}, found {}", found.described()))
    }

    fn refusal(&self, message: String) -> Problem {
        Problem::new("bad-message", message, self.hint)
    }
}
