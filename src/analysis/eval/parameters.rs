//! What a handler's parameters hold, by their annotations, their types and the route's path.

use super::handlers::Handler;
use super::queries::Query;
use super::{Activation, Evaluator};
use crate::analysis::domain::doubt::Doubt;
use crate::analysis::domain::origin::Origin;
use crate::analysis::domain::taint::{Taint, hash};
use crate::analysis::domain::value::{Closure, Data, Kind, Target, Value};
use crate::analysis::index::{Site, Unit, last_name};
use crate::analysis::rules::guards;
use crate::analysis::specs::{Binding, Guess, Library, PathId, Row, SourceKind};
use crate::syntax::ir::{
    Expr, ExprId, Field, FuncId, FunctionKind, Param, Symbol, TypeRef, VALIDATED,
};

impl<'a> Evaluator<'a> {
    pub(super) fn entry_params(
        &mut self,
        closure: &Closure<'a>,
        handler: &Handler<'a>,
    ) -> Vec<Value<'a>> {
        let declared = self.declared_params(closure).into_iter().flatten();
        let params = declared.enumerate();
        params
            .map(|(position, declared)| self.entry_param(closure, position, declared, handler))
            .collect()
    }

    fn entry_param(
        &mut self,
        closure: &Closure<'a>,
        position: usize,
        declared: Value<'a>,
        handler: &Handler<'a>,
    ) -> Value<'a> {
        let param = &closure.function().params[position];
        let entries = &handler.entries;
        if self.is_validated(closure.unit, &param.decorators) {
            return declared;
        }
        // The project's own annotation names a resolver of its own: `@CurrentUser String name`.
        let is_resolved = self
            .annotation_names(closure.unit, &param.decorators)
            .iter()
            .any(|name| matches!(name.targets.first(), Some(Target::Class(_))));
        let is_service = closure.unit.conventions().injects_services
            && param
                .ty
                .as_ref()
                .is_some_and(|ty| is_service(closure.unit, ty, &declared));
        let is_frameworks = is_resolved
            || is_service
            || declared.has_library_type()
                && !matches!(declared.kind, Kind::Text | Kind::List | Kind::Map)
                && declared.targets.is_empty();
        let by_type = || binding_of(self.library(), &declared.types);
        let by_position = entries.iter().find_map(|entry| entry.params.get(position));
        let described = by_position.or_else(by_type).filter(|_| !entries.is_empty());
        let is_object = !matches!(declared.kind, Kind::Unknown | Kind::Text)
            || param.ty.is_some()
                && declared.kind == Kind::Unknown
                && closure.unit.traits().types_enforced;
        let fits =
            |rest: &&Binding| !(is_frameworks || is_object && matches!(rest, Binding::Segment));
        let rest = entries
            .iter()
            .find_map(|entry| entry.rest.as_ref())
            .filter(fits);
        let by_path = || {
            rest.map(|rest| {
                handler
                    .path
                    .as_deref()
                    .map_or(rest, |path| in_path(path, &param.name, rest))
            })
        };
        let Some(binding) = self
            .by_annotation(param, &declared)
            .or(described)
            .or_else(by_path)
        else {
            return declared;
        };

        if let Binding::Dependency = binding {
            return self.dependency(param, declared, handler);
        }
        let traits = closure.unit.traits();
        let is_enforced = traits.types_enforced || entries.iter().any(|entry| entry.typed);
        let is_input = !matches!(binding, Binding::Typed(_) | Binding::Declared);
        let declared = if is_input && !is_enforced {
            declared.edit(|data| data.kind = Kind::Unknown)
        } else {
            declared
        };
        let value = self.bound_to(
            binding,
            declared,
            param.name,
            Site {
                unit: closure.unit,
                span: param.span,
            },
            Some(closure.id),
        );
        let constraints = param.decorators.iter().chain(&param.default).copied();
        let value = if is_constrained(closure.unit, constraints) {
            value.map_taints(&|taint| taint.doubt(Doubt::FrameworkValidates, taint.origin.source))
        } else {
            value
        };
        // A framework that validates against the declared class takes only the fields that it has.
        if is_enforced && value.kind == Kind::Object && !traits.types_enforced {
            value.map_taints(&Taint::make_text)
        } else {
            value
        }
    }

    /// What the function or class that a parameter's marker names makes of the request. Its own
    /// parameters are filled as the handler's are.
    fn dependency(
        &mut self,
        param: &'a Param,
        declared: Value<'a>,
        handler: &Handler<'a>,
    ) -> Value<'a> {
        let unit = self.at.unit;
        let mut markers = param.decorators.iter().copied().chain(param.default);
        let Some(marker) = markers.find(|&marker| matches!(unit.module[marker], Expr::Call { .. }))
        else {
            return declared;
        };
        let (_, call) = self.prepare_call(marker);
        let named = call.args.first().map_or(&declared, |arg| &arg.value);
        let provided = self.memoized(unit, Query::Dependency(marker), |this| {
            let closure = match named.targets.first()? {
                Target::Function(closure) => closure.clone(),
                Target::Class(class) | Target::Instance(class) => {
                    let mut methods = class.methods();
                    methods.find(|method| method.function().kind == FunctionKind::Constructor)?
                }
                _ => return None,
            };
            let closure = this.with_receiver(&closure);
            let around = Activation::new(closure.unit, this.memo.fresh_id());
            let (params, _) = this.within(around, |this| this.entry_params(&closure, handler));
            let result = this.activate(&closure, params.into_iter().map(Some).collect(), None);
            match closure.function().kind {
                FunctionKind::Constructor => closure.this,
                _ => Some(result),
            }
        });
        provided
            .filter(Value::has_request_input)
            .unwrap_or(declared)
    }

    fn by_annotation(
        &mut self,
        param: &'a Param,
        declared: &Value<'a>,
    ) -> Option<&'static Binding> {
        let unit = self.at.unit;
        let default = param
            .default
            .filter(|&default| matches!(unit.module[default], Expr::Call { .. }));
        for marker in param.decorators.iter().copied().chain(default) {
            let (callee, call) = self.prepare_call(marker);
            let mut rows = unit.library.rows(&callee.types).filter(|&(_, row)| {
                matches!(row, Row::Parameter(_)) && self.row_applies(row, &call)
            });
            if let Some((_, Row::Parameter(row))) = rows.next() {
                return Some(&row.holds);
            }
        }
        // An alias of an annotated type is a class with those annotations.
        let &Target::Instance(alias) = declared.targets.first()? else {
            return None;
        };
        self.binding_among(alias.unit, &alias.class().decorators)
    }

    /// What the first of these annotations that has a row says that its variable holds.
    fn binding_among(
        &mut self,
        unit: &'a Unit,
        annotations: &[ExprId],
    ) -> Option<&'static Binding> {
        let names = self.annotation_names(unit, annotations);
        names
            .iter()
            .find_map(|name| binding_of(unit.library, &name.types))
    }

    /// A field with a parameter's annotation: `@QueryParam("id") String id`.
    pub(super) fn filled_by_framework(
        &mut self,
        unit: &'a Unit,
        field: &Field,
        declared: &Value<'a>,
    ) -> Option<Value<'a>> {
        let binding = self.binding_among(unit, &field.decorators)?;
        let site = Site {
            unit,
            span: field.span,
        };
        Some(self.bound_to(binding, declared.widened(), field.name, site, None))
    }

    pub(super) fn bound_to(
        &mut self,
        binding: &Binding,
        declared: Value<'a>,
        name: Symbol,
        site: Site<'a>,
        function: Option<FuncId>,
    ) -> Value<'a> {
        let mut taint = Taint::from(Origin::new(
            SourceKind::Remote,
            name,
            hash((name, site.span)),
            site,
            function,
        ));
        match binding {
            Binding::Declared | Binding::Dependency => return declared,
            Binding::Typed(path) if path == "<error>" => return self.error(site),
            Binding::Typed(_) if matches!(declared.kind, Kind::Number | Kind::Boolean) => {
                return declared;
            }
            Binding::Typed(path) => {
                let types = self
                    .library()
                    .named(path)
                    .map(|id| self.library().with_supertypes(id))
                    .unwrap_or_default();
                let value = self.typed(
                    Data {
                        kind: Kind::Unknown,
                        ..(*declared).clone()
                    },
                    &types,
                    site,
                );
                return self.identified(value);
            }
            _ if self.holds_only_numbers(&declared) => return declared,
            Binding::Input => {}
            Binding::Structured => {
                (taint.marks.structured, taint.marks.whole) =
                    (declared.kind != Kind::Text, declared.kind != Kind::Text)
            }
            Binding::Segment => guards::doubt_as_segment(&mut taint),
        }
        if is_validated_type(&declared) {
            taint.doubt(Doubt::FrameworkValidates, site);
        }
        declared.edit(|data| data.add_taints([taint]))
    }
}

