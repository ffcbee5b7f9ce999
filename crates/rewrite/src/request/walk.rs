//! Finds the calls and the results of a request. What is said of each follows from what stands before it.

use std::rc::Rc;

use foldhash::HashMap;
use serde_json::Value;
use tersely_pack::internal::{raw, without_bom};
use tersely_pack::minify;

use super::object::Object;
use super::slot::{Form, Holder, Slot};
use super::{anthropic, bedrock, gemini, openai};
use crate::call::{Call, may_read_file};
use crate::error::{Error, Result};
use crate::rewriter::one_value;

/// The keys under which providers list a conversation's items. The first that a request has counts.
pub(super) const LIST_KEYS: [&str; 4] = ["messages", "input", "contents", "prompt"];
/// The keys under which providers nest a tool, or a list of tools.
const TOOL_GROUP_KEYS: [&str; 6] =
    ["tools", "function", "custom", "toolSpec", "functionDeclarations", "function_declarations"];
/// The keys under which providers give the schema of a tool's arguments.
const SCHEMA_KEYS: [&str; 4] =
    ["parameters", "input_schema", "parametersJsonSchema", "inputSchema"];

/// The results of a request, in their order.
pub(super) struct Conversation<'r> {
    pub(super) slots: Vec<Slot<'r>>,
    /// Whether the server holds a part of the conversation, or may drop results of it.
    pub(super) may_lose_results: bool,
    pub(super) list_key: &'static str,
    /// The offset of the list's first item.
    pub(super) list_start: usize,
    /// The offsets of the items with which the model begins to speak.
    pub(super) turn_starts: Vec<usize>,
    pub(super) call_ids: Vec<String>,
    /// The ids that results name, and that no call before them has.
    pub(super) missed_ids: Vec<String>,
}

/// The call that a result answers, and whether it failed.
#[derive(Clone)]
pub(super) struct Answer {
    pub(super) call: Rc<Call>,
    pub(super) is_error: bool,
}

pub(super) struct Walk<'r> {
    text: &'r str,
    request: Object<'r>,
    may_lose_results: bool,
    /// By id. Some clients use an id again, so the latest counts.
    calls: HashMap<String, Rc<Call>>,
    /// Those that the request doesn't hold, by the tool's name.
    missing_calls: HashMap<Option<String>, Rc<Call>>,
    missed_ids: Vec<String>,
    /// The tools' names, and whether each may read a file.
    tools: Option<HashMap<String, bool>>,
    begins_turn: bool,
    begins_history: bool,
    slots: Vec<Slot<'r>>,
}

pub(super) fn walk(text: &str) -> Result<Conversation<'_>> {
    let (request, key) = open(text)?;
    let items = request.objects(key);
    let may_lose_results = openai::may_lose_results(&request)
        || anthropic::may_lose_results(&request)
        || gemini::may_lose_results(&request);
    let mut walk = Walk {
        text,
        request,
        may_lose_results,
        calls: HashMap::default(),
        missing_calls: HashMap::default(),
        missed_ids: Vec::new(),
        tools: None,
        begins_turn: false,
        begins_history: false,
        slots: Vec::new(),
    };

    let mut waiting = gemini::Waiting::default();
    for item in &items {
        if key == "contents" {
            gemini::content(&mut walk, item, &mut waiting);
        } else if !openai::item(&mut walk, item) {
            for block in item.objects("content") {
                anthropic::block(&mut walk, &block);
                bedrock::block(&mut walk, &block);
            }
        }
    }

    Ok(Conversation {
        slots: walk.slots,
        may_lose_results,
        list_key: key,
        list_start: items.first().map_or(0, |item| raw::offset(text, item.spelled)),
        turn_starts: turn_starts(text, &items),
        call_ids: walk.calls.into_keys().collect(),
        missed_ids: walk.missed_ids,
    })
}

