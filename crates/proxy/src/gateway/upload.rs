//! Reads a request's body, and shrinks it if it can.

use std::convert::Infallible;
use std::io::Read;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::body::{Body, Bytes, HttpBody};
use axum::http::header::{self, HeaderMap};
use futures_util::StreamExt;
use tersely_rewrite::ErrorKind;
use tersely_rewrite::request::Turn;
use tersely_stats::SentResult;

use super::Gateway;
use super::accounts::Results;
use super::headers::remove_body_descriptions;
use super::lanes::{Lanes, MAX_SMALL_BYTES, Permit};
use super::refusal::Refusal;
use crate::log_failed_task;

/// The limit on a body, both as it comes and once it is decompressed.
pub(super) const MAX_BODY_BYTES: usize = 128 << 20;
/// How long a client may pause between two chunks of its body.
const MAX_PAUSE: Duration = Duration::from_secs(120);

/// A request's body for the upstream, and what we have learned of it.
pub(super) struct Upload {
    pub(super) body: reqwest::Body,
    /// None if it is not a request that the rewriter knows.
    pub(super) results: Option<Results>,
    /// The body's bytes, if they are not the client's.
    pub(super) changed: Option<Bytes>,
}

/// Bytes that keep their request's permit until they have been sent.
struct Outgoing {
    bytes: Bytes,
    _permit: Arc<Permit>,
}

