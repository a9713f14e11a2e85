//! What the evaluator knows of a value.
//!
//! A value is an immutable, self-contained snapshot, so it can be cached and shared. An object also
//! has an `id`, under which the state keeps its latest version; that is how aliases see a change.

use std::cell::Cell;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use super::doubt::Doubt;
use super::safety::Proof;
use super::taint::{self, Taint};
pub use super::target::{ClassRef, Closure, Target};
use crate::analysis::index::Site;
use crate::analysis::limits::Limit;
use crate::analysis::specs::{PathId, SourceKind};
use crate::syntax::ir::{Literal, Symbol};

/// Stands for an unknown part of a string.
pub const HOLE: &str = "\0";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Unknown,
    Boolean,
    Number,
    Text,
    Regex,
    List,
    Map,
    /// Go's several results.
    Results,
    Object,
    /// A module, class or function of a library, reached by name alone.
    Static,
}

#[derive(Clone, Default)]
pub struct Data<'a> {
    /// Zero when it has no identity.
    pub id: u32,
    pub kind: Kind,
    /// It is one of these. Empty when unknown.
    pub constants: Vec<Literal>,
    /// Known although its constant is not.
    pub truth: Option<bool>,
    /// One text that it may have, with holes; or a regular expression's pattern.
    pub text: Option<Arc<str>>,
    pub types: Vec<PathId>,
    pub targets: Vec<Target<'a>>,
    /// Of the value as a whole: every member that has no cell inherits them.
    pub taints: Vec<Taint<'a>>,
    pub cells: Vec<(Literal, Value<'a>)>,
    /// Whatever was stored under an unknown key.
    pub rest: Option<Value<'a>>,
    /// Set while a list's cells are exactly its items.
    pub length: Option<usize>,
    /// The input in its keys.
    pub key_taints: Vec<Taint<'a>>,
    /// The input that chose it from another object, so that it may be a prototype.
    pub chosen_by: Vec<Taint<'a>>,
    pub flags: Vec<Symbol>,
    pub proof: Option<Rc<Proof<'a>>>,
    /// Where its string constant is written.
    pub written: Option<Site<'a>>,
    pub measure: Measure,
}

#[derive(Clone, Copy, Default)]
pub struct Measure {
    depth: u8,
    size: u32,
    tainted: bool,
}

#[derive(Clone)]
pub struct Value<'a>(Rc<Data<'a>>);

thread_local! {
    /// Most values are this one, so it is shared instead of allocated.
    static UNKNOWN: Value<'static> = Value(Rc::default());
    static PARTS_BUILT: Cell<usize> = const { Cell::new(0) };
}

/// How many cells and pieces of input this thread has put into values since it was last asked. One
/// step can copy thousands, so a budget must count them too.
pub fn take_parts_built() -> usize {
    PARTS_BUILT.take()
}

impl Default for Value<'_> {
    fn default() -> Self {
        UNKNOWN.with(Value::clone)
    }
}

impl<'a> Deref for Value<'a> {
    type Target = Data<'a>;

    fn deref(&self) -> &Data<'a> {
        &self.0
    }
}

impl<'a> From<Data<'a>> for Value<'a> {
    fn from(mut data: Data<'a>) -> Self {
        settle(&mut data);
        Self(Rc::new(data))
    }
}

/// Measures a value that was just made or changed, and brings it within the limits.
fn settle(data: &mut Data<'_>) {
    if data.kind == Kind::Number || data.kind == Kind::Boolean {
        data.taints.clear();
    }
    let mut measure = Measure {
        depth: 0,
        size: 1,
        tainted: !data.taints.is_empty() || !data.key_taints.is_empty(),
    };
    for child in data
        .cells
        .iter_mut()
        .map(|(_, child)| child)
        .chain(&mut data.rest)
    {
        if !Limit::ValueDepth.has_room(child.measure.depth.into())
            || child.measure.size > 1
                && !Limit::ValueSize.allows((measure.size + child.measure.size) as usize)
        {
            *child = child.flattened();
        }
        measure.depth = measure.depth.max(child.measure.depth + 1);
        measure.size += child.measure.size;
        measure.tainted |= child.measure.tainted;
    }
    data.measure = measure;
    PARTS_BUILT.set(PARTS_BUILT.get() + data.cells.len() + data.taints.len());
}

impl<'a> Value<'a> {
    pub fn unknown() -> Self {
        Self::default()
    }

    pub fn of_kind(kind: Kind) -> Self {
        Data {
            kind,
            ..Data::default()
        }
        .into()
    }

    pub fn constant(literal: Literal) -> Self {
        Self::one_of(vec![literal])
    }

    pub fn boolean(truth: bool) -> Self {
        Self::constant(Literal::Bool(truth))
    }

