//! `tersely unpack`

use std::path::PathBuf;

use tersely::StreamDecoder;

use crate::cli::failure::Result;
use crate::cli::options::{CodebookOption, unpack_with};
use crate::cli::read_input::Input;
use crate::cli::stream_frames::read_frames;
use crate::cli::{out_dir, output};

/// Get back what was packed
///
/// Writes minified JSON, or JSON Lines if that was packed. Keys, their order and the spelling of
/// numbers are as they were. YAML, CSV, Python and text come back as what they were.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely unpack issues.packed
  tersely pack issues.json | tersely unpack --pretty
  tail -f prices.frames | tersely unpack --stream
  tersely unpack --out-dir restored context.txt")]
pub(crate) struct Args {
    /// Packed text or JSON; stdin when it is `-` or absent
    file: Option<PathBuf>,

    /// Indent the JSON, an item a line
    #[arg(long)]
    pretty: bool,

    /// Write each frame's value as it arrives. After a lost frame, go on at the next full one
    #[arg(long)]
    stream: bool,

    #[command(flatten)]
    codebook: CodebookOption,

    /// Write the files of a `tersely context` block into this folder
    #[arg(long, value_name = "DIR", conflicts_with_all = ["pretty", "stream", "codebook"])]
    out_dir: Option<PathBuf>,

    /// Replace files in that folder that have other content
    #[arg(long, requires = "out_dir")]
    force: bool,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let codebook = args.codebook.load()?;
    let laid_out = |json: String| if args.pretty { tersely::pretty(&json) } else { Ok(json) };
    if args.stream {
        let mut decoder = codebook.into_iter().fold(StreamDecoder::new(), StreamDecoder::codebook);
        return read_frames(args.file.as_deref(), |frame| {
            decoder.decode(frame).and_then(|frame| Ok((laid_out(frame.json)?, frame.gap)))
        });
    }
    let input = Input::read(args.file.as_deref())?;
    if let Some(dir) = &args.out_dir {
        let files = input.apply(tersely::unpack_files)?;
        out_dir::write_all(dir, &files, args.force)?;
        output::note(&format!("{} in {}", output::counted(files.len(), "file"), dir.display()));
        return Ok(());
    }
    if tersely_rewrite::is_rewritten(&input.text) {
        return output::exactly(&input.apply(tersely_rewrite::restore)?);
    }
    output::data(&input.apply(|packed| unpack_with(codebook.as_ref(), packed).and_then(laid_out))?)
}
