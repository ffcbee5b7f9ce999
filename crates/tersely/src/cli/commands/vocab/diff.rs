//! `tersely vocab diff`

use std::path::Path;

use serde::Serialize;
use tersely::a2al::{Bump, Change, ChangeKind, Term, Vocabulary};

use crate::cli::failure::Result;
use crate::cli::options::add_terms;
use crate::cli::output::{self, name_of};

#[derive(Serialize)]
struct Diff<'v> {
    bump: Option<Bump>,
    changes: Vec<Change<'v>>,
}

pub(super) fn run(old_path: &Path, new_path: &Path, is_json: bool) -> Result<()> {
    let old = load(old_path)?;
    let new = load(new_path)?;

    let changes = old.diff(&new);
    let bump = changes.iter().map(|change| change.bump).max();
    let diff = Diff { bump, changes };

    if is_json { output::json(&diff) } else { output::data(&diff.describe()) }
}

/// The terms at `path` alone, without the built-in ones.
fn load(path: &Path) -> Result<Vocabulary> {
    let mut vocabulary = Vocabulary::empty();
    add_terms(&mut vocabulary, path)?;
    Ok(vocabulary)
}

impl Diff<'_> {
    fn describe(&self) -> String {
        let Some(bump) = &self.bump else { return "no change".into() };
        let rows = self.changes.iter().map(change_row).collect();
        format!("{} version\n{}", name_of(bump), output::table(rows))
    }
}

fn change_row(change: &Change) -> Vec<String> {
    // A term that was added or removed has only one version.
    let versions: Vec<_> = change.old.into_iter().chain(change.new).collect();
    let term = versions.first().map_or("", |version| &version.term);

    let mut values: Vec<_> =
        versions.iter().map(|version| changed_field(change, version)).collect();
    values.dedup();
    output::row(&[&name_of(&change.kind), term, &values.join(" -> ")])
}

fn changed_field<'t>(change: &Change, version: &'t Term) -> &'t str {
    match change.kind {
        ChangeKind::Renamed => &version.term,
        ChangeKind::Moved => &version.domain,
        _ => &version.expansion,
    }
}
