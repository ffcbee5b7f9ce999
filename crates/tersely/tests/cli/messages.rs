use std::io::{BufRead, BufReader, Write};

use serde_json::Value;

use crate::scratch::{DEPLOYMENTS, Scratch};

const GAME: &str = include_str!("../../../../examples/game.ail");

#[test]
fn a_message_goes_to_json_and_back() {
    let scratch = Scratch::new();
    let json = scratch.pipe("decode", "A→B:ACK:#msg42|paid:19.90\n").data();
    let expected = r##"{"sender":"A","receiver":{"type":"single","id":"B"},"command":"ACK","payload":{"_0":"#msg42","paid":19.90}}"##;
    assert_eq!(json.trim_end(), expected);
    assert_eq!(scratch.pipe("encode --dialect ail", &json).data(), "A→B:ACK:#msg42|paid:19.90\n");
    assert_eq!(
        scratch.pipe("encode --dialect ail --ascii", &json).data(),
        "A->B:ACK:#msg42|paid:19.90\n"
    );
}

#[test]
fn a_packed_payload_is_restored() {
    let json =
        format!("{{\"command\":\"DATA\",\"payload\":{}}}\n", tersely::minify(DEPLOYMENTS).unwrap());
    let scratch = Scratch::new();
    let packed = scratch.pipe("encode --dialect ail --pack", &json).data();
    assert!(packed.starts_with("DATA\n---\n# packed payload\n"));
    assert_eq!(scratch.pipe("decode", &packed).data(), json);
}

#[test]
fn each_line_is_answered_before_the_next_is_sent() {
    let mut child =
        Scratch::new().command("decode --lines").current_dir(std::env::temp_dir()).spawn().unwrap();
    let (mut stdin, stdout) = (child.stdin.take().unwrap(), child.stdout.take().unwrap());
    let mut answers = BufReader::new(stdout).lines();
    for command in ["PING", "PONG"] {
        writeln!(stdin, "{command}").unwrap();
        assert_eq!(answers.next().unwrap().unwrap(), format!("{{\"command\":\"{command}\"}}"));
    }
    drop(stdin);
    assert!(child.wait().unwrap().success());
}

#[test]
fn a_bad_line_is_named_and_the_others_go_on() {
    let text = "\u{feff}PING\r\n\r\nSET:a:[1\r\nPONG";
    let utf16: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let scratch = Scratch::new().with("a.ail", text).with("b.ail", utf16);
    for file in ["a.ail", "b.ail"] {
        let outcome = scratch.run(&format!("decode --lines {file}"));
        assert_eq!(
            (outcome.status, outcome.stdout.as_str()),
            (Some(1), "{\"command\":\"PING\"}\n{\"command\":\"PONG\"}\n")
        );
        assert!(
            outcome.stderr.starts_with(&format!("error[cut-off]: {file}, line 3, column 9: ")),
            "{}",
            outcome.stderr
        );
    }
    let hybrid = r#"{"command":"NOTE","body":"text"}"#;
    assert!(scratch.pipe("encode --lines", hybrid).error(1).contains("takes several lines"));
}

#[test]
fn lenient_decoding_reports_its_repairs_on_stderr() {
    let (scratch, reply) = (Scratch::new(), "Sure!\n```\nack:#1\n```\n");
    scratch.pipe("decode", reply).error(1);
    let outcome = scratch.pipe("decode --lenient", reply);
    assert_eq!(
        (outcome.status, outcome.stdout.as_str()),
        (Some(0), "{\"command\":\"ACK\",\"payload\":{\"_0\":\"#1\"}}\n")
    );
    insta::assert_snapshot!(outcome.stderr);
}

#[test]
fn check_reports_all_files_and_fails_only_on_an_error() {
    let scratch = Scratch::new()
        .with("game.ail", GAME)
        .with("bad.ail", "PING\nGAME.HIT:dmg:lots|cf:1\nA→A:BUY\n")
        .with("odd.ail", "DONE:cf:40");
    insta::assert_snapshot!(scratch.run("check --strict --ext game.ail bad.ail odd.ail").error(1));
    assert_eq!(scratch.run("check --dialect ail odd.ail game.ail").status, Some(0));

    let outcome = scratch.run("check --json --ext game.ail missing.ail bad.ail");
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    let found: Vec<_> = report["problems"]
        .as_array()
        .unwrap()
        .iter()
        .map(|problem| format!("{} {}:{}", problem["code"], problem["line"], problem["column"]))
        .collect();
    assert_eq!(
        found,
        ["\"unreadable\" null:null", "\"wrong-type\" 2:10", "\"self-addressed\" 3:1"]
    );
    assert_eq!((outcome.status, &report["errors"]), (Some(1), &3.into()));
}

#[test]
fn expand_and_prompt_use_the_extensions() {
    let scratch = Scratch::new().with("game.ail", GAME);
    assert!(
        scratch.pipe("expand --ext game.ail", "GAME.HIT:dmg:3").data().ends_with("\n- damage: 3\n")
    );
    let outcome = scratch.run("prompt ail --ext game.ail");
    assert!(outcome.stdout.contains("GAME: {cmds:[SPAWN,MOVE,HIT]"));
    let tokens = tersely::Tokenizer::o200k().count(outcome.stdout.trim_end()).unwrap();
    assert_eq!(outcome.stderr, format!("{tokens} tokens (o200k)\n"));
}
