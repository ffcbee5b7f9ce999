//! Finds the name that a mistyped one was meant to be.

/// The time to compare two names grows with the product of their lengths.
const MAX_COMPARED_CHARS: usize = 100;

/// The known name that is closest to `name`, if at most about a third of its letters differ.
pub(crate) fn nearest<'k>(name: &str, known: impl Iterator<Item = &'k str>) -> Option<&'k str> {
    let whole = comparable(name);
    let unscoped = comparable(without_scope(name));

    // The scope only breaks ties, so that `biuld` finds `project.build`.
    let ranked = known.map(|candidate| {
        let distance = strsim::osa_distance(&unscoped, &comparable(without_scope(candidate)));
        let whole_distance = strsim::osa_distance(&whole, &candidate.to_lowercase());
        (distance, whole_distance, candidate)
    });
    let (distance, _, nearest) = ranked.min()?;

    let max_distance = (unscoped.chars().count() / 3).max(1);
    if distance <= max_distance { Some(nearest) } else { None }
}

fn without_scope(name: &str) -> &str {
    name.rsplit_once('.').map_or(name, |(_, last)| last)
}

fn comparable(name: &str) -> String {
    name.to_lowercase().chars().take(MAX_COMPARED_CHARS).collect()
}
