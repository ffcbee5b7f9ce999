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
    /// A value that is joined to the code with `+`, by its index among the parts.
    Value(usize),
}

impl<'c> Piece<'c> {
    pub(crate) fn split(code: &'c str) -> Vec<Self> {
        let mut pieces = Vec::new();
        let mut start = 0;
        let mut chars = code.char_indices().peekable();
        while let Some((at, c)) = chars.next() {
            // Neither `\$x` nor `$$x` names `x`.
            if c == '\\' || (c == '$' && chars.peek().is_some_and(|&(_, next)| next == '$')) {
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
        if length == 0 {
            return None;
        }
        return Some((&rest[..length], &text[..=length]));
    };

    // A property may have a `-`, but in `${name-default}` that is the shell's operator.
    let length = braced.find(|c| !is_name_char(c) && c != '.' && c != '-')?;
    let name = &braced[..length];
    let variable = name.split('.').next()?;
    let is_name =
        braced[length..].starts_with('}') && !variable.is_empty() && !variable.contains('-');
    if is_name { Some((name, &text[..length + "${}".len()])) } else { None }
}

/// What the shell's grammar says of the variables in a command.
pub(crate) struct VariableUses {
    /// For each piece, whether it is a variable that gets ACL's value, if ACL has one.
    pub(crate) is_substituted: Vec<bool>,
    /// The variables with an operator, as in `${name%.c}`, that the command doesn't set itself.
    pub(crate) with_operator: Vec<String>,
}

pub(crate) fn find_variables(pieces: &[Piece]) -> VariableUses {
    let mut code = String::new();
    for (index, piece) in pieces.iter().enumerate() {
        match piece {
            Piece::Code(text) => code += text,
            Piece::Variable { .. } | Piece::Value(_) => code += &marker(index),
        }
    }

    let is_variable: Vec<_> =
        pieces.iter().map(|piece| matches!(piece, Piece::Variable { .. })).collect();
    if !is_variable.contains(&true) && !code.contains("${") {
        return VariableUses { is_substituted: is_variable, with_operator: Vec::new() };
    }
    let Ok(scan) = Scan::of(&code) else {
        // A command that can't be parsed is refused later if it gets a value. Otherwise the shell judges it.
        return VariableUses { is_substituted: is_variable, with_operator: Vec::new() };
    };

    let is_substituted = pieces
        .iter()
        .enumerate()
        .map(|(index, piece)| is_substituted(piece, index, &scan))
        .collect();
    VariableUses { is_substituted, with_operator: scan.with_operator }
}

fn is_substituted(piece: &Piece, index: usize, scan: &Scan) -> bool {
    let Piece::Variable { name, spelling } = piece else { return false };
    // A variable in a comment has no site.
    let Some(site) = scan.sites.get(&index) else { return false };

    // Where the shell expands nothing, `$1` may be awk's, so only `${name}` is ACL's.
    let is_literal = matches!(site.quoting, Quoting::Single | Quoting::LiteralDocument);
    let is_braced = spelling.starts_with("${");
    (is_braced || !is_literal) && !scan.is_set_before(name, site)
}
