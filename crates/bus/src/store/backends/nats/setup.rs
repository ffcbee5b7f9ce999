//! Makes a stream within the limits that its server and its account set.

use std::time::Duration;

use async_nats::jetstream::ErrorCode;
use serde_json::Value;

use super::connection::Stream;
use crate::types::error::Result;

const MAX_BYTES_REQUIRED: ErrorCode = ErrorCode(10113);
const ABOVE_STREAM_LIMIT: ErrorCode = ErrorCode(10122);
const NO_ROOM: [ErrorCode; 4] = [
    ErrorCode::ACCOUNT_RESOURCES_EXCEEDED,
    ErrorCode::INSUFFICIENT_RESOURCES,
    ErrorCode::STORAGE_RESOURCES_EXCEEDED,
    // No server of the cluster has the room.
    ErrorCode::CLUSTER_NO_PEERS,
];

/// The room that is shared out where an account has more, or sets no limit.
const MAX_ROOM: u64 = 2 << 30;
const MIN_STREAM_BYTES: u64 = 64 << 10;

impl Stream {
    /// Makes the stream unless it is there, so that an operator's changes to it stay. Gives its
    /// duplicate window.
    ///
    /// Where the account wants a size, the stream takes one part in `parts` of the account's free
    /// room.
    pub(super) async fn ensure(&self, mut config: Value, parts: u64) -> Result<Duration> {
        config["name"] = self.name.clone().into();
        let mut lacked_room = false;
        loop {
            let not_found = Some(ErrorCode::STREAM_NOT_FOUND);
            if let Some(info) = self.call::<Value>("STREAM.INFO", Value::Null, not_found).await? {
                let window = info["config"]["duplicate_window"].as_u64().unwrap_or(0);
                return Ok(Duration::from_nanos(window));
            }

            match self.create_or_adjust(&mut config, parts).await? {
                Some(refusal) => lacked_room |= NO_ROOM.contains(&refusal),
                None if lacked_room => self.leave_room(&mut config, parts).await?,
                None => {}
            }
        }
    }

    /// A server doesn't tell its free room, so halving has found a size that takes most of it.
    /// Other streams need some.
    async fn leave_room(&self, config: &mut Value, parts: u64) -> Result<()> {
        let size = config["max_bytes"].as_u64().expect("only a size can lack room");
        config["max_bytes"] = (size / parts).max(MIN_STREAM_BYTES).into();
        self.call::<Value>("STREAM.UPDATE", config.clone(), None).await?;
        Ok(())
    }

    /// Tries to make the stream. After a refusal that another setting avoids, it changes the
    /// setting and gives the refusal.
    async fn create_or_adjust(&self, config: &mut Value, parts: u64) -> Result<Option<ErrorCode>> {
        let size = config["max_bytes"].as_u64();
        let mut expected = vec![ErrorCode::STREAM_NAME_EXIST];
        match size {
            None => expected.push(MAX_BYTES_REQUIRED),
            Some(size) if size > MIN_STREAM_BYTES => {
                expected.extend(NO_ROOM);
                expected.push(ABOVE_STREAM_LIMIT);
            }
            Some(_) => {}
        }
        if !config["duplicate_window"].is_null() {
            expected.push(ErrorCode::STREAM_INVALID_CONFIG);
        }

        let api = format!("STREAM.CREATE.{}", self.name);
        let Err(refusal) = self.connection.try_call::<Value>(&api, config, &expected).await?.value
        else {
            return Ok(None);
        };
        match (refusal.error_code(), size) {
            (ErrorCode::STREAM_NAME_EXIST, _) => {}
            // The server caps the window, and picks one that it allows.
            (ErrorCode::STREAM_INVALID_CONFIG, _) => config["duplicate_window"] = Value::Null,
            (_, Some(size)) => config["max_bytes"] = (size / 2).into(),
            (_, None) => {
                let replicas = config["num_replicas"].as_u64().unwrap_or(1);
                let share = self.free_room(replicas).await? / parts;
                config["max_bytes"] = share.max(MIN_STREAM_BYTES).into();
            }
        }
        Ok(Some(refusal.error_code()))
    }

    async fn free_room(&self, replicas: u64) -> Result<u64> {
        let account: Option<Value> = self.connection.call("INFO", &Value::Null, None).await?;
        let account = account.ok_or_else(|| self.connection.unreadable(&"no account"))?;
        // An account has limits for each number of replicas, or one limit that every replica counts
        // against.
        let (usage, copies) = match &account["tiers"][format!("R{replicas}")] {
            Value::Null => (&account, replicas),
            tier => (tier, 1),
        };

        let Some(limit) = usage["limits"]["max_storage"].as_u64() else { return Ok(MAX_ROOM) };
        let used = usage["storage"].as_u64().max(usage["reserved_storage"].as_u64()).unwrap_or(0);
        Ok((limit.saturating_sub(used) / copies).min(MAX_ROOM))
    }
}
