//! Puts the proxy before a configured server, and takes it away again.
//!
//! The entry is changed in place and says what it was, so that no copy of it, with its keys, is kept.

use tersely_proxy::mcp::asks_for_sign_in;

use super::Host;
use super::config::{Config, Node, items, quoted};
use super::draft::Draft;
use super::entry::{MARK, is_missing, runs_us};
use crate::error::{Error, Result};

const HEADER_FLAG: &str = "--header-env";
const BEARER_FLAG: &str = "--bearer-env";
const CODEX_BEARER: &str = "bearer_token_env_var";
const CREDENTIAL_WORDS: [&str; 6] = ["auth", "cookie", "key", "pass", "secret", "token"];
/// What the proxy can't do for a remote server, or would collide with what it needs.
const OBSTACLES: &[&str] = &[
    "oauth",
    "auth",
    "authProviderType",
    "scopes",
    "headersHelper",
    "env_http_headers",
    "env",
    "env_vars",
    "args",
];

/// One server's entry in a file.
struct Entry<'e> {
    config: &'e mut Config,
    keys: Vec<&'e str>,
}

impl Entry<'_> {
    fn get(&self, within: &[&str]) -> Option<&Node> {
        self.config.get(&self.keys)?.get(within)
    }

    fn text(&self, key: &str) -> Option<String> {
        self.get(&[key])?.as_text().map(String::from)
    }

    fn spelling(&self, within: &[&str]) -> String {
        self.config.spelling(&[&self.keys, within].concat()).unwrap_or_default()
    }

    fn replace(&mut self, key: &str, spelling: &str) -> Result<()> {
        self.config.replace(&[&self.keys[..], &[key]].concat(), spelling)
    }

    fn rename(&mut self, within: &[&str], key: &str) -> Result<()> {
        self.config.rename(&[&self.keys, within].concat(), key)
    }

    fn url_without_credentials(&self) -> Option<String> {
        let is_credential = |header: &Node| {
            let name = header.key.to_lowercase();
            CREDENTIAL_WORDS.iter().any(|word| name.contains(word))
        };
        let headers = self.get(&[self.headers_key()]);
        if self.get(&[CODEX_BEARER]).is_some()
            || headers.is_some_and(|headers| headers.children.iter().any(is_credential))
        {
            return None;
        }
        self.text("httpUrl").or_else(|| self.text("url"))
    }

    fn headers_key(&self) -> &'static str {
        if self.config.is_toml() { "http_headers" } else { "headers" }
    }
}

/// The proxy's arguments and our mark among them, if `install` wrapped this entry. The user may have added flags.
fn proxy_arguments(entry: &Node) -> Option<(Vec<&str>, &str)> {
    let words = entry.words("args");
    let mark =
        *words.iter().take_while(|word| **word != "--").find(|word| word.starts_with(MARK))?;
    words.starts_with(&["mcp", "wrap"]).then_some((words, mark))
}

/// The servers that `install` has wrapped.
pub fn wrapped(draft: &Draft) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for servers in draft.site.all_servers(MARK) {
        let config = draft.config(&servers.file)?;
        let is_wrapped =
            |name: &String| config.get(&servers.entry(name)).and_then(proxy_arguments).is_some();
        names.extend(servers.names(&config).into_iter().filter(is_wrapped));
    }
    Ok(names)
}

pub(super) fn wrap(draft: &mut Draft, name: &str, program: &str) -> Result<()> {
    let mut known = Vec::new();
    for servers in draft.site.all_servers(&quoted(name)) {
        let mut config = draft.config(&servers.file)?;
        known.extend(servers.names(&config));
        let Some(node) = config.get(&servers.entry(name)) else { continue };
        let is_wrapped = proxy_arguments(node).is_some();
        let is_ours = runs_us(node);
        let mut entry = Entry { config: &mut config, keys: servers.entry(name) };
        match entry.text("command") {
            Some(old) if is_wrapped && old != program && is_missing(&old) => {
                entry.replace("command", &quoted(program))?;
            }
            _ if is_wrapped => {}
            _ if is_ours => draft
                .notes
                .push(format!("{name} runs `tersely mcp` already, and is left as it is.")),
            Some(_) => wrap_command(draft, &mut entry, name, program)?,
            None => {
                if let Some(url) = entry.url_without_credentials() {
                    draft.anonymous.push((name.into(), url));
                }
                wrap_url(&mut entry, name, program, draft.site.host)?;
            }
        }
        return draft.save(config, format!("put the proxy before {name}"));
    }
    let elsewhere = if draft.site.is_user {
        "for a project's server leave out --user"
    } else {
        "for one of the user's add --user"
    };
    known.retain(|name| name != super::entry::NAME);
    let hint = if known.is_empty() {
        "it has none".into()
    } else {
        format!("it has {}", known.join(", "))
    };
    Err(Error::new(format!("{} has no server named {name}", draft.site.servers().file.display()))
        .with_hint(format!("{hint}; {elsewhere}")))
}

