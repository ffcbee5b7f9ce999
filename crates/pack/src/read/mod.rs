//! Reads packed text and writes minified JSON, in one pass and with no tree between.
//!
//! docs/reference/grammar.md is the specification that this follows.

mod call;
mod changes;
mod flat;
pub(crate) mod frame;
mod opening;
pub(crate) mod result;
pub(crate) mod section;
mod table;
pub(crate) mod template;
mod text;
mod value;

use std::sync::Arc;

use compact_str::CompactString;
use foldhash::HashMap;

use crate::codebook::Codebook;
use crate::context::Passages;
use crate::cursor::Cursor;
use crate::error::{Error, ErrorKind, Result, excerpt};
use crate::limits::{MAX_DEPTH, check_size, expansion_budget};
use crate::scope::{Definition, Meaning, Scope};
use crate::stream;
use crate::syntax::{MARK, bare_len, begins_function, call_len, is_literal, name_len, word_len};
use call::Slot;
use opening::Opening;
use template::Template;

/// Gives back the minified JSON, or the JSON Lines, that a packed text or a whole stream stands for.
///
/// Any JSON is valid packed text. The result has no final line break.
///
/// ```
/// let json = tersely_pack::unpack("[2 rows (id state)\n1 open\n2 closed\n]")?;
/// assert_eq!(json, r#"[{"id":1,"state":"open"},{"id":2,"state":"closed"}]"#);
/// # Ok::<(), tersely_pack::Error>(())
/// ```
///
/// # Errors
///
/// The text breaks the grammar, is cut off, exceeds a limit or needs a [`Codebook`].
pub fn unpack(packed: &str) -> Result<String> {
    unpack_expecting(packed, None, packed.len().saturating_mul(3))
}

/// Unpacks, with room made for a result of about `bytes`.
pub(crate) fn unpack_expecting(
    packed: &str,
    codebook: Option<&Codebook>,
    bytes: usize,
) -> Result<String> {
    let mut reader = Reader::new(packed, Scope::none())?;
    match reader.opening()? {
        Opening::Frame => return stream::unpack_all(packed, codebook),
        Opening::Section => return Err(reader.holds_files()),
        Opening::Document => reader.codebook(codebook)?,
    }

    reader.out.reserve(bytes);
    reader.definitions()?;
    reader.values(|_| false)?;
    Ok(reader.out)
}

/// Reads a text of nothing but definitions, from `at` on.
pub(crate) fn definitions(text: &str, at: usize, outer: &Scope) -> Result<Vec<Definition>> {
    let mut reader = Reader { needs_value: false, ..Reader::new(text, outer)? };
    reader.cursor.at = at.min(reader.cursor.text.len());
    reader.cursor.skip_space();
    reader.definitions()?;

    if reader.cursor.peek().is_some() {
        let error = reader.cursor.expected("a definition");
        return Err(error.with_hint("a codebook holds only names and templates"));
    }
    Ok(reader.added)
}

/// How many levels of lists and objects a value has.
type Height = usize;

/// A value with no holes, as minified JSON.
pub(crate) struct Fixed {
    pub(crate) json: CompactString,
    height: Height,
}

/// The state of reading one text. Each file of this module adds the methods for a part of the grammar.
struct Reader<'a> {
    cursor: Cursor<'a>,
    /// The JSON so far. Its tail also holds the arguments of calls that are still open.
    out: String,
    /// The definitions from before this text.
    outer: &'a Scope,
    names: HashMap<&'a str, Arc<Fixed>>,
    templates: HashMap<&'a str, Arc<Template>>,
    /// This text's own definitions, in order.
    added: Vec<Definition>,
    /// The text that `repeat(…)` may refer to, in a block of files.
    passages: Option<&'a mut Passages>,
    /// The arguments of the open calls and rows, innermost last.
    slots: Vec<Slot>,
    /// The arguments of the call that is being filled, which make way for its value in `out`.
    arguments: String,
    nesting: usize,
    /// Where the document's present value begins, which alone may be a table of JSON Lines.
    lines_at: Option<usize>,
    /// Whether a value must follow the definitions, so that one at the end of the text is cut off.
    needs_value: bool,
    /// How many more bytes names and templates may write.
    budget: usize,
}

