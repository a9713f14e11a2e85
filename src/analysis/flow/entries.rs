//! Recognising the functions that handle requests, and the routes that lead to them.

use super::Interpreter;
use super::calls::{Argument, Call};
use super::observed::Route;
use super::taint::hash;
use super::value::{Closure, Kind, Target, Value};
use crate::analysis::ir::{Entry as IrEntry, Expr, ExprId, FunctionKind, Part, Symbol, symbol};
use crate::analysis::project::root_name;
use crate::analysis::spec::{Entry, Middleware, PathId, Paths, Row};

use crate::analysis::words::{has_word, starts_with_word};

/// Flags that start with this carry a router's middleware: the path it applies below, and its code.
const MIDDLEWARE: &str = "%use ";

/// How a function comes to handle requests. It is an ordinary function if `entries` is empty.
#[derive(Default)]
pub(super) struct Handler {
    pub entries: Vec<&'static Entry>,
    /// The paths of its routes, one after another, with `*` for each unknown part.
    pub path: Option<String>,
    /// Middleware or a schema checks the request first.
    pub is_validated: bool,
}

impl<'a> Interpreter<'a> {
    /// Adds the entry rows that the function matches. Its decorators' other rows apply on the way.
    pub(super) fn entries_of(&mut self, closure: &Closure<'a>, handler: &mut Handler) {
        let function = closure.function();
        let of_class = function
            .class
            .map(|class| &closure.unit.module[class].decorators[..])
            .unwrap_or_default();

        let mut class_types = Vec::new();
        for (&decorator, is_own) in of_class
            .iter()
            .map(|other| (other, false))
            .chain(function.decorators.iter().map(|own| (own, true)))
        {
            let (callee, call) = self.prepare_call(decorator);
            let types = if callee.types.is_empty() && call.receiver.is_some() {
                self.library().member(&[PathId::UNKNOWN], call.name)
            } else {
                callee.types.clone()
            };
            let rows: Vec<_> = self
                .library()
                .rows(&types)
                .filter(|&(_, row)| self.row_applies(row, &call))
                .collect();
            self.report(&rows, &call);
            class_types.extend(types.iter().filter(|_| !is_own));
            for (_, row) in rows {
                let is_meant = is_own
                    // On a Java class, a mapping only gives the start of its methods' paths.
                    || function.public
                        && !closure.unit.traits().implicit_this
                        && function.kind == FunctionKind::Method
                        && function.decorators.is_empty();
                match row {
                    Row::Decorator(entry)
                        if is_meant && self.fits(entry, closure, &class_types) =>
                    {
                        handler.entries.push(entry);
                        if is_own {
                            if let Some(path) = self.route_path(entry, &call) {
                                handler.path.get_or_insert_default().push_str(&path);
                            }

                            self.add_route(entry, &call, Some(closure));
                        }
                    }
                    Row::State(row) => self.state.flags.push(row.set),
                    _ => {}
                }
            }
        }
        handler.entries.extend(
            self.library()
                .entries
                .iter()
                .copied()
                .filter(|entry| self.fits(entry, closure, &class_types)),
        );
    }

    pub(super) fn is_handler(&mut self, closure: &Closure<'a>) -> bool {
        self.library()
            .entries
            .iter()
            .any(|entry| self.fits(entry, closure, &[]))
    }

    fn fits(&mut self, entry: &Entry, closure: &Closure<'a>, class_decorators: &[PathId]) -> bool {
        let (unit, function) = (closure.unit, closure.function());
        let is_any = |paths: &Paths, types: &[PathId]| {
            paths.iter().any(|path| {
                unit.library
                    .named(path)
                    .is_some_and(|id| types.contains(&id))
            })
        };
        if function.params.len() < entry.signature.len()
            || entry.exported && !self.is_public(closure)
        {
            return false;
        }
        // A function that only looks like a handler, and that its own file calls, is a helper.
        let is_by_looks = entry.rest.is_some()
            && !entry.signature.is_empty()
            && entry.registered.is_empty()
            && function.class.is_none();
        if is_by_looks && unit.calls(function.name) {
            return false;
        }
        if !entry.method_of.is_empty() {
            let Some(class) = self.owner(closure) else {
                return false;
            };
            if !is_any(&entry.method_of, &self.class_info(class).types)
                && !is_any(&entry.method_of, class_decorators)
            {
                return false;
            }
        }
        let has_type = |this: &mut Self| {
            function
                .params
                .iter()
                .filter_map(|param| param.ty.as_ref())
                .any(|ty| is_any(&entry.param_type, &this.type_name(unit, ty.name).types))
        };
        (entry.param_type.is_empty() || has_type(self))
            && entry
                .signature
                .iter()
                .zip(&function.params)
                .all(|(pattern, param)| pattern.is_match(&param.name))
            && entry
                .name
                .as_ref()
                .is_none_or(|name| name.is_match(&function.name))
            && entry
                .file
                .as_ref()
                .is_none_or(|file| file.is_match(&unit.path))
            && (entry.uses.is_empty() || uses_member(closure, &entry.uses))
    }

