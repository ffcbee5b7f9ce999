//! `tersely gateway`

use std::net::{IpAddr, SocketAddr};

use tersely::Tokenizer;
use tersely_proxy::gateway::Gateway;
use tersely_system::http;
use tracing::warn;

use crate::cli::failure::{Failure, Result};
use crate::cli::ledger_options::Recording;
use crate::cli::rewrite_options::ShrinkOptions;
use crate::cli::{listen, output, runtime};

/// Shrink the requests of any client that can set a base URL
///
/// It forwards to the upstream alone, with the client's own key, and relays replies as they come.
/// `tersely stats` shows the saving, and the usage that the provider reported.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely gateway --upstream https://api.openai.com      # OPENAI_BASE_URL=http://127.0.0.1:8787/v1
  tersely gateway --upstream https://api.anthropic.com   # ANTHROPIC_BASE_URL=http://127.0.0.1:8787")]
pub(crate) struct Args {
    /// The provider's base URL
    #[arg(long, value_name = "URL")]
    upstream: String,

    /// A port, or an address and a port
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8787")]
    listen: String,

    /// Also serve requests to this host name, and web pages from it. May be repeated
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,

    #[command(flatten)]
    shrinking: ShrinkOptions,

    #[command(flatten)]
    recording: Recording,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let upstream = http::url(&args.upstream).map_err(Failure::usage)?;
    let rewriter = args.shrinking.rewriter()?;
    let (listener, address) = listen::on(&args.listen).await?;

    let host = upstream.host_str().expect("an http or https URL has a host").to_owned();
    if is_own_host(&host, address) && upstream.port_or_known_default() == Some(address.port()) {
        return Err(Failure::usage("the upstream is the gateway itself")
            .with_hint("give the provider's URL"));
    }

    warm_up(&rewriter.tokenizer);
    let recorder = args.recording.start("gateway", &rewriter.tokenizer);
    let gateway = Gateway::new(upstream, rewriter, recorder).map_err(Failure::new)?;
    let interrupt = runtime::interrupt()?;

    output::note(&format!(
        "Listening on http://{address} for {host}. Set that as your client's base URL; OpenAI's wants /v1 after it."
    ));
    gateway.allow_hosts(args.allow_host).serve(listener, interrupt).await;
    Ok(())
}

/// Whether `host` leads to a server that listens on `address`.
fn is_own_host(host: &str, address: SocketAddr) -> bool {
    if host == "localhost" {
        return true;
    }
    // A URL has an IPv6 address in brackets.
    let Ok(ip) = host.trim_matches(['[', ']']).parse::<IpAddr>() else { return false };
    ip == address.ip() || (ip.is_loopback() && address.ip().is_unspecified())
}

/// A tokenizer loads its vocabulary at first use, and the first request must not wait for that.
fn warm_up(tokenizer: &Tokenizer) {
    if let Err(error) = tokenizer.count("ready") {
        warn!(kind = ?error.kind(), "the tokenizer can't count");
    }
}
