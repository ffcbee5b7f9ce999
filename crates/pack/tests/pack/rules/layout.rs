//! Takes packed text apart as a reader sees it, with none of the crate's own code.

use std::collections::HashMap;

#[derive(Clone, Debug, Default)]
pub(super) struct Header {
    /// Each parameter's label, and its default.
    pub(super) params: Vec<(String, Option<String>)>,
    /// The keys of the object that it makes.
    pub(super) fields: Vec<String>,
    /// For each value that is a whole parameter: that parameter's label, and the keys that lead to it.
    pub(super) holes: Vec<(String, Vec<String>)>,
    pub(super) text: String,
}

/// A row or a call.
#[derive(Debug)]
pub(super) struct Record {
    pub(super) header: Header,
    /// Each value, after its label if it has one.
    pub(super) cells: Vec<(Option<String>, String)>,
    /// For a call, what stands between its values.
    pub(super) separators: Vec<char>,
    /// How many rows enclose it.
    pub(super) depth: usize,
    pub(super) is_row: bool,
}

#[derive(Default)]
pub(super) struct Layout {
    pub(super) names: Vec<String>,
    pub(super) templates: HashMap<String, Header>,
    pub(super) records: Vec<Record>,
    /// Each row of any table, from the start of its line.
    pub(super) rows: Vec<String>,
    /// The lines above the value.
    pub(super) definitions: String,
}

impl Layout {
    pub(super) fn of(packed: &str) -> Self {
        let mut reader = Reader { text: packed, ..Reader::default() };
        while reader.definition() {
            reader.eat("\n");
        }
        reader.layout.definitions = packed[..reader.at].into();
        while reader.at < packed.len() {
            reader.value();
            reader.eat("\n");
        }
        reader.layout
    }
}

#[derive(Default)]
struct Reader<'t> {
    text: &'t str,
    at: usize,
    depth: usize,
    /// The keys that lead here, and the holes so far, within a body.
    path: Vec<String>,
    holes: Vec<(String, Vec<String>)>,
    fields: Vec<String>,
    layout: Layout,
}

