//! A codebook's templates, for those who describe them in another form.

use super::Codebook;
use crate::error::Result;
use crate::json::escape::{quoted, unescape};
use crate::json::parts::key_text;
use crate::read::template::Expr;
use crate::scope::{Definition, Meaning};

/// One template that gives an object.
#[derive(Clone, Debug)]
pub struct Blank {
    /// The template's name.
    pub name: String,
    /// Each parameter, and whether it has a default.
    pub params: Vec<(String, bool)>,
    /// The JSON that it gives, with `<name>` for each parameter that has no default.
    pub example: String,
    codebook: Codebook,
}

impl Blank {
    /// All such templates of a codebook.
    pub fn all_in(codebook: &Codebook) -> Vec<Self> {
        codebook
            .0
            .definitions
            .iter()
            .filter_map(|definition| Self::of(definition, codebook))
            .collect()
    }

    fn of(definition: &Definition, codebook: &Codebook) -> Option<Self> {
        let Meaning::Template(template) = &definition.meaning else { return None };
        if !matches!(template.body, Expr::Container(['{', _], _)) {
            return None;
        }

        let mut params = Vec::new();
        let mut placeholders = Vec::new();
        for param in &template.params {
            let name = unescape(key_text(&param.name)).into_owned();
            let has_default = param.default.is_some();
            placeholders.push(if has_default { None } else { Some(quoted(&format!("<{name}>"))) });
            params.push((name, has_default));
        }

        let mut blank = Self {
            name: definition.name.clone(),
            params,
            example: String::new(),
            codebook: codebook.clone(),
        };
        // A template that can't be filled with strings has no example, and is not offered.
        blank.example = blank.filled(&placeholders).ok()?;
        Some(blank)
    }

    /// The JSON that it gives with a JSON value for each parameter. With none, that has its default or is absent.
    ///
    /// # Errors
    ///
    /// A value can't stand where the template has it.
    pub fn filled(&self, values: &[Option<String>]) -> Result<String> {
        let mut arguments = Vec::new();
        for ((name, has_default), value) in self.params.iter().zip(values) {
            match value {
                Some(json) => arguments.push(format!("{}={json}", quoted(name))),
                None if *has_default => {}
                None => arguments.push(format!("{}=-", quoted(name))),
            }
        }

        let call = format!("{}{}({})", self.codebook.tag(""), self.name, arguments.join(" "));
        self.codebook.unpack(&call)
    }
}
