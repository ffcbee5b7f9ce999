//! Patterns of paths, and whether two of them have a path in common.
//!
//! Glob libraries match a path against a pattern. None compares two patterns.

use std::ops::RangeInclusive;

use crate::types::error::{Error, Result, quoted};

const MAX_BYTES: usize = 512;
/// How many patterns the braces of one may stand for.
const MAX_ALTERNATIVES: usize = 32;

/// A pattern, in lower case because many file systems ignore case.
pub(super) struct Pattern {
    alternatives: Vec<Vec<Segment>>,
}

/// The path of a file, in which no character is special.
pub(super) struct File(Vec<Segment>);

impl File {
    pub(super) fn new(path: &str) -> Self {
        let path = path.to_lowercase();
        Self(
            path.split('/')
                .map(|name| Segment::Name(name.chars().map(Piece::Character).collect()))
                .collect(),
        )
    }
}

#[derive(Clone)]
enum Segment {
    /// `**`
    AnyFolders,
    Name(Vec<Piece>),
}

#[derive(Clone)]
enum Piece {
    /// `*`
    AnyText,
    /// `?`, and `[!…]`, which is nearly that.
    AnyCharacter,
    Character(char),
    Class(Vec<RangeInclusive<char>>),
}

/// Checks a pattern, and spells it without `./` and repeated slashes. The whole repository is `**`.
pub(super) fn normalize(text: &str) -> Result<String> {
    if text.trim().is_empty() || text.len() > MAX_BYTES || text.contains(char::is_control) {
        let hint = format!("write a path or a pattern such as src/**, in up to {MAX_BYTES} bytes");
        return Err(Error::invalid(format!("{} is not a pattern", quoted(text)), hint));
    }

    let parts: Vec<_> = text.split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    if text.starts_with('/') || parts.contains(&"..") {
        let reason = format!("{} is not within the repository", quoted(text));
        return Err(Error::invalid(reason, "write it from the repository's root, as in src/**"));
    }
    if expand_braces(text).len() > MAX_ALTERNATIVES {
        let reason =
            format!("the braces of {} give more than {MAX_ALTERNATIVES} patterns", quoted(text));
        return Err(Error::invalid(reason, "give them as several patterns"));
    }

    let ending = if text.ends_with('/') { "/" } else { "" };
    if parts.is_empty() { Ok("**".into()) } else { Ok(parts.join("/") + ending) }
}

impl Pattern {
    /// Reads a pattern that [`normalize`] has spelled.
    pub(super) fn new(text: &str) -> Self {
        let mut alternatives = Vec::new();
        for glob in expand_braces(&text.to_lowercase()) {
            alternatives.push(segments(&glob, Brackets::Class));
            // `app/[id]/page.tsx` is the name of a file in many web projects.
            if glob.contains('[') {
                alternatives.push(segments(&glob, Brackets::Literal));
            }
        }
        Self { alternatives }
    }

    pub(super) fn covers(&self, file: &File) -> bool {
        self.alternatives
            .iter()
            .any(|own| sequences_meet(own, &file.0) || is_folder_of(own, &file.0))
    }

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        self.alternatives
            .iter()
            .any(|left| other.alternatives.iter().any(|right| paths_meet(left, right)))
    }
}

/// `a.{js,ts}` is `a.js` and `a.ts`. It stops once there are too many.
fn expand_braces(text: &str) -> Vec<String> {
    let mut done = Vec::new();
    let mut pending = vec![text.to_owned()];
    while done.len() <= MAX_ALTERNATIVES
        && let Some(text) = pending.pop()
    {
        // The first closing brace ends an innermost pair. One with no comma is part of a name.
        let pair = text.match_indices('}').find_map(|(close, _)| {
            let open = text[..close].rfind('{')?;
            let inner = &text[open + 1..close];
            (inner.contains(',') && !inner.contains('}')).then_some((open, close))
        });
        match pair {
            Some((open, close)) => {
                for choice in text[open + 1..close].split(',') {
                    pending.push(format!("{}{choice}{}", &text[..open], &text[close + 1..]));
                }
            }
            None => done.push(text),
        }
    }
    done
}

#[derive(Clone, Copy, PartialEq)]
enum Brackets {
    Class,
    Literal,
}

