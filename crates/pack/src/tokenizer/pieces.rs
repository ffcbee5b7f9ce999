//! Splits text into the pieces that no token crosses: words, groups of digits, marks and white space.
//!
//! Each tokenizer states this as a regular expression, which would take longer to compile than a
//! short text takes to count.

use unicode_general_category::{GeneralCategory, get_general_category};

/// The classes of characters, as bits.
const UPPER: u8 = 1;
const LOWER: u8 = 2;
/// A letter of a script without case.
const CASELESS: u8 = 4;
const ACCENT: u8 = 8;
const DIGIT: u8 = 16;
const LINE_BREAK: u8 = 32;
const BLANK: u8 = 64;
const MARK: u8 = 128;

const LETTER: u8 = UPPER | LOWER | CASELESS;

static ASCII_CLASSES: [u8; 128] = {
    let mut classes = [MARK; 128];
    let mut index = 0;
    while index < 128 {
        classes[index] = match index as u8 {
            b'A'..=b'Z' => UPPER,
            b'a'..=b'z' => LOWER,
            b'0'..=b'9' => DIGIT,
            b'\n' | b'\r' => LINE_BREAK,
            b' ' | b'\t' | 0x0B | 0x0C => BLANK,
            _ => MARK,
        };
        index += 1;
    }
    classes
};

/// What the tokenizers' expressions differ in.
#[derive(Clone, Copy)]
pub(super) struct Splitter {
    /// Whether a capital after small letters begins a new word. Accents are then part of words.
    splits_at_capitals: bool,
    /// Whether `'s` and the like are known: as the end of a word if `splits_at_capitals`, and else as a piece.
    has_contractions: bool,
    max_digits: usize,
    /// What joins a run of marks at its end.
    after_marks: &'static [u8],
}

impl Splitter {
    pub(super) const O200K: Self = Self {
        splits_at_capitals: true,
        has_contractions: true,
        max_digits: 3,
        after_marks: b"\r\n/",
    };
    pub(super) const CL100K: Self =
        Self { splits_at_capitals: false, after_marks: b"\r\n", ..Self::O200K };
    pub(super) const TEKKEN: Self = Self { has_contractions: false, max_digits: 1, ..Self::O200K };

    pub(super) fn split(self, text: &str) -> impl Iterator<Item = &[u8]> {
        let mut start = 0;
        std::iter::from_fn(move || {
            if start == text.len() {
                return None;
            }
            let end = self.piece_end(text, start);
            Some(&text.as_bytes()[std::mem::replace(&mut start, end)..end])
        })
    }

    #[inline]
    fn piece_end(self, text: &str, start: usize) -> usize {
        let in_words = if self.splits_at_capitals { LETTER | ACCENT } else { LETTER };
        let (class, second) = class_at(text, start);
        if class & in_words != 0 {
            return self.word_end(text, start);
        }
        if class == DIGIT {
            return self.digits_end(text, second);
        }
        if !self.splits_at_capitals && contraction_end(text, start) > start {
            return contraction_end(text, start);
        }

        // A word takes one mark or blank before it, and marks take one space.
        let (second_class, _) = class_at(text, second);
        if class != LINE_BREAK && second_class & in_words != 0 {
            return self.word_end(text, second);
        }
        let is_space_before_mark =
            text.as_bytes()[start] == b' ' && second_class & (MARK | ACCENT) != 0;
        if class & (MARK | ACCENT) != 0 || is_space_before_mark {
            let end = run_end(text, second, MARK | ACCENT);
            let after = text.as_bytes()[end..].iter();
            return end + after.take_while(|byte| self.after_marks.contains(byte)).count();
        }
        white_space_end(text, start)
    }

    #[inline]
    fn word_end(self, text: &str, start: usize) -> usize {
        if !self.splits_at_capitals {
            return run_end(text, start, LETTER);
        }

        let capitals_end = run_end(text, start, UPPER | CASELESS | ACCENT);
        let mut end = run_end(text, capitals_end, LOWER | CASELESS | ACCENT);
        if end == capitals_end && !text[start..end].is_ascii() {
            // With no small letter after them, capitals that follow a caseless letter are a new word.
            let word = text[start..end].trim_end_matches(|c| class_of(c) == UPPER);
            if !word.is_empty() {
                end = start + word.len();
            }
        }
        if self.has_contractions { contraction_end(text, end) } else { end }
    }

    fn digits_end(self, text: &str, mut end: usize) -> usize {
        for _ in 1..self.max_digits {
            let (DIGIT, next) = class_at(text, end) else { break };
            end = next;
        }
        end
    }
}

/// White space runs through its last line break. Without one, it leaves its last blank to what follows.
fn white_space_end(text: &str, start: usize) -> usize {
    let end = run_end(text, start, BLANK | LINE_BREAK);
    if let Some(last_break) =
        text.as_bytes()[start..end].iter().rposition(|byte| matches!(byte, b'\n' | b'\r'))
    {
        return start + last_break + 1;
    }

    let last_blank = text.floor_char_boundary(end - 1);
    if end < text.len() && last_blank > start { last_blank } else { end }
}

/// The end of the contraction that begins at `at`, or `at` if none does.
#[inline]
fn contraction_end(text: &str, at: usize) -> usize {
    // Unicode takes the long s for a form of `s`.
    const ENDINGS: [&str; 8] = ["s", "t", "re", "ve", "m", "ll", "d", "ſ"];

    let [b'\'', rest @ ..] = &text.as_bytes()[at..] else { return at };
    let ending = ENDINGS.iter().find(|ending| {
        rest.get(..ending.len()).is_some_and(|found| found.eq_ignore_ascii_case(ending.as_bytes()))
    });
    ending.map_or(at, |ending| at + 1 + ending.len())
}

#[inline]
fn run_end(text: &str, mut end: usize, classes: u8) -> usize {
    loop {
        let (class, next) = class_at(text, end);
        if class & classes == 0 {
            return end;
        }
        end = next;
    }
}

/// The class of the character at `at`, and where the next begins. The end of the text has no class.
#[inline]
fn class_at(text: &str, at: usize) -> (u8, usize) {
    match text.as_bytes().get(at) {
        Some(&byte @ ..0x80) => (ASCII_CLASSES[usize::from(byte)], at + 1),
        _ => match text[at..].chars().next() {
            Some(c) => (class_of(c), at + c.len_utf8()),
            None => (0, at),
        },
    }
}

#[inline(never)]
fn class_of(c: char) -> u8 {
    use GeneralCategory::*;

    match get_general_category(c) {
        UppercaseLetter | TitlecaseLetter => UPPER,
        LowercaseLetter => LOWER,
        ModifierLetter | OtherLetter => CASELESS,
        NonspacingMark | SpacingMark | EnclosingMark => ACCENT,
        DecimalNumber | LetterNumber | OtherNumber => DIGIT,
        _ if c.is_whitespace() => BLANK,
        _ => MARK,
    }
}
