//! Puts the notes of an attestation in order, each replying to the one before.

use foldhash::HashSet;

use super::steps::Progress;
use super::{Checked, NoteProblem};
use crate::a2al::header::date;
use crate::a2al::traffic::{Entry, Traffic};
use crate::problem::{Problem, Severity, shown};

const LINK_KEY: &str = "in-reply-to";

/// More notes than any negotiation has. Ordering them takes quadratic time, which this bounds.
const MAX_NOTES: usize = 1000;

/// Gives `progress` each note in turn, up to the first one that breaks a rule.
pub(super) fn follow<'t, 'a>(
    traffic: &'t Traffic<'a>,
    progress: &mut Progress<'t, 'a>,
) -> Checked<'t, 'a> {
    let mut remaining = distinct_entries(traffic)?;
    let names: HashSet<_> = remaining.iter().flat_map(|entry| traffic.names(entry)).collect();
    let can_check_links = remaining
        .iter()
        .any(|entry| entry.parsed.note.get("id").is_some() || links_to_any(entry, &names));

    // Where the links don't decide, a note that replies to none comes first, and then the earliest.
    remaining.sort_by_cached_key(|entry| {
        (entry.links().next().is_some(), entry.parsed.note.get("date").and_then(date::moment))
    });

    while !remaining.is_empty() {
        let reply = progress.last.and_then(|last| find_reply(traffic, &remaining, last));
        let entry = remaining.remove(reply.unwrap_or_else(|| find_unlinked(&remaining, &names)));

        match (progress.last, entry.links().next()) {
            (None, None) => {}
            (Some(_), Some(_)) if reply.is_some() => {}
            (Some(_), Some(_)) if !can_check_links => progress.warn_once(unchecked_links(entry)),
            (last, _) => {
                let last_name = last.and_then(|last| traffic.names(last).next());
                return Err(broken_chain(entry, last_name, &names));
            }
        }
        progress.advance(entry)?;
    }
    Ok(())
}

/// The notes, which must all be valid. A note that was copied to several inboxes counts once.
fn distinct_entries<'t, 'a>(traffic: &'t Traffic<'a>) -> Checked<'t, 'a, Vec<&'t Entry<'a>>> {
    let mut entries: Vec<&Entry> = Vec::new();
    let mut ids = HashSet::default();
    for entry in &traffic.entries {
        let mut problems = entry.parsed.header.problems();
        if let Some(error) = problems.find(|problem| problem.severity() == Severity::Error) {
            return Err(NoteProblem { entry, problem: error.clone() });
        }

        let note = &entry.parsed.note;
        if entries.iter().any(|earlier| earlier.parsed.note == *note) {
            continue;
        }

        if let Some(id) = note.get("id")
            && !ids.insert(id)
        {
            let message = format!("another note has the id {} too", shown(id));
            let problem = Problem::new("duplicate-id", message, "give each note its own id");
            return Err(NoteProblem::at_field(entry, "id", problem));
        }
        if entries.len() == MAX_NOTES {
            let message = format!("there are more than {MAX_NOTES} notes");
            let problem = Problem::new("limit", message, "give the notes of one thread");
            return Err(NoteProblem::at_start(entry, problem));
        }
        entries.push(entry);
    }
    Ok(entries)
}

/// Where the chain breaks: at a note that answers none of those that are left.
fn links_to_any(entry: &Entry, names: &HashSet<&str>) -> bool {
    entry.links().any(|link| names.contains(link))
}

/// The index of the first note that replies to `last`.
fn find_reply(traffic: &Traffic, entries: &[&Entry], last: &Entry) -> Option<usize> {
    entries
        .iter()
        .position(|entry| entry.links().any(|link| traffic.names(last).any(|name| name == link)))
}

/// The index of the first note that replies to no known note, or else 0.
///
/// The chain either starts or breaks there.
fn find_unlinked(entries: &[&Entry], names: &HashSet<&str>) -> usize {
    entries.iter().position(|entry| !links_to_any(entry, names)).unwrap_or(0)
}

fn unchecked_links<'t, 'a>(entry: &'t Entry<'a>) -> NoteProblem<'t, 'a> {
    let message = "the notes have no ids, so they were taken by date and as given";
    let hint = "give each an `id`, or name its file after it";
    NoteProblem::at_field(entry, LINK_KEY, Problem::new("unchecked-links", message, hint))
}

fn broken_chain<'t, 'a>(
    entry: &'t Entry<'a>,
    last_name: Option<&str>,
    names: &HashSet<&str>,
) -> NoteProblem<'t, 'a> {
    let message = match (entry.links().next(), last_name) {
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

    let hint = "give all notes of one thread, each with in-reply-to the one before";
    NoteProblem::at_field(entry, LINK_KEY, Problem::new("broken-chain", message, hint))
}