/// Refuses a server that the host signs in to, as the proxy can't.
pub async fn check_sign_in(draft: &mut Draft) -> Result<()> {
    for (name, url) in std::mem::take(&mut draft.anonymous) {
        let asks = if url.contains("${") {
            Err("its URL has a variable".into())
        } else {
            asks_for_sign_in(&url).await
        };
        match asks {
            Ok(false) => {}
            Ok(true) => {
                let message = format!("can't wrap {name}: it needs OAuth, and the proxy can't sign in");
                return Err(Error::new(message).with_hint(
                    "no file was changed; if it takes a key, add that to its headers first",
                ));
            }
            Err(cause) => draft.notes.push(format!(
                "{name} could not be asked whether it needs OAuth, which the proxy lacks ({cause}). `tersely doctor` checks it."
            )),
        }
    }
    Ok(())
}

fn wrap_command(draft: &mut Draft, entry: &mut Entry, name: &str, program: &str) -> Result<()> {
    let ours = items(&["mcp", "wrap", MARK, &format!("--name={name}"), "--"]);
    let (first, arguments) = (
        format!("{ours}, {}", entry.spelling(&["command"])),
        [&entry.keys[..], &["args"]].concat(),
    );
    draft.will_fill(entry.config, &arguments);
    match entry.get(&["args"]) {
        Some(_) => entry.config.prepend(&arguments, &first)?,
        None => entry.config.add_after(
            &[&entry.keys[..], &["command"]].concat(),
            "args",
            &format!("[{first}]"),
        )?,
    }
    entry.replace("command", &quoted(program))
}

/// Headers become the proxy's environment, as other users of a machine can read its arguments.
fn wrap_url(entry: &mut Entry, name: &str, program: &str, host: Host) -> Result<()> {
    let refusal = |cause: &str| {
        Error::new(format!("can't wrap {name}: {cause}")).with_hint(
            "no file was changed; `tersely mcp wrap --help` shows what the proxy can reach",
        )
    };
    let key = ["httpUrl", "url"]
        .into_iter()
        .find(|key| entry.text(key).is_some())
        .ok_or_else(|| refusal("it has no command and no URL"))?;
    let (kind, url) = (entry.text("type"), entry.text(key).unwrap_or_default());
    if kind.as_deref().is_some_and(|kind| !kind.to_lowercase().contains("http"))
        || (kind.is_none() && url.trim_end_matches('/').ends_with("/sse"))
    {
        return Err(refusal("it doesn't speak Streamable HTTP"));
    }
    if let Some(obstacle) = OBSTACLES.iter().find(|key| entry.get(&[key]).is_some()) {
        return Err(refusal(&format!("the proxy can't stand in for its `{obstacle}`")));
    }
    let was = kind.as_ref().map_or(key.into(), |kind| format!("{key}:{kind}"));
    let mut flags =
        vec!["mcp".into(), "wrap".into(), format!("{MARK}={was}"), format!("--name={name}")];
    let table = entry.headers_key();
    let headers: Vec<_> = entry
        .get(&[table])
        .iter()
        .flat_map(|table| &table.children)
        .map(|header| header.key.clone())
        .collect();
    for header in headers {
        let variable = format!(
            "TERSELY_HEADER_{}",
            header.to_ascii_uppercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
        );
        let is_free = |variable: &String| entry.get(&[table, variable]).is_none();
        let variable = (0..)
            .map(|count| variable.clone() + &"_".repeat(count))
            .find(is_free)
            .unwrap_or(variable);
        entry.rename(&[table, &header], &variable)?;
        flags.push(format!("{HEADER_FLAG}={header}={variable}"));
    }
    while entry.get(&[table]).is_some() {
        entry.rename(&[table], "env")?;
    }
    if let Some(variable) = entry.text(CODEX_BEARER).filter(|_| host == Host::Codex) {
        flags.push(format!("{BEARER_FLAG}={variable}"));
        entry.replace(CODEX_BEARER, &format!("[{}]", entry.spelling(&[CODEX_BEARER])))?;
        entry.rename(&[CODEX_BEARER], "env_vars")?;
    }
    if kind.is_some() {
        entry.replace("type", &quoted("stdio"))?;
    }
    let arguments = format!("[{}, \"--url\", {}]", items(&flags), entry.spelling(&[key]));
    entry.replace(key, &quoted(program))?;
    entry.rename(&[key], "command")?;
    entry.config.add_after(&[&entry.keys[..], &["command"]].concat(), "args", &arguments)
}

