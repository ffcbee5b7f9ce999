//! `tersely demo`

mod pipeline;

use std::time::Duration;

use tersely::bus::{Agent, Bus, Delivery, Letter, MessageId, Profile, Query};

use crate::cli::connect::BusOption;
use crate::cli::failure::{Failure, Result};
use crate::cli::options::{TokenizerOption, count_tokens};
use crate::cli::output;

const NAMES: [&str; 3] = ["orchestrator", "builder", "deployer"];
const ROLE: &str = "demo";

/// Watch three agents run a pipeline
///
/// An orchestrator sends a task to a builder, retries it after one failure, and then sends a task to a deployer. It
/// runs on a SQLite bus in a temporary folder, unless --bus or TERSELY_BUS names one.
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
    let bus = match args.bus.given() {
        Some(location) => Bus::open(location).await?,
        None => Bus::open(scratch.path().join("bus.db")).await?,
    };
    check_names_are_free(&bus).await?;

    let last_before = last_message(&bus).await?;
    run_pipeline(&bus).await?;
    let letters = sent_after(&bus, last_before).await?;

    output::data(&describe(&letters, &args.tokenizer)?)
}

async fn check_names_are_free(bus: &Bus) -> Result<()> {
    for agent in bus.agents().await? {
        // An agent with the demo's role is left from an earlier demo.
        if NAMES.contains(&agent.name.as_str()) && agent.role.as_deref() != Some(ROLE) {
            let message = format!(
                "this bus has an agent `{}` of its own, whose mail the demo would take",
                agent.name
            );
            return Err(Failure::new(message).with_hint("name another bus, or none"));
        }
    }
    Ok(())
}

async fn last_message(bus: &Bus) -> Result<Option<MessageId>> {
    let entries = bus.log(&Query::new().last(1)).await?;
    Ok(entries.last().map(|entry| entry.letter.id()))
}

async fn run_pipeline(bus: &Bus) -> Result<()> {
    let [orchestrator, builder, deployer] = NAMES;
    let outcome = pipeline::run(
        add_agent(bus, orchestrator).await?,
        add_agent(bus, builder).await?,
        add_agent(bus, deployer).await?,
    )
    .await;
    outcome.map_err(|error| Failure::new(format!("the demo failed: {error}")))
}

async fn add_agent(bus: &Bus, name: &str) -> Result<Agent> {
    let agent = bus.add_agent(Profile::new(name).role(ROLE)).await?;

    // An earlier demo that was interrupted may have left mail.
    let mut inbox = agent.inbox();
    let old_mail = inbox.recv_many(usize::MAX, Duration::ZERO).await?;
    Delivery::ack_all(&old_mail).await?;
    Ok(agent)
}

/// What the demo's agents have sent after the message `last_before`.
async fn sent_after(bus: &Bus, last_before: Option<MessageId>) -> Result<Vec<Letter>> {
    let mut letters = Vec::new();
    for entry in bus.log(&Query::new().last(1000)).await? {
        let is_new = last_before.is_none_or(|last| entry.letter.id() > last);
        if is_new && NAMES.contains(&entry.letter.sender()) {
            letters.push(entry.letter);
        }
    }
    Ok(letters)
}

fn describe(letters: &[Letter], option: &TokenizerOption) -> Result<String> {
    let tokenizer = option.load()?;
    // Further lines of a message begin under its first.
    let indented_break = format!("\n{:17}", "");

    let mut lines = vec![format!("{:8} tokens  message", "id")];
    let mut total_tokens = 0;
    let mut json_tokens = 0;
    for letter in letters {
        let text = letter.text();
        let tokens = count_tokens(&tokenizer, &text)?;
        total_tokens += tokens;
        json_tokens += count_tokens(&tokenizer, &letter.message().to_json())?;

        let id = letter.id().to_string();
        lines.push(format!("{id:8} {tokens:6}  {}", text.replace('\n', &indented_break)));
    }

    lines.push(format!(
        "\n{} messages, {total_tokens} tokens ({}). Their JSON forms, minified, take {json_tokens}.",
        letters.len(),
        option.name()
    ));
    Ok(lines.join("\n"))
}
