//! Why a command failed, and how that is shown to a person.

use std::io::Write;
use std::process::ExitCode;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use tersely::Place;

pub(crate) type Result<T> = std::result::Result<T, Failure>;

pub(crate) struct Failure {
    message: String,
    hint: Option<String>,
    excerpt: Option<Excerpt>,
    is_usage: bool,
}

/// The part of a line that shows where an input is wrong.
struct Excerpt {
    line: usize,
    before: String,
    after: String,
}

impl Failure {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), hint: None, excerpt: None, is_usage: false }
    }

    /// A mistake in the command line itself.
    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self { is_usage: true, ..Self::new(message) }
    }

    /// A fault in the input called `name`.
    pub(crate) fn in_input(name: &str, error: &tersely::Error) -> Self {
        let place =
            error.place().map(|place| format!(", line {}, column {}", place.line, place.column));
        let message = format!("{name}{}: {}", place.unwrap_or_default(), error.message());
        Self { hint: error.hint().map(String::from), ..Self::new(message) }
    }

    pub(crate) fn with_hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// Shows the text around a place. Minified JSON is one long line, so only some of it.
    pub(crate) fn showing(self, text: &str, place: Place) -> Self {
        const REACH: usize = 40;
        let Some((before, after)) = text.split_at_checked(place.offset) else { return self };
        let within_line = |chars: &mut dyn Iterator<Item = char>| {
            let mut kept: Vec<char> =
                chars.take_while(|c| !matches!(c, '\n' | '\r')).take(REACH + 1).collect();
            kept.iter_mut().skip(REACH).for_each(|c| *c = '…');
            kept
        };
        let before = within_line(&mut before.chars().rev()).into_iter().rev().collect();
        let after = within_line(&mut after.chars()).into_iter().collect();
        Self { excerpt: Some(Excerpt { line: place.line, before, after }), ..self }
    }

    pub(crate) fn message(&self) -> &str {
        &self.message
    }

    pub(crate) fn report(&self) -> ExitCode {
        let mut group = Group::with_title(Level::ERROR.primary_title(&self.message));
        if let Some(Excerpt { line, before, after }) = &self.excerpt {
            let marked = before.len()..before.len() + after.ceil_char_boundary(1);
            let snippet = Snippet::source(format!("{before}{after}")).line_start(*line);
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(marked)));
        }
        if let Some(hint) = &self.hint {
            group = group.element(Level::HELP.with_name("hint").message(hint));
        }
        // If stderr is gone too, the exit status is all that is left to say it.
        _ = writeln!(anstream::stderr(), "{}", Renderer::styled().render(&[group]));
        ExitCode::from(if self.is_usage { 2 } else { 1 })
    }
}
