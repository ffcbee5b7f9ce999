//! What an install tells the model, as a marked block in the host's file of instructions.

use std::ops::Range;
use std::path::Path;

use tersely_pack::internal::lossy_text;
use tersely_system::files;
use tersely_system::splice::{Splice, spliced};

use crate::change_set::ChangeSet;
use crate::error::{Error, ErrorKind, Result};
use crate::host::Host;

const TEMPLATE: &str = include_str!("instructions.md");

/// Several hosts may read one file, so the text says in which host the agent has this name.
pub(super) fn text(host: Host, agent: &str) -> String {
    TEMPLATE.trim_end().replace("{host}", host.title()).replace("{agent}", agent)
}

/// Adds our block, or replaces the one that is there.
pub(super) fn add_block(changes: &mut ChangeSet, instructions: &str) -> Result<()> {
    let host = changes.site().host;
    let candidates = host.conventions().instruction_files(changes);
    let Some(path) = candidates.iter().find(|file| file.exists()).or(candidates.last()) else {
        return Ok(());
    };

    let content = changes.read(path)?;
    let bytes = content.as_deref().unwrap_or_default();
    let text = lossy_text(bytes);
    let old_range = find_block(path, &text, host)?;

    let old_block = old_range.clone().map(|range| &text[range]);
    let preamble = host.conventions().block_preamble(path, content.is_none(), old_block);
    let block = format!("{}\n{preamble}{instructions}\n{}", begin_mark(host), end_mark(host));

    let splice = match old_range {
        Some(range) => Splice(range, block),
        None => Splice::block(&text, &block),
    };
    changes.write(path, spliced(bytes, vec![splice]), "write the instructions")
}

/// Removes our block from every file that may have it.
pub(super) fn remove_block(changes: &mut ChangeSet) -> Result<()> {
    let host = changes.site().host;
    let mut paths = host.conventions().instruction_files(changes);
    paths.extend(host.conventions().former_instruction_files(changes.site()));

    // Two paths may lead to one file, which must be changed only once.
    let mut edited = Vec::new();
    for path in paths {
        let Some(bytes) = changes.read(&path)? else { continue };
        let text = lossy_text(&bytes);
        let Some(block) = find_block(&path, &text, host)? else { continue };

        let target = files::target(&path);
        if !edited.contains(&target) {
            let rest = spliced(&bytes, vec![Splice::without_block(&text, block)]);
            changes.write(&path, rest, "remove the instructions")?;
            edited.push(target);
        }
    }
    Ok(())
}

/// Where this host's block is in a text, with both of its marks.
fn find_block(path: &Path, text: &str, host: Host) -> Result<Option<Range<usize>>> {
    let Some(start) = text.find(&begin_mark(host)) else { return Ok(None) };

    let end_mark = end_mark(host);
    let Some(length) = text[start..].find(&end_mark) else {
        let line = text[..start].matches('\n').count() + 1;
        let message = format!("{}, line {line}: Tersely's block has no end marker", path.display());
        let hint = format!("no file was changed; put the line {end_mark} after the block");
        return Err(Error::new(ErrorKind::Malformed, message).with_hint(hint));
    };
    Ok(Some(start..start + length + end_mark.len()))
}

fn begin_mark(host: Host) -> String {
    format!("<!-- tersely install {}: begin -->", host.name())
}

fn end_mark(host: Host) -> String {
    format!("<!-- tersely install {}: end -->", host.name())
}
