//! Guesses at the tokens of text, for choosing between forms without a tokenizer.

use tersely_pack::internal::estimate;

/// About how many tokens a text has.
pub(crate) fn cost(text: &str) -> f64 {
    // The estimate is made for JSON, which has no padding and few lines.
    let bytes = text.as_bytes();
    let triples = bytes.iter().zip(bytes.iter().skip(1)).zip(bytes.iter().skip(2));

    // Counts the ends of runs of spaces. `&` in place of `&&` keeps the loop free of branches.
    let paddings =
        triples.filter(|&((&a, &b), &c)| (a == b' ') & (b == b' ') & (c != b' ')).count();
    estimate(text) + 0.9 * paddings as f64
}

/// A text has at least this many tokens, in a vocabulary that first splits text into words and numbers.
///
/// It counts each run of ASCII letters and each three digits, but none beside a byte that could join it to another.
pub(crate) fn fewest_tokens(text: &str) -> usize {
    let mut count = 0;
    let mut previous = b' ';
    let mut digits = 0;

    for byte in text.bytes() {
        // `&` and `|` in place of `&&` and `||` keep these tests free of branches.
        let may_join = previous.is_ascii_alphabetic() | (previous == b'\'') | (previous >= 0x80);
        count += usize::from(byte.is_ascii_alphabetic() & !may_join);

        if byte.is_ascii_digit() {
            count += usize::from((digits % 3 == 0) & (previous < 0x80));
            // No token has both a digit and a space before it.
            count += usize::from(previous == b' ');
            digits += 1;
        } else {
            digits = 0;
        }
        previous = byte;
    }
    // The first byte had no space before it.
    count.saturating_sub(1)
}

/// Whether rewritten lines have fewer tokens than the original, without a count.
///
/// They hold no more of the text than it does, so whatever long words and marks cost beyond
/// `fewest_tokens`, they cost the original too. What is added is allowed for at its worst.
pub(crate) fn is_clear_saving(rewritten: &str, original: &str) -> bool {
    const MARK: usize = 40;
    const DIRECTIVE: usize = 12;
    const NAME: usize = 5;

    // A line that has lost its start to a heading may be split anew, which may cost a token.
    let has_heading = occurrences(rewritten, "…\n") > 0;
    let cuts = if has_heading { occurrences(rewritten, "\n") } else { 0 };

    let added =
        MARK + DIRECTIVE * occurrences(rewritten, "» ") + NAME * occurrences(rewritten, "$") + cuts;
    fewest_tokens(rewritten) + added < fewest_tokens(original)
}

fn occurrences(text: &str, part: &str) -> usize {
    memchr::memmem::find_iter(text.as_bytes(), part.as_bytes()).count()
}
