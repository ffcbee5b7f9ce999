//! Builds a shell command in which data stays data.
//!
//! A value never enters the script. It travels in an environment variable that the script names.
//!
//! | module | does |
//! | --- | --- |
//! | `variables` | Finds the `$name`s of a command, and says which of them the shell leaves to ACL. |
//! | `template` | Holds the command with a marker for each value, and writes the script. |
//! | `scan` | Parses a template with a shell grammar, and lists its markers, commands and assignments. |
//! | `flow` | Follows values through the shell's own variables, pipes and substitutions. |
//! | `programs` | Says which words of a command are run as code. |

mod flow;
mod programs;
mod refusal;
mod scan;
mod template;
mod variables;

use serde::{Deserialize, Serialize};

pub(crate) use self::refusal::Refusal;
pub(crate) use self::template::{Argument, Template};
pub(crate) use self::variables::{Piece, find_variables};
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

impl Script {
    /// A command with no values.
    pub(crate) fn new(code: &str) -> Self {
        Self { code: code.into(), values: Vec::new() }
    }

    pub(crate) fn environment(&self) -> impl Iterator<Item = (String, &str)> {
        self.values.iter().enumerate().map(|(index, value)| (variable_for(index), value.as_str()))
    }

    /// As a person would type it.
    pub(crate) fn shown(&self) -> String {
        let mut code = self.code.clone();
        for (variable, value) in self.environment() {
            let short = crate::problem::brief(value, 200);
            let quoted = if is_plain(value) {
                short.clone()
            } else {
                format!("'{}'", short.replace('\'', r"'\''"))
            };
            code = code.replace(&format!("\"${{{variable}}}\""), &quoted);
            code = code.replace(&format!("${{{variable}}}"), &short);
        }
        code
    }
}
