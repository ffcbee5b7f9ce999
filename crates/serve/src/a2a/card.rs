//! The card of an agent.
//!
//! A client reads a card to learn that it needs a token. So the public one is the same for any name, and
//! tells nothing of the bus, not even who is on it.

use std::sync::Arc;

use a2a::{
    AgentCapabilities, AgentCard, AgentInterface, AgentSkill, HttpAuthSecurityScheme,
    SecurityScheme,
};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::Response;
use tersely_system::http;

use super::CARD_PATH;
use crate::Shared;
use crate::refusal::{Refusal, Result};
use crate::request::AgentName;
use crate::response::json_response;

pub(super) async fn of_agent(
    State(shared): State<Arc<Shared>>,
    AgentName(name): AgentName,
    headers: HeaderMap,
) -> Result<Response> {
    Ok(json_response(&public(&shared, &name, &headers)?))
}

pub(super) async fn at_root(
    State(shared): State<Arc<Shared>>,
    headers: HeaderMap,
) -> Result<Response> {
    let Some(name) = &shared.options.root_card else {
        let message = "each agent has a card of its own";
        let hint = format!(
            "it is at /agents/NAME{CARD_PATH}, and `tersely serve --card NAME` puts one here too"
        );
        return Err(Refusal::new(StatusCode::NOT_FOUND, "no-route", message).with_hint(hint));
    };
    Ok(json_response(&public(&shared, name, &headers)?))
}

/// The card for a caller with a token, which adds the agent's role and groups.
pub(super) async fn extended(
    shared: &Shared,
    name: &str,
    headers: &HeaderMap,
) -> Result<AgentCard> {
    let mut card = public(shared, name, headers)?;
    let agents = shared.options.bus.agents().await?;

    if let Some(agent) = agents.into_iter().find(|agent| agent.name == name) {
        if let Some(role) = agent.role {
            card.description += &format!(" Its role is {role}.");
        }
        card.skills[0].tags.extend(agent.groups);
    }
    Ok(card)
}

fn public(shared: &Shared, name: &str, headers: &HeaderMap) -> Result<AgentCard> {
    let url = endpoint(shared, name, headers)
        .ok_or_else(|| Refusal::invalid("the request names no host"))?;
    let bearer = HttpAuthSecurityScheme {
        scheme: "Bearer".into(),
        description: Some("The caller's own token, from `tersely agent token`".into()),
        bearer_format: None,
    };

    Ok(AgentCard {
        name: name.into(),
        description: format!("The agent {name} on a Tersely bus."),
        version: env!("CARGO_PKG_VERSION").into(),
        supported_interfaces: vec![AgentInterface::new(url, a2a::TRANSPORT_PROTOCOL_JSONRPC)],
        capabilities: AgentCapabilities {
            streaming: Some(true),
            push_notifications: Some(false),
            extensions: None,
            extended_agent_card: Some(true),
        },
        default_input_modes: vec!["text/plain".into(), "application/json".into()],
        default_output_modes: vec!["text/plain".into()],
        skills: vec![mail_skill()],
        security_schemes: Some([("bearer".into(), SecurityScheme::HttpAuth(bearer))].into()),
        security_requirements: Some(vec![[("bearer".into(), Vec::new())].into()]),
        provider: None,
        documentation_url: None,
        icon_url: None,
        signatures: None,
    })
}

fn mail_skill() -> AgentSkill {
    AgentSkill {
        id: "mail".into(),
        name: "Mail".into(),
        description:
            "Reads plain words, a command in AIL or a note in A2AL. Its reply completes the task."
                .into(),
        tags: vec!["ail".into(), "a2al".into()],
        examples: Some(vec!["Is the build green?".into(), "DO:task:build|mode:prod".into()]),
        input_modes: None,
        output_modes: None,
        security_requirements: None,
    }
}

/// The URL that takes an agent's calls. None if we have no public URL, and the request has no valid host.
fn endpoint(shared: &Shared, name: &str, headers: &HeaderMap) -> Option<String> {
    let base = match &shared.options.public_url {
        Some(url) => url.clone(),
        None => requested_origin(headers)?,
    };

    let mut url = http::url(&base).ok()?;
    url.path_segments_mut().ok()?.pop_if_empty().extend(["agents", name, "a2a"]);
    Some(url.into())
}

fn requested_origin(headers: &HeaderMap) -> Option<String> {
    let host = headers.get(header::HOST)?.to_str().ok()?;
    // This server has no TLS, so only a proxy in front of it can say that the client used it.
    let is_secure = headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
    let scheme = if is_secure { "https" } else { "http" };
    Some(format!("{scheme}://{host}"))
}
