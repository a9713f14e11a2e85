//! The checks that a class puts before its handlers: decorators, bases, lists and filters.

use super::{of_expr, of_target, without_lifted};
use crate::analysis::access::check::{self, Barrier, Check, Kind};
use crate::analysis::access::code::{self, Link};
use crate::analysis::access::reader::Reader;
use crate::analysis::access::resolve::{Class, Function, Target};
use crate::analysis::index::{Site, Unit};
use crate::analysis::limits::Limit;
use crate::analysis::specs::Guess;
use crate::syntax::ir::{Expr, ExprId, Field, FunctionKind, Part, Stmt, Symbol};
use crate::words::has_word;

/// The checks that a class puts before one of its handlers, or before any.
pub fn of_class<'a>(
    reader: &Reader<'a>,
    (unit, id): Class<'a>,
    action: Option<Symbol>,
    depth: usize,
) -> Vec<Check<'a>> {
    let (module, class) = (&unit.module, &unit.module[id]);
    let mut checks = Vec::new();
    let bases = reader.resolver().bases((unit, id));
    for base in bases.filter(|_| Limit::BaseClasses.has_room(depth)) {
        check::merge(&mut checks, of_class(reader, base, action, depth + 1));
    }
    check::merge(&mut checks, of_header(reader, (unit, id)));
    for field in &class.fields {
        if Guess::CheckList.fits(&field.name) {
            apply_list(reader, unit, field, &mut checks);
        }
    }
    for call in setup_calls((unit, id)) {
        apply_setup(reader, (unit, id), call, action, &mut checks);
    }
    for &method in &class.methods {
        if Guess::BeforeMethod.fits(&module[method].name) {
            check::merge(&mut checks, of_before_method(reader, (unit, method)));
        }
    }
    without_lifted(checks)
}

/// The checks among its mixins and decorators.
fn of_header<'a>(reader: &Reader<'a>, (unit, id): Class<'a>) -> impl Iterator<Item = Check<'a>> {
    let (module, class) = (&unit.module, &unit.module[id]);
    let bases = class.bases.iter().map(|base| base.name);
    let mixins = bases.filter(|&base| Guess::CheckMixin.fits(unit.code_of(base)));
    let decorators = class.decorators.iter().copied().filter(|&expr| {
        !Guess::PrefixMark.fits(code::name(module, expr).trim_end_matches("Attribute"))
    });
    let checks = mixins
        .chain(decorators)
        .flat_map(move |expr| of_expr(reader, unit, expr, 0));
    checks.filter(|check| check.kind != Kind::Unknown || check.may_guard())
}

/// `permission_classes = [IsAdminUser]`
fn apply_list<'a>(reader: &Reader<'a>, unit: &'a Unit, field: &Field, checks: &mut Vec<Check<'a>>) {
    let Some(list) = field.value else { return };
    let mut listed = of_expr(reader, unit, list, 0);
    if &*field.name == "permission_classes" {
        for check in &mut listed {
            if check.kind == Kind::Unknown || has_word(&check.name, "guest") {
                check.kind = Kind::Rights;
            }
        }
        // It replaces the inherited list and the project's default, so an empty one opens the class.
        checks.retain(|check| !check.kind.is_about_caller() && check.kind != Kind::Public);
        if listed.is_empty() {
            let span = field.span;
            listed.push(Check::new(Kind::Public, Site { unit, span }, field.name));
        }
    }
    check::merge(checks, listed);
}

/// A method that the framework runs before each handler, such as `dispatch`.
fn of_before_method<'a>(reader: &Reader<'a>, (unit, id): Function<'a>) -> Vec<Check<'a>> {
    let decorators = unit.module[id].decorators.iter();
    let decorated = decorators.flat_map(|&expr| of_expr(reader, unit, expr, 0));
    let body = reader.helper((unit, id), 1);
    let inner = body.iter().flat_map(|body| &body.checks);
    let refusing = inner.filter(|check| check.barrier > Barrier::Return);
    let checks = decorated
        .chain(refusing.cloned())
        .filter(|check| check.kind.protects());
    checks
        .map(|check| Check {
            barrier: Barrier::Wrapper,
            ..check
        })
        .collect()
}

