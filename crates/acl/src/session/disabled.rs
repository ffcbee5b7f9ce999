//! The methods that `ACL.undef` has disabled.
//!
//! A set holds patterns, and after a `!` each method that was enabled again although a pattern covers it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use tersely_rewrite::covers;

use super::{PRIVATE_PREFIX, Result, Rules, StateFile, change, load};
use crate::effects::Effects;

pub(crate) const EXCEPT: char = '!';

/// The patterns of the methods that are disabled for everyone, by the session that disabled them.
#[derive(Default, Serialize, Deserialize)]
struct Disabled(BTreeMap<String, BTreeSet<String>>);

impl Disabled {
    /// There is one such file, and not one for each session.
    const NAME: &str = "methods";
}

impl StateFile for Disabled {
    const FOLDER: &str = "disabled";
    const IS_SHARED: bool = true;
}

/// The patterns of the methods that a session may not call.
pub(crate) fn of_session(effects: &dyn Effects, session: &str) -> Result<BTreeSet<String>> {
    let Disabled(shared) = load(effects, Disabled::NAME)?;
    let mut patterns = shared.into_values().flatten().collect();

    let own = Vec::from_iter(load::<Rules>(effects, session)?.disabled);
    drop_exceptions(&mut patterns, &own);
    patterns.extend(own);
    Ok(patterns)
}

pub(crate) fn is_disabled(patterns: &BTreeSet<String>, method: &str) -> bool {
    patterns.iter().any(|pattern| covers(pattern, method))
        && !patterns.contains(&format!("{EXCEPT}{method}"))
}

/// The patterns in words, such as `project.* except project.build`.
pub(crate) fn describe(patterns: &BTreeSet<String>) -> String {
    let mut disabled = Vec::new();
    let mut exceptions = Vec::new();
    for pattern in patterns {
        match pattern.strip_prefix(EXCEPT) {
            Some(method) => exceptions.push(method),
            None => disabled.push(pattern.as_str()),
        }
    }

    if exceptions.is_empty() {
        return disabled.join(", ");
    }
    format!("{} except {}", disabled.join(", "), exceptions.join(", "))
}

/// Drops the exceptions that newer patterns cover.
fn drop_exceptions(patterns: &mut BTreeSet<String>, newer: &[String]) {
    patterns.retain(|pattern| match pattern.strip_prefix(EXCEPT) {
        Some(method) => !newer.iter().any(|new| covers(new, method)),
        None => true,
    });
}

/// Disables methods: for the session alone if it is private, and otherwise for everyone.
pub(crate) fn disable(effects: &dyn Effects, session: &str, patterns: &[String]) -> Result<()> {
    if session.starts_with(PRIVATE_PREFIX) {
        return change(effects, session, |rules: &mut Rules| {
            rules.disabled.extend(patterns.iter().cloned());
        });
    }

    change(effects, Disabled::NAME, |disabled: &mut Disabled| {
        for earlier in disabled.0.values_mut() {
            drop_exceptions(earlier, patterns);
        }
        disabled.0.entry(session.into()).or_default().extend(patterns.iter().cloned());
    })
}

/// Enables a method for everyone, whichever session has disabled it. `names` are its spellings.
pub(crate) fn enable(effects: &dyn Effects, names: &[String]) -> Result<()> {
    change(effects, Disabled::NAME, |disabled: &mut Disabled| {
        for patterns in disabled.0.values_mut() {
            for name in names {
                patterns.remove(name);
                if is_disabled(patterns, name) {
                    patterns.insert(format!("{EXCEPT}{name}"));
                }
            }
        }
    })
}

/// Enables again what a session has disabled for everyone.
pub(super) fn forget(effects: &dyn Effects, session: &str) -> Result<()> {
    if !load::<Disabled>(effects, Disabled::NAME)?.0.contains_key(session) {
        return Ok(());
    }
    change(effects, Disabled::NAME, |disabled: &mut Disabled| {
        disabled.0.remove(session);
    })
}

/// Moves what 0.1 stored as disabled in a session's own file to where it holds for everyone.
pub(crate) fn migrate(effects: &dyn Effects, session: &str) -> Result<()> {
    let patterns = Vec::from_iter(load::<Rules>(effects, session)?.disabled);
    if patterns.is_empty() || session.starts_with(PRIVATE_PREFIX) {
        return Ok(());
    }

    tracing::debug!(patterns = patterns.len(), "moving disabled methods to the shared file");
    disable(effects, session, &patterns)?;
    change(effects, session, |rules: &mut Rules| rules.disabled.clear())
}
