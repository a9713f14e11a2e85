//! Rechecking a handler with a flaw from the routes that lead to it. A route's path, schema or
//! middleware may rule the flaw out, and what looked like a handler may be a helper.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::domain::doubt::Doubt;
use crate::analysis::domain::events::Events;
use crate::analysis::domain::target::Closure;
use crate::analysis::eval::{Evaluator, Plan};
use crate::analysis::index::{Definition, Project, Side, Site, Unit, last_name};
use crate::analysis::limits::Limit;
use crate::analysis::rules::{self, Flow, Verdict};
use crate::analysis::specs::SourceKind;

/// `events` and `flows` come from running `unit` by `plan`.
pub fn recheck<'a>(
    side: Side<'a>,
    unit: &'a Unit,
    plan: &Plan<'a>,
    events: &Events<'a>,
    flows: &mut [Flow<'a>],
) {
    let flawed = flows.iter().filter(|flow| is_request_flaw(flow));
    let flawed: FxHashSet<_> = flawed.filter_map(|flow| flow.entry).collect();
    let unrouted = events
        .unrouted_handlers
        .iter()
        .filter(|handler| flawed.contains(&handler.key()));
    let handlers: FxHashMap<_, _> = unrouted.map(|handler| (handler.key(), handler)).collect();
    if handlers.is_empty() || plan.is_test {
        return;
    }
    let others = routers(side, unit, handlers.values().copied());
    let own = events.has_routes.then(|| (unit, plan.left_out.clone()));
    let (mut reached, mut confirmed) = (FxHashSet::default(), FxHashMap::default());
    for (router, left_out) in own
        .into_iter()
        .chain(others.iter().map(|&other| (other, FxHashSet::default())))
    {
        let handlers_to_recheck = handlers.keys().copied().collect();
        let plan = Plan {
            left_out,
            handlers_to_recheck,
            ..Plan::default()
        };
        let seen = Evaluator::new(side, router).analyse(router, plan);
        if seen.stopped.is_some() {
            return;
        }
        for flow in rules::flows(&seen)
            .iter()
            .filter(|flow| is_request_flaw(flow))
        {
            let route: &mut Option<_> = confirmed.entry(key(flow)).or_default();
            if !route.is_some_and(|known| is_changed(side.project, known)) {
                *route = flow.route;
            }
        }
        reached.extend(seen.reached);
    }
    for flow in flows.iter_mut().filter(|flow| is_request_flaw(flow)) {
        let Some(handler) = flow.entry.and_then(|entry| handlers.get(&entry)) else {
            continue;
        };
        if reached.contains(&handler.key()) {
            match confirmed.get(&key(flow)) {
                Some(route) => flow.route = *route,
                None => flow.verdict = Verdict::Doubtful(Doubt::RoutesCheck),
            }
        } else if is_from_own_parameter(flow, handler)
            && others.iter().any(|other| calls(other, handler))
        {
            flow.verdict = Verdict::Doubtful(Doubt::CalledByCode);
        }
    }
}

pub fn is_changed(project: &Project<'_>, route: Site<'_>) -> bool {
    let file = project.change.file(&route.unit.path);
    file.is_some_and(|file| file.edits(route.lines()))
}

fn is_request_flaw(flow: &Flow<'_>) -> bool {
    flow.verdict == Verdict::Flaw && flow.taint.origin.kind == SourceKind::Remote
}

fn key(flow: &Flow<'_>) -> impl std::hash::Hash + Eq + use<> {
    (flow.entry, flow.sink.unit.id, flow.sink.span, flow.class)
}

/// The other files that name one of the handlers.
fn routers<'h, 'a: 'h>(
    side: Side<'a>,
    unit: &'a Unit,
    handlers: impl Iterator<Item = &'h Closure<'a>>,
) -> Vec<&'a Unit> {
    let mut handlers: Vec<_> = handlers.collect();
    handlers.sort_by_key(|handler| (&handler.unit.path, handler.id));
    let mut routers = Vec::new();
    for handler in handlers {
        let definition = Definition::function(handler.unit, handler.id);
        for user in side
            .index()
            .users(&definition)
            .filter(|user| user.unit != unit)
        {
            if routers.contains(&user.unit) {
                continue;
            }
            if !Limit::Routers.has_room(routers.len()) {
                return routers;
            }
            routers.push(user.unit);
        }
    }
    routers
}

/// Whether the input is a parameter after the request itself, which no annotation says a request fills.
fn is_from_own_parameter(flow: &Flow<'_>, handler: &Closure<'_>) -> bool {
    let mut params = handler.function().params.iter().skip(1);
    params.any(|param| param.decorators.is_empty() && param.span == flow.taint.origin.source.span)
}

fn calls(unit: &Unit, function: &Closure<'_>) -> bool {
    let name = Some(function.function().name);
    let mut callees = unit
        .module
        .exprs()
        .filter_map(|(id, _)| unit.module.callee(id));
    callees.any(|callee| last_name(&unit.module, callee) == name)
}
