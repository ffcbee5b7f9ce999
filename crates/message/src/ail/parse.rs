//! Reads AIL lines: the route, the command and the groups.
//!
//! The parser goes on after a fault, so that one pass serves `decode`, `check` and the lenient mode.

use super::body;
use crate::builder::{bad_command, is_command};
use crate::message::{Message, Receiver, check_size, place_key};
use crate::problem::{Problem, Result, first_in, shown};
use crate::value::{Value, duplicate_key, repeated_keys};

/// Keeps a text of nothing but faults from filling the memory.
const MOST_PROBLEMS: usize = 100_000;

/// Reads one AIL message, which may be a hybrid. A packed payload is restored.
///
/// # Errors
///
/// The first fault in the text. [`Checker`](super::Checker) finds them all.
pub fn decode(text: &str) -> Result<Message> {
    check_size(text)?;
    let mut parser = Parser::new(text, 0);
    let message = parser.only_message();
    match message {
        Some(message) if parser.problems.is_empty() => Ok(message),
        _ => Err(first_in(parser.problems, text).unwrap_or_else(|| bad_command(text))),
    }
}

/// One line of AIL, and where its parts begin.
pub(super) struct Line {
    pub(super) message: Message,
    pub(super) at: usize,
    pub(super) command_at: usize,
    pub(super) groups_at: Vec<usize>,
    /// Whether every group could be read.
    pub(super) is_whole: bool,
}

pub(super) struct Parser<'a> {
    pub(super) text: &'a str,
    pub(super) at: usize,
    /// How many lists and maps are open.
    pub(super) depth: usize,
    pub(super) problems: Vec<Problem>,
}

impl<'a> Parser<'a> {
    pub(super) fn new(text: &'a str, at: usize) -> Self {
        let mut parser = Self { text, at, depth: 0, problems: Vec::new() };
        parser.eat("\u{feff}");
        parser.skip_space();
        parser
    }

    /// Records a problem. Past the limit, it records only that there are more.
    pub(super) fn report(&mut self, problem: Problem) {
        match self.problems.len() {
            ..MOST_PROBLEMS => self.problems.push(problem),
            MOST_PROBLEMS => {
                let message = format!("there are more than {MOST_PROBLEMS} problems");
                self.problems.push(
                    Problem::new("limit", message, "mend these, and check again").at(self.at),
                );
            }
            _ => {}
        }
    }

    pub(super) fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub(super) fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    pub(super) fn eat(&mut self, expected: &str) -> bool {
        let found = self.text.as_bytes()[self.at..].starts_with(expected.as_bytes());
        self.at += if found { expected.len() } else { 0 };
        found
    }

