//! `tersely vocab diff`

use std::path::PathBuf;

use serde::Serialize;
use tersely::a2al::{Bump, Change, ChangeKind, Term, Vocabulary};

use crate::cli::failure::Result;
use crate::cli::options::load_vocabulary;
use crate::cli::output::{self, name_of};

#[derive(Serialize)]
struct Diff<'v> {
    bump: Option<Bump>,
    changes: Vec<Change<'v>>,
}

pub(super) fn run(old: PathBuf, new: PathBuf, is_json: bool) -> Result<()> {
    let (old, new) = (
        load_vocabulary(Vocabulary::empty(), &[old])?,
        load_vocabulary(Vocabulary::empty(), &[new])?,
    );
    let changes = old.diff(&new);
    let diff = Diff { bump: changes.iter().map(|change| change.bump).max(), changes };
    let Some(bump) = diff.bump.filter(|_| !is_json) else {
        return if is_json { output::json(&diff) } else { output::data("no change") };
    };
    output::data(&format!(
        "{} version\n{}",
        name_of(&bump),
        output::table(diff.changes.iter().map(change_row).collect())
    ))
}

fn change_row(change: &Change) -> Vec<String> {
    let part = |term: &Term| match change.kind {
        ChangeKind::Renamed => term.term.clone(),
        ChangeKind::Moved => term.domain.clone(),
        _ => term.expansion.clone(),
    };
    let mut parts: Vec<_> = change.old.into_iter().chain(change.new).map(part).collect();
    parts.dedup();
    vec![
        name_of(&change.kind),
        change.old.or(change.new).map(|term| term.term.clone()).unwrap_or_default(),
        parts.join(" -> "),
    ]
}
