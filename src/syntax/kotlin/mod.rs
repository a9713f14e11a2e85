//! Lowers Kotlin. It shares Java's specs and index, so calls go both ways in one project.

mod calls;
mod control;
mod declarations;
mod expressions;
mod functions;
mod inlined;
mod outline;
mod scopes;
mod statements;
mod types;

use tree_sitter::Node;

use super::respell::{Respelling, With};
use super::{Builder, Conventions, Language, Sharing, SpecialMethods, Traits};
use crate::syntax::ir::{Block, Class, Import, Symbol};

pub static LANGUAGE: Language = Language {
    name: "kotlin",
    extensions: &["kt", "kts"],
    grammar: |_| tree_sitter_kotlin_sg::LANGUAGE.into(),
    respellings: &RESPELLINGS,
    fallback: |_| None,
    lower,
    // A package has no place of its own, so the index finds each name.
    locate: |_, _, _| None,
    comments: &["line_comment", "multiline_comment"],
    strings: &["string_literal"],
    traits: Traits {
        platform: Some("java"),
        sharing: Sharing::Namespaces,
        implicit_this: true,
        types_enforced: true,
        calls_construct: true,
        backtracks: true,
        overloads: true,
        iterates_entries: true,
        properties: true,
        getters_are_properties: true,
        extension_methods: true,
        slash_joins_paths: true,
        special_methods: SpecialMethods {
            text: Some("toString"),
            element: Some("get"),
            call: Some("invoke"),
            setter: Some((functions::SETTER, "")),
            ..SpecialMethods::NONE
        },
        ..Traits::PLAIN
    },
    conventions: Conventions {
        outline: Some(outline::of),
        routes_by_annotation: true,
        global_auth_filter: true,
        wraps_lambdas: true,
        // Java's classes have them.
        generated_accessors: true,
        ..Conventions::NONE
    },
};

static RESPELLINGS: [Respelling; 10] = [
    // `1 + a.b<C>()` is misread as `(1 + a.b)<C>()`, and `a ?: b<C>()` likewise.
    Respelling::always(
        "<",
        r"(?:\.|\?:\s*|\+ |&& |\|\| )\w+(<[A-Z*][\w.<>?*, ]*>) ?[({]",
        With::Spaces,
    ),
    // `@A class B { … }` may be misread as the infix call `class.B({ … })`.
    Respelling::always(
        "{",
        r"\b(?:class|interface) (\w\w+ |\w{3,})\{",
        With::Text("N()"),
    ),
    // A line that starts with a bracket is misread as a call of the line above.
    Respelling::always(
        "(",
        r#"@\w+\([^\n]*\)\r?\n[ \t]*\(|(?:[)\]"]|^[ \t]*\})\r?\n\s*([ \t])\("#,
        With::Text(";"),
    ),
    // The same after a name or a comment, where it more often goes on with that line.
    Respelling::new(
        r#"@\w+\([^\n]*\)\r?\n[ \t]*\(|[)\]"}\w]\r?\n(?:\s|//[^\n]*\n)*([ \t])\("#,
        With::Text(";"),
    ),
    // A function named `get` or `set` may be misread as an accessor.
    Respelling::always("et", r#"\b([gs]et) ?(?:[{<]|\(\s*")"#, With::Name),
    Respelling::always(") set(", r"\) (set)\(", With::Name),
    // A body on one line needs a `;` at its end.
    Respelling::always(
        " }",
        r"\b(?:va[lr]|fun)\b[^\n{}]*[^{;\s]( )\}",
        With::Text(";"),
    ),
    Respelling::always("} }", r"\b(?:class|object)\b[^\n]*\}( )\}", With::Text(";")),
    Respelling::new(r#"^[ \t]*(context\([^()"\n]*\))"#, With::Spaces),
    Respelling::new(
        r"\bclass \w+(?:<[\w, :]*>)?((?:\s|//[^\n\x22]*\n|/\*[^/\x22]*\*/)+)(?:\w+ )?constructor\b",
        With::Spaces,
    ),
];

struct Lowering<'b, 's> {
    b: &'b mut Builder<'s>,
    scopes: scopes::Scopes,
    /// What `field` stands for in a property's accessor.
    backing_field: Option<Symbol>,
}

fn lower(b: &mut Builder<'_>, root: Node<'_>) {
    b.normalise = |name| name.trim_matches('`').into();
    let mut lowering = Lowering {
        b,
        scopes: scopes::Scopes::default(),
        backing_field: None,
    };
    let mut body = Block::new();
    lowering.top_level(root, &mut body);
    lowering.b.module.body = body;
}

impl Lowering<'_, '_> {
    fn top_level(&mut self, parent: Node<'_>, out: &mut Block) {
        if !self.b.enter(parent) {
            return;
        }
        for node in self.b.children(parent) {
            match self.b.kind(node) {
                "package_header" => {
                    let module = self.dotted(node).as_str().into();
                    self.b.module.namespace = Some(module);
                    self.import(None, module, None);
                }
                "import_header" => self.import_header(node),
                "import_list" | "ERROR" => self.top_level(node, out),
                "function_declaration" => {
                    let function = self.free_function(node);
                    if !self.b.module[function].is_extension {
                        self.b.module.top_functions.push(function);
                    }
                }
                "class_declaration" | "object_declaration" | "type_alias" => {
                    let class = self.class(node);
                    self.b.module.top_classes.extend(class);
                }
                "property_declaration" if self.is_named_property(node) => {
                    self.top_property(node, out)
                }
                "getter" | "setter" | "file_annotation" | "shebang_line" => {}
                _ => self.statement(node, None, out),
            }
        }
        self.b.leave();
    }

    fn top_property(&mut self, node: Node<'_>, out: &mut Block) {
        let mut holder = Class::default();
        self.property(node, &mut holder);
        for field in holder.fields {
            out.push(
                self.b
                    .declare(field.span, field.name, field.ty, field.value),
            );
        }
        holder.methods.retain(|&id| !self.b.module[id].is_extension);
        self.b.module.top_functions.extend(holder.methods);
    }

    /// `import a.B`, `import a.B as C`, `import a.*`
    fn import_header(&mut self, node: Node<'_>) {
        let path = self.dotted(node);
        if self.b.child_of_kind(node, "wildcard_import").is_some() {
            return self.import(None, path.as_str().into(), None);
        }
        let Some((module, name)) = path.rsplit_once('.') else {
            return;
        };
        let alias = self.b.child_of_kind(node, "import_alias");
        let alias = alias.and_then(|alias| self.b.label(alias));
        let module = module.trim_end_matches(".Companion");
        self.import(
            alias.or(Some(name.into())),
            module.into(),
            Some(name.into()),
        );
    }

    fn import(&mut self, local: Option<Symbol>, module: Symbol, member: Option<Symbol>) {
        self.b.module.imports.push(Import {
            local,
            module,
            member,
        });
    }

    /// The qualified name in a `package` or an `import`.
    fn dotted(&mut self, node: Node<'_>) -> String {
        let path = self.b.child_of_kind(node, "identifier");
        let parts = path.map(|path| self.b.children(path)).unwrap_or_default();
        let parts = parts.into_iter().map(|part| self.b.symbol(part).as_str());
        parts.collect::<Vec<_>>().join(".")
    }
}