    /// Passes what a handler returns to the rows that its entry names.
    pub(super) fn respond(&mut self, expr: ExprId, value: &Value<'a>) {
        if let Some(id) = self
            .at
            .responds_to
            .and_then(|path| self.library().named(&path))
            .filter(|_| value.is_tainted())
        {
            let response = Argument::of(self.state.settled(value), Some(expr));
            let mut call = Call {
                args: vec![response],
                ..Call::new(self.site_of(expr), symbol!("return"))
            };
            self.call_library(&self.library().with_supertypes(id), &mut call);
        }
    }

    /// Runs the handlers that a call registers.
    pub(super) fn register(&mut self, entry: &'static Entry, call: &mut Call<'a>) {
        if self.asking > 0 {
            return;
        }
        let handlers = match &entry.handler {
            Some(slot) => self.pick_values(slot, call),
            None => call
                .positional()
                .last()
                .map(|arg| arg.value.clone())
                .into_iter()
                .collect(),
        };
        let handlers: Vec<_> = handlers
            .into_iter()
            .map(|handler| self.callable(handler, call.site))
            .collect();
        let closures: Vec<_> = handlers
            .iter()
            .flat_map(|handler| std::iter::once(handler).chain(handler.children()))
            .flat_map(|handler| handler.closures())
            .cloned()
            .collect();
        if call.args.len() > 1 || !closures.is_empty() {
            call.result = call.result.take().map(|result| {
                if result.id == 0 {
                    self.identified(result)
                } else {
                    result
                }
            });
            self.add_route(entry, call, closures.last());
        }
        let middleware = call
            .args
            .iter()
            .filter(|arg| arg.value.kind != Kind::Text)
            .filter_map(|arg| arg.expr);
        let heads = middleware.filter_map(|expr| {
            call.site
                .unit
                .code_of(expr)
                .split("=>")
                .next()?
                .split("function")
                .next()
        });
        let is_validated = heads.into_iter().any(|code| {
            has_word(code, "valid* celebrate schema")
                || starts_with_word(code, "check body param query") && code.contains("('")
        });
        for closure in &closures {
            // A handler in another file is analysed with that file, unless only this call shows it to be one.
            let is_known =
                closure.unit != self.root && closure.scope.is_none() && self.is_recognised(closure);
            if !is_known
                && self.fits(entry, closure, &[])
                && self
                    .registered
                    .insert((closure.unit.id, closure.id, call.site.span))
            {
                let path = self.route_path(entry, call);
                self.analyse_function(
                    closure,
                    Handler {
                        entries: vec![entry],
                        path,
                        is_validated,
                    },
                );
            }
        }
    }

    fn is_recognised(&mut self, closure: &Closure<'a>) -> bool {
        let params = self.declared_params(closure);
        params
            .iter()
            .flatten()
            .any(|param| self.library().holds_input(&param.types))
            || self.is_handler(closure)
    }

    fn route_path(&mut self, entry: &Entry, call: &Call<'a>) -> Option<String> {
        let paths = entry
            .path
            .as_ref()
            .map(|slot| self.pick_values(slot, call))
            .unwrap_or_default();
        paths
            .iter()
            .flat_map(|path| std::iter::once(path).chain(path.children()))
            .find_map(|path| path.text.as_deref())
            .map(|path| path.replace('\0', "*"))
    }

    fn add_route(&mut self, entry: &Entry, call: &Call<'a>, handler: Option<&Closure<'a>>) {
        if !entry.route.unwrap_or(entry.path.is_some())
            || call.site.unit != self.root
            || !self.observed.is_new(call.site, 0)
        {
            return;
        }
        let path = self.route_path(entry, call);
        let mut middleware = self.inherited_middleware(call, path.as_deref());
        for argument in entry
            .middleware
            .as_ref()
            .map(|slot| self.pick(slot, call))
            .unwrap_or_default()
        {
            middleware.extend(self.middleware_code(&argument));
        }
        // `requireAuth(logged(handler))`.
        let mut wrapped = call
            .positional()
            .last()
            .and_then(|arg| arg.expr)
            .filter(|_| !entry.registered.is_empty());
        while let Some(Expr::Call { callee, args, .. }) = wrapped.map(|expr| &self.module()[expr]) {
            wrapped = args.last().map(|arg| arg.value);
            middleware.extend(wrapped.map(|_| Symbol::new(call.site.unit.code_of(*callee))));
        }
        let class = handler
            .filter(|_| entry.registered.is_empty())
            .and_then(|handler| handler.function().class);
        let router_name = call
            .receiver
            .as_ref()
            .and_then(|receiver| root_name(self.module(), receiver.expr?));
        self.observed.routes.push(Route {
            site: call.site,
            verb: call.name,
            path,
            group: hash((
                class,
                router_name,
                self.at.function.filter(|_| !entry.registered.is_empty()),
            )),
            handler: handler.map(|handler| (handler.unit, handler.id)),
            middleware,
            object: call.result.as_ref().map_or(0, |result| result.id),
        });
    }

