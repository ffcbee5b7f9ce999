//! Removes old messages from the log.

use std::time::Duration;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};

use super::own_ids::OwnIds;
use super::questions::{Questions, is_question};
use crate::core::Core;
use crate::dead_letters;
use crate::receiving::takers;
use crate::store::Prune;
use crate::time::{millis, now};
use crate::types::error::Result;

const PRUNES: &str = "prunes";

/// By this, an index in another process learns that the log has lost messages.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Prunes {
    count: u64,
}

/// How often the log has been pruned.
pub(super) async fn count(core: &Core) -> Result<u64> {
    Ok(core.document::<Prunes>(PRUNES).await?.0.count)
}

/// Removes the settled messages of at least this age, and says how many.
pub(crate) async fn prune(core: &Core, age: Duration) -> Result<usize> {
    let through = core.store.last().await?;
    let accepted_by = now().saturating_sub(millis(age));
    let mut prune = Prune { accepted_by, through, keep: unsettled_messages(core).await? };
    keep_replies(core, &mut prune).await?;

    let kept = prune.keep.len();
    let count = core.store.prune(prune).await?;
    tracing::debug!(count, kept, "pruned the log");
    dead_letters::forget_pruned_discards(core).await?;
    takers::forget_pruned(core).await?;
    if count > 0 {
        core.change(PRUNES, |prunes: &mut Prunes| {
            prunes.count += 1;
            Ok(())
        })
        .await?;
    }
    Ok(count)
}

/// The messages that are unacknowledged or dead for some recipient.
async fn unsettled_messages(core: &Core) -> Result<HashSet<u64>> {
    // A message may die or be replayed meanwhile. Reading the dead letters both before and after
    // the queues finds it either way.
    let dead_before = dead_letters::records(core, None).await?;
    let mut unsettled = HashSet::default();
    for queue in core.store.queues().await? {
        unsettled.extend(core.unacknowledged(&queue).await?);
    }
    let dead_after = dead_letters::records(core, None).await?;

    unsettled.extend(dead_before.iter().chain(&dead_after).map(|record| record.seq));
    Ok(unsettled)
}

/// Keeps the replies to each message that stays. Without them it would look unanswered for ever.
async fn keep_replies(core: &Core, prune: &mut Prune) -> Result<()> {
    if prune.keep.is_empty() {
        return Ok(());
    }

    let mut own_ids = OwnIds::default();
    let mut questions = Questions::default();
    let mut after = 0;
    while after < prune.through {
        let page = core.store.page(after).await?;
        for letter in &page.letters {
            let answered = questions.answered_by(letter, |name| own_ids.resolve(name, letter));
            let linked = letter.reply_links().filter_map(|name| own_ids.resolve(name, letter));
            let parents = linked.chain(own_ids.stream_of(letter));
            if parents.chain(answered.iter().copied()).any(|parent| prune.keep.contains(&parent)) {
                prune.keep.insert(letter.seq());
            }

            for question in answered {
                questions.close(question);
            }
            if is_question(letter) {
                questions.ask(letter);
            }
            own_ids.add(letter);
        }
        after = page.through.max(after + 1);
    }
    Ok(())
}
