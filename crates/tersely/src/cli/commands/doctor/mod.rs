//! `tersely doctor`

mod launch;

use std::time::Duration;

use clap::ValueEnum;
use serde::Serialize;
use tersely_pack::internal::printable;
use tersely_stats::Store;

use crate::cli::connect::duration;
use crate::cli::failure::{Failure, Result};
use crate::cli::output;
use crate::cli::savings::LedgerOption;
use tersely_hosts::draft::Draft;
use tersely_hosts::entry::{Identity, NAME, runs_us};
use tersely_hosts::{Host, Site, hooks, setup};

/// Start what `install` configured, and say what is wrong or stale and how to mend it
///
/// It starts each server that runs through `tersely mcp`, as its host would. Exit status 1 means a problem.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely doctor
  tersely doctor --json")]
pub(crate) struct Args {
    /// Look at this coding agent alone
    #[arg(value_enum)]
    host: Option<Host>,

    /// How long a server may take to list its tools
    #[arg(long, value_name = "SECS", value_parser = duration, default_value = "30")]
    timeout: Duration,

    /// Write JSON Lines
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    ledger: LedgerOption,
}

#[derive(Serialize)]
struct Finding {
    ok: bool,
    place: String,
    #[serde(rename = "message")]
    text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    mend: Option<String>,
}

/// The findings about one site.
struct Visit {
    site: Site,
    findings: Vec<Finding>,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let (mut findings, mut problems) = (0, 0);
    let mut show = |finding: &Finding| {
        (findings, problems) = (findings + 1, problems + usize::from(!finding.ok));
        let Finding { ok, place, text, mend } = finding;
        let mend = mend
            .as_ref()
            .map(|mend| format!("\n         mend: {}", printable(mend)))
            .unwrap_or_default();
        match args.json {
            true => output::json(finding),
            false => output::data(&format!(
                "{:8} {place}: {}{mend}",
                if *ok { "ok" } else { "problem" },
                printable(text)
            )),
        }
    };
    for &host in
        Host::value_variants().iter().filter(|host| args.host.is_none_or(|chosen| chosen == **host))
    {
        let project = Site::here(host, false)?;
        // In the home folder, the project's files are the user's.
        let is_home = project.folder() == project.for_user().folder()
            && !project.project.join(".mcp.json").exists();
        for site in
            [(!is_home).then(|| project.clone()), Some(project.for_user())].into_iter().flatten()
        {
            let mut visit = Visit { site, findings: Vec::new() };
            if let Err(failure) = visit.examine(args.timeout) {
                visit.problem(
                    failure.message().into(),
                    "correct that file; the host can't read it either".into(),
                );
            }
            visit.findings.iter().try_for_each(&mut show)?;
        }
    }
    let ledger = args.ledger.path();
    if let Some(Err(text)) = ledger.exists().then(|| Store::open(&ledger)) {
        show(&Finding {
            ok: false,
            place: "ledger".into(),
            text,
            mend: Some("move it away, and a new one is begun".into()),
        })?;
    }
    if findings == 0 {
        output::note(
            "Nothing is installed here. `tersely install claude|codex|cursor|gemini` does that.",
        );
    }
    if problems == 0 {
        Ok(())
    } else {
        Err(Failure::new(format!("found {}", output::counted(problems, "problem"))))
    }
}

impl Visit {
    fn add(&mut self, text: String, mend: Option<String>) {
        self.findings.push(Finding {
            ok: mend.is_none(),
            place: self.site.arguments(),
            text,
            mend,
        });
    }

    fn problem(&mut self, text: String, mend: String) {
        self.add(text, Some(mend));
    }