/// The calls in a class's body, and those that its constructor makes on itself.
fn setup_calls((unit, id): Class<'_>) -> Vec<ExprId> {
    let (module, class) = (&unit.module, &unit.module[id]);
    let constructors = class
        .methods
        .iter()
        .map(|&method| &module[method])
        .filter(|method| method.kind == FunctionKind::Constructor);
    let statements = module
        .body
        .iter()
        .chain(constructors.flat_map(|method| method.body.iter().flatten()));
    let calls = statements.filter_map(|stmt| match *stmt {
        Stmt::Eval(expr) if class.span.contains(module.span(expr)) => {
            code::link(module, expr).map(|_| expr)
        }
        _ => None,
    });
    calls.collect()
}

/// `before_action :check, only: [:show]`, `skip_before_action :check` and `$this->middleware("auth")->except("index")`.
fn apply_setup<'a>(
    reader: &Reader<'a>,
    class: Class<'a>,
    call: ExprId,
    action: Option<Symbol>,
    checks: &mut Vec<Check<'a>>,
) {
    let (unit, module) = (class.0, &class.0.module);
    let (root, links) = code::chain(module, call);
    let Some(&first) = links
        .first()
        .filter(|_| root.is_none_or(|root| matches!(module[root], Expr::This)))
    else {
        return;
    };
    let listed = |option: &str| {
        let chained = links.iter().find(|link| *link.name == *option);
        let lists = first
            .option(module, option)
            .into_iter()
            .chain(chained.into_iter().flat_map(Link::positional));
        let names: Vec<_> = lists.flat_map(|list| code::texts(module, list)).collect();
        (!names.is_empty()).then(|| action.is_some_and(|action| names.contains(&action.as_str())))
    };
    if listed("only") == Some(false) || listed("except") == Some(true) {
        return;
    }
    let names = || first.positional().flat_map(|arg| code::items(module, arg));
    if first.name.starts_with("skip_") || first.name.starts_with("allow_unauthenticated") {
        let lifted: Vec<_> = names()
            .filter_map(|name| code::text(module, name))
            .collect();
        let kind = check::kind_by_name(&first.name.replace("skip_", ""))
            .map(|kind| kind.max(Kind::Identity));
        let count = checks.len();
        checks.retain(|check| {
            !lifted.contains(&check.name.as_str())
                && (!lifted.is_empty() || Some(check.kind) != kind)
        });
        let is_open =
            count > checks.len() && !checks.iter().any(|check| check.kind.is_about_caller());
        checks.extend(is_open.then(|| Check::new(Kind::Public, unit.site_of(call), first.name)));
    } else if Guess::BeforeAction.fits(&first.name) {
        let found = names().flat_map(|name| of_filter(reader, class, name));
        check::merge(checks, found.collect::<Vec<_>>());
    } else if root.is_none() || has_word(&first.name, "authorize") {
        // `load_and_authorize_resource`
        let is_macro = has_word(&first.name, "authorize authenticate protect");
        let kind = check::kind_by_name(&first.name).filter(|kind| is_macro && kind.protects());
        check::merge(
            checks,
            kind.map(|kind| Check::new(kind, unit.site_of(call), first.name)),
        );
    }
}

/// A filter that is named by a string, which may be one of the class's methods.
fn of_filter<'a>(reader: &Reader<'a>, class: Class<'a>, expr: ExprId) -> Vec<Check<'a>> {
    let unit = class.0;
    let Some(name) = code::text(&unit.module, expr).map(Symbol::new) else {
        return of_expr(reader, unit, expr, 0);
    };
    let named = of_expr(reader, unit, expr, 0);
    let Some(method @ Target::Function((home, id))) =
        reader.resolver().member(Target::Class(class), name)
    else {
        return named;
    };
    let inner = of_target(reader, method, 1);
    // `redirect_to login_path unless current_user`, and `@note = current_user.notes.find(id)`.
    let mut replies = false;
    home.module
        .walk(Part::Block(home.module[id].statements()), |_, expr| {
            replies |= matches!(expr, Expr::Name(name) if has_word(name, "redirect head render"));
        });
    let body = reader.helper((home, id), 1);
    let loads_own = body.as_ref().is_some_and(|body| {
        body.operations
            .iter()
            .any(|operation| !operation.keys.is_empty() && !operation.scopes.is_empty())
    });
    let consults = body.is_some_and(|body| body.consults_caller) && replies;
    let kinds = inner
        .iter()
        .chain(&named)
        .map(|check| check.kind)
        .filter(|kind| kind.protects());
    let kind = kinds
        .chain(loads_own.then_some(Kind::Rights))
        .chain(consults.then_some(Kind::Identity))
        .max();
    let names = inner.iter().map(|check| check.name).collect();
    Vec::from_iter(kind.map(|kind| Check {
        inner: names,
        ..Check::new(kind, unit.site_of(expr), name)
    }))
}
