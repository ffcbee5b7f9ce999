//! `tersely gateway`

use tersely_proxy::gateway::Gateway;
use tersely_system::http;

use crate::cli::failure::{Failure, Result};
use crate::cli::savings::{Recording, Shrinking};
use crate::cli::{connect, listen, output};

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
    shrinking: Shrinking,

    #[command(flatten)]
    recording: Recording,
}

pub(crate) async fn run(args: Args) -> Result<()> {
    let upstream = http::url(&args.upstream).map_err(Failure::usage)?;
    let rewriter = args.shrinking.load()?;
    let tokenizer = rewriter.tokenizer.clone();
    let ((listener, address), host) =
        (listen::on(&args.listen).await?, upstream.host_str().unwrap_or_default().to_owned());
    let is_here = host == "localhost"
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: std::net::IpAddr| {
            ip == address.ip() || ip.is_loopback() && address.ip().is_unspecified()
        });
    if is_here && upstream.port_or_known_default() == Some(address.port()) {
        return Err(Failure::usage("the upstream is the gateway itself")
            .with_hint("give the provider's URL"));
    }
    // The first request must not wait for the vocabulary.
    _ = tokenizer.count("ready");
    let gateway = Gateway::new(upstream, rewriter, args.recording.start("gateway", &tokenizer))
        .map_err(Failure::new)?
        .allow_hosts(args.allow_host);
    let interrupt = connect::interrupt()?;
    output::note(&format!(
        "Listening on http://{address} for {host}. Set that as your client's base URL; OpenAI's wants /v1 after it."
    ));
    gateway.serve(listener, interrupt).await;
    Ok(())
}
