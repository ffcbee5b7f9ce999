//! The bus, with each wait as an asyncio future. Cancelling one ends the wait.

use pyo3::prelude::*;
use pyo3_async_runtimes::tokio::future_into_py;
use tersely_bindings as engine;

use crate::raised;

type Awaitable<'py> = PyResult<Bound<'py, PyAny>>;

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
        engine::Connection::memory(settings).map(Self).map_err(raised)
    }

    #[staticmethod]
    fn open(py: Python, location: Option<String>, settings: String) -> Awaitable {
        future_into_py(py, async move {
            engine::Connection::open(location, &settings).await.map(Self).map_err(raised)
        })
    }

    fn call<'py>(&self, py: Python<'py>, call: String) -> Awaitable<'py> {
        let connection = self.0.clone();
        future_into_py(py, async move { connection.call(&call).await.map_err(raised) })
    }

    fn reader(&self, agent: &str, is_serving: bool, is_packed: bool) -> PyResult<Reader> {
        self.0.reader(agent, is_serving, is_packed).map(Reader).map_err(raised)
    }
}

#[pymethods]
impl Reader {
    fn next<'py>(&self, py: Python<'py>, wait: Option<f64>) -> Awaitable<'py> {
        let reader = self.0.clone();
        future_into_py(py, async move { Ok(reader.next(wait).await.map_err(raised)?.map(Handed)) })
    }

    fn close<'py>(&self, py: Python<'py>) -> Awaitable<'py> {
        let reader = self.0.clone();
        future_into_py(py, async move { reader.close().await.map_err(raised) })
    }
}

#[pymethods]
impl Handed {
    fn describe(&self, py: Python) -> String {
        py.detach(|| self.0.describe())
    }

    fn reply<'py>(&self, py: Python<'py>, mail: String) -> Awaitable<'py> {
        let handed = self.0.clone();
        future_into_py(py, async move { handed.reply(&mail).await.map_err(raised) })
    }

    fn settle<'py>(&self, py: Python<'py>, cause: Option<String>) -> Awaitable<'py> {
        let handed = self.0.clone();
        future_into_py(py, async move { handed.settle(cause.as_deref()).await.map_err(raised) })
    }

    fn finish<'py>(&self, py: Python<'py>, cause: Option<String>) -> Awaitable<'py> {
        let handed = self.0.clone();
        future_into_py(py, async move { handed.finish(cause.as_deref()).await.map_err(raised) })
    }
}
