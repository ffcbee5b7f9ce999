//! What stands in brackets: arguments, a list's items and a handler's action. Each may be words without quotes.

use super::cursor::{Cursor, Parsed, path_len};
use super::expression::STEP_HINT;
use super::statement::begins_like_call;
use super::{Kind, Node};

/// Where an item stands, which decides where its words end if they have no quotes.
#[derive(Clone, Copy, PartialEq)]
enum Slot {
    Argument,
    ListItem,
    /// The first argument of `exec`.
    Command,
    /// Within `.then(…)`, `.catch(…)` or `.finally(…)`.
    Action,
}

impl Slot {
    fn closing(self) -> &'static str {
        if self == Self::ListItem { "]" } else { ")" }
    }

    fn ends_at_comma(self) -> bool {
        matches!(self, Self::Argument | Self::ListItem)
    }
}

impl Cursor {
    pub(super) fn arguments(&mut self) -> Parsed<Vec<Node>> {
        self.items(Slot::Argument, Slot::Argument)
    }

    pub(super) fn exec_arguments(&mut self) -> Parsed<Vec<Node>> {
        self.items(Slot::Command, Slot::Argument)
    }

    pub(super) fn list_items(&mut self) -> Parsed<Vec<Node>> {
        self.items(Slot::ListItem, Slot::ListItem)
    }

    pub(super) fn handler_action(&mut self, handler: &str) -> Parsed<Node> {
        let hint = format!("write .{handler}(STEP), with && between several");
        self.expect("(", &hint)?;
        let action = self.item(Slot::Action)?;
        self.expect(")", &hint)?;
        Ok(action)
    }

    /// Without brackets, as in `note "a"`, the arguments are texts in quotes.
    pub(super) fn arguments_without_brackets(&mut self) -> Parsed<Vec<Node>> {
        let mut arguments = Vec::new();
        loop {
            let before = self.at;
            let is_separated = arguments.is_empty() || self.eat(",");
            self.skip_blanks();
            if !is_separated || !self.is_at_quote() {
                self.at = before;
                return Ok(arguments);
            }

            let start = self.at;
            let text = self.string()?;
            arguments.push(self.node(start, Kind::Text(text)));
        }
    }

    /// Reads from after the opening bracket to after the closing one.
    fn items(&mut self, first: Slot, others: Slot) -> Parsed<Vec<Node>> {
        let mut items = Vec::new();
        while !self.eat_across_lines(first.closing()) {
            let slot = if items.is_empty() { first } else { others };
            items.push(self.item(slot)?);

            // A list may have an item a line, without commas.
            let is_separated = self.eat_across_lines(",")
                || (slot == Slot::ListItem && (self.eat("\n") || self.eat("\r")));
            if !is_separated {
                self.expect(slot.closing(), "put `,` between the parts, and close the bracket")?;
                break;
            }
        }
        Ok(items)
    }

    /// An expression, or else words that lack their quotes.
    fn item(&mut self, slot: Slot) -> Parsed<Node> {
        self.skip_lines();
        if self.is_at_code() {
            return self.expression_as(false);
        }

        // A command such as `make && make test` would parse as ACL, but is the shell's.
        if slot != Slot::Command || is_lone_name(self.rest()) {
            let start = self.at;
            match self.expression_as(false) {
                Ok(node) if self.is_at_item_end(slot) => return Ok(node),
                Err(problem) if problem.code() == "limit" => return Err(problem),
                _ => self.at = start,
            }
        }
        self.bare_words(slot)
    }

    /// Whether what comes can only be an expression, so that a fault in it is an error.
    fn is_at_code(&self) -> bool {
        let rest = self.rest();
        // `project.*` begins like a call, but is a pattern for `ACL.undef`.
        let is_pattern =
            rest[path_len(rest)..].trim_start_matches(['.', ':', '-']).starts_with('*');

        self.is_at_quote()
            || (begins_like_call(rest) && !is_pattern)
            || rest.starts_with(['(', '['])
            || rest.starts_with("ACL:")
    }

    fn is_at_item_end(&self, slot: Slot) -> bool {
        let rest = self.rest().trim_start_matches([' ', '\t']);
        rest.starts_with(slot.closing())
            || rest.starts_with([',', '\n', '\r'])
            || rest.starts_with("# ")
    }

    fn bare_words(&mut self, slot: Slot) -> Parsed<Node> {
        let words = self.rest()[..words_len(self.rest(), slot)].trim_end().to_owned();

        // Words with a call after `&&` are a broken chain, not a task.
        let is_broken_chain = slot != Slot::Command
            && words.split("&&").skip(1).any(|part| begins_like_call(part.trim_start()));
        if words.is_empty() || is_broken_chain {
            return Err(self.expected("a step or a value", STEP_HINT));
        }

        let start = self.at;
        self.at += words.len();
        Ok(self.node(start, Kind::Text(words)))
    }
}

/// Whether a text begins with a name that is a whole argument, or that is joined to more with `+`.
fn is_lone_name(text: &str) -> bool {
    let (name, rest) = text.split_at(path_len(text));
    !name.is_empty() && rest.trim_start().starts_with([')', ',', '+'])
}

/// Words end with their line, or at the bracket that they stand in.
fn words_len(text: &str, slot: Slot) -> usize {
    let mut depth = 0_usize;
    for (at, c) in text.char_indices() {
        match c {
            '\n' | '\r' => return at,
            ',' if depth == 0 && slot.ends_at_comma() => return at,
            ')' | ']' if depth == 0 && slot.closing().starts_with(c) => return at,
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    text.len()
}
