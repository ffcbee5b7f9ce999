//! The body of a hybrid message: free text, or packed text that says what it stands for.

use crate::builder::empty_body;
use crate::json;
use crate::message::Message;
use crate::problem::{Problem, Result};
use crate::value::{Value, check_fields};

const SEPARATOR: &str = "---";

/// First lines of a body, each a valid mark of packed text. The first carries the payload; the
/// second a body that would not survive as it is.
const PACKED_PAYLOAD: &str = "# packed payload";
const PACKED_BODY: &str = "# packed body";

/// Whether the first line of a text is `---`.
pub(super) fn is_separator(text: &str) -> bool {
    let after = text.strip_prefix(SEPARATOR).map(|after| after.trim_start_matches([' ', '\t']));
    after.is_some_and(|after| after.is_empty() || after.starts_with(['\n', '\r']))
}

/// Text without the blank lines around it, and the white space at its end.
fn trimmed(text: &str) -> &str {
    let text = text.trim_ascii_end();
    let blank = &text[..text.len() - text.trim_ascii_start().len()];
    &text[blank.rfind(['\n', '\r']).map_or(0, |at| at + 1)..]
}

fn mark_of(body: &str) -> Option<&'static str> {
    let first_line = body.split(['\n', '\r']).next()?.trim_ascii_end();
    [PACKED_PAYLOAD, PACKED_BODY].into_iter().find(|mark| *mark == first_line)
}

/// Gives a message the body after the separator that stands at `at`.
pub(super) fn read(message: &mut Message, text: &str, at: usize) -> Result<()> {
    let body = trimmed(&text[at + SEPARATOR.len()..]);
    if body.is_empty() {
        return Err(empty_body().at(at));
    }
    let Some(mark) = mark_of(body) else {
        message.body = Some(body.replace("\r\n", "\n").replace('\r', "\n"));
        return Ok(());
    };
    let body_at = text.trim_ascii_end().len() - body.len();
    let json = tersely_pack::unpack(body).map_err(|error| {
        let problem = Problem::from(error);
        let offset = body_at + problem.offset().unwrap_or(0);
        problem.at(offset)
    })?;
    restore(message, mark, &json).map_err(|problem| problem.at(body_at))
}

fn restore(message: &mut Message, mark: &str, json: &str) -> Result<()> {
    match (mark, json.parse()?) {
        (PACKED_BODY, Value::String(body)) if !body.is_empty() => message.body = Some(body),
        (PACKED_PAYLOAD, Value::Map(payload))
            if message.payload.is_empty() && message.also.is_empty() =>
        {
            check_fields(&payload, 0)?;
            message.payload = payload;
        }
        _ => {
            let hint = "a packed payload is one object, under one command with no other payload; a packed body is one string";
            return Err(Problem::new(
                "bad-packed-body",
                format!("this is not what `{mark}` announces"),
                hint,
            ));
        }
    }
    Ok(())
}

pub(super) fn write(out: &mut String, body: &str) {
    out.extend(["\n", SEPARATOR, "\n"]);
    if trimmed(body) == body && !body.contains('\r') && mark_of(body).is_none() {
        return out.push_str(body);
    }
    // Packed, a text of several lines is a block that reads as the text does.
    let mut quoted = String::new();
    json::write_string(&mut quoted, body);
    out.extend([PACKED_BODY, "\n", &tersely_pack::pack(&quoted).unwrap_or(quoted)]);
}

pub(super) fn write_packed_payload(out: &mut String, packed: &str) {
    out.extend(["\n", SEPARATOR, "\n", PACKED_PAYLOAD, "\n", packed]);
}
