//! Working out a function's summary, to a fixed point where functions call each other.
//!
//! A summary is made for the formals that a call fills with input. With none it says only what the
//! function returns, which is cheap: only the calls that lead to the result are followed.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::roots::{Plan, parameter_input};
use super::{Evaluator, Pass};
use crate::analysis::domain::origin::{Formal, Origin, Placeholder};
use crate::analysis::domain::safety::Fact;
use crate::analysis::domain::summary::{Summary, compact};
use crate::analysis::domain::taint::{Taint, hash};
use crate::analysis::domain::target::FunctionKey;
use crate::analysis::domain::value::{Closure, Kind};
use crate::analysis::index::Unit;
use crate::analysis::limits::Limit;
use crate::analysis::rules::{self, Flow};
use crate::analysis::specs::SourceKind;
use crate::syntax::ir::{FuncId, FunctionKind, symbol};

/// Why code is being run.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) enum Purpose {
    /// To report what the root file does.
    #[default]
    Review,
    /// To learn a value: a global, a field, or what a function returns when it is given no input.
    Query(Trail),
    /// To learn what a function does with what it is given.
    Summary(Reach),
}

/// How far a query has gone from the code that asked it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Trail {
    pub files: usize,
    /// The function whose result is wanted.
    pub function: Option<FunctionKey>,
}

impl Trail {
    pub const START: Self = Self {
        files: 1,
        function: None,
    };
}

/// How far placeholders are followed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Reach {
    /// A request is known to fill them.
    Everywhere,
    /// Into so many more files.
    Files(usize),
}

impl Reach {
    pub const SPECULATIVE: Self = Self::Files(Limit::SpeculativeFiles.value());

    /// What is left in another file.
    pub fn onwards(self) -> Option<Self> {
        match self {
            Self::Everywhere => Some(self),
            Self::Files(0) => {
                Limit::SpeculativeFiles.hit();
                None
            }
            Self::Files(left) => Some(Self::Files(left - 1)),
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    function: FunctionKey,
    formals: Vec<Formal>,
    purpose: Purpose,
}

/// A summary that is being worked out.
struct Open<'a> {
    key: Key,
    /// What the last round gave, which calls from within use.
    so_far: Rc<Summary<'a>>,
    /// The outermost open summary whose unfinished form this round has used.
    depends_on: usize,
    /// Whether this round has used `so_far`.
    is_reentered: bool,
}

#[derive(Default)]
pub(super) struct Summaries<'a> {
    known: FxHashMap<Key, Rc<Summary<'a>>>,
    open: Vec<Open<'a>>,
    /// Those that rest on an open one, with its depth. They last until its next round.
    provisional: FxHashMap<Key, (Rc<Summary<'a>>, usize)>,
    /// What those gave in the round before, which they start from in this one.
    last_round: FxHashMap<Key, Rc<Summary<'a>>>,
    /// Whether a function of the open cycle has turned out to do more than its callers were told.
    has_grown: bool,
    /// The files whose reading the current root has been charged for.
    pub files_paid_for: FxHashSet<u32>,
    /// Those asked for by [`Evaluator::summarise`]. They are used however far away the call is.
    pub pinned: FxHashMap<FunctionKey, Rc<Summary<'a>>>,
}

impl<'a> Summaries<'a> {
    fn get(&mut self, key: &Key) -> Option<Rc<Summary<'a>>> {
        if let Some(known) = self.known.get(key) {
            return Some(known.clone());
        }
        let open = self.open.iter().position(|open| open.key == *key);
        let open = open.map(|depth| {
            self.open[depth].is_reentered = true;
            (self.open[depth].so_far.clone(), depth)
        });
        let (summary, depth) = open.or_else(|| self.provisional.get(key).cloned())?;
        self.note_use_of(depth);
        Some(summary)
    }

    pub fn is_any_open(&self) -> bool {
        !self.open.is_empty()
    }

    fn note_use_of(&mut self, depth: usize) {
        if let Some(user) = self.open.last_mut() {
            user.depends_on = user.depends_on.min(depth);
        }
    }

