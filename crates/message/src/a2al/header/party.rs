//! Who a note is from or to: `Name(Role)`, `Name/Role` or `Name`.

use std::fmt;

use crate::message::Receiver;
use crate::problem::shown;

// The full-width forms are what Chinese and Japanese keyboards type.
const OPENING: [char; 2] = ['(', '（'];
const CLOSING: [char; 2] = [')', '）'];
const COMMAS: [char; 3] = [',', '，', '、'];

const EVERYONE: &str = "*";

/// A sender or a receiver.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Party<'a> {
    /// Its name.
    pub name: &'a str,
    /// Its role, if one is stated.
    pub role: Option<&'a str>,
}

/// Why a text is not a list of parties. Each variant holds the part that its message quotes.
#[derive(Debug)]
pub(super) enum PartyError<'a> {
    MissingName,
    EmptyRole { name: &'a str },
    UnopenedBracket { party: &'a str },
    UnclosedBracket { party: &'a str },
    TextAfterRole { text: &'a str },
}

impl fmt::Display for PartyError<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::MissingName => f.write_str("a name is missing"),
            Self::EmptyRole { name } => write!(f, "the role of {} is empty", shown(name)),
            Self::UnopenedBracket { party } => write!(f, "{} closes no bracket", shown(party)),
            Self::UnclosedBracket { party } => {
                write!(f, "the bracket in {} is not closed", shown(party))
            }
            Self::TextAfterRole { text } => {
                write!(f, "{} follows a role without a comma", shown(text))
            }
        }
    }
}

impl std::error::Error for PartyError<'_> {}

/// Reads a comma-separated list of parties. A comma within brackets belongs to the role.
pub(super) fn parse(list: &str) -> Result<Vec<Party<'_>>, PartyError<'_>> {
    let list = list.trim_end_matches(COMMAS);
    let mut parties = Vec::new();
    let mut start = 0;
    let mut depth = 0usize;
    for (at, c) in list.char_indices() {
        if OPENING.contains(&c) {
            depth += 1;
        } else if CLOSING.contains(&c) {
            depth = depth.saturating_sub(1);
        } else if depth == 0 && COMMAS.contains(&c) {
            parties.push(parse_party(list[start..at].trim())?);
            start = at + c.len_utf8();
        }
    }

    parties.push(parse_party(list[start..].trim())?);
    Ok(parties)
}

/// The parties of a field, or none if it is absent or wrong. `fields::check` reports a wrong one.
pub fn parties(list: Option<&str>) -> Vec<Party<'_>> {
    match list.map(parse) {
        Some(Ok(parties)) => parties,
        Some(Err(_)) | None => Vec::new(),
    }
}

fn parse_party(text: &str) -> Result<Party<'_>, PartyError<'_>> {
    let (name, role) = if let Some((name, rest)) = text.split_once(OPENING) {
        (name, Some(bracketed_role(text, rest)?))
    } else if let Some((name, role)) = text.split_once('/') {
        (name, Some(role))
    } else {
        (text, None)
    };
    let party = Party { name: name.trim(), role: role.map(str::trim) };

    if party.name.is_empty() {
        return Err(PartyError::MissingName);
    }
    if party.role == Some("") {
        return Err(PartyError::EmptyRole { name: party.name });
    }
    if party.name.contains(CLOSING) {
        return Err(PartyError::UnopenedBracket { party: text });
    }
    Ok(party)
}

/// The role in `rest`, which is what follows the opening bracket in `party`. Brackets may nest.
fn bracketed_role<'a>(party: &'a str, rest: &'a str) -> Result<&'a str, PartyError<'a>> {
    let mut depth = 1;
    for (at, c) in rest.char_indices() {
        if OPENING.contains(&c) {
            depth += 1;
        } else if CLOSING.contains(&c) {
            depth -= 1;
        }

        if depth == 0 {
            let after = &rest[at + c.len_utf8()..];
            if !after.is_empty() {
                return Err(PartyError::TextAfterRole { text: after.trim() });
            }
            return Ok(&rest[..at]);
        }
    }
    Err(PartyError::UnclosedBracket { party })
}

/// Who the value of `to` addresses, if it is valid. `*` and `<GROUP>` mean what they do in AIL.
pub(crate) fn receiver(to: &str) -> Option<Receiver> {
    let parties = parse(to).ok()?;
    let [Party { name, .. }] = parties[..] else {
        return Some(Receiver::Multicast(parties.iter().map(|party| party.name.into()).collect()));
    };

    match name.strip_prefix('<').and_then(|name| name.strip_suffix('>')) {
        Some(group) if !group.is_empty() => Some(Receiver::Anycast(group.into())),
        _ if name == EVERYONE => Some(Receiver::Broadcast),
        _ => Some(Receiver::Single(name.into())),
    }
}

/// A receiver as the value of `to`.
pub(crate) fn write_receiver(receiver: &Receiver) -> String {
    match receiver {
        Receiver::Broadcast => EVERYONE.into(),
        Receiver::Anycast(group) => format!("<{}>", write_name(group)),
        named => named.names().iter().map(|name| write_name(name)).collect::<Vec<_>>().join(", "),
    }
}

/// A name as a header can hold it, with `_` for each character that would end it there.
pub(crate) fn write_name(name: &str) -> String {
    let safe = name.replace(ends_name, "_");

    // White space within a name is kept by reading, but at an edge it would be trimmed.
    if safe.trim() == safe { safe } else { safe.replace(char::is_whitespace, "_") }
}

fn ends_name(c: char) -> bool {
    OPENING.contains(&c)
        || CLOSING.contains(&c)
        || COMMAS.contains(&c)
        || matches!(c, ';' | '/' | '=')
        || c.is_control()
}