/// The object of a request, and the key of its list of items.
pub(super) fn open(text: &str) -> Result<(Object<'_>, &'static str)> {
    let Some(outer) = Object::of(without_bom(text)) else {
        // A syntax error, with its place, helps more than the general one.
        minify(text)?;
        return Err(not_a_request());
    };

    for request in [Some(outer.clone()), gemini::inner_request(&outer)].into_iter().flatten() {
        if let Some(key) = LIST_KEYS.into_iter().find(|key| request.get(key).is_some()) {
            return Ok((request, key));
        }
    }
    Err(not_a_request())
}

fn turn_starts(text: &str, items: &[Object]) -> Vec<usize> {
    let mut starts = Vec::new();
    let mut is_model_speaking = false;
    for item in items {
        let is_by_model = item.is_by_model();
        if is_by_model && !is_model_speaking {
            starts.push(raw::offset(text, item.spelled));
        }
        is_model_speaking = is_by_model;
    }
    starts
}

fn not_a_request() -> Error {
    Error::input(
        "expected a request: an object with `messages`, `input` or `contents`",
        "give the body of a request to OpenAI's, Anthropic's, Gemini's or Bedrock's API",
    )
}

impl<'r> Walk<'r> {
    pub(super) fn add_call(
        &mut self,
        id: Option<String>,
        object: &Object,
        mut call: Call,
    ) -> Rc<Call> {
        let start = raw::offset(self.text, object.spelled);
        call.place = start..start + object.spelled.len();
        self.begins_turn = true;

        // A call with no id is kept under the empty one, where a result with no id looks.
        let call = Rc::new(call);
        self.calls.insert(id.unwrap_or_default(), call.clone());
        call
    }

    /// A summary has taken the place of all that stands before.
    pub(super) fn compact(&mut self) {
        self.begins_history = true;
    }

    /// The call with this id. `tool` is the name that the result itself gives.
    pub(super) fn call(&mut self, id: Option<String>, tool: Option<String>) -> Rc<Call> {
        let id = id.unwrap_or_default();
        if let Some(call) = self.calls.get(&id) {
            return call.clone();
        }

        self.missed_ids.push(id);
        if let Some(call) = self.missing_calls.get(&tool) {
            return call.clone();
        }

        let call = Rc::new(Call::not_found(tool.clone(), self.may_be_read(tool.as_deref())));
        self.missing_calls.insert(tool, call.clone());
        call
    }

    /// A call that is not found counts as a read, unless no tool that it may be of reads files.
    fn may_be_read(&mut self, tool: Option<&str>) -> bool {
        let tools = self.tools.get_or_insert_with(|| tools_of(&self.request));
        match tool {
            Some(tool) => {
                tools.get(tool).copied().unwrap_or_else(|| may_read_file(tool, &Value::Null))
            }
            None => tools.is_empty() || tools.values().any(|&may_read| may_read),
        }
    }

    /// Adds the content of a result: a string, or a list of blocks.
    pub(super) fn add_content(&mut self, result: &Object<'r>, key: &str, answer: &Answer) {
        if let Some(string) = result.get(key).filter(|value| value.starts_with('"')) {
            return self.add_string(string, None, answer);
        }

        let blocks = result.objects(key);
        let mut rest = &blocks[..];
        while let [block, others @ ..] = rest {
            let items = if others.is_empty() { Vec::new() } else { list_items(rest) };
            if items.len() >= 2 {
                let (list, after) = rest.split_at(items.len());
                self.add_list(list, items, answer);
                rest = after;
                continue;
            }

            if let Some(string) = text_of(block) {
                let holder = Holder {
                    spelled: block.spelled,
                    kind: block.get("type"),
                    value_key: Some("json"),
                };
                self.add_string(string, Some(holder), answer);
            } else if let Some(json) = block.get("json")
                && block.members().count() == 1
            {
                self.add_value(block.spelled, json, "text", answer);
            }
            rest = others;
        }
    }

    pub(super) fn add_string(
        &mut self,
        spelled: &'r str,
        holder: Option<Holder<'r>>,
        answer: &Answer,
    ) {
        // A string with a lone surrogate is no text, and stays.
        if let Some(text) = raw::text(spelled) {
            self.add(spelled, Form::String { holder }, text, answer);
        }
    }

