//! Sums up the marks for each form, with confidence intervals.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use tersely_pack::Tokenizer;
use tracing::warn;

use super::marking::{is_right, numbered_lines};
use super::{Answer, Form, Kind, Task};

/// The normal quantile for a 95% interval.
const Z: f64 = 1.96;
/// A count that is read from a file is capped, so that sums can't overflow.
const MAX_TOKENS: i64 = 1 << 40;

/// How a model did.
#[derive(Serialize)]
pub struct Report {
    /// One for each form that has answers.
    pub forms: Vec<Score>,
    /// Whether the tokens are the provider's. If not, they are counted here, without the model's reasoning.
    pub is_counted_by_provider: bool,
    /// The tasks that have no answer, and so don't count.
    pub unanswered: usize,
    /// The answers that ran into the limit of tokens.
    pub cut_off: usize,
    /// Each wrong answer.
    pub misses: Vec<Miss>,
}

/// How a model did with one form.
#[derive(Serialize)]
pub struct Score {
    /// The form.
    pub form: Form,
    /// How many questions it was asked.
    pub questions: usize,
    /// How many it got right.
    pub right: usize,
    /// Wilson's 95% interval of the share that it gets right.
    pub interval: [f64; 2],
    /// Right and asked, for each of [`Kind::ALL`].
    pub by_kind: [[usize; 2]; Kind::ALL.len()],
    /// The tokens that it read.
    pub input: i64,
    /// The tokens that it wrote.
    pub output: i64,
    /// How that compares with JSON, or with the original conversation, on the files that have answers in both.
    pub against_json: Option<Comparison>,
}

/// One form beside JSON, question by question.
#[derive(Serialize)]
pub struct Comparison {
    /// Its share of right answers, less JSON's.
    pub difference: f64,
    /// Agresti and Min's 95% interval of that.
    pub interval: [f64; 2],
    /// Its input tokens over JSON's.
    pub input: f64,
    /// Its output tokens over JSON's.
    pub output: f64,
}

#[derive(Serialize)]
pub struct Miss {
    file: String,
    form: Form,
    kind: Kind,
    question: String,
    expected: String,
    given: Option<String>,
}

/// A task whose answer has been marked.
struct Marked<'t> {
    task: &'t Task,
    /// One for each of the task's questions.
    are_right: Vec<bool>,
    tokens: Tokens,
}

#[derive(Clone, Copy, Default)]
struct Tokens {
    input: i64,
    output: i64,
}

impl Tokens {
    fn reported(answer: &Answer) -> Self {
        Self {
            input: answer.usage.input.clamp(0, MAX_TOKENS),
            output: answer.usage.output.clamp(0, MAX_TOKENS),
        }
    }

    fn counted(task: &Task, answer: &Answer, tokenizer: &Tokenizer) -> Self {
        Self {
            input: count_tokens(tokenizer, &task.prompt),
            output: count_tokens(tokenizer, &answer.answer),
        }
    }

    fn add(&mut self, other: Self) {
        self.input += other.input;
        self.output += other.output;
    }
}

fn count_tokens(tokenizer: &Tokenizer, text: &str) -> i64 {
    match tokenizer.count(text) {
        Ok(tokens) => tokens as i64,
        Err(error) => {
            warn!(kind = ?error.kind(), "can't count a text, so the report has too few tokens");
            0
        }
    }
}

/// Marks the answers, which are keyed by the ids of their tasks.
pub fn report(tasks: &[Task], answers: &HashMap<String, Answer>, tokenizer: &Tokenizer) -> Report {
    let answered: Vec<_> =
        tasks.iter().filter_map(|task| Some((task, answers.get(&task.id)?))).collect();
    // Counts of the provider and our own don't compare, so all come from one source.
    let is_counted_by_provider = answered.iter().all(|(_, answer)| answer.usage.input > 0);

    let mut by_form: BTreeMap<Form, Vec<Marked>> = BTreeMap::new();
    let mut misses = Vec::new();
    for &(task, answer) in &answered {
        let are_right = mark(task, &answer.answer, &mut misses);
        let tokens = if is_counted_by_provider {
            Tokens::reported(answer)
        } else {
            Tokens::counted(task, answer, tokenizer)
        };
        by_form.entry(task.form).or_default().push(Marked { task, are_right, tokens });
    }

    let mut forms = Vec::new();
    for (&form, marked) in &by_form {
        let comparison = match by_form.get(&form.baseline()) {
            Some(baseline) if form != form.baseline() => compare(marked, baseline),
            _ => None,
        };
        forms.push(score(form, marked, comparison));
    }

    Report {
        forms,
        is_counted_by_provider,
        unanswered: tasks.len() - answered.len(),
        cut_off: answered.iter().filter(|(_, answer)| answer.is_cut_off).count(),
        misses,
    }
}

