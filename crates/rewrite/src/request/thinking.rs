//! Claude binds each thinking block to all that precedes it, and refuses a request in which that has changed.
//! Its remedy is a setting that drops such blocks.

use serde_json::{Value, json};

use super::Editor;
use super::object::Object;

/// The beta that the remedy needs.
pub const BINDING_BETA: &str = "thinking-binding-controls-2026-08-01";

/// The ways to call Claude. They differ in where settings and betas go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ClaudeApi {
    /// Anthropic's own, and Vertex. The caller must name [`BINDING_BETA`] in the header `anthropic-beta`.
    Messages,
    /// Bedrock's `InvokeModel`.
    BedrockInvoke,
    /// Bedrock's Converse.
    BedrockConverse,
}

/// The request with the remedy. None if it has that already, or has settings of an unknown shape.
pub fn drop_unbound_thinking(request: &str, api: ClaudeApi) -> Option<String> {
    match api {
        ClaudeApi::Messages => with_member(request, "thinking", add_remedy),
        ClaudeApi::BedrockInvoke => {
            let request = with_member(request, "thinking", add_remedy)?;
            with_member(&request, "anthropic_beta", add_beta)
        }
        ClaudeApi::BedrockConverse => {
            with_member(request, "additionalModelRequestFields", |fields| {
                add_remedy(member(fields, "thinking")?)?;
                add_beta(member(fields, "anthropic_beta")?)
            })
        }
    }
}

fn add_remedy(thinking: &mut Value) -> Option<()> {
    // Models that bind their thinking also think when a request says nothing of it.
    if thinking.is_null() {
        *thinking = json!({"type": "adaptive"});
    }

    let behavior = member(member(thinking, "block_binding")?, "prefix_mismatch_behavior")?;
    if behavior == "drop_block" {
        return None;
    }
    *behavior = "drop_block".into();
    Some(())
}

fn add_beta(betas: &mut Value) -> Option<()> {
    if betas.is_null() {
        *betas = json!([]);
    }

    let betas = betas.as_array_mut()?;
    if !betas.iter().any(|beta| beta == BINDING_BETA) {
        betas.push(BINDING_BETA.into());
    }
    Some(())
}

/// A member of an object. Null becomes an object, and a missing member becomes null.
fn member<'v>(object: &'v mut Value, key: &str) -> Option<&'v mut Value> {
    if object.is_null() {
        *object = json!({});
    }
    Some(object.as_object_mut()?.entry(key).or_insert(Value::Null))
}

/// Changes or adds one member of a request, and leaves every other byte.
fn with_member(
    text: &str,
    key: &str,
    change: impl FnOnce(&mut Value) -> Option<()>,
) -> Option<String> {
    let request = Object::of(text)?;
    let quoted_key = format!("\"{key}\"");
    let old = request.members().filter(|(name, _)| *name == quoted_key).last();

    let mut value = match old {
        Some((_, json)) => serde_json::from_str(json).ok()?,
        None => Value::Null,
    };
    change(&mut value)?;

    let mut editor = Editor::of(text);
    if let Some((_, json)) = old {
        editor.replace(json, &value.to_string());
    } else {
        let after_brace = &request.spelled[1..1];
        editor.replace(after_brace, &format!("{quoted_key}:{value},"));
    }
    Some(editor.finish())
}
