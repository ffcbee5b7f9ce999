//! Reads frames in order, and refuses one whose base it can't be sure of.

use std::collections::VecDeque;
use std::fmt;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;

use super::apply::apply;
use super::bases::Bases;
use super::check::Check;
use super::dialect::Dialect;
use super::edit::{Action, Edit, Step};
use crate::codebook::Codebook;
use crate::error::{Error, ErrorKind, Result};
use crate::limits::MAX_INPUT_BYTES;
use crate::read::frame::{self, Content, Head};
use crate::scope::{Definition, Scope};

/// How many frames back a repeat is told from another stream's frame.
const REMEMBERED_FRAMES: usize = 256;

const WAIT_HINT: &str = "the stream continues at its next full frame; ask the sender for one";

/// Reads the frames of a [`StreamEncoder`](super::StreamEncoder), one at a time.
///
/// It may begin at any full frame. Its memory doesn't grow with the length of the stream.
#[derive(Clone, Default)]
pub struct StreamDecoder {
    pub(super) codebook: Option<Codebook>,
    pub(super) dialect: Option<Dialect>,
    /// The last frame that was read.
    last: Option<u64>,
    /// Whether frames of another stream have come since, so that only a full frame can be trusted.
    is_confused: bool,
    /// Whether the last full frame had a check, so that those after it must too.
    is_checked: bool,
    pub(super) scope: Scope,
    pub(super) bases: Bases,
    /// The numbers and hashes of the last frames.
    seen: VecDeque<(u64, u64)>,
    hasher: RandomState,
}

/// A value of a stream.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// Its number, from 1.
    pub number: u64,
    /// The value, as minified JSON.
    pub json: String,
    /// Whether its frame stands alone.
    pub is_full: bool,
    /// What is missing before it. Only a full frame is read after a gap.
    pub gap: Option<Error>,
}

/// A frame that has been read, and not yet taken into the decoder's state.
pub(super) struct PendingFrame {
    head: Head,
    pub(super) uses_codebook: bool,
    pub(super) definitions: Vec<Definition>,
    pub(super) json: String,
}

impl StreamDecoder {
    /// A decoder that waits for a full frame.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the codebook that frames may name.
    #[must_use]
    pub fn codebook(mut self, codebook: Codebook) -> Self {
        self.codebook = Some(codebook);
        self
    }

    /// A decoder with a codebook, if there is one.
    pub(super) fn with_codebook(codebook: Option<&Codebook>) -> Self {
        Self { codebook: codebook.cloned(), ..Self::default() }
    }

    pub(super) fn dialect(self, dialect: Dialect) -> Self {
        Self { dialect: Some(dialect), ..self }
    }

    /// Reads one frame.
    ///
    /// # Errors
    ///
    /// The frame is damaged, is repeated, or follows one that is missing, which is
    /// [`ErrorKind::Sequence`]. The decoder stays usable, and a frame that was cut off may be given again whole.
    pub fn decode(&mut self, frame: &str) -> Result<Frame> {
        let ((), decoded) = self.decode_checked(frame, |_| Ok(()))?;
        Ok(decoded)
    }

    /// Reads one frame, and takes it into the state only if `check` accepts its value.
    pub(super) fn decode_checked<T>(
        &mut self,
        frame: &str,
        check: impl FnOnce(&str) -> std::result::Result<T, String>,
    ) -> Result<(T, Frame)> {
        let head = frame::head(frame)?;
        let hash = self.hash(&frame[head.at..]);
        let gap = self
            .gap(head, hash)
            .map(|cause| Error::new(ErrorKind::Sequence, cause).at(frame, head.at));
        match gap {
            Some(error) if self.seen.contains(&(head.number, hash)) => {
                return Err(error.with_hint("it is skipped, and the stream continues"));
            }
            Some(error) if !head.is_full => {
                // A number that goes back, and is no repeat, means that two streams may be mixed.
                self.is_confused |= self.last.is_some_and(|last| head.number <= last);
                return Err(error.with_hint(WAIT_HINT));
            }
            _ => {}
        }

        let read = self.read(frame, head)?;
        let checked = check(&read.json)
            .map_err(|cause| Error::new(ErrorKind::Syntax, cause).at(frame, head.at))?;

        let json = read.json.clone();
        self.commit(read);
        self.seen.push_back((head.number, hash));
        if self.seen.len() > REMEMBERED_FRAMES {
            self.seen.pop_front();
        }

        let gap =
            gap.map(|error| error.with_hint("this frame is full, so the stream continues from it"));
        Ok((checked, Frame { number: head.number, json, is_full: head.is_full, gap }))
    }

