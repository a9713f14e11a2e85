//! The checks that run before a function: its decorators, its parameters, its class's, and middleware.

mod class;

pub use class::of_class;

use super::check::{self, Check, Kind};
use super::code::{self, Link};
use super::reader::Reader;
use super::resolve::{self, Function, Target};
use super::routes;
use crate::analysis::index::{Site, Unit};
use crate::analysis::limits::Limit;
use crate::analysis::specs::Guess;
use crate::syntax::ir::{Expr, ExprId, FuncId, FunctionKind, Literal, Param, Symbol};
use crate::words::{has_word, is_among};

/// The checks that a decorator or a piece of middleware makes.
pub fn of_expr<'a>(
    reader: &Reader<'a>,
    unit: &'a Unit,
    expr: ExprId,
    depth: usize,
) -> Vec<Check<'a>> {
    let (module, expr) = (&unit.module, code::plain(&unit.module, expr));
    let each = |exprs: Vec<ExprId>| -> Vec<_> {
        exprs
            .into_iter()
            .flat_map(|inner| of_expr(reader, unit, inner, depth))
            .collect()
    };
    match (&module[expr], code::link(module, expr)) {
        (Expr::List(_), _) => each(code::items(module, expr)),
        (Expr::Binary(_, left, right), _) => each(vec![*left, *right]),
        (Expr::Const(Literal::Str(text)), _) => Vec::from_iter(of_text(unit.site_of(expr), text)),
        (Expr::Const(_) | Expr::Map(_) | Expr::Concat(_), _) => Vec::new(),
        (_, Some((link, receiver))) if &*link.name == "bind" => each(Vec::from_iter(receiver)),
        (_, Some((link, _))) if lists_checks(unit, link) => {
            let mut checks = each(link.args.iter().map(|arg| arg.value).collect());
            // A guard is a check, whatever it is called.
            if has_word(&link.name, "guards permission") {
                let unknown = checks
                    .iter_mut()
                    .filter(|check| check.kind == Kind::Unknown);
                unknown.for_each(|check| check.kind = Kind::Identity);
            }
            checks
        }
        _ => Vec::from_iter(of_middleware(reader, unit, expr, depth)),
    }
}

/// Middleware that a string names: `"auth:api"`, `"django.middleware.csrf.CsrfViewMiddleware"`.
fn of_text<'a>(site: Site<'a>, text: &str) -> Option<Check<'a>> {
    let name = text.split(':').next()?.rsplit('.').next()?;
    let kind = middleware_kind(name).filter(|_| !text.contains([' ', '/']))?;
    Some(Check::new(kind, site, Symbol::new(name)))
}

/// `@UseGuards(AuthGuard)`, but not a call that is given an expression as text.
fn lists_checks(unit: &Unit, link: Link<'_>) -> bool {
    let mut texts = link
        .args
        .iter()
        .filter_map(|arg| code::text(&unit.module, arg.value));
    Guess::CheckHolder.fits(&link.name) && !texts.any(|text| text.contains('('))
}

