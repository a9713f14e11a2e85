//! Unary and binary operators.

use tree_sitter::Node;

use super::Lowering;
use crate::analysis::ir::{Expr, ExprId, Literal, Operator, TypeRef};

/// A longer chain of `+` is taken to build a string, so that it stays flat.
const LONGEST_SUM: usize = 64;

impl Lowering<'_, '_> {
    pub(super) fn unary(&mut self, node: Node<'_>) -> ExprId {
        let value = self.operand(node, "argument");
        match (self.text_of(node, "operator"), &self.b.module[value]) {
            ("!", _) => self.b.add(node, Expr::Not(value)),
            ("void", _) => {
                let null = self.b.constant(node, Literal::Null);
                self.sequence(node, vec![value], null)
            }
            ("delete", &Expr::Field(object, name)) => {
                let key = self.b.string(node, &name);
                self.intrinsic(node, "<delete>", vec![object, key])
            }
            ("delete", &Expr::Index(object, key)) => {
                self.intrinsic(node, "<delete>", vec![object, key])
            }
            // `~a.indexOf(b)` is true when `b` is found.
            ("~", Expr::Call { .. }) => {
                let absent = self.b.constant(node, Literal::Int(-1));
                self.b.binary(node, Operator::Greater, value, absent)
            }
            ("-", &Expr::Const(Literal::Int(number))) => {
                self.b.constant(node, Literal::Int(number.saturating_neg()))
            }
            _ => {
                let zero = self.b.constant(node, Literal::Int(0));
                self.b.binary(node, Operator::Arithmetic, zero, value)
            }
        }
    }

    pub(super) fn binary(&mut self, node: Node<'_>) -> ExprId {
        let sign = self.text_of(node, "operator");
        match sign {
            "+" => self.sum(node),
            "==" | "===" => self.equality(node),
            "!=" | "!==" => {
                let equal = self.equality(node);
                self.b.add(node, Expr::Not(equal))
            }
            "instanceof" => {
                let (value, class) = (self.operand(node, "left"), self.operand(node, "right"));
                let ty = TypeRef {
                    name: class,
                    arguments: Vec::new(),
                };
                self.b.add(node, Expr::Is(value, Box::new(ty)))
            }
            _ => {
                let (left, right) = (self.operand(node, "left"), self.operand(node, "right"));
                self.b.binary(node, operator(sign), left, right)
            }
        }
    }

    /// `a === b`, and `typeof a === "string"` either way round.
    fn equality(&mut self, node: Node<'_>) -> ExprId {
        let sides = (self.part(node, "left"), self.part(node, "right"));
        for sides in [sides, (sides.1, sides.0)] {
            let (Some(tested), Some(name)) = sides else {
                break;
            };
            if self.text_of(tested, "operator") != "typeof" {
                continue;
            }
            let ty = match self.literal(name).as_deref() {
                Some("string") => "<string>",
                Some("number" | "bigint") => "<number>",
                Some("boolean") => "<boolean>",
                Some("function") => "<function>",
                _ => break,
            };
            let value = self.operand(tested, "argument");
            let ty = self.b.named_type(name, ty, Vec::new());
            return self.b.add(node, Expr::Is(value, Box::new(ty)));
        }
        let (left, right) = (self.operand(node, "left"), self.operand(node, "right"));
        self.b.binary(node, Operator::Equal, left, right)
    }

    /// `a + b + "c" + d` adds until it meets a string, and joins from there.
    fn sum(&mut self, node: Node<'_>) -> ExprId {
        let mut terms = Vec::new();
        let mut rest = Some(node);
        while let Some(sum) = rest {
            if self.b.kind(sum) == "binary_expression" && self.text_of(sum, "operator") == "+" {
                terms.extend(self.b.child(sum, "right"));
                rest = self.b.child(sum, "left");
            } else {
                terms.extend(rest.take());
            }
        }
        let mut joins = terms.len() > LONGEST_SUM;
        let mut parts: Vec<ExprId> = Vec::new();
        for term in terms.into_iter().rev() {
            let value = self.expression(term);
            joins |= matches!(
                self.b.module[value],
                Expr::Const(Literal::Str(_)) | Expr::Concat(_)
            );
            let value = match parts.pop_if(|_| !joins) {
                Some(left) => self.b.binary(
                    self.b.module.span(left).to(term),
                    Operator::Add,
                    left,
                    value,
                ),
                None => value,
            };
            parts.push(value);
        }
        match parts[..] {
            [sum] => sum,
            _ => self.b.add(node, Expr::Concat(parts.into())),
        }
    }
}

pub(super) fn operator(sign: &str) -> Operator {
    match sign {
        "+" => Operator::Add,
        "-" => Operator::Subtract,
        "*" => Operator::Multiply,
        "&&" => Operator::And,
        "||" => Operator::Or,
        "??" => Operator::Coalesce,
        "<" => Operator::Less,
        "<=" => Operator::LessOrEqual,
        ">" => Operator::Greater,
        ">=" => Operator::GreaterOrEqual,
        "in" => Operator::In,
        _ => Operator::Arithmetic,
    }
}
