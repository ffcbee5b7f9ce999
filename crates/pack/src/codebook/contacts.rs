//! Finds e-mail addresses and phone numbers, which stay out of a codebook as credentials do.

use std::ops::RangeInclusive;

/// How many digits a phone number has, with its country's code at most.
const PHONE_DIGITS: RangeInclusive<usize> = 7..=15;

const PHONE_WORDS: [&str; 7] = ["cell", "cellphone", "fax", "mobile", "msisdn", "tel", "whatsapp"];

/// Whether a text has an e-mail address or a phone number in it.
pub(super) fn holds_contact(text: &str) -> bool {
    holds_address(text) || holds_phone_number(text)
}

/// Whether a value has the digits of a phone number, and a word of its key says that it is one.
pub(super) fn is_named_phone_number<'k>(
    mut key: impl Iterator<Item = &'k str>,
    value: &str,
) -> bool {
    value.bytes().filter(u8::is_ascii_digit).count() >= *PHONE_DIGITS.start()
        && key.any(is_phone_word)
}

fn is_phone_word(word: &str) -> bool {
    let lower = word.to_ascii_lowercase();
    lower.contains("phone") || PHONE_WORDS.contains(&lower.as_str())
}

fn holds_address(text: &str) -> bool {
    // A URL has the sign as `%40`, and JSON may escape it.
    for sign in ["@", "%40", "\\u0040"] {
        let mut parts = text.split(sign);
        let mut before = parts.next().unwrap_or(text);
        for after in parts {
            let has_name = before.ends_with(|c: char| c.is_alphanumeric() || "_-+]".contains(c));
            if has_name && begins_with_domain(after) {
                return true;
            }
            before = after;
        }
    }
    false
}

/// `react@18.2.0` has a version there, which doesn't end in letters.
fn begins_with_domain(text: &str) -> bool {
    let end = text.find(|c: char| !c.is_alphanumeric() && !"-.".contains(c)).unwrap_or(text.len());
    let Some((_, top)) = text[..end].trim_end_matches('.').rsplit_once('.') else { return false };
    top.len() >= 2 && top.chars().all(char::is_alphabetic)
}

fn holds_phone_number(text: &str) -> bool {
    let mut runs = text.split(|c: char| !c.is_ascii_digit() && !"+-.() ".contains(c));
    runs.any(|run| is_international(run) || is_national(run))
}

/// `+44 20 7946 0958`. The offset of a time has too few digits, and a signed fraction has one dot.
fn is_international(run: &str) -> bool {
    run.split('+').skip(1).any(|number| {
        let digits = number.bytes().filter(u8::is_ascii_digit).count();
        let is_fraction = number.trim_end_matches(['.', ' ']).matches('.').count() == 1;
        digits > *PHONE_DIGITS.start() && !is_fraction && !number.starts_with([' ', '0'])
    })
}

/// `(415) 555-0132`, or groups that begin with a trunk zero, as in `020 7946 0958`.
fn is_national(run: &str) -> bool {
    let groups: Vec<_> =
        run.split(|c: char| !c.is_ascii_digit()).filter(|group| !group.is_empty()).collect();
    let lengths: Vec<_> = groups.iter().map(|group| group.len()).collect();
    let is_trunk_call = groups.len() > 1
        && groups[0].starts_with('0')
        && lengths.iter().all(|&length| length > 1)
        && (10..=12).contains(&lengths.iter().sum::<usize>());
    is_trunk_call || lengths.windows(3).any(|three| three == [3, 3, 4])
}