impl<'t> Reader<'t> {
    fn rest(&self) -> &'t str {
        &self.text[self.at..]
    }

    fn eat(&mut self, text: &str) -> bool {
        let found = self.rest().starts_with(text);
        self.at += if found { text.len() } else { 0 };
        found
    }

    fn take_until(&mut self, ends: &str) -> &'t str {
        let rest = self.rest();
        let len = rest.find(|c| ends.contains(c)).unwrap_or(rest.len());
        self.at += len;
        &rest[..len]
    }

    fn skip(&mut self, marks: &str) {
        self.at = self.text.len() - self.rest().trim_start_matches(|c| marks.contains(c)).len();
    }

    /// Reads with `read`, and returns the text that it moved over.
    fn text_of(&mut self, read: impl FnOnce(&mut Self)) -> String {
        let start = self.at;
        read(self);
        self.text[start..self.at].into()
    }

    fn definition(&mut self) -> bool {
        let start = self.at;
        let is_record = self.eat("record ");
        let name = self.take_until(" (\n");
        if name.starts_with('$') && self.eat(" = ") {
            self.layout.names.push(name[1..].into());
            self.value();
        } else if is_template_name(name)
            && self.rest().starts_with('(')
            && !self.layout.templates.contains_key(name)
        {
            let header = self.header(if is_record { "" } else { " = " });
            self.layout.templates.insert(name.into(), header);
        } else {
            self.at = start;
        }
        self.at > start
    }

    fn header(&mut self, before_body: &str) -> Header {
        let start = self.at;
        let mut header = Header { params: self.signature(), ..Header::default() };
        if self.eat(" by ") {
            header.params.extend(self.signature());
        }

        if !before_body.is_empty() && self.eat(before_body) {
            let outer_path = std::mem::take(&mut self.path);
            self.holes.clear();
            self.fields.clear();
            self.value();
            self.path = outer_path;
            header.holes = std::mem::take(&mut self.holes);
            header.fields = std::mem::take(&mut self.fields);
        } else {
            header.fields = header.params.iter().map(|(label, _)| label.clone()).collect();
        }
        header.text = self.text[start..self.at].into();
        header
    }

    fn signature(&mut self) -> Vec<(String, Option<String>)> {
        let mut params = Vec::new();
        self.eat("(");
        while !self.eat(")") {
            let label = self.key();
            let default = if self.eat("=") { Some(self.text_of(Self::value)) } else { None };
            params.push((label, default));
            self.skip(" ,|");
        }
        params
    }

    fn key(&mut self) -> String {
        if self.rest().starts_with('"') {
            return self.text_of(Self::quoted).trim_matches('"').into();
        }
        self.take_until(" ,|=:(){}[]<>$\"\n#;!~^*&%?'`").into()
    }

    fn quoted(&mut self) {
        let fence = &self.rest()[..self.rest().len() - self.rest().trim_start_matches('"').len()];
        if fence.len() >= 3 {
            self.at += fence.len();
            self.at += self.rest().find(fence).unwrap() + fence.len();
            return;
        }

        self.at += 1;
        loop {
            self.take_until("\"\\");
            if self.eat("\"") {
                return;
            }
            self.at += 2;
        }
    }

    fn value(&mut self) {
        let rest = self.rest();
        let word = rest.split('(').next().unwrap();
        let after_count =
            rest.get(1..).map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
        let is_table = rest.starts_with(['[', '{'])
            && after_count.is_some_and(|after| {
                after.len() < rest.len() - 1
                    && (after.starts_with(" rows") || after.starts_with(" lines"))
            });

        if is_table {
            self.table();
        } else if self.eat("[") {
            while !self.eat("]") {
                self.value();
                self.skip(" ,\n");
            }
        } else if self.eat("{") {
            self.object();
        } else if let Some(header) =
            self.layout.templates.get(word).filter(|_| word.len() < rest.len())
        {
            let header = header.clone();
            self.at += word.len() + 1;
            self.record(header, ' ', false);
            self.eat(")");
        } else {
            self.scalar();
        }
    }

    fn object(&mut self) {
        while !self.eat("}") {
            let key = self.key();
            if self.path.is_empty() {
                self.fields.push(key.clone());
            }

            self.path.push(key.clone());
            if self.eat(":") {
                let value = self.text_of(Self::value);
                if let Some(label) = value.strip_prefix('<').and_then(|rest| rest.strip_suffix('>'))
                {
                    self.holes.push((label.into(), self.path.clone()));
                }
            } else {
                self.holes.push((key, self.path.clone()));
            }
            self.path.pop();
            self.skip(" ,");
        }
    }

    fn scalar(&mut self) {
        if self.eat("json(") {
            self.value();
            self.take_until(")");
            self.eat(")");
        }

        loop {
            self.take_until(" ,|\n)]}\"{<");
            if self.rest().starts_with('"') {
                self.quoted();
            } else if self.eat("<") {
                self.key();
            } else if self.eat("{") {
                self.take_until("}");
                self.eat("}");
            } else {
                return;
            }
        }
    }

    fn table(&mut self) {
        let is_keyed = self.rest().starts_with('{');
        self.take_until("s");
        self.at += 1;
        let header_at = self.at;
        let mut header = None;
        if self.eat(" of ") {
            let name = self.take_until(" \n");
            header = Some(self.layout.templates[name].clone());
        }
        let mut delimiter = ' ';
        if self.eat(" ") {
            let start = self.at;
            self.at += 1;
            self.key();
            delimiter = self.rest().chars().next().filter(|c| ",|".contains(*c)).unwrap_or(' ');
            self.at = start;
            let own = self.header(" as ");
            header.get_or_insert(own);
        }
        assert!(!self.text[header_at..self.at].contains('\n'), "a header has several lines");

        loop {
            self.eat("\n");
            let line_at = self.at;
            self.skip(" ");
            if self.eat(if is_keyed { "}" } else { "]" }) {
                return;
            }
            if header.is_some() && self.rest().starts_with(['#', '(']) {
                self.take_until("\n");
                continue;
            }
            self.row(header.clone(), delimiter, is_keyed);
            self.layout.rows.push(self.text[line_at..self.at].into());
        }
    }

    fn row(&mut self, header: Option<Header>, delimiter: char, is_keyed: bool) {
        if is_keyed {
            self.key();
            self.eat(":");
            self.eat(" ");
        }

        self.depth += 1;
        match header {
            Some(header) if !self.eat("= ") => self.record(header, delimiter, true),
            _ => self.value(),
        }
        self.depth -= 1;
    }

    fn record(&mut self, header: Header, delimiter: char, is_row: bool) {
        let depth = self.depth - usize::from(is_row);
        let mut record =
            Record { header, cells: Vec::new(), separators: Vec::new(), depth, is_row };
        loop {
            let start = self.at;
            let key = self.key();
            let label = if self.at > start && self.eat("=") { Some(key) } else { None };
            if label.is_none() {
                self.at = start;
            }
            record.cells.push((label, self.text_of(|reader| reader.cell(delimiter))));

            match self.rest().chars().next() {
                None | Some('\n' | ')') => break,
                Some(separator) => record.separators.push(separator),
            }
            self.at += 1;
            self.skip(" ");
        }
        self.layout.records.push(record);
    }

    fn cell(&mut self, delimiter: char) {
        let word = self.rest().split('(').next().unwrap();
        let is_value = self.rest().starts_with(['"', '[', '{', '$'])
            || self.rest()[word.len()..].starts_with('(')
                && (word == "json" || self.layout.templates.contains_key(word));
        if delimiter == ' ' || is_value {
            self.value();
        } else {
            self.take_until(&format!("{delimiter}\n"));
        }
    }
}

fn is_template_name(name: &str) -> bool {
    name.starts_with(|c: char| c.is_ascii_uppercase())
}
