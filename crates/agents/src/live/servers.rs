//! The MCP servers whose tools a live agent has.

use std::fmt;
use std::process::Command;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tersely_system::mcp_client::{self, Client};

use crate::model::CallResult;
use crate::tools::definitions::definition_with;
use crate::tools::{MAX_NAME_LENGTH, Provider};

const CLIENT_NAME: &str = "tersely-agent";
/// `npx` and `uvx` may first download the server.
const START_TIMEOUT: Duration = Duration::from_secs(120);
const CALL_TIMEOUT: Duration = Duration::from_secs(600);

/// Servers that have started.
#[derive(Default)]
pub struct Servers {
    tools: Vec<ServerTool>,
}

pub(super) struct ServerTool {
    /// The name that the model knows it by.
    name: String,
    /// As its server lists it.
    definition: Value,
    server: Arc<Mutex<Server>>,
}

struct Server {
    command: Command,
    /// `None` after it has ended. The next call starts it again.
    client: Option<Client>,
}

/// A server doesn't start.
#[derive(Debug)]
pub struct StartError {
    name: String,
    cause: mcp_client::Error,
}

impl fmt::Display for StartError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the MCP server `{}` doesn't start: {}", self.name, self.cause)
    }
}

impl std::error::Error for StartError {}

impl Servers {
    /// Starts a server, and returns how many tools it has. The model knows each as `NAME__TOOL`.
    ///
    /// # Errors
    ///
    /// It can't be started, or doesn't list its tools.
    pub fn start(&mut self, name: &str, mut command: Command) -> Result<usize, StartError> {
        let client = Client::start(&mut command, CLIENT_NAME, START_TIMEOUT)
            .map_err(|cause| StartError { name: name.into(), cause })?;
        let definitions = client.tools().to_vec();
        let server = Arc::new(Mutex::new(Server { command, client: Some(client) }));

        for definition in &definitions {
            let Some(own_name) = definition["name"].as_str() else { continue };
            let name = self.free_name(&format!("{name}__{own_name}"));
            self.tools.push(ServerTool {
                name,
                definition: definition.clone(),
                server: server.clone(),
            });
        }
        Ok(definitions.len())
    }

    /// A name that providers take, and that no other tool has.
    fn free_name(&self, wanted: &str) -> String {
        let allowed =
            wanted.chars().map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' });
        let mut name: String = allowed.take(MAX_NAME_LENGTH).collect();

        let stem = format!("{name:.*}", MAX_NAME_LENGTH - 8);
        let mut number = 1;
        while self.find(&name).is_some() {
            number += 1;
            name = format!("{stem}_{number}");
        }
        name
    }

    pub(super) fn tools(&self) -> &[ServerTool] {
        &self.tools
    }

    pub(super) fn find(&self, name: &str) -> Option<&ServerTool> {
        self.tools.iter().find(|tool| tool.name == name)
    }
}

impl ServerTool {
    pub(super) fn name(&self) -> &str {
        &self.name
    }

    pub(super) fn definition(&self, provider: Provider) -> String {
        let mut schema = self.definition["inputSchema"].clone();
        if !schema.is_object() {
            schema = json!({"type": "object"});
        }
        // OpenAI refuses an object without this key.
        if schema["properties"].is_null() {
            schema["properties"] = json!({});
        }

        let schema = schema.to_string().parse().unwrap_or(tersely_message::Value::Map(Vec::new()));
        let description = self.definition["description"].as_str().unwrap_or("");
        definition_with(provider, &self.name, description, schema, false).to_string()
    }

    /// Every failure is a result, so that the model can try another way or report it.
    pub(super) async fn call(&self, arguments: &str) -> CallResult {
        let arguments = if arguments.trim().is_empty() { "{}" } else { arguments };
        let arguments = match tersely_pack::minify(arguments) {
            Ok(json) if json.starts_with('{') => String::from(json),
            _ => return CallResult::error("the arguments are not a JSON object"),
        };

        let server = self.server.clone();
        let tool = self.definition["name"].as_str().unwrap_or_default().to_owned();
        let (sender, receiver) = tokio::sync::oneshot::channel();
        // A runtime waits for its blocking tasks when it ends, so a slow tool would delay Ctrl-C.
        let calling = std::thread::Builder::new().spawn(move || {
            // This fails only if the agent has ended.
            _ = sender.send(server.lock().call(&tool, &arguments));
        });
        if let Err(error) = calling {
            return CallResult::error(format!("the tool can't be called: {error}"));
        }

        match receiver.await {
            Ok(Ok(result)) => result_of(&result),
            Ok(Err(error)) => CallResult::error(format!("the tool failed: {error}")),
            Err(_) => CallResult::error("the tool failed"),
        }
    }
}

impl Server {
    fn call(&mut self, tool: &str, arguments: &str) -> Result<Value, mcp_client::Error> {
        let mut client = match self.client.take() {
            Some(client) => client,
            None => Client::start(&mut self.command, CLIENT_NAME, START_TIMEOUT)?,
        };

        let outcome = client.call(tool, arguments, CALL_TIMEOUT);
        if outcome.as_ref().err().is_none_or(mcp_client::Error::is_refusal) {
            self.client = Some(client);
        }
        outcome
    }
}

fn result_of(result: &Value) -> CallResult {
    let mut texts: Vec<_> =
        result["content"].as_array().into_iter().flatten().map(text_of).collect();
    if texts.is_empty() && !result["structuredContent"].is_null() {
        texts.push(result["structuredContent"].to_string());
    }

    let text = texts.join("\n");
    if result["isError"] == true {
        CallResult::error(format!("the tool failed: {text}"))
    } else if text.is_empty() {
        CallResult::success("The tool succeeded, and gave no result.")
    } else {
        CallResult::success(text)
    }
}

fn text_of(block: &Value) -> String {
    if let Some(text) = block["text"].as_str().or(block["resource"]["text"].as_str()) {
        return text.into();
    }
    if let Some(uri) = block["uri"].as_str() {
        return format!("[a link to {uri}]");
    }
    let kind = block["mimeType"].as_str().or(block["resource"]["mimeType"].as_str());
    format!("[content of the type {}, which can't be shown]", kind.unwrap_or("unknown"))
}
