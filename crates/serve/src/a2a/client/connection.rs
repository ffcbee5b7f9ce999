//! Finds an agent by its card, and calls its methods over JSON-RPC or HTTP+JSON.

use std::time::Duration;

use a2a::{
    AgentInterface, JsonRpcRequest, SendMessageResponse, TRANSPORT_PROTOCOL_HTTP_JSON,
    TRANSPORT_PROTOCOL_JSONRPC, Task, methods,
};
use reqwest::{Client, RequestBuilder, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tersely_message::MAX_MESSAGE_BYTES;
use tersely_system::http;
use tracing::{debug, trace};

use super::error::Error;
use crate::a2a::CARD_PATH;
use crate::deserialize;

const READ_TIMEOUT: Duration = Duration::from_secs(600);

pub(super) struct Connection {
    client: Client,
    endpoint: Url,
    token: Option<String>,
    tenant: Option<String>,
    /// Whether the binding is HTTP+JSON, and not JSON-RPC.
    is_rest: bool,
}

impl Connection {
    /// Reads the card that is at a URL, or under it.
    pub(super) async fn open(url: &Url, token: Option<String>) -> Result<Self, Error> {
        let request = client_for(url)?.get(card_url(url));
        let (status, card) = fetch(url, request, token.as_deref()).await?;
        if !status.is_success() {
            let action = "asking for the agent's card";
            return Err(Error::Refused { action, status, body: card });
        }

        let interface = supported_interface(&card).ok_or(Error::NoInterface)?;
        let endpoint = http::url(&interface.url).map_err(Error::BadEndpoint)?;
        // Otherwise a card could have the token sent to any server.
        if token.is_some() && endpoint.origin() != url.origin() {
            return Err(Error::OtherOrigin(endpoint.origin().ascii_serialization()));
        }

        let is_rest = interface.protocol_binding == TRANSPORT_PROTOCOL_HTTP_JSON;
        let tenant = interface.tenant.filter(|tenant| !tenant.is_empty());
        debug!(is_rest, has_tenant = tenant.is_some(), "read the agent's card");
        Ok(Self { client: client_for(&endpoint)?, endpoint, token, tenant, is_rest })
    }

    /// Sends a message, without waiting for its task to end.
    pub(super) async fn send_message(
        &self,
        message: a2a::Message,
    ) -> Result<SendMessageResponse, Error> {
        let params = json!({"message": message, "configuration": {"returnImmediately": true}});
        let request = if self.is_rest {
            self.post(self.rest_url(&["message:send"]), &params)
        } else {
            self.json_rpc(methods::SEND_MESSAGE, params)
        };
        self.call(methods::SEND_MESSAGE, request).await
    }

    pub(super) async fn get_task(&self, id: &str) -> Result<Task, Error> {
        let request = if self.is_rest {
            self.client.get(self.rest_url(&["tasks", id]))
        } else {
            self.json_rpc(methods::GET_TASK, json!({"id": id}))
        };
        self.call(methods::GET_TASK, request).await
    }

    fn rest_url(&self, path: &[&str]) -> Url {
        let mut url = self.endpoint.clone();
        url.path_segments_mut()
            .expect("an HTTP URL has a path")
            .pop_if_empty()
            .extend(&self.tenant)
            .extend(path);
        url
    }

    fn json_rpc(&self, method: &str, mut params: Value) -> RequestBuilder {
        if let Some(tenant) = &self.tenant {
            params["tenant"] = json!(tenant);
        }
        let body = json!(JsonRpcRequest::new(1.into(), method, Some(params)));
        self.post(self.endpoint.clone(), &body)
    }

    fn post(&self, url: Url, body: &Value) -> RequestBuilder {
        self.client.post(url).header("content-type", "application/json").body(body.to_string())
    }

    async fn call<T: DeserializeOwned>(
        &self,
        method: &'static str,
        request: RequestBuilder,
    ) -> Result<T, Error> {
        let (status, mut body) = fetch(&self.endpoint, request, self.token.as_deref()).await?;
        trace!(method, status = status.as_u16(), "the agent answered");
        if !status.is_success() || body.get("error").is_some() {
            return Err(Error::Refused { action: method, status, body });
        }

        // A missing result is read as null, which is then reported as not A2A.
        let result = if self.is_rest {
            body
        } else {
            body.get_mut("result").map_or(Value::Null, Value::take)
        };
        deserialize::from_value(result).map_err(|cause| Error::NotA2a { method, cause })
    }
}

fn card_url(given: &Url) -> Url {
    let mut url = given.clone();
    if !given.path().ends_with(".json") {
        url.set_path(&format!("{}{CARD_PATH}", given.path().trim_end_matches('/')));
    }
    url
}

/// The card's first interface that we speak.
fn supported_interface(card: &Value) -> Option<AgentInterface> {
    let listed = card["supportedInterfaces"].clone();
    let Ok(interfaces) = serde_json::from_value::<Vec<AgentInterface>>(listed) else {
        debug!("the card has no list of interfaces in the form of A2A 1.0");
        return None;
    };

    interfaces.into_iter().find(|interface| {
        let binding = interface.protocol_binding.as_str();
        interface.protocol_version.starts_with("1.")
            && matches!(binding, TRANSPORT_PROTOCOL_JSONRPC | TRANSPORT_PROTOCOL_HTTP_JSON)
    })
}

fn client_for(url: &Url) -> Result<Client, Error> {
    http::client_for(url, READ_TIMEOUT).build().map_err(|error| unreachable(url, error))
}

/// The status of a response, and its body, which is null if it is not JSON.
async fn fetch(
    url: &Url,
    request: RequestBuilder,
    token: Option<&str>,
) -> Result<(StatusCode, Value), Error> {
    let mut request = request.header(a2a::SVC_PARAM_VERSION, a2a::VERSION);
    if let Some(token) = token {
        request = request.bearer_auth(token);
    }
    let mut response = request.send().await.map_err(|error| unreachable(url, error))?;

    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| unreachable(url, error))? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > MAX_MESSAGE_BYTES {
            return Err(Error::TooLarge);
        }
    }

    // A proxy's error page is not JSON, and its status is still worth reporting.
    let body = serde_json::from_slice(&bytes).unwrap_or_else(|error| {
        debug!(kind = ?error.classify(), bytes = bytes.len(), "the response is not JSON");
        Value::Null
    });
    Ok((response.status(), body))
}

fn unreachable(url: &Url, error: reqwest::Error) -> Error {
    Error::Unreachable(http::failure(url, error))
}
