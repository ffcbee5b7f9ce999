//! Names the long folders that many lines have, wherever in a line they stand.

use std::ops::Range;

use foldhash::HashMap;

use super::Row;
use super::class::{Class, hit_path_len};
use super::cost::cost;
use super::names::Namer;

const MAX_NAMES: usize = 10;
const MIN_FOLDER_BYTES: usize = 12;
const MAX_FOLDER_BYTES: usize = 400;
/// The tokens of `$name`, and of a definition's own marks.
const NAME_TOKENS: f64 = 2.0;
const DEFINITION_TOKENS: f64 = 4.0;
/// A name makes the reader look up, so it must save this much each time, and in all.
const MIN_SAVING_PER_USE: f64 = 1.9;
const MIN_SAVING: f64 = 8.0;

/// The folder of some paths.
struct Folder {
    /// With its last slash.
    text: String,
    /// How often it will be written, where a heading writes it once for neighbouring lines.
    uses: usize,
    /// The longest named folder that it lies in.
    name: Option<usize>,
}

struct Name {
    name: String,
    folder: String,
    is_defined: bool,
}

/// A path in a row.
struct Path {
    row: usize,
    start: usize,
    folder: usize,
}

/// Says whether it named any folder.
pub(super) fn apply(rows: &mut [Row], namer: &mut Namer) -> bool {
    let (mut folders, paths) = paths(rows);
    let mut names = choose_names(&mut folders, namer);

    for in_row in paths.chunk_by(|a, b| a.row == b.row) {
        let row = &mut rows[in_row[0].row];
        // From the right, so that the offsets to the left stay valid.
        for path in in_row.iter().rev() {
            if let Some(name) = folders[path.folder].name {
                shorten(row, path.start, &mut names[name]);
            }
        }
    }
    !names.is_empty()
}

/// Names the folder that saves the most, again and again, and notes in each folder the name that it lies in.
fn choose_names(folders: &mut [Folder], namer: &mut Namer) -> Vec<Name> {
    let mut names: Vec<Name> = Vec::new();
    let mut unnamed = Vec::new();

    while names.len() + unnamed.len() < MAX_NAMES
        && let Some(best) = best_folder(folders, &names, &unnamed)
    {
        // A folder whose name is taken gets no other: a reader would mix up two versions of a package.
        let Some(name) = namer.take(name_of(&best).into_iter()) else {
            unnamed.push(best);
            continue;
        };

        for folder in &mut *folders {
            let is_within =
                folder.text.strip_prefix(&best).is_some_and(|rest| rest.starts_with('/'));
            if is_within && folder.name.is_none_or(|old| names[old].folder.len() < best.len()) {
                folder.name = Some(names.len());
            }
        }
        names.push(Name { name: format!("${name}"), folder: best, is_defined: false });
    }
    names
}

fn shorten(row: &mut Row, start: usize, name: &mut Name) {
    if !name.is_defined {
        row.definitions.push(format!("{} = {}", name.name, name.folder));
        name.is_defined = true;
    }

    // The part that may become a heading shrinks with the text.
    if start < row.max_heading_len {
        row.max_heading_len =
            (row.max_heading_len + name.name.len()).saturating_sub(name.folder.len());
    }
    row.text.to_mut().replace_range(start..start + name.folder.len(), &name.name);
}

fn paths(rows: &[Row]) -> (Vec<Folder>, Vec<Path>) {
    let mut folders: Vec<Folder> = Vec::new();
    let mut by_text: HashMap<&str, usize> = HashMap::default();
    let mut paths = Vec::new();

    for (index, row) in rows.iter().enumerate() {
        let free = match row.class {
            Class::Plain | Class::Verdict => &row.text[..],
            Class::Hit => &row.text[..hit_path_len(&row.text).unwrap_or(0)],
            _ => continue,
        };
        let above = if index == 0 { "" } else { &*rows[index - 1].text };

        for range in folder_ranges(free).take(16) {
            let text = &free[range.clone()];
            let folder = *by_text.entry(text).or_insert_with(|| {
                folders.push(Folder { text: text.into(), uses: 0, name: None });
                folders.len() - 1
            });

            let heading = if row.class == Class::Hit { free } else { &free[..range.end] };
            let is_headed = free[..range.start].trim().is_empty() && above.starts_with(heading);
            if !is_headed {
                folders[folder].uses += 1;
            }
            paths.push(Path { row: index, start: range.start, folder });
        }
    }
    (folders, paths)
}

/// Each path of a text, up to and with its last slash.
fn folder_ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let mut at = 0;

    std::iter::from_fn(move || {
        loop {
            let slash = at + memchr::memchr(b'/', &bytes[at..])?;
            let start = slash
                - bytes[at..slash].iter().rev().take_while(|&&byte| is_path_byte(byte)).count();
            at = slash + bytes[slash..].iter().take_while(|&&byte| is_path_byte(byte)).count();

            let end = start + memchr::memrchr(b'/', &bytes[start..at])? + 1;
            // A URL stays whole, as the model may fetch it.
            let is_whole = !text[start..].starts_with("//") && !text[..start].ends_with('$');
            if is_whole && (MIN_FOLDER_BYTES..MAX_FOLDER_BYTES).contains(&(end - start)) {
                return Some(start..end);
            }
        }
    })
}

fn is_path_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric()
        || !byte.is_ascii()
        || matches!(byte, b'/' | b'.' | b'_' | b'-' | b'@' | b'+' | b'~')
}

/// The folder whose name would save the most, beside the names that there are.
fn best_folder(folders: &[Folder], names: &[Name], unnamed: &[String]) -> Option<String> {
    let mut savings: HashMap<&str, f64> = HashMap::default();

    for folder in folders.iter().filter(|folder| folder.uses > 0) {
        let named_len = folder.name.map_or(0, |name| names[name].folder.len());

        // Within a named folder, a longer name only replaces that one, and adds no cost.
        let mut each = if named_len == 0 { -NAME_TOKENS } else { 0.0 };
        let mut part_start = named_len;

        for slash in
            memchr::memchr_iter(b'/', folder.text.as_bytes()).filter(|&slash| slash > named_len)
        {
            each += cost(&folder.text[part_start..slash]) - 0.3;
            part_start = slash;
            if each >= MIN_SAVING_PER_USE {
                *savings.entry(&folder.text[..slash]).or_default() += each * folder.uses as f64;
            }
        }
    }

    savings.retain(|folder, _| !unnamed.iter().any(|other| other == folder));
    let worthwhile = savings
        .into_iter()
        .filter(|(_, saving)| *saving >= MIN_SAVING + NAME_TOKENS + DEFINITION_TOKENS);
    let net = worthwhile
        .map(|(folder, saving)| (saving - cost(folder) - NAME_TOKENS - DEFINITION_TOKENS, folder));
    // The text breaks a tie, as the order of a map is random.
    let (saving, folder) = net.max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(b.1)))?;
    if saving >= MIN_SAVING { Some(folder.into()) } else { None }
}

/// The first words of the last part of a folder that has any.
fn name_of(folder: &str) -> Option<String> {
    for part in folder.rsplit('/') {
        let without_version = part.split_once('@').map_or(part, |(name, _)| name);
        let words: Vec<_> = without_version
            .split(|c: char| !c.is_ascii_alphanumeric())
            .filter(|word| word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_alphabetic()))
            .take(2)
            .collect();
        if !words.is_empty() {
            return Some(words.join("_"));
        }
    }
    None
}
