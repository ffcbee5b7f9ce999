//! Stands between a client on stdio and any MCP server, and packs the JSON in tool results.

mod child;
mod client;
mod front;
mod json;
mod overlap;
mod relay;
mod remote;
mod results;
mod rpc;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use tersely_rewrite::Rewriter;

pub use child::wrap_command;
pub use remote::{Endpoint, asks_for_sign_in, wrap_url};

/// What a proxy does to results.
#[derive(Debug, Default)]
pub struct Options {
    /// How they are packed.
    pub rewriter: Rewriter,
    /// Leaves `structuredContent` and `outputSchema` for every client, and packs the text alone.
    pub keep_structured: bool,
    /// How many tokens a result may have before it is paged.
    pub budget: Option<usize>,
    /// The server's name in the stats, in place of the one that it gives itself.
    pub name: Option<String>,
    /// Where savings are recorded.
    pub ledger: Option<PathBuf>,
}
