//! The classes behind the transports.

use pyo3::prelude::*;
use tersely_bindings as engine;

use crate::to_exception;

type Headers = Vec<(String, String)>;

#[pyclass(frozen)]
pub(crate) struct Interceptor(engine::Interceptor);

#[pyclass(frozen)]
pub(crate) struct Exchange(engine::Exchange);

#[pymethods]
impl Interceptor {
    #[new]
    fn new(py: Python, settings: &str) -> PyResult<Self> {
        py.detach(|| engine::Interceptor::new(settings)).map(Self).map_err(to_exception)
    }

    fn saving(&self) -> String {
        self.0.saving()
    }

    fn begin(&self, method: &str, url: &str, headers: Headers) -> Option<Exchange> {
        self.0.begin(method, url, &headers).map(Exchange)
    }
}

#[pymethods]
impl Exchange {
    fn shrink(&self, py: Python, body: &[u8]) -> Option<String> {
        py.detach(|| self.0.shrink(body))
    }

    fn body(&self) -> Option<Vec<u8>> {
        self.0.body().map(String::into_bytes)
    }

    fn headers(&self) -> Headers {
        self.0.headers()
    }

    fn prepare_retry(&self, py: Python, error: &[u8]) -> bool {
        py.detach(|| self.0.prepare_retry(error))
    }

    fn accept(&self, status: u16, headers: Headers) -> Option<String> {
        self.0.accept(status, &headers)
    }

    fn is_metered(&self) -> bool {
        self.0.is_metered()
    }

    fn feed(&self, bytes: &[u8]) {
        self.0.feed(bytes);
    }

    fn record(&self, py: Python) -> Option<String> {
        py.detach(|| self.0.record())
    }
}
