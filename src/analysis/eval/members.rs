//! Reading fields, keys and elements, and giving values their library types.

use super::Evaluator;
use super::parameters::is_validated_type;
use super::storage::column_asked_for;
use crate::analysis::domain::call::{Argument, Call};
use crate::analysis::domain::doubt::Doubt;
use crate::analysis::domain::origin::{Derivation, Origin};
use crate::analysis::domain::safety::Safety;
use crate::analysis::domain::stores::Container;
use crate::analysis::domain::taint::{Taint, derive_all, hash};
use crate::analysis::domain::value::{Closure, Data, Kind, Target, Value};
use crate::analysis::index::Site;
use crate::analysis::rules::guards;
use crate::analysis::specs::{Classes, Op, PathId, Row, Segment, Source, SourceKind, Storage};
use crate::syntax::ir::{ExprId, FunctionKind, Symbol, dotted};

/// The kind that each built-in type stands for.
const KINDS: [(PathId, Kind); 6] = [
    (PathId::NUMBER, Kind::Number),
    (PathId::BOOLEAN, Kind::Boolean),
    (PathId::STRING, Kind::Text),
    (PathId::REGEX, Kind::Regex),
    (PathId::LIST, Kind::List),
    (PathId::MAP, Kind::Map),
];

pub(super) fn kind_of(types: &[PathId]) -> Option<Kind> {
    KINDS
        .iter()
        .find(|(id, _)| types.contains(id))
        .map(|&(_, kind)| kind)
}

impl<'a> Evaluator<'a> {
    /// The value's library types, with the built-in one that its kind implies.
    pub(super) fn types_of(&self, value: &Value<'a>) -> Vec<PathId> {
        let built_in = KINDS
            .iter()
            .find(|(_, kind)| *kind == value.kind)
            .map(|&(id, _)| id);
        // An object has functions too when a method shares its field's name.
        let is_function = value.kind != Kind::Object && value.closures().next().is_some();
        let built_in = built_in
            .or(is_function.then_some(PathId::FUNCTION))
            .filter(|id| !value.types.contains(id));
        let mut types = value.types.clone();
        types.extend(
            built_in
                .map(|id| self.library().with_supertypes(id))
                .unwrap_or_default(),
        );
        types
    }

