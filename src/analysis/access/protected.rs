//! All that stands before a handler: its routes, their routers, the path rules and its own guards.

use std::rc::Rc;

use rustc_hash::FxHashSet;

use super::body::Body;
use super::check::{self, Check, Kind};
use super::reader::{Reader, Role};
use super::resolve::{self, Class, Function, Target};
use super::routes::{self, ANY_METHOD, Handler, Route};
use super::{code, guards};
use crate::analysis::index::{Definition, Site, Unit};
use crate::analysis::limits::Limit;
use crate::syntax::ir::{Expr, ExprId, Symbol};
use crate::words::{has_word, words};

/// What stands before a subject, and what its code does.
#[derive(Clone, Default)]
pub struct Protected<'a> {
    pub guards: Vec<Check<'a>>,
    pub body: Rc<Body<'a>>,
    pub function: Option<Function<'a>>,
    /// With the prefixes that other files give it, if those were looked for.
    pub path: String,
}

/// How far to look for what stands before a subject.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reach {
    File,
    Project,
}

impl<'a> Protected<'a> {
    /// Every check that stands before any of its code, or decides its result.
    pub fn checks(&self) -> Vec<Check<'a>> {
        let (mut all, mut seen) = (self.guards.clone(), FxHashSet::default());
        let of_operations = self
            .body
            .operations
            .iter()
            .flat_map(|operation| &operation.checks);
        for check in self
            .body
            .checks
            .iter()
            .chain(&self.body.result.checks)
            .chain(of_operations)
        {
            if seen.insert((check.site.unit.id, check.site.span, check.kind)) {
                all.push(check.clone());
            }
        }
        all
    }

    /// The strongest check that is known to be about the caller.
    pub fn strongest(&self) -> Option<&Check<'a>> {
        let checks = self.guards.iter().chain(&self.body.checks);
        checks
            .filter(|check| check.kind.is_about_caller() && check.is_sure)
            .max_by_key(|check| (check.kind, check.is_wrapper()))
    }

    /// The expressions of its function, each with its file.
    pub fn exprs(&self) -> impl Iterator<Item = (&'a Unit, ExprId)> + use<'a> {
        self.function.into_iter().flat_map(|(unit, id)| {
            unit.exprs_within(unit.module[id].span)
                .map(move |expr| (unit, expr))
        })
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.guards
            .iter()
            .chain(&self.body.checks)
            .any(|check| check.kind == kind)
    }
}

pub fn handler_of<'a>(reader: &Reader<'a>, unit: &'a Unit, route: &Route) -> Option<Target<'a>> {
    let resolver = reader.resolver();
    let target = match route.handler {
        Handler::Declared(id) => Some(Target::Function((unit, id))),
        Handler::Action(controller, action) => {
            let root = unit.path.split("config/routes").next()?;
            let home = reader
                .side
                .unit(&format!("{root}app/controllers/{controller}_controller.rb"))?;
            let (id, _) = home
                .module
                .classes()
                .find(|(_, class)| class.name.ends_with("Controller"))?;
            resolver.member(Target::Class((home, id)), action)
        }
        Handler::Given(expr) => {
            let expr = routes::unwrap_handler(unit, expr).0;
            let by_name = || {
                resolver
                    .only_function_named(unit, code::name(&unit.module, expr))
                    .map(Target::Function)
            };
            resolver.target(unit, expr).or_else(by_name)
        }
    };
    match target? {
        // `var handler = withUser(func(…) {…})`
        Target::Value(home, value) => match home.module[routes::unwrap_handler(home, value).0] {
            Expr::Lambda(id) => Some(Target::Function((home, id))),
            Expr::Call { callee, .. } => resolver.callee(home, callee).map(Target::Function),
            _ => None,
        },
        target => Some(target),
    }
}

/// Whether a route that only a convention implies has code to answer it.
pub fn is_answered<'a>(reader: &Reader<'a>, unit: &'a Unit, route: &Route) -> bool {
    !matches!(route.handler, Handler::Action(..)) || handler_of(reader, unit, route).is_some()
}

pub fn of_route<'a>(
    reader: &Reader<'a>,
    unit: &'a Unit,
    route: &Route,
    handler: Option<Target<'a>>,
    reach: Reach,
) -> Protected<'a> {
    let (own_path, mut checks) = (route.full_path(), Vec::new());
    let mut path = own_path.clone();
    if reach == Reach::Project {
        let above = reader.above(unit, &route.router, 0).unwrap_or_default();
        path = routes::join_paths(&above.prefix, &path);
        checks = routes::applying(
            reader,
            &reader.path_rules(unit),
            &route.method,
            &path,
            false,
        );
        for (_, home, expr) in above
            .middleware
            .iter()
            .filter(|(below, ..)| routes::is_below(&path, below))
        {
            check::merge(&mut checks, guards::of_expr(reader, home, *expr, 0));
        }
    }
    for expr in route
        .router
        .middleware_for(&own_path)
        .chain(route.middleware.iter().copied())
    {
        check::merge(&mut checks, guards::of_expr(reader, unit, expr, 0));
    }
    if !route.answers_get() {
        checks.push(Check::of_method(Site {
            unit,
            span: route.span,
        }));
    }
    let mut protected = Protected {
        path,
        ..Protected::default()
    };
    let mut own = match handler {
        Some(Target::Function(function)) => {
            protected.body = reader.body(function.0, Some(function.1), Role::Handler);
            protected.function = Some(function);
            reader.guards(function).to_vec()
        }
        Some(Target::Class(class)) => guards::of_class(reader, class, None, 0),
        _ => Vec::new(),
    };
    // A decorator above the route's wraps the function after the route has taken it.
    own.retain(|check| !is_above_route(check, unit, route));
    if reach == Reach::Project && takes_defaults(reader, handler, &own) {
        let rules = reader.path_rules(unit);
        let defaults: Vec<_> = rules
            .iter()
            .filter(|(_, rule)| rule.form == routes::Form::ViewDefault)
            .cloned()
            .collect();
        checks.extend(routes::applying(reader, &defaults, ANY_METHOD, "/", true));
    }
    check::merge(&mut checks, own);
    Protected {
        guards: guards::without_lifted(checks),
        ..protected
    }
}

