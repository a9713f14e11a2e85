//! Says in advance which of a repository's code a review with no model would leave unread.

use super::Health::{Good, Note, Warning};
use super::{Checklist, Survey, counts};
use crate::change::Repo;
use crate::config::Settings;
use crate::report::{advice_for_unread, glob_for_language};

const SUBJECT: &str = "coverage";
/// Enough for the line to be pasted as it is in nearly any repository.
const MAX_SUGGESTED_GLOBS: usize = 100;

pub fn check(repo: &Repo, settings: &Settings, checklist: &mut Checklist<'_>) {
    let head = repo.resolve("HEAD").and_then(|head| repo.snapshot(head));
    let Ok(Survey {
        accepted, unread, ..
    }) = head.and_then(|head| Survey::of(&head, settings))
    else {
        return;
    };

    let lacking = format!("the analysis does not read {}", counts(&unread));
    match (&settings.model, unread.is_empty(), accepted.is_empty()) {
        (_, true, true) => checklist.add(
            Good,
            SUBJECT,
            "the analysis reads all the program code here",
        ),
        (_, true, false) => {}
        (Some(_), false, _) => checklist.add(
            Note,
            SUBJECT,
            format!(
                "{lacking}; the model does, and without it a change to that code is incomplete"
            ),
        ),
        (None, false, _) => {
            let advice = advice_for_unread(
                unread.iter().map(|(_, path)| glob_for_language(path)),
                MAX_SUGGESTED_GLOBS,
            );
            let text = format!("{lacking}, so a change to that code is incomplete; {advice}");
            checklist.add(Warning, SUBJECT, text);
        }
    }
    if !accepted.is_empty() {
        let text = format!(
            "accept_shallow lets {} pass on the text checks alone",
            counts(&accepted)
        );
        checklist.add(Note, SUBJECT, text);
    }
}