    fn begin(&mut self, key: Key) {
        let so_far = self.last_round.remove(&key).unwrap_or_default();
        self.open.push(Open {
            key,
            so_far,
            depends_on: usize::MAX,
            is_reentered: false,
        });
    }

    /// Takes a round's result, and says whether another round could show more.
    fn needs_round(&mut self, summary: &Rc<Summary<'a>>) -> bool {
        let depth = self.open.len() - 1;
        let open = &mut self.open[depth];
        self.has_grown |= open.is_reentered && !open.so_far.covers(summary);
        // A cycle is repeated by its outermost function alone.
        if open.depends_on != depth || !std::mem::take(&mut self.has_grown) {
            return false;
        }
        (open.so_far, open.depends_on, open.is_reentered) = (summary.clone(), usize::MAX, false);
        let stale = self
            .provisional
            .extract_if(|_, (_, rests_on)| *rests_on >= depth);
        self.last_round
            .extend(stale.map(|(key, (summary, _))| (key, summary)));
        true
    }

    fn end(&mut self, summary: &Rc<Summary<'a>>) {
        let Some(Open {
            key, depends_on, ..
        }) = self.open.pop()
        else {
            return;
        };
        let depth = self.open.len();
        if depends_on < depth {
            for (_, rests_on) in self.provisional.values_mut().filter(|(_, on)| *on >= depth) {
                *rests_on = depends_on;
            }
            self.provisional.insert(key, (summary.clone(), depends_on));
            return self.note_use_of(depends_on);
        }
        let settled = self
            .provisional
            .extract_if(|_, (_, rests_on)| *rests_on >= depth);
        self.known
            .extend(settled.map(|(key, (summary, _))| (key, summary)));
        self.known.insert(key, summary.clone());
    }
}

impl<'a> Evaluator<'a> {
    /// What the function does when its receiver, and each parameter that can hold text, hold a request's input.
    pub fn summarise(&mut self, unit: &'a Unit, id: FuncId) -> Rc<Summary<'a>> {
        self.start(unit, Plan::default());
        let function = Closure::plain(unit, id);
        let declared = self.declared_params(&function).into_iter().flatten();
        let has_fields = function.function().kind == FunctionKind::Method;
        let formals: Vec<_> = (declared.enumerate())
            .filter(|(_, param)| param.kind == Kind::Text || !param.has_library_type())
            .map(|(position, _)| Formal::Parameter(position))
            .chain(has_fields.then_some(Formal::Receiver))
            .collect();
        let summary = Rc::new(self.run_for_summary(
            &function,
            &formals,
            Purpose::Summary(Reach::SPECULATIVE),
        ));
        self.summaries
            .pinned
            .insert(function.key(), summary.clone());
        summary
    }

    pub(super) fn summary(
        &mut self,
        closure: &Closure<'a>,
        formals: Vec<Formal>,
        purpose: Purpose,
    ) -> Option<Rc<Summary<'a>>> {
        let key = Key {
            function: closure.key(),
            formals,
            purpose,
        };
        if let Some(summary) = self.summaries.get(&key) {
            return Some(summary);
        }
        if !self.memo.can_open() || !self.budget.has_depth_to_spare() {
            return None;
        }
        let function = Closure::plain(closure.unit, closure.id);
        self.summaries.begin(key.clone());
        let mut rounds = 0;
        let summary = loop {
            let summary = Rc::new(self.run_for_summary(&function, &key.formals, purpose));
            rounds += 1;
            if summary.is_cut_short
                || !self.summaries.needs_round(&summary)
                || !Limit::SummaryRounds.has_room(rounds)
            {
                break summary;
            }
        };
        self.summaries.end(&summary);
        // One that was cut short must not serve a later file, which has a budget of its own.
        if summary.is_cut_short {
            self.summaries.known.remove(&key);
        }
        if self.pass.events.stopped.is_some() {
            self.summaries.known.clear();
        }
        Some(summary)
    }

