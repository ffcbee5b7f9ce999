//! `tersely demo`

mod pipeline;

use std::time::Duration;

use tersely::bus::{Agent, Bus, Delivery, Letter, Profile, Query};

use crate::cli::connect::BusOption;
use crate::cli::failure::{Failure, Result};
use crate::cli::options::TokenizerOption;
use crate::cli::output;

const NAMES: [&str; 3] = ["orchestrator", "builder", "deployer"];
const ROLE: &str = "demo";

/// Watch three agents run a pipeline
///
/// An orchestrator has a builder build, which fails once and is retried, and then has a deployer
/// deploy. It runs on a SQLite bus in a temporary folder, unless --bus or TERSELY_BUS names one.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely demo
  tersely demo --bus demo.db && tersely log --bus demo.db --english")]
#[command(mut_arg("bus", |bus| bus.help("A SQLite file or a nats:// URL")))]
pub(crate) struct Args {
    #[command(flatten)]
    tokenizer: TokenizerOption,

    #[command(flatten)]
    bus: BusOption,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let scratch = tempfile::tempdir()
        .map_err(|error| Failure::new(format!("can't make a temporary folder: {error}")))?;
    let bus = Bus::open(args.bus.given().cloned().unwrap_or(scratch.path().join("bus.db").into()))
        .await?;
    if let Some(real) = bus
        .agents()
        .await?
        .iter()
        .find(|agent| NAMES.contains(&&*agent.name) && agent.role.as_deref() != Some(ROLE))
    {
        let message = format!(
            "this bus has an agent `{}` of its own, whose mail the demo would take",
            real.name
        );
        return Err(Failure::new(message).with_hint("name another bus, or none"));
    }
    let earlier = bus.log(&Query::new().last(1)).await?.pop().map(|entry| entry.letter.id());
    let [orchestrator, builder, deployer] = NAMES
        .map(async |name| without_mail(bus.add_agent(Profile::new(name).role(ROLE)).await?).await);
    let outcome = pipeline::run(orchestrator.await?, builder.await?, deployer.await?).await;
    outcome.map_err(|error| Failure::new(format!("the demo failed: {error}")))?;

    let entries = bus.log(&Query::new().last(1000)).await?.into_iter().map(|entry| entry.letter);
    let letters: Vec<_> = entries
        .filter(|letter| Some(letter.id()) > earlier && NAMES.contains(&letter.sender()))
        .collect();
    output::data(&report(&letters, &args.tokenizer)?)
}

/// An earlier run may have been interrupted.
async fn without_mail(agent: Agent) -> Result<Agent> {
    let mut inbox = agent.inbox();
    Delivery::ack_all(&inbox.recv_many(usize::MAX, Duration::ZERO).await?).await?;
    Ok(agent)
}

fn report(letters: &[Letter], option: &TokenizerOption) -> Result<String> {
    let tokenizer = option.load()?;
    let count = |text: &str| tokenizer.count(text).map_err(|error| Failure::new(error.message()));
    let (mut lines, mut sums) = (vec![format!("{:8} tokens  message", "id")], (0, 0));
    for letter in letters {
        let (text, tokens) = (letter.text(), count(&letter.text())?);
        sums = (sums.0 + tokens, sums.1 + count(&letter.message().to_json())?);
        lines.push(format!(
            "{:8} {tokens:6}  {}",
            letter.id().to_string(),
            text.replace('\n', &format!("\n{:17}", ""))
        ));
    }
    let (count, name) = (letters.len(), option.name());
    lines.push(format!(
        "\n{count} messages, {} tokens ({name}). Their JSON forms, minified, take {}.",
        sums.0, sums.1
    ));
    Ok(lines.join("\n"))
}
