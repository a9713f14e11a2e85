//! Calls that neither the project nor the specs describe, judged by their names.

use super::Evaluator;
use crate::analysis::domain::call::Call;
use crate::analysis::domain::doubt::Doubt;
use crate::analysis::domain::origin::Derivation;
use crate::analysis::domain::safety::{Fact, Proof, Safety};
use crate::analysis::domain::taint::{Taint, derive_all};
use crate::analysis::domain::value::{Data, Kind, Target, Value};
use crate::analysis::rules::guards;
use crate::analysis::specs::{Classes, Guess, PathId, Row, SourceKind};
use crate::syntax::ir::Literal;

fn is_predicate(name: &str) -> bool {
    name.ends_with('?') || Guess::Predicate.fits(name)
}

impl<'a> Evaluator<'a> {
    /// The rows for a method of a receiver whose type is unknown or lacks it.
    pub(super) fn guess_method(&mut self, call: &mut Call<'a>) -> Vec<PathId> {
        let Some(receiver) = call.receiver.as_ref().map(|receiver| &receiver.value) else {
            return Vec::new();
        };
        if !matches!(receiver.kind, Kind::Unknown | Kind::Object | Kind::Static)
            && !receiver.is_tainted()
        {
            return Vec::new();
        }
        let library = self.library();
        let mut types = library.member(&[PathId::UNKNOWN], call.name);
        // Where functions are objects, a library's has their methods too: `exec.call(…)`.
        let is_sink = |(_, row)| matches!(row, Row::Sink(_));
        if self.at.unit.traits().functions_are_objects
            && receiver.kind == Kind::Static
            && library.rows(&receiver.types).any(is_sink)
        {
            types.extend(library.member(&[PathId::FUNCTION], call.name));
        }
        if !receiver.taints.is_empty()
            || receiver.kind == Kind::Unknown && !receiver.has_library_type()
        {
            call.is_guess = true;
            let mut built_in = library.member(
                &[PathId::STRING, PathId::MAP, PathId::LIST, PathId::REGEX],
                call.name,
            );
            built_in.retain(|id| !types.contains(id));
            types.extend(built_in);
        }
        types
    }

