//! Lowers Go.

use tree_sitter::Node;

use super::{Builder, Language, Sharing, Traits, Tree};

pub static LANGUAGE: Language = Language {
    name: "go",
    extensions: &["go"],
    grammar: |_| tree_sitter_go::LANGUAGE.into(),
    lower,
    locate,
    specs: crate::analysis::specs::go::FILES,
    comments: &["comment"],
    strings: &["interpreted_string_literal", "raw_string_literal"],
    traits: Traits {
        sharing: Sharing::Folder,
        types_enforced: true,
        ..Traits::PLAIN
    },
};

fn lower(_builder: &mut Builder<'_>, _root: Node<'_>) {}

fn locate(_tree: &dyn Tree, _from: &str, _module: &str) -> Option<String> {
    None
}
