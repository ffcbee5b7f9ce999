//! What an install tells the model: a block in the host's instructions, and files that are wholly ours.

use std::ops::Range;
use std::path::{Path, PathBuf};

use clap::ValueEnum;
use tersely_message::a2al::{self, Vocabulary};
use tersely_pack::internal::lossy_text;
use tersely_system::files::target;
use tersely_system::hash::short_hash;
use tersely_system::splice::{Splice, spliced};

use super::Host;
use super::draft::Draft;
use crate::error::{Error, Result};

const INSTRUCTIONS: &str = include_str!("texts/instructions.md");
const SIGNATURE: &str =
    "<!-- Written by `tersely install`, which leaves it alone once it is edited. ";
const SHARED: &str = "AGENTS.md";

/// Several hosts may read one file, so it says whose name this is.
fn instructions(host: Host, agent: &str) -> String {
    let host = host.to_possible_value().and_then(|value| value.get_help().map(ToString::to_string));
    INSTRUCTIONS.trim_end().replace("{host}", &host.unwrap_or_default()).replace("{agent}", agent)
}

/// The files that the host may read its instructions from. It reads the first that exists, or else the last.
fn instruction_files(draft: &Draft) -> Vec<PathBuf> {
    let site = &draft.site;
    let folder = if site.is_user { site.folder() } else { site.project.clone() };
    let names: Vec<String> = match site.host {
        Host::Claude if site.is_user => vec!["CLAUDE.md".into()],
        Host::Claude => ["CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.md"].map(String::from).into(),
        Host::Codex => vec!["AGENTS.override.md".into(), SHARED.into()],
        Host::Cursor => Vec::new(),
        Host::Gemini => {
            let named = |site: &super::Site| {
                let config = draft.config(&site.servers().file).ok()?;
                let names = config.get(&["context", "fileName"])?;
                let name = names.children.first().unwrap_or(names).as_text()?;
                // A cloned project must not have us write just anywhere.
                (Path::new(name).file_name()? == name).then(|| name.to_owned())
            };
            vec![named(site).or_else(|| named(&site.for_user())).unwrap_or("GEMINI.md".into())]
        }
    };
    names.iter().map(|name| folder.join(name)).collect()
}

fn marks(host: Host) -> [String; 2] {
    ["begin", "end"].map(|end| format!("<!-- tersely install {}: {end} -->", host.name()))
}

fn find_block(path: &Path, text: &str, host: Host) -> Result<Option<Range<usize>>> {
    let [begin, end] = marks(host);
    let Some(start) = text.find(&begin) else { return Ok(None) };
    let length = text[start..].find(&end).ok_or_else(|| {
        Error::new(format!(
            "{}, line {}: our block has lost its end",
            path.display(),
            text[..start].matches('\n').count() + 1
        ))
        .with_hint(format!("no file was changed; put the line {end} after the block"))
    })?;
    Ok(Some(start..start + length + end.len()))
}

pub(super) fn add_block(draft: &mut Draft, agent: &str) -> Result<()> {
    let (files, host) = (instruction_files(draft), draft.site.host);
    let Some(path) = files.iter().find(|file| file.exists()).or(files.last()) else {
        return Ok(());
    };
    let bytes = draft.read(path)?;
    let text = lossy_text(bytes.as_deref().unwrap_or_default());
    let old = find_block(path, &text, host)?;
    // Claude Code reads AGENTS.md only while there is no CLAUDE.md, so a new one must bring it in.
    let (shared, import) = (path.with_file_name(SHARED), format!("@{SHARED}\n"));
    let hides_shared =
        host == Host::Claude && bytes.is_none() && shared.exists() && target(path) != shared;
    let imports =
        hides_shared || old.clone().is_some_and(|old| text[old].contains(import.trim_end()));
    let [begin, end] = marks(host);
    let block = format!(
        "{begin}\n{}{}\n{end}",
        if imports { &import } else { "" },
        instructions(draft.site.host, agent)
    );
    let splice = old.map_or_else(|| Splice::block(&text, &block), |old| Splice(old, block.clone()));
    draft.write(
        path,
        spliced(&bytes.unwrap_or_default(), vec![splice]),
        "write the instructions".into(),
    )
}

