//! The steps of one request: check, shrink, send, relay and count.

use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::{Request, State};
use axum::http::header::{self, HeaderMap};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, TryStreamExt};
use tersely_stats::EventKind;
use tersely_system::http;

use super::accounts::Origin;
use super::meter::Meter;
use super::paths::{self, Endpoint};
use super::refusal::Refusal;
use super::upload::{self, Upload};
use super::upstreams::Destination;
use super::{Gateway, headers, thinking};

/// One request on its way.
struct Exchange<'g> {
    gateway: &'g Arc<Gateway>,
    destination: Destination<'g>,
    method: Method,
    headers: HeaderMap,
    origin: Origin,
}

/// The upstream's reply, of which we may have read the start.
struct Reply {
    head: Vec<Bytes>,
    rest: reqwest::Response,
}

pub(super) async fn handle(State(gateway): State<Arc<Gateway>>, request: Request) -> Response {
    let (mut request, body) = request.into_parts();
    let mut origin = Origin {
        server: String::new(),
        team: headers::take_team(&mut request.headers),
        route: paths::route(&request.method, request.uri.path()),
    };

    let response = match forward(&gateway, request, body, &mut origin).await {
        Ok(response) => response,
        Err(refusal) => {
            gateway.fail(
                &origin,
                refusal.name(),
                &format!("{} {refusal}", refusal.status().as_u16()),
            );
            refusal.into_response()
        }
    };
    gateway.metrics.count_request(&origin, response.status());
    response
}

async fn forward(
    gateway: &Arc<Gateway>,
    request: Parts,
    body: Body,
    origin: &mut Origin,
) -> Result<Response, Refusal> {
    gateway.guard.check(&request.headers)?;
    if asks_for_upgrade(&request) {
        return Err(Refusal::Upgrade);
    }
    let destination = gateway.upstreams.destination(&request)?;
    origin.server = destination.host().into();

    let endpoint = Endpoint::of(&request.method, request.uri.path());
    let headers = headers::without_hop_by_hop(request.headers);
    let is_signed = headers::is_signed(&headers);
    let exchange =
        Exchange { gateway, destination, method: request.method, headers, origin: origin.clone() };

    match endpoint {
        None => exchange.pass(body, EventKind::UnknownPath).await,
        Some(_) if is_signed => exchange.pass(body, EventKind::Signed).await,
        Some(endpoint) => exchange.shrink(body, endpoint).await,
    }
}

fn asks_for_upgrade(request: &Parts) -> bool {
    request.method == Method::CONNECT
        || headers::starts_with(&request.headers, header::UPGRADE, "websocket")
}

impl Exchange<'_> {
    /// Relays a request unread.
    async fn pass(self, body: Body, reason: EventKind) -> Result<Response, Refusal> {
        tracing::debug!(reason = reason.name(), "passing a request on");
        let rest = self.send(upload::streamed(body)).await?;
        self.gateway.accounts.note(&self.origin, reason);
        Ok(self.relay(Reply { head: Vec::new(), rest }, None))
    }

    async fn shrink(mut self, body: Body, endpoint: Endpoint) -> Result<Response, Refusal> {
        let gateway = self.gateway;
        let lanes = self.destination.lanes;
        let Upload { body, results, changed } =
            Upload::read(gateway, lanes, &mut self.headers, body).await?;
        headers::accept_only_readable_encodings(&mut self.headers);
        let copy = thinking::KeptBody::keep(lanes, changed, endpoint.claude_api).await;

        let mut reply = Reply { head: Vec::new(), rest: self.send(body).await? };
        if results.is_none() {
            gateway.accounts.note(&self.origin, EventKind::UnknownBody);
        }

        if let Some(copy) = copy.filter(|_| reply.rest.status() == StatusCode::BAD_REQUEST)
            && let Some(rest) = self.retry_without_thinking(&copy, &mut reply).await?
        {
            if endpoint.is_billed && rest.status().is_success() {
                gateway.accounts.note(&self.origin, EventKind::ThinkingDropped);
            }
            reply = Reply { head: Vec::new(), rest };
        }

        let mut meter = None;
        if endpoint.is_billed && reply.rest.status().is_success() {
            let bill = gateway.accounts.open(self.origin.clone(), endpoint.model, results);
            meter = Some(Meter::new(bill, reply.rest.headers()));
        }
        Ok(self.relay(reply, meter))
    }

    /// The reply to take in place of a refusal, if that was about thinking and the remedy was accepted.
    async fn retry_without_thinking(
        &mut self,
        copy: &thinking::KeptBody,
        refusal: &mut Reply,
    ) -> Result<Option<reqwest::Response>, Refusal> {
        refusal.head = thinking::read_error(&mut refusal.rest)
            .await
            .map_err(|error| self.unreachable(error))?;
        if !thinking::is_refused(refusal.rest.headers(), &refusal.head) {
            return Ok(None);
        }
        let Some(body) = copy.with_remedy(&mut self.headers) else { return Ok(None) };

        tracing::debug!("the provider refused earlier thinking, so it is told to drop that");
        let reply = self.send(body.into()).await?;
        // A provider may not know the remedy. Then the client needs the first error, to recover in its own way.
        Ok(Some(reply).filter(|reply| reply.status() != StatusCode::BAD_REQUEST))
    }

    async fn send(&self, body: reqwest::Body) -> Result<reqwest::Response, Refusal> {
        let Destination { client, url, .. } = &self.destination;
        let request =
            client.request(self.method.clone(), url.clone()).headers(self.headers.clone());

        let reply = request.body(body).send().await.map_err(|error| self.unreachable(error))?;
        tracing::debug!(status = reply.status().as_u16(), "the upstream answered");
        Ok(reply)
    }

    fn unreachable(&self, error: reqwest::Error) -> Refusal {
        Refusal::Unreachable(http::failure(&self.destination.url, error))
    }

    /// Gives the client the reply's bytes as they come.
    fn relay(self, Reply { head, rest }: Reply, mut meter: Option<Meter>) -> Response {
        let gateway = self.gateway.clone();
        let origin = self.origin;
        let status = rest.status();
        let headers = headers::without_hop_by_hop(rest.headers().clone());
        if status.is_client_error() || status.is_server_error() {
            gateway.fail(&origin, "upstream-error", &format!("the upstream answered {status}"));
        }

        // An error breaks the client's connection too, or the client would take the reply for whole.
        let chunks = rest.bytes_stream().map_err(move |error| {
            let cause =
                if error.is_timeout() { "the reply stalled" } else { "the reply broke off" };
            gateway.fail(&origin, "broken-reply", cause);
            error.without_url()
        });
        let metered =
            futures_util::stream::iter(head).map(Ok).chain(chunks).inspect_ok(move |chunk| {
                if let Some(meter) = &mut meter {
                    meter.feed(chunk);
                }
            });
        (status, headers, Body::from_stream(metered)).into_response()
    }
}

impl Gateway {
    fn fail(&self, origin: &Origin, kind: &'static str, cause: &str) {
        self.metrics.count_failure(origin, kind);

        let mut line = origin.route.clone();
        if !origin.server.is_empty() {
            line += &format!(" to {}", origin.server);
        }
        if !origin.team.is_empty() {
            line += &format!(" for {:.80}", origin.team);
        }
        (self.log_failure)(&tersely_pack::internal::printable(&format!("{line}: {cause}")));
    }
}
