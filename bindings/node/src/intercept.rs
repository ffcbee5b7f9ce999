//! The classes behind `createFetch`.

use napi::Result;
use napi::bindgen_prelude::Buffer;
use napi_derive::napi;
use tersely_bindings as engine;

use crate::{run_blocking, to_js_error};

#[napi]
pub struct Interceptor(engine::Interceptor);

#[napi]
impl Interceptor {
    #[napi(constructor)]
    pub fn new(settings: String) -> Result<Self> {
        engine::Interceptor::new(&settings).map(Self).map_err(to_js_error)
    }

    #[napi]
    pub fn saving(&self) -> String {
        self.0.saving()
    }

    #[napi]
    pub fn begin(
        &self,
        method: String,
        url: String,
        headers: Vec<(String, String)>,
    ) -> Option<Exchange> {
        self.0.begin(&method, &url, &headers).map(Exchange)
    }
}

#[napi]
pub struct Exchange(engine::Exchange);

#[napi]
impl Exchange {
    #[napi]
    pub async fn shrink(&self, body: Buffer) -> Result<Option<String>> {
        let exchange = self.0.clone();
        run_blocking(move || Ok(exchange.shrink(&body))).await
    }

    #[napi]
    pub fn body(&self) -> Option<String> {
        self.0.body()
    }

    #[napi]
    pub fn headers(&self) -> Vec<(String, String)> {
        self.0.headers()
    }

    #[napi]
    pub fn prepare_retry(&self, error: &[u8]) -> bool {
        self.0.prepare_retry(error)
    }

    #[napi]
    pub fn accept(&self, status: u16, headers: Vec<(String, String)>) -> Option<String> {
        self.0.accept(status, &headers)
    }

    #[napi]
    pub fn is_metered(&self) -> bool {
        self.0.is_metered()
    }

    #[napi]
    pub fn feed(&self, bytes: &[u8]) {
        self.0.feed(bytes);
    }

    #[napi]
    pub async fn record(&self) -> Result<Option<String>> {
        let exchange = self.0.clone();
        run_blocking(move || Ok(exchange.record())).await
    }
}
