//! One block of many files, with definitions and long passages stated once.

pub mod csv;
mod format;
mod passages;
pub mod yaml;

use std::fmt;

use foldhash::HashSet;

pub(crate) use format::Format;
pub(crate) use passages::Passages;

use crate::error::{Error, ErrorKind, Result, excerpt};
use crate::json::escape::quoted;
use crate::limits::{check_size, expansion_budget};
use crate::packer::{Packer, is_exact};
use crate::plan::{Reach, Setting};
use crate::read::section::{self, Section};
use crate::scope::{Memory, Scope};
use crate::syntax::{BEGIN, END, FILE};
use crate::write::{Constructs, Spot, Written, is_bare_key, push_text, write};

/// Builds one block of context from JSON, JSON Lines, YAML, CSV and text files.
///
/// Data is packed with definitions shared across the files, and a long passage that recurs is stated
/// once. Adding a file changes nothing before the last line, so a prompt cache holds.
///
/// ```
/// let mut context = tersely_pack::Context::new(tersely_pack::Packer::new());
/// context.add("user.json", br#"{"name": "ada", "plan": "pro"}"#.to_vec())?;
/// context.add("notes.md", b"# Notes\nPrefers email.\n".to_vec())?;
/// assert!(context.text().starts_with("@begin\n@file user.json\n{name:ada plan:pro}\n@file notes.md text\n"));
///
/// let files = tersely_pack::unpack_files(context.text())?;
/// assert_eq!(files[1].bytes, b"# Notes\nPrefers email.\n");
/// # Ok::<(), tersely_pack::Error>(())
/// ```
#[derive(Clone)]
pub struct Context {
    packer: Packer,
    text: String,
    names: Names,
    memory: Memory,
    passages: Passages,
    explained: Constructs,
    /// How much of a reader's budget for expansion is used up.
    spent: usize,
}

/// A file that a block gives back.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ContextFile {
    /// A relative path with `/` between its parts, none of which is empty, `.` or `..`.
    pub name: String,
    /// Text as it was, or data with the same values.
    pub bytes: Vec<u8>,
}

/// One way to write a file.
struct Candidate {
    format: Format,
    /// What it must read back as.
    json: String,
    written: Written,
}

impl Context {
    /// An empty block, with a packer's level, legend and tokenizer.
    pub fn new(packer: Packer) -> Self {
        Self {
            packer,
            text: String::new(),
            names: Names::default(),
            memory: Memory::default(),
            passages: Passages::default(),
            explained: Constructs::default(),
            spent: 0,
        }
    }

    /// The block so far, from `@begin` through `@end` and a line break. It is empty until a file is added.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Adds a file at the end. Its name's extension says what it holds, and any that isn't data's is text.
    ///
    /// YAML and CSV stay text where that takes fewer tokens, or where packing would lose something, such as a comment.
    ///
    /// # Errors
    ///
    /// The name is taken or is not a plain relative path, the bytes are not text, the data can't be
    /// read, or the block would pass the limit on size. The block is then as it was.
    pub fn add(&mut self, name: &str, bytes: Vec<u8>) -> Result<()> {
        self.names.check(name)?;
        let (text, as_text) = format::decode(bytes)?;
        let mut candidates = Vec::new();
        let mut may_be_text = true;
        if let Some((format, json)) = format::data_of(name, &text)? {
            may_be_text = format != Format::Json;
            candidates.extend(self.packed(name, format, json));
        }
        if may_be_text {
            candidates.push(verbatim(&text, as_text));
        }
        self.add_cheapest(name, candidates)
    }

    /// Adds a file at the end as text, whatever its name.
    ///
    /// # Errors
    ///
    /// As [`add`](Self::add).
    pub fn add_text(&mut self, name: &str, bytes: Vec<u8>) -> Result<()> {
        self.names.check(name)?;
        let (text, format) = format::decode(bytes)?;
        self.add_cheapest(name, vec![verbatim(&text, format)])
    }

    /// Packed, and as minified JSON in case that is cheaper or the other exceeds a limit.
    fn packed(&self, name: &str, format: Format, json: String) -> [Candidate; 2] {
        let known = &self.memory.known;
        let setting = Setting { level: self.packer.level, reach: Reach::Later, known };
        let written = write(&json, setting, &mut known.namers().for_file(name), Spot::Top);
        let minified = Written { value: json.clone(), ..Written::default() };
        [
            Candidate { format, json: json.clone(), written },
            Candidate { format, json, written: minified },
        ]
    }

    fn add_cheapest(&mut self, name: &str, candidates: Vec<Candidate>) -> Result<()> {
        let key = if is_bare_key(name) { name.into() } else { quoted(name) };
        let mut ranked = Vec::with_capacity(candidates.len());
        for candidate in &candidates {
            let Written { definitions, value, .. } = &candidate.written;
            let text = format!("{FILE}{key}{}\n{definitions}{value}\n", candidate.format.suffix());
            // A lone candidate needs no count, which spares loading a vocabulary.
            let tokens =
                if candidates.len() > 1 { self.packer.tokenizer.count(&text)? } else { 0 };
            ranked.push((tokens, text, candidate));
        }
        ranked.sort_by_key(|(tokens, ..)| *tokens);

        for (_, text, candidate) in ranked {
            check_size(self.text.len() + text.len())?;
            let mut constructs = candidate.written.constructs;
            let Some((text, section)) = self.with_repeats(text, &candidate.json, &mut constructs)
            else {
                continue;
            };

            self.append(&text, constructs);
            self.memory.add(&section.definitions);
            self.names.add(name);
            return Ok(());
        }

        Err(Error::new(ErrorKind::Limit, "the block would expand past a reader's limit")
            .with_hint("put the file in another block"))
    }

