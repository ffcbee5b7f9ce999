//! Chooses what stands between values: whichever merges best with the tokens around it.

use super::Writer;
use super::quoting::{Spot, is_bare_key, is_bare_string};
use super::table::MIN_ROWS_WITH_COLUMNS;
use crate::estimate::Cost;
use crate::plan::Form;
use crate::plan::template::{Home, Param, Pass};
use crate::syntax::Delimiter;
use crate::tree::{ABSENT, Id, Kind, is_container};

/// How many rows of a table are looked at to choose its delimiter.
pub(super) const SAMPLED_ROWS: usize = 48;

impl Writer<'_> {
    /// What parts the items of a list or the fields of an object on one line.
    ///
    /// A space merges with a word after it, and a comma with a quote or a bracket before it.
    pub(super) fn separator(&self, id: Id) -> char {
        let keys = self.tree.keys(id);
        let items = self.tree.children(id);
        let ends_in_word = keys.last().is_some_and(|&key| is_word(self.tree.text(key)));
        if items.len() >= 3 && !ends_in_word && self.comma_gain(keys, items) > 1 {
            ','
        } else {
            ' '
        }
    }

    /// What parts the arguments of all calls in this text: whichever suits a sample of them.
    pub(super) fn cheapest_call_separator(&self) -> char {
        const SAMPLED_CALLS: usize = 24;

        let templates = &self.plan.templates;
        let calls: Vec<Id> = self
            .tree
            .containers()
            .filter(|&id| self.plan.forms[id as usize] == Form::Call)
            .collect();
        let mut gain = 0;
        for &call in calls.iter().step_by(calls.len().div_ceil(SAMPLED_CALLS).max(1)) {
            let Some((template, row)) = templates.row_of(call) else { continue };
            let arguments: Vec<_> = templates.all[template].arguments(row).collect();
            // Commas between values that have spaces within them would be hard to count.
            if arguments.iter().any(|&(_, arg)| self.tree.has_items(arg)) {
                return ' ';
            }
            for pair in arguments.windows(2) {
                let (before, (param, arg)) = (pair[0].1, pair[1]);
                let follows_mark = before != ABSENT && self.ends_in_mark(before);
                // A comma merges with a mark before it or with `true` after it, but not with both.
                let is_word = !matches!(param.pass, Pass::Position)
                    || self.begins_with_word(arg)
                    || (follows_mark && self.tree.is(arg, Kind::Keyword));
                gain += i32::from(follows_mark) - i32::from(is_word);
            }
        }
        if gain > 0 { ',' } else { ' ' }
    }

    fn begins_with_word(&self, item: Id) -> bool {
        item != ABSENT
            && (self.plan.is_call(item)
                || (self.is_bare_item(item) && is_word(self.tree.text(item))))
    }

    /// The tokens that commas save over spaces, in a sample of the places between items.
    fn comma_gain(&self, keys: &[Id], items: &[Id]) -> i32 {
        const SAMPLED_ITEMS: usize = 8;

        let mut gain = 0;
        for at in (1..items.len()).step_by(items.len().div_ceil(SAMPLED_ITEMS)) {
            let precedes_word = match keys.get(at).map(|&key| self.tree.text(key)) {
                Some(key) => is_word(key) && is_bare_key(key),
                None => self.begins_with_word(items[at]),
            };
            gain += i32::from(self.ends_in_mark(items[at - 1])) - i32::from(precedes_word);
        }
        gain
    }

    fn is_bare_item(&self, item: Id) -> bool {
        self.tree.kind(item) == Kind::String && is_bare_string(self.tree.text(item), Spot::Item)
    }

    /// Whether an item is written with a closing quote or bracket.
    fn ends_in_mark(&self, item: Id) -> bool {
        if self.plan.is_named(item) {
            return false;
        }
        is_container(item) || (self.tree.kind(item) == Kind::String && !self.is_bare_item(item))
    }

    /// Whether a column has a list or an object that is written out, among its first rows.
    fn holds_items(&self, param: &Param) -> bool {
        let mut sample = param.args.iter().take(SAMPLED_ROWS);
        sample.any(|&arg| {
            self.tree.has_items(arg) && !self.plan.is_named(arg) && !self.is_flat_call(arg)
        })
    }

    fn is_flat_call(&self, id: Id) -> bool {
        self.plan.is_call(id)
            && !self.tree.children(id).iter().any(|&item| self.tree.has_items(item))
    }

    /// Spaces are free before a word; commas and bars are not, but they spare quotes.
    pub(super) fn cheapest_delimiter(&self, number: usize, items: &[Id]) -> Delimiter {
        let template = &self.plan.templates.all[number];
        // Among brackets, only quotes make plain where a text ends.
        if template.positional().count() < 2
            || template.positional().any(|param| self.holds_items(param))
        {
            return Delimiter::Space;
        }

        // A short table of a named template shows its columns only to state another delimiter.
        let restating =
            if matches!(template.home, Home::Named(_)) && items.len() < MIN_ROWS_WITH_COLUMNS {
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
                let is_first = index == 0;
                let is_last = index + 1 == count;
                for (delimiter, cost) in &mut costs {
                    *cost += self.punctuation_cost(arg, *delimiter, is_named, is_first, is_last);
                }
            }
        }

        costs.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(Delimiter::Space, |best| best.0)
    }

    /// What the delimiter before a cell and the quotes around it cost.
    fn punctuation_cost(
        &self,
        arg: Id,
        delimiter: Delimiter,
        is_named: bool,
        is_first: bool,
        is_last: bool,
    ) -> Cost {
        let is_string = self.tree.is(arg, Kind::String) && self.plan.prefixes.of(arg).is_none();
        let text = if is_string { self.tree.text(arg) } else { "" };
        let is_quoted = is_string && !is_bare_string(text, Spot::Cell(delimiter));

        // A closing quote merges with a comma or a line break after it, but not with a space.
        let closing = if is_last || delimiter == Delimiter::Comma { 0.0 } else { 1.0 };
        let before_word = if is_first || delimiter == Delimiter::Space { 0.0 } else { 1.0 };

        if is_quoted && is_named {
            before_word + 0.5 + closing
        } else if is_quoted {
            1.0 + closing
        } else if is_named
            || is_word(text)
            || (self.tree.is(arg, Kind::Keyword) && delimiter == Delimiter::Bar)
        {
            before_word
        } else if is_string && !is_first {
            1.0
        } else {
            0.0
        }
    }
}

fn is_word(text: &str) -> bool {
    text.starts_with(char::is_alphabetic)
}
