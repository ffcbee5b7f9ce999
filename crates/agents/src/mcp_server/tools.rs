//! The tools' definitions. A host sends them with every request to its model, so each word is paid for often.

use rmcp::model::{Tool, ToolAnnotations};
use serde_json::{Value, json};

use tersely_rewrite::paging::More;

pub(super) const MORE: &str = "more";

fn tool(
    name: &'static str,
    description: &'static str,
    mut schema: Value,
    hints: ToolAnnotations,
) -> Tool {
    schema["type"] = "object".into();
    let schema = schema.as_object_mut().map(std::mem::take).unwrap_or_default();
    Tool::new(name, description, schema).with_annotations(hints)
}

pub(super) fn all() -> Vec<Tool> {
    let (text, number, flag) =
        (json!({"type": "string"}), json!({"type": "integer"}), json!({"type": "boolean"}));
    let about = |description: &str| json!({"type": "string", "description": description});
    let (reads, adds) =
        (|| ToolAnnotations::new().read_only(true), || ToolAnnotations::new().destructive(false));
    let send = json!({"properties": {
        "to": about("names with commas, * for all, or <group> for any one member"),
        "topic": text,
        "text": about("terse, one fact a line"),
        "reply_to": about("a message id; gives to and topic"),
        "status": text,
        "refs": text,
        "thread": text,
        "command": about("an AIL command such as DO, REQ or DONE, to send in place of a note"),
        "fields": {"type": "object", "description": "the command's data, or more header fields"},
    }});
    vec![
        tool(
            "send",
            "Send other agents a note or a command. The header is written for you.",
            send,
            adds(),
        ),
        tool(
            "receive",
            "Take your new mail. To await mail, give wait in seconds; don't poll.",
            json!({"properties": {"wait": {"type": "number"}, "max": number}}),
            adds(),
        ),
        tool(
            "thread",
            "Read a thread, by its name or a message id. With none, your latest mail.",
            json!({"properties": {"thread": text, "last": number, "unanswered": flag}}),
            reads(),
        ),
        tool(
            "agents",
            "List the agents that you can write to.",
            json!({"properties": {}}),
            reads(),
        ),
        tool(
            "terms",
            "Look up A2AL shorthand: terms with commas, or a meaning.",
            json!({"properties": {"query": text}, "required": ["query"]}),
            reads(),
        ),
        tool(
            "read_json",
            "Read a JSON file in fewer tokens. Not for a file that you will edit.",
            json!({"properties": {"path": text}, "required": ["path"]}),
            reads(),
        ),
        tool(
            "run",
            "Run an ACL workflow, like project.build() && test(). ACL.list() shows the methods. It may hand you a task.",
            json!({"properties": {"program": text, "dry_run": flag}, "required": ["program"]}),
            ToolAnnotations::new().destructive(true),
        ),
        tool(
            "resume",
            "Go on with a run once you have done its task.",
            json!({"properties": {"id": text, "ok": flag, "result": text}, "required": ["id", "ok"]}),
            ToolAnnotations::new().destructive(true),
        ),
        tool(MORE, More::DESCRIPTION, More::schema(), reads()),
    ]
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_definitions_are_under_900_tokens() {
        let json = serde_json::to_string(&super::all()).unwrap();
        for name in ["o200k", "cl100k", "llama3", "mistral"] {
            let tokens = name.parse::<tersely_pack::Tokenizer>().unwrap().count(&json).unwrap();
            assert!(tokens < 900, "{tokens} by {name}");
        }
    }
}
