//! What was saved and spent. It stores names and counts, and no content.
//!
//! - A [`Recorder`] adds to the [`Store`], and a [`Statement`] reads it with [`Prices`].
//! - [`audit`] replays recorded conversations, and stores nothing.
//!
//! It is not for other programs: any release may change it.

pub mod audit;
mod counter;
mod error;
pub mod figures;
mod outcome;
mod prices;
mod recorder;
mod reported;
mod statement;
mod store;
mod sums;
mod usage;

pub use counter::{Counter, Counts, Entry, SentResult};
pub use error::Error;
pub use outcome::Outcome;
pub use prices::{Override, Prices};
pub use recorder::Recorder;
pub use reported::Reported;
pub use statement::{Bill, EventRow, SavingRow, Statement, UsageRow, last_days};
pub use store::{Store, project_ledger};
pub use sums::{Account, Event, EventKind, Key, MEASURE_ONLY, Sums, truncated};
pub use usage::Usage;
