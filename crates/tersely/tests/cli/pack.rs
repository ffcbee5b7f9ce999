use serde_json::Value;
use tersely::{Level, Packer, Tokenizer};

use crate::scratch::{DEPLOYMENTS, Scratch};

#[test]
fn a_file_and_stdin_give_what_the_library_gives() {
    let scratch = Scratch::new().with("d.json", DEPLOYMENTS);
    let packed = tersely::pack(DEPLOYMENTS).unwrap() + "\n";
    assert_eq!(scratch.run("pack d.json").data(), packed);
    assert_eq!(scratch.pipe("pack", DEPLOYMENTS).data(), packed);
    assert_eq!(scratch.pipe("pack -", DEPLOYMENTS).data(), packed);
    let plain = Packer::new().level(Level::Plain).legend(true).pack(DEPLOYMENTS).unwrap();
    assert_eq!(scratch.run("pack --level plain --legend d.json").data(), plain + "\n");
}

#[test]
fn a_file_from_windows_packs_like_a_clean_one() {
    let saved = format!("\u{feff}{}", DEPLOYMENTS.replace('\n', "\r\n"));
    let utf16: Vec<u8> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let scratch = Scratch::new().with("clean.json", DEPLOYMENTS).with("saved.json", utf16);
    assert_eq!(scratch.run("pack saved.json").data(), scratch.run("pack clean.json").data());
}

#[test]
fn stats_count_the_legend_under_the_chosen_tokenizer() {
    let outcome =
        Scratch::new().pipe("pack --legend --tokenizer mistral --stats --json", DEPLOYMENTS);
    assert!(outcome.stdout.starts_with("# packed"));
    let tokens = |text: &str| Tokenizer::mistral().count(text).unwrap();
    let expected = serde_json::json!({
        "tokenizer": "mistral",
        "before": tokens(DEPLOYMENTS),
        "minified": tokens(&tersely::minify(DEPLOYMENTS).unwrap()),
        "after": tokens(outcome.stdout.trim_end()),
    });
    assert_eq!(serde_json::from_str::<Value>(&outcome.stderr).unwrap(), expected);
}

#[test]
fn bad_json_is_shown_in_its_place() {
    let long_line =
        format!("{{\"notes\":[{}\"Köln\" \"Bonn\"{}]}}", "\"x\",".repeat(30), ",\"y\"".repeat(30));
    let scratch = Scratch::new()
        .with("comma.json", "{\n  \"a\": [1, 2],\n}\n")
        .with("long.json", long_line)
        .with("cut.json", "{\"a\": [1, 2\n")
        .with("escape.json", "[\u{1b}[31m]")
        .with("latin1.json", b"\"K\xF6ln\"")
        .with("empty.json", "");
    let files = ["comma", "long", "cut", "escape", "latin1", "empty"];
    insta::assert_snapshot!(
        files.map(|name| scratch.run(&format!("pack {name}.json")).error(1)).join("\n")
    );
}

#[test]
fn a_file_that_cannot_be_read_is_named() {
    let scratch = Scratch::new().with("folder/a.json", "1");
    assert!(
        scratch.run("pack missing.json").error(1).starts_with("error: can't read missing.json: ")
    );
    assert!(scratch.run("pack folder").error(1).starts_with("error: can't read folder: "));
}

#[test]
fn mistakes_in_the_command_line_exit_with_2() {
    for args in
        ["", "pak", "pack --level most", "pack a b", "pack --json", "pack --tokenizer gpt", "bench"]
    {
        assert!(!Scratch::new().run(args).error(2).is_empty());
    }
}

#[test]
fn a_closed_pipe_is_success() {
    let numbers: Vec<u32> = (0..100_000).collect();
    let scratch =
        Scratch::new().with("big.json", serde_json::json!({ "all": numbers }).to_string());
    let mut child = scratch.command("pack big.json").spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_disk_is_a_failure() {
    let scratch = Scratch::new().with("d.json", DEPLOYMENTS);
    let output = scratch
        .command("pack d.json")
        .stdout(std::fs::File::create("/dev/full").unwrap())
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(output.stderr.starts_with(b"error: can't write to stdout"));
}

#[test]
fn other_formats_are_known_by_their_name_or_a_flag_and_come_back() {
    let rows = |row: fn(usize) -> String| (0..20).map(row).collect::<String>();
    let csv = "id,state,note\n".to_owned() + &rows(|n| format!("{n},open,waits for the courier\n"));
    let yaml = rows(|n| format!("- id: {n}\n  state: open\n  note: null\n"));
    let python = format!("[{}None]\n", rows(|n| format!("{{'id': {n}, 'open': True}}, ")));
    let log = rows(|n| {
        format!("2026-03-09 14:02:11,{n:03} worker {n} has finished its share of the queue\n")
    });

    for (name, flags, text) in [
        ("a.csv", "", &csv),
        ("a.TSV", "", &csv.replace(',', "\t")),
        ("a.yml", "", &yaml),
        ("a.txt", "--from yaml", &yaml),
        ("a.txt", "--from python", &python),
        ("a.json", "--from text", &log),
    ] {
        let scratch = Scratch::new().with(name, text);
        let packed = scratch.run(&format!("pack {name} {flags}")).data();
        assert!(packed.len() * 3 < text.len() * 2, "{packed}");
        assert_eq!(&scratch.pipe("unpack", &packed).data(), text);
    }
}

#[test]
fn a_text_with_nothing_to_save_stays_and_comes_back() {
    let scratch = Scratch::new();
    let text = "Built in 2 s.\nAll tests passed.\n";
    assert_eq!(scratch.pipe("pack --from text", text).data(), text);
    assert_eq!(scratch.pipe("unpack", text).data(), text);

    assert!(
        scratch
            .pipe("pack --from yaml", "# why\na: 1\n")
            .stderr
            .contains("kept as text: it has comments")
    );
    assert!(scratch.pipe("pack --from python", "{'a':\n os.sep}").error(1).contains("line 2"));
    assert!(scratch.pipe("pack --from csv --stream", "").error(2).contains("only JSON"));
}
