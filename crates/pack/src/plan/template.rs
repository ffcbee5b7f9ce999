//! A template as the planner hands it to the writer.

use compact_str::CompactString;
use foldhash::HashMap;
use smallvec::SmallVec;

use crate::tree::{ABSENT, Id};

/// Stands where an argument would, when the parameter's default is right.
pub(crate) const DEFAULTED: Id = ABSENT - 1;

/// A reader loses count of more values than this without their names.
pub(crate) const MAX_POSITIONS: usize = 12;

/// A reader can't tell which is which among more flags, nulls and empty values than this.
pub(crate) const MAX_BLANKS: usize = 3;

#[derive(Default)]
pub(crate) struct Templates {
    pub(crate) all: Vec<Template>,
    /// For each node that fits a named template: the template, and the node's row in it.
    rows: Vec<(u32, u32)>,
    /// For each list or object that has a template to itself: that template.
    own: HashMap<Id, usize>,
}

impl Templates {
    pub(super) fn add(&mut self, template: Template) {
        let number = self.all.len();
        match template.home {
            Home::Table(holder) => {
                self.own.insert(holder, number);
            }
            Home::Named(_) => {
                for (row, &object) in template.objects.iter().enumerate() {
                    let index = object as usize;
                    self.rows.resize(self.rows.len().max(index + 1), (ABSENT, 0));
                    self.rows[index] = (number as u32, row as u32);
                }
            }
        }
        self.all.push(template);
    }

    /// The named template that an object fits, and its row there.
    pub(crate) fn row_of(&self, object: Id) -> Option<(usize, usize)> {
        let &(template, row) = self.rows.get(object as usize)?;
        if template == ABSENT {
            return None;
        }
        Some((template as usize, row as usize))
    }

    pub(crate) fn own_template(&self, holder: Id) -> Option<usize> {
        self.own.get(&holder).copied()
    }

    /// For each item of a table: its row in the template, or `None` if it is written whole.
    pub(crate) fn table_rows(
        &self,
        template: usize,
        items: &[Id],
    ) -> impl Iterator<Item = Option<usize>> {
        let Template { home, objects, .. } = &self.all[template];
        let mut next = 0;
        items.iter().map(move |&item| match home {
            Home::Named(_) => match self.row_of(item) {
                Some((own_template, row)) if own_template == template => Some(row),
                _ => None,
            },
            // A table's own template has its objects in the order of the items.
            Home::Table(_) if objects.get(next) == Some(&item) => {
                next += 1;
                Some(next - 1)
            }
            Home::Table(_) => None,
        })
    }
}

pub(crate) struct Template {
    pub(crate) home: Home,
    /// In the order of the signature.
    pub(crate) params: Vec<Param>,
    /// `None` when the parameters are the fields, in order.
    pub(crate) body: Option<TemplateBody>,
    /// The object that each row stands for.
    pub(crate) objects: Vec<Id>,
}

impl Template {
    pub(crate) fn positional(&self) -> impl Iterator<Item = &Param> {
        self.params.iter().filter(|param| matches!(param.pass, Pass::Position))
    }

    /// The parameters that a repeated header lists.
    pub(crate) fn without_defaults(&self) -> impl Iterator<Item = &Param> {
        self.params.iter().filter(|param| matches!(param.pass, Pass::Position | Pass::Name))
    }

    /// Drops the defaults that no row uses. A template for later texts keeps them, as those may.
    pub(super) fn drop_unused_defaults(&mut self) {
        for param in &mut self.params {
            if matches!(param.pass, Pass::Default(Fill::Value(ABSENT)))
                && !param.args.contains(&DEFAULTED)
            {
                param.pass = Pass::Name;
            }
        }
    }

    /// The arguments that a row writes itself.
    pub(crate) fn arguments(&self, row: usize) -> impl Iterator<Item = (&Param, Id)> {
        let in_row = self.params.iter().filter(|param| !matches!(param.pass, Pass::Heading(_)));
        in_row.map(move |param| (param, param.args[row])).filter(|&(_, arg)| arg != DEFAULTED)
    }

    /// The outermost level of heading that must stand before a row, if any must.
    pub(crate) fn heading_before(&self, row: usize) -> Option<u8> {
        let changed = self.params.iter().filter_map(|param| match param.pass {
            Pass::Heading(level) if row == 0 || param.args[row] != param.args[row - 1] => {
                Some(level)
            }
            _ => None,
        });
        changed.min()
    }

    /// The values and patterns that the definition itself writes.
    pub(crate) fn fills(&self) -> Vec<&Fill> {
        let defaults = self.params.iter().filter_map(|param| match &param.pass {
            Pass::Default(fill) => Some(fill),
            _ => None,
        });
        let mut fills: Vec<_> = defaults.collect();

        let mut open: Vec<_> = self.body.iter().collect();
        while let Some(body) = open.pop() {
            match body {
                TemplateBody::Object(fields) => open.extend(fields.iter().map(|field| &field.1)),
                TemplateBody::List(items) => open.extend(items),
                TemplateBody::Fill(fill) => fills.push(fill),
            }
        }
        fills
    }
}

pub(crate) enum Home {
    /// Defined on its own line, for calls and tables anywhere.
    Named(String),
    /// Stated in the header of the one table that uses it: this list or object.
    Table(Id),
}

pub(crate) struct Param {
    /// Escaped, like all strings here.
    pub(crate) name: CompactString,
    pub(crate) pass: Pass,
    /// Whether its values identify their records, and so are never named or shortened.
    pub(crate) is_identity: bool,
    /// For each row: a node, `ABSENT` or `DEFAULTED`.
    pub(crate) args: Vec<Id>,
}

impl Param {
    /// The level of the headings that give its value, if they do.
    pub(crate) fn heading_level(&self) -> Option<u8> {
        match self.pass {
            Pass::Heading(level) => Some(level),
            _ => None,
        }
    }
}

/// How a parameter gets its value.
pub(crate) enum Pass {
    Position,
    /// Every row gives it, by name. A default of `-` would suggest that most lack it.
    Name,
    /// From a heading of this level, 0 being the outer.
    Heading(u8),
    /// From this, unless a row gives it by name.
    Default(Fill),
}

#[derive(Clone)]
pub(crate) enum Fill {
    /// A node, or `ABSENT`.
    Value(Id),
    /// A lone hole is the parameter's value, whatever its type.
    Pattern(Pieces),
}

pub(crate) type Pieces = SmallVec<[Piece; 2]>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Piece {
    Text(Id),
    /// A parameter, by its place. While drafting, a column.
    Hole(usize),
}

pub(crate) enum TemplateBody {
    Object(Vec<(Id, TemplateBody)>),
    List(Vec<TemplateBody>),
    Fill(Fill),
}