    /// The middleware that the call's router already applies to this path.
    fn inherited_middleware(&self, call: &Call<'a>, path: Option<&str>) -> Vec<Symbol> {
        let router = call
            .receiver
            .as_ref()
            .map(|receiver| self.state.latest(&receiver.value));
        router
            .iter()
            .flat_map(|router| &router.flags)
            .chain(&self.state.flags)
            .filter_map(|flag| flag.strip_prefix(MIDDLEWARE)?.split_once('\0'))
            .filter(|(prefix, _)| {
                path.is_none_or(|path| path.starts_with(prefix) || path.starts_with('*'))
            })
            .map(|(_, code)| Symbol::new(code))
            .collect()
    }

    /// `app.use("/admin", auth, router)` applies only below its path. It is a route with no
    /// siblings, so that losing a check shows. Returns the path's fixed start.
    fn add_mount(&mut self, call: &Call<'a>, code: &[Symbol]) -> Option<String> {
        let path = call.args.first()?.value.as_str()?;
        if !path.starts_with('/') || !call.name.eq_ignore_ascii_case("use") {
            return None;
        }
        if call.site.unit == self.root && self.observed.is_new(call.site, 0) {
            let mut middleware = self.inherited_middleware(call, Some(path));
            middleware.extend(code);
            self.observed.routes.push(Route {
                site: call.site,
                verb: call.name,
                path: Some(path.to_owned()),
                group: hash(call.site.span),
                handler: None,
                middleware,
                object: 0,
            });
        }
        let fixed = path.split([':', '*', '(', '{']).next()?;
        Some(fixed.trim_end_matches('/').to_owned())
    }

    /// How the code names a middleware argument. A list is each of its items.
    fn middleware_code(&self, argument: &Argument<'a>) -> Vec<Symbol> {
        const MOST_BYTES: usize = 300;
        let unit = self.at.unit;
        let exprs = match argument.expr.map(|expr| (expr, &unit.module[expr])) {
            Some((_, Expr::List(entries))) => entries
                .iter()
                .map(|(IrEntry::Item(item) | IrEntry::Spread(item) | IrEntry::Pair(_, item))| *item)
                .collect(),
            other => Vec::from_iter(other.map(|(expr, _)| expr)),
        };
        let values = std::iter::once(&argument.value).chain(argument.value.children());
        let of_values = values.flat_map(|value| {
            let function = value.targets.iter().find_map(|target| {
                if let Target::Function(closure) = target {
                    Some(closure.function().name.as_str())
                } else {
                    None
                }
            });
            value.as_str().into_iter().chain(function)
        });
        let written = exprs
            .iter()
            .map(|&expr| unit.code_of(expr))
            .map(|code| &code[..code.floor_char_boundary(MOST_BYTES)]);
        written
            .chain(of_values)
            .filter(|code| !code.is_empty())
            .map(Symbol::new)
            .collect()
    }

    pub(super) fn add_middleware(&mut self, row: &Middleware, call: &mut Call<'a>) {
        let code: Vec<_> = self
            .pick(&row.arg, call)
            .iter()
            .flat_map(|argument| self.middleware_code(argument))
            .collect();
        let object = call
            .receiver
            .as_ref()
            .map_or(0, |receiver| receiver.value.id);
        if let Some(route) = self
            .observed
            .routes
            .iter_mut()
            .rev()
            .find(|route| object != 0 && route.object == object)
        {
            route.middleware.extend(&code);
            call.result = call
                .receiver
                .as_ref()
                .map(|receiver| receiver.value.clone());
            return;
        }
        let prefix = self.add_mount(call, &code).unwrap_or_default();
        let flags: Vec<_> = code
            .iter()
            .map(|code| Symbol::new(&format!("{MIDDLEWARE}{prefix}\0{code}")))
            .collect();
        self.set_flags(row.on.as_ref(), &flags, call);
    }
}

/// Whether the function reads one of these members of its first parameter.
fn uses_member(closure: &Closure<'_>, members: &[Symbol]) -> bool {
    let (module, function) = (&closure.unit.module, closure.function());
    let Some(param) = function.params.first() else {
        return false;
    };
    let mut names = vec![param.name];
    let mut found = false;
    module.walk(
        Part::Block(function.body.as_deref().unwrap_or_default()),
        |_, expr| {
            let is_param =
                |id: ExprId| matches!(module[id], Expr::Name(name) if names.contains(&name));
            match *expr {
                Expr::Field(object, name) => found |= is_param(object) && members.contains(&name),
                // Destructuring goes through a temporary.
                Expr::Declare {
                    name,
                    value: Some(value),
                    ..
                } if is_param(value) => names.push(name),
                _ => {}
            }
        },
    );
    found
}
