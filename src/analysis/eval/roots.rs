//! Analysing a file: its top-level code, then each of its functions in its own right.

use rustc_hash::FxHashSet;

use super::budget::Budget;
use super::handlers::Handler;
use super::{Activation, Evaluator, Pass, Run, module_frame};
use crate::analysis::domain::constraints::closed_by_path;
use crate::analysis::domain::events::Events;
use crate::analysis::domain::origin::Origin;
use crate::analysis::domain::state::State;
use crate::analysis::domain::taint::{Taint, hash};
use crate::analysis::domain::target::FunctionKey;
use crate::analysis::domain::value::{ClassRef, Closure, Kind, Value};
use crate::analysis::index::{Site, Unit};
use crate::analysis::specs::{Guess, SourceKind};
use crate::syntax::ir::{FuncId, FunctionKind, Symbol, symbol};

/// What to do with a file.
#[derive(Clone, Default)]
pub struct Plan<'a> {
    /// The functions whose bodies run only when another calls them.
    pub left_out: FxHashSet<FuncId>,
    /// A test gives only leads, which are not worth reading another file for.
    pub is_test: bool,
    /// The public functions whose parameters are followed into other files, as a library's callers
    /// would fill them.
    pub library_functions: FxHashSet<FuncId>,
    /// The handlers whose routes are followed in full, with their middleware and schemas.
    pub handlers_to_recheck: FxHashSet<FunctionKey>,
    /// Values of unknown origin count as input. See `open`.
    pub is_open: bool,
    /// An open run records what each call is given.
    pub records_calls: bool,
    /// The code in which every call is recorded, for `explain`.
    pub watched: Option<Site<'a>>,
    /// The functions whose calls are recorded, and whose results are marked as input from them.
    pub observed: FxHashSet<FunctionKey>,
}

