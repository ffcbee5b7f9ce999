//! `tersely serve`

use std::io::{IsTerminal, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tersely_serve::{Options, Server};
use tersely_system::http;
use tersely_system::state::StateFolder;

use crate::cli::connect::{self, BusOption, duration};
use crate::cli::failure::{Failure, Result};
use crate::cli::options::{TokenizerOption, VocabularyOption};
use crate::cli::savings::LedgerOption;
use crate::cli::{listen, output};

/// How long mail stays held if this process is killed.
const HOLD: Duration = Duration::from_secs(5);

/// Serve the bus over HTTP and A2A, with a page where people watch it
///
/// The page's address holds a token that reads all mail until this process ends. A terminal gets the
/// address; anything else gets the path of a private file that holds it. An agent needs a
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

    /// Write the page's address to this file [default: .tersely/serve-PORT.url, unless stdout is a terminal]
    #[arg(long, value_name = "FILE")]
    token_file: Option<PathBuf>,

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
    let listening = format!(
        "Listening on http://{address}. Agents need a token, from `tersely agent token NAME`."
    );
    // A browser sends no fragment, so the token stays out of every log.
    let page = format!("{}/#token={token}", base.trim_end_matches('/'));
    let _file = match token_path(args.token_file, address.port())? {
        Some(path) => {
            let file = write_private(&path, &page)?;
            output::note(&format!("{listening} The page's address is in the file"));
            output::data(&file.display().to_string())?;
            Some(file)
        }
        None => {
            output::note(&format!("{listening} The page is at"));
            output::data(&page)?;
            None
        }
    };
    server.serve(listener, interrupt).await;
    Ok(())
}

/// None where a person reads stdout. Anywhere else it may be a log that others read.
fn token_path(given: Option<PathBuf>, port: u16) -> Result<Option<PathBuf>> {
    if given.is_some() || std::io::stdout().is_terminal() {
        return Ok(given);
    }
    let state = StateFolder::of_project(Path::new("."));
    let path = state.and_then(|state| state.prepare(format!("serve-{port}.url")));
    path.map(Some).map_err(|cause| Failure::new(cause).with_hint("name a file with --token-file"))
}

/// Writes a file that its user alone can read, and that is removed when the result is dropped.
fn write_private(path: &Path, line: &str) -> Result<tempfile::TempPath> {
    let write = || {
        let path = std::path::absolute(path)?;
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
        writeln!(file, "{line}")?;
        file.persist(&path)?;
        tempfile::TempPath::try_from_path(path)
    };
    write().map_err(|error| Failure::new(format!("can't write {}: {error}", path.display())))
}
