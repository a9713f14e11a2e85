//! Running the handlers that a call registers.
//!
//! A route's middleware and schemas are costly to follow and can only rule flaws out. So they are
//! followed on a second look, and only for the handlers in `Plan::handlers_to_recheck`.

use rustc_hash::FxHashSet;

use super::Evaluator;
use super::handlers::Handler;
use crate::analysis::domain::call::{Argument, Call};
use crate::analysis::domain::constraints::closed_by_schema;
use crate::analysis::domain::state::State;
use crate::analysis::domain::target::FunctionKey;
use crate::analysis::domain::value::{Closure, Kind, Target, Value};
use crate::analysis::index::Site;
use crate::analysis::limits::Limit;
use crate::analysis::specs::{Entry, Guess};
use crate::syntax::ir::{ArgKind, Expr, Span, Symbol};

/// What is known of a file's routers while it runs.
#[derive(Default)]
pub(super) struct Routing<'a> {
    /// The handlers that have run, with the call that registered each.
    registered: FxHashSet<(FunctionKey, Span)>,
    /// The project's functions that routers use as middleware, by the code that names them.
    pub middleware: Vec<(Symbol, Closure<'a>)>,
    /// The registration of the handler that is being rechecked.
    pub route: Option<Site<'a>>,
    /// The paths on which the running middleware has called `next`, and what it last passed.
    at_next: Option<(State<'a>, Vec<Argument<'a>>)>,
}

impl<'a> Routing<'a> {
    pub fn proceed(&mut self, state: &State<'a>, args: &[Argument<'a>]) {
        let (paths, passed) = self
            .at_next
            .get_or_insert_with(|| (State::dead(), Vec::new()));
        paths.join(state.clone());
        *passed = args.to_vec();
    }
}

impl<'a> Evaluator<'a> {
    pub(super) fn register(&mut self, entry: &'static Entry, call: &mut Call<'a>) {
        if !self.is_reviewing() {
            return;
        }
        let closures = self.registered_functions(entry, call);
        if call.args.len() > 1 || !closures.is_empty() {
            call.result = call.result.take().map(|result| match result.id {
                0 => self.identified(result),
                _ => result,
            });
            self.add_route(entry, call);
        }
        let has_middleware = call.args.len() > 2 || entry.handler.is_some();
        for closure in &closures {
            let is_rechecked = self.pass.plan.handlers_to_recheck.contains(&closure.key());
            // A handler in another file is analysed with that file, unless only this call shows it to be one.
            let is_known = !is_rechecked
                && closure.unit != self.pass.root
                && closure.scope.is_none()
                && self.is_recognised(closure);
            if is_known {
                self.pass.events.routed.push((call.site, closure.unit));
                continue;
            }
            if !self.fits(entry, closure, &[])
                || !self
                    .pass
                    .routing
                    .registered
                    .insert((closure.key(), call.site.span))
            {
                continue;
            }
            let path = self.route_path(entry, call);
            // Middleware takes what a handler does, and `next`.
            let inherited = self.inherited_functions(call, path.as_deref(), entry.params.len() + 1);
            let mut handler = Handler {
                entries: vec![entry],
                path,
                is_validated: names_validator(call),
                ..Handler::default()
            };
            if is_rechecked {
                self.pass.events.reached.insert(closure.key());
                handler.middleware = inherited;
                self.add_checks(call, closure, &mut handler);
            } else if has_middleware || !inherited.is_empty() {
                self.pass
                    .events
                    .unrouted_handlers
                    .push(Closure::plain(closure.unit, closure.id));
            }
            let outer = std::mem::replace(
                &mut self.pass.routing.route,
                is_rechecked.then_some(call.site),
            );
            self.analyse_function(closure, handler);
            self.pass.routing.route = outer;
        }
    }

