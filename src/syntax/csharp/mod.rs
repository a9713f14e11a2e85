//! Lowers C#.

mod calls;
mod conditional;
mod declarations;
mod expressions;
mod functions;
mod outline;
mod patterns;
mod statements;
mod strings;
mod types;
mod views;

use rustc_hash::FxHashMap;
use tree_sitter::Node;

use super::jumps::Jumps;
use super::respell::{Respelling, With};
use super::{Builder, Conventions, Language, Sharing, SpecialMethods, Traits};
use crate::syntax::ir::{Block, ExprId, Import, Span, Stmt, Symbol, TypeRef};

pub static LANGUAGE: Language = Language {
    name: "csharp",
    extensions: &["cs", "csx"],
    grammar: |_| tree_sitter_c_sharp::LANGUAGE.into(),
    respellings: &RESPELLINGS,
    fallback: |_| None,
    lower: conditional::lower,
    // A namespace has no place of its own, so the index finds each name.
    locate: |_, _, _| None,
    comments: &["comment"],
    strings: &[
        "string_literal",
        "verbatim_string_literal",
        "raw_string_literal",
    ],
    traits: Traits {
        sharing: Sharing::Namespaces,
        implicit_this: true,
        types_enforced: true,
        backtracks: true,
        overloads: true,
        missing_keys_throw: true,
        iterates_entries: true,
        properties: true,
        extension_methods: true,
        special_methods: SpecialMethods {
            text: Some("ToString"),
            element: Some(functions::INDEXER),
            setter: Some((functions::SETTER, "")),
            ..SpecialMethods::NONE
        },
        ..Traits::PLAIN
    },
    conventions: Conventions {
        outline: Some(outline::of),
        routes_by_annotation: true,
        global_auth_filter: true,
        injects_services: true,
        views: Some(views::candidates),
        template_model: Some("Model"),
        ..Conventions::NONE
    },
};

