//! Writes the lines of a text in fewer tokens.
//!
//! | step | module | does |
//! | --- | --- | --- |
//! | 1 | `class` | Tells which lines must keep their bytes, and which must be shown. |
//! | 2 | `elide` | Replaces lines that stand above by a `pointer` or a `repeat`. |
//! | 3 | `template` | Names the text that lines of one kind share. |
//! | 4 | `folder` | Names long folders. |
//! | 5 | `heading` | Puts what neighbouring lines begin with above them. |

mod class;
mod cost;
mod elide;
mod folder;
mod heading;
mod index;
mod names;
mod pointer;
mod repeat;
mod split;
mod stamp;
mod template;

use std::borrow::Cow;

use crate::call::Call;
use crate::outline::{END, END_JOINED, SIGIL};
use class::Class;
pub(crate) use class::kind_of;
pub(crate) use cost::{cost, fewest_tokens, is_clear_saving};
pub(crate) use heading::heading_of;
pub(crate) use index::Texts;
use names::Namer;
pub(crate) use names::Names;
pub(crate) use pointer::Pointer;
pub(crate) use repeat::Repeat;
pub(crate) use split::Lines;
pub(crate) use stamp::begins_with_time;

// The parts of the legend. Each is given only where the text uses what it explains.
const POINTER: &str =
    "`» n lines as …` are those that stand there between the same two lines as here";
const HEADING: &str = "`» x…` begins each line below it, up to the next one or `» end`";
const JOINED: &str = "+ in a » line means no line break";
const UNFINISHED: &str = "`unfinished` data stops before its last brackets";
const NAME: &str = "$x is its definition";
const TEMPLATE: &str = "$x(a b) is its definition with a for <1> and b for <2>";

/// A line that is shown.
struct Row<'t> {
    /// Without its heading, once it has one.
    text: Cow<'t, str>,
    class: Class,
    /// How many of its first bytes may go into a heading.
    max_heading_len: usize,
    /// The heading that begins here.
    heading: Option<String>,
    is_under_heading: bool,
    /// The definitions that it is the first to use, each a line.
    definitions: Vec<String>,
    /// The pointer or repeat that follows it.
    elision: Option<String>,
}

impl<'t> Row<'t> {
    fn new(text: Cow<'t, str>, class: Class) -> Self {
        Self {
            max_heading_len: text.len(),
            text,
            class,
            heading: None,
            is_under_heading: false,
            definitions: Vec::new(),
            elision: None,
        }
    }
}

pub(crate) struct Written {
    pub(crate) text: String,
    pub(crate) legend: Vec<&'static str>,
}

/// Writes the lines of an outline. `pack` writes each piece of data. None if nothing would change.
pub(crate) fn write(
    lines: &Lines,
    call: &Call,
    earlier: Option<&Texts>,
    uses_names: bool,
    pack: &mut dyn FnMut(&str) -> String,
) -> Option<Written> {
    let classes = class::classify(lines, call);
    let (mut rows, has_pointers) = elide::shown_rows(lines, &classes, earlier);
    for row in rows.iter_mut().filter(|row| row.class == Class::Data) {
        row.text = pack(&row.text).into();
    }

    let mut legend = Vec::new();
    if directives(&rows).any(|line| line.starts_with("» +") || line == END_JOINED) {
        legend.push(JOINED);
    }
    if directives(&rows).any(|line| line.contains(", unfinished, ")) {
        legend.push(UNFINISHED);
    }
    if has_pointers {
        legend.push(POINTER);
    }

    // File text is never reshaped. Beside it, the paths of search hits may be.
    if !call.gives_file_text() || call.also_searches {
        let mut namer = Namer::new(lines.whole());
        if uses_names && template::apply(&mut rows, &mut namer) {
            legend.push(TEMPLATE);
        }
        if uses_names && folder::apply(&mut rows, &mut namer) {
            legend.push(NAME);
        }
        if heading::apply(&mut rows) {
            legend.push(HEADING);
        }
    }

    let is_changed = !legend.is_empty()
        || rows.iter().any(|row| row.elision.is_some() || row.class == Class::Directive);
    if !is_changed {
        return None;
    }
    Some(Written { text: joined(&rows), legend })
}

fn directives<'r>(rows: &'r [Row]) -> impl Iterator<Item = &'r str> {
    rows.iter().filter(|row| row.class == Class::Directive).map(|row| &*row.text)
}

fn joined(rows: &[Row]) -> String {
    let mut text = String::new();
    let mut is_headed = false;

    for row in rows {
        // Any directive of the outline ends a heading too.
        if is_headed && !row.is_under_heading && row.class != Class::Directive {
            text.extend([END, "\n"]);
        }
        is_headed = row.is_under_heading;

        for definition in &row.definitions {
            text.extend([SIGIL, definition, "\n"]);
        }
        if let Some(heading) = &row.heading {
            text.extend([SIGIL, heading, heading::MORE, "\n"]);
        }
        text.extend([&row.text, "\n"]);
        if let Some(elision) = &row.elision {
            text.extend([SIGIL, elision, "\n"]);
        }
    }
    text.pop();
    text
}
