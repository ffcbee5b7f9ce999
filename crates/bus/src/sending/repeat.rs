//! Tells a message that is sent again from another one under the same key, which would be lost.

use tersely_message::Message;

use crate::types::content::{Content, Form};
use crate::types::error::{Error, Result};
use crate::types::letter::{Envelope, Letter};

/// A note that is sent again may be dated anew, and its names may have other roles by then.
const VOLATILE_FIELDS: [&str; 3] = ["date", "from", "to"];

/// What is kept of a message with a key while the store looks that key up.
pub(crate) struct Keyed {
    message: Message,
    answers: Option<u64>,
}

impl Keyed {
    pub(crate) fn new(content: &Content, envelope: &Envelope) -> Self {
        Self { message: content.message.clone(), answers: envelope.answers }
    }

    /// Refuses the message unless it repeats the first one with its key.
    pub(crate) fn check_repeats(&self, first: &Letter) -> Result<()> {
        // The bus writes its own id into a note that had none.
        let added: &[&str] =
            if first.envelope().form == Form::NoteWithoutId { &["id"] } else { &[] };
        let answers_another = match (self.answers, first.envelope().answers) {
            (Some(own), Some(other)) => own != other,
            _ => false,
        };

        if answers_another || !has_same_content(first, &self.message, added) {
            return Err(Error::key_reused(first.id()));
        }
        Ok(())
    }
}

/// Whether a letter says what a message does. The fields named in `added` may be in the letter
/// alone.
pub fn has_same_content(letter: &Letter, given: &Message, added: &[&str]) -> bool {
    let stored = letter.message();
    given.command() == stored.command()
        && given.body().map(str::trim_end) == stored.body().map(str::trim_end)
        && given.also() == stored.also()
        && given.receiver().is_none_or(|receiver| stored.receiver() == Some(receiver))
        && given.payload().iter().all(|(key, _)| field_agrees(stored, given, key))
        && stored
            .payload()
            .iter()
            .all(|(key, _)| field_agrees(stored, given, key) || added.contains(&key.as_str()))
}

fn field_agrees(stored: &Message, given: &Message, key: &str) -> bool {
    let is_volatile = stored.command() == "NOTE" && VOLATILE_FIELDS.contains(&key);
    is_volatile || given.get(key) == stored.get(key)
}
