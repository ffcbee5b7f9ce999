//! What tokens cost: the table of the crate `genai-prices`, and the user's overrides.

use std::collections::{BTreeMap, HashMap};
use std::time::SystemTime;

use genai_prices::{Calculator, PriceRequest, UsageKey};
use parking_lot::Mutex;
use serde::Deserialize;
use tersely_rewrite::covers;

use crate::usage::Tokens;

const MAX_CACHED_RATES: usize = 4096;
const BEDROCK_URL: &str = "https://bedrock-runtime.us-east-1.amazonaws.com";

/// The prices of all models.
#[derive(Debug, Default)]
pub struct Prices {
    /// By a model's name, in which `*` is any text.
    overrides: BTreeMap<String, Override>,
    /// A search of the table takes many comparisons, and few lookups differ.
    cached: Mutex<HashMap<Lookup, Option<Rates>>>,
}

/// What a price depends on.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Lookup {
    model: String,
    server: String,
    day: String,
    size: i64,
}

/// A model's prices in `tersely.toml`. Those that it leaves out are the table's.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Override {
    input: Option<Price>,
    output: Option<Price>,
    cache_read: Option<Price>,
    cache_write: Option<Price>,
    cache_write_1h: Option<Price>,
}

/// Dollars for a token. It is written as dollars for a million.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
struct Price(f64);

impl TryFrom<f64> for Price {
    type Error = &'static str;

    fn try_from(per_million: f64) -> Result<Self, Self::Error> {
        if !(0.0..=1e9).contains(&per_million) {
            return Err("a price is dollars for a million tokens, from 0 to 1000000000");
        }
        Ok(Self(per_million / 1e6))
    }
}

/// Dollars for one token of each class.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rates {
    fresh: f64,
    written: f64,
    written_1h: f64,
    cached: f64,
    output: f64,
}

impl Rates {
    /// Providers that don't charge for writing to their cache report such tokens as plain input.
    pub(crate) fn charges_for_writes(&self) -> bool {
        self.written > self.fresh * 1.001
    }

    pub(crate) fn cost(&self, tokens: Tokens) -> f64 {
        self.fresh * tokens.fresh as f64
            + self.written * tokens.written as f64
            + self.written_1h * tokens.written_1h as f64
            + self.cached * tokens.cached as f64
            + self.output * tokens.output as f64
    }
}

impl Prices {
    /// The table, with these overrides by model.
    pub fn new(overrides: BTreeMap<String, Override>) -> Self {
        Self { overrides, cached: Mutex::default() }
    }

    /// Whether a model has a price today.
    pub fn knows(&self, model: &str) -> bool {
        self.rates(model, "", "", 0).is_some()
    }

    /// A model's rates for requests with `size` tokens of input. `server` and `day` may be empty.
    pub(crate) fn rates(&self, model: &str, server: &str, day: &str, size: i64) -> Option<Rates> {
        let lookup = Lookup { model: model.into(), server: server.into(), day: day.into(), size };
        if let Some(rates) = self.cached.lock().get(&lookup) {
            return *rates;
        }

        let listed = listed_rates(&lookup);
        let rates = match self.override_for(model) {
            Some(own) => own.over(listed),
            None => listed,
        };

        let mut cached = self.cached.lock();
        if cached.len() >= MAX_CACHED_RATES {
            cached.clear();
        }
        cached.insert(lookup, rates);
        rates
    }

    /// The model's own name wins, and then the longest pattern.
    fn override_for(&self, model: &str) -> Option<&Override> {
        if let Some(own) = self.overrides.get(model) {
            return Some(own);
        }
        let matches = self.overrides.iter().filter(|(pattern, _)| covers(pattern, model));
        matches.max_by_key(|(pattern, _)| pattern.len()).map(|(_, own)| own)
    }
}

impl Override {
    /// For a model that the table lacks: all input costs the same.
    fn without_cache(&self) -> Option<Rates> {
        let fresh = self.input?.0;
        Some(Rates {
            fresh,
            written: fresh,
            written_1h: fresh,
            cached: fresh,
            output: self.output?.0,
        })
    }

    /// None if neither this nor the table prices both input and output.
    fn over(&self, listed: Option<Rates>) -> Option<Rates> {
        let base = listed.or_else(|| self.without_cache())?;
        Some(Rates {
            fresh: self.input.map_or(base.fresh, |price| price.0),
            written: self.cache_write.map_or(base.written, |price| price.0),
            written_1h: self
                .cache_write_1h
                .or(self.cache_write)
                .map_or(base.written_1h, |price| price.0),
            cached: self.cache_read.map_or(base.cached, |price| price.0),
            output: self.output.map_or(base.output, |price| price.0),
        })
    }
}

