//! Writes numbers for people.

/// As in `1,234,567`.
pub fn grouped(number: i64) -> String {
    let digits = number.unsigned_abs().to_string();
    let mut text = String::from(if number < 0 { "-" } else { "" });
    for (place, digit) in digits.char_indices() {
        if place > 0 && (digits.len() - place).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// As in `$1,234.56` or `$0.0123`. A dash stands for no price.
pub fn dollars(amount: Option<f64>) -> String {
    let Some(amount) = amount else { return "-".into() };
    let sign = if amount < 0.0 { "-" } else { "" };

    if amount != 0.0 && amount.abs() < 0.1 {
        return format!("{sign}${:.4}", amount.abs());
    }
    let cents = (amount.abs() * 100.0).round() as i64;
    format!("{sign}${}.{:02}", grouped(cents / 100), cents % 100)
}

/// A share of 1, as in `12.3%`. A dash stands for none.
pub fn percent(share: Option<f64>) -> String {
    match share {
        Some(share) => format!("{:.1}%", 100.0 * share),
        None => "-".into(),
    }
}

/// None if there is no whole.
pub fn share(part: f64, whole: f64) -> Option<f64> {
    if whole > 0.0 { Some(part / whole) } else { None }
}

/// Adds to a sum of money, which stays unknown until one amount is known.
pub fn add_money(sum: &mut Option<f64>, amount: Option<f64>) {
    if let Some(amount) = amount {
        *sum = Some(sum.unwrap_or(0.0) + amount);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_amounts_keep_their_digits_and_large_ones_are_grouped() {
        let amounts = [0.0, 0.01234, -0.5, 0.999, 1234.567].map(|amount| dollars(Some(amount)));
        assert_eq!(amounts, ["$0.00", "$0.0123", "-$0.50", "$1.00", "$1,234.57"]);
        assert_eq!([grouped(-123_456), grouped(999)], ["-123,456", "999"]);
    }
}
