//! Reads the definition of a template into a form that is quick to fill.

use std::hash::BuildHasher;

use compact_str::CompactString;
use foldhash::fast::RandomState;

use super::flat::Flat;
use super::value::QUOTE_HINT;
use super::{Fixed, Reader};
use crate::error::{Error, ErrorKind, Result, excerpt};
use crate::index::Index;
use crate::syntax::{Delimiter, call_len};

#[derive(Default)]
pub(crate) struct Template {
    pub(crate) params: Vec<Param>,
    index: Index,
    hasher: RandomState,
    /// The parameters that values without a name go to, in order.
    pub(crate) positional: Vec<usize>,
    /// The parameters with defaults, each after those that its holes name.
    pub(crate) defaulted: Vec<usize>,
    pub(crate) body: Expr,
    pub(super) flat: Flat,
}

pub(crate) struct Param {
    /// As a JSON string.
    pub(crate) name: CompactString,
    pub(crate) default: Option<Expr>,
}

/// A value with holes.
#[derive(Default)]
pub(crate) enum Expr {
    #[default]
    Absent,
    Fixed(Fixed),
    Hole(Hole),
    /// Text before each hole, and the text after the last.
    Pattern(Vec<(CompactString, Hole)>, CompactString),
    /// An object or a list: its brackets, and each item after its `"key":`, if it has one.
    Container([char; 2], Vec<(CompactString, Expr)>),
}

pub(crate) struct Hole {
    pub(crate) param: usize,
    /// Where its key stands in the packed text. A record's fields have none.
    key_at: Option<usize>,
}

impl Hole {
    fn with_key_at(at: usize) -> Self {
        Self { param: 0, key_at: Some(at) }
    }
}

impl Expr {
    fn bytes(&self) -> usize {
        let contents = match self {
            Self::Absent | Self::Hole(_) => 0,
            Self::Fixed(value) => value.json.len(),
            Self::Pattern(pieces, end) => {
                end.len() + pieces.iter().map(|(text, _)| text.len()).sum::<usize>()
            }
            Self::Container(_, items) => {
                items.iter().map(|(key, item)| key.len() + item.bytes()).sum()
            }
        };
        size_of::<Self>() + contents
    }

    fn each_hole(&mut self, visit: &mut impl FnMut(&mut Hole) -> Result<()>) -> Result<()> {
        match self {
            Self::Absent | Self::Fixed(_) => {}
            Self::Hole(hole) => visit(hole)?,
            Self::Pattern(pieces, _) => {
                for (_, hole) in pieces {
                    visit(hole)?;
                }
            }
            Self::Container(_, items) => {
                for (_, item) in items {
                    item.each_hole(visit)?;
                }
            }
        }
        Ok(())
    }
}

impl Template {
    /// With room for the parameters of most templates.
    pub(super) fn new() -> Self {
        const PARAMS: usize = 14;
        Self {
            params: Vec::with_capacity(PARAMS),
            index: Index::with_capacity(PARAMS),
            positional: Vec::with_capacity(PARAMS),
            ..Self::default()
        }
    }

    /// Roughly how much memory it holds.
    pub(crate) fn bytes(&self) -> usize {
        let mut bytes = self.body.bytes() + self.flat.json.len();
        for param in &self.params {
            bytes += param.name.len() + param.default.as_ref().map_or(0, Expr::bytes);
        }
        bytes
    }

    /// Finds a parameter by its name as a JSON string.
    pub(super) fn param_named(&self, name: &str) -> Option<usize> {
        let is_match = |param: u32| self.params[param as usize].name == name;
        self.index.find(self.hasher.hash_one(name) as u32, is_match).map(|param| param as usize)
    }

    fn add_param(&mut self, param: Param) {
        self.index
            .insert(self.hasher.hash_one(param.name.as_str()) as u32, self.params.len() as u32);
        self.params.push(param);
    }

    /// The body of a template that states none: these parameters as the fields of an object.
    pub(super) fn record_body(&self, params: impl Iterator<Item = usize>) -> Expr {
        let fields = params.map(|param| {
            (self.params[param].name.clone() + ":", Expr::Hole(Hole { param, key_at: None }))
        });
        Expr::Container(['{', '}'], fields.collect())
    }
}

