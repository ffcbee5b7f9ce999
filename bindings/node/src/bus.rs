//! The classes of the bus.

use std::sync::Arc;

use napi::bindgen_prelude::PromiseRaw;
use napi::{Env, Result};
use napi_derive::napi;
use tersely_bindings as engine;

use crate::to_js_error;

#[napi]
pub struct Connection(engine::Connection);

#[napi]
pub fn memory(settings: String) -> Result<Connection> {
    engine::Connection::memory(&settings).map(Connection).map_err(to_js_error)
}

#[napi]
pub async fn open(location: Option<String>, settings: String) -> Result<Connection> {
    engine::Connection::open(location, &settings).await.map(Connection).map_err(to_js_error)
}

#[napi]
impl Connection {
    #[napi]
    pub async fn call(&self, call: String) -> Result<String> {
        self.0.call(&call).await.map_err(to_js_error)
    }

    /// Runs a call, given as JSON, as `call` does. Once `stop` is requested it drops the call and gives nothing.
    #[napi]
    pub fn call_until<'env>(
        &self,
        env: &'env Env,
        call: String,
        stop: &Stop,
    ) -> Result<PromiseRaw<'env, Option<String>>> {
        let connection = self.0.clone();
        let stop = stop.0.clone();
        env.spawn_future(async move {
            tokio::select! {
                result = connection.call(&call) => result.map(Some).map_err(to_js_error),
                () = stop.notified() => Ok(None),
            }
        })
    }

    #[napi]
    pub async fn close(&self) -> Result<()> {
        self.0.close().await.map_err(to_js_error)
    }

    #[napi]
    pub fn reader(&self, agent: String, handlers: Option<u32>, is_packed: bool) -> Result<Reader> {
        self.0.reader(&agent, handlers, is_packed).map(Reader).map_err(to_js_error)
    }
}

/// Lets JavaScript cancel a `call_until`.
#[napi]
pub struct Stop(Arc<tokio::sync::Notify>);

#[napi]
impl Stop {
    #[napi]
    pub fn request(&self) {
        self.0.notify_one();
    }
}

#[napi]
pub fn stop() -> Stop {
    Stop(Arc::default())
}

#[napi]
pub struct Reader(engine::Reader);

#[napi]
impl Reader {
    #[napi]
    pub async fn next(&self, wait: Option<f64>) -> Result<Option<Handed>> {
        Ok(self.0.next(wait).await.map_err(to_js_error)?.map(Handed))
    }

    #[napi]
    pub async fn close(&self) -> Result<()> {
        self.0.close().await.map_err(to_js_error)
    }
}

#[napi]
pub struct Handed(engine::Handed);

#[napi]
impl Handed {
    #[napi]
    pub fn describe(&self) -> String {
        self.0.describe()
    }

    #[napi]
    pub async fn reply(&self, mail: String) -> Result<String> {
        self.0.reply(&mail).await.map_err(to_js_error)
    }

    #[napi]
    pub async fn settle(&self, cause: Option<String>) -> Result<()> {
        self.0.settle(cause.as_deref()).await.map_err(to_js_error)
    }

    #[napi]
    pub async fn finish(&self, cause: Option<String>) -> Result<()> {
        self.0.finish(cause.as_deref()).await.map_err(to_js_error)
    }
}
