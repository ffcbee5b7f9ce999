//! The options of packing, and streams.

use std::collections::BTreeMap;
use std::path::Path;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::json;
use tersely::{Codebook, Level, Packer, StreamDecoder, StreamEncoder, Tokenizer, text_from_bytes};
use tersely_system::files;

use crate::fault::{Fault, Result};
use crate::json::parse_options;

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

/// A built-in tokenizer by its name, or a `tokenizer.json` by its path, which is read only once.
pub(crate) fn load_tokenizer(name: Option<&str>) -> Result<Tokenizer> {
    static LOADED: Mutex<BTreeMap<String, Tokenizer>> = Mutex::new(BTreeMap::new());

    let Some(name) = name else { return Ok(Tokenizer::default()) };
    let unknown_name = match name.parse() {
        Ok(built_in) => return Ok(built_in),
        Err(error) => Fault::from(error),
    };
    if let Some(loaded) = LOADED.lock().get(name) {
        return Ok(loaded.clone());
    }

    let file = files::read(Path::new(name)).map_err(|error| Fault::option(&error.to_string()))?;
    // With no such file, the name was more likely meant as a built-in one.
    let Some(bytes) = file else { return Err(unknown_name) };
    let loaded = Tokenizer::from_json(&text_from_bytes(bytes)?)?;
    Ok(LOADED.lock().entry(name.into()).or_insert(loaded).clone())
}

impl Packing {
    pub(crate) fn packer(&self, codebook: Option<&Codebook>) -> Result<Packer> {
        let tokenizer = load_tokenizer(self.tokenizer.as_deref())?;
        let mut packer =
            Packer::new().level(self.level.into()).legend(self.legend).tokenizer(tokenizer);
        if let Some(codebook) = codebook {
            packer = packer.codebook(codebook.clone());
        }
        Ok(packer)
    }
}

/// Writes the frames of a stream.
pub struct Encoder(Mutex<StreamEncoder>);

/// Reads the frames of a stream.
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

        let Settings { full_every, packing } = parse_options(settings)?;
        let encoder = StreamEncoder::new(packing.packer(codebook)?).full_every(full_every);
        Ok(Self(Mutex::new(encoder)))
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
    /// A decoder that waits for a full frame.
    pub fn new(codebook: Option<&Codebook>) -> Self {
        let mut decoder = StreamDecoder::new();
        if let Some(codebook) = codebook {
            decoder = decoder.codebook(codebook.clone());
        }
        Self(Mutex::new(decoder))
    }

    /// A frame's `number`, `json`, `full` and `gap`.
    pub fn decode(&self, frame: &str) -> Result<String> {
        let frame = self.0.lock().decode(frame)?;
        let gap = frame.gap.as_ref().map(tersely::Error::message);
        Ok(json!({"number": frame.number, "json": frame.json, "full": frame.is_full, "gap": gap})
            .to_string())
    }
}
