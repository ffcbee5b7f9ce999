//! `tersely launch`

use std::ffi::OsString;

use tersely_hosts::launch::Launcher;
use tersely_proxy::gateway::{Gateway, Totals};
use tersely_stats::figures::{dollars, grouped, percent};
use tokio::sync::oneshot;

use crate::cli::failure::{Failure, Result};
use crate::cli::gateway_options::GatewayOptions;
use crate::cli::output::{self, counted};
use crate::cli::{listen, runtime};

/// Run a coding agent through a gateway, so that it reads all its tools' results in fewer tokens
///
/// The agent keeps your login and any base URL that you have set, and no settings file changes. Flags for Tersely go
/// before the agent's name. Everything after the name is passed to the agent.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely launch claude
  tersely launch codex exec 'fix the failing test'
  tersely launch --measure-only gemini")]
pub(crate) struct Args {
    #[command(flatten)]
    gateway: GatewayOptions,

    /// claude, codex, gemini, opencode or copilot, and its arguments
    #[arg(value_names = ["AGENT", "ARGS"], required = true, num_args = 1.., trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub(crate) fn run(args: Args) -> Result<u8> {
    let (launcher, arguments) = split_command(args.command)?;
    let runtime = runtime::multi_thread_runtime()?;
    let (listener, address) = runtime.block_on(listen::on("0"))?;

    let launch = launcher.prepare(format!("http://{address}"), arguments)?;
    let mut options = args.gateway.load("launch", launch.upstreams.clone(), log_failure)?;
    options.network = launch.network.clone();
    let gateway = Gateway::new(options).map_err(Failure::new)?;

    // The console gives Ctrl-C to the host too, and that decides whether it ends.
    #[cfg(not(unix))]
    let _interrupt = runtime::interrupt()?;

    // Dropping the sender stops the gateway.
    let (running, stopped) = oneshot::channel::<()>();
    let serving = runtime.spawn(gateway.serve(listener, async { _ = stopped.await }));
    let exit = launch.run();
    drop(running);

    let totals = runtime.block_on(serving).map_err(|_| Failure::new("the gateway has failed"))?;
    // This saves the last counts.
    drop(runtime);

    let exit = exit?;
    output::note(&summary(launcher, &totals, args.gateway.measure_only));
    Ok(exit.pass_on())
}

/// The host owns the terminal, and shows a failure itself.
fn log_failure(line: &str) {
    tracing::warn!("{line}");
}

fn split_command(mut command: Vec<OsString>) -> Result<(Launcher, Vec<OsString>)> {
    let name = command.remove(0);
    let Some(launcher) = name.to_str().and_then(Launcher::named) else {
        let names: Vec<_> = Launcher::ALL.iter().map(|launcher| launcher.name).collect();
        let hint =
            format!("name one of {}; any other client can use `tersely gateway`", names.join(", "));
        return Err(Failure::usage(format!("can't launch {}", name.display())).with_hint(hint));
    };

    // People put this between two commands' arguments.
    if command.first().is_some_and(|first| first == "--") {
        command.remove(0);
    }
    Ok((launcher, command))
}

fn summary(launcher: Launcher, totals: &Totals, is_measured: bool) -> String {
    let Totals { requests, thinking_dropped, bill } = *totals;
    if requests == 0 {
        return format!(
            "Tersely saved nothing: {} completed no request through it.",
            launcher.title
        );
    }

    let verb = if is_measured { "would have saved" } else { "saved" };
    let tokens = grouped(bill.counts.before - bill.counts.after);
    let mut line = format!("Tersely {verb} {tokens} tokens in {}", counted(requests, "request"));
    if let Some(share) = bill.saved_share() {
        line += &format!(
            ": about {}, or {} of the bill",
            dollars(bill.saved_cost.or(Some(0.0))),
            percent(Some(share))
        );
    }
    if thinking_dropped > 0 {
        line += &format!("; {thinking_dropped} went without earlier thinking");
    }
    line + "."
}
