//! Gives a wrapped server its own entry back.

use super::{BEARER_FLAG, EntryEditor, HEADER_FLAG, installed_flag};
use crate::change_set::ChangeSet;
use crate::config::quoted;
use crate::entry::INSTALLED_FLAG;
use crate::error::Result;
use crate::host::Conventions;
use crate::site::ServerTable;

/// Unwraps every server that `install` has wrapped.
pub(crate) fn unwrap_all(changes: &mut ChangeSet) -> Result<()> {
    for servers in changes.site().server_tables(INSTALLED_FLAG) {
        for name in servers.names(&changes.config(&servers.file)?) {
            unwrap_server(changes, &servers, &name)?;
        }
    }
    Ok(())
}

fn unwrap_server(changes: &mut ChangeSet, servers: &ServerTable, name: &str) -> Result<()> {
    let mut config = changes.config(&servers.file)?;
    let entry_keys = servers.entry_keys(name);
    let Some(node) = config.get(&entry_keys) else { return Ok(()) };
    let Some(flag) = installed_flag(node) else { return Ok(()) };

    // Only a remote server's flag has a value.
    let original = flag.split_once('=').map(|(_, value)| value.to_owned());
    let arguments: Vec<String> = node.texts("args").into_iter().map(String::from).collect();

    let mut entry = EntryEditor { config: &mut config, entry_keys };
    if original.is_none()
        && let Some(command_index) = index_after(&arguments, "--")
    {
        unwrap_command(changes, &mut entry, command_index)?;
    } else if let Some(original) = &original
        && let Some(url_index) = index_after(&arguments, "--url")
    {
        let conventions = changes.site().conventions();
        restore_url(&mut entry, original, url_index)?;
        restore_bearer_variable(conventions, &mut entry, &arguments)?;
        restore_headers(conventions, &mut entry, &arguments)?;
    } else {
        changes.add_note(format!(
            "{name} no longer names the server that it wraps, so its entry is unchanged."
        ));
    }
    changes.save(config, &format!("take the proxy away from {name}"))
}

/// The index of the argument that follows a flag.
fn index_after(arguments: &[String], flag: &str) -> Option<usize> {
    let index = arguments.iter().position(|argument| argument == flag)? + 1;
    if index < arguments.len() { Some(index) } else { None }
}

fn unwrap_command(
    changes: &ChangeSet,
    entry: &mut EntryEditor,
    command_index: usize,
) -> Result<()> {
    let command = entry.spelling(&["args", &command_index.to_string()])?;
    entry.replace("command", &command)?;

    let arguments_keys = entry.full_keys(&["args"]);
    entry.config.remove_first_items(&arguments_keys, command_index + 1)?;
    changes.remove_empty_containers(entry.config, &arguments_keys)
}

/// `original` is the key that the URL had, and after a colon the entry's type, if it had one.
fn restore_url(entry: &mut EntryEditor, original: &str, url_index: usize) -> Result<()> {
    let (url_key, transport) = match original.split_once(':') {
        Some((url_key, transport)) => (url_key, Some(transport)),
        None => (original, None),
    };

    let url = entry.spelling(&["args", &url_index.to_string()])?;
    entry.replace("command", &url)?;
    entry.remove(&["args"])?;
    entry.rename(&["command"], url_key)?;

    if let Some(transport) = transport
        && entry.has(&["type"])
    {
        entry.replace("type", &quoted(transport))?;
    }
    Ok(())
}

fn restore_bearer_variable(
    conventions: &dyn Conventions,
    entry: &mut EntryEditor,
    arguments: &[String],
) -> Result<()> {
    let Some(keys) = conventions.bearer_keys() else { return Ok(()) };
    let first_variable = [keys.passed_variables, "0"];

    let has_bearer = arguments.iter().any(|argument| argument.starts_with(BEARER_FLAG));
    if has_bearer && entry.has(&first_variable) {
        let variable = entry.spelling(&first_variable)?;
        entry.replace(keys.passed_variables, &variable)?;
        entry.rename(&[keys.passed_variables], keys.token_variable)?;
    }
    Ok(())
}

fn restore_headers(
    conventions: &dyn Conventions,
    entry: &mut EntryEditor,
    arguments: &[String],
) -> Result<()> {
    for variable in entry.child_keys("env") {
        match header_of(arguments, &variable) {
            Some(header) => entry.rename(&["env", &variable], header)?,
            // This variable was for the proxy, and must not go to the server as a header.
            None => entry.remove(&["env", &variable])?,
        }
    }
    entry.rename_table("env", conventions.headers_key())
}

/// The header that the proxy fills from a variable.
fn header_of<'a>(arguments: &'a [String], variable: &str) -> Option<&'a str> {
    for argument in arguments {
        if let Some(pair) = argument.strip_prefix(HEADER_FLAG)
            && let Some((header, source)) = pair.split_once('=')
            && source == variable
        {
            return Some(header);
        }
    }
    None
}
