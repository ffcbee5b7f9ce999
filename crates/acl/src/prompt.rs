//! Tells a person or a model what can be called.

use std::collections::BTreeSet;

use crate::names::Names;
use crate::properties::PROPERTIES;
use crate::quote::brief;
use crate::session::disabled::is_disabled;

const LANGUAGE: &str = r#"ACL describes a workflow in one line, and `tersely run 'EXPR'` runs it.

a() && b()                        in order, until one fails
a().then(b()).catch(c()).finally(d())
x := fetch("URL"); think(x.content)   variables last for the session
a() > note()                      pass a result on
if test() then a() else b()
for f in ["a", "b"] do exec("lint $f")   values reach commands as data, never as code
"words in quotes"                 a task for an agent
ann.research("x") > bob.write()   tasks for the agents ann and bob on the bus

When a step needs judgement and you are the agent, the run stops with exit 3 and prints the task and an id.
Do the task, and then go on with `tersely resume ID --ok|--fail [--result TEXT]`. No finished step is repeated."#;

pub(crate) fn prompt(names: &Names, disabled: &BTreeSet<String>) -> String {
    format!("{LANGUAGE}\n\n{}", listing(names, disabled))
}

/// The text of `ACL.list()`.
pub(crate) fn listing(names: &Names, disabled: &BTreeSet<String>) -> String {
    let mut text = String::from("Built in:");
    for builtin in names.builtins() {
        let signature = format!("{}({})", builtin.name, builtin.parameters.join(", "));
        text += &entry(&signature, builtin.summary, is_disabled(disabled, builtin.name));
    }
    text += &format!("\n  {}", PROPERTIES.join(", "));

    text += "\nThis project's:";
    for method in names.methods.values() {
        let summary = method
            .command_before_parameters()
            .or(method.description.as_deref())
            .unwrap_or(method.action.text());
        text += &entry(&method.signature(), summary, is_disabled(disabled, &method.name));
    }
    for (name, value) in &names.objects {
        text += &format!("\n  {name} = {}", brief(value.text(), 100));
    }
    if names.methods.is_empty() && names.objects.is_empty() {
        text += "\n  none yet; ACL.init() finds them in the build files";
    }
    text
}

fn entry(signature: &str, summary: &str, is_disabled: bool) -> String {
    let summary = if is_disabled { "disabled" } else { summary };
    format!("\n  {signature}  {}", brief(summary, 100))
}
