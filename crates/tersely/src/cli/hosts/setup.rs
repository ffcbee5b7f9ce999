//! All that an install is made of, added or removed.

use super::draft::Draft;
use super::entry::{self, Identity};
use super::{Host, hooks, prose, wrapping};
use crate::cli::failure::Result;
use crate::cli::output;

/// Servers that were wrapped before stay so, and get the program if theirs is missing.
pub(crate) fn install(draft: &mut Draft, identity: &Identity, wrap: &[String]) -> Result<()> {
    entry::add(draft, identity)?;
    for name in [&wrapping::wrapped(draft)?, wrap].concat() {
        wrapping::wrap(draft, &name, &identity.program)?;
    }
    prose::add_block(draft, &identity.agent)?;
    prose::set_own_files(draft, Some(&identity.agent))?;
    if draft.site.host == Host::Claude {
        hooks::add(draft, identity)?;
    }
    Ok(())
}

pub(crate) fn uninstall(draft: &mut Draft) -> Result<()> {
    if draft.site.host == Host::Claude {
        hooks::remove(draft)?;
    }
    prose::set_own_files(draft, None)?;
    prose::remove_block(draft)?;
    wrapping::unwrap_all(draft)?;
    entry::remove(draft)
}

/// Applies a draft unless this is a dry run, and tells of it. Says whether any file changed.
pub(crate) fn carry_out(draft: &Draft, is_install: bool, is_dry_run: bool) -> Result<bool> {
    if !is_dry_run {
        draft.apply(is_install)?;
    }
    let changes = draft.changes();
    changes.iter().try_for_each(|change| output::data(change))?;
    draft.notes.iter().for_each(|note| output::note(note));
    if is_dry_run && !changes.is_empty() {
        output::note("This is a dry run: no file was changed.");
    }
    Ok(!is_dry_run && !changes.is_empty())
}
