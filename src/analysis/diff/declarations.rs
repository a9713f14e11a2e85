//! Changes that alter no statement and still expose the code that relies on them: a pattern or a
//! switch, a field's type or constraints, and a parameter's default.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::analysis::index::{Side, Unit, has_name};
use crate::change::ChangedFile;
use crate::syntax::ir::{Expr, Literal, Part, Span, Symbol};
use crate::words::without_spaces;

/// A value with more IR nodes is computed, and no setting.
const SETTING_NODES: usize = 10;

/// The classes and functions with a rewritten declaration.
pub fn redeclared(base: Side<'_>, file: &ChangedFile, unit: &Unit) -> BTreeSet<Symbol> {
    let loses_lines = file.loses_lines();
    let mut edited = declarations(unit)
        .filter(|(_, span)| loses_lines && file.edits(unit.lines(*span)))
        .peekable();
    let Some(old) = edited.peek().and_then(|_| base.unit(file.base_path())) else {
        return BTreeSet::new();
    };
    let before: FxHashMap<_, _> = declarations(old).collect();
    let is_rewritten = |(key, span): &(_, Span)| {
        let then = before.get(key).map(|&then| without_spaces(old.code(then)));
        then.is_some_and(|then| then != without_spaces(unit.code(*span)))
    };
    edited
        .filter(is_rewritten)
        .map(|((owner, _), _)| owner)
        .collect()
}

/// Each typed field and each parameter with a default, by its owner's name and its own.
fn declarations(unit: &Unit) -> impl Iterator<Item = ((Symbol, Symbol), Span)> {
    let module = &unit.module;
    let fields = module.classes().flat_map(|(_, class)| {
        let typed = class.fields.iter().filter(|field| field.ty.is_some());
        typed.map(|field| {
            let written = field
                .decorators
                .iter()
                .copied()
                .chain(field.ty.iter().map(|ty| ty.name));
            let span = written.fold(field.span, |span, expr| span.to(module.span(expr)));
            ((class.name, field.name), span)
        })
    });
    let defaults = module.functions().flat_map(|(_, function)| {
        let params = function.params.iter();
        params.filter_map(|param| Some(((function.name, param.name), module.span(param.default?))))
    });
    fields
        .chain(defaults)
        .filter(|((owner, _), _)| !owner.is_empty())
}

/// Top-level variables and fields whose pattern or switch the change rewrote.
pub fn changed_settings(file: &ChangedFile, unit: &Unit) -> Vec<Symbol> {
    let module = &unit.module;
    let variables = unit
        .initialisers
        .iter()
        .flat_map(|(&name, exprs)| exprs.iter().map(move |&expr| (name, expr)));
    let fields = module
        .classes()
        .flat_map(|(_, class)| &class.fields)
        .filter_map(|field| Some((field.name, field.value?)));
    let mut names = BTreeSet::new();
    for (name, expr) in variables
        .chain(fields)
        .filter(|(_, expr)| file.adds(unit.lines(module.span(*expr))))
    {
        let (mut decides, mut size) = (false, 0);
        module.walk(Part::Expr(expr), |_, inner| {
            size += 1;
            decides |= match inner {
                Expr::Regex { .. } | Expr::Const(Literal::Bool(_)) => true,
                Expr::Const(Literal::Str(text)) => {
                    text.contains(['[', '^', '*']) || text.contains("://")
                }
                _ => false,
            };
        });
        let was_there = || {
            file.hunks.iter().any(|hunk| {
                file.base.as_ref().is_some_and(|base| {
                    !hunk.removed.is_empty()
                        && has_name(base.lines(hunk.removed.start..=hunk.removed.end - 1), &name)
                })
            })
        };
        if decides && size < SETTING_NODES && was_there() {
            names.insert(name);
        }
    }
    names.into_iter().collect()
}
