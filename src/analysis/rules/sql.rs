//! Injection into the text of a query: SQL, XPath and LDAP.

use super::Verdict;
use super::flows::{FlowRule, as_text};
use super::quoting::{confining_quote, open_quote};
use super::shapes::Suspect;
use crate::analysis::domain::doubt::Doubt;
use crate::analysis::domain::origin::Derivation;
use crate::analysis::domain::taint::Taint;
use crate::analysis::domain::value::{HOLE, Value};
use crate::analysis::index::Site;
use crate::analysis::specs::{Class, Classes, Context, Guess};
use crate::words::{ends_with_word, has_word, is_among, is_listed};

pub static SQL: FlowRule = FlowRule {
    exposed: |used| {
        let mut exposed = as_text(&used.values, used.form());
        // An ordering with no brackets and no strings can only name columns.
        for (taint, worst) in exposed.iter_mut().filter(|_| orders(&used.name)) {
            *worst = Verdict::flaw_if(!taint.lacks("('\";=<>"));
        }
        exposed
    },
    in_context: in_sql,
    shape,
    is_safe_to_store: |taint| taint.lacks("'"),
    runs_through_tables: true,
    has_revealing_errors: true,
    ..FlowRule::to("the text of an SQL query")
};

pub static XPATH: FlowRule = FlowRule {
    in_context: |taint| Verdict::flaw_if(confining_quote(taint).is_none()),
    runs_through_tables: true,
    ..FlowRule::to("an XPath expression")
};

pub static LDAP: FlowRule = FlowRule {
    shape: |suspect| {
        let is_value = suspect.taint.before().trim_end_matches('*').ends_with('=')
            && suspect.taint.before().contains('(');
        (is_value && suspect.is_parameter())
            .then_some("is put into an LDAP filter without being escaped")
    },
    runs_through_tables: true,
    has_revealing_errors: true,
    ..FlowRule::to("an LDAP filter")
};

/// What replacing each `'` with `''` or `\'` escapes, between quotes.
pub const ESCAPED_WITH_QUOTES: Classes = Classes::of(&[Class::Sql, Class::Xpath]);

fn in_sql(taint: &Taint<'_>) -> Verdict {
    let before = taint.before();
    if confining_quote(taint).is_some() || before.ends_with('`') && taint.lacks("`") {
        return Verdict::Harmless;
    }
    // The quotes may be in a part of the text that is unknown.
    let may_be_quoted = before.is_empty() || before.ends_with(HOLE);
    match may_be_quoted && taint.is_escaped(Class::Sql, Context::Quoted) {
        true => Verdict::Doubtful(Doubt::MayBeOutsideQuotes),
        false => Verdict::Flaw,
    }
}

fn shape(suspect: &Suspect<'_, '_>) -> Option<&'static str> {
    let before = suspect.taint.before();
    let is_run = suspect.used.sink().is_some();
    if Guess::Migration.fits(&suspect.used.site.unit.path) || suspect.was_read() {
        return None;
    }
    if let Some(quote) = open_quote(before) {
        // Double quotes mostly hold a name, which is the program's own unless the statement defines it.
        let start = before.rsplit_once(quote).map_or(before, |(start, _)| start);
        let is_value = quote == '\''
            || start.trim_end().ends_with('=')
            || start.ends_with(" IN (")
            || ends_with_word(start, "authorization user role database");
        return (is_value && (is_run || takes_value(start)))
            .then_some("stands between quotes in SQL without being escaped");
    }
    let is_ordering = is_run && orders(suspect.used.name.as_str()) && !before.contains('(')
        || ends_in_ordering(before);
    if is_ordering && suspect.is_parameter() && suspect.is_named(Guess::Ordering) {
        return Some(
            "is pasted into a query's ordering, and is not held against a list of columns",
        );
    }
    if suspect.taint.origin.step == Derivation::Key && suspect.is_part_of(Guess::Filter) {
        return Some(
            "has keys that are pasted into SQL as names, and are not held against a list of columns",
        );
    }
    let is_value = before.trim_end().ends_with('=')
        && has_word(before, "where")
        && suspect.is_named(Guess::FreeText);
    let is_bound = before.ends_with("BETWEEN ") || before.ends_with("BETWEEN \0 AND ");
    let is_savepoint = ends_with_word(before, "savepoint") && before.ends_with(' ');
    (suspect.is_parameter() && (is_value || is_bound) || is_savepoint)
        .then_some("is pasted into SQL as it is")
}

