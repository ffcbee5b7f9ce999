//! The headers that repeat parts of a request, from revision 2026-07-28 on.

use std::collections::HashMap;

use base64::Engine;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::Value;
use tersely_pack::internal::pointer_step;

use crate::mcp::json::Json;
use crate::mcp::rpc::Request;

const MARK: &str = "x-mcp-header";

/// The arguments that each tool wants in headers: the header, and a JSON Pointer.
#[derive(Default)]
pub(super) struct Mirrors(HashMap<String, Vec<(HeaderName, String)>>);

impl Mirrors {
    /// Learns from a list of tools, and drops those whose marks break the rules, as a client must.
    pub(super) fn learn(&mut self, tools: &mut Vec<Json>) {
        tools.retain(|tool| {
            let (name, mut mirrors) = (tool.read::<String>("name").unwrap_or_default(), Vec::new());
            let found =
                gather(&tool.read("inputSchema").unwrap_or_default(), Some(""), &mut mirrors);
            if let Err(fault) = found {
                crate::warn(&format!("the tool {name} is left out: its {MARK} {fault}"));
            }
            self.0.insert(name, mirrors);
            found.is_ok()
        });
    }

    pub(super) fn add(&self, request: &Request, headers: &mut HeaderMap) {
        let name = match request.method.as_str() {
            "tools/call" | "prompts/get" => request.param("name"),
            "resources/read" => request.param("uri"),
            _ => request.param("taskId"),
        };
        headers.extend(
            encoded(&request.method).map(|value| (HeaderName::from_static("mcp-method"), value)),
        );
        headers.extend(
            name.and_then(encoded).map(|value| (HeaderName::from_static("mcp-name"), value)),
        );
        let mirrors =
            name.filter(|_| request.method == "tools/call").and_then(|tool| self.0.get(tool));
        for (header, pointer) in mirrors.into_iter().flatten() {
            let value = match request.params["arguments"].pointer(pointer) {
                Some(Value::String(text)) => encoded(text),
                Some(value @ (Value::Number(_) | Value::Bool(_))) => encoded(&value.to_string()),
                _ => None,
            };
            headers.extend(value.map(|value| (header.clone(), value)));
        }
    }
}

/// `pointer` is that of the argument that a schema is for, while only `properties` lead to it.
fn gather(
    schema: &Value,
    pointer: Option<&str>,
    mirrors: &mut Vec<(HeaderName, String)>,
) -> Result<(), &'static str> {
    if let Some(items) = schema.as_array() {
        return items.iter().try_for_each(|item| gather(item, None, mirrors));
    }
    for (keyword, value) in schema.as_object().into_iter().flatten() {
        match keyword.as_str() {
            MARK => {
                let pointer =
                    pointer.filter(|pointer| !pointer.is_empty()).ok_or("is not on a property")?;
                let name = value.as_str().filter(|name| !name.is_empty());
                let header: Option<HeaderName> =
                    name.and_then(|name| format!("mcp-param-{name}").parse().ok());
                let header = header.ok_or("can't name a header")?;
                if !matches!(schema["type"].as_str(), Some("string" | "integer" | "boolean")) {
                    return Err("is not on a string, an integer or a boolean");
                }
                if mirrors.iter().any(|(other, _)| *other == header) {
                    return Err("names a header twice");
                }
                mirrors.push((header, pointer.into()));
            }
            "properties" => {
                for (key, schema) in value.as_object().into_iter().flatten() {
                    let step = pointer_step(key);
                    gather(
                        schema,
                        pointer.map(|pointer| format!("{pointer}/{step}")).as_deref(),
                        mirrors,
                    )?;
                }
            }
            "const" | "default" | "enum" | "examples" => {}
            _ => gather(value, None, mirrors)?,
        }
    }
    Ok(())
}

/// A text stays text in a header: what isn't plain ASCII goes as Base64.
fn encoded(text: &str) -> Option<HeaderValue> {
    let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    match is_plain {
        true => text.parse().ok(),
        false => {
            format!("=?base64?{}?=", base64::prelude::BASE64_STANDARD.encode(text)).parse().ok()
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_a_header_cannot_hold_goes_as_base64() {
        for (text, value) in [
            ("us west", "us west"),
            (" a", "=?base64?IGE=?="),
            ("a\r\nX: b", "=?base64?YQ0KWDogYg==?="),
            ("é", "=?base64?w6k=?="),
            ("=?base64?a?=", "=?base64?PT9iYXNlNjQ/YT89?="),
        ] {
            assert_eq!(encoded(text).unwrap(), value);
        }
    }

    #[test]
    fn a_mark_counts_only_on_a_plain_property() {
        let found = |properties: Value| {
            let mut mirrors = Vec::new();
            gather(&json!({"properties": properties}), Some(""), &mut mirrors).map(|()| mirrors)
        };
        let marked = |kind, name| json!({"type": kind, MARK: name});
        let nested = found(json!({"a": {"properties": {"b": marked("integer", "Zone")}}})).unwrap();
        assert_eq!(nested, [(HeaderName::from_static("mcp-param-zone"), "/a/b".to_owned())]);
        for wrong in [
            json!({"a": marked("number", "A")}),
            json!({"a": marked("string", "A B")}),
            json!({"a": marked("string", "")}),
            json!({"a": marked("string", "A"), "b": marked("string", "a")}),
            json!({"a": {"items": marked("string", "A")}}),
        ] {
            assert!(found(wrong.clone()).is_err(), "{wrong}");
        }
    }
}
