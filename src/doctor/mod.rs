//! Says whether this set-up will work, and what to do if not.
//!
//! The checks run from the nearest thing to the farthest, and each is told as soon as it is known.
//! They send the model nothing of the user's code.

mod context;
mod judgement;
mod local;
mod model;

use anyhow::Result;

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

/// Where the checks go.
struct Chart<'a>(&'a mut dyn FnMut(Check));

impl Chart<'_> {
    fn add(&mut self, health: Health, subject: &'static str, text: impl Into<String>) {
        let text = text.into();
        (self.0)(Check {
            health,
            subject,
            text,
        });
    }
}

pub fn examine(flags: &Flags, progress: &Observer, tell: &mut dyn FnMut(Check)) -> Result<()> {
    let chart = &mut Chart(tell);
    let repo = local::repository(chart);
    let settings = local::settings(flags, repo.as_ref(), chart);
    if let Some(repo) = &repo {
        local::hook(repo, chart);
    }
    let Some(settings) = settings else {
        return Ok(());
    };
    local::privacy(&settings, chart);
    let Some(model) = &settings.model else {
        local::no_model(flags, &settings, chart);
        return Ok(());
    };
    match model::examine(&settings, model, flags, chart)? {
        Some(working_flags) => judgement::examine(&working_flags, progress, chart),
        None => Ok(()),
    }
}
