//! Everything that can differ between two paths through the code, and how paths meet.

use std::rc::Rc;

use super::cow_map::CowMap;
use super::safety::{Fact, Proof, add_facts, common_facts};
use super::value::{Kind, Value};
use crate::analysis::limits::Limit;
use crate::syntax::ir::Symbol;

pub type FrameId = u32;
pub type Variables<'a> = CowMap<Symbol, Value<'a>>;

/// The variables that a closure can see. While their frame lives, the state's are newer.
pub struct Scope<'a> {
    pub frame: FrameId,
    pub variables: Variables<'a>,
    pub outer: Option<Rc<Scope<'a>>>,
}

#[derive(Clone)]
struct Changed<'a> {
    original: Value<'a>,
    latest: Value<'a>,
}

/// Cheap to copy: its parts are shared until they are written.
#[derive(Clone, Default)]
pub struct State<'a> {
    frames: Vec<(FrameId, Variables<'a>)>,
    changed: CowMap<u32, Changed<'a>>,
    facts: Option<Rc<Vec<Fact<'a>>>>,
    /// What `[[state]]` rows set for the whole request.
    pub flags: Vec<Symbol>,
    /// The SQL that was last run or prepared.
    pub statement: Option<Symbol>,
    /// No path leads here.
    pub dead: bool,
}

impl<'a> State<'a> {
    pub fn dead() -> Self {
        Self {
            dead: true,
            ..Self::default()
        }
    }

    /// Moves the paths that lead here elsewhere.
    pub fn leave(&mut self) -> Self {
        std::mem::replace(self, Self::dead())
    }

