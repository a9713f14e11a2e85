//! Says whether this set-up will work, and what to do if not.
//!
//! The local checks run first, then the endpoint's, and each is printed as soon as it is done.
//! They send the model nothing of the user's code.

mod context;
mod coverage;
mod local;
mod model;
mod quality;
mod survey;

use anyhow::Result;
pub use survey::{Survey, counts};

use crate::config::Flags;
use crate::progress::Observer;

pub struct Check {
    pub health: Health,
    pub subject: &'static str,
    /// May quote the repository or the server, and may span lines.
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Good,
    /// Neither good nor bad: a choice that the user should know of.
    Note,
    /// Reviews will run, but worse than the user may expect.
    Warning,
    Broken,
}

/// Receives each check as soon as it is done.
struct Checklist<'a>(&'a mut dyn FnMut(Check));

impl Checklist<'_> {
    fn add(&mut self, health: Health, subject: &'static str, text: impl Into<String>) {
        let text = text.into();
        (self.0)(Check {
            health,
            subject,
            text,
        });
    }
}

pub fn check(flags: &Flags, progress: &Observer, on_check: &mut dyn FnMut(Check)) -> Result<()> {
    let checklist = &mut Checklist(on_check);
    let repo = local::repository(checklist);
    let settings = local::settings(flags, repo.as_ref(), checklist);
    if let Some(repo) = &repo {
        local::hook(repo, checklist);
    }
    let Some(settings) = settings else {
        return Ok(());
    };
    if let Some(repo) = &repo {
        coverage::check(repo, &settings, checklist);
    }
    local::privacy(&settings, checklist);
    let Some(model) = &settings.model else {
        local::no_model(flags, &settings, checklist);
        return Ok(());
    };
    match model::check(&settings, model, flags, checklist)? {
        Some(working_flags) => quality::check(&working_flags, progress, checklist),
        None => Ok(()),
    }
}
