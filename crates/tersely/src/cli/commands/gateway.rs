//! `tersely gateway`

use std::net::{IpAddr, SocketAddr};

use tersely_proxy::gateway::{Gateway, Upstream};
use tersely_system::{http, process};

use crate::cli::failure::{Failure, Result};
use crate::cli::gateway_options::GatewayOptions;
use crate::cli::{listen, output, runtime};

/// Each open stream takes two, and the usual limit is 1,024.
const WANTED_FILES: u64 = 65_536;

/// Shrink the requests of any client that can set a base URL
///
/// It forwards each request to an upstream with the client's own key, and relays the reply as it arrives. `tersely
/// stats` shows the saving. The header `X-Tersely-Team` counts a request for a team, and /_tersely/health and
/// /_tersely/metrics are for monitoring.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely gateway --upstream https://api.openai.com      # OPENAI_BASE_URL=http://127.0.0.1:8787/v1
  tersely gateway --upstream https://api.anthropic.com   # ANTHROPIC_BASE_URL=http://127.0.0.1:8787
  tersely gateway --upstream /openai=https://api.openai.com --upstream /xai=https://api.x.ai")]
pub(crate) struct Args {
    /// The provider's base URL. With /PREFIX= in front, it gets only the paths that start with that prefix. May be
    /// repeated
    #[arg(long, value_name = "[/PREFIX=]URL", required = true)]
    upstream: Vec<String>,

    /// A port, or an address and a port
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:8787")]
    listen: String,

    /// Also accept requests for this host name, and from web pages on it. May be repeated
    #[arg(long, value_name = "NAME")]
    allow_host: Vec<String>,

    #[command(flatten)]
    gateway: GatewayOptions,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let upstreams = parse_upstreams(&args.upstream)?;
    let mut options = args.gateway.load("gateway", upstreams.clone(), log_failure)?;
    options.allowed_hosts = args.allow_host;
    process::allow_open_files(WANTED_FILES);

    runtime::block_on(async {
        let (listener, address) = listen::on(&args.listen).await?;
        if upstreams.iter().any(|upstream| is_itself(upstream, address)) {
            return Err(Failure::usage("the upstream is the gateway itself")
                .with_hint("give the provider's URL"));
        }
        let gateway = Gateway::new(options).map_err(Failure::new)?;
        let interrupt = runtime::interrupt()?;

        for upstream in &upstreams {
            output::note(&greeting(upstream, address));
        }
        gateway.serve(listener, interrupt).await;
        Ok(())
    })
}

fn log_failure(line: &str) {
    output::note(&format!("{:.0} {line}", jiff::Timestamp::now()));
}

fn parse_upstreams(texts: &[String]) -> Result<Vec<Upstream>> {
    let mut upstreams: Vec<Upstream> = Vec::new();
    for text in texts {
        let upstream = parse_upstream(text)?;
        if upstreams.iter().any(|other| other.prefix == upstream.prefix) {
            let hint = "give each its own, as in --upstream /openai=https://api.openai.com";
            return Err(Failure::usage("two upstreams have the same prefix").with_hint(hint));
        }
        upstreams.push(upstream);
    }
    Ok(upstreams)
}

fn parse_upstream(text: &str) -> Result<Upstream> {
    // A URL's own query may have an equals sign.
    let (name, url) = match text.split_once('=') {
        Some((name, url)) if !name.contains("://") => (name.trim_matches('/'), url),
        _ => ("", text),
    };

    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"/._-".contains(&byte));
    if !is_plain || name.starts_with("_tersely") {
        let hint = "a prefix has letters, digits and /._- and is not /_tersely";
        return Err(Failure::usage("an upstream's prefix is wrong").with_hint(hint));
    }

    let prefix = if name.is_empty() { String::new() } else { format!("/{name}") };
    Ok(Upstream { prefix, with_header: None, url: http::url(url).map_err(Failure::usage)? })
}

fn greeting(Upstream { prefix, url, .. }: &Upstream, address: SocketAddr) -> String {
    // An upstream with a path has its own version in that.
    let advice = if url.path() == "/" { "; OpenAI's wants /v1 after it" } else { "" };
    format!(
        "Listening on http://{address}{prefix} for {}. Set that as your client's base URL{advice}.",
        http::host_of(url)
    )
}

/// Whether an upstream leads to the server that listens on `address`.
fn is_itself(Upstream { url, .. }: &Upstream, address: SocketAddr) -> bool {
    if url.port_or_known_default() != Some(address.port()) {
        return false;
    }

    // A URL has an IPv6 address in brackets.
    let host = http::host_of(url);
    match host.trim_matches(['[', ']']).parse::<IpAddr>() {
        Ok(ip) => ip == address.ip() || (ip.is_loopback() && address.ip().is_unspecified()),
        Err(_) => host == "localhost",
    }
}
