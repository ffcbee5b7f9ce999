//! Makes a stream within the limits that its server and its account set.

use std::time::Duration;

use async_nats::jetstream::ErrorCode;
use serde_json::Value;

use super::link::Stream;
use crate::error::Result;

const MAX_BYTES_REQUIRED: ErrorCode = ErrorCode(10113);
const TOO_LARGE: [ErrorCode; 5] = [
    ErrorCode::ACCOUNT_RESOURCES_EXCEEDED,
    ErrorCode::INSUFFICIENT_RESOURCES,
    ErrorCode::STORAGE_RESOURCES_EXCEEDED,
    // No server of the cluster has the room.
    ErrorCode::CLUSTER_NO_PEERS,
    // It is above the account's limit for one stream.
    ErrorCode(10122),
];

/// The room that is shared out where an account has more, or sets no limit.
const MOST_ROOM: u64 = 2 << 30;
const SMALLEST_STREAM: u64 = 64 << 10;

impl Stream {
    /// Makes the stream unless it is there, so that an operator's changes to it stay. Gives its duplicate window.
    ///
    /// Where the account wants a size, the stream takes one part in `parts` of the account's free room.
    pub(super) async fn ensure(&self, mut config: Value, parts: u64) -> Result<Duration> {
        config["name"] = self.name.clone().into();
        loop {
            let not_found = Some(ErrorCode::STREAM_NOT_FOUND);
            if let Some(info) = self.call::<Value>("STREAM.INFO", Value::Null, not_found).await? {
                let window = info["config"]["duplicate_window"].as_u64().unwrap_or(0);
                return Ok(Duration::from_nanos(window));
            }
            self.create_or_adjust(&mut config, parts).await?;
        }
    }

    /// Tries to make the stream. After a refusal that another setting avoids, it changes the setting.
    async fn create_or_adjust(&self, config: &mut Value, parts: u64) -> Result<()> {
        let size = config["max_bytes"].as_u64();
        let mut expected = vec![ErrorCode::STREAM_NAME_EXIST];
        match size {
            None => expected.push(MAX_BYTES_REQUIRED),
            Some(size) if size > SMALLEST_STREAM => expected.extend(TOO_LARGE),
            Some(_) => {}
        }
        if !config["duplicate_window"].is_null() {
            expected.push(ErrorCode::STREAM_INVALID_CONFIG);
        }

        let api = format!("STREAM.CREATE.{}", self.name);
        let Err(refusal) = self.link.try_call::<Value>(&api, config, &expected).await?.value else {
            return Ok(());
        };
        match (refusal.error_code(), size) {
            (ErrorCode::STREAM_NAME_EXIST, _) => {}
            // The server caps the window, and picks one that it allows.
            (ErrorCode::STREAM_INVALID_CONFIG, _) => config["duplicate_window"] = Value::Null,
            (_, Some(size)) => config["max_bytes"] = (size / 2).into(),
            (_, None) => {
                let replicas = config["num_replicas"].as_u64().unwrap_or(1);
                let share = self.free_room(replicas).await? / parts;
                config["max_bytes"] = share.max(SMALLEST_STREAM).into();
            }
        }
        Ok(())
    }

    async fn free_room(&self, replicas: u64) -> Result<u64> {
        let account: Option<Value> = self.link.call("INFO", &Value::Null, None).await?;
        let account = account.ok_or_else(|| self.link.unreadable(&"no account"))?;
        // An account has limits for each number of replicas, or one limit that every replica counts against.
        let (usage, copies) = match &account["tiers"][format!("R{replicas}")] {
            Value::Null => (&account, replicas),
            tier => (tier, 1),
        };

        let Some(limit) = usage["limits"]["max_storage"].as_u64() else { return Ok(MOST_ROOM) };
        let used = usage["storage"].as_u64().max(usage["reserved_storage"].as_u64()).unwrap_or(0);
        Ok((limit.saturating_sub(used) / copies).min(MOST_ROOM))
    }
}
