//! The options of packing, and streams.

use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::json;
use tersely::{Codebook, Level, Packer, StreamDecoder, StreamEncoder, Tokenizer, text_from_bytes};
use tersely_system::files;

use crate::fault::{Fault, Result, options};

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum LevelName {
    Plain,
    #[default]
    Full,
}

impl From<LevelName> for Level {
    fn from(name: LevelName) -> Self {
        match name {
            LevelName::Plain => Self::Plain,
            LevelName::Full => Self::Full,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Packing {
    level: LevelName,
    legend: bool,
    tokenizer: Option<String>,
}

/// A built-in one by its name, or a `tokenizer.json` by its path, which is read once.
pub(crate) fn tokenizer(name: Option<&str>) -> Result<Tokenizer> {
    static LOADED: Mutex<BTreeMap<String, Tokenizer>> = Mutex::new(BTreeMap::new());
    let Some(name) = name else { return Ok(Tokenizer::default()) };
    let unknown = match name.parse() {
        Ok(built_in) => return Ok(built_in),
        Err(unknown) => Fault::from(unknown),
    };
    if let Some(loaded) = LOADED.lock().get(name) {
        return Ok(loaded.clone());
    }
    let bytes = files::read(Path::new(name))
        .map_err(|cause| Fault::option(&cause.to_string()))?
        .ok_or(unknown)?;
    let loaded = Tokenizer::from_json(&text_from_bytes(bytes)?)?;
    Ok(LOADED.lock().entry(name.into()).or_insert(loaded).clone())
}

impl Packing {
    pub(crate) fn packer(&self, codebook: Option<&Codebook>) -> Result<Packer> {
        let packer = Packer::new().level(self.level.into()).legend(self.legend);
        Ok(codebook
            .into_iter()
            .cloned()
            .fold(packer.tokenizer(tokenizer(self.tokenizer.as_deref())?), Packer::codebook))
    }
}

/// Writes the frames of a stream.
pub struct Encoder(Mutex<StreamEncoder>);

/// Reads them.
pub struct Decoder(Mutex<StreamDecoder>);

impl Encoder {
    /// `settings` holds `full_every`, and the options of `packing`.
    pub fn new(settings: &str, codebook: Option<&Codebook>) -> Result<Self> {
        #[derive(Deserialize)]
        struct Settings {
            #[serde(alias = "fullEvery")]
            full_every: u64,
            packing: Packing,
        }
        let Settings { full_every, packing } = options(settings)?;
        Ok(Self(StreamEncoder::new(packing.packer(codebook)?).full_every(full_every).into()))
    }

    /// The frame for a value, which with `is_full` stands alone.
    pub fn encode(&self, json: &str, is_full: bool) -> Result<String> {
        let mut encoder = self.0.lock();
        if is_full {
            encoder.request_full();
        }
        Ok(encoder.encode(json)?)
    }
}

impl Decoder {
    /// One that waits for a full frame.
    pub fn new(codebook: Option<&Codebook>) -> Self {
        Self(
            codebook
                .into_iter()
                .cloned()
                .fold(StreamDecoder::new(), StreamDecoder::codebook)
                .into(),
        )
    }

    /// A frame's `number`, `json`, `full` and `gap`.
    pub fn decode(&self, frame: &str) -> Result<String> {
        let frame = self.0.lock().decode(frame)?;
        let gap = frame.gap.as_ref().map(tersely::Error::message);
        Ok(json!({"number": frame.number, "json": frame.json, "full": frame.is_full, "gap": gap})
            .to_string())
    }
}
