//! Choosing how to call one of the project's functions.
//!
//! | The call | Is answered by |
//! | --- | --- |
//! | carries a request's input, or needs its caller's variables | running it in place, while the budget lasts |
//! | carries any input that is worth following | the summary for those arguments |
//! | has constants or objects that may tell more | a brief run in place |
//! | anything else | the summary for no input |

use rustc_hash::FxHashSet;

use super::Evaluator;
use super::names::this_name;
use super::substitution::Substitution;
use super::summaries::{Purpose, Reach, Trail};
use crate::analysis::domain::call::Call;
use crate::analysis::domain::doubt::Doubt;
use crate::analysis::domain::origin::{Derivation, Formal};
use crate::analysis::domain::summary::Summary;
use crate::analysis::domain::taint::{Taint, derive_all};
use crate::analysis::domain::trace::Note;
use crate::analysis::domain::value::{Closure, Kind, Target, Value};
use crate::analysis::index::last_name;
use crate::analysis::limits::Limit;
use crate::analysis::specs::{Guess, SourceKind};
use crate::syntax::ir::{BLOCK, Expr, ExprId, Function, FunctionKind, Stmt};

/// A function with fewer IR nodes is run in place for the sake of its constant arguments.
const SMALL_NODES: usize = 60;
/// A result is traced through this many files whatever the functions' size.
const NEAR_FILES: usize = 2;

/// Whether it has no body, or only one that subclasses are meant to replace.
pub(super) fn is_abstract(function: &Function) -> bool {
    let Some(body) = function.body.as_deref() else {
        return true;
    };
    function.class.is_some()
        && function.kind != FunctionKind::Constructor
        && matches!(body, [] | [Stmt::Throw(_)] | [_, Stmt::Throw(_)])
        && !Guess::Leaver.fits(&function.name)
}

fn is_small(closure: &Closure<'_>) -> bool {
    closure.unit.facts_of(closure.id).nodes < SMALL_NODES
}

/// Whether its last statement throws, or calls something that may be the language's way to exit.
fn ends_by_leaving(closure: &Closure<'_>) -> bool {
    match closure.function().body.as_deref().and_then(<[Stmt]>::last) {
        Some(Stmt::Throw(_)) => true,
        Some(&Stmt::Eval(call)) => {
            last_name(&closure.unit.module, call).is_some_and(|name| Guess::Leaver.fits(&name))
        }
        _ => false,
    }
}

fn operands<'c, 'a>(
    closure: &'c Closure<'a>,
    call: &'c Call<'a>,
) -> impl Iterator<Item = &'c Value<'a>> {
    call.args.iter().map(|arg| &arg.value).chain(&closure.this)
}

fn has_taint<'a>(value: &Value<'a>, test: impl Fn(&Taint<'a>) -> bool) -> bool {
    value.is_tainted() && value.any(&|value| value.taints.iter().any(&test))
}

