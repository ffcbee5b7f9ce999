//! The store in one file, which any number of processes on a machine share with no daemon.

mod reserve;
mod schema;
mod tables;
mod worker;

use std::path::{Path, PathBuf};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Once};
use std::thread::JoinHandle;

use tokio::sync::oneshot;

use self::tables::{Tables, Unparsed};
use self::worker::{Job, Task, Worker};
use super::{Appended, Bell, Document, Draft, Listener, Offer, Page, Prune, Signal, Step, Waiting};
use crate::content::check_size;
use crate::error::{Error, Result};
use crate::id::Tag;
use crate::letter::Letter;
use crate::name::Queue;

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
        if let Some(outcome) = failure.map(Err).or(self.result.map(Ok)) {
            _ = self.caller.send(outcome);
        }
    }
}

fn ended(path: &Path) -> Error {
    Error::store(format!("the connection to {} has ended", path.display()))
}

impl Sqlite {
    pub(crate) async fn open(path: &Path) -> Result<Self> {
        let ((tasks, received), (opened, outcome)) = (channel(), oneshot::channel());
        let (bell, path) = (Arc::<Bell>::default(), path.to_owned());
        let (own_bell, own_path) = (bell.clone(), path.clone());
        let work = move || match Worker::open(own_path, own_bell) {
            Ok(worker) => {
                _ = opened.send(Ok(worker.tag));
                worker.run(&received);
            }
            Err(error) => _ = opened.send(Err(error)),
        };
        let worker = std::thread::Builder::new().name("tersely-sqlite".into()).spawn(work);
        let worker = Some(worker.map_err(|error| Error::io("start a thread", &error))?);
        let tag = outcome.await.map_err(|_| ended(&path))??;
        Ok(Self { tag, bell, path, tasks, watching: Once::new(), worker })
    }

    async fn call<T: Send + 'static>(
        &self,
        access: Access,
        query: impl FnMut(&mut Tables) -> rusqlite::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (caller, outcome) = oneshot::channel();
        _ = self.tasks.send(Task::Job(Box::new(Call { access, query, result: None, caller })));
        outcome.await.map_err(|_| ended(&self.path))?
    }

    pub(super) async fn append(&self, draft: Draft) -> Result<Appended> {
        let text = draft.content.text().into_owned();
        check_size(&text)?;
        let appended =
            self.call(Access::Append, move |tables| tables.append(&draft, &text)).await??;
        appended.ok_or_else(|| schema::disk_full(&self.path))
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
        Ok(rows.iter().map(|(name, _)| Queue::spelled(name)).collect())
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

    /// The caller parses, as every send waits for the worker.
    pub(super) async fn page(&self, after: u64) -> Result<Page> {
        let (rows, through) = self.call(Access::Read, move |tables| tables.page(after)).await?;
        Ok(Page { letters: rows.into_iter().map(Unparsed::into_letter).collect(), through })
    }

    pub(super) async fn last(&self) -> Result<u64> {
        self.call(Access::Read, |tables| tables.last()).await
    }

    pub(super) async fn prune(&self, prune: Prune) -> Result<usize> {
        let (prune, mut after, mut total) = (Arc::new(prune), 0, 0);
        loop {
            let prune = prune.clone();
            let stretch =
                self.call(Access::Write, move |tables| tables.prune(&prune, after)).await?;
            let Some((end, count)) = stretch else { return Ok(total) };
            (after, total) = (end, total + count);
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
        self.watching.call_once(|| _ = self.tasks.send(Task::Watch(self.tasks.clone())));
        Ok(self.bell.listen(signals))
    }
}

/// Waits for the connection to close, so that the last process leaves one whole file.
impl Drop for Sqlite {
    fn drop(&mut self) {
        _ = self.tasks.send(Task::Stop);
        let others =
            self.worker.take().filter(|worker| worker.thread().id() != std::thread::current().id());
        _ = others.map(JoinHandle::join);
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
        let Store::Sqlite(store) = bus.store() else { panic!("a path opens SQLite") };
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
