//! The language layer for LLM agents: the same data in the fewest tokens, with nothing lost.
//!
//! ```
//! let json = r#"[{"id":1,"state":"open"},{"id":2,"state":"closed"},{"id":3,"state":"draft"}]"#;
//!
//! let packed = tersely::pack(json)?;
//! assert_eq!(packed, "[3 rows (id state)\n1 open\n2 closed\n3 draft\n]");
//! assert_eq!(tersely::unpack(&packed)?, json);
//!
//! let tokenizer = tersely::Tokenizer::o200k();
//! assert!(tokenizer.count(&packed)? < tokenizer.count(json)?);
//! # Ok::<(), tersely::Error>(())
//! ```
//!
//! [`Packer`] holds the settings, and [`pack_value`] and [`unpack_value`] take Rust values.
//! To say nothing twice there are [`StreamEncoder`] for changing state, [`Codebook`] for traffic of one
//! shape, and [`Context`] for many files.
//! A [`Message`] is what one agent says to another, as a command in [`ail`] or a note in [`a2al`],
//! and [`envelope`] puts one in an A2A message or an MCP content part.
//! The module `bus` delivers them, `acl` runs workflows, and `llm` serves backends that call model APIs.
//!
//! # Features
//!
//! | feature | default | gives |
//! | --- | --- | --- |
//! | `cli` | yes | the `tersely` command |
//! | `acl` | with `cli` | `acl`, which needs no async runtime |
//! | `bus` | with `cli` | `bus`, in memory and in SQLite, on tokio |
//! | `llm` | with `cli` | `llm`, which needs no async runtime |
//! | `nats` | with `cli` | the bus on NATS JetStream |
//! | `tokenizer-file` | with `cli` | `Tokenizer::from_json`, for a Hugging Face `tokenizer.json` |

// The command line is written as any other program on this library.
#[cfg(feature = "cli")]
extern crate self as tersely;

/// The command. It is not for other programs: any release may change it.
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod cli;

#[cfg(feature = "acl")]
#[doc(inline)]
pub use tersely_acl as acl;
#[cfg(feature = "bus")]
#[doc(inline)]
pub use tersely_bus as bus;
pub use tersely_message::{
    Dialect, MAX_MESSAGE_BYTES, Message, MessageBuilder, Number, Problem, Receiver, Severity,
    Value, a2al, ail, envelope,
};
pub use tersely_pack::{
    Codebook, Context, ContextFile, Error, ErrorKind, Frame, Learned, Learner, Level,
    MAX_INPUT_BYTES, Packer, Place, StreamDecoder, StreamEncoder, Tokenizer, begins_frame, minify,
    pack, pack_value, pretty, text_from_bytes, unpack, unpack_files, unpack_value,
};

#[cfg(feature = "llm")]
pub mod llm;

/// The examples of the manual.
#[cfg(doctest)]
#[doc = include_str!("../../../docs/guides/pack.md")]
#[doc = include_str!("../../../docs/reference/a2a.md")]
#[doc = include_str!("../../../docs/reference/protocol.md")]
struct Manual;
