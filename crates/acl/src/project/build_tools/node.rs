//! Reads the scripts of package.json, and those of a workspace's packages.

use std::collections::BTreeSet;
use std::path::Path;

use granit_parser::{Event, Parser};
use serde_json::Value as Json;

use super::{SyntaxError, Target, is_named_for};
use crate::effects::Effects;
use crate::project::discover::method_name;
use crate::project::manifest_text;

/// With more scripts, a method for each script of each package would crowd the instruction file.
const MAX_PACKAGE_METHODS: usize = 40;
/// A package manager runs these by itself, when it installs or publishes a package.
const LIFECYCLE_SCRIPTS: [&str; 6] =
    ["preinstall", "postinstall", "prepack", "postpack", "prepare", "prepublishOnly"];

/// A lock file, and the package manager that writes it.
const NODE_MANAGERS: [(&str, &str); 5] = [
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
    ("bun.lock", "bun"),
    ("bun.lockb", "bun"),
    ("package-lock.json", "npm"),
];

/// A package of a workspace.
struct Member {
    folder: String,
    scripts: Vec<String>,
}

pub(super) fn targets(
    effects: &dyn Effects,
    text: &str,
    remarks: &mut Vec<String>,
) -> Result<Vec<Target>, SyntaxError> {
    let package: Json = serde_json::from_str(text).map_err(SyntaxError::Json)?;
    let manager = node_manager(effects, &package);

    let mut targets = Vec::new();
    for script in scripts_of(&package) {
        targets.push(Target::new(&script, format!("{manager} run {script}")));
    }

    // Of two targets with one name the first counts, so the root's own script goes before these.
    let members = members(effects, &package);
    let is_classic_yarn = manager == "yarn" && !effects.exists(Path::new(".yarnrc.yml"));
    for script in BTreeSet::from_iter(members.iter().flat_map(|member| &member.scripts)) {
        // `yarn workspaces run` of Yarn 1 fails at a package that lacks the script.
        let manager = if is_classic_yarn { "npm" } else { manager };
        targets.push(Target::new(script, in_all_packages(manager, script)));
    }

    let count: usize = members.iter().map(|member| member.scripts.len()).sum();
    if count > MAX_PACKAGE_METHODS {
        remarks.push(format!(
            "the packages have {count} scripts, too many for a method each; ACL.init() in a package's folder writes its own"
        ));
        return Ok(targets);
    }
    for Member { folder, scripts } in &members {
        for script in scripts {
            targets.push(Target::new(&scoped(folder, script), in_package(manager, folder, script)));
        }
    }
    Ok(targets)
}

fn in_all_packages(manager: &str, script: &str) -> String {
    match manager {
        "npm" => format!("npm --workspaces --if-present run {script}"),
        "pnpm" => format!("pnpm -r run {script}"),
        "yarn" => format!("yarn workspaces foreach -At run {script}"),
        _ => format!("bun --filter '*' run {script}"),
    }
}

fn in_package(manager: &str, folder: &str, script: &str) -> String {
    format!("cd ./{folder} && {manager} run {script}")
}

/// `web:build` for the script `build` of `packages/web`.
fn scoped(folder: &str, script: &str) -> String {
    format!("{}:{script}", folder.rsplit('/').next().unwrap_or(folder))
}

pub(super) fn could_be_generated(name: &str, command: &str) -> bool {
    let Some((_, script)) = command.rsplit_once(' ') else { return false };
    let folder = command.strip_prefix("cd ./").and_then(|rest| rest.split(' ').next());

    let mut managers = NODE_MANAGERS.iter().map(|(_, manager)| manager);
    if let Some(folder) = folder {
        return is_named_for(name, &scoped(folder, script))
            && managers.any(|manager| command == in_package(manager, folder, script));
    }
    is_named_for(name, script)
        && managers.any(|manager| {
            command == format!("{manager} run {script}")
                || command == in_all_packages(manager, script)
        })
}

/// The code of the script that a command such as `npm run test` runs. In a workspace, it may be a package's.
pub(crate) fn node_script(effects: &dyn Effects, command: &str) -> Option<String> {
    let name = command.split_whitespace().last()?;
    let root = read_package(effects, ".")?;
    if let Some(code) = root["scripts"][name].as_str() {
        return Some(code.into());
    }

    let member = members(effects, &root)
        .into_iter()
        .find(|member| member.scripts.iter().any(|s| s == name))?;
    Some(read_package(effects, &member.folder)?["scripts"][name].as_str()?.into())
}

fn read_package(effects: &dyn Effects, folder: &str) -> Option<Json> {
    serde_json::from_str(&manifest_text(effects, &format!("{folder}/package.json"))?).ok()
}

fn scripts_of(package: &Json) -> Vec<String> {
    let Some(scripts) = package["scripts"].as_object() else { return Vec::new() };
    let mut names: Vec<_> =
        scripts.keys().filter(|name| !is_hook(name, package)).cloned().collect();
    names.sort();
    names
}

fn members(effects: &dyn Effects, package: &Json) -> Vec<Member> {
    let mut manifests = BTreeSet::new();
    for glob in workspace_globs(effects, package) {
        let folders = glob.trim_start_matches('!').trim_start_matches("./").trim_end_matches('/');
        for manifest in effects.find_files(&format!("/{folders}/package.json")) {
            if glob.starts_with('!') {
                manifests.remove(&manifest);
            } else {
                manifests.insert(manifest);
            }
        }
    }

    let mut members = Vec::new();
    for folder in manifests.iter().filter_map(|path| path.strip_suffix("/package.json")) {
        // The folder becomes part of a command, so it must be as plain as a script's name.
        if method_name(folder).is_some()
            && let Some(package) = read_package(effects, folder)
        {
            let mut scripts = scripts_of(&package);
            scripts.retain(|script| !LIFECYCLE_SCRIPTS.contains(&script.as_str()));
            members.push(Member { folder: folder.into(), scripts });
        }
    }
    members
}

fn workspace_globs(effects: &dyn Effects, package: &Json) -> Vec<String> {
    if let Some(yaml) = manifest_text(effects, "pnpm-workspace.yaml") {
        return pnpm_globs(&yaml);
    }

    let workspaces = &package["workspaces"];
    let Some(globs) = workspaces.as_array().or(workspaces["packages"].as_array()) else {
        return Vec::new();
    };
    globs.iter().filter_map(Json::as_str).map(String::from).collect()
}

/// The items of the list `packages`. What follows a syntax error is not read.
fn pnpm_globs(yaml: &str) -> Vec<String> {
    let events = Parser::new_from_str(yaml).map_while(Result::ok).map(|(event, _)| event);
    let events = events
        .skip_while(|event| !matches!(event, Event::Scalar { value, .. } if value == "packages"));

    let mut globs = Vec::new();
    for event in events.skip(1) {
        match event {
            Event::Scalar { value, .. } => globs.push(value.into_owned()),
            Event::SequenceEnd { .. } => break,
            _ => {}
        }
    }
    globs
}

/// npm runs `prebuild` and `postbuild` by itself, around `build`.
fn is_hook(name: &str, package: &Json) -> bool {
    let script = name.strip_prefix("pre").or_else(|| name.strip_prefix("post"));
    script.is_some_and(|script| !package["scripts"][script].is_null())
}

fn node_manager(effects: &dyn Effects, package: &Json) -> &'static str {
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
