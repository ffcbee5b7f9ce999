//! Writes tables: the header, the headings and a row a line.

use std::fmt::Write;

use super::quoting::{Spot, is_bare_string};
use super::{Construct, Writer};
use crate::estimate::Cost;
use crate::plan::template::{Home, MOST_POSITIONS, Param, Pass, Template};
use crate::syntax::Delimiter;
use crate::tree::{Id, Kind};

/// A wide table repeats its header after this many rows.
const ROWS_BETWEEN_REMINDERS: usize = 40;

/// A table this long shows its columns even when they are a named template's.
const FEWEST_ROWS_WITH_COLUMNS: usize = 16;

impl Writer<'_> {
    pub(super) fn open_table(&mut self, id: Id) {
        let opener = if self.tree.kind(id) == Kind::Object { '{' } else { '[' };
        let unit = if self.is_lines(id) { "lines" } else { "rows" };
        _ = write!(self.out, "{opener}{} {unit}", self.tree.children(id).len());
    }

    pub(super) fn table(&mut self, id: Id, number: usize) {
        let (templates, items) = (&self.plan.templates, self.tree.children(id));
        let template = &templates.all[number];
        let keys = (self.tree.kind(id) == Kind::Object).then(|| self.tree.keys(id));
        let delimiter = self.cheapest_delimiter(number, items);
        let is_wide = template.positional().count() > MOST_POSITIONS;
        self.open_table(id);
        self.header(template, delimiter, is_wide || items.len() >= FEWEST_ROWS_WITH_COLUMNS);
        for (index, row) in templates.table_rows(number, items).enumerate() {
            self.break_line();
            if is_wide && index > 0 && index % ROWS_BETWEEN_REMINDERS == 0 {
                self.signature(template, template.positional(), delimiter);
                self.break_line();
            }
            let Some(row) = row else {
                self.constructs.add(Construct::WholeRow);
                self.out.push_str("= ");
                self.within_row(|writer| writer.value(items[index], Spot::Field));
                continue;
            };
            self.headings(template, row);
            if let Some(keys) = keys {
                self.constructs.add(Construct::KeyedRow);
                self.key(self.tree.text(keys[index]));
                self.out.push_str(": ");
            }
            self.within_row(|writer| writer.arguments(template, row, delimiter, usize::MAX));
        }
        self.out.push_str(if keys.is_some() { "\n}" } else { "\n]" });
    }

    fn header(&mut self, template: &Template, delimiter: Delimiter, shows_columns: bool) {
        self.constructs.add(Construct::Table);
        self.out.push(' ');
        if let Home::Named(name) = &template.home {
            self.out.extend(["of ", name]);
            if shows_columns || delimiter != Delimiter::Space {
                self.out.push(' ');
                self.signature(template, template.positional(), delimiter);
            }
            return;
        }
        let is_heading = |param: &&Param| matches!(param.pass, Pass::Heading(_));
        self.signature(
            template,
            template.params.iter().filter(|param| !is_heading(param)),
            delimiter,
        );
        if template.params.iter().any(|param| is_heading(&param)) {
            self.constructs.add(Construct::Heading);
            self.out.push_str(" by ");
            self.signature(template, template.params.iter().filter(is_heading), Delimiter::Space);
        }
        if let Some(body) = &template.body {
            self.constructs.add(Construct::RowBody);
            self.out.push_str(" as ");
            self.body(body, &template.params);
        }
    }

    fn headings(&mut self, template: &Template, row: usize) {
        let Some(outermost) = template.heading_before(row) else { return };
        for level in outermost.. {
            let is_on_level =
                |param: &&Param| matches!(param.pass, Pass::Heading(own) if own == level);
            if !template.params.iter().any(|param| is_on_level(&param)) {
                return;
            }
            self.out.extend(std::iter::repeat_n('#', usize::from(level) + 1));
            for param in template.params.iter().filter(is_on_level) {
                self.out.push(' ');
                self.key(&param.name);
                self.out.push('=');
                self.argument(param, param.args[row], Delimiter::Space);
            }
            self.break_line();
        }
    }

    /// Spaces are free before a word; commas and bars are not, but they spare quotes.
    fn cheapest_delimiter(&self, number: usize, items: &[Id]) -> Delimiter {
        const SAMPLED_ROWS: usize = 48;
        let template = &self.plan.templates.all[number];
        // Among brackets, only quotes make plain where a text ends.
        let holds_items = |param: &Param| {
            param
                .args
                .iter()
                .take(SAMPLED_ROWS)
                .any(|&arg| self.tree.has_items(arg) && !self.plan.is_named(arg))
        };
        if template.positional().count() < 2 || template.positional().any(holds_items) {
            return Delimiter::Space;
        }
        let restating =
            if matches!(template.home, Home::Named(_)) && items.len() < FEWEST_ROWS_WITH_COLUMNS {
                3.0
            } else {
                0.7
            };
        let step = items.len().div_ceil(SAMPLED_ROWS);
        let header = restating * template.positional().count() as Cost / step as Cost;
        let mut costs =
            [(Delimiter::Space, 0.0), (Delimiter::Comma, header), (Delimiter::Bar, header + 0.1)];
        for row in self.plan.templates.table_rows(number, items).step_by(step).flatten() {
            let count = template.arguments(row).count();
            for (index, (param, arg)) in template.arguments(row).enumerate() {
                let is_named = !matches!(param.pass, Pass::Position);
                for (delimiter, cost) in &mut costs {
                    *cost += self.framing_cost(
                        arg,
                        *delimiter,
                        is_named,
                        (index == 0, index + 1 == count),
                    );
                }
            }
        }
        costs.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(Delimiter::Space, |best| best.0)
    }

    /// What the delimiter before a cell and the quotes around it cost.
    fn framing_cost(
        &self,
        arg: Id,
        delimiter: Delimiter,
        is_named: bool,
        (is_first, is_last): (bool, bool),
    ) -> Cost {
        let is_string = self.tree.is(arg, Kind::String) && self.plan.prefixes.of(arg).is_none();
        let text = if is_string { self.tree.text(arg) } else { "" };
        let is_quoted = is_string && !is_bare_string(text, Spot::Cell(delimiter));
        // A closing quote merges with a comma or a line break after it, but not with a space.
        let closing = if is_last || delimiter == Delimiter::Comma { 0.0 } else { 1.0 };
        let before_word = if is_first || delimiter == Delimiter::Space { 0.0 } else { 1.0 };
        match (is_quoted, is_named) {
            (true, true) => before_word + 0.5 + closing,
            (true, false) => 1.0 + closing,
            (false, _) if is_named || text.starts_with(char::is_alphabetic) => before_word,
            _ if self.tree.is(arg, Kind::Keyword) && delimiter == Delimiter::Bar => before_word,
            _ if is_string && !is_first => 1.0,
            _ => 0.0,
        }
    }
}
