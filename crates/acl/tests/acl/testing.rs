//! `test()`: patterns, and results that hide no failure.

use tersely_acl::Outcome;

use crate::Project;

/// A project whose tests print this and fail.
fn printing(output: &str) -> Project {
    Project::new(&[("out", output), ("CLAUDE.md", "project: { test: exec('cat out; false') }")])
}

fn recorded(runner: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/output/{runner}.txt", env!("CARGO_MANIFEST_DIR")))
        .unwrap()
}

/// What a person is shown of failed tests.
fn shown(project: &Project) -> String {
    match project.runner().run("test()") {
        Ok(Outcome::Failed { output, .. }) => output,
        other => panic!("{other:?}"),
    }
}

#[test]
fn cargo_tests_are_run_filtered_and_read() {
    let tests = "#[test] fn good() {}\n#[test] fn bad() { println!(\"{}\", \"x\\n\".repeat(3000)); assert_eq!(1, 2); }";
    let project = Project::new(&[
        ("Cargo.toml", "[package]\nname = \"shop\"\nedition = \"2021\"\n[workspace]"),
        ("src/lib.rs", tests),
        // A backtrace must not crowd out the cause.
        (".cargo/config.toml", "[env]\nRUST_BACKTRACE = \"1\""),
    ]);
    assert_eq!(project.failed("r := test()"), "test: 1 passed, 1 failed");
    assert!(std::fs::read_to_string(project.done("r.log")).unwrap().len() > 6000);
    let task = &project.tasks("fix(test().failures)")[0];
    assert!(
        task.prompt.contains("bad") && task.prompt.contains("left: 1") && task.prompt.len() < 3000,
        "{}",
        task.prompt
    );
    assert!(task.prompt.contains("All of the output is in "));
    assert_eq!(project.done("fix(test('good').failures)"), "nothing to fix");
    assert_eq!(project.done("test('x; touch pwned')"), "no tests ran");
    project.done("if test().passed then @a");
    assert_eq!(project.log(), "");
}

#[test]
fn the_output_of_other_runners_is_read() {
    for (runner, name) in [
        ("pytest", "test_bad"),
        ("jest", "sums › bad"),
        ("vitest", "a.test.js > sums > bad"),
        ("go", "TestBad"),
        ("pnpm", "packages/web: b.test.js > sums > bad"),
        ("node-tap", "bad"),
        ("node-spec", "bad"),
    ] {
        let project = printing(&recorded(runner));
        assert_eq!(project.failed("r := test()"), "test: 2 passed, 1 failed", "{runner}");
        assert_eq!(project.done("r.failures.0.name"), name);
        assert!(project.done("r.failures.0.message").contains("41"), "{runner}");
    }
}

#[test]
fn output_that_no_reader_knows_reaches_the_person_and_the_agent_whole() {
    let makefile = "test:\n\t@echo 'FAILED: login'; seq 2000; echo done >&2; false\n";
    let project = Project::new(&[("Makefile", makefile)]);
    let text = shown(&project);
    assert!(text.contains("\nFAILED: login\n1\n2\n") && text.contains("All of the output is in "));

    for program in
        ["test().catch(fix())", "fix(test())", "fix(test().failures)", "fix('the tests')"]
    {
        let prompt = &project.tasks(program)[0].prompt;
        for part in ["FAILED: login", "1000", "All of the output is in "] {
            assert!(prompt.contains(part), "{program} lacks {part}");
        }
    }
}

#[test]
fn a_failure_beside_those_of_a_known_runner_is_not_hidden() {
    for runner in ["pytest", "jest", "vitest", "go", "pnpm", "node-tap", "node-spec"] {
        let project =
            printing(&format!("[INFO] FAILED: smoke\n{}\nsegmentation fault\n", recorded(runner)));
        let text = shown(&project);
        assert!(text.contains("FAILED: smoke") && text.contains("segmentation fault"), "{text}");
        assert!(project.tasks("fix(test().failures)")[0].prompt.contains("FAILED: smoke"));

        project.failed("r := test()");
        let log = project.done("r.log");
        assert!(std::fs::read_to_string(log).is_ok_and(|log| log.contains("FAILED: smoke")));
    }
}

#[test]
fn a_command_that_swallows_its_exit_code_still_shows_its_failures() {
    let project = Project::new(&[
        ("out", &recorded("pytest")),
        ("CLAUDE.md", "project: { test: exec('cat out') }"),
    ]);
    assert!(project.done("test()").contains("reports 1 failed\nFAILED test_bad"));

    project.write("out", "=== 1 passed in 0.1s ===\nFAILED: smoke\n");
    assert_eq!(project.done("test()"), "1 passed, 0 failed\nFAILED: smoke");
}