pub(super) fn unwrap_all(draft: &mut Draft) -> Result<()> {
    for servers in draft.site.all_servers(MARK) {
        for name in servers.names(&draft.config(&servers.file)?) {
            let mut config = draft.config(&servers.file)?;
            let Some((words, mark)) = config.get(&servers.entry(&name)).and_then(proxy_arguments)
            else {
                continue;
            };
            let (words, mark) =
                (Vec::from_iter(words.into_iter().map(String::from)), mark.to_owned());
            let mut entry = Entry { config: &mut config, keys: servers.entry(&name) };
            let after = |flag| {
                words
                    .iter()
                    .position(|word| word == flag)
                    .map(|place| place + 1)
                    .filter(|place| *place < words.len())
            };
            match (mark.split_once('='), after("--"), after("--url")) {
                (None, Some(place), _) => unwrap_command(draft, &mut entry, place)?,
                (Some((_, was)), _, Some(place)) => unwrap_url(&mut entry, &words, was, place)?,
                _ => draft
                    .notes
                    .push(format!("{name} no longer says what it wraps, and is left as it is.")),
            }
            draft.save(config, format!("take the proxy away from {name}"))?;
        }
    }
    Ok(())
}

fn unwrap_command(draft: &Draft, entry: &mut Entry, place: usize) -> Result<()> {
    let arguments = [&entry.keys[..], &["args"]].concat();
    entry.replace("command", &entry.spelling(&["args", &place.to_string()]))?;
    entry.config.drop_first(&arguments, place + 1)?;
    draft.prune(entry.config, &arguments)
}

fn unwrap_url(entry: &mut Entry, words: &[String], was: &str, place: usize) -> Result<()> {
    let (key, kind) = was.split_once(':').map_or((was, None), |(key, kind)| (key, Some(kind)));
    entry.replace("command", &entry.spelling(&["args", &place.to_string()]))?;
    entry.config.remove(&[&entry.keys[..], &["args"]].concat())?;
    entry.rename(&["command"], key)?;
    if let Some(kind) = kind.filter(|_| entry.get(&["type"]).is_some()) {
        entry.replace("type", &quoted(kind))?;
    }
    let values = |flag: &'static str| {
        words.iter().filter_map(move |word| word.strip_prefix(flag)?.strip_prefix('='))
    };
    if values(BEARER_FLAG).next().is_some() && entry.get(&["env_vars", "0"]).is_some() {
        entry.replace("env_vars", &entry.spelling(&["env_vars", "0"]))?;
        entry.rename(&["env_vars"], CODEX_BEARER)?;
    }
    let headers: Vec<_> = values(HEADER_FLAG).filter_map(|pair| pair.split_once('=')).collect();
    // Any other variable was for the proxy, and must not go to the server as a header.
    let variables: Vec<_> = entry
        .get(&["env"])
        .iter()
        .flat_map(|table| &table.children)
        .map(|variable| variable.key.clone())
        .collect();
    for variable in variables {
        match headers.iter().find(|(_, own)| *own == variable) {
            Some((header, _)) => entry.rename(&["env", &variable], header)?,
            None => entry.config.remove(&[&entry.keys[..], &["env", &variable]].concat())?,
        }
    }
    while entry.get(&["env"]).is_some() {
        entry.rename(&["env"], entry.headers_key())?;
    }
    Ok(())
}
