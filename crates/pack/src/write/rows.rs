//! Writes the arguments of a call or a row.

use super::quoting::Spot;
use super::{Construct, Writer};
use crate::plan::template::{Home, MAX_POSITIONS, Param, Pass, Template};
use crate::syntax::Delimiter;
use crate::tree::{ABSENT, Id, Kind};

impl Writer<'_> {
    pub(super) fn call(&mut self, template: &Template, row: usize) {
        if let Home::Named(name) = &template.home {
            self.bare(name);
            self.out.push('(');
        }
        let separator = self.call_separator(template, row);
        self.arguments(template, row, (Delimiter::Space, separator), MAX_POSITIONS);
        self.out.push(')');
    }

    /// Writes up to `positions` values by position, and then the rest by name. `delimiter` is the
    /// rule that they are read by, and the mark that parts them.
    ///
    /// Values of several lines go last, and by name where there is more than the one, so that a
    /// record's short values all stand on its first line and none is counted across lines.
    pub(super) fn arguments(
        &mut self,
        template: &Template,
        row: usize,
        delimiter: (Delimiter, char),
        positions: usize,
    ) {
        let count = template.arguments(row).count();
        let mut written = 0;
        let mut is_naming = false;
        let mut deferred = Vec::new();
        for (index, (param, arg)) in template.arguments(row).enumerate() {
            let is_deferred = index + 1 < count && self.is_multiline(arg);

            // Once one value has a name, the grammar wants a name for all that follow.
            is_naming |= is_deferred || index >= positions || !matches!(param.pass, Pass::Position);
            if is_deferred || (!deferred.is_empty() && self.is_multiline(arg)) {
                deferred.push((param, arg));
            } else {
                self.delimited_argument(&mut written, delimiter, is_naming, param, arg);
            }
        }

        for (param, arg) in deferred {
            self.delimited_argument(&mut written, delimiter, true, param, arg);
        }
    }

    fn is_multiline(&self, arg: Id) -> bool {
        self.multiline.as_ref().is_some_and(|multiline| multiline.holds(self.plan, arg))
    }

    fn delimited_argument(
        &mut self,
        written: &mut usize,
        (delimiter, separator): (Delimiter, char),
        is_named: bool,
        param: &Param,
        arg: Id,
    ) {
        if *written > 0 {
            self.out.push(separator);
        }
        *written += 1;

        if is_named {
            self.constructs.add(Construct::Default);
            self.key(&param.name);
            self.out.push('=');
        }
        self.argument(param, arg, delimiter);
    }

    pub(super) fn argument(&mut self, param: &Param, arg: Id, delimiter: Delimiter) {
        if arg == ABSENT {
            self.absent();
        } else if param.is_identity && self.tree.kind(arg) == Kind::String {
            // A reader searches for a record by its identity, so no name stands for any of it.
            self.whole_string(self.tree.text(arg), Spot::Cell(delimiter));
        } else {
            self.value(arg, Spot::Cell(delimiter));
        }
    }
}
