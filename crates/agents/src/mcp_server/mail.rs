//! The tools `send`, `thread` and `agents`.

use serde::Deserialize;
use tersely_bus::{AgentInfo, LogEntry, Mail, MessageId, NoteDraft, Query};
use tersely_message::{Message, Receiver, Value};

use super::Server;
use super::error::ToolError;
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
fn non_blank(argument: Option<String>) -> Option<String> {
    argument.filter(|text| !text.trim().is_empty())
}

type Fields = Vec<(String, Value)>;

impl Send {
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
        let reply_to: Option<MessageId> = match non_blank(arguments.reply_to.take()) {
            // Mail shows an id in brackets, which a model may copy.
            Some(id) => Some(id.trim_matches(['[', ']', ' ']).parse()?),
            None => None,
        };
        let mail = arguments.into_mail(reply_to.is_some())?;

        let agent = &self.options.agent;
        let receipt = match reply_to {
            Some(id) => agent.reply(id, mail).await?,
            None => agent.send(mail).await?,
        };
        Ok(format!("Sent as {}", receipt.id))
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

    pub(super) async fn agents(&self) -> Result<String, ToolError> {
        let agents = self.options.bus.agents().await?;
        let lines: Vec<_> = agents.iter().map(|agent| self.describe_agent(agent)).collect();
        Ok(lines.join("\n"))
    }

    fn describe_agent(&self, agent: &AgentInfo) -> String {
        let mut line = agent.name.clone();
        if let Some(role) = &agent.role {
            line += &format!("({role})");
        }
        if agent.name == self.options.agent.name() {
            line += "; you";
        }
        if !agent.groups.is_empty() {
            line += &format!("; in <{}>", agent.groups.join("> <"));
        }
        if agent.pending > 0 {
            line += &format!("; {} unread", agent.pending);
        }
        line
    }
}