    /// Puts a section before the end mark.
    fn append(&mut self, section: &str, constructs: Constructs) {
        // The end mark moves behind the new section. An empty block has none yet.
        match self.text.len().checked_sub(END.len() + 1) {
            Some(end) => self.text.truncate(end),
            None => self.text.extend([BEGIN, "\n"]),
        }

        if self.packer.legend {
            self.text.push_str(&self.explained.explain(constructs));
        }
        self.text.extend([section, END, "\n"]);
    }

    /// A section with references for the passages that stand above, once it has read back exactly.
    fn with_repeats(
        &mut self,
        text: String,
        json: &str,
        constructs: &mut Constructs,
    ) -> Option<(String, Section)> {
        let mark = self.passages.mark();
        let spent = self.spent;
        // Reading the plain section also collects the passages that `rewrite` looks at.
        let plain = self.read_back(&text, json, mark)?;
        let Some(shorter) = self.passages.rewrite(&text, mark, constructs) else {
            return Some((text, plain));
        };

        // If the references don't read back, the plain text is read again to restore the passages.
        for attempt in [shorter, text] {
            self.spent = spent;
            if let Some(section) = self.read_back(&attempt, json, mark) {
                return Some((attempt, section));
            }
        }
        None
    }

    /// Reads a section as a reader will, whose passages end at `mark` before it.
    fn read_back(&mut self, text: &str, json: &str, mark: usize) -> Option<Section> {
        self.passages.rewind(mark);
        let allowed = expansion_budget(self.text.len() + text.len());
        let mut budget = allowed.saturating_sub(self.spent);
        let section = section::read(text, 0, &self.memory.scope, &mut self.passages, &mut budget);

        if !is_exact(text, section.as_ref().map(|section| section.json.as_str()), json) {
            self.passages.rewind(mark);
            return None;
        }

        self.spent = allowed - budget;
        section.ok()
    }
}

fn verbatim(text: &str, format: Format) -> Candidate {
    let mut written = Written::default();
    push_text(&mut written, text);
    Candidate { format, json: quoted(text), written }
}

/// The files of a block that a [`Context`] built: text byte for byte, and data by value.
///
/// # Errors
///
/// The text is not such a block, is cut off or damaged, or names a file twice or outside its folder.
pub fn unpack_files(block: &str) -> Result<Vec<ContextFile>> {
    let mut scope = Scope::default();
    let mut passages = Passages::default();
    let mut names = Names::default();
    let mut files = Vec::new();
    let mut budget = expansion_budget(block.len());

    let begin = section::after_begin(block)?;
    let mut at = begin.unwrap_or(0);
    loop {
        let section = section::read(block, at, &scope, &mut passages, &mut budget)?;
        let bytes = names
            .check(&section.name)
            .and_then(|()| section.format.restore(&section.json))
            .map_err(|error| error.at(block, section.at))?;
        names.add(&section.name);
        files.push(ContextFile { name: section.name, bytes });
        scope.add(&section.definitions);
        at = section.end;

        // The first format has no end mark, and ends with its text.
        let is_last = if begin.is_some() { section::is_end(block, at)? } else { at == block.len() };
        if is_last {
            return Ok(files);
        }
    }
}

/// The files so far, and the folders that they are in.
#[derive(Clone, Default)]
struct Names {
    files: HashSet<String>,
    folders: HashSet<String>,
}

impl Names {
    fn check(&self, name: &str) -> Result<()> {
        const MAX_BYTES: usize = 4096;

        let has_drive = name.as_bytes().get(1) == Some(&b':');
        if has_drive || name.len() > MAX_BYTES || !name.split('/').all(is_plain_part) {
            let message = format!("the name {} is not a plain path within a folder", excerpt(name));
            let hint = "use a relative path with `/`, and without `..`";
            return Err(Error::new(ErrorKind::File, message).with_hint(hint));
        }

        let is_taken = self.files.contains(name)
            || self.folders.contains(name)
            || folders(name).any(|folder| self.files.contains(folder));
        if is_taken {
            let shown = excerpt(name);
            let message =
                format!("the name {shown} is taken by another file or folder of the block");
            let hint = "give each file once, under its own name";
            return Err(Error::new(ErrorKind::File, message).with_hint(hint));
        }
        Ok(())
    }

    fn add(&mut self, name: &str) {
        self.folders.extend(folders(name).map(String::from));
        self.files.insert(name.into());
    }
}

fn is_plain_part(part: &str) -> bool {
    !matches!(part, "" | "." | "..") && !part.contains(|c: char| c == '\\' || c.is_control())
}

/// The path of each folder above a file.
fn folders(name: &str) -> impl Iterator<Item = &str> {
    name.match_indices('/').map(|(at, _)| &name[..at])
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Context").field("files", &self.names.files.len()).finish_non_exhaustive()
    }
}
