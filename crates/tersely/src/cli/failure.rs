//! Why a command failed, and how that is shown to a person.

use std::io::Write;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use tersely::{Place, Problem, Severity};

pub(crate) type Result<T> = std::result::Result<T, Failure>;

pub(crate) struct Failure {
    message: String,
    hint: Option<String>,
    excerpt: Option<Box<Excerpt>>,
    is_usage: bool,
    /// The code and severity of a problem in a message.
    problem: Option<(&'static str, Severity)>,
}

/// The part of a line that shows where an input is wrong.
struct Excerpt {
    line: usize,
    before: String,
    after: String,
}

impl Excerpt {
    /// Minified JSON is one long line, so only some of it.
    fn around(text: &str, offset: usize, line: usize) -> Option<Self> {
        const REACH: usize = 40;
        let within_line = |chars: &mut dyn Iterator<Item = char>| {
            let mut kept: Vec<char> =
                chars.take_while(|c| !matches!(c, '\n' | '\r')).take(REACH + 1).collect();
            kept.iter_mut().skip(REACH).for_each(|c| *c = '…');
            kept
        };
        let (before, after) = text.split_at_checked(offset)?;
        let before: String = within_line(&mut before.chars().rev()).into_iter().rev().collect();
        let after: String = within_line(&mut after.chars()).into_iter().collect();
        (!before.trim().is_empty() || !after.trim().is_empty()).then_some(Self {
            line,
            before,
            after,
        })
    }
}

/// An error of the library that is about an input.
pub(crate) trait Fault {
    fn place(&self) -> Option<Place>;

    /// The message, the hint, and for a problem in a message its code and severity.
    fn details(&self) -> (&str, Option<&str>, Option<(&'static str, Severity)>);
}

impl Fault for tersely::Error {
    fn place(&self) -> Option<Place> {
        self.place()
    }

    fn details(&self) -> (&str, Option<&str>, Option<(&'static str, Severity)>) {
        (self.message(), self.hint(), None)
    }
}

impl Fault for tersely_rewrite::Error {
    fn place(&self) -> Option<Place> {
        self.place()
    }

    fn details(&self) -> (&str, Option<&str>, Option<(&'static str, Severity)>) {
        (self.message(), self.hint(), None)
    }
}

impl Fault for Problem {
    fn place(&self) -> Option<Place> {
        self.place()
    }

    fn details(&self) -> (&str, Option<&str>, Option<(&'static str, Severity)>) {
        (self.message(), Some(self.hint()), Some((self.code(), self.severity())))
    }
}

impl Fault for tersely::acl::Problem {
    fn place(&self) -> Option<Place> {
        self.place()
    }

    fn details(&self) -> (&str, Option<&str>, Option<(&'static str, Severity)>) {
        (self.message(), Some(self.hint()), Some((self.code(), self.severity())))
    }
}

impl From<tersely::acl::Problem> for Failure {
    fn from(problem: tersely::acl::Problem) -> Self {
        Self {
            problem: Some((problem.code(), problem.severity())),
            ..Self::new(problem.message()).with_hint(problem.hint())
        }
    }
}

impl Fault for &str {
    fn place(&self) -> Option<Place> {
        None
    }

    fn details(&self) -> (&str, Option<&str>, Option<(&'static str, Severity)>) {
        (self, None, None)
    }
}

impl From<tersely::bus::Error> for Failure {
    fn from(error: tersely::bus::Error) -> Self {
        let problem = error.problem().map(|problem| (problem.code(), problem.severity()));
        Self { hint: error.hint().map(String::from), problem, ..Self::new(error.message()) }
    }
}

impl From<tersely_hosts::Error> for Failure {
    fn from(error: tersely_hosts::Error) -> Self {
        Self { hint: error.hint().map(String::from), ..Self::new(error.message()) }
    }
}

impl From<tersely_system::Error> for Failure {
    fn from(error: tersely_system::Error) -> Self {
        Self::new(error)
    }
}

impl Failure {
    pub(crate) fn new(message: impl std::fmt::Display) -> Self {
        Self {
            message: message.to_string(),
            hint: None,
            excerpt: None,
            is_usage: false,
            problem: None,
        }
    }

    /// A mistake in the command line itself.
    pub(crate) fn usage(message: impl std::fmt::Display) -> Self {
        Self { is_usage: true, ..Self::new(message) }
    }

    /// A flag's value that the library refuses.
    pub(crate) fn from_flag(problem: Problem) -> Self {
        Self::usage(problem.message()).with_hint(problem.hint())
    }

    /// A fault in a text of the input called `name`. A text that is a part of it has `lines_before`.
    pub(crate) fn in_input(
        name: &str,
        lines_before: Option<usize>,
        text: &str,
        fault: &dyn Fault,
    ) -> Self {
        let (is_part, lines_before) = (lines_before.is_some(), lines_before.unwrap_or(0));
        let place = match fault.place() {
            Some(place) => format!(", line {}, column {}", lines_before + place.line, place.column),
            None if is_part => format!(", line {}", lines_before + 1),
            None => String::new(),
        };
        let (message, hint, problem) = fault.details();
        let excerpt = fault
            .place()
            .and_then(|place| Excerpt::around(text, place.offset, lines_before + place.line))
            .map(Box::new);
        Self {
            hint: hint.map(String::from),
            excerpt,
            problem,
            ..Self::new(format!("{name}{place}: {message}"))
        }
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    pub(crate) fn message(&self) -> &str {
        &self.message
    }

    pub(crate) fn report(&self) -> u8 {
        let title = match self.problem {
            Some((code, Severity::Error)) => Level::ERROR.primary_title(&self.message).id(code),
            Some((code, Severity::Advice)) => {
                Level::NOTE.with_name("advice").primary_title(&self.message).id(code)
            }
            Some((code, _)) => Level::WARNING.primary_title(&self.message).id(code),
            None => Level::ERROR.primary_title(&self.message),
        };
        let mut group = Group::with_title(title);
        if let Some(Excerpt { line, before, after }) = self.excerpt.as_deref() {
            let marked = before.len()..before.len() + after.ceil_char_boundary(1);
            let snippet = Snippet::source(format!("{before}{after}")).line_start(*line);
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(marked)));
        }
        if let Some(hint) = &self.hint {
            group = group.element(Level::HELP.with_name("hint").message(hint));
        }
        // If stderr is gone too, the exit status is all that is left to say it.
        _ = writeln!(anstream::stderr(), "{}", Renderer::styled().render(&[group]));
        if self.is_usage { 2 } else { 1 }
    }
}
