//! Reads packed text back to its outline. It is both the first half of restoring and the check.

use std::ops::Range;

use tersely_pack::internal::ReadValue;

use crate::call::Call;
use crate::error::{Error, Result};
use crate::history::History;
use crate::lines::{Names, Pointer, Repeat, heading_of};
use crate::mark::{Mark, Marked, check_of, letters_of};
use crate::outline::{self, Directive, END, END_JOINED, END_UNESCAPED, SIGIL};

/// How many bytes of lines a byte of text may stand for. The encoder keeps below it.
const MAX_GROWTH: usize = 8192;

/// What a packed text stands for.
#[derive(Default)]
pub(crate) struct Expanded {
    pub(crate) outline: String,
    /// The lines of the outline that the text doesn't show.
    pub(crate) hidden: Vec<Range<usize>>,
    /// The lines of earlier results that it points to, by the result's number.
    pub(crate) targets: Vec<(u64, Range<usize>)>,
    /// Its only piece of data, if later results may build on that.
    pub(crate) value: Option<ReadValue>,
}

/// `history` holds the results before a numbered one.
pub(crate) fn expand(marked: &Marked, call: &Call, history: &History) -> Result<Expanded> {
    let Marked { mark, body, .. } = *marked;
    let expanded = match mark {
        Mark::Json => bare_json(body, None)?,
        Mark::Value { .. } | Mark::ResultV1 { .. } => bare_json(body, Some(history))?,
        Mark::Text { .. } => Expander::new(body, None).run()?,
        Mark::Result { .. } if outline::has_sigil(body) => {
            Expander::new(body, Some(history)).run()?
        }
        Mark::Result { .. } => bare_json(body, Some(history))?,
    };

    let is_intact = match mark {
        Mark::Text { check } | Mark::Result { check, .. } => check == check_of(&expanded.outline),
        Mark::Value { check, .. } => check == letters_of(&expanded.outline, call.hash),
        Mark::Json | Mark::ResultV1 { .. } => true,
    };
    if !is_intact {
        return Err(Error::damaged("the text doesn't match the check in its first line"));
    }
    Ok(expanded)
}

/// Reads a text as if no result stood before it.
pub(crate) fn expand_alone(marked: &Marked, call: &Call) -> Result<Expanded> {
    expand(marked, call, &History::default())
}

fn bare_json(body: &str, history: Option<&History>) -> Result<Expanded> {
    let (json, value) = read_data(body, history)?;
    Ok(Expanded {
        outline: format!("{}\n{json}\n{END}", outline::JSON),
        value,
        ..Expanded::default()
    })
}

fn read_data(body: &str, history: Option<&History>) -> Result<(String, Option<ReadValue>)> {
    let Some(history) = history else {
        let json = tersely_pack::unpack(body).map_err(|error| Error::damaged(error.message()))?;
        // The values of JSON Lines are a list here, so that data is always one line.
        if json.contains('\n') {
            return Err(Error::damaged("expected one value"));
        }
        return Ok((json, None));
    };
    let value = history.values.read(body).map_err(|error| Error::in_value(&error, body))?;
    Ok((value.json.clone(), Some(value)))
}

fn data_count(body: &str) -> usize {
    let directives = body.split('\n').filter_map(Directive::parse);
    directives.filter(|directive| matches!(directive, Directive::Data { .. })).count()
}

struct Expander<'t> {
    body: &'t str,
    /// The body from the next line on.
    rest: Option<&'t str>,
    history: Option<&'t History>,
    /// Several pieces of data in one result each stand alone: "result 3" could mean any of them.
    has_one_block: bool,
    heading: String,
    names: Names,
    open_strings: usize,
    /// Where each line of the outline begins.
    starts: Vec<usize>,
    /// How many more bytes the outline may grow by.
    room: usize,
    expanded: Expanded,
}

impl<'t> Expander<'t> {
    fn new(body: &'t str, history: Option<&'t History>) -> Self {
        Self {
            body,
            rest: Some(body),
            history,
            has_one_block: history.is_some() && data_count(body) == 1,
            heading: String::new(),
            names: Names::default(),
            open_strings: 0,
            starts: Vec::new(),
            room: body.len().saturating_mul(MAX_GROWTH).min(tersely_pack::MAX_INPUT_BYTES),
            expanded: Expanded::default(),
        }
    }

    fn run(mut self) -> Result<Expanded> {
        while let Some(line) = self.next_line() {
            if let Err(error) = self.line(line) {
                let offset = tersely_pack::internal::raw::offset(self.body, line);
                return Err(error.at(self.body, offset));
            }
        }

        // What is still open ends with the text.
        for _ in 0..self.open_strings {
            self.push(END_UNESCAPED);
        }

        // Each line was added with a break, and the last one has none.
        self.expanded.outline.pop();
        Ok(self.expanded)
    }

