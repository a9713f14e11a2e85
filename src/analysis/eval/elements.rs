//! Reading the elements and keys of lists, maps and input.

use super::Evaluator;
use crate::analysis::domain::call::Argument;
use crate::analysis::domain::origin::Derivation;
use crate::analysis::domain::strings::{self, character_flag};
use crate::analysis::domain::taint::{Taint, derive_all, hash};
use crate::analysis::domain::value::{Data, Kind, Target, Value};
use crate::analysis::index::Site;
use crate::analysis::limits::Limit;
use crate::analysis::rules::guards;
use crate::analysis::specs::{Segment, SourceKind};
use crate::syntax::ir::{Literal, Symbol, symbol};

impl<'a> Evaluator<'a> {
    pub(super) fn index(
        &mut self,
        object: &Value<'a>,
        key: &Value<'a>,
        site: Site<'a>,
    ) -> Value<'a> {
        let object = self.state.latest(object);
        if object.kind == Kind::Text && key.kind != Kind::Text {
            return crate::analysis::domain::strings::char_at(&object, key, site);
        }
        if !object.targets.is_empty() {
            let args = [Argument::of(key.clone(), None)];
            let found = self.call_special(|methods| methods.element, &object, &args, site);
            if let Some(found) = found.or_else(|| self.methods_starting_like(&object, key)) {
                return found;
            }
        }
        let Some(literal) = key.single() else {
            return self.under_unknown_key(&object, key, site);
        };
        let literal = match (literal, object.length) {
            (&Literal::Int(position), Some(length)) if position < 0 => {
                Literal::Int(position + length as i64)
            }
            _ => literal.clone(),
        };
        if let Some(cell) = object.cell(&literal) {
            let cell = self.with_rest(&object, cell);
            return self.bound(cell, &object, &[]);
        }
        let name = match &literal {
            Literal::Str(name) => Symbol::new(name),
            Literal::Int(position) => Symbol::new(&position.to_string()),
            _ => Symbol::default(),
        };
        // Destructuring takes an object's parts in the order of its constructor's parameters.
        if let (Some(Target::Instance(class)), &Literal::Int(position)) =
            (object.targets.first(), &literal)
            && object.kind == Kind::Object
            && self.at.unit.traits().properties
            && let Some(part) = class.component(position)
        {
            return self.member(&object, part, site);
        }
        let is_field = match object.targets.first() {
            Some(Target::Instance(class)) => {
                class.class().fields.iter().any(|field| field.name == name)
            }
            _ => false,
        };
        if is_field || self.at.unit.traits().members_are_keys && !object.targets.is_empty() {
            return self.member(&object, name, site);
        }
        let mut types = self.library().step(&object.types, Segment::Element);
        let named = if object.has_library_type() {
            self.library().member(&object.types, name)
        } else {
            Vec::new()
        };
        types.extend(named);
        let is_shifted =
            object.length.is_none() && matches!(literal, Literal::Int(position) if position < 0);
        let stored = if is_shifted {
            Value::join_all(object.children().cloned())
        } else {
            object.rest.clone()
        };
        let mut data = stored.map_or_else(Data::default, |stored| {
            (*self.state.latest(&stored)).clone()
        });
        data.add_taints(derive_all(
            &object.taints,
            Derivation::Member(name),
            0,
            site,
        ));
        let value = self.typed(data, &types, site);
        // `$_SERVER[]` is one source for many keys.
        let is_fresh = object.taints.is_empty() && object.rest.is_none() && value.is_tainted();
        if is_fresh {
            value.with(|data| {
                data.taints = derive_all(&value.taints, Derivation::Member(name), 0, site)
            })
        } else {
            value
        }
    }

    pub(super) fn under_unknown_key(
        &mut self,
        object: &Value<'a>,
        key: &Value<'a>,
        site: Site<'a>,
    ) -> Value<'a> {
        // The same expression is taken to be the same key, so a check of `a[k]` holds for `a[k]`.
        let value = self.any_element(object, hash(site.code()), site);
        let is_from_client = |taint: &Taint<'a>| taint.origin.kind == SourceKind::Remote;
        if key.taints.is_empty()
            || object.kind == Kind::List
            || object.taints.iter().any(is_from_client)
        {
            return value;
        }
        let chosen_by = self.choosing(object, key);
        // A key that the program's own table has is one that the program chose.
        let is_table = object.kind == Kind::Map && !object.is_tainted();
        value.edit(|data| {
            data.chosen_by = chosen_by;
            data.proof = is_table.then(|| {
                match object.cells.is_empty() {
                    true => guards::found_in_open_table(key, site),
                    false => guards::found_in_table(key, site),
                }
                .into()
            });
        })
    }

    /// The input in `key` that can lead `object[key]` to something that the object only inherits.
    fn choosing(&mut self, object: &Value<'a>, key: &Value<'a>) -> Vec<Taint<'a>> {
        if !self.at.unit.traits().prototypes || object.flags.contains(&symbol!("no-prototype")) {
            return Vec::new();
        }
        let mut taints = self.state.resolved(key).taints.clone();
        // An object's own keys lead to its own values.
        if let [_] = object.taints[..] {
            taints.retain(|taint| !taint.is_key_of(&object.taints));
        }
        self.run.choices += u32::from(!taints.is_empty());
        taints
    }

    pub(super) fn element(&mut self, of: &Value<'a>, site: Site<'a>) -> Value<'a> {
        self.any_element(&self.state.latest(of), hash(site.span), site)
    }

    pub(super) fn any_element(&mut self, of: &Value<'a>, detail: u64, site: Site<'a>) -> Value<'a> {
        self.budget.spend(of.cells.len());
        if let Some(text) = of
            .as_str()
            .filter(|text| (1..=Limit::Cells.value()).contains(&text.len()))
        {
            let characters = text.chars().map(|c| Literal::Str(c.to_string().into()));
            return Value::one_of(characters.collect());
        }
        let stored = Value::join_all(of.children().map(|child| self.state.latest(child)));
        let is_exact = of.length.is_some_and(|length| length > 0);
        let mut data = stored.map_or_else(Data::default, |stored| {
            (*if is_exact { stored } else { stored.widened() }).clone()
        });
        data.add_taints(derive_all(&of.taints, Derivation::Element, detail, site));
        if of.kind == Kind::Text || strings::is_characters(of) {
            data.kind = Kind::Text;
            data.flags.push(character_flag());
        }
        let types = self.library().step(&of.types, Segment::Element);
        self.typed(data, &types, site)
    }

    pub(super) fn key(&mut self, of: &Value<'a>, site: Site<'a>) -> Value<'a> {
        let of = self.state.latest(of);
        if of.kind == Kind::List || of.kind == Kind::Text {
            return Value::of_kind(Kind::Number);
        }
        let mut taints = derive_all(&of.taints, Derivation::Key, hash(site.span), site);
        taints.extend(of.key_taints.iter().cloned());
        taints.iter_mut().for_each(Taint::make_text);
        Value::tainted(taints)
    }
}
