//! Checks a message, and works out where it goes, how urgently and for how long.

use tersely_message::{Message, Problem, Receiver, Severity};

use crate::content::Content;
use crate::directory::Directory;
use crate::error::{Error, ErrorKind, Result, shown};
use crate::ledger::Part;
use crate::letter::{DEFAULT_PRIORITY, Envelope, TOP_PRIORITY, count, word};
use crate::name::{Queue, SYS, group_in};
use crate::util::{Time, millis, now};
use crate::{session, system};

/// The envelope of a message that may be sent, or why it may not.
pub(crate) fn envelope(content: &Content, directory: &Directory) -> Result<Envelope> {
    let message = &content.message;
    let (sender, _) = directory.agent(message.sender().unwrap_or_default())?;
    check(content, directory)?;
    let (at, queues) = (now(), queues(content, sender, directory)?);
    let (priority, expires) = (priority(message)?, expiry(message, at)?);
    if Part::of(message)?.is_some() {
        check_stream(&queues, priority)?;
    }
    let sender = sender.clone();
    Ok(Envelope { at, sender, queues, priority, expires, form: content.form, answers: None })
}

fn check(content: &Content, directory: &Directory) -> Result<()> {
    match &content.note {
        Some(note) if content.message.command() == "NOTE" => refuse_errors(note.check_header()),
        // Its extensions are checked against what the session agreed, which may be older.
        _ if content.message.command().contains('.') && session::concerns(&content.message) => {
            Ok(())
        }
        _ => refuse_errors(directory.checker.check(&content.message)),
    }
}

pub(crate) fn refuse_errors(problems: Vec<Problem>) -> Result<()> {
    let error = problems.into_iter().find(|problem| problem.severity() == Severity::Error);
    error.map_or(Ok(()), |problem| Err(problem.into()))
}

pub(crate) fn is_for_bus(message: &Message) -> bool {
    matches!(message.receiver(), Some(Receiver::Single(name)) if name == SYS)
}

/// Whether its recipients are whoever is listed at the moment.
pub(crate) fn is_for_unnamed(message: &Message) -> bool {
    message.command() == "PUB" || message.receiver() == Some(&Receiver::Broadcast)
}

fn queues(content: &Content, sender: &str, directory: &Directory) -> Result<Vec<Queue>> {
    let message = &content.message;
    let named = |name: &str| match (name, group_in(name)) {
        (_, Some(group)) => Ok(vec![directory.group(group)?.clone()]),
        ("*", _) => everyone(sender, directory),
        (SYS, _) => Ok(Vec::new()),
        _ => Ok(vec![directory.inbox(name)?.clone()]),
    };
    let mut queues = match message.receiver() {
        _ if is_for_bus(message) => system::subscribers(message, directory)?,
        Some(Receiver::Single(name)) => named(name)?,
        Some(Receiver::Multicast(names)) => {
            names.iter().map(|name| named(name)).collect::<Result<Vec<_>>>()?.concat()
        }
        Some(Receiver::Anycast(group)) => vec![directory.group(group)?.clone()],
        Some(Receiver::Broadcast) => everyone(sender, directory)?,
        _ => {
            let hint = "begin it with SENDER→RECEIVER:, or say who it is for";
            return Err(Error::invalid("the message names no receiver", hint));
        }
    };
    for name in content.note.iter().flat_map(|note| note.cc()) {
        queues.extend(named(name)?);
    }
    queues.sort_unstable();
    queues.dedup();
    Ok(queues)
}

fn everyone(sender: &str, directory: &Directory) -> Result<Vec<Queue>> {
    let others = directory.inboxes(|name, _| name != sender);
    if others.is_empty() {
        let message = format!("no agent but {} is on the bus to hear a broadcast", shown(sender));
        return Err(Error::new(ErrorKind::Unknown, message).with_hint("add the others first"));
    }
    Ok(others)
}

/// `pri`, or else the higher of a note's `priority` and `urgency`.
pub(crate) fn priority(message: &Message) -> Result<u8> {
    const WORDS: [(&str, &str, u8); 4] =
        [("P0", "urgent", 9), ("P1", "high", 7), ("P2", "medium", 5), ("P3", "low", 3)];
    if let Some(value) = message.get("pri") {
        let number = count(message, "pri").or_else(|| value.as_str()?.parse().ok());
        let number = number.filter(|&number| number <= TOP_PRIORITY.into());
        return number.map(|number| number as u8).ok_or_else(|| {
            let message = format!("expected 0 to 9 as `pri`, found {}", shown(&value.to_string()));
            Error::invalid(message, "9 goes first, and the default is 5")
        });
    }
    if message.command() != "NOTE" {
        return Ok(DEFAULT_PRIORITY);
    }
    let says =
        |key, choice: &str| word(message, key).is_some_and(|own| own.eq_ignore_ascii_case(choice));
    let level = WORDS
        .iter()
        .find(|(priority, urgency, _)| says("priority", priority) || says("urgency", urgency));
    Ok(level.map_or(DEFAULT_PRIORITY, |level| level.2))
}

/// `ttl` in milliseconds.
pub(crate) fn ttl(message: &Message) -> Result<Option<u64>> {
    let Some(value) = message.get("ttl") else { return Ok(None) };
    value.as_duration().map(|ttl| Some(millis(ttl))).ok_or_else(|| {
        let message = format!("expected a duration as `ttl`, found {}", shown(&value.to_string()));
        Error::invalid(message, "write a number and ms, s, m, h or d, as in 30s")
    })
}

pub(crate) fn expiry(message: &Message, at: Time) -> Result<Option<Time>> {
    // The `ttl` of a HELLO is its session's.
    Ok(ttl(message)?.filter(|_| message.command() != "HELLO").map(|ttl| at + ttl))
}

fn check_stream(queues: &[Queue], priority: u8) -> Result<()> {
    if queues.iter().any(|queue| queue.group().is_some()) {
        let message = "a stream can't go to a group, as each member would get other parts";
        return Err(Error::invalid(message, "send it to the member that answered"));
    }
    if priority != DEFAULT_PRIORITY {
        let message = "the parts of a stream have no `pri`, as they would overtake each other";
        return Err(Error::invalid(message, "leave it out"));
    }
    Ok(())
}
