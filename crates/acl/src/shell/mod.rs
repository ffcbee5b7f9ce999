//! Builds a shell command in which data stays data.
//!
//! A value never enters the script. It travels in an environment variable that the script names.
//!
//! | module | does |
//! | --- | --- |
//! | `variables` | Finds the `$name`s of a command, and says which of them the shell leaves to ACL. |
//! | `template` | Holds the command with a marker for each value, and writes the script. |
//! | `scan` | Parses a template with a shell grammar, and lists its markers, commands and assignments. |
//! | `taint` | Follows values through the shell's own variables, pipes and substitutions. |
//! | `programs` | Says which words of a command are run as code. |

mod programs;
mod refusal;
mod scan;
mod taint;
mod template;
mod variables;

use serde::{Deserialize, Serialize};

pub(crate) use self::refusal::Refusal;
pub(crate) use self::template::{Argument, Template};
pub(crate) use self::variables::{Piece, find_variables};
use crate::quote::brief;
use crate::syntax::is_name_char;

/// A command that is ready to run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Script {
    pub(crate) code: String,
    values: Vec<String>,
}

/// The environment variable of a script's value.
fn variable_for(index: usize) -> String {
    format!("TERSELY_ARG_{}", index + 1)
}

/// Whether a shell reads a text as one word, and as itself.
fn is_plain(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| is_name_char(c) || "-./:=@,+".contains(c))
}

/// Whether a shell can run nothing in a text, however it is quoted.
pub(crate) fn is_plain_words(text: &str) -> bool {
    text.split([' ', '*']).all(|word| word.is_empty() || is_plain(word))
}

impl Script {
    /// A command with no values.
    pub(crate) fn new(code: &str) -> Self {
        Self { code: code.into(), values: Vec::new() }
    }

    pub(crate) fn environment(&self) -> impl Iterator<Item = (String, &str)> {
        self.values.iter().enumerate().map(|(index, value)| (variable_for(index), value.as_str()))
    }

    /// The command with its values in place, as a person would type it. It is only for showing.
    pub(crate) fn display(&self) -> String {
        let mut code = self.code.clone();
        for (variable, value) in self.environment() {
            let short = brief(value, 200);
            let quoted = if is_plain(value) {
                short.clone()
            } else {
                format!("'{}'", short.replace('\'', r"'\''"))
            };
            // Outside quotes the script has `"${…}"`, and within double quotes `${…}`.
            code = code.replace(&format!("\"${{{variable}}}\""), &quoted);
            code = code.replace(&format!("${{{variable}}}"), &short);
        }
        code
    }
}
