//! The things in a file that checks protect: routes, mounted routers, functions and classes.

use rustc_hash::FxHashSet;

use super::protected::{Protected, Reach, handler_of, of_route, routes_to, with_defaults};
use super::reader::{Reader, Role};
use super::resolve::Target;
use super::routes::{ANY_METHOD, Handler, Mount, Route, RouteFile};
use super::{code, guards};
use crate::analysis::index::{Site, Unit};
use crate::analysis::specs::Guess;
use crate::syntax::ir::{ClassId, Expr, FuncId, Function, FunctionKind, Span, symbol};
use crate::words::is_among;

#[derive(Clone)]
pub struct Subject<'a> {
    /// How a message names it, and how it is found again on the other side.
    pub name: String,
    pub site: Site<'a>,
    pub form: Form,
    pub is_handler: bool,
}

#[derive(Clone)]
pub enum Form {
    Route(Route),
    /// A route to a whole router.
    Mount(Route),
    Function(FuncId),
    Class(ClassId),
    TopLevel,
}

/// `handlers` names the functions that are known to handle requests.
pub fn all<'a>(
    reader: &Reader<'a>,
    unit: &'a Unit,
    handlers: &FxHashSet<String>,
) -> Vec<Subject<'a>> {
    let (module, outline) = (&unit.module, reader.outline(unit));
    let RouteFile { routes, mounts, .. } = &outline.routes;
    let subject = |name, span, form, is_handler| Subject {
        name,
        site: Site { unit, span },
        form,
        is_handler,
    };
    let mut subjects = Vec::from_iter(routes.iter().map(|route| Subject::of_route(unit, route)));
    subjects.extend(
        mounts
            .iter()
            .filter_map(|mount| Subject::of_mount(unit, mount)),
    );
    let inline = routes.iter().filter_map(|route| route.inline_handler(unit));
    let inline: FxHashSet<_> = inline.collect();
    for (id, function) in module.functions() {
        if function.body.is_some() && !inline.contains(&id) && !outline.is_callback(id) {
            let name = outline.name(unit, id);
            let is_handler = handlers.contains(&unit.qualified_name(id)) && !name.is_empty()
                || looks_like_handler(unit, function);
            subjects.push(subject(name, function.span, Form::Function(id), is_handler));
        }
    }
    for (id, class) in module.classes() {
        let name = class.name.to_string();
        subjects.push(subject(name, class.span, Form::Class(id), true));
    }
    let is_served = unit.conventions().files_are_served && module.top_classes.is_empty();
    let name = "this file".to_owned();
    subjects.push(subject(name, Span::default(), Form::TopLevel, is_served));
    subjects
}

/// `function (req, res)`, or a controller's public method.
fn looks_like_handler(unit: &Unit, function: &Function) -> bool {
    let mut params = function.params.iter().take(2);
    let takes_request = params.any(|param| is_among(&param.name, "req request $request"));
    let class = function.class.map(|class| &unit.module[class]);
    let is_action = function.public
        && function.kind == FunctionKind::Method
        && !unit.traits().implicit_receiver
        && class.is_some_and(|class| class.name.ends_with("Controller"));
    takes_request && unit.traits().explicit_exports || is_action
}

impl<'a> Subject<'a> {
    pub fn of_route(unit: &'a Unit, route: &Route) -> Self {
        let name = match route.handler {
            Handler::Declared(id) => unit.qualified_name(id),
            Handler::Action(controller, action) => format!("{controller}#{action}"),
            Handler::Given(_) => format!(
                "{} {}",
                route.verb.to_uppercase(),
                if route.path.is_empty() {
                    &route.router.prefix
                } else {
                    &route.path
                }
            ),
        };
        Self {
            name,
            site: Site {
                unit,
                span: route.span,
            },
            form: Form::Route(route.clone()),
            is_handler: true,
        }
    }

    /// `None` where what is mounted is more likely middleware than a router.
    fn of_mount(unit: &'a Unit, mount: &Mount) -> Option<Self> {
        let target = code::name(&unit.module, mount.target);
        let is_call = matches!(unit.module[mount.target], Expr::Call { .. });
        if !Guess::RouterName.fits(&target)
            && (mount.path.is_empty() || is_call || guards::middleware_kind(&target).is_some())
        {
            return None;
        }
        let span = mount.span;
        Some(Self {
            name: match &*mount.path {
                "" => format!("USE {target}"),
                path => format!("USE {path}"),
            },
            site: Site { unit, span },
            form: Form::Mount(Route {
                span,
                verb: symbol!("use"),
                method: ANY_METHOD.to_owned(),
                path: "**".to_owned(),
                router: mount.router.clone(),
                middleware: Vec::new(),
                handler: Handler::Given(mount.target),
            }),
            is_handler: true,
        })
    }

    /// Its name without its class's.
    pub fn short_name(&self) -> &str {
        self.name.rsplit('.').next().unwrap_or_default()
    }

    pub fn route(&self) -> Option<&Route> {
        match &self.form {
            Form::Route(route) | Form::Mount(route) => Some(route),
            _ => None,
        }
    }

    /// All the code that it has in its own file.
    pub fn extent(&self) -> Site<'a> {
        let unit = self.site.unit;
        let inline = self.route().and_then(|route| route.inline_handler(unit));
        Site {
            unit,
            span: inline.map_or(self.site.span, |id| unit.module[id].span.to(self.site.span)),
        }
    }

    pub fn protected(&self, reader: &Reader<'a>, reach: Reach) -> Protected<'a> {
        let unit = self.site.unit;
        let role = if self.is_handler {
            Role::Handler
        } else {
            Role::Helper
        };
        match &self.form {
            Form::Route(route) => {
                of_route(reader, unit, route, handler_of(reader, unit, route), reach)
            }
            Form::Mount(route) => of_route(reader, unit, route, None, reach),
            Form::Class(id) => {
                let own = guards::of_class(reader, (unit, *id), None, 0);
                Protected {
                    guards: with_defaults(
                        reader,
                        unit,
                        Some(Target::Class((unit, *id))),
                        own,
                        reach,
                    ),
                    ..Protected::default()
                }
            }
            Form::TopLevel => Protected {
                body: reader.body(unit, None, role),
                ..Protected::default()
            },
            Form::Function(id) => {
                let function = (unit, *id);
                let routed = match reach {
                    Reach::Project if self.is_handler => routes_to(reader, function),
                    _ => Vec::new(),
                };
                let mut guards = reader.guards(function).to_vec();
                let of_routes = routed.iter().map(|(home, route)| {
                    of_route(reader, home, route, Some(Target::Function(function)), reach)
                });
                // Of several routes, the weakest decides.
                let strength = |protected: &Protected<'a>| {
                    protected.guards.iter().map(|check| check.kind).max()
                };
                match of_routes.min_by_key(strength) {
                    Some(weakest) => guards = weakest.guards,
                    None if self.is_handler => {
                        guards = with_defaults(
                            reader,
                            unit,
                            Some(Target::Function(function)),
                            guards,
                            reach,
                        )
                    }
                    None => {}
                }
                Protected {
                    guards,
                    body: reader.body(unit, Some(*id), role),
                    function: Some(function),
                    path: String::new(),
                }
            }
        }
    }
}
