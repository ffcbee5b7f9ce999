//! The handle on a bus, and the way of a message into its store.

use parking_lot::Mutex;
use std::ffi::OsStr;
use std::fmt;
use std::sync::Arc;

use tersely_message::Message;

use crate::content::Content;
use crate::directory::{DIRECTORY, Directory, Listing};
use crate::documents::Undo;
use crate::error::{Error, ErrorKind, Result};
use crate::id::MessageId;
use crate::ledger::Rules;
use crate::letter::{Envelope, Letter, links};
use crate::mail::Mail;
use crate::options::Options;
use crate::repeat::Keyed;
use crate::request::Requests;
use crate::store::{Appended, Draft, Store};
use crate::util::millis;
use crate::{route, session, system};

const LONGEST_KEY: usize = 1024;

/// The router between agents, over one store. Clones share it.
///
/// It can act for any agent. Give an agent's code only its [`Agent`](crate::Agent).
#[derive(Clone)]
pub struct Bus(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    store: Store,
    pub(crate) options: Options,
    pub(crate) requests: Requests,
    directory: Mutex<Arc<Directory>>,
}

/// Proof that a message is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Receipt {
    /// The message's id.
    pub id: MessageId,
    /// Whether it was sent before under its key. It was not sent again, and `id` is that of the first.
    pub is_repeat: bool,
}

impl Bus {
    pub(crate) fn new(store: Store, options: Options) -> Self {
        let directory = Mutex::new(Arc::new(Directory::new(0, Listing::default(), options.strict)));
        Self(Arc::new(Shared { store, options, requests: Requests::default(), directory }))
    }

    /// [`Options::memory`] with the defaults.
    pub fn memory() -> Self {
        Options::new().memory()
    }

    /// [`Options::open`] with the defaults.
    ///
    /// # Errors
    ///
    /// As that.
    pub async fn open(location: impl AsRef<OsStr>) -> Result<Self> {
        Options::new().open(location).await
    }

    /// Sends a message as the agent that it names as its sender.
    ///
    /// # Errors
    ///
    /// As [`Agent::send`](crate::Agent::send), or it names no sender.
    pub async fn send(&self, mail: impl Into<Mail>) -> Result<Receipt> {
        self.send_as(None, mail.into()).await
    }

    /// A message by its id.
    ///
    /// # Errors
    ///
    /// The bus has no such message, or the store fails.
    pub async fn letter(&self, id: MessageId) -> Result<Letter> {
        let found =
            if id.tag == self.store().tag() { self.store().get(id.seq).await? } else { None };
        found.ok_or_else(|| {
            let hint = format!(
                "this bus's ids begin with `{}`, and a pruned message is gone",
                self.store().tag()
            );
            Error::new(ErrorKind::Unknown, format!("there is no message `{id}`")).with_hint(hint)
        })
    }

    pub(crate) fn store(&self) -> &Store {
        &self.0.store
    }

    pub(crate) fn rules(&self) -> Rules {
        let Options { max_attempts, retry_delay, gap_wait, .. } = self.0.options;
        Rules {
            max_attempts,
            retry_delay: millis(retry_delay),
            gap_wait: millis(gap_wait),
            capacity: self.store().capacity(),
        }
    }

    /// The directory, as far as the store has told of changes.
    pub(crate) async fn directory(&self) -> Result<Arc<Directory>> {
        let known = self.0.directory.lock().clone();
        match known.version < self.store().bell().directory().max(1) {
            true => Box::pin(self.fresh_directory()).await,
            false => Ok(known),
        }
    }

    pub(crate) async fn fresh_directory(&self) -> Result<Arc<Directory>> {
        let stored = self.store().read(DIRECTORY).await?;
        let mut known = self.0.directory.lock();
        if let Some(stored) = stored.filter(|stored| stored.version > known.version) {
            let listing = crate::documents::parsed(DIRECTORY, &stored.text)?;
            *known = Arc::new(Directory::new(stored.version, listing, self.0.options.strict));
        }
        Ok(known.clone())
    }

