//! The native module of the Node package, as `lib/native.ts` declares it. An error's message is a fault as JSON.

use std::sync::Arc;

use napi::bindgen_prelude::PromiseRaw;
use napi::{Env, Error, Result};
use napi_derive::napi;
use tersely_bindings::{self as engine, Fault};

fn to_js_error(fault: Fault) -> Error {
    Error::from_reason(fault.to_string())
}

/// Runs a job on a thread of its own, so that it holds up neither Node nor the bus.
async fn run_blocking<T: Send + 'static>(
    job: impl FnOnce() -> engine::Result<T> + Send + 'static,
) -> Result<T> {
    tokio::task::spawn_blocking(job).await.map_err(Fault::lost).flatten().map_err(to_js_error)
}

#[napi]
pub struct Codebook(engine::Codebook);

#[napi]
impl Codebook {
    #[napi(constructor)]
    pub fn new(text: String) -> Result<Self> {
        engine::codebook(&text).map(Self).map_err(to_js_error)
    }

    #[napi]
    pub fn name(&self) -> String {
        self.0.name().into()
    }

    #[napi]
    pub fn prompt(&self) -> String {
        self.0.prompt()
    }

    #[napi]
    pub fn text(&self) -> String {
        self.0.to_string()
    }
}

#[napi]
pub fn run(job: String, text: String, codebook: Option<&Codebook>) -> Result<String> {
    engine::run(&job, &text, codebook.map(|codebook| &codebook.0)).map_err(to_js_error)
}

/// As `run`, off the main thread.
#[napi]
pub fn run_aside<'env>(
    env: &'env Env,
    job: String,
    text: String,
    codebook: Option<&Codebook>,
) -> Result<PromiseRaw<'env, String>> {
    let codebook = codebook.map(|codebook| codebook.0.clone());
    env.spawn_future(run_blocking(move || engine::run(&job, &text, codebook.as_ref())))
}

#[napi]
pub struct Encoder(Arc<engine::Encoder>);

#[napi]
impl Encoder {
    #[napi(constructor)]
    pub fn new(settings: String, codebook: Option<&Codebook>) -> Result<Self> {
        let codebook = codebook.map(|codebook| &codebook.0);
        let encoder = engine::Encoder::new(&settings, codebook).map_err(to_js_error)?;
        Ok(Self(Arc::new(encoder)))
    }

    #[napi]
    pub fn encode(&self, json: String, is_full: bool) -> Result<String> {
        self.0.encode(&json, is_full).map_err(to_js_error)
    }

    #[napi]
    pub async fn encode_aside(&self, json: String, is_full: bool) -> Result<String> {
        let encoder = self.0.clone();
        run_blocking(move || encoder.encode(&json, is_full)).await
    }
}

#[napi]
pub struct Decoder(engine::Decoder);

#[napi]
impl Decoder {
    #[napi(constructor)]
    pub fn new(codebook: Option<&Codebook>) -> Self {
        Self(engine::Decoder::new(codebook.map(|codebook| &codebook.0)))
    }

    #[napi]
    pub fn decode(&self, frame: String) -> Result<String> {
        self.0.decode(&frame).map_err(to_js_error)
    }
}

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
    pub fn reader(&self, agent: String, is_serving: bool, is_packed: bool) -> Result<Reader> {
        self.0.reader(&agent, is_serving, is_packed).map(Reader).map_err(to_js_error)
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
}
