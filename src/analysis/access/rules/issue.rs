//! What the rules of access control report.

use crate::analysis::access::check::{Check, Kind};
use crate::analysis::access::protected::Protected;
use crate::analysis::access::subject::Subject;
use crate::analysis::index::Site;
use crate::analysis::specs::Guess;

pub const AUTHENTICATION: &str = "missing-authentication";
pub const AUTHORIZATION: &str = "missing-authorization";
pub const OWNERSHIP: &str = "missing-ownership-check";
pub const CSRF: &str = "csrf-disabled";

pub struct Issue<'a> {
    pub rule: &'static str,
    /// The name of the route or function, which gives the finding its id.
    pub subject: String,
    pub place: Place<'a>,
    pub message: String,
    pub certainty: Certainty,
    /// Other code that shows what is wrong, each with a note.
    pub related: Vec<(Site<'a>, String)>,
    pub is_old: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place<'a> {
    Head(Site<'a>),
    /// Code of the base that the change takes away or rewrites.
    Base(Site<'a>),
}

/// In order of strength.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// Only a model sees it, with this reason.
    Lead(&'static str),
    /// A question, with the link that was not seen.
    Medium(&'static str),
    High,
}

pub const MAY_BE_OPEN: Certainty = Certainty::Medium(
    "Whether it is meant to be open, or is protected in a place that was not seen.",
);

impl<'a> Issue<'a> {
    pub fn new(
        rule: &'static str,
        subject: &str,
        place: Place<'a>,
        message: String,
        certainty: Certainty,
    ) -> Self {
        Self {
            rule,
            subject: subject.to_owned(),
            place,
            message,
            certainty,
            related: Vec::new(),
            is_old: false,
        }
    }

    pub fn with_note(mut self, site: Site<'a>, note: impl Into<String>) -> Self {
        self.related.push((site, note.into()));
        self
    }
}

impl<'a> Place<'a> {
    pub fn site(self) -> Site<'a> {
        let (Self::Head(site) | Self::Base(site)) = self;
        site
    }

    pub fn is_in_head(self) -> bool {
        matches!(self, Self::Head(_))
    }
}

impl Certainty {
    pub fn is_lead(self) -> bool {
        matches!(self, Self::Lead(_))
    }
}

pub fn rule_of(check: &Check<'_>) -> &'static str {
    match check.kind {
        Kind::Identity => AUTHENTICATION,
        Kind::Rights => AUTHORIZATION,
        Kind::Csrf | Kind::Post => CSRF,
        _ => "removed-protection",
    }
}

/// Whether a route's name or path says that it is open on purpose.
pub fn is_meant_to_be_open(subject: &Subject<'_>, protected: &Protected<'_>) -> bool {
    let own_name = subject
        .name
        .rsplit(['.', '/', '#'])
        .next()
        .unwrap_or_default();
    is_open_path(&protected.path) || Guess::OpenRoute.fits(own_name)
}

pub fn is_open_path(path: &str) -> bool {
    let last = path
        .rsplit('/')
        .find(|part| part.starts_with(char::is_alphabetic));
    Guess::OpenRoute.fits(last.unwrap_or_default()) || Guess::OpenPath.fits(path)
}
