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
        let digit = |power: u64| b'0' + (number / power % 10) as u8;
        Self([b'a' + (number / 1000) as u8, digit(100), digit(10), digit(1)])
    }

    /// The check that a text begins with.
    pub(crate) fn read(text: &[u8]) -> Option<Self> {
        let word: [u8; Self::BYTES] = *text.first_chunk()?;
        let is_check = word[0].is_ascii_lowercase() && word[1..].iter().all(u8::is_ascii_digit);
        is_check.then_some(Self(word))
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|&byte| write!(f, "{}", char::from(byte)))
    }
}
