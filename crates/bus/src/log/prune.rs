//! Removes old messages from the log.

use std::time::Duration;

use foldhash::HashSet;

use super::own_ids::OwnIds;
use super::questions::{Questions, is_question};
use crate::bus::Bus;
use crate::error::Result;
use crate::store::Prune;
use crate::util::{millis, now};

impl Bus {
    /// Removes the messages of at least this age from the log, with their keys, and says how many.
    ///
    /// Those that a recipient hasn't acknowledged stay. So do dead letters, and the replies to both.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn prune(&self, age: Duration) -> Result<usize> {
        let through = self.store().last().await?;
        let accepted_by = now().saturating_sub(millis(age));
        let mut prune = Prune { accepted_by, through, keep: self.open_messages().await? };
        self.keep_replies(&mut prune).await?;

        let count = self.store().prune(prune).await?;
        self.forget_pruned_discards().await?;
        Ok(count)
    }

    /// The messages that are unacknowledged or dead for some recipient.
    async fn open_messages(&self) -> Result<HashSet<u64>> {
        // A message may die or be replayed meanwhile. With the dead read before and after, it is still met.
        let mut open: HashSet<_> = self.graves(None).await?.iter().map(|grave| grave.seq).collect();
        for queue in self.store().queues().await? {
            open.extend(self.unacknowledged(&queue).await?);
        }
        open.extend(self.graves(None).await?.iter().map(|grave| grave.seq));
        Ok(open)
    }

    /// Keeps the replies to each message that stays. Without them it would look unanswered for ever.
    async fn keep_replies(&self, prune: &mut Prune) -> Result<()> {
        if prune.keep.is_empty() {
            return Ok(());
        }

        let mut own_ids = OwnIds::default();
        let mut questions = Questions::default();
        let mut after = 0;
        while after < prune.through {
            let page = self.store().page(after).await?;
            for letter in &page.letters {
                let resolve = |name: &str| own_ids.resolve(name, letter);
                let answered = questions.answered_by(letter, resolve);
                let named = letter.answers().filter_map(resolve).chain(own_ids.stream_of(letter));
                if named.chain(answered.clone()).any(|parent| prune.keep.contains(&parent)) {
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
}
