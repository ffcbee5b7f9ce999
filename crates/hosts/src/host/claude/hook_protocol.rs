//! What Claude Code hands a hook that it runs, and what it expects back.

use std::io::Read;
use std::path::PathBuf;
use std::time::Duration;

use serde::Deserialize;
use serde_json::{Value, json};

/// The exit status with which a hook wakes Claude Code.
pub const WAKE_STATUS: u8 = 2;
/// How long an idle agent can be woken.
pub(crate) const MAX_WATCH: Duration = Duration::from_secs(24 * 3600);
/// An event may hold a tool's whole result.
const MAX_EVENT_BYTES: u64 = 64 << 20;

/// What a hook is told of the moment at which it runs.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Event {
    pub(crate) session_id: String,
    hook_event_name: String,
    /// Only a sub-agent's events have one.
    agent_id: Option<String>,
    cwd: PathBuf,
    /// Other tools give these keys other meanings, so it has no fixed type.
    tool_input: Value,
}

impl Event {
    /// Reads a hook's input. If that is no event it gives a blank one, as mail can still be announced.
    pub fn read(input: impl Read) -> Self {
        let mut bytes = Vec::new();
        if let Err(error) = input.take(MAX_EVENT_BYTES).read_to_end(&mut bytes) {
            tracing::warn!(kind = ?error.kind(), "can't read all of the hook's event");
        }

        match serde_json::from_slice(&bytes) {
            Ok(event) => event,
            Err(error) => {
                tracing::debug!(kind = ?error.classify(), "the hook's input is no event");
                Self::default()
            }
        }
    }

    /// Whether it comes from a sub-agent, to which the mail is not addressed.
    pub fn is_from_subagent(&self) -> bool {
        self.agent_id.is_some()
    }

    /// Whether a tool is about to run.
    pub fn is_before_tool(&self) -> bool {
        self.hook_event_name == "PreToolUse"
    }

    /// The file that the tool is about to change.
    pub(crate) fn edited_file(&self) -> Option<PathBuf> {
        let path =
            ["file_path", "notebook_path"].iter().find_map(|key| self.tool_input[key].as_str())?;
        std::path::absolute(self.cwd.join(path)).ok()
    }

    /// The line of JSON with which a hook stops a tool, and tells the model why.
    pub(crate) fn refusal(&self, reason: &str) -> String {
        let output = json!({
            "hookEventName": self.hook_event_name,
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        });
        json!({"hookSpecificOutput": output}).to_string()
    }

    pub(crate) fn starts_session(&self) -> bool {
        self.hook_event_name == "SessionStart"
    }

    /// The line of JSON with which a hook adds a text to the model's context.
    pub(crate) fn answer(&self, context: &str) -> String {
        let output = json!({"hookEventName": self.hook_event_name, "additionalContext": context});
        json!({"hookSpecificOutput": output}).to_string()
    }
}

/// Makes the session's project the current folder. The agent may have left it since its server began.
pub fn enter_project() {
    if let Some(project) = std::env::var_os("CLAUDE_PROJECT_DIR")
        && let Err(error) = std::env::set_current_dir(project)
    {
        tracing::warn!(%error, "can't enter CLAUDE_PROJECT_DIR, so the current folder is used");
    }
}

/// Whether this is `claude -p`, which waits for its hooks and has no idle time to be woken from.
pub(crate) fn is_headless() -> bool {
    variable_is("CLAUDE_CODE_SESSION_ATTENDED", "0")
        || variable_is("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
}

fn variable_is(name: &str, expected: &str) -> bool {
    std::env::var_os(name).is_some_and(|value| value == expected)
}
