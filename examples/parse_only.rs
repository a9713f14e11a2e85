//! Parses every source file below a folder with tree-sitter on all cores, and does nothing else.
//! The benchmark holds a whole-tree review against this floor.

use std::path::PathBuf;

use rayon::prelude::*;
use tree_sitter::{Language, Parser};
use vetdiff::change::Snapshot;

/// The same as the binary's, for a fair comparison.
#[cfg(target_os = "linux")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn grammar(path: &str) -> Option<Language> {
    let grammar = match vetdiff::analysis::language_of(path)? {
        "python" => tree_sitter_python::LANGUAGE,
        "java" => tree_sitter_java::LANGUAGE,
        "go" => tree_sitter_go::LANGUAGE,
        "php" => tree_sitter_php::LANGUAGE_PHP,
        _ if path.ends_with(".tsx") => tree_sitter_typescript::LANGUAGE_TSX,
        _ if path.ends_with("ts") => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        _ => tree_sitter_javascript::LANGUAGE,
    };
    Some(grammar.into())
}

fn main() -> std::io::Result<()> {
    let folder = PathBuf::from(std::env::args_os().nth(1).unwrap_or(".".into()));
    let files = Snapshot::of_folder(&folder);
    let parse = |parser: &mut Parser, path: &String| {
        parser.set_language(&grammar(path)?).ok()?;
        let tree = parser.parse(files.bytes(path)?, None)?;
        Some(tree.root_node().end_position().row)
    };
    let paths = files.files_under("");
    let lines: usize = paths
        .par_iter()
        .map_init(Parser::new, parse)
        .flatten()
        .sum();
    vetdiff::output::print(&format!("{lines}\n"))
}
