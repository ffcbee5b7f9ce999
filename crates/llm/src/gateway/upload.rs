//! Reads a request's body, and shrinks it if it can.

use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::StatusCode;
use axum::http::header::{self, HeaderMap};
use futures_util::StreamExt;
use tersely_rewrite::{ErrorKind, request};
use tersely_savings::ledger::Entry;

use super::{Gateway, Refusal};

/// Also once it is decompressed.
const LARGEST_BODY: usize = 128 << 20;
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

fn too_large() -> Refusal {
    Refusal(
        StatusCode::PAYLOAD_TOO_LARGE,
        format!("the request is over the limit of {} MiB", LARGEST_BODY >> 20),
    )
}

/// What isn't understood or doesn't change goes on as it came.
pub(super) async fn shrunk(
    gateway: &Arc<Gateway>,
    headers: &mut HeaderMap,
    body: Body,
) -> Result<(Bytes, Vec<Entry>), Refusal> {
    let (gateway, bytes) = (gateway.clone(), whole(body).await?);
    let encoding =
        headers.get(header::CONTENT_ENCODING).map(|name| name.as_bytes().to_ascii_lowercase());
    let original = bytes.clone();
    let shrinking = tokio::task::spawn_blocking(move || {
        let plain = match encoding {
            Some(encoding) if encoding != b"identity" => {
                decompressed(&encoding, &bytes)?.map(Bytes::from)
            }
            _ => Some(bytes),
        };
        let text = plain.as_deref().and_then(|plain| str::from_utf8(plain).ok());
        match text.map(|text| request::shrink(&gateway.rewriter, text)) {
            Some(Ok(shrunk)) => Ok(Some(shrunk)),
            // The model would read a result against the wrong base, and answer as if nothing were wrong.
            Some(Err(error)) if error.kind() != ErrorKind::Input => {
                Err(Refusal(StatusCode::BAD_REQUEST, error.to_string()))
            }
            _ => Ok(None),
        }
    });
    let Some(shrunk) = shrinking.await.unwrap_or(Ok(None))? else {
        return Ok((original, Vec::new()));
    };
    let entries = shrunk.reports.into_iter().map(Entry::of).collect();
    if !shrunk.is_changed {
        return Ok((original, entries));
    }
    for name in ["content-encoding", "content-length", "content-md5", "content-digest"] {
        headers.remove(name);
    }
    Ok((shrunk.request.into(), entries))
}

async fn whole(body: Body) -> Result<Bytes, Refusal> {
    let (mut chunks, mut bytes) = (body.into_data_stream(), Vec::new());
    let stalled = |_| Refusal(StatusCode::REQUEST_TIMEOUT, "the request stopped coming".into());
    while let Some(chunk) =
        tokio::time::timeout(LONGEST_PAUSE, chunks.next()).await.map_err(stalled)?
    {
        bytes.extend_from_slice(
            &chunk
                .map_err(|_| Refusal(StatusCode::BAD_REQUEST, "the request is cut off".into()))?,
        );
        if bytes.len() > LARGEST_BODY {
            return Err(too_large());
        }
    }
    Ok(bytes.into())
}

/// None for an encoding that we don't know, and for damage: the upstream says what it makes of those.
fn decompressed(encoding: &[u8], mut bytes: &[u8]) -> Result<Option<Vec<u8>>, Refusal> {
    let mut plain = Vec::new();
    while !bytes.is_empty() {
        let room = (LARGEST_BODY + 1 - plain.len()) as u64;
        let read = match encoding {
            b"gzip" | b"x-gzip" => {
                flate2::bufread::GzDecoder::new(&mut bytes).take(room).read_to_end(&mut plain).ok()
            }
            b"zstd" => ruzstd::decoding::StreamingDecoder::new(&mut bytes)
                .ok()
                .and_then(|frame| frame.take(room).read_to_end(&mut plain).ok()),
            _ => None,
        };
        match read {
            None => return Ok(None),
            Some(_) if plain.len() > LARGEST_BODY => return Err(too_large()),
            Some(_) => {}
        }
    }
    Ok(Some(plain))
}
