//! The built-in properties of `project` and `session`.

use crate::effects::Effects;
use crate::project;
use crate::session::Rules;
use crate::value::Value;

pub(crate) const PROPERTIES: [&str; 5] =
    ["project.name", "project.root", "project.config", "session.id", "session.duration"];

/// Returns `None` if the name is no property of `project`.
pub(crate) fn of_project(effects: &dyn Effects, name: &str) -> Option<Value> {
    match name {
        "project.name" => Some(Value::Text(project::name(effects))),
        "project.root" => Some(Value::Text(effects.root().display().to_string())),
        "project.config" => Some(project::config(effects)),
        _ => None,
    }
}

/// `name` is one of the properties of `session`.
pub(crate) fn of_session(effects: &dyn Effects, rules: Rules, name: &str) -> Value {
    if name == "session.id" {
        return Value::Text(rules.id);
    }
    Value::Text(format_duration(effects.now().saturating_sub(rules.began)))
}

fn format_duration(total_seconds: u64) -> String {
    let hours = total_seconds / 3600;
    let minutes = total_seconds / 60 % 60;
    let seconds = total_seconds % 60;

    if hours > 0 {
        format!("{hours}h {minutes}m {seconds}s")
    } else if minutes > 0 {
        format!("{minutes}m {seconds}s")
    } else {
        format!("{seconds}s")
    }
}
