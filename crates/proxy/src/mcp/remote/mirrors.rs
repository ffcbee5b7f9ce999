//! The headers that repeat parts of a request, from revision 2026-07-28 on.

use std::collections::HashMap;
use std::fmt;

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

/// How an `x-mcp-header` in a tool's schema breaks the rules.
#[derive(Debug)]
enum BadMark {
    NotOnProperty,
    InvalidName,
    WrongType,
    Duplicate,
}

impl fmt::Display for BadMark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::NotOnProperty => "is not on a property",
            Self::InvalidName => "can't name a header",
            Self::WrongType => "is not on a string, an integer or a boolean",
            Self::Duplicate => "names a header twice",
        })
    }
}

impl Mirrors {
    /// Learns from a list of tools, and drops those whose marks break the rules, as a client must.
    pub(super) fn learn(&mut self, tools: &mut Vec<Json>) {
        tools.retain(|tool| {
            let name: String = tool.read("name").unwrap_or_default();
            let schema = tool.read("inputSchema").unwrap_or(Value::Null);

            let mut mirrors = Vec::new();
            let found = gather(&schema, Some(""), &mut mirrors);
            if let Err(fault) = &found {
                crate::tell_user(&format!("the tool {name} is left out: its {MARK} {fault}"));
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
        append(headers, HeaderName::from_static("mcp-method"), &request.method);
        let Some(name) = name else { return };
        append(headers, HeaderName::from_static("mcp-name"), name);

        if request.method == "tools/call"
            && let Some(mirrors) = self.0.get(name)
        {
            for (header, pointer) in mirrors {
                match request.params["arguments"].pointer(pointer) {
                    Some(Value::String(text)) => append(headers, header.clone(), text),
                    Some(value @ (Value::Number(_) | Value::Bool(_))) => {
                        append(headers, header.clone(), &value.to_string());
                    }
                    _ => {}
                }
            }
        }
    }
}

/// Finds the marks in a schema. `pointer` is that of its argument, or None if more than `properties` led to it.
fn gather(
    schema: &Value,
    pointer: Option<&str>,
    mirrors: &mut Vec<(HeaderName, String)>,
) -> Result<(), BadMark> {
    if let Some(items) = schema.as_array() {
        for item in items {
            gather(item, None, mirrors)?;
        }
    }
    let Some(keywords) = schema.as_object() else { return Ok(()) };

    for (keyword, value) in keywords {
        match keyword.as_str() {
            MARK => {
                let pointer =
                    pointer.filter(|pointer| !pointer.is_empty()).ok_or(BadMark::NotOnProperty)?;
                let header = marked_header(schema)?;
                if mirrors.iter().any(|(other, _)| *other == header) {
                    return Err(BadMark::Duplicate);
                }
                mirrors.push((header, pointer.into()));
            }
            "properties" => {
                for (key, property) in value.as_object().into_iter().flatten() {
                    let inner = pointer.map(|pointer| format!("{pointer}/{}", pointer_step(key)));
                    gather(property, inner.as_deref(), mirrors)?;
                }
            }
            // These hold data and not schemas, so a key in them is no mark.
            "const" | "default" | "enum" | "examples" => {}
            _ => gather(value, None, mirrors)?,
        }
    }
    Ok(())
}

/// The header that a property's mark names.
fn marked_header(property: &Value) -> Result<HeaderName, BadMark> {
    let name =
        property[MARK].as_str().filter(|name| !name.is_empty()).ok_or(BadMark::InvalidName)?;
    let header = format!("mcp-param-{name}").parse().map_err(|_| BadMark::InvalidName)?;

    match property["type"].as_str() {
        Some("string" | "integer" | "boolean") => Ok(header),
        _ => Err(BadMark::WrongType),
    }
}

fn append(headers: &mut HeaderMap, name: HeaderName, text: &str) {
    if let Some(value) = encoded(text) {
        headers.append(name, value);
    }
}

/// A text as a header's value. Anything but plain ASCII is sent as Base64.
fn encoded(text: &str) -> Option<HeaderValue> {
    let is_plain = text.bytes().all(|byte| (b' '..=b'~').contains(&byte))
        && text.trim() == text
        && !(text.starts_with("=?base64?") && text.ends_with("?="));
    if is_plain {
        return text.parse().ok();
    }
    format!("=?base64?{}?=", base64::prelude::BASE64_STANDARD.encode(text)).parse().ok()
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
