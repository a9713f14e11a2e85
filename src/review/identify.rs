//! Finding ids. Dismissals and review comments store them, so how they are made must not change.

use std::collections::HashMap;

use crate::change::Change;
use crate::digest::digest;
use crate::report::{Finding, Origin};
use crate::words::without_spaces;

const ID_LENGTH: usize = 12;

pub(super) fn assign_ids(change: &Change, findings: &mut [Finding]) {
    // Old flaws count first, so that a new twin of a dismissed one does not inherit its id.
    findings.sort_by(|a, b| {
        let is_new = |finding: &Finding| finding.origin == Origin::Introduced;
        (is_new(a), &a.path, a.line, &a.rule).cmp(&(is_new(b), &b.path, b.line, &b.rule))
    });
    let mut twins: HashMap<String, u32> = HashMap::new();
    for finding in findings {
        if finding.identity.is_empty() {
            let text = change.head.read(&finding.path).unwrap_or_default();
            let code = without_spaces(text.lines(finding.line..=finding.end_line));
            finding.identity = format!("{}\0{code}", finding.path);
        }
        let flaw = digest([finding.rule.as_str(), &finding.identity]);
        let earlier = twins.entry(flaw.clone()).or_default();
        finding.id = digest([flaw.as_str(), &earlier.to_string()])[..ID_LENGTH].to_owned();
        *earlier += 1;
    }
}
