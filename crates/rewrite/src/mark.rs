//! The first line of a rewritten text, which tells a model and `restore` what follows.

use tersely_pack::internal::fnv1a;

/// How every mark begins.
pub(crate) const START: &str = "# packed ";
const JSON: &str = "# packed JSON, complete";
const TEXT: &str = "# packed text, complete #";
const RESULT: &str = "# packed result ";

/// Digits, because a tokenizer takes them three at a time.
const CHECK_DIGITS: usize = 6;
const TAG_DIGITS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    /// One JSON value that stands alone. `unpack` reads it.
    Json,
    /// Any other text that stands alone.
    Text { check: u32 },
    /// A result of a conversation. `call_tag` ties it to its call.
    Result { number: u64, check: u32, call_tag: u16 },
    /// A result that is one whole JSON value. Most are small, so its check is two letters, which are one token.
    Value { number: u64, check: [u8; 2] },
    /// The same in format 1, which has no check, and may be a delta too.
    ResultV1 { number: u64 },
}

/// A marked text in its parts.
pub(crate) struct Marked<'t> {
    pub(crate) mark: Mark,
    pub(crate) legend: &'t str,
    pub(crate) body: &'t str,
}

/// The check is over what a text stands for, so it also covers all that the text takes from earlier results.
pub(crate) fn check_of(outline: &str) -> u32 {
    (fnv1a(outline) % 10_u64.pow(CHECK_DIGITS as u32)) as u32
}

/// The short check of [`Mark::Value`], which covers the call too.
pub(crate) fn letters_of(outline: &str, call_hash: u64) -> [u8; 2] {
    let hash = fnv1a(outline).wrapping_add(call_hash);
    [b'a' + (hash / 26 % 26) as u8, b'a' + (hash % 26) as u8]
}

/// The digits that tie a [`Mark::Result`] to its call.
pub(crate) fn tag_of(call_hash: u64) -> u16 {
    (call_hash % 10_u64.pow(TAG_DIGITS as u32)) as u16
}

impl Mark {
    /// The mark, its legend, and the body on the next line.
    pub(crate) fn above(self, legend: &[&str], body: &str) -> String {
        let mut text = match self {
            Self::Json => JSON.to_owned(),
            Self::Text { check } => format!("{TEXT}{check:0CHECK_DIGITS$}"),
            Self::Result { number, check, call_tag } => {
                format!("{RESULT}{number} #{check:0CHECK_DIGITS$}{call_tag:0TAG_DIGITS$}")
            }
            Self::Value { number, check } => format!("{RESULT}{number} {}", check.escape_ascii()),
            Self::ResultV1 { number } => format!("{RESULT}{number}"),
        };

        if !legend.is_empty() {
            text.push_str(": ");
            text.push_str(&legend.join("; "));
        }
        text.push('\n');
        text.push_str(body);
        text
    }

    /// None for a text that stands alone.
    pub(crate) fn number(self) -> Option<u64> {
        match self {
            Self::Result { number, .. }
            | Self::Value { number, .. }
            | Self::ResultV1 { number } => Some(number),
            Self::Json | Self::Text { .. } => None,
        }
    }

    fn parse(head: &str) -> Option<Self> {
        if head == JSON {
            return Some(Self::Json);
        }
        if let Some(check) = head.strip_prefix(TEXT) {
            return Some(Self::Text { check: digits(check, CHECK_DIGITS)? });
        }

        let rest = head.strip_prefix(RESULT)?;
        let (number, code) = rest.split_once(' ').unwrap_or((rest, ""));
        let number = number.parse::<u32>().ok()?.into();

        match *code.as_bytes() {
            [] => Some(Self::ResultV1 { number }),
            [first @ b'a'..=b'z', second @ b'a'..=b'z'] => {
                Some(Self::Value { number, check: [first, second] })
            }
            _ => {
                let (check, call_tag) = code.strip_prefix('#')?.split_at_checked(CHECK_DIGITS)?;
                let call_tag = digits(call_tag, TAG_DIGITS)? as u16;
                Some(Self::Result { number, check: digits(check, CHECK_DIGITS)?, call_tag })
            }
        }
    }
}

fn digits(text: &str, count: usize) -> Option<u32> {
    if text.len() == count { text.parse().ok() } else { None }
}

impl<'t> Marked<'t> {
    /// None if the first line is not a mark. One that is may still only look like ours.
    pub(crate) fn parse(text: &'t str) -> Option<Self> {
        if !text.starts_with(START) {
            return None;
        }

        let (line, body) = text.split_once('\n')?;
        let line = line.trim_end();
        let (head, legend) = line.split_once(": ").unwrap_or((line, ""));
        Some(Self { mark: Mark::parse(head)?, legend, body })
    }
}
