use std::collections::HashMap;

use serde_json::{Value, json};

use super::marking::is_same_value;
use super::score::wilson;
use super::*;

fn plan(seed: u64, max_tokens: usize) -> Plan {
    Plan {
        seed,
        questions: 12,
        max_tokens,
        forms: vec![Form::Json, Form::Plain, Form::Full, Form::Stream],
        tokenizer: Tokenizer::default(),
    }
}

fn rows() -> Vec<Value> {
    (0..40).map(|n| json!({"id": n * 3, "state": (["open", "done", "held"][n % 3]), "size": n * n % 17, "spent": n % 9, "urgent": n % 4 == 1, "url": format!("https://x.example/{}", n * 3)})).collect()
}

/// Answers a question by reading its words, as a model would.
fn oracle(rows: &[Value], question: &str) -> String {
    let names: Vec<_> =
        question.split('`').skip(1).step_by(2).filter(|name| *name != "data.rows").collect();
    if question.ends_with("JSON list.") {
        return listing_oracle(rows, question, &names);
    }
    let wanted: Option<Value> = question
        .rsplit(' ')
        .next()
        .and_then(|word| serde_json::from_str(word.trim_end_matches('?')).ok());
    let mut matching = rows
        .iter()
        .filter(|row| wanted.as_ref().is_none_or(|wanted| row[*names.last().unwrap()] == *wanted));
    match question.split_once(" number ") {
        Some((_, rest)) => rows[rest.split(' ').next().unwrap().parse::<usize>().unwrap() - 1]
            [names[0]]
            .to_string(),
        None if question.starts_with("In how many") => matching.count().to_string(),
        None => matching.next_back().unwrap()[names[0]].to_string(),
    }
}

fn listing_oracle(rows: &[Value], question: &str, names: &[&str]) -> String {
    let meets = |row: &&Value| match names {
        [left, right, _] if question.contains("equal to") => row[left] == row[right],
        [left, right, _] => row[left].as_i64() > row[right].as_i64(),
        [flag, _] => row[flag] == question.contains("equal to true"),
        _ => true,
    };
    let limit = if names.len() == 1 { 10 } else { rows.len() };
    let listed =
        rows.iter().filter(meets).take(limit).map(|row| row[names[names.len() - 1]].clone());
    Value::from_iter(listed).to_string()
}

#[test]
fn a_reader_who_skims_is_asked_four_more_kinds_of_question() {
    let plan = Plan { questions: 40, ..plan(1, 8000) };
    let tasks = plan.tasks("f", &Value::from(rows()).to_string()).unwrap();
    for kind in [Kind::Names, Kind::Flag, Kind::Compare, Kind::Url] {
        let question = tasks[0].questions.iter().find(|question| question.kind == kind);
        let question = question.unwrap_or_else(|| panic!("no question is of the kind {kind:?}"));
        assert!(marking::is_right(question, &question.answer.replace(',', ", ")), "{question:?}");
        assert!(!marking::is_right(
            question,
            &question.answer.replace(']', ",1000]").replace(".example", "")
        ));
    }
}

#[test]
fn each_form_holds_the_same_data_and_the_answers_follow_from_that() {
    let lines = rows().iter().map(Value::to_string).collect::<Vec<_>>().join("\n");
    for (file, forms) in [(json!({"data": {"rows": rows()}}).to_string(), 3), (lines, 4)] {
        for seed in 0..20 {
            let tasks = plan(seed, 600).tasks("f", &file).unwrap();
            let data = |task: &Task| {
                tersely_pack::unpack(
                    task.prompt
                        .split("<data>\n")
                        .nth(1)
                        .unwrap()
                        .split("\n</data>")
                        .next()
                        .unwrap(),
                )
                .unwrap()
            };
            assert!(tasks.len() == forms && tasks.iter().all(|task| data(task) == data(&tasks[0])));
            let shown = data(&tasks[0]).matches("\"id\"").count();
            assert!((3..40).contains(&shown) && tasks[0].questions.len() == 12);
            for question in tasks[0].questions.iter() {
                assert_eq!(
                    oracle(&rows()[..shown], &question.text),
                    question.answer,
                    "{}",
                    question.text
                );
            }
            assert_eq!(tasks[0].id, plan(seed, 600).tasks("elsewhere", &file).unwrap()[0].id);
        }
    }
    assert!(plan(1, 300).tasks("f", "[1,2,3]").is_err());
}

