//! Bearer tokens. The directory holds their hashes, so a token works on every store and ends with its agent.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::agent::Agent;
use crate::bus::Bus;
use crate::directory::{DIRECTORY, Directory, Listing};
use crate::error::{Error, ErrorKind, Result, shown};
use crate::util::{Time, digest, hex, now, system_time};

const MOST_TOKENS: usize = 16;
/// `tsy_` and 8 digits, which name a token and are no secret.
const ID_LENGTH: usize = 12;

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Grant {
    id: String,
    pub(crate) hash: String,
    at: Time,
}

/// A new token, with 192 random bits after its id.
///
/// # Errors
///
/// The system gives no random bytes.
pub fn random() -> Result<String> {
    let mut bytes = [0; 28];
    getrandom::fill(&mut bytes)
        .map_err(|error| Error::store(format!("can't get random bytes: {error}")))?;
    Ok(format!("tsy_{}_{}", hex(&bytes[..4]), hex(&bytes[4..])))
}

/// What is kept of a token, and compared in its place.
pub fn hash(token: &str) -> String {
    digest([token])
}

/// Gives an agent one more token.
///
/// # Errors
///
/// It has its limit, or the store fails.
pub async fn issue(agent: &Agent) -> Result<String> {
    let token = random()?;
    let add = |listing: &mut Listing| {
        let tokens = &mut listing.member_mut(&agent.name)?.tokens;
        if tokens.len() >= MOST_TOKENS {
            let message = format!("{} has its limit of {MOST_TOKENS} tokens", shown(&agent.name));
            return Err(Error::new(ErrorKind::Full, message).with_hint("revoke one first"));
        }
        tokens.push(Grant { id: token[..ID_LENGTH].into(), hash: hash(&token), at: now() });
        Ok(())
    };
    agent.bus.change(DIRECTORY, add).await?;
    Ok(token)
}

/// The ids of an agent's tokens, and when each was issued.
///
/// # Errors
///
/// The store fails.
pub async fn list(agent: &Agent) -> Result<Vec<(String, SystemTime)>> {
    let directory = agent.bus.fresh_directory().await?;
    let grants =
        directory.listing.agents.get(&*agent.name).into_iter().flat_map(|member| &member.tokens);
    Ok(grants.map(|grant| (grant.id.clone(), system_time(grant.at))).collect())
}

/// Ends the token of an id, or all of an agent's, and says how many. A whole token stands for its id.
///
/// # Errors
///
/// The agent has no such token, or the store fails.
pub async fn revoke(agent: &Agent, id: Option<&str>) -> Result<usize> {
    let mut count = 0;
    let remove = |listing: &mut Listing| {
        let is_named = |grant: &mut Grant| id.is_none_or(|id| id.starts_with(&grant.id));
        count = listing.member_mut(&agent.name)?.tokens.extract_if(.., is_named).count();
        match count == 0 && id.is_some() {
            true => Err(Error::new(
                ErrorKind::Unknown,
                format!("{} has no such token", shown(&agent.name)),
            )),
            false => Ok(()),
        }
    };
    agent.bus.change(DIRECTORY, remove).await?;
    Ok(count)
}

/// The agent that has a token of this hash, as far as the store has told of changes.
///
/// # Errors
///
/// The store fails.
pub async fn holder(bus: &Bus, hash: &str) -> Result<Option<Agent>> {
    Ok(holder_in(&*bus.directory().await?, bus, hash))
}

/// The same after asking the store, for a token that may be new.
///
/// # Errors
///
/// The store fails.
pub async fn fresh_holder(bus: &Bus, hash: &str) -> Result<Option<Agent>> {
    Ok(holder_in(&*bus.fresh_directory().await?, bus, hash))
}

fn holder_in(directory: &Directory, bus: &Bus, hash: &str) -> Option<Agent> {
    Some(Agent { bus: bus.clone(), name: directory.holders.get(hash)?.clone() })
}
