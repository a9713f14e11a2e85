//! Lowers PHP.

use tree_sitter::Node;

use super::{Builder, Language, Sharing, Traits, Tree};

pub static LANGUAGE: Language = Language {
    name: "php",
    extensions: &["php", "phtml"],
    grammar: |_| tree_sitter_php::LANGUAGE_PHP.into(),
    lower,
    locate,
    specs: crate::analysis::specs::php::FILES,
    comments: &["comment"],
    strings: &["string", "encapsed_string", "heredoc", "nowdoc"],
    traits: Traits {
        sharing: Sharing::Project,
        assignment_declares: true,
        variable_sigil: Some('$'),
        types_enforced: true,
        copies_collections: true,
        ignores_case: true,
        backtracks: true,
        delimited_patterns: true,
        ..Traits::PLAIN
    },
};

fn lower(_builder: &mut Builder<'_>, _root: Node<'_>) {}

fn locate(_tree: &dyn Tree, _from: &str, _module: &str) -> Option<String> {
    None
}
