//! From a file in an agent's folder to that agent's inbox on the bus.

use tersely_message::{Dialect, a2al};

use crate::bus::{Bus, Receipt};
use crate::content::Content;
use crate::directory::Directory;
use crate::error::{Error, Result};
use crate::letter::Envelope;
use crate::name::SYS;
use crate::route;
use crate::util::now;

/// What a file says. A `;` within a header's free text, which agents often write, is read as `,`.
pub(super) fn content(text: &str) -> Result<Content> {
    // A memo that begins `From: Ann` looks like faulty AIL, but a command in a folder has a route.
    let has_route = text
        .trim_start()
        .lines()
        .next()
        .is_some_and(|line| line.contains('→') || line.contains("->"));
    let is_command = has_route && Dialect::of(text) == Some(Dialect::Ail);
    let repaired = |error: Error| match a2al::decode_lenient(text) {
        Ok((note, _)) => Ok(Content::of_note(note.with_prose_in_body())),
        Err(_) if is_command => Err(error),
        Err(problem) => Err(problem.into()),
    };
    let content = Content::read(text).or_else(repaired)?;
    match content.message.sender() {
        Some(SYS) | None => {
            Err(Error::invalid("the message names no sender", "begin it with SENDER→RECEIVER:"))
        }
        Some(_) => Ok(content),
    }
}

/// The agent of this name, whatever its case, or else the name.
pub(super) fn as_on_bus(name: &str, directory: &Directory) -> String {
    let lower = name.to_lowercase();
    let twin =
        || directory.listing.agents.keys().find(|agent| agent.to_lowercase() == lower).cloned();
    if directory.agent(name).is_ok() { name.into() } else { twin().unwrap_or_else(|| name.into()) }
}

impl Bus {
    /// The folders say who it is for, as a header's names are seldom theirs: `to=Ledger(PM)` in `pm/inbox`.
    pub(super) async fn import(
        &self,
        content: Content,
        key: String,
        agents: &[&str],
    ) -> Result<Receipt> {
        let envelope = |content: &Content, directory: &Directory| {
            let (message, at) = (&content.message, now());
            if content.note.is_none() {
                route::refuse_errors(directory.checker.check(message))?;
            }
            Ok(Envelope {
                at,
                sender: as_on_bus(message.sender().unwrap_or_default(), directory).into(),
                queues: agents
                    .iter()
                    .map(|agent| directory.inbox(agent).cloned())
                    .collect::<Result<_>>()?,
                priority: route::priority(message)?,
                expires: route::expiry(message, at)?,
                form: content.form,
                answers: None,
            })
        };
        let directory = self.directory().await?;
        self.append(
            self.draft(envelope(&content, &directory)?, content, Some(key), &directory),
            envelope,
        )
        .await
    }
}