pub(super) fn may_have_shape(site: Site<'_>, values: &[Value<'_>]) -> bool {
    let texts = values.iter().filter_map(|value| value.text.as_deref());
    Guess::Ordering.fits(site.first_line().code())
        || texts
            .into_iter()
            .any(|text| text.contains(['\'', '=']) || ends_in_ordering(text))
}

fn orders(call: &str) -> bool {
    has_word(call, "order sort group reorder startpage")
}

/// Whether the last clause of the text is `ORDER BY` or `GROUP BY`.
fn ends_in_ordering(sql: &str) -> bool {
    let lower = sql.to_ascii_lowercase();
    let clause = ["order by", "group by"]
        .iter()
        .filter_map(|clause| lower.rfind(clause))
        .max();
    clause.is_some_and(|start| !has_word(&lower[start..], "limit offset having select union"))
}

/// Whether a string that opens after this text is an operand.
fn takes_value(sql: &str) -> bool {
    sql.trim_end().ends_with(['=', '(', ',', '<', '>'])
        || ends_with_word(
            sql,
            "like ilike regexp database password by interval authorization user role default comment",
        )
}

/// Whether the text is a statement or a clause. Prose has many of the same words, so their order counts.
pub(super) fn reads_as_part(text: &str) -> bool {
    let start = text.trim_start_matches(|c: char| c.is_whitespace() || "(\0".contains(c));
    let mut tokens = start.split_whitespace();
    let (first, second) = (
        tokens.next().unwrap_or_default(),
        tokens.next().unwrap_or_default(),
    );
    // Prose starts with a capital, and SQL is written in one case.
    let is_prose = first.starts_with(char::is_uppercase)
        && first.contains(char::is_lowercase)
        && !text.contains('=');
    let compares = || {
        text.contains('=')
            || text.contains(" IN (")
            || has_word(text, "like ilike") && text.contains('\'')
    };
    let is_statement = match first.to_ascii_lowercase().as_str() {
        "select" | "with" => {
            has_word(text, "from") && (compares() || has_word(text, "where orderby groupby"))
                || first == "SELECT" && second.contains("('")
        }
        "insert" | "replace" => is_among(second, "into ignore or"),
        "update" => has_word(text, "set") && compares(),
        "delete" => is_among(second, "from") && has_word(text, "where"),
        "create" | "alter" | "drop" => {
            is_among(second, "table schema database user role") && !text.contains(':')
        }
        "attach" => is_among(second, "database"),
        "savepoint" | "rollback" | "release" => has_word(text, "savepoint") && tokens.count() < 4,
        "where" | "having" => compares(),
        "and" | "or" => {
            compares()
                && tokens.next().is_none_or(|third| {
                    third.starts_with(['=', '<', '>', '!'])
                        || is_among(third, "like ilike in not and or")
                        || second.contains('=')
                })
        }
        "from" | "join" | "left" | "inner" => has_word(text, "where on") && compares(),
        "order" | "group" => is_among(second, "by"),
        // A condition by itself, which other code puts after `WHERE`.
        _ => {
            let operand = tokens.next().unwrap_or_default();
            is_listed("LIKE ILIKE", second) && operand.starts_with('\'')
                || second == "like" && operand.starts_with("'%")
                || second == "IN" && operand.starts_with('(')
        }
    };
    is_statement && !is_prose
        || text.contains(" BETWEEN \0 AND ")
        || text.ends_with(" BETWEEN ")
        || (text.contains("->>") || text.contains("#>>") || text.contains("json_extract("))
            && text.contains('\'')
}

pub(super) fn reads_as_ldap_filter(text: &str) -> bool {
    let attribute = text
        .trim_start_matches(['(', '&', '|'])
        .split('=')
        .next()
        .unwrap_or_default();
    text.starts_with('(')
        && is_among(
            attribute,
            "uid cn mail objectclass objectcategory samaccountname userprincipalname member memberuid",
        )
}
