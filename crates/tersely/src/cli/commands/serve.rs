//! `tersely serve`

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use tersely_serve::{Options, Server};
use tersely_support::http;

use crate::cli::connect::{self, BusOption, duration};
use crate::cli::failure::{Failure, Result};
use crate::cli::options::{TokenizerOption, VocabularyOption};
use crate::cli::savings::LedgerOption;
use crate::cli::{listen, output};

/// How long mail stays held if this process is killed.
const HOLD: Duration = Duration::from_secs(5);

/// Serve the bus over HTTP and A2A, with a page where people watch it
///
/// It prints the page's address, whose token only reads, and ends with this process. An agent needs a
/// token of its own, from `tersely agent token NAME`. /openapi.json describes the routes.
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  tersely serve
  TOKEN=$(tersely agent token planner)
  curl -H "Authorization: Bearer $TOKEN" -d 'planner->builder:DO:task:build' http://127.0.0.1:8686/messages
  curl -H "Authorization: Bearer $TOKEN" 'http://127.0.0.1:8686/agents/planner/inbox?wait=60'"#)]
pub(crate) struct Args {
    /// A port, or an address and a port
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8686")]
    listen: String,

    /// Where clients reach it behind a proxy, for the agents' cards and the page's address
    #[arg(long, value_name = "URL")]
    public_url: Option<String>,

    /// Put this agent's A2A card at /.well-known/agent-card.json too
    #[arg(long, value_name = "NAME")]
    card: Option<String>,

    /// The most MiB of a request's body
    #[arg(long, value_name = "MIB", default_value = "16", value_parser = clap::value_parser!(u8).range(1..=64))]
    max_body: u8,

    /// The most requests of one agent in a second, or 0 for any number
    #[arg(long, value_name = "N", default_value = "5000")]
    rate: u32,

    /// End a connection whose client has sent or read nothing for this long. A wait for mail doesn't count
    #[arg(long, value_name = "SECS", value_parser = idle, default_value = "75")]
    idle: Duration,

    #[command(flatten)]
    vocabulary: VocabularyOption,

    #[command(flatten)]
    tokenizer: TokenizerOption,

    #[command(flatten)]
    ledger: LedgerOption,

    #[command(flatten)]
    bus: BusOption,
}

fn idle(text: &str) -> std::result::Result<Duration, &'static str> {
    let is_sound = |idle: &Duration| !idle.is_zero() && idle.as_secs() <= 86_400;
    Some(duration(text)?).filter(is_sound).ok_or("write more than 0, and a day at most")
}

pub(crate) fn run(args: Args) -> Result<()> {
    connect::started(tokio::runtime::Builder::new_multi_thread())?.block_on(serve(args))
}

async fn serve(args: Args) -> Result<()> {
    let public_url = args
        .public_url
        .as_deref()
        .map(http::url)
        .transpose()
        .map_err(Failure::usage)?
        .map(String::from);
    let (vocabulary, tokenizer) = (args.vocabulary.load()?, args.tokenizer.load()?);
    let (listener, address) = listen::on(&args.listen).await?;
    let bus = args.bus.create_with(connect::options()?.lease(HOLD)).await?;
    if let Some(name) = &args.card {
        bus.agent(name).await?;
    }
    let local = if address.ip().is_unspecified() {
        SocketAddr::from((Ipv4Addr::LOCALHOST, address.port()))
    } else {
        address
    };
    let base = public_url.clone().unwrap_or_else(|| format!("http://{local}"));
    let options = Options {
        bus,
        ledger: args.ledger.path(),
        vocabulary,
        tokenizer,
        public_url,
        root_card: args.card,
        max_body: usize::from(args.max_body) << 20,
        rate: args.rate,
        idle: args.idle,
    };
    let ((server, token), interrupt) = (Server::new(options).await?, connect::interrupt()?);
    if !address.ip().is_loopback() {
        output::note(
            "Other machines can reach this address, and it has no TLS. Put a proxy with TLS before it.",
        );
    }
    output::note(&format!(
        "Listening on http://{address}. Agents need a token, from `tersely agent token NAME`. The page is at"
    ));
    // A browser sends no fragment, so the token stays out of every log.
    output::data(&format!("{}/#token={token}", base.trim_end_matches('/')))?;
    server.serve(listener, interrupt).await;
    Ok(())
}
