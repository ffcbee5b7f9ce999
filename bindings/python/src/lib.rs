//! `tersely._native`. No call holds the GIL while the engine works.

mod bus;
mod intercept;
mod values;
mod waiting;
mod workflow;

use std::ffi::OsString;
use std::path::PathBuf;

use pyo3::prelude::*;
use tersely_bindings::{self as engine, Fault};

/// The package's own exception for a fault.
fn to_exception(fault: Fault) -> PyErr {
    Python::attach(|py| {
        let exception = py
            .import("tersely._errors")
            .and_then(|errors| errors.call_method1("from_fault", (fault.to_string(),)));
        match exception {
            Ok(exception) => PyErr::from_value(exception),
            Err(error) => error,
        }
    })
}

#[pyclass(frozen)]
struct Codebook(engine::Codebook);

#[pyclass(frozen)]
struct Encoder(engine::Encoder);

#[pyclass(frozen)]
struct Decoder(engine::Decoder);

#[pymethods]
impl Codebook {
    #[new]
    fn new(py: Python, text: &str) -> PyResult<Self> {
        py.detach(|| engine::codebook(text)).map(Self).map_err(to_exception)
    }

    fn name(&self) -> &str {
        self.0.name()
    }

    fn prompt(&self) -> String {
        self.0.prompt()
    }

    fn text(&self) -> String {
        self.0.to_string()
    }
}

#[pymethods]
impl Encoder {
    #[new]
    fn new(py: Python, settings: &str, codebook: Option<&Codebook>) -> PyResult<Self> {
        let codebook = codebook.map(|codebook| &codebook.0);
        py.detach(|| engine::Encoder::new(settings, codebook)).map(Self).map_err(to_exception)
    }

    fn encode(&self, py: Python, json: &str, is_full: bool) -> PyResult<String> {
        py.detach(|| self.0.encode(json, is_full)).map_err(to_exception)
    }
}

#[pymethods]
impl Decoder {
    #[new]
    fn new(codebook: Option<&Codebook>) -> Self {
        Self(engine::Decoder::new(codebook.map(|codebook| &codebook.0)))
    }

    fn decode(&self, py: Python, frame: &str) -> PyResult<String> {
        py.detach(|| self.0.decode(frame)).map_err(to_exception)
    }
}

#[pyfunction]
fn run(py: Python, job: &str, text: &str, codebook: Option<&Codebook>) -> PyResult<String> {
    py.detach(|| engine::run(job, text, codebook.map(|codebook| &codebook.0))).map_err(to_exception)
}

#[pyfunction]
fn context(py: Python, settings: &str, files: Vec<(String, Vec<u8>)>) -> PyResult<String> {
    py.detach(|| engine::context(settings, files)).map_err(to_exception)
}

#[pyfunction]
fn unpack_files(py: Python, block: &str) -> PyResult<Vec<(String, Vec<u8>)>> {
    py.detach(|| engine::unpack_files(block)).map_err(to_exception)
}

/// Runs the `tersely` command, and gives its exit status.
#[pyfunction]
fn command(py: Python, arguments: Vec<OsString>, program: Option<PathBuf>) -> u8 {
    py.detach(|| engine::command(arguments, program))
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::bus::{Connection, Handed, Reader};
    #[pymodule_export]
    use super::intercept::{Exchange, Interceptor};
    #[pymodule_export]
    use super::values::to_json;
    #[pymodule_export]
    use super::waiting::{Wait, end_waking, next_woken};
    #[pymodule_export]
    use super::workflow::Workflow;
    #[pymodule_export]
    use super::{Codebook, Decoder, Encoder, command, context, run, unpack_files};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
