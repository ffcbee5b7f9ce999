//! The store in one file, which any number of processes on a machine share with no daemon.

mod reserve;
mod schema;
mod tables;
mod worker;

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Once};
use std::thread::JoinHandle;

use tokio::sync::oneshot;

use self::tables::{Insertion, Tables, Unparsed};
use self::worker::{Job, Task, Worker};
use crate::store::{
    Appended, Bell, Document, Listener, Offer, Outgoing, Page, Prune, Signal, Step, Waiting,
};
use crate::types::content::check_size;
use crate::types::error::{Error, Result};
use crate::types::id::Tag;
use crate::types::letter::Letter;
use crate::types::name::Queue;

pub(crate) struct Sqlite {
    pub(super) tag: Tag,
    pub(super) bell: Arc<Bell>,
    path: PathBuf,
    tasks: Sender<Task>,
    watching: Once,
    worker: Option<JoinHandle<()>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Access {
    Read,
    Write,
    /// A write that adds a message.
    Append,
}

struct Call<T, F> {
    access: Access,
    query: F,
    result: Option<T>,
    caller: oneshot::Sender<Result<T>>,
}

impl<T: Send, F: FnMut(&mut Tables) -> rusqlite::Result<T> + Send> Job for Call<T, F> {
    fn access(&self) -> Access {
        self.access
    }

    fn run(&mut self, tables: &mut Tables) -> rusqlite::Result<()> {
        self.result = Some((self.query)(tables)?);
        Ok(())
    }

    fn finish(self: Box<Self>, failure: Option<Error>) {
        let outcome = match (failure, self.result) {
            (Some(error), _) => Err(error),
            (None, Some(result)) => Ok(result),
            (None, None) => return,
        };
        // The caller may have been cancelled.
        _ = self.caller.send(outcome);
    }
}

fn ended(path: &Path) -> Error {
    Error::store(format!("the connection to {} has ended", path.display()))
}

/// The body of the worker's thread.
fn run_worker(
    path: PathBuf,
    bell: Arc<Bell>,
    opened: oneshot::Sender<Result<Tag>>,
    tasks: &Receiver<Task>,
) {
    // A send fails only if opening was cancelled. Then `tasks` is closed too, and the worker stops.
    match Worker::open(path, bell) {
        Ok(worker) => {
            _ = opened.send(Ok(worker.tag));
            worker.run(tasks);
        }
        Err(error) => _ = opened.send(Err(error)),
    }
}

impl Sqlite {
    pub(super) async fn open(path: &Path) -> Result<Self> {
        let (tasks, task_receiver) = channel();
        let (opened, outcome) = oneshot::channel();
        let bell = Arc::<Bell>::default();

        let worker_path = path.to_owned();
        let worker_bell = bell.clone();
        let worker = std::thread::Builder::new()
            .name("tersely-sqlite".into())
            .spawn(move || run_worker(worker_path, worker_bell, opened, &task_receiver))
            .map_err(|error| Error::io("start a thread", &error))?;

        let tag = outcome.await.map_err(|_| ended(path))??;
        Ok(Self {
            tag,
            bell,
            path: path.to_owned(),
            tasks,
            watching: Once::new(),
            worker: Some(worker),
        })
    }

    fn submit(&self, task: Task) {
        // A job that can't be sent is dropped with its sender, so its caller gets an error.
        if self.tasks.send(task).is_err() {
            tracing::debug!("the SQLite worker has ended");
        }
    }

    async fn call<T: Send + 'static>(
        &self,
        access: Access,
        query: impl FnMut(&mut Tables) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (caller, outcome) = oneshot::channel();
        self.submit(Task::Job(Box::new(Call { access, query, result: None, caller })));
        outcome.await.map_err(|_| ended(&self.path))?
    }

    pub(super) async fn append(&self, outgoing: Outgoing) -> Result<Appended> {
        let text = outgoing.content.text().into_owned();
        check_size(&text)?;

        match self.call(Access::Append, move |tables| tables.append(&outgoing, &text)).await? {
            Insertion::Done(appended) => Ok(appended),
            Insertion::QueueFull(error) => Err(error),
            Insertion::DiskFull => Err(schema::disk_full(&self.path)),
        }
    }

