//! The word in a frame's head that is made from the frame's value, such as `k417`.
//!
//! A frame that is cut within a number, or applied to another sender's value, still reads.
//! It then gives another value, and so another check. A letter and three digits are two tokens.

use std::fmt;

use crate::hash::fnv1a;

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Check([u8; Check::BYTES]);

impl Check {
    pub(crate) const BYTES: usize = 4;

    pub(crate) fn of(minified: &str) -> Self {
        let number = fnv1a(minified) % 26_000;
        let letter = b'a' + (number / 1000) as u8;
        let [hundreds, tens, ones] = [100, 10, 1].map(|power| b'0' + (number / power % 10) as u8);
        Self([letter, hundreds, tens, ones])
    }

    /// The check that a text begins with.
    pub(crate) fn read(text: &[u8]) -> Option<Self> {
        let word: [u8; Self::BYTES] = *text.first_chunk()?;
        let is_check = word[0].is_ascii_lowercase() && word[1..].iter().all(u8::is_ascii_digit);
        if is_check { Some(Self(word)) } else { None }
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for byte in self.0 {
            write!(f, "{}", char::from(byte))?;
        }
        Ok(())
    }
}
