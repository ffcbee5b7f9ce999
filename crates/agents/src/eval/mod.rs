//! Measures how well a model reads packed text, with questions drawn from the user's own files.

mod conversation;
mod questions;
mod score;
mod table;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use futures_util::{Stream, StreamExt};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use tersely_pack::{Level, Packer, StreamEncoder, Tokenizer, minify};
use tersely_rewrite::Rewriter;
use tersely_stats::Usage;
use tersely_system::hash::short_hash;

use crate::model::{Chat, Failure, Model};
use conversation::Conversation;
pub use questions::Kind;
use questions::{Question, draw};
pub use score::{Report, Score, report};
use table::Table;

const RULES: &str = "Answer each question from the data alone. Write one line for each, like `1: \"open\"` or `2: 14`, and nothing else. \
                     In a path, a.b is the field b of a, and a[0] is the first item of a.";

/// How data is shown to a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Form {
    /// Minified.
    Json,
    /// Packed at the plain level.
    Plain,
    /// Packed at the full level.
    Full,
    /// As the frames of a stream, for JSON Lines.
    Stream,
    /// A request's calls and results, as they came.
    Original,
    /// The same after `shrink`.
    Shrunk,
}

impl Form {
    /// The form that it is compared with.
    fn baseline(self) -> Self {
        match self {
            Self::Original | Self::Shrunk => Self::Original,
            _ => Self::Json,
        }
    }
}

/// What the questions follow from.
pub struct Plan {
    /// The same seed and file give the same questions.
    pub seed: u64,
    /// How many a file gets.
    pub questions: usize,
    /// How many tokens of JSON, or of tool results, a file is cut down to.
    pub max_tokens: usize,
    /// The forms to ask in.
    pub forms: Vec<Form>,
    /// What packs and counts.
    pub tokenizer: Tokenizer,
}

/// One file in one form, with its questions.
#[derive(Serialize)]
pub struct Task {
    /// It follows from the prompt, so an answer can't be taken for that of another.
    pub id: String,
    /// The file's name.
    pub file: String,
    /// How the data is shown.
    pub form: Form,
    /// All that the model is told.
    pub prompt: String,
    #[serde(skip)]
    questions: Arc<[Question]>,
}

impl Task {
    /// `start` is the prompt up to the questions.
    fn new(file: &str, form: Form, start: &str, questions: &Arc<[Question]>) -> Self {
        let mut prompt = start.to_owned();
        for (place, question) in questions.iter().enumerate() {
            prompt += &format!("\n{}. {}", place + 1, question.text);
        }
        let id = short_hash(&format!("{form:?}{prompt}"));
        Self { id, file: file.into(), form, prompt, questions: questions.clone() }
    }
}

/// What a model made of a task.
#[derive(Clone, Serialize, Deserialize)]
pub struct Answer {
    /// The task's.
    pub id: String,
    /// The model's text.
    pub answer: String,
    /// What the provider counted, if that is known.
    #[serde(default)]
    pub usage: Usage,
    /// Whether the model ran into its limit of tokens.
    #[serde(default)]
    pub is_cut_off: bool,
}

impl Plan {
    /// A file's tasks.
    ///
    /// # Errors
    ///
    /// It has nothing to ask about, and this says why.
    pub fn tasks(&self, file: &str, json: &str) -> Result<Vec<Task>, String> {
        let rewriter = Rewriter { tokenizer: self.tokenizer.clone(), ..Rewriter::default() };
        match Conversation::of(json, self.max_tokens, &rewriter) {
            Some(conversation) => self.conversation_tasks(file, &conversation),
            None => self.table_tasks(file, json),
        }
    }

    fn seed_for(&self, data: &str) -> u64 {
        Sha256::digest(data)
            .iter()
            .fold(self.seed, |seed, byte| seed.rotate_left(8) ^ u64::from(*byte))
    }

    fn conversation_tasks(
        &self,
        file: &str,
        conversation: &Conversation,
    ) -> Result<Vec<Task>, String> {
        let seed = self.seed_for(&conversation.shown(false));
        let questions: Arc<[_]> = conversation.questions(self.questions, seed).into();
        if questions.is_empty() {
            return Err("none of its first results is rewritten and has lines to ask about; raise --max-file-tokens".into());
        }

        let task = |&form: &Form| {
            let turns = conversation.shown(form == Form::Shrunk);
            let start = format!(
                "These are an agent's tool calls and their results, oldest first.\n{turns}\n{}",
                conversation::RULES
            );
            Task::new(file, form, &start, &questions)
        };
        Ok(self.forms.iter().filter(|form| form.baseline() == Form::Original).map(task).collect())
    }

    fn table_tasks(&self, file: &str, json: &str) -> Result<Vec<Task>, String> {
        let table = Table::of(
            &minify(json).map_err(|error| error.to_string())?,
            self.max_tokens,
            &self.tokenizer,
        )?;
        let seed = self.seed_for(&table.json);
        let questions: Arc<[_]> = draw(&table, self.questions, seed).into();
        if questions.is_empty() {
            return Err("its records have no short values to ask for".into());
        }
        let what = if table.list.is_none() {
            "The data is a series of JSON values, oldest first."
        } else {
            "The data is one JSON value."
        };
        let task = |form: &Form| {
            let data = self.shown(&table, *form).map_err(|error| error.to_string())?;
            Ok(Task::new(
                file,
                *form,
                &format!("{what}\n<data>\n{data}\n</data>\n{RULES}"),
                &questions,
            ))
        };
        self.forms
            .iter()
            .filter(|form| form.baseline() == Form::Json)
            .filter(|form| **form != Form::Stream || table.list.is_none())
            .map(task)
            .collect()
    }

    fn shown(&self, table: &Table, form: Form) -> Result<String, tersely_pack::Error> {
        let packer = Packer::new().legend(true).tokenizer(self.tokenizer.clone());
        match form {
            Form::Json | Form::Original | Form::Shrunk => Ok(table.json.clone()),
            Form::Plain => packer.level(Level::Plain).pack(&table.json),
            Form::Full => packer.pack(&table.json),
            Form::Stream => {
                let mut encoder = StreamEncoder::new(packer);
                Ok(table
                    .json
                    .lines()
                    .map(|line| encoder.encode(line))
                    .collect::<Result<Vec<_>, _>>()?
                    .join("\n"))
            }
        }
    }
}

/// Asks a model, `jobs` tasks at a time, and gives each answer as it comes.
pub fn ask<'t>(
    model: &'t Model,
    tasks: &'t [&'t Task],
    jobs: usize,
) -> impl Stream<Item = (&'t Task, Result<Answer, Failure>)> {
    let ask = move |task: &'t &'t Task| async move {
        let reply = model.ask(&Chat::new(None, None, &task.prompt), i64::MAX).await;
        (
            *task,
            reply.map(|reply| Answer {
                id: task.id.clone(),
                answer: reply.text,
                usage: reply.usage,
                is_cut_off: reply.is_cut_off,
            }),
        )
    };
    futures_util::stream::iter(tasks).map(ask).buffer_unordered(jobs)
}
