//! What lasts from run to run: files of JSON under `.tersely/acl`.

pub(crate) mod disabled;
pub(crate) mod variables;

use std::collections::BTreeSet;
use std::fmt;
use std::time::{Duration, SystemTime};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tersely_system::state::{STATE_FOLDER, StateFolder};

use crate::effects::Effects;
use crate::shell::Script;
use crate::value::Value;

const FORMAT: u32 = 1;

pub(crate) const DEFAULT: &str = "default";
/// Begins the name of a session that belongs to one connection.
pub(crate) const PRIVATE_PREFIX: &str = "private-";
/// A private session whose process was killed is removed at this age.
const MAX_PRIVATE_AGE: Duration = Duration::from_secs(30 * 86_400);

type Result<T> = std::result::Result<T, SessionError>;

/// Why a file of stored state can't be used.
#[derive(Debug)]
pub(crate) enum SessionError {
    System(tersely_system::Error),
    /// A later release wrote the file.
    NewerFormat {
        file: String,
        format: u32,
    },
    Damaged {
        file: String,
        cause: serde_json::Error,
    },
    Serialize(serde_json::Error),
}

impl fmt::Display for SessionError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::System(error) => error.fmt(f),
            Self::NewerFormat { file, format } => {
                write!(f, "{file} has format {format}, and this release reads up to {FORMAT}")
            }
            Self::Damaged { file, cause } => write!(f, "can't read {file}: {cause}"),
            Self::Serialize(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for SessionError {}

impl From<tersely_system::Error> for SessionError {
    fn from(error: tersely_system::Error) -> Self {
        Self::System(error)
    }
}

/// A kind of stored state. Each has a file of its own, so that a step reads only the small ones.
pub(crate) trait StateFile: Serialize + DeserializeOwned + Default {
    const FOLDER: &str;
    /// Whether all work trees of a repository share the file.
    const IS_SHARED: bool = false;
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Rules {
    /// Empty until the session's first run.
    pub(crate) id: String,
    /// In seconds since 1970.
    pub(crate) began: u64,
    /// What a private session has disabled for itself. Other sessions write to a shared file.
    pub(crate) disabled: BTreeSet<String>,
    /// An event, and the source of its action.
    pub(crate) handlers: Vec<(String, String)>,
    pub(crate) definitions: Vec<String>,
    /// How often work was stopped by an alert.
    pub(crate) alerts: u64,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct History {
    pub(crate) last_failure: Option<FailedStep>,
    /// The latest steps, for an agent that sums up.
    pub(crate) steps: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct FailedStep {
    pub(crate) step: Repeatable,
    /// The methods that it ran within.
    pub(crate) within: Vec<String>,
    pub(crate) report: String,
    /// The file with all of its output, if that is long.
    pub(crate) log: Option<String>,
}

/// A step whose arguments are evaluated, so that `retry()` can run it in another process.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Repeatable {
    Command(Script),
    Call(String, Vec<Value>),
    Words(String),
}

impl StateFile for Rules {
    const FOLDER: &str = "rules";
}

impl StateFile for History {
    const FOLDER: &str = "history";
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u32,
    data: T,
}

/// Whether a session or a run may have this name, which becomes the name of its files.
pub(crate) fn is_valid_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && !name.starts_with('.')
        && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
}

fn file_name<T: StateFile>(name: &str) -> String {
    format!("acl/{}/{name}.json", T::FOLDER)
}

fn folder_of<T: StateFile>(effects: &dyn Effects) -> &StateFolder {
    if T::IS_SHARED { effects.shared_state() } else { effects.state() }
}

/// No bytes stand for a file that doesn't exist, and give `None`.
fn decode<T: StateFile>(name: &str, bytes: &[u8]) -> Result<Option<T>> {
    if bytes.is_empty() {
        return Ok(None);
    }

    let file = format!("{STATE_FOLDER}/{}", file_name::<T>(name));
    match serde_json::from_slice(bytes) {
        Ok(Versioned { format, data }) if format <= FORMAT => Ok(Some(data)),
        Ok(Versioned { format, .. }) => Err(SessionError::NewerFormat { file, format }),
        Err(cause) => Err(SessionError::Damaged { file, cause }),
    }
}

/// Reads a file. One that doesn't exist is empty.
pub(crate) fn load<T: StateFile>(effects: &dyn Effects, name: &str) -> Result<T> {
    match folder_of::<T>(effects).read(&file_name::<T>(name))? {
        Some(bytes) => Ok(decode(name, &bytes)?.unwrap_or_default()),
        None => Ok(T::default()),
    }
}

/// A file as [`load_all`] finds it.
pub(crate) struct Loaded<T> {
    pub(crate) name: String,
    pub(crate) modified: SystemTime,
    pub(crate) data: T,
}

/// Reads the files of a kind whose names begin with `prefix`. The oldest is first.
pub(crate) fn load_all<T: StateFile>(
    effects: &dyn Effects,
    prefix: &str,
) -> Result<Vec<Loaded<T>>> {
    let folder = format!("acl/{}", T::FOLDER);
    let mut all = Vec::new();
    for (modified, file) in folder_of::<T>(effects)
        .own_files(&folder, |name| name.starts_with(prefix) && name.ends_with(".json"))?
    {
        let name = &file[folder.len() + 1..file.len() - ".json".len()];
        all.push(Loaded { name: name.into(), modified, data: load(effects, name)? });
    }
    Ok(all)
}

/// Changes a file, with no other change between reading and writing it. One that doesn't exist is empty.
pub(crate) fn change<T: StateFile>(
    effects: &dyn Effects,
    name: &str,
    mut change: impl FnMut(&mut T),
) -> Result<()> {
    folder_of::<T>(effects).edit(&file_name::<T>(name), &mut |bytes| {
        let mut data = decode(name, bytes)?.unwrap_or_default();
        change(&mut data);

        let changed = serde_json::to_vec(&Versioned { format: FORMAT, data })
            .map_err(SessionError::Serialize)?;
        if changed == bytes { Ok(None) } else { Ok(Some(changed)) }
    })
}

/// Removes what is stored and returns it, if `is_wanted`. Of several processes, only one gets it.
pub(crate) fn take<T: StateFile>(
    effects: &dyn Effects,
    name: &str,
    is_wanted: impl Fn(&T) -> bool,
) -> Result<Option<T>> {
    let file = file_name::<T>(name);
    if !effects.state().locate(&file)?.exists() {
        return Ok(None);
    }

    let mut taken = None;
    effects.state().edit::<SessionError>(&file, &mut |bytes| {
        taken = decode(name, bytes)?.filter(&is_wanted);
        if taken.is_some() { Ok(Some(Vec::new())) } else { Ok(None) }
    })?;
    Ok(taken)
}

/// Removes a session's files, and enables again what it has disabled.
pub(crate) fn forget(effects: &dyn Effects, name: &str) -> Result<()> {
    effects.state().remove(&file_name::<Rules>(name))?;
    effects.state().remove(&file_name::<History>(name))?;
    variables::forget(effects, name)?;
    disabled::forget(effects, name)
}

/// Removes the files of private sessions whose processes were killed.
pub(crate) fn forget_abandoned(effects: &dyn Effects) -> Result<()> {
    for folder in [Rules::FOLDER, History::FOLDER].into_iter().chain(variables::FOLDERS) {
        for (modified, file) in
            effects.state().own_files(&format!("acl/{folder}"), is_private_file)?
        {
            if modified.elapsed().is_ok_and(|age| age > MAX_PRIVATE_AGE) {
                tracing::debug!(file, "removing a file of an abandoned session");
                effects.state().remove(&file)?;
            }
        }
    }
    Ok(())
}

fn is_private_file(name: &str) -> bool {
    name.starts_with(PRIVATE_PREFIX) && name.ends_with(".json")
}
