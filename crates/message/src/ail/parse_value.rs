//! Reads AIL keys and values.

use super::parse::{Parser, is_blank};
use crate::problem::{Problem, Result, shown};
use crate::value::{MAX_DEPTH, Number, Value, too_deep};

const CURLY_OPENERS: [char; 3] = ['“', '”', '‘'];

impl<'a> Parser<'a> {
    /// Reads a key and its `:` or `=`. `None`, having read nothing, if a value stands alone here.
    pub(super) fn key(&mut self) -> Result<Option<String>> {
        let (start, known) = (self.at, self.problems.len());
        let quoted = self.at_quote().then(|| self.quoted()).transpose()?;
        let bare = if quoted.is_none() { self.bare(b":=([{") } else { "" };
        self.skip_padding();
        if (quoted.is_none() && bare.is_empty()) || !(self.eat(":") || self.eat("=")) {
            self.at = start;
            self.problems.truncate(known);
            return Ok(None);
        }
        if bare.contains(' ') {
            let hint = "put the key in double quotes, or the whole group if it is one text";
            return Err(Problem::new(
                "syntax",
                format!("the key {} holds a space", shown(bare)),
                hint,
            )
            .at(start));
        }
        self.skip_padding();
        Ok(Some(quoted.unwrap_or_else(|| self.unescaped(bare, start, true))))
    }

    pub(super) fn value(&mut self) -> Result<Value> {
        match self.peek() {
            Some(b'[') => return self.items("]", 1, Self::value).map(Value::List),
            Some(b'{') => return self.map(),
            _ if self.at_quote() => return self.quoted().map(Value::String),
            _ => {}
        }
        let start = self.at;
        let name =
            self.take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.'));
        if self.peek() == Some(b'(')
            && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        {
            // In the JSON form a call is a list within a map: two levels.
            return Ok(Value::call(name.into(), self.items(")", 2, Self::value)?));
        }
        self.at = start;
        Ok(match self.bare(b"") {
            "" => {
                return Err(
                    self.expected("a value", "write \"\" for an empty string, or _ for null")
                );
            }
            "T" => Value::Bool(true),
            "F" => Value::Bool(false),
            "_" => Value::Null,
            bare => Number::spelled(bare)
                .map_or_else(|| Value::String(self.unescaped(bare, start, true)), Value::Number),
        })
    }

    fn map(&mut self) -> Result<Value> {
        let mut offsets = Vec::new();
        let fields = self.items("}", 1, |parser| {
            offsets.push(parser.at);
            let key = parser.key()?;
            Ok((
                key.ok_or_else(|| {
                    parser.expected("a key and `:`", "a map looks like {name:api,port:80}")
                })?,
                parser.value()?,
            ))
        })?;
        self.report_repeats(&fields, &offsets);
        Ok(Value::Map(fields))
    }

    /// From an opening bracket to its `closer`, reads items parted by commas.
    pub(super) fn items<T>(
        &mut self,
        closer: &str,
        levels: usize,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        if self.depth + levels > MAX_DEPTH {
            return Err(too_deep().at(self.at));
        }
        self.at += 1;
        self.depth += levels;
        self.skip_space();
        let mut items = Vec::new();
        let mut is_closed = self.eat(closer);
        while !is_closed {
            items.push(item(self)?);
            let end = self.at;
            self.skip_space();
            is_closed = self.eat(closer);
            if !is_closed && !self.eat(",") {
                self.at = end;
                let hint = "close the bracket, or put text that holds marks in double quotes";
                return Err(self.expected(&format!("`,` or `{closer}`"), hint));
            }
            if !is_closed {
                self.skip_space();
            }
        }
        self.depth -= levels;
        Ok(items)
    }