/// Says which of a task's questions are answered right, and adds the others to `misses`.
fn mark(task: &Task, answer: &str, misses: &mut Vec<Miss>) -> Vec<bool> {
    let lines = numbered_lines(answer);
    let mut are_right = Vec::new();
    for (index, question) in task.questions.iter().enumerate() {
        let given = lines.get(&(index + 1)).copied();
        let is_hit = given.is_some_and(|given| is_right(question, given));
        are_right.push(is_hit);

        if !is_hit {
            misses.push(Miss {
                file: task.file.clone(),
                form: task.form,
                kind: question.kind,
                question: question.text.clone(),
                expected: question.answer.clone(),
                given: given.map(String::from),
            });
        }
    }
    are_right
}

fn score(form: Form, tasks: &[Marked], against_json: Option<Comparison>) -> Score {
    let by_kind = Kind::ALL.map(|kind| right_and_asked(tasks, kind));
    let right = by_kind.iter().map(|[right, _]| right).sum();
    let questions = by_kind.iter().map(|[_, asked]| asked).sum();

    let mut tokens = Tokens::default();
    for marked in tasks {
        tokens.add(marked.tokens);
    }

    Score {
        form,
        questions,
        right,
        interval: wilson(right, questions),
        by_kind,
        input: tokens.input,
        output: tokens.output,
        against_json,
    }
}

fn right_and_asked(tasks: &[Marked], kind: Kind) -> [usize; 2] {
    let mut right = 0;
    let mut asked = 0;
    for marked in tasks {
        for (question, &is_right) in marked.task.questions.iter().zip(&marked.are_right) {
            if question.kind == kind {
                asked += 1;
                right += usize::from(is_right);
            }
        }
    }
    [right, asked]
}

/// Compares a form with its baseline, on the files that have an answer in both. None if no file has.
fn compare(tasks: &[Marked], baseline_tasks: &[Marked]) -> Option<Comparison> {
    let mut asked = 0.0;
    let mut better = 0.0;
    let mut worse = 0.0;
    let mut tokens = Tokens::default();
    let mut baseline_tokens = Tokens::default();

    for marked in tasks {
        let file = &marked.task.file;
        let Some(baseline) = baseline_tasks.iter().find(|other| other.task.file == *file) else {
            continue;
        };
        tokens.add(marked.tokens);
        baseline_tokens.add(baseline.tokens);

        // All forms of a file have the same questions, in the same order.
        for (&is_right, &is_baseline_right) in marked.are_right.iter().zip(&baseline.are_right) {
            asked += 1.0;
            if is_right && !is_baseline_right {
                better += 1.0;
            } else if !is_right && is_baseline_right {
                worse += 1.0;
            }
        }
    }

    if asked == 0.0 {
        return None;
    }
    Some(Comparison {
        difference: (better - worse) / asked,
        interval: agresti_min(better, worse, asked),
        input: tokens.input as f64 / baseline_tokens.input.max(1) as f64,
        output: tokens.output as f64 / baseline_tokens.output.max(1) as f64,
    })
}

/// Wilson's interval for the share of right answers.
pub(super) fn wilson(right: usize, asked: usize) -> [f64; 2] {
    let right = right as f64;
    let asked = asked as f64;
    let centre = right + Z * Z / 2.0;
    let margin = Z * (right * (asked - right) / asked + Z * Z / 4.0).sqrt();
    [centre - margin, centre + margin].map(|end| (end / (asked + Z * Z)).clamp(0.0, 1.0))
}

/// Agresti and Min's interval for the difference between two shares, measured on the same questions.
fn agresti_min(better: f64, worse: f64, asked: f64) -> [f64; 2] {
    // The method adds half a question to each of the four outcomes that a pair of answers can have.
    let padded = asked + 2.0;
    let centre = better - worse;
    let margin = Z * (better + worse + 1.0 - centre.powi(2) / padded).sqrt();
    [centre - margin, centre + margin].map(|end| (end / padded).clamp(-1.0, 1.0))
}
