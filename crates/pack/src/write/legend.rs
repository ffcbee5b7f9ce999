//! The line that explains a text: a few words for each construct that it uses, and no more.

use crate::syntax::MARK;

#[derive(Clone, Copy)]
pub(crate) enum Construct {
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
}

const EXPLANATIONS: [(Construct, &str); 14] = [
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
];

#[derive(Clone, Copy, Default)]
pub(crate) struct Constructs(u16);

impl Constructs {
    pub(super) fn add(&mut self, construct: Construct) {
        self.0 |= 1 << construct as u16;
    }

    /// The first line of a text that uses these constructs, with its line break.
    pub(crate) fn legend(self) -> String {
        let used =
            EXPLANATIONS.iter().filter(|(construct, _)| self.0 & (1 << *construct as u16) != 0);
        let explanations: Vec<&str> = used.map(|(_, explanation)| *explanation).collect();
        match explanations[..] {
            [] => format!("{MARK} JSON: needless quotes and commas are left out\n"),
            _ => format!("{MARK} JSON: {}\n", explanations.join("; ")),
        }
    }
}
