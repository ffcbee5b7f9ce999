//! The flags of the commands that rewrite tool results, and record what that saves.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tersely_rewrite::{Rewriter, Selection};
use tersely_stats::Recorder;
use tersely_system::project::Project;

use crate::cli::failure::Result;
use crate::cli::options::{LevelOption, TokenizerOption};

#[derive(clap::Args)]
pub(crate) struct SelectionOption {
    /// Rewrite the results of these tools alone: names with commas between, in which * is any text. May be repeated
    #[arg(long, value_name = "TOOLS", value_delimiter = ',')]
    only: Vec<String>,

    /// Leave the results of these tools as they are. May be repeated
    #[arg(long, value_name = "TOOLS", value_delimiter = ',')]
    skip: Vec<String>,
}

impl SelectionOption {
    pub(crate) fn load(&self) -> Selection {
        let trimmed = |names: &[String]| names.iter().map(|name| name.trim().into()).collect();
        Selection { only: trimmed(&self.only), skip: trimmed(&self.skip) }
    }
}

#[derive(clap::Args)]
pub(crate) struct LedgerOption {
    /// The file of savings [default: .tersely/ledger.db at the project's root]
    #[arg(long, value_name = "FILE", env = "TERSELY_LEDGER")]
    ledger: Option<OsString>,
}

impl LedgerOption {
    pub(crate) fn path(&self) -> PathBuf {
        let given = self.ledger.as_ref().filter(|path| !path.is_empty());
        given
            .map_or_else(|| Project::around(Path::new(".")).shared_file("ledger.db"), PathBuf::from)
    }
}

#[derive(clap::Args)]
pub(crate) struct Recording {
    #[command(flatten)]
    ledger: LedgerOption,

    /// Record nothing in the ledger
    #[arg(long)]
    no_ledger: bool,
}

impl Recording {
    fn path(&self) -> Option<PathBuf> {
        (!self.no_ledger).then(|| self.ledger.path())
    }

    pub(crate) fn start(
        &self,
        source: &'static str,
        tokenizer: &tersely::Tokenizer,
    ) -> Option<Recorder> {
        self.path().map(|path| Recorder::start(path, source, tokenizer.clone()))
    }
}

/// What the MCP server and proxy share.
#[derive(clap::Args)]
pub(crate) struct Packing {
    #[command(flatten)]
    level: LevelOption,

    #[command(flatten)]
    tokenizer: TokenizerOption,

    #[command(flatten)]
    recording: Recording,
}

impl Packing {
    pub(crate) fn rewriter(&self, selection: Selection) -> Result<Rewriter> {
        Ok(Rewriter { level: self.level.level(), tokenizer: self.tokenizer.load()?, selection })
    }

    pub(crate) fn ledger(&self) -> Option<PathBuf> {
        self.recording.path()
    }
}

/// What `shrink` and the gateway share.
#[derive(clap::Args)]
pub(crate) struct Shrinking {
    #[command(flatten)]
    selection: SelectionOption,

    #[command(flatten)]
    level: LevelOption,

    #[command(flatten)]
    tokenizer: TokenizerOption,
}

impl Shrinking {
    pub(crate) fn load(&self) -> Result<Rewriter> {
        Ok(Rewriter {
            level: self.level.level(),
            tokenizer: self.tokenizer.load()?,
            selection: self.selection.load(),
        })
    }
}
