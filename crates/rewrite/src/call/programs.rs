//! What a shell command makes of the files that it mentions.

use super::Source;
use super::names::{base_name, mentioned_files};
use super::shell::pipelines;

/// They print the files that they are given, or pass on what they read.
const PRINTERS: &[&str] = &[
    "cat",
    "head",
    "tail",
    "sed",
    "less",
    "more",
    "bat",
    "batcat",
    "nl",
    "tac",
    "awk",
    "zcat",
    "type",
    "get-content",
    "gc",
];
const SEARCHERS: &[&str] = &["grep", "egrep", "fgrep", "rg", "ag", "ack", "select-string"];
const QUERIES: &[&str] = &["jq", "yq", "gojq", "jaq"];
const SHELLS: &[&str] = &["sh", "bash", "zsh", "dash", "fish", "pwsh", "powershell"];
/// The first file that they are given is the program to run.
const INTERPRETERS: &[&str] = &["python", "python3", "node", "ruby", "php", "perl", "tsx", "deno"];
/// They run the command that follows their own arguments.
const PREFIXES: &[&str] = &[
    "sudo", "env", "time", "timeout", "nice", "nohup", "command", "xargs", "npx", "uvx", "rtk",
    "do", "then", "else", "if", "while", "{", "!",
];
/// They test, build, list or change files, and don't print them.
const NON_PRINTERS: &[&str] = &[
    "ansible-playbook",
    "aws",
    "az",
    "bazel",
    "biome",
    "black",
    "bun",
    "bundle",
    "cargo",
    "cd",
    "chmod",
    "clang",
    "cmake",
    "cp",
    "ctest",
    "curl",
    "df",
    "docker",
    "dotnet",
    "du",
    "duckdb",
    "echo",
    "eslint",
    "export",
    "fd",
    "file",
    "find",
    "flake8",
    "for",
    "g++",
    "gcc",
    "gcloud",
    "gh",
    "git",
    "go",
    "golangci-lint",
    "gradle",
    "gradlew",
    "helm",
    "java",
    "javac",
    "jest",
    "just",
    "kubectl",
    "ln",
    "ls",
    "make",
    "mise",
    "mkdir",
    "mocha",
    "mv",
    "mvn",
    "mvnw",
    "mypy",
    "mysql",
    "npm",
    "phpunit",
    "pip",
    "playwright",
    "pnpm",
    "printf",
    "psql",
    "pylint",
    "pyright",
    "pytest",
    "rake",
    "rm",
    "rspec",
    "rubocop",
    "ruff",
    "rustc",
    "shellcheck",
    "source",
    "sqlite3",
    "stat",
    "terraform",
    "test",
    "touch",
    "tox",
    "tree",
    "tsc",
    "vitest",
    "wc",
    "which",
    "yarn",
];
/// How deep commands within commands are followed.
const MAX_DEPTH: usize = 3;

pub(super) struct Effect {
    pub(super) source: Source,
    /// Whether it may put numbers before the lines of a file.
    pub(super) numbers_lines: bool,
    pub(super) edits: bool,
    pub(super) searches: bool,
}

pub(super) fn effect_of(command: &str) -> Effect {
    let mut effect =
        Effect { source: Source::Data, numbers_lines: false, edits: false, searches: false };
    effect.source = effect.command_line(command, 0);
    effect
}

impl Effect {
    fn command_line(&mut self, line: &str, depth: usize) -> Source {
        if depth > MAX_DEPTH {
            return Source::Mention;
        }

        let mut source = Source::Data;
        for pipeline in pipelines(line) {
            let mut piped = None;
            for words in &pipeline {
                piped = Some(self.command(words, piped, depth));
            }
            self.searches |= piped == Some(Source::Search);
            source = source.max(piped.unwrap_or(Source::Data));
        }
        source
    }

