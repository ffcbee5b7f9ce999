//! Generates docs/reference/commands.md from the command line's definitions, and fails if that page is stale.

use clap::{Arg, ArgAction, Command};

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/reference/commands.md");

const INTRODUCTION: &str = "\
# Commands and flags

<!-- Generated from the command line's definitions. CONTRIBUTING.md says how to update it. -->

`tersely COMMAND --help` prints the same text. Every command writes data to stdout and everything else to stderr, and takes `-v` for
[a log](install.md#logs).

| exit status | meaning |
| --- | --- |
| 0 | success |
| 1 | bad input, or a failure |
| 2 | a mistake in the command line |
| 3 | waiting for an agent |

";

fn page() -> String {
    let mut root = tersely::cli::definition();
    root.build();

    let mut page = format!("{INTRODUCTION}| command | what it does |\n| --- | --- |\n");
    for command in subcommands(&root) {
        let name = command.get_name();
        let about = cell(&command.get_about().unwrap().to_string());
        page += &format!("| [`{name}`](#tersely-{name}) | {about} |\n");
    }
    for command in subcommands(&root) {
        add_section(&mut page, command, 2);
    }
    page
}

fn subcommands(command: &Command) -> impl Iterator<Item = &Command> {
    command.get_subcommands().filter(|own| !own.is_hide_set() && own.get_name() != "help")
}

fn add_section(page: &mut String, command: &Command, level: usize) {
    let about = command.get_long_about().or(command.get_about()).unwrap().to_string();
    let usage = command.clone().render_usage().to_string();
    *page += &format!("\n{} {}\n\n", "#".repeat(level), command.get_bin_name().unwrap());
    *page += &format!("{}\n\n```text\n{usage}\n```\n", sentences(&about));

    let is_shown =
        |arg: &&Arg| !arg.is_hide_set() && !["help", "verbose"].contains(&arg.get_id().as_str());
    let arguments: Vec<_> = command.get_arguments().filter(is_shown).collect();
    if !arguments.is_empty() {
        *page += "\n| argument | meaning |\n| --- | --- |\n";
    }
    for arg in arguments {
        *page += &format!("| `{}` | {} |\n", spelling(arg).replace('|', "\\|"), meaning(arg));
    }

    if let Some(examples) = command.get_after_help() {
        *page += &format!("\n```text\n{examples}\n```\n");
    }
    for subcommand in subcommands(command) {
        add_section(page, subcommand, level + 1);
    }
}

fn spelling(arg: &Arg) -> String {
    match arg.get_short() {
        Some(short) => format!("-{short}, {arg}"),
        None => arg.to_string(),
    }
}

fn meaning(arg: &Arg) -> String {
    let help = arg.get_help().unwrap_or_else(|| panic!("{arg} has no help")).to_string();
    let mut parts = vec![help];
    if matches!(arg.get_action(), ArgAction::Set | ArgAction::Append) {
        parts.extend(choices(arg));
        if let [default] = arg.get_default_values() {
            parts.push(format!("Default: `{}`", default.display()));
        }
    }
    if let Some(variable) = arg.get_env() {
        parts.push(format!("Environment variable: `{}`", variable.display()));
    }
    cell(&parts.iter().map(|part| part.trim_end_matches('.')).collect::<Vec<_>>().join(". "))
}

fn choices(arg: &Arg) -> Option<String> {
    let mut choices = Vec::new();
    for value in arg.get_possible_values().iter().filter(|value| !value.is_hide_set()) {
        choices.push(match value.get_help() {
            Some(help) => format!("`{}` ({help})", value.get_name()),
            None => format!("`{}`", value.get_name()),
        });
    }
    if choices.is_empty() { None } else { Some(format!("One of {}", choices.join(", "))) }
}

fn cell(text: &str) -> String {
    sentences(text).replace('|', "\\|")
}

/// Help text as Markdown: each paragraph ends in a full stop, and `<GROUP>` is no HTML tag.
fn sentences(text: &str) -> String {
    let mut escaped = Vec::new();
    for (index, part) in text.split('`').enumerate() {
        let is_code = index % 2 == 1;
        escaped.push(if is_code {
            part.into()
        } else {
            part.replace('<', "\\<").replace('*', "\\*")
        });
    }

    let text = escaped.join("`");
    let paragraphs =
        text.split("\n\n").map(|paragraph| format!("{}.", paragraph.trim_end_matches('.')));
    paragraphs.collect::<Vec<_>>().join("\n\n")
}

#[test]
fn the_reference_has_the_commands_and_flags_of_today() {
    if std::env::var_os("INSTA_UPDATE").is_some_and(|mode| mode == "always") {
        std::fs::write(PAGE, page()).unwrap();
    }
    let stored = std::fs::read_to_string(PAGE).unwrap().replace("\r\n", "\n");
    assert!(
        stored == page(),
        "it is stale; run `INSTA_UPDATE=always cargo test --test cli reference`"
    );
}
