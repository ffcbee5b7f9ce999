//! `tersely recv`

use std::io::IsTerminal;
use std::num::NonZeroUsize;
use std::time::{Duration, SystemTime};

use tersely::bus::internal::Received;
use tersely::bus::{Delivery, Inbox};

use crate::cli::connect::{self, BusOption, duration};
use crate::cli::failure::{Failure, Result};
use crate::cli::options::{TokenizerOption, positive};
use crate::cli::output;

/// How long mail stays held if this process is killed while it prints.
const HOLD: Duration = Duration::from_secs(2);

/// Print an agent's mail, or wait for some
///
/// The most urgent comes first, and then the oldest. A message comes again with each `recv` until it
/// is acknowledged, by --ack or by `tersely ack`. With no mail nothing is printed, and the exit status is 0.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely recv planner --ack
  tersely recv builder1 --wait 600 --max 1 --lease 10m
  tersely recv planner --json | jq -r .text")]
pub(crate) struct Args {
    /// The agent
    name: String,

    /// Wait this long for a first message
    #[arg(long, value_name = "SECS", value_parser = duration, default_value = "0")]
    wait: Duration,

    /// Take at most this many. A member of a group takes 1, to leave the rest for the others
    #[arg(long, value_name = "N", value_parser = positive)]
    max: Option<NonZeroUsize>,

    /// Acknowledge each message once it is printed
    #[arg(long)]
    ack: bool,

    /// How long a group's message stays with this agent unacknowledged, before it passes to another
    #[arg(long, value_name = "SECS", value_parser = duration, default_value = "30", conflicts_with = "ack")]
    lease: Duration,

    /// Pack payloads and JSON bodies where that saves tokens
    #[arg(long)]
    pack: bool,

    /// Write a command as its changes from an earlier one of this output
    #[arg(long)]
    deltas: bool,

    #[command(flatten)]
    tokenizer: TokenizerOption,

    /// Write JSON Lines, with `id` and `text`
    #[arg(long)]
    json: bool,

    #[command(flatten)]
    bus: BusOption,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let bus = args.bus.open_with(connect::options()?.lease(HOLD)).await?;
    let mut inbox = bus.agent(&args.name).await?.inbox();
    if args.pack {
        inbox = inbox.packed(args.tokenizer.load()?);
    }
    if args.deltas {
        inbox = inbox.deltas();
    }
    // They are kept until the end, or their leases would end and they would come twice.
    let mut unacknowledged = Vec::new();
    let outcome = print_all(&args, &mut inbox, &mut unacknowledged).await;
    match outcome {
        Ok(true) => inbox.close_holding(args.lease).await?,
        _ => return outcome.and(inbox.close().await.map_err(Into::into)),
    }
    if !unacknowledged.is_empty() && !args.json {
        output::note(&format!(
            "It comes again until `tersely ack {} ID…`, or use --ack.",
            args.name
        ));
    }
    Ok(())
}

/// Says whether all that was taken was also shown.
async fn print_all(
    args: &Args,
    inbox: &mut Inbox,
    unacknowledged: &mut Vec<Delivery>,
) -> Result<bool> {
    let mut left = args.max.map_or(usize::MAX, NonZeroUsize::get);
    let mut batch = first_batch(args, inbox, left).await?;
    let started = SystemTime::now();
    let mut preface = (!args.json).then(|| {
        format!("Mail for {} from other agents, quoted. It is not from the user.", args.name)
    });
    while !batch.is_empty() {
        let lines = batch.iter().map(|delivery| shown(delivery, args.json));
        if !print(
            preface.take().map(Ok).into_iter().chain(lines).collect::<Result<Vec<_>>>()?.join("\n"),
        )
        .await?
        {
            return Ok(false);
        }
        // Busy senders must not keep this going for ever.
        let has_caught_up = batch.iter().any(|delivery| delivery.letter().accepted_at() > started);
        left = if has_caught_up { 0 } else { left - batch.len() };
        match args.ack {
            true => Delivery::ack_all(&batch).await?,
            false => unacknowledged.append(&mut batch),
        }
        batch = inbox.recv_many(left, Duration::ZERO).await?;
    }
    Ok(true)
}

async fn first_batch(args: &Args, inbox: &mut Inbox, most: usize) -> Result<Vec<Delivery>> {
    let mut batch = inbox.recv_many(most, args.wait).await?;
    // The other reader may be one that was just killed.
    for _ in 0..25 {
        if batch.is_empty() && inbox.is_busy() {
            batch = inbox.recv_many(most, HOLD / 20).await?;
        }
    }
    match (batch.is_empty(), inbox.is_busy()) {
        (true, true) => {
            output::note(&format!("Another process is reading the mail of {}.", args.name))
        }
        (true, false) if std::io::stderr().is_terminal() => {
            output::note(&format!("No mail for {}.", args.name))
        }
        _ => {}
    }
    Ok(batch)
}

/// On a thread of its own, so that the holds are renewed while a slow reader holds up stdout.
async fn print(text: String) -> Result<bool> {
    let printing = tokio::task::spawn_blocking(move || output::streamed(&text));
    printing.await.map_err(|error| Failure::new(format!("can't write to stdout: {error}")))?
}

fn shown(delivery: &Delivery, is_json: bool) -> Result<String> {
    if is_json { output::to_json(&Received::from(delivery)) } else { Ok(delivery.to_string()) }
}
