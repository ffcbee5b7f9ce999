//! Reads AIL keys and values.

use super::parse::{Parser, is_blank, is_name_byte};
use crate::number::Number;
use crate::problem::{Problem, Result, shown};
use crate::value::{MAX_DEPTH, Value, too_deep};

const CURLY_OPENERS: [char; 3] = ['“', '”', '‘'];

/// The first byte of each curly quote in UTF-8. Testing it first keeps `at_quote` cheap.
const CURLY_LEAD_BYTE: u8 = 0xE2;

/// The length of an escape like `\u00e9`.
const UNICODE_ESCAPE_LEN: usize = 6;

impl<'a> Parser<'a> {
    /// Reads a key and its `:` or `=`. `None`, having read nothing, if a value stands alone here.
    pub(super) fn key(&mut self) -> Result<Option<String>> {
        let start = self.checkpoint();
        let quoted = if self.at_quote() { Some(self.quoted()?) } else { None };
        let bare = if quoted.is_none() { self.bare(b":=([{") } else { "" };

        self.skip_padding();
        let has_name = quoted.is_some() || !bare.is_empty();
        let is_key = has_name && (self.eat(":") || self.eat("="));
        if !is_key {
            self.rewind(start);
            return Ok(None);
        }

        if bare.contains(' ') {
            let message = format!("the key {} holds a space", shown(bare));
            let hint = "put the key in double quotes, or the whole group if it is one text";
            return Err(Problem::new("syntax", message, hint).at(start.at));
        }

        self.skip_padding();
        Ok(Some(quoted.unwrap_or_else(|| self.unescape(bare, start.at, true))))
    }

    pub(super) fn value(&mut self) -> Result<Value> {
        match self.peek() {
            Some(b'[') => return self.items("]", 1, Self::value).map(Value::List),
            Some(b'{') => return self.map(),
            _ if self.at_quote() => return self.quoted().map(Value::String),
            _ => {}
        }

        let start = self.at;
        let name = self.take_while(is_name_byte);
        let is_call = self.peek() == Some(b'(')
            && name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_');
        if is_call {
            // A call counts as two levels, because its JSON form is a list within a map.
            let arguments = self.items(")", 2, Self::value)?;
            return Ok(Value::call(name.into(), arguments));
        }

        self.at = start;
        match self.bare(b"") {
            "" => Err(self.expected("a value", "write \"\" for an empty string, or _ for null")),
            "T" => Ok(Value::Bool(true)),
            "F" => Ok(Value::Bool(false)),
            "_" => Ok(Value::Null),
            bare => match Number::parse(bare) {
                Some(number) => Ok(Value::Number(number)),
                None => Ok(Value::String(self.unescape(bare, start, true))),
            },
        }
    }

    fn map(&mut self) -> Result<Value> {
        let mut offsets = Vec::new();
        let fields = self.items("}", 1, |parser| {
            offsets.push(parser.at);
            parser.map_field()
        })?;

        self.report_repeats(&fields, &offsets);
        Ok(Value::Map(fields))
    }

    fn map_field(&mut self) -> Result<(String, Value)> {
        let Some(key) = self.key()? else {
            return Err(self.expected("a key and `:`", "a map looks like {name:api,port:80}"));
        };
        Ok((key, self.value()?))
    }

    /// Reads comma-separated items, from an opening bracket through its `closer`.
    ///
    /// The bracket counts as `levels` towards the limit on nesting.
    pub(super) fn items<T>(
        &mut self,
        closer: &str,
        levels: usize,
        mut read_item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        if self.depth + levels > MAX_DEPTH {
            return Err(too_deep().at(self.at));
        }
        self.at += 1;
        self.depth += levels;
        self.skip_space();

        let mut items = Vec::new();
        if !self.eat(closer) {
            loop {
                items.push(read_item(self)?);
                let item_end = self.at;

                self.skip_space();
                if self.eat(closer) {
                    break;
                }
                if !self.eat(",") {
                    // The skipped space may span lines, and the problem belongs right after the item.
                    self.at = item_end;
                    let hint = "close the bracket, or put text that holds marks in double quotes";
                    return Err(self.expected(&format!("`,` or `{closer}`"), hint));
                }
                self.skip_space();
            }
        }

        self.depth -= levels;
        Ok(items)
    }

