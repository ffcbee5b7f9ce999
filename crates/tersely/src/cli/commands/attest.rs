//! `tersely attest`

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tersely::a2al::{Attestation, AttestationState, Finding};

use crate::cli::failure::{Failure, Result};
use crate::cli::find_files::MESSAGES;
use crate::cli::output;
use crate::cli::read_input::unreadable;
use crate::cli::read_message::traffic;

/// Verify a thread in which two agents commit to something before a witness
#[derive(clap::Args)]
#[command(after_help = "Examples:
  tersely attest verify thread/ --record record.json")]
pub(crate) struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Say whether a thread is open, sealed, witnessed, withdrawn or broken, and where
    ///
    /// This checks that the notes are consistent, not who wrote them: anyone who can write a file
    /// can write any `from`. The exit status is 1 if the thread is broken.
    #[command(after_help = "Examples:
  tersely attest verify examples/a2al/attestation
  tersely attest verify --record handover.json --json att-*.txt")]
    Verify {
        /// The notes of one thread in any order, or folders of them; stdin when it is `-` or absent
        files: Vec<PathBuf>,

        /// Check that this file has the SHA-256 that `evidence` cites
        #[arg(long, value_name = "FILE")]
        record: Option<PathBuf>,

        /// Write the result as JSON
        #[arg(long)]
        json: bool,
    },
}

pub(crate) fn run(args: Args) -> Result<()> {
    let Command::Verify { files, record, json } = args.command;
    // The record may lie among the notes.
    let record_path = record.as_deref().and_then(|path| path.canonicalize().ok());
    let notes = MESSAGES
        .find(&files)
        .into_iter()
        .filter(|file| record_path.is_none() || file.path.canonicalize().ok() != record_path);
    let inputs = notes.map(|file| file.read()).collect::<Result<Vec<_>>>()?;
    let attestation =
        Attestation::verify(&traffic(&inputs), record.as_deref().map(sha256).transpose()?);
    if json { output::json(&attestation) } else { output::data(&describe(&attestation)) }?;
    match attestation.state {
        AttestationState::Broken => {
            let cause =
                attestation.at.map_or("there are no notes".into(), |finding| finding.message);
            Err(Failure::new(format!("the attestation is broken: {cause}")))
        }
        _ => Ok(()),
    }
}

fn sha256(path: &Path) -> Result<[u8; 32]> {
    let hash = || {
        let (mut file, mut hasher) = (BufReader::new(File::open(path)?), Sha256::new());
        while let bytes @ [_, ..] = file.fill_buf()? {
            hasher.update(bytes);
            let read = bytes.len();
            file.consume(read);
        }
        Ok(hasher.finalize().into())
    };
    hash().map_err(|error| unreadable(&path.display().to_string(), &error))
}

fn describe(attestation: &Attestation) -> String {
    let found = |finding: &Finding| {
        format!(
            "{}, line {}, column {}: {} [{}]",
            finding.file, finding.line, finding.column, finding.message, finding.code
        )
    };
    let names = |names: &[String]| (!names.is_empty()).then(|| names.join(", "));
    let record = attestation
        .record_matches
        .map(|matches| if matches { "has the cited hash" } else { "has another hash" });
    let rows = [
        ("state", Some(output::name_of(&attestation.state))),
        ("at", attestation.at.as_ref().map(found)),
        ("next", attestation.at.as_ref().map(|finding| finding.hint.clone())),
        ("thread", attestation.thread.clone()),
        ("parties", names(&attestation.parties)),
        ("witness", names(&attestation.witnesses)),
        ("covers", attestation.covers.clone()),
        ("excludes", attestation.excludes.clone()),
        ("evidence", attestation.evidence.clone()),
        ("record", record.map(String::from)),
    ];
    let rows = rows.into_iter().filter_map(|(label, text)| Some((label, text?)));
    let rows = rows.chain(attestation.warnings.iter().map(|warning| ("warning", found(warning))));
    output::table(rows.map(|(label, text)| vec![label.into(), text]).collect())
}
