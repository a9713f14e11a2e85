//! Text that ends up where it should not: an error in a response, and input in a header, a log or
//! the session.

use super::Verdict;
use super::flows::{FlowRule, Sources, as_text, whole};
use crate::analysis::domain::doubt::Doubt;
use crate::analysis::domain::origin::Origin;
use crate::analysis::domain::taint::Taint;
use crate::analysis::specs::{Class, Classes, Guess};

pub static ERROR_EXPOSURE: FlowRule = FlowRule {
    exposed: whole,
    in_context: tells_attacker,
    sources: Sources::Errors,
    ..FlowRule::to("the response")
};

pub static TRUST_BOUNDARY: FlowRule = FlowRule {
    exposed: whole,
    sources: Sources::RequestOnly,
    ..FlowRule::to("the session without being checked")
};

pub static HEADER: FlowRule = FlowRule {
    exposed: |used| {
        let worst = match used.sink().is_some_and(|row| row.raw) {
            true => Verdict::Flaw,
            false => Verdict::Doubtful(Doubt::LineBreaksRejected),
        };
        let pieces = as_text(&used.values, used.form()).into_iter();
        pieces.map(|(taint, _)| (taint, worst)).collect()
    },
    shape: |suspect| {
        (suspect.used.sink().is_none() && is_quoted_name(suspect.taint)).then_some(
            "stands between quotes in a header, with its own quotes and line breaks left in",
        )
    },
    sources: Sources::RequestOnly,
    ..FlowRule::to("a header, where a line break starts another")
};

pub static LOG: FlowRule = FlowRule {
    exposed: whole,
    in_context: |_| Verdict::Doubtful(Doubt::LineBreaksRejected),
    sources: Sources::RequestOnly,
    ..FlowRule::to("a log entry")
};

/// Whether the text is a `Content-Disposition`, or a part of one, with a name that varies.
pub(super) fn reads_as_disposition(text: &str) -> bool {
    ["; filename=\"\0", "form-data; name=\"\0"]
        .iter()
        .any(|start| text.contains(start))
}

/// Whether the input starts a quoted name there, and can end it.
pub(super) fn is_quoted_name(taint: &Taint<'_>) -> bool {
    taint.before().ends_with("name=\"") && !taint.lacks("\"")
}

/// All that the text of an error can do.
pub const HARMS_OF_ERRORS: Classes = Classes::of(&[Class::ErrorExposure]);

/// A stack trace or a database's error shows code and queries. Any other message seldom helps an attacker.
fn tells_attacker(taint: &Taint<'_>) -> Verdict {
    let is_telling = |piece: &Origin<'_>| piece.is_named_like(Guess::TellingError);
    let source = taint.origin.source;
    let caught = (!source.unit.traits().returns_errors).then(|| source.code());
    match taint.origin.lineage().any(is_telling)
        || caught.is_some_and(|code| taint.origin.row.is_some() || Guess::TellingError.fits(code))
    {
        true => Verdict::Flaw,
        false => Verdict::Doubtful(Doubt::OnlyAMessage),
    }
}
