//! Hands a task to an agent, and takes its outcome: done, failed, or a question that pauses the run.

use super::journal::Question;
use super::judgement::Detail;
use super::{Flow, Frame, Halt, Run};
use crate::agent::{Answer, Task};
use crate::effects::{Event, Snapshot};
use crate::problem::brief;
use crate::value::{Value, as_data};

const MOST_FILES_NAMED: usize = 20;

impl Run<'_> {
    pub(super) fn ask(
        &self,
        kind: &str,
        request: &str,
        details: Vec<Detail>,
        is_readonly: bool,
        frame: &Frame,
    ) -> Flow {
        // After an alert, nothing is corrected until the user has approved.
        let is_readonly = is_readonly || frame.is_readonly || frame.event == Some("alert");
        let (task, snapshot): (Task, Option<Snapshot>) = self.effect(frame, "task", || {
            let prompt = self.prompt(request, &details, is_readonly, frame)?;
            let task = Task {
                id: self.next_task_id(),
                kind: kind.into(),
                prompt,
                is_readonly,
                question: None,
            };
            Ok((task, is_readonly.then(|| self.effects.snapshot())))
        })?;

        let about = match details.first() {
            Some((_, subject)) if kind != "step" => brief(&subject.text(), 100),
            _ => brief(request, 100),
        };
        let answer: Answer = self.effect(frame, "answer", || {
            let answer = self.answer(&task, &about, frame)?;
            let outcome = if answer.is_ok { "ok" } else { "failed" };
            self.done
                .lock()
                .push(format!("{kind}: {about} ({outcome}: {})", brief(&answer.text, 300)));
            if let Some(before) = &snapshot {
                self.check_unchanged(kind, before, &answer, frame)?;
            }
            Ok(answer)
        })?;

        let value = Value::Text(answer.text).bounded().map_err(Halt::Fault)?;
        if answer.is_ok {
            Ok(value)
        } else {
            Err(Halt::Failed(format!("the agent did not manage {kind}: {about}"), value))
        }
    }

    fn next_task_id(&self) -> String {
        let mut journal = self.journal.lock();
        journal.tasks += 1;
        format!("{}-{}", self.id, journal.tasks)
    }

    fn answer(&self, task: &Task, about: &str, frame: &Frame) -> Flow<Answer> {
        let task = self.with_questions(task);
        let given = self.journal.lock().answers.remove(&task.id);
        let answer = match given {
            Some(answer) => answer,
            // Another branch was resumed, and this one still waits for a person.
            None if task.question.is_some() => return Err(Halt::Waiting(vec![task])),
            None => self.perform_task(&task, about, frame)?,
        };
        if !answer.is_question {
            return Ok(answer);
        }

        let question = Question { asked: answer.text.clone(), reply: None };
        self.journal.lock().questions.entry(task.id.clone()).or_default().push(question);
        Err(Halt::Waiting(vec![Task { question: Some(answer.text), ..task }]))
    }

    /// The task with what a person has answered so far, and with the question that is still open.
    fn with_questions(&self, task: &Task) -> Task {
        let mut task = task.clone();
        let journal = self.journal.lock();
        for Question { asked, reply } in journal.questions.get(&task.id).into_iter().flatten() {
            task.question = reply.is_none().then(|| asked.clone());
            let Some(reply) = reply else { continue };
            if !asked.is_empty() {
                task.prompt += &format!("\n\nEarlier you stopped with this:\n{}", as_data(asked));
            }
            task.prompt += &format!("\n\nThe user answers: {reply}");
        }
        task
    }

    fn perform_task(&self, task: &Task, about: &str, frame: &Frame) -> Flow<Answer> {
        if self.effects.has_agent() {
            self.effects.tell(Event::Step(&format!("agent, {}: {about}", task.kind)));
        }
        match self.effects.perform(task, &frame.stop) {
            _ if frame.stop.is_requested() => Err(Halt::Stopped),
            answer => answer.ok_or_else(|| Halt::Waiting(vec![task.clone()])),
        }
    }

    fn check_unchanged(
        &self,
        kind: &str,
        before: &Snapshot,
        answer: &Answer,
        frame: &Frame,
    ) -> Flow<()> {
        let changed = self.effects.changed_since(before);
        if changed.is_empty() {
            return Ok(());
        }

        let mut files = brief(&changed[..changed.len().min(MOST_FILES_NAMED)].join(", "), 1000);
        if changed.len() > MOST_FILES_NAMED {
            files += &format!(" and {} more", changed.len() - MOST_FILES_NAMED);
        }
        let why =
            format!("{kind} is read-only, but the work tree changed while its agent ran: {files}");

        if frame.has_writing_sibling {
            // The change may be the other branch's.
            self.effects.tell(Event::Notice(&why));
            Ok(())
        } else if frame.is_condition {
            // A failure would only make the condition false, and the run would go on.
            Err(Halt::Fault(why))
        } else {
            Err(Halt::Failed(why, Value::Text(answer.text.clone())))
        }
    }
}
