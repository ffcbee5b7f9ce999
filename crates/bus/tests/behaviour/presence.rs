use std::path::Path;

use futures_util::future::join_all;
use tersely_bus::{Attendance, Bus, ErrorKind, Options, Seat};

use super::{refusal, team};

async fn window(bus: &Bus, folder: &Path) -> Attendance {
    bus.take_seat(Seat::new("claude", folder).exclusive(true)).await.unwrap()
}

#[tokio::test]
async fn windows_that_start_at_once_get_names_of_their_own() {
    let (rig, bus, _) = team(Options::new()).await;
    let folder = tempfile::tempdir().unwrap();
    bus.add_agent("claude-3").await.unwrap();
    let buses = [bus.clone(), rig.again().await, rig.again().await];

    let windows = join_all(buses.iter().map(|bus| window(bus, folder.path()))).await;
    let mut names: Vec<_> = windows.iter().map(Attendance::name).collect();
    names.sort_unstable();
    assert_eq!(names, ["claude", "claude-2", "claude-4"]);
    refusal(bus.take_seat(Seat::new("human", folder.path())).await, ErrorKind::Forbidden);
}

#[tokio::test]
async fn a_name_stays_with_its_worktree() {
    let (_rig, bus, _) = team(Options::new()).await;
    let [first, second, third] = [(); 3].map(|()| tempfile::tempdir().unwrap());
    let windows = [window(&bus, first.path()).await, window(&bus, second.path()).await];
    windows[1].set_doing(Some("T-7")).await.unwrap();
    let presence = async || bus.agents().await.unwrap().pop().unwrap().presence.unwrap();
    let here = presence().await;
    assert_eq!(
        (here.is_here, here.worktree.as_deref(), here.doing.as_deref()),
        (true, Some(second.path()), Some("T-7"))
    );

    for window in windows {
        window.leave().await.unwrap();
    }
    assert!(!presence().await.is_here);
    assert_eq!(window(&bus, second.path()).await.name(), "claude-2");
    assert_eq!(window(&bus, third.path()).await.name(), "claude-3");
    drop(first);
    assert_eq!(window(&bus, third.path()).await.name(), "claude-3");
    assert_eq!(window(&bus, tempfile::tempdir().unwrap().path()).await.name(), "claude");
}