    /// Takes unquoted text up to a separator or one of `stops`, without its trailing blanks.
    fn bare(&mut self, stops: &[u8]) -> &'a str {
        let rest = self.rest();
        let mut len = 0;
        while let Some(&byte) = rest.as_bytes().get(len) {
            match byte {
                // Most bytes match here, and skip the search of `stops`.
                b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' => {}
                // An escaped byte never ends the text.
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
            || (self.peek() == Some(CURLY_LEAD_BYTE) && self.rest().starts_with(CURLY_OPENERS))
    }

    /// Reads a quoted string. Curly quotes are reported, and read as if they were straight.
    pub(super) fn quoted(&mut self) -> Result<String> {
        let quote = self.opening_quote();
        let start = self.at;
        self.at += quote.content_len(self.rest());
        let content = &self.text[start..self.at];

        if !self.eat("\"") && !self.eat(quote.curly_closer()) {
            let hint = r"within quotes, write a line break as \n";
            return Err(self.expected("the closing `\"`", hint));
        }
        Ok(self.unescape(content, start, false))
    }

    fn opening_quote(&mut self) -> Quote {
        if self.eat("\"") {
            return Quote::Straight;
        }

        let hint = "write straight double quotes";
        self.report(Problem::new("curly-quotes", "the quotes are curly", hint).at(self.at));

        let quote =
            if self.rest().starts_with('‘') { Quote::CurlySingle } else { Quote::CurlyDouble };
        // All curly quotes have the same length in UTF-8.
        self.at += CURLY_OPENERS[0].len_utf8();
        quote
    }

    /// Replaces the escapes of `text`, which begins at `start`. In bare text, `;;` is a line break.
    fn unescape(&mut self, text: &str, start: usize, is_bare: bool) -> String {
        let mut value = String::with_capacity(text.len());
        let mut rest = text;
        while let Some(at) =
            rest.bytes().position(|byte| byte == b'\\' || (is_bare && byte == b';'))
        {
            value.push_str(&rest[..at]);
            rest = &rest[at..];

            let (c, len) = match read_escape(rest) {
                Ok(escape) => escape,
                Err(problem) => {
                    // The backslash is kept, so that later faults of the text are found too.
                    self.report(problem.at(start + text.len() - rest.len()));
                    ('\\', 1)
                }
            };
            value.push(c);
            rest = &rest[len..];
        }

        value.push_str(rest);
        value
    }
}

/// The mark that opened a quoted string.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Quote {
    Straight,
    CurlyDouble,
    CurlySingle,
}

impl Quote {
    fn curly_closer(self) -> &'static str {
        if self == Self::CurlySingle { "’" } else { "”" }
    }

    /// The length of the string's content: up to its closing quote, or else to the line's end.
    fn content_len(self, text: &str) -> usize {
        let mut is_escaped = false;
        for (at, c) in text.char_indices() {
            match c {
                '\n' | '\r' => return at,
                _ if is_escaped => is_escaped = false,
                '\\' => is_escaped = true,
                '"' if self != Self::CurlySingle => return at,
                '”' | '’' if self.is_closed_by_curly(&text[at..]) => return at,
                _ => {}
            }
        }
        text.len()
    }

    /// Whether `rest` begins with the curly quote that ends this string.
    fn is_closed_by_curly(self, rest: &str) -> bool {
        if self == Self::Straight {
            return false;
        }

        // An apostrophe is the same character as a closing quote, but a letter follows it.
        rest.strip_prefix(self.curly_closer())
            .is_some_and(|after| !after.starts_with(char::is_alphanumeric))
    }
}

/// The character that the `\` or `;` at the start stands for, and how many bytes spell it.
fn read_escape(text: &str) -> Result<(char, usize)> {
    match text.as_bytes() {
        [b';', b';', ..] => Ok(('\n', 2)),
        [b';', ..] => Ok((';', 1)),
        [_, byte @ (b':' | b'|' | b',' | b'\\' | b'"' | b'-'), ..] => Ok((char::from(*byte), 2)),
        [_, b'n', ..] => Ok(('\n', 2)),
        [_, b't', ..] => Ok(('\t', 2)),
        [_, b'r', ..] => Ok(('\r', 2)),
        [_, b'u', ..] => read_unicode_escape(text),
        _ => {
            let escape = &text[..text.ceil_char_boundary(2)];
            let message = format!("{} is not an escape", shown(escape));
            Err(Problem::new("bad-escape", message, r"write a backslash as \\"))
        }
    }
}

fn read_unicode_escape(text: &str) -> Result<(char, usize)> {
    let hint = r"write a character as \u00e9, and a backslash as \\";
    let Some(first) = utf16_unit(text) else {
        return Err(Problem::new("bad-escape", r"`\u` needs four hex digits", hint));
    };

    // The second unit is used only if the first begins a surrogate pair, which 0 never completes.
    let second = utf16_unit(&text[UNICODE_ESCAPE_LEN..]).unwrap_or(0);
    let Some(Ok(c)) = char::decode_utf16([first, second]).next() else {
        let message = format!("the lone surrogate `\\u{first:04x}` is not a character");
        return Err(Problem::new("bad-escape", message, hint));
    };
    Ok((c, UNICODE_ESCAPE_LEN * c.len_utf16()))
}

/// The value of the `\uXXXX` that a text begins with.
fn utf16_unit(text: &str) -> Option<u16> {
    let digits = text.get(..UNICODE_ESCAPE_LEN)?.strip_prefix("\\u")?;

    // `from_str_radix` would accept a sign.
    if digits.starts_with('+') {
        return None;
    }
    u16::from_str_radix(digits, 16).ok()
}
