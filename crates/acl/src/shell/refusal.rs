//! Why a command with values is not run.

use crate::problem::Problem;
use crate::quote::quoted;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Refusal {
    /// A value would name the program, or be the whole command.
    Program,
    /// This program would run a value as code.
    Code(String),
    /// This program hands its arguments to another shell, and a value is not one plain word.
    NotPlain(String),
    /// A value in `$((…))` is no whole number.
    NotInteger,
    /// A value stands where no quoting is sure to keep it whole.
    Quoting,
    /// The shell would apply an operator to this variable, which only ACL has.
    Operator(String),
    /// The command can't be parsed, for this reason.
    Syntax(String),
}

impl Refusal {
    /// Whether the same command could run with another value.
    pub(crate) fn depends_on_value(&self) -> bool {
        matches!(self, Self::NotPlain(_) | Self::NotInteger)
    }
}

impl From<Refusal> for Problem {
    fn from(refusal: Refusal) -> Self {
        let (message, hint) = match refusal {
            Refusal::Program => (
                "this would run data as a command".into(),
                r#"a command must be spelled out in the program; pass data to it as exec("tool", value) or exec("tool $name")"#,
            ),
            Refusal::Code(program) => (
                format!("{} would run data as code", quoted(&program)),
                r#"spell the code out, and pass the value after it, as in exec("sh -c 'tool \"$1\"' sh", value)"#,
            ),
            Refusal::NotPlain(program) => (
                format!(
                    "{} would hand a value with special characters to another shell",
                    quoted(&program)
                ),
                r#"use only letters, digits and `_-./:=@,+`, or send the value on stdin, as in exec("printf %s $name | ssh host tool")"#,
            ),
            Refusal::NotInteger => (
                "a value in `$((…))` is not a whole number".into(),
                "the shell would evaluate any other text as an expression",
            ),
            Refusal::Quoting => (
                "a value is used where the shell could change or run it".into(),
                "put it in a word of its own, and not in a comment, `${…}`, `$'…'`, a quoted here-document, or after `$` or a backslash",
            ),
            Refusal::Operator(name) => (
                format!(
                    "the shell can't apply `${{…}}` to {}, which is a variable of ACL",
                    quoted(&name)
                ),
                "give it to the shell first, as in `file=$name; echo ${file%.c}`",
            ),
            Refusal::Syntax(cause) => (
                format!("a command with values must be POSIX shell: {cause}"),
                "fix it, or move it to a script that takes the values as arguments",
            ),
        };
        Self::new("data-as-command", message, hint)
    }
}
