//! A check, and what a name or a spec row says that it is about.

use std::rc::Rc;

use super::code;
use crate::analysis::index::{Site, Unit};
use crate::analysis::limits::Limit;
use crate::analysis::specs::{Guess, ProtectionKind};
use crate::syntax::ir::{Expr, ExprId, Literal, Part, Stmt, Symbol, symbol};
use crate::words::quoted;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Kind {
    /// Middleware whose code cannot be read. It may be a check by an unusual name.
    Unknown,
    /// It says that the route is open on purpose.
    Public,
    /// Of a rate or a size.
    Limit,
    /// Of a signature or a challenge.
    Proof,
    /// That the request is no GET.
    Post,
    Csrf,
    Identity,
    Rights,
}

impl Kind {
    pub fn is_about_caller(self) -> bool {
        self >= Self::Identity
    }

    pub fn protects(self) -> bool {
        self > Self::Public
    }

    pub fn description(self) -> &'static str {
        match self {
            Self::Unknown => "middleware",
            Self::Public => "a mark that it is public",
            Self::Limit => "a limit",
            Self::Proof => "a check of a signature",
            Self::Post => "a check of the method",
            Self::Csrf => "a check of a CSRF token",
            Self::Identity => "a check of identity",
            Self::Rights => "a check of rights",
        }
    }
}

/// How a check keeps a caller from the code behind it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Barrier {
    /// The code stands in a branch, and the function goes on without it.
    Branch,
    /// The function returns.
    Return,
    /// The function returns a 401, a 403 or the like.
    Refusal,
    /// The request ends, whoever called the function.
    Halt,
    /// It runs before the function: a decorator, middleware or a setting.
    Wrapper,
}

impl Barrier {
    pub fn refuses(self) -> bool {
        matches!(self, Self::Refusal | Self::Halt)
    }
}

#[derive(Clone)]
pub struct Check<'a> {
    pub kind: Kind,
    pub site: Site<'a>,
    /// How it is found again on the other side.
    pub name: Symbol,
    /// The names of the checks that its own code makes.
    pub inner: Rc<[Symbol]>,
    pub barrier: Barrier,
    /// The client's values that it looks at, by themselves or through a record.
    pub covers: Rc<[Symbol]>,
    pub reads_record: bool,
    /// It was seen to involve the caller, or to refuse. Otherwise only its name speaks.
    pub is_sure: bool,
    /// Its result may be an error or a refusal, so that either outcome may mean "go on".
    pub is_two_sided: bool,
    /// The code goes on where it is false.
    pub is_negated: bool,
    /// Some way to the code passes it by.
    pub is_conditional: bool,
    /// It is part of a helper that is called for something else.
    pub is_incidental: bool,
}

impl<'a> Check<'a> {
    pub fn new(kind: Kind, site: Site<'a>, name: Symbol) -> Self {
        Self {
            kind,
            site,
            name,
            inner: Rc::default(),
            barrier: Barrier::Wrapper,
            covers: Rc::default(),
            reads_record: false,
            is_sure: true,
            is_two_sided: false,
            is_negated: false,
            is_conditional: false,
            is_incidental: false,
        }
    }

    /// That the request is no GET, by a test or by the route's own method.
    pub fn of_method(site: Site<'a>) -> Self {
        Self::new(Kind::Post, site, symbol!("method"))
    }

    /// Its own name, and those of the checks in its code.
    pub fn names(&self) -> impl Iterator<Item = Symbol> {
        self.inner.iter().copied().chain([self.name])
    }

    /// Whether they are one check, though one of them may have moved into a helper.
    pub fn is_like(&self, other: &Check<'_>) -> bool {
        self.name == other.name
            || self.inner.contains(&other.name)
            || other.inner.contains(&self.name)
    }

    pub fn is_same(&self, other: &Check<'a>) -> bool {
        self.site == other.site && self.kind == other.kind && self.name == other.name
    }

