//! Writes a plan as packed text.
//!
//! A definition is written when it is first needed, to a buffer that goes before the value, so
//! each stands after the definitions that it uses and none is written in vain.

mod delimiters;
mod legend;
mod lines;
mod quoting;
mod rows;
mod table;
mod template;
mod text;

use foldhash::HashMap;

use crate::json::layout::Layout;
use crate::packer::Level;
use crate::plan::{Form, Namers, Plan, Reach, Setting};
use crate::syntax::Delimiter;
use crate::tree::{Id, Kind, Tree};
pub(crate) use legend::{Construct, Constructs};
use lines::Multiline;
pub(crate) use quoting::{Spot, is_bare_key, is_bare_string};
pub(crate) use text::push_text;

/// No definition is begun this deep within values and other definitions, which bounds the stack.
const MAX_DEFINITION_DEPTH: usize = 64;

/// A list of this many records states their number even when it is not a table.
const MIN_COUNTED_RECORDS: usize = 5;

/// Deeper rows are indented no further, which keeps the text linear in the input.
const MAX_INDENT: usize = 16;

#[derive(Default)]
pub(crate) struct Written {
    /// Each with its line break.
    pub(crate) definitions: String,
    pub(crate) value: String,
    pub(crate) constructs: Constructs,
    /// How many tokens names, and words that lost their quotes, may cost beyond what they seem to.
    pub(crate) doubt: usize,
}

/// Plans and writes a value that stands outside all brackets.
pub(crate) fn write_top(minified: &str, setting: Setting) -> Written {
    write(minified, setting, &mut setting.known.namers(), Spot::Top)
}

/// Plans and writes minified JSON or JSON Lines. `namers` gets the names that it takes.
pub(crate) fn write(minified: &str, setting: Setting, namers: &mut Namers, spot: Spot) -> Written {
    let plan = &Plan::new(minified, setting, namers);

    // A plain table passes nothing by name, wherever its lines break.
    let names_arguments = plan.level == Level::Full && !plan.templates.all.is_empty();
    let multiline = if names_arguments { Some(Multiline::find(plan)) } else { None };
    let mut writer = Writer {
        plan,
        tree: &plan.tree,
        multiline,
        out: String::with_capacity(minified.len() / 2),
        definitions: String::new(),
        progress: HashMap::default(),
        constructs: Constructs::default(),
        call_separator: ' ',
        doubt: 0,
        depth: 0,
        place: Place { indent: usize::from(spot != Spot::Top), ..Place::default() },
    };

    // Calls that later texts go on with, and the values of edits, must agree with others unseen.
    if setting.reach == Reach::Text && spot == Spot::Top {
        writer.call_separator = writer.cheapest_call_separator();
    }
    writer.value(plan.tree.root, spot);
    let Writer { definitions, out: value, constructs, doubt, .. } = writer;
    Written { definitions, value, constructs, doubt }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum DefinitionId {
    Value(Id),
    Prefix(usize),
    Template(usize),
}

struct Writer<'p> {
    plan: &'p Plan<'p>,
    tree: &'p Tree<'p>,
    multiline: Option<Multiline>,
    out: String,
    definitions: String,
    /// For each definition that was begun, whether it is finished.
    progress: HashMap<DefinitionId, bool>,
    constructs: Constructs,
    call_separator: char,
    doubt: usize,
    depth: usize,
    place: Place,
}

/// What encloses the value that is being written, and so whether and how it may break lines.
#[derive(Clone, Copy, Default)]
struct Place {
    /// A space for each row or definition around it, so that none of its lines passes for their next.
    indent: usize,
    /// A block can't be indented, so a row has none.
    is_in_row: bool,
    /// A signature and a body stand on one line.
    is_in_header: bool,
}