    pub fn frame(&self, id: FrameId) -> Option<&Variables<'a>> {
        self.frames
            .iter()
            .rev()
            .find(|(own, _)| *own == id)
            .map(|(_, variables)| variables)
    }

    pub fn get(&self, frame: FrameId, name: Symbol) -> Option<&Value<'a>> {
        self.frame(frame)?.get(name)
    }

    /// A variable that a closure sees, and the frame that holds it.
    pub fn captured<'s>(
        &'s self,
        scope: &'s Scope<'a>,
        name: Symbol,
    ) -> Option<(FrameId, &'s Value<'a>)> {
        let mut scopes = std::iter::successors(Some(scope), |scope| scope.outer.as_deref());
        scopes.find_map(|scope| {
            Some((
                scope.frame,
                self.get(scope.frame, name)
                    .or_else(|| scope.variables.get(name))?,
            ))
        })
    }

    pub fn set(&mut self, frame: FrameId, name: Symbol, value: Value<'a>) {
        let index = self
            .frames
            .iter()
            .rposition(|(own, _)| *own == frame)
            .unwrap_or_else(|| {
                self.frames.push((frame, Variables::default()));
                self.frames.len() - 1
            });
        self.frames[index].1.insert(name, value);
    }

    pub fn drop_frame(&mut self, id: FrameId) {
        self.frames.retain(|(own, _)| *own != id);
    }

    /// Roughly what a branch and its join cost, in steps.
    pub fn cost(&self) -> u64 {
        (self
            .frames
            .last()
            .map_or(0, |(_, variables)| variables.cost())
            + self.changed.cost()) as u64
            / 8
    }

    pub fn facts(&self) -> &[Fact<'a>] {
        self.facts.as_deref().map_or(&[], Vec::as_slice)
    }

    pub fn learn(&mut self, facts: &[Fact<'a>]) {
        if !facts.is_empty() {
            add_facts(Rc::make_mut(self.facts.get_or_insert_default()), facts);
        }
    }

    /// Makes `latest` what every alias of `original` sees.
    pub fn record(&mut self, original: &Value<'a>, latest: Value<'a>) {
        let original = self
            .changed
            .get(original.id)
            .map_or(original, |changed| &changed.original)
            .clone();
        self.changed
            .insert(original.id, Changed { original, latest });
    }

    /// The latest version of an object.
    pub fn latest(&self, value: &Value<'a>) -> Value<'a> {
        match value.id {
            0 => value.clone(),
            id => self
                .changed
                .get(id)
                .map_or(value, |changed| &changed.latest)
                .clone(),
        }
    }

    /// The latest version of an object and of all that it holds.
    pub fn settled(&self, value: &Value<'a>) -> Value<'a> {
        if self.changed.is_empty() {
            value.clone()
        } else {
            self.settle(value, Limit::AliasDepth.value())
        }
    }

    fn settle(&self, value: &Value<'a>, depth: usize) -> Value<'a> {
        let latest = self.latest(value);
        let is_plain = |child: &Value<'a>| child.id == 0 && child.children().next().is_none();
        if latest.children().all(is_plain) {
            return latest;
        }
        if depth == 0 {
            Limit::AliasDepth.hit();
            return latest;
        }
        let children: Vec<_> = latest
            .children()
            .map(|child| self.settle(child, depth - 1))
            .collect();
        if latest
            .children()
            .zip(&children)
            .all(|(old, new)| old.is(new))
        {
            return latest;
        }
        latest.edit(|data| {
            data.children_mut()
                .zip(children)
                .for_each(|(child, settled)| *child = settled)
        })
    }

    /// The value as it is on this path alone: settled, and knowing what the path's checks showed.
    pub fn resolved(&self, value: &Value<'a>) -> Value<'a> {
        informed(self.settled(value), self.facts())
    }

    /// Adds the paths that lead to `other`.
    pub fn join(&mut self, other: State<'a>) {
        self.join_with(other, None, false);
    }

    /// Joins two paths, and the value that each yields.
    pub fn join_values(
        &mut self,
        own: Value<'a>,
        other: State<'a>,
        others: Value<'a>,
    ) -> Value<'a> {
        match (self.dead, other.dead) {
            (_, true) => own,
            (true, false) => {
                *self = other;
                others
            }
            _ => self
                .join_with(other, Some((&own, &others)), false)
                .unwrap_or(own),
        }
    }

    /// Joins the end of a loop's body to its start, and forgets the constants that the body changed.
    /// Answers whether another round could show something new.
    pub fn widen(&mut self, end: State<'a>) -> bool {
        if end.dead {
            return false;
        }
        let has_news = end.frames.iter().any(|(id, variables)| {
            let changes = self
                .frame(*id)
                .map(|own| own.compare(variables))
                .unwrap_or_default();
            changes
                .into_iter()
                .filter_map(|(_, old, new)| old.zip(new))
                .any(|(old, new)| !self.latest(old).covers(&end.latest(new)))
        }) || self
            .changed
            .compare(&end.changed)
            .into_iter()
            .any(|(_, old, new)| {
                new.is_some_and(|new| {
                    !old.map_or(&new.original, |old| &old.latest)
                        .covers(&new.latest)
                })
            });
        self.join_with(end, None, true);
        has_news
    }

    fn join_with(
        &mut self,
        other: State<'a>,
        values: Option<(&Value<'a>, &Value<'a>)>,
        widens: bool,
    ) -> Option<Value<'a>> {
        if other.dead {
            return None;
        }
        if self.dead {
            *self = other;
            return None;
        }
        let own = self.clone();
        let meeting = Meeting::new(&own, &other, widens);
        if !std::ptr::eq(own.facts(), other.facts()) {
            self.facts = Some(Rc::new(common_facts(own.facts(), other.facts())));
        }
        Limit::Flags.extend(&mut self.flags, &other.flags);
        self.statement = self.statement.or(other.statement);

        let none = Variables::default();
        let only_others = other
            .frames
            .iter()
            .filter(|(id, _)| own.frame(*id).is_none());
        for &(id, _) in own.frames.iter().chain(only_others) {
            for (name, left, right) in own
                .frame(id)
                .unwrap_or(&none)
                .compare(other.frame(id).unwrap_or(&none))
            {
                match (left, right) {
                    (Some(left), Some(right)) if !left.is(right) => {
                        self.set(id, name, meeting.join(left, right))
                    }
                    (Some(only), None) => self.set(id, name, meeting.alone(0, only)),
                    (None, Some(only)) => self.set(id, name, meeting.alone(1, only)),
                    _ => {}
                }
            }
        }
        for (_, left, right) in own.changed.compare(&other.changed) {
            let Some(Changed { original, .. }) = left.or(right) else {
                continue;
            };
            let [left, right] =
                [left, right].map(|side| side.map_or(original, |changed| &changed.latest));
            if !left.is(right) {
                self.record(original, meeting.join(left, right));
            }
        }
        values.map(|(own, others)| meeting.join(own, others))
    }
}

fn informed<'a>(value: Value<'a>, facts: &[Fact<'a>]) -> Value<'a> {
    let learns = |value: &Value<'a>| {
        value
            .taints
            .iter()
            .chain(&value.key_taints)
            .any(|taint| facts.iter().any(|fact| taint.learns_from(fact)))
    };
    if facts.is_empty() || !value.is_tainted() || !value.any(&learns) {
        return value;
    }
    value.map_taints(&|taint| taint.learn(facts))
}

/// Two paths as they meet. The facts that only one had are lost to the state, so they pass into that
/// side's values: into its input, and into what the joined value's truth would show.
struct Meeting<'s, 'a> {
    sides: [(&'s State<'a>, Vec<Fact<'a>>); 2],
    widens: bool,
}

impl<'s, 'a> Meeting<'s, 'a> {
    fn new(left: &'s State<'a>, right: &'s State<'a>, widens: bool) -> Self {
        let lost = |own: &State<'a>, other: &State<'a>| {
            if std::ptr::eq(own.facts(), other.facts()) {
                return Vec::new();
            }
            let is_kept = |fact: &Fact<'a>| {
                other
                    .facts()
                    .iter()
                    .any(|kept| kept.token == fact.token && kept.safety.covers(fact.safety))
            };
            own.facts()
                .iter()
                .filter(|fact| !is_kept(fact))
                .copied()
                .collect()
        };
        Self {
            sides: [(left, lost(left, right)), (right, lost(right, left))],
            widens,
        }
    }

    fn seen(&self, side: usize, value: &Value<'a>) -> Value<'a> {
        let (state, lost) = &self.sides[side];
        informed(state.settled(value), lost)
    }

    /// A variable that only one side has.
    fn alone(&self, side: usize, value: &Value<'a>) -> Value<'a> {
        informed(value.clone(), &self.sides[side].1).widened()
    }

    fn join(&self, left: &Value<'a>, right: &Value<'a>) -> Value<'a> {
        let values = [self.seen(0, left), self.seen(1, right)];
        let mut joined = values[0].join(&values[1]);
        if self.widens {
            joined = widen_changes(&values[0], joined);
            // A flag that the body raises still shows what the body had checked.
            if joined.kind != Kind::Boolean {
                return joined;
            }
        }
        if let Some(proof) = self.proof(&values[0], &values[1]) {
            joined = joined.edit(|data| data.proof = Some(Rc::new(proof)));
        }
        if values.iter().all(|value| value.kind == Kind::Results) {
            joined = joined.edit(|data| {
                for (key, result) in &mut data.cells {
                    let both = values[0].cell(key).zip(values[1].cell(key));
                    if let Some(proof) = both.and_then(|(left, right)| self.proof(left, right)) {
                        *result = result.with(|data| data.proof = Some(Rc::new(proof)));
                    }
                }
            });
        }
        joined
    }

    fn proof(&self, left: &Value<'a>, right: &Value<'a>) -> Option<Proof<'a>> {
        let values = [left, right];
        let is_nullable = |value: &&Value<'a>| {
            value.is_null() || value.proof.as_ref().is_some_and(|proof| proof.nullable)
        };
        let nullable = values.iter().any(is_nullable);
        if !nullable
            && values.iter().all(|value| value.proof.is_none())
            && self.sides.iter().all(|(_, lost)| lost.is_empty())
        {
            return None;
        }
        // Beside `return nil`, `return errors.New(…)` is never null.
        let truth = |value: &Value<'a>| {
            value.truth().or((nullable
                && value.proof.is_none()
                && value.constants.is_empty()
                && value.kind != Kind::Boolean)
                .then_some(true))
        };
        let shown_by = |wanted: bool| {
            let possible = (0..2).filter(|&side| truth(values[side]) != Some(!wanted));
            let shown = possible.map(|side| {
                let mut facts = self.sides[side].1.clone();
                add_facts(
                    &mut facts,
                    values[side]
                        .proof
                        .as_ref()
                        .map_or(&[], |proof| proof.when(wanted)),
                );
                facts
            });
            shown
                .reduce(|left, right| common_facts(&left, &right))
                .unwrap_or_default()
        };
        let proof = Proof {
            if_true: shown_by(true),
            if_false: shown_by(false),
            nullable,
        };
        (!proof.is_empty() || nullable && left.truth() != right.truth()).then_some(proof)
    }
}

/// `joined`, without the constants that differ from `start`'s.
fn widen_changes<'a>(start: &Value<'a>, joined: Value<'a>) -> Value<'a> {
    if start.is(&joined) {
        return joined;
    }
    joined.edit(|data| {
        if data.constants != start.constants {
            data.widen();
        }
        for (key, child) in &mut data.cells {
            *child = start.cell(key).map_or_else(
                || child.widened(),
                |start| widen_changes(start, child.clone()),
            );
        }
    })
}
