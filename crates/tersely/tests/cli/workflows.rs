use serde_json::Value;

use crate::scratch::{Outcome, Scratch};

fn run(scratch: &Scratch, flags: &str, program: &str) -> Outcome {
    scratch.pipe(&format!("run {flags} -f -"), program)
}

fn project() -> Scratch {
    Scratch::new().with(".git/HEAD", "").with("Makefile", "build:\n\t@echo built\n")
}

#[test]
fn the_caller_does_a_task_and_resumes() {
    let scratch = project();
    let stopped =
        run(&scratch, "--session night", "project.build() && think(why) > exec(\"echo\")");
    assert_eq!((stopped.status, stopped.stderr.as_str()), (Some(3), "$ make build\n"));
    let id = stopped.stdout.strip_prefix("built\nTask ").unwrap().lines().next().unwrap();
    assert!(stopped.stdout.contains(&format!("tersely resume {id} --ok")));
    let resumed = scratch.run(&format!("resume {id} --ok --result because"));
    assert_eq!((resumed.status, resumed.stdout.as_str()), (Some(0), "because\n"));
    assert!(scratch.run(&format!("resume {id} --ok")).error(1).contains("no run waits"));
}

#[test]
fn an_agent_on_the_bus_does_a_task_and_its_receipt_is_no_answer() {
    let scratch = project();
    scratch.run("agent add bob").data();
    let running = scratch.command("run --agent bob --json fix(login)").spawn().unwrap();
    let task: Value =
        serde_json::from_str(&scratch.run("recv bob --wait 60 --ack --json").data()).unwrap();
    assert!(task["text"].as_str().unwrap().contains("issue: login"));
    for reply in ["ACK", "DONE:result:mended"] {
        scratch
            .run(&format!("send --from bob --reply-to {} {reply}", task["id"].as_str().unwrap()))
            .data();
    }
    assert_eq!(
        running.wait_with_output().unwrap().stdout,
        b"{\"status\":\"done\",\"output\":\"mended\",\"tasks\":[]}\n"
    );
}

#[test]
fn check_prompt_dry_run_and_the_prompt_know_the_project() {
    let scratch = project();
    assert_eq!(scratch.pipe("check", "ACL:project.build() && test()").status, Some(0));
    assert!(scratch.pipe("check", "ACL:fix(\"x\"").error(1).contains("stdin, line 1, column 12"));
    assert!(scratch.pipe("check --dialect acl", "biuld").stderr.contains("`project.build`"));
    assert!(scratch.run("prompt acl").stdout.contains("project.build()  make build"));
    assert_eq!(run(&scratch, "--dry-run", "build").data(), "project.build()\n  $ make build\n");
    assert!(!scratch.path(".tersely").exists());
    let lines =
        scratch.pipe("run", "x := 1\nbiuld()\nexec('false')\n  .catch(exec('echo $x'\n))\n");
    assert_eq!((lines.status, lines.stdout.as_str()), (Some(0), "1\n"));
    assert_eq!(scratch.pipe("run", "# old Mac\rexec('echo a')\r").stdout, "a\n");
    let wide: Vec<u8> =
        "\u{feff}exec('echo a')\r\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(scratch.pipe("run", &wide).stdout, "a\n");
    assert!(run(&scratch, "", "\n").error(1).contains("nothing to run"));
    assert!(lines.stderr.contains("stdin, line 2, column 1"), "{}", lines.stderr);
}

#[cfg(unix)]
#[test]
fn ctrl_c_stops_the_command_and_runs_finally() {
    let stopped = run(
        &project(),
        "",
        "exec('kill -INT $PPID; sleep 600').catch(exec('echo caught')).finally(exec('echo cleaned'))",
    );
    assert_eq!((stopped.status, stopped.stdout.as_str()), (Some(130), "cleaned\n"));
}

