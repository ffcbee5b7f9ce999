//! Cuts a command line into the words of its commands.
//!
//! It is not a shell grammar: it takes any text, also PowerShell or half a command, in linear time.
//! A wrong cut can only leave a file's name with an unknown program, which counts as a read.

use std::iter::Peekable;
use std::str::Chars;

use crate::formats::wrapper::unescape;

/// The words of each command between two `|`.
pub(super) type Pipeline = Vec<Vec<String>>;

#[derive(Default)]
struct Splitter {
    pipelines: Vec<Pipeline>,
    pipeline: Pipeline,
    words: Vec<String>,
    word: Option<String>,
    /// The next word says where output goes.
    is_redirect: bool,
    /// The next word ends a here-document.
    awaits_delimiter: bool,
    delimiter: Option<String>,
}

/// `<` and `<<` stay as words. A here-document is the last word of its command.
pub(super) fn pipelines(command: &str) -> Vec<Pipeline> {
    let mut splitter = Splitter::default();
    let mut chars = command.chars().peekable();

    while let Some(c) = chars.next() {
        match c {
            '\'' | '"' => splitter.quoted(c, &mut chars),
            '\\' => splitter.word().extend(chars.next().filter(|&next| next != '\n')),
            // `|` and `|&` are pipes. `||` is left for the arm below, and ends the pipeline.
            '|' if chars.next_if_eq(&'|').is_none() => {
                chars.next_if_eq(&'&');
                splitter.end_command();
            }
            '$' if chars.peek() == Some(&'(') => splitter.substitution(&mut chars),
            '>' => splitter.redirect(&mut chars),
            '<' => splitter.input(&mut chars),
            '\n' => {
                splitter.here_document(&mut chars);
                splitter.end_pipeline();
            }
            '|' | ';' | '&' | '(' | ')' | '`' => splitter.end_pipeline(),
            ' ' | '\t' | '\r' => splitter.end_word(),
            _ => splitter.word().push(c),
        }
    }
    splitter.end_pipeline();
    splitter.pipelines
}

impl Splitter {
    fn word(&mut self) -> &mut String {
        self.word.get_or_insert_default()
    }

    fn quoted(&mut self, quote: char, chars: &mut Peekable<Chars>) {
        let word = self.word();
        while let Some(c) = chars.next().filter(|&c| c != quote) {
            // A backslash escapes only within double quotes, and only these characters.
            if c == '\\'
                && quote == '"'
                && let Some(escaped) = chars.next_if(|&next| "\"\\$".contains(next))
            {
                word.push(escaped);
            } else {
                word.push(c);
            }
        }
    }

    /// `$(…)` stays within its word.
    fn substitution(&mut self, chars: &mut Peekable<Chars>) {
        let word = self.word();
        word.push('$');
        let mut depth = 0;
        for c in chars {
            word.push(c);
            match c {
                '(' => depth += 1,
                ')' => depth -= 1,
                _ => {}
            }
            if depth == 0 {
                break;
            }
        }
    }

    fn redirect(&mut self, chars: &mut Peekable<Chars>) {
        // The 2 of `2>` is no word.
        if matches!(self.word.as_deref(), Some("1" | "2")) {
            self.word = None;
        }
        self.end_word();

        while chars.next_if(|&next| next == '>' || next == '&').is_some() {}
        self.is_redirect = true;
    }

    fn input(&mut self, chars: &mut Peekable<Chars>) {
        self.end_word();
        if chars.next_if_eq(&'<').is_none() {
            self.words.push("<".into());
            return;
        }

        self.words.push("<<".into());

        // `<<<` is followed by its text, and has no delimiter.
        self.awaits_delimiter = chars.next_if_eq(&'<').is_none();
        chars.next_if_eq(&'-');
    }

    fn here_document(&mut self, chars: &mut Peekable<Chars>) {
        self.end_word();
        let Some(delimiter) = self.delimiter.take() else { return };

        let mut document = String::new();
        while chars.peek().is_some() {
            let line: String = chars.by_ref().take_while(|&c| c != '\n').collect();
            if line.trim() == delimiter {
                break;
            }
            document.extend([&line, "\n"]);
        }
        self.words.push(document);
    }

    fn end_word(&mut self) {
        let Some(word) = self.word.take() else { return };

        if self.awaits_delimiter {
            self.awaits_delimiter = false;
            self.delimiter = Some(word);
        } else if self.is_redirect {
            // A file that is written is not read, so its name is dropped.
            self.is_redirect = false;
        } else {
            self.words.push(word);
        }
    }

    fn end_command(&mut self) {
        self.end_word();
        if !self.words.is_empty() {
            self.pipeline.push(std::mem::take(&mut self.words));
        }
    }

    fn end_pipeline(&mut self) {
        self.end_command();
        if !self.pipeline.is_empty() {
            self.pipelines.push(std::mem::take(&mut self.pipeline));
        }
    }
}

/// A word of an argv as a shell would need it.
pub(super) fn quoted(word: &str) -> String {
    if word.is_empty() || word.contains(|c: char| c.is_whitespace() || "'\"\\|&;<>()`".contains(c))
    {
        format!("'{}'", word.replace('\'', r"'\''"))
    } else {
        word.into()
    }
}

/// The commands of a script that passes them on as in `run({cmd: "ls"})`, and last the rest of it as one word.
pub(super) fn within_script(script: &str) -> Option<Vec<String>> {
    let mut commands = Vec::new();
    let mut outside = String::new();
    let mut rest = script;

    while let Some(at) = rest.find(':') {
        let (before, after) = rest.split_at(at + 1);
        outside.push_str(before);
        rest = after;

        let mut value = after.trim_start().chars();
        if ends_with_command_key(&before[..at])
            && let Some(quote @ ('"' | '\'' | '`')) = value.next()
        {
            let (command, len) = unescape(value.as_str(), quote);
            rest = &value.as_str()[len..];

            // A command that is put together, or that we misread, may print anything.
            let is_unknown = !rest.starts_with(quote) || command.contains("${");
            commands.push(command);
            if is_unknown {
                commands.push("cat file".into());
            }
        }
    }
    if commands.is_empty() || !outside.contains("({") {
        return None;
    }

    outside.push_str(rest);
    commands.push(format!("script {}", quoted(&outside)));
    Some(commands)
}

/// Whether a text ends with `cmd` or `command` as the key of an object's member, in any quoting.
fn ends_with_command_key(text: &str) -> bool {
    let text = text.trim_end().trim_end_matches(['"', '\'']);
    let Some(before_key) = text.strip_suffix("cmd").or_else(|| text.strip_suffix("command")) else {
        return false;
    };
    before_key.trim_end_matches(['"', '\'', ' ', '\n']).ends_with(['{', ','])
}
