//! Finds every problem in messages.

use std::borrow::Cow;

use foldhash::HashSet;

use super::body;
use super::commands::{BUILT_IN, built_in};
use super::extensions::{Extensions, is_registration, read_registration};
use super::parse::{Line, Parser};
use super::schema::check_namespace;
use crate::message::{Message, Receiver, check_size};
use crate::number::Number;
use crate::problem::{Problem, Result, listed, locate, shown};
use crate::text::LINE_BREAKS;
use crate::value::{Value, duplicate_key};

/// Under this confidence, a body should say why.
const LOW_CONFIDENCE: f64 = 80.0;

/// Checks messages against the rules of AIL and the schemas of extensions.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Checker {
    strict: bool,
    extensions: Extensions,
}

/// The part of a line that a problem is about.
#[derive(Clone, Copy)]
enum Part {
    Route,
    Command,
    Group(usize),
}

impl Checker {
    /// Not strict, and with no extensions.
    pub fn new() -> Self {
        Self::default()
    }

    /// Makes it an error when a command is neither built in nor registered.
    pub fn strict(mut self, strict: bool) -> Self {
        self.strict = strict;
        self
    }

    /// Sets the extensions whose commands and keys are checked.
    pub fn extensions(mut self, extensions: Extensions) -> Self {
        self.extensions = extensions;
        self
    }

    /// The problems of a message. They have no places.
    pub fn check(&self, message: &Message) -> Vec<Problem> {
        let mut checker = LineChecker::new(self);
        for line in message.lines() {
            checker.check_line(line, message.body.is_some());
        }
        checker.found.into_iter().map(|(_, problem)| problem).collect()
    }

    /// The problems of a text, in order and with their places.
    ///
    /// It may hold several messages, each beginning a line. A registration holds for those below it.
    pub fn check_text(&self, text: &str) -> Vec<Problem> {
        if let Err(problem) = check_size(text) {
            return vec![problem];
        }

        let mut parser = Parser::new(text);
        if body::is_separator(parser.rest()) {
            // Parsing `---` as a line reports the missing command. The rest is free text.
            parser.line();
            return locate(parser.problems, text);
        }

        let mut checker = LineChecker::new(self);
        let has_body = text.split(LINE_BREAKS).any(|line| body::is_separator(line.trim_start()));
        for line_count in 1.. {
            let mut line = parser.line();
            let body_follows = body::is_separator(parser.rest());
            if body_follows {
                read_body(&mut parser, line.as_mut(), line_count);
            }

            if let Some(line) = line {
                // A line with a broken group has its error, and gets no warning about a missing body.
                checker.check_line(&line.message, has_body || !line.is_whole);
                for (part, problem) in checker.found.drain(..) {
                    parser.report(problem.at(line.offset_of(part)));
                }
            }

            if body_follows || parser.peek().is_none() {
                break;
            }
        }
        locate(parser.problems, text)
    }
}

/// Reads and checks the body below the last of `line_count` lines.
fn read_body(parser: &mut Parser, last_line: Option<&mut Line>, line_count: usize) {
    // A packed payload belongs to the only line. Under several lines it is an error, which
    // `body::read` reports if the message has further commands.
    let mut placeholder = Message::bare(String::new());
    if line_count > 1 {
        placeholder.also.push(Message::bare(String::new()));
    }
    let message = match last_line {
        Some(line) if line_count == 1 => &mut line.message,
        _ => &mut placeholder,
    };

    if let Err(problem) = body::read(message, parser.text, parser.at) {
        parser.report(problem);
    }
}

impl Line {
    fn offset_of(&self, part: Part) -> usize {
        match part {
            Part::Route => self.at,
            Part::Command => self.command_at,
            // The groups of a packed payload have no offsets of their own.
            Part::Group(index) => self.groups_at.get(index).copied().unwrap_or(self.command_at),
        }
    }
}

/// Checks lines in order, and learns the extensions that they register.
struct LineChecker<'c> {
    strict: bool,
    /// Copied only when a line registers an extension.
    extensions: Cow<'c, Extensions>,
    found: Vec<(Part, Problem)>,
}

impl<'c> LineChecker<'c> {
    fn new(checker: &'c Checker) -> Self {
        Self {
            strict: checker.strict,
            extensions: Cow::Borrowed(&checker.extensions),
            found: Vec::new(),
        }
    }

    fn check_line(&mut self, message: &Message, is_explained: bool) {
        if let Err(problem) = check_route(message) {
            self.found.push((Part::Route, problem));
        }
        if let Err(problem) = self.check_command(&message.command) {
            self.found.push((Part::Command, problem));
        }
        self.check_payload(message, is_explained);

        if is_registration(message) {
            self.register(message);
        }
    }

