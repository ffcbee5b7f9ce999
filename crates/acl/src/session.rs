//! What lasts from run to run: files of JSON under `.tersely/acl`.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tersely_system::state::{STATE_FOLDER, StateFolder};

use crate::effects::Effects;
use crate::shell::Script;
use crate::value::Value;

const FORMAT: u32 = 1;

pub(crate) const DEFAULT: &str = "default";
/// How the name of a session begins that belongs to one connection.
pub(crate) const PRIVATE: &str = "private-";
/// A private session whose process was killed is removed after so long.
const PRIVATE_LIFE: Duration = Duration::from_secs(30 * 86_400);

/// A kind of stored state. Each has a file of its own, so that a step reads only the small ones.
pub(crate) trait Part: Serialize + DeserializeOwned + Default {
    const FOLDER: &str;
    /// Whether all work trees of a repository have the same.
    const IS_SHARED: bool = false;
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Rules {
    pub(crate) id: String,
    pub(crate) began: u64,
    /// What a private session has disabled for itself. That of other sessions is [`Disabled`].
    pub(crate) disabled: BTreeSet<String>,
    /// An event, and the source of its action.
    pub(crate) handlers: Vec<(String, String)>,
    pub(crate) definitions: Vec<String>,
    /// How often work was stopped by an alert.
    pub(crate) alerts: u64,
}

/// The patterns of the methods that are disabled for everyone, by the session that disabled them.
#[derive(Default, Serialize, Deserialize)]
struct Disabled(BTreeMap<String, BTreeSet<String>>);

impl Disabled {
    const NAME: &str = "methods";
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Variables(pub(crate) BTreeMap<String, Value>);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct History {
    pub(crate) last_failure: Option<Failed>,
    /// The latest steps, for an agent that sums up.
    pub(crate) steps: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Failed {
    pub(crate) step: Repeatable,
    /// The methods that it ran within.
    pub(crate) within: Vec<String>,
    pub(crate) report: String,
    /// The file with all of its output, if that is long.
    pub(crate) log: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Repeatable {
    Command(Script),
    Call(String, Vec<Value>),
    Words(String),
}

impl Part for Rules {
    const FOLDER: &str = "rules";
}

impl Part for Disabled {
    const FOLDER: &str = "disabled";
    const IS_SHARED: bool = true;
}

impl Part for Variables {
    const FOLDER: &str = "variables";
}

impl Part for History {
    const FOLDER: &str = "history";
}

#[derive(Serialize, Deserialize)]
struct Stored<T> {
    format: u32,
    data: T,
}

pub(crate) fn is_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && !name.starts_with('.')
        && name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c))
}

fn file_name<T: Part>(name: &str) -> String {
    format!("acl/{}/{name}.json", T::FOLDER)
}

fn folder_of<T: Part>(effects: &dyn Effects) -> &StateFolder {
    if T::IS_SHARED { effects.shared_state() } else { effects.state() }
}

fn decoded<T: Part>(name: &str, bytes: &[u8]) -> Result<Option<T>, String> {
    let file = format!("{STATE_FOLDER}/{}", file_name::<T>(name));
    match serde_json::from_slice::<Stored<T>>(bytes) {
        _ if bytes.is_empty() => Ok(None),
        Ok(Stored { format: ..=FORMAT, data }) => Ok(Some(data)),
        Ok(Stored { format, .. }) => {
            Err(format!("{file} has format {format}, and this release reads up to {FORMAT}"))
        }
        Err(error) => Err(format!("can't read {file}: {error}")),
    }
}

pub(crate) fn load<T: Part>(effects: &dyn Effects, name: &str) -> Result<T, String> {
    let bytes = folder_of::<T>(effects).read(&file_name::<T>(name))?.unwrap_or_default();
    Ok(decoded(name, &bytes)?.unwrap_or_default())
}

pub(crate) fn change<T: Part>(
    effects: &dyn Effects,
    name: &str,
    mut change: impl FnMut(&mut T),
) -> Result<(), String> {
    folder_of::<T>(effects).edit(&file_name::<T>(name), &mut |bytes| {
        let mut data = decoded(name, bytes)?.unwrap_or_default();
        change(&mut data);
        let changed = serde_json::to_vec(&Stored { format: FORMAT, data })
            .map_err(|error| error.to_string())?;
        Ok(Some(changed).filter(|changed| changed != bytes))
    })
}

/// Removes what is stored and gives it, if `is_wanted`. Of several processes, one gets it.
pub(crate) fn take<T: Part>(
    effects: &dyn Effects,
    name: &str,
    is_wanted: impl Fn(&T) -> bool,
) -> Result<Option<T>, String> {
    let mut taken = None;
    let file = file_name::<T>(name);
    if effects.state().locate(&file)?.exists() {
        effects.state().edit::<String>(&file, &mut |bytes| {
            taken = decoded(name, bytes)?.filter(&is_wanted);
            Ok(taken.as_ref().map(|_| Vec::new()))
        })?;
    }
    Ok(taken)
}

pub(crate) fn forget(effects: &dyn Effects, name: &str) -> Result<(), String> {
    for file in [file_name::<Rules>(name), file_name::<Variables>(name), file_name::<History>(name)]
    {
        effects.state().remove(&file)?;
    }
    if load::<Disabled>(effects, Disabled::NAME)?.0.contains_key(name) {
        change(effects, Disabled::NAME, |disabled: &mut Disabled| _ = disabled.0.remove(name))?;
    }
    Ok(())
}

/// Removes what private sessions have left whose processes were killed.
pub(crate) fn forget_abandoned(effects: &dyn Effects) -> Result<(), String> {
    let is_private = |name: &str| name.starts_with(PRIVATE) && name.ends_with(".json");
    for folder in [Rules::FOLDER, Variables::FOLDER, History::FOLDER] {
        for (modified, file) in effects.state().own_files(&format!("acl/{folder}"), is_private)? {
            if modified.elapsed().is_ok_and(|age| age > PRIVATE_LIFE) {
                effects.state().remove(&file)?;
            }
        }
    }
    Ok(())
}

/// The patterns of the methods that a session may not call.
pub(crate) fn disabled(effects: &dyn Effects, name: &str) -> Result<BTreeSet<String>, String> {
    let mut patterns = load::<Rules>(effects, name)?.disabled;
    patterns.extend(load::<Disabled>(effects, Disabled::NAME)?.0.into_values().flatten());
    Ok(patterns)
}

/// Disables methods: for itself if the session is private, and else for everyone.
pub(crate) fn disable(
    effects: &dyn Effects,
    name: &str,
    patterns: &[String],
) -> Result<(), String> {
    if name.starts_with(PRIVATE) {
        return change(effects, name, |rules: &mut Rules| {
            rules.disabled.extend(patterns.iter().cloned());
        });
    }
    change(effects, Disabled::NAME, |disabled: &mut Disabled| {
        disabled.0.entry(name.into()).or_default().extend(patterns.iter().cloned());
    })
}

/// Moves what 0.1 stored as disabled in a session's own file to where it holds for everyone.
pub(crate) fn migrate_disabled(effects: &dyn Effects, name: &str) -> Result<(), String> {
    let patterns = Vec::from_iter(load::<Rules>(effects, name)?.disabled);
    if patterns.is_empty() || name.starts_with(PRIVATE) {
        return Ok(());
    }
    disable(effects, name, &patterns)?;
    change(effects, name, |rules: &mut Rules| rules.disabled.clear())
}
