//! An evaluation's report, for a person.

use tersely::Tokenizer;
use tersely_agents::eval::{Kind, Report, Score};

use crate::cli::output::{self, counted};

pub(super) fn describe(report: &Report, tokenizer: &Tokenizer) -> String {
    let kinds: Vec<_> = (0..Kind::ALL.len()).filter(|&kind| is_asked(report, kind)).collect();

    let mut rows = vec![heading(&kinds)];
    rows.extend(report.forms.iter().map(|score| row(score, &kinds)));

    format!("{}\n\n{}", output::table(rows), remarks(report, tokenizer).join("\n"))
}

/// `kind` is an index into `Kind::ALL`. A kind of question that was never asked gets no column.
fn is_asked(report: &Report, kind: usize) -> bool {
    report.forms.iter().any(|score| {
        let [_, asked] = score.by_kind[kind];
        asked > 0
    })
}

fn heading(kinds: &[usize]) -> Vec<String> {
    let mut cells = output::row(&["form", "right", "accuracy (95%)", "points over the original"]);
    cells.extend(kinds.iter().map(|&kind| output::name_of(&Kind::ALL[kind])));
    cells.extend(output::row(&["input", "output"]));
    cells
}

fn row(score: &Score, kinds: &[usize]) -> Vec<String> {
    let mut cells = vec![
        output::name_of(&score.form),
        format!("{}/{}", score.right, score.questions),
        accuracy(score),
        points_over_original(score),
    ];

    for &kind in kinds {
        let [right, asked] = score.by_kind[kind];
        cells.push(format!("{right}/{asked}"));
    }

    if let Some(comparison) = &score.against_json {
        cells.push(format!("{} ({:.2})", score.input, comparison.input));
        cells.push(format!("{} ({:.2})", score.output, comparison.output));
    } else {
        cells.push(score.input.to_string());
        cells.push(score.output.to_string());
    }
    cells
}

fn accuracy(score: &Score) -> String {
    let percent = 100.0 * score.right as f64 / score.questions as f64;
    let [low, high] = score.interval.map(|share| 100.0 * share);
    format!("{percent:.1}% ({low:.1} to {high:.1})")
}

fn points_over_original(score: &Score) -> String {
    let Some(comparison) = &score.against_json else { return String::new() };
    let points = 100.0 * comparison.difference;
    let [low, high] = comparison.interval.map(|share| 100.0 * share);
    format!("{points:+.1} ({low:+.1} to {high:+.1})")
}

fn remarks(report: &Report, tokenizer: &Tokenizer) -> Vec<String> {
    let source = if report.is_counted_by_provider {
        "the provider's".into()
    } else {
        format!("counted by {tokenizer}, without any reasoning")
    };
    let mut remarks = vec![format!(
        "Tokens are {source}. Points, and tokens in brackets, compare with JSON or the original conversation, on the same files."
    )];

    if report.unanswered > 0 {
        let tasks = counted(report.unanswered, "task");
        remarks.push(format!("Not counted, as there is no answer: {tasks}."));
    }
    if report.cut_off > 0 {
        let answers = counted(report.cut_off, "answer");
        remarks.push(format!("Cut off by --max-output: {answers}. Another run asks those again."));
    }
    remarks
}
