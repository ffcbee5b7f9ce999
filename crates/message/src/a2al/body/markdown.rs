//! What Markdown syntax a text has.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag};

/// A longer body is a document. It counts as Markdown, so that it is kept as it is.
const MAX_SHORTHAND_BYTES: usize = 1 << 20;

fn events(text: &str) -> impl Iterator<Item = (Event<'_>, Range<usize>)> {
    Parser::new_ext(text, Options::ENABLE_TABLES).into_offset_iter()
}

/// Whether a body has headings, lists, tables, bold text or links. Shorthand may hold code and quotes.
pub(crate) fn is_markdown(body: &str) -> bool {
    if body.len() > MAX_SHORTHAND_BYTES {
        return true;
    }

    let mut list_items = 0;
    let mut has_fence = false;
    let mut has_prose = false;
    let mut in_code = false;
    for (event, range) in events(body) {
        match event {
            Event::Start(Tag::Item) => list_items += 1,
            Event::Start(Tag::CodeBlock(kind)) => {
                has_fence |= kind.is_fenced();
                in_code = true;
            }
            Event::Start(tag) if is_markup(&tag, body, range) => return true,
            Event::End(_) => in_code = false,
            Event::Text(text) if !in_code => has_prose |= is_sentence(&text),
            _ => {}
        }

        // One list item or a fence alone is too little, as shorthand may have either.
        if list_items > 1 || (has_fence && has_prose) {
            return true;
        }
    }
    false
}

/// Whether one element is enough to show that a body is Markdown.
fn is_markup(tag: &Tag, body: &str, range: Range<usize>) -> bool {
    // Within a word, as in `a[0](x)` and `src/**/a and lib/**/b`, the marks are code.
    let previous = body[..range.start].chars().next_back();
    let begins_word = previous.is_none_or(|c| c.is_whitespace() || c == '(');

    match tag {
        // Markdown reads a line of `--` under a fact as the underline of a heading.
        Tag::Heading { .. } => !body[range].trim_end().ends_with("\n--"),
        Tag::Table(_) => true,
        Tag::Link { link_type: LinkType::Inline, .. } => begins_word,
        Tag::Strong => {
            // `__init__` is a name, and `**/` begins a glob.
            let source = &body[range];
            begins_word && source.starts_with('*') && !source.starts_with("**/")
        }
        _ => false,
    }
}

/// Whether text reads as prose. Shorthand has no articles.
fn is_sentence(text: &str) -> bool {
    text.starts_with(char::is_uppercase)
        && text.split(' ').any(|word| word.eq_ignore_ascii_case("the"))
}

/// The code and the block quotes of a text, in order, without the line breaks at their ends.
pub(crate) fn verbatim_spans(text: &str) -> Vec<Range<usize>> {
    let mut spans: Vec<Range<usize>> = Vec::new();
    for (event, range) in events(text) {
        let is_verbatim =
            matches!(event, Event::Code(_) | Event::Start(Tag::CodeBlock(_) | Tag::BlockQuote(_)));

        // Code within a block quote is covered by the quote's span.
        if is_verbatim && spans.last().is_none_or(|last| last.end <= range.start) {
            spans.push(range.start..range.start + text[range].trim_end().len());
        }
    }
    spans
}

/// The span of the content of each fenced block, in order.
pub(crate) fn fenced_blocks(text: &str) -> Vec<Range<usize>> {
    let mut blocks: Vec<Range<usize>> = Vec::new();
    let mut is_inside = false;
    for (event, range) in events(text) {
        match (event, blocks.last_mut()) {
            // The span begins empty at the block's end, and grows with each text within it.
            (Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))), _) => {
                is_inside = true;
                blocks.push(range.end..range.end);
            }
            (Event::Text(_), Some(block)) if is_inside => {
                block.start = block.start.min(range.start);
                block.end = range.end;
            }
            _ => is_inside = false,
        }
    }
    blocks
}
