//! Keeps an agent present for as long as its process lives.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tersely_system::project::Project;
use tersely_system::{git, process};
use tokio::sync::Mutex;
use tokio::task::JoinSet;

use super::lock::Lock;
use super::{LEASE, Record, Visit, key_of, name_for_window};
use crate::agents::{self, Profile};
use crate::core::Core;
use crate::reservations::{self, Reservation, Reserve};
use crate::time::now;
use crate::types::error::{Error, ErrorKind, Result};
use crate::types::name::refuse_human;
use crate::types::text::one_line;

/// An agent, and the folder that it works in; see [`Bus::take_seat`](crate::Bus::take_seat).
#[derive(Clone, Debug)]
#[must_use]
pub struct Seat {
    profile: Profile,
    worktree: PathBuf,
    is_exclusive: bool,
}

impl Seat {
    /// A seat in the worktree around `folder`.
    pub fn new(profile: impl Into<Profile>, folder: impl AsRef<Path>) -> Self {
        let worktree = Project::around(folder.as_ref()).root;
        Self { profile: profile.into(), worktree, is_exclusive: false }
    }

    /// If the name is another's, takes `NAME-2`, `NAME-3` and so on.
    ///
    /// A name stays with its worktree, so a process that restarts there gets it back.
    pub fn exclusive(self, is_exclusive: bool) -> Self {
        Self { is_exclusive, ..self }
    }
}

/// An agent is present until this leaves, is dropped, or its process dies.
pub struct Attendance {
    visitor: Arc<Visitor>,
    visit_id: u64,
    /// Dropping the set ends the task that renews the visit.
    _renewing: JoinSet<()>,
    lock: Option<Lock>,
}

struct Visitor {
    core: Arc<Core>,
    agent: String,
    worktree: PathBuf,
    /// It stays locked during a write, so that an older state never replaces a newer one.
    visit: Mutex<Visit>,
}

pub(crate) async fn take_seat(core: Arc<Core>, seat: Seat) -> Result<Attendance> {
    refuse_human(seat.profile.name())?;
    seat.profile.check()?;

    let visit_id = fastrand::u64(1..);
    let lock = Lock::take(&seat.worktree, visit_id);
    let visit = Visit {
        id: visit_id,
        since: now(),
        seen: now(),
        worktree: Some(seat.worktree.display().to_string()),
        branch: git::branch(&seat.worktree),
        host: process::parent(),
        ..Visit::default()
    };

    let agent = enter_as_agent(&core, &seat, &visit).await?;
    let visitor = Arc::new(Visitor { core, agent, worktree: seat.worktree, visit: visit.into() });
    let mut renewing = JoinSet::new();
    renewing.spawn(renew_forever(visitor.clone()));
    Ok(Attendance { visitor, visit_id, _renewing: renewing, lock })
}

/// Records a visit, and gives the name that it got.
async fn enter_as_agent(core: &Core, seat: &Seat, visit: &Visit) -> Result<String> {
    let wanted = seat.profile.name();
    loop {
        let name = if seat.is_exclusive {
            name_for_window(core, wanted, &seat.worktree).await?
        } else {
            wanted.into()
        };
        seat.profile.renamed(&name).check()?;

        // The visit comes before the agent, as a name with an agent and no visit counts as the user's.
        let entering = core
            .change(&key_of(&name), |record: &mut Record| {
                if seat.is_exclusive && record.open_visit().is_some() {
                    return Err(Error::new(ErrorKind::Conflict, "the name is taken"));
                }
                if name != wanted {
                    record.instead_of = Some(wanted.into());
                }
                record.enter(&name, visit);
                Ok(())
            })
            .await;
        match entering {
            Err(error) if error.kind() == ErrorKind::Conflict => {
                tracing::debug!(name, "another process took the name first");
            }
            Err(error) => return Err(error),
            Ok(_) => return Ok(agents::add(core, seat.profile.renamed(&name)).await?.to_string()),
        }
    }
}

async fn renew_forever(visitor: Arc<Visitor>) {
    loop {
        tokio::time::sleep(LEASE / 4).await;
        if let Err(error) = visitor.update(|_| {}).await {
            tracing::warn!(kind = ?error.kind(), "can't renew this agent's presence");
        }
    }
}

impl Visitor {
    async fn update(&self, change: impl FnOnce(&mut Visit)) -> Result<()> {
        let mut visit = self.visit.lock().await;
        change(&mut visit);
        visit.seen = now();
        visit.branch = git::branch(&self.worktree);

        let key = key_of(&self.agent);
        self.core
            .change(&key, |record: &mut Record| {
                record.enter(&self.agent, &visit);
                Ok(())
            })
            .await?;
        Ok(())
    }
}

impl Attendance {
    /// The agent's name, which may differ from the one that an [exclusive](Seat::exclusive) seat asked for.
    pub fn name(&self) -> &str {
        &self.visitor.agent
    }

    /// The root of its worktree.
    pub fn worktree(&self) -> &Path {
        &self.visitor.worktree
    }

    /// Says what the agent works on, or that it is free.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn set_doing(&self, doing: Option<&str>) -> Result<()> {
        self.visitor.update(|visit| visit.doing = doing.map(one_line)).await
    }

    /// As [`Agent::reserve`](crate::Agent::reserve). The reservations end with this attendance.
    ///
    /// # Errors
    ///
    /// As that.
    pub async fn reserve(&self, request: Reserve) -> Result<Vec<Reservation>> {
        reservations::reserve(&self.visitor.core, self.name(), Some(self.visit_id), request).await
    }

    /// Says that the agent has gone, so that nobody waits for its lease to end.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn leave(&self) -> Result<()> {
        self.visitor.update(|visit| visit.has_left = true).await?;
        if let Some(lock) = &self.lock {
            lock.remove_file();
        }
        Ok(())
    }
}

impl fmt::Debug for Attendance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Attendance").field("name", &self.name()).finish_non_exhaustive()
    }
}
