//! The handle on one side of a session.

use std::time::Duration;

use tersely_message::{Message, Value};

use super::agent::Agent;
use super::bus::Bus;
use crate::receiving::delivery::Delivery;
use crate::sending::Receipt;
use crate::sessions;
use crate::sessions::Terms;
use crate::time::now;
use crate::types::error::{Error, ErrorKind, Result, quoted};
use crate::types::fields::field_text;
use crate::types::letter::Letter;
use crate::types::mail::Mail;

/// One side of a session. The bus refuses a message of it that goes against its [`Terms`].
#[derive(Clone, Debug)]
pub struct Session {
    agent: Agent,
    peer: String,
    id: String,
    terms: Terms,
}

impl Agent {
    /// Sends `HELLO` with these terms, and waits for the peer's, which
    /// [`serve`](crate::Inbox::serve) gives.
    ///
    /// # Errors
    ///
    /// As [`request`](Self::request), or the peer answers otherwise.
    pub async fn open_session(
        &self,
        peer: &str,
        terms: &Terms,
        timeout: Duration,
    ) -> Result<Session> {
        let id = sessions::load(self.core(), &self.name, peer).await?.unused_id();
        let hello = terms.hello().receiver(peer).field("sid", id.as_str()).build()?;
        let reply = self.request(hello, timeout).await?;

        self.session(peer, Some(&id)).await?.ok_or_else(|| {
            let reason = format!("{} answered HELLO with {}", quoted(peer), quoted(&reply.text()));
            Error::new(ErrorKind::Conflict, reason)
        })
    }

    /// An open session with a peer, by its `sid` or as the only one.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn session(&self, peer: &str, id: Option<&str>) -> Result<Option<Session>> {
        let pair = sessions::load(self.core(), &self.name, peer).await?;
        if let Some((id, state)) = pair.open(id, now())
            && state.is_agreed()
            && let Some(terms) = state.terms()
        {
            return Ok(Some(Session { agent: self.clone(), peer: peer.into(), id, terms }));
        }
        Ok(None)
    }
}

impl Delivery {
    /// The session that it belongs to, as that stands now, unless it has ended.
    ///
    /// # Errors
    ///
    /// The store fails.
    pub async fn session(&self) -> Result<Option<Session>> {
        let reader = &self.held.reader;
        let agent = Agent { bus: Bus { core: reader.core.clone() }, name: reader.agent.clone() };
        agent.session(self.letter().sender(), field_text(self.message(), "sid")).await
    }
}

impl Session {
    /// Its `sid`.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// The other agent.
    pub fn peer(&self) -> &str {
        &self.peer
    }

    /// What the two agreed.
    pub fn terms(&self) -> &Terms {
        &self.terms
    }

    /// Addresses a message to the peer, with the session's `sid`.
    fn within(&self, mut message: Message) -> Result<Mail> {
        if field_text(&message, "sid") != Some(&self.id) {
            message = message.into_builder().field("sid", self.id.as_str()).build()?;
        }
        Ok(Mail::new(message).to(self.peer.as_str()))
    }

    /// Sends a command to the peer, with the `sid`.
    ///
    /// # Errors
    ///
    /// As [`Agent::send`]; [`ErrorKind::Conflict`] if the session has ended or doesn't allow it.
    pub async fn send(&self, message: Message) -> Result<Receipt> {
        self.agent.send(self.within(message)?).await
    }

    /// Sends a command as [`send`](Self::send) does, and waits for its reply.
    ///
    /// # Errors
    ///
    /// As that, and as [`Agent::request`].
    pub async fn request(&self, message: Message, timeout: Duration) -> Result<Letter> {
        self.agent.request(self.within(message)?, timeout).await
    }

    /// The context that the two share: an object.
    ///
    /// # Errors
    ///
    /// The session has ended.
    pub async fn context(&self) -> Result<Value> {
        let pair = sessions::load(self.agent.core(), &self.agent.name, &self.peer).await?;
        let Some((_, state)) = pair.open(Some(&self.id), now()) else {
            let reason = format!("the session {} has ended", quoted(&self.id));
            return Err(Error::new(ErrorKind::Conflict, reason));
        };
        Ok(state.context())
    }

    /// Sets a path of the context, such as `deploy.env`, or with an empty path all of it.
    ///
    /// # Errors
    ///
    /// As [`send`](Self::send).
    pub async fn set_context(&self, path: &str, value: impl Into<Value>) -> Result<()> {
        let key = if path.is_empty() { "ctx".into() } else { format!("ctx.{path}") };
        self.send(Message::builder("SYNC").field(key, value).build()?).await.map(drop)
    }

    /// Proposes an extension, and says whether the peer accepts. With a `schema`, that is
    /// registered too.
    ///
    /// # Errors
    ///
    /// As [`request`](Self::request), or the schema is wrong or differs from the one of that name.
    pub async fn propose(
        &mut self,
        extension: &str,
        schema: Option<Value>,
        timeout: Duration,
    ) -> Result<bool> {
        let meta = Message::builder("META").field("ext", extension);
        let proposal = match schema {
            Some(schema) => meta.field("schema", schema).build()?,
            None => meta.field("propose", true).build()?,
        };

        let is_accepted = self.request(proposal, timeout).await?.message().command() == "ACK";
        if is_accepted {
            self.terms.support(extension);
        }
        Ok(is_accepted)
    }

    /// Sends `BYE`, which ends the session for both. The peer's `ACK` comes to the inbox.
    ///
    /// # Errors
    ///
    /// As [`Agent::send`].
    pub async fn close(self) -> Result<()> {
        self.send(Message::builder("BYE").build()?).await.map(drop)
    }
}
