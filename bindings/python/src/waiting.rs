//! Futures that Python drives, as `_waiting.py` does.
//!
//! No thread of tokio touches the interpreter: one that does, as with `pyo3-async-runtimes`, crashes it at exit.
//! A future makes progress only while its coroutine polls it, so a cancelled coroutine takes no more mail.

use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use parking_lot::Mutex;
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use tersely_bindings::{self as engine, Fault};
use tokio::runtime::{Builder, Runtime};

use crate::to_exception;

/// What the waits of one process share.
struct Reactor {
    process_id: u32,
    runtime: Runtime,
    /// The ids of the waits that can go on. None ends the thread that listens.
    wake: mpsc::Sender<Option<u64>>,
    woken: Mutex<mpsc::Receiver<Option<u64>>>,
}

/// This process's reactor. A forked child has none of its parent's threads, and so gets a new one.
fn reactor() -> PyResult<&'static Reactor> {
    static CURRENT: Mutex<Option<&Reactor>> = Mutex::new(None);

    let mut current = CURRENT.lock();
    let process_id = std::process::id();
    if let Some(reactor) = *current
        && reactor.process_id == process_id
    {
        return Ok(reactor);
    }

    let runtime = Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let (wake, woken) = mpsc::channel();
    let reactor = Reactor { process_id, runtime, wake, woken: Mutex::new(woken) };
    Ok(current.insert(Box::leak(Box::new(reactor))))
}

impl Reactor {
    fn notify(&self, id: Option<u64>) {
        // Sending can't fail, as the reactor holds the receiver too and is never dropped.
        _ = self.wake.send(id);
    }
}

/// Blocks until a wait can go on, and gives its id. After [`end_waking`] it gives none.
#[pyfunction]
pub(crate) fn next_woken(py: Python) -> PyResult<Option<u64>> {
    let reactor = reactor()?;
    Ok(py.detach(|| reactor.woken.lock().recv().expect("the reactor holds a sender")))
}

/// Ends the Python thread that calls [`next_woken`].
#[pyfunction]
pub(crate) fn end_waking() -> PyResult<()> {
    reactor()?.notify(None);
    Ok(())
}

/// Waits for a future without the GIL. A signal's exception, such as that of Ctrl-C, ends the wait.
pub(crate) fn block_on<T: Send>(py: Python, future: impl Future<Output = T> + Send) -> PyResult<T> {
    const SIGNAL_POLL: Duration = Duration::from_millis(50);

    let runtime = &reactor()?.runtime;
    let mut future = pin!(future);
    loop {
        let slice = async { tokio::time::timeout(SIGNAL_POLL, &mut future).await };
        if let Ok(output) = py.detach(|| runtime.block_on(slice)) {
            return Ok(output);
        }
        py.check_signals()?;
    }
}

/// Tells Python to poll one wait again.
struct WaitWaker {
    id: u64,
    reactor: &'static Reactor,
}

impl Wake for WaitWaker {
    fn wake(self: Arc<Self>) {
        self.reactor.notify(Some(self.id));
    }
}

/// Turns a future's result into a Python value, once the GIL is held.
type Outcome = Box<dyn FnOnce(Python) -> PyResult<Py<PyAny>> + Send>;

/// A future of the engine, for Python to poll.
#[pyclass(frozen)]
pub(crate) struct Wait {
    waker: Arc<WaitWaker>,
    /// None once it is done or closed.
    future: Mutex<Option<Pin<Box<dyn Future<Output = Outcome> + Send>>>>,
}

impl Wait {
    /// A wait whose future runs only while Python polls it, and is dropped if it is cancelled.
    pub(crate) fn cancellable<T>(
        future: impl Future<Output = engine::Result<T>> + Send + 'static,
    ) -> PyResult<Self>
    where
        T: for<'py> IntoPyObject<'py> + Send + 'static,
    {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);

        let future = async {
            let result = future.await;
            Box::new(|py: Python| result.map_err(to_exception)?.into_py_any(py)) as Outcome
        };
        let waker = WaitWaker { id: NEXT_ID.fetch_add(1, Ordering::Relaxed), reactor: reactor()? };
        Ok(Self { waker: Arc::new(waker), future: Mutex::new(Some(Box::pin(future))) })
    }

    /// A wait whose future runs to its end on the runtime's threads, even if it is cancelled.
    ///
    /// It is for work that may be long, and that ends by itself.
    pub(crate) fn spawned<T>(
        future: impl Future<Output = engine::Result<T>> + Send + 'static,
    ) -> PyResult<Self>
    where
        T: for<'py> IntoPyObject<'py> + Send + 'static,
    {
        let task = reactor()?.runtime.spawn(future);
        Self::cancellable(async { task.await.map_err(Fault::lost).flatten() })
    }

    fn poll_future(&self) -> Poll<Outcome> {
        let _runtime = self.waker.reactor.runtime.enter();
        let waker = Waker::from(self.waker.clone());

        let mut slot = self.future.lock();
        let Some(future) = slot.as_mut() else { return Poll::Pending };
        let polled = future.as_mut().poll(&mut Context::from_waker(&waker));
        if polled.is_ready() {
            // A future that is done must not be polled again.
            *slot = None;
        }
        polled
    }
}

#[pymethods]
impl Wait {
    fn id(&self) -> u64 {
        self.waker.id
    }

    /// Whether it is done, and then its value.
    fn poll(&self, py: Python) -> PyResult<(bool, Option<Py<PyAny>>)> {
        match py.detach(|| self.poll_future()) {
            Poll::Ready(outcome) => Ok((true, Some(outcome(py)?))),
            Poll::Pending => Ok((false, None)),
        }
    }

    /// Drops the future, within the runtime, which its parts may need as they are dropped.
    fn close(&self) {
        let _runtime = self.waker.reactor.runtime.enter();
        *self.future.lock() = None;
    }
}
