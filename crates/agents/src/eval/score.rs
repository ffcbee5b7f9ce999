//! Marks answers, and says how sure the result is.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;
use serde_json::Value;
use tersely_pack::Tokenizer;
use tersely_pack::internal::raw;

use super::questions::Question;
use super::{Answer, Form, Kind, Task};

/// For intervals that hold 95% of the time.
const Z: f64 = 1.96;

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
    pub by_kind: [[usize; 2]; 6],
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

struct Marked<'t> {
    task: &'t Task,
    are_right: Vec<bool>,
    tokens: [i64; 2],
}

/// Without Markdown's marks for bold and code.
fn unmarked(text: &str) -> &str {
    text.trim().trim_start_matches("**").trim_end_matches("**").trim_matches([' ', '`'])
}

/// The last line for each number counts, as a model may think aloud first.
fn lines_of(answer: &str) -> HashMap<usize, &str> {
    let numbered = |line: &'_ str| {
        let (number, _) = line.split_once([':', '.', ')'])?;
        Some((number.trim_matches([' ', '*', '`', '-', 'Q']).parse().ok()?, number.len() + 1))
    };
    answer
        .lines()
        .filter_map(|line| numbered(line).map(|(number, at)| (number, unmarked(&line[at..]))))
        .collect()
}

fn is_answer(question: &Question, given: &str) -> bool {
    let letters = |text: &str| text.replace(|c: char| !c.is_alphanumeric(), "");
    let names = |json: &str| serde_json::from_str::<Vec<String>>(json).ok();

    match question.kind {
        // Padding and quoting are not kept, so they are not asked for.
        Kind::Line => {
            letters(&raw::text(given).unwrap_or(given.into())) == letters(&question.answer)
        }
        // A name may be given with or without its file or suite.
        Kind::Failures => {
            names(&question.answer).zip(names(given)).is_some_and(|(expected, given)| {
                let is_given = |name: &String| {
                    given
                        .iter()
                        .any(|own| !own.is_empty() && (name.ends_with(own) || own.ends_with(name)))
                };
                expected.len() == given.len() && expected.iter().all(is_given)
            })
        }
        _ => is_right(&question.answer, given),
    }
}

/// Quotes don't count, and nor does the spelling of a number.
pub(super) fn is_right(expected: &str, given: &str) -> bool {
    let bare = |json: &str| raw::text(json).unwrap_or(json.into());
    let number = |json: &str| {
        serde_json::from_str::<Value>(json).ok()?.as_f64().filter(|number| number.abs() < 9e15)
    };
    bare(expected) == bare(given) || number(expected).is_some_and(|own| Some(own) == number(given))
}

pub(super) fn wilson(right: usize, asked: usize) -> [f64; 2] {
    let (right, asked) = (right as f64, asked as f64);
    let (centre, reach) =
        (right + Z * Z / 2.0, Z * (right * (asked - right) / asked + Z * Z / 4.0).sqrt());
    [centre - reach, centre + reach].map(|end| (end / (asked + Z * Z)).clamp(0.0, 1.0))
}

fn compared(own: &[Marked], json: &[Marked]) -> Option<Comparison> {
    let pairs: Vec<_> = own
        .iter()
        .filter_map(|own| Some((own, json.iter().find(|json| json.task.file == own.task.file)?)))
        .collect();
    let marks = || pairs.iter().flat_map(|(own, json)| own.are_right.iter().zip(&json.are_right));
    let [better, worse] = [true, false]
        .map(|is_own| marks().filter(|(own, json)| own != json && **own == is_own).count() as f64);
    let (asked, padded) = (marks().count() as f64, marks().count() as f64 + 2.0);
    let reach = Z * (better + worse + 1.0 - (better - worse).powi(2) / padded).sqrt();
    let [input, output] = [0, 1].map(|side| {
        let (own, json) = pairs.iter().fold((0, 0), |sums, (own, json)| {
            (sums.0 + own.tokens[side], sums.1 + json.tokens[side])
        });
        own as f64 / json.max(1) as f64
    });
    let interval =
        [-reach, reach].map(|reach| ((better - worse + reach) / padded).clamp(-1.0, 1.0));
    (asked > 0.0).then_some(Comparison {
        difference: (better - worse) / asked,
        interval,
        input,
        output,
    })
}

fn score(form: Form, marked: &[Marked], json: &[Marked]) -> Score {
    let marks =
        || marked.iter().flat_map(|marked| marked.task.questions.iter().zip(&marked.are_right));
    let tally = |kind: Option<Kind>| {
        let asked =
            || marks().filter(|(question, _)| kind.is_none_or(|kind| kind == question.kind));
        [asked().filter(|(_, is_right)| **is_right).count(), asked().count()]
    };
    let ([right, questions], [input, output]) =
        (tally(None), [0, 1].map(|side| marked.iter().map(|marked| marked.tokens[side]).sum()));
    let by_kind = Kind::ALL.map(|kind| tally(Some(kind)));
    let against_json = compared(marked, json).filter(|_| form != form.baseline());
    Score {
        form,
        questions,
        right,
        interval: wilson(right, questions),
        by_kind,
        input,
        output,
        against_json,
    }
}

/// Marks the answers, which are by their tasks' ids.
pub fn report(tasks: &[Task], answers: &HashMap<String, Answer>, tokenizer: &Tokenizer) -> Report {
    let answered: Vec<_> =
        tasks.iter().filter_map(|task| Some((task, answers.get(&task.id)?))).collect();
    let is_counted_by_provider = answered.iter().all(|(_, answer)| answer.usage.input > 0);
    let (mut by_form, mut misses) = (BTreeMap::<Form, Vec<Marked>>::new(), Vec::new());
    for (task, Answer { answer, usage, .. }) in &answered {
        let (lines, mut are_right) = (lines_of(answer), Vec::new());
        for (place, question) in task.questions.iter().enumerate() {
            let given = lines.get(&(place + 1)).map(|given| given.to_string());
            are_right.push(given.as_ref().is_some_and(|given| is_answer(question, given)));
            let (file, expected) = (task.file.clone(), question.answer.clone());
            misses.extend((!are_right[place]).then(|| Miss {
                file,
                form: task.form,
                kind: question.kind,
                question: question.text.clone(),
                expected,
                given,
            }));
        }
        let counted =
            || [&task.prompt, answer].map(|text| tokenizer.count(text).unwrap_or_default() as i64);
        let tokens = if is_counted_by_provider {
            [usage.input, usage.output].map(|tokens| tokens.clamp(0, 1 << 40))
        } else {
            counted()
        };
        by_form.entry(task.form).or_default().push(Marked { task, are_right, tokens });
    }
    let baseline = |form: Form| by_form.get(&form.baseline()).map_or(&[][..], Vec::as_slice);
    Report {
        forms: by_form.iter().map(|(form, marked)| score(*form, marked, baseline(*form))).collect(),
        is_counted_by_provider,
        unanswered: tasks.len() - answered.len(),
        cut_off: answered.iter().filter(|(_, answer)| answer.is_cut_off).count(),
        misses,
    }
}
