//! Writes the arguments of a call or a row.

use super::delimiters::SAMPLED_ROWS;
use super::quoting::Spot;
use super::{Construct, Place, Writer};
use crate::plan::is_blank;
use crate::plan::template::{Home, MAX_BLANKS, MAX_POSITIONS, Param, Pass, Template};
use crate::syntax::Delimiter;
use crate::tree::{ABSENT, Id, Kind};

/// What stands between the values of a row or a call.
pub(super) struct Marks {
    /// The rule that the values are read by.
    delimiter: Delimiter,
    separator: char,
    /// How many values may go by position.
    positions: usize,
    /// For each position, whether a space follows the separator. After one, most names are one token.
    spaced: Vec<bool>,
}

impl Writer<'_> {
    pub(super) fn call(&mut self, template: &Template, row: usize) {
        if let Home::Named(name) = &template.home {
            self.bare(name);
            self.out.push('(');
        }
        let marks = Marks {
            delimiter: Delimiter::Space,
            separator: self.call_separator,
            positions: MAX_POSITIONS,
            spaced: Vec::new(),
        };
        self.within(Place { is_in_row: true, ..self.place }, |writer| {
            writer.arguments(template, row, &marks);
        });
        self.out.push(')');
    }

    /// Writes a row's values in the header's order.
    pub(super) fn arguments(&mut self, template: &Template, row: usize, marks: &Marks) {
        let mut blanks = 0;
        // Once one value has a name, the grammar wants a name for all that follow.
        let mut is_naming = false;
        for (index, (param, arg)) in template.arguments(row).enumerate() {
            if index > 0 {
                self.out.push(marks.separator);
                if marks.spaced.get(index) == Some(&true) {
                    self.out.push(' ');
                }
            }

            blanks += usize::from(is_blank(self.tree, arg));
            is_naming |= index >= marks.positions
                || blanks > MAX_BLANKS
                || !matches!(param.pass, Pass::Position);
            if is_naming {
                self.constructs.add(Construct::Default);
                self.key(&param.name);
                self.out.push('=');
            }
            self.argument(param, arg, marks.delimiter);

            // Nobody counts positions across lines.
            is_naming |= self.multiline.as_ref().is_some_and(|multiline| multiline.holds(arg));
        }
    }

    /// How the rows of a table are written.
    pub(super) fn marks(&self, template: &Template, delimiter: Delimiter) -> Marks {
        let mut spaced = Vec::new();
        if delimiter != Delimiter::Space {
            spaced.extend(template.positional().map(|param| self.holds_proper_names(param)));
        }
        Marks { delimiter, separator: char::from(delimiter.byte()), positions: usize::MAX, spaced }
    }

    fn holds_proper_names(&self, param: &Param) -> bool {
        let sample = &param.args[..param.args.len().min(SAMPLED_ROWS)];
        let is_name = |&&arg: &&Id| {
            self.tree.is(arg, Kind::String) && self.tree.text(arg).starts_with(char::is_uppercase)
        };
        sample.iter().filter(is_name).count() * 10 >= sample.len() * 9
    }

    pub(super) fn argument(&mut self, param: &Param, arg: Id, delimiter: Delimiter) {
        if arg == ABSENT {
            self.absent();
        } else if param.is_identity && self.tree.kind(arg) == Kind::String {
            // A reader searches for a record by its identity, so no name stands for any of it.
            self.whole_string(self.tree.text(arg), Spot::Cell(delimiter));
        } else {
            self.value(arg, Spot::Cell(delimiter));
        }
    }
}
