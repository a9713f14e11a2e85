//! Running tree-sitter over text that may be damaged or hostile.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::time::Instant;

use tree_sitter::{Node, ParseOptions, ParseState, Parser, Tree};

use super::{Builder, Language};
use crate::analysis::ir::{GapKind, Module, Span};

/// The syntax tree of `text`, or `None` once `deadline` has passed.
pub fn parse(language: &Language, extension: &str, text: &str, deadline: Instant) -> Option<Tree> {
    let mut parser = Parser::new();
    parser
        .set_language(&(language.grammar)(&extension.to_ascii_lowercase()))
        .ok()?;
    let bytes = readable(text.as_bytes());
    let mut progress = |_: &ParseState| match Instant::now() >= deadline {
        true => ControlFlow::Break(()),
        false => ControlFlow::Continue(()),
    };
    let options = ParseOptions::new().progress_callback(&mut progress);
    parser.parse_with_options(
        &mut |offset, _| bytes.get(offset..).unwrap_or_default(),
        None,
        Some(options),
    )
}

pub fn lower(language: &Language, tree: &Tree, text: &str) -> Module {
    let mut builder = Builder::new(text);
    (language.lower)(&mut builder, tree.root_node());
    let mut module = builder.finish();
    module.gaps.extend(
        damage(language, tree.root_node(), text)
            .into_iter()
            .map(|span| (span, GapKind::Syntax)),
    );
    module
}

/// Compilers end a line, and so a comment, at a lone carriage return, while the grammars do not;
/// and the grammars take NUL for the end of the file. Each byte keeps its offset.
fn readable(bytes: &[u8]) -> Cow<'_, [u8]> {
    let mut readable = Cow::Borrowed(bytes);
    for at in memchr::memchr2_iter(b'\r', 0, bytes) {
        if bytes[at] == 0 {
            readable.to_mut()[at] = b' ';
        } else if bytes.get(at + 1) != Some(&b'\n') {
            readable.to_mut()[at] = b'\n';
        }
    }
    readable
}

/// The outermost nodes that the grammar could not read or had to make up.
fn damage(language: &Language, root: Node<'_>, text: &str) -> Vec<Span> {
    let mut spans = Vec::new();
    let mut pending = vec![root];
    while let Some(node) = pending.pop() {
        if node.is_error() || node.is_missing() {
            spans.extend((!(language.traits.excuses)(node, text)).then(|| Span::from(node)));
        } else if node.has_error() {
            pending.extend(node.children(&mut node.walk()));
        }
    }
    spans.sort_unstable();
    spans
}
