//! Reads a build file, and the project's name and configuration from one.
//!
//! A build file that can't be read or parsed gives nothing here, and the next one is tried.

use std::path::Path;

use tersely_message::Value as Json;
use tersely_pack::internal::lossy_text;

use crate::effects::Effects;
use crate::value::Value;

/// The text of a build file, with `\n` as its line ending.
pub(crate) fn manifest_text(effects: &dyn Effects, file: &str) -> Option<String> {
    match effects.read(Path::new(file)) {
        Ok(bytes) => Some(lossy_text(&bytes?).replace("\r\n", "\n")),
        Err(error) => {
            tracing::warn!(%error, "passing over a build file");
            None
        }
    }
}

fn parse_manifest<T, E>(
    effects: &dyn Effects,
    file: &str,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Option<T> {
    let Ok(parsed) = parse(&manifest_text(effects, file)?) else {
        // The error is not logged, because it quotes the file.
        tracing::warn!(file, "passing over a build file that doesn't parse");
        return None;
    };
    Some(parsed)
}

/// The value of `project.name`: the name in a build file, or else that of the folder.
pub(crate) fn name(effects: &dyn Effects) -> String {
    let declared = name_in_package_json(effects)
        .or_else(|| name_in_toml(effects, "Cargo.toml", "package"))
        .or_else(|| name_in_toml(effects, "pyproject.toml", "project"));
    if let Some(name) = declared {
        return name;
    }

    match effects.root().file_name() {
        Some(folder) => folder.to_string_lossy().into(),
        None => String::new(),
    }
}

fn name_in_package_json(effects: &dyn Effects) -> Option<String> {
    let package = parse_manifest(effects, "package.json", str::parse::<Json>)?;
    Some(package.get("name")?.as_str()?.into())
}

fn name_in_toml(effects: &dyn Effects, file: &str, table: &str) -> Option<String> {
    let manifest = parse_manifest(effects, file, str::parse::<toml::Table>)?;
    Some(manifest.get(table)?.get("name")?.as_str()?.into())
}

/// The value of `project.config`: all of the first build file, as JSON.
pub(crate) fn config(effects: &dyn Effects) -> Value {
    let package = parse_manifest(effects, "package.json", |text| {
        tersely_pack::minify(text).map(String::from)
    });
    if let Some(json) = package {
        return Value::Json(json);
    }

    for file in ["Cargo.toml", "pyproject.toml"] {
        if let Some(table) = parse_manifest(effects, file, str::parse::<toml::Table>) {
            return Value::json(&table);
        }
    }
    Value::Json("{}".into())
}
