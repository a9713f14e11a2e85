//! Routes that calls add to a router, in the order in which those calls run.

use rustc_hash::{FxHashMap, FxHashSet};

use super::registration::{Chain, Registration, is_code, path_of};
use super::rules::PathRule;
use super::{ANY_METHOD, Handler, Mount, Route, RouteFile, Router, join_paths, methods_in};
use crate::analysis::access::code::{self, Link};
use crate::analysis::index::{Unit, has_name};
use crate::analysis::specs::Guess;
use crate::syntax::ir::{Expr, ExprId, FuncId, Part, Stmt, Symbol};
use crate::words::{has_word, is_among};

/// Follows a file's set-up code, and keeps what each variable's router has become.
struct Setup<'a> {
    unit: &'a Unit,
    file: RouteFile,
    routers: FxHashMap<Symbol, Router>,
    /// The router of the group whose callback is running.
    group: Router,
    /// The paths of `["/a", "/b"].forEach(path => …)`, by that variable.
    listed: Option<(Symbol, Vec<ExprId>)>,
    done: FxHashSet<FuncId>,
}

pub fn read(unit: &Unit) -> RouteFile {
    let mut setup = Setup {
        unit,
        file: RouteFile::default(),
        routers: FxHashMap::default(),
        group: Router::default(),
        listed: None,
        done: Default::default(),
    };
    setup.block(&unit.module.body);
    setup.add_decorated_middleware();
    let top = setup.routers.clone();
    let mut functions: Vec<_> = unit.module.functions().collect();
    functions.sort_by_key(|(_, function)| function.span.start);
    for (id, function) in functions {
        if function.parent.is_none() {
            setup.routers.clone_from(&top);
        }
        setup.function(
            id,
            Router {
                function: Some(id),
                ..Router::default()
            },
        );
    }
    setup.file.routers = top
        .into_iter()
        .map(|(name, router)| Router { name, ..router })
        .collect();
    setup.file
}

impl<'a> Setup<'a> {
    /// `@blueprint.before_request`
    fn add_decorated_middleware(&mut self) {
        let module = &self.unit.module;
        for (id, function) in module.functions() {
            for &decorator in &function.decorators {
                if let Expr::Field(router, name) = module[decorator]
                    && Guess::Use.fits(&name)
                {
                    let lambda = module
                        .exprs()
                        .find(|(_, expr)| matches!(expr, Expr::Lambda(own) if *own == id));
                    let middleware = lambda.map_or(decorator, |(expr, _)| expr);
                    let router = self.routers.entry(code::name(module, router)).or_default();
                    router.middleware.push((String::new(), middleware));
                }
            }
        }
    }

    fn function(&mut self, id: FuncId, group: Router) {
        if self.done.insert(id) {
            let outer = std::mem::replace(&mut self.group, group);
            self.block(self.unit.module[id].statements());
            self.group = outer;
        }
    }

    fn block(&mut self, block: &'a [Stmt]) {
        for stmt in block {
            stmt.parts(&mut |part| match part {
                Part::Block(inner) => self.block(inner),
                Part::Expr(expr) if matches!(stmt, Stmt::Eval(_) | Stmt::Return(_)) => {
                    drop(self.expr(expr, matches!(stmt, Stmt::Eval(_))))
                }
                Part::Expr(_) => {}
            });
        }
    }

    /// Returns the router that the expression yields, if it is one.
    fn expr(&mut self, expr: ExprId, is_statement: bool) -> Option<Router> {
        let module = &self.unit.module;
        let expr = code::plain(module, expr);
        if let Some((name, value)) = code::assignment(module, expr) {
            let first = self.file.routes.len();
            let mut router = self.expr(value, false)?;
            if router.name.is_empty() {
                router.name = name;
                self.file.routes[first..]
                    .iter_mut()
                    .for_each(|route| route.router.name = name);
            }
            self.routers.insert(name, router);
            return None;
        }
        match &module[expr] {
            Expr::Call { .. } => return self.chain(expr, is_statement),
            Expr::List(_) => code::items(module, expr)
                .into_iter()
                .for_each(|item| drop(self.expr(item, true))),
            Expr::Binary(_, left, right) => [*left, *right]
                .into_iter()
                .for_each(|side| drop(self.expr(side, false))),
            Expr::Sequence(block, last) => {
                self.block(block);
                return self.expr(*last, is_statement);
            }
            _ => {}
        }
        None
    }

