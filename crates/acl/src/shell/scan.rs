//! Parses a command as POSIX shell, and lists where its markers stand, what it runs and what it sets.

use std::collections::BTreeMap;
use std::ops::Range;

use brush_parser::ast::{self, CommandPrefixOrSuffixItem as Item, CompoundCommand, IoRedirect};
use brush_parser::word::{self, WordPiece, WordPieceWithSource};
use brush_parser::{Parser, ParserOptions};

use super::Refusal;
use crate::quote::brief;
use crate::syntax::is_name_char;
use crate::threads;

/// Linux takes no longer argument for `sh -c`.
const MAX_CODE_BYTES: usize = 128 << 10;
/// The parser recurses and backtracks, so both its depth and its time need a bound.
const MAX_COMPOUNDS: usize = 2000;
const MAX_BRACKET_DEPTH: usize = 8;

/// Unicode keeps these noncharacters for a program's own use.
const MARKER_START: char = '\u{fdd0}';
const MARKER_END: char = '\u{fdd1}';

/// The name under which all positional parameters are followed.
pub(super) const POSITIONAL: &str = "@";
/// All sources, for a variable whose value could come from any.
pub(super) const ALL_SOURCES: Range<usize> = 0..usize::MAX;

/// What stands for a value in the code that is parsed.
pub(super) fn marker(index: usize) -> String {
    format!("{MARKER_START}{index}{MARKER_END}")
}

pub(super) fn has_reserved_char(code: &str) -> bool {
    code.contains(|c| ('\u{fdd0}'..='\u{fdef}').contains(&c))
}

