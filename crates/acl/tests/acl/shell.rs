//! A value stays one piece of data wherever it stands in a command, or the command is refused.

use crate::Project;

const VALUE: &str = "touch  pwned * 'q' \"d\" $(touch pwned)";

fn project() -> Project {
    let project = Project::new(&[("data", VALUE), ("word", "./mark"), ("mark", "touch pwned")]);
    project.done("exec('chmod +x mark'); x := exec('cat data'); w := exec('cat word')");
    project
}

fn exec(command: &str) -> String {
    format!("exec({})", serde_json::to_string(command).unwrap())
}

#[test]
fn a_value_never_becomes_the_program() {
    let project = project();
    for command in [
        "CI=1 $w",
        "2>/dev/null $w",
        "until $w; do break; done",
        "while $w; do break; done",
        "if false; then :; elif $w; then :; fi",
        "! $w",
        "true && { $w; }",
        "true | ($w)",
        "case a in a) $w;; esac",
        "f() { $w; }; f",
        "echo `$w`",
        "echo \"$($w)\"",
        "env A=1 $w",
        "exec $w",
        "command $w",
        "timeout 5 $w",
        "echo a | xargs $w",
        "find . -maxdepth 0 -exec $w ';'",
        "eval $w",
        "sh -c $w",
        ". $w",
        "echo $w | sh",
        "p=$w; $p",
        "for p in $w; do $p; done",
        "$(echo $w)",
    ] {
        let reason = project.failed(&exec(command));
        assert!(reason.contains("would run data as"), "{command}: {reason}");
    }
    for program in [r#"exec("CI=1", w)"#, r#"exec("true;", w)"#, r#"exec("CI=1 " + w)"#] {
        assert!(project.failed(program).contains("would run data as"), "{program}");
    }
    assert!(!project.path("pwned").exists());
}

#[test]
fn a_value_arrives_whole_wherever_it_may_stand() {
    let project = project();
    for command in [
        "# it's a comment\nprintf %s $x",
        "printf %s \"`printf %s $x`\"",
        "v=`printf %s $x`; printf %s \"$v\"",
        "cat <<END\n$x\nEND",
        "cat <<END\n$(printf %s $x)\nEND",
        "CI=1 printf %s $x",
        "V=$x sh -c 'printf %s \"$V\"'",
        "sh -c 'printf %s \"$1\"' sh $x",
        "case $x in touch*) printf %s $x;; esac",
        "for item in $x; do printf %s \"$item\"; done",
    ] {
        assert_eq!(project.done(&exec(command)).trim_end(), VALUE, "{command}");
    }
    assert!(!project.path("pwned").exists());
}

#[test]
fn what_cannot_be_proved_safe_is_refused() {
    let project = project();
    for (command, cause) in [
        ("echo $(($x + 1))", "not a whole number"),
        ("echo ${x%.c}", "variable of ACL"),
        ("echo $x; if", "must be POSIX shell"),
        (&format!("echo {}$x{}", "$(echo ".repeat(200), ")".repeat(200)), "must be POSIX shell"),
    ] {
        let reason = project.failed(&exec(command));
        assert!(reason.contains(cause), "{command}: {reason}");
    }
}
