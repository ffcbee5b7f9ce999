//! The classes of the bus. A call that may wait gives a [`Wait`], which Python drives.

use pyo3::prelude::*;
use tersely_bindings as engine;

use crate::to_exception;
use crate::waiting::Wait;

#[pyclass(frozen)]
pub(crate) struct Connection(engine::Connection);

#[pyclass(frozen)]
pub(crate) struct Reader(engine::Reader);

#[pyclass(frozen)]
pub(crate) struct Handed(engine::Handed);

#[pymethods]
impl Connection {
    #[staticmethod]
    fn memory(settings: &str) -> PyResult<Self> {
        engine::Connection::memory(settings).map(Self).map_err(to_exception)
    }

    #[staticmethod]
    fn open(location: Option<String>, settings: String) -> PyResult<Wait> {
        Wait::spawned(async move { engine::Connection::open(location, &settings).await.map(Self) })
    }

    fn call(&self, call: String, takes_mail: bool) -> PyResult<Wait> {
        let connection = self.0.clone();
        let calling = async move { connection.call(&call).await };

        // A call that takes mail must stop when it is cancelled, or that mail would be lost.
        if takes_mail { Wait::cancellable(calling) } else { Wait::spawned(calling) }
    }

    fn close(&self) -> PyResult<Wait> {
        let connection = self.0.clone();
        Wait::spawned(async move { connection.close().await })
    }

    fn reader(&self, agent: &str, handlers: Option<u32>, is_packed: bool) -> PyResult<Reader> {
        self.0.reader(agent, handlers, is_packed).map(Reader).map_err(to_exception)
    }
}

#[pymethods]
impl Reader {
    fn next(&self, wait: Option<f64>) -> PyResult<Wait> {
        let reader = self.0.clone();
        Wait::cancellable(async move { Ok(reader.next(wait).await?.map(Handed)) })
    }

    fn close(&self) -> PyResult<Wait> {
        let reader = self.0.clone();
        Wait::spawned(async move { reader.close().await })
    }
}

#[pymethods]
impl Handed {
    fn describe(&self, py: Python) -> String {
        py.detach(|| self.0.describe())
    }

    fn reply(&self, mail: String) -> PyResult<Wait> {
        let handed = self.0.clone();
        Wait::spawned(async move { handed.reply(&mail).await })
    }

    fn settle(&self, cause: Option<String>) -> PyResult<Wait> {
        let handed = self.0.clone();
        Wait::spawned(async move { handed.settle(cause.as_deref()).await })
    }

    fn finish(&self, cause: Option<String>) -> PyResult<Wait> {
        let handed = self.0.clone();
        Wait::spawned(async move { handed.finish(cause.as_deref()).await })
    }

    /// A copy of a delivery stands for the same message.
    fn __deepcopy__(&self, _memo: &Bound<PyAny>) -> Self {
        Self(self.0.clone())
    }
}
