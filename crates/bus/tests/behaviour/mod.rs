//! What every store does alike. A store's own test crate gives the `Rig` that these run on.

mod dead_letters;
mod delivery;
mod folders;
mod log;
mod presence;
mod protocol;
mod reservations;
mod routing;
mod sessions;
mod streams;
mod tasks;
mod watching;

use std::time::Duration;

use tersely_bus::{Agent, Bus, Delivery, Error, ErrorKind, Options};

use crate::Rig;

/// How long to wait for what must happen. Nothing is timed by it.
pub(crate) const LONG: Duration = Duration::from_secs(60);
pub(crate) const SHORT: Duration = Duration::from_millis(150);

/// A new bus with the agents `A`, `B` and `C`.
pub(crate) async fn team(options: Options) -> (Rig, Bus, [Agent; 3]) {
    let (rig, bus) = Rig::new(options).await;
    let add = async |name| bus.add_agent(name).await.unwrap();
    let agents = [add("A").await, add("B").await, add("C").await];
    (rig, bus, agents)
}

pub(crate) fn texts(deliveries: &[Delivery]) -> Vec<String> {
    deliveries.iter().map(|delivery| delivery.text().into_owned()).collect()
}

/// Receives and acknowledges all that is there.
pub(crate) async fn drain(agent: &Agent) -> Vec<String> {
    let (mut inbox, mut all) = (agent.inbox(), Vec::new());
    loop {
        let some = inbox.recv_many(1000, Duration::ZERO).await.unwrap();
        if some.is_empty() {
            return all;
        }
        Delivery::ack_all(&some).await.unwrap();
        all.extend(texts(&some));
    }
}

pub(crate) async fn send_all(bus: &Bus, texts: &[&str]) -> Vec<tersely_bus::MessageId> {
    let mut ids = Vec::new();
    for &text in texts {
        ids.push(bus.send(text).await.unwrap().id);
    }
    ids
}

#[track_caller]
pub(crate) fn refusal<T: std::fmt::Debug>(outcome: Result<T, Error>, kind: ErrorKind) -> String {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), kind, "{error}");
    error.to_string()
}

pub(crate) async fn soon<T>(future: impl Future<Output = T>) -> T {
    tokio::time::timeout(LONG, future).await.expect("it never happened")
}