static RESPELLINGS: [Respelling; 4] = [
    // Before C# 9 made them types, code declared these itself.
    Respelling::always("int =", r"\busing +(nu?int) *=", With::Name),
    // A format that starts with a colon: `{date::yyyy}`.
    Respelling::new(r"\{global::|\{[\w.]+:(:)", With::Name),
    // In the middle of an expression, the grammar takes such a line for an operand.
    Respelling::always(
        "#",
        r#"^[ \t]*(#[ \t]*(?:region|endregion|pragma|nullable)\b[^"*\r\n]*)\r?$"#,
        With::Spaces,
    ),
    // A script's references.
    Respelling::new(r#"^(#(?:r|load) "[^"\r\n]*")"#, With::Spaces),
];

struct Lowering<'b, 's> {
    b: &'b mut Builder<'s>,
    /// The latest declared type of each name, which `name = new()` constructs.
    declared: FxHashMap<Symbol, TypeRef>,
    around: Around,
    /// What stands before the innermost `?.`.
    accessed: Option<ExprId>,
    /// When the file is read again for other branches of its `#if`s: the code that is new.
    only: Option<Vec<Span>>,
}

/// What the function being lowered means for the code in it.
#[derive(Default)]
struct Around {
    returns: Option<TypeRef>,
    /// The names of the parts of the tuple that it returns.
    tuple_names: Vec<Symbol>,
    /// What `field` stands for in a property's accessor.
    backing_field: Option<Symbol>,
    /// The label of the innermost `switch` that `goto case` runs again.
    switch: Option<Symbol>,
    jumps: Jumps,
}

impl<'b, 's> Lowering<'b, 's> {
    fn new(b: &'b mut Builder<'s>, only: Option<Vec<Span>>) -> Self {
        Self {
            b,
            declared: FxHashMap::default(),
            around: Around::default(),
            accessed: None,
            only,
        }
    }

    fn file(&mut self, root: Node<'_>) {
        let mut statements = Vec::new();
        self.top_level(root, "", &mut statements);
        if !statements.iter().any(|&node| self.is_due(node)) {
            return;
        }
        let mut body = Block::new();
        self.statements(&statements, &mut body);
        let earlier = std::mem::take(&mut self.b.module.body);
        self.b.module.body = match earlier.is_empty() {
            true => body,
            false => vec![Stmt::If {
                test: self.b.unknown(root),
                then: earlier,
                otherwise: body,
            }],
        };
    }

    /// Lowers the declarations, and collects the statements.
    fn top_level<'t>(&mut self, parent: Node<'t>, namespace: &str, out: &mut Vec<Node<'t>>) {
        if !self.b.enter(parent) {
            return;
        }
        let name = self.b.child(parent, "name");
        for node in self.b.children(parent) {
            match self.b.kind(node) {
                _ if Some(node) == name => {}
                "using_directive" => self.using(node),
                "namespace_declaration" | "file_scoped_namespace_declaration" => {
                    let own = self.b.child(node, "name").map(|name| self.dotted(name));
                    let full = format!("{namespace}.{}", own.unwrap_or_default());
                    let full = full.trim_matches('.');
                    self.open_namespace(full);
                    self.top_level(node, full, out);
                }
                "declaration_list" | "global_statement" | "ERROR" => {
                    self.top_level(node, namespace, out)
                }
                "local_function_statement" | "method_declaration" if self.is_due(node) => {
                    let function = self.free_function(node);
                    self.b.module.top_functions.push(function);
                }
                kind if declarations::declares_class(kind) => {
                    let class = self.class(node);
                    let is_new = |class: &_| !self.b.module.top_classes.contains(class);
                    let class = class.filter(is_new);
                    self.b.module.top_classes.extend(class);
                }
                "local_function_statement" | "method_declaration" => {}
                kind if is_inert(kind) => {}
                _ => out.push(node),
            }
        }
        self.b.leave();
    }

    /// Code in `A.B` sees the names of `A.B`, then those of `A`, and only then those of a `using`.
    fn open_namespace(&mut self, name: &str) {
        const MAX_LEVELS: usize = 16;
        self.b.module.namespace.get_or_insert(name.into());
        let outwards = std::iter::successors(Some(name), |name| Some(name.rsplit_once('.')?.0));
        let imports = outwards.take(MAX_LEVELS).map(|module| Import {
            local: None,
            module: module.into(),
            member: None,
        });
        self.b.module.imports.splice(..0, imports);
    }

    /// `using A.B;`, `using static A.B.C;`, `using D = A.B.C;`
    fn using(&mut self, node: Node<'_>) {
        let Some(&target) = self.b.children(node).last() else {
            return;
        };
        let path = self.dotted(target);
        let local = self.b.child(node, "name").map(|name| self.b.symbol(name));
        let (module, member) = match path.rsplit_once('.').filter(|_| local.is_some()) {
            Some((module, member)) => (module, Some(member.into())),
            None => (&*path, None),
        };
        self.b.module.imports.push(Import {
            local,
            module: module.into(),
            member,
        });
    }

    /// A qualified name without `global::`, type arguments and white space.
    fn dotted(&self, node: Node<'_>) -> String {
        let name = self.b.text(node).split('<').next().unwrap_or_default();
        let name = name.rsplit("::").next().unwrap_or(name);
        name.split_whitespace().collect()
    }

    /// Whether this reading of the file is the one for the node.
    fn is_due(&self, node: Node<'_>) -> bool {
        let own = Span::from(node);
        let overlaps = |new: &Span| new.start < own.end && own.start < new.end;
        (self.only.as_ref()).is_none_or(|spans| spans.iter().any(overlaps))
    }
}

/// Whether nodes of the kind hold no code that runs.
fn is_inert(kind: &str) -> bool {
    kind.starts_with("preproc_")
        || kind.ends_with("_directive")
        || matches!(
            kind,
            "global_attribute" | "delegate_declaration" | "empty_statement"
        )
}
