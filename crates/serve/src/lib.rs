//! The bus over HTTP and A2A, and the page where people watch it.
//!
//! It is not for other programs: any release may change it.

pub mod a2a;
mod access;
mod connections;
mod events;
mod inbox;
mod messages;
mod page;
mod refusal;
mod request;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::State;
use axum::http::{HeaderValue, Method, StatusCode, Uri, header};
use axum::response::Response;
use axum::routing::{get, post};
use serde_json::json;
use tersely_bus::Bus;
use tersely_bus::internal::{Index, tokens};
use tersely_message::a2al::Vocabulary;
use tersely_pack::Tokenizer;
use tokio::net::TcpListener;
use tokio::sync::watch;

use access::Access;
use refusal::{Refusal, Result, json, typed};

/// How a server is set up.
pub struct Options {
    /// The bus.
    pub bus: Bus,
    /// The file of savings that the page draws.
    pub ledger: PathBuf,
    /// The terms that the page explains.
    pub vocabulary: Vocabulary,
    /// What counts and packs.
    pub tokenizer: Tokenizer,
    /// Where clients reach it, if that isn't the host that they name.
    pub public_url: Option<String>,
    /// The agent whose card is also at the root.
    pub root_card: Option<String>,
    /// The most bytes of a request's body.
    pub max_body: usize,
    /// The most requests of an agent in a second, or 0 for any number.
    pub rate: u32,
    /// How long a client may neither send nor read.
    pub idle: Duration,
}

/// A server that is ready to listen.
pub struct Server(Arc<Shared>);

struct Shared {
    options: Options,
    access: Access,
    index: Index,
    page: page::Page,
    is_stopping: watch::Sender<bool>,
}

impl Shared {
    /// Comes when open waits must end.
    async fn stopping(&self) {
        _ = self.is_stopping.subscribe().wait_for(|is_stopping| *is_stopping).await;
    }
}

impl Server {
    /// A server, and the page's read-only token, which ends with it.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn new(options: Options) -> std::result::Result<(Self, String), tersely_bus::Error> {
        let (token, index) = (tokens::random()?, Index::open(options.bus.clone()).await?);
        let (access, is_stopping) = (Access::new(&token, options.rate), watch::Sender::new(false));
        Ok((
            Self(Arc::new(Shared {
                options,
                access,
                index,
                page: page::Page::default(),
                is_stopping,
            })),
            token,
        ))
    }

    /// Serves until `stop` comes. Then waits end with what there is, and open requests are answered.
    pub async fn serve(self, listener: TcpListener, stop: impl Future<Output = ()>) {
        let ending = async {
            stop.await;
            self.0.is_stopping.send_replace(true);
        };
        let serving = async {
            tokio::join!(connections::accept(listener, routes(self.0.clone()), &self.0), ending)
        };
        // A task of its own, so that reading a busy log keeps nobody from connecting.
        let (shared, mut reading) = (self.0.clone(), tokio::task::JoinSet::new());
        reading.spawn(async move { shared.index.keep_up().await });
        serving.await;
    }
}

fn routes(shared: Arc<Shared>) -> Router {
    let description = async || typed("application/json", include_str!("openapi.json"));
    Router::new()
        .route("/health", get(health))
        .route("/openapi.json", get(description))
        .route("/messages", post(messages::send))
        .route("/agents/{name}/inbox", get(inbox::read))
        .route("/agents/{name}/ack", post(inbox::ack))
        .route("/agents/{name}/fail", post(inbox::fail))
        .merge(a2a::routes())
        .merge(page::routes())
        .fallback(async |uri: Uri| {
            Refusal::new(
                StatusCode::NOT_FOUND,
                "no-route",
                format!("there is nothing at {:.200}", uri.path()),
            )
            .with_hint("/openapi.json lists the routes")
        })
        .method_not_allowed_fallback(async |method: Method| {
            Refusal::new(
                StatusCode::METHOD_NOT_ALLOWED,
                "no-route",
                format!("this route takes no {:.20}", method.as_str()),
            )
            .with_hint("the header Allow says what it takes")
        })
        .layer(axum::middleware::map_response(guarded))
        .with_state(shared)
}

/// No cache keeps mail, and no browser takes it for a page.
async fn guarded(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

async fn health(State(shared): State<Arc<Shared>>) -> Result<Response> {
    match shared.index.has_failed() {
        true => Err(Refusal::new(
            StatusCode::SERVICE_UNAVAILABLE,
            "store",
            "the bus's store doesn't answer",
        )),
        false => Ok(json(&json!({"status": "ok"}))),
    }
}
