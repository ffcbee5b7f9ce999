//! What the names of tools, arguments and files say.

const READING: &[&str] = &[
    "read", "view", "get", "cat", "open", "show", "fetch", "download", "load", "head", "tail",
    "display", "print", "retrieve", "content", "contents", "readfile",
];
const EDITING: &[&str] =
    &["edit", "multiedit", "patch", "replace", "write", "insert", "append", "modify"];
const SEARCHING: &[&str] = &["search", "grep", "rg", "ripgrep", "find", "glob"];
/// What a tool may make of a file, other than its text.
const MAKING_DATA: &[&str] = &[
    "directory",
    "dir",
    "tree",
    "folder",
    "list",
    "ls",
    "info",
    "metadata",
    "stat",
    "stats",
    "query",
    "sql",
    "test",
    "tests",
    "lint",
    "diagnostics",
    "build",
    "analyze",
    "count",
];
const RUNNING: &[&str] = &[
    "exec",
    "execute",
    "run",
    "shell",
    "bash",
    "sh",
    "terminal",
    "command",
    "stdin",
    "powershell",
];
const WEB: &[&str] = &["api", "http", "https", "rest", "request", "endpoint", "url", "route"];
const FILE_KEYS: &[&str] = &[
    "file",
    "files",
    "filename",
    "filenames",
    "filepath",
    "filepaths",
    "blob",
    "path",
    "paths",
    "pathname",
];

/// Alone, a name with a dot may be a host, a package or a column. These endings make it a file.
const EXTENSIONS: &[&str] = &[
    "adoc",
    "avsc",
    "bash",
    "bat",
    "bib",
    "c",
    "cc",
    "cfg",
    "cjs",
    "clj",
    "cmake",
    "cnf",
    "conf",
    "config",
    "cpp",
    "cs",
    "csproj",
    "css",
    "csv",
    "dart",
    "diff",
    "env",
    "erl",
    "ex",
    "exs",
    "geojson",
    "go",
    "gql",
    "gradle",
    "graphql",
    "h",
    "har",
    "hcl",
    "hpp",
    "hs",
    "htm",
    "html",
    "ini",
    "ipynb",
    "java",
    "jl",
    "js",
    "json",
    "json5",
    "jsonc",
    "jsonl",
    "jsx",
    "kt",
    "kts",
    "lock",
    "log",
    "lua",
    "map",
    "md",
    "mdx",
    "mjs",
    "mk",
    "ml",
    "mod",
    "mts",
    "ndjson",
    "nix",
    "out",
    "patch",
    "php",
    "pl",
    "plist",
    "properties",
    "proto",
    "ps1",
    "psv",
    "py",
    "pyi",
    "r",
    "rb",
    "rs",
    "rst",
    "sarif",
    "scala",
    "scss",
    "sh",
    "snap",
    "sql",
    "sum",
    "svelte",
    "svg",
    "swift",
    "tex",
    "tf",
    "tfstate",
    "tfvars",
    "tmpl",
    "toml",
    "tpl",
    "ts",
    "tsv",
    "tsx",
    "txt",
    "vue",
    "webmanifest",
    "xml",
    "yaml",
    "yml",
    "zig",
    "zsh",
];
const WITHOUT_EXTENSION: &[&str] = &[
    "Makefile",
    "Dockerfile",
    "Containerfile",
    "Justfile",
    "justfile",
    "Gemfile",
    "Pipfile",
    "Procfile",
    "Jenkinsfile",
    "README",
    "LICENSE",
    "CODEOWNERS",
];

#[derive(Clone, Copy)]
pub(super) struct ToolName<'t> {
    /// Without the server's name that a host puts first.
    pub(super) own: &'t str,
    pub(super) reads: bool,
    pub(super) says_read: bool,
    pub(super) says_file: bool,
    pub(super) edits: bool,
    pub(super) runs: bool,
    pub(super) searches: bool,
    /// A search of files, even where the call names none.
    pub(super) greps: bool,
    pub(super) makes_data: bool,
    pub(super) is_web: bool,
}

impl<'t> ToolName<'t> {
    pub(super) fn of(tool: &'t str) -> Self {
        let with_server = tool.strip_prefix("mcp__").and_then(|rest| rest.split_once("__"));
        let own = with_server.map_or(tool, |(_, own)| own);
        let words: Vec<_> = words(own).collect();

        let has = |names: &[&str]| words.iter().any(|word| is_among(word, names));

        let says_read = has(&["read", "readfile", "view", "cat"]);
        let gives_text = says_read || (has(&["content", "contents"]) && has(&["file", "files"]));
        Self {
            own,
            reads: has(READING),
            says_read,
            // `get_changed_files` gives a list, and names no file.
            says_file: has(&["file", "readfile", "blob"]) || (gives_text && has(&["files"])),
            edits: has(EDITING) && !has(RUNNING),
            runs: has(RUNNING),
            searches: has(SEARCHING) && !says_read,
            greps: has(&["grep", "rg", "ripgrep"]),
            makes_data: has(MAKING_DATA) && !gives_text,
            is_web: has(WEB) && !has(&["file", "files"]),
        }
    }

