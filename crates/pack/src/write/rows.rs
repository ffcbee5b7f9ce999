//! Writes the arguments of a call or a row.

use super::quoting::{Spot, is_bare_string};
use super::{Construct, Place, Writer};
use crate::plan::is_blank;
use crate::plan::template::{Home, MAX_BLANKS, MAX_POSITIONS, Param, Pass, Template};
use crate::syntax::Delimiter;
use crate::tree::{ABSENT, Id, Kind};

impl Writer<'_> {
    pub(super) fn call(&mut self, template: &Template, row: usize) {
        if let Home::Named(name) = &template.home {
            self.bare(name);
            self.out.push('(');
        }
        self.within(Place { is_in_row: true, ..self.place }, |writer| {
            writer.arguments(template, row, None);
        });
        self.out.push(')');
    }

    /// Writes a row's values in the header's order. A call has no `table_delimiter`.
    pub(super) fn arguments(
        &mut self,
        template: &Template,
        row: usize,
        table_delimiter: Option<Delimiter>,
    ) {
        let (delimiter, separator, positions) = match table_delimiter {
            Some(delimiter) => (delimiter, char::from(delimiter.byte()), usize::MAX),
            None => (Delimiter::Space, self.call_separator, MAX_POSITIONS),
        };

        let mut blanks = 0;
        // Once one value has a name, the grammar wants a name for all that follow.
        let mut is_naming = false;
        for (index, (param, arg)) in template.arguments(row).enumerate() {
            if index > 0 {
                self.out.push(separator);
                // After a space, most words are one token.
                if delimiter != Delimiter::Space && self.is_phrase_of_words(param, arg, delimiter) {
                    self.out.push(' ');
                }
            }

            blanks += usize::from(is_blank(self.tree, arg));
            is_naming |=
                index >= positions || blanks > MAX_BLANKS || !matches!(param.pass, Pass::Position);
            if is_naming {
                self.constructs.add(Construct::Default);
                self.key(&param.name);
                self.out.push('=');
            }
            self.argument(param, arg, delimiter);

            // Nobody counts positions across lines.
            is_naming |= self.multiline.as_ref().is_some_and(|multiline| multiline.holds(arg));
        }
    }

    fn is_phrase_of_words(&self, param: &Param, arg: Id, delimiter: Delimiter) -> bool {
        matches!(param.pass, Pass::Position)
            && self.tree.is(arg, Kind::String)
            && self.plan.prefixes.of(arg).is_none()
            && self.tree.text(arg).starts_with(char::is_alphabetic)
            && is_bare_string(self.tree.text(arg), Spot::Cell(delimiter))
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
