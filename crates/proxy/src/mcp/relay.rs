//! Follows the conversation between a client and a server, and says what to change. It does no I/O.

use std::collections::{HashMap, HashSet};

use serde_json::value::RawValue;
use serde_json::{Value, json};
use tersely_rewrite::paging::{More, Pager};
use tersely_rewrite::{always_reads_file, read_arguments};
use tersely_stats::{Entry, Outcome};

use super::Options;
use super::client::{Reader, has_widget};
use super::json::Json;
use super::results::{Call, Results, Seen};
use super::rpc::{self, Request};

const MORE_TOOL: &str = "tersely_more";
/// How many open requests, and how many tasks, are tracked. An untracked result is relayed unchanged.
const MAX_OPEN: usize = 100_000;

pub(super) struct Relay {
    results: Results,
    server: String,
    is_named: bool,
    pending: HashMap<String, (Box<RawValue>, Awaited)>,
    /// The calls that the server has turned into tasks, by the task's id.
    tasks: HashMap<String, Call>,
    /// The tools whose `outputSchema` the client was told of, so that their results must stay whole.
    with_schema: HashSet<String>,
    /// The tools whose results go to a widget.
    with_widget: HashSet<String>,
    reader: Reader,
    keep_structured: bool,
    has_checked_names: bool,
    /// Why the server can answer no more.
    gone: Option<String>,
    /// What is yet to be recorded.
    pub(super) entries: Vec<Entry>,
}

/// What an open request asked for, which decides what happens to its answer.
enum Awaited {
    Tools {
        is_first_page: bool,
    },
    Call(Call),
    Task(String),
    /// Our own answer, to a request that had to go on with its batch.
    Answered(Json<'static>),
    Other,
}

impl Relay {
    pub(super) fn new(options: &Options, fallback_name: &str) -> Self {
        let Options { rewriter, keep_structured, budget, .. } = options;
        let pager =
            budget.map(|budget| Pager::new(MORE_TOOL, budget, rewriter.clone(), fastrand::u64(..)));
        Self {
            results: Results { rewriter: rewriter.clone(), pager },
            server: options.name.as_deref().unwrap_or(fallback_name).into(),
            is_named: options.name.is_some(),
            pending: HashMap::new(),
            tasks: HashMap::new(),
            with_schema: HashSet::new(),
            with_widget: HashSet::new(),
            reader: Reader::default(),
            keep_structured: *keep_structured,
            has_checked_names: false,
            gone: None,
            entries: Vec::new(),
        }
    }

    /// Takes note of a line of the client. With an answer, the line doesn't go to the server.
    pub(super) fn client_says(&mut self, requests: &[Request]) -> Option<String> {
        if let Some(reason) = &self.gone {
            let ids = requests.iter().filter_map(|request| request.id.as_deref());
            return Some(ids.map(|id| rpc::error(id, reason)).collect());
        }

        for request in requests {
            if let Some(reader) = Reader::named_in(request) {
                self.reader = reader;
            }
            if let Some(key) = request.cancels() {
                self.pending.remove(&key);
            }

            let Some(id) = &request.id else { continue };
            match self.awaited(id, request) {
                Awaited::Answered(answer) if requests.len() == 1 => return Some(answer.line()),
                awaited if self.pending.len() < MAX_OPEN => {
                    self.pending.insert(rpc::key_of(id), (id.clone(), awaited));
                }
                _ => tracing::warn!(
                    "too many requests are open, so an answer will be relayed unchanged"
                ),
            }
        }
        None
    }

    fn awaited(&mut self, id: &RawValue, request: &Request) -> Awaited {
        match (request.method.as_str(), request.param("name"), request.param("taskId")) {
            ("tools/list", ..) => {
                Awaited::Tools { is_first_page: request.params["cursor"].is_null() }
            }
            ("tools/call", Some(tool), _) => match self.next_page(tool, request) {
                Some(result) => Awaited::Answered(rpc::answer(id, "result", &result)),
                None => Awaited::Call(self.call(tool, &request.params["arguments"])),
            },
            ("tasks/result" | "tasks/get", _, Some(task)) => Awaited::Task(task.into()),
            _ => Awaited::Other,
        }
    }

    fn call(&self, tool: &str, arguments: &Value) -> Call {
        Call {
            tool: tool.into(),
            details: tersely_rewrite::Call::new(tool, arguments),
            reader: self.reader_of(tool),
            must_keep_structured: self.with_schema.contains(tool),
        }
    }