    pub fn number(number: i64) -> Self {
        Self::constant(Literal::Int(number))
    }

    pub fn string(text: &str) -> Self {
        Self::constant(Literal::Str(text.into()))
    }

    pub fn one_of(constants: Vec<Literal>) -> Self {
        let (kind, text) = match constants.first() {
            Some(Literal::Str(text)) => (Kind::Text, Some(text.clone())),
            Some(Literal::Int(_)) => (Kind::Number, None),
            Some(Literal::Bool(_)) => (Kind::Boolean, None),
            Some(Literal::Null) | None => (Kind::Unknown, None),
        };
        Data {
            kind,
            text,
            constants,
            ..Data::default()
        }
        .into()
    }

    pub fn target(target: Target<'a>) -> Self {
        Data {
            targets: vec![target],
            truth: Some(true),
            ..Data::default()
        }
        .into()
    }

    pub fn tainted(taints: Vec<Taint<'a>>) -> Self {
        Data {
            taints,
            ..Data::default()
        }
        .into()
    }

    /// A boolean that shows `proof`.
    pub fn test(proof: Proof<'a>) -> Self {
        Data {
            kind: Kind::Boolean,
            proof: (!proof.is_empty()).then(|| Rc::new(proof)),
            ..Data::default()
        }
        .into()
    }

    pub fn list(items: impl IntoIterator<Item = Value<'a>>) -> Self {
        let mut data = Data {
            kind: Kind::List,
            length: Some(0),
            ..Data::default()
        };
        items.into_iter().for_each(|item| data.push(item));
        data.into()
    }

    /// A list of any number of these.
    pub fn list_of(element: Value<'a>) -> Self {
        Data {
            kind: Kind::List,
            rest: Some(element),
            ..Data::default()
        }
        .into()
    }

    pub fn edit(mut self, change: impl FnOnce(&mut Data<'a>)) -> Self {
        let data = Rc::make_mut(&mut self.0);
        change(data);
        settle(data);
        self
    }

    pub fn with(&self, change: impl FnOnce(&mut Data<'a>)) -> Self {
        self.clone().edit(change)
    }

    pub fn is(&self, other: &Self) -> bool {
        Rc::ptr_eq(&self.0, &other.0)
    }

    /// Whether there is input anywhere in it.
    pub fn is_tainted(&self) -> bool {
        self.measure.tainted
    }

    /// Whether any of that comes straight from a client.
    pub fn has_request_input(&self) -> bool {
        self.is_tainted()
            && self.any(&|value| {
                value
                    .taints
                    .iter()
                    .chain(&value.key_taints)
                    .any(|taint| taint.origin.kind == SourceKind::Remote)
            })
    }

    /// Whether it is an object, or one of a project's class that was joined with something unknown.
    pub fn is_object(&self) -> bool {
        self.kind == Kind::Object
            || self.kind == Kind::Unknown
                && matches!(self.targets.first(), Some(Target::Instance(_)))
    }

    /// All the input in it.
    pub fn deep_taints(&self) -> Vec<Taint<'a>> {
        let mut taints = Vec::new();
        self.gather(&mut taints);
        taints
    }

    pub fn gather(&self, taints: &mut Vec<Taint<'a>>) {
        if self.is_tainted() {
            self.taints
                .iter()
                .chain(&self.key_taints)
                .for_each(|taint| taint::add(taints, taint.clone()));
            self.children().for_each(|child| child.gather(taints));
        }
    }

    /// Whether `test` holds of it or of anything in it.
    pub fn any(&self, test: &impl Fn(&Value<'a>) -> bool) -> bool {
        test(self) || self.children().any(|child| child.any(test))
    }

    /// A copy with `change` applied to all the input in it.
    pub fn map_taints(&self, change: &impl Fn(&mut Taint<'a>)) -> Self {
        if !self.is_tainted() {
            return self.clone();
        }
        self.with(|data| {
            data.taints
                .iter_mut()
                .chain(&mut data.key_taints)
                .for_each(change);
            data.children_mut()
                .for_each(|child| *child = child.map_taints(change));
        })
    }

    pub(super) fn flattened(&self) -> Self {
        let (types, targets) = (self.types.clone(), self.targets.clone());
        let mut taints = self.deep_taints();
        // Every field of an object would now seem to hold the input that one of them did.
        if self.is_object() && self.taints.iter().all(|taint| taint.is_doubted()) {
            for taint in &mut taints {
                taint.doubt(Doubt::MergedFields, taint.trace.site);
            }
        }
        Data {
            kind: self.kind,
            types,
            targets,
            taints,
            ..Data::default()
        }
        .into()
    }

    /// The same, without claiming to know which constant it is.
    pub fn widened(&self) -> Self {
        if self.constants.is_empty() && self.truth.is_none() && self.proof.is_none() {
            return self.clone();
        }
        self.with(Data::widen)
    }
}

impl<'a> Data<'a> {
    pub fn single(&self) -> Option<&Literal> {
        self.constants.first().filter(|_| self.constants.len() == 1)
    }

    pub fn as_str(&self) -> Option<&str> {
        match self.single()? {
            Literal::Str(text) => Some(text),
            _ => None,
        }
    }

    pub fn as_int(&self) -> Option<i64> {
        match self.single()? {
            Literal::Int(number) => Some(*number),
            _ => None,
        }
    }

    pub fn is_null(&self) -> bool {
        self.single() == Some(&Literal::Null)
    }

    /// Whether it is true in a condition, if that is known.
    pub fn truth(&self) -> Option<bool> {
        let mut truths = self.constants.iter().map(is_true);
        let first = truths.next();
        self.truth
            .or(first.filter(|&first| truths.all(|truth| truth == first)))
    }

    pub fn widen(&mut self) {
        self.constants.clear();
        self.truth = None;
        self.proof = None;
        self.written = None;
    }

    pub fn closures(&self) -> impl Iterator<Item = &Closure<'a>> {
        self.targets.iter().filter_map(|target| match target {
            Target::Function(closure) => Some(closure),
            _ => None,
        })
    }

    /// Whether it is of a type that a library declares.
    pub fn has_library_type(&self) -> bool {
        self.types.iter().any(|id| !id.is_built_in())
    }

    pub fn children(&self) -> impl Iterator<Item = &Value<'a>> {
        self.cells.iter().map(|(_, child)| child).chain(&self.rest)
    }

    pub fn children_mut(&mut self) -> impl Iterator<Item = &mut Value<'a>> {
        self.cells
            .iter_mut()
            .map(|(_, child)| child)
            .chain(&mut self.rest)
    }

