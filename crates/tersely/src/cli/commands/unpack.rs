//! `tersely unpack`

use std::path::PathBuf;

use crate::failure::Result;
use crate::input::Input;
use crate::output;

/// Get the JSON back from packed text, exactly
///
/// Writes minified JSON, or JSON Lines if that was packed. Keys, their order and the spelling of
/// numbers are as they were.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely unpack issues.packed
  tersely pack issues.json | tersely unpack --pretty")]
pub(crate) struct Args {
    /// Packed text or JSON; stdin when it is `-` or absent
    file: Option<PathBuf>,

    /// Indent the JSON, an item a line
    #[arg(long)]
    pretty: bool,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let json = Input::read(args.file.as_deref())?.apply(|packed| {
        let json = tersely::unpack(packed)?;
        if args.pretty { tersely::pretty(&json) } else { Ok(json) }
    })?;
    output::data(&json)
}