/// One decorator or piece of middleware, by a spec's row, by its name and by its code.
fn of_middleware<'a>(
    reader: &Reader<'a>,
    unit: &'a Unit,
    expr: ExprId,
    depth: usize,
) -> Option<Check<'a>> {
    let link = code::link(&unit.module, expr).map(|(link, _)| link);
    let (site, name) = (unit.site_of(expr), code::name(&unit.module, expr));
    let short = name.strip_suffix("Attribute").unwrap_or(&name);
    let by_row = check::kind_by_row(unit, expr);
    if by_row.is_none()
        && (name.starts_with('<')
            || is_among(short, "valid validated")
            || Guess::DescriptiveAnnotation.fits(short) && !Guess::IdentityCheck.fits(short)
            || has_word(short, "router routes controller"))
    {
        return None;
    }
    let named = by_row
        .or_else(|| middleware_kind(short))
        .or_else(|| {
            (Guess::Verifying.fits(short) && has_word(short, "token")).then_some(Kind::Identity)
        })
        .or_else(|| {
            // `Permissions.EDIT.require()`
            let head = site.code().split('(').next().unwrap_or_default();
            check::kind_by_name(head).filter(|_| is_among(short, "require check"))
        })
        .map(|kind| with_arguments(unit, kind, short, link));
    let target = match named {
        Some(kind) if !kind.is_about_caller() => None,
        _ => Limit::HelperDepth
            .allows(depth)
            .then(|| reader.resolver().target(unit, callee_of(unit, expr)))
            .flatten(),
    };
    let inner = target.map_or_else(Vec::new, |target| of_target(reader, target, depth + 1));
    let found = inner.iter().map(|check| check.kind);
    let kind = match named {
        Some(Kind::Identity) if by_row.is_some() || Guess::IdentityCheck.fits(short) => named,
        _ => found.filter(|kind| kind.protects()).chain(named).max(),
    };
    let is_read = matches!(target, Some(Target::Function(_))) || !inner.is_empty();
    let kind = match kind {
        Some(Kind::Rights) if link.is_some_and(|link| admits_everyone(unit, link)) => {
            Kind::Identity
        }
        Some(kind) => kind,
        None if is_read || name.is_empty() => return None,
        None => Kind::Unknown,
    };
    Some(Check {
        inner: inner.iter().flat_map(Check::names).collect(),
        ..Check::new(kind, site, Symbol::new(short))
    })
}

/// The checks of a call that wraps a function: `withUser(func(…) {…})`.
pub fn of_wrapper<'a>(
    reader: &Reader<'a>,
    unit: &'a Unit,
    link: Link<'a>,
    depth: usize,
) -> Vec<Check<'a>> {
    let may_check =
        middleware_kind(&link.name).is_some() || Guess::GuardingWrapper.fits(&link.name);
    let Expr::Call { callee, .. } = unit.module[link.call] else {
        return Vec::new();
    };
    let mut checks = if may_check {
        of_expr(reader, unit, callee, depth)
    } else {
        Vec::new()
    };
    checks.retain(|check| check.kind.protects());
    checks
}

fn callee_of(unit: &Unit, expr: ExprId) -> ExprId {
    match unit.module[expr] {
        Expr::Call { callee, .. } => callee,
        _ => expr,
    }
}

pub fn middleware_kind(name: &str) -> Option<Kind> {
    check::kind_by_name(name).or_else(|| {
        (Guess::RightsWord.fits(name) && !has_word(name, "log logger headers control middleware"))
            .then_some(Kind::Rights)
    })
}

/// `@PreAuthorize("permitAll()")` opens a route, and `[Authorize]` with no role asks only for a user.
fn with_arguments(unit: &Unit, kind: Kind, name: &str, link: Option<Link<'_>>) -> Kind {
    let args: Vec<_> = link
        .iter()
        .flat_map(|link| link.args)
        .map(|arg| unit.code_of(arg.value))
        .collect();
    let args = args.join(" ");
    if !kind.is_about_caller() {
        kind
    } else if has_word(
        &args,
        "permitall allowany publicaccess authenticatedanonymously",
    ) {
        Kind::Public
    } else if is_among(name, "authorize requireauthorization") && args.is_empty()
        || Guess::IdentityOnly.fits(&args) && !has_word(&args, "and role")
    {
        Kind::Identity
    } else {
        kind
    }
}

fn admits_everyone(unit: &Unit, link: Link<'_>) -> bool {
    let mut roles = link
        .positional()
        .flat_map(|arg| code::items(&unit.module, arg));
    roles.any(|role| {
        let text = code::text(&unit.module, role).filter(|text| !text.contains([':', '.', '_']));
        let is_constant = matches!(unit.module[role], Expr::Field(..));
        let name: &str = text.unwrap_or(code::name(&unit.module, role).as_str());
        (text.is_some() || is_constant)
            && Guess::Everyone.fits(name)
            && !name.contains('_')
            && name.len() <= "everyone".len()
    })
}

