//! `tersely expand`

use std::path::PathBuf;

use crate::failure::Result;
use crate::lines::convert;
use crate::options::{ExtensionOption, ReadOptions};

/// Render a message as plain English
#[derive(clap::Args)]
#[command(after_help = "Examples:
  echo 'B->A:ERR:code:503|retry:T|delay:2s' | tersely expand
  tersely expand --ext game.ail --lines traffic.ail")]
pub(crate) struct Args {
    /// A message; stdin when it is `-` or absent
    file: Option<PathBuf>,

    #[command(flatten)]
    options: ReadOptions,

    #[command(flatten)]
    extensions: ExtensionOption,

    /// Read a message a line, and write each as it arrives
    #[arg(long)]
    lines: bool,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let extensions = args.extensions.load()?;
    convert(args.file.as_deref(), args.lines, |input| {
        Ok(tersely::ail::expand(&args.options.read(input)?, &extensions))
    })
}
