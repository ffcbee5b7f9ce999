//! Carries out the calls that a model makes about one message.

use tersely_bus::{ErrorKind, Letter, Mail, NoteDraft};
use tersely_message::Receiver;

use super::Live;
use super::mail_tools::{self, FORWARD, NO_REPLY, READ};
use super::thread::Thread;
use super::worker::Unanswered;
use crate::model::{CallResult, Reply, ToolCall};
use crate::tools::Outgoing;

/// How many messages may be sent in answer to one.
const MAX_SENT: usize = 16;
/// These commands are about the message in hand, and never answer an earlier request.
const NO_ANSWERS: [&str; 7] = ["DO", "REQ", "GET", "ACK", "CANCEL", "RETRY", "PING"];

pub(super) struct Turn<'t> {
    live: &'t Live,
    thread: &'t Thread<'t>,
    /// Whether the model may send nothing.
    may_be_silent: bool,
    /// How many messages have been sent in answer, over all replies.
    sent: usize,
    /// Whether the last reply had a wrong call, which words alone don't mend.
    has_open_fault: bool,
}

/// What came of one reply's calls.
pub(super) struct Round {
    pub(super) results: Vec<CallResult>,
    /// What is wrong with the reply, in words for the model. A server's tool that fails is no fault of the model's.
    pub(super) fault: Option<String>,
    pub(super) has_results_to_read: bool,
}

impl<'t> Turn<'t> {
    pub(super) fn new(live: &'t Live, thread: &'t Thread<'t>, may_be_silent: bool) -> Self {
        Self { live, thread, may_be_silent, sent: 0, has_open_fault: false }
    }

    /// Whether a call gives a result that the model must read before it can answer.
    pub(super) fn is_lookup(&self, call: &ToolCall) -> bool {
        call.tool == READ || self.live.servers.find(&call.tool).is_some()
    }

    pub(super) async fn run(&mut self, reply: &Reply) -> Result<Round, Unanswered> {
        let mut round = Round { results: Vec::new(), fault: None, has_results_to_read: false };
        for call in &reply.calls {
            let result = self.run_call(call).await?;
            if self.is_lookup(call) {
                round.has_results_to_read = true;
            } else if result.is_error && round.fault.is_none() {
                round.fault = Some(result.text.clone());
            }
            round.results.push(result);
        }

        if reply.calls.is_empty() && (self.sent == 0 || self.has_open_fault) {
            round.fault = Some(if reply.is_cut_off {
                "The reply was cut off. Call a tool, and be brief.".into()
            } else {
                "Words reach nobody. Call a tool.".into()
            });
        }
        self.has_open_fault = round.fault.is_some();
        Ok(round)
    }

    async fn run_call(&mut self, call: &ToolCall) -> Result<CallResult, Unanswered> {
        let Live { agent, tools, servers, .. } = self.live;
        let label = label(self.thread.delivery.letter());
        if let Some(tool) = servers.find(&call.tool) {
            self.live.notify(&format!("{label}: calling {}", tool.name()));
            return Ok(tool.call(&call.arguments).await);
        }

        let outgoing = match call.tool.as_str() {
            NO_REPLY if self.may_be_silent || self.sent > 0 => {
                self.live.notify(&format!("{label} needs no answer"));
                return Ok(CallResult::success("Nothing is sent."));
            }
            READ => {
                return Ok(
                    match mail_tools::read(&call.arguments, self.thread, self.live.history_tokens) {
                        Ok(page) => CallResult::success(page),
                        Err(error) => CallResult::error(error.to_string()),
                    },
                );
            }
            FORWARD => mail_tools::forward(&call.arguments, self.thread, self.live.dialect),
            name if tools.names().any(|known| known == name) => {
                tools.read_call(agent.name(), name, &call.arguments)
            }
            name => return Ok(self.unknown_tool(name)),
        };
        match outgoing {
            Ok(outgoing) => self.send(outgoing).await,
            Err(error) => Ok(CallResult::error(error.to_string())),
        }
    }

    fn unknown_tool(&self, name: &str) -> CallResult {
        let mut names: Vec<_> = self.live.tools.names().chain([FORWARD]).collect();
        names.extend(self.live.servers.tools().iter().map(|tool| tool.name()));
        CallResult::error(format!(
            "there is no tool `{name:.80}`; call one of {}",
            names.join(", ")
        ))
    }

    /// The request that a message answers, if that isn't the delivery.
    fn request_for(&self, outgoing: &Outgoing) -> Option<&'t Letter> {
        match outgoing {
            Outgoing::Command(message) => {
                if NO_ANSWERS.contains(&message.command()) {
                    return None;
                }
                let is_verdict = matches!(message.command(), "DONE" | "FAIL");
                self.thread.request_for(message.receiver().map(names_in).as_deref(), is_verdict)
            }
            Outgoing::Note { header, body } => {
                let receiver = header.iter().find(|(key, _)| *key == "to");
                let names = receiver.map(|(_, names)| names_in(&Receiver::named(names)));
                let has_status = header.iter().any(|(key, _)| *key == "status");
                self.thread
                    .request_for(names.as_deref(), has_status && !body.trim_end().ends_with('?'))
            }
        }
    }

    async fn send(&mut self, outgoing: Outgoing) -> Result<CallResult, Unanswered> {
        if self.sent == MAX_SENT {
            let text = format!("no more than {MAX_SENT} messages may answer one");
            return Ok(CallResult::error(text));
        }

        let delivery = self.thread.delivery;
        let request = self.request_for(&outgoing);
        let sending = match request {
            Some(request) => self.live.agent.reply(request.id(), mail_of(outgoing)).await,
            None => delivery.reply(mail_of(outgoing)).await,
        };
        let receipt = match sending {
            Ok(receipt) => receipt,
            Err(error) => {
                return match error.kind() {
                    ErrorKind::Store => Err(error.into()),
                    ErrorKind::Full => Err(Unanswered::Failed(error.to_string())),
                    // The model can fix any other fault, such as an unknown receiver.
                    _ => Ok(CallResult::error(error.to_string())),
                };
            }
        };

        // The bus stores the same answer to one message only once.
        if receipt.is_repeat {
            return Ok(CallResult::success(format!("Sent before, as {}.", receipt.id)));
        }
        self.sent += 1;
        let answered = request.unwrap_or(delivery.letter());
        self.live.notify(&format!("{} is answered by {}", label(answered), receipt.id));
        Ok(CallResult::success(format!("Sent as {}. Don't send it again.", receipt.id)))
    }
}

fn label(letter: &Letter) -> String {
    format!("{} from {}", letter.id(), letter.sender())
}

/// A note may name an agent with its role, as in `ann(PM)`.
fn names_in(receiver: &Receiver) -> Vec<String> {
    let names = match receiver {
        Receiver::Single(name) => std::slice::from_ref(name),
        Receiver::Multicast(names) => names,
        _ => return Vec::new(),
    };
    names.iter().map(|name| name.split('(').next().unwrap_or(name).trim().to_owned()).collect()
}

fn mail_of(outgoing: Outgoing) -> Mail {
    match outgoing {
        Outgoing::Command(message) => Mail::new(message),
        Outgoing::Note { header, body } => {
            let mut draft = NoteDraft::new(body);
            for (key, value) in header {
                draft = draft.field(key, value);
            }
            draft.into()
        }
    }
}
