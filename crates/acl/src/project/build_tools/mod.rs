//! What each build tool can run. Cargo, Go, Maven and Gradle have fixed commands, and the others a module each.

mod just;
mod make;
mod node;
mod python;

use std::fmt;
use std::path::Path;

pub(crate) use self::node::node_script;
use super::discover::{Found, method_name};
use super::manifest_text;
use crate::effects::Effects;

const MAKEFILES: [&str; 3] = ["GNUmakefile", "makefile", "Makefile"];
const JUSTFILES: [&str; 3] = ["justfile", "Justfile", ".justfile"];

pub(super) const MANIFESTS: [&str; 15] = [
    "package.json",
    "GNUmakefile",
    "makefile",
    "Makefile",
    "justfile",
    "Justfile",
    ".justfile",
    "Cargo.toml",
    "pyproject.toml",
    "go.mod",
    "pom.xml",
    "build.gradle.kts",
    "build.gradle",
    "settings.gradle.kts",
    "settings.gradle",
];

const CARGO_COMMANDS: [(&str, &str); 5] = [
    ("build", "cargo build"),
    ("check", "cargo check"),
    ("test", "cargo test"),
    ("lint", "cargo clippy"),
    ("format", "cargo fmt"),
];

const GO_COMMANDS: [(&str, &str); 4] = [
    ("build", "go build ./..."),
    ("test", "go test ./..."),
    ("lint", "go vet ./..."),
    ("format", "go fmt ./..."),
];

/// A tool that a project may bring a wrapper script for, and the arguments of each of its methods.
struct JvmTool {
    program: &'static str,
    wrapper: &'static str,
    methods: [(&'static str, &'static str); 4],
}

const MAVEN: JvmTool = JvmTool {
    program: "mvn",
    wrapper: "./mvnw",
    methods: [
        ("build", "-B package -DskipTests"),
        ("test", "-B test"),
        ("check", "-B verify"),
        ("clean", "-B clean"),
    ],
};

const GRADLE: JvmTool = JvmTool {
    program: "gradle",
    wrapper: "./gradlew",
    methods: [("build", "assemble"), ("test", "test"), ("check", "check"), ("clean", "clean")],
};

impl JvmTool {
    fn targets(&self, effects: &dyn Effects) -> Vec<Target> {
        let has_wrapper = effects.exists(Path::new(self.wrapper));
        let program = if has_wrapper { self.wrapper } else { self.program };
        let methods = self.methods.iter();
        methods
            .map(|(name, arguments)| Target::new(name, format!("{program} {arguments}")))
            .collect()
    }

    fn gives(&self, name: &str, command: &str) -> bool {
        let Some((program, arguments)) = command.split_once(' ') else { return false };
        [self.program, self.wrapper].contains(&program) && self.methods.contains(&(name, arguments))
    }
}

/// A script, a make target or a recipe, under the name that its build file gives it.
pub(super) struct Target {
    pub(super) name: String,
    pub(super) command: String,
    /// Each is a further word of the command. An optional one ends in `?`.
    pub(super) parameters: Vec<String>,
}

impl Target {
    fn new(name: &str, command: impl Into<String>) -> Self {
        Self { name: name.into(), command: command.into(), parameters: Vec::new() }
    }
}

#[derive(Debug)]
pub(super) enum SyntaxError {
    Json(serde_json::Error),
    Toml(toml::de::Error),
}

impl fmt::Display for SyntaxError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Json(error) => error.fmt(f),
            // The whole error takes several lines to quote the file.
            Self::Toml(error) => f.write_str(error.message()),
        }
    }
}

impl std::error::Error for SyntaxError {}

/// The targets of one of the [`MANIFESTS`]. `remarks` gets a sentence for each that is left out.
pub(super) fn targets(
    effects: &dyn Effects,
    file: &str,
    text: &str,
    remarks: &mut Vec<String>,
) -> Result<Vec<Target>, SyntaxError> {
    match file {
        "package.json" => node::targets(effects, text, remarks),
        "Cargo.toml" => Ok(fixed_targets(&CARGO_COMMANDS)),
        "go.mod" => Ok(fixed_targets(&GO_COMMANDS)),
        "pyproject.toml" => python::targets(effects, text),
        "pom.xml" => Ok(MAVEN.targets(effects)),
        _ if file.contains(".gradle") => Ok(GRADLE.targets(effects)),
        _ if JUSTFILES.contains(&file) => Ok(just::targets(text, remarks)),
        _ => Ok(make::targets(text)),
    }
}

/// Whether some content of its build file would give this method, so that no person need have written it.
pub(super) fn could_be_generated(found: &Found) -> bool {
    let name = found.name.as_str();
    let command = found.command.as_str();
    match found.file {
        "package.json" => node::could_be_generated(name, command),
        "Cargo.toml" => CARGO_COMMANDS.contains(&(name, command)),
        "go.mod" => GO_COMMANDS.contains(&(name, command)),
        "pyproject.toml" => python::could_be_generated(name, command),
        "pom.xml" => MAVEN.gives(name, command),
        file if file.contains(".gradle") => GRADLE.gives(name, command),
        _ => command.split_once(' ').is_some_and(|(tool, target)| {
            matches!(tool, "make" | "just") && is_named_for(name, target)
        }),
    }
}

fn is_named_for(method: &str, target: &str) -> bool {
    method_name(target).as_deref() == Some(method)
}

fn fixed_targets(commands: &[(&str, &str)]) -> Vec<Target> {
    commands.iter().map(|&(name, command)| Target::new(name, command)).collect()
}

/// Whether a file is in the methods' folder, or in one of those around it, as a workspace's lock file is.
fn is_here_or_above(effects: &dyn Effects, file: &str) -> bool {
    effects.root().ancestors().take(4).any(|folder| effects.exists(&folder.join(file)))
}

/// What a target of make or a recipe of just does.
pub(crate) struct Recipe {
    pub(crate) lines: Vec<String>,
    pub(crate) prerequisites: Vec<String>,
    /// If the recipe takes arguments for its command, what goes before them: `ARGS=` for make, and nothing for just.
    pub(crate) argument_prefix: Option<String>,
    /// Whether it is one line that does the same in a shell of its own, with no variable or setting of the tool.
    pub(crate) is_plain: bool,
}

/// The recipe that `make NAME` or `just NAME` runs.
pub(crate) fn recipe_of(effects: &dyn Effects, command: &str) -> Option<Recipe> {
    let (tool, name) = command.split_once(' ')?;
    let files = if tool == "make" { MAKEFILES } else { JUSTFILES };
    let text = files.iter().find_map(|file| manifest_text(effects, file))?;
    if tool == "make" { make::recipe(&text, name) } else { just::recipe(&text, name) }
}

/// Whether the lines that follow a recipe's heading go on with this one.
fn is_in_body(line: &str) -> bool {
    line.is_empty() || line.starts_with([' ', '\t', '#'])
}

/// The commands among the lines of a body, without the `@` that keeps one from being printed.
fn commands_in<'l>(body: impl Iterator<Item = &'l str>) -> Vec<String> {
    let lines = body.map(|line| line.trim().trim_start_matches('@'));
    let commands =
        lines.filter(|line| !line.is_empty() && (!line.starts_with('#') || line.starts_with("#!")));
    commands.map(String::from).collect()
}
