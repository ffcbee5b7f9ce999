//! Four MCP clients in two worktrees work through 200 tasks while they are killed at random.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::mcp_client::Client;
use crate::scratch::Scratch;
use crate::team::{json_lines, run_in, two_worktrees, within};

const TASKS: usize = 200;
/// Few files, so that the builders often want the same one.
const FILES: usize = 3;
/// A builder is killed at one step in this many.
const STEPS_PER_KILL: usize = 25;
/// The bus gives up on a task that five holders have died of.
const MAX_KILLS_PER_TASK: usize = 4;

#[derive(Default)]
struct Record {
    /// The files that a builder has reserved and not yet begun to give up.
    editing: HashSet<usize>,
    done: HashSet<String>,
    kills: HashMap<String, usize>,
    conflicts: usize,
}

struct Builder<'t> {
    client: Client,
    random: fastrand::Rng,
    record: &'t Mutex<Record>,
}

/// The builder has been killed.
struct Killed;

impl Builder<'_> {
    fn maybe_die(&mut self, task: &str) -> Result<(), Killed> {
        if self.random.usize(..STEPS_PER_KILL) > 0 {
            return Ok(());
        }
        let mut record = self.record.lock().unwrap();
        let kills = record.kills.entry(task.into()).or_default();
        if *kills == MAX_KILLS_PER_TASK {
            return Ok(());
        }
        *kills += 1;
        self.client.child.kill().unwrap();
        self.client.child.wait().unwrap();
        Err(Killed)
    }

    fn do_one_task(&mut self) -> Result<(), Killed> {
        let mail = self.client.call("receive", json!({"wait": 1})).unwrap();
        let Some((_, rest)) = mail.split_once("\n[") else { return Ok(()) };
        let task = rest.split_once(']').unwrap().0;
        assert!(
            !self.record.lock().unwrap().done.contains(task),
            "{task} is handed out after it was done"
        );
        self.maybe_die(task)?;

        let file = self.random.usize(..FILES);
        let pattern =
            if self.random.bool() { format!("src/{file}/**") } else { format!("src/{file}/*.rs") };
        while let Err(refusal) = self.client.call("reserve", json!({"paths": [pattern]})) {
            assert!(refusal.contains(" holds "), "{refusal}");
            self.record.lock().unwrap().conflicts += 1;
            std::thread::sleep(Duration::from_millis(10));
        }
        assert!(self.record.lock().unwrap().editing.insert(file), "{pattern} is reserved twice");
        std::thread::sleep(Duration::from_millis(self.random.u64(..30)));
        self.record.lock().unwrap().editing.remove(&file);
        self.maybe_die(task)?;

        // A kill here may come before the server has read the call, or in the middle of it.
        let call = self.client.begin_call("send", json!({"command": "DONE", "reply_to": task}));
        std::thread::sleep(Duration::from_micros(self.random.u64(..3000)));
        self.maybe_die(task)?;
        self.client.result_of(call).unwrap();
        self.record.lock().unwrap().done.insert(task.into());
        self.client.call("release", json!({})).unwrap();
        Ok(())
    }
}

fn work(scratch: &Scratch, worktree: &str, seed: u64, record: &Mutex<Record>) {
    let start = || {
        Client::greeted(&mut within(
            scratch,
            worktree,
            "mcp --installed --as builder --group builders",
        ))
    };
    let mut builder = Builder { client: start(), random: fastrand::Rng::with_seed(seed), record };

    // The limit only keeps a failure from hanging.
    let end = Instant::now() + Duration::from_secs(240);
    while Instant::now() < end {
        let round = Instant::now();
        if builder.do_one_task().is_err() {
            builder.client = start();
        }
        let was_idle = round.elapsed() >= Duration::from_secs(1);
        if was_idle && json_lines(scratch, "tasks --unfinished").is_empty() {
            break;
        }
    }
    assert!(builder.client.leave().status.success());
}

#[test]
fn every_task_ends_done_and_no_path_is_reserved_twice() {
    let scratch = two_worktrees();
    run_in(&scratch, "main", "agent add builder --group builders").data();
    let mut planner = Client::greeted(&mut within(&scratch, "main", "mcp --as planner"));
    for number in 0..TASKS {
        planner
            .call("send", json!({"to": "<builders>", "command": "DO", "fields": {"task": number}}))
            .unwrap();
    }
    planner.leave();

    let record = Mutex::<Record>::default();
    std::thread::scope(|threads| {
        for (seed, worktree) in (0..).zip(["main", "main", "other", "other"]) {
            let (scratch, record) = (&scratch, &record);
            threads.spawn(move || work(scratch, worktree, seed, record));
        }
    });

    let tasks = json_lines(&scratch, "tasks");
    assert_eq!(tasks.iter().filter(|task| task["state"] == "done").count(), TASKS);
    assert_eq!(json_lines(&scratch, "agent list").len(), 5, "a restart took a new name");
    assert!(json_lines(&scratch, "reserve").is_empty());

    let record = record.into_inner().unwrap();
    let kills: usize = record.kills.values().sum();
    println!("{TASKS} tasks, {kills} kills, {} refused reservations", record.conflicts);
    assert!(kills >= 10 && record.conflicts > 0);
}
