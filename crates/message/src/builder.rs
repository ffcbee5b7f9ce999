//! Builds a message, and refuses one that no dialect could write.

use crate::message::{Message, Receiver, positional_key};
use crate::problem::{Problem, Result, shown};
use crate::value::{Value, check_fields};

/// A message that is being built; see [`Message::builder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct MessageBuilder(pub(crate) Message);

impl MessageBuilder {
    /// Sets who sends it.
    pub fn sender(mut self, agent: impl Into<String>) -> Self {
        self.0.sender = Some(agent.into());
        self
    }

    /// Sets who it is for: an agent's name, or any [`Receiver`].
    pub fn receiver(mut self, receiver: impl Into<Receiver>) -> Self {
        self.0.receiver = Some(receiver.into());
        self
    }

    /// Adds a key and its value to the payload.
    pub fn field(mut self, key: impl Into<String>, value: impl Into<Value>) -> Self {
        self.0.payload.push((key.into(), value.into()));
        self
    }

    /// Adds a value alone, as in `ACK:#msg42`.
    pub fn value(self, value: impl Into<Value>) -> Self {
        let key = positional_key(self.0.payload.len());
        self.field(key, value)
    }

    /// Sets the free text, which makes it a hybrid message.
    pub fn body(mut self, text: impl Into<String>) -> Self {
        self.0.body = Some(text.into());
        self
    }

    /// Adds a further command that the body is about.
    pub fn also(mut self, command: Message) -> Self {
        self.0.also.push(command);
        self
    }

    /// Finishes the message.
    ///
    /// # Errors
    ///
    /// The command is not in upper case, a name or the body is empty, a key is given twice, values
    /// nest too deep, or further commands have a body of their own or none to share.
    pub fn build(self) -> Result<Message> {
        let message = self.0;
        if !is_command(&message.command) {
            return Err(bad_command(&message.command));
        }

        let receivers = message.receiver.iter().flat_map(Receiver::names);
        if message.sender.iter().chain(receivers).any(String::is_empty) {
            let cause = "the name of an agent or a group is empty";
            return Err(Problem::new("bad-message", cause, "give the name, or leave it out"));
        }

        if message.body.as_ref().is_some_and(String::is_empty) {
            return Err(empty_body());
        }

        // AIL writes further commands as lines above the one body of a hybrid message.
        let lacks_shared_body = message.body.is_none() && !message.also.is_empty();
        if lacks_shared_body || message.also.iter().any(|line| line.body.is_some()) {
            let cause = "`also` is for commands that share this message's body";
            return Err(Problem::new("bad-message", cause, "send them as messages of their own"));
        }

        check_fields(&message.payload, 0)?;
        Ok(message)
    }
}

/// Whether text is in upper snake case.
pub(crate) fn is_upper_word(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_uppercase())
        && text.bytes().all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
}

/// Whether text is a command, such as `REQ` or `GAME.SPAWN`.
pub(crate) fn is_command(text: &str) -> bool {
    match text.split_once('.') {
        Some((namespace, name)) => is_upper_word(namespace) && is_upper_word(name),
        None => is_upper_word(text),
    }
}

pub(crate) fn bad_command(found: &str) -> Problem {
    let hint = "a command is in upper case, like REQ or GAME.SPAWN";
    Problem::new("bad-command", format!("expected a command, found {}", shown(found)), hint)
}

pub(crate) fn empty_body() -> Problem {
    Problem::new("empty-body", "the body is empty", "write the body, or leave it out")
}
