//! Reads AIL lines: the route, the command and the groups.
//!
//! The parser goes on after a fault, so that one pass serves `decode`, `check` and the lenient mode.

use tersely_pack::internal::without_bom;

use super::body;
use crate::builder::{bad_command, is_command};
use crate::message::{Message, Receiver, check_size, positional_key};
use crate::problem::{Problem, Result, fail_on_first, shown};
use crate::text::LINE_BREAKS;
use crate::value::{Value, duplicate_key, repeated_keys};

pub(super) const MESSAGE_HINT: &str = "a message looks like ACK, or A→B:REQ:action:build";
const ROUTE_HINT: &str = "a route looks like A→B:, A→*:, A→[B,C]: or A→<GROUP>:";

/// Keeps a text of nothing but faults from filling the memory.
const MAX_PROBLEMS: usize = 100_000;

/// Reads one AIL message, which may be a hybrid. A packed payload is restored.
///
/// # Errors
///
/// The first fault in the text. [`Checker`](super::Checker) finds them all.
pub fn decode(text: &str) -> Result<Message> {
    check_size(text)?;
    let mut parser = Parser::new(text);
    let message = parser.only_message();

    fail_on_first(parser.problems, text)?;
    message.ok_or_else(|| bad_command(text))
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
    /// The offset of the next byte to read.
    pub(super) at: usize,
    /// How many lists and maps are open.
    pub(super) depth: usize,
    pub(super) problems: Vec<Problem>,
}

/// A state that the parser can go back to, after trying one reading of the text.
#[derive(Clone, Copy)]
pub(super) struct Checkpoint {
    pub(super) at: usize,
    problem_count: usize,
}

impl<'a> Parser<'a> {
    /// A parser of a caller's whole text. It skips a byte order mark, which offsets still count.
    pub(super) fn new(text: &'a str) -> Self {
        Self::starting_at(text, text.len() - without_bom(text).len())
    }

    /// A parser that begins at the first character from `at` on that isn't white space.
    pub(super) fn starting_at(text: &'a str, at: usize) -> Self {
        let mut parser = Self { text, at, depth: 0, problems: Vec::new() };
        parser.skip_space();
        parser
    }

    /// Records a problem. Past the limit, it records only that there are more.
    pub(super) fn report(&mut self, problem: Problem) {
        if self.problems.len() < MAX_PROBLEMS {
            self.problems.push(problem);
        } else if self.problems.len() == MAX_PROBLEMS {
            let message = format!("there are more than {MAX_PROBLEMS} problems");
            let limit = Problem::new("limit", message, "mend these, and check again");
            self.problems.push(limit.at(self.at));
        }
    }

    pub(super) fn checkpoint(&self) -> Checkpoint {
        Checkpoint { at: self.at, problem_count: self.problems.len() }
    }

    /// Goes back to a checkpoint, and forgets the problems that were found since.
    pub(super) fn rewind(&mut self, checkpoint: Checkpoint) {
        self.at = checkpoint.at;
        self.problems.truncate(checkpoint.problem_count);
    }

    pub(super) fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    pub(super) fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    /// Moves past `expected` if it comes next, and says whether it did.
    pub(super) fn eat(&mut self, expected: &str) -> bool {
        let found = self.text.as_bytes()[self.at..].starts_with(expected.as_bytes());
        if found {
            self.at += expected.len();
        }
        found
    }

