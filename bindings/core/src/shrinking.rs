//! The options of shrinking a request and of rewriting one result.

use serde::Deserialize;
use serde_json::json;
use tersely::llm::{Rewritten, Saving, Shrinker};
use tersely_rewrite::{Rewriter, Selection};

use crate::fault::Result;
use crate::packing::{LevelName, load_tokenizer};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Shrinking {
    only: Vec<String>,
    skip: Vec<String>,
    level: LevelName,
    tokenizer: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Rewriting {
    tool: Option<String>,
    /// As JSON text.
    arguments: Option<String>,
    level: LevelName,
    tokenizer: Option<String>,
}

impl Shrinking {
    pub(crate) fn shrinker(self) -> Result<Shrinker> {
        let tokenizer = load_tokenizer(self.tokenizer.as_deref())?;
        let mut shrinker = Shrinker::new().level(self.level.into()).tokenizer(tokenizer);
        for tool in self.only {
            shrinker = shrinker.only(tool);
        }
        for tool in self.skip {
            shrinker = shrinker.skip(tool);
        }
        Ok(shrinker)
    }

    pub(crate) fn rewriter(self) -> Result<Rewriter> {
        Ok(Rewriter {
            level: self.level.into(),
            tokenizer: load_tokenizer(self.tokenizer.as_deref())?,
            selection: Selection { only: self.only, skip: self.skip },
        })
    }
}

impl Rewriting {
    pub(crate) fn rewrite(self, result: &str) -> Result<Rewritten> {
        let Self { tool, arguments, level, tokenizer } = self;
        let shrinker = Shrinking { level, tokenizer, ..Shrinking::default() }.shrinker()?;
        if tool.is_none() && arguments.is_none() {
            return Ok(shrinker.rewrite(result));
        }

        let tool = tool.as_deref().unwrap_or("");
        Ok(shrinker.rewrite_call(tool, arguments.as_deref().unwrap_or(""), result))
    }
}

pub(crate) fn rewritten_json(rewritten: &Rewritten) -> String {
    let Saving { results, before, after, .. } = rewritten.saving;
    let saving = saving_json(results as i64, before as i64, after as i64);
    json!({"text": rewritten.text, "saving": saving}).to_string()
}

pub(crate) fn saving_json(results: i64, before: i64, after: i64) -> serde_json::Value {
    json!({"results": results, "before": before, "after": after, "saved": before - after})
}