    /// One tool for all work on files, such as `str_replace_editor`, takes its verb as an argument.
    pub(super) fn with_verb(self, verb: &str) -> Self {
        let verb = ToolName::of(verb);
        Self {
            reads: verb.reads,
            edits: verb.edits,
            searches: verb.searches,
            makes_data: verb.makes_data,
            is_web: self.is_web || verb.own == "GET",
            ..self
        }
    }
}

pub(super) fn is_verb(text: &str) -> bool {
    let is_one_word =
        text.len() <= 16 && text.bytes().all(|byte| byte.is_ascii_alphabetic() || byte == b'_');
    is_one_word
        && (has_word(text, READING)
            || has_word(text, EDITING)
            || has_word(text, &["list", "search"]))
}

/// The words of `snake_case`, `kebab-case` or `camelCase`.
fn words(name: &str) -> impl Iterator<Item = &str> + Clone {
    let mut rest = name;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
        if rest.is_empty() {
            return None;
        }

        let end = (1..rest.len()).find(|&at| word_ends_at(rest.as_bytes(), at));
        let (word, after) = rest.split_at(end.unwrap_or(rest.len()));
        rest = after;
        Some(word)
    })
}

/// A capital begins a word only beside a small letter, so `readHTTPFile` has `HTTP` and `File`.
fn word_ends_at(bytes: &[u8], at: usize) -> bool {
    let is_beside_lowercase =
        bytes[at - 1].is_ascii_lowercase() || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
    !bytes[at].is_ascii_alphanumeric() || (bytes[at].is_ascii_uppercase() && is_beside_lowercase)
}

pub(super) fn has_word(name: &str, among: &[&str]) -> bool {
    // No name is this long, and a key is looked at once for each text below it.
    words(&name[..name.floor_char_boundary(256)]).any(|word| is_among(word, among))
}

fn is_among(word: &str, among: &[&str]) -> bool {
    among.iter().any(|known| known.eq_ignore_ascii_case(word))
}

pub(super) fn is_file_key(key: &str) -> bool {
    has_word(key, FILE_KEYS)
}

/// Whether a path is that of a web API, as `/v1/games` is.
pub(super) fn is_web_path(path: &str, tool: &ToolName) -> bool {
    if path.contains("://") && !path.contains(char::is_whitespace) {
        return !path.starts_with("file://");
    }
    let Some(rest) = path.strip_prefix('/') else { return tool.is_web };

    let first = rest.split('/').next().unwrap_or(rest);
    let is_version = first
        .strip_prefix('v')
        .is_some_and(|number| number.starts_with(|c: char| c.is_ascii_digit()));
    let begins_as_api = is_version || first == "api" || rest.contains('?');
    tool.is_web || (begins_as_api && !tool.says_file && !tool.says_read)
}

/// The words of a text, in any quoting, that name a file.
pub(super) fn mentioned_files(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|c| !is_path_char(c));
    words.map(|word| word.trim_end_matches(['.', ':', '\\'])).filter(|word| is_file_name(word))
}

fn is_path_char(c: char) -> bool {
    c.is_alphanumeric() || matches!(c, '.' | '_' | '-' | '/' | '\\' | '~' | '*' | '@' | '+' | ':')
}

fn is_file_name(word: &str) -> bool {
    if !word.contains(['.', '/']) {
        return WITHOUT_EXTENSION.contains(&word);
    }
    if word.contains("://") {
        return word.starts_with("file://");
    }

    let name = base_name(word);
    let Some((stem, extension)) = name.rsplit_once('.') else {
        return WITHOUT_EXTENSION.contains(&name)
            || word.starts_with("/etc/")
            || word.starts_with("~/");
    };

    let is_word = extension.starts_with(|c: char| c.is_ascii_alphabetic());
    if stem.is_empty() {
        // `.items` is a filter of jq.
        return is_word
            && (extension.ends_with("rc")
                || extension.ends_with("ignore")
                || name != word
                || extension == "env");
    }

    let has_folder = word.starts_with(['/', '.', '~']) && name != word;
    is_word && (has_folder || is_among(extension, EXTENSIONS))
}

pub(super) fn base_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit(['/', '\\', ':']).next().unwrap_or(path)
}
