//! The body of a hybrid message: free text, or packed text that holds the payload or the body.

use crate::builder::empty_body;
use crate::json;
use crate::message::Message;
use crate::problem::{Problem, Result};
use crate::text::{LINE_BREAKS, first_line, offset_in, with_lf_breaks};
use crate::value::{Value, check_fields};

const SEPARATOR: &str = "---";

/// The first line of a body that holds the payload. Like the next, it is valid in packed text.
const PACKED_PAYLOAD: &str = "# packed payload";

/// The first line of a body that would change if it were written and read as it is.
const PACKED_BODY: &str = "# packed body";

/// Whether the first line of a text is `---`.
pub(super) fn is_separator(text: &str) -> bool {
    let Some(after) = text.strip_prefix(SEPARATOR) else { return false };
    let after = after.trim_start_matches([' ', '\t']);
    after.is_empty() || after.starts_with(LINE_BREAKS)
}

/// Text without the blank lines around it, and the white space at its end.
fn trimmed(text: &str) -> &str {
    let text = text.trim_ascii_end();

    // The indentation of the first line belongs to the body.
    let leading_space = &text[..text.len() - text.trim_ascii_start().len()];
    match leading_space.rfind(LINE_BREAKS) {
        Some(last_break) => &text[last_break + 1..],
        None => text,
    }
}

fn packed_mark(body: &str) -> Option<&'static str> {
    let line = first_line(body).trim_ascii_end();
    [PACKED_PAYLOAD, PACKED_BODY].into_iter().find(|mark| *mark == line)
}

/// Gives a message the body after the separator that stands at `at`.
pub(super) fn read(message: &mut Message, text: &str, at: usize) -> Result<()> {
    let body = trimmed(&text[at + SEPARATOR.len()..]);
    if body.is_empty() {
        return Err(empty_body().at(at));
    }

    let Some(mark) = packed_mark(body) else {
        message.body = Some(with_lf_breaks(body));
        return Ok(());
    };

    let body_at = offset_in(text, body);
    let json = tersely_pack::unpack(body).map_err(|error| Problem::from(error).shifted(body_at))?;
    restore(message, mark, &json).map_err(|problem| problem.at(body_at))
}

/// Puts the unpacked JSON where its mark says: in the body or in the payload.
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

    // `read` trims a body, changes its line breaks and unpacks it if it begins with a mark.
    let survives_reading =
        trimmed(body) == body && !body.contains('\r') && packed_mark(body).is_none();
    if survives_reading {
        out.push_str(body);
        return;
    }

    // Packing turns a string of several lines into a block, which stays readable.
    // If packing fails nothing is lost, since the JSON string is valid packed text too.
    let mut quoted = String::new();
    json::write_string(&mut quoted, body);
    let packed = tersely_pack::pack(&quoted).unwrap_or(quoted);
    out.extend([PACKED_BODY, "\n", &packed]);
}

pub(super) fn write_packed_payload(out: &mut String, packed: &str) {
    out.extend(["\n", SEPARATOR, "\n", PACKED_PAYLOAD, "\n", packed]);
}
