//! Chooses what stands between values: whichever merges best with the tokens around it.

use super::Writer;
use super::quoting::{Spot, is_bare_key, is_bare_string};
use super::table::FEWEST_ROWS_WITH_COLUMNS;
use crate::estimate::Cost;
use crate::plan::template::{Home, Param, Pass, Template};
use crate::syntax::Delimiter;
use crate::tree::{ABSENT, Id, Kind, is_container};

impl Writer<'_> {
    /// What parts the items of a list or the fields of an object on one line.
    ///
    /// A space merges with a word after it, and a comma with a quote or a bracket before it.
    pub(super) fn separator(&self, id: Id) -> char {
        let (keys, items) = (self.tree.keys(id), self.tree.children(id));
        let ends_in_word = keys.last().is_some_and(|&key| is_word(self.tree.text(key)));
        if items.len() >= 3 && !ends_in_word && self.comma_gain(keys, items) > 1 {
            ','
        } else {
            ' '
        }
    }

    /// What parts the arguments of a call that has only scalars, all by position.
    pub(super) fn call_separator(&self, template: &Template, row: usize) -> char {
        let is_plain = |(param, arg): (&Param, Id)| {
            (matches!(param.pass, Pass::Position) && arg != ABSENT && !is_container(arg))
                .then_some(arg)
        };
        let args: Option<Vec<Id>> = template.arguments(row).map(is_plain).collect();
        if args.is_some_and(|args| args.len() >= 3 && self.comma_gain(&[], &args) > 0) {
            ','
        } else {
            ' '
        }
    }

    /// The tokens that commas save over spaces, in a sample of the places between items.
    fn comma_gain(&self, keys: &[Id], items: &[Id]) -> i32 {
        const SAMPLED_ITEMS: usize = 8;
        let is_bare = |item: Id| {
            self.tree.kind(item) == Kind::String && is_bare_string(self.tree.text(item), Spot::Item)
        };
        let gain = |at: usize| {
            let (before, after) = (items[at - 1], items[at]);
            let follows_mark = !self.plan.is_named(before)
                && (is_container(before)
                    || (self.tree.kind(before) == Kind::String && !is_bare(before)));
            let precedes_word = match keys.get(at).map(|&key| self.tree.text(key)) {
                Some(key) => is_word(key) && is_bare_key(key),
                None => is_bare(after) && is_word(self.tree.text(after)),
            };
            i32::from(follows_mark) - i32::from(precedes_word)
        };
        let sample = (1..items.len()).step_by(items.len().div_ceil(SAMPLED_ITEMS));
        sample.map(gain).sum()
    }

    /// Spaces are free before a word; commas and bars are not, but they spare quotes.
    pub(super) fn cheapest_delimiter(&self, number: usize, items: &[Id]) -> Delimiter {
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

fn is_word(text: &str) -> bool {
    text.starts_with(char::is_alphabetic)
}
