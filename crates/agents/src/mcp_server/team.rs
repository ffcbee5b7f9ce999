//! The tools `agents`, `profile`, `tasks`, `reserve` and `release`.

use std::time::Duration;

use serde::Deserialize;
use tersely_bus::internal::{from_root, title_of};
use tersely_bus::{AgentInfo, Profile, Reservation, Reserve, Task};

use super::Server;
use super::error::ToolError;
use super::mail::non_blank;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ProfileChange {
    role: Option<String>,
    join: Option<String>,
    leave: Option<String>,
    doing: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ReservePaths {
    paths: Option<Paths>,
    minutes: Option<u32>,
    reason: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ReleasePaths {
    paths: Option<Paths>,
}

/// Models give a single path as a text, whatever the schema says.
#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a list of paths")]
enum Paths {
    One(String),
    List(Vec<String>),
}

impl Server {
    pub(super) async fn agents(&self) -> Result<String, ToolError> {
        let agents = self.options.bus.agents().await?;
        let lines: Vec<_> = agents.iter().map(|agent| self.describe_agent(agent)).collect();
        Ok(lines.join("\n"))
    }

    fn describe_agent(&self, agent: &AgentInfo) -> String {
        let mut line = agent.name.clone();
        if let Some(role) = &agent.role {
            line += &format!("({role})");
        }
        let is_you = agent.name == self.options.agent.name();
        if is_you {
            line += "; you";
        }
        if !agent.groups.is_empty() {
            line += &format!("; in <{}>", agent.groups.join("> <"));
        }
        if agent.pending > 0 {
            line += &format!("; {} unread", agent.pending);
        }

        let Some(presence) = agent.presence.as_ref().filter(|_| !is_you) else { return line };
        if !presence.is_here {
            line += "; away";
        } else if let Some(worktree) = &presence.worktree
            && worktree != self.claims.attendance.worktree()
        {
            line += &format!("; at {}", worktree.display());
        }
        if let Some(doing) = &presence.doing {
            line += &format!("; on {doing:?}");
        }
        line
    }

    pub(super) async fn profile(&self, change: ProfileChange) -> Result<String, ToolError> {
        let agent = &self.options.agent;
        let mut profile = Profile::new(agent.name());
        if let Some(role) = non_blank(change.role) {
            profile = profile.role(role.trim());
        }
        for group in groups_in(change.join.as_deref()) {
            profile = profile.group(group);
        }
        self.options.bus.add_agent(profile).await?;

        for group in groups_in(change.leave.as_deref()) {
            agent.leave(group).await?;
        }
        if let Some(doing) = non_blank(change.doing) {
            self.claims.attendance.set_doing(Some(&doing)).await?;
        }
        self.agents().await
    }

    pub(super) async fn tasks(&self) -> Result<String, ToolError> {
        let tasks = self.options.bus.unfinished_tasks().await?;
        if tasks.is_empty() {
            return Ok("No task is open.".into());
        }
        Ok(tasks.iter().map(describe_task).collect::<Vec<_>>().join("\n"))
    }

    /// The tasks that an earlier connection of this agent has read and never answered.
    pub(super) async fn tasks_left_over(&self) -> Result<Vec<String>, tersely_bus::Error> {
        let agent = &self.options.agent;
        let waiting = agent.peek(&[], Duration::ZERO).await?;
        let mut tasks = self.options.bus.unfinished_tasks().await?;
        tasks.retain(|task| {
            task.holder.as_deref() == Some(agent.name())
                && task.letter.recipients().any(|name| name == agent.name())
                && !waiting.contains(&task.letter.id())
        });
        Ok(tasks.iter().map(|task| task.letter.id().to_string()).collect())
    }

    pub(super) async fn reserve(&self, arguments: ReservePaths) -> Result<String, ToolError> {
        let patterns = self.patterns(arguments.paths)?;
        if patterns.is_empty() {
            return Ok(describe_reservations(&self.options.bus.reservations().await?));
        }

        let mut request = Reserve::new(patterns);
        if let Some(minutes) = arguments.minutes.filter(|&minutes| minutes > 0) {
            request = request.duration(Duration::from_secs(60 * u64::from(minutes)));
        }
        if let Some(reason) = non_blank(arguments.reason) {
            request = request.reason(&reason);
        }
        Ok(describe_reservations(&self.claims.attendance.reserve(request).await?))
    }

    pub(super) async fn release(&self, arguments: ReleasePaths) -> Result<String, ToolError> {
        let released = self.options.agent.release(&self.patterns(arguments.paths)?).await?;
        if released.is_empty() {
            return Ok("You hold no such reservation.".into());
        }
        Ok(format!("Released {}", released.join(", ")))
    }

    fn patterns(&self, paths: Option<Paths>) -> Result<Vec<String>, ToolError> {
        let paths = match paths {
            Some(Paths::One(path)) => vec![path],
            Some(Paths::List(paths)) => paths,
            None => Vec::new(),
        };
        let worktree = self.claims.attendance.worktree();
        let given = paths.iter().filter(|path| !path.trim().is_empty());
        Ok(given.map(|path| from_root(path, worktree)).collect::<Result<_, _>>()?)
    }
}

/// The names in `a, <b>`.
fn groups_in(list: Option<&str>) -> impl Iterator<Item = &str> {
    let names = list.unwrap_or("").split(',').map(|name| name.trim_matches([' ', '<', '>']));
    names.filter(|name| !name.is_empty())
}

fn describe_task(Task { letter, state, holder, .. }: &Task) -> String {
    let recipients: Vec<_> = letter.recipients().collect();
    let holder = holder.as_ref().map_or(String::new(), |holder| format!(" by {holder}"));
    let route = format!("{}→{}", letter.sender(), recipients.join(","));
    format!("[{}] {state}{holder}; {route}; {:?}", letter.id(), title_of(letter))
}

fn describe_reservations(reservations: &[Reservation]) -> String {
    if reservations.is_empty() {
        return "Nothing is reserved.".into();
    }
    reservations.iter().map(Reservation::to_string).collect::<Vec<_>>().join("\n")
}
