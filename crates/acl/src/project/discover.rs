//! Finds a project's methods in its build files. It only reads them.

use std::path::Path;

use tersely_message::Value as Json;

use crate::effects::Effects;
use crate::syntax::is_name_char;

pub(crate) const MANIFESTS: [&str; 10] = [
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

const MANAGERS: [(&str, &str); 5] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("package-lock.json", "npm"),
];
const PYTHON_MANAGERS: [(&str, &str); 3] =
    [("uv.lock", "uv run "), ("poetry.lock", "poetry run "), ("pdm.lock", "pdm run ")];

const CARGO: [(&str, &str); 5] = [
    ("build", "cargo build"),
    ("check", "cargo check"),
    ("test", "cargo test"),
    ("lint", "cargo clippy"),
    ("format", "cargo fmt"),
];
const GO: [(&str, &str); 4] = [
    ("build", "go build ./..."),
    ("test", "go test ./..."),
    ("lint", "go vet ./..."),
    ("format", "go fmt ./..."),
];
const PYTHON_TOOLS: [(&str, &str, &str); 5] = [
    ("pytest", "test", "pytest"),
    ("ruff", "lint", "ruff check"),
    ("ruff", "format", "ruff format"),
    ("black", "format", "black ."),
    ("mypy", "typecheck", "mypy ."),
];

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Found {
    pub(crate) name: String,
    pub(crate) command: String,
    pub(crate) file: &'static str,
}

impl Found {
    pub(crate) fn as_function(&self) -> String {
        let Self { name, command, file } = self;
        format!(
            "fn project.{name}(): void {{\n  description: \"From {file}\"\n  action: exec(\"{command}\")\n}}"
        )
    }

    pub(super) fn as_member(&self) -> String {
        format!("{}: exec(\"{}\")  # from {}", self.name, self.command, self.file)
    }

    /// Whether some state of its file would give this, so that no person need have written it.
    pub(super) fn is_generated(&self) -> bool {
        let (tool, target) = self.command.rsplit_once(' ').unwrap_or(("", &self.command));
        let is_named = method_name(target).as_deref() == Some(&self.name);
        let python = PYTHON_MANAGERS
            .iter()
            .find_map(|manager| self.command.strip_prefix(manager.1))
            .unwrap_or(&self.command);
        match self.file {
            "package.json" => {
                is_named && MANAGERS.iter().any(|manager| tool == format!("{} run", manager.1))
            }
            "Cargo.toml" => CARGO.contains(&(&self.name, &self.command)),
            "go.mod" => GO.contains(&(&self.name, &self.command)),
            "pyproject.toml" => {
                (is_named && python == target)
                    || PYTHON_TOOLS.iter().any(|tool| (tool.1, tool.2) == (&self.name, python))
            }
            _ => is_named && matches!(tool, "make" | "just"),
        }
    }
}

/// None for a target that a shell or the tool would read as more than a name.
fn method_name(target: &str) -> Option<String> {
    let is_safe = target.starts_with(is_name_char)
        && target.chars().all(|c| is_name_char(c) || "-:./@+".contains(c));
    let parts =
        target.split(['.', '/', '@', '+']).flat_map(|part| part.split_inclusive(['-', ':']));
    let name =
        parts.filter(|part| part.starts_with(is_name_char)).fold(String::new(), |name, part| {
            match name.ends_with(is_name_char) {
                true => format!("{name}-{part}"),
                false => name + part,
            }
        });
    let name = name.trim_end_matches(['-', ':']);
    let is_free =
        !matches!(name, "note" | "name" | "root" | "config" | "then" | "catch" | "finally");
    is_safe.then(|| if is_free { name.into() } else { format!("{name}-script") })
}

pub(crate) fn manifest_text(effects: &dyn Effects, file: &str) -> Option<String> {
    Some(super::lossy_text(&effects.read(Path::new(file)).ok()??).replace("\r\n", "\n"))
}

pub(crate) fn name_of(effects: &dyn Effects) -> String {
    let in_toml = |file, table| {
        Some(
            manifest_text(effects, file)?
                .parse::<toml::Table>()
                .ok()?
                .get(table)?
                .get("name")?
                .as_str()?
                .to_owned(),
        )
    };
    let in_package = || {
        Some(
            manifest_text(effects, "package.json")?
                .parse::<Json>()
                .ok()?
                .get("name")?
                .as_str()?
                .to_owned(),
        )
    };
    let name = in_package()
        .or_else(|| in_toml("Cargo.toml", "package"))
        .or_else(|| in_toml("pyproject.toml", "project"));
    name.unwrap_or_else(|| effects.root().file_name().unwrap_or_default().to_string_lossy().into())
}

/// The methods, and what was left out and why. Of two with one name, that of the earlier file counts.
pub(crate) fn discover(effects: &dyn Effects) -> (Vec<Found>, Vec<String>) {
    let (mut found, mut remarks) = (Vec::<Found>::new(), Vec::new());
    for file in MANIFESTS {
        let Some(text) = manifest_text(effects, file) else { continue };
        let fixed = |table: &[(&str, &str)]| {
            table.iter().map(|&(name, command)| (name.into(), command.into())).collect()
        };
        let by = |tool: &str, targets: Vec<String>| {
            targets.into_iter().map(|target| (target.clone(), format!("{tool} {target}"))).collect()
        };
        let methods: Result<Vec<(String, String)>, String> = match file {
            "package.json" => scripts(effects, &text)
                .map(|(manager, scripts)| by(&format!("{manager} run"), scripts)),
            "Cargo.toml" => Ok(fixed(&CARGO)),
            "go.mod" => Ok(fixed(&GO)),
            "pyproject.toml" => python(effects, &text),
            "justfile" | "Justfile" | ".justfile" => Ok(by("just", recipes(&text, &mut remarks))),
            _ => Ok(by("make", targets(&text))),
        };
        for (target, command) in methods
            .inspect_err(|error| remarks.push(format!("can't read {file}: {error}")))
            .unwrap_or_default()
        {
            match method_name(&target) {
                Some(name) if found.iter().all(|earlier| earlier.name != name) => {
                    found.push(Found { name, command, file });
                }
                Some(_) => {}
                None => remarks.push(format!(
                    "{} of {file} is left out, as it is no plain name",
                    crate::problem::shown(&target)
                )),
            }
        }
    }
    (found, remarks)
}

