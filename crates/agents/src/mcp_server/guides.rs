//! The guides to the three languages, which are both resources and prompts.

use std::fmt::Display;

use rmcp::ErrorData;
use tersely_message::{a2al, ail};

use super::Options;

pub(super) struct Guide {
    pub(super) name: &'static str,
    pub(super) description: &'static str,
    pub(super) text: fn(&Options) -> Result<String, ErrorData>,
}

impl Guide {
    pub(super) fn uri(&self) -> String {
        format!("tersely://guide/{}", self.name)
    }
}

pub(super) const GUIDES: &[Guide] = &[
    Guide {
        name: "a2al",
        description: "How to read and write notes between agents, with the project's terms",
        text: a2al_guide,
    },
    Guide {
        name: "ail",
        description: "How to read and write commands between agents",
        text: ail_guide,
    },
    Guide {
        name: "acl",
        description: "How to write workflows, with the project's methods",
        text: acl_guide,
    },
];

fn a2al_guide(options: &Options) -> Result<String, ErrorData> {
    let guide = a2al::prompt(&options.vocabulary, &[]).map_err(internal_error)?;
    let usage =
        "Here the tool `send` writes the header from its fields; give it the body as `text`.";
    Ok(format!("{guide}\n\n{usage}"))
}

fn ail_guide(_: &Options) -> Result<String, ErrorData> {
    let guide = ail::prompt(&ail::Extensions::new());
    let usage = "Here the tool `send` writes a command from its `command`, `to` and `fields`.";
    Ok(format!("{guide}\n\n{usage}"))
}

fn acl_guide(options: &Options) -> Result<String, ErrorData> {
    let guide = options.runner.prompt().map_err(internal_error)?;
    let usage = "Here use the tools `run` and `resume` in place of those commands.";
    Ok(format!("{guide}\n\n{usage}"))
}

fn internal_error(problem: impl Display) -> ErrorData {
    ErrorData::internal_error(problem.to_string(), None)
}
