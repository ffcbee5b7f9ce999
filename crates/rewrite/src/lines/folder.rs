//! Names the long folders that many lines have, wherever in a line they stand.

use std::ops::Range;

use foldhash::HashMap;

use super::Row;
use super::class::{Class, hit_path_len};
use super::cost::cost;
use super::names::Namer;

const MOST_NAMES: usize = 10;
const SHORTEST: usize = 12;
const LONGEST: usize = 400;
/// The tokens of `$name`, and of a definition's own marks.
const NAME: f64 = 2.0;
const MARKS: f64 = 4.0;
/// A name makes the reader look up, so it must save this much each time, and in all.
const LEAST_A_USE: f64 = 1.9;
const LEAST_SAVING: f64 = 8.0;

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
    let mut names: Vec<Name> = Vec::new();
    let mut unnamed = Vec::new();

    while names.len() + unnamed.len() < MOST_NAMES
        && let Some(best) = best_folder(&folders, &names, &unnamed)
    {
        // Two folders with one name, such as two versions of a package, would be mixed up under any other.
        let Some(name) = namer.take(name_of(&best).into_iter()) else {
            unnamed.push(best);
            continue;
        };
        for folder in &mut folders {
            let is_within =
                folder.text.strip_prefix(&best).is_some_and(|rest| rest.starts_with('/'));
            if is_within && folder.name.is_none_or(|old| names[old].folder.len() < best.len()) {
                folder.name = Some(names.len());
            }
        }
        names.push(Name { name: format!("${name}"), folder: best, is_defined: false });
    }

    for in_row in paths.chunk_by(|a, b| a.row == b.row) {
        let row = &mut rows[in_row[0].row];
        // From the right, so that the places to the left hold.
        for path in in_row.iter().rev() {
            if let Some(name) = folders[path.folder].name {
                shorten(row, path.start, &mut names[name]);
            }
        }
    }
    !names.is_empty()
}

fn shorten(row: &mut Row, start: usize, name: &mut Name) {
    if !name.is_defined {
        row.definitions.push(format!("{} = {}", name.name, name.folder));
        name.is_defined = true;
    }
    if start < row.most_headed {
        row.most_headed = (row.most_headed + name.name.len()).saturating_sub(name.folder.len());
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
        let above = index.checked_sub(1).map_or("", |above| &rows[above].text);

        for range in folder_ranges(free).take(16) {
            let text = &free[range.clone()];
            let folder = *by_text.entry(text).or_insert_with(|| {
                folders.push(Folder { text: text.into(), uses: 0, name: None });
                folders.len() - 1
            });

            let heading = if row.class == Class::Hit { free } else { &free[..range.end] };
            let is_headed = free[..range.start].trim().is_empty() && above.starts_with(heading);
            folders[folder].uses += usize::from(!is_headed);
            paths.push(Path { row: index, start: range.start, folder });
        }
    }
    (folders, paths)
}

/// Each path of a text, up to and with its last slash.
fn folder_ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    let bytes = text.as_bytes();
    let is_in_path = |byte: &&u8| {
        byte.is_ascii_alphanumeric()
            || matches!(byte, 0x80..|b'/'| b'.' | b'_' | b'-' | b'@' | b'+' | b'~')
    };
    let mut at = 0;

    std::iter::from_fn(move || {
        loop {
            let slash = at + memchr::memchr(b'/', &bytes[at..])?;
            let start = slash - bytes[at..slash].iter().rev().take_while(is_in_path).count();
            at = slash + bytes[slash..].iter().take_while(is_in_path).count();

            let end = start + memchr::memrchr(b'/', &bytes[start..at])? + 1;
            // A URL stays whole, as the model may fetch it.
            let is_whole = !text[start..].starts_with("//") && !text[..start].ends_with('$');
            if is_whole && (SHORTEST..LONGEST).contains(&(end - start)) {
                return Some(start..end);
            }
        }
    })
}

/// The folder whose name would save the most, beside the names that there are.
fn best_folder(folders: &[Folder], names: &[Name], unnamed: &[String]) -> Option<String> {
    let mut savings: HashMap<&str, f64> = HashMap::default();

    for folder in folders.iter().filter(|folder| folder.uses > 0) {
        let named_len = folder.name.map_or(0, |name| names[name].folder.len());
        let mut each = if named_len == 0 { -NAME } else { 0.0 };
        let mut part_start = named_len;

        for slash in
            memchr::memchr_iter(b'/', folder.text.as_bytes()).filter(|&slash| slash > named_len)
        {
            each += cost(&folder.text[part_start..slash]) - 0.3;
            part_start = slash;
            if each >= LEAST_A_USE {
                *savings.entry(&folder.text[..slash]).or_default() += each * folder.uses as f64;
            }
        }
    }

    savings.retain(|folder, _| !unnamed.iter().any(|other| other == folder));
    let worthwhile =
        savings.into_iter().filter(|(_, saving)| *saving >= LEAST_SAVING + NAME + MARKS);
    let net = worthwhile.map(|(folder, saving)| (saving - cost(folder) - NAME - MARKS, folder));
    // The text breaks a tie, as the order of a map is random.
    let (saving, folder) = net.max_by(|a, b| a.0.total_cmp(&b.0).then(a.1.cmp(b.1)))?;
    (saving >= LEAST_SAVING).then(|| folder.into())
}

/// The first words of the last part of a folder that has any.
fn name_of(folder: &str) -> Option<String> {
    folder.rsplit('/').find_map(|part| {
        let without_version = part.split('@').next()?;
        let words = without_version.split(|c: char| !c.is_ascii_alphanumeric());
        let is_plain =
            |word: &&str| word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_alphabetic());
        let words: Vec<_> = words.filter(is_plain).take(2).collect();
        (!words.is_empty()).then(|| words.join("_"))
    })
}
