//! One call that may add a route: `router.get(path, middleware…, handler)`.

use super::{ANY_METHOD, Handler, Mount, Route, Router, method_named, methods_in, unwrap_handler};
use crate::analysis::access::code::{self, Link};
use crate::analysis::access::guards;
use crate::analysis::index::Unit;
use crate::analysis::specs::Guess;
use crate::syntax::ir::{Expr, ExprId, Module, Span};
use crate::words::{has_word, is_among};

/// What the rest of its chain says of a call.
#[derive(Clone, Copy)]
pub struct Chain {
    pub is_on_router: bool,
    /// An earlier call gave a path, as in `route("/a").get(handler)`.
    pub has_prefix: bool,
    pub uses_result: bool,
}

/// A call with the name and the arguments of a route.
pub struct Registration<'a> {
    unit: &'a Unit,
    link: Link<'a>,
    chain: Chain,
    /// A spec says that the function adds routes.
    is_by_row: bool,
    /// Its middleware is the arguments between the path and the last.
    route: Route,
    last: ExprId,
}

impl<'a> Registration<'a> {
    pub fn of(unit: &'a Unit, router: &Router, link: Link<'a>, chain: Chain) -> Option<Self> {
        let module = &unit.module;
        let is_by_row = code::library_path(unit, link.call)
            .is_some_and(|path| unit.library.access.registers(&path));
        let method = method_named(&link.name);
        let takes_any_method = is_among(&link.name, "route") || Guess::AnyMethod.fits(&link.name);
        // Rust's `paths.map(f)` is lowered to a call that starts with its receiver, as a route does.
        let is_combinator = module
            .callee(link.call)
            .is_some_and(|callee| module.span(callee).is_empty());
        if method.is_none() && !is_by_row && (!takes_any_method || is_combinator) {
            return None;
        }
        let path = path_of(unit, link);
        let takes_prefix =
            chain.has_prefix && (method.is_some() || has_word(&link.name, "handler"));
        if path.is_none() && !takes_prefix {
            return None;
        }
        let mut args: Vec<_> = link.positional().collect();
        if path.is_some()
            && args
                .first()
                .is_some_and(|&first| !matches!(module[first], Expr::Map(_)))
        {
            args.remove(0);
        }
        let last = link.option(module, "handler view_func").or(args.pop());
        let last = last.filter(|&last| is_code(module, last))?;
        let listed = link
            .option(module, "method methods")
            .and_then(|list| methods_in(unit.code_of(list)));
        let route = Route {
            span: Span {
                start: own_start(unit, link),
                ..module.span(link.call)
            },
            verb: link.name,
            method: listed.or(method).unwrap_or_else(|| ANY_METHOD.to_owned()),
            path: path.unwrap_or_default(),
            router: router.clone(),
            middleware: args,
            handler: Handler::Given(last),
        };
        Some(Self {
            unit,
            link,
            chain,
            is_by_row,
            route,
            last,
        })
    }

    /// `route("/a", get(list).post(create))`
    pub fn by_method(&self) -> Option<Vec<Route>> {
        let (_, links) = code::chain(&self.unit.module, self.last);
        let first =
            method_named(&links.first()?.name).filter(|_| is_among(&self.link.name, "route"))?;
        let routes = links.iter().filter_map(|link| {
            Some(Route {
                method: method_named(&link.name).or((&*link.name == "to").then(|| first.clone()))?,
                handler: Handler::Given(link.args.first()?.value),
                middleware: Vec::new(),
                ..self.route.clone()
            })
        });
        Some(routes.collect())
    }

    /// `path("a/", include("shop.urls"))`
    pub fn as_include(&self) -> Option<Mount> {
        let (_, links) = code::chain(&self.unit.module, self.last);
        (self.is_by_row && &*links.last()?.name == "include").then(|| Mount {
            span: self.route.span,
            target: links[0].positional().next().unwrap_or(self.last),
            router: self.route.router.below(&self.route.path, []),
            path: self.route.path.clone(),
        })
    }

