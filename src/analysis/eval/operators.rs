//! Binary operators: folding constants, and short circuits as branches.

use super::Evaluator;
use crate::analysis::domain::call::Call;
use crate::analysis::domain::events::{Search, UseKind};
use crate::analysis::domain::strings;
use crate::analysis::domain::trace::Note;
use crate::analysis::domain::value::{Data, Kind, Value};
use crate::analysis::index::Site;
use crate::analysis::limits::Limit;
use crate::analysis::rules::guards;
use crate::analysis::specs::{Guess, PathId};
use crate::syntax::ir::{Expr, ExprId, Literal, Operator, Symbol, symbol};

impl<'a> Evaluator<'a> {
    /// `a + b + c + …` leans left, and is evaluated as a list, however long it is.
    pub(super) fn eval_binary(&mut self, mut expr: ExprId) -> Value<'a> {
        let mut chain = Vec::new();
        while let Expr::Binary(operator, left, right) = self.module()[expr] {
            chain.push((operator, right, self.site_of(expr)));
            expr = left;
        }
        let mut value = self.eval(expr);
        for (operator, right, site) in chain.into_iter().rev() {
            value = match operator {
                Operator::And | Operator::Or | Operator::Coalesce => {
                    self.short_circuit(operator, value, right)
                }
                _ => {
                    let right = self.eval(right);
                    self.operate(operator, value, right, site)
                }
            };
        }
        value
    }

    fn short_circuit(&mut self, operator: Operator, left: Value<'a>, right: ExprId) -> Value<'a> {
        let stops_on = operator != Operator::And;
        let test = match operator {
            Operator::Coalesce
                if left.constants.is_empty()
                    || left.constants.contains(&Literal::Null) && !left.is_null() =>
            {
                Value::unknown()
            }
            Operator::Coalesce => Value::boolean(!left.is_null()),
            _ => left.clone(),
        };
        let mut stopped = self.branch(&test);
        if stops_on {
            std::mem::swap(&mut self.state, &mut stopped);
        }
        let right = self.eval(right);
        let left = left.edit(|data| {
            data.truth = (operator != Operator::Coalesce).then_some(stops_on);
            data.constants.retain(|constant| {
                operator == Operator::Coalesce
                    || crate::analysis::domain::value::is_true(constant) == stops_on
            });
        });
        // A false value holds no input, but is a poor stand-in for the value that `a && a.b` yields.
        let left = if stops_on {
            left
        } else {
            Data {
                kind: right.kind,
                truth: left.truth,
                constants: left.constants.clone(),
                ..Data::default()
            }
            .into()
        };
        let value = stopped.join_values(left, self.state.leave(), right);
        self.state = stopped;
        value
    }

    fn operate(
        &mut self,
        operator: Operator,
        left: Value<'a>,
        right: Value<'a>,
        site: Site<'a>,
    ) -> Value<'a> {
        let is_either = |kind| left.kind == kind || right.kind == kind;
        let is_set =
            |value: &Value<'a>| matches!(value.kind, Kind::List | Kind::Map) && value.is_tainted();
        let is_numeric = left.kind == Kind::Number && right.kind == Kind::Number;
        match operator {
            Operator::Equal => guards::equals(&left, &right, site),
            Operator::In => {
                let operands = [self.state.latest(&right), left];
                self.note_shape(
                    UseKind::Search(Search::Part),
                    site,
                    Symbol::default(),
                    &operands,
                );
                guards::contains(&operands[0], &operands[1], site)
            }
            Operator::LessOrEqual if is_set(&left) => self.is_subset(&left, &right, site),
            // A difference is mostly tested for being empty.
            Operator::Subtract if is_set(&left) => {
                guards::not(&self.is_subset(&left, &right, site), site)
            }
            Operator::Add if is_either(Kind::List) => self.merged(Kind::List, &[left, right], site),
            Operator::Union if is_either(Kind::Map) => self.merged(Kind::Map, &[left, right], site),
            Operator::Union if !is_numeric => Data {
                types: left.types.clone(),
                ..Data::default()
            }
            .joined_types(&right),
            Operator::Add
                if is_either(Kind::Number)
                    && !is_either(Kind::Text)
                    && !left.is_tainted()
                    && !right.is_tainted() =>
            {
                fold(operator, &left, &right)
            }
            Operator::Add => {
                let is_text = is_either(Kind::Text) || left.is_tainted() || right.is_tainted();
                if is_text {
                    let parts = [left, right].map(|part| self.printed(part, site));
                    self.built(strings::concat(&parts), site)
                } else {
                    Value::unknown()
                }
            }
            Operator::Modulo
                if left.kind == Kind::Text || right.is_tainted() && left.kind != Kind::Number =>
            {
                self.call_operator(symbol!("<modulo>"), left, right, site)
            }
            Operator::Divide if !is_numeric && self.at.unit.traits().slash_joins_paths => {
                self.call_operator(symbol!("<divide>"), left, right, site)
            }
            _ => fold(operator, &left, &right),
        }
    }

    fn call_operator(
        &mut self,
        name: Symbol,
        left: Value<'a>,
        right: Value<'a>,
        site: Site<'a>,
    ) -> Value<'a> {
        let mut types = self.library().member(&self.types_of(&left), name);
        if types.is_empty() {
            // `folder / name`, where the folder's type is unknown.
            let folder = site.code().rsplit_once('/').unwrap_or_default().0;
            let is_path = &*name == "<divide>"
                && left.kind != Kind::Number
                && right.kind != Kind::Number
                && (right.kind == Kind::Text
                    || Guess::PathWord.fits(folder)
                    || !left.is_tainted() && right.has_request_input());
            if !is_path {
                return Value::of_kind(Kind::Number);
            }
            types = self.library().member(&[PathId::UNKNOWN], name);
        }
        let result = self.call_library(&types, &mut Call::method(site, name, left, [right]));
        self.noted(result, site, Note::Built)
    }
}

