//! `tersely attest`

use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use tersely::a2al::{Attestation, AttestationState, Finding};
use tersely::bus::Query;

use crate::cli::connect::BusOption;
use crate::cli::failure::{Failure, Result};
use crate::cli::find_files::MESSAGES;
use crate::cli::output;
use crate::cli::read_input::Input;
use crate::cli::read_message::traffic;
use crate::cli::runtime::block_on;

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
    /// Report whether a thread is open, sealed, witnessed, withdrawn or broken, and which note made it so
    ///
    /// This checks that the notes are consistent, not who wrote them: anyone who can write a file
    /// can write any `from`. The exit status is 1 if the thread is broken.
    #[command(after_help = "Examples:
  tersely attest verify examples/a2al/attestation
  tersely attest verify --record handover.json --json att-*.txt
  tersely attest verify --thread handover")]
    Verify {
        /// The notes of one thread in any order, or folders of them. Reads stdin if this is `-` or missing
        files: Vec<PathBuf>,

        /// Read the notes of this thread from the bus. Give the thread's name, or the id of any message in it
        #[arg(long, value_name = "NAME", conflicts_with = "files")]
        thread: Option<String>,

        /// Check that this file has the SHA-256 that `evidence` cites
        #[arg(long, value_name = "FILE")]
        record: Option<PathBuf>,

        /// Write the result as JSON
        #[arg(long)]
        json: bool,

        #[command(flatten)]
        bus: BusOption,
    },
}

pub(crate) fn run(args: Args) -> Result<()> {
    let Command::Verify { files, thread, record, json, bus } = args.command;
    let notes = match &thread {
        Some(thread) => block_on(notes_on_bus(&bus, thread))?,
        None => read_notes(&files, record.as_deref())?,
    };
    let record_hash = match &record {
        Some(path) => {
            Some(sha256(path).map_err(|error| Failure::unreadable(path.display(), &error))?)
        }
        None => None,
    };

    let attestation = Attestation::verify(&traffic(&notes), record_hash);

    if json {
        output::json(&attestation)?;
    } else {
        output::data(&describe(&attestation))?;
    }
    fail_if_broken(&attestation)
}

/// The notes of a thread, each named by its id.
async fn notes_on_bus(bus: &BusOption, thread: &str) -> Result<Vec<Input>> {
    let entries = bus.open().await?.log(&Query::new().thread(thread)).await?;
    let notes: Vec<_> = entries
        .iter()
        .map(|entry| &entry.letter)
        .filter(|letter| letter.note().is_some())
        .collect();
    if notes.is_empty() {
        return Err(Failure::new(format!("the bus has no notes in the thread {thread:.80}"))
            .with_hint("`tersely log` shows what was sent"));
    }
    notes.iter().map(|note| Input::from_text(&note.id().to_string(), &note.text())).collect()
}

/// The record may lie among the notes, and is left out.
fn read_notes(paths: &[PathBuf], record: Option<&Path>) -> Result<Vec<Input>> {
    let mut notes = Vec::new();
    for file in MESSAGES.find(paths) {
        if !record.is_some_and(|record| is_same_file(record, &file.path)) {
            notes.push(file.read()?);
        }
    }
    Ok(notes)
}

fn is_same_file(first: &Path, second: &Path) -> bool {
    match (first.canonicalize(), second.canonicalize()) {
        (Ok(first), Ok(second)) => first == second,
        // A missing file is reported when it is read.
        _ => false,
    }
}

fn sha256(path: &Path) -> io::Result<[u8; 32]> {
    let mut file = BufReader::new(File::open(path)?);
    let mut hasher = Sha256::new();
    loop {
        let bytes = file.fill_buf()?;
        if bytes.is_empty() {
            return Ok(hasher.finalize().into());
        }
        hasher.update(bytes);
        let len = bytes.len();
        file.consume(len);
    }
}

fn fail_if_broken(attestation: &Attestation) -> Result<()> {
    if !matches!(attestation.state, AttestationState::Broken) {
        return Ok(());
    }
    let cause = match &attestation.at {
        Some(finding) => finding.message.as_str(),
        None => "there are no notes",
    };
    Err(Failure::new(format!("the attestation is broken: {cause}")))
}

fn describe(attestation: &Attestation) -> String {
    let mut rows = vec![output::row(&["state", &output::name_of(&attestation.state)])];
    if let Some(finding) = &attestation.at {
        rows.push(output::row(&["at", &describe_finding(finding)]));
        rows.push(output::row(&["next", &finding.hint]));
    }
    if let Some(thread) = &attestation.thread {
        rows.push(output::row(&["thread", thread]));
    }

    for (label, names) in [("parties", &attestation.parties), ("witness", &attestation.witnesses)] {
        if !names.is_empty() {
            rows.push(output::row(&[label, &names.join(", ")]));
        }
    }

    let claims = [
        ("covers", &attestation.covers),
        ("excludes", &attestation.excludes),
        ("evidence", &attestation.evidence),
    ];
    for (label, claim) in claims {
        if let Some(claim) = claim {
            rows.push(output::row(&[label, claim]));
        }
    }

    if let Some(matches) = attestation.record_matches {
        let verdict = if matches { "has the cited hash" } else { "has another hash" };
        rows.push(output::row(&["record", verdict]));
    }
    for warning in &attestation.warnings {
        rows.push(output::row(&["warning", &describe_finding(warning)]));
    }
    output::table(rows)
}

fn describe_finding(finding: &Finding) -> String {
    let Finding { file, line, column, message, code, .. } = finding;
    format!("{file}, line {line}, column {column}: {message} [{code}]")
}