    fn chain(&mut self, expr: ExprId, is_statement: bool) -> Option<Router> {
        let module = &self.unit.module;
        let (root, links) = code::chain(module, expr);
        let name = root
            .map(|root| code::name(module, root))
            .unwrap_or_default();
        let known = self.routers.get(&name).cloned();
        // A capitalised root is a class or a package, as in `Route::get` and `Router::new()`.
        let variable = Some(name).filter(|name| {
            !name.starts_with(char::is_uppercase)
                && !links
                    .first()
                    .is_some_and(|link| has_word(&link.name, "new router blueprint default"))
        });
        let is_router =
            known.is_some() || Guess::RouterName.fits(&name) || name.len() == 1 || root.is_none();
        let mut router = known.unwrap_or_else(|| Router {
            name: variable
                .filter(|_| self.group.name.is_empty())
                .unwrap_or(self.group.name),
            ..self.group.clone()
        });
        let (first, mut is_derived) = (self.file.routes.len(), false);
        for (index, &link) in links.iter().enumerate() {
            let has_routes = self.file.routes.len() > first;
            let chain = Chain {
                is_on_router: is_router || is_derived,
                has_prefix: is_derived,
                uses_result: !is_statement && index + 1 == links.len(),
            };
            if self.for_each(root, link) {
                return None;
            } else if has_routes
                && (Guess::RouteOption.fits(&link.name) || is_among(&link.name, "methods"))
            {
                self.add_option(first, link);
            } else if self.add_route(&router, link, chain) {
                is_derived = true;
            } else if Guess::Use.fits(&link.name)
                || is_among(&link.name, "wrap all requireauthorization")
            {
                self.add_use(&mut router, link);
                if index == 0 && !name.is_empty() {
                    self.routers.insert(name, router.clone());
                }
            } else if chain.is_on_router && self.add_mount(&router, link) {
            } else if Guess::Subrouter.fits(&link.name)
                || is_router && is_among(&link.name, "new default")
            {
                router = self.derive(&router, link);
                is_derived = true;
            } else if code::library_path(self.unit, link.call)
                .is_some_and(|path| self.unit.library.access.applies_middleware(&path))
            {
                self.add_use(&mut router, link);
                self.routers.insert(name, router.clone());
            } else {
                self.add_delegated(link);
            }
        }
        is_derived.then_some(router)
    }

    /// `["/a", "/b"].forEach(path => app.use(path, auth))`
    fn for_each(&mut self, root: Option<ExprId>, link: Link<'a>) -> bool {
        let (unit, module) = (self.unit, &self.unit.module);
        let list = root.map(|root| code::initialiser(unit, root).unwrap_or(root));
        let (Some(list), Some(&Expr::Lambda(id))) =
            (list, link.positional().next().map(|arg| &module[arg]))
        else {
            return false;
        };
        let Some(param) = module[id].params.first().filter(|_| {
            is_among(&link.name, "foreach each") && !code::texts(module, list).is_empty()
        }) else {
            return false;
        };
        self.listed = Some((param.name, code::items(module, list)));
        self.function(id, self.group.clone());
        self.listed = None;
        true
    }

    /// Returns whether the call was a route.
    fn add_route(&mut self, router: &Router, link: Link<'a>, chain: Chain) -> bool {
        let Some(registration) = Registration::of(self.unit, router, link, chain) else {
            return false;
        };
        if let Some(routes) = registration.by_method() {
            self.file.routes.extend(routes);
        } else if let Some(mount) = registration.as_include() {
            self.add_routes_in(&mount.router, mount.target);
            self.file.mounts.push(mount);
        } else if let Some(route) = registration.into_route(self.routers.contains_key(&router.name))
        {
            self.file.routes.push(route);
        } else {
            return false;
        }
        true
    }

    /// Routes that are listed where they are mounted: `nest("/a", Router::new().route(…))`.
    fn add_routes_in(&mut self, router: &Router, target: ExprId) {
        let outer = std::mem::replace(&mut self.group, router.clone());
        self.expr(target, true);
        self.group = outer;
    }

    /// `.middleware("auth")`, `.RequireAuthorization()` or `.Methods("POST")`, after routes.
    fn add_option(&mut self, first: usize, link: Link<'a>) {
        let unit = self.unit;
        for route in &mut self.file.routes[first..] {
            if is_among(&link.name, "methods") {
                let methods = link
                    .positional()
                    .filter_map(|arg| methods_in(unit.code_of(arg)));
                route.method = methods.collect::<Vec<_>>().join("|");
            } else {
                route.middleware.extend(applied(link));
            }
        }
    }

    /// `app.use("/admin", auth, router)`: middleware, a mounted router, or both.
    fn add_use(&mut self, router: &mut Router, link: Link<'a>) {
        let (unit, module) = (self.unit, &self.unit.module);
        let first = link.positional().next();
        let listed = self
            .listed
            .as_ref()
            .filter(|(name, _)| first.is_some_and(|first| has_name(unit.code_of(first), name)));
        let path = path_of(self.unit, link).filter(|path| path.starts_with(['/', '{', '*']));
        let paths = match (listed, first) {
            (Some((_, items)), _) => items.clone(),
            (None, Some(first)) if path.is_some() => code::items(module, first),
            _ => Vec::new(),
        };
        let mut args = applied(link);
        args.drain(..usize::from(!paths.is_empty()).min(args.len()));
        args.retain(|&arg| code::text(module, arg).is_none());
        let own = |item: ExprId| {
            (
                code::path_text(unit, item)
                    .or(path.clone())
                    .unwrap_or_default(),
                Some(item),
            )
        };
        let mut paths: Vec<_> = paths.into_iter().map(own).collect();
        paths.extend(paths.is_empty().then(|| (String::new(), None)));
        for (path, item) in &paths {
            if let Some((&target, before)) = args.split_last() {
                let span = module.span(link.call);
                self.file.mounts.push(Mount {
                    span,
                    target,
                    router: router.below(path, before.iter().copied()),
                    path: path.clone(),
                });
            }
            let below = join_paths(&router.prefix, path);
            for &arg in &args {
                router.middleware.push((below.clone(), arg));
                let span = module.span(item.filter(|_| paths.len() > 1).unwrap_or(arg));
                self.file.rules.push(PathRule::of_router(span, &below, arg));
            }
        }
    }

