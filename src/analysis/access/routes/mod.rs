//! The routes that a file declares, with the middleware and the path rules that apply to each.
//!
//! Frameworks differ in their words and agree in their shapes, so routes are known by shape: a call
//! on a router, a decorator, or a file's place.

mod declared;
mod mounts;
mod rails;
mod registered;
mod registration;
mod rules;

pub use declared::mark;
pub use mounts::{Mounting, above};
pub use rails::routes_file;
pub use rules::{EVERYWHERE, Form, PathRule, applying, rules_around};

use super::{code, guards};
use crate::analysis::index::Unit;
use crate::syntax::ir::{Expr, ExprId, FuncId, Span, Symbol};
use crate::words::{ends_with_word, is_among, words};

pub const ANY_METHOD: &str = "ANY";

#[derive(Default)]
pub struct RouteFile {
    pub routes: Vec<Route>,
    pub mounts: Vec<Mount>,
    pub rules: Vec<PathRule>,
    /// The routers that its top level leaves in variables.
    pub routers: Vec<Router>,
}

#[derive(Clone)]
pub struct Route {
    /// Its decorator or registration.
    pub span: Span,
    /// The name of that decorator or function: `get`, `PostMapping`, `route`.
    pub verb: Symbol,
    /// In upper case, separated by `|`.
    pub method: String,
    /// As it is written there.
    pub path: String,
    pub router: Router,
    pub middleware: Vec<ExprId>,
    pub handler: Handler,
}

#[derive(Clone, Copy)]
pub enum Handler {
    /// The function that the route decorates.
    Declared(FuncId),
    Given(ExprId),
    /// A class's name and its method's.
    Action(Symbol, Symbol),
}

/// A router, as it is when a route is added to it.
#[derive(Clone, Default)]
pub struct Router {
    /// The variable that it is derived from.
    pub name: Symbol,
    /// The function in which that variable stands.
    pub function: Option<FuncId>,
    pub prefix: String,
    /// It is the application itself, which nothing mounts.
    pub is_application: bool,
    /// Each piece of middleware, after the path below which it applies.
    pub middleware: Vec<(String, ExprId)>,
}

/// A router, or a function that adds routes, is put below another router.
pub struct Mount {
    pub span: Span,
    pub target: ExprId,
    /// With the prefix and the middleware that the target gets.
    pub router: Router,
    /// The prefix as it is written there.
    pub path: String,
}

impl RouteFile {
    pub fn of(unit: &Unit) -> Self {
        let mut file = registered::read(unit);
        let declared = declared::read(unit, &file.routers);
        file.routes.extend(declared);
        file.routes.extend(rails::read(unit));
        file.rules.extend(rules::read(unit));
        file.routes.sort_by_key(|route| route.span.start);
        file
    }

    pub fn is_empty(&self) -> bool {
        self.routes.is_empty() && self.mounts.is_empty() && self.rules.is_empty()
    }
}

impl Route {
    pub fn full_path(&self) -> String {
        join_paths(&self.router.prefix, &self.path)
    }

    /// Its handler, if that is written in the same place.
    pub fn inline_handler(&self, unit: &Unit) -> Option<FuncId> {
        match self.handler {
            Handler::Declared(id) => Some(id),
            Handler::Given(expr) => match unit.module[unwrap_handler(unit, expr).0] {
                Expr::Lambda(id) => Some(id),
                _ => None,
            },
            Handler::Action(..) => None,
        }
    }

    pub fn answers_get(&self) -> bool {
        self.method == ANY_METHOD || self.method.contains("GET")
    }
}

impl Router {
    fn below(&self, path: &str, middleware: impl IntoIterator<Item = ExprId>) -> Self {
        let mut router = Self {
            prefix: join_paths(&self.prefix, path),
            ..self.clone()
        };
        router
            .middleware
            .extend(middleware.into_iter().map(|expr| (String::new(), expr)));
        router
    }

    /// The middleware that applies to a whole path.
    pub fn middleware_for(&self, path: &str) -> impl Iterator<Item = ExprId> {
        let applying = self
            .middleware
            .iter()
            .filter(move |(below, _)| is_below(path, below));
        applying.map(|&(_, expr)| expr)
    }
}

/// The handler inside `requireAuth(logged(handler))`, and the wrappers around it.
pub fn unwrap_handler(unit: &Unit, mut expr: ExprId) -> (ExprId, Vec<ExprId>) {
    let (module, mut wrappers) = (&unit.module, Vec::new());
    while let Some((link, receiver)) = code::link(module, expr) {
        // `Invoices.as_view()` and `controller.list.bind(controller)`
        if let Some(receiver) = receiver.filter(|_| is_among(&link.name, "as_view bind")) {
            expr = receiver;
            continue;
        }
        // `loginHandler(settings)` makes the handler.
        if ends_with_word(&link.name, "handler") {
            break;
        }
        let is_code = |&arg: &ExprId| {
            matches!(
                module[code::plain(module, arg)],
                Expr::Lambda(_) | Expr::Name(_) | Expr::Field(..) | Expr::Call { .. }
            )
        };
        let is_lambda = |&arg: &ExprId| matches!(module[arg], Expr::Lambda(_));
        let is_handler = |arg: &ExprId| {
            is_code(arg) && guards::middleware_kind(&code::name(module, *arg)).is_none()
        };
        let args = || link.positional();
        let inner = args()
            .find(is_lambda)
            .or(args().find(is_handler))
            .or(args().find(is_code));
        let (Some(inner), &Expr::Call { callee, .. }) = (inner, &module[link.call]) else {
            break;
        };
        // `chain(handler, requireLogin)`
        wrappers.extend(
            link.positional()
                .filter(|arg| *arg != inner && is_code(arg))
                .chain([callee]),
        );
        expr = inner;
    }
    (code::plain(module, expr), wrappers)
}

pub fn join_paths(prefix: &str, path: &str) -> String {
    let (prefix, path) = (
        prefix.trim_matches('/'),
        path.trim_start_matches(['^', '/']).trim_end_matches('$'),
    );
    match (prefix, path) {
        ("", rest) | (rest, "") => format!("/{rest}"),
        _ => format!("/{prefix}/{path}"),
    }
}

/// Whether a path lies below the fixed start of a pattern.
pub fn is_below(path: &str, pattern: &str) -> bool {
    let fixed = pattern
        .split([':', '*', '('])
        .next()
        .unwrap_or_default()
        .trim_end_matches('/');
    path.strip_prefix(fixed)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The HTTP method that a name such as `get`, `HttpPost`, `PutMapping` or `add_delete` stands for.
fn method_named(name: &str) -> Option<String> {
    let is_filler = |word: &&str| is_among(word, "http map mapping attribute add method");
    let mut rest = words(name).filter(|word| !is_filler(word));
    let word = rest.next().filter(|_| rest.next().is_none())?;
    match word.to_uppercase() {
        short if short == "DEL" => Some("DELETE".to_owned()),
        method => is_among(&method, "get post put patch delete head options").then_some(method),
    }
}

/// The methods in a list such as `["GET", "POST"]` or `RequestMethod.POST`.
fn methods_in(code: &str) -> Option<String> {
    let methods: Vec<_> = words(code).filter_map(method_named).collect();
    (!methods.is_empty()).then(|| methods.join("|"))
}
