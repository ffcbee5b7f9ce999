//! Who a note is from or to: `Name(Role)`, `Name/Role` or `Name`.

use crate::message::Receiver;
use crate::problem::shown;

// The full-width forms are what Chinese and Japanese keyboards type.
const OPENING: [char; 2] = ['(', '（'];
const CLOSING: [char; 2] = [')', '）'];
const COMMAS: [char; 3] = [',', '，', '、'];

const EVERYONE: &str = "*";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Party<'a> {
    pub(super) name: &'a str,
    pub(super) role: Option<&'a str>,
}

/// The parties of a comma-separated list, or why it isn't one.
pub(super) fn parse(list: &str) -> Result<Vec<Party<'_>>, String> {
    let mut depth = 0usize;
    let is_separator = |c: char| {
        depth += usize::from(OPENING.contains(&c));
        depth = depth.saturating_sub(usize::from(CLOSING.contains(&c)));
        depth == 0 && COMMAS.contains(&c)
    };
    list.trim_end_matches(COMMAS).split(is_separator).map(|text| party(text.trim())).collect()
}

/// The parties of a field that may be absent or wrong.
pub(super) fn parties(list: Option<&str>) -> Vec<Party<'_>> {
    list.and_then(|list| parse(list).ok()).unwrap_or_default()
}

fn party(text: &str) -> Result<Party<'_>, String> {
    let (name, role) = match text.split_once(OPENING) {
        Some((name, rest)) => (name, Some(bracketed(text, rest)?)),
        None => text.split_once('/').map_or((text, None), |(name, role)| (name, Some(role))),
    };
    let party = Party { name: name.trim(), role: role.map(str::trim) };
    match party {
        Party { name: "", .. } => Err("a name is missing".into()),
        Party { role: Some(""), .. } => Err(format!("the role of {} is empty", shown(party.name))),
        _ if name.contains(CLOSING) => Err(format!("{} closes no bracket", shown(text))),
        _ => Ok(party),
    }
}

/// The role in `rest`, which follows the opening bracket.
fn bracketed<'a>(text: &str, rest: &'a str) -> Result<&'a str, String> {
    let mut depth = 1;
    let closes = |c: char| {
        depth += i32::from(OPENING.contains(&c)) - i32::from(CLOSING.contains(&c));
        depth == 0
    };
    match rest.split_once(closes) {
        Some((role, "")) => Ok(role),
        Some((_, after)) => Err(format!("{} follows a role without a comma", shown(after.trim()))),
        None => Err(format!("the bracket in {} is not closed", shown(text))),
    }
}

/// Who the value of `to` addresses. `*` and `<GROUP>` mean what they do in AIL.
pub(super) fn receiver(to: &str) -> Option<Receiver> {
    Some(match &parse(to).ok()?[..] {
        [Party { name: EVERYONE, .. }] => Receiver::Broadcast,
        [Party { name, .. }] => {
            match name.strip_prefix('<').and_then(|name| name.strip_suffix('>')) {
                Some(group) if !group.is_empty() => Receiver::Anycast(group.into()),
                _ => Receiver::Single((*name).into()),
            }
        }
        several => Receiver::Multicast(several.iter().map(|party| party.name.into()).collect()),
    })
}

pub(super) fn spelled_receiver(receiver: &Receiver) -> String {
    match receiver {
        Receiver::Broadcast => EVERYONE.into(),
        Receiver::Anycast(group) => format!("<{}>", spelled_name(group)),
        named => named.names().iter().map(|name| spelled_name(name)).collect::<Vec<_>>().join(", "),
    }
}

/// A name with `_` for whatever would end it in a header.
pub(super) fn spelled_name(name: &str) -> String {
    let is_mark = |c: char| {
        [&OPENING[..], &CLOSING, &COMMAS, &[';', '/', '=']].iter().any(|marks| marks.contains(&c))
    };
    let name = name.replace(|c: char| is_mark(c) || c.is_control(), "_");
    if name.trim() == name { name } else { name.replace(char::is_whitespace, "_") }
}
