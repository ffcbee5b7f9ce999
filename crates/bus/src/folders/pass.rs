//! One pass over all inbox folders.
//!
//! Each step is safe to repeat, so a pass that was killed before it saved its record sends and
//! writes nothing twice: a new file is looked for in the log, and a written file's name holds its id.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::files::{self, INBOX, Stamp, failed};
use super::import::as_on_bus;
use super::record::Known;
use super::scan::{Found, digest_of, scan};
use super::writers::Writers;
use super::{Folders, Synced};
use crate::error::{Error, ErrorKind, Result};
use crate::letter::Letter;
use crate::name::Queue;
use crate::system::as_delivered;

/// An agent's folder, and its files' messages before this pass and now.
pub(super) struct Office {
    pub(super) agent: String,
    inbox: PathBuf,
    pub(super) before: BTreeMap<String, Known>,
    pub(super) now: BTreeMap<String, Known>,
}

/// A file's own fault is told and passed over. The store's ends the pass.
pub(super) fn unless_refused<T>(
    outcome: Result<T>,
    path: PathBuf,
    synced: &mut Synced,
) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind() == ErrorKind::Store => Err(error),
        outcome => Ok(outcome.map_err(|error| synced.refused.push((path, error))).ok()),
    }
}

pub(super) fn file_text(letter: &Letter, agent: &str) -> String {
    let text = as_delivered(letter.clone(), agent).text().into_owned();
    if text.ends_with('\n') { text } else { text + "\n" }
}

impl Folders {
    pub(super) async fn pass(&mut self, synced: &mut Synced) -> Result<()> {
        let inboxes = self.offices(synced).await?;
        let (mut offices, found) = self.scan_all(inboxes, synced);
        self.is_unsettled = !synced.unfinished.is_empty();
        self.import_all(found, &mut offices, synced).await?;
        // A file that was not read may yet turn out to be an earlier message.
        if !self.is_unsettled {
            self.record.through = self.bus.store().last().await?;
        }

        self.inboxes = offices.iter().map(|office| office.inbox.clone()).collect();
        for mut office in offices {
            self.settle_and_export(&mut office, synced).await?;
            self.record.inboxes.insert(office.agent, office.now);
        }
        self.record.save()
    }

    /// The folders that can be read, and each new file with its folder's place among them.
    fn scan_all(
        &self,
        inboxes: BTreeMap<String, PathBuf>,
        synced: &mut Synced,
    ) -> (Vec<Office>, Vec<(usize, Found)>) {
        let mut offices = Vec::new();
        let mut found = Vec::new();
        let writers = Writers::new();
        synced.unfinished.clear();

        for (agent, inbox) in inboxes {
            let before = self.record.inboxes.get(&agent).cloned().unwrap_or_default();
            let made = std::fs::create_dir_all(&inbox).map_err(failed("make", &inbox));
            match made.and_then(|()| scan(&inbox, &before, &writers)) {
                Ok(scan) => {
                    synced.unfinished.extend(scan.unfinished);
                    synced.refused.extend(scan.unreadable);
                    found.extend(scan.found.into_iter().map(|found| (offices.len(), found)));
                    offices.push(Office { agent, inbox, before, now: scan.same });
                }
                Err(error) => synced.refused.push((inbox, error)),
            }
        }
        (offices, found)
    }

    /// Each agent's inbox folder. A folder's agent is added to the bus if it is new.
    async fn offices(&mut self, synced: &mut Synced) -> Result<BTreeMap<String, PathBuf>> {
        let (directory, mut offices) = (self.bus.fresh_directory().await?, BTreeMap::new());
        for (name, folder) in files::visible(&self.root)?
            .into_iter()
            .filter(|(_, folder)| folder.join(INBOX).is_dir())
        {
            let agent = as_on_bus(&name, &directory);
            if directory.agent(&agent).is_err() {
                let Some(_) = unless_refused(
                    self.bus.add_agent(agent.as_str()).await,
                    folder.clone(),
                    synced,
                )?
                else {
                    continue;
                };
                synced.added.push(agent.clone());
            }
            if let Some(twin) = offices.insert(agent, folder.join(INBOX)) {
                let message = format!("it differs from {} only in case", folder.display());
                synced.refused.push((twin, Error::new(ErrorKind::Conflict, message)));
            }
        }
        for agent in directory
            .listing
            .agents
            .keys()
            .filter(|agent| !offices.contains_key(*agent))
            .collect::<Vec<_>>()
        {
            // A whole folder that has gone, as on another branch, is no sign that its mail was read.
            self.record.inboxes.remove(agent);
            offices.insert(agent.clone(), self.root.join(agent).join(INBOX));
        }
        Ok(offices)
    }

    async fn settle_and_export(&self, office: &mut Office, synced: &mut Synced) -> Result<()> {
        let present: BTreeSet<_> = office.now.values().map(|known| known.seq).collect();
        let earlier: BTreeMap<_, _> =
            office.before.iter().map(|(name, known)| (known.seq, name)).collect();
        let queue = Queue::spelled(&office.agent);
        let mut pending = self.bus.unacknowledged(&queue).await?;
        if pending.iter().any(|seq| !present.contains(seq)) {
            // What has expired is not to be written.
            self.bus.sweep(&queue).await?;
            pending = self.bus.unacknowledged(&queue).await?;
        }
        for seq in pending.into_iter().filter(|seq| !present.contains(seq)).collect::<Vec<_>>() {
            let Some(letter) = self.bus.store().get(seq).await? else { continue };
            match earlier.get(&seq) {
                // It may be the file that is still being written, under a new name.
                Some(&name) if self.is_unsettled && !office.now.contains_key(name) => {
                    office.now.insert(name.clone(), office.before[name].clone());
                }
                Some(name) => {
                    let (path, id) = (office.inbox.join(name), letter.id());
                    let settled =
                        self.bus.agent(&office.agent).await?.settle(vec![letter], None).await;
                    let settled = unless_refused(settled, path.clone(), synced)?;
                    synced.acknowledged.extend(settled.map(|()| (path, id)));
                }
                None => export(&letter, &office.agent, &office.inbox, &mut office.now, synced),
            }
        }
        Ok(())
    }
}

fn export(
    letter: &Letter,
    agent: &str,
    inbox: &std::path::Path,
    files: &mut BTreeMap<String, Known>,
    synced: &mut Synced,
) {
    let (name, text) = (files::name_for(letter), file_text(letter, agent));
    let path = inbox.join(&name);
    // A file of this name is one that is still settling, and is matched by a later pass.
    if path.exists() {
        return;
    }
    match files::write(&path, &text, false)
        .and_then(|()| Stamp::of(&path).map_err(failed("read", &path)))
    {
        Ok(stamp) => {
            files.insert(name, Known { seq: letter.seq(), digest: digest_of(&text), stamp });
            synced.exported.push((path, letter.id()));
        }
        Err(error) => synced.refused.push((path, error)),
    }
}