/// Each stretch of a text, and the index of the marker that ends it.
pub(super) fn split_at_markers(text: &str) -> impl Iterator<Item = (&str, Option<usize>)> {
    text.split(MARKER_END).map(|stretch| match stretch.split_once(MARKER_START) {
        Some((before, index)) => (before, index.parse().ok()),
        None => (stretch, None),
    })
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quoting {
    None,
    Single,
    /// In double quotes, or in a here-document that the shell expands.
    Double,
    Arithmetic,
    /// In a here-document whose delimiter is quoted.
    LiteralDocument,
    /// In a form whose quoting differs from shell to shell.
    Unknown,
}

/// Where a marker stands.
pub(super) struct Site {
    pub(super) quoting: Quoting,
    /// How many assignments come before it.
    assignments: usize,
}

/// Where some of a command's text comes from.
pub(super) enum Source {
    Marker(usize),
    Variable(String),
}

/// A part of a word.
pub(super) enum Part {
    Text(String),
    Marker(usize),
    /// A variable or a command's output, made of these sources. Outside quotes, the shell splits it.
    Expansion {
        sources: Range<usize>,
        is_quoted: bool,
    },
}

pub(super) struct Command {
    pub(super) words: Vec<Vec<Part>>,
    /// The sources of what it reads on stdin.
    pub(super) inputs: Vec<Range<usize>>,
}

#[derive(Default)]
pub(super) struct Scan {
    /// By the marker's index. One in a comment has none.
    pub(super) sites: BTreeMap<usize, Site>,
    /// In the order of the code. The ranges of the other fields are ranges of these.
    pub(super) sources: Vec<Source>,
    pub(super) commands: Vec<Command>,
    /// Each variable that the shell sets, and the sources of its value.
    pub(super) assignments: Vec<(String, Range<usize>)>,
    /// The variables with an operator, as in `${name%.c}`, that are not set by then.
    pub(super) with_operator: Vec<String>,
    /// The sources of the pipes that lead to the command being scanned.
    pipes: Vec<Range<usize>>,
}

type Scanned = Result<(), Refusal>;

fn options() -> ParserOptions {
    ParserOptions {
        posix_mode: true,
        sh_mode: true,
        enable_extended_globbing: false,
        tilde_expansion_at_word_start: false,
        ..ParserOptions::default()
    }
}

fn syntax_error(cause: impl ToString) -> Refusal {
    Refusal::Syntax(brief(&cause.to_string().replace([MARKER_START, MARKER_END], ""), 200))
}

fn not_posix() -> Refusal {
    syntax_error("it uses an extension of bash")
}

fn check_size(code: &str) -> Scanned {
    let mut depth = 0_usize;
    let mut max_depth = 0;
    for byte in code.bytes() {
        match byte {
            b'(' | b'{' => depth += 1,
            b')' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        max_depth = max_depth.max(depth);
    }

    let keywords = code
        .split(|c| !is_name_char(c))
        .filter(|word| ["if", "while", "until", "for", "case"].contains(word));
    let compounds = keywords.count() + code.matches(['(', '{']).count();
    if code.len() > MAX_CODE_BYTES || compounds > MAX_COMPOUNDS || max_depth > MAX_BRACKET_DEPTH {
        return Err(syntax_error(format!(
            "it passes the limit of {} KiB, {MAX_COMPOUNDS} compound commands or {MAX_BRACKET_DEPTH} nested brackets",
            MAX_CODE_BYTES >> 10
        )));
    }
    Ok(())
}

impl Scan {
    pub(super) fn of(code: &str) -> Result<Self, Refusal> {
        check_size(code)?;

        let scanned = threads::with_large_stack(|| {
            let mut scan = Self::default();
            scan.program(code)?;
            Ok(scan)
        });
        scanned.unwrap_or_else(|| Err(syntax_error("the parser failed")))
    }

    /// Whether the command has set a variable of its own before it gets to a marker.
    pub(super) fn is_set_before(&self, name: &str, site: &Site) -> bool {
        self.assignments[..site.assignments].iter().any(|(variable, _)| variable == name)
    }

    fn program(&mut self, code: &str) -> Scanned {
        // Without a last line break, the parser doesn't see the end of a here-document.
        let code = format!("{code}\n");
        let program =
            Parser::new(code.as_bytes(), &options()).parse_program().map_err(syntax_error)?;
        for list in &program.complete_commands {
            self.list(list)?;
        }
        Ok(())
    }

    fn list(&mut self, list: &ast::CompoundList) -> Scanned {
        for ast::CompoundListItem(chain, _) in &list.0 {
            self.pipeline(&chain.first)?;
            for ast::AndOr::And(pipeline) | ast::AndOr::Or(pipeline) in &chain.additional {
                self.pipeline(pipeline)?;
            }
        }
        Ok(())
    }

    fn pipeline(&mut self, pipeline: &ast::Pipeline) -> Scanned {
        let start = self.sources.len();
        for command in &pipeline.seq {
            // A command may read what any earlier one of the pipeline has written.
            self.pipes.push(start..self.sources.len());
            self.command(command)?;
            self.pipes.pop();
        }
        Ok(())
    }

    fn command(&mut self, command: &ast::Command) -> Scanned {
        let (compound, redirects) = match command {
            ast::Command::Simple(simple) => return self.simple_command(simple),
            ast::Command::Compound(compound, redirects) => (compound, redirects),
            ast::Command::Function(function) => {
                self.mark_all(&function.fname.value, Quoting::Unknown);
                (&function.body.0, &function.body.1)
            }
            ast::Command::ExtendedTest(..) => return Err(not_posix()),
        };

        // The shell sets up the redirections before it runs what they belong to.
        let outer = self.pipes.len();
        for redirect in redirects.iter().flat_map(|list| &list.0) {
            let input = self.redirect(redirect)?;
            self.pipes.extend(input);
        }
        self.compound_command(compound)?;
        self.pipes.truncate(outer);
        Ok(())
    }

    fn compound_command(&mut self, command: &CompoundCommand) -> Scanned {
        match command {
            CompoundCommand::BraceGroup(group) => self.list(&group.list),
            CompoundCommand::Subshell(subshell) => self.list(&subshell.list),
            CompoundCommand::WhileClause(clause) | CompoundCommand::UntilClause(clause) => {
                self.list(&clause.0)?;
                self.list(&clause.1.list)
            }
            CompoundCommand::ForClause(clause) => self.for_clause(clause),
            CompoundCommand::IfClause(clause) => self.if_clause(clause),
            CompoundCommand::CaseClause(clause) => self.case_clause(clause),
            _ => Err(not_posix()),
        }
    }

    fn for_clause(&mut self, clause: &ast::ForClauseCommand) -> Scanned {
        self.mark_all(&clause.variable_name, Quoting::Unknown);

        let start = self.sources.len();
        match &clause.values {
            Some(words) => {
                for word in words {
                    self.word(word)?;
                }
            }
            // `for x; do` goes through the positional parameters.
            None => self.sources.push(Source::Variable(POSITIONAL.into())),
        }
        self.assignments.push((clause.variable_name.clone(), start..self.sources.len()));

        self.list(&clause.body.list)
    }

    fn if_clause(&mut self, clause: &ast::IfClauseCommand) -> Scanned {
        self.list(&clause.condition)?;
        self.list(&clause.then)?;
        for branch in clause.elses.iter().flatten() {
            if let Some(condition) = &branch.condition {
                self.list(condition)?;
            }
            self.list(&branch.body)?;
        }
        Ok(())
    }

    fn case_clause(&mut self, clause: &ast::CaseClauseCommand) -> Scanned {
        self.word(&clause.value)?;
        for case in &clause.cases {
            for pattern in &case.patterns {
                self.word(pattern)?;
            }
            if let Some(list) = &case.cmd {
                self.list(list)?;
            }
        }
        Ok(())
    }

    fn simple_command(&mut self, simple: &ast::SimpleCommand) -> Scanned {
        let mut command = Command { words: Vec::new(), inputs: self.pipes.clone() };
        let mut assignments = Vec::new();

        for item in simple.prefix.iter().flat_map(|prefix| &prefix.0) {
            self.item(item, &mut command, &mut assignments)?;
        }
        // What stands before the program's name is no word of the command.
        command.words.clear();
        if let Some(name) = &simple.word_or_name {
            command.words.push(self.word(name)?);
            // Those assignments hold for that program alone.
            assignments.clear();
        }
        for item in simple.suffix.iter().flat_map(|suffix| &suffix.0) {
            self.item(item, &mut command, &mut assignments)?;
        }

        match simple.word_or_name.as_ref().map(|name| name.value.as_str()) {
            None | Some("export" | "local" | "readonly") => {
                self.assignments.append(&mut assignments);
            }
            // What `read` gets could come from anywhere.
            Some("read") => {
                for word in &command.words[1..] {
                    if let [Part::Text(name)] = &word[..] {
                        self.assignments.push((name.clone(), ALL_SOURCES));
                    }
                }
            }
            Some(_) => {}
        }
        self.commands.push(command);
        Ok(())
    }

    fn item(
        &mut self,
        item: &Item,
        command: &mut Command,
        assignments: &mut Vec<(String, Range<usize>)>,
    ) -> Scanned {
        match item {
            Item::Word(word) => command.words.push(self.word(word)?),
            Item::AssignmentWord(assignment, word) => {
                let start = self.sources.len();
                command.words.push(self.word(word)?);
                assignments.push((assignment.name.to_string(), start..self.sources.len()));
            }
            Item::IoRedirect(redirect) => command.inputs.extend(self.redirect(redirect)?),
            Item::ProcessSubstitution(..) => return Err(not_posix()),
        }
        Ok(())
    }

    /// Gives the sources of the redirection, if it is an input.
    fn redirect(&mut self, redirect: &IoRedirect) -> Result<Option<Range<usize>>, Refusal> {
        use ast::IoFileRedirectTarget::{Duplicate, Fd, Filename};

        let start = self.sources.len();
        let is_input = match redirect {
            IoRedirect::File(_, _, Fd(_)) => false,
            IoRedirect::File(_, kind, Filename(word) | Duplicate(word)) => {
                self.word(word)?;
                matches!(kind, ast::IoFileRedirectKind::Read)
            }
            IoRedirect::HereDocument(_, document) => {
                self.here_document(document)?;
                true
            }
            _ => return Err(not_posix()),
        };
        if is_input { Ok(Some(start..self.sources.len())) } else { Ok(None) }
    }

    fn here_document(&mut self, document: &ast::IoHereDocument) -> Scanned {
        self.mark_all(&document.here_end.value, Quoting::Unknown);

        let text = &document.doc.value;
        if !document.requires_expansion {
            self.mark_all(text, Quoting::LiteralDocument);
            return Ok(());
        }
        let pieces = word::parse_heredoc(text, &options()).map_err(syntax_error)?;
        self.pieces(text, &pieces, Quoting::Double, &mut Vec::new())
    }

    fn word(&mut self, word: &ast::Word) -> Result<Vec<Part>, Refusal> {
        let pieces = word::parse(&word.value, &options()).map_err(syntax_error)?;
        let mut parts = Vec::new();
        self.pieces(&word.value, &pieces, Quoting::None, &mut parts)?;
        Ok(parts)
    }

    fn pieces(
        &mut self,
        word: &str,
        pieces: &[WordPieceWithSource],
        quoting: Quoting,
        parts: &mut Vec<Part>,
    ) -> Scanned {
        for piece in pieces {
            let spelling = word.get(piece.start_index..piece.end_index).ok_or(Refusal::Quoting)?;
            match &piece.piece {
                WordPiece::Text(text) => self.text(text, quoting, parts),
                WordPiece::SingleQuotedText(text) => self.text(text, Quoting::Single, parts),
                WordPiece::EscapeSequence(text) => {
                    parts.push(Part::Text(text.replacen('\\', "", 1)));
                }
                WordPiece::DoubleQuotedSequence(inner) => {
                    self.pieces(word, inner, Quoting::Double, parts)?;
                }
                expansion => {
                    let start = self.sources.len();
                    self.expansion(expansion, spelling)?;
                    let is_quoted = quoting == Quoting::Double;
                    parts.push(Part::Expansion { sources: start..self.sources.len(), is_quoted });
                }
            }
        }
        Ok(())
    }

    fn expansion(&mut self, piece: &WordPiece, spelling: &str) -> Scanned {
        match piece {
            WordPiece::CommandSubstitution(code) => return self.program(code),
            // Within backticks a backslash is read twice, and shells differ in how.
            WordPiece::BackquotedCommandSubstitution(code) if !spelling.contains('\\') => {
                return self.program(code);
            }
            WordPiece::ArithmeticExpression(_)
                if !spelling[3..].contains("$(") && !spelling.contains('`') =>
            {
                self.mark_all(spelling, Quoting::Arithmetic);
            }
            WordPiece::ParameterExpansion(_) => self.parameter(spelling),
            _ => self.mark_all(spelling, Quoting::Unknown),
        }
        Ok(())
    }

    fn parameter(&mut self, spelling: &str) {
        self.mark_all(spelling, Quoting::Unknown);

        // An operator's operand may name further variables, as in `${a:-$b}`.
        for reference in spelling.split('$').skip(1) {
            let rest = reference.trim_start_matches(['{', '#']);
            let name = &rest[..rest.find(|c| !is_name_char(c)).unwrap_or(rest.len())];
            if rest.starts_with(|c: char| c.is_ascii_digit() || c == '@' || c == '*') {
                self.sources.push(Source::Variable(POSITIONAL.into()));
                continue;
            }

            let is_set = self.assignments.iter().any(|(variable, _)| variable == name);
            if reference.starts_with('{') && !name.is_empty() && !is_set {
                self.with_operator.push(name.into());
            }
            self.sources.push(Source::Variable(name.into()));
        }
    }

    fn text(&mut self, text: &str, quoting: Quoting, parts: &mut Vec<Part>) {
        self.mark_all(text, quoting);
        for (before, index) in split_at_markers(text) {
            parts.push(Part::Text(before.into()));
            parts.extend(index.map(Part::Marker));
        }
    }

    fn mark_all(&mut self, text: &str, quoting: Quoting) {
        for index in split_at_markers(text).filter_map(|(_, index)| index) {
            self.sites.insert(index, Site { quoting, assignments: self.assignments.len() });
            self.sources.push(Source::Marker(index));
        }
    }
}
