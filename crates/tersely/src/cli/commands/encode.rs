//! `tersely encode`

use std::path::PathBuf;

use tersely::Message;
use tersely::ail::Encoder;

use crate::failure::Result;
use crate::lines::convert;
use crate::options::{Dialect, TokenizerOption};

/// Turn the JSON form into a message
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  echo '{"command":"DO","payload":{"task":"build"}}' | tersely encode --dialect ail
  tersely encode --dialect ail --pack rows.json
  tersely encode --dialect ail --ascii --lines messages.jsonl"#)]
pub(crate) struct Args {
    /// The JSON form of a message; stdin when it is `-` or absent
    file: Option<PathBuf>,

    /// The dialect to write
    #[arg(long, value_enum, default_value = "ail")]
    dialect: Dialect,

    /// Read a message a line, and write each as it arrives
    #[arg(long)]
    lines: bool,

    /// Write -> for →
    #[arg(long)]
    ascii: bool,

    /// Send the payload as a packed body where that takes fewer tokens
    #[arg(long, conflicts_with = "lines")]
    pack: bool,

    #[command(flatten)]
    tokenizer: TokenizerOption,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let Dialect::Ail = args.dialect;
    let (encoder, tokenizer) = (Encoder::new().ascii(args.ascii), args.tokenizer.load()?);
    let encoder = if args.pack { encoder.pack(tokenizer) } else { encoder };
    convert(args.file.as_deref(), args.lines, |input| {
        let message = input.apply(Message::from_json)?;
        if args.lines && message.body().is_some() {
            return Err(input
                .refuse("a message with a body takes several lines")
                .with_hint("encode it without --lines"));
        }
        Ok(encoder.encode(&message))
    })
}