    pub fn is_in(&self, checks: &[Check<'a>]) -> bool {
        checks.iter().any(|other| other.is_same(self))
    }

    /// Middleware that could not be read, and is named like a guard.
    pub fn may_guard(&self) -> bool {
        self.kind == Kind::Unknown && Guess::GuardingWrapper.fits(&self.name)
    }

    pub fn is_wrapper(&self) -> bool {
        self.barrier == Barrier::Wrapper
    }

    /// For a message about one of these files. A model reads messages, and may not see other files.
    pub fn quoted_in(&self, paths: &[&str]) -> String {
        match paths.contains(&&*self.site.unit.path) {
            true => quoted(&self.text()),
            false => format!("{} in another file", self.kind.description()),
        }
    }

    pub fn text(&self) -> String {
        code::brief(self.site.code().trim_start_matches('@'))
    }
}

/// Adds the checks that `list` lacks.
pub fn merge<'a>(list: &mut Vec<Check<'a>>, more: impl IntoIterator<Item = Check<'a>>) {
    for check in more {
        if !check.is_in(list) && Limit::Checks.has_room(list.len()) {
            list.push(check);
        }
    }
}

/// What a `protection` row says of a decorator, middleware or call.
pub fn kind_by_row(unit: &Unit, expr: ExprId) -> Option<Kind> {
    let rows = &unit.library.access;
    let written = unit.code_of(expr).trim_start_matches('@');
    let head = written.split('(').next().unwrap_or(written);
    let kind = rows
        .protection_named(head)
        .or_else(|| rows.protection_at(&code::library_path(unit, expr)?))?;
    Some(match kind {
        ProtectionKind::Auth => kind_by_name(written)
            .filter(|kind| kind.is_about_caller() || *kind == Kind::Public)
            .unwrap_or(Kind::Identity),
        ProtectionKind::Rights => Kind::Rights,
        ProtectionKind::Csrf => Kind::Csrf,
        ProtectionKind::Post => Kind::Post,
        ProtectionKind::Limit => Kind::Limit,
        ProtectionKind::Public => Kind::Public,
    })
}

pub fn kind_by_name(name: &str) -> Option<Kind> {
    let is_lifted = Guess::LiftedCheck.fits(name);
    let is_identity = Guess::IdentityCheck.fits(name);
    let is_rights = Guess::RightsCheck.fits(name);
    if Guess::CsrfCheck.fits(name) {
        (!is_lifted).then_some(Kind::Csrf)
    } else if Guess::RateCheck.fits(name) {
        (!is_lifted).then_some(Kind::Limit)
    } else if Guess::PostCheck.fits(name) {
        Some(Kind::Post)
    } else if Guess::PublicMark.fits(name) || is_lifted && (is_identity || is_rights) {
        Some(Kind::Public)
    } else if Guess::Proof.fits(name) && Guess::Verifying.fits(name) {
        Some(Kind::Proof)
    } else if is_rights && !Guess::IdentityOnly.fits(name) {
        Some(Kind::Rights)
    } else {
        (is_identity || is_rights).then_some(Kind::Identity)
    }
}

/// What the block refuses the caller for, if refusing is all that it does.
pub fn refusal(unit: &Unit, block: &[Stmt]) -> Option<Kind> {
    const MAX_STATEMENTS: usize = 6;
    let is_simple = |stmt: &Stmt| {
        !matches!(
            stmt,
            Stmt::If { .. } | Stmt::Loop { .. } | Stmt::Switch { .. } | Stmt::Try { .. }
        )
    };
    if block.len() > MAX_STATEMENTS {
        return None;
    }
    let mut found = None;
    for stmt in block.iter().filter(|stmt| is_simple(stmt)) {
        let mut has_branches = false;
        let mut own = None;
        let statement = Part::Block(std::slice::from_ref(stmt));
        unit.module.walk(statement, |_, expr| {
            has_branches |= matches!(expr, Expr::Choice { .. });
            own = own.max(refusal_in(unit, expr));
        });
        found = found.max(own.filter(|_| !has_branches));
    }
    found
}

fn refusal_in(unit: &Unit, expr: &Expr) -> Option<Kind> {
    const MAX_MESSAGE_BYTES: usize = 60;
    let name = match expr {
        Expr::Const(Literal::Int(401)) => return Some(Kind::Identity),
        Expr::Const(Literal::Int(403)) => return Some(Kind::Rights),
        Expr::Const(Literal::Int(413 | 429)) => return Some(Kind::Limit),
        Expr::Const(Literal::Str(text)) if text.len() <= MAX_MESSAGE_BYTES => &**text,
        Expr::Name(name) | Expr::Field(_, name) | Expr::Import(name) => name.as_str(),
        _ => return None,
    };
    if Guess::Forbidden.fits(name) || unit.library.access.is_refusal(name) {
        Some(Kind::Rights)
    } else if Guess::Unauthorized.fits(name) {
        Some(Kind::Identity)
    } else {
        Guess::TooLarge.fits(name).then_some(Kind::Limit)
    }
}
