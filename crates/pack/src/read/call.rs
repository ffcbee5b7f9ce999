//! Reads the arguments of a call or a row, and fills the template with them.

use std::ops::Range;
use std::sync::Arc;

use compact_str::CompactString;

use super::template::{Expr, Hole, Template};
use super::text::as_text;
use super::{Height, Reader};
use crate::error::{Error, ErrorKind, Result, excerpt};
use crate::json::escape::plain_len;
use crate::limits::MAX_DEPTH;
use crate::syntax::{Delimiter, bare_len, begins_function, call_len, starts_bare, word_len};

/// What a parameter holds during one call.
#[derive(Clone)]
pub(super) enum Slot {
    Unset,
    Absent,
    /// Where its JSON stands in the output's tail.
    Set(Range<usize>, Height),
}

/// A call or a row whose arguments are being read.
pub(super) struct Call<'t> {
    template: &'t Template,
    /// Where it begins in the packed text, in the output and among the slots.
    at: usize,
    out_start: usize,
    pub(super) first_slot: usize,
    positions_taken: usize,
    has_named: bool,
}

impl Reader<'_> {
    pub(super) fn call(&mut self, name_len: usize) -> Result<Height> {
        let at = self.cursor.at;
        let template = self.template_named(name_len)?;
        let mut call = self.open_call(&template, at)?;
        self.items(b')', |reader| reader.argument(&mut call, Delimiter::Space))?;
        self.close_call(call)
    }

    pub(super) fn template_named(&mut self, len: usize) -> Result<Arc<Template>> {
        let at = self.cursor.at;
        let name = self.cursor.take(len);
        let hint = "define it on an earlier line, or put the text in double quotes if it is data";
        self.template_defined(name).cloned().ok_or_else(|| self.undefined(at, name, hint))
    }

    pub(super) fn open_call<'t>(&mut self, template: &'t Template, at: usize) -> Result<Call<'t>> {
        let out_start = self.out.len();
        let first_slot = self.slots.len();

        // Parameters cost time and memory even when they write nothing.
        self.spend(template.params.len() * size_of::<Slot>())?;
        self.slots.resize(first_slot + template.params.len(), Slot::Unset);
        Ok(Call { template, at, out_start, first_slot, positions_taken: 0, has_named: false })
    }

    #[inline]
    pub(super) fn argument(&mut self, call: &mut Call, delimiter: Delimiter) -> Result<()> {
        let start = self.out.len();
        if !call.has_named
            && let Some(&param) = call.template.positional.get(call.positions_taken)
            && self.simple_scalar(delimiter)
        {
            call.positions_taken += 1;
            self.slots[call.first_slot + param] = Slot::Set(start..self.out.len(), 0);
            return Ok(());
        }
        self.any_argument(call, delimiter)
    }

    fn any_argument(&mut self, call: &mut Call, delimiter: Delimiter) -> Result<()> {
        let at = self.cursor.at;
        let param = match self.named_param(call.template)? {
            Some(param) => {
                call.has_named = true;
                param
            }
            None => self.next_position(call)?,
        };

        if !self.is_unset(call, param) {
            let message = format!("{} is given twice", param_excerpt(call.template, param));
            let error = self.cursor.error_at(at, ErrorKind::Name, message);
            return Err(error.with_hint("give each parameter one value"));
        }

        let start = self.out.len();
        self.slots[call.first_slot + param] = match self.cell(delimiter)? {
            Some(height) => Slot::Set(start..self.out.len(), height),
            None => Slot::Absent,
        };
        Ok(())
    }

    fn next_position(&self, call: &mut Call) -> Result<usize> {
        let positional = &call.template.positional;
        call.positions_taken += 1;
        if !call.has_named
            && let Some(&param) = positional.get(call.positions_taken - 1)
        {
            return Ok(param);
        }

        let expected = if call.has_named {
            "`name=value`, as the value before it has a name".into()
        } else {
            format!("no more than {} by position", count_of_values(positional.len()))
        };
        // A word at the very end may be a name that lost its `=`, so the text counts as cut off.
        let mut ahead = self.cursor;
        ahead.at += self.key_len();
        let place = if ahead.is_exhausted() { ahead } else { self.cursor };
        Err(place.expected(&expected).with_hint("put text that holds a delimiter in double quotes"))
    }

    /// The length of the key that begins here, without judging its escapes.
    fn key_len(&self) -> usize {
        let rest = self.cursor.rest();
        if rest.first() != Some(&b'"') {
            return word_len(rest);
        }

        let mut len = 1;
        while len < rest.len() {
            len += plain_len(&rest[len..]);
            match rest.get(len) {
                Some(b'\\') => len += 2,
                _ => return rest.len().min(len + 1),
            }
        }
        rest.len()
    }

    /// Reads `param=`, if that stands here.
    pub(super) fn named_param(&mut self, template: &Template) -> Result<Option<usize>> {
        let len = self.key_len();
        if len == 0 || self.cursor.rest().get(len) != Some(&b'=') {
            return Ok(None);
        }

        // The key is read into the output's tail, which spares an allocation.
        let at = self.cursor.at;
        let start = self.out.len();
        self.key()?;
        self.cursor.at += 1;
        let Some(param) = template.param_named(&self.out[start..]) else {
            let name = excerpt(self.out[start..].trim_matches('"'));
            let message = format!("{name} is not a parameter of this template");
            let error = self.cursor.error_at(at, ErrorKind::Name, message);
            return Err(error.with_hint("put the text in double quotes if it is data"));
        };

        self.out.truncate(start);
        Ok(Some(param))
    }

    /// Reads an argument's value. `None` is `-`, an absent key.
    pub(super) fn cell(&mut self, delimiter: Delimiter) -> Result<Option<Height>> {
        if self.eat_absent(delimiter) {
            return Ok(None);
        }

        let height = if delimiter != Delimiter::Space && begins_phrase(self.cursor.rest()) {
            self.phrase(delimiter)?
        } else {
            self.value()?
        };
        Ok(Some(height))
    }

    pub(super) fn eat_absent(&mut self, delimiter: Delimiter) -> bool {
        let mut ahead = self.cursor;
        if !ahead.eat(b'-') {
            return false;
        }

        let is_alone = if delimiter == Delimiter::Space {
            ahead.at_line_end() || matches!(ahead.peek(), Some(b' ' | b'\t' | b',' | b'|' | b')'))
        } else {
            ahead.skip_blanks();
            ahead.at_line_end() || ahead.peek() == Some(delimiter.byte())
        };

        self.cursor.at += usize::from(is_alone);
        is_alone
    }

    /// Replaces the arguments in the output with the value that they make.
    pub(super) fn close_call(&mut self, call: Call) -> Result<Height> {
        let template = call.template;
        for (number, param) in template.params.iter().enumerate() {
            if param.default.is_none() && self.is_unset(&call, number) {
                return Err(self.missing_argument(&call, number));
            }
        }
        self.fill_defaults(&call)?;

        let slots = &self.slots[call.first_slot..];
        if slots.iter().all(|slot| matches!(slot, Slot::Set(..))) {
            return self.fill_flat(&call);
        }

        let body_start = self.out.len();
        let Some(height) = self.fill(&template.body, &call)? else {
            let message = "this call has no value, as its template's only hole is absent".into();
            let error = self.cursor.error_at(call.at, ErrorKind::Syntax, message);
            return Err(error.with_hint("`-` leaves out a field or an item, never a whole call"));
        };

        self.out.drain(call.out_start..body_start);
        self.slots.truncate(call.first_slot);
        Ok(height)
    }

    /// As `close_call` does, where no parameter is absent.
    fn fill_flat(&mut self, call: &Call) -> Result<Height> {
        let flat = &call.template.flat;
        self.spend(flat.json.len() + flat.gaps.len())?;
        let mut arguments = std::mem::take(&mut self.arguments);
        arguments.clear();
        arguments.push_str(&self.out[call.out_start..]);
        self.out.truncate(call.out_start);

        let mut height = flat.height;
        let mut from = 0;
        for gap in &flat.gaps {
            self.out.push_str(&flat.json[from..gap.at]);
            from = gap.at;
            let Slot::Set(range, own_height) = self.slot(call, gap.param) else { continue };
            let json = &arguments[range.start - call.out_start..range.end - call.out_start];
            if gap.is_in_text {
                self.copy(as_text(json).ok_or_else(|| self.not_text(call.at, json))?)?;
            } else {
                self.copy(json)?;
                height = height.max(gap.depth + own_height);
            }
        }
        self.out.push_str(&flat.json[from..]);

        self.arguments = arguments;
        self.slots.truncate(call.first_slot);
        if height > MAX_DEPTH { Err(self.cursor.too_deep()) } else { Ok(height) }
    }

    fn slot(&self, call: &Call, param: usize) -> Slot {
        self.slots[call.first_slot + param].clone()
    }

    pub(super) fn is_unset(&self, call: &Call, param: usize) -> bool {
        matches!(self.slots[call.first_slot + param], Slot::Unset)
    }

    /// Gives its default to each parameter that got no argument.
    fn fill_defaults(&mut self, call: &Call) -> Result<()> {
        for &param in &call.template.defaulted {
            if let Some(default) = &call.template.params[param].default
                && self.is_unset(call, param)
            {
                let start = self.out.len();
                self.slots[call.first_slot + param] = match self.fill(default, call)? {
                    Some(height) => Slot::Set(start..self.out.len(), height),
                    None => Slot::Absent,
                };
            }
        }
        Ok(())
    }

    fn missing_argument(&self, call: &Call, param: usize) -> Error {
        let name = param_excerpt(call.template, param);
        let (message, hint) = if call.template.positional.contains(&param) {
            let wanted = count_of_values(call.template.positional.len());
            let found = call.positions_taken;
            let message = format!("expected {wanted}, found {found}: {name} is missing");
            (message, "write `-` for an absent key")
        } else {
            (format!("expected a heading that gives {name} before this row"), "write # name=value")
        };
        self.cursor.error_at(call.at, ErrorKind::Syntax, message).with_hint(hint)
    }

    /// Writes a value with its holes filled. `None`, with nothing written, if it is absent.
    fn fill(&mut self, expr: &Expr, call: &Call) -> Result<Option<Height>> {
        match expr {
            Expr::Absent => Ok(None),
            Expr::Fixed(value) => {
                self.copy(&value.json)?;
                Ok(Some(value.height))
            }
            Expr::Hole(hole) => match self.slot(call, hole.param) {
                Slot::Set(range, height) => {
                    self.copy_within(range)?;
                    Ok(Some(height))
                }
                Slot::Unset | Slot::Absent => Ok(None),
            },
            Expr::Pattern(pieces, end) => self.fill_pattern(pieces, end, call),
            Expr::Container(brackets, items) => {
                self.fill_container(*brackets, items, call).map(Some)
            }
        }
    }

    fn fill_pattern(
        &mut self,
        pieces: &[(CompactString, Hole)],
        end: &str,
        call: &Call,
    ) -> Result<Option<Height>> {
        self.spend(pieces.len())?;
        if pieces.iter().any(|(_, hole)| matches!(self.slot(call, hole.param), Slot::Absent)) {
            return Ok(None);
        }

        for (before, hole) in pieces {
            self.copy(before)?;
            if let Slot::Set(range, _) = self.slot(call, hole.param) {
                let json = &self.out[range.clone()];
                let text = as_text(json).ok_or_else(|| self.not_text(call.at, json))?;

                // A string loses its two quotes, and a number has none.
                let quote = (json.len() - text.len()) / 2;
                self.copy_within(range.start + quote..range.end - quote)?;
            }
        }
        self.copy(end)?;
        Ok(Some(0))
    }

    fn fill_container(
        &mut self,
        brackets: [char; 2],
        items: &[(CompactString, Expr)],
        call: &Call,
    ) -> Result<Height> {
        self.spend(2 + items.len())?;
        self.out.push(brackets[0]);
        let start = self.out.len();
        let mut height = 0;

        for (key, item) in items {
            let before = self.out.len();
            if before > start {
                self.out.push(',');
            }
            self.copy(key)?;
            match self.fill(item, call)? {
                Some(item_height) => height = height.max(item_height),
                // An absent item takes its comma and its key with it.
                None => self.out.truncate(before),
            }
        }

        self.out.push(brackets[1]);
        self.one_above(height)
    }

    fn copy_within(&mut self, range: Range<usize>) -> Result<()> {
        self.spend(range.len())?;
        self.out.extend_from_within(range);
        Ok(())
    }
}

/// Whether a cell begins with unquoted text, and not with a call or a function.
fn begins_phrase(cell: &[u8]) -> bool {
    let Some(&first) = cell.first() else { return false };
    // Outside ASCII, the first character may be white space, which `bare_len` detects.
    let is_text = starts_bare(first) && (first.is_ascii() || bare_len(cell) > 0);
    is_text && call_len(cell).is_none() && !begins_function(cell)
}

fn param_excerpt(template: &Template, param: usize) -> String {
    excerpt(template.params[param].name.trim_matches('"'))
}

fn count_of_values(count: usize) -> String {
    if count == 1 { "1 value".into() } else { format!("{count} values") }
}
