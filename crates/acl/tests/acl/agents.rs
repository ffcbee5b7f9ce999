use tersely_acl::{Answer, Outcome};

use crate::{Project, spelled_out};

#[test]
fn a_resumed_run_repeats_no_step() {
    let project = Project::new(&[(".gitignore", "log")]);
    let mut tasks = project
        .tasks("@a && (for n in [1, 2] do @b && x := think(n)).finally(@c) && exec('echo $x')");
    for (log, answer) in [("a b", "one"), ("b", "two")] {
        assert_eq!(project.log(), log);
        let id = tasks[0].id.clone();
        match project.runner().resume(&id, Answer::ok(answer)).unwrap() {
            Outcome::Waiting(next) => tasks = next,
            outcome => {
                assert_eq!((outcome, project.log()), (Outcome::Done("two\n".into()), "c".into()));
            }
        }
        assert_eq!(
            project.runner().resume(&id, Answer::ok("")).unwrap_err().code(),
            "unknown-task"
        );
    }
}

#[test]
fn concurrent_tasks_are_answered_in_any_order() {
    let project = Project::new(&[]);
    let tasks = project.tasks(
        "Promise.all('one'.catch(@a), 'two' && @b, @c) && Promise.race('three'.finally(@d), @e)",
    );
    assert_eq!((tasks.len(), project.log().as_str()), (2, "c"));
    assert_eq!(
        project.runner().resume(&tasks[1].id, Answer::ok("")),
        Ok(Outcome::Waiting(tasks[..1].into()))
    );
    assert!(matches!(
        project.runner().resume(&tasks[0].id, Answer::failed("")),
        Ok(Outcome::Done(_))
    ));
    assert!(["b a e d", "b a d e"].contains(&project.log().as_str()));
}

#[test]
fn a_failed_line_goes_on_to_its_fix_and_retry_and_the_agent_is_told_why() {
    let project = Project::new(&[]);
    let runner = project.runner().agent_command("cat >task; touch ready; echo mended");
    assert_eq!(
        runner.run("exec('echo no key; test -f ready')\nfix(credentials)\nretry()"),
        Ok(Outcome::Done("no key\n".into()))
    );
    assert!(project.read("task").contains("</data>\n\nThe step before failed: `echo no key; test -f ready` exited with 1\n<data>\nno key\n</data>"));
    assert!(matches!(
        project.runner().agent_command("exit 4").run("docs(api)"),
        Ok(Outcome::Failed { .. })
    ));
}

#[test]
fn a_read_only_step_runs_no_command_and_fails_if_its_agent_changes_a_file() {
    let project = Project::new(&[
        (
            "CLAUDE.md",
            &spelled_out("readonly fn look() { action: inner() }\nfn inner() { action: @a }"),
        ),
        (".gitignore", "cache"),
    ]);
    assert!(project.failed("look()").contains("read-only"));
    let agent = |command| project.runner().agent_command(command);
    assert!(matches!(agent("touch cache").run("review(src)"), Ok(Outcome::Done(_))));
    let outcome = agent("touch cache new.rs").run(&spelled_out("review(src) && @a"));
    let Ok(Outcome::Failed { reason, .. }) = outcome else { panic!("{outcome:?}") };
    assert_eq!(
        reason,
        "review is read-only, but the work tree changed while its agent ran: new.rs"
    );
    assert_eq!(project.log(), "");
}

#[test]
fn refactor_tests_twice_begin_branches_and_missing_tests_are_asked_for() {
    let project = Project::new(&[("Makefile", "test:\n\t@echo t >>log\n")]);
    let runner = project.runner().agent_command("echo $TERSELY_TASK >>log");
    runner
        .run("exec('git init -q') && begin('Add login; $(touch x)') && refactor(auth, split it)")
        .unwrap();
    assert_eq!(
        (project.log(), project.done("exec('git branch --show-current')")),
        ("begin t refactor t".into(), "add-login-touch-x\n".into())
    );
    let bare = Project::new(&[]);
    assert!(bare.failed("test()").contains("no command for tests"));
    let outcome =
        bare.runner().agent_command("printf 'test:\\n\\ttrue\\n' >Makefile").run("test()");
    assert_eq!(outcome, Ok(Outcome::Done("the tests passed\ntrue".into())));
}

#[test]
fn the_first_format_of_a_session_and_a_waiting_run_opens_whole() {
    let project = Project::new(&[]);
    for line in include_str!("../fixtures/v1.tsv").lines() {
        let (file, json) = line.split_once('\t').unwrap();
        project.write(&format!(".tersely/acl/{file}"), json);
    }
    let task = include_str!("../fixtures/v1.tsv")
        .split_once("\"waiting\":[\"")
        .unwrap()
        .1
        .split('"')
        .next()
        .unwrap();
    assert_eq!(
        project.runner().resume(task, Answer::ok("z")),
        Ok(Outcome::Done("kept one z\n".into()))
    );
    assert!(project.failed("greet()").contains("disabled"));
    assert_eq!(project.log(), "c e");
}

#[test]
fn an_agents_words_say_whether_the_next_step_runs() {
    let project = Project::new(&[]);
    let runner = project.runner().agent_command("cat >task; cat words");
    for (words, expected) in [
        ("I renamed it.\nDONE", "done"),
        ("I renamed the variable.", "done"),
        ("I could not find any fault.", "done"),
        ("Could not fix it", "failed"),
        ("I tried twice.\n\n**FAILED**: the disk is full", "failed"),
        ("May I? Waiting for the user.", "question"),
        ("QUESTION: drop the column", "question"),
    ] {
        project.write("words", words);
        let outcome = match runner.run(&spelled_out("fix(login) && @a")).unwrap() {
            Outcome::Done(_) => "done",
            Outcome::Waiting(tasks) if tasks[0].question.is_some() => "question",
            _ => "failed",
        };
        assert_eq!((outcome, project.log() == "a"), (expected, expected == "done"), "{words}");
    }
    assert!(project.read("task").contains(Answer::INSTRUCTIONS));
}

#[test]
fn the_answer_to_a_question_goes_back_to_the_agent_with_its_task() {
    let project = Project::new(&[]);
    let asking = project.runner().agent_command("echo 'QUESTION: which table?'");
    let Ok(Outcome::Waiting(tasks)) = asking.run(&spelled_out("@a && fix(schema) && @b")) else {
        panic!("it didn't wait")
    };
    assert_eq!(tasks[0].question.as_deref(), Some("which table?"));

    let working = project.runner().agent_command("cat >task; echo DONE");
    assert!(matches!(working.answer_question(&tasks[0].id, "orders"), Ok(Outcome::Done(_))));
    let task = project.read("task");
    assert!(task.contains("issue: schema") && task.contains("The user answers: orders"), "{task}");
    assert_eq!(project.log(), "a b");
}
