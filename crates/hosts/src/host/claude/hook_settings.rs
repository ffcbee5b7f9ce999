//! The settings that have Claude Code run `tersely hook`.
//!
//! `hooks.EVENT` is a list of groups, and each group has a list `hooks` of its own.

use super::hook_protocol::MAX_WATCH;
use super::settings_file;
use crate::change_set::ChangeSet;
use crate::config::{Config, quoted};
use crate::entry::{INSTALLED_FLAG, Identity, is_missing};
use crate::error::Result;

/// The events at which a working agent is told of mail.
const TELLING_EVENTS: [&str; 3] = ["SessionStart", "UserPromptSubmit", "PostToolUse"];
/// The event at which the agent becomes idle, and a hook begins to wait for mail.
const WAKING_EVENT: &str = "Stop";
/// The event at which the agent is warned of a reservation, and the tools that it is for.
const WARNING_EVENT: &str = "PreToolUse";
const EDITING_TOOLS: &str = "Edit|Write|MultiEdit|NotebookEdit";

/// One of our hooks, by its place in an event's settings.
struct InstalledHook {
    group_index: String,
    hook_index: String,
    command: String,
}

pub(super) fn add(changes: &mut ChangeSet, identity: &Identity) -> Result<()> {
    let mut config = changes.config(&settings_file(changes.site()))?;
    let program = shell_word(&identity.program);
    let agent = shell_word(&identity.agent);
    let tell = format!("{program} hook {INSTALLED_FLAG} --as {agent}");

    for event in TELLING_EVENTS.into_iter().chain([WARNING_EVENT]) {
        set_hook(changes, &mut config, identity, event, &tell, r#""timeout": 10"#)?;
    }

    // The extra minute lets the hook end by itself before Claude Code ends it.
    let timeout = MAX_WATCH.as_secs() + 60;
    let options = format!(r#""async": true, "asyncRewake": true, "timeout": {timeout}"#);
    set_hook(changes, &mut config, identity, WAKING_EVENT, &format!("{tell} --wake"), &options)?;

    changes.save(config, "add the hooks that tell of mail and reservations")
}

/// Adds our hook for an event, or brings the one that is there up to date.
fn set_hook(
    changes: &mut ChangeSet,
    config: &mut Config,
    identity: &Identity,
    event: &str,
    command: &str,
    options: &str,
) -> Result<()> {
    let Some(old) = find_hook(config, event) else {
        let command = quoted(command);
        let hooks = format!(r#"[{{ "type": "command", "command": {command}, {options} }}]"#);
        changes.record_empty_containers(config, &["hooks", event]);
        let mut members = vec![("hooks", hooks)];
        if event == WARNING_EVENT {
            members.insert(0, ("matcher", quoted(EDITING_TOOLS)));
        }
        return config.add_table(&["hooks", event], None, &members);
    };

    let updated = updated_command(&old.command, identity).unwrap_or_else(|| command.into());
    if updated != old.command {
        let keys = ["hooks", event, &old.group_index, "hooks", &old.hook_index, "command"];
        config.replace(&keys, &quoted(&updated))?;
    }
    Ok(())
}

pub(super) fn remove(changes: &mut ChangeSet) -> Result<()> {
    let mut config = changes.config(&settings_file(changes.site()))?;

    // The user may have moved our hook to any event. What was added last is removed first.
    for event in config.child_keys(&["hooks"]).iter().rev() {
        while let Some(hook) = find_hook(&config, event) {
            let group = hook.group_index.as_str();
            if config.children(&["hooks", event, group, "hooks"]).len() == 1 {
                config.remove(&["hooks", event, group])?;
            } else {
                config.remove(&["hooks", event, group, "hooks", &hook.hook_index])?;
            }
            changes.remove_empty_containers(&mut config, &["hooks", event])?;
        }
    }
    changes.save(config, "remove the hooks")
}

/// Our first hook for an event.
fn find_hook(config: &Config, event: &str) -> Option<InstalledHook> {
    for group in config.children(&["hooks", event]) {
        for hook in group.children_of("hooks") {
            if let Some(command) = hook.text("command")
                && command.contains(&subcommand())
            {
                return Some(InstalledHook {
                    group_index: group.key.clone(),
                    hook_index: hook.key.clone(),
                    command: command.into(),
                });
            }
        }
    }
    None
}

/// What follows the program in a command that `install` wrote.
fn subcommand() -> String {
    format!(" hook {INSTALLED_FLAG} ")
}

/// Our command with the new agent, and with the new program if its own is missing.
///
/// All else is the user's, and stays. None if the command no longer names an agent.
fn updated_command(command: &str, identity: &Identity) -> Option<String> {
    let subcommand = subcommand();
    let (old_program, flags) = command.split_once(&subcommand)?;
    let (flags_before, from_agent) = flags.split_once("--as ")?;
    let flags_after = &from_agent[from_agent.find(' ').unwrap_or(from_agent.len())..];

    // More than one word, as in `nice $HOME/bin/tersely`, is the user's own way to start us.
    let unquoted = old_program.trim_matches('\'').replace(r"'\''", "'");
    let is_one_word = shell_word(&unquoted) == old_program;
    let program = if is_one_word && is_missing(&unquoted) {
        shell_word(&identity.program)
    } else {
        old_program.into()
    };

    let agent = shell_word(&identity.agent);
    Some(format!("{program}{subcommand}{flags_before}--as {agent}{flags_after}"))
}

/// Quotes a text, if it needs that to stay one word in a shell command.
fn shell_word(text: &str) -> String {
    if text.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)) {
        text.into()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
