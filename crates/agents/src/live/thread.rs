//! The messages around the one that a live agent answers, and which of them an answer is for.

use tersely_bus::internal::{answered_id, is_party_to, is_verdict};
use tersely_bus::{Agent, Bus, Delivery, Error, ErrorKind, Letter, LogEntry, MessageId, Query};

/// How much of a thread is read. The messages that led to the new one are read however old they are.
const MIN_ENTRIES: usize = 200;
const MAX_ANCESTORS: usize = 200;

pub(super) struct Thread<'d> {
    pub(super) delivery: &'d Delivery,
    name: &'d str,
    /// What the agent has sent or was sent, oldest first.
    entries: Vec<LogEntry>,
    /// The requests to the agent that have led to the delivery, the nearest first.
    requests: Vec<Letter>,
}

impl<'d> Thread<'d> {
    pub(super) async fn read(
        bus: &Bus,
        agent: &'d Agent,
        delivery: &'d Delivery,
        max_replies: usize,
    ) -> Result<Self, Error> {
        let name = agent.name();
        // The agent's own messages are counted in these, so there must be many more than its limit.
        let count = max_replies.saturating_mul(10).max(MIN_ENTRIES);
        let query = Query::new().thread(delivery.id().to_string()).agent(name).last(count);
        let entries = bus.log(&query).await?;

        let mut requests = Vec::new();
        let ancestors = ancestors(bus, delivery.letter()).await?;
        for (index, letter) in ancestors.iter().enumerate() {
            // A note that answers nothing of the agent's may be an order, such as `Please plan the launch.`
            let answers_agent =
                ancestors.get(index + 1).is_some_and(|parent| parent.sender() == name);
            let may_be_order = letter.note().is_some() && !answers_agent;
            if letter.sender() != name
                && (asks_something(letter) || may_be_order)
                && is_party_to(agent, letter).await?
            {
                requests.push(letter.clone());
            }
        }

        // An agent may answer without a link that leads back, and its thread still has the task.
        let mut thread = Self { delivery, name, entries, requests };
        if thread.requests.is_empty() {
            let open = thread.earlier().rev().map(|entry| &entry.letter).find(|letter| {
                letter.is_task() && letter.sender() != name && !thread.is_answered(letter)
            });
            thread.requests = Vec::from_iter(open.cloned());
        }
        Ok(thread)
    }

    pub(super) fn earlier(&self) -> impl DoubleEndedIterator<Item = &LogEntry> {
        self.entries.iter().filter(|entry| entry.letter.id() < self.delivery.letter().id())
    }

    pub(super) fn sent(&self) -> impl Iterator<Item = &Letter> {
        self.entries.iter().map(|entry| &entry.letter).filter(|letter| letter.sender() == self.name)
    }

    /// What the agent has sent since the delivery came: before a crash, or for mail that came just before.
    pub(super) fn sent_since(&self) -> impl Iterator<Item = &Letter> {
        self.sent().filter(|letter| letter.id() > self.delivery.letter().id())
    }

    pub(super) fn find(&self, id: MessageId) -> Option<&Letter> {
        let letters = self.entries.iter().map(|entry| &entry.letter);
        letters
            .chain(&self.requests)
            .chain([self.delivery.letter()])
            .find(|letter| letter.id() == id)
    }

    /// The request that the agent is working on, where the delivery is a step on the way.
    pub(super) fn task(&self) -> Option<&Letter> {
        let open = self.requests.iter().find(|request| !self.is_answered(request));
        open.or(self.requests.first())
    }

    /// A question is answered by any reply to its sender, and a task by one that ends it.
    pub(super) fn is_answered(&self, request: &Letter) -> bool {
        self.sent().any(|letter| {
            letter.is_reply_to(request)
                && letter.recipients().any(|to| to == request.sender())
                && (!request.is_task() || is_verdict(letter, request))
        })
    }

    /// The request that an answer with no receiver goes to, if that isn't the delivery.
    pub(super) fn awaiting_answer(&self, is_verdict: bool) -> Option<&Letter> {
        if self.wants_answer_itself(is_verdict) {
            return None;
        }
        // After a crash, an answer that is given again must be known as the same.
        let may_repeat = self.delivery.attempt() > 1;
        let sender = self.delivery.letter().sender();
        self.task()
            .filter(|task| !self.is_answered(task) || (may_repeat && task.sender() != sender))
    }

    /// A verdict ends a task, so it is no answer to a mere question.
    fn wants_answer_itself(&self, is_verdict: bool) -> bool {
        let letter = self.delivery.letter();
        letter.is_task() || (asks_something(letter) && !is_verdict)
    }

    /// The request that an answer for these receivers is for, if that isn't the delivery.
    pub(super) fn request_for(
        &self,
        receivers: Option<&[String]>,
        is_verdict: bool,
    ) -> Option<&Letter> {
        let letter = self.delivery.letter();
        let Some(receivers) = receivers else { return self.awaiting_answer(is_verdict) };

        let is_for_sender = receivers.iter().any(|name| name == letter.sender());
        if is_for_sender && self.wants_answer_itself(is_verdict) {
            return None;
        }
        let theirs = self
            .requests
            .iter()
            .filter(|request| receivers.iter().any(|name| name == request.sender()));
        theirs.min_by_key(|request| self.is_answered(request))
    }
}

/// The message that a letter answers, the one that this answers, and so on.
async fn ancestors(bus: &Bus, letter: &Letter) -> Result<Vec<Letter>, Error> {
    let mut found = Vec::new();
    while found.len() < MAX_ANCESTORS
        && let Some(id) = answered_id(found.last().unwrap_or(letter))
    {
        match bus.letter(id).await {
            Ok(parent) => found.push(parent),
            // It was pruned.
            Err(error) if error.kind() == ErrorKind::Unknown => break,
            Err(error) => return Err(error),
        }
    }
    Ok(found)
}

pub(super) fn asks_something(letter: &Letter) -> bool {
    let body = letter.note().and_then(|note| note.body());
    let is_question = body.is_some_and(|body| body.trim_end().ends_with(['?', '？', '؟']));
    is_question || matches!(letter.message().command(), "DO" | "REQ" | "GET")
}
