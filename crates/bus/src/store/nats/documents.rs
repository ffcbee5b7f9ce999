//! Documents and ledgers: the last message of a subject, in a stream of their own.

use std::sync::Arc;

use async_nats::HeaderMap;
use async_nats::header::{NATS_EXPECTED_LAST_SUBJECT_SEQUENCE, NATS_MESSAGE_ID};
use async_nats::jetstream::message::StreamMessage;

use super::Nats;
use crate::directory::DIRECTORY;
use crate::error::Result;
use crate::store::Document;
use crate::util::digest;

fn document(message: &StreamMessage) -> Document {
    Document { text: String::from_utf8_lossy(&message.payload).into(), version: message.sequence }
}

impl Nats {
    pub(in crate::store) async fn read(&self, key: &str) -> Result<Option<Document>> {
        let found = self.state.last_on(&self.subjects.document(key)).await?.as_ref().map(document);
        if let (DIRECTORY, Some(directory)) = (key, &found) {
            self.bell.tell_of_directory(directory.version);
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
        let answer = self.state.link.publish(&self.subjects.document(key), &headers, &text).await?;
        let version = match answer.value.ok().filter(|ack| !ack.duplicate) {
            Some(ack) => Some(ack.sequence),
            None if answer.was_repeated => {
                self.read(key).await?.filter(|own| own.text == text).map(|own| own.version)
            }
            None => None,
        };
        if let (DIRECTORY, Some(version)) = (key, version) {
            self.bell.tell_of_directory(version);
        }
        Ok(version)
    }

    pub(in crate::store) async fn delete(&self, key: &str) -> Result<()> {
        let found = self.read(key).await?;
        match found {
            Some(document) => self.state.remove(document.version).await,
            None => Ok(()),
        }
    }

    pub(in crate::store) async fn list(&self, folder: &str) -> Result<Vec<Document>> {
        let (subjects, mut documents) =
            (self.subjects.document(folder) + ".>", Vec::<Document>::new());
        while let Some(next) =
            self.state.next_on(&subjects, documents.last().map_or(0, |last| last.version)).await?
        {
            documents.push(document(&next));
        }
        Ok(documents)
    }
}
