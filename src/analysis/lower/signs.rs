//! The operators that Java and Go write alike.

use crate::analysis::ir::Operator;

/// A sum of more terms than this is taken for text, which keeps the IR shallow.
pub const LONGEST_SUM: usize = 32;

/// `!=` is `Equal`, which the caller negates.
pub fn operator(sign: &str) -> Operator {
    match sign {
        "+" => Operator::Add,
        "-" => Operator::Subtract,
        "*" => Operator::Multiply,
        "/" => Operator::Divide,
        "%" => Operator::Modulo,
        "|" => Operator::Union,
        "&&" => Operator::And,
        "||" => Operator::Or,
        "==" | "!=" => Operator::Equal,
        "<" => Operator::Less,
        "<=" => Operator::LessOrEqual,
        ">" => Operator::Greater,
        ">=" => Operator::GreaterOrEqual,
        _ => Operator::Arithmetic,
    }
}
