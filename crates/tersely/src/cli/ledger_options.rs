//! The flags that say where savings are recorded, for `tersely stats` to show.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use tersely::Tokenizer;
use tersely_stats::{Recorder, project_ledger};

#[derive(clap::Args)]
pub(crate) struct LedgerOption {
    /// The file of savings [default: .tersely/ledger.db at the project's root]
    #[arg(long, value_name = "FILE", env = "TERSELY_LEDGER")]
    ledger: Option<OsString>,
}

impl LedgerOption {
    pub(crate) fn path(&self) -> PathBuf {
        match &self.ledger {
            Some(path) if !path.is_empty() => path.into(),
            _ => project_ledger(Path::new(".")),
        }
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
    /// `None` with `--no-ledger`.
    pub(crate) fn path(&self) -> Option<PathBuf> {
        if self.no_ledger { None } else { Some(self.ledger.path()) }
    }

    /// `source` is the name under which the counts are recorded.
    pub(crate) fn start(&self, source: &'static str, tokenizer: &Tokenizer) -> Option<Recorder> {
        let path = self.path()?;
        Some(Recorder::start(path, source, tokenizer.clone()))
    }
}
