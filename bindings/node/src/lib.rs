//! The native module of the Node package, as `lib/native.ts` declares it. An error's message is a fault as JSON.

pub mod bus;
pub mod intercept;
pub mod workflow;

use std::sync::Arc;

use napi::bindgen_prelude::{Buffer, PromiseRaw};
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
pub fn context(settings: String, files: Vec<(String, Buffer)>) -> Result<String> {
    let files = files.into_iter().map(|(name, bytes)| (name, bytes.to_vec())).collect();
    engine::context(&settings, files).map_err(to_js_error)
}

#[napi]
pub fn unpack_files(block: String) -> Result<Vec<(String, Buffer)>> {
    let files = engine::unpack_files(&block).map_err(to_js_error)?;
    Ok(files.into_iter().map(|(name, bytes)| (name, bytes.into())).collect())
}

/// Runs the `tersely` command, and gives its exit status.
#[napi]
pub fn command(arguments: Vec<String>, program: String) -> u8 {
    engine::command(arguments.into_iter().map(Into::into).collect(), Some(program.into()))
}
