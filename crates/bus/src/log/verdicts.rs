//! Which tasks of the log have ended, and how.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::HashMap;

use crate::types::fields::field_text;
use crate::types::letter::Letter;
use crate::types::name::{HUMAN, Queue};

/// What a reply says of a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Verdict {
    Done,
    Failed,
}

impl Verdict {
    /// The verdict that a letter states, as a command or as a note's `status`.
    pub(crate) fn stated_in(letter: &Letter) -> Option<Self> {
        match letter.message().command() {
            "DONE" | "RES" => Some(Self::Done),
            "FAIL" | "ERR" | "NAK" => Some(Self::Failed),
            "NOTE" => match field_text(letter.message(), "status")?.to_lowercase().as_str() {
                "done" | "complete" | "completed" => Some(Self::Done),
                "failed" | "fail" => Some(Self::Failed),
                _ => None,
            },
            _ => None,
        }
    }

    /// The verdict of a reply by a recipient of the task.
    pub(crate) fn of_reply(reply: &Letter, task: &Letter) -> Option<Self> {
        Self::of_answer(reply, takes_any_answer(task))
    }

    fn of_answer(reply: &Letter, is_any_a_result: bool) -> Option<Self> {
        let is_result = is_any_a_result && !stalls(reply) && !super::questions::is_question(reply);
        Self::stated_in(reply).or(is_result.then_some(Self::Done))
    }
}

/// Any answer to a `REQ` is its result. A group's needs a stated verdict, or a bystander's remark could end it.
fn takes_any_answer(task: &Letter) -> bool {
    task.message().command() == "REQ"
        && task.envelope().queues.iter().all(|queue| queue.group().is_none())
}

/// Whether a reply says that the work has not ended.
fn stalls(reply: &Letter) -> bool {
    const STATUSES: [&str; 9] = [
        "ack",
        "blocked",
        "in-progress",
        "in progress",
        "partial",
        "pending",
        "started",
        "wip",
        "working",
    ];
    let status = field_text(reply.message(), "status").map(str::to_lowercase);
    matches!(reply.message().command(), "ACK" | "WAIT" | "STREAM" | "CHUNK" | "RETRY" | "CANCEL")
        || status.is_some_and(|status| STATUSES.contains(&status.as_str()))
}

/// What the log says of one task.
#[derive(Clone)]
pub(crate) struct Progress {
    sender: Arc<str>,
    is_request: bool,
    takes_any_answer: bool,
    /// The recipients that haven't said that it is done.
    pub(crate) awaited: Vec<Queue>,
    /// The last agent to give a verdict, and that message.
    pub(crate) last: Option<(Arc<str>, u64)>,
    has_failed: bool,
}

impl Progress {
    pub(crate) fn verdict(&self) -> Option<Verdict> {
        if self.awaited.is_empty() {
            Some(Verdict::Done)
        } else if self.has_failed {
            Some(Verdict::Failed)
        } else {
            None
        }
    }

    fn read(&mut self, reply: &Letter) {
        let author = &reply.envelope().sender;
        let is_from_sender = *author == self.sender;
        let own = self.awaited.iter().position(|queue| queue.as_str() == &**author);
        let verdict = if is_from_sender && reply.message().command() == "CANCEL" {
            Some(Verdict::Failed)
        } else {
            Verdict::of_answer(reply, self.takes_any_answer && own.is_some() && !is_from_sender)
        };
        let Some(verdict) = verdict else { return };

        // The log doesn't say who was in a group, so any agent may answer for one.
        let answered =
            own.or_else(|| self.awaited.iter().position(|queue| queue.group().is_some()));
        let speaks_for_all = own.is_none() && (is_from_sender || &**author == HUMAN);
        if self.awaited.is_empty() || (answered.is_none() && !speaks_for_all) {
            return;
        }

        match (verdict, answered) {
            (Verdict::Failed, _) => self.has_failed = true,
            (Verdict::Done, Some(index)) if !speaks_for_all && !self.is_request => {
                self.awaited.remove(index);
            }
            (Verdict::Done, _) => self.awaited.clear(),
        }
        self.last = Some((author.clone(), reply.seq()));
    }
}

/// The tasks among the letters that it has read, by their numbers.
#[derive(Default)]
pub(crate) struct Verdicts {
    pub(crate) tasks: BTreeMap<u64, Progress>,
    /// The tasks with no verdict, by sender, recipient and whether they are requests.
    by_route: HashMap<(Arc<str>, Queue, bool), BTreeSet<u64>>,
}

impl Verdicts {
    /// `resolve` gives the message that a name in the letter means.
    pub(crate) fn read(&mut self, letter: &Letter, resolve: impl Fn(&str) -> Option<u64>) {
        let mut answered: Vec<_> = letter.reply_links().filter_map(resolve).collect();
        if letter.reply_links().next().is_none() {
            answered.extend(self.oldest_on_route(letter));
        }
        for seq in answered {
            if let Some(task) = self.tasks.get_mut(&seq) {
                task.read(letter);
            }
        }

        if letter.is_task() {
            self.add(letter);
        }
    }

    fn add(&mut self, task: &Letter) {
        let sender = task.envelope().sender.clone();
        let is_request = task.message().command() == "REQ";
        let awaited = task.envelope().queues.clone();
        for queue in awaited.iter().filter(|queue| queue.group().is_none()) {
            self.by_route
                .entry((sender.clone(), queue.clone(), is_request))
                .or_default()
                .insert(task.seq());
        }
        self.tasks.insert(
            task.seq(),
            Progress {
                sender,
                is_request,
                takes_any_answer: takes_any_answer(task),
                awaited,
                last: None,
                has_failed: false,
            },
        );
    }

    /// AIL lets a `DONE`, a `FAIL` or a `RES` name nothing. It then ends the oldest task between the two.
    fn oldest_on_route(&mut self, reply: &Letter) -> Option<u64> {
        let is_request = match reply.message().command() {
            "DONE" | "FAIL" => false,
            "RES" => true,
            _ => return None,
        };
        let author = Queue::new(reply.sender());
        let route = (reply.recipients().next()?.into(), author.clone(), is_request);
        let waiting = self.by_route.get_mut(&route)?;

        // Tasks that were answered by name are still listed here.
        std::iter::from_fn(|| waiting.pop_first()).find(|seq| {
            self.tasks
                .get(seq)
                .is_some_and(|task| task.verdict().is_none() && task.awaited.contains(&author))
        })
    }

    pub(super) fn forget(&mut self, seq: u64, queues: impl Iterator<Item = Queue>) {
        let Some(task) = self.tasks.remove(&seq) else { return };
        for queue in queues.chain(task.awaited) {
            if let Some(waiting) =
                self.by_route.get_mut(&(task.sender.clone(), queue, task.is_request))
            {
                waiting.remove(&seq);
            }
        }
    }
}
