use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use tersely_bus::{ErrorKind, NoteDraft, Options, Query, Synced};

use super::{drain, refusal, soon, team};

const NOTE: &str = "from=Byte(DEV); to=Ledger(PM); date=2026-05-13; topic=T-7\nT-7 done";

/// Writes a file that was finished long ago.
fn put(root: &Path, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let path = root.join(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let mut file = File::create(&path).unwrap();
    file.write_all(content.as_ref()).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(60)).unwrap();
    path
}

/// Imported, exported, acknowledged and refused.
fn counts(synced: &Synced) -> [usize; 4] {
    [synced.imported.len(), synced.exported.len(), synced.acknowledged.len(), synced.refused.len()]
}

#[tokio::test]
async fn both_ways_once_even_if_the_record_is_lost() {
    let (_rig, bus, [a, b, _]) = team(Options::new()).await;
    let root = tempfile::tempdir().unwrap();
    let utf16: Vec<u8> = format!("\u{feff}{NOTE}\n")
        .replace('\n', "\r\n")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    put(root.path(), "pm/inbox/one.txt", NOTE);
    put(root.path(), "b/inbox/copy.MD", utf16);
    put(root.path(), "pm/inbox/.one.txt.swp", NOTE.replace("done", "draft"));
    put(root.path(), "pm/inbox/archive/old.md", NOTE.replace("done", "old"));
    let id = a.send(NoteDraft::new("merge?").to("B").topic("../T-7: login")).await.unwrap().id;

    let synced = bus.folders(root.path()).unwrap().sync().await.unwrap();
    assert_eq!((counts(&synced), &synced.added[..]), ([2, 1, 0, 0], &["pm".to_owned()][..]));
    let (written, text) =
        (&synced.exported[0].0, bus.letter(id).await.unwrap().text().into_owned());
    assert!(
        written.starts_with(root.path().join("b/inbox"))
            && written.to_str().unwrap().ends_with(&format!("-from-a-t-7-login-{id}.md"))
    );
    assert_eq!(fs::read_to_string(written).unwrap(), format!("{text}\n"));

    assert_eq!(counts(&bus.folders(root.path()).unwrap().sync().await.unwrap()), [0; 4]);
    fs::remove_dir_all(root.path().join(".tersely")).unwrap();
    assert_eq!(counts(&bus.folders(root.path()).unwrap().sync().await.unwrap()), [0; 4]);
    assert_eq!(bus.log(&Query::new()).await.unwrap().len(), 2);
    assert_eq!(
        (drain(&b).await, drain(&bus.agent("pm").await.unwrap()).await),
        (vec![text, NOTE.into()], vec![NOTE.into()])
    );
}

#[tokio::test]
async fn a_file_is_acknowledged_when_it_goes_and_replaced_when_it_is_edited() {
    let (_rig, bus, [_, b, _]) = team(Options::new()).await;
    let root = tempfile::tempdir().unwrap();
    let mut folders = bus.folders(root.path()).unwrap();
    let [gone, renamed, _] = ["gone", "renamed", "edited"]
        .map(|name| put(root.path(), &format!("B/inbox/{name}.md"), NOTE.replace("done", name)));
    assert_eq!(counts(&folders.sync().await.unwrap()), [3, 0, 0, 0]);
    refusal(bus.folders(root.path()), ErrorKind::Conflict);

    fs::remove_file(gone).unwrap();
    fs::rename(&renamed, renamed.with_file_name("read-renamed.md")).unwrap();
    put(root.path(), "B/inbox/edited.md", NOTE.replace("done", "edited twice"));
    assert_eq!(counts(&folders.sync().await.unwrap()), [1, 0, 2, 0]);
    assert_eq!(
        drain(&b).await,
        [NOTE.replace("done", "renamed"), NOTE.replace("done", "edited twice")]
    );
}

#[tokio::test]
async fn a_file_that_is_no_message_is_told_once_and_left() {
    let (_rig, bus, [_, b, _]) = team(Options::new()).await;
    let root = tempfile::tempdir().unwrap();
    let mut folders = bus.folders(root.path()).unwrap();
    let memo = put(root.path(), "B/inbox/memo.md", "A memo by nobody.");
    put(root.path(), "B/inbox/stray.md", NOTE.replace("topic=T-7", "topic=T-7; and more"));
    put(root.path(), "not an agent/inbox/x.md", NOTE);
    let synced = folders.sync().await.unwrap();
    assert_eq!(counts(&synced), [1, 0, 0, 2]);
    assert_eq!(synced.refused[1].1.problem().unwrap().code(), "missing-header");
    assert_eq!(counts(&folders.sync().await.unwrap()), [0; 4]);
    assert!(memo.exists());
    assert_eq!(drain(&b).await, [NOTE.replace("topic=T-7", "topic=T-7, and more")]);
}

#[tokio::test]
async fn a_watch_sees_both_sides_and_no_half_of_a_file() {
    let (rig, bus, [_, b, _]) = team(Options::new()).await;
    let root = tempfile::tempdir().unwrap();
    let mut folders = bus.folders(root.path()).unwrap();
    folders.sync().await.unwrap();
    let path = root.path().join("B/inbox/slow.md");
    let watch = async {
        let mut seen = [0, 0];
        while seen != [1, 1] {
            folders.changed().await.unwrap();
            let [imported, exported, ..] = counts(&folders.sync().await.unwrap());
            seen = [seen[0] + imported, seen[1] + exported];
        }
    };
    let write = async {
        let mut file = File::create(path).unwrap();
        for part in [NOTE, "; tests", " 21/21"] {
            file.write_all(part.as_bytes()).unwrap();
            tokio::time::sleep(Duration::from_millis(60)).await;
        }
        rig.again().await.send("A→C:PING").await.unwrap();
    };
    soon(async { tokio::join!(watch, write) }).await;
    assert_eq!(drain(&b).await, [format!("{NOTE}; tests 21/21")]);
}

