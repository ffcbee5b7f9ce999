//! The findings in sentences, as the terminal and the page both give them.

use super::findings::Findings;
use crate::figures::{dollars, grouped, percent, share};

/// A smaller share of the bill doesn't repay another part in the path of each request.
const WORTHWHILE_SHARE: f64 = 0.03;

impl Findings {
    /// What was read, as in `12 requests in 2 conversations, from 1 file`.
    pub fn extent(&self) -> String {
        format!(
            "{} in {}, from {}",
            counted(self.total.spending.requests, "request"),
            counted(self.total.conversations, "conversation"),
            counted(self.total.files, "file"),
        )
    }

    /// The answer to "what would this save me?".
    pub fn verdict(&self) -> String {
        let all = &self.total.spending;
        let saved = self.saved_share();
        let mut verdict = if all.saved_share().is_some() {
            format!(
                "Tersely would have saved {} of {}: {} of the bill.",
                dollars(all.saved_cost),
                dollars(all.cost),
                percent(saved)
            )
        } else {
            format!(
                "Tersely would have saved {} of {} input tokens: {}.",
                grouped(all.saved_tokens),
                grouped(all.all_input()),
                percent(saved)
            )
        };

        if !self.is_worthwhile() {
            verdict += " That is too small to bother with.";
        }
        verdict
    }

    /// Whether the saving is large enough to recommend Tersely.
    pub fn is_worthwhile(&self) -> bool {
        self.saved_share().is_some_and(|share| share >= WORTHWHILE_SHARE)
    }

    /// Of the bill, or with no price of the input.
    fn saved_share(&self) -> Option<f64> {
        let all = &self.total.spending;
        all.saved_share().or_else(|| share(all.saved_tokens as f64, all.all_input() as f64))
    }

    /// What is estimated, and what is left out.
    pub fn notes(&self) -> Vec<String> {
        let total = &self.total;
        let mut notes = vec![self.note_on_usage()];
        notes.push(format!(
            "The saving is an estimate. Results are counted with {}, as Claude's and Gemini's tokenizers are not public. \
             A result that is sent again counts at the cached price, and the model is assumed to act the same.",
            self.tokenizer
        ));

        if let Some(model) = &self.priced_as {
            notes.push(format!("All requests have the prices of {model}."));
        } else if total.spending.cost.is_some() {
            notes.push("Money is at the API's prices. With a subscription, the saving counts toward its limits instead.".into());
        }

        let unpriced = self.models.iter().filter(|model| model.row.cost.is_none());
        let unpriced: Vec<_> = unpriced.map(|model| model.name.as_str()).collect();
        if !unpriced.is_empty() {
            notes.push(format!(
                "No price is known for {}, so the money leaves that out. Give --model, or [prices] in tersely.toml.",
                unpriced.join(", ")
            ));
        }

        if total.damaged_lines > 0 || total.skipped_files > 0 {
            let lines = counted(total.damaged_lines, "damaged line");
            notes.push(format!("Skipped: {lines} and {}.", counted(total.skipped_files, "file")));
        }
        notes
    }

    fn note_on_usage(&self) -> String {
        let all = &self.total.spending;
        if all.estimated_requests == 0 {
            return "The bill is from the usage that providers reported.".into();
        }
        format!(
            "The bill is estimated for {} of {}, which have no recorded usage. The estimate assumes a prompt cache \
             that always hits, and lacks what the files lack, such as hidden reasoning or a system prompt.",
            grouped(all.estimated_requests),
            counted(all.requests, "request"),
        )
    }
}

fn counted(count: i64, noun: &str) -> String {
    let ending = if count == 1 { "" } else { "s" };
    format!("{} {noun}{ending}", grouped(count))
}
