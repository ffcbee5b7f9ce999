//! Claude Code's hooks, which tell an agent of its mail and wake it.

use std::path::PathBuf;

use super::Site;
use super::config::{Config, Node, quoted};
use super::draft::Draft;
use super::entry::{Identity, MARK, is_missing};
use crate::error::Result;

const TELLING: [&str; 3] = ["SessionStart", "UserPromptSubmit", "PostToolUse"];
const WAKING: &str = "Stop";
/// How long an idle agent can be woken.
pub const LONGEST_WATCH: u64 = 24 * 3600;

pub fn file(site: &Site) -> PathBuf {
    site.folder().join("settings.json")
}

/// A word that stays one word in a shell command.
fn for_shell(word: &str) -> String {
    match word.chars().all(|c| c.is_ascii_alphanumeric() || "/._-".contains(c)) {
        true => word.into(),
        false => format!("'{}'", word.replace('\'', r"'\''")),
    }
}

fn is_ours(hook: &Node) -> bool {
    hook.text("command").is_some_and(|command| command.contains(&format!(" hook {MARK} ")))
}

/// The keys of our first hook for an event, and its command.
fn find(config: &Config, event: &str) -> Option<([String; 2], String)> {
    config.get(&["hooks", event])?.children.iter().find_map(|group| {
        let hook = group.get(&["hooks"])?.children.iter().find(|hook| is_ours(hook))?;
        Some(([group.key.clone(), hook.key.clone()], hook.text("command")?.into()))
    })
}

/// Our command with this agent, and with this program if its own is missing. All else is the user's, and stays.
fn updated(command: &str, program: &str, agent: &str) -> Option<String> {
    let middle = format!(" hook {MARK} ");
    let (start, flags) = command.split_once(&middle)?;
    let (before, rest) = flags.split_once("--as ")?;
    let after = &rest[rest.find(' ').unwrap_or(rest.len())..];

    let unquoted = start.trim_matches('\'').replace(r"'\''", "'");
    let is_one_word = for_shell(&unquoted) == start;
    let start =
        if is_one_word && is_missing(&unquoted) { for_shell(program) } else { start.into() };
    Some(format!("{start}{middle}{before}--as {}{after}", for_shell(agent)))
}

pub(super) fn add(draft: &mut Draft, Identity { program, agent }: &Identity) -> Result<()> {
    let mut config = draft.config(&file(&draft.site))?;
    for event in TELLING.into_iter().chain([WAKING]) {
        let (flag, settings) = match event {
            WAKING => (
                " --wake",
                format!(
                    "\"async\": true, \"asyncRewake\": true, \"timeout\": {}",
                    LONGEST_WATCH + 60
                ),
            ),
            _ => ("", "\"timeout\": 10".into()),
        };
        let command = format!("{} hook {MARK} --as {}{flag}", for_shell(program), for_shell(agent));
        match find(&config, event) {
            Some(([group, hook], old)) => {
                let new = updated(&old, program, agent).unwrap_or(command);
                if new != old {
                    let keys = ["hooks", event, &group, "hooks", &hook, "command"];
                    config.replace(&keys, &quoted(&new))?;
                }
            }
            None => {
                let hooks = format!(
                    "[{{ \"type\": \"command\", \"command\": {}, {settings} }}]",
                    quoted(&command)
                );
                draft.will_fill(&config, &["hooks", event]);
                config.add_table(&["hooks", event], None, &[("hooks", hooks)])?;
            }
        }
    }
    draft.save(config, "add the hooks that tell of mail".into())
}

pub(super) fn remove(draft: &mut Draft) -> Result<()> {
    let mut config = draft.config(&file(&draft.site))?;
    let events: Vec<_> = config
        .get(&["hooks"])
        .iter()
        .flat_map(|hooks| &hooks.children)
        .map(|event| event.key.clone())
        .collect();
    for event in events.iter().rev() {
        while let Some(([group, hook], _)) = find(&config, event) {
            let keys = ["hooks", event, &group, "hooks", &hook];
            let is_alone = config.get(&keys[..4]).is_some_and(|hooks| hooks.children.len() == 1);
            config.remove(if is_alone { &keys[..3] } else { &keys })?;
            draft.prune(&mut config, &keys[..2])?;
        }
    }
    draft.save(config, "remove the hooks".into())
}
