//! Changes a server's entry so that it starts the proxy.

use super::{AnonymousServer, BEARER_FLAG, EntryEditor, HEADER_FLAG, installed_flag};
use crate::change_set::ChangeSet;
use crate::config::{list_items, quoted};
use crate::entry::{INSTALLED_FLAG, SERVER_NAME, is_missing, runs_tersely};
use crate::error::{Error, ErrorKind, Result};
use crate::host::Conventions;
use crate::site::{Scope, Site};

/// The keys that may hold a remote server's URL. The first that is there wins.
const URL_KEYS: [&str; 2] = ["httpUrl", "url"];
/// A header with one of these words in its name is taken for a credential.
const CREDENTIAL_WORDS: [&str; 6] = ["auth", "cookie", "key", "pass", "secret", "token"];
/// A remote server with one of these keys is not wrapped, whichever host it is in.
const UNSUPPORTED_KEYS: &[&str] = &[
    // These ask for what the proxy can't do.
    "oauth",
    "auth",
    "authProviderType",
    "scopes",
    "headersHelper",
    "env_http_headers",
    // The proxy's own entry needs these.
    "env",
    "env_vars",
    "args",
];

/// Wraps the server of this name, and gives it back if it must still be checked for OAuth.
pub(crate) fn wrap(
    changes: &mut ChangeSet,
    name: &str,
    program: &str,
) -> Result<Option<AnonymousServer>> {
    let conventions = changes.site().conventions();
    let mut other_names = Vec::new();

    for servers in changes.site().server_tables(&quoted(name)) {
        let mut config = changes.config(&servers.file)?;
        let entry_keys = servers.entry_keys(name);
        let Some(node) = config.get(&entry_keys) else {
            other_names.extend(servers.names(&config));
            continue;
        };
        let is_wrapped = installed_flag(node).is_some();
        let is_tersely = runs_tersely(node);

        let mut entry = EntryEditor { config: &mut config, entry_keys };
        let mut anonymous = None;
        if is_wrapped {
            replace_missing_program(&mut entry, program)?;
        } else if is_tersely {
            changes.add_note(format!("{name} runs `tersely mcp` already, and is left as it is."));
        } else if entry.text("command").is_some() {
            wrap_command(changes, &mut entry, name, program)?;
        } else {
            anonymous = wrap_url(conventions, &mut entry, name, program)?;
        }

        changes.save(config, &format!("put the proxy before {name}"))?;
        return Ok(anonymous);
    }
    Err(unknown_server(changes.site(), name, other_names))
}

fn unknown_server(site: &Site, name: &str, mut known: Vec<String>) -> Error {
    known.retain(|known| known != SERVER_NAME);
    let known = if known.is_empty() { "none".into() } else { known.join(", ") };
    let other_scope = match site.scope {
        Scope::Project => "for a server in your user settings, add --user",
        Scope::User => "for a project's server leave out --user",
    };

    let message = format!("{} has no server named {name}", site.servers().file.display());
    Error::new(ErrorKind::UnknownServer, message)
        .with_hint(format!("it has {known}; {other_scope}"))
}

fn replace_missing_program(entry: &mut EntryEditor, program: &str) -> Result<()> {
    if let Some(old) = entry.text("command")
        && old != program
        && is_missing(&old)
    {
        entry.replace("command", &quoted(program))?;
    }
    Ok(())
}

/// Wraps a local server: its command moves into the arguments, as it is spelled.
fn wrap_command(
    changes: &mut ChangeSet,
    entry: &mut EntryEditor,
    name: &str,
    program: &str,
) -> Result<()> {
    let flags = list_items(&["mcp", "wrap", INSTALLED_FLAG, &format!("--name={name}"), "--"]);
    let new_items = format!("{flags}, {}", entry.spelling(&["command"])?);

    let arguments_keys = entry.full_keys(&["args"]);
    changes.record_empty_containers(entry.config, &arguments_keys);
    if entry.has(&["args"]) {
        entry.config.prepend(&arguments_keys, &new_items)?;
    } else {
        entry.add_arguments(&format!("[{new_items}]"))?;
    }
    entry.replace("command", &quoted(program))
}

