//! A quick guess at what a text costs in tokens, for choosing between forms.
//!
//! Byte-pair tokenizers split text into words, groups of digits and runs of marks, so what a byte
//! adds follows mostly from its class and that of the byte before. That needs no vocabulary, and
//! most texts are packed without loading one.

/// A number of tokens. Only `+ - * /` touch it, so every platform gets the same result.
pub(crate) type Cost = f64;

const LOWER: u8 = 0;
const UPPER: u8 = 1;
const DIGIT: u8 = 2;
const SPACE: u8 = 3;
const MARK: u8 = 4;
const NON_ASCII: u8 = 5;

static CLASSES: [u8; 256] = {
    let mut classes = [MARK; 256];
    let mut index = 0;
    while index < 256 {
        classes[index] = match index as u8 {
            b'a'..=b'z' => LOWER,
            b'A'..=b'Z' => UPPER,
            b'0'..=b'9' => DIGIT,
            b' ' => SPACE,
            0x80.. => NON_ASCII,
            _ => MARK,
        };
        index += 1;
    }
    classes
};

/// Hundredths of a token for a byte, by the class before it (row) and its own (column).
#[rustfmt::skip]
static ADDED: [[u8; 6]; 6] = [
    // a    A    0    ␣    .    é
    [  3, 100,  75,  50,  70,  40], // a
    [  3,  30,  75,  50,  70,  40], // A
    [100, 100,  30,  50, 100,  60], // 0
    [ 40,  45, 125,   2,  50,  10], // ␣
    [ 60, 100,  90,  70,  25,  50], // .
    [ 60,  90,  75,  50,  70,  25], // é
];

/// Rules, padding and other runs of one mark merge into few tokens.
const REPEATED_MARK: u8 = 3;

/// About how many tokens a text has.
pub fn estimate(text: &str) -> Cost {
    let mut previous = b' ';
    let mut previous_class = SPACE;
    let mut hundredths = 50;
    for byte in text.bytes() {
        let class = CLASSES[usize::from(byte)];
        let added = ADDED[usize::from(previous_class)][usize::from(class)];
        // `&` and not `&&`, so that the loop needs no branch.
        let is_repeated_mark = (byte == previous) & (class == MARK);
        hundredths += u64::from(if is_repeated_mark { REPEATED_MARK } else { added });
        previous = byte;
        previous_class = class;
    }
    hundredths as Cost / 100.0
}
