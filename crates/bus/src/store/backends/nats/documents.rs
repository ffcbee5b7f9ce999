//! Documents and delivery states: the last message of a subject, in a stream of their own.

use std::sync::Arc;

use async_nats::HeaderMap;
use async_nats::header::{NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, NATS_MESSAGE_ID};
use async_nats::jetstream::message::StreamMessage;
use tersely_system::hash::digest;

use super::Nats;
use crate::store::Document;
use crate::types::directory::DIRECTORY;
use crate::types::error::Result;

fn document(message: &StreamMessage) -> Document {
    Document { text: String::from_utf8_lossy(&message.payload).into(), version: message.sequence }
}

impl Nats {
    pub(in crate::store) async fn read(&self, key: &str) -> Result<Option<Document>> {
        let found = self.state.last_on(&self.subjects.document(key)).await?.as_ref().map(document);
        if key == DIRECTORY
            && let Some(directory) = &found
        {
            self.bell.announce_directory(directory.version);
        }
        Ok(found)
    }

    pub(in crate::store) async fn write(
        &self,
        key: &str,
        text: Arc<str>,
        expected: u64,
    ) -> Result<Option<u64>> {
        let mut headers = HeaderMap::new();
        headers.insert(NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, expected.to_string());
        // A 2.9 cluster checks a last sequence before it orders the writes, so two could pass. It
        // drops duplicates after, so naming the write by the version that it follows lets one win.
        if expected > 0 {
            headers.insert(NATS_MESSAGE_ID, format!("{}-{expected}", digest([key])));
        }

        let answer =
            self.state.connection.publish(&self.subjects.document(key), &headers, &text).await?;
        let version = match answer.value {
            Ok(ack) if !ack.duplicate => Some(ack.sequence),
            // The write that won may be an earlier attempt of this one, whose answer was lost.
            _ if answer.was_repeated => self
                .read(key)
                .await?
                .filter(|stored| stored.text == text)
                .map(|stored| stored.version),
            _ => None,
        };

        if key == DIRECTORY
            && let Some(version) = version
        {
            self.bell.announce_directory(version);
        }
        Ok(version)
    }

    pub(in crate::store) async fn delete(&self, key: &str) -> Result<()> {
        match self.read(key).await? {
            Some(document) => self.state.remove(document.version).await,
            None => Ok(()),
        }
    }

    pub(in crate::store) async fn list(&self, folder: &str) -> Result<Vec<Document>> {
        let subjects = format!("{}.>", self.subjects.document(folder));
        let mut documents = Vec::new();
        let mut after = 0;
        while let Some(message) = self.state.next_on(&subjects, after).await? {
            after = message.sequence;
            documents.push(document(&message));
        }
        Ok(documents)
    }
}
