//! What the checks before an operation mean: a protection lost, one lacking, or one that does nothing.

pub mod issue;
mod lacking;
pub mod lost;
pub mod mistakes;

use std::cell::LazyCell;

use self::issue::Issue;
use self::lacking::Peer;
use super::reader::Reader;
use super::subject::{Form, Subject};
use crate::analysis::limits::Limit;
use crate::analysis::specs::Guess;

/// What is wrong with the chosen ones of a file's subjects, whatever the other side has.
pub fn flaws<'a>(
    reader: &Reader<'a>,
    subjects: &[Subject<'a>],
    is_chosen: impl Fn(&Subject<'a>) -> bool,
) -> Vec<Issue<'a>> {
    let with_code = subjects
        .iter()
        .filter(|subject| matches!(subject.form, Form::Route(_) | Form::Function(_)));
    let handlers = with_code.clone().filter(|subject| subject.is_handler);
    let peers =
        LazyCell::new(|| Vec::from_iter(handlers.map(|subject| Peer::new(reader, subject))));
    let may_err = |subject: &Subject<'a>| {
        Guess::IdentityCheck.fits(&subject.name) || subject.site.code().contains("async")
    };
    let (mut issues, mut handlers_so_far) = (Vec::new(), 0_usize);
    for subject in with_code {
        let first_peer = handlers_so_far.saturating_sub(Limit::Peers.value() / 2);
        handlers_so_far += usize::from(subject.is_handler);
        if !is_chosen(subject) || !subject.is_handler && !may_err(subject) {
            continue;
        }
        if reader.side.project.stop_reason().is_some() {
            break;
        }
        let own = Peer::new(reader, subject);
        let mistakes = mistakes::of(reader, subject, &own.protected);
        if mistakes.is_empty() && subject.is_handler {
            let nearest = &peers[first_peer..peers.len().min(first_peer + Limit::Peers.value())];
            issues.extend(lacking::of(reader, &own, nearest));
        }
        issues.extend(mistakes);
    }
    issues
}
