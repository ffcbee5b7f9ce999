//! Sends to an agent outside the bus. An error is a sentence, which holds no URL and no token.

use std::time::Duration;

use a2a::{AgentInterface, Part, PartContent, Role, SendMessageResponse, Task, TaskState, methods};
use futures_util::StreamExt;
use reqwest::{Client, RequestBuilder, StatusCode, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tersely_message::{Dialect, MAX_MESSAGE_BYTES};
use tersely_system::http;
use tokio::time::Instant;

use super::{CARD, part_of, read};

const LONGEST_SILENCE: Duration = Duration::from_secs(600);
/// So long may asking after a task fail, as during a restart.
const LONGEST_TROUBLE: Duration = Duration::from_secs(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(2);

type Result<T> = std::result::Result<T, String>;

/// What to send.
pub struct Outgoing {
    /// Its text.
    pub text: String,
    /// None for plain words.
    pub dialect: Option<Dialect>,
    /// Whether it goes in a data part.
    pub is_data: bool,
    /// Its `messageId`, if that isn't to be a new one.
    pub id: Option<String>,
    /// Its `contextId`.
    pub context: Option<String>,
    /// The task that it goes on with.
    pub task: Option<String>,
}

/// How a call has ended.
#[derive(Serialize)]
pub struct Answer {
    /// None if the agent answered with a message alone.
    pub task: Option<String>,
    /// The context.
    pub context: Option<String>,
    /// Such as `completed` or `input-required`.
    pub state: String,
    /// Each part of the artifacts, or else of the agent's last message.
    pub texts: Vec<String>,
    /// Why the state may be out of date.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trouble: Option<String>,
}

/// An agent that has been found by its card.
pub struct Peer {
    client: Client,
    endpoint: Url,
    token: Option<String>,
    tenant: Option<String>,
    is_rest: bool,
}

/// The status, and the body if it is JSON.
async fn fetch(
    url: &Url,
    request: RequestBuilder,
    token: Option<&str>,
) -> Result<(StatusCode, Value)> {
    let request = token
        .into_iter()
        .fold(request.header(a2a::SVC_PARAM_VERSION, a2a::VERSION), RequestBuilder::bearer_auth);
    let response = request.send().await.map_err(|error| http::failure(url, error))?;
    let (status, mut chunks, mut bytes) = (response.status(), response.bytes_stream(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        bytes.extend_from_slice(&chunk.map_err(|error| http::failure(url, error))?);
        if bytes.len() > MAX_MESSAGE_BYTES {
            return Err(format!(
                "the agent's answer is larger than the limit of {} MiB",
                MAX_MESSAGE_BYTES >> 20
            ));
        }
    }
    Ok((status, serde_json::from_slice(&bytes).unwrap_or_default()))
}

fn refusal(what: &str, status: StatusCode, body: &Value) -> String {
    let said = ["message", "hint"].into_iter().filter_map(|key| body["error"][key].as_str());
    let said: String = said.map(|words| format!(": {words:.500}")).collect();
    match status {
        StatusCode::OK => format!("{what} was refused{said}"),
        StatusCode::UNAUTHORIZED => {
            format!("{what} got {status}; --bearer-env names the variable that holds a token")
        }
        _ => format!("{what} got {status}{said}"),
    }
}

fn interface_in(card: &Value) -> Result<AgentInterface> {
    let all: Vec<AgentInterface> = read(card["supportedInterfaces"].clone()).unwrap_or_default();
    let is_spoken = |interface: &AgentInterface| {
        interface.protocol_version.starts_with("1.")
            && [a2a::TRANSPORT_PROTOCOL_JSONRPC, a2a::TRANSPORT_PROTOCOL_HTTP_JSON]
                .contains(&&*interface.protocol_binding)
    };
    all.into_iter()
        .find(is_spoken)
        .ok_or_else(|| "the agent's card offers no A2A 1.0 over JSONRPC or HTTP+JSON".into())
}

impl Peer {
    /// Reads the card that is at a URL, or under it.
    ///
    /// # Errors
    ///
    /// There is none, it offers nothing that we speak, or it would lead the token to another server.
    pub async fn find(url: &Url, token: Option<String>) -> Result<Self> {
        let client_for = |url| {
            http::client_for(url, LONGEST_SILENCE)
                .build()
                .map_err(|error| http::failure(url, error))
        };
        let mut at = url.clone();
        if !url.path().ends_with(".json") {
            at.set_path(&format!("{}{CARD}", url.path().trim_end_matches('/')));
        }
        let (status, card) = fetch(url, client_for(url)?.get(at), token.as_deref()).await?;
        if !status.is_success() {
            return Err(refusal("asking for the agent's card", status, &card));
        }
        let interface = interface_in(&card)?;
        let endpoint = http::url(&interface.url)
            .map_err(|cause| format!("the agent's card is wrong: {cause}"))?;
        if token.is_some() && endpoint.origin() != url.origin() {
            let origin = endpoint.origin().ascii_serialization();
            return Err(format!(
                "the card leads to {origin}, and the token goes only to the server that you name"
            ));
        }
        let is_rest = interface.protocol_binding == a2a::TRANSPORT_PROTOCOL_HTTP_JSON;
        Ok(Self {
            client: client_for(&endpoint)?,
            token,
            tenant: interface.tenant.filter(|tenant| !tenant.is_empty()),
            is_rest,
            endpoint,
        })
    }

    /// Calls a method, which HTTP+JSON has at `path`.
    async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        path: &[&str],
        mut params: Value,
    ) -> Result<T> {
        let mut url = self.endpoint.clone();
        let body = if self.is_rest {
            _ = url
                .path_segments_mut()
                .map(|mut own| _ = own.pop_if_empty().extend(&self.tenant).extend(path));
            (method == methods::SEND_MESSAGE).then_some(params)
        } else {
            self.tenant.iter().for_each(|tenant| params["tenant"] = json!(tenant));
            Some(json!(a2a::JsonRpcRequest::new(1.into(), method, Some(params))))
        };
        let request = match body {
            Some(body) => self
                .client
                .post(url)
                .header("content-type", "application/json")
                .body(body.to_string()),
            None => self.client.get(url),
        };
        let (status, mut body) = fetch(&self.endpoint, request, self.token.as_deref()).await?;
        if !status.is_success() || body.get("error").is_some() {
            return Err(refusal(method, status, &body));
        }
        let result = if self.is_rest {
            body
        } else {
            body.get_mut("result").map(Value::take).unwrap_or_default()
        };
        read(result).map_err(|cause| format!("the answer to {method} is not A2A 1.0: {cause}"))
    }

    /// Sends a message, and asks after its task until that is over, needs something, or `wait` has passed.
    ///
    /// # Errors
    ///
    /// The agent refuses, or can't be reached.
    pub async fn send(&self, outgoing: Outgoing, wait: Duration) -> Result<Answer> {
        let params = json!({"message": outgoing.into_message(), "configuration": {"returnImmediately": true}});
        match self.call(methods::SEND_MESSAGE, &["message:send"], params).await? {
            SendMessageResponse::Task(task) => Ok(self.follow(task, wait).await),
            SendMessageResponse::Message(message) => Ok(Answer {
                texts: message.parts.iter().map(text_of).collect(),
                task: message.task_id,
                context: message.context_id,
                state: name_of(&TaskState::Completed),
                trouble: None,
            }),
        }
    }

    /// Asks after an earlier task in the same way.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send).
    pub async fn resume(&self, task: &str, wait: Duration) -> Result<Answer> {
        Ok(self.follow(self.task(task).await?, wait).await)
    }

    async fn task(&self, id: &str) -> Result<Task> {
        self.call(methods::GET_TASK, &["tasks", id], json!({"id": id})).await
    }

    async fn follow(&self, mut task: Task, wait: Duration) -> Answer {
        let (started, mut pause) = (Instant::now(), Duration::from_millis(25));
        let (mut heard_at, mut trouble) = (started, None);
        while matches!(task.status.state, TaskState::Submitted | TaskState::Working)
            && started.elapsed() < wait
            && heard_at.elapsed() < LONGEST_TROUBLE
        {
            tokio::time::sleep(pause.min(wait.saturating_sub(started.elapsed()))).await;
            let asked = tokio::time::timeout(LONGEST_TROUBLE, self.task(&task.id)).await;
            match asked.unwrap_or_else(|_| Err("the agent doesn't answer".into())) {
                Ok(newer) => (task, heard_at, trouble) = (newer, Instant::now(), None),
                Err(cause) => trouble = Some(cause),
            }
            pause = LONGEST_PAUSE.min(pause * 3 / 2);
        }
        let mut parts: Vec<_> =
            task.artifacts.iter().flatten().flat_map(|artifact| &artifact.parts).collect();
        if parts.is_empty() || task.status.state != TaskState::Completed {
            let earlier =
                || task.history.as_ref()?.last().filter(|message| message.role == Role::Agent);
            parts.extend(
                task.status
                    .message
                    .as_ref()
                    .or_else(earlier)
                    .into_iter()
                    .flat_map(|message| &message.parts),
            );
        }
        let texts = parts.into_iter().map(text_of).collect();
        Answer {
            state: name_of(&task.status.state),
            texts,
            trouble,
            task: Some(task.id),
            context: Some(task.context_id),
        }
    }
}

impl Outgoing {
    fn into_message(self) -> a2a::Message {
        let part = match self.dialect {
            Some(dialect) => part_of(dialect, &self.text, self.is_data),
            None => Part::text(self.text),
        };
        let message = a2a::Message {
            context_id: self.context,
            task_id: self.task,
            ..a2a::Message::new(Role::User, vec![part])
        };
        a2a::Message { message_id: self.id.unwrap_or(message.message_id), ..message }
    }
}

fn name_of(state: &TaskState) -> String {
    json!(state)
        .as_str()
        .unwrap_or_default()
        .trim_start_matches("TASK_STATE_")
        .to_lowercase()
        .replace('_', "-")
}

/// A text as it is, a message out of its data part, and all else as JSON.
fn text_of(part: &Part) -> String {
    match &part.content {
        PartContent::Text(text) => text.clone(),
        PartContent::Data(data) => {
            let only = data.as_object().filter(|fields| fields.len() == 1);
            let text = only.and_then(|fields| fields.get("ail").or(fields.get("a2al"))?.as_str());
            text.map_or_else(|| data.to_string(), String::from)
        }
        _ => json!(part).to_string(),
    }
}