    fn next_line(&mut self) -> Option<&'t str> {
        let rest = self.rest?;
        let Some((line, after)) = rest.split_once('\n') else {
            return self.rest.take();
        };
        self.rest = Some(after);
        Some(line)
    }

    fn line(&mut self, line: &'t str) -> Result<()> {
        let Some(words) = line.strip_prefix(SIGIL) else {
            let text = self.names.expand(line, self.room)?;
            self.spend(self.heading.len() + text.len())?;
            self.starts.push(self.expanded.outline.len());
            self.expanded.outline.extend([&self.heading, &*text, "\n"]);
            return Ok(());
        };

        if line == END {
            self.heading.clear();
        } else if let Some(pointer) = Pointer::parse(words) {
            self.pointer(&pointer)?;
        } else if let Some(repeat) = Repeat::parse(words) {
            self.repeat(&repeat)?;
        } else if let Some(bytes) = self.names.define(words, self.room)? {
            self.spend(bytes)?;
        } else if let Some(heading) = heading_of(words) {
            self.heading = self.names.expand(heading, self.room)?.into_owned();
            self.spend(self.heading.len())?;
        } else if let Some(directive) = Directive::parse(line) {
            self.directive(line, &directive)?;
        } else {
            return Err(Error::damaged("this line is not one that Tersely writes"));
        }
        Ok(())
    }

    fn directive(&mut self, line: &str, directive: &Directive) -> Result<()> {
        self.heading.clear();
        self.push(line);
        match directive {
            Directive::Data { .. } => self.data()?,
            Directive::Unescaped { .. } => self.open_strings += 1,
            Directive::EndUnescaped => self.open_strings = self.open_strings.saturating_sub(1),
            Directive::Crlf => {}
        }
        Ok(())
    }

    fn data(&mut self) -> Result<()> {
        let rest = self.rest.ok_or_else(|| Error::damaged("expected data after this line"))?;

        // Data with no end line runs to the end of the text.
        let mut body = rest;
        let mut end = END;
        while let Some(line) = self.next_line() {
            if line == END || line == END_JOINED {
                body = &rest[..tersely_pack::internal::raw::offset(rest, line)];
                end = line;
                break;
            }
        }

        let history = if self.has_one_block { self.history } else { None };
        let (json, value) = read_data(body, history)?;
        self.spend(json.len())?;
        self.expanded.value = value;
        self.push(&json);
        self.push(end);
        Ok(())
    }

    fn pointer(&mut self, pointer: &Pointer) -> Result<()> {
        let Some(anchor) = self.starts.len().checked_sub(1) else {
            return Err(Error::damaged("expected a line above the pointer"));
        };
        let first = self.written_line(anchor);

        let lines = match pointer.result {
            None => self.copy_from_above(pointer, first)?,
            Some(number) => {
                let Some((lines, target)) = self.copy_from_result(pointer, first, number) else {
                    return Err(Error::base(format!("result {number} is missing or was changed")));
                };
                // The target's first line is shown here too, so it doesn't count as pointed to.
                self.expanded.targets.push((number, target.start + 1..target.end));
                lines
            }
        };
        self.push_hidden(&lines)
    }

    fn copy_from_above(&self, pointer: &Pointer, first: &str) -> Result<String> {
        let Some(target) = pointer.target(None, self.starts.len()) else {
            return Err(Error::damaged("no such lines stand above"));
        };
        let lines = pointer.copy(first, target.map(|index| self.written_line(index)), self.room);
        lines.ok_or_else(|| Error::damaged("the lines above don't match"))
    }

    /// The lines that a pointer stands for, and its target in the earlier result.
    fn copy_from_result(
        &self,
        pointer: &Pointer,
        first: &str,
        number: u64,
    ) -> Option<(String, Range<usize>)> {
        let base = self.history?.texts.get(number)?;
        let target = pointer.target(Some(base), base.len())?;
        let lines = pointer.copy(first, target.clone().map(|index| base.text(index)), self.room)?;
        Some((lines, target))
    }

    fn repeat(&mut self, repeat: &Repeat) -> Result<()> {
        let first = self.starts.len().checked_sub(repeat.lines);
        let Some(&start) = first.and_then(|first| self.starts.get(first)) else {
            return Err(Error::damaged("no such lines stand above"));
        };

        let unit = self.expanded.outline[start..].to_owned();
        if unit.len().saturating_mul(repeat.times) > self.room {
            return Err(too_large());
        }
        self.push_hidden(&unit.repeat(repeat.times.saturating_sub(1)))
    }

    fn written_line(&self, index: usize) -> &str {
        let outline = &self.expanded.outline;
        let next = self.starts.get(index + 1).copied().unwrap_or(outline.len());
        &outline[self.starts[index]..next - 1]
    }

    /// Adds lines that each end with a line break.
    fn push_hidden(&mut self, lines: &str) -> Result<()> {
        self.spend(lines.len())?;
        let first = self.starts.len();
        for line in lines.split_terminator('\n') {
            self.push(line);
        }
        self.expanded.hidden.push(first..self.starts.len());
        Ok(())
    }

    fn push(&mut self, line: &str) {
        self.starts.push(self.expanded.outline.len());
        self.expanded.outline.extend([line, "\n"]);
    }

    fn spend(&mut self, bytes: usize) -> Result<()> {
        self.room = self.room.checked_sub(bytes).ok_or_else(too_large)?;
        Ok(())
    }
}

pub(crate) fn too_large() -> Error {
    Error::damaged(format!("the text stands for more than {MAX_GROWTH} times its size"))
}