#[test]
fn many_failures_are_plain_text_with_their_indentation() {
    let mut output = String::new();
    for number in 0..40 {
        output += &format!(
            "____ test_{number} ____\n\n    def test_{number}():\n        if ready:\n>           assert total == {number}\n"
        );
    }
    let text = shown(&printing(&(output + "=== 40 failed in 1.0s ===\n")));
    assert!(
        text.contains(
            "FAILED test_0\n      def test_0():\n          if ready:\n  >           assert"
        ),
        "{text}"
    );
    assert!(text.contains("FAILED test_39\n") && !text.contains('$'));
}

#[test]
fn only_the_junit_reports_of_this_run_are_read() {
    let report = r#"<?xml version="1.0"?><testsuites><testsuite>
        <testcase classname="shop.Sums" name="good"/><testcase name="later"><skipped/></testcase>
        <testcase classname="shop.Sums" name="bad"><failure message="41 &lt; 42"><![CDATA[at Sums.java:3]]></failure></testcase>
        <testcase name="broken"><error message="no database"/></testcase></testsuite></testsuites>"#;
    let project = Project::new(&[
        ("report", report),
        (".gitignore", "build"),
        ("build/old.xml", &report.replace("bad", "stale")),
        (
            "CLAUDE.md",
            "project: { test: exec('cp report build/new.xml; echo \"<a\" >build/cut.xml; false') }",
        ),
    ]);
    assert_eq!(
        shown(&project),
        "1 passed, 2 failed\nFAILED shop.Sums.bad\n  41 < 42\n  at Sums.java:3\nFAILED broken\n  no database"
    );
}

#[test]
fn a_failure_in_both_the_output_and_a_report_counts_once_and_its_namesake_too() {
    let case = |class| {
        format!(
            r#"<testcase classname="{class}" name="db"><error message="in {class}"/></testcase>"#
        )
    };
    let project = Project::new(&[
        ("report", &format!("<testsuite>{}{}</testsuite>", case("a"), case("b"))),
        (
            "CLAUDE.md",
            "project: { test: exec('cp report r.xml; echo ___ ERROR at setup of db ___; false') }",
        ),
    ]);
    let expected = "0 passed, 2 failed\nFAILED ERROR at setup of db\n  in a\nFAILED b.db\n  in b\n";
    assert!(shown(&project).starts_with(expected));
}

#[test]
fn a_pattern_reaches_the_runner_through_any_build_tool() {
    for (file, text, command) in [
        ("Makefile", "test: data\n\t@pytest -q\n", "make data && pytest -q -k integration"),
        ("Makefile", "ARGS ?=\ntest:\n\tpytest $(ARGS)\n", "make test 'ARGS=-k integration'"),
        ("Makefile", "export A=1\ntest:\n\tpytest\n", "make test"),
        ("Makefile", "test:\n\t./run-tests\n", "make test"),
        ("Makefile", "test:\n\tpytest a\n# more\n\tpytest b\n", "make test"),
        ("Makefile", "test:\n\tCI=1 $(TOOL)\n", "make test"),
        ("justfile", "test env='dev':\n  APP_ENV={{env}} pytest\n", "just test"),
        ("go.mod", "", "go test -v ./tests/integration"),
        ("package.json", r#"{"scripts":{"test":"cd web && node --test"}}"#, "npm run test"),
        ("justfile", "test *args:\n  uv run pytest {{args}}\n", "just test '-k integration'"),
        ("justfile", "test:\n  cargo test\n", "cargo test --test integration"),
        (
            "package.json",
            r#"{"scripts":{"test":"node --test"}}"#,
            "npm run test -- ./tests/integration/a.test.js",
        ),
        ("package.json", r#"{"scripts":{"test":"jest && tsc"}}"#, "npm run test"),
        ("build.gradle", "", "gradle test --tests '*integration*'"),
    ] {
        let project = Project::new(&[
            (file, text),
            ("tests/integration/a.test.js", ""),
            ("tests/integration/a_test.go", ""),
            ("tests/integration/helper.js", ""),
            ("tests/integration/main.rs", ""),
        ]);
        let plan = project.runner().plan("test('integration/**')").unwrap();
        assert!(plan.ends_with(&format!("$ {command}")), "{text}: {plan}");
        assert_eq!(plan.contains("all tests run"), !command.contains("integration"));
    }
}