#[tokio::test]
async fn the_same_text_in_a_new_file_is_new_mail() {
    let (_rig, bus, [_, b, _]) = team(Options::new()).await;
    let root = tempfile::tempdir().unwrap();
    let sync = async || counts(&bus.folders(root.path()).unwrap().sync().await.unwrap());
    let monday = put(root.path(), "B/inbox/monday.txt", NOTE);
    assert_eq!(sync().await, [1, 0, 0, 0]);
    fs::remove_file(monday).unwrap();
    assert_eq!(sync().await, [0, 0, 1, 0]);

    let tuesday = put(root.path(), "B/inbox/tuesday.txt", NOTE);
    assert_eq!(sync().await, [1, 0, 0, 0]);
    // One goes and the next comes between two passes, and then one comes beside it.
    fs::remove_file(tuesday).unwrap();
    let wednesday = put(root.path(), "B/inbox/wednesday.txt", NOTE);
    let later = SystemTime::now() - Duration::from_secs(30);
    File::options().write(true).open(wednesday).unwrap().set_modified(later).unwrap();
    assert_eq!(sync().await, [1, 0, 1, 0]);
    put(root.path(), "B/inbox/thursday.txt", NOTE);
    assert_eq!(sync().await, [1, 0, 0, 0]);
    assert_eq!(drain(&b).await, [NOTE, NOTE]);
}

#[tokio::test]
async fn copies_that_came_in_two_passes_are_not_sent_again_when_the_record_is_lost() {
    let (_rig, bus, [_, b, c]) = team(Options::new()).await;
    let root = tempfile::tempdir().unwrap();
    let sync = async || counts(&bus.folders(root.path()).unwrap().sync().await.unwrap());
    for name in ["B/inbox/note.txt", "C/inbox/note.txt"] {
        put(root.path(), name, NOTE);
        assert_eq!(sync().await, [1, 0, 0, 0]);
    }
    assert_eq!(drain(&b).await, [NOTE]);

    fs::remove_dir_all(root.path().join(".tersely")).unwrap();
    assert_eq!(sync().await, [0; 4]);
    assert_eq!((drain(&b).await.len(), drain(&c).await.len()), (0, 1));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_file_is_not_read_while_its_writer_has_it_open() {
    let (_rig, bus, [_, b, _]) = team(Options::new()).await;
    let root = tempfile::tempdir().unwrap();
    let mut folders = bus.folders(root.path()).unwrap();
    let path = put(root.path(), "B/inbox/slow.md", NOTE);
    let mut writer = File::options().append(true).open(&path).unwrap();
    let synced = folders.sync().await.unwrap();
    assert_eq!((counts(&synced), synced.unfinished), ([0; 4], vec![path.clone()]));

    writer.write_all(b"; tests 21/21").unwrap();
    drop(writer);
    let _reader = File::open(path).unwrap();
    soon(async { while folders.sync().await.unwrap().imported.is_empty() {} }).await;
    assert_eq!(drain(&b).await, [format!("{NOTE}; tests 21/21")]);
}

#[tokio::test]
async fn letters_in_markdown_are_mail_and_a_reply_finds_the_writers_folder() {
    let (_rig, bus, _) = team(Options::new()).await;
    let root = tempfile::tempdir().unwrap();
    let letters = [
        (
            "qa/inbox/a.md",
            "# Plan; v2\n\n**From**: Ledger (PM)\n**To**: Lens (Tests)\n**Date**: 2026-05-13\n\nGo.",
        ),
        (
            "pm/inbox/b.md",
            "From: Lens (Tests). To: Ledger. cc: CEO, Byte. 2026-05-14.\nRe: results\n\nAll pass.",
        ),
        ("pm/inbox/2026-05-15-from-lens-late.md", "# Lens → Ledger: late\n\nSorry."),
        ("pm/inbox/2026-05-16-c.md", "from=lens to=ledger re=loose\nA header with faults."),
    ];
    for (name, text) in letters {
        put(root.path(), name, text);
    }
    let mut folders = bus.folders(root.path()).unwrap();
    assert_eq!(counts(&folders.sync().await.unwrap()), [4, 0, 0, 0]);

    let log = bus.log(&Query::new()).await.unwrap();
    let headers = [
        "from=Ledger(PM); to=Lens(Tests); date=2026-05-13; topic=Plan, v2",
        "from=Lens(Tests); to=Ledger; date=2026-05-14; topic=results; cc=CEO, Byte",
        "from=lens; to=pm; date=2026-05-15; topic=Lens → Ledger: late",
        "from=lens; to=ledger; date=2026-05-16; topic=loose",
    ];
    for ((entry, header), (name, text)) in log.iter().zip(headers).zip(letters) {
        assert_eq!(entry.letter.text(), format!("{header}; audience=mixed\n{text}"));

        let (reader, writer) = if name.starts_with("qa") { ("qa", "pm") } else { ("pm", "qa") };
        bus.agent(reader)
            .await
            .unwrap()
            .reply(entry.letter.id(), NoteDraft::new("thanks"))
            .await
            .unwrap();
        let exported = folders.sync().await.unwrap().exported;
        assert!(exported.len() == 1 && exported[0].0.starts_with(root.path().join(writer)));
    }
}