impl<'a> Evaluator<'a> {
    pub(super) fn call_function(
        &mut self,
        closure: &Closure<'a>,
        call: &Call<'a>,
        is_used: bool,
    ) -> Value<'a> {
        let function = closure.function();
        if call.is_new && function.kind == FunctionKind::Function {
            return self.construct_from_function(closure, call);
        }
        let closure = &match &closure.this {
            Some(this) => Closure {
                this: Some(self.state.settled(this)),
                ..closure.clone()
            },
            // A container that injects a class hands out the class in place of an instance.
            None if function.kind == FunctionKind::Method => self.with_receiver(closure),
            None => closure.clone(),
        };
        // A method of a local class sees the variables of the function around that class.
        let is_local = function.class.is_some()
            && closure.scope.is_none()
            && function.parent.is_some()
            && (closure.unit, function.parent) == (self.at.unit, self.at.function);
        let closure = &Closure {
            scope: if is_local {
                self.scope_here()
            } else {
                closure.scope.clone()
            },
            ..closure.clone()
        };
        let result = self.call_body(closure, call, is_used);
        let result = self.observe(closure, call, result);
        match &function.returns {
            Some(ty) if is_used && result.kind != Kind::Results && !result.has_library_type() => {
                self.with_type(result, closure.unit, ty, call.site)
            }
            _ => result,
        }
    }

    fn call_body(&mut self, closure: &Closure<'a>, call: &Call<'a>, is_used: bool) -> Value<'a> {
        if is_abstract(closure.function()) {
            return self.call_abstract(closure, call, is_used);
        }
        if self.needs_caller(closure, call) && self.can_run(closure) {
            return self.run_in_place(closure, call);
        }
        let is_strong = operands(closure, call).any(|value| self.carries_input(value));
        // Within one file, a brief run keeps more of a weak input's detail than a summary does.
        let prefers_summary = is_strong || closure.unit != self.at.unit;
        if prefers_summary && let Some(result) = self.by_summary_of_input(closure, call) {
            return result;
        }
        if !is_strong && self.is_worth_running(closure, call, is_used) && self.can_run(closure) {
            let before = self.budget.shorten_calls(Limit::BriefCallSteps);
            let result = self.run_in_place(closure, call);
            self.budget.restore_calls(before);
            return result;
        }
        let of_input = (!prefers_summary).then(|| self.by_summary_of_input(closure, call));
        of_input
            .flatten()
            .unwrap_or_else(|| self.by_summary_of_result(closure, call, is_used))
    }

    /// Whether it holds input that is worth following anywhere, or a placeholder for such input.
    pub(super) fn carries_input(&self, value: &Value<'a>) -> bool {
        has_taint(value, Taint::is_strong) || self.holds_request(value)
    }

    /// Whether that input is known to come from a request.
    pub(super) fn carries_request(&self, value: &Value<'a>) -> bool {
        let fills_placeholders = self.run.purpose == Purpose::Summary(Reach::Everywhere);
        has_taint(value, |taint| {
            taint.is_strong() && (fills_placeholders || taint.origin.placeholder.is_none())
        }) || self.holds_request(value)
    }

    /// Whether it holds input, or a public function's parameter that is worth following.
    pub(super) fn is_followed(&self, value: &Value<'a>) -> bool {
        let is_parameter =
            |taint: &Taint<'a>| taint.origin.kind == SourceKind::Api && !taint.is_doubted();
        let follows_parameters =
            self.run.follows_parameters && self.budget.can_afford(Reach::SPECULATIVE);
        self.carries_input(value) || follows_parameters && has_taint(value, is_parameter)
    }

    fn holds_request(&self, value: &Value<'a>) -> bool {
        value.any(&|value| value.kind != Kind::Static && self.library().holds_input(&value.types))
    }

    /// Whether the closure names a variable around it that holds input.
    fn captures_input(&mut self, closure: &Closure<'a>) -> bool {
        let (unit, span) = (closure.unit, closure.function().span);
        let Some(scope) = closure.scope.as_deref() else {
            return false;
        };
        let names = self
            .memo
            .names_used
            .entry(closure.key())
            .or_insert_with(|| {
                let names = unit
                    .exprs_within(span)
                    .filter_map(|expr| match unit.module[expr] {
                        Expr::Name(name) => Some(name),
                        Expr::This => Some(this_name()),
                        _ => None,
                    });
                names.collect::<FxHashSet<_>>().into_iter().collect()
            });
        names
            .clone()
            .iter()
            .filter_map(|&name| self.state.captured(scope, name))
            .any(|(_, value)| self.carries_input(&self.state.latest(value)))
    }

    /// Whether a summary would know less than a run with this caller's values.
    fn needs_caller(&mut self, closure: &Closure<'a>, call: &Call<'a>) -> bool {
        let is_real = |taint: &Taint<'a>| taint.is_strong() && taint.origin.placeholder.is_none();
        let has_request = |value: &Value<'a>| {
            has_taint(value, is_real) || self.holds_request(value) || !value.chosen_by.is_empty()
        };
        let tells_callee =
            |value: &Value<'a>| value.closures().next().is_some() || value.has_library_type();
        let is_followed = match self.run.purpose {
            Purpose::Summary(reach) => {
                self.budget.can_afford(reach)
                    && (reach == Reach::Everywhere || closure.unit == self.at.unit)
            }
            Purpose::Review | Purpose::Query(_) => false,
        };
        operands(closure, call).any(has_request)
            || is_followed
                && call.args.iter().any(|arg| tells_callee(&arg.value))
                && operands(closure, call).any(|value| self.carries_input(value))
            || call.site.contains(closure.site())
            || self.may_step_down(closure, call)
            || self.run.statics.iter().any(|(class, ..)| {
                class.unit == closure.unit && closure.function().class == Some(class.id)
            })
            || closure
                .function()
                .params
                .iter()
                .any(|param| param.by_reference)
            || self.captures_input(closure)
            || self.blocks_capture_input(call)
    }

    /// A block is written to be run by the method that it is given to.
    fn blocks_capture_input(&mut self, call: &Call<'a>) -> bool {
        let blocks = call
            .args
            .iter()
            .filter(|arg| arg.name == Some(BLOCK.into()));
        let mut closures = blocks.flat_map(|block| block.value.closures());
        closures.any(|block| self.captures_input(block))
    }

    /// Whether a brief run could tell more than the function's summary.
    fn is_worth_running(&self, closure: &Closure<'a>, call: &Call<'a>, is_used: bool) -> bool {
        let constructs = closure.function().kind == FunctionKind::Constructor;
        let is_object = |value: &Value<'a>| {
            value.has_library_type() || matches!(value.targets.first(), Some(Target::Instance(_)))
        };
        let tells_more = |value: &Value<'a>| {
            value.is_tainted() && closure.unit == self.at.unit
                || value.closures().next().is_some()
                // `must(err)` leaves unless a check has passed.
                || value.proof.as_ref().is_some_and(|proof| !proof.is_empty())
                || constructs && is_object(value)
                || (!value.constants.is_empty() || is_object(value)) && is_small(closure)
        };
        // What a method keeps in an object that was just made may be written to later.
        let changes_own_object = self.run.has_met_input
            && self.is_reviewing()
            && closure
                .this
                .as_ref()
                .is_some_and(|this| this.truth == Some(true) && this.id != 0);
        let depth = self.stack.len() + self.trail().map_or(0, |trail| trail.files);
        // Until a request is met, detail is worth one level less.
        let depth = depth + usize::from(!self.run.has_met_input);
        (self.run.has_met_input || is_used || constructs || closure.unit == self.pass.root)
            && self.budget.has_steps_to_spare()
            && ((closure.scope.is_some() || changes_own_object) && is_small(closure)
                || call.args.iter().any(|arg| tells_more(&arg.value)))
            && Limit::BriefCallDepth.has_room(depth)
    }

    pub(super) fn can_run(&mut self, closure: &Closure<'a>) -> bool {
        // Every call in the function under analysis gets steps of its own, so padding hides nothing.
        if self.stack.len() <= 1 && self.is_reporting() {
            self.budget.renew_calls(self.is_reviewing());
        }
        let running = self.stack.iter().filter(|running| *running == closure);
        self.budget.can_call()
            && Limit::CallDepth.has_room(self.stack.len())
            && Limit::Recursion.has_room(running.count())
    }

    /// `None` if the call carries no input that is worth following so far, or the budget ends first.
    fn by_summary_of_input(&mut self, closure: &Closure<'a>, call: &Call<'a>) -> Option<Value<'a>> {
        if !operands(closure, call).any(|value| self.is_followed(value)) {
            return None;
        }
        let pinned = self.summaries.pinned.get(&closure.key()).cloned();
        let reach = self
            .reach(closure, call)
            .filter(|&reach| self.budget.can_afford(reach));
        let reach = reach.or(pinned.as_ref().map(|_| Reach::Files(0)))?;
        let params = self.bind_arguments(closure, call);
        let given = (0..)
            .map(Formal::Parameter)
            .zip(&params)
            .chain([(Formal::Receiver, &closure.this)]);
        let filled =
            given.filter(|(_, value)| value.as_ref().is_some_and(|value| self.is_followed(value)));
        let mut formals: Vec<_> = filled.map(|(formal, _)| formal).collect();
        // An object's fields lead everywhere, which is worth following only for a request.
        formals.retain(|&formal| formal != Formal::Receiver || reach == Reach::Everywhere);
        if formals.is_empty() && pinned.is_none() {
            return None;
        }

        let summary = match pinned {
            Some(pinned) => pinned,
            None => self.summary(closure, formals, Purpose::Summary(reach))?,
        };
        if operands(closure, call).any(|value| self.carries_request(value)) {
            self.note_damage(closure);
        }
        self.note_files_of(&summary);
        let cost = summary.size();
        self.budget.spend(cost);
        self.budget.spend_on(reach, cost);
        let substitution = Substitution {
            summary: &summary,
            callee: closure,
            call,
            params: &params,
        };
        let result = substitution.apply(self);
        if summary.is_cut_short {
            return None;
        }
        Some(self.as_result_of(result, closure, call))
    }

    fn reach(&self, closure: &Closure<'a>, call: &Call<'a>) -> Option<Reach> {
        let here = match self.run.purpose {
            _ if operands(closure, call).any(|value| self.carries_request(value)) => {
                Reach::Everywhere
            }
            Purpose::Summary(reach) => reach,
            Purpose::Review | Purpose::Query(_) => Reach::SPECULATIVE,
        };
        match closure.unit == self.at.unit {
            true => Some(here),
            false => here.onwards(),
        }
    }

    fn by_summary_of_result(
        &mut self,
        closure: &Closure<'a>,
        call: &Call<'a>,
        is_used: bool,
    ) -> Value<'a> {
        let files = match self.trail() {
            Some(trail) if trail.function.is_some() && closure.unit == self.at.unit => trail.files,
            other => other.map_or(0, |trail| trail.files) + 1,
        };
        // Even an unused call matters if it never returns.
        let matters = is_used
            || closure.function().kind != FunctionKind::Constructor
                && (is_small(closure) || ends_by_leaving(closure));
        let is_near = || {
            let nodes = closure.unit.facts_of(closure.id).result_nodes;
            files <= NEAR_FILES
                || Limit::GetterFiles.allows(files) && Limit::GetterNodes.allows(nodes)
        };
        let purpose = Purpose::Query(Trail {
            files,
            function: Some(closure.key()),
        });
        let summary = (matters && is_near()).then(|| self.summary(closure, Vec::new(), purpose));
        let mut result = Value::unknown();
        if let Some(summary) = summary.flatten() {
            self.note_files_of(&summary);
            if summary.never_returns {
                self.state.leave();
                return result;
            }
            result = summary.result.clone();
        }
        // Each call of `param(name)` is a different piece of input.
        if let Some(key) = call.key().filter(|_| !result.taints.is_empty()) {
            let piece = |taint: &mut Taint<'a>| {
                *taint = taint.derive(Derivation::Member(key), 0, call.site)
            };
            result = result.edit(|data| data.taints.iter_mut().for_each(piece));
        }
        let given: Vec<_> = call
            .args
            .iter()
            .flat_map(|arg| arg.value.deep_taints())
            .collect();
        let mut lost = derive_all(&given, Derivation::Through(call.name), 0, call.site);
        lost.iter_mut()
            .for_each(|taint| taint.doubt(Doubt::NotFollowed, call.site));
        let result = self.as_result_of(result, closure, call);
        result.edit(|data| {
            // A method may be overridden, and a function's switch is often a setting.
            if data.kind != Kind::Text {
                data.widen();
            }
            data.add_taints(lost);
        })
    }

    /// A summary's result is shared, so each call gets an object of its own.
    fn as_result_of(
        &mut self,
        result: Value<'a>,
        closure: &Closure<'a>,
        call: &Call<'a>,
    ) -> Value<'a> {
        let result = self.noted(result, call.site, Note::Returned(closure.function().name));
        match result.id {
            0 => result,
            _ => self.identified(result),
        }
    }

    fn note_files_of(&mut self, summary: &Summary<'a>) {
        let events = &mut self.pass.events;
        if self.side.project.options.links {
            events.files.extend(&summary.files);
        }
        events.unread.extend(summary.unread.clone());
    }

    fn trail(&self) -> Option<Trail> {
        match self.run.purpose {
            Purpose::Query(trail) => Some(trail),
            _ => None,
        }
    }

    /// Whether the call's result can matter. For a function's result alone, most calls in it cannot.
    pub(super) fn is_result_wanted(&self, call: ExprId) -> bool {
        let running = self.at.function.map(|id| (self.at.unit.id, id));
        match self.trail().and_then(|trail| trail.function) {
            Some(key @ (_, id)) if Some(key) == running => {
                self.at.unit.facts_of(id).leads_to_result(call)
            }
            _ => true,
        }
    }

    /// Whether a summary has used up what it may spend, so that it reads no further file.
    pub(super) fn is_spent(&self) -> bool {
        matches!(self.run.purpose, Purpose::Summary(reach) if !self.budget.can_afford(reach))
    }

    /// Whether a query has gone so far that only a small function's imports are worth reading.
    pub(super) fn is_far_from_review(&self) -> bool {
        self.trail().is_some_and(|trail| {
            let nodes = self
                .at
                .function
                .map(|id| self.at.unit.facts_of(id).result_nodes);
            trail.files >= NEAR_FILES
                && !(Limit::GetterFiles.has_room(trail.files)
                    && Limit::GetterNodes.allows(nodes.unwrap_or_default()))
        })
    }
}
