//! The *outline* of a result: its text, with wrappers opened and each piece of data as minified JSON.
//!
//! Rewriting goes from the result to an outline and then to packed text, and restoring goes back.
//! An outline is what is compared and checked, and what pointers count lines in.
//!
//! ```text
//! Found 2 users:
//! » Python
//! [{"id":1},{"id":2}]
//! » end
//! ```

use crate::error::{Error, Result};
use crate::formats::{Format, wrapper};

/// Begins each line that is ours. A result that has such a line of its own is not rewritten.
pub(crate) const SIGIL: &str = "» ";
pub(crate) const END: &str = "» end";
/// As `END`, where the text after the data goes on in the same line.
pub(crate) const END_JOINED: &str = "» end+";
const UNESCAPED: &str = "» unescaped";
const ONE_STRING_A_LINE: &str = ", a string a line, with this between them: ";
pub(crate) const END_UNESCAPED: &str = "» end unescaped";
/// As the first line: each line break stands for CR LF.
pub(crate) const CRLF: &str = "» CRLF";
/// The line above JSON that is all of its result.
pub(crate) const JSON: &str = "» JSON";

/// Each level doubles the backslashes that restoring writes.
pub(crate) const MAX_WRAPPER_DEPTH: usize = 4;

/// A line of an outline that is not text.
pub(crate) enum Directive {
    /// The next line is JSON. `is_joined` says that the data begins within the line above.
    Data {
        format: Format,
        is_joined: bool,
    },
    /// The lines up to `EndUnescaped` are the content of a string, whose quote ends the line above.
    Unescaped {
        between: Option<String>,
    },
    EndUnescaped,
    Crlf,
}

impl Directive {
    pub(crate) fn parse(line: &str) -> Option<Self> {
        let words = line.strip_prefix(SIGIL)?;
        match line {
            CRLF => return Some(Self::Crlf),
            END_UNESCAPED => return Some(Self::EndUnescaped),
            UNESCAPED => return Some(Self::Unescaped { between: None }),
            _ => {}
        }
        if let Some(rest) = line.strip_prefix(UNESCAPED) {
            let between = serde_json::from_str(rest.strip_prefix(ONE_STRING_A_LINE)?).ok()?;
            return Some(Self::Unescaped { between: Some(between) });
        }

        let format = Format::parse(words.strip_prefix('+').unwrap_or(words))?;
        Some(Self::Data { format, is_joined: words.starts_with('+') })
    }

    pub(crate) fn line(&self) -> String {
        match self {
            Self::Data { format, is_joined: true } => format!("{SIGIL}+{format}"),
            Self::Data { format, is_joined: false } => format!("{SIGIL}{format}"),
            Self::Unescaped { between: None } => UNESCAPED.into(),
            Self::Unescaped { between: Some(between) } => {
                let quoted = tersely_pack::internal::quoted(between);
                format!("{UNESCAPED}{ONE_STRING_A_LINE}{quoted}")
            }
            Self::EndUnescaped => END_UNESCAPED.into(),
            Self::Crlf => CRLF.into(),
        }
    }
}

/// Whether a line of a text would be taken for one of ours.
pub(crate) fn has_sigil(text: &str) -> bool {
    text.starts_with(SIGIL) || memchr::memmem::find(text.as_bytes(), "\n» ".as_bytes()).is_some()
}

/// The outline of a result that is nothing but one piece of data.
pub(crate) fn of_data(format: &Format, json: &str) -> String {
    format!("{SIGIL}{format}\n{json}\n{END}")
}

/// The format and the JSON, if the outline is nothing but one piece of data.
pub(crate) fn only_data(outline: &str) -> Option<(Format, &str)> {
    let (first, rest) = outline.strip_prefix(SIGIL)?.split_once('\n')?;
    let (json, last) = rest.split_once('\n')?;
    if last == END { Some((Format::parse(first)?, json)) } else { None }
}

/// The text that an outline stands for.
pub(crate) fn render(outline: &str) -> Result<String> {
    let mut renderer = Renderer::default();
    let mut lines = outline.split('\n');
    let mut is_crlf = false;

    while let Some(line) = lines.next() {
        match Directive::parse(line) {
            None => renderer.push_line(line),
            Some(Directive::Crlf) => is_crlf = true,
            Some(Directive::Unescaped { between }) => renderer.open_string(between)?,
            Some(Directive::EndUnescaped) => renderer.close_string()?,
            Some(Directive::Data { format, is_joined }) => {
                let data = lines.next().and_then(|json| format.write(json));
                let data = data.ok_or_else(|| Error::damaged(format!("expected {format}")))?;

                if is_joined {
                    renderer.needs_break = false;
                }
                renderer.push_line(&data);
                renderer.needs_break = lines.next() != Some(END_JOINED);
            }
        }
    }

    Ok(if is_crlf { renderer.text.replace('\n', "\r\n") } else { renderer.text })
}

#[derive(Default)]
struct Renderer {
    text: String,
    needs_break: bool,
    open_strings: Vec<OpenString>,
}

struct OpenString {
    start: usize,
    quote: char,
    between: Option<String>,
}

impl Renderer {
    fn push_line(&mut self, line: &str) {
        if self.needs_break {
            self.text.push('\n');
        }
        self.text.push_str(line);
        self.needs_break = true;
    }

    fn open_string(&mut self, between: Option<String>) -> Result<()> {
        if self.open_strings.len() == MAX_WRAPPER_DEPTH {
            return Err(Error::damaged(format!("strings nest more than {MAX_WRAPPER_DEPTH} deep")));
        }
        let Some(quote @ ('"' | '\'')) = self.text.chars().next_back() else {
            return Err(Error::damaged("expected a quote before an unescaped string"));
        };
        if between.as_ref().is_some_and(|between| between.len() > wrapper::MAX_BETWEEN_BYTES) {
            return Err(Error::damaged("the text between two strings is too long"));
        }

        self.open_strings.push(OpenString { start: self.text.len(), quote, between });
        self.needs_break = false;
        Ok(())
    }

    fn close_string(&mut self) -> Result<()> {
        let Some(OpenString { start, quote, between }) = self.open_strings.pop() else {
            return Err(Error::damaged("an unescaped string ends that never began"));
        };

        let content = self.text.split_off(start);
        let escaped = match between {
            None => wrapper::escape(&content, quote),
            Some(between) => {
                let strings = content.split('\n').map(|line| wrapper::escape(line, quote));
                strings.collect::<Vec<_>>().join(&between)
            }
        };
        self.text.push_str(&escaped);
        self.needs_break = false;
        Ok(())
    }
}