    fn examine(&mut self, patience: Duration) -> Result<()> {
        let (mut draft, arguments) = (Draft::new(self.site.clone())?, self.site.arguments());
        self.start_servers(&draft, patience)?;
        let Some(identity) = Identity::installed(&draft)? else {
            setup::uninstall(&mut draft)?;
            if let Some(files) = files_of(&draft) {
                let mend = format!(
                    "`tersely install {arguments}` completes it, and `tersely uninstall {arguments}` removes it"
                );
                self.problem(
                    format!(
                        "the server {NAME} is gone, but a part of the install is left in {files}"
                    ),
                    mend,
                );
            }
            return Ok(());
        };
        self.find_obstacles(&draft);
        setup::install(&mut draft, &identity, &[])?;
        match files_of(&draft) {
            Some(files) => self.problem(
                format!("stale or missing: {files}"),
                format!("run `tersely install {arguments}`"),
            ),
            None if self.findings.iter().any(|finding| !finding.ok) => {}
            None => self
                .add(format!("the install is up to date, as the agent {}", identity.agent), None),
        }
        Ok(())
    }

    fn start_servers(&mut self, draft: &Draft, patience: Duration) -> Result<()> {
        for servers in self.site.all_servers(NAME) {
            let config = draft.config(&servers.file)?;
            let entries =
                config.get(&servers.table()).into_iter().flat_map(|table| &table.children);
            for entry in entries.filter(|entry| runs_us(entry)) {
                let (name, file) = (&entry.key, self.site.shown(&servers.file));
                let command = launch::command(&self.site, entry);
                match command
                    .and_then(|command| tersely_hosts::probe::count_tools(command, patience))
                {
                    Ok(tools) => self.add(
                        format!("{name} starts, and lists {}", output::counted(tools, "tool")),
                        None,
                    ),
                    Err(error) if error.starts_with("can't start") => {
                        self.problem(
                            format!("{name}: {error}"),
                            format!(
                                "run `tersely install {}`, which names this program",
                                self.site.arguments()
                            ),
                        );
                    }
                    Err(error) => self.problem(
                        format!("{name}: {error}"),
                        format!("see to that, or correct its entry in {file}"),
                    ),
                }
            }
        }
        Ok(())
    }

    /// Finds the host's own settings that keep an install from working.
    fn find_obstacles(&mut self, draft: &Draft) {
        let (site, user) = (self.site.clone(), self.site.for_user());
        let local = hooks::file(&site).with_file_name("settings.local.json");
        let mut files = match site.host {
            Host::Claude => vec![hooks::file(&site), hooks::file(&user), local],
            _ => vec![site.servers().file, user.servers().file],
        };
        files.dedup();
        let project = site.project.display().to_string();
        for (file, config) in files.iter().filter_map(|file| Some((file, draft.config(file).ok()?)))
        {
            let is =
                |keys: &[&str], spelling: &str| config.spelling(keys).as_deref() == Some(spelling);
            let lists_us = |keys: &[&str]| {
                config.get(keys).is_some_and(|list| {
                    list.children.iter().any(|name| name.as_text() == Some(NAME))
                })
            };
            let trust =
                config.get(&["projects", &project]).and_then(|project| project.text("trust_level"));
            let obstacles = [
                (
                    is(&["disableAllHooks"], "true"),
                    "disableAllHooks keeps the agent from hearing of mail",
                ),
                (
                    lists_us(&["disabledMcpjsonServers"]),
                    "disabledMcpjsonServers turns the server off",
                ),
                (lists_us(&["mcp", "excluded"]), "mcp.excluded turns the server off"),
                (
                    is(&["mcp_servers", NAME, "enabled"], "false"),
                    "enabled = false turns the server off",
                ),
                (
                    !site.is_user && trust == Some("untrusted"),
                    "this project's trust_level keeps Codex from reading its settings",
                ),
            ];
            for (_, text) in obstacles.iter().filter(|(is_there, _)| *is_there) {
                self.problem((*text).into(), format!("change that in {}", site.shown(file)));
            }
        }
    }
}

/// The files that a draft would change.
fn files_of(draft: &Draft) -> Option<String> {
    Some(draft.changed_files().collect::<Vec<_>>().join(", ")).filter(|files| !files.is_empty())
}
