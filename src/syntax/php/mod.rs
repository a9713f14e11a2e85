//! Lowers PHP.
//!
//! `echo`, `include`, `exit` and backticks become calls of functions with those names, so that the
//! specs can describe them.

mod calls;
mod declarations;
mod expressions;
mod hooks;
mod locate;
mod names;
mod statements;
mod strings;

use rustc_hash::FxHashMap;
use tree_sitter::Node;

use super::jumps::Jumps;
use super::respell::{Respelling, With};
use super::{Builder, Conventions, Language, Sharing, SpecialMethods, Traits};
use crate::syntax::ir::{Span, Symbol};

pub static LANGUAGE: Language = Language {
    name: "php",
    extensions: &["php", "phtml", "inc"],
    grammar: |_| tree_sitter_php::LANGUAGE_PHP.into(),
    respellings: &RESPELLINGS,
    fallback: |_| None,
    lower,
    locate: locate::locate,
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
        strings_name_functions: true,
        special_methods: SpecialMethods {
            text: Some("__toString"),
            member: Some("__get"),
            element: Some("offsetGet"),
            call: Some("__invoke"),
            setter: Some(("", "=")),
        },
        ..Traits::PLAIN
    },
    conventions: Conventions {
        declaring: &[
            "php",
            "function",
            "class",
            "interface",
            "trait",
            "enum",
            "const",
            "define",
            "abstract",
            "final",
            "readonly",
        ],
        class_keywords: &["class", "interface", "enum"],
        files_are_served: true,
        ..Conventions::NONE
    },
};

static RESPELLINGS: [Respelling; 7] = [
    // `(void) f();`
    Respelling::new(r"(\( *void *\))\s*[\w$\\]", With::Spaces),
    // `__construct(final public int $a)`
    Respelling::new(
        r"[(,]\s*(final) +(?:public|protected|private|readonly)\b",
        With::Spaces,
    ),
    // `"$a[class]"`
    Respelling::new(r"\$\w+\[([A-Za-z]+)\]", With::Name),
    // `"$a->class"`
    Respelling::new(r"\$\w+\??->([A-Za-z]+)\b", With::Name),
    // `exit -1;`
    Respelling::new(r"\b(exit) +-", With::Name),
    // `use A\{B, C,};`
    Respelling::new(r"\buse\s[\w\s\\]*\\\{[^;{}]*(,)\s*\}", With::Spaces),
    // `<?= $a, $b ?>`
    Respelling::new(r"<\?=((?s:.*?))\?>", With::Edit(concatenate)),
];

/// Turns the commas between the operands of `echo` into dots.
fn concatenate(operands: &mut [u8]) {
    let (mut depth, mut quote, mut is_escaped) = (0, None, false);
    for byte in operands {
        match (*byte, quote) {
            _ if std::mem::take(&mut is_escaped) => {}
            (b'\\', Some(_)) => is_escaped = true,
            (_, Some(open)) => quote = quote.filter(|_| *byte != open),
            (b'\'' | b'"', _) => quote = Some(*byte),
            (b'(' | b'[' | b'{', _) => depth += 1,
            (b')' | b']' | b'}', _) => depth -= 1,
            (b';', _) if depth == 0 => return,
            (b',', _) if depth == 0 => *byte = b'.',
            _ => {}
        }
    }
}

struct Lowering<'b, 's> {
    b: &'b mut Builder<'s>,
    /// The whole file, for the HTML around its code.
    source: &'s str,
    names: names::Names,
    scope: Scope,
    /// Whether each variable that was asked about is only ever appended to.
    unread: FxHashMap<Symbol, bool>,
}

/// What is known of the function, or the file's own code, that is being lowered.
#[derive(Default)]
struct Scope {
    is_function: bool,
    outer: Vec<Symbol>,
    /// An arrow function sees every variable around it.
    captures_all: bool,
    /// The open loops and switches, which `break 2` counts.
    exits: Vec<Exit>,
    jumps: Jumps,
    /// In a property's hook: the property, and the name that its value is stored under.
    hooked: Option<(Symbol, Symbol)>,
}

struct Exit {
    is_switch: bool,
    label: Option<Symbol>,
}

fn lower(b: &mut Builder<'_>, root: Node<'_>) {
    let source = b.text(Span {
        start: 0,
        ..root.into()
    });
    let mut lowering = Lowering {
        b,
        source,
        names: names::Names::default(),
        scope: Scope::default(),
        unread: FxHashMap::default(),
    };
    lowering.b.module.body = lowering.block(Some(root));
}
