//! Lowers JavaScript and TypeScript.

use tree_sitter::Node;

use super::{Builder, Language, Traits, Tree};

pub static LANGUAGE: Language = Language {
    name: "javascript",
    extensions: &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"],
    grammar: |extension| match extension {
        "tsx" => tree_sitter_typescript::LANGUAGE_TSX.into(),
        "ts" | "mts" | "cts" => tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
        _ => tree_sitter_javascript::LANGUAGE.into(),
    },
    lower,
    locate,
    specs: crate::analysis::specs::javascript::FILES,
    comments: &["comment"],
    strings: &["string", "template_string"],
    traits: Traits {
        explicit_exports: true,
        prototypes: true,
        backtracks: true,
        ..Traits::PLAIN
    },
};

fn lower(_builder: &mut Builder<'_>, _root: Node<'_>) {}

fn locate(_tree: &dyn Tree, _from: &str, _module: &str) -> Option<String> {
    None
}