#[test]
fn a_report_counts_by_form_and_compares_with_json() {
    let tasks = plan(1, 8000).tasks("f", &Value::from(rows()).to_string()).unwrap();
    let answer = |task: &Task, wrong: usize, input| {
        let line = |(index, question): (usize, &Question)| {
            format!(
                "**{}.** {}\n",
                index + 1,
                if index < wrong { "no idea" } else { &question.answer }
            )
        };
        let answer = task.questions.iter().enumerate().map(line).collect();
        (
            task.id.clone(),
            Answer {
                id: task.id.clone(),
                answer,
                usage: Usage { input, output: 5, ..Usage::default() },
                is_cut_off: false,
            },
        )
    };
    let report = report(
        &tasks,
        &HashMap::from([answer(&tasks[0], 0, 100), answer(&tasks[2], 3, 40)]),
        &Tokenizer::default(),
    );
    let [json, full] = &report.forms[..] else { panic!("two forms have answers") };
    assert_eq!(
        (
            json.right,
            full.right,
            full.by_kind[Kind::Names as usize],
            report.unanswered,
            report.misses.len()
        ),
        (12, 9, [0, 1], 1, 3)
    );
    let against = full.against_json.as_ref().unwrap();
    assert_eq!(
        (against.difference, against.input, against.interval.map(|end| (end * 100.0).round())),
        (-0.25, 0.4, [-47.0, 4.0])
    );
}

#[test]
fn intervals_and_marks_are_as_the_books_have_them() {
    assert_eq!(
        [wilson(81, 263), wilson(20, 20)].map(|ends| ends.map(|end| (end * 1e3).round())),
        [[255.0, 366.0], [839.0, 1000.0]]
    );
    assert!(
        is_same_value("\"a b\"", "a b")
            && is_same_value("1.50", "1.5")
            && is_same_value("null", "null")
    );
    assert!(
        !is_same_value("12345678901234567890", "12345678901234567891")
            && !is_same_value("\"007\"", "7")
            && !is_same_value("1", "1 or 2")
    );
}

#[test]
fn equal_numbers_count_as_equal_however_they_are_spelled() {
    let tasks = plan(1, 300).tasks("f", r#"[{"p":10},{"p":10.0},{"p":7},{"p":1e1}]"#).unwrap();
    let counts = tasks[0]
        .questions
        .iter()
        .filter(|question| question.kind == Kind::Count && question.text.ends_with("10?"));
    assert_eq!(Vec::from_iter(counts.map(|question| &question.answer)), ["3"]);
}

#[test]
fn a_request_is_asked_about_as_it_came_and_shrunk() {
    let plan = Plan { forms: vec![Form::Json, Form::Original, Form::Shrunk], ..plan(1, 8000) };
    let tasks =
        plan.tasks("request.json", include_str!("../../../../examples/conversation.json")).unwrap();
    let [original, shrunk] = &tasks[..] else { panic!("a request has two forms") };
    assert!(!original.prompt.contains("# packed") && shrunk.prompt.contains(" as in result 5"));

    let of_kind = |kind| shrunk.questions.iter().filter(move |question| question.kind == kind);
    assert!(of_kind(Kind::Count).count() > 0 && of_kind(Kind::Line).count() > 0);
    assert_eq!(of_kind(Kind::Failures).count(), 1);
    assert_eq!(
        of_kind(Kind::Failures).next().unwrap().answer,
        r#"["tests/orders/test_refunds.py::test_with_coupon"]"#
    );

    // An old string with other indentation would not match the file.
    let answer = |task: &Task, spoil: fn(&Question) -> String| {
        let lines = task
            .questions
            .iter()
            .enumerate()
            .map(|(index, question)| format!("{}: {}\n", index + 1, spoil(question)));
        let answer = Answer {
            id: task.id.clone(),
            answer: lines.collect(),
            usage: Usage::default(),
            is_cut_off: false,
        };
        (task.id.clone(), answer)
    };
    let answers = HashMap::from([
        answer(original, |question| question.answer.clone()),
        answer(shrunk, |question| {
            if question.kind == Kind::OldString {
                question.answer.replace("\\n", "\\n ")
            } else {
                question.answer.replace("  ", " ")
            }
        }),
    ]);
    let report = report(&tasks, &answers, &Tokenizer::default());
    let old_strings = of_kind(Kind::OldString).count();
    assert!(old_strings > 0);
    assert_eq!([report.forms[0].right, report.forms[1].right], [12, 12 - old_strings]);
    assert!(report.forms[1].against_json.as_ref().unwrap().input < 0.7);
}