    fn registered_functions(&mut self, entry: &Entry, call: &Call<'a>) -> Vec<Closure<'a>> {
        let values = match &entry.handler {
            Some(slot) => self.pick_values(slot, call),
            None => Vec::from_iter(call.positional().last().map(|arg| arg.value.clone())),
        };
        let functions = values
            .into_iter()
            .map(|value| self.callable(value, call.site));
        functions.flat_map(|value| functions_in(&value)).collect()
    }

    fn is_recognised(&mut self, closure: &Closure<'a>) -> bool {
        let params = self.declared_params(closure);
        params
            .iter()
            .flatten()
            .any(|param| self.library().holds_input(&param.types))
            || self.is_handler(closure)
    }

    /// What the registration's other arguments check before `closure` runs.
    fn add_checks(&mut self, call: &Call<'a>, closure: &Closure<'a>, handler: &mut Handler<'a>) {
        for argument in &call.args {
            let functions = functions_in(&argument.value).into_iter();
            handler
                .middleware
                .extend(functions.filter(|other| other != closure));
            closed_by_schema(&argument.value, None, &mut handler.closed_fields);
            for schema in self.given_to_factory(argument) {
                closed_by_schema(&schema, None, &mut handler.closed_fields);
            }
        }
    }

    /// The `schema` of `validate(schema)`.
    fn given_to_factory(&mut self, argument: &Argument<'a>) -> Vec<Value<'a>> {
        let module = self.module();
        let Some(Expr::Call { args, .. }) = argument.expr.map(|expr| &module[expr]) else {
            return Vec::new();
        };
        let plain = args.iter().filter(|arg| arg.kind == ArgKind::Positional);
        plain.map(|arg| self.eval(arg.value)).collect()
    }

    pub(super) fn run_middleware(&mut self, handler: &Handler<'a>, params: &[Option<Value<'a>>]) {
        let bindings = handler
            .entries
            .first()
            .map_or(&[][..], |entry| &entry.params);
        for closure in handler.middleware.iter().filter(|_| !bindings.is_empty()) {
            let site = closure.site();
            let mut args = Vec::new();
            for (position, binding) in bindings.iter().enumerate() {
                args.push(params.get(position).cloned().flatten().unwrap_or_else(|| {
                    self.bound_to(binding, Value::unknown(), Symbol::default(), site, None)
                }));
            }
            args.push(Value::target(Target::Next));
            self.run_until_next(closure, args);
        }
    }

    /// Runs the wrappers that the project's own decorators put around a handler. They may check the
    /// request, and fill parameters from it.
    pub(super) fn run_decorators(
        &mut self,
        closure: &Closure<'a>,
        params: &mut [Option<Value<'a>>],
    ) {
        let function = closure.function();
        for &expr in &function.decorators {
            let (mut decorator, mut call) = self.prepare_call(expr);
            if !decorator
                .closures()
                .any(|own| Limit::DecoratorNodes.allows(own.unit.facts_of(own.id).nodes))
            {
                continue;
            }
            let start = self.state.clone();
            if matches!(self.module()[expr], Expr::Call { .. }) {
                decorator = self.call_in_place(&decorator, &call);
            }
            call.args = vec![Argument::of(Value::target(Target::Next), None)];
            let wrapped = self.call_in_place(&decorator, &call);
            self.state = start;
            let Some(wrapper) = wrapped.closures().next() else {
                continue;
            };
            let given = params.iter().flatten().cloned().collect();
            let passed = self.run_until_next(wrapper, given);
            let own = passed
                .iter()
                .take_while(|arg| !arg.is_spread || arg.name.is_some());
            for (position, arg) in own.enumerate().filter(|(_, arg)| !arg.is_spread) {
                let named = arg
                    .name
                    .map(|name| function.params.iter().position(|param| param.name == name));
                let param = named
                    .unwrap_or(Some(position))
                    .and_then(|at| params.get_mut(at));
                if let Some(param) = param.filter(|_| arg.value.has_request_input()) {
                    *param = Some(arg.value.clone());
                }
            }
        }
    }

    fn call_in_place(&mut self, function: &Value<'a>, call: &Call<'a>) -> Value<'a> {
        match function.closures().next() {
            Some(closure) if self.can_run(closure) => self.run_in_place(closure, call),
            _ => Value::unknown(),
        }
    }

    /// Goes on along the paths on which `closure` calls `next`, and returns what it passed.
    fn run_until_next(&mut self, closure: &Closure<'a>, args: Vec<Value<'a>>) -> Vec<Argument<'a>> {
        let start = self.state.clone();
        self.pass.routing.at_next = None;
        if self.can_run(closure) {
            let call = Call::with_args(closure.site(), closure.function().name, args);
            self.run_in_place(closure, &call);
        }
        let at_next = self
            .pass
            .routing
            .at_next
            .take()
            .filter(|(paths, _)| !paths.dead);
        let (state, passed) = at_next.unwrap_or((start, Vec::new()));
        self.state = state;
        passed
    }
}

fn functions_in<'a>(value: &Value<'a>) -> Vec<Closure<'a>> {
    let values = std::iter::once(value).chain(value.children());
    values.flat_map(|value| value.closures()).cloned().collect()
}

fn names_validator(call: &Call<'_>) -> bool {
    let middleware = call
        .args
        .iter()
        .filter(|arg| arg.value.kind != Kind::Text || arg.value.has_library_type());
    let mut heads = middleware.filter_map(|arg| {
        let code = call.site.unit.code_of(arg.expr?);
        code.split("=>").next()?.split("function").next()
    });
    heads.any(|code| {
        Guess::ValidatingMiddleware.fits(code)
            || Guess::FieldValidator.fits(code) && code.contains("('")
    })
}
