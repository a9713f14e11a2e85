//! A statement of SQL as an operation, with the owner column that its `WHERE` names.

use std::sync::LazyLock;

use regex::Regex;

use super::value::{Tie, Value};
use super::{Operation, Scope};
use crate::analysis::access::check::Check;
use crate::analysis::index::{Site, Unit};
use crate::analysis::specs::Guess;
use crate::syntax::ir::{ExprId, Span, Symbol};
use crate::words::{has_word, is_among};

static STATEMENT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?is)^\W*(?:(select)\s.*?\sfrom|(update)|(delete)\s+from)\s+\W?(\w+).*?(?:\swhere\s(.*))?$";
    Regex::new(pattern).expect("the pattern is valid")
});

pub fn operation<'a>(
    unit: &'a Unit,
    expr: ExprId,
    value: &Value<'a>,
    passed: &[Check<'a>],
) -> Option<Operation<'a>> {
    let site = unit.site_of(expr);
    let quoted = site.code().trim_start_matches(char::is_alphabetic);
    let start = quoted
        .trim_start_matches(|c: char| !c.is_alphabetic())
        .get(..6)?;
    if !is_among(start, "select update delete") {
        return None;
    }
    let parts = STATEMENT.captures(quoted)?;
    let verb = (1..=3)
        .find_map(|group| parts.get(group))?
        .as_str()
        .to_lowercase();
    let filter = parts.get(5);
    if verb == "update" && !has_word(quoted, "set") {
        return None;
    }
    let columns = filter.iter().flat_map(|filter| {
        filter
            .as_str()
            .split(|c: char| !c.is_alphanumeric() && c != '_')
    });
    let owner = columns
        .into_iter()
        .find(|column| Guess::OwnerColumn.fits(column));
    let scope = owner.and_then(|column| {
        let start = site.span.start as usize + site.code().rfind(column)?;
        Some(Scope {
            site: Site {
                unit,
                span: Span::of(start..start + column.len()),
            },
            tie: value.tie.max(Tie::Named),
            is_tenant: Guess::TenantField.fits(column),
            is_inherited: false,
        })
    });
    Some(Operation {
        site,
        name: Symbol::new(&verb.to_uppercase()),
        subject: Symbol::new(&parts[4]),
        checks: passed.to_vec(),
        keys: value
            .keys
            .iter()
            .copied()
            .filter(|_| value.is_input)
            .collect(),
        scopes: Vec::from_iter(scope),
        joins_keys: true,
        is_query: true,
        writes: verb != "select",
        destroys: verb == "delete",
        is_statement: false,
    })
}
