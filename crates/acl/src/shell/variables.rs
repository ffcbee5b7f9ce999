//! Finds the variables that a command names, and says which of them may be ACL's.

use super::scan::{Quoting, Scan, marker};
use crate::syntax::is_name_char;

/// A part of a command.
pub(crate) enum Piece<'c> {
    Code(&'c str),
    /// `$name` or `${name.property}`, and how it is spelled.
    Variable {
        name: &'c str,
        spelling: &'c str,
    },
    /// A value that is joined to the code with `+`, by its place among the parts.
    Value(usize),
}

impl<'c> Piece<'c> {
    pub(crate) fn split(code: &'c str) -> Vec<Self> {
        let mut pieces = Vec::new();
        let mut start = 0;
        let mut chars = code.char_indices().peekable();
        while let Some((at, c)) = chars.next() {
            // Neither `\$x` nor `$$x` names `x`.
            if c == '\\' || (c == '$' && chars.peek().is_some_and(|next| next.1 == '$')) {
                chars.next();
            } else if let Some((name, spelling)) = variable_at(&code[at..]) {
                pieces.push(Self::Code(&code[start..at]));
                pieces.push(Self::Variable { name, spelling });
                start = at + spelling.len();
            }
        }
        pieces.push(Self::Code(&code[start..]));
        pieces
    }
}

/// The name and the spelling of the variable that a text begins with.
fn variable_at(text: &str) -> Option<(&str, &str)> {
    let rest = text.strip_prefix('$')?;
    let Some(braced) = rest.strip_prefix('{') else {
        let length = rest.find(|c| !is_name_char(c)).unwrap_or(rest.len());
        return (length > 0).then(|| (&rest[..length], &text[..=length]));
    };

    // A property may have a `-`, but in `${name-default}` that is the shell's operator.
    let length = braced.find(|c| !is_name_char(c) && c != '.' && c != '-')?;
    let name = &braced[..length];
    let variable = name.split('.').next()?;
    let is_name =
        braced[length..].starts_with('}') && !variable.is_empty() && !variable.contains('-');
    is_name.then(|| (name, &text[..length + 3]))
}

/// What the shell's grammar says of the variables in a command.
pub(crate) struct Variables {
    /// For each piece, whether it is a variable that gets ACL's value, if ACL has one.
    pub(crate) is_open: Vec<bool>,
    /// The variables with an operator, as in `${name%.c}`, that the command doesn't set itself.
    pub(crate) with_operator: Vec<String>,
}

pub(crate) fn find_variables(pieces: &[Piece]) -> Variables {
    let mut code = String::new();
    for (index, piece) in pieces.iter().enumerate() {
        match piece {
            Piece::Code(text) => code += text,
            Piece::Variable { .. } | Piece::Value(_) => code += &marker(index),
        }
    }

    let is_variable: Vec<_> =
        pieces.iter().map(|piece| matches!(piece, Piece::Variable { .. })).collect();
    let needs_scan = is_variable.contains(&true) || code.contains("${");
    let Some(Ok(scan)) = needs_scan.then(|| Scan::of(&code)) else {
        // A command that can't be parsed is refused later if it gets a value, and else is the shell's matter.
        return Variables { is_open: is_variable, with_operator: Vec::new() };
    };

    let is_open = pieces.iter().enumerate().map(|(index, piece)| is_open(piece, index, &scan));
    Variables { is_open: is_open.collect(), with_operator: scan.with_operator.clone() }
}

fn is_open(piece: &Piece, index: usize, scan: &Scan) -> bool {
    let Piece::Variable { name, spelling } = piece else { return false };
    // It has no place if it is in a comment.
    let Some(place) = scan.places.get(&index) else { return false };

    let is_literal = matches!(place.quoting, Quoting::Single | Quoting::LiteralDocument);
    let is_braced = spelling.starts_with("${");
    (is_braced || !is_literal) && !scan.is_set_before(name, place)
}
