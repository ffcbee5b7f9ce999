//! Turns the arguments of `exec` into a script. Running and planning both use it.

use crate::shell::{Argument, Piece, Refusal, Script, Template, find_variables};
use crate::syntax::{Kind, Node};
use crate::value::Value;

fn argument(value: &Value, is_spelled: bool) -> Argument {
    // Like a shell's substitution, it drops the line break that ends a command's output.
    Argument { text: value.text().trim_end_matches(['\n', '\r']).to_owned(), is_spelled }
}

/// The script of `exec`. Of the parts of its command, only those that the program spells out are code.
///
/// Where `exec` isn't allowed, not even a spelled variable may choose what a method runs. Values and
/// variables are asked for from left to right, as the journal of a waiting run has them in that order.
pub(crate) fn script_of<E>(
    arguments: &[Node],
    allows_exec: bool,
    piped: Option<Value>,
    value: impl Fn(&Node) -> Result<Value, E>,
    variable: impl Fn(&str) -> Result<Option<Value>, E>,
) -> Result<Result<Script, Refusal>, E> {
    let Some((command, words)) = arguments.split_first() else { return Ok(Err(Refusal::Program)) };
    let parts = match &command.kind {
        Kind::Join(parts) => &parts[..],
        _ => std::slice::from_ref(command),
    };
    let Value::Written(start) = value(&parts[0])? else { return Ok(Err(Refusal::Program)) };

    let mut pieces = Piece::split(&start);
    for (index, part) in parts.iter().enumerate().skip(1) {
        match &part.kind {
            Kind::Text(code) => pieces.extend(Piece::split(code)),
            _ => pieces.push(Piece::Value(index)),
        }
    }

    let variables = find_variables(&pieces);
    for name in variables.with_operator {
        if variable(&name)?.is_some() {
            return Ok(Err(Refusal::Operator(name)));
        }
    }

    let mut template = Template::default();
    for (piece, is_open) in pieces.iter().zip(variables.is_open) {
        match *piece {
            Piece::Code(code) => template.push_code(code),
            Piece::Value(index) => template.push_value(argument(&value(&parts[index])?, false)),
            Piece::Variable { name, spelling } => {
                match if is_open { variable(name)? } else { None } {
                    Some(found) => {
                        let is_spelled = allows_exec && matches!(found, Value::Written(_));
                        template.push_value(argument(&found, is_spelled));
                    }
                    None => template.push_code(spelling),
                }
            }
        }
    }

    for word in words {
        push_words(&mut template, &value(word)?, matches!(word.kind, Kind::Text(_)));
    }
    if let Some(piped) = piped {
        push_words(&mut template, &piped, false);
    }
    Ok(template.into_script())
}

/// A list gives a word for each item.
fn push_words(template: &mut Template, value: &Value, is_spelled: bool) {
    let items = match value {
        Value::List(items) => &items[..],
        _ => std::slice::from_ref(value),
    };
    for item in items {
        template.push_word(argument(item, is_spelled));
    }
}
