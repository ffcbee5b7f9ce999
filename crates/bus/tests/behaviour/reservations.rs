use std::time::Duration;

use futures_util::future::join_all;
use tersely_bus::{Bus, ErrorKind, Options, Reserve, Seat};

use super::{SHORT, refusal, team};

async fn held(bus: &Bus) -> Vec<String> {
    let reservations = bus.reservations().await.unwrap();
    reservations.iter().map(|held| format!("{} {}", held.holder, held.pattern)).collect()
}

#[tokio::test]
async fn an_overlap_names_its_holder_and_reserves_nothing() {
    let (_rig, bus, [a, b, _]) = team(Options::new()).await;
    a.reserve(Reserve::new(["src/**"]).reason("login")).await.unwrap();
    a.reserve(Reserve::new(["./src/**", "src/a.rs"]).reason("login")).await.unwrap();
    let error = refusal(b.reserve(Reserve::new(["docs", "src/b.rs"])).await, ErrorKind::Conflict);
    assert!(error.contains("A holds `src/**` for 30m, and says \"login\""), "{error}");
    assert_eq!(held(&bus).await, ["A src/**", "A src/a.rs"]);

    let files = ["docs/a.md".to_owned(), "src/[id].rs".to_owned()];
    assert_eq!(bus.reserved(&files, Some("B")).await.unwrap()[0].0, files[1]);
    assert!(bus.reserved(&files, Some("A")).await.unwrap().is_empty());

    assert!(b.release(&["src/**".into()]).await.unwrap().is_empty());
    assert_eq!(a.release(&["src/**".into()]).await.unwrap(), ["src/**"]);
    b.reserve(Reserve::new(["src/b.rs"])).await.unwrap();
    refusal(b.reserve(Reserve::new(["x"]).duration(Duration::ZERO)).await, ErrorKind::Invalid);
}

#[tokio::test]
async fn of_those_that_race_one_wins() {
    let (rig, bus, _) = team(Options::new()).await;
    let mut agents = Vec::new();
    for name in ["A", "B", "C"] {
        agents.push(rig.again().await.agent(name).await.unwrap());
    }
    for round in 0..10 {
        let racing =
            agents.iter().map(|agent| agent.reserve(Reserve::new([format!("f{round}/**")])));
        assert_eq!(join_all(racing).await.iter().filter(|outcome| outcome.is_ok()).count(), 1);
    }
    assert_eq!(held(&bus).await.len(), 10);
}

#[tokio::test]
async fn they_end_with_their_time_or_their_holder() {
    let (_rig, bus, [a, b, c]) = team(Options::new()).await;
    let folder = tempfile::tempdir().unwrap();
    let attendance = bus.take_seat(Seat::new("B", folder.path())).await.unwrap();
    a.reserve(Reserve::new(["a"]).duration(SHORT)).await.unwrap();
    b.reserve(Reserve::new(["b"])).await.unwrap();
    c.reserve(Reserve::new(["c"])).await.unwrap();

    tokio::time::sleep(SHORT).await;
    assert_eq!(held(&bus).await, ["B b", "C c"]);
    attendance.leave().await.unwrap();
    bus.remove_agent("C").await.unwrap();

    // Neither gets them back by coming again.
    bus.add_agent("C").await.unwrap();
    let _again = bus.take_seat(Seat::new("B", folder.path())).await.unwrap();
    assert!(held(&bus).await.is_empty());
    a.reserve(Reserve::new(["."])).await.unwrap();
}
