//! Streams, codebooks and blocks of context.

use std::io::{BufRead, BufReader, Write};

use serde_json::Value;

use crate::scratch::{DEPLOYMENTS, Scratch};

fn latency() -> String {
    tersely::minify(include_str!("../../../../examples/latency.jsonl")).unwrap().into_owned() + "\n"
}

fn states(count: usize) -> String {
    (0..count)
        .map(|n| format!("orchestrator→trader:STATE:slot:{}|p:13{n}.5|risk:lo|desk:emea\n", n % 2))
        .collect()
}

#[test]
fn each_value_passes_both_ends_before_the_next_is_sent() {
    let scratch = Scratch::new();
    let mut packer = scratch.command("pack --stream --legend").spawn().unwrap();
    let mut unpacker =
        scratch.command("unpack --stream").stdin(packer.stdout.take().unwrap()).spawn().unwrap();
    let (mut stdin, mut values) =
        (packer.stdin.take().unwrap(), BufReader::new(unpacker.stdout.take().unwrap()).lines());
    let deployments = tersely::minify(DEPLOYMENTS).unwrap();
    for json in [&deployments, &*deployments.replace("failed", "queued"), &deployments, "1"] {
        writeln!(stdin, "{json}").unwrap();
        assert_eq!(values.next().unwrap().unwrap(), json);
    }
    drop(stdin);
    assert!(packer.wait().unwrap().success() && unpacker.wait().unwrap().success());
}

#[test]
fn a_stream_is_read_however_it_was_saved() {
    let frames = Scratch::new()
        .pipe(
            "pack --stream",
            format!("{}\n\n{}", tersely::minify(DEPLOYMENTS).unwrap(), latency()),
        )
        .data();
    let saved = format!("\u{feff}\r\n{}\r\n", frames.replace('\n', "\r\n"));
    let utf16: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let scratch = Scratch::new().with("a", frames.trim_end()).with("b", saved).with("c", utf16);
    for args in ["--stream a", "--stream b", "--stream c", "b"] {
        assert!(
            scratch.run(&format!("unpack {args}")).data().ends_with(&format!("}}\n{}", latency())),
            "{args}"
        );
    }
}

#[test]
fn a_lost_frame_is_reported_and_the_next_full_one_ends_the_damage() {
    let scratch = Scratch::new();
    let frames = scratch.pipe("pack --stream --full-every 4", "1\n2\n3\n4\n5\nfull\n6\n7\n").data();
    let mut lines: Vec<_> = frames.split_inclusive('\n').collect();
    let full: Vec<_> = (0..lines.len()).filter(|&place| lines[place].contains(" full ")).collect();
    assert_eq!((lines.len(), full), (7, vec![0, 4, 5]));
    lines.remove(1);
    let outcome = scratch.pipe("unpack --stream", lines.concat().replace("@7", "junk\n@7"));
    assert_eq!((outcome.status, outcome.stdout.as_str()), (Some(1), "1\n5\n"));
    insta::assert_snapshot!(outcome.stderr);
}

#[test]
fn ail_is_sent_as_the_changes_to_its_payload() {
    let scratch = Scratch::new();
    let traffic = states(4)
        + "PING\n{\"command\":\"NOTE\",\"body\":\"two\\n@9 lines\"}\nA→B:STATE:slot:1|p:133.5|risk:lo|desk:emea\nPING\n";
    let frames = scratch.pipe("encode --stream", &traffic).data();
    insta::assert_snapshot!(frames);
    let forms = traffic.lines().map(|line| {
        if line.starts_with('{') {
            format!("{line}\n")
        } else {
            scratch.pipe("decode", line).data()
        }
    });
    assert_eq!(scratch.pipe("decode --stream", &frames).data(), forms.collect::<String>());
    assert!(scratch.pipe("decode", &frames).error(1).contains("--stream"));
    assert_eq!(scratch.pipe("unpack --stream", &frames).stdout, "");
}

