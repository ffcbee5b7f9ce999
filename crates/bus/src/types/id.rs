//! The ids that a bus gives its messages.

use std::fmt;
use std::str::FromStr;

use super::error::{Error, Result, quoted};

/// Three letters that a store draws when it is made, so that ids of two buses seldom meet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Tag([u8; 3]);

impl Tag {
    pub(crate) fn random() -> Self {
        // Without vowels they spell no word.
        const LETTERS: &[u8] = b"bcdfghjkmnpqrstvwxz";
        Self([(); 3].map(|()| LETTERS[fastrand::usize(..LETTERS.len())]))
    }

    pub(crate) fn read(text: &str) -> Option<Self> {
        let letters: [u8; 3] = text.as_bytes().try_into().ok()?;
        if !letters.iter().all(u8::is_ascii_lowercase) {
            return None;
        }
        Some(Self(letters))
    }

    pub(crate) fn id(self, seq: u64) -> MessageId {
        MessageId { tag: self, seq }
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.0))
    }
}

/// A message's id, such as `kfx42`. Those of one bus sort in the order that it accepted them.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct MessageId {
    pub(crate) tag: Tag,
    pub(crate) seq: u64,
}

impl MessageId {
    pub(crate) fn read(text: &str) -> Option<Self> {
        let (tag, digits) = text.split_at_checked(3)?;
        // An id has one spelling, so a sign or a leading zero is refused.
        if digits.starts_with(['0', '+', '-']) {
            return None;
        }

        // SQLite's integers are signed, so a larger number names no message.
        let seq: i64 = digits.parse().ok()?;
        Some(Tag::read(tag)?.id(seq as u64))
    }
}

impl FromStr for MessageId {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        Self::read(text.strip_prefix('#').unwrap_or(text)).ok_or_else(|| {
            Error::invalid(
                format!("{} is not the id of a message", quoted(text)),
                "an id is three letters and a number, like kfx42",
            )
        })
    }
}

impl fmt::Display for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.tag, self.seq)
    }
}

impl fmt::Debug for MessageId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
