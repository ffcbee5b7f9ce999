//! `tersely doctor`

use std::path::Path;
use std::time::Duration;

use tersely_hosts::Host;
use tersely_hosts::doctor::{self, Finding};
use tersely_pack::internal::printable;
use tersely_stats::Store;

use super::install::{host_parser, point_to_launch};
use crate::cli::failure::{Failure, Result};
use crate::cli::flag_values::duration;
use crate::cli::ledger_options::LedgerOption;
use crate::cli::output;

/// Test what `install` configured, and say how to fix each problem
///
/// It starts each server that runs through `tersely mcp`, as its host would. Exit status 1 means a problem.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely doctor
  tersely doctor --json")]
pub(crate) struct Args {
    /// Check only this coding agent
    #[arg(value_parser = host_parser())]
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

pub(crate) fn run(args: Args) -> Result<()> {
    let hosts = if args.host.is_some() { args.host.as_slice() } else { Host::ALL };
    let mut findings = Vec::new();

    // Starting servers may take long, so each site is printed as soon as it is done.
    for &host in hosts {
        for site in doctor::sites(host)? {
            for finding in doctor::examine(&site, args.timeout) {
                print(&finding, args.json)?;
                findings.push(finding);
            }
        }
    }
    if let Some(finding) = check_ledger(&args.ledger.path()) {
        print(&finding, args.json)?;
        findings.push(finding);
    }

    if findings.is_empty() {
        let names: Vec<_> = Host::ALL.iter().map(|host| host.name()).collect();
        let names = names.join("|");
        output::note(&format!("Nothing is installed here. `tersely install {names}` does that."));
    }

    if !args.json {
        point_to_launch(args.host);
    }

    let problems = findings.iter().filter(|finding| !finding.ok).count();
    if problems > 0 {
        return Err(Failure::new(format!("found {}", output::counted(problems, "problem"))));
    }
    Ok(())
}

/// The problem with the file of savings, if it has one.
fn check_ledger(path: &Path) -> Option<Finding> {
    // Opening would make the file.
    if !path.exists() {
        return None;
    }

    let error = Store::open(path).err()?;
    let mend = "move it away, and Tersely creates a new one";
    Some(Finding::problem("ledger".into(), error.to_string(), mend.into()))
}

fn print(finding: &Finding, as_json: bool) -> Result<()> {
    if as_json {
        return output::json(finding);
    }

    let status = if finding.ok { "ok" } else { "problem" };
    let mut text = format!("{status:8} {}: {}", finding.place, printable(&finding.message));
    if let Some(mend) = &finding.mend {
        text.push_str(&format!("\n         mend: {}", printable(mend)));
    }
    output::data(&text)
}
