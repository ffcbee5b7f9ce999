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

mod agent;
mod bus;
mod content;
mod dead;
mod delivery;
mod directory;
mod documents;
mod error;
mod folders;
mod id;
mod inbox;
mod ledger;
mod letter;
mod log;
mod mail;
mod name;
mod options;
mod project;
mod reader;
mod receive;
mod repeat;
mod reply;
mod request;
mod route;
mod serve;
mod session;
mod settle;
mod shown;
mod store;
mod stream;
mod system;
mod tokens;
mod util;
mod whereabouts;
mod wording;

pub use agent::{Agent, AgentInfo, Profile};
pub use bus::{Bus, Receipt};
pub use dead::DeadLetter;
pub use delivery::Delivery;
pub use error::{Error, ErrorKind};
pub use folders::{Folders, Synced};
pub use id::MessageId;
pub use inbox::Inbox;
pub use letter::Letter;
pub use log::{Follower, LogEntry, Query};
pub use mail::{Mail, NoteDraft};
pub use options::Options;
pub use project::project_bus;
pub use session::{Detail, Session, Terms};
pub use stream::StreamWriter;

/// What the other Tersely crates build on. It is not for other programs: any release may change it.
#[doc(hidden)]
pub mod internal {
    pub use crate::log::index::Index;
    pub use crate::log::threads::{Standing, Thread, Threads};
    pub use crate::repeat::says_the_same;
    pub use crate::reply::{is_party_to, is_reply_in_words};
    pub use crate::shown::{Received, Shown, in_english, spelled_time};
    pub use crate::whereabouts::{Whereabouts, still_held, whereabouts};

    pub mod tokens {
        pub use crate::tokens::{fresh_holder, hash, holder, issue, list, random, revoke};
    }
}
