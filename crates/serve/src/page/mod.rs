//! The page for people: its files, and the routes under `/page` that only it calls.

mod dead_letters;
mod log;
mod playground;
mod savings;
mod team;

use std::sync::Arc;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use tokio::sync::Semaphore;
use tracing::error;

use crate::Shared;
use crate::refusal::{Refusal, Result};
use crate::response::with_media_type;

/// Makes the browser refuse any other origin, inline code, and a string as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

const JAVASCRIPT: &str = "text/javascript; charset=utf-8";

/// The name of each file under `/page`, its media type and its text.
const FILES: [(&str, &str, &str); 12] = [
    ("page.css", "text/css; charset=utf-8", include_str!("../../page/page.css")),
    ("icon.svg", "image/svg+xml", include_str!("../../page/icon.svg")),
    ("main.js", JAVASCRIPT, include_str!("../../page/main.js")),
    ("api.js", JAVASCRIPT, include_str!("../../page/api.js")),
    ("dom.js", JAVASCRIPT, include_str!("../../page/dom.js")),
    ("keys.js", JAVASCRIPT, include_str!("../../page/keys.js")),
    ("messages.js", JAVASCRIPT, include_str!("../../page/messages.js")),
    ("card.js", JAVASCRIPT, include_str!("../../page/card.js")),
    ("team.js", JAVASCRIPT, include_str!("../../page/team.js")),
    ("threads.js", JAVASCRIPT, include_str!("../../page/threads.js")),
    ("savings.js", JAVASCRIPT, include_str!("../../page/savings.js")),
    ("playground.js", JAVASCRIPT, include_str!("../../page/playground.js")),
];

pub(crate) struct Page {
    dead_letters: dead_letters::Cache,
    /// It has one permit: the page runs one long job at a time, so that agents keep a core.
    jobs: Arc<Semaphore>,
}

impl Default for Page {
    fn default() -> Self {
        Self { dead_letters: dead_letters::Cache::default(), jobs: Arc::new(Semaphore::new(1)) }
    }
}

impl Page {
    /// Runs a long job on a thread, once the job before it has ended.
    async fn run_blocking<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let permit =
            self.jobs.clone().acquire_owned().await.expect("the semaphore is never closed");
        let thread = tokio::task::spawn_blocking(move || {
            // The thread holds the permit, because a job goes on after its client has left.
            let _permit = permit;
            job()
        });

        match thread.await {
            Ok(result) => result,
            Err(error) => {
                if error.is_panic() {
                    error!("a job of the page panicked");
                }
                let status = StatusCode::INTERNAL_SERVER_ERROR;
                Err(Refusal::new(status, "internal", "the job ended early"))
            }
        }
    }
}

pub(crate) fn routes() -> Router<Arc<Shared>> {
    let mut router = Router::new()
        .route("/", get(index))
        .route("/page/news", get(log::news))
        .route("/page/threads", get(log::threads))
        .route("/page/messages", get(log::messages))
        .route("/page/text", get(log::whole_text))
        .route("/page/team", get(team::overview))
        .route("/page/answer", post(team::answer))
        .route("/page/replay", post(team::replay))
        .route("/page/savings", get(savings::by_day))
        .route("/page/try", post(playground::try_out));

    for (name, media_type, text) in FILES {
        let handler = get(async move || with_media_type(media_type, text));
        router = router.route(&format!("/page/{name}"), handler);
    }
    router
}

async fn index() -> impl IntoResponse {
    let html = with_media_type("text/html; charset=utf-8", include_str!("../../page/index.html"));
    ([(header::CONTENT_SECURITY_POLICY, POLICY)], html)
}