    /// `piped` is what the command before the `|` gives.
    fn command(&mut self, words: &[String], piped: Option<Source>, depth: usize) -> Source {
        let (program, arguments) = program_of(words);
        let program = program.as_str();
        self.note_numbers_and_edits(program, arguments);

        // After xargs, what is piped names files, and is not their text.
        let takes_files = words.iter().any(|word| word == "xargs");
        let piped = if takes_files { None } else { piped };
        let mentions_file = any_names_file(arguments);

        let own = match program {
            _ if SEARCHERS.contains(&program) => return search(arguments, piped),
            _ if QUERIES.contains(&program) => return query(arguments, piped),
            "wc" => return Source::Data,
            _ if PRINTERS.contains(&program) => printer(arguments, piped.is_some(), mentions_file),
            _ if SHELLS.contains(&program) => self.shell(arguments, depth),
            _ if INTERPRETERS.contains(&program) => interpreter(arguments),
            "git" | "hg" | "jj" | "svn" | "gh" => version_control(arguments),
            "diff" | "<" => Source::Mention,
            _ if runs_printer(program, arguments) => Source::Mention,
            "ssh" | "docker" | "kubectl" | "podman" => self.remote(arguments, depth),
            _ if NON_PRINTERS.contains(&program) && !has_file_url(arguments) => Source::Data,
            _ if mentions_file || takes_files => Source::Mention,
            _ => Source::Data,
        };

        // What is put into a variable may be printed later.
        let may_print_words = matches!(program, "echo" | "printf" | "");
        let substituted =
            if may_print_words { self.substitutions(words, depth) } else { Source::Data };
        own.max(substituted).max(piped.unwrap_or(Source::Data))
    }

    fn note_numbers_and_edits(&mut self, program: &str, arguments: &[String]) {
        self.numbers_lines |= match program {
            "nl" | "awk" | "pr" | "bat" | "batcat" => true,
            "cat" => {
                arguments.iter().any(|word| word.starts_with('-') && word.contains(['n', 'b']))
            }
            _ => false,
        };
        self.edits |= match program {
            "apply_patch" | "patch" => true,
            "git" => arguments.first().is_some_and(|word| word == "apply"),
            _ => false,
        };
    }

    /// `sh -c COMMAND`, or a script that is run.
    fn shell(&mut self, arguments: &[String], depth: usize) -> Source {
        match arguments.iter().position(|word| introduces_command(word)) {
            Some(flag) => self.command_line(&arguments[flag + 1..].join(" "), depth + 1),
            None => interpreter(arguments),
        }
    }

    /// A command that runs elsewhere is one quoted word.
    fn remote(&mut self, arguments: &[String], depth: usize) -> Source {
        let mut source = Source::Data;
        for word in arguments {
            if word.contains(' ') && !word.contains('{') {
                source = source.max(self.command_line(word, depth + 1));
            }
        }
        source
    }

    /// As in `echo "$(cat FILE)"`.
    fn substitutions(&mut self, arguments: &[String], depth: usize) -> Source {
        let mut source = Source::Data;
        for word in arguments {
            if let Some((_, command)) = word.split_once("$(").or_else(|| word.split_once('`')) {
                source = source.max(self.command_line(command, depth + 1));
            }
        }
        source
    }
}

/// Whether a shell takes commands after this word, as after `-c`, `-lc`, `-Command` or `<<`.
fn introduces_command(word: &str) -> bool {
    word == "<<" || (word.starts_with('-') && word.to_lowercase().contains('c'))
}

fn any_names_file(words: &[String]) -> bool {
    words.iter().any(|word| mentioned_files(word).next().is_some())
}

fn has_any(arguments: &[String], words: &[&str]) -> bool {
    arguments.iter().any(|argument| words.contains(&argument.as_str()))
}