    /// The value with these library types too, and the input that the specs say it is.
    pub(super) fn typed(
        &mut self,
        mut data: Data<'a>,
        types: &[PathId],
        site: Site<'a>,
    ) -> Value<'a> {
        data.add_types(types);
        match kind_of(types) {
            Some(kind @ (Kind::Number | Kind::Boolean)) if data.kind != Kind::Static => {
                data.kind = kind
            }
            Some(kind) if matches!(data.kind, Kind::Unknown | Kind::Object) => data.kind = kind,
            _ => {}
        }
        self.add_sources(&mut data, types, None, site);
        if data.kind == Kind::Text {
            data.taints.iter_mut().for_each(Taint::make_text);
        }
        data.into()
    }

    /// A global that is itself input, such as `$_GET`, read at `site`.
    pub(super) fn with_sources(&mut self, value: Value<'a>, site: Site<'a>) -> Value<'a> {
        let is_imported = |taint: &Taint<'a>| taint.origin.source.span == Default::default();
        let is_source = |(_, row): (PathId, Row)| matches!(row, Row::Source(_));
        if !value.taints.iter().all(is_imported)
            || !self.library().rows(&value.types).any(is_source)
        {
            return value;
        }
        let types = value.types.clone();
        value.edit(|data| {
            data.taints.clear();
            self.add_sources(data, &types, None, site);
        })
    }

    /// Rows with conditions apply only with a `call` to test them on.
    pub(super) fn add_sources(
        &mut self,
        data: &mut Data<'a>,
        types: &[PathId],
        call: Option<&Call<'a>>,
        site: Site<'a>,
    ) {
        for (id, row) in self.library().rows(types) {
            let Row::Source(source) = row else { continue };
            let applies = match call {
                Some(call) => self.applies(&source.when, &source.unless, call),
                None => self.applies(
                    &source.when,
                    &source.unless,
                    &Call::new(site, Symbol::default()),
                ),
            };
            if applies && source.to.is_none() {
                let taint = self.source(source, id, call, site);
                let key = call.and_then(|call| match source.from {
                    Some(Storage::Records) => None,
                    Some(Storage::Statement) => column_asked_for(call),
                    _ => call.key(),
                });
                // A source inside another, such as an upload's name, is still that piece of input.
                let mut taint = match (key, call.map(|call| call.args.is_empty())) {
                    (Some(key), _) => taint.derive(Derivation::Member(key), 0, site),
                    (None, Some(false)) => taint.derive(Derivation::Element, hash(site.span), site),
                    _ => taint,
                };
                data.taints
                    .retain(|inherited| inherited.origin.kind != taint.origin.kind);
                taint.marks.whole =
                    source.structured && call.is_none_or(|call| call.key().is_none());
                data.add_taints([taint]);
                break;
            }
        }
    }

    pub(super) fn source(
        &mut self,
        source: &'static Source,
        id: PathId,
        call: Option<&Call<'a>>,
        site: Site<'a>,
    ) -> Taint<'a> {
        self.run.has_met_input |= source.kind == SourceKind::Remote;
        let container = source
            .from
            .and_then(|storage| self.container(storage, call, site));
        let name = self.library().last_name(id);
        let origin = Origin::new(
            source.kind,
            name,
            hash((id, container)),
            site,
            self.at.function,
        );
        let mut taint = Taint::from(Origin {
            container,
            row: Some(source),
            ..origin
        });
        taint.checked = match source.kind {
            SourceKind::Error => guards::of_error(),
            _ => Safety::proving(
                Classes::ALL - (source.only.unwrap_or(Classes::ALL) - source.except),
            ),
        };
        (taint.marks.structured, taint.marks.whole) = (source.structured, source.structured);
        taint
    }

    /// What the member yields, if it is a getter.
    pub(super) fn run_getter(
        &mut self,
        member: &Value<'a>,
        name: Symbol,
        site: Site<'a>,
    ) -> Option<Value<'a>> {
        let is_getter = |closure: &&Closure<'a>| closure.function().kind == FunctionKind::Getter;
        let getter = member.closures().find(is_getter)?;
        Some(self.call_function(getter, &Call::new(site, name), true))
    }

    /// `object.name` as a value, which runs a getter or a row that describes one.
    pub(super) fn read_field(
        &mut self,
        object: &Value<'a>,
        expr: Option<ExprId>,
        name: Symbol,
        site: Site<'a>,
    ) -> Value<'a> {
        let member = self.member(object, name, site);
        if let Some(value) =
            self.run_bean_getter(Argument::of(object.clone(), expr), &member, name, site)
        {
            return value;
        }
        if let Some(value) = self.run_getter(&member, name, site) {
            return value;
        }
        let is_missing = !member.is_tainted()
            && member.targets.is_empty()
            && member.types.is_empty()
            && object.field(&name).is_none();
        if is_missing && object.is_tainted() {
            let args = [Argument::of(Value::string(&name), None)];
            if let Some(found) = self.call_special(|methods| methods.member, object, &args, site) {
                return found;
            }
        }
        let may_be_extension = self.at.unit.traits().extension_methods
            && member.targets.is_empty()
            && member.types.is_empty()
            && matches!(member.kind, Kind::Unknown)
            && object.field(&name).is_none()
            && (object.kind == Kind::Text || object.has_library_type());
        if may_be_extension
            && let Some(value) =
                self.read_extension(Argument::of(object.clone(), expr), Call::new(site, name))
        {
            return value;
        }
        let has_properties = self.at.unit.traits().properties;
        let describes_getter = |(_, row): (PathId, Row)| match row {
            Row::Operation(row) => {
                matches!(
                    row.op,
                    Op::Length | Op::Parent | Op::Same | Op::IsEmpty | Op::Text
                ) || has_properties && matches!(row.op, Op::Keys | Op::Values | Op::Entries)
            }
            Row::Sanitizer(_) | Row::Propagator(_) => true,
            _ => false,
        };
        // A record shares its type with the query that found it, but its fields are its own.
        let is_record = |taint: &Taint<'a>| {
            matches!(taint.origin.container, Some(Container::Records(_)))
                && taint.origin.place().is_none()
        };
        let is_plain = object.kind == Kind::Static && !object.is_tainted()
            || object.field(&name).is_some()
            || object.taints.iter().any(is_record);
        if is_plain {
            return member;
        }
        // The rows of the field's own type describe its constructor.
        let holder = if member.types.is_empty() && name.eq_ignore_ascii_case("length") {
            vec![PathId::STRING]
        } else {
            self.types_of(object)
        };
        let types = self.library().own_step(&holder, Segment::Member(name));
        if !self.library().rows(&types).any(describes_getter) {
            return member;
        }
        let mut call = Call {
            receiver: Some(Argument::of(object.clone(), expr)),
            is_read: true,
            ..Call::new(site, name)
        };
        let result = self.call_library(&types, &mut call);
        self.typed((*result).clone(), &member.types, site)
    }

    pub(super) fn member(&mut self, object: &Value<'a>, name: Symbol, site: Site<'a>) -> Value<'a> {
        let object = self.state.latest(object);
        let is_it = |(class, field, _): &&(_, Symbol, _)| match object.targets.first() {
            Some(Target::Class(own) | Target::Instance(own)) => *field == name && own == class,
            _ => false,
        };
        if let Some((.., kept)) = self.run.statics.iter().find(is_it) {
            return kept.clone();
        }
        let is_keyed = self.at.unit.traits().members_are_keys
            || !matches!(object.kind, Kind::Map | Kind::List);
        let mut types = if object.kind == Kind::Map && is_keyed && object.field(&name).is_some() {
            Vec::new()
        } else {
            self.library().member(&self.types_of(&object), name)
        };
        let is_any_key = types.is_empty() && self.at.unit.traits().members_are_keys;
        if is_any_key {
            types = self.library().step(&object.types, Segment::Element);
        }
        if let Some(cell) = object.field(&name).filter(|_| is_keyed) {
            let cell = self.with_rest(&object, cell);
            return self.bound(cell, &object, &types);
        }
        // A row that names the project's own function stands for its body.
        let is_described =
            self.library().rows(&types).next().is_some() && object.kind == Kind::Static;
        let mut declared = Vec::new();
        for target in object.targets.iter().filter(|_| !is_described) {
            declared.extend(match *target {
                Target::Class(class) => self
                    .class_method(class, name)
                    .or_else(|| self.class_member(class, name)),
                Target::Instance(class) => self.class_member(class, name),
                Target::Module(unit) => self.module_member(unit, name),
                Target::Namespace(from, module)
                    if types.is_empty() || !self.side.project.options.extra_specs.is_empty() =>
                {
                    self.namespace_member(from, module, name)
                }
                _ => None,
            });
        }
        let mut taints = derive_all(&object.taints, Derivation::Member(name), 0, site);
        if !taints.is_empty()
            && matches!(object.targets.first(), Some(Target::Instance(class)) if class.validates(name))
        {
            taints
                .iter_mut()
                .for_each(|taint| taint.doubt(Doubt::FrameworkValidates, site));
        }
        if let Some(declared) = Value::join_all(declared) {
            let declared = self.with_sources(self.state.latest(&declared), site);
            let declared = if taints.is_empty() {
                declared
            } else {
                self.filled(declared, taints)
            };
            return self.bound(declared, &object, &types);
        }
        if let Some(&Target::Namespace(from, module)) = object
            .targets
            .first()
            .filter(|_| types.is_empty() && taints.is_empty())
        {
            return match from.traits().explicit_exports {
                true if &*name == "default" => object,
                true => Value::of_kind(Kind::Static),
                false => self.namespace(from, dotted(module, name)),
            };
        }
        let mut data = match object
            .rest
            .as_ref()
            .filter(|_| is_keyed && types.is_empty() && object.kind != Kind::List)
        {
            Some(rest) => (**rest).clone(),
            None => Data::default(),
        };
        if object.kind == Kind::Static && taints.is_empty() {
            data.kind = Kind::Static;
            if let Some(&Target::Namespace(from, module)) = object
                .targets
                .first()
                .filter(|_| !self.at.unit.traits().explicit_exports)
            {
                data.targets
                    .push(Target::Namespace(from, dotted(module, name)));
            }
        }
        data.flags.clone_from(&object.flags);
        data.add_taints(taints);
        let value = self.typed(data, &types, site);
        // `request[]` is one source for every key that middleware may add.
        match value.taints.as_slice() {
            [kept]
                if is_any_key
                    && kept.origin.container.is_some()
                    && kept.origin.parent.is_none() =>
            {
                let taint = kept.derive(Derivation::Member(name), 0, site);
                value.edit(|data| data.taints = vec![taint])
            }
            _ => value,
        }
    }

    /// The method that has the name of one of the object's fields, as a getter may.
    pub(super) fn method_beside_field(
        &mut self,
        object: &Value<'a>,
        name: Symbol,
    ) -> Option<Value<'a>> {
        let object = self.state.latest(object);
        let &Target::Instance(class) = object.targets.first()? else {
            return None;
        };
        object.field(&name)?;
        let methods = self.class_member(class, name)?;
        let targets: Vec<_> = methods.closures().cloned().map(Target::Function).collect();
        (!targets.is_empty()).then(|| {
            self.bound(
                Data {
                    targets,
                    ..Data::default()
                }
                .into(),
                &object,
                &[],
            )
        })
    }

    /// A declared field of an object that is input as a whole.
    fn filled(&self, declared: Value<'a>, mut taints: Vec<Taint<'a>>) -> Value<'a> {
        for taint in taints.iter_mut().filter(|_| is_validated_type(&declared)) {
            taint.doubt(Doubt::FrameworkValidates, taint.origin.source);
        }
        let may_be_field =
            self.at.unit.traits().methods_are_not_fields && declared.kind != Kind::Unknown;
        if declared.closures().next().is_some() && !may_be_field
            || self.holds_only_numbers(&declared)
        {
            return declared;
        }
        declared.edit(|data| {
            data.id = 0;
            data.length = None;
            if !self.at.unit.traits().types_enforced && data.kind != Kind::Number {
                data.kind = Kind::Unknown;
            }
            data.widen();
            data.add_taints(taints);
            if data.kind == Kind::Text {
                data.taints.iter_mut().for_each(Taint::make_text);
            }
        })
    }

    /// A member, whose functions now have `object` as their receiver.
    pub(super) fn bound(
        &self,
        member: Value<'a>,
        object: &Value<'a>,
        types: &[PathId],
    ) -> Value<'a> {
        let takes_receiver = |closure: &Closure<'a>| {
            closure.this.is_none() && !matches!(closure.function().kind, FunctionKind::StaticMethod)
        };
        if types.is_empty() && !member.closures().any(takes_receiver) {
            return member;
        }
        member.edit(|data| {
            if data.constants.is_empty() && data.taints.is_empty() {
                data.add_types(types);
            }
            for target in &mut data.targets {
                if let Target::Function(closure) = target
                    && takes_receiver(closure)
                    && object.kind != Kind::Static
                {
                    let is_closure =
                        closure.function().kind == FunctionKind::Lambda && closure.scope.is_some();
                    closure.this = (!is_closure).then(|| object.clone());
                }
            }
        })
    }

    /// A cell, or what a write under an unknown key put there.
    pub(super) fn with_rest(&self, object: &Value<'a>, cell: &Value<'a>) -> Value<'a> {
        let cell = self.state.latest(cell);
        match &object.rest {
            Some(rest) if rest.is_tainted() => cell.join(rest),
            Some(_) => cell.widened(),
            None => cell,
        }
    }
}
