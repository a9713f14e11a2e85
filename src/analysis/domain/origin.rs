//! Where a piece of input came from: a source, or a parameter of a function that is being summarised.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::stores::{Container, Place};
use super::target::FunctionKey;
use crate::analysis::index::Site;
use crate::analysis::specs::{Guess, Source, SourceKind};
use crate::syntax::ir::{FuncId, Symbol};

/// Which piece of input it is: a source and the steps taken from it. A check of one piece holds
/// for every value that carries that piece or a part of it.
pub struct Origin<'a> {
    pub parent: Option<Rc<Origin<'a>>>,
    pub token: u64,
    pub step: Derivation,
    /// The token that stands for every element, or every key, of its parent, if it is one of those.
    pub siblings: Option<u64>,
    pub kind: SourceKind,
    /// The function in which the source was read.
    pub function: Option<FuncId>,
    pub source: Site<'a>,
    /// What stored data was read from.
    pub container: Option<Container>,
    /// The row that makes it input, if one does.
    pub row: Option<&'static Source>,
    /// Set when it stands for whatever a caller passes, while a function is summarised.
    pub placeholder: Option<Rc<Placeholder>>,
    pub depth: u8,
}

/// What a function is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Formal {
    Receiver,
    Parameter(usize),
}

/// The way from a value to a piece of it: each step with its detail.
pub type Steps = Vec<(Derivation, u64)>;

pub struct Placeholder {
    pub function: FunctionKey,
    pub formal: Formal,
    /// Each piece that was taken from it, with its parent. A fact names a piece by token alone.
    pub(super) pieces: RefCell<FxHashMap<u64, (u64, Derivation, u64)>>,
    token: u64,
}

impl Placeholder {
    pub fn new(function: FunctionKey, formal: Formal, token: u64) -> Self {
        Self {
            function,
            formal,
            pieces: RefCell::default(),
            token,
        }
    }

    /// `None` if the token is no piece of it.
    pub fn steps_to(&self, mut token: u64) -> Option<Steps> {
        let (pieces, mut steps) = (self.pieces.borrow(), Steps::new());
        while token != self.token && steps.len() <= pieces.len() {
            let &(parent, step, detail) = pieces.get(&token)?;
            steps.push((step, detail));
            token = parent;
        }
        steps.reverse();
        Some(steps)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Derivation {
    /// A field or key of its parent; for a source, its name.
    Member(Symbol),
    Element,
    Key,
    /// Its parent with escapes undone.
    Decoded,
    /// What a function made of its parent.
    Through(Symbol),
}

impl<'a> Origin<'a> {
    pub fn new(
        kind: SourceKind,
        name: Symbol,
        token: u64,
        source: Site<'a>,
        function: Option<FuncId>,
    ) -> Self {
        Self {
            parent: None,
            token,
            step: Derivation::Member(name),
            kind,
            function,
            source,
            siblings: None,
            container: None,
            row: None,
            placeholder: None,
            depth: 0,
        }
    }

    /// Itself, then each piece that it is derived from.
    pub fn lineage(&self) -> impl Iterator<Item = &Origin<'a>> {
        std::iter::successors(Some(self), |origin| origin.parent.as_deref())
    }

    /// Itself, then each value that it was parsed, resolved or cut from.
    pub fn originals(&self) -> impl Iterator<Item = &Origin<'a>> {
        std::iter::successors(Some(self), |origin| {
            let is_form = matches!(origin.step, Derivation::Through(_) | Derivation::Decoded);
            origin
                .parent
                .as_deref()
                .filter(|_| is_form || origin.is_named_host())
        })
    }

    pub fn is_named_host(&self) -> bool {
        self.is_named_like(Guess::Host)
    }

    /// Whether the field or the function that gave this piece has such a name.
    pub fn is_named_like(&self, guess: Guess) -> bool {
        match self.step {
            Derivation::Member(name) | Derivation::Through(name) => guess.fits(&name),
            _ => false,
        }
    }

    /// Whether it is the list of a text's pieces.
    pub fn is_split(&self) -> bool {
        matches!(self.step, Derivation::Through(name) if Guess::Splitter.fits(&name))
    }

    /// The source's name, then each field or key that was taken from it.
    pub fn members(&self) -> Vec<Symbol> {
        let mut names: Vec<_> = self
            .lineage()
            .filter_map(|origin| match origin.step {
                Derivation::Member(name) => Some(name),
                _ => None,
            })
            .collect();
        names.reverse();
        names
    }

    /// Names the input without line numbers or local names: `query.id`.
    pub fn key(&self) -> String {
        let names: Vec<_> = self.members().into_iter().map(Symbol::as_str).collect();
        names.join(".")
    }

    /// The position of the parameter that it is, or is a piece of.
    pub fn parameter(&self) -> Option<(FuncId, usize)> {
        let position = self.members().first()?.parse().ok()?;
        self.function
            .filter(|_| self.kind == SourceKind::Api)
            .zip(Some(position))
    }

    /// The key or column that stored data was read from.
    pub fn place(&self) -> Option<Place> {
        self.container?.place(self.members().get(1..)?)
    }
}
