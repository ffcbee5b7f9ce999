//! The names of agents, groups and queues.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::error::{Error, ErrorKind, Result, quoted};

/// The bus's own address.
pub(crate) const SYS: &str = "SYS";

/// The person who runs the team. It is a recipient on every bus, and has no token.
pub const HUMAN: &str = "human";

const MAX_NAME_BYTES: usize = 64;

/// A name is also a folder and a NATS subject, so it is plainer than AIL allows.
pub(crate) fn check(what: &str, name: &str) -> Result<()> {
    let is_name = name.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        && name.chars().all(|c| c.is_alphanumeric() || matches!(c, '_' | '-' | '.'))
        && name.len() <= MAX_NAME_BYTES;
    if is_name {
        return Ok(());
    }
    Err(Error::invalid(
        format!("{} can't be the name of {what}", quoted(name)),
        format!(
            "use up to {MAX_NAME_BYTES} bytes of letters, digits, `_`, and after the first also `-` and `.`"
        ),
    ))
}

/// Refuses to let a model or a token act as the person.
pub(crate) fn refuse_human(name: &str) -> Result<()> {
    if !name.eq_ignore_ascii_case(HUMAN) {
        return Ok(());
    }
    let reason =
        format!("{} is the person's name, and no agent or token can act under it", quoted(name));
    Err(Error::new(ErrorKind::Forbidden, reason)
        .with_hint("choose another name; a person writes with `tersely tell`"))
}

/// The refusal of a name that isn't among the `known`.
pub(crate) fn unknown<'k>(what: &str, name: &str, known: impl Iterator<Item = &'k str>) -> Error {
    let error = Error::new(ErrorKind::Unknown, format!("there is no {what} {}", quoted(name)));
    let sought: String = name.to_lowercase().chars().take(2 * MAX_NAME_BYTES).collect();
    let nearest =
        known.min_by_key(|&known| (strsim::osa_distance(&sought, &known.to_lowercase()), known));
    match nearest {
        Some(nearest) => error.with_hint(format!("the nearest name is {}", quoted(nearest))),
        None => error.with_hint(format!("the bus has no {what}s yet; add one first")),
    }
}

/// Where mail waits: an agent's inbox, spelled `name`, or a group's, spelled `<name>`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct Queue(Arc<str>);

impl Queue {
    pub(crate) fn new(spelling: &str) -> Self {
        Self(spelling.into())
    }

    pub(crate) fn of_group(group: &str) -> Self {
        Self(format!("<{group}>").into())
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn group(&self) -> Option<&str> {
        group_in(&self.0)
    }

    pub(crate) fn full(&self, limit: usize) -> Error {
        let message = format!(
            "the inbox of {} is full: {limit} messages are not acknowledged, so nothing was sent",
            quoted(&self.0)
        );
        Error::new(ErrorKind::Full, message).with_hint("send again when it has read some")
    }
}

/// The name within `<name>`.
pub(crate) fn group_in(spelling: &str) -> Option<&str> {
    spelling.strip_prefix('<')?.strip_suffix('>')
}
