//! A2AL, the language of notes: a header of `key=value` fields, and a body in shorthand or Markdown.
//!
//! ```
//! use tersely_message::{Message, a2al};
//!
//! let note = a2al::decode("from=builder(DEV); to=planner; date=2026-05-13; topic=login\nT-7 done; tests 21/21")?;
//! assert_eq!(note.get("from"), Some("builder(DEV)"));
//! assert_eq!(note.facts()[0].state, Some("done"));
//!
//! let message = Message::from(note);
//! assert_eq!((message.sender(), message.command()), (Some("builder"), "NOTE"));
//! # Ok::<(), tersely_message::Problem>(())
//! ```

mod attest;
mod audience;
mod body;
mod check;
mod english;
mod header;
pub(crate) mod letterhead;
mod note;
mod prompt;
mod traffic;
mod vocabulary;

pub use attest::{Attestation, AttestationState, Finding};
pub use audience::{Audience, Rule};
pub use body::facts::{Fact, Pattern};
pub use check::Checker;
pub use english::expand;
pub use note::convert::Defaults;
pub use note::prose::{Prose, prose};
pub use note::{Note, decode, decode_lenient, split};
pub use prompt::prompt;
pub use traffic::Traffic;
pub use vocabulary::{Bump, Change, ChangeKind, Harvest, Harvester, Term, Vocabulary};

pub(crate) use header::{begins_like_header, date, party};
pub(crate) use note::find::holds_note;
pub(crate) use note::json_form::{is_note_form, read as read_note_form};
