//! Writes strings: bare, quoted, as a block, or joined from names, holes and text.

use super::quoting::{Spot, is_bare_key, is_bare_piece, is_bare_string, may_open_text};
use super::{Construct, DefinitionId, Writer, Written};
use crate::json::escape::{is_printable, quoted, unescape};
use crate::packer::Level;
use crate::plan::template::{Param, Piece};
use crate::syntax::continues_name;
use crate::tree::Id;

/// With fewer line breaks than this, a block saves little.
const MIN_BLOCK_BREAKS: usize = 4;

impl Writer<'_> {
    pub(super) fn key(&mut self, key: &str) {
        if is_bare_key(key) {
            self.out.push_str(key);
        } else {
            self.out.extend(["\"", key, "\""]);
        }
    }

    pub(super) fn string(&mut self, id: Id, spot: Spot) {
        self.text_with_prefix(self.tree.text(id), self.plan.prefixes.of(id), spot);
    }

    /// Writes a string, with a name for its beginning if it has a prefix that can be used here.
    fn text_with_prefix(&mut self, text: &str, prefix: Option<usize>, spot: Spot) {
        if let Some(len) = self.open_with_prefix(prefix) {
            self.text_after_name(&text[len..]);
        } else {
            self.whole_string(text, spot);
        }
    }

    /// Writes a string with no name in it.
    pub(super) fn whole_string(&mut self, text: &str, spot: Spot) {
        if is_bare_string(text, spot) { self.bare(text) } else { self.quoted(text) }
    }

    /// Writes the name of a prefix, and returns how many bytes it stands for.
    fn open_with_prefix(&mut self, number: Option<usize>) -> Option<usize> {
        let number = number?;
        let prefix = &self.plan.prefixes.all[number];
        let is_defined = self.plan.known.has_name(&prefix.name)
            || self.define(DefinitionId::Prefix(number), |writer| {
                let text = &writer.tree.text(prefix.string)[..prefix.len];
                writer.open_name_definition(&prefix.name);
                writer.text_with_prefix(text, prefix.base, Spot::Field);
            });
        if !is_defined {
            return None;
        }

        self.name(&prefix.name);
        Some(prefix.len)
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
            self.out.push_str(text);
        } else {
            self.quoted(text);
        }
        !is_bare
    }

    fn quoted(&mut self, escaped: &str) {
        if self.plan.level == Level::Full && !self.place.is_in_row && may_be_block(escaped) {
            let value = unescape(escaped);
            // `may_be_block` also counts an escaped backslash before an `n`.
            if value.matches('\n').count() >= MIN_BLOCK_BREAKS
                && let Some(construct) = push_block(&mut self.out, &value)
            {
                self.constructs.add(construct);
                return;
            }
        }
        self.out.extend(["\"", escaped, "\""]);
    }
}

/// Writes a text as it is where a block can hold it, and else in quotes.
pub(crate) fn push_text(written: &mut Written, text: &str) {
    // A block can't end in a quote, so final quotes are joined on as a piece of their own.
    let (block, quotes) = text.split_at(text.trim_end_matches('"').len());
    let construct = if block.is_empty() { None } else { push_block(&mut written.value, block) };
    let Some(construct) = construct else {
        written.value.push_str(&quoted(text));
        return;
    };

    written.constructs.add(construct);
    if !quotes.is_empty() {
        written.constructs.add(Construct::Join);
        written.value.extend(["+", &quoted(quotes)]);
    }
}

/// Writes a text as it is, if its line breaks are all of one kind and a block can hold it.
fn push_block(out: &mut String, value: &str) -> Option<Construct> {
    let breaks = value.matches('\n').count();
    let returns = value.matches('\r').count();
    let is_crlf = returns > 0 && returns == breaks && value.matches("\r\n").count() == breaks;
    if (returns > 0 && !is_crlf) || value.ends_with('"') || !is_printable(value) {
        return None;
    }

    // The fence is longer than any run of quotes within, and has three at least.
    let longest_run = value.split(|c| c != '"').map(str::len).max().unwrap_or(0);
    let fence = "\"".repeat(longest_run.max(2) + 1);
    out.extend([fence.as_str(), if is_crlf { "crlf\n" } else { "\n" }]);
    out.extend(value.split('\r'));
    out.push_str(&fence);
    Some(if is_crlf { Construct::CrlfBlock } else { Construct::Block })
}

fn may_be_block(escaped: &str) -> bool {
    let bytes = escaped.as_bytes();
    if bytes.len() < 8 * MIN_BLOCK_BREAKS {
        return false;
    }
    let mut breaks =
        memchr::memchr_iter(b'\\', bytes).filter(|&at| bytes.get(at + 1) == Some(&b'n'));
    breaks.nth(MIN_BLOCK_BREAKS - 1).is_some()
}
