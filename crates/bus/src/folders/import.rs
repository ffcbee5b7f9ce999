//! From a file in an agent's folder to that agent's inbox on the bus.

use tersely_message::a2al::Note;
use tersely_message::internal::{Letterhead, as_body};
use tersely_message::{Dialect, a2al};

use super::scan::ScannedFile;
use crate::core::Core;
use crate::sending;
use crate::sending::{Receipt, route};
use crate::store::Outgoing;
use crate::time::now;
use crate::types::content::{Content, check_size};
use crate::types::directory::Directory;
use crate::types::error::{Error, Result, refuse_errors};
use crate::types::fields::sender_of;
use crate::types::letter::Envelope;
use crate::types::name::SYS;

/// What a file in an agent's folder says.
pub(super) fn content(file: &ScannedFile, agent: &str) -> Result<Content> {
    let text = &file.text;
    let content = match Content::read(text) {
        Ok(content) if content.message.sender().is_some() => content,
        // Agents often write `;` within a header's free text, which the lenient parser reads as
        // `,`.
        read => match a2al::decode_lenient(text) {
            Ok((note, _)) => Content::of_note(note.with_prose_in_body()),
            Err(_) if is_meant_as_command(text) => read?,
            Err(problem) => Content::of_note(as_note(file, agent).ok_or(problem)?),
        },
    };
    check_size(&content.text())?;

    if matches!(content.message.sender(), Some(SYS) | None) {
        return Err(Error::invalid(
            "the message names no sender",
            "begin it with SENDER→RECEIVER:",
        ));
    }
    Ok(content)
}

/// A letter in Markdown, as the body of a note. None if nothing says who wrote it.
fn as_note(file: &ScannedFile, agent: &str) -> Option<Note> {
    let head = Letterhead::read(&file.text).or_from_file_name(&file.name);
    let modified = jiff::Timestamp::try_from(file.stamp.modified).ok()?;

    let mut header = vec![
        ("from", head.from?),
        ("to", head.to.unwrap_or_else(|| agent.into())),
        ("date", head.date.unwrap_or_else(|| modified.strftime("%Y-%m-%d").to_string())),
        ("topic", head.subject?),
    ];
    header.extend(head.cc.map(|names| ("cc", names)));
    header.push(("audience", "mixed".into()));
    Note::new(header, as_body(&file.text)).ok()
}

/// A memo that begins `From: Ann` looks like faulty AIL, but a command in a folder has a route.
fn is_meant_as_command(text: &str) -> bool {
    let Some(first_line) = text.trim_start().lines().next() else { return false };
    let route = first_line.split(':').next().unwrap_or(first_line);
    let has_route = route.contains('→') || route.contains("->");
    has_route && !route.starts_with('#') && Dialect::of(text) == Some(Dialect::Ail)
}

/// The name as the bus spells it, if it has such an agent in any case.
pub(super) fn agent_name(name: &str, directory: &Directory) -> String {
    if directory.listing.agents.contains_key(name) {
        return name.into();
    }
    match directory.listing.agent_ignoring_case(name) {
        Some(agent) => agent.clone(),
        None => name.into(),
    }
}

/// Sends a file's content to the agents in whose folders it lies.
///
/// The header doesn't decide, as its names are seldom the folders': `to=Ledger(PM)` in `pm/inbox`.
pub(super) async fn send(
    core: &Core,
    content: Content,
    key: String,
    agents: &[&str],
) -> Result<Receipt> {
    let directory = core.directory().await?;
    let outgoing = Outgoing {
        envelope: envelope_for(&content, agents, &directory)?,
        content,
        key: Some(key),
        directory: directory.version,
        inbox_limit: core.options.inbox_limit,
    };
    sending::append(core, outgoing, |content, directory| envelope_for(content, agents, directory))
        .await
}

fn envelope_for(content: &Content, agents: &[&str], directory: &Directory) -> Result<Envelope> {
    let message = &content.message;
    if content.note.is_none() {
        refuse_errors(directory.checker.check(message))?;
    }

    let at = now();
    Ok(Envelope {
        at,
        sender: agent_name(sender_of(message)?, directory).into(),
        queues: agents
            .iter()
            .map(|agent| directory.inbox(agent).cloned())
            .collect::<Result<_>>()?,
        priority: route::priority(message)?,
        expires: route::expiry(message, at)?,
        form: content.form,
        answers: None,
    })
}
