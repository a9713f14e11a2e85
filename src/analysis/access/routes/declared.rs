//! Routes that a decorator declares, or a file's place in the project.

use super::{ANY_METHOD, Handler, Route, Router, join_paths, method_named, methods_in};
use crate::analysis::access::code::{self, Link};
use crate::analysis::index::{Declared, Unit};
use crate::analysis::specs::Guess;
use crate::syntax::ir::{Expr, ExprId, FuncId, Symbol};
use crate::words::{has_word, is_among};

/// The decorator as a call, if it declares a route.
pub fn mark(unit: &Unit, decorator: ExprId) -> Option<Link<'_>> {
    let name = code::name(&unit.module, decorator);
    let link = code::link(&unit.module, decorator).map_or(
        Link {
            name,
            call: decorator,
            args: &[],
        },
        |(link, _)| link,
    );
    let path = code::library_path(unit, decorator).unwrap_or_default();
    // `@mock.patch("os.remove")` and `#[OA\Get(…)]` declare none.
    let is_other = has_word(&path, "mock unittest oa openapi swagger retrofit feign")
        || &*name == "patch" && !path.contains('.');
    let is_route = method_named(&name).is_some()
        || Guess::RouteMark.fits(name.trim_end_matches("Attribute"))
        || unit.library.access.declares_route(&path);
    (is_route && !is_other).then_some(link)
}

fn path_in(unit: &Unit, link: Link<'_>) -> Option<String> {
    let written = link
        .option(&unit.module, "path value rule template")
        .or(link.positional().next())?;
    Some(
        code::path_text(unit, written)
            .unwrap_or_else(|| format!("{{{}}}", code::name(&unit.module, written))),
    )
}

pub fn read(unit: &Unit, routers: &[Router]) -> Vec<Route> {
    let mut routes = Vec::new();
    for (id, _) in unit.module.functions() {
        routes.extend(decorated(unit, id, routers));
    }
    if unit.traits().explicit_exports {
        routes.extend(by_place(unit).chain(server_actions(unit)));
    }
    routes
}

fn decorated(unit: &Unit, id: FuncId, routers: &[Router]) -> Vec<Route> {
    let (module, function) = (&unit.module, &unit.module[id]);
    let marks: Vec<_> = function
        .decorators
        .iter()
        .filter_map(|&expr| mark(unit, expr))
        .collect();
    if marks.is_empty() || function.body.is_none() {
        return Vec::new();
    }
    let class = function.class.map(|class| &module[class]);
    let of_class = class
        .into_iter()
        .flat_map(|class| &class.decorators)
        .filter_map(|&expr| code::link(module, expr));
    let prefix = of_class
        .filter(|(link, _)| Guess::PrefixMark.fits(link.name.trim_end_matches("Attribute")))
        .find_map(|(link, _)| path_in(unit, link));
    let short = class.map_or("", |class| {
        class.name.as_str().trim_end_matches("Controller")
    });
    let prefix = prefix
        .unwrap_or_default()
        .replace("[controller]", short)
        .replace("[action]", &function.name);
    // `@GET @Path("/a")` is one route, and two `@app.route` are two.
    let shared_method = marks.iter().find_map(|link| method_named(&link.name));
    let has_path = marks.iter().any(|link| path_in(unit, *link).is_some());
    let each = marks
        .iter()
        .filter(|link| path_in(unit, **link).is_some() || !has_path);
    let route = |link: &Link<'_>| {
        let receiver = code::link(module, link.call).and_then(|(_, receiver)| receiver);
        let name = receiver
            .map(|receiver| code::name(module, receiver))
            .unwrap_or_default();
        let known = routers.iter().find(|router| router.name == name).cloned();
        let listed = link
            .option(module, "methods method")
            .and_then(|list| methods_in(unit.code_of(list)));
        // A router's `route` answers only GET by default, and an annotation any method.
        let default = if receiver.is_some() {
            "GET"
        } else {
            ANY_METHOD
        };
        let path = path_in(unit, *link).unwrap_or_default();
        Route {
            span: module.span(link.call),
            verb: link.name,
            method: listed
                .or(method_named(&link.name))
                .or(shared_method.clone())
                .unwrap_or_else(|| default.to_owned()),
            router: known
                .unwrap_or(Router {
                    name,
                    ..Router::default()
                })
                .below(if path.starts_with("~/") { "" } else { &prefix }, []),
            path: path.trim_start_matches('~').to_owned(),
            middleware: Vec::new(),
            handler: Handler::Declared(id),
        }
    };
    each.map(route).collect()
}

/// Next.js's `app/…/route.ts` and `pages/api/…`, and SvelteKit's `+server.ts`.
fn by_place(unit: &Unit) -> impl Iterator<Item = Route> {
    unit.exports.iter().filter_map(|(&name, &value)| {
        let (method, path) = address_of_export(&unit.path, name.as_str())?;
        let value = code::initialiser(unit, value).unwrap_or(value);
        if let Expr::Name(own) = unit.module[value]
            && let Some(Declared::Function(id)) = unit.declared(own)
        {
            return Some(of_function(unit, id, name, method, path));
        }
        Some(Route {
            span: unit.module.span(value),
            verb: name,
            method: method.to_owned(),
            path,
            router: Router::default(),
            middleware: super::unwrap_handler(unit, value).1,
            handler: Handler::Given(value),
        })
    })
}

/// The method and the path at which a file's export is served.
fn address_of_export<'e>(file: &str, export: &'e str) -> Option<(&'e str, String)> {
    let file = format!("/{}", file.rsplit_once('.').map_or(file, |(stem, _)| stem));
    let below = |path: &str, root: &str| {
        let parts = path.split_once(root)?.1.split('/');
        let parts = parts.filter(|part| !part.starts_with('(') && *part != "index");
        Some(join_paths("", &parts.collect::<Vec<_>>().join("/")))
    };
    let (folder, stem) = file.split_at(file.rfind('/')? + 1);
    let of_folder = match stem {
        "route" => below(folder, "/app/"),
        "+server" => below(folder, "/routes/"),
        _ => None,
    };
    match of_folder {
        Some(path) if is_among(export, "get post put patch delete") => {
            Some((export, path.trim_end_matches('/').to_owned()))
        }
        None if export == "default" && file.contains("/pages/api/") => {
            Some((ANY_METHOD, below(&file, "/pages/")?))
        }
        _ => None,
    }
}

/// The exported functions under `"use server"`.
fn server_actions(unit: &Unit) -> impl Iterator<Item = Route> {
    let is_directive = |&expr: &ExprId| &*code::name(&unit.module, expr) == "<use server>";
    let actions = unit.module.functions().filter(move |&(id, function)| {
        function.decorators.iter().any(is_directive) && unit.exports_function(id)
    });
    actions.map(|(id, function)| {
        of_function(unit, id, function.name, "ACTION", function.name.to_string())
    })
}

fn of_function(unit: &Unit, id: FuncId, verb: Symbol, method: &str, path: String) -> Route {
    Route {
        span: unit.module[id].span,
        verb,
        method: method.to_owned(),
        path,
        router: Router::default(),
        middleware: Vec::new(),
        handler: Handler::Declared(id),
    }
}
