//! What a call says about its result: above all, whether that is the text of a file.
//!
//! A model edits against file text, so reshaping it breaks the edit, while leaving data alone only
//! costs tokens. No list of ways to read a file is complete. So a call that mentions a file counts
//! as a read, unless it plainly makes something else of it.

mod names;
mod programs;
mod shell;

use serde_json::Value;
use tersely_pack::internal::fnv1a;

use crate::mark::tag_of;
use names::{ToolName, base_name, has_word, is_file_key, is_web_path, mentioned_files};

/// The keys under which a tool takes a shell command.
const COMMAND_KEYS: &[&str] = &["command", "commands", "cmd", "script", "argv", "args"];
/// The keys under which one tool for all work on files takes its verb.
const VERB_KEYS: &[&str] = &["command", "action", "operation", "op", "method", "mode", "type"];
const MAX_FILES: usize = 64;
const MAX_SUMMARY_BYTES: usize = 48;

/// What a call gives. Of several commands, the last in this order counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Source {
    Data,
    /// Single lines of files, such as search hits.
    Search,
    /// It mentions a file, and is not known to make anything else of it.
    Mention,
    /// It plainly prints a file.
    Read,
}

/// A call of a tool, as far as it matters to rewriting.
#[derive(Clone, Debug, Hash)]
pub struct Call {
    /// None if that is not known.
    pub tool: Option<String>,
    source: Source,
    /// The names of the files that it mentions, without their folders.
    pub(crate) files: Vec<String>,
    /// The same for the same call, however its arguments are spelled and ordered.
    pub(crate) hash: u64,
    /// A few words by which a model finds the call again.
    pub(crate) summary: String,
    pub(crate) is_edit: bool,
    /// Whether one of its commands is a search, so that hits may stand beside file text.
    pub(crate) also_searches: bool,
    /// Code that the model wrote made the call, and will parse the result.
    pub(crate) is_by_program: bool,
    /// Whether numbers before the lines of a file may be the tool's, and not the file's own.
    pub(crate) may_number_lines: bool,
    /// Whether a file may come within a wrapper, as it never does from a shell.
    pub(crate) may_wrap_file: bool,
    /// Whether the request holds the call.
    pub(crate) is_found: bool,
    /// Where it stands in its request.
    pub(crate) place: std::ops::Range<usize>,
}

/// One text among the arguments, under its nearest key.
struct Argument<'v> {
    key: &'v str,
    text: std::borrow::Cow<'v, str>,
}

impl Argument<'_> {
    fn is_verb(&self) -> bool {
        VERB_KEYS.contains(&self.key) && names::is_verb(&self.text)
    }

    /// The key `command` may hold a verb such as `view`, and then holds no shell command.
    fn is_command(&self) -> bool {
        has_word(self.key, COMMAND_KEYS) && !names::is_verb(&self.text)
    }

    /// Whether a tool that runs things may take its code from here. Free text has no key.
    fn is_code(&self) -> bool {
        self.key.is_empty() || has_word(self.key, &["code", "input", "chars"])
    }

    fn is_file_path(&self, tool: &ToolName) -> bool {
        is_file_key(self.key) && !self.text.is_empty() && !is_web_path(&self.text, tool)
    }
}

impl Call {
    /// A call with JSON arguments. A string is a custom tool's free text.
    pub fn new(tool: &str, arguments: &Value) -> Self {
        let mut texts = Vec::new();
        gather("", arguments, &mut texts);

        let mut name = ToolName::of(tool);
        if let Some(verb) = texts.iter().find(|argument| argument.is_verb()) {
            name = name.with_verb(&verb.text);
        }

        // A sum, so that the order of the arguments doesn't matter.
        let mut hash = fnv1a(tool);
        for argument in &texts {
            hash = hash.wrapping_add(fnv1a(&argument.text));
        }
        let is_edit =
            name.edits || texts.iter().any(|argument| has_word(argument.key, &["old", "patch"]));
        let mut call =
            Self { tool: Some(tool.into()), hash, is_edit, is_found: true, ..Self::for_data() };

        let commands = commands(&name, &texts);
        if commands.is_empty() {
            call.read_arguments(&name, &texts);
        } else {
            call.read_commands(&commands);
        }
        call
    }

    /// A call whose arguments are JSON within a string. One that can't be parsed counts as a read.
    pub fn with_json(tool: &str, arguments: &str) -> Self {
        match serde_json::from_str(arguments) {
            Ok(arguments) => Self::new(tool, &arguments),
            Err(_) if arguments.trim().is_empty() => Self::new(tool, &Value::Null),
            Err(_) => {
                let call = Self::new(tool, &arguments.into());
                Self { source: call.source.max(Source::Mention), ..call }
            }
        }
    }

    /// For a text that is known not to be a file to edit.
    pub fn for_data() -> Self {
        Self {
            tool: None,
            source: Source::Data,
            files: Vec::new(),
            hash: 0,
            summary: String::new(),
            is_edit: false,
            also_searches: false,
            is_by_program: false,
            may_number_lines: true,
            may_wrap_file: false,
            is_found: false,
            place: 0..0,
        }
    }

    /// A call that the request doesn't hold.
    pub(crate) fn not_found(tool: Option<String>, may_be_read: bool) -> Self {
        let source = if may_be_read { Source::Mention } else { Source::Data };
        // With no name there is nothing for a pointer to call it by.
        let summary = tool.clone().unwrap_or_default();
        Self { summary, tool, source, ..Self::for_data() }
    }

    /// Whether the result counts as the text of a file.
    pub fn gives_file_text(&self) -> bool {
        self.source >= Source::Mention
    }