    pub(crate) async fn send_as(&self, sender: Option<&str>, mail: Mail) -> Result<Receipt> {
        let Mail { source, key, receiver, answered } = mail;
        if key.as_ref().is_some_and(|key| key.is_empty() || key.len() > LONGEST_KEY) {
            return Err(Error::invalid(
                format!("a key is 1 to {LONGEST_KEY} bytes long"),
                "use an id or a hash",
            ));
        }
        let mut directory = self.directory().await?;
        let content = Content::of(source, sender, receiver, &directory)?;
        let mut envelope = match route::envelope(&content, &directory) {
            Ok(envelope) if !route::is_for_unnamed(&content.message) => envelope,
            // The store may not yet have told of an agent, a subscription or an extension.
            _ => {
                directory = Box::pin(self.fresh_directory()).await?;
                route::envelope(&content, &directory)?
            }
        };
        // A reply may have a link of its own, to another message.
        let link = links(&content.message).next();
        envelope.answers = answered
            .filter(|answered| link.is_some_and(|name| answered.is_called(name)))
            .map(|answered| answered.seq());

        let keyed = key.is_some().then(|| Keyed::new(&content, &envelope));
        let is_protocol = system::concerns(&content.message) || session::concerns(&content.message);
        let draft = self.draft(envelope, content, key, &directory);
        let receipt = if is_protocol {
            Box::pin(self.enact(draft)).await?
        } else {
            self.append(draft, route::envelope).await?
        };

        if receipt.is_repeat
            && let Some(keyed) = keyed
        {
            keyed.check_repeats(&Box::pin(self.letter(receipt.id)).await?)?;
        }
        Ok(receipt)
    }

    pub(crate) fn draft(
        &self,
        envelope: Envelope,
        content: Content,
        key: Option<String>,
        directory: &Directory,
    ) -> Draft {
        Draft {
            envelope,
            content,
            key,
            directory: directory.version,
            inbox_limit: self.0.options.inbox_limit,
        }
    }

    /// `reroute` is asked when the directory has changed since the draft was made.
    pub(crate) async fn append(
        &self,
        mut draft: Draft,
        reroute: impl Fn(&Content, &Directory) -> Result<Envelope>,
    ) -> Result<Receipt> {
        loop {
            let (seq, is_repeat) = match self.store().append(draft).await? {
                Appended::New(seq) => (seq, false),
                Appended::Repeat(seq) => (seq, true),
                Appended::Stale(stale) => {
                    let directory = Box::pin(self.fresh_directory()).await?;
                    let mut envelope = reroute(&stale.content, &directory)?;
                    envelope.answers = stale.envelope.answers;
                    draft = Draft { envelope, directory: directory.version, ..*stale };
                    continue;
                }
            };
            return Ok(Receipt { id: self.store().tag().id(seq), is_repeat });
        }
    }

    /// Sends a command of the protocol. Its effects come first, so that its receiver finds them.
    async fn enact(&self, draft: Draft) -> Result<Receipt> {
        let (message, mut effects) = (draft.content.message.clone(), Vec::new());
        let outcome = match self.take_effect(&message, &mut effects).await {
            Ok(()) => self.append(draft, route::envelope).await,
            Err(refusal) => Err(refusal),
        };
        // After a failure of the store, the message may be there.
        if outcome
            .as_ref()
            .map_or_else(|error| error.kind() != ErrorKind::Store, |receipt| receipt.is_repeat)
        {
            for effect in effects {
                self.undo(effect).await;
            }
        }
        let receipt = outcome?;
        // Under a key that is used again, the stored message may be another.
        let message = if receipt.is_repeat {
            self.letter(receipt.id).await?.message().clone()
        } else {
            message
        };
        self.answer_as_system(&message, receipt.id).await?;
        Ok(receipt)
    }

    async fn take_effect(&self, message: &Message, effects: &mut Vec<Undo>) -> Result<()> {
        effects.extend(self.enact_in_directory(message).await?);
        effects.extend(self.enact_in_session(message).await?);
        Ok(())
    }
}

impl fmt::Debug for Bus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Bus").field("options", &self.0.options).finish_non_exhaustive()
    }
}
