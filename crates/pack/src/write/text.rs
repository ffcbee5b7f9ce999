//! Writes strings: bare, quoted, as a block, or joined from names, holes and text.

use super::lines::{FEWEST_BLOCK_BREAKS, may_be_block};
use super::quoting::{Spot, is_bare_key, is_bare_piece, is_bare_string, may_open_text};
use super::{Construct, Definition, Writer};
use crate::json::escape::unescape_printable;
use crate::packer::Level;
use crate::plan::template::{Param, Piece};
use crate::syntax::continues_name;
use crate::tree::Id;

impl Writer<'_> {
    pub(super) fn key(&mut self, key: &str) {
        if is_bare_key(key) { self.out.push_str(key) } else { self.out.extend(["\"", key, "\""]) }
    }

    pub(super) fn string(&mut self, id: Id, spot: Spot) {
        let text = self.tree.text(id);
        match self.open_with_prefix(self.plan.prefixes.of(id)) {
            Some(len) => _ = self.text_after_name(&text[len..]),
            None => self.whole_string(text, spot),
        }
    }

    /// Writes a string with no name in it.
    pub(super) fn whole_string(&mut self, text: &str, spot: Spot) {
        if is_bare_string(text, spot) { self.bare(text) } else { self.quoted(text) }
    }

    /// Writes the name of a prefix, and returns how many bytes it stands for.
    fn open_with_prefix(&mut self, number: Option<usize>) -> Option<usize> {
        let prefix = &self.plan.prefixes.all[number?];
        let is_defined = self.define(Definition::Prefix(number?), |writer| {
            let text = &writer.tree.text(prefix.string)[..prefix.len];
            writer.open_name_definition(&prefix.name);
            match writer.open_with_prefix(prefix.base) {
                Some(len) => _ = writer.text_after_name(&text[len..]),
                None => writer.whole_string(text, Spot::Field),
            }
        });
        is_defined.then(|| {
            self.name(&prefix.name);
            prefix.len
        })
    }

    /// Writes what follows a name, and says whether it was quoted.
    fn text_after_name(&mut self, text: &str) -> bool {
        let runs_on = text.bytes().next().is_some_and(continues_name);
        self.later_text(text, !runs_on)
    }

    /// Writes text that follows a name or a hole, and says whether it was quoted.
    fn later_text(&mut self, text: &str, may_be_bare: bool) -> bool {
        let is_bare = may_be_bare && is_bare_piece(text);
        if is_bare {
            self.out.push_str(text);
        } else {
            self.join();
            self.quoted(text);
        }
        !is_bare
    }

    fn join(&mut self) {
        self.constructs.add(Construct::Join);
        self.out.push('+');
    }

    pub(super) fn pattern(&mut self, pieces: &[Piece], params: &[Param]) {
        let mut after_quote = false;
        for (index, &piece) in pieces.iter().enumerate() {
            after_quote = match piece {
                Piece::Text(id) if index == 0 => self.pattern_head(id),
                Piece::Text(id) => self.later_text(self.tree.text(id), true),
                Piece::Hole(param) => {
                    if after_quote {
                        self.join();
                    }
                    self.constructs.add(Construct::Hole);
                    self.out.push('<');
                    self.key(&params[param].name);
                    self.out.push('>');
                    false
                }
            };
        }
    }

    /// Writes the text before a pattern's first hole, and says whether it ends in a quote.
    fn pattern_head(&mut self, id: Id) -> bool {
        let text = self.tree.text(id);
        if let Some(len) = self.open_with_prefix(self.plan.prefixes.of(id)) {
            return self.text_after_name(&text[len..]);
        }
        let is_bare = may_open_text(text, Spot::Field) && is_bare_piece(text);
        if is_bare {
            self.out.push_str(text)
        } else {
            self.quoted(text)
        }
        !is_bare
    }

    fn quoted(&mut self, text: &str) {
        if self.plan.level == Level::Plain || self.block(text).is_none() {
            self.out.extend(["\"", text, "\""]);
        }
    }

    /// Writes a string of several lines as it is, if its line breaks are all of one kind.
    fn block(&mut self, escaped: &str) -> Option<()> {
        let value = may_be_block(escaped).then(|| unescape_printable(escaped))??;
        let (breaks, returns) = (value.matches('\n').count(), value.matches('\r').count());
        let is_crlf = returns == breaks && value.matches("\r\n").count() == breaks;
        if breaks < FEWEST_BLOCK_BREAKS || (returns > 0 && !is_crlf) || value.ends_with('"') {
            return None;
        }
        let longest_run = value.split(|c| c != '"').map(str::len).max().unwrap_or(0);
        let fence = "\"".repeat(longest_run.max(2) + 1);
        self.constructs.add(if is_crlf { Construct::CrlfBlock } else { Construct::Block });
        self.out.extend([fence.as_str(), if is_crlf { "crlf\n" } else { "\n" }]);
        self.out.extend(value.split('\r'));
        self.out.push_str(&fence);
        Some(())
    }
}
