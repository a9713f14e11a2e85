//! Lowers Rust.
//!
//! References, smart pointers, `Option` and `Result` are the values that they hold: `None` is null, and
//! a function that returns `Err` throws. The methods that every such value has are calls of
//! `<std>.NAME`, with the receiver as their first argument. Modules within a file share its names.

mod calls;
mod expressions;
mod format;
mod functions;
mod items;
mod locate;
mod macros;
mod paths;
mod patterns;
mod statements;
mod tokens;
mod types;

use rustc_hash::{FxHashMap, FxHashSet};
use tree_sitter::Node;

use super::respell::{Respelling, With};
use super::{Builder, Conventions, Language, SpecialMethods, Traits};
use crate::syntax::ir::{Block, FuncId, Symbol, TypeRef};

pub static LANGUAGE: Language = Language {
    name: "rust",
    extensions: &["rs"],
    grammar: |_| tree_sitter_rust::LANGUAGE.into(),
    respellings: &RESPELLINGS,
    fallback: |_| None,
    lower,
    locate: locate::locate,
    comments: &["line_comment", "block_comment"],
    strings: &["string_literal", "raw_string_literal"],
    traits: Traits {
        types_enforced: true,
        methods_are_not_fields: true,
        loose_methods: true,
        structural_interfaces: true,
        files_are_modules: true,
        is_false_error: tokens::is_in_tokens,
        special_methods: SpecialMethods {
            text: Some("to_string"),
            ..SpecialMethods::NONE
        },
        ..Traits::PLAIN
    },
    conventions: Conventions {
        declaring: &["pub", "crate", "super", "async", "const", "unsafe", "fn"],
        ..Conventions::NONE
    },
};

static RESPELLINGS: [Respelling; 5] = [
    // The 2015 edition's `try!(…)`.
    Respelling::new(r"\b(try)!", With::Name),
    // `default @ ..`
    Respelling::new(r"\b(default|union) *@", With::Name),
    // `safe fn` and `safe static`, in a block of foreign items.
    Respelling::new(r"\b(safe) +(?:fn|static)\b", With::Spaces),
    Respelling::new(
        r"\b(unsafe) +(?:static\b|extern\b[^;(){}]*\{)",
        With::Spaces,
    ),
    // The grammar takes `raw` for a keyword after `&`.
    Respelling::new(r"&raw +(?:const|mut)\b|&(raw)\b", With::Name),
];

struct Lowering<'b, 's> {
    b: &'b mut Builder<'s>,
    /// The whole file, for the code in a macro's arguments.
    source: &'s str,
    names: paths::Names<'s>,
    /// The variables of each open block, with the names that they have in the IR.
    blocks: Vec<FxHashMap<&'s str, Symbol>>,
    /// The variables that hold a wrapper, whose `.0` is the value itself.
    wrappers: FxHashSet<Symbol>,
    /// Type parameters, each with the type that its bound stands for.
    generics: Vec<(&'s str, Option<TypeRef>)>,
    /// The type or trait that `Self` is.
    own_type: Option<Symbol>,
    /// In a closure or an `async` block, whose `Err` does not leave the function around it.
    is_in_closure: bool,
    /// The open loops and labelled blocks, each with the variable that takes the value of its `break`.
    exits: Vec<(Option<Symbol>, statements::Use)>,
    /// The methods and traits that `impl` blocks give to types, until the file ends.
    methods: Vec<(Symbol, FuncId)>,
    implemented: Vec<(Symbol, TypeRef)>,
    types: Vec<crate::syntax::ir::Class>,
    /// The types that are deserialized by a conversion, and those with one that tests the characters.
    converted: FxHashSet<Symbol>,
    checked: FxHashSet<Symbol>,
    /// The file's own code: its constants and statics.
    body: Block,
    tokens: tokens::Reader,
}

fn lower(b: &mut Builder<'_>, root: Node<'_>) {
    let source = b.source();
    let mut lowering = Lowering {
        b,
        source,
        names: paths::Names::default(),
        blocks: Vec::new(),
        wrappers: FxHashSet::default(),
        generics: Vec::new(),
        own_type: None,
        is_in_closure: false,
        exits: Vec::new(),
        methods: Vec::new(),
        implemented: Vec::new(),
        types: Vec::new(),
        converted: FxHashSet::default(),
        checked: FxHashSet::default(),
        body: Block::new(),
        tokens: tokens::Reader::default(),
    };
    lowering.find_names(root);
    lowering.items(root);
    lowering.finish_types();
    lowering.join_namesakes();
    lowering.b.module.body = lowering.body;
}

impl<'s> Lowering<'_, 's> {
    fn variable(&self, name: &str) -> Option<Symbol> {
        self.blocks
            .iter()
            .rev()
            .find_map(|block| block.get(name))
            .copied()
    }

    /// A variable that hides one of an outer block gets a name of its own, which reads the same.
    fn new_variable(&mut self, name: &'s str) -> Symbol {
        let own = self
            .blocks
            .last()
            .and_then(|block| block.get(name))
            .copied();
        let symbol = own.unwrap_or_else(|| match self.variable(name) {
            Some(hidden) => Symbol::new(&format!("{hidden} ")),
            None => self.b.intern(name),
        });
        self.wrappers.remove(&symbol);
        if let Some(block) = self.blocks.last_mut() {
            block.insert(name, symbol);
        }
        symbol
    }

    fn in_block<T>(&mut self, lower: impl FnOnce(&mut Self) -> T) -> T {
        self.blocks.push(FxHashMap::default());
        let result = lower(self);
        self.blocks.pop();
        result
    }
}