fn segments(glob: &str, brackets: Brackets) -> Vec<Segment> {
    let mut segments = Vec::new();
    for name in glob.split('/').filter(|name| !name.is_empty()) {
        let segment =
            if name == "**" { Segment::AnyFolders } else { Segment::Name(pieces(name, brackets)) };
        segments.push(segment);
    }

    // A name with an extension is taken for a file, or `**/*.md` would overlap `src/main.rs`.
    let last = glob.rsplit('/').next().unwrap_or(glob);
    if !last.trim_start_matches('.').contains('.') {
        segments.push(Segment::AnyFolders);
    }
    segments
}

fn pieces(name: &str, brackets: Brackets) -> Vec<Piece> {
    // A whole name in brackets, as in `app/[lang]/`, is no class: nobody means a folder of one letter.
    let is_bracketed =
        name.starts_with('[') && name.ends_with(']') && name.matches('[').count() == 1;
    let brackets = if is_bracketed { Brackets::Literal } else { brackets };

    let mut pieces = Vec::new();
    let mut characters = name.chars();
    while let Some(character) = characters.next() {
        if character == '['
            && brackets == Brackets::Class
            && let Some((members, rest)) = characters.as_str().split_once(']')
        {
            pieces.push(class(members));
            characters = rest.chars();
            continue;
        }
        pieces.push(match character {
            '*' => Piece::AnyText,
            '?' => Piece::AnyCharacter,
            _ => Piece::Character(character),
        });
    }
    pieces
}

fn class(members: &str) -> Piece {
    if members.starts_with(['!', '^']) {
        return Piece::AnyCharacter;
    }

    let characters: Vec<char> = members.chars().collect();
    let mut ranges = Vec::new();
    let mut rest = &characters[..];
    loop {
        rest = match rest {
            [first, '-', last, rest @ ..] => {
                ranges.push(*first..=*last);
                rest
            }
            [only, rest @ ..] => {
                ranges.push(*only..=*only);
                rest
            }
            [] => return Piece::Class(ranges),
        };
    }
}

/// One part of a pattern. A wildcard stands for any number of parts.
trait Part {
    fn is_wildcard(&self) -> bool;

    /// Whether something matches both. Neither is a wildcard.
    fn meets(&self, other: &Self) -> bool;
}

impl Part for Segment {
    fn is_wildcard(&self) -> bool {
        matches!(self, Self::AnyFolders)
    }

    fn meets(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Name(left), Self::Name(right)) => sequences_meet(left, right),
            _ => true,
        }
    }
}

impl Part for Piece {
    fn is_wildcard(&self) -> bool {
        matches!(self, Self::AnyText)
    }

    fn meets(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Character(left), Self::Character(right)) => left == right,
            (Self::Character(character), Self::Class(ranges))
            | (Self::Class(ranges), Self::Character(character)) => {
                ranges.iter().any(|range| range.contains(character))
            }
            (Self::Class(left), Self::Class(right)) => left.iter().any(|left| {
                right.iter().any(|right| left.start() <= right.end() && right.start() <= left.end())
            }),
            _ => true,
        }
    }
}

fn paths_meet(left: &[Segment], right: &[Segment]) -> bool {
    sequences_meet(left, right) || is_folder_of(left, right) || is_folder_of(right, left)
}

/// Whether `inner` goes through `outer`, which shows that a name like `v1.2` is a folder.
fn is_folder_of(outer: &[Segment], inner: &[Segment]) -> bool {
    let start = &inner[..outer.len().min(inner.len())];
    let ends_in_glob = matches!(outer.last(), Some(Segment::Name(pieces)) if pieces.iter().any(Piece::is_wildcard));
    inner.len() > outer.len()
        && !ends_in_glob
        && !outer.iter().chain(start).any(Segment::is_wildcard)
        && sequences_meet(outer, start)
}

/// Whether some sequence matches both patterns.
fn sequences_meet<P: Part>(left: &[P], right: &[P]) -> bool {
    // Up to the first wildcard and after the last, the parts stand against each other one by one.
    let has_wildcard = |parts: &[P]| parts.iter().any(P::is_wildcard);
    match (has_wildcard(left), has_wildcard(right)) {
        (true, true) => {
            ends_meet(left.iter(), right.iter()) && ends_meet(left.iter().rev(), right.iter().rev())
        }
        (true, false) => matches_fixed(left, right),
        (false, _) => matches_fixed(right, left),
    }
}

