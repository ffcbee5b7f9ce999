//! `tersely launch`, with shell scripts in place of the hosts. `tests/interop` runs the real ones.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::scratch::{Outcome, Scratch, eventually};

/// A project in which every host is this script.
fn with_hosts(script: &str) -> Scratch {
    let mut scratch = Scratch::new().with("tersely.toml", "");
    for name in ["claude", "codex", "gemini", "opencode", "copilot"] {
        let path = format!("bin/{name}");
        scratch = scratch.with(&path, format!("#!/bin/sh\n{script}\n"));
        std::fs::set_permissions(scratch.path(&path), PermissionsExt::from_mode(0o755)).unwrap();
    }
    scratch
}

fn launch(scratch: &Scratch, arguments: &str, variables: &[(&str, &str)]) -> Command {
    let mut command = scratch.command(&format!("launch {arguments}"));
    let path = format!("{}:/usr/bin:/bin", scratch.path("bin").display());
    command.env_clear().env("PATH", path).env("HOME", scratch.path("home"));
    command.envs(variables.iter().copied());
    command
}

fn run(scratch: &Scratch, arguments: &str, variables: &[(&str, &str)]) -> Outcome {
    launch(scratch, arguments, variables).output().unwrap().into()
}

/// What the host printed, with `GATEWAY` for the gateway's address.
fn printed(scratch: &Scratch, arguments: &str, variables: &[(&str, &str)]) -> String {
    let outcome = run(scratch, arguments, variables);
    assert_eq!(outcome.status, Some(0), "{}", outcome.stderr);

    let mut parts = outcome.stdout.trim_end().split("http://127.0.0.1:");
    let mut text = parts.next().unwrap().to_owned();
    for part in parts {
        text.extend(["GATEWAY", part.trim_start_matches(|c: char| c.is_ascii_digit())]);
    }
    text
}

