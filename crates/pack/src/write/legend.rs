//! The line that explains a text: a few words for each construct that it uses, and no more.

use crate::syntax::MARK;

/// A part of the notation that the legend can explain.
#[derive(Clone, Copy)]
pub(crate) enum Construct {
    Lasting,
    Name,
    Template,
    Table,
    RowBody,
    KeyedRow,
    Hole,
    Default,
    Absent,
    Heading,
    WholeRow,
    Join,
    Block,
    CrlfBlock,
    Embedded,
    Frame,
    Same,
    Change,
    Base,
    Changes,
    Row,
    Removal,
    Move,
    Spread,
    Replace,
    Repeat,
}

const EXPLANATIONS: [(Construct, &str); 26] = [
    (Construct::Lasting, "definitions hold for later results"),
    (Construct::Name, "$x is its definition"),
    (Construct::Template, "T(a b) fills template T"),
    (Construct::Table, "rows fill columns in order"),
    (Construct::RowBody, "`as` shows each row's object"),
    (Construct::KeyedRow, "k: is a row's key"),
    (Construct::Hole, "<x> is x's value"),
    (Construct::Default, "x=v is a default or overrides one"),
    (Construct::Absent, "- is an absent key"),
    (Construct::Heading, "# x=v holds for the rows below"),
    (Construct::WholeRow, "= v is a whole row"),
    (Construct::Join, "+ joins text"),
    (Construct::Block, "\"\"\" is verbatim text"),
    (Construct::CrlfBlock, "\"\"\"crlf is text with CRLF"),
    (Construct::Embedded, "json(v) is v as a JSON string"),
    (Construct::Frame, "@n and a hash begin value n; definitions last until `full`"),
    (Construct::Same, "`same` is the value before"),
    (
        Construct::Change,
        "`change` is the value before with these paths set, and a{…} edits within a",
    ),
    (Construct::Base, "@m after `same` or `change` means value m, not the one before"),
    (Construct::Changes, "changes set the paths given and keep the rest, and a{…} edits within a"),
    (Construct::Row, "a[k=v] is the row of a with that k, and a[i] counts from 0"),
    (Construct::Removal, "a:- removes a"),
    (Construct::Move, "move(i) puts it at place i, from 0"),
    (Construct::Spread, "*[…] is those rows"),
    (Construct::Replace, "replace(a b) writes b for a in every string within"),
    (Construct::Repeat, "repeat(from=a to=b) is the text above from a through b"),
];

#[derive(Clone, Copy, Default)]
pub(crate) struct Constructs(u32);

impl Constructs {
    pub(crate) fn add(&mut self, construct: Construct) {
        self.0 |= 1 << construct as u32;
    }

    pub(crate) fn remove(&mut self, construct: Construct) {
        self.0 &= !(1 << construct as u32);
    }

    pub(crate) fn without(self, others: Self) -> Self {
        Self(self.0 & !others.0)
    }

    pub(crate) fn add_all(&mut self, others: Self) {
        self.0 |= others.0;
    }

    /// What the constructs mean.
    pub(crate) fn explanations(self) -> Vec<&'static str> {
        let used =
            EXPLANATIONS.iter().filter(|(construct, _)| self.0 & (1 << *construct as u32) != 0);
        used.map(|(_, explanation)| *explanation).collect()
    }

    /// The first line of a text that uses these constructs, with its line break.
    pub(crate) fn legend(self) -> String {
        match self.0 {
            0 => format!("{MARK} JSON: needless quotes and commas are left out\n"),
            _ => format!("{MARK} JSON: {}\n", self.explanations().join("; ")),
        }
    }

    /// The legend for those of `used` that are not in this set yet. It adds them to the set.
    pub(crate) fn explain(&mut self, used: Self) -> String {
        let new = used.without(*self);
        self.add_all(new);
        if new.0 == 0 { String::new() } else { new.legend() }
    }
}