impl<'a> Reader<'a> {
    fn new(packed: &'a str, outer: &'a Scope) -> Result<Self> {
        check_size(packed.len())?;
        Ok(Self {
            cursor: Cursor::new(packed.trim_end_matches([' ', '\t', '\n', '\r'])),
            out: String::new(),
            outer,
            names: HashMap::default(),
            templates: HashMap::default(),
            added: Vec::new(),
            passages: None,
            slots: Vec::new(),
            arguments: String::new(),
            nesting: 0,
            lines_at: None,
            needs_value: true,
            budget: expansion_budget(packed.len()),
        })
    }

    fn definitions(&mut self) -> Result<()> {
        loop {
            let start = self.cursor.at;
            let Some((name, meaning)) = self.definition()? else { return Ok(()) };
            self.added.push(Definition { name: name.into(), meaning, span: start..self.cursor.at });
            self.cursor.end_line().map_err(|error| error.with_hint(value::QUOTE_HINT))?;
        }
    }

    /// Reads a value a line, up to the end of the text or a line that `ends` them.
    fn values(&mut self, ends: fn(&[u8]) -> bool) -> Result<()> {
        loop {
            self.lines_at = Some(self.cursor.at);
            self.top_value()?;
            let hint = "a text holds one value, or one value per line";
            self.cursor.end_line().map_err(|error| error.with_hint(hint))?;

            if self.cursor.peek().is_none() || ends(self.cursor.rest()) {
                return Ok(());
            }
            self.out.push('\n');
        }
    }

    fn name_defined(&self, name: &str) -> Option<&Arc<Fixed>> {
        self.names.get(name).or_else(|| self.outer.name(name))
    }

    fn template_defined(&self, name: &str) -> Option<&Arc<Template>> {
        self.templates.get(name).or_else(|| self.outer.template(name))
    }

    /// Reads a definition, if one begins here.
    fn definition(&mut self) -> Result<Option<(&'a str, Meaning)>> {
        if let Some((name, after_equals)) = self.at_name_definition() {
            let value = self.define_name(name, after_equals)?;
            return Ok(Some((name, Meaning::Value(value))));
        }

        let mut ahead = self.cursor;
        let is_record = ahead.eat_str("record ");
        let Some(len) = call_len(ahead.rest()) else { return Ok(None) };
        let name = ahead.take(len);
        if self.template_defined(name).is_some() {
            if is_record {
                return Err(self.defined_twice(self.cursor.at, name));
            }
            // `Name(` of a known template is a call, and so begins the value.
            return Ok(None);
        }

        self.cursor = ahead;
        let template = Arc::new(self.template_definition(name, is_record)?);
        self.templates.insert(name, template.clone());
        Ok(Some((name, Meaning::Template(template))))
    }

    /// The name in `$name =`, and the place after it.
    fn at_name_definition(&self) -> Option<(&'a str, Cursor<'a>)> {
        let mut ahead = self.cursor;
        if !ahead.eat(b'$') {
            return None;
        }

        let name = ahead.take(name_len(ahead.rest()));
        ahead.skip_blanks();
        if name.is_empty() || !ahead.eat(b'=') {
            return None;
        }
        Some((name, ahead))
    }

    fn define_name(&mut self, name: &'a str, after_equals: Cursor<'a>) -> Result<Arc<Fixed>> {
        if self.name_defined(name).is_some() {
            return Err(self.defined_twice(self.cursor.at, &format!("${name}")));
        }

        self.cursor = after_equals;
        self.cursor.skip_blanks();
        let value = Arc::new(self.fixed(Self::value)?);
        self.names.insert(name, value.clone());
        Ok(value)
    }

