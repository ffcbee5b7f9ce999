//! Hands a task to an agent, and takes its outcome: done, failed, or a question that pauses the run.

use super::journal::Question;
use super::{Detail, Flow, Frame, Halt, Request, Run, label_arguments};
use crate::agent::{Answer, CONDITION, STEP, Task};
use crate::effects::{Event, Snapshot};
use crate::quote::{as_data, brief, quoted};
use crate::syntax::Node;
use crate::value::Value;

const MAX_FILES_NAMED: usize = 20;
const MAX_CAUSE_CHARS: usize = 500;
/// So much of an answer is kept in the session's history.
const MAX_REMEMBERED_CHARS: usize = 1500;

impl Run<'_> {
    /// A step that is plain words.
    pub(super) fn delegate_words(&self, words: &str, frame: &Frame) -> Flow {
        self.check_enabled("words", frame)?;

        let details = locals_of(frame);
        self.ask(&Request { kind: STEP, instruction: words, details, is_readonly: false }, frame)
    }

    /// A condition that is plain words.
    pub(super) fn delegate_condition(&self, words: &str, frame: &Frame) -> Flow {
        let instruction = &format!(
            "Decide whether this is true: {words}\nReport success if it is, and failure if it isn't."
        );
        let details = locals_of(frame);
        self.ask(&Request { kind: CONDITION, instruction, details, is_readonly: true }, frame)
    }

    /// A method that nothing defines, such as `browser.open()`.
    pub(super) fn delegate_method(&self, name: &str, values: &[Value], frame: &Frame) -> Flow {
        let (object, action) = name.split_once('.').expect("a delegated name has a scope");
        let known_object = self.variable(object, frame)?;
        if known_object.is_none() && self.is_member(object)? {
            let instruction = &format!("Your task is `{action}`.");
            let details = label_arguments(&["input"], values);
            let request = Request { kind: action, instruction, details, is_readonly: false };
            return self.ask_member(Some(object), &request, frame);
        }

        let instruction =
            &format!("Do `{action}` with `{object}`, in the way that suits this project.");
        let mut details = Vec::from_iter(known_object.map(|value| Detail::new(object, value)));
        details.extend(label_arguments(&[], values));
        self.ask(&Request { kind: name, instruction, details, is_readonly: false }, frame)
    }

    pub(super) fn is_member(&self, name: &str) -> Flow<bool> {
        // The effect's key is the name, because any branch may be the first to ask.
        self.effect_at(format!("@{name}"), "member", || {
            Ok(self.effects.members().iter().any(|member| member == name))
        })
    }

    /// A method of a result, such as the `start` of `server.new().start()`.
    pub(super) fn delegate_method_of_result(
        &self,
        object: &Node,
        name: &str,
        arguments: &[Node],
        frame: &Frame,
    ) -> Flow {
        let mut details = vec![Detail::new("result", self.value(object, frame)?)];
        details.extend(label_arguments(&[], &self.values(arguments, frame)?));

        let instruction = &format!("Do `{name}` with the result of {}.", quoted(object.text()));
        let request = Request { kind: name, instruction, details, is_readonly: false };
        self.show(self.ask(&request, frame), frame)
    }

    /// Has an agent do a task. The step's value is the text of the answer.
    pub(crate) fn ask(&self, request: &Request, frame: &Frame) -> Flow {
        self.ask_member(None, request, frame)
    }

    /// With no member, the task is for the run's own agent.
    fn ask_member(&self, member: Option<&str>, request: &Request, frame: &Frame) -> Flow {
        let kind = request.kind;
        let subject = subject_of(request);

        // The task and its answer are two effects, because the run may end and be resumed between them.
        let (task, snapshot) =
            self.effect(frame, "task", || self.new_task(member, request, frame))?;
        let answer = self.effect(frame, "answer", || {
            let answer = self.answer(&task, &subject, frame)?;

            let outcome = if answer.is_ok { "ok" } else { "failed" };
            let text = brief(&answer.text, MAX_REMEMBERED_CHARS);
            self.add_to_history(format!("{kind}: {subject} ({outcome}: {text})"));

            if let Some(before) = &snapshot {
                self.check_unchanged(kind, before, &answer, frame)?;
            }
            Ok(answer)
        })?;

        let value = Value::of_answer(answer.text, answer.fields).bounded()?;
        if !answer.is_ok {
            let agent = member.unwrap_or("the agent");
            let mut reason = format!("{agent} did not manage {kind}: {subject}");
            // A result that another step takes isn't shown, and the cause would be lost with it.
            if frame.is_captured && !value.plain().is_empty() {
                reason += &format!(" ({})", brief(&value.plain(), MAX_CAUSE_CHARS));
            }
            return Err(Halt::Failed(reason, value));
        }
        Ok(value)
    }

    /// A read-only task comes with a snapshot of the work tree, to check its agent against.
    fn new_task(
        &self,
        member: Option<&str>,
        request: &Request,
        frame: &Frame,
    ) -> Flow<(Task, Option<Snapshot>)> {
        // After an alert, nothing is corrected until the user has approved.
        let is_readonly = request.is_readonly || frame.is_readonly || frame.event == Some("alert");
        let prompt = self.prompt(request, is_readonly, member.is_some(), frame)?;

        let task = Task {
            id: self.next_task_id(),
            kind: request.kind.into(),
            prompt,
            is_readonly,
            question: None,
            member: member.map(String::from),
        };
        let snapshot = if is_readonly { Some(self.effects.snapshot()) } else { None };
        Ok((task, snapshot))
    }

    fn next_task_id(&self) -> String {
        let mut journal = self.journal.lock();
        journal.tasks += 1;
        format!("{}-{}", self.id, journal.tasks)
    }

    fn answer(&self, task: &Task, subject: &str, frame: &Frame) -> Flow<Answer> {
        if self.journal.lock().cancelled.contains(&task.id) {
            return Err(Halt::Stopped);
        }

        let task = self.with_questions(task);
        let given = self.journal.lock().answers.remove(&task.id);
        let answer = match given {
            Some(answer) => answer,
            // Another branch was resumed, and this one still waits for a person.
            None if task.question.is_some() => return Err(Halt::Waiting(vec![task])),
            None => self.perform_task(&task, subject, frame)?,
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
        let Some(questions) = journal.questions.get(&task.id) else { return task };

        for Question { asked, reply } in questions {
            let Some(reply) = reply else {
                task.question = Some(asked.clone());
                continue;
            };
            task.question = None;
            if !asked.is_empty() {
                task.prompt += &format!("\n\nEarlier you stopped with this:\n{}", as_data(asked));
            }
            task.prompt += &format!("\n\nThe user answers: {reply}");
        }
        task
    }

    fn perform_task(&self, task: &Task, subject: &str, frame: &Frame) -> Flow<Answer> {
        if self.effects.has_agent() || task.member.is_some() {
            let agent = task.member.as_deref().unwrap_or("agent");
            self.effects.report(Event::Step(&format!("{agent}, {}: {subject}", task.kind)));
        }

        let answer = self.effects.perform(task, &frame.stop);
        if frame.stop.is_requested() {
            return Err(Halt::Stopped);
        }
        answer.ok_or_else(|| Halt::Waiting(vec![task.clone()]))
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

        let mut files = brief(&changed[..changed.len().min(MAX_FILES_NAMED)].join(", "), 1000);
        if changed.len() > MAX_FILES_NAMED {
            files += &format!(" and {} more", changed.len() - MAX_FILES_NAMED);
        }
        let reason =
            format!("{kind} is read-only, but the work tree changed while its agent ran: {files}");

        if frame.has_writing_sibling {
            // The change may be the other branch's.
            self.effects.report(Event::Notice(&reason));
            Ok(())
        } else if frame.is_condition {
            // A failure would only make the condition false, and the run would go on.
            Err(Halt::Fault(reason))
        } else {
            Err(Halt::Failed(reason, Value::Text(answer.text.clone())))
        }
    }
}

/// A few words that tell the user what a task is about.
fn subject_of(request: &Request) -> String {
    match request.details.first() {
        Some(detail) if request.kind != STEP => brief(&detail.value.text(), 100),
        _ => brief(request.instruction, 100),
    }
}

/// The parameters and loop items that plain words may speak of.
fn locals_of(frame: &Frame) -> Vec<Detail> {
    let mut details = Vec::new();
    for (name, value) in frame.locals.iter() {
        // The prompt tells of these as the previous step.
        if !matches!(name.as_str(), "result" | "error" | "message") {
            details.push(Detail::new(name, Value::clone(value)));
        }
    }
    details
}
