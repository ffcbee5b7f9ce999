//! Sends the files that the record lacks, unless the log shows that they were sent.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};

use super::pass::{Office, file_text, unless_refused};
use super::scan::{Found, digest_of};
use super::{Folders, Synced, import};
use crate::content::Content;
use crate::error::Result;
use crate::id::MessageId;
use crate::letter::Letter;
use crate::name::Queue;
use crate::util::digest;

/// A file that holds a message.
struct NewFile {
    /// Its folder's place among the offices.
    office: usize,
    found: Found,
    content: Content,
}

impl Folders {
    /// Sends the new files, oldest first. Copies of one note in several folders are one message.
    pub(super) async fn import_all(
        &self,
        mut found: Vec<(usize, Found)>,
        offices: &mut [Office],
        synced: &mut Synced,
    ) -> Result<()> {
        found.sort_by_key(|(_, file)| (file.stamp.modified, file.name.clone()));
        let mut files = Vec::new();
        for (office, found) in found {
            if let Some(seq) = self.written_before(&found, &offices[office].agent).await? {
                offices[office].now.insert(found.name.clone(), found.known_as(seq));
                continue;
            }
            match import::content(&found.text) {
                Ok(content) => files.push(NewFile { office, found, content }),
                Err(error) => synced.refused.push((found.path, error)),
            }
        }

        let unsent = self.without_sent(files, offices).await?;
        for copies in grouped_as_copies(unsent) {
            self.send_copies(copies, offices, synced).await?;
        }
        Ok(())
    }

    /// The message that a file was written for, if the record of that was lost.
    async fn written_before(&self, file: &Found, agent: &str) -> Result<Option<u64>> {
        let id = file.name.rsplit(['-', '.']).nth(1).and_then(MessageId::read);
        let Some(id) = id.filter(|id| id.tag == self.bus.store().tag()) else { return Ok(None) };
        let is_same = |letter: &Letter| {
            letter.recipients().any(|own| own == agent)
                && digest_of(&file_text(letter, agent)) == file.digest
        };
        Ok(self.bus.store().get(id.seq).await?.filter(is_same).map(|letter| letter.seq()))
    }

    /// Matches files with the messages that the log has gained since the record was saved, and gives the rest.
    async fn without_sent(
        &self,
        files: Vec<NewFile>,
        offices: &mut [Office],
    ) -> Result<Vec<NewFile>> {
        // By agent and text, the files that wait for a match, oldest first.
        let mut waiting = HashMap::<(String, String), Vec<usize>>::default();
        for (place, file) in files.iter().enumerate() {
            let agent = offices[file.office].agent.clone();
            waiting.entry((agent, digest_of(&file.content.text()))).or_default().push(place);
        }
        let mut taken = HashSet::default();
        let mut unacknowledged = HashSet::default();
        for place in files.iter().map(|file| file.office).collect::<BTreeSet<_>>() {
            let Office { agent, before, now, .. } = &offices[place];
            taken.extend(before.values().chain(now.values()).map(|known| (place, known.seq)));
            let open = self.bus.unacknowledged(&Queue::spelled(agent)).await?;
            unacknowledged.extend(open.into_iter().map(|seq| (place, seq)));
        }

        let mut sent = HashSet::default();
        let mut after = self.record.through;
        while sent.len() < files.len() {
            let page = self.bus.store().page(after).await?;
            for letter in &page.letters {
                let text = digest_of(&letter.text());
                for agent in letter.recipients() {
                    let Some(places) = waiting.get_mut(&(agent.into(), text.clone())) else {
                        continue;
                    };
                    let Some(NewFile { office, found, .. }) =
                        places.first().map(|&first| &files[first])
                    else {
                        continue;
                    };
                    // A file that is younger than a message that was dealt with says the same thing anew.
                    let could_be_it = found.stamp.modified <= letter.accepted_at()
                        || unacknowledged.contains(&(*office, letter.seq()));
                    if could_be_it && !taken.contains(&(*office, letter.seq())) {
                        offices[*office]
                            .now
                            .insert(found.name.clone(), found.known_as(letter.seq()));
                        sent.insert(places.remove(0));
                    }
                }
            }
            if page.through <= after {
                break;
            }
            after = page.through;
        }

        let unsent = files.into_iter().enumerate().filter(|(place, _)| !sent.contains(place));
        Ok(unsent.map(|(_, file)| file).collect())
    }

    async fn send_copies(
        &self,
        copies: Vec<NewFile>,
        offices: &mut [Office],
        synced: &mut Synced,
    ) -> Result<()> {
        let mut agents: Vec<_> = copies.iter().map(|copy| &*offices[copy.office].agent).collect();
        agents.sort_unstable();
        let first = &copies[0];
        let key = key_of(&first.found, &agents);
        let sent = self.bus.import(first.content.clone(), key, &agents).await;
        let Some(receipt) = unless_refused(sent, first.found.path.clone(), synced)? else {
            return Ok(());
        };

        for NewFile { office, found, .. } in copies {
            offices[office].now.insert(found.name.clone(), found.known_as(receipt.id.seq));
            if !receipt.is_repeat {
                synced.imported.push((found.path, receipt.id));
            }
        }
        Ok(())
    }
}

/// Groups the files with one text. Two of them in one folder are two messages.
fn grouped_as_copies(files: Vec<NewFile>) -> Vec<Vec<NewFile>> {
    let mut groups: Vec<Vec<NewFile>> = Vec::new();
    let mut seen_in_folder = BTreeMap::new();
    let mut places = BTreeMap::new();
    for file in files {
        let seen = seen_in_folder.entry((file.office, file.found.digest.clone())).or_insert(0);
        *seen += 1;
        let place = *places.entry((file.found.digest.clone(), *seen)).or_insert(groups.len());
        if place == groups.len() {
            groups.push(Vec::new());
        }
        groups[place].push(file);
    }
    groups
}

/// The same only for the same file, so that the text can be sent again in another.
fn key_of(file: &Found, agents: &[&str]) -> String {
    let time = format!("{:?}", file.stamp.modified);
    format!("file {}", digest(agents.iter().copied().chain([&*file.digest, &file.name, &time])))
}
