//! Lowers Python.

use tree_sitter::Node;

use super::{Builder, Language, Traits, Tree};

pub static LANGUAGE: Language = Language {
    name: "python",
    extensions: &["py", "pyw"],
    grammar: |_| tree_sitter_python::LANGUAGE.into(),
    lower,
    locate,
    specs: crate::analysis::specs::python::FILES,
    comments: &["comment"],
    strings: &["string"],
    traits: Traits {
        assignment_declares: true,
        calls_construct: true,
        iterates_keys: true,
        backtracks: true,
        ..Traits::PLAIN
    },
};

fn lower(_builder: &mut Builder<'_>, _root: Node<'_>) {}

fn locate(_tree: &dyn Tree, _from: &str, _module: &str) -> Option<String> {
    None
}
