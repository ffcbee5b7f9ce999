//! `note(message)` and `project.note(message)`, which add to an instruction file.

use std::path::Path;

use super::{Action, Builtin, first_text, plan_call};
use crate::effects::Event;
use crate::eval::{Flow, Frame, Halt, Run};
use crate::project;
use crate::quote::brief;
use crate::value::Value;

const MAX_NOTE_BYTES: usize = 64 << 10;

pub(super) const NOTE: Builtin = Builtin {
    name: "note",
    parameters: &["message"],
    summary: "save for all projects",
    is_replaceable: false,
    action: Action::Values { run: note_for_user, plan: plan_call },
};

pub(super) const PROJECT_NOTE: Builtin = Builtin {
    name: "project.note",
    parameters: &["message"],
    summary: "save for this project",
    is_replaceable: false,
    action: Action::Values { run: note_for_project, plan: plan_call },
};

fn note_for_user(run: &Run, values: &[Value], frame: &Frame) -> Flow {
    let note = checked_note(values, frame)?;
    run.effect(frame, "note", || match run.effects.user_files().first() {
        Some(file) => save(run, file, &note),
        None => Err(Halt::failed("there is no home folder for the user's notes")),
    })
}

fn note_for_project(run: &Run, values: &[Value], frame: &Frame) -> Flow {
    let note = checked_note(values, frame)?;
    run.effect(frame, "note", || save(run, &project::notes_file(run.effects), &note))
}

fn checked_note(values: &[Value], frame: &Frame) -> Flow<String> {
    frame.check_writable("a note")?;

    let note = first_text(values);
    if note.trim().is_empty() || note.len() > MAX_NOTE_BYTES || note.contains('\0') {
        let limit = MAX_NOTE_BYTES >> 10;
        return Err(Halt::failed(format!("a note is text of 1 byte to {limit} KiB")));
    }
    Ok(note)
}

fn save(run: &Run, file: &Path, note: &str) -> Flow {
    let is_new = project::add_note(run.effects, file, note).map_err(Halt::failed)?;
    run.add_to_history(format!("noted: {}", brief(note, 200)));

    let verb = if is_new { "noted in" } else { "already noted in" };
    run.effects.report(Event::Step(&format!("{verb} {}", file.display())));
    Ok(Value::Nothing)
}