impl<'a> Data<'a> {
    fn joined_types(mut self, other: &Value<'a>) -> Value<'a> {
        self.add_types(&other.types);
        self.into()
    }
}

fn fold<'a>(operator: Operator, left: &Value<'a>, right: &Value<'a>) -> Value<'a> {
    let apply = |left: &Literal, right: &Literal| {
        let (&Literal::Int(a), &Literal::Int(b)) = (left, right) else {
            return None;
        };
        Some(match operator {
            Operator::Add => Literal::Int(a.checked_add(b)?),
            Operator::Subtract => Literal::Int(a.checked_sub(b)?),
            Operator::Multiply => Literal::Int(a.checked_mul(b)?),
            Operator::Divide => Literal::Int(a.checked_div(b)?),
            Operator::Modulo => Literal::Int(a.checked_rem(b)?),
            Operator::Union => Literal::Int(a | b),
            Operator::Less => Literal::Bool(a < b),
            Operator::LessOrEqual => Literal::Bool(a <= b),
            Operator::Greater => Literal::Bool(a > b),
            Operator::GreaterOrEqual => Literal::Bool(a >= b),
            _ => return None,
        })
    };
    let pairs = left
        .constants
        .iter()
        .flat_map(|left| right.constants.iter().map(move |right| apply(left, right)));
    let mut results = Vec::new();
    for result in pairs.collect::<Option<Vec<_>>>().unwrap_or_default() {
        if !results.contains(&result) {
            results.push(result);
        }
    }
    if !results.is_empty() && Limit::Constants.allows(results.len()) {
        return Value::one_of(results);
    }
    match operator {
        Operator::Less | Operator::LessOrEqual | Operator::Greater | Operator::GreaterOrEqual => {
            guards::compare_position(operator, left, right)
        }
        _ => Value::of_kind(Kind::Number),
    }
}