#[test]
fn a_codebook_is_learned_shown_and_used() {
    let scratch = Scratch::new().with("latency.jsonl", latency()).with("other.ail", states(40));
    insta::assert_snapshot!(scratch.run("codebook learn latency.jsonl -o a.book").stderr);
    let line = &latency().lines().last().unwrap().to_owned();
    let packed = scratch.pipe("pack --codebook a.book", line).data();
    assert!(
        scratch.run("prompt --codebook a.book").stdout.contains(packed.split(' ').next().unwrap())
    );
    assert_eq!(scratch.pipe("unpack --codebook a.book", &packed).data().trim_end(), line);
    assert!(scratch.pipe("unpack", &packed).error(1).contains("none was given"));

    // Learning again keeps the book that stored text needs.
    let report: Value =
        serde_json::from_str(&scratch.run("codebook learn other.ail -o a.book --json").stdout)
            .unwrap();
    assert!(report["worth_having"] == true && report["tested_on"] == 10);
    assert!(
        scratch.pipe("unpack --codebook a.book", &packed).error(1).contains("needs the codebook")
    );
    assert_eq!(
        scratch.pipe(&format!("unpack --codebook a.book.{}", &packed[1..11]), &packed).status,
        Some(0)
    );
    assert!(
        scratch
            .run("codebook learn other.ail -o latency.jsonl")
            .error(1)
            .contains("only a codebook is replaced")
    );

    let sent = scratch.pipe("encode --lines --codebook a.book", &(states(2) + "PING\n")).data();
    assert!(sent.starts_with("@book") && sent.ends_with(")\nPING\n"));
    assert_eq!(
        scratch.pipe("decode --lines --codebook a.book", &sent).data(),
        scratch.pipe("decode --lines", &(states(2) + "PING\n")).data()
    );
}

#[test]
fn a_block_grows_at_its_end_and_gives_its_files_back() {
    let scratch = Scratch::new()
        .with("in/a.json", DEPLOYMENTS)
        .with("in/sub/b.md", "# Notes\r\nno break")
        .with("c.jsonl", latency())
        .with("in/.env", "KEY=1");
    let (shorter, block) =
        (scratch.run("context in").data(), scratch.run("context in ./c.jsonl").data());
    assert!(block.starts_with(shorter.strip_suffix("@end\n").unwrap()) && !block.contains("KEY"));
    assert_eq!(scratch.pipe("unpack --out-dir out", &block).stderr, "3 files in out\n");
    let read = |name| std::fs::read_to_string(scratch.path(name)).unwrap();
    assert_eq!(
        ["out/in/a.json", "out/in/sub/b.md", "out/c.jsonl"].map(read),
        [
            &format!("{}\n", tersely::minify(DEPLOYMENTS).unwrap()),
            "# Notes\r\nno break",
            &latency()
        ]
    );
    assert!(scratch.pipe("unpack --out-dir .", &block).error(1).contains("--force"));
    assert_eq!(read("in/a.json"), DEPLOYMENTS);
}

#[test]
fn a_bad_file_stops_a_block_unless_it_is_lenient() {
    let scratch = Scratch::new().with("in/a.json", "{\n// why\n}").with("in/b.png", b"\x89PNG");
    assert!(scratch.run("context in").error(1).contains("a.json, line 2, column 1"));
    assert_eq!(
        scratch.run("context --lenient in").stdout,
        "@begin\n@file in/a.json text\n\"\"\"\n{\n// why\n}\"\"\"\n@end\n"
    );
}

#[cfg(unix)]
#[test]
fn nothing_is_written_outside_the_folder() {
    let scratch = Scratch::new().with("outside/kept", "mine").with("out/.keep", "");
    std::os::unix::fs::symlink("../outside", scratch.path("out/folder")).unwrap();
    std::os::unix::fs::symlink("../outside/new", scratch.path("out/file")).unwrap();
    std::fs::hard_link(scratch.path("outside/kept"), scratch.path("out/twin")).unwrap();
    let unpack = |name: &str| {
        scratch.pipe("unpack --force --out-dir out", format!("@file first\n1\n@file {name}\n2"))
    };
    for name in ["folder/new", "file", "../outside/new"] {
        unpack(name).error(1);
        assert!(
            !scratch.path("outside/new").exists() && !scratch.path("out/first").exists(),
            "{name}"
        );
    }
    assert_eq!(
        (unpack("twin").status, std::fs::read(scratch.path("outside/kept")).unwrap()),
        (Some(0), b"mine".to_vec())
    );
}

#[cfg(unix)]
#[test]
fn a_link_out_of_a_folder_is_left_out_of_its_block() {
    let scratch = Scratch::new().with("in/a.md", "mine").with("secret.md", "hunter2");
    std::os::unix::fs::symlink("../secret.md", scratch.path("in/b.md")).unwrap();
    let outcome = scratch.run("context in");
    assert!(outcome.stdout.contains("mine") && !outcome.stdout.contains("hunter2"));
    assert!(
        outcome.stderr.contains("b.md") && outcome.stderr.contains("Left out"),
        "{}",
        outcome.stderr
    );
}
