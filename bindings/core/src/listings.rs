//! What a bus lists, as JSON.

use serde_json::json;
use tersely::bus::internal::{ReservationJson, TaskJson};
use tersely::bus::{AgentInfo, Bus, Reservation};

use crate::fault::Result;
use crate::json::to_json;
use crate::mail::LetterJson;

pub(crate) async fn list_agents(bus: &Bus) -> Result<String> {
    let mut agents = Vec::new();
    for AgentInfo { name, role, groups, topics, pending, .. } in bus.agents().await? {
        agents.push(json!({
            "name": name,
            "role": role,
            "groups": groups,
            "topics": topics,
            "pending": pending,
        }));
    }
    Ok(to_json(&agents))
}

pub(crate) async fn list_dead_letters(bus: &Bus) -> Result<String> {
    let mut letters = Vec::new();
    for dead in bus.dead_letters().await? {
        let extra = json!({"recipient": dead.recipient, "reason": dead.reason});
        letters.push(LetterJson::with(&dead.letter, dead.letter.text(), extra));
    }
    Ok(to_json(&letters))
}

pub(crate) async fn list_tasks(bus: &Bus, only_unfinished: bool) -> Result<String> {
    let tasks = if only_unfinished { bus.unfinished_tasks().await? } else { bus.tasks().await? };
    Ok(to_json(&tasks.iter().map(TaskJson::from).collect::<Vec<_>>()))
}

pub(crate) fn reservations_json(reservations: Vec<Reservation>) -> String {
    to_json(&reservations.into_iter().map(ReservationJson::from).collect::<Vec<_>>())
}
