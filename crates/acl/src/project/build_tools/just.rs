//! Reads a justfile.

use super::{Recipe, Target, commands_in, is_in_body};
use crate::shell::{Argument, Template};
use crate::syntax::is_name_char;

struct Definition<'j> {
    name: &'j str,
    /// As ACL writes them: an optional one ends in `?`.
    parameters: Vec<String>,
    dependencies: &'j str,
    lines: Vec<String>,
    is_private: bool,
    has_attribute: bool,
}

fn definitions(justfile: &str) -> Vec<Definition<'_>> {
    let lines: Vec<_> = justfile.lines().collect();
    let mut found = Vec::new();
    // Attributes, such as `[private]`, stand on the lines before their recipe.
    let mut attributes = String::new();

    for (index, line) in lines.iter().enumerate() {
        if is_in_body(line) {
            continue;
        }
        if line.starts_with('[') {
            attributes += line;
            continue;
        }
        let attributes = std::mem::take(&mut attributes);

        let Some((words, dependencies)) = split_heading(line) else { continue };
        let Some((name, parameters)) = words.split_first() else { continue };
        let name = name.trim_start_matches('@');
        if dependencies.starts_with('=') || matches!(name, "import" | "mod" | "set") {
            continue;
        }

        found.push(Definition {
            name,
            parameters: parameters.iter().map(|word| parameter_of(word)).collect(),
            dependencies: dependencies.split('#').next().unwrap_or(""),
            lines: commands_in(
                lines[index + 1..].iter().copied().take_while(|line| is_in_body(line)),
            ),
            is_private: attributes.contains("private") || name.starts_with('_'),
            has_attribute: !attributes.is_empty(),
        });
    }
    found
}

/// The words before a heading's colon, and the text after it. A default may hold spaces and colons.
fn split_heading(line: &str) -> Option<(Vec<&str>, &str)> {
    let mut words = Vec::new();
    let mut start = 0;
    let mut closers = Vec::new();
    for (at, c) in line.char_indices() {
        let is_quoted = closers.last().is_some_and(|closer| *closer != ')');
        match c {
            _ if closers.last() == Some(&c) => _ = closers.pop(),
            '\'' | '"' | '`' if !is_quoted => closers.push(c),
            '(' if !is_quoted => closers.push(')'),
            ' ' | ':' if closers.is_empty() => {
                words.extend(Some(&line[start..at]).filter(|word| !word.is_empty()));
                start = at + 1;
                if c == ':' {
                    return Some((words, &line[start..]));
                }
            }
            _ => {}
        }
    }
    None
}

/// `port?` for `port='80'`, and `files?` for `*files`.
fn parameter_of(word: &str) -> String {
    let name = word.split('=').next().unwrap_or(word).trim_start_matches(['*', '+', '$']);
    let is_optional = word.starts_with('*') || word.contains('=');
    format!("{name}{}", if is_optional { "?" } else { "" })
}

impl Definition<'_> {
    /// Whether its arguments are sure to be data for its commands, and can't choose a program.
    fn takes_data(&self) -> bool {
        let are_names = self.parameters.iter().all(|name| {
            name.starts_with(is_name_char)
                && name.trim_end_matches('?').chars().all(|c| is_name_char(c) || c == '-')
        });
        // What another recipe or another language does with an argument isn't followed.
        let is_opaque = self.dependencies.contains('(')
            || self.lines.iter().any(|line| line.contains("just ") && line.contains("{{"))
            || self
                .lines
                .first()
                .is_some_and(|line| line.starts_with("#!") && !line.contains("sh"));
        are_names && !is_opaque && self.as_template().into_script().is_ok()
    }

    /// Whether it has one parameter, which is the last word of a command, as in `pytest {{args}}`.
    fn ends_a_line_in_its_parameter(&self) -> bool {
        let [parameter] = &self.parameters[..] else { return false };
        let endings = [format!(" {{{{{}}}}}", parameter.trim_end_matches('?')), " \"$@\"".into()];
        self.lines.iter().any(|line| {
            let line = line.replace("{{ ", "{{").replace(" }}", "}}");
            endings.iter().any(|ending| line.ends_with(ending))
        })
    }

    /// The recipe as shell code, with a value wherever an argument may reach it.
    fn as_template(&self) -> Template {
        let names: Vec<_> = self.parameters.iter().map(|name| name.trim_end_matches('?')).collect();
        let mut template = Template::default();
        // A parameter may be exported as a variable.
        for name in names.iter().filter(|name| !name.contains('-')) {
            template.push_code(&format!("{name}="));
            template.push_value(Argument::data("x"));
            template.push_code("\n");
        }

        let body = self.lines.join("\n");
        let mut pieces = body.split("{{");
        template.push_code(pieces.next().unwrap_or(""));
        for piece in pieces {
            let (expression, code) = piece.split_once("}}").unwrap_or(("", piece));
            let mut words = expression.split(|c| !is_name_char(c) && c != '-');
            if words.any(|word| names.contains(&word)) {
                // just doesn't quote it, so an argument with a space is two words.
                template.push_value(Argument::data("x"));
                template.push_word(Argument::data("x"));
            } else {
                template.push_code("constant");
            }
            template.push_code(code);
        }
        template
    }
}

pub(super) fn targets(justfile: &str, remarks: &mut Vec<String>) -> Vec<Target> {
    let mut targets = Vec::new();
    for definition in definitions(justfile).into_iter().filter(|found| !found.is_private) {
        let name = definition.name;
        let mut target = Target::new(name, format!("just {name}"));

        if definition.parameters.is_empty() || definition.takes_data() {
            target.parameters = definition.parameters;
        } else if definition.parameters.iter().all(|name| name.ends_with('?')) {
            remarks
                .push(format!("the recipe `{name}` gets no arguments, as it may run them as code"));
        } else {
            remarks.push(format!(
                "the recipe `{name}` is left out, as it may run its arguments as code"
            ));
            continue;
        }
        targets.push(target);
    }
    targets
}

pub(super) fn recipe(justfile: &str, name: &str) -> Option<Recipe> {
    let definition = definitions(justfile).into_iter().find(|found| found.name == name)?;
    let takes_arguments = definition.ends_a_line_in_its_parameter() && definition.takes_data();

    let has_settings =
        justfile.lines().any(|line| line.starts_with("set ") || line.starts_with("export "));
    let is_plain = definition.lines.len() == 1
        && !has_settings
        && !definition.has_attribute
        && !definition.lines[0].contains("{{")
        && !definition.dependencies.contains(['(', '&']);

    Some(Recipe {
        prerequisites: definition.dependencies.split_whitespace().map(String::from).collect(),
        argument_prefix: if takes_arguments { Some(String::new()) } else { None },
        is_plain,
        lines: definition.lines,
    })
}