    /// Takes unquoted text up to what ends it here, or to one of `stops`, less its last blanks.
    fn bare(&mut self, stops: &[u8]) -> &'a str {
        let (rest, mut len) = (self.rest(), 0);
        while let Some(&byte) = rest.as_bytes().get(len) {
            match byte {
                b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' => {}
                b'\\' if matches!(rest.as_bytes().get(len + 1), Some(b'!'..=b'~')) => len += 1,
                b'|' | b'"' | b'\n' | b'\r' => break,
                b',' | b']' | b'}' | b')' if self.depth > 0 => break,
                _ if stops.contains(&byte) => break,
                _ => {}
            }
            len += 1;
        }
        let bare = rest[..len].trim_end_matches(is_blank);
        self.at += bare.len();
        bare
    }

    pub(super) fn at_quote(&self) -> bool {
        self.peek() == Some(b'"')
            || (self.peek() == Some(0xE2) && self.rest().starts_with(CURLY_OPENERS))
    }

    pub(super) fn quoted(&mut self) -> Result<String> {
        let closer = if self.rest().starts_with('‘') { "’" } else { "”" };
        let is_curly = !self.eat("\"");
        if is_curly {
            self.report(
                Problem::new(
                    "curly-quotes",
                    "the quotes are curly",
                    "write straight double quotes",
                )
                .at(self.at),
            );
            self.at += CURLY_OPENERS[0].len_utf8();
        }
        let (start, rest, mut is_escaped) = (self.at, self.rest(), false);
        // An apostrophe is the same character as the closing quote, but a letter follows it.
        let closes_curly = |at: usize| {
            is_curly
                && rest[at..]
                    .strip_prefix(closer)
                    .is_some_and(|after| !after.starts_with(char::is_alphanumeric))
        };
        let end = rest.char_indices().find(|&(at, c)| {
            let ends = matches!(c, '\n' | '\r')
                || (!is_escaped && ((c == '"' && closer == "”") || closes_curly(at)));
            is_escaped = c == '\\' && !is_escaped;
            ends
        });
        self.at = end.map_or(self.text.len(), |(end, _)| start + end);
        let content = &self.text[start..self.at];
        if !self.eat("\"") && !self.eat(closer) {
            return Err(
                self.expected("the closing `\"`", r"within quotes, write a line break as \n")
            );
        }
        Ok(self.unescaped(content, start, false))
    }

    /// The value of text that begins at `start`. In bare text, `;;` is a line break.
    fn unescaped(&mut self, text: &str, start: usize, is_bare: bool) -> String {
        let (mut value, mut rest) = (String::with_capacity(text.len()), text);
        while let Some(at) =
            rest.bytes().position(|byte| byte == b'\\' || (is_bare && byte == b';'))
        {
            value.push_str(&rest[..at]);
            let (c, len) = escape(&rest[at..]).unwrap_or_else(|problem| {
                self.report(problem.at(start + text.len() - rest.len() + at));
                ('\\', 1)
            });
            value.push(c);
            rest = &rest[at + len..];
        }
        value + rest
    }
}

/// The character that the `\` or `;` at the start stands for, and how many bytes spell it.
fn escape(text: &str) -> Result<(char, usize)> {
    Ok(match text.as_bytes() {
        [b';', b';', ..] => ('\n', 2),
        [b';', ..] => (';', 1),
        [_, byte @ (b':' | b'|' | b',' | b'\\' | b'"' | b'-'), ..] => (char::from(*byte), 2),
        [_, b'n', ..] => ('\n', 2),
        [_, b't', ..] => ('\t', 2),
        [_, b'r', ..] => ('\r', 2),
        [_, b'u', ..] => return unicode_escape(text),
        _ => {
            let message =
                format!("{} is not an escape", shown(&text[..text.ceil_char_boundary(2)]));
            return Err(Problem::new("bad-escape", message, r"write a backslash as \\"));
        }
    })
}

fn unicode_escape(text: &str) -> Result<(char, usize)> {
    let unit = |at: usize| {
        let digits =
            text.get(at..at + 6)?.strip_prefix("\\u").filter(|digits| !digits.starts_with('+'))?;
        u16::from_str_radix(digits, 16).ok()
    };
    let refuse = |message: &str| {
        Problem::new("bad-escape", message, r"write a character as \u00e9, and a backslash as \\")
    };
    let first = unit(0).ok_or_else(|| refuse(r"`\u` needs four hex digits"))?;
    match char::decode_utf16([first, unit(6).unwrap_or(0)]).next() {
        Some(Ok(c)) => Ok((c, 6 * c.len_utf16())),
        _ => Err(refuse(&format!("the lone surrogate `\\u{first:04x}` is not a character"))),
    }
}