/// `script` gives the command a terminal.
#[cfg(target_os = "linux")]
#[test]
fn at_a_terminal_pasted_lines_run_and_ctrl_c_stops_a_command() {
    use std::io::Write;

    let scratch = Scratch::new().with("tersely.toml", "");
    let mut terminal = scratch.program("script");
    terminal
        .args(["-qec", "exec \"$TERSELY\" run", "/dev/null"])
        .stdout(std::process::Stdio::null());
    let terminal = terminal.env("TERSELY", env!("CARGO_BIN_EXE_tersely")).env("TERM", "xterm");
    let mut terminal = terminal.env("SHELL", "/bin/sh").spawn().unwrap();
    let mut keys = terminal.stdin.take().unwrap();
    let mut press = |text: &str, file: &str| {
        keys.write_all(text.as_bytes()).unwrap();
        crate::scratch::eventually(file, || scratch.path(file).exists());
    };
    press("exec('touch a')\n", "a");
    press("exec('touch b')\nexec('touch c; sleep 600').finally(exec('touch d'))\n", "c");
    press("\x03", "d");
    keys.write_all(b"exit\n").unwrap();
    assert!(terminal.wait().unwrap().success() && scratch.path("b").exists());
}

#[test]
fn a_reply_in_words_says_how_the_task_went_and_settles_it() {
    let scratch = project();
    scratch.run("agent add bob").data();
    for (reply, status) in [
        ("FAIL could not", 1),
        ("failed: no disk", 1),
        ("which file?", 3),
        ("DONE mended it", 0),
        ("error handling is added", 3),
    ] {
        let running = scratch.command("run --agent bob fix(login)").spawn().unwrap();
        let task: Value =
            serde_json::from_str(&scratch.run("recv bob --wait 60 --json").data()).unwrap();
        scratch
            .pipe(&format!("send --from bob --reply-to {}", task["id"].as_str().unwrap()), reply)
            .data();
        assert_eq!(running.wait_with_output().unwrap().status.code(), Some(status), "{reply}");
        assert_eq!(scratch.run("recv bob").data(), "");
    }
}

#[test]
fn piped_lines_end_at_an_alert_and_say_what_a_task_leaves_out() {
    let scratch = project();
    let alerted = scratch.pipe("run", "alert('x')\nexec('touch after')\n");
    assert_eq!((alerted.status, scratch.path("after").exists()), (Some(1), false));
    assert!(
        scratch.pipe("run", "fix('a')\nbuild\n").stderr.contains("What follows line 1 is not run")
    );
}

#[test]
fn a_result_that_seems_sent_to_a_file_is_said_to_be_a_variable() {
    let scratch = project();
    let misled = run(&scratch, "", "build() > out.txt");
    assert!(
        misled.stderr.contains("sets the variable `out.txt`, and writes no file"),
        "{}",
        misled.stderr
    );
    assert_eq!(
        run(&scratch, "", "obj api = 'the shop'\nbuild() > api.log").stderr,
        "$ make build\n"
    );
}

#[cfg(unix)]
#[test]
fn a_command_does_not_outlive_a_run_that_is_killed() {
    use crate::mcp_client::is_running;

    let scratch = project();
    let mut running =
        scratch.command("run").arg("exec('sleep 600 & echo $! >pid; wait')").spawn().unwrap();
    assert!(is_running(&scratch.path("pid")));
    running.kill().unwrap();
    running.wait().unwrap();
    crate::scratch::eventually("the command's end", || !is_running(&scratch.path("pid")));
}

#[test]
fn the_output_of_a_run_is_no_change_by_its_read_only_step() {
    let scratch = project();
    let output = std::fs::File::create(scratch.path("task.json")).unwrap();
    scratch.command("run --json think(why)").stdout(output).status().unwrap();
    let task = std::fs::read_to_string(scratch.path("task.json")).unwrap();
    let task: Value = serde_json::from_str(&task).unwrap();
    let resumed = scratch.run(&format!("resume {} --ok", task["tasks"][0]["id"].as_str().unwrap()));
    assert_eq!(resumed.status, Some(0), "{}", resumed.stderr);
}
