//! The flags that `gateway` and `launch` share.

use tersely::Tokenizer;
use tersely_proxy::gateway::{Network, Options, Upstream};
use tersely_stats::MEASURE_ONLY;
use tracing::warn;

use crate::cli::failure::Result;
use crate::cli::ledger_options::Recording;
use crate::cli::rewrite_options::ShrinkOptions;
use crate::cli::settings;

#[derive(clap::Args)]
pub(crate) struct GatewayOptions {
    /// Change nothing, and record what would be saved
    #[arg(long)]
    pub(crate) measure_only: bool,

    /// About how much memory to use for caching conversations. It affects only speed, never what is sent
    #[arg(long, value_name = "MIB", default_value_t = 256)]
    cache_size: u32,

    #[command(flatten)]
    shrinking: ShrinkOptions,

    #[command(flatten)]
    recording: Recording,
}

impl GatewayOptions {
    /// `source` is the name under which savings are recorded.
    pub(crate) fn load(
        &self,
        source: &'static str,
        upstreams: Vec<Upstream>,
        log_failure: fn(&str),
    ) -> Result<Options> {
        let source = if self.measure_only { MEASURE_ONLY } else { source };
        let rewriter = self.shrinking.rewriter()?;
        warm_up(&rewriter.tokenizer);

        Ok(Options {
            upstreams,
            network: Network::default(),
            cache_bytes: (self.cache_size as usize).saturating_mul(1 << 20),
            is_measure_only: self.measure_only,
            allowed_hosts: Vec::new(),
            source,
            prices: settings::prices()?,
            recorder: self.recording.start(source, &rewriter.tokenizer),
            rewriter,
            log_failure,
        })
    }
}

/// A tokenizer loads its vocabulary at first use, and the first request must not wait for that.
fn warm_up(tokenizer: &Tokenizer) {
    if let Err(error) = tokenizer.count("ready") {
        warn!(kind = ?error.kind(), "the tokenizer can't count");
    }
}