    /// The same however the lines end.
    fn hash(&self, frame: &str) -> u64 {
        let lines: Vec<_> =
            frame.split(['\n', '\r']).map(str::trim_end).filter(|line| !line.is_empty()).collect();
        self.hasher.hash_one(lines)
    }

    /// Why a frame is not the next.
    fn gap(&self, Head { number, is_full, .. }: Head, hash: u64) -> Option<String> {
        Some(match self.last {
            None if is_full => return None,
            None => format!("frame {number} builds on earlier frames, which are missing"),
            Some(_) if self.seen.contains(&(number, hash)) => format!("frame {number} is repeated"),
            Some(last) if number <= last => {
                format!("frame {number} comes after frame {last}: it is late, or of another stream")
            }
            Some(last) if number - last > 1 => {
                format!("frame {} is missing before frame {number}", last + 1)
            }
            Some(_) if self.is_confused && !is_full => {
                format!("frame {number} may be of another stream, as an earlier one was")
            }
            Some(_) => return None,
        })
    }

    pub(super) fn read(&self, frame: &str, head: Head) -> Result<PendingFrame> {
        let body =
            frame::body(frame, head, &self.scope, self.codebook.as_ref(), self.dialect.is_some())?;
        if !head.is_full && self.scope.bytes > MAX_INPUT_BYTES {
            let limit = MAX_INPUT_BYTES >> 20;
            let message = format!("the definitions so far pass the limit of {limit} MiB");
            return Err(wait_for_full(ErrorKind::Limit, message, frame, head));
        }

        let json = match (body.content, self.dialect) {
            (Content::Spelled(text, at), Some(dialect)) => (dialect.read)(&text)
                .map_err(|cause| Error::new(ErrorKind::Syntax, cause).at(frame, at))?,
            (Content::Value(json) | Content::Spelled(json, _), _) => json,
            (Content::Changes(base, edits), _) => {
                let number = base.unwrap_or(head.number - 1);
                let Some(base_json) = self.bases.get(number) else {
                    let message =
                        format!("frame {number} is not among the last since a full frame");
                    return Err(wait_for_full(ErrorKind::Sequence, message, frame, head));
                };
                apply(base_json, &self.focused(edits), frame)?
            }
        };

        self.verify(frame, head, &json)?;
        Ok(PendingFrame {
            head,
            uses_codebook: body.uses_codebook,
            definitions: body.definitions,
            json,
        })
    }

    fn verify(&self, frame: &str, head: Head, json: &str) -> Result<()> {
        let number = head.number;
        let cause = match head.check {
            Some(check) if check != Check::of(json) => format!(
                "frame {number} doesn't give the value that was sent: it is cut off, changed or of another stream"
            ),
            None if self.is_checked && !head.is_full => {
                format!("frame {number} has no check, so it is of another stream")
            }
            _ => return Ok(()),
        };
        Err(wait_for_full(ErrorKind::Sequence, cause, frame, head))
    }

    /// In a dialect, edits apply within the field that is its focus.
    fn focused(&self, edits: Vec<Edit>) -> Vec<Edit> {
        match self.dialect {
            Some(dialect) if !edits.is_empty() => vec![Edit {
                at: edits[0].at,
                ..Edit::new(Some(Step::Key(dialect.focus.into())), Action::Within(edits))
            }],
            _ => edits,
        }
    }

    pub(super) fn commit(&mut self, read: PendingFrame) {
        if read.head.is_full {
            self.scope = match &self.codebook {
                Some(codebook) if read.uses_codebook => codebook.memory().scope.clone(),
                _ => Scope::default(),
            };
            self.bases = Bases::default();
            self.is_confused = false;
            self.is_checked = read.head.check.is_some();
            // A stream that begins anew may say the same again.
            self.seen.retain(|(number, _)| *number < read.head.number);
        }

        self.scope.add(&read.definitions);
        self.bases.add(read.head.number, read.json);
        self.last = Some(read.head.number);
    }
}

/// The error for a frame after which only a full one can be read.
fn wait_for_full(kind: ErrorKind, message: String, frame: &str, head: Head) -> Error {
    Error::new(kind, message).at(frame, head.at).with_hint(WAIT_HINT)
}

impl fmt::Debug for StreamDecoder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StreamDecoder").field("last", &self.last).finish_non_exhaustive()
    }
}
