//! Puts the notes of an attestation in order, each replying to the one before.

use foldhash::HashSet;

use super::steps::Progress;
use super::{Fault, Step};
use crate::a2al::date;
use crate::a2al::traffic::{Entry, Traffic};
use crate::problem::{Severity, shown};

const LINK: &str = "in-reply-to";

/// More notes than any negotiation has. It bounds the work on each.
const MOST_NOTES: usize = 1000;

/// Takes each note in turn, up to the first fault.
pub(super) fn follow<'t, 'a>(
    traffic: &'t Traffic<'a>,
    progress: &mut Progress<'t, 'a>,
) -> Step<'t, 'a> {
    let entries = distinct(traffic)?;
    let names: HashSet<_> = entries.iter().flat_map(|entry| traffic.names(entry)).collect();
    let has_ids = entries.iter().any(|entry| {
        entry.parsed.note.get("id").is_some() || entry.links().any(|link| names.contains(link))
    });
    let mut rest = entries;
    rest.sort_by_cached_key(|entry| {
        (entry.links().next().is_some(), entry.parsed.note.get("date").and_then(date::moment))
    });
    while !rest.is_empty() {
        let answers = |entry: &&Entry| {
            progress.last.is_some_and(|last| {
                entry.links().any(|link| traffic.names(last).any(|name| name == link))
            })
        };
        let answer = rest.iter().position(answers);
        let entry = rest.remove(answer.unwrap_or_else(|| orphan(&rest, &names)));
        match (progress.last, entry.links().next()) {
            (None, None) => {}
            (Some(_), Some(_)) if answer.is_some() => {}
            (Some(_), Some(_)) if !has_ids => progress.warn_once(unchecked(entry)),
            (last, link) => {
                return Err(unlinked(
                    entry,
                    last.and_then(|last| traffic.names(last).next()),
                    link,
                    &names,
                ));
            }
        }
        progress.take(entry)?;
    }
    Ok(())
}

/// The notes, all readable, and each once though it was copied to several inboxes.
fn distinct<'t, 'a>(traffic: &'t Traffic<'a>) -> Step<'t, 'a, Vec<&'t Entry<'a>>> {
    let (mut entries, mut ids) = (Vec::<&Entry>::new(), HashSet::default());
    for entry in &traffic.entries {
        let (header, note) = (&entry.parsed.header, &entry.parsed.note);
        if let Some(problem) = header
            .faults
            .iter()
            .chain(&header.flaws)
            .find(|problem| problem.severity() == Severity::Error)
        {
            return Err(Fault { entry, problem: problem.clone() });
        }
        if entries.iter().any(|earlier| earlier.parsed.note == *note) {
            continue;
        }
        if let Some(id) = note.get("id").filter(|id| !ids.insert(*id)) {
            return Err(Fault::new(
                entry,
                "id",
                "duplicate-id",
                format!("another note has the id {} too", shown(id)),
                "give each note its own id",
            ));
        }
        if entries.len() == MOST_NOTES {
            return Err(Fault::new(
                entry,
                "",
                "limit",
                format!("there are more than {MOST_NOTES} notes"),
                "give the notes of one thread",
            ));
        }
        entries.push(entry);
    }
    Ok(entries)
}

/// Where the chain breaks: at a note that answers none of those that are left.
fn orphan(rest: &[&Entry], names: &HashSet<&str>) -> usize {
    rest.iter().position(|entry| !entry.links().any(|link| names.contains(link))).unwrap_or(0)
}

fn unchecked<'t, 'a>(entry: &'t Entry<'a>) -> Fault<'t, 'a> {
    let message = "the notes have no ids, so they were taken by date and as given".into();
    Fault::new(
        entry,
        LINK,
        "unchecked-links",
        message,
        "give each an `id`, or name its file after it",
    )
}

fn unlinked<'t, 'a>(
    entry: &'t Entry<'a>,
    last: Option<&str>,
    link: Option<&str>,
    names: &HashSet<&str>,
) -> Fault<'t, 'a> {
    let message = match (link, last) {
        (None, _) => "this note replies to none, and is not the first".into(),
        (Some(link), _) if !names.contains(link) => {
            format!("this note replies to {}, which is not among the notes", shown(link))
        }
        (Some(link), Some(last)) => format!(
            "this note replies to {}, and the one before it is {}",
            shown(link),
            shown(last)
        ),
        (Some(_), None) => "every note replies to another, so none is the first".into(),
    };
    Fault::new(
        entry,
        LINK,
        "broken-chain",
        message,
        "give all notes of one thread, each with in-reply-to the one before",
    )
}
