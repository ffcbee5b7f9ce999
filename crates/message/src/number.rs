//! JSON numbers that keep their spelling, and durations such as `2.5s`.

/// A JSON number as it was spelled. `1.0` and `1` are not equal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Number(pub(crate) String);

impl Number {
    /// The number, if all of the text is a JSON number.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        if is_json_number(text) { Some(Self(text.into())) } else { None }
    }

    /// Its spelling.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Its value, if it is spelled as a whole number that fits.
    pub fn as_i64(&self) -> Option<i64> {
        self.0.parse().ok()
    }

    /// The nearest float, if that is finite.
    pub fn as_f64(&self) -> Option<f64> {
        self.0.parse().ok().filter(|float: &f64| float.is_finite())
    }

    /// Whether it is spelled without a fraction or an exponent.
    pub(crate) fn is_whole(&self) -> bool {
        !self.0.contains(['.', 'e', 'E'])
    }
}

pub(crate) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Whether text is digits, with an optional minus sign and fraction. Leading zeros are allowed.
pub(crate) fn is_decimal(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    match unsigned.split_once('.') {
        Some((whole, fraction)) => is_digits(whole) && is_digits(fraction),
        None => is_digits(unsigned),
    }
}

pub(crate) fn is_json_number(text: &str) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    match unsigned.as_bytes() {
        // JSON allows no leading zero.
        [b'0', b'0'..=b'9', ..] => return false,
        [b'0'..=b'9', ..] => {}
        _ => return false,
    }

    let (decimal, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
    is_decimal(decimal) && is_digits(exponent.strip_prefix(['+', '-']).unwrap_or(exponent))
}

pub(crate) struct TimeUnit {
    suffix: &'static str,
    pub(crate) name: &'static str,
    pub(crate) seconds: f64,
}

const TIME_UNITS: &[TimeUnit] = &[
    TimeUnit { suffix: "ms", name: "millisecond", seconds: 0.001 },
    TimeUnit { suffix: "s", name: "second", seconds: 1.0 },
    TimeUnit { suffix: "m", name: "minute", seconds: 60.0 },
    TimeUnit { suffix: "h", name: "hour", seconds: 3600.0 },
    TimeUnit { suffix: "d", name: "day", seconds: 86400.0 },
];

/// The amount and the unit of a duration such as `2.5s`.
pub(crate) fn split_duration(text: &str) -> Option<(&str, &'static TimeUnit)> {
    for unit in TIME_UNITS {
        if let Some(amount) = text.strip_suffix(unit.suffix)
            && is_decimal(amount)
            && !amount.starts_with('-')
        {
            return Some((amount, unit));
        }
    }
    None
}
