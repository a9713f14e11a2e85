//! Lowers templates, and the scripts in pages.
//!
//! One scanner, driven by a table of dialects, turns a template into [`Tag`]s. Those that hold a
//! programming language are put together for its grammar (`hosted`); the others are lowered here
//! (`structure`, `expression`). Only what is printed unescaped remains, as a call of
//! `<unescaped>.HOW`, and the way to other templates, as a call of `<include>` or `<isolate>`.

mod blade;
mod dialects;
mod directives;
mod elements;
mod expression;
mod haml;
mod hosted;
mod pug;
mod razor;
mod razor_class;
mod ruby;
mod scanner;
mod scripts;
mod statements;
mod structure;

use std::time::Instant;

pub use dialects::{Dialect, has_tags, is_blade, is_component, is_markup};
pub(super) use hosted::OUTPUT;
pub use scripts::{
    is_script_template, lower_page_scripts, lower_printed_scripts, lower_script_template,
    script_spans,
};

use self::dialects::Syntax;
use self::scanner::{Kind, Tag};
use super::{Builder, Unparsed};
use crate::syntax::ir::{ExprId, Module, Span};
use crate::words::has_word;

/// The names of macros start with this, which keeps them apart from variables.
pub const MACRO: &str = "%macro ";

/// What the engine does with an output that does not say whether to escape it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Escaping {
    On,
    Off,
}

pub fn lower(
    dialect: &Dialect,
    text: &str,
    escaping: Escaping,
    deadline: Option<Instant>,
) -> Result<Module, Unparsed> {
    let tags = dialect.tags(text);
    let module = match dialect.syntax {
        Syntax::Razor => razor_class::lower(text, &tags, deadline)?,
        Syntax::Ruby => ruby::lower(text, &tags, escaping, deadline)?,
        _ => hosted::lower(dialect, text, &tags, deadline)?,
    };
    let mut builder = Builder::resume(text, module);
    if dialect.has_own_expressions() {
        // A scriptlet's variables are not those of the tags around it, so the tags run first.
        let body = structure::lower(&mut builder, dialect, &tags, escaping);
        builder.module.body.splice(..0, body);
    }
    let unreadable = tags.iter().filter(|tag| tag.kind == Kind::Unreadable);
    unreadable.for_each(|tag| builder.syntax_error(tag.span));
    Ok(builder.finish())
}

/// The function that prints unescaped, named as the template asks for it.
fn unescaped(b: &mut Builder<'_>, at: Span, how: &str) -> ExprId {
    let outputs = b.name(at, "<unescaped>");
    b.field(at, outputs, how)
}

/// The tags that decide what a template prints unescaped, which are few in most templates.
#[derive(Default)]
pub struct Exposure {
    tags: Vec<(Kind, String)>,
    /// The outputs that may be unescaped.
    pub outputs: Vec<Span>,
}

impl Exposure {
    pub fn of(dialect: &Dialect, text: &str, escaping: Escaping) -> Self {
        let tags = dialect.tags(text);
        let has = |kind: Kind| tags.iter().any(|tag| tag.kind == kind);
        let is_raw = escaping == Escaping::Off || has(Kind::Escaping(Escaping::Off));
        let is_output = |tag: &&Tag| match tag.kind {
            Kind::Raw(_) => true,
            Kind::RawCode(_) => {
                let code = &text[tag.code.range()];
                // Neither an included template nor a helper without arguments, such as `csrf_field()`.
                !code.starts_with("include(") && scanner::first_word(code).1 != "()"
            }
            Kind::Print if is_raw && dialect.syntax == Syntax::Ruby => true,
            Kind::Print if is_raw => !text[tag.code.range()]
                .split_once(['|', '?'])
                .is_some_and(|(_, filters)| has_word(filters, "escape html xhtml")),
            Kind::Print | Kind::Code if dialect.syntax == Syntax::Ruby => {
                has_word(&text[tag.code.range()], "raw htmlsafe safeconcat")
            }
            Kind::Print | Kind::Bind => {
                let filters = text[tag.code.range()].split_once(['|', '?']);
                filters.is_some_and(|(_, filters)| has_word(filters, "safe safeseq raw noesc"))
            }
            _ => false,
        };
        let outputs: Vec<_> = tags.iter().filter(is_output).map(|tag| tag.span).collect();
        let (imports, includes) = (
            has(Kind::Import),
            has(Kind::Include) || has(Kind::Isolate) || has(Kind::Extends),
        );
        let prints = !outputs.is_empty() || has(Kind::Code);
        let matters = |tag: &&Tag| match tag.kind {
            Kind::Comment | Kind::Other => false,
            Kind::Print => {
                is_output(tag) || (imports || prints) && text[tag.code.range()].contains('(')
            }
            Kind::Include | Kind::Isolate | Kind::Extends | Kind::Import => true,
            Kind::RawCode(_) => is_output(tag) || text[tag.code.range()].starts_with("include("),
            Kind::Each | Kind::Set | Kind::Bind => prints || includes || imports,
            _ => prints,
        };
        let spelling = |span: Span| text[span.range()].split_whitespace();
        let spelt = |tag: &Tag| {
            (
                tag.kind,
                spelling(tag.names).chain(spelling(tag.code)).collect(),
            )
        };
        Self {
            tags: tags.iter().filter(matters).map(spelt).collect(),
            outputs,
        }
    }

    /// Whether it may print unescaped what it did not before.
    pub fn may_exceed(&self, before: &Self) -> bool {
        match self.outputs.is_empty() {
            true => {
                let old: rustc_hash::FxHashSet<_> = before.tags.iter().collect();
                self.tags.iter().any(|tag| !old.contains(tag))
            }
            false => self.tags != before.tags,
        }
    }
}