    pub(super) fn take_while(&mut self, is_taken: impl Fn(u8) -> bool) -> &'a str {
        let start = self.at;
        self.at += self.text.as_bytes()[start..].iter().take_while(|&&byte| is_taken(byte)).count();
        &self.text[start..self.at]
    }

    pub(super) fn skip_space(&mut self) {
        self.skip(char::is_whitespace);
    }

    fn skip(&mut self, is_skipped: impl Fn(char) -> bool) {
        // There is seldom anything to skip, and one byte shows that without decoding a character.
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
            self.skip_space();
            return;
        }

        let at = self.at;
        self.skip(is_blank);
        if self.at > at && !self.at_line_end() {
            let hint = "remove it, or put the value in double quotes if the space belongs to it";
            self.report(Problem::new("space", "a space stands beside a separator", hint).at(at));
        }
    }

    /// The problem that `what` doesn't come next.
    #[cold]
    pub(super) fn expected(&self, what: &str, hint: &str) -> Problem {
        let rest = self.rest();
        if rest.trim_start().is_empty() {
            // The problem points at the end of the last word, not into the white space after it.
            let end = self.text.trim_end().len().min(self.at);
            let message = format!("the text ends too early: expected {what}");
            return Problem::new("cut-off", message, hint).at(end);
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
        let mut message = self.line()?.message;
        if self.peek().is_none() {
            return Some(message);
        }

        let second_at = self.at;
        while self.peek().is_some() && !body::is_separator(self.rest()) {
            message.also.push(self.line()?.message);
        }

        // Several lines are one message only if they share a body.
        if self.peek().is_none() {
            let hint =
                "read them a line at a time, or add a line of --- and a body that they share";
            let problem =
                Problem::new("several-messages", "expected one message, found another", hint);
            self.report(problem.at(second_at));
        } else if let Err(problem) = body::read(&mut message, self.text, self.at) {
            self.report(problem);
        }
        Some(message)
    }

    /// Reads a line and moves to the next. `None` if even its command can't be read.
    pub(super) fn line(&mut self) -> Option<Line> {
        let mut line = match self.head() {
            Ok(line) => line,
            Err(problem) => {
                self.report(problem);
                self.skip_broken_line();
                return None;
            }
        };

        if !self.at_line_end() {
            self.groups(&mut line);
        }
        self.skip_space();
        Some(line)
    }

    fn skip_broken_line(&mut self) {
        // A broken list of receivers may have left its bracket open.
        self.depth = 0;
        self.take_while(|byte| !matches!(byte, b'\n' | b'\r'));
        self.skip_space();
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
        let Some(name) = self.sender()? else { return Ok((None, None)) };
        let sender = if name.is_empty() { None } else { Some(name) };
        self.skip_padding();

        // A route may leave out its sender or its receiver, but not both.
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
        let start = self.checkpoint();
        let quoted = if self.at_quote() { Some(self.agent()?) } else { None };
        let bare = if quoted.is_none() { self.bare_sender()? } else { "" };

        self.skip_padding();
        if self.eat("→") || self.eat("->") {
            return Ok(Some(quoted.unwrap_or_else(|| bare.into())));
        }

        // Without an arrow, the word was the command.
        self.rewind(start);
        Ok(None)
    }

    /// Reads an unquoted name, and leaves the hyphen of a following `->` unread.
    fn bare_sender(&mut self) -> Result<&'a str> {
        let word = self.bare_agent();
        let name = match word.strip_suffix('-') {
            Some(name) if self.peek() == Some(b'>') => name,
            _ => return Ok(word),
        };

        self.at -= 1;
        if name.ends_with('-') {
            let hint = "write -> or →; quote a name that ends in a hyphen";
            return Err(Problem::new("syntax", "expected `->`, found `-->`", hint).at(self.at - 1));
        }
        Ok(name)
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
        let word = self.take_while(is_name_byte);
        let command = word.to_ascii_uppercase();

        let next = self.rest().trim_start_matches(is_blank);
        let ends_here = next.is_empty() || next.starts_with([':', '\n', '\r']);
        if !is_command(&command) || !ends_here {
            self.at = at;
            return Err(self.no_command());
        }

        // Parsing goes on with the command in upper case, so that the lenient mode can use it.
        if command != word {
            let message = format!("the command {} is not in upper case", shown(word));
            let hint = format!("write {}", shown(&command));
            self.report(Problem::new("command-case", message, hint).at(at));
        }

        self.skip_padding();
        Ok(command)
    }

    /// The problem with what stands in place of a command.
    #[cold]
    fn no_command(&mut self) -> Problem {
        if self.at_line_end() {
            return self.expected("a command", MESSAGE_HINT);
        }

        let at = self.at;
        let found = self.take_while(|byte| !matches!(byte, b':' | b'\n' | b'\r'));
        let problem = if found.starts_with('{') {
            Problem::new(
                "bad-command",
                "expected AIL, found JSON",
                "encode the JSON form to get AIL",
            )
        } else if body::is_separator(found) {
            let hint = "a body follows one or more lines of AIL, in the same text";
            Problem::new("bad-command", "expected a command before `---`", hint)
        } else {
            bad_command(found)
        };
        problem.at(at)
    }

    /// From the colon after the command, reads groups to the end of the line.
    fn groups(&mut self, line: &mut Line) {
        let mut index = 0;
        while !self.at_line_end() {
            // Each group follows one byte: the `:` after the command, or a `|`.
            self.at += 1;
            self.skip_padding();

            let at = self.at;
            match self.group(index) {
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
            index += 1;
        }

        self.report_repeats(&line.message.payload, &line.groups_at);
    }

    /// Reports each repeated key. `offsets` has the offset of each field.
    pub(super) fn report_repeats(&mut self, fields: &[(String, Value)], offsets: &[usize]) {
        for index in repeated_keys(fields) {
            self.report(duplicate_key(&fields[index].0).at(offsets[index]));
        }
    }

    fn group(&mut self, index: usize) -> Result<(String, Value)> {
        let key = self.key()?.unwrap_or_else(|| positional_key(index));
        let value = self.value()?;

        self.skip_padding();
        if !self.at_line_end() && self.peek() != Some(b'|') {
            let hint = "put the whole value in double quotes";
            return Err(self.expected("`|` or the end of the line", hint));
        }
        Ok((key, value))
    }

    /// Moves to the next `|` or the line's end, past the further lines of a broken list or map.
    fn skip_broken_group(&mut self) {
        let was_in_brackets = self.depth > 0;
        self.depth = 0;

        loop {
            self.take_while(|byte| !matches!(byte, b'|' | b'\n' | b'\r'));

            // A line that is indented or closes a bracket is more of the same value.
            let next_line = self.rest().trim_start_matches(LINE_BREAKS);
            let continues = was_in_brackets
                && self.at_line_end()
                && next_line.starts_with([' ', '\t', ']', '}', ')']);
            if !continues {
                return;
            }
            self.at = self.text.len() - next_line.len();
        }
    }
}

/// White space within a line, the no-break space included.
pub(super) fn is_blank(c: char) -> bool {
    c.is_whitespace() && !matches!(c, '\n' | '\r')
}

/// Whether a byte may be part of a command or of the name of a call.
pub(super) fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.')
}
