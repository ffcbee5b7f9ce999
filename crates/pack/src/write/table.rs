//! Writes tables: the header, the headings and a row a line.

use std::fmt::Write;

use super::quoting::{Spot, is_bare_string};
use super::{Construct, Writer};
use crate::plan::template::{Home, MAX_POSITIONS, Template};
use crate::syntax::Delimiter;
use crate::tree::{Id, Kind};

/// A wide table repeats its header after this many rows.
const ROWS_BETWEEN_REMINDERS: usize = 40;

/// A table this long shows its columns even when they are a named template's.
pub(super) const MIN_ROWS_WITH_COLUMNS: usize = 16;

impl Writer<'_> {
    pub(super) fn open_table(&mut self, id: Id) {
        let opener = if self.tree.kind(id) == Kind::Object { '{' } else { '[' };
        let unit = if self.is_lines(id) { "lines" } else { "rows" };
        let count = self.tree.children(id).len();
        write!(self.out, "{opener}{count} {unit}").expect("a String takes any text");
    }

    pub(super) fn close_table(&mut self, id: Id) {
        self.break_line();
        self.out.push(if self.tree.kind(id) == Kind::Object { '}' } else { ']' });
    }

    pub(super) fn table(&mut self, id: Id, number: usize) {
        let templates = &self.plan.templates;
        let items = self.tree.children(id);
        let template = &templates.all[number];
        let is_keyed = self.tree.kind(id) == Kind::Object;
        let delimiter = self.cheapest_delimiter(number, items);
        let marks = self.marks(template, delimiter);
        let is_wide = template.positional().count() > MAX_POSITIONS;

        self.open_table(id);
        self.header(template, delimiter, is_wide || items.len() >= MIN_ROWS_WITH_COLUMNS);
        for (index, row) in templates.table_rows(number, items).enumerate() {
            self.break_line();
            if is_wide && index > 0 && index % ROWS_BETWEEN_REMINDERS == 0 {
                self.signature(template, template.without_defaults(), delimiter);
                self.break_line();
            }

            if let Some(row) = row {
                self.headings(template, row);
            }
            if is_keyed {
                self.constructs.add(Construct::KeyedRow);
                self.key(self.tree.text(self.tree.keys(id)[index]));
                // A quote merges with the colon, and anything else reads better after a space.
                let is_quoted =
                    row.is_some_and(|row| self.begins_with_quote(template, row, delimiter));
                self.out.push_str(if is_quoted { ":" } else { ": " });
            }

            if let Some(row) = row {
                self.within_row(|writer| writer.arguments(template, row, &marks));
            } else {
                self.constructs.add(Construct::WholeRow);
                self.out.push_str("= ");
                self.within_row(|writer| writer.value(items[index], Spot::Field));
            }
        }

        self.close_table(id);
    }

    fn begins_with_quote(&self, template: &Template, row: usize, delimiter: Delimiter) -> bool {
        template.arguments(row).next().is_some_and(|(_, arg)| {
            self.tree.is(arg, Kind::String)
                && !is_bare_string(self.tree.text(arg), Spot::Cell(delimiter))
        })
    }

    fn header(&mut self, template: &Template, delimiter: Delimiter, shows_columns: bool) {
        self.constructs.add(Construct::Table);
        self.out.push(' ');
        if let Home::Named(name) = &template.home {
            self.out.extend(["of ", name]);
            // The columns are also the only place where a delimiter can be stated.
            if shows_columns || delimiter != Delimiter::Space {
                self.out.push(' ');
                self.signature(template, template.without_defaults(), delimiter);
            }
            return;
        }

        let columns = template.params.iter().filter(|param| param.heading_level().is_none());
        self.signature(template, columns, delimiter);

        let headings = template.params.iter().filter(|param| param.heading_level().is_some());
        if headings.clone().next().is_some() {
            self.constructs.add(Construct::Heading);
            self.out.push_str(" by ");
            self.signature(template, headings, Delimiter::Space);
        }

        if let Some(body) = &template.body {
            self.constructs.add(Construct::RowBody);
            self.out.push_str(" as ");
            self.within_header(|writer| writer.body(body, &template.params));
        }
    }

    fn headings(&mut self, template: &Template, row: usize) {
        let Some(outermost) = template.heading_before(row) else { return };
        for level in outermost.. {
            let on_level =
                template.params.iter().filter(|param| param.heading_level() == Some(level));
            if on_level.clone().next().is_none() {
                return;
            }

            self.out.extend(std::iter::repeat_n('#', usize::from(level) + 1));
            for param in on_level {
                self.out.push(' ');
                self.key(&param.name);
                self.out.push('=');
                self.within_header(|writer| {
                    writer.argument(param, param.args[row], Delimiter::Space);
                });
            }
            self.break_line();
        }
    }
}