    /// What a call that nothing describes returns: its operands' input, doubted where the name or
    /// the receiver suggests that the result is something else.
    pub(super) fn unknown_result(&mut self, call: &Call<'a>) -> Value<'a> {
        if let Some(value) = self.accessor(call).or_else(|| self.generated_link(call)) {
            return value;
        }
        let class = call
            .receiver
            .as_ref()
            .and_then(|receiver| receiver.value.targets.first());
        if matches!(class, Some(Target::Class(class)) if class.class().is_enum) {
            return self.enum_named(call);
        }
        // `checkArgument(ALLOWED.contains(name))` returns only if its test holds.
        if &*call.name == "assert" || Guess::Assertion.fits(&call.name) {
            let proof = call
                .args
                .first()
                .and_then(|test| test.value.proof.clone())
                .unwrap_or_default();
            self.state
                .learn(proof.when(!Guess::NegatedAssertion.fits(&call.name)));
            return Value::unknown();
        }
        let wrapped = call
            .args
            .iter()
            .flat_map(|arg| arg.value.closures())
            .map(|closure| Target::Function(closure.clone()));
        let mut result = Data {
            targets: wrapped
                .take(1)
                .filter(|_| call.object().is_none())
                .collect(),
            ..Data::default()
        };
        if !call.operands().any(|operand| operand.value.is_tainted()) {
            return result.into();
        }

        let name = &*call.name;
        let is_validator = Guess::Validator.fits(name) && !Guess::NarrowValidator.fits(name);
        if is_validator || Guess::ContentTest.fits(name) && !Guess::PresenceTest.fits(name) {
            self.doubt_after_validator(call, &mut result);
        }
        if is_predicate(name) {
            return Data {
                kind: Kind::Boolean,
                ..result
            }
            .into();
        }
        if let Some(receiver) = call.object() {
            let is_getter = Guess::Getter.fits(name);
            let step = call
                .key()
                .or(is_getter.then_some(call.name))
                .filter(|_| is_getter)
                .map_or(Derivation::Through(call.name), Derivation::Member);
            let own = if receiver.value.kind == Kind::Object {
                receiver.value.taints.clone()
            } else {
                receiver.value.deep_taints()
            };
            result.add_taints(
                own.iter()
                    .map(|taint| taint.derive(step, call.detail(), call.site)),
            );
        }
        let is_service = call.object().is_some_and(|receiver| {
            let is_record = |taint: &Taint<'a>| taint.origin.kind == SourceKind::Stored;
            receiver.value.kind != Kind::Text && receiver.value.taints.iter().all(is_record)
        });
        let is_class = call.receiver.as_ref().is_some_and(|receiver| {
            matches!(receiver.value.targets.first(), Some(Target::Class(_)))
        });
        let is_transform = Guess::Transform.fits(name)
            && (Guess::Transform.starts(name) || !Guess::Lookup.fits(name));
        let is_other = !call.is_new
            && !is_transform
            && (is_service || is_class || Guess::Lookup.fits(name) || name.starts_with("__"));
        for arg in &call.args {
            let mut taints = derive_all(
                &arg.value.deep_taints(),
                Derivation::Through(call.name),
                call.detail(),
                call.site,
            );
            for (taint, original) in taints.iter_mut().zip(&arg.value.taints) {
                taint.before.clone_from(&original.before);
            }
            // An option seldom comes back as the result, and libraries that return markup escape it.
            // Nor is an object that comes back input as a whole, because one of its fields was.
            let is_holder = arg.value.kind == Kind::Map
                || matches!(arg.value.targets.first(), Some(Target::Instance(_))) && !call.is_new;
            let is_option = is_holder
                && arg.value.taints.iter().all(|taint| taint.is_doubted())
                && !is_transform;
            for taint in &mut taints {
                taint.marks.whole = false;
                if is_other || is_option {
                    taint.doubt(Doubt::UnknownCall, call.site);
                } else if !is_transform && !call.is_new && call.object().is_none() {
                    guards::doubt_after_library(taint, call.site);
                }
            }
            result.add_taints(taints);
        }
        for taint in result
            .taints
            .iter_mut()
            .filter(|_| is_validator || Guess::Sanitizer.fits(name))
        {
            taint.doubt(Doubt::NamedLikeSanitizer, call.site);
            taint.protection = Some(call.site);
        }
        result.into()
    }

    /// `Kind(text)`, `Kind::from(text)`: the look-up throws for other text, unless it only tries.
    pub(super) fn enum_named(&mut self, call: &Call<'a>) -> Value<'a> {
        let taints: Vec<_> = call
            .args
            .iter()
            .flat_map(|arg| arg.value.deep_taints())
            .collect();
        let if_true = Fact::about(&taints, Safety::HARMLESS, call.site);
        if !Guess::LenientLookup.fits(&call.name) {
            self.state.learn(&if_true);
        }
        let proof = Proof {
            if_true,
            if_false: Vec::new(),
            nullable: true,
        };
        Value::test(proof).edit(|data| data.kind = Kind::Number)
    }

    /// A validator that cannot be read may protect: by returning true, or by returning at all.
    fn doubt_after_validator(&mut self, call: &Call<'a>, result: &mut Data<'a>) {
        let subjects = call.args.iter().map(|arg| &arg.value).chain(
            call.object()
                .filter(|_| call.args.is_empty())
                .map(|object| &object.value),
        );
        let facts: Vec<_> = subjects
            .flat_map(|subject| {
                Fact::doubting(
                    &subject.deep_taints(),
                    Classes::ALL,
                    Doubt::NamedLikeValidator,
                    call.site,
                )
            })
            .collect();
        if is_predicate(&call.name) {
            result.proof = Some(
                Proof {
                    if_true: facts,
                    ..Proof::default()
                }
                .into(),
            );
        } else {
            self.state.learn(&facts);
        }
    }

    /// `user.getName()`, `user.name()` and `user.setName(…)`, where a tool generates the method.
    pub(super) fn accessor(&mut self, call: &Call<'a>) -> Option<Value<'a>> {
        let receiver = call
            .receiver
            .as_ref()
            .filter(|_| self.at.unit.conventions().generated_accessors)?;
        let class = match (receiver.value.targets.first()?, &*call.name) {
            // A generated builder has the fields of its class, and a setter for each.
            (&Target::Class(class), "builder") => {
                let builder = self.instance(class);
                return Some(self.identified(builder));
            }
            (Target::Instance(_), "build" | "toBuilder") => return Some(receiver.value.clone()),
            (&Target::Instance(class), _) => class,
            _ => return None,
        };
        let rest = ["get", "set", "is"]
            .iter()
            .find_map(|prefix| call.name.strip_prefix(prefix))
            .unwrap_or(&call.name);
        let field = class
            .class()
            .fields
            .iter()
            .find(|field| !field.is_static && field.name.eq_ignore_ascii_case(rest))?;
        match call.args.as_slice() {
            [] => Some(self.member(&receiver.value, field.name, call.site)),
            [value] => Some(self.write_to(
                receiver,
                receiver.value.with(|data| {
                    data.set(
                        Literal::Str(field.name.as_str().into()),
                        value.value.clone(),
                    )
                }),
            )),
            _ => None,
        }
    }
}