pub(super) fn remove_block(draft: &mut Draft) -> Result<()> {
    let mut files = instruction_files(draft);
    // The setting that names the file may have changed since.
    if draft.site.host == Host::Gemini {
        let beside = files[0]
            .parent()
            .and_then(|folder| folder.read_dir().ok())
            .into_iter()
            .flatten()
            .flatten();
        files.extend(
            beside
                .map(|entry| entry.path())
                .filter(|path| path.is_file() && path.extension().is_some_and(|end| end == "md")),
        );
    }
    let mut seen = Vec::new();
    for path in files {
        let bytes = draft.read(&path)?.unwrap_or_default();
        let text = lossy_text(&bytes);
        if let Some(block) =
            find_block(&path, &text, draft.site.host)?.filter(|_| !seen.contains(&target(&path)))
        {
            draft.write(
                &path,
                spliced(&bytes, vec![Splice::without_block(&text, block)]),
                "remove the instructions".into(),
            )?;
        }
        seen.push(target(&path));
    }
    Ok(())
}

/// Each file that is wholly ours: its path, what it is, and its text.
fn own_files(draft: &Draft, agent: &str) -> Result<Vec<(PathBuf, &'static str, String)>> {
    let folder = draft.site.folder();
    let guide = a2al::prompt(&Vocabulary::new(), &[]).map_err(Error::from)?;
    Ok(match draft.site.host {
        Host::Claude => vec![
            (
                folder.join("skills/tersely/SKILL.md"),
                "the skill",
                include_str!("texts/skill.md").replace("{a2al}", &guide),
            ),
            (
                folder.join("commands/a2al.md"),
                "the command /a2al",
                include_str!("texts/a2al.md").into(),
            ),
            (
                folder.join("commands/acl.md"),
                "the command /acl",
                include_str!("texts/acl.md").into(),
            ),
        ],
        // Cursor keeps a user's rules in its settings window alone.
        Host::Cursor if !draft.site.is_user => {
            let rule = format!(
                "---\ndescription: Mail between agents, ACL and packed JSON\nalwaysApply: true\n---\n{}\n",
                instructions(draft.site.host, agent)
            );
            vec![(folder.join("rules/tersely.mdc"), "the instructions", rule)]
        }
        _ => Vec::new(),
    })
}

/// The text with a last line by which any later release can tell that nobody has edited it.
fn signed(text: &str) -> String {
    let sum = short_hash(text);
    format!("{text}{SIGNATURE}{sum} -->\n")
}

/// Writes our files for an agent, or with none removes them.
pub(super) fn set_own_files(draft: &mut Draft, agent: Option<&str>) -> Result<()> {
    for (path, what, text) in own_files(draft, agent.unwrap_or_default())? {
        let old = draft.read(&path)?.map(|bytes| lossy_text(&bytes).replace("\r\n", "\n"));
        let unsigned = old.as_deref().and_then(|old| Some(old.split_once(SIGNATURE)?.0));
        let is_untouched = old.is_none() || unsigned.map(signed) == old;
        let shown = draft.site.shown(&path);
        match agent {
            Some(_) if old == Some(signed(&text)) => {}
            Some(_) if is_untouched => {
                draft.write(&path, signed(&text).into(), format!("write {what}"))?;
            }
            None if is_untouched => draft.write(&path, Vec::new(), format!("remove {what}"))?,
            _ if unsigned.is_some() => {
                draft.notes.push(format!("{shown} has been edited, and is left as it is."));
            }
            Some(_) => draft.notes.push(format!("{shown} is your own, and is left as it is.")),
            None => {}
        }
    }
    Ok(())
}
