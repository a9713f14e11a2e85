//! Input inside a value: where it came from, how it got here, and what it can no longer do.

use std::hash::{BuildHasher, Hash};
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use rustc_hash::FxBuildHasher;

use super::doubt::Doubt;
use super::origin::{Derivation, Origin};
use super::safety::{Chars, Fact, Safety};
use super::strings::shorten;
use super::trace::{Note, Trace};
use crate::analysis::index::Site;
use crate::analysis::limits::Limit;
use crate::analysis::specs::{Class, Classes, Context, SourceKind};
use crate::syntax::ir::Symbol;

/// What has happened to the input's form.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Marks {
    /// It may be an object, not text.
    pub structured: bool,
    /// It has all the keys that the client sent.
    pub whole: bool,
    /// It is in a path with no `..` left.
    pub normalised: bool,
    /// Were it absolute, it would replace the path or URL before it.
    pub replaces_base: bool,
    /// It is the host of a URL.
    pub host: bool,
    /// It is what an open run asks about, so it is kept as a request's input is.
    pub open: bool,
}

/// One piece of input. It is shared until it is written to, since values are copied at every step.
#[derive(Clone)]
pub struct Taint<'a>(Rc<TaintData<'a>>);

impl<'a> Deref for Taint<'a> {
    type Target = TaintData<'a>;

    fn deref(&self) -> &TaintData<'a> {
        &self.0
    }
}

impl DerefMut for Taint<'_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        Rc::make_mut(&mut self.0)
    }
}

#[derive(Clone)]
pub struct TaintData<'a> {
    pub origin: Rc<Origin<'a>>,
    pub trace: Rc<Trace<'a>>,
    /// What guards, and the nature of its source, rule out.
    pub checked: Safety,
    /// What sanitizers rule out, until something decodes it.
    pub encoded: Safety,
    /// The classes that it is escaped for, by `specs::Context`.
    pub escaped: [Classes; 4],
    pub marks: Marks,
    /// The text before it in its string, with a hole for each unknown part.
    pub before: Option<Rc<str>>,
    /// The latest guard or sanitizer that it met.
    pub protection: Option<Site<'a>>,
    /// Why some classes are in doubt, and where that arose.
    pub doubt: Option<(Doubt, Site<'a>)>,
}

pub fn hash(of: impl Hash) -> u64 {
    FxBuildHasher.hash_one(of)
}

impl<'a> From<Origin<'a>> for Taint<'a> {
    fn from(origin: Origin<'a>) -> Self {
        Self(Rc::new(TaintData {
            trace: Trace::starting_at(origin.source),
            origin: Rc::new(origin),
            checked: Safety::default(),
            encoded: Safety::default(),
            escaped: Default::default(),
            marks: Marks::default(),
            before: None,
            protection: None,
            doubt: None,
        }))
    }
}

impl<'a> Taint<'a> {
    /// The text before it in its string, with a hole for each unknown part.
    pub fn before(&self) -> &str {
        self.before.as_deref().unwrap_or_default()
    }

    /// Whether it is known to hold none of these characters.
    pub fn lacks(&self, characters: &str) -> bool {
        self.safety().absent.has(Chars::of(characters))
    }

    pub fn is_escaped(&self, class: Class, context: Context) -> bool {
        self.escaped[context as usize].has(class)
    }

    pub fn safety(&self) -> Safety {
        self.checked.with(self.encoded)
    }

    /// Whether it is worth following into other files.
    pub fn is_strong(&self) -> bool {
        // Stored data is everywhere, and matters once it has been spliced into other text.
        let is_spliced = self.origin.container.is_some() && self.before.is_some();
        (is_spliced || matches!(self.origin.kind, SourceKind::Remote | SourceKind::Error))
            && !self.is_doubted()
    }

    /// Whether it can at most make a lead, of any class.
    pub fn is_doubted(&self) -> bool {
        self.checked.doubted | self.encoded.doubted == Classes::ALL
    }