/// The rates of the provider that `server` belongs to, or else those of the model's maker.
fn listed_rates(lookup: &Lookup) -> Option<Rates> {
    let url = format!("https://{}", lookup.server);
    // Routers put a provider before the name, as in `anthropic/claude-sonnet-4-6`.
    let own_name = lookup.model.rsplit('/').next()?;

    let mut query = Query {
        model: &lookup.model,
        url: Some(&url),
        time: noon_of(&lookup.day),
        size: lookup.size.max(1),
    };
    if let Some(rates) = query.rates() {
        return Some(rates);
    }
    query.model = own_name;
    // Only Bedrock has names like `us.anthropic.claude-sonnet-4-6`.
    query.url = if own_name.contains("anthropic.") { Some(BEDROCK_URL) } else { None };
    query.rates()
}

/// What is undated is priced as of now.
fn noon_of(day: &str) -> SystemTime {
    let noon = format!("{day}T12:00:00Z").parse::<jiff::Timestamp>();
    noon.and_then(SystemTime::try_from).unwrap_or_else(|_| SystemTime::now())
}

/// The table only prices whole requests, so each rate is found from requests that differ in one class.
struct Query<'q> {
    model: &'q str,
    url: Option<&'q str>,
    time: SystemTime,
    size: i64,
}

impl Query<'_> {
    fn rates(&self) -> Option<Rates> {
        // A fee for each request is in every price, so it is taken out.
        let fee = self.price_of(&[])?;
        let rate_of =
            |classes: &[UsageKey]| Some((self.price_of(classes)? - fee) / self.size as f64);

        let fresh = rate_of(&[UsageKey::INPUT_TOKENS])?;
        Some(Rates {
            fresh,
            written: rate_of(&[UsageKey::INPUT_TOKENS, UsageKey::CACHE_WRITE_TOKENS])?,
            written_1h: rate_of(&[
                UsageKey::INPUT_TOKENS,
                UsageKey::CACHE_WRITE_TOKENS,
                UsageKey::CACHE_WRITE_1H_TOKENS,
            ])?,
            cached: rate_of(&[UsageKey::INPUT_TOKENS, UsageKey::CACHE_READ_TOKENS])?,
            output: rate_of(&[UsageKey::INPUT_TOKENS, UsageKey::OUTPUT_TOKENS])? - fresh,
        })
    }

    /// The price of a request with `size` tokens under each of these keys.
    fn price_of(&self, classes: &[UsageKey]) -> Option<f64> {
        let usage: genai_prices::Usage =
            classes.iter().map(|key| (key.clone(), self.size as f64)).collect();
        let mut request = PriceRequest::new(self.model, &usage).with_timestamp(self.time);
        request.provider_api_url = self.url;

        // The one error that such a request can have is an unknown model or provider.
        Some(Calculator::bundled().calculate(&request).ok()?.total_price)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn per_million(prices: &Prices, model: &str, server: &str, size: i64) -> Option<[f64; 5]> {
        let Rates { fresh, written, written_1h, cached, output } =
            prices.rates(model, server, "2026-06-01", size)?;
        Some([fresh, written, written_1h, cached, output].map(|rate| (rate * 1e10).round() / 1e4))
    }

    #[test]
    fn a_price_follows_the_model_the_provider_and_the_size_of_the_request() {
        let prices = Prices::default();
        let sonnet = "claude-sonnet-4-5-20250929";
        assert_eq!(per_million(&prices, sonnet, "", 200_000), Some([3.0, 3.75, 6.0, 0.3, 15.0]));
        assert_eq!(per_million(&prices, sonnet, "", 208_000), Some([6.0, 7.5, 12.0, 0.6, 22.5]));
        assert_eq!(
            per_million(&prices, "openai/gpt-5.4", "llm.example", 0),
            Some([2.5, 2.5, 2.5, 0.25, 15.0])
        );

        let on_bedrock = "us.anthropic.claude-sonnet-4-5-20250929-v1:0";
        let bedrock = "bedrock-runtime.us-east-1.amazonaws.com";
        assert_eq!(
            per_million(&prices, on_bedrock, bedrock, 0),
            Some([3.3, 4.125, 6.6, 0.33, 16.5])
        );
        assert_eq!(
            per_million(&prices, on_bedrock, "", 0),
            per_million(&prices, on_bedrock, bedrock, 0)
        );
        assert_eq!(per_million(&prices, "our-own", "", 0), None);
    }

    #[test]
    fn an_override_replaces_only_the_prices_that_it_names() {
        let json = r#"{"gpt-*": {"output": 1}, "gpt-5.4*": {"output": 2}, "ours": {"input": 1, "output": 4}, "half": {"input": 1}}"#;
        let prices = Prices::new(serde_json::from_str(json).unwrap());

        assert_eq!(per_million(&prices, "gpt-5.4", "", 0), Some([2.5, 2.5, 2.5, 0.25, 2.0]));
        assert_eq!(per_million(&prices, "ours", "", 0), Some([1.0, 1.0, 1.0, 1.0, 4.0]));
        assert_eq!(per_million(&prices, "half", "", 0), None);
        assert!(serde_json::from_str::<Override>(r#"{"input": -1}"#).is_err());
    }
}
