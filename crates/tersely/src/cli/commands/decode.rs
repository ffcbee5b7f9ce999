//! `tersely decode`

use std::path::PathBuf;

use crate::failure::Result;
use crate::lines::convert;
use crate::options::ReadOptions;

/// Turn a message into its JSON form
#[derive(clap::Args)]
#[command(after_help = "Examples:
  echo 'A->B:DO:task:build|mode:prod' | tersely decode
  tersely decode --lenient reply.txt
  tail -f traffic.ail | tersely decode --lines")]
pub(crate) struct Args {
    /// A message; stdin when it is `-` or absent
    file: Option<PathBuf>,

    #[command(flatten)]
    options: ReadOptions,

    /// Read a message a line, and write each as it arrives
    #[arg(long)]
    lines: bool,
}

pub(crate) fn run(args: Args) -> Result<()> {
    convert(args.file.as_deref(), args.lines, |input| Ok(args.options.read(input)?.to_json()))
}
