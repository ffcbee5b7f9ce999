//! Calls to JetStream, which are tried again while a cluster chooses a leader.

use std::time::Duration;

use async_nats::jetstream::ErrorCode;
use async_nats::jetstream::message::StreamMessage;
use async_nats::jetstream::publish::PublishAck;
use async_nats::jetstream::response::Response;
use async_nats::jetstream::stream::RawMessage;
use async_nats::{Client, HeaderMap, RequestErrorKind};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::types::error::{Error, ErrorKind, Result};

pub(super) const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(2);
pub(super) const RETRY_TIMEOUT: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(100);

/// The errors that are worth another attempt.
const TRANSIENT: [ErrorCode; 6] = [
    ErrorCode::CLUSTER_NOT_AVAILABLE,
    ErrorCode::CLUSTER_NOT_LEADER,
    ErrorCode::CLUSTER_NO_PEERS,
    ErrorCode::STREAM_OFFLINE,
    // A write with the same id, or to the same subject, is on its way through the cluster.
    ErrorCode(10158),
    ErrorCode(10164),
];

const OUT_OF_ROOM: [ErrorCode; 4] = [
    ErrorCode::ACCOUNT_RESOURCES_EXCEEDED,
    ErrorCode::INSUFFICIENT_RESOURCES,
    ErrorCode::STORAGE_RESOURCES_EXCEEDED,
    ErrorCode::STREAM_STORE_FAILED,
];

#[derive(Clone)]
pub(super) struct Connection {
    pub(super) client: Client,
    pub(super) hosts: String,
}

/// What a request gave.
pub(super) struct Answer<T> {
    /// The value, or one of the errors that the caller expects.
    pub(super) value: std::result::Result<T, async_nats::jetstream::Error>,
    /// Whether an earlier try may have taken effect.
    pub(super) was_repeated: bool,
}

pub(super) struct Stream {
    pub(super) connection: Connection,
    pub(super) name: String,
}

#[derive(Deserialize)]
pub(super) struct StreamState {
    pub(super) first_seq: u64,
    pub(super) last_seq: u64,
}

impl Connection {
    /// Sends a request until it is answered, and not with a transient error.
    async fn request<T: DeserializeOwned>(
        &self,
        subject: &str,
        headers: &HeaderMap,
        payload: &str,
        expected: &[ErrorCode],
    ) -> Result<Answer<T>> {
        let deadline = Instant::now() + RETRY_TIMEOUT;
        let mut was_repeated = false;
        loop {
            let request = self.client.request_with_headers(
                subject.to_owned(),
                headers.clone(),
                payload.to_owned().into(),
            );
            let cause = match tokio::time::timeout(2 * ATTEMPT_TIMEOUT, request).await {
                Ok(Ok(reply)) => match self.parse(&reply.payload)? {
                    Response::Ok(value) => return Ok(Answer { value: Ok(value), was_repeated }),
                    Response::Err { error } if expected.contains(&error.error_code()) => {
                        return Ok(Answer { value: Err(error), was_repeated });
                    }
                    Response::Err { error } if TRANSIENT.contains(&error.error_code()) => {
                        error.to_string()
                    }
                    Response::Err { error } => return Err(self.refusal(&error)),
                },
                Ok(Err(error)) if error.kind() == RequestErrorKind::MaxPayloadExceeded => {
                    return Err(self.too_large());
                }
                Ok(Err(error)) => error.to_string(),
                Err(elapsed) => elapsed.to_string(),
            };
            if Instant::now() >= deadline {
                return Err(self.no_answer(&cause));
            }

            tracing::debug!("NATS gave no answer, or a transient error; trying again");
            was_repeated = true;
            tokio::time::sleep(PAUSE).await;
        }
    }

    pub(super) fn parse<T: DeserializeOwned>(&self, json: &[u8]) -> Result<T> {
        serde_json::from_slice(json).map_err(|error| self.unreadable(&error))
    }

    fn no_answer(&self, cause: &str) -> Error {
        let seconds = RETRY_TIMEOUT.as_secs();
        let reason =
            format!("NATS at {} has not answered for {seconds} seconds: {cause}", self.hosts);
        let hint = "JetStream needs most of its servers up, and permission to use `$JS.API.>` and `tersely.>`";
        Error::store(reason).with_hint(hint)
    }

    /// Calls JetStream's API. Gives `None` for the `expected` error.
    pub(super) async fn call<T: DeserializeOwned>(
        &self,
        api: &str,
        body: &Value,
        expected: Option<ErrorCode>,
    ) -> Result<Option<T>> {
        Ok(self.try_call(api, body, expected.as_slice()).await?.value.ok())
    }

    pub(super) async fn try_call<T: DeserializeOwned>(
        &self,
        api: &str,
        body: &Value,
        expected: &[ErrorCode],
    ) -> Result<Answer<T>> {
        let body = if body.is_null() { String::new() } else { body.to_string() };
        self.request(&format!("$JS.API.{api}"), &HeaderMap::new(), &body, expected).await
    }