    fn reader_of(&self, tool: &str) -> Reader {
        if self.with_widget.contains(tool) {
            Reader::Program
        } else if self.reader == Reader::ModelOfStructured && self.keep_structured {
            Reader::ModelOfText
        } else {
            self.reader
        }
    }

    /// The result of a call of the proxy's own paging tool. None for any other tool.
    fn next_page(&mut self, tool: &str, request: &Request) -> Option<Value> {
        if tool != MORE_TOOL {
            return None;
        }
        let pager = self.results.pager.as_mut()?;

        let page = read_arguments(&request.params["arguments"])
            .and_then(|more| pager.more(&more).map_err(|error| error.to_string()));
        let is_error = page.is_err();
        let (texts, origin) = page.unwrap_or_else(|error| (vec![error], MORE_TOOL.into()));

        let content: Value =
            texts.iter().map(|text| json!({"type": "text", "text": text})).collect();
        let mut result = json!({"content": content, "isError": is_error});
        if request.revision().is_some() {
            result["resultType"] = "complete".into();
        }

        self.record(
            &origin,
            Seen { outcome: Outcome::More, before: Vec::new(), after: Some(texts) },
        );
        Some(result)
    }

    /// The line to send in place of the server's, if it is to change.
    pub(super) fn server_says(&mut self, line: &[u8]) -> Option<String> {
        // With no request open the line answers nothing, and needn't be parsed.
        if self.is_idle() {
            return None;
        }
        let Some(mut json) = str::from_utf8(line).ok().and_then(Json::parse) else {
            tracing::debug!("a line of the server is not JSON-RPC, and is relayed as it is");
            return None;
        };

        let mut is_changed = false;
        for message in json.messages() {
            if let Some(key) = rpc::answered_by(message)
                && let Some((_, awaited)) = self.pending.remove(&key)
            {
                is_changed |= self.on_answer(awaited, message);
            }
        }
        if is_changed { Some(json.line()) } else { None }
    }

    /// Says whether it changed the message.
    fn on_answer(&mut self, awaited: Awaited, message: &mut Json) -> bool {
        if let Awaited::Answered(answer) = awaited {
            *message = answer;
            return true;
        }

        let Some(result) = message.get_mut("result") else {
            if let Awaited::Call(call) = awaited {
                self.record(
                    &call.tool,
                    Seen { outcome: Outcome::Error, before: Vec::new(), after: None },
                );
            }
            return false;
        };

        self.learn_name(result);
        match awaited {
            Awaited::Tools { is_first_page } => self.on_tool_list(result, is_first_page),
            Awaited::Call(call) => self.on_call_result(call, result),
            Awaited::Task(task) => self.on_task_result(&task, result),
            _ => false,
        }
    }

    /// Takes the server's name from the first result that gives it, unless the user gave one.
    fn learn_name(&mut self, result: &Json) {
        if self.is_named {
            return;
        }

        let info = result.read::<Value>("serverInfo").or_else(|| {
            let meta = result.read::<Value>("_meta")?;
            meta.get("io.modelcontextprotocol/serverInfo").cloned()
        });
        let Some(info) = info else { return };
        if let Some(name) = info["name"].as_str() {
            self.server = name.into();
            self.is_named = true;
        }
    }

    /// Learns about the server's tools, and adds the paging tool. Says whether it changed the list.
    fn on_tool_list(&mut self, result: &mut Json, is_first_page: bool) -> bool {
        let is_only_page = is_first_page && result.raw("nextCursor").is_none();
        let Some(tools) = result.list_mut("tools") else { return false };
        // A tool with no name stays in the list, for the client to judge.
        let names: Vec<String> =
            tools.iter().map(|tool| tool.read("name").unwrap_or_default()).collect();
        if is_only_page {
            self.warn_of_unmatched_patterns(&names);
        }

        let mut is_changed = false;
        for (tool, name) in tools.iter_mut().zip(&names) {
            if has_widget(tool) {
                self.with_widget.insert(name.clone());
            } else {
                self.with_widget.remove(name);
            }
            is_changed |= self.drop_schema(tool, name);
        }

        // The server is another proxy that pages, and calls of its paging tool must reach it.
        if names.iter().any(|name| name == MORE_TOOL) {
            tracing::debug!("the server pages its own results, so the proxy doesn't");
            self.results.pager = None;
        }
        if is_first_page && self.results.pager.is_some() && self.reader != Reader::Program {
            self.add_paging_tool(tools);
            is_changed = true;
        }
        is_changed
    }

