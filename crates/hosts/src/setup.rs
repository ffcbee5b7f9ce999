//! All that an install is made of, added or removed.

use super::draft::Draft;
use super::entry::{self, Identity};
use super::{Host, hooks, prose, wrapping};
use crate::error::Result;

/// Servers that were wrapped before stay so, and get the program if theirs is missing.
pub fn install(draft: &mut Draft, identity: &Identity, wrap: &[String]) -> Result<()> {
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

pub fn uninstall(draft: &mut Draft) -> Result<()> {
    if draft.site.host == Host::Claude {
        hooks::remove(draft)?;
    }
    prose::set_own_files(draft, None)?;
    prose::remove_block(draft)?;
    wrapping::unwrap_all(draft)?;
    entry::remove(draft)
}