    /// The `Nats-Msg-Id` among the headers makes it safe to repeat. The expected error is a wrong
    /// last sequence.
    pub(super) async fn publish(
        &self,
        subject: &str,
        headers: &HeaderMap,
        payload: &str,
    ) -> Result<Answer<PublishAck>> {
        let deadline = Instant::now() + RETRY_TIMEOUT;
        loop {
            let answer: Answer<PublishAck> = self
                .request(subject, headers, payload, &[ErrorCode::STREAM_WRONG_LAST_SEQUENCE])
                .await?;
            // Some servers report a duplicate before the first message has its number.
            let lacks_number = answer.value.as_ref().is_ok_and(|ack| ack.sequence == 0);
            if !lacks_number {
                return Ok(answer);
            }
            if Instant::now() >= deadline {
                return Err(self.unreadable(&"a stored message has no number"));
            }
            tokio::time::sleep(PAUSE).await;
        }
    }

    pub(super) fn refusal(&self, error: &async_nats::jetstream::Error) -> Error {
        if OUT_OF_ROOM.contains(&error.error_code()) {
            let message =
                format!("NATS at {} has no room, so nothing was stored: {error}", self.hosts);
            return Error::new(ErrorKind::Full, message)
                .with_hint("prune old messages, or raise its limits");
        }
        Error::store(format!("NATS at {} refused: {error}", self.hosts))
    }

    fn too_large(&self) -> Error {
        let message = format!(
            "it is larger than the {} bytes that NATS at {} takes",
            self.client.max_payload(),
            self.hosts
        );
        Error::invalid(
            message,
            "send it in parts, with STREAM and CHUNK, or raise the server's `max_payload`",
        )
    }

    pub(super) fn unreadable(&self, cause: &dyn std::fmt::Display) -> Error {
        Error::store(format!("can't read what NATS at {} sent: {cause}", self.hosts))
    }
}

impl Stream {
    pub(super) fn new(connection: &Connection, bus: &str, part: &str) -> Self {
        Self { connection: connection.clone(), name: format!("tersely_{bus}_{part}") }
    }

    pub(super) async fn call<T: DeserializeOwned>(
        &self,
        api: &str,
        body: Value,
        expected: Option<ErrorCode>,
    ) -> Result<Option<T>> {
        self.connection.call(&format!("{api}.{}", self.name), &body, expected).await
    }

    pub(super) async fn state(&self) -> Result<StreamState> {
        #[derive(Deserialize)]
        struct Info {
            state: StreamState,
        }
        let info: Option<Info> = self.call("STREAM.INFO", Value::Null, None).await?;
        info.map(|info| info.state).ok_or_else(|| self.connection.unreadable(&"no state"))
    }

    /// The leader answers this, where a direct get might come from a replica that lags.
    async fn message(&self, query: Value) -> Result<Option<StreamMessage>> {
        #[derive(Deserialize)]
        struct Found {
            message: RawMessage,
        }
        let found: Option<Found> =
            self.call("STREAM.MSG.GET", query, Some(ErrorCode::NO_MESSAGE_FOUND)).await?;
        let Some(Found { message }) = found else { return Ok(None) };
        message.try_into().map(Some).map_err(|error| self.connection.unreadable(&error))
    }

    pub(super) async fn at(&self, seq: u64) -> Result<Option<StreamMessage>> {
        self.message(json!({ "seq": seq })).await
    }

    pub(super) async fn last_on(&self, subject: &str) -> Result<Option<StreamMessage>> {
        self.message(json!({ "last_by_subj": subject })).await
    }

    pub(super) async fn next_on(&self, subject: &str, after: u64) -> Result<Option<StreamMessage>> {
        self.message(json!({ "seq": after + 1, "next_by_subj": subject })).await
    }

    /// How many messages a subject has after a number. Only a consumer can say, so one is made and
    /// removed.
    pub(super) async fn count_on(&self, subject: &str, after: u64) -> Result<usize> {
        #[derive(Deserialize)]
        struct Consumer {
            name: String,
            num_pending: usize,
        }
        let config = json!({
            "deliver_policy": "by_start_sequence",
            "opt_start_seq": after + 1,
            "filter_subject": subject,
            "ack_policy": "explicit",
            "mem_storage": true,
            "num_replicas": 1,
            "inactive_threshold": RETRY_TIMEOUT.as_nanos() as u64,
        });
        let made = self
            .call("CONSUMER.CREATE", json!({ "stream_name": self.name, "config": config }), None)
            .await?;
        let Consumer { name, num_pending } =
            made.ok_or_else(|| self.connection.unreadable(&"no consumer"))?;

        let remove = format!("CONSUMER.DELETE.{}.{name}", self.name);
        self.connection
            .call::<Value>(&remove, &Value::Null, Some(ErrorCode::CONSUMER_NOT_FOUND))
            .await?;
        Ok(num_pending)
    }

    pub(super) async fn remove(&self, seq: u64) -> Result<()> {
        let body = json!({ "seq": seq, "no_erase": true });
        self.call::<Value>("STREAM.MSG.DELETE", body, Some(ErrorCode::STREAM_MESSAGE_DELETE_FAILED))
            .await
            .map(drop)
    }

    pub(super) async fn purge(&self, query: Value) -> Result<()> {
        self.call::<Value>("STREAM.PURGE", query, None).await.map(drop)
    }
}
