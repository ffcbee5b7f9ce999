//! The built-in functions that the interpreter does by itself.

use std::path::PathBuf;

use super::{EVENTS, Flow, Frame, Halt, Run};
use crate::effects::{Event, Response};
use crate::names::{Meaning, covers, nearest};
use crate::problem::{brief, shown};
use crate::project;
use crate::prompt::listing;
use crate::session::{self, Part, Rules};
use crate::syntax::{Kind, Node};
use crate::value::Value;

const LONGEST_NOTE: usize = 64 << 10;

impl Run<'_> {
    pub(super) fn builtin(&self, name: &str, values: &[Value], frame: &Frame) -> Flow {
        let first = values.first().map(Value::text);
        match (name, first.as_deref().unwrap_or_default()) {
            ("test", _) => self.test(first.as_deref(), frame),
            ("fetch", url) => self.fetch(url.trim(), frame),
            ("note" | "project.note", note) => self.note(name == "note", note, frame),
            ("alert", message) => self.alert(message, frame),
            ("ACL.list", _) => {
                let disabled = self.effect(frame, "disabled", || self.disabled())?;
                Ok(Value::Text(listing(&self.names(), &disabled)))
            }
            ("ACL.load", _) => self.reload(frame).map(|()| Value::Nothing),
            ("ACL.init" | "ACL.update", _) => {
                self.check_writable(frame, name)?;
                let report = self.effect(frame, "methods", || {
                    project::write_methods(self.effects).map_err(Halt::failed)
                })?;
                self.reload(frame).map(|()| Value::Text(report))
            }
            _ => self.judge(name, values, frame),
        }
    }

    fn fetch(&self, url: &str, frame: &Frame) -> Flow {
        // A URL may hold a password or a key.
        let (scheme, rest) = url
            .split(['?', '#'])
            .next()
            .unwrap_or_default()
            .split_once("://")
            .map_or(("", url), |parts| parts);
        let place = format!(
            "{scheme}{}{}",
            if scheme.is_empty() { "" } else { "://" },
            rest.rsplit('@').next().unwrap_or(rest)
        );
        let Response { status, headers, content } = self.effect(frame, "fetch", || {
            self.effects.tell(Event::Step(&format!("GET {}", brief(&place, 200))));
            self.done.lock().push(format!("GET {}", brief(&place, 200)));
            let failure = |why| {
                if frame.stop.is_requested() {
                    Halt::Stopped
                } else {
                    Halt::failed(format!("can't fetch {}: {why}", shown(&place)))
                }
            };
            self.effects.fetch(url, &frame.stop).map_err(failure)
        })?;
        let is_ok = (200..300).contains(&status);
        let fields = [
            ("ok", Value::Bool(is_ok)),
            ("status", Value::number(status)),
            ("headers", Value::json(&headers)),
            ("content", Value::Text(content.clone())),
        ];
        let value = Value::record(content, fields);
        if is_ok {
            Ok(value)
        } else {
            Err(Halt::Failed(format!("{} answered {status}", shown(&place)), value))
        }
    }

    fn note(&self, is_users: bool, note: &str, frame: &Frame) -> Flow {
        self.check_writable(frame, "a note")?;
        if note.trim().is_empty() || note.len() > LONGEST_NOTE || note.contains('\0') {
            return Err(Halt::failed(format!(
                "a note is text of 1 byte to {} KiB",
                LONGEST_NOTE >> 10
            )));
        }
        self.effect(frame, "note", || {
            let users = || {
                self.effects
                    .user_files()
                    .into_iter()
                    .next()
                    .ok_or_else(|| Halt::failed("there is no home folder for the user's notes"))
            };
            let file: PathBuf = if is_users { users()? } else { project::notes_file(self.effects) };
            let is_new = project::add_note(self.effects, &file, note).map_err(Halt::failed)?;
            self.done.lock().push(format!("noted: {}", brief(note, 200)));
            self.effects.tell(Event::Step(&format!(
                "{} {}",
                if is_new { "noted in" } else { "already noted in" },
                file.display()
            )));
            Ok(Value::Nothing)
        })
    }

    fn alert(&self, message: &str, frame: &Frame) -> Flow {
        // This run may itself wait for a handler's agent, and then go on to its end.
        self.store(frame, |rules: &mut Rules| {
            rules.alerts += 1;
            self.journal.lock().alerts = rules.alerts;
        })?;
        let before = Some(format!("The alert: {message}").into());
        self.fire(
            "alert",
            &Frame { before, ..frame.with("message", Value::Text(message.into())) },
        )?;
        Err(Halt::Alert(message.into()))
    }

    pub(super) fn on(&self, arguments: &[Node], frame: &Frame) -> Flow {
        self.check_writable(frame, "a handler")?;
        let (event, action) =
            (arguments[0].text().trim_matches(|c: char| !c.is_alphanumeric()), &arguments[1]);
        if !EVENTS.contains(&event) {
            let near = nearest(event, EVENTS.into_iter())
                .map_or(String::new(), |near| format!("; did you mean `{near}`?"));
            return Err(Halt::Fault(format!(
                "there is no event {}, only alert, error and complete{near}",
                shown(event)
            )));
        }
        let source = match &action.kind {
            Kind::Text(words) => format!("\"{}\"", words.replace('\\', r"\\").replace('"', "\\\"")),
            _ => action.text().into(),
        };
        if action.has(&|node| node.as_call().is_some_and(|call| call.0 == "exec")) {
            self.check_exec_allowed(frame)?;
        }
        let handler = (event.to_owned(), source);
        self.store(frame, |rules: &mut Rules| {
            rules.handlers.extend((!rules.handlers.contains(&handler)).then(|| handler.clone()));
        })?;
        Ok(Value::Nothing)
    }

    pub(super) fn undef(&self, arguments: &[Node], frame: &Frame) -> Flow {
        let (names, mut patterns) = (self.names(), Vec::new());
        for argument in arguments.iter().flat_map(|node| {
            if matches!(node.kind, Kind::List(_)) { node.children() } else { vec![node] }
        }) {
            let given = match &argument.kind {
                Kind::Text(name) | Kind::Name(name) | Kind::Call(name, _) => {
                    name.trim().trim_end_matches("()")
                }
                _ => {
                    return Err(Halt::Fault(format!(
                        "expected a method's name or a pattern like project.*, found {}",
                        shown(argument.text())
                    )));
                }
            };
            let meaning = names.resolve(given, &[], |_| true).ok();
            if meaning.is_none() && !names.methods.keys().any(|name| covers(given, name)) {
                let near = names
                    .suggestion(given)
                    .map_or(String::new(), |near| format!(" Did you mean `{near}`?"));
                self.notice(
                    frame,
                    &format!(
                        "no method matches {} now; any that comes to is disabled.{near}",
                        shown(given)
                    ),
                )?;
            }
            patterns.extend([
                given.to_owned(),
                meaning.as_ref().map_or(given, |meaning| Meaning::name(meaning, given)).into(),
            ]);
            // `test` and `project.test` are one thing, and a name without its scope is also the project's.
            patterns.extend((!given.contains('.')).then(|| format!("project.{given}")));
        }
        self.effect(frame, Rules::FOLDER, || {
            session::disable(self.effects, &self.session, &patterns).map_err(Halt::Fault)
        })?;
        Ok(Value::Nothing)
    }
}
