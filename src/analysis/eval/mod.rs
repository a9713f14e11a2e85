//! One abstract interpreter for every language. It reports events, and names no flaw.
//!
//! It runs each function of a file with unknown arguments. A call that carries a request's input is
//! run in place while the budget lasts, so the callee sees this caller's values and no other's. Any
//! other call uses a summary. Work is counted in steps, never in time, so that machines agree.

mod assignments;
mod budget;
mod callbacks;
mod calls;
mod classes;
mod collections;
mod conditions;
mod dispatch;
mod elements;
mod expressions;
mod functions;
mod handlers;
mod imports;
mod iteration;
mod library;
mod members;
mod messages;
mod names;
mod namespaces;
mod observation;
mod open;
mod operations;
mod operators;
mod overrides;
mod parameters;
mod queries;
mod receivers;
mod regexes;
mod registration;
mod roots;
mod routes;
mod slots;
mod statements;
mod storage;
mod strategy;
mod substitution;
mod summaries;
mod types;
mod unknown;

use std::rc::Rc;

pub use roots::Plan;
use rustc_hash::{FxHashMap, FxHashSet};

use self::budget::Budget;
use self::iteration::{Collected, Iterated};
use self::queries::Memo;
use self::registration::Routing;
use self::statements::Exits;
use self::summaries::{Purpose, Summaries};
use super::domain::constraints::ClosedField;
use super::domain::events::{Arrival, Events, Watched};
use super::domain::state::{FrameId, Scope, State};
use super::domain::value::{ClassRef, Closure, Value};
use super::index::{Side, Site, Unit};
use super::specs::Library;
use crate::syntax::ir::{ExprId, FuncId, Module, Span, Symbol, TypeRef};

pub struct Evaluator<'a> {
    side: Side<'a>,
    /// These two are kept from one file to the next.
    memo: Memo<'a>,
    summaries: Summaries<'a>,
    budget: Budget,
    pass: Pass<'a>,
    run: Run<'a>,
    state: State<'a>,
    at: Activation<'a>,
    /// The functions being run, outermost first.
    stack: Vec<Closure<'a>>,
}

/// The work on one file, or on the summary of one function.
struct Pass<'a> {
    root: &'a Unit,
    plan: Plan<'a>,
    events: Events<'a>,
    /// The root's functions that have been analysed in their own right.
    analysed: FxHashSet<FuncId>,
    routing: Routing<'a>,
    /// The files that the root has included, whose functions and classes it sees.
    included: Vec<&'a Unit>,
    /// How many files and templates are being run within one another.
    include_depth: usize,
    /// The results of the library calls that are running their callbacks.
    resolutions: Vec<Option<Value<'a>>>,
}

impl<'a> Pass<'a> {
    fn new(root: &'a Unit, plan: Plan<'a>) -> Self {
        Self {
            root,
            plan,
            events: Events::default(),
            analysed: FxHashSet::default(),
            routing: Routing::default(),
            included: Vec::new(),
            include_depth: 0,
            resolutions: Vec::new(),
        }
    }
}

/// The work on one function in its own right, or on one query, with all that it calls in place.
#[derive(Default)]
struct Run<'a> {
    purpose: Purpose,
    /// Whether it has come upon a request or its input. Until then, detail is worth little.
    has_met_input: bool,
    /// Whether a public function's parameters are followed into other files.
    follows_parameters: bool,
    /// The fields of the request in which the running handler's route admits no free text.
    closed_fields: Vec<ClosedField>,
    loop_depth: usize,
    /// Set in loops that are not repeated, where a constant may be stale.
    distrusts_constants: bool,
    /// The input in the elements that the open loops have taken.
    iterated: Vec<Iterated<'a>>,
    collected: Option<Collected<'a>>,
    /// The input that it has put in classes' static fields.
    statics: Vec<(ClassRef<'a>, Symbol, Value<'a>)>,
    /// How often input has chosen an object by its key.
    choices: u32,
    /// The class and value of the latest exception with input in it.
    thrown: Option<(Symbol, Value<'a>)>,
}

