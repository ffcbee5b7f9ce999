//! The page for people: its files, and the routes under `/page` that only it calls.

mod dead;
mod log;
mod playground;
mod savings;

use std::sync::Arc;

use axum::Router;
use axum::http::{StatusCode, header};
use axum::routing::{get, post};
use tokio::sync::Semaphore;

use crate::Shared;
use crate::refusal::{Refusal, Result, typed};

/// The browser itself refuses any other origin, inline code, and a string as markup.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

macro_rules! files {
    ($($type:literal: $($name:literal)*;)*) => {
        [$($((concat!("/page/", $name), $type, include_str!(concat!("../../page/", $name))),)*)*]
    };
}

pub(crate) struct Page {
    dead: dead::Dead,
    /// One long job at a time, so that agents keep a core.
    worker: Arc<Semaphore>,
}

impl Default for Page {
    fn default() -> Self {
        Self { dead: dead::Dead::default(), worker: Semaphore::new(1).into() }
    }
}

impl Page {
    async fn work<T: Send + 'static>(
        &self,
        job: impl FnOnce() -> Result<T> + Send + 'static,
    ) -> Result<T> {
        // The job holds it, as that goes on when its client has left.
        let turn = self.worker.clone().acquire_owned().await;
        let ended =
            |_| Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", "the job ended early");
        tokio::task::spawn_blocking(move || (job(), turn).0).await.map_err(ended)?
    }
}

pub(crate) fn routes() -> Router<Arc<Shared>> {
    let files = files! {
        "text/css; charset=utf-8": "page.css";
        "image/svg+xml": "icon.svg";
        "text/javascript; charset=utf-8": "main.js" "api.js" "dom.js" "keys.js" "messages.js" "threads.js" "savings.js" "playground.js";
    };
    let index = async || {
        (
            [(header::CONTENT_SECURITY_POLICY, POLICY)],
            typed("text/html; charset=utf-8", include_str!("../../page/index.html")),
        )
    };
    let router = Router::new()
        .route("/", get(index))
        .route("/page/news", get(log::news))
        .route("/page/threads", get(log::threads))
        .route("/page/messages", get(log::messages))
        .route("/page/text", get(log::whole_text))
        .route("/page/savings", get(savings::by_day))
        .route("/page/try", post(playground::try_out));
    files.into_iter().fold(router, |router, (path, media_type, text)| {
        router.route(path, get(async move || typed(media_type, text)))
    })
}
