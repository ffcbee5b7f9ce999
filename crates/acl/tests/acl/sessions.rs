//! What runs share, and what each keeps to itself.

use tersely_acl::Outcome;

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
