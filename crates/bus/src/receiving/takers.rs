//! Who has acknowledged a group's task. Its queue forgets that, and the task isn't done yet.

use serde::{Deserialize, Serialize};

use crate::core::Core;
use crate::store::{from_json, to_json};
use crate::types::error::Result;
use crate::types::letter::Letter;
use crate::types::name::Queue;

const FOLDER: &str = "taken";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Taker {
    seq: u64,
    agent: Option<String>,
}

fn key_of(seq: u64) -> String {
    format!("{FOLDER}/{seq}")
}

pub(super) fn is_shared_task(queue: &Queue, letter: &Letter) -> bool {
    queue.group().is_some() && letter.is_task()
}

/// The first agent to be recorded stays.
pub(super) async fn record(core: &Core, seq: u64, agent: &str) -> Result<()> {
    let taker = Taker { seq, agent: Some(agent.into()) };
    core.store.write(&key_of(seq), to_json(&taker)?, 0).await?;
    Ok(())
}

pub(crate) async fn of(core: &Core, seq: u64) -> Result<Option<String>> {
    let (taker, _) = core.document::<Taker>(&key_of(seq)).await?;
    Ok(taker.agent)
}

pub(crate) async fn forget_pruned(core: &Core) -> Result<()> {
    for document in core.store.list(FOLDER).await? {
        let Taker { seq, .. } = from_json("taker of a task", &document.text)?;
        if core.store.get(seq).await?.is_none() {
            core.store.delete(&key_of(seq)).await?;
        }
    }
    Ok(())
}