    /// Whether it is one of the keys that the input `whole` itself has.
    pub fn is_key_of(&self, whole: &[Taint<'a>]) -> bool {
        let is_parent =
            |parent: &Rc<Origin<'a>>| whole.iter().any(|own| own.origin.token == parent.token);
        self.origin.step == Derivation::Key && self.origin.parent.as_ref().is_some_and(is_parent)
    }

    /// The piece that `step` takes from it at `site`. `detail` tells apart steps of the same name.
    pub fn derive(&self, step: Derivation, detail: u64, site: Site<'a>) -> Self {
        let origin = &self.origin;
        let parent = if Limit::Derivations.has_room(origin.depth.into()) {
            Some(origin.clone())
        } else {
            origin.parent.clone()
        };
        let token = hash((origin.token, step, detail));
        if let Some(placeholder) = &origin.placeholder {
            placeholder
                .pieces
                .borrow_mut()
                .insert(token, (origin.token, step, detail));
        }
        let mut derived = self.clone();
        let is_one_of_many = matches!(step, Derivation::Element | Derivation::Key);
        derived.origin = Rc::new(Origin {
            siblings: parent
                .as_ref()
                .filter(|_| is_one_of_many)
                .map(|parent| hash((parent.token, step))),
            depth: parent.as_ref().map_or(0, |parent| parent.depth + 1),
            parent,
            token,
            step,
            placeholder: origin.placeholder.clone(),
            ..**origin
        });
        if !matches!(step, Derivation::Through(_) | Derivation::Decoded) {
            derived.marks.whole = false;
            // `request.args` grows into `request.args.get("name")`, which is what a reader looks for.
            if self.trace.note == Note::Source
                && site.contains(self.trace.site)
                && site.span.start == self.trace.site.span.start
            {
                derived.trace = Trace::starting_at(site);
            }
        }
        derived
    }

    pub fn note(&mut self, site: Site<'a>, note: Note) {
        let last = &self.trace;
        let crosses = matches!(note, Note::Passed(_) | Note::Returned(_));
        let is_same_place = site.contains(last.site) || last.site.contains(site);
        if (crosses || !is_same_place) && Limit::TraceSteps.has_room(last.length.into()) {
            self.trace = Rc::new(Trace {
                site,
                note,
                previous: Some(last.clone()),
                length: last.length + 1,
            });
        }
    }

    pub fn make_text(&mut self) {
        if self.marks.structured || self.marks.whole {
            (self.marks.structured, self.marks.whole) = (false, false);
        }
    }

    /// The same input as the start of a text of its own.
    pub fn without_text_before(mut self) -> Self {
        self.before = None;
        self
    }

    pub fn decode(&mut self, site: Site<'a>) {
        *self = self.derive(Derivation::Decoded, 0, site);
        self.encoded = Safety::default();
        self.escaped = Default::default();
        if !self.checked.absent.has(Chars::of("%")) && !self.checked.absent.has(Chars::of("&")) {
            self.checked.absent = Chars::NONE;
        }
    }

    pub fn doubt(&mut self, doubt: Doubt, site: Site<'a>) {
        self.doubt_for(Classes::ALL, doubt, site);
    }

    pub fn doubt_for(&mut self, classes: Classes, doubt: Doubt, site: Site<'a>) {
        if classes - self.checked.doubted != Classes::NONE {
            self.checked.doubted |= classes;
            self.doubt = Some((doubt, site));
        }
    }

    /// Whether `fact` tells anything new of it.
    pub fn learns_from(&self, fact: &Fact<'a>) -> bool {
        let is_meant =
            |origin: &Origin<'a>| origin.token == fact.token || origin.siblings == Some(fact.token);
        let Some(distance) = self.origin.lineage().position(is_meant) else {
            return false;
        };
        // That text has no `..` says nothing of what `%2e%2e` becomes.
        let absent = fact.safety.absent;
        let survives_decoding = absent == Chars::NONE || absent.has(Chars::of("%"));
        let mut since = self.origin.lineage().take(distance);
        (survives_decoding || since.all(|origin| origin.step != Derivation::Decoded))
            && self.checked.with(fact.safety) != self.checked
    }

    pub fn learn(&mut self, facts: &[Fact<'a>]) {
        for fact in facts {
            if self.learns_from(fact) {
                self.checked = self.checked.with(fact.safety);
                self.protection = Some(fact.site);
                if fact.safety.doubted != fact.safety.proved {
                    self.doubt = Some((fact.doubt, fact.site));
                }
            }
        }
    }

    /// Adds what happened to `inside`, which stood for this input in the function that `call` gives it to.
    pub fn continue_with(&mut self, inside: &Self, call: Site<'a>, callee: Symbol) {
        self.checked = self.checked.with(inside.checked);
        self.encoded = self.encoded.with(inside.encoded);
        for (own, more) in self.escaped.iter_mut().zip(inside.escaped) {
            *own |= more;
        }
        let is_at_start = self.before.is_none();
        let (own, more) = (&mut self.marks, inside.marks);
        own.structured &= more.structured;
        own.whole &= more.whole;
        own.normalised = more.normalised || own.normalised && inside.before.is_none();
        own.replaces_base |= more.replaces_base && is_at_start;
        own.host |= more.host;
        if inside.before.is_some() {
            let mut before = [inside.before(), self.before()].concat();
            shorten(&mut before);
            self.before = Some(before.into());
        }
        self.protection = inside.protection.or(self.protection);
        self.doubt = self.doubt.or(inside.doubt);
        if !matches!(self.trace.note, Note::Passed(_)) {
            self.note(call, Note::Passed(callee));
        }
        for (site, note) in inside.trace.steps().into_iter().skip(1) {
            self.note(site, note);
        }
    }

    /// Keeps only what holds of both.
    fn meet(&mut self, other: &Self) {
        let is_alike =
            (self.checked, self.encoded, self.marks) == (other.checked, other.encoded, other.marks);
        if is_alike && self.doubt.is_some() >= other.doubt.is_some() {
            return;
        }
        // The path shown should be the one on which it is dangerous.
        if self.safety().covers(other.safety()) && self.safety() != other.safety() {
            self.trace = other.trace.clone();
        }
        let both = self.safety().meet(other.safety());
        self.checked = self.checked.meet(other.checked);
        self.encoded = both;
        self.marks.structured |= other.marks.structured;
        self.marks.whole |= other.marks.whole;
        self.marks.replaces_base |= other.marks.replaces_base;
        self.marks.normalised &= other.marks.normalised;
        self.marks.host &= other.marks.host;
        self.doubt = self.doubt.or(other.doubt);
    }

    fn rank(&self) -> impl Ord + use<> {
        (
            self.origin.kind,
            self.checked.doubted.count(),
            self.escaped != <[Classes; 4]>::default(),
        )
    }
}

/// Adds `taint` to a value's. Past the limit, the most dangerous ones stay.
pub fn add<'a>(taints: &mut Vec<Taint<'a>>, taint: Taint<'a>) {
    let is_same = |other: &&mut Taint<'a>| {
        other.origin.token == taint.origin.token
            && other.origin.source.unit == taint.origin.source.unit
            && other.before == taint.before
            && other.escaped == taint.escaped
    };
    if taints.iter().any(|own| Rc::ptr_eq(&own.0, &taint.0)) {
        // Most joins are of two paths that both left it alone.
    } else if let Some(same) = taints.iter_mut().find(is_same) {
        same.meet(&taint);
    } else if taints.len() < Limit::WeakTaints.value() {
        taints.push(taint);
    } else if !(taint.is_strong() || taint.marks.open && !taint.is_doubted())
        || is_crowded_placeholder(taints, &taint)
    {
        Limit::WeakTaints.hit();
    } else if Limit::Taints.has_room(taints.len()) {
        taints.push(taint);
    } else if let Some(weakest) = taints
        .iter_mut()
        .max_by_key(|taint| taint.rank())
        .filter(|weakest| weakest.rank() > taint.rank())
    {
        *weakest = taint;
    }
}

/// The pieces that `step` takes from each.
pub fn derive_all<'a>(
    taints: &[Taint<'a>],
    step: Derivation,
    detail: u64,
    site: Site<'a>,
) -> Vec<Taint<'a>> {
    taints
        .iter()
        .map(|taint| taint.derive(step, detail, site).without_text_before())
        .collect()
}

/// A loop or a recursion takes ever more pieces of one argument, and a few of them say enough.
fn is_crowded_placeholder(taints: &[Taint<'_>], new: &Taint<'_>) -> bool {
    let formal = |taint: &Taint<'_>| taint.origin.placeholder.as_ref().map(|own| own.formal);
    let is_as_bad =
        |own: &&Taint<'_>| formal(own) == formal(new) && new.safety().covers(own.safety());
    formal(new).is_some() && !Limit::SummaryPieces.has_room(taints.iter().filter(is_as_bad).count())
}
