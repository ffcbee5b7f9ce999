//! The bus over HTTP and A2A, and the page where people watch it.
//!
//! It is not for other programs: any release may change it.

pub mod a2a;
mod access;
mod connections;
mod deserialize;
mod events;
mod inbox;
mod messages;
mod page;
mod refusal;
mod request;
mod response;
mod team;
mod value;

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
use tokio::task::JoinSet;
use tracing::{debug, error};

use access::Access;
use refusal::Refusal;
use response::{json_response, with_media_type};

/// How a server is set up.
pub struct Options {
    /// The bus.
    pub bus: Bus,
    /// What the page calls the bus. It must hold no password.
    pub bus_name: String,
    /// Whether commands find the bus only if they are told where it is.
    pub is_bus_named: bool,
    /// The file of savings that the page draws.
    pub ledger: PathBuf,
    /// What the page prices them with.
    pub prices: tersely_stats::Prices,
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

/// The tokens of the page, which are valid for one server alone.
pub struct PageTokens {
    /// It reads all mail, and changes nothing.
    pub read: String,
    /// It also answers as `human`, and replays dead letters.
    pub write: String,
}

/// A server that is ready to listen.
pub struct Server(Arc<Shared>);

/// The state that all requests share.
struct Shared {
    options: Options,
    access: Access,
    index: Index,
    page: page::Page,
    is_stopping: watch::Sender<bool>,
}

impl Shared {
    /// Completes once the server is told to stop. Every long wait must end then.
    async fn stopping(&self) {
        // This can't fail while `self` holds the sender.
        _ = self.is_stopping.subscribe().wait_for(|is_stopping| *is_stopping).await;
    }
}

impl Server {
    /// A server, and the tokens of its page.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn new(options: Options) -> Result<(Self, PageTokens), tersely_bus::Error> {
        let page_tokens = PageTokens { read: tokens::random()?, write: tokens::random()? };
        let shared = Shared {
            access: Access::new(&page_tokens, options.rate),
            index: Index::open(options.bus.clone()).await?,
            page: page::Page::default(),
            is_stopping: watch::Sender::new(false),
            options,
        };
        Ok((Self(Arc::new(shared)), page_tokens))
    }

    /// Serves until `stop` comes. Then waits end with what there is, and open requests are answered.
    pub async fn serve(self, listener: TcpListener, stop: impl Future<Output = ()>) {
        let Self(shared) = self;

        // The index has its own task, so that reading a busy log keeps nobody from connecting.
        // Dropping the set ends that task.
        let mut indexing = JoinSet::new();
        let index_owner = shared.clone();
        indexing.spawn(async move { index_owner.index.keep_up().await });

        let stopping = async {
            stop.await;
            debug!("the server is stopping");
            shared.is_stopping.send_replace(true);
        };
        tokio::join!(connections::accept(listener, routes(shared.clone()), &shared), stopping);

        // `keep_up` never returns, so only a panic can have ended its task.
        if indexing.try_join_next().is_some() {
            error!("the task that follows the log panicked");
        }
    }
}

fn routes(shared: Arc<Shared>) -> Router {
    Router::new()
        .route("/health", get(health))
        .route("/openapi.json", get(openapi))
        .route("/messages", post(messages::send))
        .route("/agents/{name}/inbox", get(inbox::read))
        .route("/agents/{name}/ack", post(inbox::ack))
        .route("/agents/{name}/fail", post(inbox::fail))
        .merge(team::routes())
        .merge(a2a::routes())
        .merge(page::routes())
        .fallback(unknown_path)
        .method_not_allowed_fallback(wrong_method)
        .layer(axum::middleware::map_response(add_security_headers))
        .with_state(shared)
}

async fn health(State(shared): State<Arc<Shared>>) -> refusal::Result<Response> {
    if shared.index.has_failed() {
        let message = "the bus's store doesn't answer";
        return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, "store", message));
    }
    Ok(json_response(&json!({"status": "ok"})))
}

async fn openapi() -> Response {
    with_media_type("application/json", include_str!("openapi.json"))
}

async fn unknown_path(uri: Uri) -> Refusal {
    let message = format!("there is nothing at {:.200}", uri.path());
    Refusal::new(StatusCode::NOT_FOUND, "no-route", message)
        .with_hint("/openapi.json lists the routes")
}

async fn wrong_method(method: Method) -> Refusal {
    let message = format!("this route takes no {:.20}", method.as_str());
    Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "no-route", message)
        .with_hint("the header Allow says what it takes")
}

/// Keeps mail out of caches, and keeps browsers from rendering it as a page.
async fn add_security_headers(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}
