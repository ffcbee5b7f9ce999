//! What a file was, so that it can be that again.

use super::{table, yaml};
use crate::encoding::text_from_bytes;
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
    Text(Encoding),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Encoding {
    /// Bytes a code unit.
    width: usize,
    is_big_endian: bool,
    has_mark: bool,
}

const fn text(width: usize, is_big_endian: bool, has_mark: bool) -> Format {
    Format::Text(Encoding { width, is_big_endian, has_mark })
}

/// Each format by the words after a file's name.
const FORMATS: [(&str, Format); 14] = [
    ("", Format::Json),
    ("yaml", Format::Yaml),
    ("csv", Format::Csv(b',')),
    ("csv semicolon", Format::Csv(b';')),
    ("csv tab", Format::Csv(b'\t')),
    ("csv bar", Format::Csv(b'|')),
    ("text", text(1, false, false)),
    ("text bom", text(1, false, true)),
    ("text utf-16le", text(2, false, false)),
    ("text utf-16be", text(2, true, false)),
    ("text utf-16le bom", text(2, false, true)),
    ("text utf-16be bom", text(2, true, true)),
    ("text utf-32le bom", text(4, false, true)),
    ("text utf-32be bom", text(4, true, true)),
];

impl Format {
    pub(crate) fn named(words: &str) -> Option<Self> {
        FORMATS.iter().find(|format| format.0 == words).map(|format| format.1)
    }

    /// What follows a file's name.
    pub(super) fn suffix(self) -> String {
        let words = FORMATS.iter().find(|format| format.1 == self).map_or("", |format| format.0);
        if words.is_empty() { String::new() } else { format!(" {words}") }
    }

    /// The file that some minified JSON stands for.
    pub(super) fn restore(self, json: &str) -> Result<Vec<u8>> {
        let (bytes, wanted) = match self {
            Self::Json => (Some([json, "\n"].concat().into()), ""),
            Self::Yaml => (Some(yaml::from_json(json).into()), ""),
            Self::Csv(delimiter) => (
                table::from_json(json, delimiter),
                "a list of objects with the same keys and no nesting",
            ),
            Self::Text(encoding) => (
                inner(json)
                    .filter(|_| !json.contains('\n'))
                    .map(|text| encoding.encode(&unescape(text))),
                "one string",
            ),
        };
        bytes.ok_or_else(|| {
            Error::new(ErrorKind::File, format!("expected {wanted} as this file's content"))
                .with_hint("the block has been changed")
        })
    }
}

impl Encoding {
    fn encode(self, text: &str) -> Vec<u8> {
        let chars = self.has_mark.then_some('\u{feff}').into_iter().chain(text.chars());
        match (self.width, self.is_big_endian) {
            (1, _) => chars.collect::<String>().into(),
            (2, true) => {
                chars.collect::<String>().encode_utf16().flat_map(u16::to_be_bytes).collect()
            }
            (2, false) => {
                chars.collect::<String>().encode_utf16().flat_map(u16::to_le_bytes).collect()
            }
            (_, true) => chars.flat_map(|c| u32::from(c).to_be_bytes()).collect(),
            (_, false) => chars.flat_map(|c| u32::from(c).to_le_bytes()).collect(),
        }
    }
}

/// A file's text, and the format that gives its very bytes back.
pub(super) fn decode(bytes: Vec<u8>) -> Result<(String, Format)> {
    let text = text_from_bytes(bytes.clone())?;
    let is_own = |format: &Format| matches!(format, Format::Text(encoding) if encoding.encode(&text) == bytes);
    let format = FORMATS.iter().map(|format| format.1).find(is_own);
    Ok((
        text,
        format.ok_or_else(|| {
            Error::new(ErrorKind::Encoding, "the file's encoding is not known")
                .with_hint("save it as UTF-8")
        })?,
    ))
}

/// The data of a file whose name says that it has some, unless it can only be kept as text.
pub(super) fn data_of(name: &str, text: &str) -> Result<Option<(Format, String)>> {
    let extension = name.rsplit_once('.').map(|(_, extension)| extension.to_ascii_lowercase());
    Ok(match extension.as_deref() {
        _ if text.trim().is_empty() => None,
        Some("json" | "jsonl" | "ndjson" | "geojson") => Some((Format::Json, minify(text)?.into())),
        Some("yaml" | "yml") => yaml::to_json(text)?.map(|json| (Format::Yaml, json)),
        Some("csv" | "tsv") => {
            table::to_json(text).map(|(delimiter, json)| (Format::Csv(delimiter), json))
        }
        _ => None,
    })
}