    pub(crate) fn is_plain_read(&self) -> bool {
        self.source == Source::Read
    }

    pub(crate) fn is_search(&self) -> bool {
        self.source == Source::Search
    }

    pub(crate) fn gives_data(&self) -> bool {
        self.source == Source::Data
    }

    pub(crate) fn tag(&self) -> u16 {
        tag_of(self.hash)
    }

    fn read_commands(&mut self, commands: &[Command]) {
        self.may_number_lines = false;
        for Command { text, is_in_script } in commands {
            let effect = programs::effect_of(text);
            // A script may print anything beside what its commands print.
            let source =
                if *is_in_script { effect.source.min(Source::Mention) } else { effect.source };
            self.source = self.source.max(source);
            self.may_number_lines |= effect.numbers_lines;
            self.is_edit |= effect.edits;
            self.also_searches |= effect.searches;
            self.add_files(text);
        }
        self.summary = shortened(commands.first().map_or("", |command| &command.text));
    }

    fn read_arguments(&mut self, name: &ToolName, texts: &[Argument]) {
        let paths = texts.iter().filter(|argument| argument.is_file_path(name)).take(MAX_FILES);
        self.files = paths.map(|path| base_name(&path.text).to_owned()).collect();

        // No key says that it holds a path, so any text may mention one.
        if self.files.is_empty() {
            for argument in texts {
                if !is_web_path(&argument.text, name) {
                    self.add_files(&argument.text);
                }
            }
        }

        let mentions_file = name.says_file || !self.files.is_empty();
        self.source = if name.searches && (mentions_file || name.greps) {
            Source::Search
        } else if !mentions_file || name.makes_data {
            Source::Data
        } else if name.reads {
            Source::Read
        } else {
            Source::Mention
        };
        self.may_wrap_file = true;

        let subject = match self.files.first() {
            Some(file) if !name.searches => file,
            _ => longest_text(texts),
        };
        self.summary = shortened(&format!("{} {subject}", name.own));
    }

    fn add_files(&mut self, text: &str) {
        let room = MAX_FILES - self.files.len();
        self.files.extend(mentioned_files(text).take(room).map(|path| base_name(path).to_owned()));
    }
}

/// Ties are broken by the text, so that the order of the arguments doesn't matter.
fn longest_text<'a>(arguments: &'a [Argument]) -> &'a str {
    let texts = arguments.iter().map(|argument| &*argument.text);
    texts.max_by_key(|text| (text.len(), *text)).unwrap_or("")
}

struct Command {
    text: String,
    /// Whether it stands in a program that the model wrote.
    is_in_script: bool,
}

/// The shell commands among a call's arguments.
fn commands(name: &ToolName, texts: &[Argument]) -> Vec<Command> {
    if name.edits {
        return Vec::new();
    }

    let mut given: Vec<_> = texts.iter().filter(|argument| argument.is_command()).collect();
    if given.is_empty() && name.runs {
        given = texts.iter().filter(|argument| argument.is_code()).collect();
    }

    let mut commands = Vec::new();
    for argument in given {
        match shell::within_script(&argument.text) {
            Some(found) => {
                commands.extend(found.into_iter().map(|text| Command { text, is_in_script: true }));
            }
            None => commands.push(Command { text: argument.text.to_string(), is_in_script: false }),
        }
    }
    commands
}

/// Collects every string in a value, at any depth.
fn gather<'v>(key: &'v str, value: &'v Value, texts: &mut Vec<Argument<'v>>) {
    match value {
        Value::String(text) => texts.push(Argument { key, text: text.into() }),
        Value::Object(members) => {
            for (key, value) in members {
                gather(key, value, texts);
            }
        }
        // The words of one command, and not a command each.
        Value::Array(words) if key != "commands" && has_word(key, COMMAND_KEYS) => {
            let words: Vec<_> = words.iter().filter_map(Value::as_str).map(shell::quoted).collect();
            texts.push(Argument { key, text: words.join(" ").into() });
        }
        Value::Array(items) => {
            for item in items {
                gather(key, item, texts);
            }
        }
        _ => {}
    }
}

/// On one line, and with each path cut to its last part.
fn shortened(text: &str) -> String {
    let mut summary = String::new();
    for word in text.split_whitespace() {
        let word = if mentioned_files(word).next().is_some() { base_name(word) } else { word };
        if summary.len() + word.len() > MAX_SUMMARY_BYTES {
            // Only a first word is cut. A later one is left out.
            if summary.is_empty() {
                summary.push_str(&word[..word.floor_char_boundary(MAX_SUMMARY_BYTES)]);
            }
            break;
        }
        summary.extend([word, " "]);
    }
    summary.trim_end().replace(char::is_control, "")
}

/// Whether every valid call of a tool with this input schema reads a file.
pub fn always_reads_file(tool: &str, schema: &Value) -> bool {
    let name = ToolName::of(tool);
    let required = schema["required"].as_array().into_iter().flatten();
    let needs_file = required.filter_map(Value::as_str).any(is_file_key);

    name.reads
        && !name.makes_data
        && !name.searches
        && (name.says_file || (needs_file && !name.is_web))
}

/// Whether some call of a tool with this input schema reads a file.
pub(crate) fn may_read_file(tool: &str, schema: &Value) -> bool {
    let name = ToolName::of(tool);
    let mut keys = schema["properties"].as_object().into_iter().flat_map(|all| all.keys());
    let takes_file = keys.any(|key| is_file_key(key) || has_word(key, COMMAND_KEYS));

    name.runs || (!name.makes_data && (name.says_file || name.says_read || takes_file))
}
