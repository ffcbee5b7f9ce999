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

use crate::Shared;
use crate::refusal::{Refusal, Result, json};
use crate::request::Named;

pub(super) async fn of_agent(
    State(shared): State<Arc<Shared>>,
    Named(name): Named,
    headers: HeaderMap,
) -> Result<Response> {
    Ok(json(&public(&shared, &name, &headers)?))
}

pub(super) async fn at_root(
    State(shared): State<Arc<Shared>>,
    headers: HeaderMap,
) -> Result<Response> {
    let name = shared.options.root_card.as_deref().ok_or_else(|| {
        Refusal::new(StatusCode::NOT_FOUND, "no-route", "each agent has a card of its own")
            .with_hint(format!(
                "it is at /agents/NAME{}, and `tersely serve --card NAME` puts one here too",
                super::CARD
            ))
    })?;
    Ok(json(&public(&shared, name, &headers)?))
}

/// With the agent's role and groups.
pub(super) async fn extended(
    shared: &Shared,
    name: &str,
    headers: &HeaderMap,
) -> Result<AgentCard> {
    let mut card = public(shared, name, headers)?;
    if let Some(agent) =
        shared.options.bus.agents().await?.into_iter().find(|agent| agent.name == name)
    {
        card.description.extend(agent.role.map(|role| format!(" Its role is {role}.")));
        card.skills[0].tags.extend(agent.groups);
    }
    Ok(card)
}

fn endpoint(shared: &Shared, name: &str, headers: &HeaderMap) -> Option<String> {
    let is_secure = headers.get("x-forwarded-proto").is_some_and(|scheme| scheme == "https");
    let asked = || {
        Some(format!(
            "http{}://{}",
            if is_secure { "s" } else { "" },
            headers.get(header::HOST)?.to_str().ok()?
        ))
    };
    let mut url = http::url(&shared.options.public_url.clone().or_else(asked)?).ok()?;
    url.path_segments_mut().ok()?.pop_if_empty().extend(["agents", name, "a2a"]);
    Some(url.into())
}

fn public(shared: &Shared, name: &str, headers: &HeaderMap) -> Result<AgentCard> {
    let url = endpoint(shared, name, headers)
        .ok_or_else(|| Refusal::invalid("the request names no host"))?;
    let words = |words: &[&str]| words.iter().copied().map(String::from).collect::<Vec<_>>();
    let bearer = HttpAuthSecurityScheme {
        scheme: "Bearer".into(),
        description: Some("The caller's own token, from `tersely agent token`".into()),
        bearer_format: None,
    };
    let skill = AgentSkill {
        id: "mail".into(),
        name: "Mail".into(),
        description:
            "Reads plain words, a command in AIL or a note in A2AL. Its reply completes the task."
                .into(),
        tags: words(&["ail", "a2al"]),
        examples: Some(words(&["Is the build green?", "DO:task:build|mode:prod"])),
        input_modes: None,
        output_modes: None,
        security_requirements: None,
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
        default_input_modes: words(&["text/plain", "application/json"]),
        default_output_modes: words(&["text/plain"]),
        skills: vec![skill],
        security_schemes: Some([("bearer".into(), SecurityScheme::HttpAuth(bearer))].into()),
        security_requirements: Some(vec![[("bearer".into(), Vec::new())].into()]),
        provider: None,
        documentation_url: None,
        icon_url: None,
        signatures: None,
    })
}
