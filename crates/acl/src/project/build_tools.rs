//! What each build tool can run: npm and its kin, make, just, Cargo, Python's tools and Go.

use std::fmt;
use std::path::Path;

use super::discover::{Found, method_name};
use crate::effects::Effects;

pub(super) const MANIFESTS: [&str; 10] = [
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
];

/// A lock file, and the package manager that writes it.
const NODE_MANAGERS: [(&str, &str); 5] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("package-lock.json", "npm"),
];

/// A package manager, and what it puts before a command.
const PYTHON_MANAGERS: [(&str, &str); 3] =
    [("uv", "uv run "), ("poetry", "poetry run "), ("pdm", "pdm run ")];

/// A tool, a method that it gives, and the command.
const PYTHON_TOOLS: [(&str, &str, &str); 5] = [
    ("pytest", "test", "pytest"),
    ("ruff", "lint", "ruff check"),
    ("ruff", "format", "ruff format"),
    ("black", "format", "black ."),
    ("mypy", "typecheck", "mypy ."),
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

/// A script, a make target or a recipe, under the name that its build file gives it.
pub(super) struct Target {
    pub(super) name: String,
    pub(super) command: String,
}

impl Target {
    fn new(name: &str, command: impl Into<String>) -> Self {
        Self { name: name.into(), command: command.into() }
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
        "package.json" => node_scripts(effects, text),
        "Cargo.toml" => Ok(fixed_targets(&CARGO_COMMANDS)),
        "go.mod" => Ok(fixed_targets(&GO_COMMANDS)),
        "pyproject.toml" => python_targets(effects, text),
        "justfile" | "Justfile" | ".justfile" => Ok(just_recipes(text, remarks)),
        _ => Ok(make_targets(text)),
    }
}

/// Whether some content of its build file would give this method, so that no person need have written it.
pub(super) fn could_be_generated(found: &Found) -> bool {
    let name = found.name.as_str();
    let command = found.command.as_str();
    let (tool, target) = command.rsplit_once(' ').unwrap_or(("", command));
    let is_named_for_target = method_name(target).as_deref() == Some(name);

    match found.file {
        "package.json" => {
            is_named_for_target
                && NODE_MANAGERS
                    .iter()
                    .any(|&(_, manager)| tool.strip_suffix(" run") == Some(manager))
        }
        "Cargo.toml" => CARGO_COMMANDS.contains(&(name, command)),
        "go.mod" => GO_COMMANDS.contains(&(name, command)),
        "pyproject.toml" => {
            let bare = without_python_manager(command);
            (is_named_for_target && bare == target)
                || PYTHON_TOOLS.iter().any(|&(_, method, run)| method == name && run == bare)
        }
        _ => is_named_for_target && matches!(tool, "make" | "just"),
    }
}

fn fixed_targets(commands: &[(&str, &str)]) -> Vec<Target> {
    commands.iter().map(|&(name, command)| Target::new(name, command)).collect()
}

fn node_scripts(effects: &dyn Effects, text: &str) -> Result<Vec<Target>, SyntaxError> {
    let package: serde_json::Value = serde_json::from_str(text).map_err(SyntaxError::Json)?;
    let Some(scripts) = package["scripts"].as_object() else { return Ok(Vec::new()) };

    let mut names: Vec<_> = scripts.keys().filter(|name| !is_hook(name, &package)).collect();
    names.sort();

    let manager = node_manager(effects, &package);
    Ok(names.into_iter().map(|name| Target::new(name, format!("{manager} run {name}"))).collect())
}

/// npm runs `prebuild` and `postbuild` by itself, around `build`.
fn is_hook(name: &str, package: &serde_json::Value) -> bool {
    let script = name.strip_prefix("pre").or_else(|| name.strip_prefix("post"));
    script.is_some_and(|script| !package["scripts"][script].is_null())
}

fn node_manager(effects: &dyn Effects, package: &serde_json::Value) -> &'static str {
    if let Some(spec) = package["packageManager"].as_str() {
        let declared = spec.split_once('@').map_or(spec, |(name, _version)| name);
        if let Some((_, manager)) = NODE_MANAGERS.iter().find(|(_, manager)| *manager == declared) {
            return manager;
        }
    }

    // A package of a workspace has its lock file further up.
    for folder in effects.root().ancestors().take(4) {
        for (lock_file, manager) in NODE_MANAGERS {
            if effects.exists(&folder.join(lock_file)) {
                return manager;
            }
        }
    }
    "npm"
}

