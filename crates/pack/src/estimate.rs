//! A quick guess at what a text costs in tokens, for choosing between forms.
//!
//! It follows how byte-pair tokenizers split text (words, groups of digits, runs of marks) and
//! needs no vocabulary, so most texts are packed without loading one.

/// A number of tokens. Only `+ - * /` touch it, so every platform gets the same result.
pub(crate) type Cost = f64;

pub(crate) fn estimate(text: &str) -> Cost {
    let bytes = text.as_bytes();
    let run =
        |from: usize, is_in: fn(&u8) -> bool| bytes[from..].iter().take_while(|b| is_in(b)).count();
    let (mut at, mut tenths) = (0, 0);
    while let Some(&byte) = bytes.get(at) {
        let (len, cost) = match byte {
            b'a'..=b'z' | b'A'..=b'Z' => {
                let upper = run(at, u8::is_ascii_uppercase);
                let lower = run(at + upper, u8::is_ascii_lowercase);
                (upper + lower, 10 + upper.saturating_sub(1) * 3 + lower.saturating_sub(7) * 2)
            }
            b'0'..=b'9' => {
                let digits = run(at, u8::is_ascii_digit);
                (digits, digits.div_ceil(3) * 10)
            }
            b' ' => {
                let spaces = run(at, |&byte| byte == b' ');
                let stands_alone = bytes.get(at + spaces).is_none_or(u8::is_ascii_digit);
                (spaces, 10 * (usize::from(stands_alone) + (spaces - 1).div_ceil(64)))
            }
            0x80.. => {
                let len = run(at, |byte| !byte.is_ascii());
                (len, 3 + len * 5 / 2)
            }
            _ => {
                let marks = run(at, |&byte| {
                    byte.is_ascii() && byte != b' ' && !byte.is_ascii_alphanumeric()
                });
                let joins_word =
                    marks == 1 && bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase);
                (marks, if joins_word { 4 } else { marks.div_ceil(3) * 10 })
            }
        };
        at += len;
        tenths += cost;
    }
    tenths as Cost / 10.0
}
