//! Reads the files one after another, and hands out the conversations that have requests not seen before.

use std::fs::File;
use std::io;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::mpsc::SyncSender;

use foldhash::HashSet;
use serde::de::IgnoredAny;

use super::conversation::{Conversation, Opening, Turn, id_of};
use super::formats::{self, Format, Output};
use super::records::{self, Record, cause_of};
use super::{Observer, Problem, Source};

/// A file is taken for something else if no format knows any of so many values.
const MAX_UNKNOWN_RECORDS: usize = 1000;
const NOT_A_CONVERSATION: &str =
    "it is neither a request to a model nor a transcript of Claude Code, Codex or Gemini CLI";

/// How the reading went.
#[derive(Default)]
pub(super) struct ReadCounts {
    pub(super) files: i64,
    pub(super) skipped_files: i64,
    pub(super) damaged_lines: i64,
}

pub(super) struct Reader<'r> {
    workers: SyncSender<Conversation>,
    observer: &'r dyn Observer,
    /// The ids of all requests and replies so far. Resumed and forked sessions log earlier ones again.
    seen: HashSet<u64>,
    counts: ReadCounts,
}

/// The file that is being read.
struct OpenFile<'s> {
    source: &'s Source,
    /// None until a format has known one of its values.
    format: Option<Box<dyn Format>>,
    output: Output,
    unknown_records: usize,
    read_bytes: u64,
    /// Damage is reported only once the file has turned out to be one to audit.
    unreported: Vec<(usize, String)>,
}

impl OpenFile<'_> {
    /// None until the file has said where its agent worked.
    fn is_of_project(&self) -> Option<bool> {
        let Some(project) = &self.source.project else { return Some(true) };
        Some(self.output.work_folder.as_ref()?.starts_with(project))
    }

    fn take_in(&mut self, line: usize, record: Record) -> Result<(), String> {
        let record = record?;
        if self.format.is_none() {
            self.format = formats::format_of(record);
        }

        let read = match &mut self.format {
            Some(format) => format.read(record, line, &mut self.output),
            None => serde_json::from_str::<IgnoredAny>(record).map(drop),
        };
        read.map_err(|error| cause_of(&error))
    }
}

impl<'r> Reader<'r> {
    pub(super) fn new(workers: SyncSender<Conversation>, observer: &'r dyn Observer) -> Self {
        Self { workers, observer, seen: HashSet::default(), counts: ReadCounts::default() }
    }

    /// Ends the workers.
    pub(super) fn finish(self) -> ReadCounts {
        self.counts
    }

    pub(super) fn read(&mut self, source: &Source) {
        let mut file = OpenFile {
            source,
            format: None,
            output: Output::default(),
            unknown_records: 0,
            unreported: Vec::new(),
            read_bytes: 0,
        };

        let visit = |line, record: Record| self.visit(&mut file, line, record);
        let read = if source.path == Path::new("-") {
            records::each(io::stdin().lock(), visit)
        } else {
            File::open(&source.path).and_then(|opened| records::each(opened, visit))
        };

        // The file may have been left before its end.
        if let Ok(metadata) = source.path.metadata() {
            self.observer.advance(metadata.len().saturating_sub(file.read_bytes));
        }

        if let Err(error) = read {
            self.skip_file(source, None, format!("it can't be read: {error}"));
        } else if file.format.is_none() {
            self.skip_unknown(file);
            return;
        }

        // What came before a failure to read still counts.
        if let Some(format) = file.format.take()
            && file.is_of_project() == Some(true)
        {
            format.finish(&mut file.output);
            self.hand_out(&mut file);
            self.counts.files += 1;
        }
    }

    fn visit(&mut self, file: &mut OpenFile, line: usize, record: Record) -> ControlFlow<()> {
        if let Ok(text) = record {
            file.read_bytes += text.len() as u64;
            self.observer.advance(text.len() as u64);
        }
        if let Err(cause) = file.take_in(line, record) {
            file.unreported.push((line, cause));
        }

        if file.format.is_none() {
            file.unknown_records += 1;
        } else if file.is_of_project() == Some(true) {
            self.hand_out(file);
        }

        if file.unknown_records > MAX_UNKNOWN_RECORDS || file.is_of_project() == Some(false) {
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    }

    fn hand_out(&mut self, file: &mut OpenFile) {
        let path = &file.source.path;
        for (line, cause) in file.unreported.drain(..) {
            self.counts.damaged_lines += 1;
            self.observer.skip(&Problem { path, line: Some(line), cause });
        }

        for mut conversation in file.output.conversations.drain(..) {
            for turn in &mut conversation.turns {
                self.bill_once(turn);
            }

            if conversation.turns.iter().any(|turn| turn.bills_request || turn.bills_reply) {
                conversation.file.clone_from(path);
                self.workers.send(conversation).expect("workers end early only by a panic");
            }
        }
    }

    fn bill_once(&mut self, turn: &mut Turn) {
        let mut is_new = self.seen.insert(turn.request_id);
        if let Some(opening) = turn.opening {
            let other_form = Opening { is_answered: !opening.is_answered, ..opening };
            is_new &= !self.seen.contains(&id_of(other_form));
            self.seen.insert(id_of(opening));
        }

        turn.bills_reply = turn.reply_id.map_or(is_new, |id| self.seen.insert(id));
        // A client that trims its history puts a known reply after a request that was never sent.
        turn.bills_request = is_new && turn.bills_reply;
    }

    /// A folder may hold any JSON, so of a file that was not named only damage is reported.
    fn skip_unknown(&mut self, file: OpenFile) {
        if let Some((line, cause)) = file.unreported.into_iter().next() {
            self.skip_file(file.source, Some(line), cause);
        } else if file.source.is_named {
            self.skip_file(file.source, None, NOT_A_CONVERSATION.into());
        } else {
            tracing::debug!(path = %file.source.path.display(), "a file holds no conversation");
        }
    }

    fn skip_file(&mut self, source: &Source, line: Option<usize>, cause: String) {
        self.counts.skipped_files += 1;
        self.observer.skip(&Problem { path: &source.path, line, cause });
    }
}