/// The function, or the top-level code, that is running.
struct Activation<'a> {
    unit: &'a Unit,
    function: Option<FuncId>,
    frame: FrameId,
    scope: Option<Rc<Scope<'a>>>,
    /// The paths that have returned, and what they returned.
    returned: (State<'a>, Value<'a>),
    yielded: Option<Value<'a>>,
    /// The loops and switches around the current statement.
    exits: Vec<Exits<'a>>,
    /// The paths that may throw, for each `try` around the current statement.
    throwing: Vec<State<'a>>,
    declared_types: FxHashMap<Symbol, &'a TypeRef>,
    /// The variables that declarations in the open blocks hide.
    hidden: Vec<(Symbol, Value<'a>)>,
    /// The closures written here; those that nothing runs are analysed when this code ends.
    created: Vec<Closure<'a>>,
    /// The path whose rows receive what a handler returns.
    responds_to: Option<Symbol>,
}

impl<'a> Activation<'a> {
    fn new(unit: &'a Unit, frame: FrameId) -> Self {
        Self {
            unit,
            function: None,
            frame,
            scope: None,
            returned: (State::dead(), Value::unknown()),
            yielded: None,
            exits: Vec::new(),
            throwing: Vec::new(),
            declared_types: FxHashMap::default(),
            hidden: Vec::new(),
            created: Vec::new(),
            responds_to: None,
        }
    }
}

impl<'a> Evaluator<'a> {
    pub fn new(side: Side<'a>, root: &'a Unit) -> Self {
        Self {
            side,
            memo: Memo::default(),
            summaries: Summaries::default(),
            budget: Budget::for_file(root),
            pass: Pass::new(root, Plan::default()),
            run: Run::default(),
            state: State::default(),
            at: Activation::new(root, module_frame(root)),
            stack: Vec::new(),
        }
    }

    fn module(&self) -> &'a Module {
        &self.at.unit.module
    }

    fn library(&self) -> &'static Library {
        self.at.unit.library
    }

    fn site(&self, span: Span) -> Site<'a> {
        Site {
            unit: self.at.unit,
            span,
        }
    }

    fn site_of(&self, expr: ExprId) -> Site<'a> {
        self.site(self.module().span(expr))
    }

    /// The value as a new object.
    fn identified(&mut self, value: Value<'a>) -> Value<'a> {
        let id = self.memo.fresh_id();
        value.edit(|data| data.id = id)
    }

    /// Runs `work` in `activation`, and hands that back.
    fn within<T>(
        &mut self,
        activation: Activation<'a>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> (T, Activation<'a>) {
        let caller = std::mem::replace(&mut self.at, activation);
        let result = work(self);
        (result, std::mem::replace(&mut self.at, caller))
    }

    /// Counts a step. `false` once a limit or the deadline has stopped the analysis of this file.
    fn step(&mut self) -> bool {
        if let Some(reason) = self.budget.step(self.run.purpose, self.side.project) {
            self.pass.events.stop(reason);
        }
        // A summary that can no longer be paid for ends each of its paths here.
        if self.is_spent() && self.summaries.is_any_open() {
            self.state.leave();
            return false;
        }
        self.pass.events.stopped.is_none()
    }

    /// Nothing is reported while a query is answered, since that has a path of its own.
    fn is_reporting(&self) -> bool {
        !matches!(self.run.purpose, Purpose::Query(_))
    }

    /// Whether the running code is the root's own, and not part of a query or a summary.
    fn is_reviewing(&self) -> bool {
        matches!(self.run.purpose, Purpose::Review)
    }

    fn arrival(&self) -> Arrival<'a> {
        Arrival {
            entry: self.stack.first().map(Closure::key),
            route: self.pass.routing.route,
            closed_fields: self.run.closed_fields.clone(),
        }
    }

    fn is_watched(&self, site: Site<'a>) -> bool {
        // A page's tags and its scripts are two units of one file.
        let holds = |watched: Site<'a>| {
            watched.span.contains(site.span) && watched.unit.path == site.unit.path
        };
        self.pass.plan.watched.is_some_and(holds) && self.is_reviewing()
    }

    fn watch(&mut self, site: Site<'a>, what: Watched<'a>) {
        self.pass.events.watched.push((site, what));
    }
}

const MODULE_FRAMES: FrameId = 1 << 31;

/// The frame of a unit's top-level variables.
fn module_frame(unit: &Unit) -> FrameId {
    MODULE_FRAMES | unit.id
}
