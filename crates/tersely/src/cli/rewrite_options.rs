//! The flags of the commands that rewrite tool results.

use std::path::PathBuf;

use tersely_rewrite::{Rewriter, Selection};

use crate::cli::failure::Result;
use crate::cli::ledger_options::Recording;
use crate::cli::options::{LevelOption, TokenizerOption};

#[derive(clap::Args)]
pub(crate) struct SelectionOption {
    /// Rewrite only the results of these tools: comma-separated names, in which * matches any text. May be repeated
    #[arg(long, value_name = "TOOLS", value_delimiter = ',')]
    only: Vec<String>,

    /// Leave the results of these tools as they are. May be repeated
    #[arg(long, value_name = "TOOLS", value_delimiter = ',')]
    skip: Vec<String>,
}

impl SelectionOption {
    pub(crate) fn load(&self) -> Selection {
        Selection { only: trimmed(&self.only), skip: trimmed(&self.skip) }
    }
}

fn trimmed(names: &[String]) -> Vec<String> {
    names.iter().map(|name| name.trim().into()).collect()
}

/// What the MCP server and proxy share.
#[derive(clap::Args)]
pub(crate) struct McpOptions {
    #[command(flatten)]
    level: LevelOption,

    #[command(flatten)]
    tokenizer: TokenizerOption,

    #[command(flatten)]
    recording: Recording,
}

impl McpOptions {
    pub(crate) fn rewriter(&self, selection: Selection) -> Result<Rewriter> {
        Ok(Rewriter { level: self.level.level(), tokenizer: self.tokenizer.load()?, selection })
    }

    pub(crate) fn ledger(&self) -> Option<PathBuf> {
        self.recording.path()
    }
}

/// What `shrink` and the gateway share.
#[derive(clap::Args)]
pub(crate) struct ShrinkOptions {
    #[command(flatten)]
    selection: SelectionOption,

    #[command(flatten)]
    level: LevelOption,

    #[command(flatten)]
    tokenizer: TokenizerOption,
}

impl ShrinkOptions {
    pub(crate) fn rewriter(&self) -> Result<Rewriter> {
        Ok(Rewriter {
            level: self.level.level(),
            tokenizer: self.tokenizer.load()?,
            selection: self.selection.load(),
        })
    }
}