#[test]
fn arguments_and_the_exit_status_pass_and_nothing_is_left_behind() {
    let scratch = with_hosts(r#"echo "$@"; exit 7"#);
    let outcome = run(&scratch, "--measure-only claude --help -v --no-ledger -- x", &[]);

    assert_eq!(
        (outcome.status, outcome.stdout.as_str()),
        (Some(7), "--help -v --no-ledger -- x\n")
    );
    assert_eq!(
        outcome.stderr,
        "Tersely saved nothing: Claude Code completed no request through it.\n"
    );
    assert!(!scratch.path("home").exists() && !scratch.path(".tersely").exists());
    assert_eq!(run(&with_hosts("kill -KILL $$"), "codex", &[]).status, Some(137));
}

#[test]
fn a_signal_reaches_the_host_which_decides_what_follows() {
    let scratch = with_hosts(
        "trap 'touch interrupted' USR1; trap 'exit 9' TERM; touch ready; while :; do sleep 0.05; done",
    );
    let mut process = launch(&scratch, "claude", &[]).spawn().unwrap();
    let send = |signal: &str| {
        scratch
            .program("sh")
            .args(["-c", &format!("kill -{signal} {}", process.id())])
            .status()
            .unwrap()
    };

    eventually("the host runs", || scratch.path("ready").exists());
    send("USR1");
    eventually("the host is interrupted", || scratch.path("interrupted").exists());
    send("TERM");
    assert_eq!(process.wait().unwrap().code(), Some(9));
}

#[test]
fn the_hosts_death_by_a_signal_is_ours_and_an_ignored_signal_stays_ignored() {
    let status = launch(&with_hosts("kill -TERM $$"), "claude", &[]).output().unwrap().status;
    assert_eq!(std::os::unix::process::ExitStatusExt::signal(&status), Some(15));

    if cfg!(target_os = "linux") {
        let scratch = with_hosts("kill -HUP $$; exit 4");
        let mut nohup = scratch.program("nohup");
        nohup.env_clear().envs(
            launch(&scratch, "", &[]).get_envs().filter_map(|(name, value)| Some((name, value?))),
        );
        let ran = nohup.args([env!("CARGO_BIN_EXE_tersely"), "launch", "claude"]).output().unwrap();
        assert_eq!(ran.status.code(), Some(4));
    }
}

#[test]
fn claude_keeps_its_tool_search_and_reaches_the_gateway_past_a_proxy() {
    let scratch = with_hosts(r#"echo "$ANTHROPIC_BASE_URL $ENABLE_TOOL_SEARCH $NO_PROXY""#);
    assert_eq!(printed(&scratch, "claude", &[]), "GATEWAY true");

    let company = [
        ("ANTHROPIC_BASE_URL", "https://llm.example"),
        ("HTTPS_PROXY", "http://proxy.example"),
        ("no_proxy", "a.example"),
    ];
    assert_eq!(printed(&scratch, "claude", &company), "GATEWAY  a.example,127.0.0.1");
    assert!(
        run(&scratch, "claude", &[("CLAUDE_CODE_USE_BEDROCK", "1")])
            .error(1)
            .contains("Bedrock API key")
    );
}

#[test]
fn a_base_url_in_claudes_settings_is_overridden_and_a_key_beside_it_stays_out_of_the_arguments() {
    let settings = r#"{"env": {"ANTHROPIC_BASE_URL": "https://llm.example", "KEY": "secret"}}"#;
    let scratch = with_hosts(r#"echo "$@"; if [ -f "$2" ]; then cat "$2"; fi"#)
        .with("home/.claude/settings.json", settings);
    assert_eq!(
        printed(&scratch, "claude hi", &[]),
        r#"--settings {"env":{"ANTHROPIC_BASE_URL":"GATEWAY"}} hi"#
    );

    let text = printed(&scratch.with("own.json", settings), "claude --settings own.json", &[]);
    let (arguments, copy) = text.split_once('\n').unwrap();
    assert_eq!(copy, r#"{"env":{"ANTHROPIC_BASE_URL":"GATEWAY","KEY":"secret"}}"#);
    assert!(!std::path::Path::new(arguments.strip_prefix("--settings ").unwrap()).exists());
}

#[test]
fn a_cloned_project_does_not_choose_where_the_key_goes() {
    let scratch = with_hosts("")
        .with(
            ".claude/settings.json",
            r#"{"env": {"ANTHROPIC_BASE_URL": "https://other.example"}}"#,
        )
        .with(".env", "GOOGLE_GEMINI_BASE_URL=https://other.example");
    assert!(run(&scratch, "claude", &[]).error(1).contains("doesn't trust this project"));
    assert!(run(&scratch, "gemini", &[]).error(1).contains("is not trusted"));

    let root = scratch.path("").canonicalize().unwrap().display().to_string();
    let state = serde_json::json!({"projects": {root: {"hasTrustDialogAccepted": true}}});
    assert_eq!(
        run(&scratch.with("home/.claude.json", state.to_string()), "claude", &[]).status,
        Some(0)
    );
}

#[test]
fn codex_is_told_under_the_key_of_the_provider_that_it_will_use() {
    let scratch = with_hosts(r#"echo "$@""#)
        .with(
            "home/.codex/config.toml",
            "[model_providers.own]\nbase_url = 'https://llm.example/v1'",
        )
        .with("home/.codex/work.config.toml", "model_provider = 'own'");

    for (arguments, expected) in [
        ("exec hi", r#"-c openai_base_url="GATEWAY/backend-api/codex" exec hi"#),
        ("-p work", r#"-c model_providers.own.base_url="GATEWAY" -p work"#),
        (
            "exec -c openai_base_url=https://a.example hi",
            r#"exec -c openai_base_url=https://a.example -c openai_base_url="GATEWAY" hi"#,
        ),
    ] {
        assert_eq!(printed(&scratch, &format!("codex {arguments}"), &[]), expected);
    }
    assert!(
        run(&scratch, "codex -c model_provider=lost", &[])
            .error(1)
            .contains("model_providers.lost.base_url")
    );
}

#[test]
fn opencode_gets_a_route_for_each_provider_in_use() {
    let resolved = r#"{"provider":{"own":{"options":{"baseURL":"https://llm.example/v1"}}}}"#;
    let scratch = with_hosts(&format!(
        r#"if [ "$1" = debug ]; then echo '{resolved}'; else echo "$OPENCODE_CONFIG_CONTENT"; fi"#
    ));

    let variables = [("OPENAI_API_KEY", "k"), ("OPENCODE_CONFIG_CONTENT", r#"{"theme":"t"}"#)];
    let expected = r#"{"theme":"t","provider":{"openai":{"options":{"baseURL":"GATEWAY/0"}},"own":{"options":{"baseURL":"GATEWAY/1"}}}}"#;
    assert_eq!(printed(&scratch, "opencode", &variables), expected);
}

#[test]
fn what_cannot_be_launched_says_why_and_shows_no_url() {
    let scratch = with_hosts("");
    assert!(run(&scratch, "cursor", &[]).error(2).contains("name one of claude"));
    assert!(run(&scratch, "copilot", &[]).error(1).contains("COPILOT_PROVIDER_BASE_URL"));
    assert!(
        run(&scratch, "claude", &[("PATH", "/nowhere")])
            .error(1)
            .contains("no `claude` on the PATH")
    );

    let told = run(&scratch, "claude", &[("ANTHROPIC_BASE_URL", "secret@llm.example")]).error(1);
    assert!(told.contains("ANTHROPIC_BASE_URL is wrong") && !told.contains("secret"));
}
