//! Rails' `config/routes.rb`, whose routes name a controller and an action.

use super::{ANY_METHOD, Handler, Route, Router, join_paths, method_named};
use crate::analysis::access::code::{self, Link};
use crate::analysis::index::{Side, Unit};
use crate::syntax::folders_above;
use crate::syntax::ir::{ArgKind, Entry, Expr, Part, Stmt, Symbol};

const FILE: &str = "config/routes.rb";

/// Each action of `resources`, with its method and the end of its path.
const ACTIONS: [(&str, &str, &str); 7] = [
    ("index", "GET", ""),
    ("new", "GET", "new"),
    ("create", "POST", ""),
    ("show", "GET", ":id"),
    ("edit", "GET", ":id/edit"),
    ("update", "PATCH|PUT", ":id"),
    ("destroy", "DELETE", ":id"),
];

/// The routes of the application that a controller belongs to.
pub fn routes_file<'a>(side: Side<'a>, controller: &Unit) -> Option<&'a Unit> {
    controller.path.strip_suffix("_controller.rb")?;
    let mut paths = folders_above(&controller.path).map(|folder| join_paths(folder, FILE));
    paths.find_map(|path| side.unit(&path[1..]))
}

#[derive(Clone, Default)]
struct Scope {
    router: Router,
    /// The folder of its controllers.
    module: String,
    /// The resource whose block this is: its controller, and its path.
    resource: Option<(String, String)>,
}

pub fn read(unit: &Unit) -> Vec<Route> {
    let mut routes = Vec::new();
    if unit.path.ends_with(FILE) || unit.path.contains("config/routes/") {
        block(unit, &unit.module.body, &Scope::default(), &mut routes);
    }
    routes
}

fn block(unit: &Unit, statements: &[Stmt], scope: &Scope, routes: &mut Vec<Route>) {
    for stmt in statements {
        stmt.parts(&mut |part| match part {
            Part::Block(inner) => block(unit, inner, scope, routes),
            Part::Expr(expr) => {
                if let Some((link, _)) = code::link(&unit.module, expr) {
                    Line { unit, link, scope }.read(routes);
                }
            }
        });
    }
}

/// One call of the routes file, in the scope of the blocks around it.
struct Line<'a> {
    unit: &'a Unit,
    link: Link<'a>,
    scope: &'a Scope,
}

impl Line<'_> {
    fn read(&self, routes: &mut Vec<Route>) {
        let Self { unit, link, scope } = *self;
        let mut inner = scope.clone();
        match &*link.name {
            "resources" | "resource" => inner = self.resource(routes),
            name @ ("namespace" | "scope") => {
                let folder = if name == "namespace" {
                    self.first()
                } else {
                    ""
                };
                inner.router = self.router();
                inner.module = join_paths(&scope.module, self.option("module").unwrap_or(folder));
            }
            "collection" => inner.router.prefix = scope.resource.clone().unwrap_or_default().1,
            "authenticate" | "authenticated" => inner.router = scope.router.below("", [link.call]),
            _ => routes.extend(self.single_route()),
        }
        if let Some(Expr::Lambda(id)) = link.args.last().map(|arg| &unit.module[arg.value]) {
            let body = unit.module[*id].statements();
            block(unit, body, &inner, routes);
        }
    }

    fn option(&self, name: &str) -> Option<&str> {
        code::text(
            &self.unit.module,
            self.link.option(&self.unit.module, name)?,
        )
    }

    /// The first argument, if that is text.
    fn first(&self) -> &str {
        let first = self.link.positional().next();
        first
            .and_then(|arg| code::text(&self.unit.module, arg))
            .unwrap_or_default()
    }

    fn router(&self) -> Router {
        self.scope
            .router
            .below(self.option("path").unwrap_or(self.first()), [])
    }

    fn route(
        &self,
        router: &Router,
        method: &str,
        path: &str,
        (controller, action): (&str, &str),
    ) -> Route {
        let controller = join_paths(&self.scope.module, controller);
        Route {
            span: self.unit.module.span(self.link.call),
            verb: self.link.name,
            method: method.to_owned(),
            path: path.to_owned(),
            router: router.clone(),
            middleware: Vec::new(),
            handler: Handler::Action(Symbol::new(&controller[1..]), Symbol::new(action)),
        }
    }

    /// Adds the routes of `resources :notes`, and returns the scope of its block.
    fn resource(&self, routes: &mut Vec<Route>) -> Scope {
        let (module, name, router) = (&self.unit.module, self.first(), self.router());
        let is_many = &*self.link.name == "resources";
        let controller = match self.option("controller") {
            Some(controller) => controller.to_owned(),
            None if is_many || name.ends_with('s') => name.to_owned(),
            None => format!("{name}s"),
        };
        let listed = |option, action| {
            let list = self.link.option(module, option)?;
            Some(code::texts(module, list).contains(&action))
        };
        for (action, method, end) in ACTIONS {
            if listed("only", action) != Some(false)
                && listed("except", action) != Some(true)
                && (is_many || action != "index")
            {
                let path = if is_many {
                    end
                } else {
                    end.trim_start_matches(":id")
                };
                routes.push(self.route(&router, method, path, (&controller, action)));
            }
        }
        Scope {
            router: router.below(if is_many { ":id" } else { "" }, []),
            module: self.scope.module.clone(),
            resource: Some((controller, router.prefix)),
        }
    }

    /// `get "a", to: "notes#show"`
    fn single_route(&self) -> Option<Route> {
        let (first, resource) = (self.first(), self.scope.resource.as_ref());
        let (method, (path, to)) = match &*self.link.name {
            "root" => (ANY_METHOD.to_owned(), ("", first)),
            "match" => (ANY_METHOD.to_owned(), self.pair().unwrap_or((first, first))),
            name => (method_named(name)?, self.pair().unwrap_or((first, first))),
        };
        let to = self.option("to").unwrap_or(to);
        let controller = self
            .option("controller")
            .or(resource.map(|(controller, _)| &**controller));
        let target = to
            .split_once('#')
            .or(controller.map(|controller| (controller, self.option("action").unwrap_or(to))))
            .or(to.trim_start_matches('/').rsplit_once('/'))?;
        let mut router = self.scope.router.clone();
        if let Some((_, collection)) = resource.filter(|_| self.option("on") == Some("collection"))
        {
            router.prefix.clone_from(collection);
        }
        Some(self.route(&router, &method, path, target))
    }

    /// The path and the action of `get "a" => "notes#show"`.
    fn pair(&self) -> Option<(&str, &str)> {
        let module = &self.unit.module;
        let pair = self
            .link
            .args
            .iter()
            .find_map(|arg| match (arg.kind, &module[arg.value]) {
                (ArgKind::Named(path), _) => Some((path.as_str(), code::text(module, arg.value)?)),
                (_, Expr::Map(entries)) => match *entries.first()? {
                    Entry::Pair(path, to) => {
                        Some((code::text(module, path)?, code::text(module, to)?))
                    }
                    _ => None,
                },
                _ => None,
            });
        pair.filter(|(_, to)| to.contains('#') && self.first().is_empty())
    }
}
