//! Shows agents, tasks and reservations as the rows of a table.

use std::time::{Duration, SystemTime};

use tersely::bus::internal::{span, title_of};
use tersely::bus::{Letter, Presence, Reservation, Task};

/// How long ago something was, as in `5m`.
pub(crate) fn age(time: SystemTime) -> String {
    span(time.elapsed().unwrap_or(Duration::ZERO))
}

pub(crate) fn route(letter: &Letter) -> String {
    const MAX_NAMED: usize = 3;

    let recipients: Vec<_> = letter.recipients().collect();
    let more = if recipients.len() > MAX_NAMED { ",…" } else { "" };
    format!(
        "{} → {}{more}",
        letter.sender(),
        recipients[..recipients.len().min(MAX_NAMED)].join(",")
    )
}

/// Since when, where, and on what.
pub(crate) fn presence_cells(presence: &Presence) -> [String; 3] {
    let state = if presence.is_here { "here" } else { "away" };
    let mut place =
        presence.worktree.as_ref().map_or(String::new(), |path| path.display().to_string());
    if let Some(branch) = &presence.branch {
        place += &format!(" ({branch})");
    }
    [
        format!("{state} for {}", age(presence.since)),
        place,
        presence.doing.clone().unwrap_or_default(),
    ]
}

pub(crate) const TASK_HEADINGS: [&str; 6] = ["id", "state", "holder", "age", "route", "task"];

pub(crate) fn task_row(Task { letter, state, holder, .. }: &Task) -> Vec<String> {
    vec![
        letter.id().to_string(),
        state.to_string(),
        holder.clone().unwrap_or_else(|| "-".into()),
        age(letter.accepted_at()),
        route(letter),
        title_of(letter),
    ]
}

pub(crate) fn reservation_row(reservation: &Reservation) -> Vec<String> {
    vec![
        reservation.pattern.clone(),
        reservation.holder.clone(),
        format!("for {}", span(reservation.remaining())),
        reservation.reason.clone().unwrap_or_default(),
    ]
}
