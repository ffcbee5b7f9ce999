//! What runs share, and what each keeps to itself.

use tersely_acl::{Answer, Outcome};

use crate::{Project, spelled_out};

#[test]
fn a_run_retries_its_own_step_while_another_fails() {
    let project = Project::new(&[]);
    // The first waits in its handler until the second has failed.
    let first =
        "%a.catch(exec('touch waits; until test -f failed; do sleep 0.02; done') && retry())";
    let second =
        "exec('until test -f waits; do sleep 0.02; done') && %b.catch(exec('touch failed'))";
    std::thread::scope(|scope| {
        scope.spawn(|| project.failed(first));
        project.done(second);
    });
    assert_eq!(project.log(), "a b a");
}

#[test]
fn a_private_session_has_no_failure_or_handler_of_another() {
    let project = Project::new(&[]);
    project.done("on(error, @e)");
    project.failed("%a");
    let (builder, reviewer) =
        (project.runner().private_session(), project.runner().private_session());
    builder.run(&spelled_out("on(error, @f); %b")).unwrap();
    assert_eq!(project.log(), "a e b f");

    let Ok(Outcome::Failed { reason, .. }) = reviewer.run("retry()") else { panic!("it ran") };
    assert!(reason.contains("nothing to retry"));
    assert_eq!(project.log(), "");
}

#[test]
fn what_is_disabled_holds_in_every_worktree_and_session() {
    let project = Project::new(&[("main/CLAUDE.md", &spelled_out("project: { deploy: @a }"))]);
    let git = "git -C main -c user.name=t -c user.email=t@test.example";
    project.done(&format!(
        "exec('git init -q main && {git} add . && {git} commit -q --no-gpg-sign -m a && {git} worktree add -q ../side')"
    ));
    let runner = |folder| tersely_acl::Runner::new(project.path(folder)).home(project.path("home"));
    assert!(matches!(runner("side").run("deploy()"), Ok(Outcome::Done(_))));

    runner("main").run("ACL.undef(project.deploy)").unwrap();
    for other in [runner("side"), runner("side").private_session(), runner("main").session("night")]
    {
        assert!(format!("{:?}", other.run("deploy()")).contains("is disabled"));
    }
}

#[test]
fn one_method_can_be_enabled_again_and_no_program_can_do_that() {
    let project =
        Project::new(&[("CLAUDE.md", &spelled_out("project: {\n build: @a\n ship: @b\n}"))]);
    project.done("x := 'kept'\nACL.undef(project.*, ship, note)");
    let other = project.runner().session("other");
    other.enable("build").unwrap();
    assert_eq!(project.done("build && x"), "kept");
    assert!(project.failed("ship").contains("is disabled"));
    assert_eq!(other.enable("build").unwrap_err().code(), "not-disabled");

    project.failed("ACL.undef('!project.ship')");
    let private = project.runner().private_session();
    assert!(format!("{:?}", private.run("ACL.undef(project.*) && build")).contains("is disabled"));

    other.enable("project.ship").unwrap();
    project.done("ship && ACL.undef(project.*)");
    assert!(project.failed("build").contains("is disabled"));
    assert_eq!(project.log(), "a b");
}

#[test]
fn a_cancelled_run_does_only_its_cleanup() {
    let project = Project::new(&[]);
    let tasks = project.tasks("@a && Promise.all(docs(x), docs(y)).catch(@b).finally(@c) && @d");
    let runner = project.runner();
    let [waiting] = &runner.waiting().unwrap()[..] else { panic!("one run waits") };

    assert_eq!(runner.cancel(&waiting.id), Ok(Outcome::Stopped));
    assert_eq!(project.log(), "a c");
    assert!(runner.waiting().unwrap().is_empty());
    assert!(runner.resume(&tasks[0].id, Answer::ok("")).is_err());
    assert!(runner.cancel(&tasks[0].id).is_err() && runner.cancel("../x").is_err());
}

#[test]
fn setting_a_variable_writes_no_other() {
    let project = Project::new(&[]);
    project.done("big := exec('seq 100000')");
    let folder = project.path(".tersely/acl/values");
    let big = std::fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
    let written = big.metadata().unwrap().modified().unwrap();

    assert_eq!(project.done("for n in [1, 2, 3] do x := n\nx"), "3");
    assert_eq!(big.metadata().unwrap().modified().unwrap(), written);
    assert_eq!(project.done("big.length"), "100000");

    project.runner().forget().unwrap();
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0);
}

#[test]
fn each_process_of_an_agents_command_learns_what_came_before() {
    let project = Project::new(&[]);
    let agent = "cat >prompt; echo x >>count; echo \"finding $(wc -l <count | tr -d ' ')\"";
    let runner = project.runner().agent_command(agent);
    runner.run("'plan the work'\n'make a branch'").unwrap();
    runner.run("exec('true') && 'commit it'").unwrap();

    let prompt = project.read("prompt");
    for part in ["plan the work (ok: finding 1)", "make a branch (ok: finding 2)", "$ true (ok)"] {
        assert!(prompt.contains(part), "{prompt}");
    }
}
