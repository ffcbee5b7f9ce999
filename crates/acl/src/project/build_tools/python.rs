//! Reads pyproject.toml: its scripts, the tools that the project uses, and how it starts them.

use std::path::Path;

use toml::{Table, Value};

use super::{SyntaxError, Target, is_here_or_above, is_named_for};
use crate::effects::Effects;
use crate::project::discover::method_name;
use crate::project::manifest_text;

/// A tool, a method that it gives, and the command. A project that has black formats with that.
const TOOLS: [(&str, &str, &str); 5] = [
    ("pytest", "test", "pytest"),
    ("ruff", "lint", "ruff check"),
    ("black", "format", "black ."),
    ("ruff", "format", "ruff format"),
    ("mypy", "typecheck", "mypy"),
];

/// The files that show how a project without a lock file runs its tools.
const FILES_WITH_COMMANDS: [&str; 6] =
    ["justfile", "Justfile", "Makefile", "CONTRIBUTING.md", "AGENTS.md", "README.md"];

struct Project<'e> {
    effects: &'e dyn Effects,
    manifest: Value,
    /// uv, poetry or pdm.
    manager: Option<&'static str>,
}

/// Where pyproject.toml asks for a tool.
enum Declared {
    /// The package manager installs it unasked.
    ByDefault,
    Group(String),
    Extra(String),
}

pub(super) fn targets(effects: &dyn Effects, text: &str) -> Result<Vec<Target>, SyntaxError> {
    let manifest = Value::Table(text.parse().map_err(SyntaxError::Toml)?);
    let mut project = Project { effects, manifest, manager: None };
    project.manager = project.find_manager();

    let mut targets = Vec::new();
    for path in ["project.scripts", "tool.poetry.scripts", "tool.pdm.scripts"] {
        let names = project.table(path).into_iter().flat_map(Table::keys);
        for name in names.filter(|name| !name.starts_with('_')) {
            targets.push(Target::new(name, project.prefix(&Declared::ByDefault) + name));
        }
    }

    for (tool, name, command) in TOOLS {
        if let Some(prefix) = project.prefix_of_tool(tool) {
            let paths = if tool == "mypy" { project.mypy_paths() } else { String::new() };
            targets.push(Target::new(name, format!("{prefix}{command}{paths}")));
        }
    }
    Ok(targets)
}

