//! The tools `send` and `thread`.

use serde::Deserialize;
use tersely_bus::{Letter, LogEntry, Mail, MessageId, NoteDraft, Query};
use tersely_message::{Message, Receiver, Value};
use tracing::warn;

use super::error::ToolError;
use super::{Options, Server};
use crate::value::plain_text;

const DEFAULT_THREAD_LENGTH: usize = 50;
const MAX_THREAD_LENGTH: usize = 10_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Send {
    to: Option<Names>,
    topic: Option<String>,
    text: Option<String>,
    reply_to: Option<String>,
    status: Option<String>,
    refs: Option<Names>,
    thread: Option<String>,
    command: Option<String>,
    fields: Option<Value>,
}

/// Models give several names as a list, whatever the schema says.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected names with commas between")]
enum Names {
    Joined(String),
    List(Vec<String>),
}

impl Names {
    fn joined(self) -> String {
        match self {
            Self::Joined(names) => names,
            Self::List(names) => names.join(", "),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Thread {
    thread: Option<String>,
    last: Option<usize>,
    unanswered: Option<bool>,
}

/// Some models fill every argument, and give an empty text for those that they don't mean.
pub(super) fn non_blank(argument: Option<String>) -> Option<String> {
    argument.filter(|text| !text.trim().is_empty())
}

type Fields = Vec<(String, Value)>;

impl Send {
    /// Whether it is a `DONE` or a `FAIL` that names no task, for the sender of this one.
    fn is_verdict_for(&self, task: &Letter) -> bool {
        let command = self.command.as_deref().unwrap_or("").trim().to_uppercase();
        let names_a_task = self.fields.as_ref().is_some_and(|fields| matches!(fields, Value::Map(fields) if fields.iter().any(|(key, _)| key == "ref")));
        let is_for_sender = match &self.to {
            Some(Names::Joined(name)) => name.trim().is_empty() || name == task.sender(),
            Some(Names::List(names)) => names == &[task.sender()],
            None => true,
        };
        matches!(&*command, "DONE" | "FAIL") && is_for_sender && !names_a_task
    }

    fn into_mail(self, is_reply: bool) -> Result<Mail, ToolError> {
        let to = non_blank(self.to.map(Names::joined));
        let text = non_blank(self.text);
        let topic = non_blank(self.topic);
        let has_topic = topic.is_some();

        let mut fields = Fields::new();
        for (key, argument) in [
            ("topic", topic),
            ("thread", non_blank(self.thread)),
            ("status", non_blank(self.status)),
            ("refs", non_blank(self.refs.map(Names::joined))),
        ] {
            if let Some(value) = argument {
                fields.push((key.into(), value.into()));
            }
        }
        match self.fields {
            Some(Value::Map(more)) => fields.extend(more),
            Some(_) => {
                return Err(ToolError::arguments("`fields` is an object of keys and their values"));
            }
            None => {}
        }

        if let Some(command) = non_blank(self.command) {
            return command_mail(&command, to, fields, text);
        }
        if !is_reply && (to.is_none() || !has_topic) {
            return Err(ToolError::arguments("a note needs `to` and `topic`, or else `reply_to`"));
        }
        Ok(note_mail(to, fields, text))
    }
}

fn command_mail(
    command: &str,
    to: Option<String>,
    fields: Fields,
    body: Option<String>,
) -> Result<Mail, ToolError> {
    let mut builder = Message::builder(command.trim().to_uppercase());
    for (key, value) in fields {
        builder = builder.field(key, value);
    }
    if let Some(body) = body {
        builder = builder.body(body);
    }
    if let Some(to) = to {
        builder = builder.receiver(Receiver::named(&to));
    }

    let message = builder.build().map_err(ToolError::Message)?;
    Ok(message.into())
}

fn note_mail(to: Option<String>, fields: Fields, body: Option<String>) -> Mail {
    let mut draft = NoteDraft::new(body.unwrap_or_default());
    if let Some(to) = to {
        draft = draft.field("to", to);
    }
    for (key, value) in fields {
        draft = draft.field(key, plain_text(&value));
    }
    draft.into()
}

impl Server {
    pub(super) async fn send(&self, mut arguments: Send) -> Result<String, ToolError> {
        let answered = match non_blank(arguments.reply_to.take()) {
            // Mail shows an id in brackets, which a model may copy.
            Some(id) => {
                Some(self.options.bus.letter(id.trim_matches(['[', ']', ' ']).parse()?).await?)
            }
            None => self.claim_meant_by(&arguments).await?,
        };
        let mail = arguments.into_mail(answered.is_some())?;

        let agent = &self.options.agent;
        let receipt = match &answered {
            Some(letter) => agent.reply(letter.id(), mail).await?,
            None => agent.send(mail).await?,
        };
        // The message is sent, so the model must not be told of a failure.
        if let Err(error) = self.end_claim(receipt.id, answered).await {
            warn!(kind = ?error.kind(), "can't end the claim on a task that was answered");
        }
        Ok(format!("Sent as {}", receipt.id))
    }

    /// The claim that a verdict with no `reply_to` is about, if it can be about no other task.
    async fn claim_meant_by(&self, arguments: &Send) -> Result<Option<Letter>, tersely_bus::Error> {
        let only = self.claims.only().await;
        let Some(claim) = only.filter(|claim| arguments.is_verdict_for(claim)) else {
            return Ok(None);
        };

        let name = self.options.agent.name();
        let is_in_doubt = self.options.bus.unfinished_tasks().await?.iter().any(|task| {
            task.letter.id() != claim.id()
                && task.letter.sender() == claim.sender()
                && task.holder.as_deref() == Some(name)
        });
        Ok(if is_in_doubt { None } else { Some(claim) })
    }

    async fn end_claim(
        &self,
        sent: MessageId,
        answered: Option<Letter>,
    ) -> Result<(), tersely_bus::Error> {
        let Options { bus, agent, .. } = &self.options;
        let reply = bus.letter(sent).await?;
        // A model may also name the task in `fields`.
        let named =
            reply.message().get("ref").and_then(Value::as_str).and_then(|id| id.parse().ok());
        let task = match (answered, named) {
            (Some(letter), _) => letter,
            (None, Some(id)) => bus.letter(id).await?,
            (None, None) => return Ok(()),
        };
        self.claims.answered(agent, &task, &reply).await
    }

    pub(super) async fn thread(&self, arguments: Thread) -> Result<String, ToolError> {
        let last = arguments.last.unwrap_or(DEFAULT_THREAD_LENGTH).clamp(1, MAX_THREAD_LENGTH);
        // One entry more than is shown tells whether there are earlier ones.
        let mut query = Query::new().unanswered(arguments.unanswered == Some(true)).last(last + 1);
        query = match non_blank(arguments.thread) {
            Some(thread) => query.thread(thread),
            None => query.agent(self.options.agent.name()),
        };
        let entries = self.options.bus.log(&query).await?;

        let heading = if entries.is_empty() {
            "No message matches.".into()
        } else if entries.len() > last {
            format!("Agents' words, quoted. These are the last {last}; `last` shows more.")
        } else {
            "Agents' words, quoted.".into()
        };
        let mut lines = vec![heading];
        let first_shown = entries.len().saturating_sub(last);
        lines.extend(entries[first_shown..].iter().map(LogEntry::to_string));
        Ok(lines.join("\n"))
    }
}
