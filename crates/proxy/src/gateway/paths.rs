//! What a request's method and path say of it.

use axum::http::Method;
use percent_encoding::percent_decode_str;
use tersely_rewrite::request::ClaudeApi;

/// The endings of the paths that take a conversation, each with the way in which it may call Claude.
const CONVERSATION_PATHS: [(&str, Option<ClaudeApi>); 15] = [
    ("/chat/completions", None),
    ("/responses", None),
    ("/responses/compact", None),
    ("/responses/input_tokens", None),
    ("/messages", Some(ClaudeApi::Messages)),
    ("/messages/count_tokens", Some(ClaudeApi::Messages)),
    (":generateContent", None),
    (":streamGenerateContent", None),
    (":countTokens", None),
    (":rawPredict", Some(ClaudeApi::Messages)),
    (":streamRawPredict", Some(ClaudeApi::Messages)),
    ("/converse", Some(ClaudeApi::BedrockConverse)),
    ("/converse-stream", Some(ClaudeApi::BedrockConverse)),
    ("/invoke", Some(ClaudeApi::BedrockInvoke)),
    ("/invoke-with-response-stream", Some(ClaudeApi::BedrockInvoke)),
];
const COUNTING_PATHS: [&str; 3] = ["_tokens", ":countTokens", "/count-tokens:rawPredict"];
const MAX_SHOWN_SEGMENTS: usize = 12;
const MAX_WORD_BYTES: usize = 28;

/// A request that may hold tool results.
pub(super) struct Endpoint {
    /// False if it only counts tokens, which costs nothing and so saves nothing.
    pub(super) is_billed: bool,
    pub(super) claude_api: Option<ClaudeApi>,
    /// Gemini, Vertex and Bedrock name it in the path.
    pub(super) model: Option<String>,
}

impl Endpoint {
    pub(super) fn of(method: &Method, path: &str) -> Option<Self> {
        if method != Method::POST {
            return None;
        }
        let decoded = percent_decode_str(path).decode_utf8_lossy();
        let ending = decoded.trim_end_matches('/');
        let (_, claude_api) = CONVERSATION_PATHS.iter().find(|(end, _)| ending.ends_with(end))?;

        let is_billed = !COUNTING_PATHS.iter().any(|end| ending.ends_with(end));
        Some(Self { is_billed, claude_api: *claude_api, model: model_in(ending) })
    }
}

fn model_in(path: &str) -> Option<String> {
    if let Some((_, rest)) = path.rsplit_once("/models/") {
        return Some(rest.rsplit_once(':')?.0.into());
    }

    // Of an ARN, only the last part names the model. The rest has the account's number.
    let (model, _) = path.split_once("/model/")?.1.rsplit_once('/')?;
    Some(model.rsplit('/').next()?.into())
}

/// A method and a path for logs and counts, with `*` for each part that may be an id or a key.
pub(super) fn route(method: &Method, path: &str) -> String {
    let mut route = format!("{:.16} ", method.as_str());
    for segment in path.split('/').skip(1).take(MAX_SHOWN_SEGMENTS) {
        let parts: Vec<_> =
            segment.splitn(2, ':').map(|part| if is_word(part) { part } else { "*" }).collect();
        route.push('/');
        route += &parts.join(":");
    }
    route
}

/// Whether a part is like `chat`, `count_tokens`, `generateContent` or `v1beta`.
fn is_word(part: &str) -> bool {
    let digits = part.bytes().filter(u8::is_ascii_digit).count();
    let capitals = part.bytes().filter(u8::is_ascii_uppercase).count();
    let is_version = part.starts_with('v') && digits <= 2 && capitals == 0 && part.len() <= 10;

    part.len() <= MAX_WORD_BYTES
        && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        && (is_version || (digits == 0 && capitals <= 3))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_route_has_no_id_and_no_key() {
        for (path, shown) in [
            ("/v1/files/file-6F2ksmvXxt4VdoqmHRw6kL/content", "GET /v1/files/*/content"),
            ("/v1beta/models/gemini-2.5-pro:embedContent", "GET /v1beta/models/*:embedContent"),
            ("/sk-aBcDeFgHiJ/v1/models", "GET /*/v1/models"),
        ] {
            assert_eq!(route(&Method::GET, path), shown);
        }
    }

    #[test]
    fn some_providers_name_the_model_in_the_path() {
        for (path, model) in [
            (
                "/v1/projects/p/locations/l/publishers/google/models/gemini-2.5-pro:generateContent",
                "gemini-2.5-pro",
            ),
            ("/model/us.anthropic.claude-v1%3A0/converse", "us.anthropic.claude-v1:0"),
            (
                "/model/arn%3Aaws%3Abedrock%3Aus-east-1%3A1%3Ainference-profile%2Fus.nova/invoke",
                "us.nova",
            ),
        ] {
            assert_eq!(Endpoint::of(&Method::POST, path).unwrap().model.unwrap(), model);
        }
    }
}
