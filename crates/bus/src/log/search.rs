//! The form in which a search compares words.

use unicode_normalization::UnicodeNormalization;

/// A text in lower case, without accents. Marks that make another letter, as in Japanese, stay.
pub(super) fn folded(text: &str) -> String {
    if text.is_ascii() {
        return text.to_ascii_lowercase();
    }
    let is_accent = |c: &char| matches!(c, '\u{300}'..='\u{36f}');
    text.to_lowercase().nfkd().filter(|c| !is_accent(c)).nfc().collect()
}
