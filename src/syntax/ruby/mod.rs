//! Lowers Ruby.
//!
//! Every message is a `Call`, with or without brackets, and one without a receiver calls a `Name`. A
//! block is the named argument `&`. An instance variable is a field of `This` that keeps its `@`. The
//! code in a class's body runs with the file's, and its constants are the file's variables.

mod assignments;
mod calls;
mod classes;
mod expressions;
mod functions;
mod grape;
mod locate;
mod macros;
mod patterns;
mod rails;
mod statements;
mod strings;
pub mod views;

use rustc_hash::{FxHashMap, FxHashSet};
use tree_sitter::Node;

use super::respell::{Respelling, With};
use super::{Builder, Conventions, Language, Sharing, SpecialMethods, Traits};
use crate::syntax::ir::{BLOCK, Block, Symbol};

pub static LANGUAGE: Language = Language {
    name: "ruby",
    extensions: &[
        "rb", "rbw", "rake", "ru", "thor", "gemspec", "jbuilder", "builder", "rabl",
    ],
    grammar: |_| tree_sitter_ruby::LANGUAGE.into(),
    respellings: &RESPELLINGS,
    fallback: |_| None,
    lower,
    locate: locate::locate,
    comments: &["comment"],
    strings: &["string", "heredoc_body"],
    traits: Traits {
        sharing: Sharing::Project,
        assignment_declares: true,
        implicit_receiver: true,
        calls_read_fields: true,
        class_methods: true,
        options_hash: true,
        blocks_destructure: true,
        backtracks: true,
        slash_joins_paths: true,
        special_methods: SpecialMethods {
            text: Some("to_s"),
            member: None,
            element: Some("[]"),
            call: Some("call"),
            setter: Some(("", "=")),
        },
        ..Traits::PLAIN
    },
    conventions: Conventions {
        declaring: &["class", "module", "def"],
        class_keywords: &["class"],
        base_follows_less_than: true,
        routes_by_name: true,
        link_suffixes: &["_path", "_url"],
        view_layout: Some(&views::LAYOUT),
        ..Conventions::NONE
    },
};

/// Files of Ruby that have no extension.
pub const FILE_NAMES: &str = "capfile fastfile gemfile guardfile rakefile vagrantfile";

static RESPELLINGS: [Respelling; 3] = [
    // A block that is passed on without a name, as the last argument on a line of its own.
    Respelling::new(r"[(,]\s*&(\s+\))", With::Text(")")),
    // `:☠`
    Respelling::new(r"[ (]:([\x80-\xff]+)", With::Name),
    // Since Ruby 4.0, `&&` and `||` may start the line that continues a condition.
    Respelling::new(r"[^\s\\](\r?\n)[ \t]*(?:&&|\|\||and |or )", With::Spaces),
];

struct Lowering<'b, 's, 't> {
    b: &'b mut Builder<'s>,
    /// Innermost last. The first is the file's.
    scopes: Vec<Scope>,
    /// The classes and modules whose bodies are open.
    owners: Vec<classes::Owner>,
    /// The classes, modules and constants that this file defines, by their last name.
    constants: FxHashSet<&'s str>,
    /// The body of each heredoc, by where its `<<NAME` starts.
    heredocs: FxHashMap<usize, Node<'t>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum ScopeKind {
    /// The file's or a class's own code.
    #[default]
    Body,
    Method,
    /// `return` leaves the method around it.
    Block,
    Lambda,
}

#[derive(Default)]
struct Scope {
    kind: ScopeKind,
    /// A bare name is a variable once the parser has seen it assigned, and a call until then.
    locals: FxHashSet<Symbol>,
    /// The variables of other scopes that it assigns.
    outer: Vec<Symbol>,
    open_loops: u32,
    method: functions::MethodFacts,
}

fn lower(b: &mut Builder<'_>, root: Node<'_>) {
    let mut lowering = Lowering {
        b,
        scopes: vec![Scope::default()],
        owners: Vec::new(),
        constants: FxHashSet::default(),
        heredocs: FxHashMap::default(),
    };
    lowering.find_heredocs(root);
    lowering.find_constants(root);
    let mut body = Block::new();
    lowering.body(Some(root), statements::Use::Discard, &mut body);
    lowering.b.module.body = body;
}

impl Lowering<'_, '_, '_> {
    fn scope(&mut self) -> &mut Scope {
        let last = self.scopes.len() - 1;
        &mut self.scopes[last]
    }

    /// The position of the method or body that the open blocks lie in.
    fn home(&self) -> usize {
        let is_home = |scope: &Scope| matches!(scope.kind, ScopeKind::Body | ScopeKind::Method);
        self.scopes.iter().rposition(is_home).unwrap_or_default()
    }

    fn is_in_method(&self) -> bool {
        self.scopes[self.home()].kind == ScopeKind::Method
    }

    fn is_local(&self, name: Symbol) -> bool {
        let mut visible = self.scopes[self.home()..].iter();
        visible.any(|scope| scope.locals.contains(&name))
    }

    /// Notes an assignment to a variable, which is a new one unless a scope around has it.
    fn note_assigned(&mut self, name: Symbol) {
        let is_shared = name.starts_with(['$', '@']) || self.is_local(name);
        let scope = self.scope();
        if !is_shared {
            scope.locals.insert(name);
        } else if !scope.locals.contains(&name) && !scope.outer.contains(&name) {
            scope.outer.push(name);
        }
    }
}