    pub fn cell(&self, key: &Literal) -> Option<&Value<'a>> {
        self.cells
            .iter()
            .find(|(own, _)| own == key)
            .map(|(_, value)| value)
    }

    pub fn field(&self, name: &str) -> Option<&Value<'a>> {
        self.cells
            .iter()
            .find(|(key, _)| matches!(key, Literal::Str(key) if **key == *name))
            .map(|(_, value)| value)
    }

    pub fn set(&mut self, key: Literal, value: Value<'a>) {
        if let Some((_, cell)) = self.cells.iter_mut().find(|(own, _)| *own == key) {
            *cell = value;
        } else if Limit::Cells.has_room(self.cells.len()) {
            self.length = self
                .length
                .filter(|&length| key == Literal::Int(length as i64))
                .map(|length| length + 1);
            self.cells.push((key, value));
        } else {
            self.add_to_rest(value);
        }
    }

    /// `self[key] = value`.
    pub fn put(&mut self, key: &Value<'a>, value: Value<'a>) {
        let truth = self.truth.filter(|_| self.kind == Kind::Object);
        self.widen();
        self.truth = truth;
        match key.single() {
            Some(key) => self.set(key.clone(), value),
            None => self.add_to_rest(value),
        }
        key.taints
            .iter()
            .for_each(|taint| taint::add(&mut self.key_taints, taint.clone()));
    }

    pub fn add_to_rest(&mut self, value: Value<'a>) {
        self.length = None;
        // What is stored under an unknown key may not be what a later read finds.
        self.rest = Some(
            self.rest
                .as_ref()
                .map_or_else(|| value.widened(), |rest| rest.join(&value)),
        );
    }

    pub fn push(&mut self, item: Value<'a>) {
        match self.length {
            Some(length) => self.set(Literal::Int(length as i64), item),
            None => self.add_to_rest(item),
        }
    }

    /// Its items, when they are all known.
    pub fn items(&self) -> Option<Vec<Value<'a>>> {
        (0..self.length? as i64)
            .map(|position| self.cell(&Literal::Int(position)).cloned())
            .collect()
    }

    pub fn add_taints(&mut self, taints: impl IntoIterator<Item = Taint<'a>>) {
        taints
            .into_iter()
            .for_each(|taint| taint::add(&mut self.taints, taint));
        if !self.taints.is_empty() {
            self.constants.clear();
        }
    }

    pub fn add_types(&mut self, types: &[PathId]) {
        Limit::Types.extend(&mut self.types, types);
    }
}

pub fn is_true(literal: &Literal) -> bool {
    match literal {
        Literal::Null => false,
        Literal::Bool(truth) => *truth,
        Literal::Int(number) => *number != 0,
        Literal::Str(text) => !text.is_empty(),
    }
}
