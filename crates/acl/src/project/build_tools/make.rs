//! Reads a Makefile.

use super::{Recipe, Target, commands_in, is_in_body};
use crate::syntax::is_name_char;

pub(super) fn targets(makefile: &str) -> Vec<Target> {
    let joined = makefile.replace("\\\n", " ");
    let mut names = Vec::new();
    let mut phony = Vec::new();
    let mut is_in_macro = false;
    for line in joined.lines() {
        if line.starts_with("define ") {
            is_in_macro = true;
        } else if line.starts_with("endef") {
            is_in_macro = false;
        }
        if is_in_macro || line.starts_with(['\t', '#']) {
            continue;
        }

        // An assignment may have a colon too, as in `a = b:c`, `a := b` and `target: a = b`.
        let Some((head, rest)) = line.split_once(':') else { continue };
        let sets_variable = rest.split([';', '#']).next().is_some_and(|rest| rest.contains('='));
        if head.contains(['=', '$', '(', '#']) || sets_variable {
            continue;
        }
        names.extend(head.split_whitespace());
        if head.trim() == ".PHONY" {
            phony.extend(rest.split_whitespace());
        }
    }

    // A target that looks like a file or a pattern is no task, unless it is declared phony.
    names.retain(|name| phony.contains(name) || !name.contains(['.', '/', '%', '\\', '&']));
    names.into_iter().map(|name| Target::new(name, format!("make {name}"))).collect()
}

pub(super) fn recipe(makefile: &str, name: &str) -> Option<Recipe> {
    let joined = makefile.replace("\\\n", " ");
    let mut rest = joined.lines();
    let heading = rest.find_map(|line| line.strip_prefix(name)?.trim_start().strip_prefix(':'))?;

    // A command may follow the prerequisites on their line.
    let heading = heading.split('#').next()?;
    let (prerequisites, inline) = heading.split_once(';').unwrap_or((heading, ""));
    let lines = commands_in(
        [inline]
            .into_iter()
            .chain(rest.take_while(|line| is_in_body(line) || is_conditional(line))),
    );

    let variable = lines.iter().find_map(|line| variable_for_arguments(line, &joined));
    let has_settings = joined.lines().any(|line| {
        ["export", "include ", "-include ", "SHELL"].iter().any(|start| line.starts_with(start))
    });
    let is_plain = lines.len() == 1
        && !has_settings
        && !lines[0].contains('$')
        && !prerequisites.contains(['$', '=', '|', ':']);

    Some(Recipe {
        prerequisites: prerequisites.split_whitespace().map(String::from).collect(),
        argument_prefix: variable.map(|name| format!("{name}=")),
        is_plain,
        lines,
    })
}

fn is_conditional(line: &str) -> bool {
    ["ifeq", "ifneq", "ifdef", "ifndef", "else", "endif"].iter().any(|word| line.starts_with(word))
}

/// The variable that ends a command, as in `pytest $(ARGS)`, if the Makefile leaves it for its user to set.
fn variable_for_arguments<'l>(line: &'l str, makefile: &str) -> Option<&'l str> {
    let (command, last) = line.rsplit_once(" $")?;
    // In `CI=1 $(TOOL)` and `cd web && $(TOOL)`, the variable is the program.
    if command.split(' ').all(|word| word.contains('=')) || command.ends_with(['&', ';', '|']) {
        return None;
    }
    let name = last.strip_prefix(['(', '{'])?.strip_suffix([')', '}'])?;
    let has_value = makefile.lines().any(|line| {
        let Some((variable, value)) = line.split_once('=') else { return false };
        variable.trim_end_matches([' ', ':', '?', '+']) == name && !value.trim().is_empty()
    });
    if has_value || !name.chars().all(is_name_char) { None } else { Some(name) }
}
