//! Finds the JSON in a command's output, around which a tool such as npm or make prints lines of its own.

use serde::de::IgnoredAny;
use tersely_message::Value as Json;

/// Each try may read to the end of the output.
const MAX_TRIES: usize = 8;

/// The list or object that is all of the output, but for a package manager's banner.
pub(crate) fn whole(output: &str) -> Option<Json> {
    let banner = output.split_inclusive('\n').take_while(|line| is_banner(line));
    let (json, rest) = value_at_start(&output[banner.map(str::len).sum()..])?;
    if rest.lines().all(is_banner) { Some(json) } else { None }
}

/// A member of an object that begins a line of the output.
pub(crate) fn member(output: &str, name: &str) -> Option<Json> {
    let starts = output.match_indices("\n{").map(|(at, _)| at + 1);
    let mut starts = std::iter::once(0).chain(starts).take(MAX_TRIES);
    starts.find_map(|start| value_at_start(&output[start..])?.0.get(name).cloned())
}

/// What npm, pnpm and yarn print before and after a script.
fn is_banner(line: &str) -> bool {
    line.trim().is_empty()
        || ["> ", "$ ", "yarn run v", "Done in "].iter().any(|start| line.starts_with(start))
}

/// The list or object that a text begins with, and the rest of the text.
fn value_at_start(text: &str) -> Option<(Json, &str)> {
    if !text.trim_start().starts_with(['{', '[']) {
        return None;
    }

    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    let (json, rest) = text.split_at(values.byte_offset());
    Some((json.parse().ok()?, rest))
}