    /// Reads a value and keeps it, instead of leaving it in the output.
    fn fixed(&mut self, read: impl FnOnce(&mut Self) -> Result<Height>) -> Result<Fixed> {
        let start = self.out.len();
        let height = read(self)?;
        let json = self.out[start..].into();
        self.out.truncate(start);
        Ok(Fixed { json, height })
    }

    /// Reads a value outside all brackets, and returns it instead of leaving it in the output.
    fn top_json(&mut self) -> Result<String> {
        let value = self.fixed(|reader| {
            reader.top_value()?;
            Ok(0)
        })?;
        Ok(value.json.into())
    }

    /// A value outside all brackets is never a bare string, so that prose is not packed text.
    fn top_value(&mut self) -> Result<()> {
        if self.at_name_definition().is_some() {
            let hint = "move the definition above the first value";
            return Err(self.cursor.expected("a value, as definitions come first").with_hint(hint));
        }

        let mut ahead = self.cursor;
        let rest = ahead.rest();
        let word = ahead.take(bare_len(rest));
        let is_literal = is_literal(word) && !matches!(ahead.peek(), Some(b'$' | b'<'));
        let is_call = call_len(rest).is_some() || begins_function(rest);
        if matches!(rest, [b'{' | b'[' | b'"' | b'$', ..]) || is_call || is_literal {
            return self.value().map(drop);
        }

        if word.starts_with('@') {
            return Err(self.misplaced(word));
        }
        if word == "record" {
            ahead.skip_blanks();
            ahead.at += word_len(ahead.rest());
        }

        // A last word is a cut-off value only if something has shown that the text is packed.
        let has_begun = !self.added.is_empty() || self.cursor.text[..self.cursor.at].contains('@');
        if ahead.is_exhausted() && (has_begun || word == "record" || self.is_marked()) {
            return Err(ahead.cut_off("a value"));
        }

        let hint = "packed text holds an object, a list or a table; plain prose is not packed text";
        Err(self.cursor.expected("packed text or JSON").with_hint(hint))
    }

    fn is_marked(&self) -> bool {
        self.cursor.text[..self.cursor.at].contains(MARK)
    }

    /// Reads something one level further in, which bounds the reader's own recursion.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.nesting == MAX_DEPTH {
            return Err(self.cursor.too_deep());
        }
        self.nesting += 1;
        let result = read(self);
        self.nesting -= 1;
        result
    }

    /// The height of a list or object around items of this height.
    fn one_above(&self, height: Height) -> Result<Height> {
        if height < MAX_DEPTH { Ok(height + 1) } else { Err(self.cursor.too_deep()) }
    }

    /// Accounts for bytes that are about to be written but don't stand in the text.
    #[inline]
    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.budget = self.budget.checked_sub(bytes).ok_or_else(|| self.expands_too_far())?;
        Ok(())
    }

    #[cold]
    fn expands_too_far(&self) -> Error {
        let limit = expansion_budget(self.cursor.text.len()) >> 20;
        let message = format!("names and templates expand past this text's limit of {limit} MiB");
        self.cursor
            .error_here(ErrorKind::Limit, message)
            .with_hint("`pack` never writes such a text; check where it came from")
    }

    fn defined_twice(&self, at: usize, name: &str) -> Error {
        self.cursor
            .error_at(at, ErrorKind::Name, format!("{} is defined twice", excerpt(name)))
            .with_hint("rename or remove one of the two")
    }

    /// The error for a name that ends at the cursor, which may be only the start of a known one.
    fn undefined(&self, at: usize, name: &str, hint: &str) -> Error {
        if self.cursor.is_exhausted() {
            return self.cursor.cut_off(&format!("more after {}", excerpt(name)));
        }
        let message = format!("{} is not defined", excerpt(name));
        self.cursor.error_at(at, ErrorKind::Name, message).with_hint(hint)
    }
}
