//! Lowers Java.

mod declarations;
mod expressions;
mod locate;
mod statements;
mod types;

use tree_sitter::Node;

use super::{Builder, Conventions, Language, Sharing, SpecialMethods, Traits};
use crate::syntax::ir::{Import, Symbol};

pub static LANGUAGE: Language = Language {
    name: "java",
    extensions: &["java"],
    grammar: |_| tree_sitter_java::LANGUAGE.into(),
    respellings: &[],
    fallback: |_| None,
    lower,
    locate: locate::locate,
    comments: &["line_comment", "block_comment"],
    strings: &["string_literal"],
    traits: Traits {
        sharing: Sharing::NamedFiles,
        implicit_this: true,
        types_enforced: true,
        backtracks: true,
        prelude: &["java.lang"],
        methods_are_not_fields: true,
        overloads: true,
        special_methods: SpecialMethods {
            text: Some("toString"),
            ..SpecialMethods::NONE
        },
        ..Traits::PLAIN
    },
    conventions: Conventions {
        class_keywords: &["class", "interface", "enum", "record"],
        routes_by_annotation: true,
        global_auth_filter: true,
        generated_accessors: true,
        is_mixed: locate::has_kotlin,
        ..Conventions::NONE
    },
};

/// What `import module java.base` brings, as far as input can matter to it.
const BASE_PACKAGES: &str = "java.io java.net java.nio.file java.security java.util java.util.regex \
    java.util.stream java.util.zip javax.crypto javax.crypto.spec javax.net.ssl";

struct Lowering<'b, 's> {
    b: &'b mut Builder<'s>,
    /// The variable that `yield` assigns in the innermost `switch` expression, which is also that
    /// switch's label.
    yields_to: Option<Symbol>,
}

fn lower(builder: &mut Builder<'_>, root: Node<'_>) {
    Lowering {
        b: builder,
        yields_to: None,
    }
    .top_level(root);
}

impl Lowering<'_, '_> {
    fn top_level(&mut self, parent: Node<'_>) {
        if !self.b.enter(parent) {
            return;
        }
        for node in self.b.children(parent) {
            match self.b.kind(node) {
                "package_declaration" => {
                    let name = self.b.children(node).pop();
                    self.b.module.namespace = name.map(|name| self.dotted(name).as_str().into());
                }
                "import_declaration" => self.import(node),
                "ERROR" => self.top_level(node),
                "method_declaration" => {
                    // A file with methods outside any class imports `java.base` by itself.
                    if self.b.module.top_functions.is_empty() && !parent.has_error() {
                        self.import_module("java.base");
                    }
                    let function = self.method(node, false);
                    self.b.module.top_functions.push(function);
                }
                kind if declarations::declares_class(kind) => {
                    let class = self.class(node);
                    self.b.module.top_classes.extend(class);
                }
                _ => {
                    let mut body = std::mem::take(&mut self.b.module.body);
                    self.statement(node, &mut body);
                    self.b.module.body = body;
                }
            }
        }
        self.b.leave();
    }

    /// `import a.b.C;`, `import a.b.*;`, `import static a.b.C.d;`
    fn import(&mut self, node: Node<'_>) {
        let parts = self.b.children(node);
        let Some(path) = parts.first().map(|&path| self.dotted(path)) else {
            return;
        };
        if self.b.has_token(node, "module") {
            return self.import_module(&path);
        }
        let import = match path.rsplit_once('.') {
            _ if parts.len() > 1 => Import {
                local: None,
                module: path.as_str().into(),
                member: None,
            },
            Some((module, name)) => Import {
                local: Some(name.into()),
                module: module.into(),
                member: Some(name.into()),
            },
            None => return,
        };
        self.b.module.imports.push(import);
    }

    /// `import module java.sql;`. Most modules are named after their package.
    fn import_module(&mut self, module: &str) {
        let packages = if module == "java.base" {
            BASE_PACKAGES
        } else {
            module
        };
        for package in packages.split_ascii_whitespace() {
            self.b.module.imports.push(Import {
                local: None,
                module: package.into(),
                member: None,
            });
        }
    }

    /// A qualified name without the white space that it may be broken by.
    fn dotted(&self, node: Node<'_>) -> String {
        self.b.text(node).split_whitespace().collect()
    }

    /// The first child of this kind.
    fn child_of_kind<'t>(&mut self, node: Node<'t>, kind: &str) -> Option<Node<'t>> {
        self.b
            .children(node)
            .into_iter()
            .find(|&child| self.b.kind(child) == kind)
    }
}
