//! The class behind a runner of ACL.

use pyo3::prelude::*;
use tersely_bindings as engine;

use crate::to_exception;
use crate::waiting::{Wait, block_on};

#[pyclass(frozen)]
pub(crate) struct Workflow(engine::Workflow);

#[pymethods]
impl Workflow {
    #[new]
    fn new(py: Python, settings: &str, call: &str) -> PyResult<Self> {
        py.detach(|| engine::Workflow::start(settings, call)).map(Self).map_err(to_exception)
    }

    fn next(&self) -> PyResult<Wait> {
        let workflow = self.0.clone();
        Wait::cancellable(async move { workflow.next().await })
    }

    fn next_blocking(&self, py: Python) -> PyResult<String> {
        block_on(py, self.0.next())?.map_err(to_exception)
    }

    fn answer(&self, task: &str, reply: &str) -> PyResult<()> {
        self.0.answer(task, reply).map_err(to_exception)
    }

    fn stop(&self) {
        self.0.stop();
    }
}
