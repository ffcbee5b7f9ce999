//! What Markdown syntax a text has.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag};

/// A longer body is a document, and is kept as Markdown is.
const MAX_SHORTHAND_BYTES: usize = 1 << 20;

fn events(text: &str) -> impl Iterator<Item = (Event<'_>, Range<usize>)> {
    Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter()
}

/// Whether a body has headings, lists, tables, bold text or links. Shorthand may hold code and quotes.
pub(super) fn is_markdown(body: &str) -> bool {
    let (mut items, mut has_fence, mut in_code, mut has_prose) = (0, false, false, false);
    body.len() > MAX_SHORTHAND_BYTES
        || events(body).any(|(event, range)| {
            // `a[0](x)` and `src/**/a and lib/**/b` are code.
            let begins_word = body[..range.start]
                .chars()
                .next_back()
                .is_none_or(|c| c.is_whitespace() || c == '(');
            match event {
                // A line of `--` under a fact would make it a heading.
                Event::Start(Tag::Heading { .. }) => {
                    return !body[range].trim_end().ends_with("\n--");
                }
                Event::Start(Tag::Table(_)) => return true,
                Event::Start(Tag::Link { link_type: LinkType::Inline, .. }) => return begins_word,
                // `__init__` is a name.
                Event::Start(Tag::Strong) => {
                    return begins_word
                        && body[range.clone()].starts_with('*')
                        && !body[range].starts_with("**/");
                }
                Event::Start(Tag::Item) => items += 1,
                Event::Start(Tag::CodeBlock(kind)) => {
                    (has_fence, in_code) = (has_fence || kind.is_fenced(), true);
                }
                Event::End(_) => in_code = false,
                Event::Text(text) if !in_code => has_prose |= is_sentence(&text),
                _ => {}
            }
            items > 1 || has_fence && has_prose
        })
}

fn is_sentence(text: &str) -> bool {
    text.starts_with(char::is_uppercase)
        && text.split(' ').any(|word| word.eq_ignore_ascii_case("the"))
}

/// The code and the block quotes of a text, in order, without the line breaks at their ends.
pub(super) fn verbatim_spans(text: &str) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for (event, range) in events(text) {
        let is_verbatim =
            matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_) | Tag::BlockQuote(_)));
        if is_verbatim && spans.last().is_none_or(|last| last.end <= range.start) {
            spans.push(range.start..range.start + text[range].trim_end().len());
        }
    }
    spans
}

/// What each fenced block of a text holds.
pub(super) fn fenced_blocks(text: &str) -> Vec<Range<usize>> {
    let (mut blocks, mut is_inside) = (Vec::<Range<usize>>::new(), false);
    for (event, range) in events(text) {
        match (event, blocks.last_mut()) {
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))), _) => {
                is_inside = true;
                blocks.push(range.end..range.end);
            }
            (Event::Text(_), Some(block)) if is_inside => {
                *block = block.start.min(range.start)..range.end;
            }
            _ => is_inside = false,
        }
    }
    blocks
}