impl<'a> Evaluator<'a> {
    pub fn analyse(&mut self, unit: &'a Unit, plan: Plan<'a>) -> Events<'a> {
        self.start(unit, plan);
        self.run_block(&unit.module.body);
        self.analyse_created();
        for (id, _) in unit.module.classes() {
            self.state = State::default();
            self.check_fields(ClassRef { unit, id });
        }
        // Outer functions first: they analyse the closures in them, with their variables.
        let mut functions: Vec<_> = unit
            .module
            .functions()
            .filter(|(_, function)| function.body.is_some() || !function.decorators.is_empty())
            .collect();
        functions.sort_by_key(|(_, function)| {
            (function.span.start, std::cmp::Reverse(function.span.end))
        });
        for (id, _) in functions {
            let outermost = std::iter::successors(Some(id), |&id| unit.module[id].parent).last();
            if !self.pass.analysed.contains(&id)
                && outermost
                    .is_none_or(|outer| outer == id || !self.pass.plan.left_out.contains(&outer))
            {
                self.state = State::default();
                self.analyse_function(&Closure::plain(unit, id), Handler::default());
            }
        }
        self.pass.events.files.remove(unit.path.as_str());
        std::mem::take(&mut self.pass.events)
    }

    pub(super) fn start(&mut self, unit: &'a Unit, plan: Plan<'a>) {
        self.pass = Pass::new(unit, plan);
        self.budget = Budget::for_file(unit);
        self.summaries.files_paid_for.clear();
        self.run = Run::default();
        self.state = State::default();
        self.at = Activation::new(unit, module_frame(unit));
    }

    /// Whether the function is known to handle requests, without running it.
    pub fn is_entry_point(&mut self, unit: &'a Unit, id: FuncId) -> bool {
        let left_out = FxHashSet::from_iter([id]);
        self.start(
            unit,
            Plan {
                left_out,
                ..Plan::default()
            },
        );
        self.analyse_function(&Closure::plain(unit, id), Handler::default());
        self.pass.events.handlers.contains(&id)
    }

    /// A field's initialiser may be a flaw, and its name a framework's setting.
    fn check_fields(&mut self, class: ClassRef<'a>) {
        class
            .class()
            .decorators
            .iter()
            .for_each(|&decorator| self.eval_for_effect(decorator));
        for field in &class.class().fields {
            if let Some(expr) = field.value {
                let value = self.eval(expr);
                self.check_setting(field.name, &value, Some(expr), self.site(field.span));
            }
        }
        self.at.created.clear();
    }

    /// Analyses the closures written in the current code that nothing has run.
    pub(super) fn analyse_created(&mut self) {
        for closure in std::mem::take(&mut self.at.created) {
            if !self.pass.analysed.contains(&closure.id) {
                self.analyse_function(&closure, Handler::default());
            }
        }
    }

    /// Runs a function as if the outside world had called it. The current path is left as it was.
    pub(super) fn analyse_function(&mut self, closure: &Closure<'a>, mut handler: Handler<'a>) {
        let is_own = closure.unit == self.pass.root;
        if is_own {
            self.pass.analysed.insert(closure.id);
        }
        let state = self.state.clone();
        if state.dead {
            self.state = State::default();
        }
        let stack = std::mem::take(&mut self.stack);
        let (run, budget) = (std::mem::take(&mut self.run), self.budget);

        self.run.follows_parameters =
            is_own && self.pass.plan.library_functions.contains(&closure.id);

        // Decorators and defaults belong to the code around the function.
        let around = Activation {
            scope: closure.scope.clone(),
            function: closure.function().parent,
            ..Activation::new(closure.unit, self.memo.fresh_id())
        };
        self.within(around, |this| {
            let is_registered = !handler.entries.is_empty();
            this.entries_of(closure, &mut handler);
            this.run.closed_fields.append(&mut handler.closed_fields);
            this.run
                .closed_fields
                .extend(handler.path.iter().flat_map(|path| closed_by_path(path)));
            if handler
                .path
                .as_ref()
                .is_some_and(|path| !path.contains(['<', '{', ':', '*', '(']))
            {
                this.state.flags.push(symbol!("fixed-path"));
            }
            this.state
                .flags
                .extend(handler.is_validated.then_some(symbol!("validated")));
            if is_own && this.pass.plan.left_out.contains(&closure.id) {
                return this
                    .pass
                    .events
                    .handlers
                    .extend((!handler.entries.is_empty()).then_some(closure.id));
            }
            let closure = this.with_receiver(closure);
            let mut params = this.outside_params(&closure, &handler);
            let is_routed_elsewhere = !is_registered
                && handler.entries.iter().all(|entry| entry.path.is_none())
                && !closure.unit.conventions().routes_by_name
                && !closure.unit.conventions().routes_by_annotation;
            if is_routed_elsewhere && this.pass.events.handlers.contains(&closure.id) {
                this.pass
                    .events
                    .unrouted_handlers
                    .push(Closure::plain(closure.unit, closure.id));
            }
            this.run_middleware(&handler, &params);
            if !handler.entries.is_empty() && closure.unit.traits().decorators_wrap {
                this.run_decorators(&closure, &mut params);
            }
            this.activate(
                &closure,
                params,
                handler.entries.iter().find_map(|entry| entry.returns),
            );
            this.finish(&closure, &handler);
        });

        self.budget.restore_calls(budget);
        (self.state, self.stack, self.run) = (state, stack, run);
    }

    pub(super) fn with_receiver(&mut self, closure: &Closure<'a>) -> Closure<'a> {
        let this = self
            .owner(closure)
            .map(|class| match closure.function().kind {
                FunctionKind::StaticMethod => self.class_value(class),
                _ => self.instance(class),
            });
        let this = this.map(|this| self.identified(this));
        Closure {
            this: closure.this.clone().or(this),
            ..closure.clone()
        }
    }

    fn outside_params(
        &mut self,
        closure: &Closure<'a>,
        handler: &Handler<'a>,
    ) -> Vec<Option<Value<'a>>> {
        let mut params = self.entry_params(closure, handler);
        let is_handler = !handler.entries.is_empty()
            || params
                .iter()
                .any(|param| param.is_tainted() || self.library().holds_input(&param.types));
        self.run.has_met_input |= is_handler;
        if is_handler && closure.unit == self.pass.root {
            self.pass.events.handlers.insert(closure.id);
        } else if !is_handler
            && self.is_public(closure)
            && !self.pass.plan.is_test
            && !closure.unit.is_minified()
        {
            for (position, param) in params.iter_mut().enumerate().filter(|(_, param)| {
                matches!(
                    param.kind,
                    Kind::Unknown | Kind::Text | Kind::List | Kind::Map
                ) && !param.has_library_type()
            }) {
                // Other programmers keep to an annotation, although a client need not.
                let annotation = closure
                    .unit
                    .code(closure.function().params[position].span)
                    .split_once(':');
                if annotation.is_some_and(|(_, ty)| Guess::PlainAnnotation.fits(ty)) {
                    continue;
                }
                // A key that walks down into an object takes several rounds of a loop.
                self.run.has_met_input |= closure.unit.traits().prototypes;
                let taint = parameter_input(param, closure, position, SourceKind::Api);
                *param = param.with(|data| data.add_taints([taint]));
            }
        }
        if self.is_open() && !is_handler {
            self.run.has_met_input |= closure.unit.traits().prototypes;
            self.open_params(closure, &mut params);
        }
        params.into_iter().map(Some).collect()
    }

    pub(super) fn is_public(&self, closure: &Closure<'a>) -> bool {
        let function = closure.function();
        match closure.unit.traits().explicit_exports {
            true => closure.unit.exports_function(closure.id),
            false => function.public && function.parent.is_none(),
        }
    }
}

/// A parameter as input that is named by its position.
pub(super) fn parameter_input<'a>(
    declared: &Value<'a>,
    closure: &Closure<'a>,
    position: usize,
    kind: SourceKind,
) -> Taint<'a> {
    let site = Site {
        unit: closure.unit,
        span: closure.function().params[position].span,
    };
    let mut taint = Taint::from(Origin::new(
        kind,
        Symbol::new(&position.to_string()),
        hash((position, closure.function().span, kind, &closure.unit.path)),
        site,
        Some(closure.id),
    ));
    (taint.marks.structured, taint.marks.whole) =
        (declared.kind != Kind::Text, declared.kind != Kind::Text);
    taint
}
