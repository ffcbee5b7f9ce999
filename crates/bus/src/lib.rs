//! Agents, routing and sessions on a bus that loses nothing: in memory, in SQLite or on NATS JetStream.
//!
//! Most programs use this as `tersely::bus`, which exports the same items. It needs a tokio runtime.
//!
//! ```
//! use std::time::Duration;
//! use tersely_bus::{Bus, Delivery};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), tersely_bus::Error> {
//! let bus = Bus::memory(); // or Bus::open("bus.db").await?, or a nats:// URL
//! let planner = bus.add_agent("planner").await?;
//! let builder = bus.add_agent("builder").await?;
//!
//! tokio::spawn(builder.inbox().serve(async |task: Delivery| {
//!     task.reply("DONE:status:ok").await?;
//!     Ok(())
//! }));
//!
//! let reply = planner.request("planner→builder:DO:task:build", Duration::from_secs(60)).await?;
//! assert_eq!(reply.message().command(), "DONE");
//! # Ok(())
//! # }
//! ```

// Each module imports only from the groups before its own.

// Shared types, and the rules of delivery, with no I/O.
mod delivery_state;
mod time;
mod types;

// Storage.
mod core;
mod store;

// The jobs of a bus. They take a `Core`, never a `Bus`.
mod agents;
mod dead_letters;
mod folders;
mod log;
mod presence;
mod receiving;
mod reservations;
mod sending;
mod sessions;
mod tasks;

// The handles that users call.
mod api;

pub use agents::{AgentInfo, Profile};
pub use api::agent::Agent;
pub use api::bus::Bus;
pub use api::project::project_bus;
pub use api::session::Session;
pub use api::stream::StreamWriter;
pub use dead_letters::DeadLetter;
pub use folders::{Folders, Synced};
pub use log::{Follower, LogEntry, Query};
pub use presence::{Attendance, Presence, Seat};
pub use receiving::delivery::Delivery;
pub use receiving::inbox::Inbox;
pub use reservations::{Reservation, Reserve};
pub use sending::Receipt;
pub use sessions::{Detail, Terms};
pub use tasks::{Task, TaskState};
pub use types::error::{Error, ErrorKind};
pub use types::id::MessageId;
pub use types::letter::Letter;
pub use types::mail::{Mail, NoteDraft};
pub use types::name::HUMAN;
pub use types::options::Options;

/// What the other Tersely crates build on. It is not for other programs: any release may change it.
#[doc(hidden)]
pub mod internal {
    pub use crate::api::internal::{
        agent_of_process, answered_id, cause_of_death, check_in, delivery_status, give_back,
        has_ended, is_party_to, is_verdict, keep_claim, name_for_window, quote_from, refuse_human,
    };
    pub use crate::api::json::{
        AgentJson, LetterJson, Received, ReservationJson, TaskJson, in_english, iso_time,
    };
    pub use crate::delivery_state::DeliveryStatus;
    pub use crate::log::index::Index;
    pub use crate::log::threads::{Thread, ThreadPlace, Threads};
    pub use crate::log::titles::title_of;
    pub use crate::receiving::status::still_held;
    pub use crate::reservations::{from_root, patterns_from_root};
    pub use crate::sending::repeat::has_same_content;
    pub use crate::sending::reply::is_reply_in_words;
    pub use crate::time::span;

    pub mod tokens {
        pub use crate::api::tokens::{fresh_holder, hash, holder, issue, list, random, revoke};
    }
}