fn make_targets(makefile: &str) -> Vec<Target> {
    let joined = makefile.replace("\\\n", " ");
    let mut names = Vec::new();
    let mut phony = Vec::new();
    let mut is_in_macro = false;
    for line in joined.lines() {
        if line.starts_with("define ") {
            is_in_macro = true;
        } else if line.starts_with("endef") {
            is_in_macro = false;
        }
        if is_in_macro || line.starts_with(['\t', '#']) {
            continue;
        }

        // An assignment may have a colon too, as in `a = b:c` and `a := b`.
        let Some((head, rest)) = line.split_once(':') else { continue };
        if head.contains(['=', '$', '(', '#']) || rest.trim_start_matches(':').starts_with('=') {
            continue;
        }
        names.extend(head.split_whitespace());
        if head.trim() == ".PHONY" {
            phony.extend(rest.split_whitespace());
        }
    }

    // A target that looks like a file or a pattern is no task, unless it is declared phony.
    names.retain(|name| phony.contains(name) || !name.contains(['.', '/', '%', '\\', '&']));
    names.into_iter().map(|name| Target::new(name, format!("make {name}"))).collect()
}

fn just_recipes(justfile: &str, remarks: &mut Vec<String>) -> Vec<Target> {
    let mut recipes = Vec::new();
    let mut is_next_private = false;
    for line in justfile.lines() {
        if line.is_empty() || line.starts_with([' ', '\t', '#']) {
            continue;
        }
        // Attributes, such as `[private]`, stand on the lines before their recipe.
        if line.starts_with('[') {
            is_next_private |= line.contains("private");
            continue;
        }
        let is_private = std::mem::take(&mut is_next_private);

        let Some((head, rest)) = line.split_once(':') else { continue };
        let mut words = head.trim_start_matches('@').split_whitespace();
        let Some(name) = words.next() else { continue };
        let is_recipe = !rest.starts_with('=') && !matches!(name, "import" | "mod" | "set");
        if !is_recipe || is_private || name.starts_with('_') {
            continue;
        }

        let needs_argument =
            words.next().is_some_and(|first| !first.contains('=') && !first.starts_with('*'));
        if needs_argument {
            remarks.push(format!(
                "the recipe `{name}` is left out, as just would run its arguments as code"
            ));
        } else {
            recipes.push(Target::new(name, format!("just {name}")));
        }
    }
    recipes
}

fn python_targets(effects: &dyn Effects, text: &str) -> Result<Vec<Target>, SyntaxError> {
    let manifest: toml::Table = text.parse().map_err(SyntaxError::Toml)?;
    let prefix = python_prefix(effects, &manifest);

    let mut targets = Vec::new();
    let tables =
        [manifest.get("project"), tool_table(&manifest, "poetry"), tool_table(&manifest, "pdm")];
    for table in tables.into_iter().flatten() {
        let Some(toml::Value::Table(scripts)) = table.get("scripts") else { continue };
        for name in scripts.keys().filter(|name| !name.starts_with('_')) {
            targets.push(Target::new(name, format!("{prefix}{name}")));
        }
    }

    for (tool, name, command) in PYTHON_TOOLS {
        if text.contains(tool) || (tool == "pytest" && has_python_tests(effects)) {
            targets.push(Target::new(name, format!("{prefix}{command}")));
        }
    }
    Ok(targets)
}

fn tool_table<'t>(manifest: &'t toml::Table, tool: &str) -> Option<&'t toml::Value> {
    manifest.get("tool")?.get(tool)
}

fn python_prefix(effects: &dyn Effects, manifest: &toml::Table) -> &'static str {
    for (manager, prefix) in PYTHON_MANAGERS {
        let lock_file = format!("{manager}.lock");
        if effects.exists(Path::new(&lock_file)) || tool_table(manifest, manager).is_some() {
            return prefix;
        }
    }
    ""
}

fn without_python_manager(command: &str) -> &str {
    PYTHON_MANAGERS.iter().find_map(|(_, prefix)| command.strip_prefix(prefix)).unwrap_or(command)
}

fn has_python_tests(effects: &dyn Effects) -> bool {
    ["tests", "test", "conftest.py"].iter().any(|path| effects.exists(Path::new(path)))
}
