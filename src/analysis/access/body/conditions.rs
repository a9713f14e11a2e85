//! The check that a condition makes: a flag, a comparison, or the presence of a value.

use rustc_hash::FxHashMap;

use super::naming::flag_kind;
use super::value::{Tie, Value, is_caller};
use crate::analysis::access::check::{self, Check, Kind};
use crate::analysis::access::code;
use crate::analysis::index::Unit;
use crate::analysis::specs::Guess;
use crate::syntax::ir::{Expr, ExprId, Literal, Module, Operator, Part, Symbol, symbol};
use crate::words::{has_word, is_among};

/// The outcome of a test that a constant decides.
pub fn constant(module: &Module, test: ExprId) -> Option<bool> {
    match module[test] {
        Expr::Const(Literal::Bool(value)) => Some(value),
        Expr::Not(inner) => constant(module, inner).map(|value| !value),
        Expr::Binary(operator @ (Operator::And | Operator::Or), left, right) => {
            let decisive = operator == Operator::Or;
            let decides = |side| constant(module, side) == Some(decisive);
            (decides(left) || decides(right)).then_some(decisive)
        }
        _ => None,
    }
}

/// For `!a`, `a == null` or `isset(a)`: the operand, and its truth where the whole is true.
pub fn operand_of(module: &Module, test: ExprId) -> Option<(ExprId, bool)> {
    let truth = |expr: ExprId| match &module[expr] {
        Expr::Const(Literal::Null | Literal::Bool(false) | Literal::Int(0)) => Some(false),
        Expr::Const(Literal::Bool(true)) => Some(true),
        _ => None,
    };
    match module[test] {
        Expr::Not(inner) => Some((inner, false)),
        Expr::Binary(Operator::Equal, left, right) => [(left, right), (right, left)]
            .into_iter()
            .find_map(|(operand, other)| Some((operand, truth(other)?))),
        _ => {
            let (link, receiver) = code::link(module, test)?;
            match (&*link.name, link.args, receiver) {
                ("isset", [only], None) => Some((only.value, true)),
                ("empty" | "isNil", [only], None) => Some((only.value, false)),
                _ => None,
            }
        }
    }
}

/// `user.is_admin` or `user.permissions.edit`.
pub fn flag<'a>(unit: &'a Unit, expr: ExprId, value: &Value<'a>) -> Option<Check<'a>> {
    let module = &unit.module;
    let expr = code::plain(module, expr);
    if !matches!(module[expr], Expr::Field(..) | Expr::Index(..))
        || value.is_input
        || !value.is_of_caller()
    {
        return None;
    }
    let (site, name) = (unit.site_of(expr), code::name(module, expr));
    let is_flag = Guess::CheckingCall.fits(&name)
        || is_among(
            &name,
            "admin staff superuser authenticated logged_in loggedin",
        );
    let holder = site.code().strip_suffix(&*name).unwrap_or_default();
    let is_permission = has_word(holder, "perm perms permissions");
    let kind = flag_kind(&name).filter(|_| is_flag);
    Some(Check {
        is_sure: value.tie == Tie::Caller || is_permission,
        is_two_sided: Guess::Negation.fits(&name),
        ..Check::new(kind.or(is_permission.then_some(Kind::Rights))?, site, name)
    })
}

type Operand<'v, 'a> = (ExprId, &'v Value<'a>);

/// The value of `note.owner == user.id`, `user.role == "admin"` or `request.method == "POST"`.
pub fn comparison<'a>(
    unit: &'a Unit,
    whole: ExprId,
    left: Operand<'_, 'a>,
    right: Operand<'_, 'a>,
) -> Value<'a> {
    let mut value = left.1.clone();
    value.join(right.1);
    let check = compared(unit, whole, left, right).or_else(|| compared(unit, whole, right, left));
    value.is_input &= check.is_none();
    value.checks = Vec::from_iter(check);
    value
}

