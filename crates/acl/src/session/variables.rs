//! A session's variables. Each has a file, so that setting one costs nothing for the size of the others.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tersely_system::hash::digest;

use super::{Result, StateFile, change, file_name, load, load_all};
use crate::effects::Effects;
use crate::value::Value;

pub(super) const FOLDERS: [&str; 2] = [Variable::FOLDER, SharedFile::FOLDER];
/// The kind under which journals record that a variable was set.
pub(crate) const SET_EFFECT: &str = SharedFile::FOLDER;

/// A name and its value, or none if the file doesn't exist.
#[derive(Default, Serialize, Deserialize)]
struct Variable(Option<(String, Value)>);

impl StateFile for Variable {
    const FOLDER: &str = "values";
}

/// 0.1 stored all of a session's variables in one file. It holds those that haven't been set since.
#[derive(Default, Serialize, Deserialize)]
struct SharedFile(BTreeMap<String, Value>);

impl StateFile for SharedFile {
    const FOLDER: &str = "variables";
}

/// No session's name has an `@`.
fn prefix_of(session: &str) -> String {
    format!("{session}@")
}

/// The hash keeps `a` and `A` apart where the file system doesn't.
fn name_of_file(session: &str, name: &str) -> String {
    prefix_of(session) + &digest([name])
}

pub(crate) fn get(effects: &dyn Effects, session: &str, name: &str) -> Result<Option<Value>> {
    match load(effects, &name_of_file(session, name))? {
        Variable(Some((_, value))) => Ok(Some(value)),
        Variable(None) => Ok(load::<SharedFile>(effects, session)?.0.remove(name)),
    }
}

pub(crate) fn set(effects: &dyn Effects, session: &str, name: &str, value: &Value) -> Result<()> {
    change(effects, &name_of_file(session, name), |variable: &mut Variable| {
        variable.0 = Some((name.into(), value.clone()));
    })
}

pub(crate) fn all(effects: &dyn Effects, session: &str) -> Result<BTreeMap<String, Value>> {
    let SharedFile(mut variables) = load(effects, session)?;
    for file in load_all::<Variable>(effects, &prefix_of(session))? {
        variables.extend(file.data.0);
    }
    Ok(variables)
}

pub(super) fn forget(effects: &dyn Effects, session: &str) -> Result<()> {
    let state = effects.state();
    state.remove(&file_name::<SharedFile>(session))?;

    let prefix = prefix_of(session);
    let folder = format!("acl/{}", Variable::FOLDER);
    for (_, file) in state.own_files(&folder, |name| name.starts_with(&prefix))? {
        state.remove(&file)?;
    }
    Ok(())
}
