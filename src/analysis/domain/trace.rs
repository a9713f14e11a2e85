//! The path that input has taken, as a finding shows it.

use std::rc::Rc;

use super::stores::Place;
use crate::analysis::index::Site;
use crate::syntax::ir::Symbol;
use crate::words::quoted;

/// One step of the path that a finding shows.
pub struct Trace<'a> {
    pub site: Site<'a>,
    pub note: Note,
    pub previous: Option<Rc<Trace<'a>>>,
    pub(super) length: u8,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Note {
    Source,
    Assigned(Symbol),
    Built,
    Passed(Symbol),
    Returned(Symbol),
    Stored(Place),
    ReadBack,
}

impl Note {
    /// What happens to the input at `site`.
    pub fn describe(self, site: Site<'_>) -> String {
        let named = |verb: &str, name: Symbol| match name.is_empty() {
            true => format!("{verb} a closure"),
            false => format!("{verb} {}", quoted(&name)),
        };
        match self {
            Self::Source => format!("input comes from {}", quoted(site.code())),
            Self::Assigned(name) => named("it is assigned to", name),
            Self::Built => "it is built into a string".to_owned(),
            Self::Passed(name) => named("it is passed to", name),
            Self::Returned(name) => named("it is returned from", name),
            Self::Stored(place) => format!("it is stored in {place}"),
            Self::ReadBack => format!("it is read back with {}", quoted(site.code())),
        }
    }
}

impl<'a> Trace<'a> {
    pub(super) fn starting_at(site: Site<'a>) -> Rc<Self> {
        Rc::new(Self {
            site,
            note: Note::Source,
            previous: None,
            length: 1,
        })
    }

    /// From the source onwards.
    pub fn steps(&self) -> Vec<(Site<'a>, Note)> {
        let mut steps: Vec<_> = std::iter::successors(Some(self), |step| step.previous.as_deref())
            .map(|step| (step.site, step.note))
            .collect();
        steps.reverse();
        steps
    }
}
