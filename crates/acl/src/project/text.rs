//! Changes parts of a user's file through the effects.

use std::path::Path;

pub(super) use tersely_pack::internal::lossy_text;
pub(super) use tersely_system::splice::Splice;
use tersely_system::splice::spliced;

use crate::effects::Effects;

pub(super) fn edit_text(
    effects: &dyn Effects,
    file: &Path,
    mut edit: impl FnMut(&str) -> Result<Vec<Splice>, String>,
) -> Result<(), String> {
    effects.edit(file, &mut |bytes| {
        Ok(Some(spliced(bytes, edit(&lossy_text(bytes))?)).filter(|edited| edited != bytes))
    })
}
