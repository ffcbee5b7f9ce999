use std::fs;
use std::path::Path;
use std::process::Command;

use tersely_bus::internal::{DeliveryStatus, delivery_status};
use tersely_bus::{Bus, ErrorKind, Mail, Options, Query, project_bus};

use crate::behaviour::{drain, refusal, team};

fn copy_of_v1(folder: &Path) {
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v1");
    fs::copy(fixtures.join("bus.db"), folder.join("bus.db")).unwrap();
    let tag = fs::read_to_string(fixtures.join("tag")).unwrap();
    fs::create_dir(folder.join(".tersely")).unwrap();
    fs::copy(
        fixtures.join("inboxes.json"),
        folder.join(format!(".tersely/inboxes-{}.json", tag.trim())),
    )
    .unwrap();
}

#[tokio::test]
async fn the_first_format_opens_whole() {
    let folder = tempfile::tempdir().unwrap();
    copy_of_v1(folder.path());
    let bus = Bus::open(folder.path().join("bus.db")).await.unwrap();
    let reused = bus.send(Mail::new("A→B:NOP:other").key("k")).await.unwrap_err();
    let first = bus.letter(reused.first_with_key().unwrap()).await.unwrap();
    assert!(bus.send(Mail::new(&*first.text()).key("k")).await.unwrap().is_repeat);
    crate::fixtures::check_v1(&bus).await;
}

#[tokio::test]
async fn the_second_format_opens_whole() {
    let folder = tempfile::tempdir().unwrap();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/v2/bus.db");
    fs::copy(fixture, folder.path().join("bus.db")).unwrap();
    let bus = Bus::open(folder.path().join("bus.db")).await.unwrap();

    let log = bus.log(&Query::new()).await.unwrap();
    let letters: Vec<_> = log.into_iter().map(|entry| entry.letter).collect();
    let [first, second, reply, discarded] = &letters[..] else { panic!("{letters:?}") };
    assert!(reply.is_reply_to(first) && !reply.is_reply_to(second));
    let places = delivery_status(&bus, std::slice::from_ref(discarded)).await.unwrap();
    assert_eq!(places, [[DeliveryStatus::Discarded]]);
    assert_eq!(drain(&bus.agent("B").await.unwrap()).await, [first.text(), second.text()]);
}

#[tokio::test]
async fn the_first_record_of_folders_still_tells_which_files_were_taken_out() {
    let folder = tempfile::tempdir().unwrap();
    copy_of_v1(folder.path());
    fs::create_dir_all(folder.path().join("C/inbox")).unwrap();
    let bus = Bus::open(folder.path().join("bus.db")).await.unwrap();
    assert_eq!(bus.folders(folder.path()).unwrap().sync().await.unwrap().acknowledged.len(), 3);
}

#[tokio::test]
async fn another_programs_file_and_a_later_format_are_left_as_they_are() {
    let (rig, bus, _) = team(Options::new()).await;
    let (text, database) = (rig.folder.path().join("notes.txt"), rig.folder.path().join("shop.db"));
    fs::write(&text, "not a database, but long enough to be taken for the start of one").unwrap();
    rusqlite::Connection::open(&database)
        .unwrap()
        .execute_batch("CREATE TABLE orders (id)")
        .unwrap();
    for path in [text, database] {
        let before = fs::read(&path).unwrap();
        assert!(refusal(Bus::open(&path).await, ErrorKind::Invalid).contains("is not a bus"));
        assert_eq!(fs::read(&path).unwrap(), before);
    }
    drop(bus);
    rusqlite::Connection::open(rig.path()).unwrap().pragma_update(None, "user_version", 3).unwrap();
    assert!(refusal(Bus::open(rig.path()).await, ErrorKind::Store).contains("has format 3"));
    refusal(Bus::open("https://example.com/bus").await, ErrorKind::Invalid);
}

#[tokio::test]
async fn many_can_make_the_file_at_once() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("new/bus.db");
    let join = async |number| Bus::open(&path).await?.add_agent(format!("w{number}")).await;
    futures_util::future::try_join_all((0..16).map(join)).await.unwrap();
    assert_eq!(Bus::open(&path).await.unwrap().agents().await.unwrap().len(), 16);
}

#[tokio::test]
async fn a_damaged_or_missing_message_does_not_stop_the_rest() {
    let (rig, _bus, [a, b, _]) = team(Options::new()).await;
    for text in ["A→B:NOP:1", "A→B:NOP:2", "A→B:NOP:3"] {
        a.send(text).await.unwrap();
    }
    let mut inbox = b.inbox();
    inbox.recv().await.unwrap();
    inbox.close().await.unwrap();
    let damage =
        "DELETE FROM messages WHERE seq = 1; UPDATE messages SET text = '{[' WHERE seq = 2";
    rusqlite::Connection::open(rig.path()).unwrap().execute_batch(damage).unwrap();
    assert_eq!(drain(&b).await, ["{[", "A→B:NOP:3"]);
}

#[tokio::test]
async fn worktrees_share_the_projects_bus_which_git_ignores() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    let git = |args: &str| {
        let mut command = Command::new("git");
        let output = command
            .args(["-c", "user.name=t", "-c", "user.email=t@example.com"])
            .args(args.split(' '))
            .current_dir(&root)
            .output()
            .unwrap();
        assert!(output.status.success(), "{output:?}");
        output.stdout
    };
    git("init -q main");
    git("-C main commit -q --allow-empty --no-gpg-sign -m first");
    git("-C main worktree add -q ../side");
    fs::create_dir_all(root.join("side/src/.tersely")).unwrap();
    let expected = root.join("main/.tersely/bus.db");
    assert_eq!(
        [project_bus(&root.join("main")), project_bus(&root.join("side/src"))],
        [&*expected, &expected]
    );
    Bus::open(expected).await.unwrap();
    assert_eq!(git("-C main status --porcelain"), b"");
}

#[tokio::test]
async fn a_message_too_large_to_be_read_back_is_refused() {
    let (_rig, _bus, [a, ..]) = team(Options::new()).await;
    let body = "x".repeat(tersely_message::MAX_MESSAGE_BYTES);
    let command =
        tersely_message::Message::builder("REPORT").receiver("B").body(&body).build().unwrap();
    for mail in
        [Mail::new(command), Mail::new(tersely_bus::NoteDraft::new(&body).to("B").topic("x"))]
    {
        assert!(refusal(a.send(mail).await, ErrorKind::Invalid).contains("64 MiB"));
    }
}