fn ends_meet<'p, P: Part + 'p>(
    left: impl Iterator<Item = &'p P>,
    right: impl Iterator<Item = &'p P>,
) -> bool {
    left.zip(right)
        .take_while(|(left, right)| !left.is_wildcard() && !right.is_wildcard())
        .all(|(left, right)| left.meets(right))
}

/// Whether a pattern meets one that has no wildcard.
fn matches_fixed<P: Part>(pattern: &[P], fixed: &[P]) -> bool {
    let run_meets =
        |run: &[P], parts: &[P]| run.iter().zip(parts).all(|(own, other)| own.meets(other));
    let runs: Vec<&[P]> = pattern.split(P::is_wildcard).collect();
    let [first, middle @ .., last] = &runs[..] else {
        return pattern.len() == fixed.len() && run_meets(pattern, fixed);
    };
    if first.len() + last.len() > fixed.len() {
        return false;
    }

    let (start, rest) = fixed.split_at(first.len());
    let (mut between, end) = rest.split_at(rest.len() - last.len());
    for run in middle.iter().filter(|run| !run.is_empty()) {
        let Some(at) = between.windows(run.len()).position(|parts| run_meets(run, parts)) else {
            return false;
        };
        between = &between[at + run.len()..];
    }
    run_meets(first, start) && run_meets(last, end)
}

#[cfg(test)]
mod tests {
    use super::{File, Pattern, normalize};

    fn overlap(left: &str, right: &str) -> bool {
        let [left, right] = [left, right].map(|text| Pattern::new(&normalize(text).unwrap()));
        assert_eq!(left.overlaps(&right), right.overlaps(&left));
        left.overlaps(&right)
    }

    #[test]
    fn patterns_overlap_if_a_path_matches_both() {
        for (left, right) in [
            ("src/**", "src/a/b.rs"),
            ("src", "./src//a.rs"),
            ("src", "**/*.md"),
            ("src/*", "src/a/b.rs"),
            ("src/a*.rs", "src/*b.rs"),
            ("src/**/*.rs", "src/a.rs"),
            ("src/**/test/*", "**/auth/**"),
            ("v1.2", "v1.2/a.rs"),
            ("v1.2/", "**/*.rs"),
            ("a.{js,ts}", "*.ts"),
            ("[a-c].rs", "b.rs"),
            ("app/[id]/page.tsx", "app/*/page.tsx"),
            ("README.md", "readme.md"),
            (".", "a.rs"),
        ] {
            assert!(overlap(left, right), "{left} {right}");
        }
        for (left, right) in [
            ("src/**", "srcs/a.rs"),
            ("src/a.rs", "**/*.md"),
            ("src/*.rs", "src/a/b.rs"),
            ("src/**/*.rs", "src/**/*.md"),
            ("*.md", "docs/a.md"),
            ("[a-c].rs", "d.rs"),
            ("src/*.rs", "src/*/mod.rs"),
            ("*.md", "*/a.rs"),
            ("app/[name]/page.tsx", "app/[lang]/page.tsx"),
            ("app/[id]/page.tsx", "app/about/page.tsx"),
        ] {
            assert!(!overlap(left, right), "{left} {right}");
        }
    }

    #[test]
    fn two_patterns_that_cover_one_file_overlap() {
        let names = ["a", "b", "a.b", "*", "a*", "*b", "?", "*.b", "[ab]", "**"];
        let mut random = fastrand::Rng::with_seed(21);
        let mut path = |names: &[&str]| {
            let parts: Vec<_> =
                (0..random.usize(1..4)).map(|_| names[random.usize(..names.len())]).collect();
            parts.join("/")
        };

        let mut shared = 0;
        for _ in 0..20_000 {
            let (left, right) = (path(&names), path(&names));
            let file = File::new(&format!("{}/a.b", path(&names[..2])));
            if Pattern::new(&left).covers(&file) && Pattern::new(&right).covers(&file) {
                assert!(overlap(&left, &right), "{left} {right}");
                shared += 1;
            }
        }
        assert!(shared > 1000, "{shared}");
    }

    #[test]
    fn a_pattern_outside_the_repository_or_beyond_the_limits_is_refused() {
        for text in
            ["", " ", "../a", "a/../../b", "/etc", "a\nb", &"a".repeat(513), &"{a,b}".repeat(90)]
        {
            assert!(normalize(text).is_err(), "{text}");
        }
    }
}
