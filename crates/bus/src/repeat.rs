//! Tells a message that is sent again from another one under the same key, which would be lost.

use tersely_message::Message;

use crate::content::Content;
use crate::error::{Error, Result};
use crate::letter::{Envelope, Form, Letter};

/// A note that is sent again may be dated anew, and its names may have other roles by then.
const RESPELLED: [&str; 3] = ["date", "from", "to"];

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
        let added: &[&str] =
            if first.envelope().form == Form::NoteWithoutId { &["id"] } else { &[] };
        let answers_another =
            self.answers.zip(first.envelope().answers).is_some_and(|(own, other)| own != other);

        if answers_another || !says_the_same(first, &self.message, added) {
            return Err(Error::key_reused(first.id()));
        }
        Ok(())
    }
}

/// Whether a letter says what a message does. The fields named in `added` may be in the letter alone.
pub fn says_the_same(letter: &Letter, given: &Message, added: &[&str]) -> bool {
    let stored = letter.message();
    let is_note = stored.command() == "NOTE";
    let agrees =
        |key: &str| (is_note && RESPELLED.contains(&key)) || given.get(key) == stored.get(key);

    given.command() == stored.command()
        && given.body().map(str::trim_end) == stored.body().map(str::trim_end)
        && given.also() == stored.also()
        && given.receiver().is_none_or(|receiver| stored.receiver() == Some(receiver))
        && given.payload().iter().all(|(key, _)| agrees(key))
        && stored.payload().iter().all(|(key, _)| agrees(key) || added.contains(&key.as_str()))
}