    /// `None` where it only looks like a route. `is_known` says that the file made the router.
    pub fn into_route(mut self, is_known: bool) -> Option<Route> {
        // `mux.HandleFunc("GET /a", handler)`
        if let Some((method, path)) = self.route.path.clone().split_once(" /") {
            (self.route.method, self.route.path) = (method.to_owned(), format!("/{path}"));
        }
        if !self.is_by_row && !self.is_plausible(is_known) {
            return None;
        }
        let Self {
            unit,
            link,
            mut route,
            last,
            ..
        } = self;
        // Echo takes the handler first and its middleware after it.
        if let Some(first) = route.middleware.first_mut()
            && !matches!(unit.module[*first], Expr::Call { .. })
            && guards::middleware_kind(&code::name(&unit.module, *first)).is_none()
            && unit
                .imported_modules()
                .any(|module| module.contains("labstack/echo"))
        {
            route.handler = Handler::Given(std::mem::replace(first, last));
        }
        route.middleware.extend(code::listed_middleware(unit, link));
        route.middleware.extend(unwrap_handler(unit, last).1);
        Some(route)
    }

    /// Tells a route from `settings.get("theme", default)` and from a client's request.
    fn is_plausible(&self, is_known: bool) -> bool {
        let Self {
            unit,
            link,
            chain,
            ref route,
            ..
        } = *self;
        let takes_request = route.inline_handler(unit).is_some_and(|id| {
            unit.module[id].params.first().is_none_or(|first| {
                Guess::RequestObject.fits(&first.name) || has_word(&first.name, "w req")
            })
        });
        let is_surely_router = is_known
            || chain.has_prefix
            || !route.router.prefix.is_empty()
            || chain.is_on_router && link.name.starts_with(char::is_uppercase)
            || unit.code_of(link.call).starts_with("Route::");
        let is_path = route.path.starts_with(['/', '*'])
            || route.path.starts_with('{') && Guess::RouterName.fits(&route.router.name);
        let is_client_request =
            unit.traits().explicit_exports && chain.uses_result && !takes_request;
        let is_group =
            is_among(&link.name, "route") && link.option(&unit.module, "handler").is_none();
        (is_surely_router || is_path)
            && (chain.is_on_router || takes_request || route.path.starts_with('/'))
            && !is_client_request
            && !is_group
    }
}

/// The path or prefix that a call is given.
pub fn path_of(unit: &Unit, link: Link<'_>) -> Option<String> {
    let module = &unit.module;
    let written = link
        .option(module, "prefix url_prefix path url")
        .or(link.positional().next())?;
    let is_named_path = matches!(module[written], Expr::Name(_) | Expr::Field(..))
        && has_word(unit.code_of(written), "path prefix url endpoint");
    code::path_text(unit, written)
        .or_else(|| is_named_path.then(|| format!("{{{}}}", code::name(module, written))))
}

/// Whether an argument may be a handler or a router, such as `list` or `"Notes@list"`.
pub fn is_code(module: &Module, expr: ExprId) -> bool {
    match &module[code::plain(module, expr)] {
        Expr::Lambda(_) | Expr::Name(_) | Expr::Field(..) | Expr::Call { .. } | Expr::Import(_) => {
            true
        }
        _ => code::text(module, expr).is_some_and(|text| text.contains('@')),
    }
}

/// Where a call's own name stands, since a call in a chain starts with the whole chain.
fn own_start(unit: &Unit, link: Link<'_>) -> u32 {
    let span = unit.module.span(link.call);
    let end = link
        .args
        .first()
        .map_or(span.end, |arg| unit.module.span(arg.value).start);
    let head = unit.code(Span {
        end: end.max(span.start),
        ..span
    });
    let name = head.rfind(&*link.name).unwrap_or_default();
    span.start + head[..name].rfind('\n').map_or(0, |_| name) as u32
}
