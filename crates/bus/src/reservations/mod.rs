//! Reservations of paths. All are in one document, so of two that race, one write wins.

mod pattern;

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use tersely_system::project::Project;

use self::pattern::{File, Pattern, normalize};
use crate::core::Core;
use crate::presence;
use crate::store::Backoff;
use crate::time::{Time, millis, now, span, system_time};
use crate::types::error::{Error, ErrorKind, Result, quoted};
use crate::types::text::one_line;

const KEY: &str = "reservations";
const MAX_RESERVATIONS: usize = 2000;
const DEFAULT_DURATION: Duration = Duration::from_secs(30 * 60);
const MAX_DURATION: Duration = Duration::from_secs(7 * 86_400);

/// Paths to reserve; see [`Agent::reserve`](crate::Agent::reserve).
#[derive(Clone, Debug)]
#[must_use]
pub struct Reserve {
    patterns: Vec<String>,
    duration: Duration,
    reason: Option<String>,
}

impl Reserve {
    /// Paths, folders or globs, from the repository's root.
    pub fn new(patterns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let patterns = patterns.into_iter().map(Into::into).collect();
        Self { patterns, duration: DEFAULT_DURATION, reason: None }
    }

    /// How long they are reserved: 30 minutes, and a week at most.
    pub fn duration(self, duration: Duration) -> Self {
        Self { duration, ..self }
    }

    /// What others are told of why.
    pub fn reason(self, reason: &str) -> Self {
        Self { reason: Some(one_line(reason)), ..self }
    }
}

/// One agent's claim on the paths of a pattern.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Reservation {
    /// The pattern, from the repository's root.
    pub pattern: String,
    /// The agent.
    pub holder: String,
    /// When it ends, unless its holder goes first.
    pub until: SystemTime,
    /// Why, in the holder's words.
    pub reason: Option<String>,
}

impl Reservation {
    /// How long it still lasts.
    pub fn remaining(&self) -> Duration {
        self.until.duration_since(SystemTime::now()).unwrap_or(Duration::ZERO)
    }
}

impl fmt::Display for Reservation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} holds `{}` for {}", self.holder, self.pattern, span(self.remaining()))?;
        match &self.reason {
            Some(reason) => write!(f, ", and says {reason:?}"),
            None => Ok(()),
        }
    }
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Table {
    entries: Vec<Entry>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    pattern: String,
    holder: String,
    until: Time,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    /// The holder's visit that it ends with. An agent that wasn't present has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    visit: Option<u64>,
}

impl From<&Entry> for Reservation {
    fn from(entry: &Entry) -> Self {
        let Entry { pattern, holder, until, reason, .. } = entry.clone();
        Self { pattern, holder, until: system_time(until), reason }
    }
}

/// Spells a pattern from the project's root. An absolute one, or one that begins with `./` or
/// `../`, is a path as a shell in `folder` means it.
///
/// # Errors
///
/// It leads out of the project.
pub fn from_root(text: &str, folder: &Path) -> Result<String> {
    let path = Path::new(text);
    let project = Project::around(folder);
    if !path.is_absolute() && !path.starts_with(".") && !path.starts_with("..") {
        return Ok(marked_if_folder(text.into(), &project.root));
    }

    let within =
        std::path::absolute(folder.join(path)).ok().and_then(|path| project.relative(&path));
    match within {
        Some(root) if root.is_empty() => Ok("**".into()),
        Some(folder) if text.ends_with('/') => Ok(folder + "/"),
        Some(pattern) => Ok(marked_if_folder(pattern, &project.root)),
        None => Err(Error::invalid(
            format!("{} is not within {}", quoted(text), project.root.display()),
            "write it from the repository's root, as in src/**",
        )),
    }
}

/// [`from_root`] for each pattern, as a shell in the current folder means it.
///
/// # Errors
///
/// One leads out of the project.
pub fn patterns_from_root(patterns: &[String]) -> Result<Vec<String>> {
    patterns.iter().map(|pattern| from_root(pattern, Path::new("."))).collect()
}

/// A name like `App.Core` would be taken for a file's, so a folder that has one gets a `/`.
fn marked_if_folder(pattern: String, root: &Path) -> String {
    let has_extension = Path::new(&pattern).extension().is_some() && !pattern.ends_with('/');
    if has_extension && root.join(&pattern).is_dir() { pattern + "/" } else { pattern }
}

/// Drops the entries that have ended.
///
/// Call it after reading the table. An earlier look could miss a holder that has come since.
async fn drop_ended(core: &Core, table: &mut Table) -> Result<()> {
    let directory = core.fresh_directory().await?;
    table.entries.retain(|entry| entry.until > now() && directory.agent(&entry.holder).is_ok());

    let mut visits = BTreeMap::new();
    for entry in table.entries.iter().filter(|entry| entry.visit.is_some()) {
        if !visits.contains_key(&entry.holder) {
            visits.insert(entry.holder.clone(), presence::open_visits(core, &entry.holder).await?);
        }
    }
    table
        .entries
        .retain(|entry| entry.visit.is_none_or(|visit| visits[&entry.holder].contains(&visit)));
    Ok(())
}

