//! The guides to the three languages, which are both resources and prompts.

use tersely_message::{a2al, ail};

use super::Options;

pub(super) struct Guide {
    pub(super) name: &'static str,
    pub(super) about: &'static str,
    pub(super) text: fn(&Options) -> Result<String, String>,
}

impl Guide {
    pub(super) fn uri(&self) -> String {
        format!("tersely://guide/{}", self.name)
    }
}

pub(super) const GUIDES: &[Guide] = &[
    Guide {
        name: "a2al",
        about: "How to read and write notes between agents, with the project's terms",
        text: |options| {
            let guide =
                a2al::prompt(&options.vocabulary, &[]).map_err(|problem| problem.to_string())?;
            Ok(guide
                + "\n\nHere the tool `send` writes the header from its fields; give it the body as `text`.")
        },
    },
    Guide {
        name: "ail",
        about: "How to read and write commands between agents",
        text: |_| {
            let guide = ail::prompt(&ail::Extensions::new());
            Ok(guide
                + "\n\nHere the tool `send` writes a command from its `command`, `to` and `fields`.")
        },
    },
    Guide {
        name: "acl",
        about: "How to write workflows, with the project's methods",
        text: |options| {
            let guide = options.runner.prompt().map_err(|problem| problem.to_string())?;
            Ok(guide + "\n\nHere use the tools `run` and `resume` in place of those commands.")
        },
    },
];
