//! Learns which folder a name stands for, as `pm` for `Marcus(PM)`, so that replies reach it.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use tersely_message::a2al::Note;
use tersely_message::internal::parties;

use crate::core::Core;
use crate::types::directory::{DIRECTORY, Listing};
use crate::types::error::Result;
use crate::types::name;

/// Gives agents the names under which their folders get notes. An alias that an agent has stays.
pub(super) async fn learn(core: &Core, notes: &[(&str, &Note)]) -> Result<()> {
    if notes.is_empty() {
        return Ok(());
    }

    core.change(DIRECTORY, |listing: &mut Listing| {
        for (alias, votes) in count_votes(listing, notes) {
            let is_new = listing.agent_with_alias(&alias).is_none() && is_usable(&alias);
            // An agent's own name in another case leads to that agent, whatever the notes suggest.
            let agent = listing.agent_ignoring_case(&alias).cloned().or_else(|| winner(votes));
            if is_new && let Some(agent) = agent {
                listing.set_alias(&agent, &alias)?;
            }
        }
        Ok(())
    })
    .await?;
    Ok(())
}

fn is_usable(alias: &str) -> bool {
    name::check("an alias", alias).is_ok() && name::refuse_human(alias).is_ok()
}

/// By name in lower case, how many notes speak for each agent.
fn count_votes(
    listing: &Listing,
    notes: &[(&str, &Note)],
) -> BTreeMap<String, BTreeMap<String, usize>> {
    let mut votes = BTreeMap::<String, BTreeMap<String, usize>>::new();
    for &(folder, note) in notes {
        let receivers = parties(note.get("to"));
        // A note for several lies in the folders of all of them, and says nothing of whose this is.
        let is_for_one = receivers.len() == 1 && note.get("cc").is_none();

        let senders = parties(note.get("from")).into_iter().map(|party| (party, None));
        let receivers = receivers.into_iter().map(|party| (party, is_for_one.then_some(folder)));
        for (party, folder) in senders.chain(receivers) {
            if listing.agents.contains_key(party.name) {
                continue;
            }
            let own_votes = votes.entry(party.name.to_lowercase()).or_default();
            if let Some(agent) = agent_in_role(listing, party.role).or(folder) {
                *own_votes.entry(agent.into()).or_default() += 1;
            }
        }
    }
    votes
}

/// The agent that a role begins with, as `tester` in `Tester/QA`.
fn agent_in_role<'l>(listing: &'l Listing, role: Option<&str>) -> Option<&'l str> {
    let first_word = role?.split([' ', '/', ',']).next()?;
    listing.agent_ignoring_case(first_word).map(String::as_str)
}

/// The agent with the most votes. A tie has none, as a reply must not go to the wrong folder.
fn winner(votes: BTreeMap<String, usize>) -> Option<String> {
    let mut ranked = Vec::from_iter(votes);
    ranked.sort_by_key(|&(_, count)| Reverse(count));
    match &ranked[..] {
        [(_, first), (_, second), ..] if first == second => None,
        _ => ranked.into_iter().next().map(|(agent, _)| agent),
    }
}