impl Writer<'_> {
    fn value(&mut self, id: Id, spot: Spot) {
        match self.tree.kind(id) {
            Kind::Keyword | Kind::Number => self.out.push_str(self.tree.text(id)),
            Kind::String => self.string(id, spot),
            _ => match self.plan.names.get(&id) {
                Some(name) if self.define_value(id, name) => self.name(name),
                _ => self.container(id),
            },
        }
    }

    fn name(&mut self, name: &str) {
        self.constructs.add(Construct::Name);
        self.out.push('$');
        self.bare(name);
    }

    /// Writes a word where the JSON had quotes around it, or didn't have it.
    fn bare(&mut self, text: &str) {
        self.out.push_str(text);
        self.doubt += (text.len() / 8).min(2);
    }

    fn define_value(&mut self, id: Id, name: &str) -> bool {
        self.plan.known.has_name(name)
            || self.define(DefinitionId::Value(id), |writer| {
                writer.open_name_definition(name);
                writer.container(id);
            })
    }

    fn open_name_definition(&mut self, name: &str) {
        self.out.extend(["$", name, " = "]);
    }

    /// Writes a definition unless it is there. False if it can't be used here, as within itself.
    fn define(&mut self, definition: DefinitionId, write: impl FnOnce(&mut Self)) -> bool {
        if let Some(&is_finished) = self.progress.get(&definition) {
            return is_finished;
        }
        if self.depth > MAX_DEFINITION_DEPTH {
            return false;
        }

        // It is written after the value that needs it, and then moved.
        self.progress.insert(definition, false);
        let start = self.out.len();
        self.depth += 1;
        self.within(Place { indent: 1, ..Place::default() }, write);
        self.depth -= 1;

        self.definitions.extend([&self.out[start..], "\n"]);
        self.out.truncate(start);
        self.progress.insert(definition, true);
        true
    }

    fn container(&mut self, id: Id) {
        self.depth += 1;
        let templates = &self.plan.templates;
        match (self.plan.forms[id as usize], templates.row_of(id), self.tree.kind(id)) {
            (Form::Call, Some((template, row)), _) if self.define_template(template) => {
                self.call(&templates.all[template], row);
            }
            (Form::Table(template), ..)
                if !self.place.is_in_header && self.define_template(template as usize) =>
            {
                self.table(id, template as usize);
            }
            (.., Kind::Embedded(layout)) => self.embedded_json(id, layout),
            (.., Kind::Object) => self.object(id),
            _ => self.list(id),
        }
        self.depth -= 1;
    }

    fn object(&mut self, id: Id) {
        let separator = self.separator(id);
        self.out.push('{');
        for (index, (key, value)) in self.tree.fields(id).enumerate() {
            if index > 0 {
                self.out.push(separator);
            }
            self.key(self.tree.text(key));
            self.out.push(':');
            self.value(value, Spot::Field);
        }
        self.out.push('}');
    }

    fn list(&mut self, id: Id) {
        let items = self.tree.children(id);
        let has_lines = match self.plan.forms[id as usize] {
            Form::Literal => false,
            Form::ShortList => self.place.indent == 0 && !self.place.is_in_row,
            _ => !self.place.is_in_header,
        };
        if self.is_lines(id) || (has_lines && items.len() >= MIN_COUNTED_RECORDS) {
            self.open_table(id);
            for &item in items {
                self.break_line();
                self.within_row(|writer| writer.value(item, Spot::Cell(Delimiter::Space)));
            }
            self.close_table(id);
            return;
        }

        let separator = self.separator(id);
        self.out.push('[');
        for (index, &item) in items.iter().enumerate() {
            if has_lines {
                if index > 0 {
                    self.break_line();
                }
                self.within_row(|writer| writer.value(item, Spot::Item));
            } else {
                if index > 0 {
                    self.out.push(separator);
                }
                self.value(item, Spot::Item);
            }
        }
        self.out.push(']');
    }

    fn break_line(&mut self) {
        self.out.push('\n');
        self.out.extend(std::iter::repeat_n(' ', self.place.indent.min(MAX_INDENT)));
    }

    fn within(&mut self, place: Place, write: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.place, place);
        write(self);
        self.place = outer;
    }

    fn within_row(&mut self, write: impl FnOnce(&mut Self)) {
        self.within(Place { indent: self.place.indent + 1, is_in_row: true, ..self.place }, write);
    }

    fn within_header(&mut self, write: impl FnOnce(&mut Self)) {
        self.within(Place { is_in_row: true, is_in_header: true, ..self.place }, write);
    }

    fn is_lines(&self, id: Id) -> bool {
        self.tree.is_lines && id == self.tree.root
    }

    fn embedded_json(&mut self, id: Id, layout: Layout) {
        self.constructs.add(Construct::Embedded);
        self.out.push_str("json(");
        self.value(self.tree.children(id)[0], Spot::Field);
        match layout {
            Layout::Minified => {}
            Layout::Spaced => self.out.push_str(" spaced"),
            Layout::Indented(width) => self.out.push_str(&format!(" indent={width}")),
        }
        self.out.push(')');

        // The tree left a final line break out of the JSON, so it is joined on here.
        if self.tree.text(id).ends_with("\\n") {
            self.constructs.add(Construct::Join);
            self.out.push_str("+\"\\n\"");
        }
    }
}
