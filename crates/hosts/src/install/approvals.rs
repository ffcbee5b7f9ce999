//! Lets a host call the tools of mail without asking, so that they work where nobody can be asked.
//!
//! The tools that run commands or read files are never approved.

use crate::change_set::ChangeSet;
use crate::config::{Config, list_items};
use crate::error::Result;
use crate::host::AllowList;
use crate::site::Scope;

const MAIL_TOOLS: [&str; 10] = [
    "send", "receive", "thread", "agents", "profile", "tasks", "reserve", "release", "terms",
    "more",
];

impl AllowList {
    fn entries(&self) -> Vec<String> {
        MAIL_TOOLS.iter().map(|tool| format!("{}{tool}", self.prefix)).collect()
    }

    fn allows_mail(&self, config: &Config) -> bool {
        self.entries()[..2].iter().all(|entry| config.list_contains(&self.keys, entry))
    }
}

pub(super) fn add(changes: &mut ChangeSet) -> Result<()> {
    let Some(list) = changes.site().conventions().allow_list(changes.site()) else { return Ok(()) };
    let mut config = changes.config(&list.file)?;
    if list.allows_mail(&config) {
        return Ok(());
    }
    if let Some(users) = hidden_by_a_new_list(changes, &list, &config) {
        if !list.allows_mail(&users) {
            changes.add_note(format!("{}.", advice(changes, &list)));
        }
        return Ok(());
    }

    changes.record_empty_containers(&config, &list.keys);
    config.ensure_list(&list.keys)?;
    config.prepend(&list.keys, &list_items(&list.entries()))?;
    changes.save(config, "allow the tools of mail")
}

/// The user's settings, if they have a list that a new one in the project would replace.
fn hidden_by_a_new_list(changes: &ChangeSet, list: &AllowList, config: &Config) -> Option<Config> {
    let site = changes.site();
    if site.scope == Scope::User || !list.replaces_users || config.get(&list.keys).is_some() {
        return None;
    }
    let users = site.conventions().allow_list(&site.with_scope(Scope::User))?;
    changes.config_if_readable(&users.file).filter(|users| !users.children(&list.keys).is_empty())
}

fn advice(changes: &ChangeSet, list: &AllowList) -> String {
    let keys = list.keys.join(".");
    let host = changes.site().host.name();
    format!(
        "Mail needs approval, as a list {keys} in the project would replace your own. `tersely install {host} --user` adds to yours"
    )
}

/// What keeps an unattended host from using mail, if an install can't mend it.
pub(crate) fn obstacle(changes: &ChangeSet) -> Option<String> {
    let list = changes.site().conventions().allow_list(changes.site())?;
    let users = hidden_by_a_new_list(changes, &list, &changes.config_if_readable(&list.file)?)?;
    if list.allows_mail(&users) { None } else { Some(advice(changes, &list)) }
}

/// Removes our entries if they still stand together. A list that the user has reworked is theirs.
pub(super) fn remove(changes: &mut ChangeSet) -> Result<()> {
    let Some(list) = changes.site().conventions().allow_list(changes.site()) else { return Ok(()) };
    let mut config = changes.config(&list.file)?;
    let entries = list.entries();

    let start = config.children(&list.keys).windows(entries.len()).position(|items| {
        items.iter().zip(&entries).all(|(item, entry)| item.as_text() == Some(entry))
    });
    match start {
        None => return Ok(()),
        Some(0) => config.remove_first_items(&list.keys, entries.len())?,
        Some(index) => {
            for _ in &entries {
                config.remove(&[list.keys[0], list.keys[1], &index.to_string()])?;
            }
        }
    }
    changes.remove_empty_containers(&mut config, &list.keys)?;
    changes.save(config, "remove the approval of the tools of mail")
}
