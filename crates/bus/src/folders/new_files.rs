//! Sends the files that the record lacks, unless the log shows that they were sent.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use tersely_system::hash::digest;

use super::pass::{Mailbox, file_text, unless_refused};
use super::scan::{ScannedFile, digest_of};
use super::{Folders, Synced, aliases, import};
use crate::core::Core;
use crate::types::content::Content;
use crate::types::error::Result;
use crate::types::id::MessageId;
use crate::types::letter::Letter;
use crate::types::name::Queue;

/// A file that holds a message.
struct NewFile {
    /// The index of its folder among the mailboxes.
    mailbox: usize,
    found: ScannedFile,
    content: Content,
}

impl Folders {
    /// Sends the new files, oldest first. Copies of one note in several folders are one message.
    pub(super) async fn import_all(
        &self,
        mut found: Vec<(usize, ScannedFile)>,
        mailboxes: &mut [Mailbox],
        synced: &mut Synced,
    ) -> Result<()> {
        found.sort_by_key(|(_, file)| (file.stamp.modified, file.name.clone()));
        let mut files = Vec::new();
        for (mailbox, found) in found {
            if let Some(seq) = self.written_before(&found, &mailboxes[mailbox].agent).await? {
                mailboxes[mailbox].track(&found, seq);
                continue;
            }
            match import::content(&found, &mailboxes[mailbox].agent) {
                Ok(content) => files.push(NewFile { mailbox, found, content }),
                Err(error) => synced.refused.push((found.path, error)),
            }
        }

        let notes = files.iter().filter_map(|file| {
            Some((&*mailboxes[file.mailbox].agent, file.content.note.as_deref()?))
        });
        aliases::learn(&self.core, &notes.collect::<Vec<_>>()).await?;

        let unsent = self.without_sent(files, mailboxes).await?;
        for copies in grouped_as_copies(unsent) {
            self.send_copies(copies, mailboxes, synced).await?;
        }
        Ok(())
    }

    /// The message that a file was written for, if the record of that was lost.
    async fn written_before(&self, file: &ScannedFile, agent: &str) -> Result<Option<u64>> {
        // The name of an exported file ends in `-ID.EXTENSION`.
        let Some(id) = file.name.rsplit(['-', '.']).nth(1).and_then(MessageId::read) else {
            return Ok(None);
        };
        if id.tag != self.core.store.tag() {
            return Ok(None);
        }

        if let Some(letter) = self.core.store.get(id.seq).await?
            && letter.recipients().any(|recipient| recipient == agent)
            && digest_of(&file_text(&letter, agent)) == file.digest
        {
            return Ok(Some(letter.seq()));
        }
        Ok(None)
    }

    /// Matches files with the messages that the log has gained since the record was saved, and
    /// gives the rest.
    async fn without_sent(
        &self,
        files: Vec<NewFile>,
        mailboxes: &mut [Mailbox],
    ) -> Result<Vec<NewFile>> {
        let mut matcher = Matcher::new(&self.core, &files, mailboxes).await?;
        let mut after = self.record.through;
        while matcher.sent.len() < files.len() {
            let page = self.core.store.page(after).await?;
            for letter in &page.letters {
                matcher.read(letter, &files, mailboxes);
            }
            if page.through <= after {
                break;
            }
            after = page.through;
        }

        let unsent =
            files.into_iter().enumerate().filter(|(index, _)| !matcher.sent.contains(index));
        Ok(unsent.map(|(_, file)| file).collect())
    }

