//! One pass over all inbox folders.
//!
//! Each step is safe to repeat, so a pass that was killed before it saved its record sends and
//! writes nothing twice: a new file is looked for in the log, and a written file's name holds its
//! id.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::files::{INBOX, IfExists, Stamp, io_error};
use super::import::agent_name;
use super::record::TrackedFile;
use super::scan::{ScannedFile, digest_of, scan};
use super::writers::Writers;
use super::{Folders, Synced, files};
use crate::receiving::Outcome;
use crate::sending::topics::as_delivered;
use crate::types::error::{Error, ErrorKind, Result};
use crate::types::letter::Letter;
use crate::types::name::Queue;
use crate::{agents, dead_letters, receiving};

/// An agent's folder, and its files' messages before this pass and now.
pub(super) struct Mailbox {
    pub(super) agent: String,
    inbox: PathBuf,
    pub(super) before: BTreeMap<String, TrackedFile>,
    pub(super) now: BTreeMap<String, TrackedFile>,
}

impl Mailbox {
    /// Records that a file stands for a message.
    pub(super) fn track(&mut self, file: &ScannedFile, seq: u64) {
        self.now.insert(file.name.clone(), file.tracked_as(seq));
    }

    /// Writes a message as a file in this folder.
    fn export(&mut self, letter: &Letter, synced: &mut Synced) {
        let name = files::name_for(letter);
        let path = self.inbox.join(&name);
        // A file of this name is one that is still being written, and is matched by a later pass.
        if path.exists() {
            return;
        }

        let text = file_text(letter, &self.agent);
        let written = files::write(&path, &text, IfExists::Fail);
        match written.and_then(|()| Stamp::of(&path).map_err(io_error("read", &path))) {
            Ok(stamp) => {
                self.now.insert(
                    name,
                    TrackedFile { seq: letter.seq(), digest: digest_of(&text), stamp },
                );
                synced.exported.push((path, letter.id()));
            }
            Err(error) => synced.refused.push((path, error)),
        }
    }
}

/// Reports a file's own fault in `synced`, and gives `None`. A failure of the store ends the pass.
pub(super) fn unless_refused<T>(
    outcome: Result<T>,
    path: PathBuf,
    synced: &mut Synced,
) -> Result<Option<T>> {
    match outcome {
        Ok(value) => Ok(Some(value)),
        Err(error) if error.kind() == ErrorKind::Store => Err(error),
        Err(error) => {
            synced.refused.push((path, error));
            Ok(None)
        }
    }
}

pub(super) fn file_text(letter: &Letter, agent: &str) -> String {
    let text = as_delivered(letter.clone(), agent).text().into_owned();
    if text.ends_with('\n') { text } else { text + "\n" }
}

impl Folders {
    pub(super) async fn pass(&mut self, synced: &mut Synced) -> Result<()> {
        let inboxes = self.find_inboxes(synced).await?;
        let (mut mailboxes, found) = self.scan_all(inboxes, synced);
        self.has_unfinished = !synced.unfinished.is_empty();
        self.import_all(found, &mut mailboxes, synced).await?;
        // A file that was not read may yet turn out to be an earlier message.
        if !self.has_unfinished {
            self.record.through = self.core.store.last().await?;
        }

        self.inboxes = mailboxes.iter().map(|mailbox| mailbox.inbox.clone()).collect();
        for mut mailbox in mailboxes {
            self.settle_and_export(&mut mailbox, synced).await?;
            self.record.inboxes.insert(mailbox.agent, mailbox.now);
        }
        self.record.save()
    }