    fn check_payload(&mut self, message: &Message, is_explained: bool) {
        let mut seen_spellings = HashSet::default();
        let mut seen_long_keys = HashSet::default();
        for (index, (key, value)) in message.payload.iter().enumerate() {
            let part = Part::Group(index);
            let Some((schema, own_key)) = self.extensions.for_key(&message.command, key) else {
                if let Err(problem) = check_conventional_key(key, value, is_explained) {
                    self.found.push((part, problem.warning()));
                }
                continue;
            };

            for problem in schema.check_field(own_key, value) {
                self.found.push((part, problem));
            }

            // This finds `dmg` beside `damage`. The parser reports the same spelling given twice.
            let long_key = schema.long_form(own_key);
            if seen_spellings.insert(key) && !seen_long_keys.insert((&schema.namespace, long_key)) {
                self.found.push((part, duplicate_key(long_key)));
            }
        }
    }

    fn register(&mut self, message: &Message) {
        let schema = match read_registration(message) {
            Ok(schema) => schema,
            Err(problem) => {
                self.found.push((Part::Command, problem));
                return;
            }
        };

        if schema.commands.is_none() {
            let cause = "the schema lists no `cmds`, so any command passes";
            let problem = Problem::new("no-commands", cause, "add cmds:[…]");
            self.found.push((Part::Command, problem.warning()));
        }
        self.extensions.to_mut().add(schema);
    }

    fn check_command(&self, command: &str) -> Result<()> {
        let Some((namespace, name)) = command.split_once('.') else {
            if self.strict && built_in(command).is_none() {
                let names = BUILT_IN.map(|known| known.name).join(" ");
                let hint = format!("use a built-in one ({names}), or register an extension");
                return Err(unknown_command(command, hint));
            }
            return Ok(());
        };

        let Some(schema) = self.extensions.get(namespace) else {
            check_namespace(namespace)?;
            if self.strict {
                let hint = format!("load the schema of the extension {}", shown(namespace));
                return Err(unknown_command(command, hint));
            }
            return Ok(());
        };

        // A schema that lists its commands is enforced even when the check isn't strict.
        match &schema.commands {
            Some(commands) if !commands.set.contains(name) => {
                let hint = format!("{} has {}", schema.name, listed(commands.in_order.iter()));
                Err(unknown_command(command, hint))
            }
            _ => Ok(()),
        }
    }
}

fn unknown_command(command: &str, hint: String) -> Problem {
    Problem::new("unknown-command", format!("the command {} is not known", shown(command)), hint)
}

fn check_route(message: &Message) -> Result<()> {
    let agents = match &message.receiver {
        None | Some(Receiver::Anycast(_) | Receiver::Broadcast) => return Ok(()),
        Some(named) => named.names(),
    };

    if agents.is_empty() {
        let hint = "name the receivers, or write * for all";
        return Err(Problem::new("empty-multicast", "the list of receivers is empty", hint));
    }
    if let Some(sender) = &message.sender
        && agents.contains(sender)
    {
        let cause = format!("{} is its own receiver", shown(sender));
        return Err(Problem::new("self-addressed", cause, "address another agent"));
    }
    Ok(())
}

/// Checks the keys that the specification recommends but doesn't enforce.
fn check_conventional_key(key: &str, value: &Value, is_explained: bool) -> Result<()> {
    match key {
        "pri" => match value.as_number().and_then(Number::as_i64) {
            Some(0..=9) => Ok(()),
            _ => Err(odd_value(key, value, "0 to 9", "9 goes first, and the default is 5")),
        },
        "cf" => check_confidence(value, is_explained),
        "ttl" if value.as_duration().is_none() => {
            let hint = "write a number and ms, s, m, h or d, as in 30s";
            Err(odd_value(key, value, "a duration", hint))
        }
        _ => Ok(()),
    }
}

fn check_confidence(value: &Value, is_explained: bool) -> Result<()> {
    let Some(confidence @ 0.0..=100.0) = value.as_number().and_then(Number::as_f64) else {
        return Err(odd_value("cf", value, "0 to 100", "it is the confidence in percent"));
    };

    if confidence < LOW_CONFIDENCE && !is_explained {
        return Err(Problem::new(
            "unexplained-doubt",
            "the confidence is under 80, and no body says why",
            "add a line of --- and the reason",
        ));
    }
    Ok(())
}

fn odd_value(key: &str, value: &Value, expected: &str, hint: &str) -> Problem {
    let message = format!("expected {expected} as `{key}`, found {}", value.described());
    Problem::new("odd-value", message, hint)
}
