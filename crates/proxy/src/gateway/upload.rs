//! Reads a request's body, and shrinks it if it can.

use std::convert::Infallible;
use std::io::Read;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::http::StatusCode;
use axum::http::header::{self, HeaderMap};
use futures_util::StreamExt;
use tersely_rewrite::{ErrorKind, request};
use tersely_stats::Entry;

use super::lanes::{Lanes, Place, SMALL};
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

/// A request's body for the upstream, and what to record once the upstream has accepted it.
#[derive(Default)]
pub(super) struct Upload {
    pub(super) body: reqwest::Body,
    pub(super) entries: Vec<Entry>,
    /// Held where the entries' texts are as large as a large request.
    pub(super) place: Option<Arc<Place>>,
}

/// Bytes that keep their request's place until they have been sent.
struct Outgoing {
    bytes: Bytes,
    _place: Arc<Place>,
}

impl AsRef<[u8]> for Outgoing {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

/// What isn't understood or doesn't change goes on as it came.
pub(super) async fn shrunk(
    gateway: &Arc<Gateway>,
    headers: &mut HeaderMap,
    body: Body,
) -> Result<Upload, Refusal> {
    let (mut bytes, mut place) = whole(&gateway.lanes, body).await?;
    let plain = plain(&gateway.lanes, &mut place, headers, &bytes).await?;
    // A client that leaves doesn't stop the work, so the work holds the place too.
    let place = Arc::new(place);
    let (own_gateway, own_place) = (gateway.clone(), place.clone());
    let shrinking = tokio::task::spawn_blocking(move || {
        let _place = own_place;
        shrink(&own_gateway, plain)
    });

    let mut entries = Vec::new();
    if let Some(shrunk) = shrinking.await.unwrap_or(Ok(None))? {
        if gateway.recorder.is_some() {
            entries = shrunk.reports.into_iter().map(Entry::of).collect();
        }
        if shrunk.is_changed {
            bytes = shrunk.request.into();
            for name in ["content-encoding", "content-md5", "content-digest"] {
                headers.remove(name);
            }
        }
    }

    let recorded_bytes: usize =
        entries.iter().flat_map(|entry| &entry.before).map(String::len).sum();
    let kept_place = (recorded_bytes > SMALL).then(|| place.clone());
    // As a stream, the body is dropped when it has been sent. Otherwise it stays until the reply begins.
    headers.insert(header::CONTENT_LENGTH, bytes.len().into());
    let chunk = Ok::<_, Infallible>(Bytes::from_owner(Outgoing { bytes, _place: place }));
    let body = reqwest::Body::wrap_stream(futures_util::stream::iter([chunk]));
    Ok(Upload { body, entries, place: kept_place })
}

fn shrink(gateway: &Gateway, plain: Option<Bytes>) -> Result<Option<request::Shrunk>, Refusal> {
    let Some(Ok(text)) = plain.as_deref().map(str::from_utf8) else { return Ok(None) };
    match request::shrink(&gateway.rewriter, text) {
        Ok(shrunk) => Ok(Some(shrunk)),
        Err(error) if error.kind() == ErrorKind::Input => Ok(None),
        // The model would read a result against the wrong base, and answer as if nothing were wrong.
        Err(error) => Err(Refusal(StatusCode::BAD_REQUEST, error.to_string())),
    }
}

async fn whole(lanes: &Lanes, body: Body) -> Result<(Bytes, Place), Refusal> {
    let announced = body.size_hint().lower().min(LARGEST_BODY as u64) as usize;
    let mut place = lanes.enter(announced).await;
    let mut chunks = body.into_data_stream();
    let mut bytes = Vec::with_capacity(announced);

    let stalled = |_| Refusal(StatusCode::REQUEST_TIMEOUT, "the request stopped coming".into());
    let cut_off = |_| Refusal(StatusCode::BAD_REQUEST, "the request is cut off".into());
    while let Some(chunk) =
        tokio::time::timeout(LONGEST_PAUSE, chunks.next()).await.map_err(stalled)?
    {
        bytes.extend_from_slice(&chunk.map_err(cut_off)?);
        if bytes.len() > LARGEST_BODY {
            return Err(too_large());
        }
        lanes.make_room(&mut place, bytes.len()).await;
    }
    Ok((bytes.into(), place))
}

/// The body without its compression, if that can be read.
async fn plain(
    lanes: &Lanes,
    place: &mut Place,
    headers: &HeaderMap,
    bytes: &Bytes,
) -> Result<Option<Bytes>, Refusal> {
    let encoding =
        headers.get(header::CONTENT_ENCODING).map(|name| name.as_bytes().to_ascii_lowercase());
    let Some(encoding) = encoding.filter(|name| name != b"identity") else {
        return Ok(Some(bytes.clone()));
    };

    // Its size is known only afterwards, so a small request that outgrows its lane begins again.
    loop {
        let limit = if place.is_large { LARGEST_BODY } else { SMALL };
        let (encoding, bytes) = (encoding.clone(), bytes.clone());
        let reading = tokio::task::spawn_blocking(move || decompressed(&encoding, &bytes, limit));
        match reading.await.unwrap_or(None) {
            Some(plain) if plain.len() > LARGEST_BODY => return Err(too_large()),
            Some(plain) if plain.len() > limit => lanes.make_room(place, plain.len()).await,
            plain => return Ok(plain.map(Bytes::from)),
        }
    }
}

/// Stops one byte past the limit. None for an encoding that we don't know, and for damage: the upstream judges those.
fn decompressed(encoding: &[u8], mut bytes: &[u8], limit: usize) -> Option<Vec<u8>> {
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
