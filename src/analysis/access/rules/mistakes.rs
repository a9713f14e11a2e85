//! Checks that protect nothing, as they are written.

use super::issue::{self, Certainty, Issue, Place};
use crate::analysis::access::body::{Mistake, MistakeKind};
use crate::analysis::access::check::{Check, Kind};
use crate::analysis::access::code;
use crate::analysis::access::protected::{self, Protected};
use crate::analysis::access::reader::Reader;
use crate::analysis::access::subject::{self, Subject};
use crate::analysis::index::{Unit, root_name};
use crate::analysis::specs::Guess;
use crate::syntax::ir::{Expr, symbol};
use crate::words::{has_word, is_among, quoted};

pub fn of<'a>(
    reader: &Reader<'a>,
    subject: &Subject<'a>,
    protected: &Protected<'a>,
) -> Vec<Issue<'a>> {
    let unit = subject.site.unit;
    let is_here = |mistake: &&Mistake<'a>| mistake.check.site.unit == unit;
    let mut mistakes: Vec<_> = protected
        .body
        .mistakes
        .iter()
        .filter(is_here)
        .cloned()
        .collect();
    // Without a write after it, the refusal is at least what the client gets.
    mistakes.retain(|mistake| {
        let mut later = protected
            .body
            .operations
            .iter()
            .filter(|operation| operation.site.span.start > mistake.check.site.span.end);
        match mistake.kind {
            MistakeKind::NoReturn => {
                subject.is_handler
                    && !unit.conventions().files_are_served
                    && later.any(|operation| {
                        operation.writes
                            && operation
                                .checks
                                .iter()
                                .all(|check| !check.is_like(&mistake.check))
                    })
            }
            MistakeKind::Ignored => subject.is_handler && !mistake.check.inner.is_empty(),
            _ => true,
        }
    });
    if let Some((route, function)) = subject.route().zip(protected.function) {
        let above = reader
            .guards(function)
            .iter()
            .find(|check| protected::is_above_route(check, unit, route))
            .cloned();
        mistakes.extend(above.map(|check| Mistake {
            kind: MistakeKind::AboveRoute,
            check,
        }));
    }
    mistakes.extend(unanchored(subject));
    let issue = |Mistake { kind, check }| {
        let (code, why) = (quoted(&Check::text(&check)), kind.explanation());
        let message = match kind {
            MistakeKind::Unanchored => {
                format!("{code} decides which requests need no check. {why}")
            }
            _ => format!("{code} does not protect {}. {why}", quoted(&subject.name)),
        };
        Issue::new(
            issue::rule_of(&check),
            &subject.name,
            Place::Head(check.site),
            message,
            Certainty::High,
        )
    };
    mistakes.into_iter().map(issue).collect()
}

/// `if (req.originalUrl.includes("/public")) return next()`, in code that authenticates.
fn unanchored<'a>(subject: &Subject<'a>) -> Option<Mistake<'a>> {
    let (unit, module) = (subject.site.unit, &subject.site.unit.module);
    if !Guess::IdentityCheck.fits(&subject.name)
        || !matches!(subject.form, subject::Form::Function(_))
    {
        return None;
    }
    let code = subject.site.code();
    let exempts = has_word(
        &subject.name,
        "not skip* ignor* public exempt* exclude* bypass*",
    ) || code.contains("return next()");
    let is_address = |expr| {
        Guess::WholeAddress.fits(&code::name(module, expr))
            && root_name(module, code::plain(module, expr))
                .is_some_and(|root| is_among(&root, "req request"))
    };
    let has_unanchored_pattern = || {
        module.exprs().any(
            |(_, expr)| matches!(expr, Expr::Regex { pattern, .. } if pattern.starts_with("\\/")),
        )
    };
    let found = unit
        .exprs_within(subject.site.span)
        .filter(|_| exempts)
        .find(|&expr| {
            code::link(module, expr).is_some_and(|(link, receiver)| match &*link.name {
                "includes" | "endsWith" | "endswith" => receiver.is_some_and(is_address),
                "test" => link.positional().any(is_address) && has_unanchored_pattern(),
                _ => false,
            })
        })?;
    Some(Mistake {
        kind: MistakeKind::Unanchored,
        check: Check::new(
            Kind::Identity,
            unit.site_of(found),
            code::name(module, found),
        ),
    })
}

pub fn may_set_same_site(unit: &Unit) -> bool {
    ["SAMESITE", "ameSite", "samesite", "same_site"]
        .iter()
        .any(|word| unit.text.as_str().contains(word))
}

/// The session's cookie goes with other sites' requests, and the project has no CSRF token.
pub fn cross_site_session<'a>(reader: &Reader<'a>, unit: &'a Unit) -> Option<Issue<'a>> {
    let module = &unit.module;
    let mut exprs = may_set_same_site(unit).then(|| module.exprs().map(|(id, _)| id))?;
    let site = exprs.find_map(|id| {
        let (name, value) = code::assignment(module, id)
            .filter(|(name, _)| has_word(name, "session"))
            .or_else(|| {
                let (link, _) =
                    code::link(module, id).filter(|(link, _)| has_word(&link.name, "session"))?;
                Some((
                    symbol!("samesite"),
                    code::entry(module, link.option(module, "cookie")?, "samesite")?,
                ))
            })?;
        (has_word(&name, "samesite") && code::text(module, value)?.eq_ignore_ascii_case("none"))
            .then(|| unit.site_of(value))
    })?;
    let has_token = ["csrf", "xsrf", "csurf"]
        .iter()
        .any(|word| reader.side.index().has_word(unit.language, word));
    let message = "With `SameSite=None`, browsers send the session's cookie with requests that other sites make, and the project checks no CSRF token.";
    (!has_token).then(|| {
        Issue::new(
            issue::CSRF,
            "this file",
            Place::Head(site),
            message.to_owned(),
            Certainty::High,
        )
    })
}
