//! The spec row that would teach the analysis a call which it does not know.

use super::Page;
use crate::analysis::index::{Declared, Site, Unit};
use crate::analysis::specs::Class;
use crate::syntax::ir::{Expr, ExprId, Symbol};

/// A path is traced back through at most so many members, calls and variables.
const PATH_STEPS: usize = 12;
/// In a spec's path, an object of any type.
const ANY_OBJECT: &str = "?";

#[derive(Clone, Copy)]
pub(super) enum RowKind {
    Source,
    Sink,
    Propagator,
    Sanitizer(Class),
    Guard(Class),
}

fn row_for(call: Site<'_>, kind: RowKind) -> Option<String> {
    let module = &call.unit.module;
    let callee = module.exprs().find_map(|(id, expr)| match expr {
        Expr::Call { callee, .. } if module.span(id).end == call.span.end => Some(*callee),
        _ => None,
    })?;
    let path = path_of(call.unit, callee, PATH_STEPS).filter(|path| path != ANY_OBJECT)?;
    let at = toml::Value::from(path.as_str());
    Some(match kind {
        RowKind::Source => format!("[[source]]\nat = {}", toml::Value::from(path + "()")),
        RowKind::Sink => format!("[[sink]]\nat = {at}\narg = \"0\"\nclass = \"command-injection\""),
        RowKind::Propagator => format!("[[propagator]]\nat = {at}\nfrom = \"0\""),
        RowKind::Sanitizer(class) => {
            format!("[[sanitizer]]\nat = {at}\nclears = \"{}\"", class.rule())
        }
        RowKind::Guard(class) => format!(
            "[[guard]]\nat = {at}\nsubject = \"0\"\nclears = \"{}\"",
            class.rule()
        ),
    })
}

/// How a spec would name the value. `None` if nothing says what it is.
fn path_of(unit: &Unit, expr: ExprId, steps: usize) -> Option<String> {
    let inner = |expr| path_of(unit, expr, steps.checked_sub(1)?);
    match &unit.module[expr] {
        Expr::Import(module) => Some(module.to_string()),
        Expr::Field(object, name) => {
            let object = inner(*object).filter(|path| !path.starts_with(ANY_OBJECT));
            Some(format!(
                "{}.{name}",
                object.as_deref().unwrap_or(ANY_OBJECT)
            ))
        }
        Expr::Call { callee, .. } => Some(inner(*callee)? + "()"),
        Expr::Name(name) => match unit.declared(*name) {
            Some(Declared::Import(import)) => Some(
                match import.member.filter(|member| &**member != "default") {
                    Some(member) => format!("{}.{member}", import.module),
                    None => import.module.to_string(),
                },
            ),
            Some(_) => Some(format!("{}.{name}", unit.module_name())),
            None => match origin_of(unit, *name, expr) {
                Some(origin) => inner(origin?),
                None => Some(name.to_string()),
            },
        },
        _ => None,
    }
}

/// The declared type or the value of a variable that `user` names. `None` if there is no such variable.
fn origin_of(unit: &Unit, name: Symbol, user: ExprId) -> Option<Option<ExprId>> {
    let (module, span) = (&unit.module, unit.module.span(user));
    let around = std::iter::successors(unit.function_at(span), |&id| module[id].parent);
    let mut params = around.flat_map(|id| &module[id].params);
    if let Some(param) = params.find(|param| param.name == name) {
        return Some(param.ty.as_ref().map(|ty| ty.name));
    }
    let origin_in = |expr| match &module[expr] {
        Expr::Declare {
            name: own,
            ty,
            value,
        } if *own == name => Some(ty.as_ref().map(|ty| ty.name).or(*value)),
        Expr::Assign { target, value } => {
            matches!(module[*target], Expr::Name(own) if own == name).then_some(Some(*value))
        }
        _ => None,
    };
    let assigned = unit.exprs_before(span.start).find_map(origin_in);
    let mut fields = module.classes().flat_map(|(_, class)| &class.fields);
    assigned.or_else(|| {
        fields
            .find(|field| field.name == name)
            .map(|field| field.ty.as_ref().map(|ty| ty.name))
    })
}

pub(super) fn suggest(page: &mut Page<'_>, depth: usize, call: Site<'_>, kind: RowKind) {
    let Some(row) = row_for(call, kind) else {
        return;
    };
    let introduction = match kind {
        RowKind::Source => "If it returns a request's input, this spec row says so:",
        RowKind::Sink => "If it is dangerous, name its class in a spec row:",
        RowKind::Propagator => "If it hands its input on, this spec row says so:",
        RowKind::Sanitizer(_) | RowKind::Guard(_) => {
            "If it makes its input safe, this spec row says so:"
        }
    };
    page.line(depth, introduction);
    page.line(depth + 1, row);
}