/// The check, if the first operand is the request's method or something of the caller's.
fn compared<'a>(
    unit: &'a Unit,
    whole: ExprId,
    (expr, own): Operand<'_, 'a>,
    (other_expr, other): Operand<'_, 'a>,
) -> Option<Check<'a>> {
    let (module, site) = (&unit.module, unit.site_of(whole));
    let (name, other_code) = (code::name(module, expr), unit.code_of(other_expr));
    if has_word(&name, "method") && has_word(other_code, "post get") {
        return Some(Check {
            is_negated: !has_word(other_code, "post"),
            ..Check::of_method(site)
        });
    }
    if !own.is_of_caller() || other.tie > own.tie {
        return None;
    }
    let is_literal =
        matches!(module[other_expr], Expr::Const(_)) || !code::texts(module, other_expr).is_empty();
    let is_named_constant = other.tie == Tie::None
        && other.keys.is_empty()
        && !other.is_record
        && other_code.contains(char::is_uppercase)
        && !Guess::OwnerColumn.fits(other_code);
    let of_rights = |name| Check {
        is_sure: own.tie == Tie::Caller,
        ..Check::new(Kind::Rights, site, name)
    };
    if is_literal || is_named_constant {
        let is_role = Guess::RightsCheck.fits(&name) || Guess::RightsWord.fits(other_code);
        return is_role.then(|| Check {
            is_two_sided: true,
            ..of_rights(symbol!("role"))
        });
    }
    let identifies = [Guess::RecordKey, Guess::CallerField, Guess::TenantField]
        .into_iter()
        .any(|guess| guess.fits(&name));
    identifies.then(|| Check {
        covers: other.keys[..].into(),
        reads_record: other.is_record,
        ..of_rights(symbol!("owner"))
    })
}

/// `if (user)`, or `if (note)` after `note = user.notes.find(id)`.
pub fn presence<'a>(unit: &'a Unit, test: ExprId, value: &Value<'a>) -> Option<Check<'a>> {
    let (site, name) = (unit.site_of(test), code::name(&unit.module, test));
    if value.tie == Tie::Caller && (Guess::CallerName.fits(&name) || is_caller(unit, &name)) {
        return Some(Check::new(Kind::Identity, site, symbol!("caller")));
    }
    let is_callers_record = value.is_record
        && value.tie >= Tie::Through
        && !value.keys.is_empty()
        && Guess::Query.fits(&value.returned_by);
    is_callers_record.then(|| Check {
        covers: value.keys[..].into(),
        reads_record: true,
        is_sure: value.tie == Tie::Through,
        is_incidental: !matches!(unit.module[test], Expr::Name(own) if !Guess::Negation.fits(&own)),
        ..Check::new(
            Kind::Rights,
            value.returned_at.unwrap_or(site),
            value.returned_by,
        )
    })
}

/// A test that decides on a 401 or a 403 is a check, though its names say nothing.
pub fn before_refusal<'a>(
    unit: &'a Unit,
    test: ExprId,
    refusal: Kind,
    variables: &FxHashMap<Symbol, Value<'a>>,
) -> Option<Check<'a>> {
    let site = unit.site_of(test);
    if Guess::SettingTest.fits(site.code()) {
        return None;
    }
    let (mut value, mut name) = (Value::default(), Symbol::default());
    unit.module.walk(Part::Expr(test), |_, expr| {
        let (own, held) = match *expr {
            Expr::Name(own) => (own, variables.get(&own)),
            Expr::Field(_, own) => (own, None),
            _ => return,
        };
        if let Some(held) = held {
            value.join(held);
        }
        if name.is_empty() {
            let returned_by = held.map(|held| held.returned_by);
            name = returned_by
                .filter(|returned_by| !returned_by.is_empty())
                .unwrap_or(own);
        }
    });
    let named = check::kind_by_name(site.code()).filter(|kind| kind.protects());
    // A bare variable says less than the call that filled it.
    let call = value
        .returned_at
        .filter(|_| !site.code().contains(['.', '(']));
    Some(Check {
        covers: value.keys.into(),
        reads_record: value.is_record,
        is_two_sided: true,
        ..Check::new(named.unwrap_or(refusal), call.unwrap_or(site), name)
    })
}
