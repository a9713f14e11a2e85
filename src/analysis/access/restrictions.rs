//! What narrows the requests that reach a handler: a check for administrators, or a route's constraint.

use std::rc::Rc;

use super::check::{Check, Kind};
use super::code;
use super::protected::{Reach, routes_to};
use super::reader::Reader;
use super::routes::{Handler, Route};
use super::subject::{self, Form, Subject};
use crate::analysis::index::{Side, Unit};
use crate::syntax::ir::FuncId;
use crate::words::has_word;

/// Whether every known way to the handler passes a check that admits administrators alone.
pub fn is_for_administrators<'a>(side: Side<'a>, unit: &'a Unit, id: FuncId) -> bool {
    let reader = Reader::new(side, Rc::default());
    let handlers = std::iter::once(unit.qualified_name(id)).collect();
    let mut ways = subject::all(&reader, unit, &handlers);
    ways.retain(|subject| match &subject.form {
        Form::Function(own) => *own == id,
        Form::Route(route) => route.inline_handler(unit) == Some(id),
        _ => false,
    });
    let is_guarded = |way: &Subject<'a>| {
        let guards = way.protected(&reader, Reach::Project).guards;
        guards.iter().any(admits_only_administrators)
    };
    !ways.is_empty() && ways.iter().all(is_guarded)
}

fn admits_only_administrators(check: &Check<'_>) -> bool {
    let code = check.site.code();
    // The path of a rule, such as "/admin/**", says nothing of who passes it.
    let mut pieces = code.split(['"', '\'']).filter(|piece| !piece.contains('/'));
    check.kind == Kind::Rights
        && !check.is_conditional
        && pieces.any(|piece| has_word(piece, "admin admins administrator* superuser superadmin"))
        && !code.contains([',', '|', '!'])
        && !has_word(code, "or any not non unless")
}

/// Whether a Rails action has routes, and each takes `key` from its path under a constraint.
pub fn is_constrained<'a>(side: Side<'a>, unit: &'a Unit, id: FuncId, key: &str) -> bool {
    let routes = routes_to(&Reader::new(side, Rc::default()), (unit, id));
    !routes.is_empty() && (routes.iter()).all(|(home, route)| constrains(home, route, key))
}

fn constrains(unit: &Unit, route: &Route, key: &str) -> bool {
    let path = route.full_path();
    let mut segments = path.split(['/', '(', ')', '.']);
    if !matches!(route.handler, Handler::Action(..))
        || !segments.any(|part| part.strip_prefix(':') == Some(key))
    {
        return false;
    }
    let first_line = |span| unit.code(span).lines().next().unwrap_or_default();
    // `id: /.+/` widens what a segment may hold.
    let is_narrow = |code: &str| ![".*", ".+", "[^"].iter().any(|wide| code.contains(wide));
    let options = unit
        .code(route.span)
        .rsplit(route.path.as_str())
        .next()
        .unwrap_or_default();
    let is_inline = options.split(',').any(|option| {
        let pattern = option.split_once(key).map_or("", |(_, rest)| {
            rest.trim_start_matches([':', ' ', '=', '>'])
        });
        (pattern.starts_with('/') || pattern.starts_with("%r")) && is_narrow(pattern)
    });
    // `has_word` takes two words in a row for one.
    let joined = key.replace('_', "");
    let mut calls = unit
        .module
        .exprs()
        .filter_map(|(id, _)| code::link(&unit.module, id));
    is_inline
        || calls.any(|(link, _)| {
            let span = unit.module.span(link.call);
            &*link.name == "constraints"
                && span.contains(route.span)
                && has_word(first_line(span), &joined)
                && is_narrow(first_line(span))
        })
}