    /// `app.include_router(router, prefix="/a", dependencies=[…])` and `router.nest("/a", other)`.
    fn add_mount(&mut self, router: &Router, link: Link<'a>) -> bool {
        let module = &self.unit.module;
        let mut args = link.positional().filter(|&arg| is_code(module, arg));
        let is_mount = Guess::Mount.fits(&link.name) || is_among(&link.name, "route");
        let Some(target) = args
            .next_back()
            .filter(|&target| is_mount && !matches!(module[target], Expr::Lambda(_)))
        else {
            return false;
        };
        let path = path_of(self.unit, link)
            .filter(|_| link.args.len() > 1)
            .unwrap_or_default();
        let router = router.below(&path, link.option(module, "dependencies"));
        let span = module.span(link.call);
        self.add_routes_in(&router, target);
        // `router.register("notes", NoteViewSet)`
        if code::name(module, target).ends_with("ViewSet") {
            let (method, handler) = (ANY_METHOD.to_owned(), Handler::Given(target));
            self.file.routes.push(Route {
                span,
                verb: link.name,
                method,
                path: String::new(),
                router,
                middleware: Vec::new(),
                handler,
            });
        } else {
            self.file.mounts.push(Mount {
                span,
                target,
                router,
                path,
            });
        }
        true
    }

    /// A group of routes. A function among its arguments adds them.
    fn derive(&mut self, router: &Router, link: Link<'a>) -> Router {
        let module = &self.unit.module;
        let is_check = has_word(&link.name, "authenticate authenticated");
        let names_middleware = is_check || is_among(&link.name, "middleware with");
        let path = match link.option(module, "prefix url_prefix") {
            Some(prefix) => code::path_text(self.unit, prefix),
            None if names_middleware
                || is_among(&link.name, "blueprint flask")
                || &*link.name == "namespace" =>
            {
                None
            }
            None => path_of(self.unit, link),
        };
        let is_callback = |arg: &ExprId| matches!(module[*arg], Expr::Lambda(_));
        let takes_middleware = names_middleware || is_among(&link.name, "group party");
        let given = link
            .positional()
            .skip(usize::from(path.is_some()))
            .filter(|arg| takes_middleware && !is_callback(arg));
        let mut middleware: Vec<_> = given
            .chain(link.option(module, "middleware dependencies"))
            .collect();
        if is_check {
            let optional = link
                .option(module, "optional")
                .map(|value| self.unit.code_of(value));
            middleware = Vec::from_iter(match module[link.call] {
                Expr::Call { callee, .. } if optional != Some("true") => Some(callee),
                _ => None,
            });
        }
        let mut router = router.below(&path.unwrap_or_default(), middleware);
        router.is_application |= is_among(&link.name, "flask fastapi");
        if let Some(Expr::Lambda(id)) = link.positional().rfind(is_callback).map(|arg| &module[arg])
        {
            let outer = self.routers.clone();
            self.routers.extend(
                module[*id]
                    .params
                    .first()
                    .map(|param| (param.name, router.clone())),
            );
            self.function(*id, router.clone());
            self.routers = outer;
        }
        router
    }

    /// A function that is given a router mounts its routes there: `addAdminRoutes(group)`.
    fn add_delegated(&mut self, link: Link<'a>) {
        let module = &self.unit.module;
        let Expr::Call { callee, .. } = module[link.call] else {
            return;
        };
        let named = link
            .positional()
            .filter(|&arg| matches!(module[arg], Expr::Name(_) | Expr::Field(..)));
        let known = named
            .filter_map(|arg| self.routers.get(&code::name(module, arg)).cloned())
            .next();
        let built = || {
            let is_group = |&arg: &ExprId| {
                code::link(module, arg)
                    .is_some_and(|(link, _)| is_among(&link.name, "group mapgroup"))
            };
            link.positional().find(is_group)
        };
        if let Some(router) = known.or_else(|| self.chain(built()?, false)) {
            self.file.mounts.push(Mount {
                span: module.span(link.call),
                target: callee,
                router,
                path: String::new(),
            });
        }
    }
}

/// The middleware that a call applies: its arguments, or the call itself where its name is the check.
fn applied(link: Link<'_>) -> Vec<ExprId> {
    match has_word(&link.name, "authorization anonymous can limiting") {
        true => vec![link.call],
        false => link.positional().collect(),
    }
}
