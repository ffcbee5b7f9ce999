//! `tersely reserve`

use std::time::Duration;

use tersely::bus::internal::{ReservationJson, patterns_from_root};
use tersely::bus::{Bus, Reservation, Reserve};
use tersely_pack::internal::printable;
use tersely_system::git;

use crate::cli::connect::BusOption;
use crate::cli::failure::{Failure, Result};
use crate::cli::flag_values::duration;
use crate::cli::output::{self, counted};
use crate::cli::{acting_agent, show_team};

/// Reserve paths for an agent, or check a commit against the reservations
///
/// A pattern is a file, a folder or a glob, relative to the repository's root. It applies in all worktrees. If another
/// agent holds an overlapping one, nothing is reserved and the exit status is 1. With no pattern, it lists the
/// reservations.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely reserve 'src/auth/**' Cargo.toml --as builder --for 1h --reason 'login rework'
  tersely reserve
  tersely reserve --check")]
pub(crate) struct Args {
    /// Files, folders or globs. Quote a glob, so that it also covers new files
    #[arg(value_name = "PATTERN")]
    patterns: Vec<String>,

    /// The agent [default: TERSELY_AGENT, or the coding agent that runs this command]
    #[arg(long = "as", value_name = "NAME")]
    name: Option<String>,

    /// How long the reservation lasts. Reserving again renews it [default: 30m]
    #[arg(long = "for", value_name = "TIME", value_parser = duration, requires = "patterns")]
    duration: Option<Duration>,

    /// The reason that other agents see
    #[arg(long, value_name = "TEXT", requires = "patterns")]
    reason: Option<String>,

    /// Reserve nothing, and fail if another agent has reserved one of these files. With no files, check those staged in
    /// git
    #[arg(long, conflicts_with_all = ["duration", "reason"])]
    check: bool,

    /// Write the reservations as JSON Lines
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    bus: BusOption,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    // A project with no bus has no reservations, and its commits need no remark.
    if args.check && !args.bus.exists() {
        return Ok(());
    }
    let patterns = patterns_from_root(&args.patterns)?;
    let bus = args.bus.open().await?;
    if args.check {
        return check(&bus, &args, patterns).await;
    }
    if patterns.is_empty() {
        return print(bus.reservations().await?, args.json);
    }

    let mut request = Reserve::new(patterns);
    if let Some(duration) = args.duration {
        request = request.duration(duration);
    }
    if let Some(reason) = &args.reason {
        request = request.reason(reason);
    }
    let name = acting_agent::require(&bus, args.name.as_deref(), "--as NAME").await?;
    print(bus.agent(&name).await?.reserve(request).await?, args.json)
}

async fn check(bus: &Bus, args: &Args, mut files: Vec<String>) -> Result<()> {
    if files.is_empty() {
        files = git::staged_paths().map_err(|error| {
            Failure::new(format!("can't list the staged files: {error}"))
                .with_hint("outside git, name the files")
        })?;
    }
    let name = acting_agent::find(bus, args.name.as_deref()).await?;
    let reserved = bus.reserved(&files, name.as_deref()).await?;
    if reserved.is_empty() {
        return Ok(());
    }

    for (file, reservation) in &reserved {
        if args.json {
            let mut row = serde_json::json!(ReservationJson::from(reservation.clone()));
            row["file"] = file.as_str().into();
            output::json(&row)?;
        } else {
            output::note(&printable(&format!("{file}: {reservation}")));
        }
    }
    let hint = if name.is_some() {
        "ask the holder to release them, or wait"
    } else {
        "if you are the holder, set TERSELY_AGENT or give --as NAME"
    };
    Err(Failure::new(format!("another agent has reserved {}", counted(reserved.len(), "file")))
        .with_hint(hint))
}

fn print(reservations: Vec<Reservation>, is_json: bool) -> Result<()> {
    if is_json {
        for reservation in reservations {
            output::json(&ReservationJson::from(reservation))?;
        }
    } else if !reservations.is_empty() {
        output::data(&output::table(
            reservations.iter().map(show_team::reservation_row).collect(),
        ))?;
    }
    Ok(())
}