/// The program, past assignments and prefixes such as `sudo`, and its arguments.
fn program_of(mut words: &[String]) -> (String, &[String]) {
    let mut follows_prefix = false;
    while let [first, rest @ ..] = words {
        let program = base_name(first).to_ascii_lowercase();
        let is_assignment =
            first.split_once('=').is_some_and(|(name, _)| !name.contains(['/', ' ']));
        let is_option =
            follows_prefix && first.starts_with(|c: char| c == '-' || c.is_ascii_digit());
        let is_runner =
            matches!(&*program, "uv" | "poetry") && rest.first().is_some_and(|word| word == "run");

        if is_runner {
            words = &rest[1..];
        } else if is_assignment || is_option || first == "{}" || PREFIXES.contains(&&*program) {
            words = rest;
        } else {
            return (program, rest);
        }
        follows_prefix = true;
    }
    (String::new(), &[])
}

fn printer(arguments: &[String], is_piped: bool, mentions_file: bool) -> Source {
    let is_in_place = arguments.iter().any(|word| word.starts_with("-i"));
    let prints_here_document = has_any(arguments, &["<<"]);
    let only_filters = is_piped && !mentions_file;

    if is_in_place || prints_here_document || only_filters { Source::Data } else { Source::Read }
}

/// A pattern that every line matches prints the file.
fn search(arguments: &[String], piped: Option<Source>) -> Source {
    let pattern = arguments.iter().find(|word| !word.starts_with('-'));
    let matches_all =
        pattern.is_some_and(|pattern| matches!(&**pattern, "" | "." | "^" | "$" | ".*" | "^.*$"));
    let keeps_most = has_any(arguments, &["-v", "--invert-match", "--passthru"]);

    match piped {
        Some(source) if matches_all || keeps_most => source,
        Some(source) => source.min(Source::Search),
        None if matches_all || keeps_most => Source::Mention,
        None => Source::Search,
    }
}

/// The filter `.` prints the file.
fn query(arguments: &[String], piped: Option<Source>) -> Source {
    let mut words = arguments.iter().map(String::as_str);
    let filter = words.find(|word| !word.starts_with('-') && !matches!(*word, "e" | "eval" | "<"));
    let filter = filter.unwrap_or(".").trim();

    // With no filter, the first word is the file itself.
    let is_identity = matches!(filter, "." | "") || mentioned_files(filter).next() == Some(filter);

    if is_identity { piped.unwrap_or(Source::Mention) } else { Source::Data }
}

fn interpreter(arguments: &[String]) -> Source {
    let is_read = match arguments {
        [flag, module, ..]
            if flag == "-m"
                && (NON_PRINTERS.contains(&module.as_str()) || module == "unittest") =>
        {
            false
        }
        [flag, ..] if flag == "--test" || flag == "test" => false,
        // The script is run, and not printed.
        [script, rest @ ..] if !script.starts_with(['-', '<']) => any_names_file(rest),
        _ => any_names_file(arguments),
    };
    if is_read { Source::Mention } else { Source::Data }
}

fn version_control(arguments: &[String]) -> Source {
    let is_summary =
        has_any(arguments, &["--stat", "--name-only", "--name-status", "--numstat", "--shortstat"]);
    let shows_file = !is_summary && has_any(arguments, &["show"]);
    let shows_lines = !is_summary && has_any(arguments, &["diff", "blame", "annotate"]);

    if shows_file || has_any(arguments, &["cat-file", "cat"]) {
        Source::Read
    } else if shows_lines || has_any(arguments, &["--patch", "-p"]) {
        Source::Mention
    } else if has_any(arguments, &["grep"]) {
        Source::Search
    } else if arguments.iter().any(|word| word.contains("/contents/")) {
        // GitHub's API gives a file under this path.
        Source::Mention
    } else {
        Source::Data
    }
}

/// As in `docker exec app cat /etc/hosts` and `find -exec cat {} +`.
fn runs_printer(program: &str, arguments: &[String]) -> bool {
    // A printer that is the last word has no file to print.
    let Some((_, before_last)) = arguments.split_last() else { return false };
    program != "echo"
        && before_last.iter().any(|word| word != "type" && PRINTERS.contains(&word.as_str()))
}

fn has_file_url(arguments: &[String]) -> bool {
    arguments.iter().any(|word| word.starts_with("file://"))
}
