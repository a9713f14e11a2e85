//! What is known of a value that is one of two.

use super::taint::{self, Taint};
use super::value::{Data, Kind, Value};
use crate::analysis::limits::Limit;

impl<'a> Value<'a> {
    pub fn join(&self, other: &Self) -> Self {
        if self.is(other) {
            return self.clone();
        }
        // Null says nothing of the kind of value that it stands in for.
        let (first, second) = if self.is_null() {
            (other, self)
        } else {
            (self, other)
        };
        first.with(|data| data.join(second))
    }

    pub fn join_all(values: impl IntoIterator<Item = Self>) -> Option<Self> {
        values
            .into_iter()
            .reduce(|joined, value| joined.join(&value))
    }

    /// Whether running code again with `other` in its place could show nothing new.
    pub fn covers(&self, other: &Self) -> bool {
        let has = |taint: &Taint<'a>| {
            self.taints.iter().any(|own| {
                own.origin.source == taint.origin.source && taint.safety().covers(own.safety())
            })
        };
        self.is(other)
            || (self.constants.is_empty()
                || !other.constants.is_empty()
                    && other
                        .constants
                        .iter()
                        .all(|constant| self.constants.contains(constant)))
                && (self.length.is_none() || self.length == other.length || other.is_null())
                && self.chosen_by.len() >= other.chosen_by.len().min(1)
                && other.taints.iter().all(has)
                && other.cells.iter().all(|(key, value)| {
                    self.cell(key)
                        .map_or(!value.is_tainted(), |own| own.covers(value))
                })
                && other.rest.iter().all(|rest| {
                    self.rest
                        .as_ref()
                        .map_or(!rest.is_tainted(), |own| own.covers(rest))
                })
    }
}

impl<'a> Data<'a> {
    fn join(&mut self, other: &Value<'a>) {
        self.truth = self.truth().filter(|&truth| other.truth() == Some(truth));
        let constants_known = !self.constants.is_empty() && !other.constants.is_empty();
        let new = other
            .constants
            .iter()
            .filter(|new| !self.constants.contains(new));
        self.constants.extend(new.cloned().collect::<Vec<_>>());
        if !constants_known || !Limit::Constants.allows(self.constants.len()) {
            self.constants.clear();
        }
        self.proof = None;
        self.written = self.written.filter(|_| !self.constants.is_empty());
        if other.is_null() {
            return;
        }
        if self.id != other.id {
            self.id = 0;
        }
        if self.kind != other.kind {
            let is_collection = |kind| matches!(kind, Kind::List | Kind::Map | Kind::Results);
            self.kind = match (self.kind, other.kind) {
                (Kind::Unknown, kind) if is_collection(kind) && self.taints.is_empty() => kind,
                (kind, Kind::Unknown) if is_collection(kind) && other.taints.is_empty() => kind,
                _ => Kind::Unknown,
            };
        }
        // Rules read the text to place the input in it, so a constant must not stand for input.
        let rank = |data: &Self| {
            (
                !data.taints.is_empty(),
                data.text.as_ref().map(|text| text.len()),
            )
        };
        if rank(other) > rank(self) {
            self.text = other.text.clone();
        }
        self.add_types(&other.types);
        Limit::Targets.extend(&mut self.targets, &other.targets);
        Limit::Flags.extend(&mut self.flags, &other.flags);
        self.add_taints(other.taints.iter().cloned());
        other
            .key_taints
            .iter()
            .for_each(|taint| taint::add(&mut self.key_taints, taint.clone()));
        other
            .chosen_by
            .iter()
            .for_each(|taint| taint::add(&mut self.chosen_by, taint.clone()));

        if self.cells.is_empty() && other.children().next().is_none() {
            self.length = self.length.filter(|_| self.length == other.length);
            return;
        }
        // A cell that only one side has may be anything on the other, input included.
        let (own_taints, other_taints) = (self.taints.clone(), &other.taints);
        let or_missing = |value: &Value<'a>, taints: &[Taint<'a>]| match taints {
            [] => value.widened(),
            _ => value.join(&Value::tainted(taints.to_vec())),
        };
        // Two versions of one object mostly have their cells in the same order, and need no search.
        let pairs = self.cells.iter().zip(&other.cells);
        let aligned = pairs.take_while(|((own, _), (key, _))| own == key).count();
        for ((_, value), (_, others)) in self.cells.iter_mut().zip(&other.cells[..aligned]) {
            *value = value.join(others);
        }
        for (key, value) in &mut self.cells[aligned..] {
            *value = other.cell(key).map_or_else(
                || or_missing(value, other_taints),
                |others| value.join(others),
            );
        }
        let length = self.length.filter(|_| self.length == other.length);
        for (key, value) in &other.cells[aligned..] {
            if self.cell(key).is_none() {
                self.set(key.clone(), or_missing(value, &own_taints));
            }
        }
        other
            .rest
            .iter()
            .for_each(|rest| self.add_to_rest(rest.clone()));
        self.length = length;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;
    use crate::analysis::Options;
    use crate::analysis::domain::origin::Origin;
    use crate::analysis::domain::safety::{Chars, Safety};
    use crate::analysis::index::{Project, Site, Unit, Version};
    use crate::analysis::specs::SourceKind;
    use crate::change::{Change, Filter, Snapshot};
    use crate::syntax::ir::{Literal, Span, Symbol};