    pub(super) fn add_value(
        &mut self,
        spelled: &'r str,
        json: &str,
        text_key: &'static str,
        answer: &Answer,
    ) {
        if let Ok(minified) = minify(json) {
            self.add(spelled, Form::Value { text_key }, minified.into_owned(), answer);
        }
    }

    fn add_list(&mut self, blocks: &[Object<'r>], texts: Vec<String>, answer: &Answer) {
        let [first, .., last] = blocks else { return };
        let Some(last_string) = text_of(last) else { return };
        let end = raw::offset(self.text, last.spelled) + last.spelled.len();
        let spelled = &self.text[raw::offset(self.text, first.spelled)..end];

        let list = format!("[{}]", texts.join(","));
        self.add(spelled, Form::Blocks { texts, last: last.spelled, last_string }, list, answer);
    }

    fn add(&mut self, spelled: &'r str, form: Form<'r>, text: String, answer: &Answer) {
        let call = if self.is_example(&text, answer) {
            Call::for_data().into()
        } else {
            answer.call.clone()
        };

        self.slots.push(Slot {
            spelled,
            form,
            text,
            call,
            is_error: answer.is_error,
            begins_turn: std::mem::take(&mut self.begins_turn),
            begins_history: std::mem::take(&mut self.begins_history),
        });
    }

    /// Whether a result is data although its call is missing, which would otherwise count as a read.
    fn is_example(&self, text: &str, answer: &Answer) -> bool {
        // A request with no calls and no tools is an example, and not an agent at work.
        let has_no_agent = self.calls.is_empty()
            && !self.may_lose_results
            && self.tools.as_ref().is_some_and(HashMap::is_empty)
            && answer.call.tool.is_none();
        if !has_no_agent {
            return false;
        }

        // Nobody edits JSON of one line.
        let is_json_line = text.starts_with(['{', '[']) && !text.contains('\n');
        is_json_line || text.starts_with(crate::mark::START)
    }
}

/// The JSON string of a text block. Bedrock's blocks have no type.
fn text_of<'r>(block: &Object<'r>) -> Option<&'r str> {
    let is_text = block.text("type").is_none_or(|kind| kind == "text" || kind == "input_text");
    block.get("text").filter(|text| is_text && text.starts_with('"'))
}

/// The texts of the first blocks, as far as each is a JSON list or object. Only the last may have other members.
fn list_items(blocks: &[Object]) -> Vec<String> {
    let mut texts = Vec::new();
    for block in blocks {
        if block.get("type") != blocks[0].get("type") {
            break;
        }
        let Some(text) = text_of(block).and_then(raw::text) else { break };
        if !text.starts_with(['{', '[']) || one_value(&text).is_none() {
            break;
        }
        texts.push(text);

        let plain_members = if block.get("type").is_some() { 2 } else { 1 };
        if block.members().count() > plain_members {
            break;
        }
    }
    texts
}

/// The tools of any provider, also within namespaces.
fn tools_of(request: &Object) -> HashMap<String, bool> {
    let mut tools = HashMap::default();
    let mut pending: Vec<_> =
        ["tools", "functions", "toolConfig"].iter().filter_map(|key| request.value(key)).collect();

    while let Some(value) = pending.pop() {
        let Value::Object(mut tool) = value else {
            pending.extend(value.as_array().into_iter().flatten().cloned());
            continue;
        };

        if let Some(inner) = TOOL_GROUP_KEYS.iter().find_map(|key| tool.remove(*key)) {
            pending.push(inner);
            continue;
        }

        // A built-in tool may have only a type.
        let Some(name) = tool.get("name").or(tool.get("type")).and_then(Value::as_str) else {
            continue;
        };

        let schema = SCHEMA_KEYS.iter().find_map(|key| tool.get(*key)).unwrap_or(&Value::Null);

        // Bedrock puts the schema under a further key, `json`.
        tools.insert(name.to_owned(), may_read_file(name, schema.get("json").unwrap_or(schema)));
    }
    tools
}
