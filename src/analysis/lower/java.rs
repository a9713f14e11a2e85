//! Lowers Java.

use tree_sitter::Node;

use super::{Builder, Language, Sharing, Traits, Tree};

pub static LANGUAGE: Language = Language {
    name: "java",
    extensions: &["java"],
    grammar: |_| tree_sitter_java::LANGUAGE.into(),
    lower,
    locate,
    specs: crate::analysis::specs::java::FILES,
    comments: &["line_comment", "block_comment"],
    strings: &["string_literal"],
    traits: Traits {
        sharing: Sharing::NamedFiles,
        implicit_this: true,
        types_enforced: true,
        backtracks: true,
        prelude: &["java.lang"],
        ..Traits::PLAIN
    },
};

fn lower(_builder: &mut Builder<'_>, _root: Node<'_>) {}

fn locate(_tree: &dyn Tree, _from: &str, _module: &str) -> Option<String> {
    None
}