impl AsRef<[u8]> for Outgoing {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// A body that is relayed as it comes, unread.
pub(super) fn streamed(body: Body) -> reqwest::Body {
    if body.is_end_stream() {
        return reqwest::Body::default();
    }
    reqwest::Body::wrap_stream(body.into_data_stream())
}

impl Upload {
    /// A body with its tool results rewritten. One that isn't understood or doesn't change is sent as it came.
    pub(super) async fn read(
        gateway: &Arc<Gateway>,
        lanes: &Lanes,
        headers: &mut HeaderMap,
        body: Body,
    ) -> Result<Self, Refusal> {
        let (bytes, mut permit) = read_body(lanes, body).await?;
        let decoded = decode_body(lanes, &mut permit, headers, &bytes).await?;
        let permit = Arc::new(permit);

        let mut results = None;
        let mut changed = None;
        if let Some(decoded) = decoded
            && let Some(turn) = shrink_on_thread(gateway.clone(), permit.clone(), decoded).await?
        {
            gateway.accounts.count_soon(turn.notes[turn.remembered..].to_vec(), permit.clone());
            results = Some(Results { all: turn.notes, answered: turn.answered });
            changed = turn.request.filter(|_| !gateway.is_measure_only).map(Bytes::from);
        }

        if changed.is_some() {
            remove_body_descriptions(headers);
        }
        let bytes = changed.clone().unwrap_or(bytes);
        headers.insert(header::CONTENT_LENGTH, bytes.len().into());

        // As a stream, the body is dropped when it has been sent. Otherwise it stays until the reply begins.
        let chunk = Ok::<_, Infallible>(Bytes::from_owner(Outgoing { bytes, _permit: permit }));
        let body = reqwest::Body::wrap_stream(futures_util::stream::iter([chunk]));
        Ok(Self { body, results, changed })
    }
}

async fn shrink_on_thread(
    gateway: Arc<Gateway>,
    permit: Arc<Permit>,
    body: Bytes,
) -> Result<Option<Turn<SentResult>>, Refusal> {
    let shrinking = tokio::task::spawn_blocking(move || {
        // A client that leaves doesn't stop this thread, so the thread holds the permit too.
        let _permit = permit;
        shrink(&gateway, &body)
    });

    match shrinking.await {
        Ok(turn) => turn,
        Err(error) => {
            log_failed_task("shrinking a request", &error);
            Ok(None)
        }
    }
}

/// None if the body is not a request that the rewriter knows.
fn shrink(gateway: &Gateway, body: &[u8]) -> Result<Option<Turn<SentResult>>, Refusal> {
    let started = Instant::now();
    let Ok(text) = simdutf8::basic::from_utf8(body) else {
        tracing::debug!("a body is not UTF-8, and is sent as it came");
        return Ok(None);
    };

    match gateway.cache.shrink(text) {
        Ok(turn) => {
            tracing::debug!(
                results = turn.notes.len(),
                turn.remembered,
                turn.skipped_bytes,
                "shrank a request"
            );
            gateway.metrics.count_shrinking(
                started.elapsed(),
                turn.remembered,
                turn.notes.len() - turn.remembered,
            );
            Ok(Some(turn))
        }
        Err(error) if error.kind() == ErrorKind::Input || gateway.is_measure_only => {
            tracing::debug!("a body is not a known request, and is sent as it came");
            Ok(None)
        }
        // The model would read a result against the wrong base, and answer as if nothing were wrong.
        Err(error) => Err(Refusal::BrokenHistory(error)),
    }
}

/// Waits for room in a lane, and then reads the whole body.
async fn read_body(lanes: &Lanes, body: Body) -> Result<(Bytes, Permit), Refusal> {
    let announced = body.size_hint().lower().min(MAX_BODY_BYTES as u64) as usize;
    let mut permit = lanes.enter(announced).await;
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::with_capacity(announced);

    loop {
        match tokio::time::timeout(MAX_PAUSE, chunks.next()).await {
            Ok(Some(Ok(chunk))) => bytes.extend_from_slice(&chunk),
            Ok(Some(Err(_))) => return Err(Refusal::CutOff),
            Ok(None) => return Ok((bytes.into(), permit)),
            Err(_) => return Err(Refusal::Stalled),
        }
        if bytes.len() > MAX_BODY_BYTES {
            return Err(Refusal::TooLarge);
        }
        lanes.make_room(&mut permit, bytes.len()).await;
    }
}

/// The body without its compression. None if that can't be undone, which is for the upstream to judge.
async fn decode_body(
    lanes: &Lanes,
    permit: &mut Permit,
    headers: &HeaderMap,
    bytes: &Bytes,
) -> Result<Option<Bytes>, Refusal> {
    let encoding =
        headers.get(header::CONTENT_ENCODING).map(|name| name.as_bytes().to_ascii_lowercase());
    let Some(encoding) = encoding.filter(|name| name != b"identity") else {
        return Ok(Some(bytes.clone()));
    };

    // The size is known only afterwards, so a small request that outgrows its lane begins again.
    loop {
        let limit = if permit.is_large { MAX_BODY_BYTES } else { MAX_SMALL_BYTES };
        let encoding = encoding.clone();
        let bytes = bytes.clone();

        match tokio::task::spawn_blocking(move || decompress(&encoding, &bytes, limit)).await {
            Ok(Some(plain)) if plain.len() > MAX_BODY_BYTES => return Err(Refusal::TooLarge),
            Ok(Some(plain)) if plain.len() > limit => lanes.make_room(permit, plain.len()).await,
            Ok(Some(plain)) => return Ok(Some(plain.into())),
            Ok(None) => {
                tracing::debug!("a body can't be decompressed, and is sent as it came");
                return Ok(None);
            }
            Err(error) => {
                log_failed_task("decompressing a request", &error);
                return Ok(None);
            }
        }
    }
}

/// Stops one byte past the limit. None if the encoding is unknown or the bytes are damaged.
pub(super) fn decompress(encoding: &[u8], mut bytes: &[u8], limit: usize) -> Option<Vec<u8>> {
    let mut plain = Vec::new();
    while !bytes.is_empty() && plain.len() <= limit {
        let frame: Box<dyn Read> = match encoding {
            b"gzip" | b"x-gzip" => Box::new(flate2::bufread::GzDecoder::new(&mut bytes)),
            b"zstd" => Box::new(ruzstd::decoding::StreamingDecoder::new(&mut bytes).ok()?),
            _ => return None,
        };
        let room = (limit + 1 - plain.len()) as u64;
        frame.take(room).read_to_end(&mut plain).ok()?;
    }
    Some(plain)
}
