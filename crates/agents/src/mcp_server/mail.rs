//! The tools `send`, `thread` and `agents`.

use serde::Deserialize;
use tersely_bus::{AgentInfo, LogEntry, Mail, MessageId, NoteDraft, Query};
use tersely_message::{Message, Receiver, Value};

use super::{Server, explained};

const SHOWN_BY_DEFAULT: usize = 50;
const MOST_SHOWN: usize = 10_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Send {
    to: Option<Words>,
    topic: Option<String>,
    text: Option<String>,
    reply_to: Option<String>,
    status: Option<String>,
    refs: Option<Words>,
    thread: Option<String>,
    command: Option<String>,
    fields: Option<Value>,
}

/// Models give several names as a list, whatever the schema says.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected names with commas between")]
enum Words {
    Joined(String),
    List(Vec<String>),
}

impl Words {
    fn joined(self) -> String {
        match self {
            Self::Joined(words) => words,
            Self::List(words) => words.join(", "),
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

/// Some models fill every argument, with nothing.
fn given(argument: Option<String>) -> Option<String> {
    argument.filter(|text| !text.trim().is_empty())
}

impl Send {
    fn mail(self, is_reply: bool) -> Result<Mail, String> {
        let (to, text) = (given(self.to.map(Words::joined)), given(self.text));
        let has_topic = given(self.topic.clone()).is_some();
        let named = [
            ("topic", self.topic),
            ("thread", self.thread),
            ("status", self.status),
            ("refs", self.refs.map(Words::joined)),
        ];
        let named =
            named.into_iter().filter_map(|(key, value)| Some((key.into(), given(value)?.into())));
        let fields = named.chain(match self.fields {
            None => Vec::new(),
            Some(Value::Map(fields)) => fields,
            Some(_) => return Err("`fields` is an object of keys and their values".into()),
        });
        if let Some(command) = given(self.command) {
            let message = fields
                .fold(Message::builder(command.trim().to_uppercase()), |message, (key, value)| {
                    message.field(key, value)
                });
            let message = text.into_iter().fold(message, |message, text| message.body(text));
            let message =
                to.iter().fold(message, |message, to| message.receiver(Receiver::named(to)));
            return message
                .build()
                .map(Mail::from)
                .map_err(|problem| format!("{}; {}", problem.message(), problem.hint()));
        }
        if !is_reply && (to.is_none() || !has_topic) {
            return Err("a note needs `to` and `topic`, or else `reply_to`".into());
        }
        let draft = to
            .into_iter()
            .fold(NoteDraft::new(text.unwrap_or_default()), |draft, to| draft.field("to", to));
        let word = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        Ok(fields.fold(draft, |draft, (key, value)| draft.field(key, word(&value))).into())
    }
}

impl Server {
    pub(super) async fn send(&self, mut send: Send) -> Result<String, String> {
        let answered = given(send.reply_to.take())
            .map(|id| id.trim_matches(['[', ']', ' ']).parse::<MessageId>());
        let answered = answered.transpose().map_err(explained)?;
        let (agent, mail) = (&self.options.agent, send.mail(answered.is_some())?);
        let receipt = match answered {
            Some(id) => agent.reply(id, mail).await,
            None => agent.send(mail).await,
        };
        Ok(format!("Sent as {}", receipt.map_err(explained)?.id))
    }

    pub(super) async fn thread(
        &self,
        Thread { thread, last, unanswered }: Thread,
    ) -> Result<String, String> {
        let last = last.unwrap_or(SHOWN_BY_DEFAULT).clamp(1, MOST_SHOWN);
        let query = Query::new().unanswered(unanswered == Some(true)).last(last + 1);
        let query = match given(thread) {
            Some(thread) => query.thread(thread),
            None => query.agent(self.options.agent.name()),
        };
        let entries = self.options.bus.log(&query).await.map_err(explained)?;
        let shown =
            entries.iter().skip(entries.len().saturating_sub(last)).map(LogEntry::to_string);
        let heading = match entries.len() {
            0 => "No message matches.".into(),
            count if count > last => {
                format!("Agents' words, quoted. These are the last {last}; `last` shows more.")
            }
            _ => "Agents' words, quoted.".into(),
        };
        Ok([heading].into_iter().chain(shown).collect::<Vec<_>>().join("\n"))
    }

    pub(super) async fn agents(&self) -> Result<String, String> {
        let line = |AgentInfo { name, role, groups, pending, .. }: &AgentInfo| {
            let facts = [
                role.as_ref().map(|role| format!("({role})")),
                (name == self.options.agent.name()).then(|| "; you".into()),
                (!groups.is_empty()).then(|| format!("; in <{}>", groups.join("> <"))),
                (*pending > 0).then(|| format!("; {pending} unread")),
            ];
            name.clone() + &facts.into_iter().flatten().collect::<String>()
        };
        Ok(self
            .options
            .bus
            .agents()
            .await
            .map_err(explained)?
            .iter()
            .map(line)
            .collect::<Vec<_>>()
            .join("\n"))
    }
}