/// Whether its class checks the characters of what a request fills it with.
pub(super) fn is_validated_type(declared: &Value<'_>) -> bool {
    let Some(Target::Instance(class)) = declared.targets.first() else {
        return false;
    };
    let mut decorators = class.class().decorators.iter();
    decorators.any(|&id| matches!(class.unit.module[id], Expr::Name(name) if &*name == VALIDATED))
}

/// Whether a parameter of this type is one that a container fills, since no request could.
fn is_service(unit: &Unit, ty: &TypeRef, declared: &Value<'_>) -> bool {
    let name = last_name(&unit.module, ty.name).unwrap_or_default();
    matches!(declared.targets.first(), Some(Target::Instance(class)) if class.class().is_interface)
        || matches!(declared.kind, Kind::Unknown | Kind::Object) && Guess::ServiceType.fits(&name)
}

fn binding_of(library: &Library, types: &[PathId]) -> Option<&'static Binding> {
    library.rows(types).find_map(|(_, row)| match row {
        Row::Parameter(row) => Some(&row.holds),
        _ => None,
    })
}

/// What the route's path says of a parameter: `<int:id>`, `{file:path}`, `<name>`.
fn in_path<'b>(path: &str, name: &str, otherwise: &'b Binding) -> &'b Binding {
    let name = name.trim_start_matches('$');
    let placeholders = path
        .split(['<', '{'])
        .skip(1)
        .filter_map(|rest| rest.split(['>', '}', '?', '<']).next());
    match placeholders
        .into_iter()
        .find(|placeholder| placeholder.split(':').any(|part| part == name))
    {
        Some(placeholder) => match placeholder
            .split(':')
            .find(|part| *part != name)
            .and_then(|converter| converter.split('(').next())
        {
            Some(converter) if Guess::ClosedConverter.fits(converter) => &Binding::Declared,
            Some("path") => &Binding::Input,
            _ => &Binding::Segment,
        },
        // Only the path fills such a function's parameters, so this one comes from a decorator.
        None if matches!(otherwise, Binding::Segment) && !path.contains('*') => &Binding::Declared,
        None => otherwise,
    }
}

/// Whether annotations or a default such as `Query(pattern=…)` have the framework check the content.
pub(super) fn is_constrained(unit: &Unit, mut markers: impl Iterator<Item = ExprId>) -> bool {
    markers.any(|marker| {
        unit.code_of(marker)
            .split(['"', '\''])
            .step_by(2)
            .any(|code| Guess::Constraint.fits(code))
    })
}
