//! Measures how well a model reads packed text, with questions drawn from the user's own files.

mod conversation;
mod error;
mod marking;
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
pub use error::Error;
pub use questions::Kind;
use questions::{Question, draw};
pub use score::{Report, Score, report};
use table::Table;

const RULES: &str = "Answer each question from the data alone. Write one line for each, like `1: \"open\"`, `2: 14` or `3: [5,8]`, and nothing else. \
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

/// The settings that decide which questions are asked.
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
    /// A hash of the form and the prompt, so that an answer can't be scored against another task.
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
    /// `introduction` is the prompt up to the questions.
    fn new(file: &str, form: Form, introduction: String, questions: &Arc<[Question]>) -> Self {
        let mut prompt = introduction;
        for (index, question) in questions.iter().enumerate() {
            prompt += &format!("\n{}. {}", index + 1, question.text);
        }

        let id = short_hash(&format!("{form:?}{prompt}"));
        Self { id, file: file.into(), form, prompt, questions: questions.clone() }
    }
}

/// A model's answer to a task.
#[derive(Clone, Serialize, Deserialize)]
pub struct Answer {
    /// The id of its task.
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
    /// The file has nothing to ask about.
    pub fn tasks(&self, file: &str, json: &str) -> Result<Vec<Task>, Error> {
        let rewriter = Rewriter { tokenizer: self.tokenizer.clone(), ..Rewriter::default() };
        match Conversation::read(json, self.max_tokens, &rewriter) {
            Some(conversation) => self.conversation_tasks(file, &conversation),
            None => self.table_tasks(file, json),
        }
    }

    /// Mixes the data into the seed, so that files of one shape get different questions.
    fn seed_for(&self, data: &str) -> u64 {
        let mut seed = self.seed;
        for byte in Sha256::digest(data) {
            seed = seed.rotate_left(8) ^ u64::from(byte);
        }
        seed
    }

    fn forms_compared_with(&self, baseline: Form) -> impl Iterator<Item = Form> {
        self.forms.iter().copied().filter(move |form| form.baseline() == baseline)
    }

    fn conversation_tasks(
        &self,
        file: &str,
        conversation: &Conversation,
    ) -> Result<Vec<Task>, Error> {
        let seed = self.seed_for(&conversation.render(Form::Original));
        let questions: Arc<[_]> = conversation.questions(self.questions, seed).into();
        if questions.is_empty() {
            return Err(Error::NoRewrittenLines);
        }

        let mut tasks = Vec::new();
        for form in self.forms_compared_with(Form::Original) {
            let introduction = format!(
                "These are an agent's tool calls and their results, oldest first.\n{}\n{}",
                conversation.render(form),
                conversation::RULES
            );
            tasks.push(Task::new(file, form, introduction, &questions));
        }
        Ok(tasks)
    }

    fn table_tasks(&self, file: &str, json: &str) -> Result<Vec<Task>, Error> {
        let table = Table::read(&minify(json)?, self.max_tokens, &self.tokenizer)?;
        let seed = self.seed_for(&table.json);
        let questions: Arc<[_]> = draw(&table, self.questions, seed).into();
        if questions.is_empty() {
            return Err(Error::NoShortValues);
        }

        let description = if table.is_json_lines() {
            "The data is a series of JSON values, oldest first."
        } else {
            "The data is one JSON value."
        };
        let mut tasks = Vec::new();
        for form in self.forms_compared_with(Form::Json) {
            if form == Form::Stream && !table.is_json_lines() {
                continue;
            }
            let data = self.render(&table, form)?;
            let introduction = format!("{description}\n<data>\n{data}\n</data>\n{RULES}");
            tasks.push(Task::new(file, form, introduction, &questions));
        }
        Ok(tasks)
    }

    fn render(&self, table: &Table, form: Form) -> Result<String, tersely_pack::Error> {
        let packer = Packer::new().legend(true).tokenizer(self.tokenizer.clone());
        match form {
            Form::Json | Form::Original | Form::Shrunk => Ok(table.json.clone()),
            Form::Plain => packer.level(Level::Plain).pack(&table.json),
            Form::Full => packer.pack(&table.json),
            Form::Stream => {
                let mut encoder = StreamEncoder::new(packer);
                let mut frames = Vec::new();
                for line in table.json.lines() {
                    frames.push(encoder.encode(line)?);
                }
                Ok(frames.join("\n"))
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
    futures_util::stream::iter(tasks)
        .map(move |&task| async move { (task, ask_one(model, task).await) })
        .buffer_unordered(jobs)
}

async fn ask_one(model: &Model, task: &Task) -> Result<Answer, Failure> {
    // An evaluation has no budget, so only the model's own limit on output applies.
    let reply = model.ask(&Chat::new(None, None, &task.prompt), i64::MAX).await?;
    Ok(Answer {
        id: task.id.clone(),
        answer: reply.text,
        usage: reply.usage,
        is_cut_off: reply.is_cut_off,
    })
}