    /// The folders that can be read, and each new file with its folder's index among them.
    fn scan_all(
        &self,
        inboxes: BTreeMap<String, PathBuf>,
        synced: &mut Synced,
    ) -> (Vec<Mailbox>, Vec<(usize, ScannedFile)>) {
        let mut mailboxes = Vec::new();
        let mut found = Vec::new();
        let writers = Writers::new();
        synced.unfinished.clear();

        for (agent, inbox) in inboxes {
            let before = self.record.inboxes.get(&agent).cloned().unwrap_or_default();
            let made = std::fs::create_dir_all(&inbox).map_err(io_error("make", &inbox));
            match made.and_then(|()| scan(&inbox, &before, &writers)) {
                Ok(scan) => {
                    synced.unfinished.extend(scan.unfinished);
                    synced.refused.extend(scan.unreadable);
                    found.extend(scan.found.into_iter().map(|found| (mailboxes.len(), found)));
                    mailboxes.push(Mailbox { agent, inbox, before, now: scan.same });
                }
                Err(error) => synced.refused.push((inbox, error)),
            }
        }
        (mailboxes, found)
    }

    /// Each agent's inbox folder. A folder's agent is added to the bus if it is new.
    async fn find_inboxes(&mut self, synced: &mut Synced) -> Result<BTreeMap<String, PathBuf>> {
        let directory = self.core.fresh_directory().await?;
        let mut inboxes = BTreeMap::new();
        for (name, folder) in files::visible(&self.root)? {
            let inbox = folder.join(INBOX);
            if !inbox.is_dir() {
                continue;
            }

            let agent = agent_name(&name, &directory);
            if !directory.listing.agents.contains_key(&agent) {
                let added = agents::add(&self.core, agent.as_str().into()).await;
                if unless_refused(added, folder.clone(), synced)?.is_none() {
                    continue;
                }
                synced.added.push(agent.clone());
            }
            if let Some(other) = inboxes.insert(agent, inbox) {
                let reason = format!("it differs from {} only in case", folder.display());
                synced.refused.push((other, Error::new(ErrorKind::Conflict, reason)));
            }
        }

        for agent in directory.listing.agents.keys() {
            if !inboxes.contains_key(agent) {
                // A whole folder that has gone, as on another branch, is no sign that its mail was
                // read.
                self.record.inboxes.remove(agent);
                inboxes.insert(agent.clone(), self.root.join(agent).join(INBOX));
            }
        }
        Ok(inboxes)
    }

    /// Deals with each unacknowledged message that has no file: it is acknowledged if it had one
    /// before this pass, and written otherwise.
    async fn settle_and_export(&self, mailbox: &mut Mailbox, synced: &mut Synced) -> Result<()> {
        let old_files: BTreeMap<_, _> =
            mailbox.before.iter().map(|(name, file)| (file.seq, name.clone())).collect();
        for seq in self.pending_without_file(mailbox).await? {
            let Some(letter) = self.core.store.get(seq).await? else { continue };
            match old_files.get(&seq) {
                // It may be the file that is still being written, under a new name.
                Some(name) if self.has_unfinished && !mailbox.now.contains_key(name) => {
                    mailbox.now.insert(name.clone(), mailbox.before[name].clone());
                }
                Some(name) => {
                    self.acknowledge(&mailbox.agent, letter, mailbox.inbox.join(name), synced)
                        .await?;
                }
                None => mailbox.export(&letter, synced),
            }
        }
        Ok(())
    }

    async fn pending_without_file(&self, mailbox: &Mailbox) -> Result<Vec<u64>> {
        let with_file: BTreeSet<_> = mailbox.now.values().map(|file| file.seq).collect();
        let queue = Queue::new(&mailbox.agent);
        let mut pending = self.core.unacknowledged(&queue).await?;
        if pending.iter().any(|seq| !with_file.contains(seq)) {
            // What has expired is not to be written.
            dead_letters::sweep(&self.core, &queue).await?;
            pending = self.core.unacknowledged(&queue).await?;
        }

        pending.retain(|seq| !with_file.contains(seq));
        Ok(pending)
    }

    async fn acknowledge(
        &self,
        agent: &str,
        letter: Letter,
        path: PathBuf,
        synced: &mut Synced,
    ) -> Result<()> {
        let directory = self.core.fresh_directory().await?;
        let id = letter.id();
        let settled =
            receiving::settle(&self.core, directory.agent(agent)?, vec![letter], Outcome::Ack)
                .await;
        if unless_refused(settled, path.clone(), synced)?.is_some() {
            synced.acknowledged.push((path, id));
        }
        Ok(())
    }
}
