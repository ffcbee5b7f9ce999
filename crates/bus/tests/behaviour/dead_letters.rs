use std::time::Duration;

use tersely_bus::internal::{DeliveryStatus, delivery_status};
use tersely_bus::{Bus, Delivery, ErrorKind, Options};

use super::{SHORT, drain, refusal, send_all, soon, team};

async fn dead(bus: &Bus) -> Vec<String> {
    let letters = bus.dead_letters().await.unwrap();
    letters
        .iter()
        .map(|dead| format!("{} for {}: {}", dead.letter.text(), dead.recipient, dead.reason))
        .collect()
}

#[tokio::test]
async fn what_expires_is_listed_unread_and_can_be_replayed() {
    let (_rig, bus, [_, b, c]) = team(Options::new()).await;
    let ids = send_all(&bus, &["A→B:NOP:ttl:1h", "A→[B,C]:NOP:ttl:10ms", "A→B:NOP:last"]).await;
    tokio::time::sleep(SHORT).await;
    assert!(drain(&c).await.is_empty());
    assert_eq!(
        dead(&bus).await,
        ["A→[B,C]:NOP:ttl:10ms for B: expired", "A→[B,C]:NOP:ttl:10ms for C: expired"]
    );
    assert_eq!(drain(&b).await, ["A→B:NOP:ttl:1h", "A→B:NOP:last"]);
    bus.replay(ids[1]).await.unwrap();
    assert_eq!((drain(&b).await.len(), drain(&c).await.len(), dead(&bus).await.len()), (1, 1, 0));
    refusal(bus.replay(ids[1]).await, ErrorKind::Unknown);
}

#[tokio::test]
async fn a_handler_that_keeps_failing_or_panics_makes_a_dead_letter_and_goes_on() {
    let (_rig, bus, [_, b, _]) =
        team(Options::new().max_attempts(3).retry_delay(Duration::from_millis(5))).await;
    let ids = send_all(&bus, &["A→B:DO:fail", "A→B:DO:panic", "A→B:DO:flaky"]).await;
    let (seen, mut attempts) = tokio::sync::mpsc::unbounded_channel();
    let handler = move |task: Delivery| {
        seen.send(task.id()).unwrap();
        async move {
            match (task.text().rsplit(':').next().unwrap(), task.attempt()) {
                ("panic", _) => std::panic::resume_unwind(Box::new(())),
                ("fail", _) | (_, 1) => Err("no disk".into()),
                _ => Ok(()),
            }
        }
    };
    tokio::spawn(b.inbox().serve(handler));
    soon(async {
        while bus.agents().await.unwrap()[1].pending > 0 {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    })
    .await;
    assert_eq!(
        dead(&bus).await,
        [
            "A→B:DO:fail for B: failed 3 times: no disk",
            "A→B:DO:panic for B: failed 3 times: the handler panicked"
        ]
    );
    let attempts: Vec<_> = std::iter::from_fn(|| attempts.try_recv().ok()).collect();
    assert_eq!(
        ids.iter().map(|id| attempts.iter().filter(|own| *own == id).count()).collect::<Vec<_>>(),
        [3, 3, 2]
    );
    bus.discard(ids[0]).await.unwrap();
    assert_eq!(dead(&bus).await.len(), 1);
    let letters = [bus.letter(ids[0]).await.unwrap(), bus.letter(ids[2]).await.unwrap()];
    assert_eq!(
        delivery_status(&bus, &letters).await.unwrap(),
        [[DeliveryStatus::Discarded], [DeliveryStatus::Acknowledged]]
    );
}

#[tokio::test]
async fn a_failed_message_waits_and_does_not_hold_up_the_rest() {
    let (_rig, bus, [_, b, _]) = team(Options::new().retry_delay(Duration::from_secs(3600))).await;
    let ids = send_all(&bus, &["A→B:NOP:1", "A→B:NOP:2"]).await;
    b.fail(&ids[..1], "not now").await.unwrap();
    assert_eq!(drain(&b).await, ["A→B:NOP:2"]);
    assert_eq!(bus.agents().await.unwrap()[1].pending, 1);
}

#[tokio::test]
async fn a_delivery_that_is_dropped_again_and_again_dies() {
    let (_rig, bus, [_, b, _]) =
        team(Options::new().max_attempts(2).lease(Duration::from_millis(30))).await;
    send_all(&bus, &["A→B:NOP"]).await;
    let mut inbox = b.inbox();
    for attempt in [1, 2] {
        assert_eq!(soon(inbox.recv()).await.unwrap().attempt(), attempt);
    }
    tokio::time::sleep(SHORT).await;
    assert_eq!(
        dead(&bus).await,
        ["A→B:NOP for B: failed 2 times: B did not acknowledge it in time"]
    );
}

#[tokio::test]
async fn a_removed_agents_mail_is_kept_for_when_it_is_back() {
    let (_rig, bus, [a, ..]) = team(Options::new()).await;
    let ids = send_all(&bus, &["A→B:NOP:1", "A→*:NOP:2"]).await;
    assert_eq!(bus.remove_agent("B").await.unwrap(), 2);
    refusal(a.send("A→B:NOP").await, ErrorKind::Unknown);
    refusal(bus.replay(ids[1]).await, ErrorKind::Unknown);
    assert_eq!(dead(&bus).await[0], "A→B:NOP:1 for B: its recipient was removed");
    let b = bus.add_agent("B").await.unwrap();
    bus.replay(ids[1]).await.unwrap();
    assert_eq!(drain(&b).await, ["A→*:NOP:2"]);
}
