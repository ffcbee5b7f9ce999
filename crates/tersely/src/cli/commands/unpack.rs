//! `tersely unpack`

use std::path::{Path, PathBuf};

use tersely::{Codebook, StreamDecoder};

use crate::cli::failure::Result;
use crate::cli::options::{CodebookOption, unpack_with};
use crate::cli::read_input::Input;
use crate::cli::stream_frames::{DecodedFrame, read_frames};
use crate::cli::{out_dir, output};

/// Get back what was packed
///
/// Writes minified JSON, or JSON Lines if that was packed. Keys, their order and the spelling of numbers are as they
/// were. YAML, CSV, Python and text come back in their own format.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely unpack issues.packed
  tersely pack issues.json | tersely unpack --pretty
  tail -f prices.frames | tersely unpack --stream
  tersely unpack --out-dir restored context.txt")]
pub(crate) struct Args {
    /// Packed text or JSON. Reads stdin if this is `-` or missing
    file: Option<PathBuf>,

    /// Indent the JSON
    #[arg(long)]
    pretty: bool,

    /// Write each frame's value as it arrives. After a lost frame, continue at the next full frame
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
    if args.stream {
        return unpack_stream(&args, codebook);
    }

    let input = Input::read(args.file.as_deref())?;
    if let Some(dir) = &args.out_dir {
        return unpack_files(&input, dir, args.force);
    }
    if tersely_rewrite::is_rewritten(&input.text) {
        return output::exactly(&input.apply(tersely_rewrite::restore)?);
    }

    let json = input.apply(|packed| args.lay_out(unpack_with(codebook.as_ref(), packed)?))?;
    output::data(&json)
}

impl Args {
    fn lay_out(&self, json: String) -> std::result::Result<String, tersely::Error> {
        if self.pretty { tersely::pretty(&json) } else { Ok(json) }
    }
}

fn unpack_stream(args: &Args, codebook: Option<Codebook>) -> Result<()> {
    let mut decoder = StreamDecoder::new();
    if let Some(codebook) = codebook {
        decoder = decoder.codebook(codebook);
    }

    read_frames(args.file.as_deref(), |text| {
        let frame = decoder.decode(text)?;
        Ok(DecodedFrame { json: args.lay_out(frame.json)?, gap: frame.gap })
    })
}

fn unpack_files(block: &Input, dir: &Path, may_replace: bool) -> Result<()> {
    let files = block.apply(tersely::unpack_files)?;
    out_dir::write_all(dir, &files, may_replace)?;

    output::note(&format!("{} in {}", output::counted(files.len(), "file"), dir.display()));
    Ok(())
}
