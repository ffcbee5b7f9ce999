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
const COMMAND: &[&str] = &["command", "commands", "cmd", "script", "argv", "args"];
/// The keys under which one tool for all work on files takes its verb.
const VERB: &[&str] = &["command", "action", "operation", "op", "method", "mode", "type"];
const MOST_FILES: usize = 64;
const LONGEST_SUMMARY: usize = 48;

/// What a call gives. Of several commands, the last in this order counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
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
#[derive(Clone, Debug)]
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

impl Call {
    /// A call with JSON arguments. A string is a custom tool's free text.
    pub fn new(tool: &str, arguments: &Value) -> Self {
        let name = ToolName::of(tool);
        let mut texts = Vec::new();
        gather("", arguments, &mut texts);

        let verb = texts.iter().find(|one| VERB.contains(&one.key) && names::is_verb(&one.text));
        let name = verb.map_or(name, |verb| name.with_verb(&verb.text));
        let commands = commands(&name, &texts);

        let mut call = Self {
            tool: Some(tool.into()),
            hash: texts.iter().fold(fnv1a(tool), |sum, one| sum.wrapping_add(fnv1a(&one.text))),
            is_edit: name.edits || texts.iter().any(|one| has_word(one.key, &["old", "patch"])),
            is_found: true,
            ..Self::for_data()
        };
        if commands.is_empty() {
            call.read_arguments(&name, &texts);
        } else {
            call.read_commands(&commands);
        }
        call
    }

    /// A call whose arguments are JSON within a string. One that can't be parsed counts as a read.
    pub(crate) fn with_json(tool: &str, arguments: &str) -> Self {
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
        Self { summary: tool.clone().unwrap_or_default(), tool, source, ..Self::for_data() }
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
            let most = if *is_in_script { Source::Mention } else { Source::Read };
            self.source = self.source.max(effect.source.min(most));
            self.may_number_lines |= effect.numbers_lines;
            self.is_edit |= effect.edits;
            self.also_searches |= effect.searches;
            self.add_files(text);
        }
        self.summary = shortened(commands.first().map_or("", |command| &command.text));
    }

    fn read_arguments(&mut self, name: &ToolName, texts: &[Argument]) {
        let is_path = |one: &&Argument| {
            is_file_key(one.key) && !one.text.is_empty() && !is_web_path(&one.text, name)
        };
        let paths = texts.iter().filter(is_path).take(MOST_FILES);
        self.files = paths.map(|one| base_name(&one.text).to_owned()).collect();
        if self.files.is_empty() {
            for one in texts.iter().filter(|one| !is_web_path(&one.text, name)) {
                self.add_files(&one.text);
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

        let longest = texts.iter().map(|one| &*one.text).max_by_key(|text| (text.len(), *text));
        let subject = self.files.first().map(String::as_str).filter(|_| !name.searches).or(longest);
        self.summary = shortened(&format!("{} {}", name.own, subject.unwrap_or("")));
    }

    fn add_files(&mut self, text: &str) {
        let room = MOST_FILES - self.files.len();
        self.files.extend(mentioned_files(text).take(room).map(|path| base_name(path).to_owned()));
    }
}

struct Command {
    text: String,
    /// Whether it stands in a program that the model wrote.
    is_in_script: bool,
}

fn commands(name: &ToolName, texts: &[Argument]) -> Vec<Command> {
    if name.edits {
        return Vec::new();
    }
    let under_key = |one: &&Argument| has_word(one.key, COMMAND) && !names::is_verb(&one.text);
    let mut given: Vec<_> = texts.iter().filter(under_key).collect();
    if given.is_empty() && name.runs {
        let is_code =
            |one: &&Argument| one.key.is_empty() || has_word(one.key, &["code", "input", "chars"]);
        given = texts.iter().filter(is_code).collect();
    }

    let mut commands = Vec::new();
    for one in given {
        match shell::within_script(&one.text) {
            Some(found) => {
                commands.extend(found.into_iter().map(|text| Command { text, is_in_script: true }));
            }
            None => commands.push(Command { text: one.text.to_string(), is_in_script: false }),
        }
    }
    commands
}

fn gather<'v>(key: &'v str, value: &'v Value, texts: &mut Vec<Argument<'v>>) {
    match value {
        Value::String(text) => texts.push(Argument { key, text: text.into() }),
        Value::Object(members) => {
            for (key, value) in members {
                gather(key, value, texts);
            }
        }
        // The words of one command, and not a command each.
        Value::Array(words) if key != "commands" && has_word(key, COMMAND) => {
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
        if summary.len() + word.len() > LONGEST_SUMMARY {
            let room = if summary.is_empty() { LONGEST_SUMMARY } else { 0 };
            summary.push_str(&word[..word.floor_char_boundary(room)]);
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
        && (name.says_file || needs_file && !name.is_web)
}

/// Whether some call of a tool with this input schema reads a file.
pub(crate) fn may_read_file(tool: &str, schema: &Value) -> bool {
    let name = ToolName::of(tool);
    let mut keys = schema["properties"].as_object().into_iter().flat_map(|all| all.keys());
    let takes_file = keys.any(|key| is_file_key(key) || has_word(key, COMMAND));
    name.runs || !name.makes_data && (name.says_file || name.says_read || takes_file)
}
