//! Sends data in numbered parts.

use tersely_message::{Message, MessageBuilder, Receiver, Value};

use super::agent::Agent;
use crate::sending::Receipt;
use crate::types::error::Result;
use crate::types::mail::Mail;

/// The sending end of a stream. Its receiver gets the chunks in order, and hears of any that is
/// missing.
#[derive(Debug)]
#[must_use = "a stream is ended with `end`"]
pub struct StreamWriter {
    agent: Agent,
    receiver: Receiver,
    id: String,
    /// What tells this stream's keys from those of an earlier one with the same id.
    opening: Receipt,
    sent: u64,
}

impl Agent {
    /// Sends `STREAM:id:ID`.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send). A stream can't go to a group.
    pub async fn open_stream(
        &self,
        receiver: impl Into<Receiver>,
        id: &str,
    ) -> Result<StreamWriter> {
        let receiver = receiver.into();
        let start =
            Message::builder("STREAM").receiver(receiver.clone()).field("id", id).build()?;
        let opening = self.send(start).await?;
        Ok(StreamWriter { agent: self.clone(), receiver, id: id.into(), opening, sent: 0 })
    }
}

impl StreamWriter {
    /// Sends the next `CHUNK`, with this as its `d`. After an error, call it again with the same
    /// data.
    ///
    /// # Errors
    ///
    /// As [`Agent::send`].
    pub async fn write(&mut self, data: impl Into<Value>) -> Result<()> {
        let chunk = self.part("CHUNK").field("seq", self.sent + 1).field("d", data).build()?;
        // The key makes it safe to write the chunk again after an error.
        let key = format!("stream {} {}", self.opening.id, self.sent);
        self.agent.send(Mail::new(chunk).key(key)).await?;
        self.sent += 1;
        Ok(())
    }

    /// Sends `END`, with the `total` of chunks.
    ///
    /// # Errors
    ///
    /// As [`Agent::send`].
    pub async fn end(self) -> Result<()> {
        self.agent.send(self.part("END").field("total", self.sent).build()?).await.map(drop)
    }

    fn part(&self, command: &str) -> MessageBuilder {
        Message::builder(command).receiver(self.receiver.clone()).field("sid", self.id.as_str())
    }
}
