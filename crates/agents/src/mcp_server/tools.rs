//! The tools' definitions. A host sends them with every request to its model, so each word is paid for often.

use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Value, json};
use tersely_rewrite::paging::More;

pub(super) const MORE: &str = "more";
pub(super) const READ_JSON: &str = "read_json";

pub(super) fn all() -> Vec<Tool> {
    let text = json!({"type": "string"});
    let texts = json!({"type": "array", "items": text});
    let number = json!({"type": "integer"});
    let flag = json!({"type": "boolean"});

    vec![
        tool(
            "send",
            "Send other agents a note or a command. The header is written for you.",
            send_schema(),
            additive(),
        ),
        tool(
            "receive",
            "Take your new mail. To await mail, give wait in seconds; don't poll.",
            json!({"properties": {"wait": {"type": "number"}, "max": number}}),
            additive(),
        ),
        tool(
            "thread",
            "Read a thread, by its name or a message id. With none, your latest mail.",
            json!({"properties": {"thread": text, "last": number, "unanswered": flag}}),
            read_only(),
        ),
        tool(
            "agents",
            "List the agents, and what each is on.",
            json!({"properties": {}}),
            read_only(),
        ),
        tool(
            "profile",
            "Set your role, groups or what you are doing.",
            json!({"properties": {"role": text, "join": text, "leave": text, "doing": text}}),
            additive(),
        ),
        tool("tasks", "List the open tasks.", json!({"properties": {}}), read_only()),
        tool(
            "reserve",
            "Reserve paths or globs before you edit them. With none, list all.",
            json!({"properties": {"paths": texts, "minutes": number, "reason": text}}),
            additive(),
        ),
        tool(
            "release",
            "End your reservations; with no paths, all.",
            json!({"properties": {"paths": texts}}),
            additive(),
        ),
        tool(
            "terms",
            "Look up A2AL shorthand: terms with commas, or a meaning.",
            json!({"properties": {"query": text}, "required": ["query"]}),
            read_only(),
        ),
        tool(
            READ_JSON,
            "Read a JSON file in fewer tokens. Not for a file that you will edit.",
            json!({"properties": {"path": text}, "required": ["path"]}),
            read_only(),
        ),
        tool(
            "run",
            "Run an ACL workflow, like project.build() && test(). ACL.list() shows the methods. It may hand you a task.",
            json!({"properties": {"program": text, "dry_run": flag}, "required": ["program"]}),
            destructive(),
        ),
        tool(
            "resume",
            "Go on with a run once you have done its task.",
            json!({"properties": {"id": text, "ok": flag, "result": text}, "required": ["id", "ok"]}),
            destructive(),
        ),
        tool(MORE, More::DESCRIPTION, More::schema(), read_only()),
    ]
}

fn send_schema() -> Value {
    let text = json!({"type": "string"});
    json!({"properties": {
        "to": described_text("names with commas, human, * for all, or <group> for any one member"),
        "topic": text,
        "text": described_text("terse, one fact a line"),
        "reply_to": described_text("a message id; gives to and topic"),
        "status": text,
        "refs": text,
        "thread": text,
        "command": described_text("an AIL command such as DO, REQ or DONE, to send in place of a note"),
        "fields": {"type": "object", "description": "the command's data, or more header fields"},
    }})
}

fn described_text(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

fn tool(
    name: &'static str,
    description: &'static str,
    schema: Value,
    annotations: ToolAnnotations,
) -> Tool {
    let Value::Object(mut schema) = schema else {
        unreachable!("each schema is written as an object")
    };
    schema.insert("type".into(), "object".into());
    Tool::new(name, description, schema).with_annotations(annotations)
}

fn read_only() -> ToolAnnotations {
    ToolAnnotations::new().read_only(true)
}

/// Codex asks before it calls a tool that may reach an open world, and `codex exec` can't ask.
fn additive() -> ToolAnnotations {
    ToolAnnotations::new().destructive(false).open_world(false)
}

fn destructive() -> ToolAnnotations {
    ToolAnnotations::new().destructive(true)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_definitions_are_under_1100_tokens() {
        let json = serde_json::to_string(&super::all()).unwrap();
        for name in ["o200k", "cl100k", "llama3", "mistral"] {
            let tokens = name.parse::<tersely_pack::Tokenizer>().unwrap().count(&json).unwrap();
            assert!(tokens < 1100, "{tokens} by {name}");
        }
    }
}