    /// A recipe for a value, since a value borrows the file that its input comes from.
    #[derive(Clone, Debug)]
    enum Shape {
        Unknown,
        Null,
        Number(i64),
        Text(String),
        /// From one of a few sources, without some characters.
        Input(u32, String),
        List(Vec<Shape>),
        Map(Vec<(String, Shape)>),
    }

    fn shapes() -> impl Strategy<Value = Shape> {
        let leaf = prop_oneof![
            Just(Shape::Unknown),
            Just(Shape::Null),
            (0..3_i64).prop_map(Shape::Number),
            "[ab]{0,2}".prop_map(Shape::Text),
            (0..3_u32, "[/<;]{0,2}").prop_map(|(source, absent)| Shape::Input(source, absent)),
        ];
        leaf.prop_recursive(3, 16, 3, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..3).prop_map(Shape::List),
                prop::collection::vec(("[ab]", inner), 0..3).prop_map(Shape::Map),
            ]
        })
    }

    fn value<'a>(shape: &Shape, unit: &'a Unit) -> Value<'a> {
        match shape {
            Shape::Unknown => Value::unknown(),
            Shape::Null => Value::constant(Literal::Null),
            Shape::Number(number) => Value::number(*number),
            Shape::Text(text) => Value::string(text),
            Shape::Input(source, absent) => {
                let site = Site {
                    unit,
                    span: Span::empty(*source),
                };
                let origin = Origin::new(
                    SourceKind::Remote,
                    Symbol::default(),
                    (*source).into(),
                    site,
                    None,
                );
                let mut taint = Taint::from(origin);
                taint.checked = Safety::lacking(Chars::of(absent));
                Value::tainted(vec![taint])
            }
            Shape::List(items) => Value::list(items.iter().map(|item| value(item, unit))),
            Shape::Map(entries) => Value::of_kind(Kind::Map).edit(|data| {
                for (key, entry) in entries {
                    data.put(&Value::string(key), value(entry, unit));
                }
            }),
        }
    }

    #[test]
    fn a_join_covers_both_operands_and_a_value_joined_with_itself_stays() {
        let head = Snapshot::empty().with_files([("a.py".to_owned(), Some(b"pass".to_vec()))]);
        let change = Change::between(&Snapshot::empty(), &head, &Filter::default()).unwrap();
        let options = Options::default();
        let project = Project::new(&change, &options);
        let unit = project.side(Version::Head).unit("a.py").unwrap();
        let config = Config {
            cases: 2000,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        };
        proptest!(config, |(left in shapes(), right in shapes())| {
            let (one, other) = (value(&left, unit), value(&right, unit));
            let joined = one.join(&other);
            prop_assert!(joined.covers(&one) && joined.covers(&other));
            prop_assert!(one.covers(&one.join(&value(&left, unit))));
        });
    }
}
