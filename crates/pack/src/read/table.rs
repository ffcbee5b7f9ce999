//! Tables: a row count, a header, and a row a line.

use std::sync::Arc;

use super::call::Slot;
use super::template::Template;
use super::{Fixed, Height, Reader};
use crate::cursor::Cursor;
use crate::error::{Error, ErrorKind, Result};
use crate::syntax::{Delimiter, name_len};

struct Header {
    /// Without a template, each row is a whole value.
    template: Option<Arc<Template>>,
    delimiter: Delimiter,
}

/// What the headings so far have set: a parameter, and its value unless that is absent.
type Headings = std::collections::BTreeMap<usize, Option<Fixed>>;

/// After `[` or `{`: the digits and the word of `3 rows` or `3 lines`.
fn count_and_unit<'a>(cursor: &mut Cursor<'a>) -> Option<(&'a str, &'a str)> {
    cursor.at += 1;
    let digits = cursor.take_digits();
    if digits.is_empty() || !cursor.eat(b' ') {
        return None;
    }

    if cursor.ends_within("rows") {
        // Cut off within the word: as a table, it is reported as that.
        cursor.at = cursor.text.len();
        return Some((digits, "rows"));
    }

    let unit = if cursor.eat_str("rows") {
        "rows"
    } else if cursor.eat_str("lines") {
        "lines"
    } else {
        return None;
    };
    if cursor.skip_blanks() || cursor.at_line_end() { Some((digits, unit)) } else { None }
}