    /// Tells the user, once, of each pattern of `--only` and `--skip` that matches no tool.
    fn warn_of_unmatched_patterns(&mut self, tools: &[String]) {
        if self.has_checked_names {
            return;
        }
        self.has_checked_names = true;

        for pattern in self.results.rewriter.selection.unmatched(tools) {
            crate::tell_user(&format!(
                "no tool matches {pattern}; the server has {}",
                tools.join(", ")
            ));
        }
    }

    fn add_paging_tool(&mut self, tools: &mut Vec<Json>) {
        let tool = json!({
            "name": MORE_TOOL,
            "description": More::DESCRIPTION,
            "inputSchema": More::schema(),
            "annotations": {"readOnlyHint": true, "openWorldHint": false},
        });
        tools.push(Json::of(&tool));

        let after = Some(vec![tool.to_string()]);
        self.record(MORE_TOOL, Seen { outcome: Outcome::Overhead, before: Vec::new(), after });
    }

    /// Removes a tool's `outputSchema` if its results will be packed, and says whether it did.
    ///
    /// A tool that lists an `outputSchema` must give `structuredContent`, which some hosts show in place of the text.
    fn drop_schema(&mut self, tool: &mut Json, name: &str) -> bool {
        self.with_schema.remove(name);
        if self.reader_of(name) != Reader::ModelOfStructured
            || !self.results.rewriter.selection.chooses(name)
            || tool.get("outputSchema").is_none()
        {
            return false;
        }

        // File text is not packed, so such a tool can keep its schema.
        if always_reads_file(name, &tool.read("inputSchema").unwrap_or(Value::Null)) {
            self.with_schema.insert(name.into());
            return false;
        }

        tracing::debug!(tool = name, "dropped an output schema");
        tool.remove("outputSchema");
        true
    }

    fn on_call_result(&mut self, call: Call, result: &mut Json) -> bool {
        let kind: Option<String> = result.read("resultType");
        let task: Option<String> = match kind.as_deref() {
            Some("task") => result.read("taskId"),
            Some("complete") | None => {
                result.read::<Value>("task").and_then(|task| Some(task["taskId"].as_str()?.into()))
            }
            // The server asks for input, and the client will call again.
            _ => return false,
        };
        let Some(task) = task else { return self.rewrite(&call, result) };

        // The result comes later, when the client asks for the task.
        if self.tasks.len() >= MAX_OPEN {
            tracing::warn!("too many tasks are open, so their results will be relayed unchanged");
            self.tasks.clear();
        }
        self.tasks.insert(task, call);
        false
    }

    /// `tasks/result` gives the call's result itself, and from 2026-07-28 on `tasks/get` gives it within.
    fn on_task_result(&mut self, task: &str, result: &mut Json) -> bool {
        let result = match result.get("content") {
            Some(_) => Some(result),
            None => result.get_mut("result"),
        };
        let Some(result) = result else { return false };
        let Some(call) = self.tasks.remove(task) else { return false };
        self.rewrite(&call, result)
    }

    fn rewrite(&mut self, call: &Call, result: &mut Json) -> bool {
        let seen = self.results.rewrite(call, result);
        let is_changed = seen.after.is_some();
        self.record(&call.tool, seen);
        is_changed
    }

    fn record(&mut self, tool: &str, Seen { outcome, before, after }: Seen) {
        tracing::debug!(tool, outcome = outcome.name(), "handled a result");
        self.entries.push(Entry {
            server: self.server.clone(),
            tool: tool.into(),
            outcome,
            before,
            after,
        });
    }

    pub(super) fn is_idle(&self) -> bool {
        self.pending.is_empty()
    }

    pub(super) fn awaits(&self, key: &str) -> bool {
        self.pending.contains_key(key)
    }

    /// The error for a request that will get no answer, if it hasn't had one.
    pub(super) fn abandon(&mut self, key: &str, reason: &str) -> Option<String> {
        self.pending.remove(key).map(|(id, _)| rpc::error(&id, reason))
    }

    /// The errors for all open requests. Later ones get the same.
    pub(super) fn server_is_gone(&mut self, reason: &str) -> String {
        self.gone = Some(reason.into());
        self.pending.drain().map(|(_, (id, _))| rpc::error(&id, reason)).collect()
    }
}
