//! An evaluation's report, for a person.

use tersely::Tokenizer;
use tersely_agents::eval::{Kind, Report, Score};

use crate::cli::output::{self, counted};

/// `kinds` are the places in `by_kind` that get a column.
fn row(score: &Score, kinds: &[usize]) -> Vec<String> {
    let Score {
        form,
        questions,
        right,
        interval: [low, high],
        by_kind,
        input,
        output,
        against_json,
    } = score;
    let accuracy = format!(
        "{:.1}% ({:.1} to {:.1})",
        100.0 * *right as f64 / *questions as f64,
        100.0 * low,
        100.0 * high
    );
    let against = against_json.as_ref().map(|json| {
        let [low, high] = json.interval.map(|end| 100.0 * end);
        [
            format!("{:+.1} ({low:+.1} to {high:+.1})", 100.0 * json.difference),
            format!(" ({:.2})", json.input),
            format!(" ({:.2})", json.output),
        ]
    });
    let [gap, read, written] = against.unwrap_or_default();
    let first = [output::name_of(form), format!("{right}/{questions}"), accuracy, gap];
    let kinds = kinds.iter().map(|&kind| format!("{}/{}", by_kind[kind][0], by_kind[kind][1]));
    first
        .into_iter()
        .chain(kinds)
        .chain([format!("{input}{read}"), format!("{output}{written}")])
        .collect()
}

pub(super) fn table(report: &Report, tokenizer: &Tokenizer) -> String {
    let is_asked = |&kind: &usize| report.forms.iter().any(|score| score.by_kind[kind][1] > 0);
    let kinds: Vec<_> = (0..Kind::ALL.len()).filter(is_asked).collect();

    let mut heading =
        ["form", "right", "accuracy (95%)", "points over the original"].map(String::from).to_vec();
    heading.extend(kinds.iter().map(|&kind| output::name_of(&Kind::ALL[kind])));
    heading.extend(["input".into(), "output".into()]);
    let rows = [heading].into_iter().chain(report.forms.iter().map(|score| row(score, &kinds)));
    let counter = if report.is_counted_by_provider {
        "the provider's".into()
    } else {
        format!("counted by {tokenizer}, without any reasoning")
    };
    let remarks = [
        Some(format!(
            "Tokens are {counter}. Points, and tokens in brackets, compare with JSON or the original conversation, on the same files."
        )),
        (report.unanswered > 0).then(|| {
            format!("Not counted, as there is no answer: {}.", counted(report.unanswered, "task"))
        }),
        (report.cut_off > 0).then(|| {
            format!(
                "Cut off by --max-output: {}. Another run asks those again.",
                counted(report.cut_off, "answer")
            )
        }),
    ];
    format!(
        "{}\n\n{}",
        output::table(rows.collect()),
        remarks.into_iter().flatten().collect::<Vec<_>>().join("\n")
    )
}