    pub(super) fn take_while(&mut self, is_in: impl Fn(u8) -> bool) -> &'a str {
        let start = self.at;
        self.at += self.text.as_bytes()[start..].iter().take_while(|&&byte| is_in(byte)).count();
        &self.text[start..self.at]
    }

    pub(super) fn skip_space(&mut self) {
        self.skip(char::is_whitespace);
    }

    fn skip(&mut self, is_skipped: impl Fn(char) -> bool) {
        if !self.peek().is_some_and(|byte| byte.is_ascii_graphic()) {
            self.at = self.text.len() - self.rest().trim_start_matches(is_skipped).len();
        }
    }

    pub(super) fn at_line_end(&self) -> bool {
        matches!(self.peek(), None | Some(b'\n' | b'\r'))
    }

    /// Skips spaces beside a separator. They are a fault, except in brackets and at a line's end.
    pub(super) fn skip_padding(&mut self) {
        if self.depth > 0 {
            return self.skip_space();
        }
        let at = self.at;
        self.skip(is_blank);
        if self.at > at && !self.at_line_end() {
            let hint = "remove it, or put the value in double quotes if the space belongs to it";
            self.report(Problem::new("space", "a space stands beside a separator", hint).at(at));
        }
    }

    #[cold]
    pub(super) fn expected(&self, what: &str, hint: &str) -> Problem {
        let rest = self.rest();
        if rest.trim_start().is_empty() {
            let message = format!("the text ends too early: expected {what}");
            return Problem::new("cut-off", message, hint).at(self
                .text
                .trim_end()
                .len()
                .min(self.at));
        }
        let found = if self.at_line_end() {
            "the end of the line".into()
        } else {
            shown(&rest[..rest.ceil_char_boundary(1)])
        };
        Problem::new("syntax", format!("expected {what}, found {found}"), hint).at(self.at)
    }

    /// Reads the whole text as one message.
    pub(super) fn only_message(&mut self) -> Option<Message> {
        let first = self.line()?;
        if self.peek().is_none() {
            return Some(first.message);
        }
        let (second_at, mut also) = (self.at, Vec::new());
        while self.peek().is_some() && !body::is_separator(self.rest()) {
            also.push(self.line()?.message);
        }
        let mut message = Message { also, ..first.message };
        if self.peek().is_none() {
            let hint =
                "read them a line at a time, or add a line of --- and a body that they share";
            self.report(
                Problem::new("several-messages", "expected one message, found another", hint)
                    .at(second_at),
            );
        } else if let Err(problem) = body::read(&mut message, self.text, self.at) {
            self.report(problem);
        }
        Some(message)
    }

    /// Reads a line and moves to the next. `None` if even its command can't be read.
    pub(super) fn line(&mut self) -> Option<Line> {
        let mut line = self.head().map_err(|problem| self.report(problem)).ok();
        match &mut line {
            Some(line) if !self.at_line_end() => self.groups(line),
            Some(_) => {}
            None => {
                self.depth = 0;
                self.take_while(|byte| !matches!(byte, b'\n' | b'\r'));
            }
        }
        self.skip_space();
        line
    }

    /// Reads up to the colon before the payload, if there is one.
    fn head(&mut self) -> Result<Line> {
        let at = self.at;
        let (sender, receiver) = self.route()?;
        let command_at = self.at;
        let message = Message { sender, receiver, ..Message::bare(self.command()?) };
        Ok(Line { message, at, command_at, groups_at: Vec::new(), is_whole: true })
    }

    fn route(&mut self) -> Result<(Option<String>, Option<Receiver>)> {
        let Some(sender) = self.sender()? else { return Ok((None, None)) };
        let sender = Some(sender).filter(|name| !name.is_empty());
        self.skip_padding();
        let receiver = if self.peek() == Some(b':') && sender.is_some() {
            None
        } else {
            Some(self.receiver()?)
        };
        self.skip_padding();
        if !self.eat(":") {
            return Err(self.expected("`:` and a command", ROUTE_HINT));
        }
        self.skip_padding();
        Ok((sender, receiver))
    }

    /// Reads a name, which may be empty, and the arrow after it. `None` if there is no arrow.
    fn sender(&mut self) -> Result<Option<String>> {
        let (start, known) = (self.at, self.problems.len());
        let quoted = self.at_quote().then(|| self.agent()).transpose()?;
        // The hyphen of `->` is not part of the name.
        if quoted.is_none() && self.bare_agent().ends_with('-') && self.peek() == Some(b'>') {
            self.at -= 1;
            if self.text[start..self.at].ends_with('-') {
                return Err(Problem::new(
                    "syntax",
                    "expected `->`, found `-->`",
                    "write -> or →; quote a name that ends in a hyphen",
                )
                .at(self.at - 1));
            }
        }
        let bare = &self.text[start..self.at];
        self.skip_padding();
        if self.eat("→") || self.eat("->") {
            return Ok(Some(quoted.unwrap_or_else(|| bare.into())));
        }
        self.at = start;
        self.problems.truncate(known);
        Ok(None)
    }

    fn receiver(&mut self) -> Result<Receiver> {
        if self.eat("*") {
            return Ok(Receiver::Broadcast);
        }
        if self.peek() == Some(b'[') {
            return self.items("]", 1, Self::agent).map(Receiver::Multicast);
        }
        if !self.eat("<") {
            return self.agent().map(Receiver::Single);
        }
        self.skip_padding();
        let group = self.agent()?;
        self.skip_padding();
        if self.eat(">") {
            Ok(Receiver::Anycast(group))
        } else {
            Err(self.expected("`>`", ROUTE_HINT))
        }
    }

    fn agent(&mut self) -> Result<String> {
        let start = self.at;
        let name = if self.at_quote() { self.quoted()? } else { self.bare_agent().into() };
        if name.is_empty() {
            self.at = start;
            return Err(self.expected("the name of an agent", ROUTE_HINT));
        }
        Ok(name)
    }

    fn bare_agent(&mut self) -> &'a str {
        let rest = self.rest();
        let len = rest
            .find(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '-' | '.'))
            .unwrap_or(rest.len());
        self.at += len;
        &rest[..len]
    }

    fn command(&mut self) -> Result<String> {
        let at = self.at;
        let word =
            self.take_while(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.'));
        let next = self.rest().trim_start_matches(is_blank);
        let command = word.to_ascii_uppercase();
        if !is_command(&command) || !(next.is_empty() || next.starts_with([':', '\n', '\r'])) {
            self.at = at;
            return Err(self.no_command());
        }
        if command != word {
            let message = format!("the command {} is not in upper case", shown(word));
            self.report(
                Problem::new("command-case", message, format!("write {}", shown(&command))).at(at),
            );
        }
        self.skip_padding();
        Ok(command)
    }

    #[cold]
    fn no_command(&mut self) -> Problem {
        let at = self.at;
        if self.at_line_end() {
            return self.expected("a command", MESSAGE_HINT);
        }
        let found = self.take_while(|byte| !matches!(byte, b':' | b'\n' | b'\r'));
        match found.as_bytes() {
            [b'{', ..] => Problem::new(
                "bad-command",
                "expected AIL, found JSON",
                "encode the JSON form to get AIL",
            ),
            _ if body::is_separator(found) => Problem::new(
                "bad-command",
                "expected a command before `---`",
                "a body follows one or more lines of AIL, in the same text",
            ),
            _ => bad_command(found),
        }
        .at(at)
    }

    /// From the colon after the command, reads groups to the end of the line.
    fn groups(&mut self, line: &mut Line) {
        let mut place = 0;
        while !self.at_line_end() {
            self.at += 1;
            self.skip_padding();
            let at = self.at;
            match self.group(place) {
                Ok(field) => {
                    line.message.payload.push(field);
                    line.groups_at.push(at);
                }
                Err(problem) => {
                    self.report(problem);
                    line.is_whole = false;
                    self.skip_broken_group();
                }
            }
            place += 1;
        }
        self.report_repeats(&line.message.payload, &line.groups_at);
    }

    pub(super) fn report_repeats(&mut self, fields: &[(String, Value)], offsets: &[usize]) {
        for place in repeated_keys(fields) {
            self.report(duplicate_key(&fields[place].0).at(offsets[place]));
        }
    }

    fn group(&mut self, place: usize) -> Result<(String, Value)> {
        let key = self.key()?.unwrap_or_else(|| place_key(place));
        let value = self.value()?;
        self.skip_padding();
        if !self.at_line_end() && self.peek() != Some(b'|') {
            return Err(
                self.expected("`|` or the end of the line", "put the whole value in double quotes")
            );
        }
        Ok((key, value))
    }

    /// Moves to the next `|` or the line's end, past the further lines of a broken list or map.
    fn skip_broken_group(&mut self) {
        let was_in_brackets = std::mem::take(&mut self.depth) > 0;
        loop {
            self.take_while(|byte| !matches!(byte, b'|' | b'\n' | b'\r'));
            let next = self.rest().trim_start_matches(['\n', '\r']);
            if !was_in_brackets
                || !self.at_line_end()
                || !next.starts_with([' ', '\t', ']', '}', ')'])
            {
                return;
            }
            self.at = self.text.len() - next.len();
        }
    }
}

/// White space within a line, the no-break space included.
pub(super) fn is_blank(c: char) -> bool {
    c.is_whitespace() && !matches!(c, '\n' | '\r')
}

pub(super) const MESSAGE_HINT: &str = "a message looks like ACK, or A→B:REQ:action:build";
const ROUTE_HINT: &str = "a route looks like A→B:, A→*:, A→[B,C]: or A→<GROUP>:";