    async fn send_copies(
        &self,
        copies: Vec<NewFile>,
        mailboxes: &mut [Mailbox],
        synced: &mut Synced,
    ) -> Result<()> {
        let mut agents: Vec<_> =
            copies.iter().map(|copy| &*mailboxes[copy.mailbox].agent).collect();
        agents.sort_unstable();

        let first = &copies[0];
        let key = key_of(&first.found, &agents);
        let sent = import::send(&self.core, first.content.clone(), key, &agents).await;
        let Some(receipt) = unless_refused(sent, first.found.path.clone(), synced)? else {
            return Ok(());
        };

        for NewFile { mailbox, found, .. } in copies {
            mailboxes[mailbox].track(&found, receipt.id.seq);
            if !receipt.is_repeat {
                synced.imported.push((found.path, receipt.id));
            }
        }
        Ok(())
    }
}

/// Finds the new files that are in the log already. Files and mailboxes are named by their index.
#[derive(Default)]
struct Matcher {
    /// By agent and digest of the text, the files that have no match yet, oldest first.
    unmatched: HashMap<(String, String), Vec<usize>>,
    /// For each mailbox, the messages that another of its files stands for.
    tracked: HashSet<(usize, u64)>,
    /// For each mailbox, the messages that its agent hasn't acknowledged.
    unacknowledged: HashSet<(usize, u64)>,
    sent: HashSet<usize>,
}

impl Matcher {
    async fn new(core: &Core, files: &[NewFile], mailboxes: &[Mailbox]) -> Result<Self> {
        let mut matcher = Self::default();
        for (index, file) in files.iter().enumerate() {
            let key = (mailboxes[file.mailbox].agent.clone(), digest_of(&file.content.text()));
            matcher.unmatched.entry(key).or_default().push(index);
        }

        let with_new_files: BTreeSet<_> = files.iter().map(|file| file.mailbox).collect();
        for index in with_new_files {
            let Mailbox { agent, before, now, .. } = &mailboxes[index];
            matcher
                .tracked
                .extend(before.values().chain(now.values()).map(|file| (index, file.seq)));
            let pending = core.unacknowledged(&Queue::new(agent)).await?;
            matcher.unacknowledged.extend(pending.into_iter().map(|seq| (index, seq)));
        }
        Ok(matcher)
    }

    /// Matches a letter with the oldest file that has its text, in each recipient's folder.
    fn read(&mut self, letter: &Letter, files: &[NewFile], mailboxes: &mut [Mailbox]) {
        let text_digest = digest_of(&letter.text());
        for agent in letter.recipients() {
            let Some(candidates) = self.unmatched.get_mut(&(agent.into(), text_digest.clone()))
            else {
                continue;
            };
            let Some(&oldest) = candidates.first() else { continue };
            let NewFile { mailbox, found, .. } = &files[oldest];

            // A file that is newer than an acknowledged message with its text is new mail.
            let message = (*mailbox, letter.seq());
            let could_match = found.stamp.modified <= letter.accepted_at()
                || self.unacknowledged.contains(&message);
            if could_match && !self.tracked.contains(&message) {
                mailboxes[*mailbox].track(found, letter.seq());
                self.sent.insert(candidates.remove(0));
            }
        }
    }
}

/// Groups the files with one text. Two of them in one folder are two messages.
fn grouped_as_copies(files: Vec<NewFile>) -> Vec<Vec<NewFile>> {
    let mut groups: Vec<Vec<NewFile>> = Vec::new();
    let mut seen_in_folder = BTreeMap::new();
    let mut group_indexes = BTreeMap::new();
    for file in files {
        // The second file with a text in one folder is a copy of the second in another.
        let nth = seen_in_folder.entry((file.mailbox, file.found.digest.clone())).or_insert(0);
        *nth += 1;

        let index = *group_indexes.entry((file.found.digest.clone(), *nth)).or_insert(groups.len());
        if index == groups.len() {
            groups.push(Vec::new());
        }
        groups[index].push(file);
    }
    groups
}

/// The key to send a file under. It covers the name and the time, so another file can send the same
/// text.
fn key_of(file: &ScannedFile, agents: &[&str]) -> String {
    let time = format!("{:?}", file.stamp.modified);
    format!("file {}", digest(agents.iter().copied().chain([&*file.digest, &file.name, &time])))
}
