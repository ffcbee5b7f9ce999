//! Writes edits as packed text.

use super::edit::{Action, Edit, Step};
use crate::json::escape::quoted;
use crate::json::parts::inner;
use crate::plan::{Namers, Setting};
use crate::write::{Construct, Spot, Written, is_bare_key, is_bare_string, write};

/// With more edited rows or objects than this, each gets a line.
const MAX_ON_ONE_LINE: usize = 3;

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
        let records = edits.iter().filter(|edit| edits_a_record(edit)).count();
        let separator = if records > MAX_ON_ONE_LINE { "\n " } else { " " };

        self.push("{");
        for (index, edit) in edits.iter().enumerate() {
            if index > 0 {
                self.push(separator);
            }
            for (depth, step) in edit.path.iter().enumerate() {
                self.step(step, depth == 0);
            }
            self.action(&edit.action, if edit.path.is_empty() { "" } else { "." });
        }
        self.push("}");
    }

    fn step(&mut self, step: &Step, is_first: bool) {
        match step {
            Step::Key(key) => {
                if !is_first {
                    self.push(".");
                }
                self.push(bare_key(key));
            }
            Step::Place(place) => self.construct(Construct::Row, &format!("[{place}]")),
            Step::Rows(rows) => {
                self.construct(Construct::Row, &format!("[{}:{}]", rows.start, rows.end));
            }
            Step::Row(key, id) => {
                self.construct(Construct::Row, &format!("[{}={}]", bare_key(key), bare_id(id)));
            }
        }
    }

    /// Writes the text of a construct that the legend explains.
    fn construct(&mut self, construct: Construct, text: &str) {
        self.written.constructs.add(construct);
        self.push(text);
    }

    /// `dot` is what stands between the path and a method.
    fn action(&mut self, action: &Action, dot: &str) {
        match action {
            Action::Within(edits) => self.edits(edits),
            Action::Set(value) => {
                self.push(":");
                self.value(value);
            }
            Action::Append(rows) => self.rows(&format!("{dot}append("), rows),
            Action::Insert(place, rows) => self.rows(&format!("{dot}insert({place} "), rows),
            Action::Remove => self.construct(Construct::Removal, ":-"),
            Action::Move(place) => self.construct(Construct::Move, &format!("{dot}move({place})")),
            Action::Replace(old, new) => {
                let call = format!("{dot}replace({} {})", quoted(old), quoted(new));
                self.construct(Construct::Replace, &call);
            }
        }
    }

    fn rows(&mut self, opening: &str, rows: &[String]) {
        self.push(opening);
        if let [only] = rows {
            self.value(only);
        } else {
            self.construct(Construct::Spread, "*");
            self.value(&format!("[{}]", rows.join(",")));
        }
        self.push(")");
    }

    fn value(&mut self, json: &str) {
        // Most changes are numbers, which need no plan.
        if !json.starts_with(['"', '[', '{']) {
            self.push(json);
            return;
        }

        // All values of a frame share the namers, so that no two define the same name.
        let namers = self.namers.get_or_insert_with(|| self.setting.known.namers());
        let Written { definitions, value, constructs, .. } =
            write(json, self.setting, namers, Spot::Field);
        self.written.definitions.push_str(&definitions);
        self.written.constructs.add_all(constructs);
        self.push(&value);
    }
}

fn edits_a_record(edit: &Edit) -> bool {
    matches!(edit.action, Action::Within(_)) || matches!(edit.path[..], [Step::Row(..), ..])
}

fn bare_id(id: &str) -> &str {
    inner(id).filter(|text| is_bare_string(text, Spot::Field)).unwrap_or(id)
}

/// In a path, a key with a dot needs its quotes.
fn bare_key(key: &str) -> &str {
    inner(key).filter(|text| is_bare_key(text) && !text.contains('.')).unwrap_or(key)
}