/// Wraps a remote server: its entry becomes that of a local one, with the URL among the arguments.
fn wrap_url(
    conventions: &dyn Conventions,
    entry: &mut EntryEditor,
    name: &str,
    program: &str,
) -> Result<Option<AnonymousServer>> {
    let (url_key, url) = supported_url(entry, name)?;
    let is_anonymous = !has_credentials(conventions, entry);

    // The flag's value tells `unwrap` which key and which type to put back.
    let transport = entry.text("type");
    let installed = match &transport {
        Some(transport) => format!("{INSTALLED_FLAG}={url_key}:{transport}"),
        None => format!("{INSTALLED_FLAG}={url_key}"),
    };
    let mut flags = vec!["mcp".into(), "wrap".into(), installed, format!("--name={name}")];
    flags.extend(move_headers_to_env(conventions, entry)?);
    flags.extend(pass_bearer_variable(conventions, entry)?);

    if transport.is_some() {
        entry.replace("type", &quoted("stdio"))?;
    }
    let arguments =
        format!(r#"[{}, "--url", {}]"#, list_items(&flags), entry.spelling(&[url_key])?);
    entry.replace(url_key, &quoted(program))?;
    entry.rename(&[url_key], "command")?;
    entry.add_arguments(&arguments)?;

    if is_anonymous { Ok(Some(AnonymousServer { name: name.into(), url })) } else { Ok(None) }
}

/// The key and the URL of a remote server, if the proxy can stand in for it.
fn supported_url(entry: &EntryEditor, name: &str) -> Result<(&'static str, String)> {
    let found = URL_KEYS.into_iter().find_map(|key| Some((key, entry.text(key)?)));
    let Some((key, url)) = found else {
        return Err(cannot_wrap(name, "it has no command and no URL"));
    };

    let is_streamable = match entry.text("type") {
        Some(transport) => transport.to_lowercase().contains("http"),
        None => !url.trim_end_matches('/').ends_with("/sse"),
    };
    if !is_streamable {
        return Err(cannot_wrap(name, "it doesn't speak Streamable HTTP"));
    }
    if let Some(unsupported) = UNSUPPORTED_KEYS.iter().find(|key| entry.has(&[key])) {
        let cause = format!("the proxy doesn't support its `{unsupported}`");
        return Err(cannot_wrap(name, &cause));
    }
    Ok((key, url))
}

fn cannot_wrap(name: &str, cause: &str) -> Error {
    Error::new(ErrorKind::CannotWrap, format!("can't wrap {name}: {cause}"))
        .with_hint("no file was changed; `tersely mcp wrap --help` shows what the proxy can reach")
}

fn has_credentials(conventions: &dyn Conventions, entry: &EntryEditor) -> bool {
    conventions.bearer_keys().is_some_and(|keys| entry.has(&[keys.token_variable]))
        || entry.child_keys(conventions.headers_key()).iter().any(|header| is_credential(header))
}

fn is_credential(header: &str) -> bool {
    let header = header.to_lowercase();
    CREDENTIAL_WORDS.iter().any(|word| header.contains(word))
}

/// Turns the headers into the proxy's environment, and gives the flags that turn them back.
///
/// They can't be arguments, which other users of a machine can read.
fn move_headers_to_env(
    conventions: &dyn Conventions,
    entry: &mut EntryEditor,
) -> Result<Vec<String>> {
    let headers_key = conventions.headers_key();
    let mut flags = Vec::new();

    for header in entry.child_keys(headers_key) {
        let suffix = header.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let mut variable = format!("TERSELY_HEADER_{suffix}");
        // `X-Key` and `X_Key` would get the same variable.
        while entry.has(&[headers_key, &variable]) {
            variable.push('_');
        }

        entry.rename(&[headers_key, &header], &variable)?;
        flags.push(format!("{HEADER_FLAG}{header}={variable}"));
    }

    entry.rename_table(headers_key, "env")?;
    Ok(flags)
}

/// Has the host hand the proxy the variable with the server's token, and gives the flag that names it.
fn pass_bearer_variable(
    conventions: &dyn Conventions,
    entry: &mut EntryEditor,
) -> Result<Option<String>> {
    let Some(keys) = conventions.bearer_keys() else { return Ok(None) };
    let Some(variable) = entry.text(keys.token_variable) else { return Ok(None) };

    let as_list = format!("[{}]", entry.spelling(&[keys.token_variable])?);
    entry.replace(keys.token_variable, &as_list)?;
    entry.rename(&[keys.token_variable], keys.passed_variables)?;
    Ok(Some(format!("{BEARER_FLAG}{variable}")))
}