pub fn is_above_route(check: &Check<'_>, unit: &Unit, route: &Route) -> bool {
    let Handler::Declared(id) = route.handler else {
        return false;
    };
    let is_on_router = !route.router.name.is_empty();
    unit.traits().decorators_wrap
        && is_on_router
        && check.kind.is_about_caller()
        && check.site.unit == unit
        && unit.module[id].span.contains(check.site.span)
        && check.site.span.end <= route.span.start
        && !unit.module[id].decorators.iter().any(|&expr| {
            unit.module.span(expr).contains(check.site.span) && routes::mark(unit, expr).is_some()
        })
}

/// The guards of a handler whose routes are not known: its own, and the rules that apply everywhere.
pub fn with_defaults<'a>(
    reader: &Reader<'a>,
    unit: &'a Unit,
    handler: Option<Target<'a>>,
    own: Vec<Check<'a>>,
    reach: Reach,
) -> Vec<Check<'a>> {
    if reach == Reach::File {
        return own;
    }
    let is_view = takes_defaults(reader, handler, &own);
    let mut checks = routes::applying(reader, &reader.path_rules(unit), ANY_METHOD, "/*", is_view);
    checks.extend(own);
    guards::without_lifted(checks)
}

/// Whether it is a view of the Django REST framework with no permissions of its own.
fn takes_defaults<'a>(reader: &Reader<'a>, handler: Option<Target<'a>>, own: &[Check<'a>]) -> bool {
    fn is_view<'a>(reader: &Reader<'a>, (unit, id): Class<'a>, depth: usize) -> bool {
        unit.module[id]
            .bases
            .iter()
            .any(|base| has_word(unit.code_of(base.name), "apiview viewset"))
            || Limit::BaseClasses.has_room(depth)
                && reader
                    .resolver()
                    .bases((unit, id))
                    .any(|base| is_view(reader, base, depth + 1))
    }
    let is_api = match handler {
        Some(Target::Class(class)) => is_view(reader, class, 0),
        Some(Target::Function((unit, id))) => {
            unit.module[id]
                .decorators
                .iter()
                .any(|&expr| &*code::name(&unit.module, expr) == "api_view")
                || resolve::class_of((unit, id)).is_some_and(|class| is_view(reader, class, 0))
        }
        _ => false,
    };
    is_api
        && !own
            .iter()
            .any(|check| check.kind.is_about_caller() || check.kind == Kind::Public)
}

/// The routes that lead to a function, each with its file.
pub fn routes_to<'a>(reader: &Reader<'a>, (unit, id): Function<'a>) -> Vec<(&'a Unit, Route)> {
    let function = &unit.module[id];
    let name = Symbol::new(
        reader
            .outline(unit)
            .name(unit, id)
            .rsplit('.')
            .next()
            .unwrap_or_default(),
    );
    let class = function.class.map(|class| (unit, class));
    let homes: Vec<_> = match routes::routes_file(reader.side, unit) {
        Some(home) => vec![home],
        None if name.is_empty() || unit.conventions().routes_by_annotation => Vec::new(),
        None => {
            let is_of_view = unit.traits().decorators_wrap && class.is_some()
                || words(&name).count() == 1 && class.is_some();
            let definition = match class.filter(|_| is_of_view) {
                Some((_, class)) => Definition::named(unit, unit.module[class].name),
                None if function.name.is_empty() => Definition::named(unit, name),
                None => Definition::function(unit, id),
            };
            let users = reader.side.index().users(&definition);
            Limit::Routers.take(users).map(|user| user.unit).collect()
        }
    };
    let class_name = class.map(|(_, class)| unit.module[class].name);
    let of_home = |home: &'a Unit| {
        let leads_here = |route: &&Route| {
            let named = match route.handler {
                Handler::Declared(_) => return false,
                Handler::Action(_, action) => action,
                Handler::Given(expr) => {
                    code::name(&home.module, routes::unwrap_handler(home, expr).0)
                }
            };
            (named == name || Some(named) == class_name)
                && match handler_of(reader, home, route) {
                    Some(Target::Function(found)) => found == (unit, id),
                    Some(Target::Class(found)) => Some(found) == class,
                    _ => false,
                }
        };
        let outline = reader.outline(home);
        outline
            .routes
            .routes
            .iter()
            .filter(leads_here)
            .map(|route| (home, route.clone()))
            .collect::<Vec<_>>()
    };
    homes.into_iter().flat_map(of_home).collect()
}
