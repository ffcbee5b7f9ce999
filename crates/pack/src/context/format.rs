//! What a file was, so that it can be that again.

use super::{csv, yaml};
use crate::encoding::{Encoding, text_from_bytes};
use crate::error::{Error, ErrorKind, Result};
use crate::json::escape::unescape;
use crate::json::minify;
use crate::json::parts::inner;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    /// Also JSON Lines.
    Json,
    Yaml,
    /// With this delimiter.
    Csv(u8),
    Text {
        encoding: Encoding,
        has_bom: bool,
    },
}

const fn text(encoding: Encoding, has_bom: bool) -> Format {
    Format::Text { encoding, has_bom }
}

/// Each format by the words after a file's name.
const FORMATS: [(&str, Format); 14] = [
    ("", Format::Json),
    ("yaml", Format::Yaml),
    ("csv", Format::Csv(b',')),
    ("csv semicolon", Format::Csv(b';')),
    ("csv tab", Format::Csv(b'\t')),
    ("csv bar", Format::Csv(b'|')),
    ("text", text(Encoding::Utf8, false)),
    ("text bom", text(Encoding::Utf8, true)),
    ("text utf-16le", text(Encoding::Utf16Le, false)),
    ("text utf-16be", text(Encoding::Utf16Be, false)),
    ("text utf-16le bom", text(Encoding::Utf16Le, true)),
    ("text utf-16be bom", text(Encoding::Utf16Be, true)),
    ("text utf-32le bom", text(Encoding::Utf32Le, true)),
    ("text utf-32be bom", text(Encoding::Utf32Be, true)),
];

impl Format {
    pub(crate) fn named(words: &str) -> Option<Self> {
        FORMATS.iter().find(|(name, _)| *name == words).map(|&(_, format)| format)
    }

    /// What follows a file's name.
    pub(super) fn suffix(self) -> String {
        match FORMATS.iter().find(|(_, format)| *format == self) {
            Some((words, _)) if !words.is_empty() => format!(" {words}"),
            _ => String::new(),
        }
    }

    /// The file that some minified JSON stands for.
    pub(super) fn restore(self, json: &str) -> Result<Vec<u8>> {
        match self {
            Self::Json => Ok(format!("{json}\n").into()),
            Self::Yaml => Ok(yaml::from_json(json).into()),
            Self::Csv(delimiter) => csv::from_json(json, delimiter).ok_or_else(|| {
                wrong_content("a list of objects with the same keys and no nesting")
            }),
            Self::Text { encoding, has_bom } => match inner(json) {
                // A line break means several values, though they begin and end with a quote.
                Some(text) if !json.contains('\n') => {
                    Ok(encoding.encode_file(&unescape(text), has_bom))
                }
                _ => Err(wrong_content("one string")),
            },
        }
    }
}

fn wrong_content(wanted: &str) -> Error {
    Error::new(ErrorKind::File, format!("expected {wanted} as this file's content"))
        .with_hint("the block has been changed")
}

/// A file's text, and the format that gives its very bytes back.
pub(super) fn decode(bytes: Vec<u8>) -> Result<(String, Format)> {
    let (encoding, mark) = Encoding::of(&bytes);
    Ok((text_from_bytes(bytes)?, text(encoding, mark > 0)))
}

/// The data of a file whose name says that it has some, unless it can only be kept as text.
pub(super) fn data_of(name: &str, text: &str) -> Result<Option<(Format, String)>> {
    if text.trim().is_empty() {
        return Ok(None);
    }

    let extension = name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    Ok(match extension.as_deref() {
        Some("json" | "jsonl" | "ndjson" | "geojson") => Some((Format::Json, minify(text)?.into())),
        Some("yaml" | "yml") => yaml::to_json(text)?.map(|json| (Format::Yaml, json)),
        Some("csv" | "tsv") => {
            csv::to_json(text).map(|(delimiter, json)| (Format::Csv(delimiter), json))
        }
        _ => None,
    })
}
