//! Bearer tokens. The directory holds their hashes, so a token works on every store and ends with
//! its agent.

use std::time::SystemTime;

use tersely_system::hash::{digest, hex};

use super::agent::Agent;
use super::bus::Bus;
use crate::time::{now, system_time};
use crate::types::directory::{DIRECTORY, Directory, Grant, Listing};
use crate::types::error::{Error, ErrorKind, Result, quoted};
use crate::types::name::refuse_human;

const MAX_TOKENS: usize = 16;
/// `tsy_` and 8 digits, which name a token and are no secret.
const ID_LENGTH: usize = 12;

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
/// It is `human` or has its limit, or the store fails.
pub async fn issue(agent: &Agent) -> Result<String> {
    refuse_human(&agent.name)?;
    let token = random()?;
    agent
        .core()
        .change(DIRECTORY, |listing: &mut Listing| {
            let tokens = &mut listing.member_mut(&agent.name)?.tokens;
            if tokens.len() >= MAX_TOKENS {
                let message =
                    format!("{} has its limit of {MAX_TOKENS} tokens", quoted(&agent.name));
                return Err(Error::new(ErrorKind::Full, message).with_hint("revoke one first"));
            }
            tokens.push(Grant { id: token[..ID_LENGTH].into(), hash: hash(&token), at: now() });
            Ok(())
        })
        .await?;
    Ok(token)
}

/// The ids of an agent's tokens, and when each was issued.
///
/// # Errors
///
/// The store fails.
pub async fn list(agent: &Agent) -> Result<Vec<(String, SystemTime)>> {
    let directory = agent.core().fresh_directory().await?;
    let grants =
        directory.listing.agents.get(&*agent.name).into_iter().flat_map(|member| &member.tokens);
    Ok(grants.map(|grant| (grant.id.clone(), system_time(grant.at))).collect())
}

/// Ends the token of an id, or all of an agent's, and says how many. A whole token stands for its
/// id.
///
/// # Errors
///
/// The agent has no such token, or the store fails.
pub async fn revoke(agent: &Agent, id: Option<&str>) -> Result<usize> {
    let mut count = 0;
    agent
        .core()
        .change(DIRECTORY, |listing: &mut Listing| {
            let tokens = &mut listing.member_mut(&agent.name)?.tokens;
            count = tokens
                .extract_if(.., |grant| id.is_none_or(|id| id.starts_with(&grant.id)))
                .count();
            if count == 0 && id.is_some() {
                let reason = format!("{} has no such token", quoted(&agent.name));
                return Err(Error::new(ErrorKind::Unknown, reason));
            }
            Ok(())
        })
        .await?;
    Ok(count)
}

/// The agent that has a token of this hash, by the cached directory.
///
/// # Errors
///
/// The store fails.
pub async fn holder(bus: &Bus, hash: &str) -> Result<Option<Agent>> {
    let directory = bus.core.directory().await?;
    Ok(holder_in(&directory, bus, hash))
}

/// The same after asking the store, for a token that may be new.
///
/// # Errors
///
/// The store fails.
pub async fn fresh_holder(bus: &Bus, hash: &str) -> Result<Option<Agent>> {
    let directory = bus.core.fresh_directory().await?;
    Ok(holder_in(&directory, bus, hash))
}

fn holder_in(directory: &Directory, bus: &Bus, hash: &str) -> Option<Agent> {
    Some(Agent { bus: bus.clone(), name: directory.holders.get(hash)?.clone() })
}