impl Reader<'_> {
    /// Reads what follows the name in `Name(…) = body` or `record Name(…)`.
    pub(super) fn template_definition(&mut self, name: &str, is_record: bool) -> Result<Template> {
        let mut template = Template::new();
        self.signature(&mut template, true)?;

        template.body = if is_record {
            template.record_body(0..template.params.len())
        } else {
            self.cursor.skip_blanks();
            if !self.cursor.eat(b'=') {
                let expected =
                    format!("`=` to define {}, which is not defined above", excerpt(name));
                let hint = "define a template on an earlier line than its calls";
                return Err(self.cursor.expected(&expected).with_hint(hint));
            }
            self.cursor.skip_blanks();
            self.expr()?
        };
        self.link(template)
    }

    /// Adds the parameters of `(a b c=1)`, and returns what stands between them.
    pub(super) fn signature(
        &mut self,
        template: &mut Template,
        by_position: bool,
    ) -> Result<Delimiter> {
        if !self.cursor.eat(b'(') {
            return Err(self.cursor.expected("`(`").with_hint("list the columns as in (id name)"));
        }
        self.cursor.skip_blanks();
        if self.cursor.eat(b')') {
            return Ok(Delimiter::Space);
        }

        let mut delimiter = None;
        loop {
            self.param(template, by_position)?;
            let spaced = self.cursor.skip_blanks();
            if self.cursor.eat(b')') {
                return Ok(delimiter.unwrap_or(Delimiter::Space));
            }

            let found = match self.cursor.peek() {
                Some(b',') => Some(Delimiter::Comma),
                Some(b'|') => Some(Delimiter::Bar),
                _ if spaced => Some(Delimiter::Space),
                _ => None,
            };
            // The first delimiter decides, and the others must be the same.
            delimiter = delimiter.or(found);
            if found.is_none() || found != delimiter {
                let hint = "separate all columns in the same way: by spaces, by commas or by bars";
                return Err(self.cursor.expected("another column or `)`").with_hint(hint));
            }
            if found != Some(Delimiter::Space) {
                self.cursor.at += 1;
                self.cursor.skip_blanks();
            }
        }
    }

    fn param(&mut self, template: &mut Template, by_position: bool) -> Result<()> {
        let at = self.cursor.at;
        let number = template.params.len();
        let name = self.owned_key()?;

        // A name at the very end may be cut off, and so only look like an earlier one.
        if template.param_named(&name).is_some() && !self.cursor.is_exhausted() {
            return Err(self.defined_twice(at, name.trim_matches('"')));
        }

        let default = if !self.cursor.eat(b'=') {
            None
        } else if self.eat_absent(Delimiter::Space) {
            Some(Expr::Absent)
        } else {
            Some(self.expr()?)
        };

        if by_position && default.is_none() {
            template.positional.push(number);
        }
        template.add_param(Param { name, default });
        Ok(())
    }

    /// Reads a value that may have holes.
    pub(super) fn expr(&mut self) -> Result<Expr> {
        match self.cursor.peek() {
            Some(b'{') if !self.at_table() => self.container_expr(['{', '}'], Self::field_expr),
            Some(b'[') if !self.at_table() => self.container_expr(['[', ']'], |reader| {
                Ok((CompactString::default(), reader.expr()?))
            }),

            // Tables and calls take no holes, so they are read as plain values.
            Some(b'{' | b'[') => self.fixed(Self::value).map(Expr::Fixed),
            _ if call_len(self.cursor.rest()).is_some() => self.fixed(Self::value).map(Expr::Fixed),
            _ => self.text_expr(),
        }
    }

    fn container_expr(
        &mut self,
        brackets: [char; 2],
        item: fn(&mut Self) -> Result<(CompactString, Expr)>,
    ) -> Result<Expr> {
        let mut items = Vec::with_capacity(8);
        self.nested(|reader| {
            reader.items(brackets[1] as u8, |reader| {
                items.push(item(reader)?);
                Ok(())
            })
        })?;
        Ok(Expr::Container(brackets, items))
    }

    /// Reads `key:value`, or a key alone, which is short for `key:<key>`.
    fn field_expr(&mut self) -> Result<(CompactString, Expr)> {
        let at = self.cursor.at;
        let mut key = self.owned_key()?;

        let mut ahead = self.cursor;
        ahead.skip_space();
        let value = if ahead.eat(b':') {
            self.cursor = ahead;
            self.cursor.skip_space();
            self.expr()?
        } else {
            Expr::Hole(Hole::with_key_at(at))
        };

        key.push(':');
        Ok((key, value))
    }

    fn text_expr(&mut self) -> Result<Expr> {
        let start = self.cursor;
        if start.peek() == Some(b'<') {
            // A hole that stands alone keeps its value's type. Within text it makes a string.
            let key_at = self.hole()?;
            if !self.text_goes_on() {
                return Ok(Expr::Hole(Hole::with_key_at(key_at)));
            }
            self.cursor = start;
        }

        let base = self.out.len();
        let mut sites = Vec::new();
        let height = self.text(Some(&mut sites))?;

        let mut pieces = Vec::with_capacity(sites.len());
        let mut from = base;
        for site in sites {
            pieces.push((self.out[from..site.offset].into(), Hole::with_key_at(site.key_at)));
            from = site.offset;
        }
        let json = self.out[from..].into();
        self.out.truncate(base);
        Ok(if pieces.is_empty() {
            Expr::Fixed(Fixed { json, height })
        } else {
            Expr::Pattern(pieces, json)
        })
    }

    /// Points each hole at its parameter, and orders the defaults.
    pub(super) fn link(&mut self, mut template: Template) -> Result<Template> {
        if self.needs_value && self.cursor.is_exhausted() {
            return Err(self.cursor.cut_off("more after the template"));
        }

        let mut body = std::mem::take(&mut template.body);
        body.each_hole(&mut |hole| self.resolve(hole, &template))?;
        template.flat = Flat::of(&body);
        template.body = body;

        let mut has_holes = vec![false; template.params.len()];
        for (number, has_holes) in has_holes.iter_mut().enumerate() {
            let Some(mut default) = template.params[number].default.take() else { continue };
            default.each_hole(&mut |hole| {
                *has_holes = true;
                self.resolve(hole, &template)
            })?;
            template.params[number].default = Some(default);
            template.defaulted.push(number);
        }

        // Defaults without holes are filled first, so that those with holes may use any of them.
        template.defaulted.sort_by_key(|&number| has_holes[number]);

        self.check_default_order(&mut template.params, &has_holes)?;
        Ok(template)
    }

    fn resolve(&mut self, hole: &mut Hole, template: &Template) -> Result<()> {
        let Some(at) = hole.key_at else { return Ok(()) };
        let Some(param) = self.with_key_at(at, |key| template.param_named(key))? else {
            let message = "is not a parameter of this template";
            let error = self.hole_error(at, message)?;
            return Err(error.with_hint(format!("add it to the parameters, or {QUOTE_HINT}")));
        };
        hole.param = param;
        Ok(())
    }

    fn check_default_order(&mut self, params: &mut [Param], has_holes: &[bool]) -> Result<()> {
        for (number, param) in params.iter_mut().enumerate() {
            let Some(default) = &mut param.default else { continue };
            default.each_hole(&mut |hole| match hole.key_at {
                Some(at) if hole.param >= number && has_holes[hole.param] => {
                    let error = self.hole_error(at, "is used before its own default is filled")?;
                    Err(error.with_hint("put a default with holes before the defaults that use it"))
                }
                _ => Ok(()),
            })?;
        }
        Ok(())
    }

    /// Reads a key again, which is cheaper than keeping each hole's.
    fn with_key_at<T>(&mut self, at: usize, look: impl FnOnce(&str) -> T) -> Result<T> {
        let resumed = std::mem::replace(&mut self.cursor.at, at);
        let start = self.out.len();
        self.key()?;
        let found = look(&self.out[start..]);
        self.out.truncate(start);
        self.cursor.at = resumed;
        Ok(found)
    }

    fn hole_error(&mut self, key_at: usize, fault: &str) -> Result<Error> {
        let name = self.with_key_at(key_at, |key| excerpt(key.trim_matches('"')))?;
        let at = key_at - usize::from(self.cursor.text[..key_at].ends_with('<'));
        Ok(self.cursor.error_at(at, ErrorKind::Name, format!("{name} {fault}")))
    }
}
