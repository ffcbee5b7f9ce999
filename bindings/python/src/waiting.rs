//! Futures that Python drives, as `_waiting.py` does.
//!
//! No thread of tokio touches the interpreter: one that does, as with `pyo3-async-runtimes`, crashes it at exit. And
//! a future moves on only while its coroutine does, so one that is cancelled has taken no mail behind its back.

use parking_lot::Mutex;
use std::pin::Pin;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use tersely_bindings::{self as engine, Fault};
use tokio::runtime::{Builder, Runtime};

use crate::raised;

/// What the waits of one process share.
struct Reactor {
    process: u32,
    runtime: Runtime,
    /// The ids of the waits that can go on. None ends the thread that listens.
    wake: mpsc::Sender<Option<u64>>,
    woken: Mutex<mpsc::Receiver<Option<u64>>>,
}

/// A forked child has none of its parent's threads, and so gets one of its own.
fn reactor() -> PyResult<&'static Reactor> {
    static CURRENT: Mutex<Option<&Reactor>> = Mutex::new(None);
    let (mut current, process) = (CURRENT.lock(), std::process::id());
    if let Some(reactor) = current.filter(|reactor| reactor.process == process) {
        return Ok(reactor);
    }
    let ((wake, woken), runtime) =
        (mpsc::channel(), Builder::new_multi_thread().worker_threads(2).enable_all().build()?);
    Ok(current.insert(Box::leak(Box::new(Reactor { process, runtime, wake, woken: woken.into() }))))
}

#[pyfunction]
pub(crate) fn next_woken(py: Python) -> PyResult<Option<u64>> {
    let reactor = reactor()?;
    Ok(py.detach(|| reactor.woken.lock().recv().ok().flatten()))
}

#[pyfunction]
pub(crate) fn end_waking() -> PyResult<()> {
    _ = reactor()?.wake.send(None);
    Ok(())
}

struct Bell(u64, &'static Reactor);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        _ = self.1.wake.send(Some(self.0));
    }
}

type Outcome = Box<dyn FnOnce(Python) -> PyResult<Py<PyAny>> + Send>;

#[pyclass(frozen)]
pub(crate) struct Wait {
    bell: Arc<Bell>,
    future: Mutex<Option<Pin<Box<dyn Future<Output = Outcome> + Send>>>>,
}

impl Wait {
    /// Cancelling it drops the future.
    pub(crate) fn of<T>(
        future: impl Future<Output = engine::Result<T>> + Send + 'static,
    ) -> PyResult<Self>
    where
        T: for<'py> IntoPyObject<'py> + Send + 'static,
    {
        static IDS: AtomicU64 = AtomicU64::new(0);
        let future = async {
            let result = future.await;
            Box::new(|py: Python| result.map_err(raised)?.into_py_any(py)) as Outcome
        };
        Ok(Self {
            bell: Bell(IDS.fetch_add(1, Ordering::Relaxed), reactor()?).into(),
            future: Mutex::new(Some(Box::pin(future))),
        })
    }

    /// For work that may be long, and that ends by itself. Once begun, it is finished.
    pub(crate) fn aside<T>(
        future: impl Future<Output = engine::Result<T>> + Send + 'static,
    ) -> PyResult<Self>
    where
        T: for<'py> IntoPyObject<'py> + Send + 'static,
    {
        let task = reactor()?.runtime.spawn(future);
        Self::of(async { task.await.map_err(Fault::lost).flatten() })
    }
}

#[pymethods]
impl Wait {
    fn id(&self) -> u64 {
        self.bell.0
    }

    /// Whether it is done, and then its value.
    fn poll(&self, py: Python) -> PyResult<(bool, Option<Py<PyAny>>)> {
        let polled = py.detach(|| {
            let (_runtime, waker) = (self.bell.1.runtime.enter(), Waker::from(self.bell.clone()));
            let mut future = self.future.lock();
            let polled = future.as_mut().map_or(Poll::Pending, |future| {
                future.as_mut().poll(&mut Context::from_waker(&waker))
            });
            future.take_if(|_| polled.is_ready());
            polled
        });
        match polled {
            Poll::Ready(outcome) => Ok((true, Some(outcome(py)?))),
            Poll::Pending => Ok((false, None)),
        }
    }

    fn close(&self) {
        let _runtime = self.bell.1.runtime.enter();
        self.future.lock().take();
    }
}