pub(crate) async fn list(core: &Core) -> Result<Vec<Reservation>> {
    let (mut table, _) = core.document(KEY).await?;
    drop_ended(core, &mut table).await?;
    Ok(table.entries.iter().map(Reservation::from).collect())
}

/// Each file that an agent other than `except` has reserved, with that reservation.
pub(crate) async fn covering(
    core: &Core,
    files: &[String],
    except: Option<&str>,
) -> Result<Vec<(String, Reservation)>> {
    let mut others = list(core).await?;
    others.retain(|reservation| Some(reservation.holder.as_str()) != except);
    let patterns: Vec<_> =
        others.iter().map(|reservation| Pattern::new(&reservation.pattern)).collect();

    let mut found = Vec::new();
    for file in files {
        let path = File::new(file);
        if let Some(index) = patterns.iter().position(|pattern| pattern.covers(&path)) {
            found.push((file.clone(), others[index].clone()));
        }
    }
    Ok(found)
}

/// Reserves all of a request's patterns, or none.
pub(crate) async fn reserve(
    core: &Core,
    agent: &str,
    visit: Option<u64>,
    request: Reserve,
) -> Result<Vec<Reservation>> {
    core.fresh_directory().await?.agent(agent)?;
    let wanted = entries_for(agent, visit, &request)?;

    let mut backoff = Backoff::new();
    loop {
        let (mut table, before) = core.document::<Table>(KEY).await?;
        drop_ended(core, &mut table).await?;
        table.add(&wanted)?;
        if core.replace(KEY, &table, &before).await?.is_some() {
            return Ok(wanted.iter().map(Reservation::from).collect());
        }
        backoff.wait().await?;
    }
}

fn entries_for(agent: &str, visit: Option<u64>, request: &Reserve) -> Result<Vec<Entry>> {
    if request.duration.is_zero() || request.duration > MAX_DURATION {
        return Err(Error::invalid(
            "a reservation lasts more than 0 seconds, and 7 days at most",
            "reserve again to renew it",
        ));
    }
    if !(1..=MAX_RESERVATIONS).contains(&request.patterns.len()) {
        let reason =
            format!("expected 1 to {MAX_RESERVATIONS} patterns, found {}", request.patterns.len());
        return Err(Error::invalid(reason, "a pattern such as src/** stands for many paths"));
    }

    let until = now() + millis(request.duration);
    let mut entries = Vec::<Entry>::new();
    for text in &request.patterns {
        let pattern = normalize(text)?;
        if entries.iter().all(|entry| entry.pattern != pattern) {
            entries.push(Entry {
                pattern,
                holder: agent.into(),
                until,
                reason: request.reason.clone(),
                visit,
            });
        }
    }
    Ok(entries)
}

impl Table {
    /// Adds one agent's entries. A pattern that it holds already is renewed.
    fn add(&mut self, wanted: &[Entry]) -> Result<()> {
        let patterns: Vec<_> = wanted.iter().map(|entry| Pattern::new(&entry.pattern)).collect();
        for held in self.entries.iter().filter(|held| held.holder != wanted[0].holder) {
            let held_pattern = Pattern::new(&held.pattern);
            if let Some(index) = patterns.iter().position(|pattern| pattern.overlaps(&held_pattern))
            {
                let reason = format!(
                    "can't reserve {}: {}",
                    quoted(&wanted[index].pattern),
                    Reservation::from(held)
                );
                let hint =
                    format!("nothing was reserved; wait, or ask {} to release it", held.holder);
                return Err(Error::new(ErrorKind::Conflict, reason).with_hint(hint));
            }
        }

        // Another's entry with the same pattern would have been an overlap.
        self.entries.retain(|held| wanted.iter().all(|entry| entry.pattern != held.pattern));
        self.entries.extend_from_slice(wanted);
        if self.entries.len() > MAX_RESERVATIONS {
            let reason =
                format!("the bus has reached its limit of {MAX_RESERVATIONS} reservations");
            return Err(
                Error::new(ErrorKind::Full, reason).with_hint("release some, or reserve folders")
            );
        }
        Ok(())
    }
}

/// Ends an agent's reservations of these patterns, or with none, all. Gives the patterns that it held.
pub(crate) async fn release(core: &Core, agent: &str, patterns: &[String]) -> Result<Vec<String>> {
    let patterns = patterns.iter().map(|text| normalize(text)).collect::<Result<Vec<_>>>()?;
    let is_chosen = |entry: &Entry| {
        let own = entry.pattern.trim_end_matches('/');
        patterns.is_empty() || patterns.iter().any(|pattern| pattern.trim_end_matches('/') == own)
    };

    let mut released = Vec::new();
    core.change(KEY, |table: &mut Table| {
        let ended = table.entries.extract_if(.., |entry| entry.holder == agent && is_chosen(entry));
        released = ended.filter(|entry| entry.until > now()).map(|entry| entry.pattern).collect();
        Ok(())
    })
    .await?;
    Ok(released)
}