fn scripts(effects: &dyn Effects, text: &str) -> Result<(&'static str, Vec<String>), String> {
    let package: serde_json::Value =
        serde_json::from_str(text).map_err(|error| error.to_string())?;
    let declared = package["packageManager"]
        .as_str()
        .and_then(|spec| MANAGERS.iter().find(|manager| spec.split('@').next() == Some(manager.1)));
    // A package of a workspace has its lock file further up.
    let locked =
        || {
            effects.root().ancestors().take(4).find_map(|dir| {
                MANAGERS.iter().find(|manager| effects.exists(&dir.join(manager.0)))
            })
        };
    let mut names: Vec<_> = package["scripts"]
        .as_object()
        .into_iter()
        .flat_map(|scripts| scripts.keys().cloned())
        .collect();
    let is_hook = |name: &str| {
        ["pre", "post"].iter().any(|start| {
            name.strip_prefix(start).is_some_and(|own| !package["scripts"][own].is_null())
        })
    };
    names.retain(|name| !is_hook(name));
    names.sort();
    Ok((declared.or_else(locked).map_or("npm", |manager| manager.1), names))
}

fn targets(makefile: &str) -> Vec<String> {
    let (joined, mut is_macro) = (makefile.replace("\\\n", " "), false);
    let lines = joined.lines().filter(|line| {
        is_macro = (is_macro || line.starts_with("define ")) && !line.starts_with("endef");
        !is_macro && !line.starts_with(['\t', '#'])
    });
    let rules: Vec<_> = lines
        .filter_map(|line| line.split_once(':'))
        .filter(|(head, rest)| {
            !head.contains(['=', '$', '(', '#']) && !rest.trim_start_matches(':').starts_with('=')
        })
        .collect();
    let phony: Vec<_> = rules
        .iter()
        .filter(|rule| rule.0.trim() == ".PHONY")
        .flat_map(|rule| rule.1.split_whitespace())
        .collect();
    let names = rules.iter().flat_map(|rule| rule.0.split_whitespace());
    names
        .filter(|name| phony.contains(name) || !name.contains(['.', '/', '%', '\\', '&']))
        .map(String::from)
        .collect()
}

fn recipes(justfile: &str, remarks: &mut Vec<String>) -> Vec<String> {
    let (mut names, mut is_private) = (Vec::new(), false);
    for line in
        justfile.lines().filter(|line| !line.starts_with([' ', '\t', '#']) && !line.is_empty())
    {
        let was_private = std::mem::take(&mut is_private);
        is_private = line.starts_with('[') && (was_private || line.contains("private"));
        let Some((head, _)) = line
            .split_once(':')
            .filter(|(_, rest)| !rest.starts_with('=') && !line.starts_with('['))
        else {
            continue;
        };
        let mut words = head.trim_start_matches('@').split_whitespace();
        match (
            words.next().filter(|name| {
                !name.starts_with('_') && !was_private && !matches!(*name, "import" | "mod" | "set")
            }),
            words.next(),
        ) {
            (Some(name), Some(first)) if !first.contains('=') && !first.starts_with('*') => {
                remarks.push(format!(
                    "the recipe `{name}` is left out, as just would run its arguments as code"
                ));
            }
            (name, _) => names.extend(name.map(String::from)),
        }
    }
    names
}

fn python(effects: &dyn Effects, text: &str) -> Result<Vec<(String, String)>, String> {
    let project: toml::Table =
        text.parse().map_err(|error: toml::de::Error| error.message().to_owned())?;
    let tool = |name: &str| project.get("tool").and_then(|tools| tools.get(name));
    let is_used = |manager: &&(&str, &str)| {
        effects.exists(Path::new(manager.0)) || tool(manager.0.trim_end_matches(".lock")).is_some()
    };
    let prefix = PYTHON_MANAGERS.iter().find(is_used).map_or("", |manager| manager.1);
    let has = |name: &str| {
        text.contains(name)
            || (name == "pytest"
                && ["tests", "test", "conftest.py"]
                    .iter()
                    .any(|own| effects.exists(Path::new(own))))
    };
    let tools = PYTHON_TOOLS
        .iter()
        .filter(|tool| has(tool.0))
        .map(|tool| (tool.1.to_owned(), tool.2.to_owned()));
    let tables = [project.get("project"), tool("poetry"), tool("pdm")]
        .into_iter()
        .flatten()
        .filter_map(|table| table.get("scripts")?.as_table());
    let scripts = tables
        .flat_map(|scripts| scripts.keys())
        .filter(|name| !name.starts_with('_'))
        .map(|name| (name.clone(), name.clone()));
    Ok(scripts.chain(tools).map(|(name, command)| (name, format!("{prefix}{command}"))).collect())
}