/// The checks that the code of some middleware makes.
pub fn of_target<'a>(reader: &Reader<'a>, target: Target<'a>, depth: usize) -> Vec<Check<'a>> {
    let of_function = |(unit, id): Function<'a>| {
        // A decorator does its work in the function that it returns.
        let module = &unit.module;
        let is_inside = |other: FuncId| {
            std::iter::successors(Some(other), |&inner| module[inner].parent)
                .any(|outer| outer == id)
        };
        let parts = module.functions().filter(|&(other, _)| {
            other == id || is_inside(other) && !reader.outline(unit).is_callback(other)
        });
        let bodies = parts.filter_map(|(part, _)| reader.helper((unit, part), depth));
        let checks = bodies.flat_map(|body| {
            let proceeding = body
                .operations
                .iter()
                .flat_map(|operation| &operation.checks);
            let all = body
                .checks
                .iter()
                .chain(&body.result.checks)
                .chain(proceeding.filter(|_| body.operations.len() <= 2));
            all.cloned().collect::<Vec<_>>()
        });
        checks.collect::<Vec<_>>()
    };
    match target {
        Target::Function(function) => of_function(function),
        Target::Class((unit, id)) => unit.module[id]
            .methods
            .iter()
            .flat_map(|&method| of_function((unit, method)))
            .collect(),
        Target::Value(unit, expr) => of_expr(reader, unit, expr, depth),
        Target::Module(_) => reader
            .resolver()
            .member(target, Symbol::new("default"))
            .filter(|inner| !matches!(inner, Target::Module(_)))
            .map(|inner| of_target(reader, inner, depth))
            .unwrap_or_default(),
    }
}

/// What runs before the function, its class's checks first.
pub fn of_function<'a>(reader: &Reader<'a>, (unit, id): Function<'a>) -> Vec<Check<'a>> {
    let function = &unit.module[id];
    let is_exposed = function.public
        && function.kind != FunctionKind::Constructor
        && !Guess::BeforeMethod.fits(&function.name);
    let class = resolve::class_of((unit, id)).filter(|_| is_exposed && function.parent.is_none());
    let mut checks = class
        .map(|class| of_class(reader, class, Some(function.name), 0))
        .unwrap_or_default();
    // A lowering may repeat the class's filters as decorators.
    let decorators = function
        .decorators
        .iter()
        .filter(|&&expr| function.span.contains(unit.module.span(expr)));
    for &expr in decorators.chain(reader.outline(unit).wrappers(id)) {
        let Some(link) = routes::mark(unit, expr) else {
            check::merge(&mut checks, of_expr(reader, unit, expr, 0));
            continue;
        };
        for list in code::listed_middleware(unit, link) {
            check::merge(&mut checks, of_expr(reader, unit, list, 0));
        }
    }
    for param in &function.params {
        let marks = param.decorators.iter().copied().chain(param.default);
        for mark in
            marks.filter(|&mark| is_among(&code::name(&unit.module, mark), "depends security"))
        {
            let found = of_expr(reader, unit, mark, 0).into_iter();
            check::merge(
                &mut checks,
                found.filter(|check| check.kind != Kind::Unknown),
            );
        }
        checks.extend(of_extractor(unit, param));
    }
    without_lifted(checks)
}

/// A parameter of a type such as `CurrentUser` refuses the request when it cannot be filled.
fn of_extractor<'a>(unit: &'a Unit, param: &Param) -> Option<Check<'a>> {
    let ty = param.ty.as_ref()?.name;
    if unit.conventions().routes_by_annotation
        || !Guess::CredentialType.fits(unit.code_of(ty))
        || has_word(unit.code(param.span), "option optional")
    {
        return None;
    }
    let name = code::name(&unit.module, ty);
    let kind = middleware_kind(&name).filter(|kind| kind.protects());
    Some(Check::new(
        kind.unwrap_or(Kind::Identity),
        unit.site_of(ty),
        name,
    ))
}

/// A mark that a route is public lifts the checks of identity and rights before it.
pub fn without_lifted(mut checks: Vec<Check<'_>>) -> Vec<Check<'_>> {
    let is_opening =
        |check: &Check<'_>| check.kind == Kind::Public && !has_word(&check.name, "optional guest");
    if let Some(mark) = checks.iter().rposition(is_opening) {
        let mut index = 0;
        checks.retain(|check| {
            index += 1;
            index > mark || !check.kind.is_about_caller()
        });
    }
    checks
}
