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
    let payload = if payload.is_empty() { None } else { Some(Value::Map(payload.clone())) };
    let also =
        if also.is_empty() { None } else { Some(Value::List(also.iter().map(write).collect())) };

    object([
        ("sender", sender.as_deref().map(Value::from)),
        ("receiver", receiver.as_ref().map(write_receiver)),
        ("command", Some(command.as_str().into())),
        ("payload", payload),
        ("body", body.as_deref().map(Value::from)),
        ("also", also),
    ])
}

fn write_receiver(receiver: &Receiver) -> Value {
    match receiver.clone() {
        Receiver::Single(agent) => {
            object([("type", Some("single".into())), ("id", Some(agent.into()))])
        }
        Receiver::Broadcast => object([("type", Some("broadcast".into()))]),
        Receiver::Multicast(agents) => {
            object([("type", Some("multicast".into())), ("ids", Some(agents.into()))])
        }
        Receiver::Anycast(group) => {
            object([("type", Some("anycast".into())), ("group", Some(group.into()))])
        }
    }
}

/// A JSON object of the fields that have a value.
pub(crate) fn object<const N: usize>(fields: [(&str, Option<Value>); N]) -> Value {
    Value::Map(fields.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect())
}

pub(crate) fn read(value: Value) -> Result<Message> {
    if a2al::is_note_form(&value) {
        return a2al::read_note_form(value).map(Message::from);
    }

    let mut fields = ObjectReader::new("a message", value, MESSAGE_HINT)?;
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
    let mut fields = ObjectReader::new("`receiver`", value, RECEIVER_HINT)?;
    let receiver = match fields.required_string("type")?.as_str() {
        "single" => Receiver::Single(fields.required_string("id")?),
        "broadcast" => Receiver::Broadcast,
        "anycast" => Receiver::Anycast(fields.required_string("group")?),
        "multicast" if fields.has("ids") => {
            let ids = fields.list("ids")?.into_iter();
            Receiver::Multicast(
                ids.map(|id| fields.expect_string("each of `ids`", id)).collect::<Result<_>>()?,
            )
        }
        "multicast" => return Err(fields.missing("ids")),
        other => return Err(fields.wrong("a known `type`", &other.into())),
    };

    fields.finish()?;
    Ok(receiver)
}

/// Takes the fields out of a JSON object. A field that is left over is an error, so none is lost.
pub(crate) struct ObjectReader {
    /// What problems call the object, such as "a message".
    what: &'static str,
    rest: Vec<(String, Value)>,
    hint: &'static str,
}

impl ObjectReader {
    pub(crate) fn new(what: &'static str, value: Value, hint: &'static str) -> Result<Self> {
        let mut reader = Self { what, rest: Vec::new(), hint };
        let Value::Map(fields) = value else {
            return Err(reader.wrong(&format!("an object as {what}"), &value));
        };
        if let Some(&index) = repeated_keys(&fields).first() {
            return Err(duplicate_key(&fields[index].0));
        }

        reader.rest = fields;
        Ok(reader)
    }

    fn has(&self, key: &str) -> bool {
        self.rest.iter().any(|(name, _)| name == key)
    }

    /// Removes a field and returns its value. Null counts as absent.
    pub(crate) fn take(&mut self, key: &str) -> Option<Value> {
        let index = self.rest.iter().position(|(name, _)| name == key)?;
        match self.rest.remove(index) {
            (_, Value::Null) => None,
            (_, value) => Some(value),
        }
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
        match self.rest.first() {
            Some((key, _)) => {
                Err(self.problem(format!("{} has no field {}", self.what, shown(key))))
            }
            None => Ok(()),
        }
    }

    pub(crate) fn missing(&self, key: &str) -> Problem {
        self.problem(format!("{} needs `{key}`", self.what))
    }

    pub(crate) fn wrong(&self, expected: &str, found: &Value) -> Problem {
        self.problem(format!("expected {expected}, found {}", found.described()))
    }

    fn problem(&self, message: String) -> Problem {
        Problem::new("bad-message", message, self.hint)
    }
}
