//! The tool `read_json`.

use std::io;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use tersely_pack::{minify, text_from_bytes};
use tersely_rewrite::paging::Content;
use tersely_rewrite::{Call, ToolResult};
use tersely_stats::{Entry, Outcome};
use tersely_system::files;

use super::error::FileError;
use super::tools::READ_JSON;
use super::{SERVER_NAME, Server};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadJson {
    path: PathBuf,
}

impl Server {
    pub(super) fn read_json(&self, ReadJson { path }: &ReadJson) -> Result<Vec<String>, FileError> {
        let text = self.read_text(path)?;
        let minified = minify(&text).map_err(|error| FileError::NotJson(path.clone(), error))?;

        // The model has asked for the data, and not for the file's text.
        let call = Call::for_data();
        let rewritten = self.options.rewriter.rewrite(&ToolResult::new(&text, &call), None);
        let outcome = Outcome::of(&rewritten);
        // If the text stays as it is, the outcome records why.
        let whole = rewritten.text.unwrap_or_else(|_| text.clone());

        let mut pager = self.pager.lock();
        if pager.fits(&[&whole]) {
            let page = vec![whole];
            self.record_savings(outcome, vec![text], &page);
            return Ok(page);
        }

        // JSON Lines are paged as the rows of one list.
        let json = if minified.contains('\n') {
            format!("[{}]", minified.trim().replace('\n', ","))
        } else {
            text
        };
        let page = pager.first(READ_JSON, Content::Json(json));
        self.record_savings(Outcome::Paged, Vec::new(), &page);
        Ok(page)
    }

    pub(super) fn record_savings(&self, outcome: Outcome, before: Vec<String>, after: &[String]) {
        let Some(recorder) = &self.recorder else { return };
        recorder.record(Entry {
            server: SERVER_NAME.into(),
            tool: READ_JSON.into(),
            outcome,
            before,
            after: Some(after.into()),
        });
    }

    fn read_text(&self, path: &Path) -> Result<String, FileError> {
        let real_path = self.resolve(path)?;
        let Some(bytes) = files::read(&real_path).map_err(FileError::Unreadable)? else {
            // The file was removed after its path was resolved.
            return Err(FileError::Unresolved(path.into(), io::ErrorKind::NotFound.into()));
        };
        text_from_bytes(bytes).map_err(|error| FileError::NotJson(path.into(), error))
    }

    /// The real path of a file, if it may be read.
    fn resolve(&self, path: &Path) -> Result<PathBuf, FileError> {
        let root = self.options.runner.root();
        let real_path = root
            .join(path)
            .canonicalize()
            .map_err(|error| FileError::Unresolved(path.into(), error))?;

        // A host asks its user before its own tools leave the project, but can't know when ours would.
        let is_allowed = self.options.readable.iter().any(|folder| contains(folder, &real_path))
            || contains(root, &real_path);
        if !is_allowed {
            return Err(FileError::OutsideProject(path.into()));
        }
        if !real_path.is_file() {
            return Err(FileError::NotAFile(path.into()));
        }
        Ok(real_path)
    }
}

/// A folder that can't be resolved contains nothing.
fn contains(folder: &Path, real_path: &Path) -> bool {
    folder.canonicalize().is_ok_and(|real_folder| real_path.starts_with(real_folder))
}