    pub(super) async fn update<T: Send + 'static>(
        &self,
        queue: &Queue,
        offer: Offer,
        mut step: impl Step<T>,
    ) -> Result<T> {
        let queue = queue.clone();
        self.call(Access::Write, move |tables| tables.update(&queue, &offer, &mut step)).await
    }

    pub(super) async fn queues(&self) -> Result<Vec<Queue>> {
        let rows = self.call(Access::Read, |tables| tables.rings()).await?;
        Ok(rows.iter().map(|(name, _)| Queue::new(name)).collect())
    }

    pub(super) async fn waiting(&self, queue: &Queue) -> Result<Vec<Waiting>> {
        let queue = queue.clone();
        self.call(Access::Read, move |tables| tables.waiting(&queue)).await
    }

    pub(super) async fn size(&self, queue: &Queue) -> Result<usize> {
        let queue = queue.clone();
        self.call(Access::Read, move |tables| tables.size(&queue)).await
    }

    pub(super) async fn get(&self, seq: u64) -> Result<Option<Letter>> {
        self.call(Access::Read, move |tables| tables.get(seq)).await
    }

    /// The rows are parsed here and not on the worker's thread, which every send waits for.
    pub(super) async fn page(&self, after: u64) -> Result<Page> {
        let (rows, through) = self.call(Access::Read, move |tables| tables.page(after)).await?;
        Ok(Page { letters: rows.into_iter().map(Unparsed::into_letter).collect(), through })
    }

    pub(super) async fn last(&self) -> Result<u64> {
        self.call(Access::Read, |tables| tables.last()).await
    }

    pub(super) async fn prune(&self, prune: Prune) -> Result<usize> {
        let shared = Arc::new(prune);
        let mut after = 0;
        let mut total = 0;
        loop {
            let prune = shared.clone();
            let pruned =
                self.call(Access::Write, move |tables| tables.prune(&prune, after)).await?;
            let Some((end, count)) = pruned else { return Ok(total) };
            after = end;
            total += count;
        }
    }

    pub(super) async fn read(&self, key: &str) -> Result<Option<Document>> {
        let key = key.to_owned();
        self.call(Access::Read, move |tables| tables.read(&key)).await
    }

    pub(super) async fn write(
        &self,
        key: &str,
        text: Arc<str>,
        expected: u64,
    ) -> Result<Option<u64>> {
        let key = key.to_owned();
        self.call(Access::Write, move |tables| tables.write(&key, &text, expected)).await
    }

    pub(super) async fn delete(&self, key: &str) -> Result<()> {
        let key = key.to_owned();
        self.call(Access::Write, move |tables| tables.delete(&key)).await
    }

    pub(super) async fn list(&self, folder: &str) -> Result<Vec<Document>> {
        let folder = folder.to_owned();
        self.call(Access::Read, move |tables| tables.list(&folder)).await
    }

    /// The worker takes its tasks in order, so it watches before the listener next reads.
    pub(super) async fn listen(&self, signals: Vec<Signal>) -> Result<Listener> {
        self.watching.call_once(|| self.submit(Task::Watch(self.tasks.clone())));
        Ok(self.bell.listen(signals))
    }
}

/// Waits for the connection to close, so that the last process leaves one whole file.
impl Drop for Sqlite {
    fn drop(&mut self) {
        self.submit(Task::Stop);

        // A thread can't join itself.
        if let Some(worker) = self.worker.take()
            && worker.thread().id() != std::thread::current().id()
            && worker.join().is_err()
        {
            tracing::error!("the SQLite worker panicked");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Access;
    use crate::store::Store;
    use crate::{Bus, ErrorKind};

    #[tokio::test]
    async fn a_full_disk_refuses_and_keeps_what_it_has() {
        let folder = tempfile::tempdir().unwrap();
        let bus = Bus::open(folder.path().join("bus.db")).await.unwrap();
        let (a, b) = (bus.add_agent("A").await.unwrap(), bus.add_agent("B").await.unwrap());
        let Store::Sqlite(store) = &bus.core.store else { panic!("a path opens SQLite") };
        let limit =
            |tables: &mut super::Tables| tables.db.pragma_update(None, "max_page_count", 50);
        store.call(Access::Write, limit).await.unwrap();

        let kept = a.send("A→B:NOP").await.unwrap().id;
        let error = a.send(format!("A→B:DATA:d:{}", "x".repeat(200_000))).await.unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Full, "{error}");
        assert_eq!(bus.agents().await.unwrap()[1].pending, 1);
        assert_eq!(b.inbox().recv().await.unwrap().id(), kept);
    }
}