    fn run_for_summary(
        &mut self,
        function: &Closure<'a>,
        formals: &[Formal],
        purpose: Purpose,
    ) -> Summary<'a> {
        let plan = Plan {
            is_test: self.pass.plan.is_test,
            ..Plan::default()
        };
        // Reading another file costs as much as running it.
        if let Purpose::Summary(reach @ Reach::Files(_)) = purpose
            && self.pass.root != function.unit
            && self.summaries.files_paid_for.insert(function.unit.id)
        {
            self.budget
                .spend_on(reach, function.unit.module.node_count() / 2);
        }
        let outer = std::mem::replace(&mut self.pass, Pass::new(function.unit, plan));
        let mut summary = self.apart(function.unit, purpose, |this| {
            this.run_with_placeholders(function, formals)
        });
        let events = std::mem::replace(&mut self.pass, outer).events;

        // What it does with its own sources is found when its own file is analysed.
        let is_dangerous =
            |flow: &Flow<'a>| flow.verdict.is_reported() && flow.taint.origin.placeholder.is_some();
        let uses = events
            .uses
            .into_iter()
            .filter(|used| rules::judge_use(used).iter().any(is_dangerous));
        summary.set_uses(uses);
        summary.stores = Limit::SummaryUses.take(events.writes).collect();
        (summary.files, summary.unread) = (events.files, events.unread);
        if let Some(reason) = events.stopped {
            self.pass.events.stop(reason);
        }
        summary
    }

    fn run_with_placeholders(&mut self, function: &Closure<'a>, formals: &[Formal]) -> Summary<'a> {
        self.run.has_met_input = !formals.is_empty();
        let mut closure = self.with_receiver(function);
        let mut params = self.declared_params(&closure);
        let mut summary = Summary::default();
        for &formal in formals {
            let (declared, mut taint) = match formal {
                Formal::Receiver => (
                    closure.this.get_or_insert_default(),
                    receiver_input(function),
                ),
                Formal::Parameter(position) => {
                    let declared = params[position].get_or_insert_default();
                    let taint = parameter_input(declared, function, position, SourceKind::Remote);
                    (declared, taint)
                }
            };
            let placeholder = Rc::new(Placeholder::new(function.key(), formal, taint.origin.token));
            let origin = Origin {
                placeholder: Some(placeholder.clone()),
                parent: None,
                ..*taint.origin
            };
            taint.origin = Rc::new(origin);
            let given = declared.with(|data| data.add_taints([taint]));
            // Only an object that the caller shares can carry a write back.
            let is_copied = function.unit.traits().copies_collections && given.kind != Kind::Object;
            *declared = match is_copied || given.kind == Kind::Text {
                true => given,
                false => self.identified(given),
            };
            summary.placeholders.push(placeholder);
        }

        let result = self.activate(&closure, params.clone(), None);
        if self.is_spent() && self.summaries.is_any_open() {
            return Summary {
                is_cut_short: true,
                ..summary
            };
        }
        if self.state.dead {
            return Summary {
                never_returns: true,
                ..summary
            };
        }
        summary.result = compact(&self.state.resolved(&result));
        let is_about_input = |fact: &&Fact<'a>| {
            summary
                .placeholders
                .iter()
                .any(|own| own.steps_to(fact.token).is_some())
        };
        summary.proves = self
            .state
            .facts()
            .iter()
            .filter(is_about_input)
            .copied()
            .collect();
        let given = (0..)
            .map(Formal::Parameter)
            .zip(params)
            .chain([(Formal::Receiver, closure.this)]);
        for (formal, before) in given.filter_map(|(formal, value)| Some((formal, value?))) {
            let after = self.state.settled(&before);
            if !formals.is_empty() && !after.is(&before) && after.is_tainted() {
                summary
                    .writes
                    .push((formal, compact(&self.state.resolved(&after))));
            }
        }
        summary
    }
}

fn receiver_input<'a>(method: &Closure<'a>) -> Taint<'a> {
    let site = method.site().first_line();
    let token = hash((&site.unit.path, site.span));
    Taint::from(Origin::new(
        SourceKind::Remote,
        symbol!("this"),
        token,
        site,
        Some(method.id),
    ))
}
