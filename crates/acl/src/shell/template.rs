//! A command with a marker for each value, which becomes a script once each value is known to stay data.

use super::scan::{Quoting, Scan, has_reserved_char, marker, split_at_markers};
use super::{Refusal, Script, taint, variable_for};

/// A value for a command.
pub(crate) struct Argument {
    pub(crate) text: String,
    /// Whether the ACL program spells it out. Only then may it name a program, or be code.
    pub(crate) is_spelled: bool,
}

impl Argument {
    pub(crate) fn data(text: impl Into<String>) -> Self {
        Self { text: text.into(), is_spelled: false }
    }
}

#[derive(Default)]
pub(crate) struct Template {
    code: String,
    arguments: Vec<Argument>,
    has_reserved_char: bool,
    is_restricted: bool,
}

impl Template {
    /// The template for a program that may not use `exec`. It can give a `just` recipe no options.
    pub(crate) fn restricted() -> Self {
        Self { is_restricted: true, ..Self::default() }
    }

    /// The script of some code with one more word of data.
    pub(crate) fn with_word(code: &str, word: impl Into<String>) -> Result<Script, Refusal> {
        Self::with_words(code, [word.into()])
    }

    pub(crate) fn with_words(
        code: &str,
        words: impl IntoIterator<Item = String>,
    ) -> Result<Script, Refusal> {
        let mut template = Self::default();
        template.push_code(code);
        for word in words {
            template.push_word(Argument::data(word));
        }
        template.into_script()
    }

    pub(crate) fn push_code(&mut self, code: &str) {
        self.has_reserved_char |= has_reserved_char(code);
        self.code += code;
    }

    /// Adds a value to the word that the code ends in.
    pub(crate) fn push_value(&mut self, argument: Argument) {
        self.code += &marker(self.arguments.len());
        self.arguments.push(argument);
    }

    /// Adds a value as a word of its own.
    pub(crate) fn push_word(&mut self, argument: Argument) {
        self.code.truncate(self.code.trim_end().len());
        self.code.push(' ');
        self.push_value(argument);
    }

    pub(crate) fn into_script(self) -> Result<Script, Refusal> {
        if self.code.trim().is_empty() {
            return Err(Refusal::Program);
        }
        // With no value there is nothing to protect, so any syntax of the shell is allowed.
        if self.arguments.is_empty() {
            return Ok(Script::new(&self.code));
        }
        // Code with the characters of a marker could pass for a value.
        if self.has_reserved_char {
            return Err(Refusal::Syntax("it holds a Unicode noncharacter".into()));
        }

        let scan = Scan::of(&self.code)?;
        taint::check(&scan, &self.arguments, self.is_restricted)?;

        let mut code = String::new();
        for (text, index) in split_at_markers(&self.code) {
            code += text;
            let Some(index) = index else { continue };
            let quoting = scan.sites.get(&index).ok_or(Refusal::Quoting)?.quoting;
            if quoting != Quoting::Single && changes_what_follows(text) {
                return Err(Refusal::Quoting);
            }
            code += &reference(index, &self.arguments[index].text, quoting)?;
        }

        let values = self.arguments.into_iter().map(|argument| argument.text).collect();
        Ok(Script { code, values })
    }
}

/// Whether code ends in a `$` or a backslash that would take the next character with it.
fn changes_what_follows(code: &str) -> bool {
    match code.strip_suffix('$') {
        Some(before) => !ends_in_escape(before),
        None => ends_in_escape(code),
    }
}

/// Of an even number of backslashes, each is escaped or escapes the next.
fn ends_in_escape(code: &str) -> bool {
    let backslashes = code.len() - code.trim_end_matches('\\').len();
    backslashes % 2 == 1
}

/// The code that gives a value whole, in a place with this quoting.
fn reference(index: usize, value: &str, quoting: Quoting) -> Result<String, Refusal> {
    let variable = format!("${{{}}}", variable_for(index));
    match quoting {
        Quoting::None => Ok(format!("\"{variable}\"")),
        Quoting::Single => Ok(format!("'\"{variable}\"'")),
        Quoting::Double => Ok(variable),
        Quoting::Arithmetic if value.trim().parse::<i64>().is_ok() => Ok(variable),
        Quoting::Arithmetic => Err(Refusal::NotInteger),
        Quoting::LiteralDocument | Quoting::Unknown => Err(Refusal::Quoting),
    }
}
