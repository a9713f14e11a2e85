//! The rows of the table of routes.

use super::body::value::Tie;
use super::check::{Barrier, Check, Kind};
use super::code;
use super::protected::{self, Protected, Reach};
use super::reader::Reader;
use super::routes::{self, ANY_METHOD};
use super::rules::lost::paths::Rules;
use super::subject::{Form, Subject};
use crate::analysis::index::{Site, Unit};
use crate::change::ChangedFile;
use crate::report::{self, RouteChange};
use crate::syntax::ir::Span;

/// The rows of the routes that an edited subject is, or answers.
pub fn rows<'a>(
    base: &Reader<'a>,
    head: &Reader<'a>,
    before: Option<&Subject<'a>>,
    after: &Subject<'a>,
) -> Vec<report::Route> {
    let unit = after.site.unit;
    let own_row = |reach| {
        let old = before.map(|before| before.protected(base, reach));
        let old = before.map(method_of).zip(old.as_ref());
        row(
            after.site,
            method_of(after),
            old,
            &after.protected(head, reach),
        )
    };
    // Other files are read only once this one shows a difference.
    let differs = || own_row(Reach::File).is_some();
    match (&after.form, before) {
        (Form::Route(route), _) if !protected::is_answered(head, unit, route) => Vec::new(),
        (Form::Route(_), None) => Vec::from_iter(own_row(Reach::Project)),
        (Form::Route(_) | Form::Mount(_), Some(_)) if differs() => {
            Vec::from_iter(own_row(Reach::Project))
        }
        // A new handler has no row of its own, since its routes are new too.
        (Form::Function(id), Some(before))
            if after.is_handler && head.side.project.has_base() && differs() =>
        {
            let routed = protected::routes_to(head, (unit, *id)).into_iter();
            let rows = routed.filter_map(|(home, route)| {
                let old = before.protected(base, Reach::Project);
                let new = Protected {
                    path: Subject::of_route(home, &route)
                        .protected(head, Reach::Project)
                        .path,
                    ..after.protected(head, Reach::Project)
                };
                row(after.site, &route.method, Some((&route.method, &old)), &new)
            });
            rows.collect()
        }
        _ => Vec::new(),
    }
}

fn method_of<'s>(subject: &'s Subject<'_>) -> &'s str {
    subject.route().map_or(ANY_METHOD, |route| &route.method)
}

/// A row for each path rule that the file's edit adds or removes.
pub fn rule_rows<'a>(
    file: &ChangedFile,
    unit: &'a Unit,
    old: &Rules<'_, 'a>,
    new: &Rules<'_, 'a>,
) -> Vec<report::Route> {
    if old.all.is_empty() {
        return Vec::new();
    }
    let line_of = |unit: &Unit, span| *unit.lines(span).start();
    let added = new
        .without(old)
        .map(|(unit, rule)| (line_of(unit, rule.span), rule));
    let removed = old
        .without(new)
        .map(|(unit, rule)| (file.head_line_of(line_of(unit, rule.span)), rule));
    let rules = added
        .chain(removed)
        .filter(|(_, rule)| rule.form != routes::Form::Router);
    let site = Site {
        unit,
        span: Span::default(),
    };
    let rows = rules.filter_map(|(line, rule)| {
        let [before, after] = [old, new].map(|rules| Protected {
            guards: rules.before(rule),
            path: rule.pattern.clone(),
            ..Protected::default()
        });
        let method = rule.method.as_deref().unwrap_or(ANY_METHOD);
        let row = row(site, method, Some((method, &before)), &after)?;
        Some(report::Route { line, ..row })
    });
    rows.collect()
}

/// The row of a route, unless its method and its protection are as they were.
fn row(
    site: Site<'_>,
    method: &str,
    before: Option<(&str, &Protected<'_>)>,
    after: &Protected<'_>,
) -> Option<report::Route> {
    let (checks, scopes) = (shown(after, &site.unit.path), scoped_by(after));
    let texts = |checks: &[Check<'_>]| checks.iter().map(Check::text).collect::<Vec<_>>();
    let old = before.map(|(method, before)| {
        (
            method,
            texts(&shown(before, &site.unit.path)),
            scoped_by(before),
        )
    });
    let scope_texts = |scopes: &[Site<'_>]| {
        scopes
            .iter()
            .map(|site| code::brief(site.code()))
            .collect::<Vec<_>>()
    };
    let is_same = |(old_method, old, old_scopes): &(&str, Vec<String>, Vec<Site<'_>>)| {
        *old_method == method
            && *old == texts(&checks)
            && old_scopes.is_empty() == scopes.is_empty()
    };
    if old.as_ref().is_some_and(is_same) {
        return None;
    }
    let for_model = |check: &Check<'_>| match check.site.unit == site.unit {
        true if check.is_incidental => format!("a check inside {}", check.text()),
        true => check.text(),
        false => check.kind.description().to_owned(),
    };
    Some(report::Route {
        method: method.to_owned(),
        route: after.path.clone(),
        path: site.unit.path.clone(),
        line: site.line(),
        change: if before.is_some() {
            RouteChange::Changed
        } else {
            RouteChange::Added
        },
        before: old.map(|(_, checks, _)| checks).unwrap_or_default(),
        after: texts(&checks),
        scoped_by: scope_texts(&scopes),
        guarded: checks
            .iter()
            .any(|check| check.kind.is_about_caller() || check.kind == Kind::Proof),
        for_model: match &checks[..] {
            [] => format!("{method}: no check seen"),
            _ => format!(
                "{method}: {}",
                Vec::from_iter(checks.iter().map(for_model)).join(", ")
            ),
        },
    })
}

fn shown<'a>(protected: &Protected<'a>, path: &str) -> Vec<Check<'a>> {
    let in_body =
        protected.body.checks.iter().filter(|check| {
            check.barrier > Barrier::Return || check.is_sure && !check.is_incidental
        });
    let mut checks: Vec<Check<'a>> = Vec::new();
    for check in protected.guards.iter().chain(in_body) {
        // What every route of the project has, such as a CSRF token, would fill each row.
        let is_general = !check.kind.is_about_caller()
            && check.site.unit.path != path
            && protected.function.is_none_or(|(unit, id)| {
                !Site {
                    unit,
                    span: unit.module[id].span,
                }
                .contains(check.site)
            });
        let is_shown = check.kind != Kind::Unknown
            && (!is_general || check.kind == Kind::Public)
            && (check.kind != Kind::Post || &*check.name != "method");
        if is_shown && !checks.iter().any(|own| own.text() == check.text()) {
            checks.push(check.clone());
        }
    }
    checks
}

fn scoped_by<'a>(protected: &Protected<'a>) -> Vec<Site<'a>> {
    const MAX_SCOPES: usize = 3;
    let queries = protected
        .body
        .operations
        .iter()
        .filter(|operation| operation.is_query);
    let mut sites: Vec<Site<'a>> = Vec::new();
    for scope in queries
        .flat_map(|operation| &operation.scopes)
        .filter(|scope| scope.tie == Tie::Caller)
    {
        if sites.len() < MAX_SCOPES && !sites.iter().any(|site| site.code() == scope.site.code()) {
            sites.push(scope.site);
        }
    }
    sites
}
