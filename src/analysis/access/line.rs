//! What is known of access at one line, for `vetdiff explain`.

use std::rc::Rc;

use super::protected::Reach;
use super::reader::Reader;
use super::subject;
use crate::analysis::index::{Side, Site, Unit};

pub struct LineChecks<'a> {
    /// The route or the function that the line is in.
    pub name: String,
    /// Each check that has passed when the line runs, with what it is about.
    pub checks: Vec<(Site<'a>, &'static str)>,
    /// The caller's values that the line's queries are narrowed by.
    pub scopes: Vec<Site<'a>>,
}

/// `None` where the line is in no handler and behind no check. `handler` names one that the line is known to be in.
pub fn checks_at<'a>(
    side: Side<'a>,
    unit: &'a Unit,
    line: u32,
    handler: Option<String>,
) -> Option<LineChecks<'a>> {
    let reader = Reader::new(side, Rc::default());
    let subjects = subject::all(&reader, unit, &handler.into_iter().collect());
    let around = subjects
        .iter()
        .filter(|subject| subject.extent().lines().contains(&line) || subject.site.span.is_empty());
    let subject = around.min_by_key(|subject| {
        (
            subject.site.span.is_empty(),
            subject.extent().span.range().len(),
        )
    })?;
    let protected = subject.protected(&reader, Reach::Project);
    let operations = protected.body.operations.iter();
    let here: Vec<_> = operations
        .filter(|operation| operation.site.unit == unit && operation.site.lines().contains(&line))
        .collect();
    let in_body = here
        .first()
        .map_or(&protected.body.checks, |operation| &operation.checks);
    let checks = protected
        .guards
        .iter()
        .chain(in_body)
        .filter(|check| &*check.name != "method" || !check.is_wrapper());
    let checks: Vec<_> = checks
        .map(|check| (check.site, check.kind.description()))
        .collect();
    let scopes = here
        .iter()
        .filter(|operation| operation.is_query)
        .flat_map(|operation| &operation.scopes);
    let scopes: Vec<_> = scopes.map(|scope| scope.site).collect();
    let is_route = subject.route().is_some() || subject.is_handler && protected.function.is_some();
    (is_route || !checks.is_empty()).then(|| LineChecks {
        name: subject.name.clone(),
        checks,
        scopes,
    })
}
