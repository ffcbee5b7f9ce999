//! Writes edits as packed text.

use std::fmt::Write;

use super::edit::{Action, Edit, Step};
use crate::json::escape::quoted;
use crate::json::parts::inner;
use crate::plan::{Namers, Setting};
use crate::write::{Construct, Spot, Written, is_bare_key, is_bare_string, write};

/// With more edited rows or objects than this, each gets a line.
const MOST_ON_ONE_LINE: usize = 3;

pub(super) fn render(edits: &[Edit], setting: Setting) -> Written {
    let mut renderer = Renderer { setting, namers: None, written: Written::default() };
    renderer.written.constructs.add(Construct::Change);
    renderer.edits(edits);
    renderer.written
}

struct Renderer<'k> {
    setting: Setting<'k>,
    namers: Option<Namers>,
    written: Written,
}

impl Renderer<'_> {
    fn push(&mut self, text: &str) {
        self.written.value.push_str(text);
    }

    fn edits(&mut self, edits: &[Edit]) {
        let is_record = |edit: &&Edit| {
            matches!(edit.action, Action::Within(_)) || matches!(edit.path[..], [Step::Row(..), ..])
        };
        let separator =
            if edits.iter().filter(is_record).count() > MOST_ON_ONE_LINE { "\n " } else { " " };
        self.push("{");
        for (index, edit) in edits.iter().enumerate() {
            self.push(if index > 0 { separator } else { "" });
            edit.path.iter().enumerate().for_each(|(index, step)| self.step(step, index == 0));
            self.action(&edit.action, if edit.path.is_empty() { "" } else { "." });
        }
        self.push("}");
    }

    fn step(&mut self, step: &Step, is_first: bool) {
        let out = &mut self.written.value;
        _ = match step {
            Step::Key(key) => return out.extend([if is_first { "" } else { "." }, bare_key(key)]),
            Step::Place(place) => write!(out, "[{place}]"),
            Step::Rows(rows) => write!(out, "[{}:{}]", rows.start, rows.end),
            Step::Row(key, id) => write!(
                out,
                "[{}={}]",
                bare_key(key),
                inner(id).filter(|text| is_bare_string(text, Spot::Field)).unwrap_or(id)
            ),
        };
        self.written.constructs.add(Construct::Row);
    }

    fn action(&mut self, action: &Action, dot: &str) {
        let (construct, text) = match action {
            Action::Within(edits) => return self.edits(edits),
            Action::Set(value) => {
                self.push(":");
                return self.value(value);
            }
            Action::Append(rows) => return self.rows(&format!("{dot}append("), rows),
            Action::Insert(place, rows) => {
                return self.rows(&format!("{dot}insert({place} "), rows);
            }
            Action::Remove => (Construct::Removal, ":-".into()),
            Action::Move(place) => (Construct::Move, format!("{dot}move({place})")),
            Action::Replace(old, new) => {
                (Construct::Replace, format!("{dot}replace({} {})", quoted(old), quoted(new)))
            }
        };
        self.written.constructs.add(construct);
        self.push(&text);
    }

    fn rows(&mut self, opening: &str, rows: &[String]) {
        self.push(opening);
        if let [only] = rows {
            self.value(only);
        } else {
            self.written.constructs.add(Construct::Spread);
            self.push("*");
            self.value(&format!("[{}]", rows.join(",")));
        }
        self.push(")");
    }

    fn value(&mut self, json: &str) {
        // Most changes are numbers, which need no plan.
        if !json.starts_with(['"', '[', '{']) {
            return self.push(json);
        }
        let namers = self.namers.get_or_insert_with(|| self.setting.known.namers());
        let Written { definitions, value, constructs, .. } =
            write(json, self.setting, namers, Spot::Field);
        self.written.definitions.push_str(&definitions);
        self.written.constructs.add_all(constructs);
        self.push(&value);
    }
}

/// In a path, a key with a dot needs its quotes.
fn bare_key(key: &str) -> &str {
    inner(key).filter(|text| is_bare_key(text) && !text.contains('.')).unwrap_or(key)
}
