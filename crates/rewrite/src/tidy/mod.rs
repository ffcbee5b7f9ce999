//! Drops what carries no meaning: colour codes, and the padding of line numbers and of aligned values.
//!
//! Restoring doesn't bring these back, so a text that is only tidied needs no mark.
//! Tidying a tidy text changes nothing, as a client may keep its history shrunk.

mod colour;
mod padding;

use std::borrow::Cow;

use crate::call::Call;

pub(crate) fn tidy<'t>(text: &'t str, call: &Call) -> Cow<'t, str> {
    if call.gives_file_text() && !call.may_number_lines {
        return text.into();
    }

    let mut text = Cow::Borrowed(text);

    // An escape code in a file is a part of its text.
    if !call.gives_file_text() {
        apply(&mut text, colour::without_colour);
    }
    apply(&mut text, padding::without_number_padding);
    if call.gives_data() {
        apply(&mut text, padding::without_value_padding);
    }
    text
}

fn apply(text: &mut Cow<str>, step: fn(&str) -> Option<String>) {
    if let Some(changed) = step(text) {
        *text = changed.into();
    }
}
