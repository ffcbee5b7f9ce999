//! `tersely pack`

use std::fmt;
use std::path::PathBuf;

use crate::failure::Result;
use crate::input::Input;
use crate::options::PackOptions;
use crate::output;

/// Pack JSON or JSON Lines into fewer tokens
///
/// The result is unpacked and compared before it is written. Where packing saves nothing, it is
/// minified JSON, which is valid packed text too.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely pack --stats issues.json
  tersely pack --level plain --tokenizer llama3 events.jsonl
  kubectl get pods -o json | tersely pack --legend")]
pub(crate) struct Args {
    /// JSON or JSON Lines; stdin when it is `-` or absent
    file: Option<PathBuf>,

    #[command(flatten)]
    options: PackOptions,

    /// Report the tokens before and after, on stderr
    #[arg(long)]
    stats: bool,

    /// Write the report of --stats as JSON
    #[arg(long, requires = "stats")]
    json: bool,
}

pub(crate) fn run(args: Args) -> Result<()> {
    let (packer, tokenizer) = args.options.load()?;
    let input = Input::read(args.file.as_deref())?;
    let packed = input.apply(|json| packer.pack(json))?;
    output::data(&packed)?;
    if args.stats {
        let stats = input.apply(|json| {
            Ok::<_, tersely::Error>(Stats {
                tokenizer: args.options.tokenizer.name(),
                input: tokenizer.count(json)?,
                minified: tokenizer.count(&tersely::minify(json)?)?,
                packed: tokenizer.count(&packed)?,
            })
        })?;
        output::note(&if args.json { output::to_json(&stats)? } else { stats.to_string() });
    }
    Ok(())
}

#[derive(serde::Serialize)]
struct Stats {
    tokenizer: String,
    input: usize,
    minified: usize,
    packed: usize,
}

impl fmt::Display for Stats {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { tokenizer, input, minified, packed } = self;
        let saved = |before: usize| 100.0 * (before as f64 - *packed as f64) / before.max(1) as f64;
        let width = input.max(minified).to_string().len();
        writeln!(f, "input     {input:width$} tokens ({tokenizer})")?;
        writeln!(f, "minified  {minified:width$} tokens")?;
        write!(
            f,
            "packed    {packed:width$} tokens: saves {:.0}% of the input, {:.0}% of minified JSON",
            saved(*input),
            saved(*minified)
        )
    }
}
