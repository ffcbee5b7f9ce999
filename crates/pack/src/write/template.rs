//! Writes templates and their calls.

use super::quoting::Spot;
use super::{Construct, DefinitionId, Writer};
use crate::plan::template::{Fill, Home, Param, Pass, Piece, Template, TemplateBody};
use crate::syntax::Delimiter;
use crate::tree::ABSENT;

impl Writer<'_> {
    /// Defines a named template unless it is there, and says whether it can be used.
    pub(super) fn define_template(&mut self, number: usize) -> bool {
        let template = &self.plan.templates.all[number];
        let Home::Named(name) = &template.home else { return true };
        self.plan.known.has_template(name)
            || self.define(DefinitionId::Template(number), |writer| {
                writer.constructs.add(Construct::Template);
                if template.body.is_none() {
                    writer.out.push_str("record ");
                }
                writer.out.push_str(name);
                writer.signature(template, template.params.iter(), Delimiter::Space);
                if let Some(body) = &template.body {
                    writer.out.push_str(" = ");
                    writer.within_header(|writer| writer.body(body, &template.params));
                }
            })
    }

    pub(super) fn signature<'t>(
        &mut self,
        template: &Template,
        params: impl Iterator<Item = &'t Param>,
        delimiter: Delimiter,
    ) {
        self.out.push('(');
        for (index, param) in params.enumerate() {
            if index > 0 {
                self.out.push(char::from(delimiter.byte()));
            }
            self.key(&param.name);
            if let Pass::Default(fill) = &param.pass {
                self.constructs.add(Construct::Default);
                self.out.push('=');
                self.within_header(|writer| writer.fill(fill, &template.params));
            }
        }
        self.out.push(')');
    }

    pub(super) fn body(&mut self, body: &TemplateBody, params: &[Param]) {
        match body {
            TemplateBody::Fill(fill) => self.fill(fill, params),
            TemplateBody::List(items) => {
                self.out.push('[');
                for (index, item) in items.iter().enumerate() {
                    if index > 0 {
                        self.out.push(' ');
                    }
                    self.body(item, params);
                }
                self.out.push(']');
            }
            TemplateBody::Object(fields) => {
                self.out.push('{');
                for (index, (key, value)) in fields.iter().enumerate() {
                    if index > 0 {
                        self.out.push(' ');
                    }
                    self.field(self.tree.text(*key), value, params);
                }
                self.out.push('}');
            }
        }
    }

    fn field(&mut self, key: &str, value: &TemplateBody, params: &[Param]) {
        self.key(key);

        // A key alone is short for `key:<key>`.
        let is_own_hole = match value {
            TemplateBody::Fill(Fill::Pattern(pieces)) => {
                matches!(pieces[..], [Piece::Hole(param)] if params[param].name == key)
            }
            _ => false,
        };
        // `{3 rows` would open a table, so a key of digits never stands alone.
        if !is_own_hole || key.bytes().all(|byte| byte.is_ascii_digit()) {
            self.out.push(':');
            self.body(value, params);
        }
    }

    fn fill(&mut self, fill: &Fill, params: &[Param]) {
        match fill {
            Fill::Value(ABSENT) => self.absent(),
            Fill::Value(id) => self.value(*id, Spot::Field),
            Fill::Pattern(pieces) => self.pattern(pieces, params),
        }
    }

    pub(super) fn absent(&mut self) {
        self.constructs.add(Construct::Absent);
        self.out.push('-');
    }
}
