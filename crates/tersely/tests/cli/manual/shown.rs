//! Compares the output that a page shows with what its commands printed, word by word.

/// The parts of ids that are random, as the manual spells them: a bus's letters, and the id of a run.
const SHOWN_IDS: [&str; 2] = ["kfx", "t500550536"];

/// What each of [`SHOWN_IDS`] has turned out to be on one page.
#[derive(Default)]
pub(super) struct Ids([Option<String>; 2]);

impl Ids {
    /// A text with the real ids in place of the manual's.
    pub(super) fn put_in(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (shown, real) in SHOWN_IDS.iter().zip(&self.0) {
            if let Some(real) = real {
                text = text.replace(shown, real);
            }
        }
        text
    }

    pub(super) fn matches(&mut self, shown: &str, printed: &str) -> bool {
        let shown: Vec<_> = shown.split_whitespace().collect();
        let printed: Vec<_> = printed.split_whitespace().collect();
        self.words_match(&shown, &printed)
    }

    fn words_match(&mut self, shown: &[&str], printed: &[&str]) -> bool {
        match (shown, printed) {
            (["…", rest @ ..], _) => {
                (0..=printed.len()).any(|skipped| self.words_match(rest, &printed[skipped..]))
            }
            ([word, shown @ ..], [real, printed @ ..]) => {
                self.word_matches(word, real) && self.words_match(shown, printed)
            }
            _ => shown.is_empty() && printed.is_empty(),
        }
    }

    fn word_matches(&mut self, shown: &str, printed: &str) -> bool {
        for (id, real) in SHOWN_IDS.iter().zip(&mut self.0) {
            if real.is_none() && shown.starts_with(id) && shown.len() == printed.len() {
                *real = printed.get(..id.len()).map(String::from);
            }
        }

        match shown.split_once('…') {
            Some((start, end)) => printed.starts_with(start) && printed.ends_with(end),
            None => self.put_in(shown) == printed || (is_age(shown) && is_age(printed)),
        }
    }
}

/// Such as `20s` or `28m`.
fn is_age(word: &str) -> bool {
    word.strip_suffix(['s', 'm']).is_some_and(|number| number.parse::<u32>().is_ok())
}

#[test]
fn only_gaps_ids_and_ages_may_differ() {
    let matches = |shown, printed| Ids::default().matches(shown, printed);
    assert!(matches("kfx1 … [kfx2] for 2m", "abc1 then\n[abc2]  for 0s"));
    assert!(!matches("kfx1 kfx2", "abc1 xyz2"));
    assert!(!matches("saves 33%", "saves 32%"));
    assert!(!matches("… done", "done twice"));
}
