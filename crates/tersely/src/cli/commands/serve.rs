//! `tersely serve`

use std::io::{self, IsTerminal, Write};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::time::Duration;

use tempfile::{NamedTempFile, TempPath};
use tersely_serve::{Options, Server};
use tersely_system::http;
use tersely_system::state::StateFolder;

use crate::cli::connect::BusOption;
use crate::cli::failure::{Failure, Result};
use crate::cli::flag_values::duration;
use crate::cli::ledger_options::LedgerOption;
use crate::cli::options::{TokenizerOption, VocabularyOption};
use crate::cli::{listen, output, runtime};

/// How long mail stays held if this process is killed.
const LEASE: Duration = Duration::from_secs(5);

const MAX_IDLE_SECS: u64 = 24 * 60 * 60;

/// Serve the bus over HTTP and A2A, with a page where people watch it
///
/// The page's address holds a token that reads all mail until this process ends. If stdout is a terminal, the address
/// is printed. Otherwise it is written to a private file, and that file's path is printed. A second address can also
/// answer questions and replay dead letters. An agent needs a token of its own, from `tersely agent token NAME`.
/// /openapi.json describes the routes.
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

    /// The largest request body to accept, in MiB
    #[arg(long, value_name = "MIB", default_value = "16", value_parser = clap::value_parser!(u8).range(1..=64))]
    max_body: u8,

    /// The requests per second to allow each agent, or 0 for no limit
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
    let idle = duration(text)?;
    if idle.is_zero() || idle.as_secs() > MAX_IDLE_SECS {
        return Err("give a time above 0 and up to one day");
    }
    Ok(idle)
}

pub(crate) fn run(args: Args) -> Result<()> {
    runtime::multi_thread_runtime()?.block_on(serve(args))
}

async fn serve(args: Args) -> Result<()> {
    let public_url = match &args.public_url {
        Some(url) => Some(String::from(http::url(url).map_err(Failure::usage)?)),
        None => None,
    };
    let vocabulary = args.vocabulary.load()?;
    let tokenizer = args.tokenizer.load()?;
    let (listener, address) = listen::on(&args.listen).await?;

    let bus = args.bus.create_with_lease(LEASE).await?;
    if let Some(name) = &args.card {
        // A mistyped name fails here, and not at the first request for the card.
        bus.agent(name).await?;
    }

    let options = Options {
        bus,
        bus_name: args.bus.name(),
        is_bus_named: args.bus.given().is_some(),
        ledger: args.ledger.path(),
        prices: crate::cli::settings::prices()?,
        vocabulary,
        tokenizer,
        public_url: public_url.clone(),
        root_card: args.card,
        max_body: usize::from(args.max_body) << 20,
        rate: args.rate,
        idle: args.idle,
    };
    let (server, tokens) = Server::new(options).await?;
    let interrupt = runtime::interrupt()?;

    let page = page_url(public_url.as_deref(), address, &tokens.read);
    let writing_page = page_url(public_url.as_deref(), address, &tokens.write);
    let _token_files = announce(address, &page, &writing_page, args.token_file)?;
    server.serve(listener, interrupt).await;
    Ok(())
}

fn page_url(public_url: Option<&str>, address: SocketAddr, token: &str) -> String {
    let base = match public_url {
        Some(url) => url.trim_end_matches('/').to_owned(),
        None if address.ip().is_unspecified() => {
            format!("http://{}:{}", Ipv4Addr::LOCALHOST, address.port())
        }
        None => format!("http://{address}"),
    };

    // A browser sends no fragment, so the token stays out of every log.
    format!("{base}/#token={token}")
}

/// Says where the server and its page are. The files with the page's URLs last until the result is dropped.
fn announce(
    address: SocketAddr,
    page: &str,
    writing_page: &str,
    token_file: Option<PathBuf>,
) -> Result<Vec<TempPath>> {
    if !address.ip().is_loopback() {
        output::note(
            "Other machines can reach this address, and it has no TLS. Put a proxy with TLS before it.",
        );
    }
    let listening = format!(
        "Listening on http://{address}. Agents need a token, from `tersely agent token NAME`."
    );

    // Only a terminal gets the token. Any other stdout may be a log that others read.
    let path = match token_file {
        Some(path) => path,
        None if io::stdout().is_terminal() => {
            output::note(&format!("{listening} The page is at"));
            output::data(page)?;
            output::note("To answer questions and replay dead letters too, open");
            output::data(writing_page)?;
            return Ok(Vec::new());
        }
        None => default_token_file(address.port())?,
    };

    let file = write_private(&path, page).map_err(|error| Failure::unwritable(&path, &error))?;
    let writing_path = path.with_added_extension("write");
    let writing_file = write_private(&writing_path, writing_page)
        .map_err(|error| Failure::unwritable(&writing_path, &error))?;

    output::note(&format!(
        "{listening} The page's address is in this file, and an address that can also answer is in the same path with `.write` added:"
    ));
    output::data(&file.display().to_string())?;
    Ok(vec![file, writing_file])
}

fn default_token_file(port: u16) -> Result<PathBuf> {
    StateFolder::of_project(Path::new("."))
        .and_then(|state| state.prepare(format!("serve-{port}.url")))
        .map_err(|cause| Failure::new(cause).with_hint("name a file with --token-file"))
}

/// Writes a file that its user alone can read, and that is removed when the result is dropped.
fn write_private(path: &Path, line: &str) -> io::Result<TempPath> {
    let path = std::path::absolute(path)?;

    // A temporary file is private from the start, and stays so when it is renamed.
    let mut file = NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    writeln!(file, "{line}")?;
    file.persist(&path)?;

    TempPath::try_from_path(path)
}