impl Project<'_> {
    fn get(&self, path: &str) -> Option<&Value> {
        path.split('.').try_fold(&self.manifest, |value, key| value.get(key))
    }

    fn table(&self, path: &str) -> Option<&Table> {
        self.get(path)?.as_table()
    }

    fn has_file(&self, path: &str) -> bool {
        self.effects.exists(Path::new(path))
    }

    fn find_manager(&self) -> Option<&'static str> {
        for manager in ["uv", "poetry", "pdm"] {
            if is_here_or_above(self.effects, &format!("{manager}.lock"))
                || self.get(&format!("tool.{manager}")).is_some()
            {
                return Some(manager);
            }
        }

        // Many libraries commit no lock file.
        let builds_with_uv = self.get("build-system.build-backend") == Some(&"uv_build".into());
        let mut texts =
            FILES_WITH_COMMANDS.iter().filter_map(|file| manifest_text(self.effects, file));
        let runs_uv = texts.any(|text| text.contains("uv run ") || text.contains("uv sync"));
        if builds_with_uv || runs_uv { Some("uv") } else { None }
    }

    /// What goes before a tool's command. Returns `None` if the project doesn't use the tool.
    fn prefix_of_tool(&self, tool: &str) -> Option<String> {
        if let Some(declared) = self.declaration_of(tool) {
            return Some(self.prefix(&declared));
        }

        let settings = [format!("{tool}.ini"), format!("{tool}.toml"), format!(".{tool}.toml")];
        let has_tests = ["tests", "test", "conftest.py"].iter().any(|path| self.has_file(path));
        let is_used = self.get(&format!("tool.{tool}")).is_some()
            || settings.iter().any(|file| self.has_file(file))
            || (tool == "pytest" && has_tests);
        if !is_used {
            return None;
        }

        // A project that runs a tool only through pre-commit doesn't install it.
        match self.manager {
            Some("uv") => Some(format!("uv run --with {tool} ")),
            Some("poetry") if tool != "pytest" => None,
            _ => Some(self.prefix(&Declared::ByDefault)),
        }
    }

    fn prefix(&self, declared: &Declared) -> String {
        match (self.manager, declared) {
            (None, _) => String::new(),
            (Some("uv"), Declared::Group(name)) => format!("uv run --group {name} "),
            (Some("uv"), Declared::Extra(name)) => format!("uv run --extra {name} "),
            (Some(manager), _) => format!("{manager} run "),
        }
    }

    fn declaration_of(&self, tool: &str) -> Option<Declared> {
        let lists = ["project.dependencies", "tool.uv.dev-dependencies"];
        if lists.iter().filter_map(|path| self.get(path)).any(|list| requires(list, tool)) {
            return Some(Declared::ByDefault);
        }

        let groups = self.lists_with(tool, "dependency-groups");
        if groups.iter().any(|group| self.is_default_group(group)) {
            return Some(Declared::ByDefault);
        }
        if let Some(group) = groups.first() {
            return Some(Declared::Group((*group).into()));
        }
        if let Some(extra) = self.lists_with(tool, "project.optional-dependencies").first() {
            return Some(Declared::Extra((*extra).into()));
        }

        let poetry_groups = self.table("tool.poetry.group").into_iter().flat_map(Table::values);
        let mut poetry = poetry_groups
            .filter_map(|group| group.get("dependencies"))
            .chain(self.get("tool.poetry.dev-dependencies"));
        if poetry.any(|table| table.get(tool).is_some()) { Some(Declared::ByDefault) } else { None }
    }

    /// The names of the lists in a table that have a tool. A name that can't stand in a command is left out.
    fn lists_with(&self, tool: &str, table: &str) -> Vec<&str> {
        let lists = self.table(table).into_iter().flatten();
        let matching =
            lists.filter(|(name, list)| requires(list, tool) && method_name(name).is_some());
        matching.map(|(name, _)| name.as_str()).collect()
    }

    fn is_default_group(&self, group: &str) -> bool {
        match self.get("tool.uv.default-groups") {
            Some(Value::Array(groups)) => groups.contains(&group.into()),
            Some(all) => all.as_str() == Some("all"),
            None => group == "dev",
        }
    }

    /// What mypy is to check, after a space. A path would override the files that its settings name.
    fn mypy_paths(&self) -> String {
        let keys = ["files", "packages", "modules"];
        let is_in_manifest = keys.iter().any(|key| self.get(&format!("tool.mypy.{key}")).is_some());
        let files = ["mypy.ini", ".mypy.ini", "setup.cfg"];
        let mut texts = files.iter().filter_map(|file| manifest_text(self.effects, file));
        if is_in_manifest || texts.any(|text| has_mypy_setting(&text, &keys)) {
            return String::new();
        }

        // `.` would take in docs, examples and build folders too.
        let name =
            self.get("project.name").or(self.get("tool.poetry.name")).and_then(Value::as_str);
        let package = name.and_then(method_name).map(|name| name.to_lowercase().replace('-', "_"));
        let mut folders = ["src".to_owned()].into_iter().chain(package);
        format!(" {}", folders.find(|folder| self.has_file(folder)).unwrap_or(".".into()))
    }
}

/// Whether a list of requirements, such as `["black>=24"]`, has a package.
fn requires(list: &Value, package: &str) -> bool {
    let mut requirements = list.as_array().into_iter().flatten().filter_map(Value::as_str);
    requirements.any(|requirement| {
        requirement.split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)).next()
            == Some(package)
    })
}

fn has_mypy_setting(ini: &str, keys: &[&str]) -> bool {
    let section = ini.lines().skip_while(|line| line.trim() != "[mypy]").skip(1);
    let mut lines = section.take_while(|line| !line.starts_with('['));
    lines.any(|line| line.split_once('=').is_some_and(|(key, _)| keys.contains(&key.trim())))
}

pub(super) fn could_be_generated(name: &str, command: &str) -> bool {
    let words: Vec<_> = command.split(' ').collect();
    let bare = match words[..] {
        ["uv", "run", "--with" | "--group" | "--extra", _, ..] => &words[4..],
        ["uv" | "poetry" | "pdm", "run", ..] => &words[2..],
        _ => &words[..],
    };

    match bare {
        [script] if is_named_for(name, script) => true,
        ["mypy", path] => name == "typecheck" && !path.starts_with('-'),
        _ => TOOLS.iter().any(|&(_, method, run)| method == name && run == bare.join(" ")),
    }
}
