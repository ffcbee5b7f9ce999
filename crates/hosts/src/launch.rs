//! Runs a host with its requests to models sent through a gateway. It changes no file of the host's.
//!
//! Each host's own module says where its requests go now, and how it is told of another base URL.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;

use tempfile::TempPath;
use tersely_proxy::gateway::{Network, Upstream};
use tersely_system::foreground::Exit;
use tersely_system::process::{command_for, find_program};
use tersely_system::{foreground, http};

use crate::error::{Error, ErrorKind, Result};
use crate::host::{claude, codex, copilot, gemini, opencode};

/// A host that can be launched.
#[derive(Clone, Copy)]
pub struct Launcher {
    /// Its command.
    pub name: &'static str,
    /// Its name in prose.
    pub title: &'static str,
    redirect: fn(&mut Launch) -> Result<()>,
}

impl Launcher {
    /// Every one, in the order of the help.
    pub const ALL: &[Self] = &[
        Self { name: "claude", title: "Claude Code", redirect: claude::launch::redirect },
        Self { name: "codex", title: "Codex", redirect: codex::launch::redirect },
        Self { name: "gemini", title: "Gemini CLI", redirect: gemini::launch::redirect },
        Self { name: "opencode", title: "OpenCode", redirect: opencode::redirect },
        Self { name: "copilot", title: "Copilot CLI", redirect: copilot::redirect },
    ];

    /// The one with this command.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|launcher| launcher.name == name)
    }

    /// Reads the host's settings, and plans its start. `gateway` is the gateway's URL, with no path.
    pub fn prepare(self, gateway: String, arguments: Vec<OsString>) -> Result<Launch> {
        let Some(program) = find_program(self.name.as_ref()) else {
            let message = format!("there is no `{}` on the PATH", self.name);
            return Err(Error::new(ErrorKind::System, message)
                .with_hint(format!("install {} first", self.title)));
        };

        let mut launch = Launch {
            upstreams: Vec::new(),
            network: Network::default(),
            program,
            arguments,
            variables: Vec::new(),
            gateway,
            settings_copy: None,
        };
        (self.redirect)(&mut launch)?;
        launch.bypass_proxies();
        Ok(launch)
    }
}

/// A host that is ready to start.
pub struct Launch {
    /// Where the gateway must send its requests.
    pub upstreams: Vec<Upstream>,
    /// How it must reach them.
    pub network: Network,
    pub(crate) program: PathBuf,
    pub(crate) arguments: Vec<OsString>,
    pub(crate) variables: Vec<(&'static str, String)>,
    gateway: String,
    /// A file that the host reads, and that goes when this is dropped.
    pub(crate) settings_copy: Option<TempPath>,
}

impl Launch {
    /// Runs the host in the foreground.
    pub fn run(self) -> Result<Exit> {
        let mut command = command_for(&self.program);
        command.args(&self.arguments).envs(self.variables.iter().cloned());

        foreground::run(&mut command).map_err(|error| {
            Error::new(ErrorKind::System, format!("can't run {}: {error}", self.program.display()))
        })
    }

    /// Has the gateway send the paths below `prefix` to `url`, and gives the base URL for the host.
    ///
    /// `setting` is where the URL is from. An error names that, as the URL may hold a key.
    pub(crate) fn route(&mut self, prefix: &str, url: &str, setting: &str) -> Result<String> {
        let url = http::url(url).map_err(|error| {
            Error::new(ErrorKind::Malformed, format!("{setting} is wrong: {error}"))
        })?;
        self.upstreams.push(Upstream { prefix: prefix.into(), with_header: None, url });
        Ok(format!("{}{prefix}", self.gateway))
    }

    /// As [`route`](Self::route), for a host that takes its base URL from a variable.
    pub(crate) fn route_variable(
        &mut self,
        name: &'static str,
        prefix: &str,
        url: &str,
    ) -> Result<()> {
        let base = self.route(prefix, url, name)?;
        self.variables.push((name, base));
        Ok(())
    }

    /// The arguments that may be flags: those before `--`.
    pub(crate) fn flags(&self) -> &[OsString] {
        let end = self.arguments.iter().position(|argument| argument == "--");
        &self.arguments[..end.unwrap_or(self.arguments.len())]
    }

    pub(crate) fn has_flag(&self, names: &[&str]) -> bool {
        self.flags().iter().any(|argument| names.iter().any(|name| argument == name))
    }

    /// Each value of a flag, with the index of the argument that holds it.
    pub(crate) fn flag_values(&self, names: &[&str]) -> Vec<(usize, &str)> {
        let mut values = Vec::new();
        let mut arguments = self.flags().iter().map(|argument| argument.to_str()).enumerate();

        while let Some((index, argument)) = arguments.next() {
            let Some(argument) = argument else { continue };
            if names.contains(&argument) {
                values.extend(arguments.next().and_then(|(index, value)| Some((index, value?))));
            } else if let Some((name, value)) = argument.split_once('=')
                && names.contains(&name)
            {
                values.push((index, value));
            }
        }
        values
    }

    /// The gateway takes the company's proxy, and the host must reach the gateway without it.
    fn bypass_proxies(&mut self) {
        let names = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"];
        if !names.iter().any(|name| variable(name).or(variable(name.to_lowercase())).is_some()) {
            return;
        }

        for (name, twin) in [("NO_PROXY", "no_proxy"), ("no_proxy", "NO_PROXY")] {
            self.variables.push((name, with_loopback(variable(name).or(variable(twin)))));
        }
    }
}

/// A value of `NO_PROXY` that also covers the gateway.
pub(crate) fn with_loopback(no_proxy: Option<String>) -> String {
    match no_proxy {
        // A star covers every host only while it stands alone.
        Some(hosts) if hosts == "*" => hosts,
        Some(hosts) => format!("{hosts},127.0.0.1"),
        None => "127.0.0.1".into(),
    }
}

/// A variable of our environment. An empty one counts as not set.
pub(crate) fn variable(name: impl AsRef<OsStr>) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

pub(crate) fn cannot_launch(message: impl Into<String>, hint: impl Into<String>) -> Error {
    Error::new(ErrorKind::CannotLaunch, message).with_hint(hint)
}

/// Vertex AI's server for a location.
pub(crate) fn vertex_url(location: &str) -> String {
    match location {
        "global" => "https://aiplatform.googleapis.com".into(),
        "us" | "eu" => format!("https://aiplatform.{location}.rep.googleapis.com"),
        region => format!("https://{region}-aiplatform.googleapis.com"),
    }
}