impl Reader<'_> {
    #[inline]
    pub(super) fn at_table(&self) -> bool {
        matches!(self.cursor.rest(), [_, b'0'..=b'9', ..])
            && count_and_unit(&mut self.cursor.clone()).is_some()
    }

    /// Reads the table that `at_table` has found.
    pub(super) fn table(&mut self) -> Result<Height> {
        let start = self.cursor;
        let is_keyed = start.peek() == Some(b'{');
        let (count, unit) = count_and_unit(&mut self.cursor).expect("a table begins here");
        let is_lines = unit == "lines";
        if is_lines && (is_keyed || self.lines_at != Some(start.at) || count.parse() == Ok(0)) {
            let message =
                "`lines` stands for one value or more of JSON Lines, outside all brackets".into();
            let error = start.error_at(start.at, ErrorKind::Syntax, message);
            return Err(error.with_hint("write `rows` for a list or an object"));
        }

        let (opener, closer) = if is_keyed { ('{', '}') } else { ('[', ']') };
        let header = self.header()?;
        if !is_lines {
            self.out.push(opener);
        }
        let between = if is_lines { '\n' } else { ',' };
        let (found, height) = self.rows(&header, closer, between, count)?;
        if count.parse() != Ok(found) {
            return Err(wrong_count(start, count, found));
        }

        if is_lines {
            return Ok(height);
        }
        self.out.push(closer);
        self.one_above(height)
    }

    fn header(&mut self) -> Result<Header> {
        let mut header = Header { template: None, delimiter: Delimiter::Space };
        if self.cursor.eat_str("of ") {
            self.cursor.skip_blanks();
            let len = name_len(self.cursor.rest());
            if len == 0 {
                return Err(self.cursor.expected("a template's name").with_hint(HEADER_HINT));
            }
            let template = self.template_named(len)?;
            self.cursor.skip_blanks();
            if self.cursor.peek() == Some(b'(') {
                header.delimiter = self.column_reminder(&template)?;
            }
            header.template = Some(template);
        } else if self.cursor.peek() == Some(b'(') {
            header = self.own_header()?;
        }

        if self.is_cut_within(&["of", "by", "as"]) {
            return Err(self.cursor.cut_off("the rest of the table"));
        }
        self.cursor.end_line().map_err(|error| error.with_hint(HEADER_HINT))?;
        Ok(header)
    }

    fn is_cut_within(&self, keywords: &[&str]) -> bool {
        keywords.iter().any(|keyword| self.cursor.ends_within(keyword))
    }

    /// Reads `(columns) by (headings) as body`: a template for this table alone.
    fn own_header(&mut self) -> Result<Header> {
        let mut template = Template::new();
        let delimiter = self.signature(&mut template, true)?;
        let columns = template.params.len();

        self.cursor.skip_blanks();
        if self.cursor.eat_str("by ") {
            self.cursor.skip_blanks();
            self.signature(&mut template, false)?;
            self.cursor.skip_blanks();
        }

        if self.is_cut_within(&["by", "as"]) {
            return Err(self.cursor.cut_off("the rest of the table"));
        }
        template.body = if self.cursor.eat_str("as ") {
            self.cursor.skip_blanks();
            self.expr()?
        } else {
            // The columns after `by` come first in each object.
            template.record_body((columns..template.params.len()).chain(0..columns))
        };
        Ok(Header { template: Some(Arc::new(self.link(template)?)), delimiter })
    }

    /// Reads a repeat of the positional columns, which must agree with the template.
    fn column_reminder(&mut self, template: &Template) -> Result<Delimiter> {
        let at = self.cursor.at;
        let mut repeated = Template::default();
        let delimiter = self.nested(|reader| reader.signature(&mut repeated, true))?;

        let wanted = template.positional.iter().map(|&param| &template.params[param].name);
        let has_no_defaults = repeated.params.iter().all(|param| param.default.is_none());
        if has_no_defaults && wanted.eq(repeated.params.iter().map(|param| &param.name)) {
            return Ok(delimiter);
        }

        let message = "expected the table's own columns, found others".into();
        let hint = "a repeated header lists the columns that have no default, in their order";
        Err(self.cursor.error_at(at, ErrorKind::Syntax, message).with_hint(hint))
    }

    /// Reads up to the closing bracket, and returns how many rows there were and their height.
    fn rows(
        &mut self,
        header: &Header,
        closer: char,
        between: char,
        count: &str,
    ) -> Result<(usize, Height)> {
        let mut found = 0;
        let mut height = 0;
        let mut headings = Headings::new();
        while !self.cursor.eat(closer as u8) {
            let line = match (self.cursor.peek(), &header.template) {
                (Some(b'#'), Some(template)) => self.heading(template, &mut headings),
                (Some(b'('), Some(template)) => self.column_reminder(template).map(drop),
                _ => {
                    if found > 0 {
                        self.out.push(between);
                    }
                    match self.row(header, &headings, closer == '}') {
                        Ok(row_height) => {
                            found += 1;
                            height = height.max(row_height);
                            Ok(())
                        }
                        Err(error) => Err(error),
                    }
                }
            };

            // If the text ends here, the missing rows matter more than a fault in the last one.
            if self.cursor.is_exhausted()
                && line.as_ref().err().is_none_or(|error| self.blames_last_line(error))
            {
                let expected = format!("{count} rows and `{closer}`, but it ends after {found}");
                return Err(self.cursor.cut_off(&expected));
            }
            line?;

            let hint = "each row has its own line, and so has the table's closing bracket";
            self.cursor.end_line().map_err(|error| error.with_hint(hint))?;
        }
        Ok((found, height))
    }

    /// Whether an error may come from nothing but a row that lost its end.
    fn blames_last_line(&self, error: &Error) -> bool {
        error.kind() == ErrorKind::Syntax
            || (error.kind() == ErrorKind::Truncated && self.nesting == 1)
    }

    fn row(&mut self, header: &Header, headings: &Headings, is_keyed: bool) -> Result<Height> {
        if is_keyed {
            self.key()?;
            self.cursor.skip_blanks();
            self.colon()?;
            self.cursor.skip_blanks();
        }

        // A row is a whole value if the table has no template, or after `=`.
        let template = match &header.template {
            Some(template) if !self.cursor.eat(b'=') => template,
            _ => {
                self.cursor.skip_blanks();
                return self.value();
            }
        };

        let mut call = self.open_call(template, self.cursor.at)?;
        loop {
            self.argument(&mut call, header.delimiter)?;
            if !self.next_cell(header.delimiter)? {
                break;
            }
        }

        // A row's own argument overrides its heading.
        for (&param, value) in headings {
            if self.is_unset(&call, param) {
                self.slots[call.first_slot + param] = self.slot_for(value.as_ref())?;
            }
        }
        self.close_call(call)
    }

    fn slot_for(&mut self, value: Option<&Fixed>) -> Result<Slot> {
        let Some(value) = value else { return Ok(Slot::Absent) };
        let start = self.out.len();
        self.copy(&value.json)?;
        Ok(Slot::Set(start..self.out.len(), value.height))
    }

    /// Moves over a delimiter. False at the end of the row.
    fn next_cell(&mut self, delimiter: Delimiter) -> Result<bool> {
        let spaced = self.cursor.skip_blanks();
        if self.cursor.at_line_end() {
            return Ok(false);
        }

        let has_delimiter =
            if delimiter == Delimiter::Space { spaced } else { self.cursor.eat(delimiter.byte()) };
        if has_delimiter {
            self.cursor.skip_blanks();
            return Ok(true);
        }

        let hint =
            "quote text that holds marks, and put the table's closing bracket on its own line";
        Err(self.cursor.expected("another cell or the end of the row").with_hint(hint))
    }

    /// Reads `# param=value …`, which holds for the rows below it.
    fn heading(&mut self, template: &Template, headings: &mut Headings) -> Result<()> {
        // The number of `#` shows the level to a person, and means nothing to the decoder.
        while self.cursor.eat(b'#') {}
        self.cursor.skip_blanks();
        loop {
            let start = self.cursor;
            let named = self.named_param(template)?;
            let Some(param) =
                named.filter(|param| template.positional.binary_search(param).is_err())
            else {
                let hint =
                    "a heading sets columns listed after `by`; quote a cell that begins with #";
                if named.is_none() && self.key().is_ok() && self.cursor.is_exhausted() {
                    return Err(self.cursor.cut_off("`=`"));
                }
                return Err(start.expected("`name=value` in the heading").with_hint(hint));
            };

            let value = if self.eat_absent(Delimiter::Space) {
                None
            } else {
                Some(self.fixed(Self::value)?)
            };
            headings.insert(param, value);
            if !self.next_cell(Delimiter::Space)? {
                return Ok(());
            }
        }
    }
}

const HEADER_HINT: &str = "a table begins like `[3 rows (id name)` or `[3 rows of User`";

fn wrong_count(start: Cursor, count: &str, found: usize) -> Error {
    let (verdict, hint) = match count.parse::<usize>() {
        Ok(stated) if stated < found => {
            ("there are too many rows", "remove the added rows, or correct the count")
        }
        _ => ("rows are missing", "get the whole text again, or correct the count"),
    };

    // The count is the input's own digits, which may be any number of them.
    let count = count.get(..20).unwrap_or(count);
    let message = format!("{verdict}: the table states {count} but has {found}");
    start.error_at(start.at, ErrorKind::RowCount, message).with_hint(hint)
}
