//! Lets a conversation go on when Claude refuses its earlier thinking, because we changed what precedes that.
//!
//! Each request is first sent without the remedy. So what is sent never depends on what this process has seen.

use axum::body::Bytes;
use axum::http::header::{self, HeaderMap, HeaderValue};
use memchr::memmem;
use tersely_rewrite::request::{BINDING_BETA, ClaudeApi, drop_unbound_thinking};
use tokio::sync::OwnedSemaphorePermit;

use super::lanes::Lanes;
use super::upload::decompress;

/// No more of an error is read to learn its cause.
const MAX_ERROR_BYTES: usize = 64 << 10;
const BETA_HEADER: &str = "anthropic-beta";

/// A changed body with thinking blocks, kept until the upstream has accepted it.
pub(super) struct KeptBody {
    body: Bytes,
    api: ClaudeApi,
    _room: OwnedSemaphorePermit,
}

impl KeptBody {
    /// None for a request that can't be refused for this.
    pub(super) async fn keep(
        lanes: &Lanes,
        changed: Option<Bytes>,
        api: Option<ClaudeApi>,
    ) -> Option<Self> {
        let (body, api) = changed.zip(api)?;
        let marks = ["\"signature\"", "\"redacted_thinking\"", "\"redactedContent\""];
        if !marks.iter().any(|mark| memmem::find(&body, mark.as_bytes()).is_some()) {
            return None;
        }
        Some(Self { _room: lanes.room_for_copy(body.len()).await, body, api })
    }

    /// The body to send in its place, for which `headers` are changed too. None if the remedy can't help.
    pub(super) fn with_remedy(&self, headers: &mut HeaderMap) -> Option<String> {
        with_remedy(&self.body, self.api, headers)
    }
}

/// A body that tells the provider to drop earlier thinking, for which `headers` are changed too.
pub(super) fn with_remedy(body: &[u8], api: ClaudeApi, headers: &mut HeaderMap) -> Option<String> {
    let body = drop_unbound_thinking(str::from_utf8(body).ok()?, api)?;
    if api == ClaudeApi::Messages {
        add_beta(headers)?;
    }
    headers.insert(header::CONTENT_LENGTH, body.len().into());
    Some(body)
}

fn add_beta(headers: &mut HeaderMap) -> Option<()> {
    let mut betas = Vec::new();
    for list in headers.get_all(BETA_HEADER) {
        betas.extend(list.to_str().ok()?.split(',').map(str::trim).filter(|beta| !beta.is_empty()));
    }
    if !betas.contains(&BINDING_BETA) {
        betas.push(BINDING_BETA);
    }

    let value = HeaderValue::from_str(&betas.join(",")).ok()?;
    headers.insert(BETA_HEADER, value);
    Some(())
}

/// The first chunks of a reply, which are all of them for any usual error.
pub(super) async fn read_error(reply: &mut reqwest::Response) -> reqwest::Result<Vec<Bytes>> {
    let mut chunks = Vec::new();
    let mut bytes = 0;
    while bytes < MAX_ERROR_BYTES
        && let Some(chunk) = reply.chunk().await?
    {
        bytes += chunk.len();
        chunks.push(chunk);
    }
    Ok(chunks)
}

/// Whether an error is about thinking blocks that don't fit what precedes them. It has no code, only words.
pub(super) fn is_refused(headers: &HeaderMap, chunks: &[Bytes]) -> bool {
    let mut body = chunks.concat();
    if let Some(encoding) = headers.get(header::CONTENT_ENCODING)
        && let Some(plain) = decompress(encoding.as_bytes(), &body, MAX_ERROR_BYTES)
    {
        body = plain;
    }

    let message = String::from_utf8_lossy(&body).to_lowercase();
    let causes = ["signature", "bound", "binding", "prefix"];
    message.contains("thinking") && causes.iter().any(|cause| message.contains(cause))
}
