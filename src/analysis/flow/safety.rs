//! What is known to be harmless about a piece of input, and the facts that checks establish.

use std::ops::{BitAnd, BitOr};

use crate::analysis::class::{Class, Classes};
use crate::analysis::project::Site;
use crate::analysis::regex::Regex;

/// The characters that matter to some class of flaw.
pub const SPECIAL: &str = "'\"`\\<>&;|$(){}[]*+/.:@% \n_";

/// A set of special characters, and of a few shapes that text can have.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Chars(u32);

impl Chars {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u32::MAX);
    pub const LETTERS: Self = Self(1 << 27);
    pub const DOT_DOT: Self = Self(1 << 28);
    pub const LEADING_SLASH: Self = Self(1 << 29);
    pub const LEADING_SLASHES: Self = Self(1 << 30);
    /// A start other than `/`, as a URL with a scheme has.
    pub const LEADING_SCHEME: Self = Self(1 << 31);

    pub fn of(text: &str) -> Self {
        Self::matching(|special| text.contains(special))
    }

    pub fn matching(test: impl Fn(char) -> bool) -> Self {
        Self(
            SPECIAL
                .chars()
                .enumerate()
                .filter(|&(_, special)| test(special))
                .map(|(bit, _)| 1 << bit)
                .sum(),
        )
    }

    /// What no match of the pattern holds.
    pub fn outside(regex: &Regex) -> Self {
        let has_letters = ('a'..='z')
            .chain('A'..='Z')
            .any(|letter| regex.may_match(letter));
        let letters = if has_letters {
            Self::NONE
        } else {
            Self::LETTERS
        };
        Self::matching(|special| !regex.may_match(special)) | letters
    }

    pub fn has(self, all: Self) -> bool {
        self & all == all
    }
}

impl BitOr for Chars {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Chars {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// Without these characters, input cannot do these harms in any context.
const NEEDED: [(&str, &[Class]); 12] = [
    ("'\"( ", &[Class::Sql, Class::Xpath]),
    ("'\";( ", &[Class::Code]),
    (";&|`$", &[Class::Command]),
    ("{<$", &[Class::Template]),
    ("()*", &[Class::Ldap]),
    ("/", &[Class::Path, Class::Inclusion]),
    ("/:.", &[Class::Ssrf, Class::Cors]),
    ("/:", &[Class::Redirect]),
    ("<\"'(", &[Class::Xss]),
    ("*+{", &[Class::Regex]),
    ("\n", &[Class::Header, Class::Log]),
    ("<({:", &[Class::Xxe, Class::TrustBoundary]),
];

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Safety {
    pub proved: Classes,
    /// Those, and the classes against which something that the analysis cannot judge may protect.
    pub doubted: Classes,
    pub absent: Chars,
}

impl Safety {
    pub const HARMLESS: Self = Self {
        proved: Classes::ALL,
        doubted: Classes::ALL,
        absent: Chars::ALL,
    };
    /// It is text, so it has no keys.
    pub const TEXT: Classes = Classes::of(&[Class::NoSql, Class::MassAssignment]);

    pub fn proving(mut classes: Classes) -> Self {
        if classes == Classes::ALL {
            return Self::HARMLESS;
        }
        if classes.has(Class::Path) {
            classes |= Class::Inclusion;
        }
        Self {
            proved: classes,
            doubted: classes,
            absent: Chars::NONE,
        }
    }

    pub fn doubting(classes: Classes) -> Self {
        Self {
            doubted: classes,
            ..Self::default()
        }
    }

    pub fn lacking(absent: Chars) -> Self {
        let mut safety = Self {
            absent,
            ..Self::default()
        };
        for (_, classes) in NEEDED
            .iter()
            .filter(|(needed, _)| absent.has(Chars::of(needed)))
        {
            safety.proved |= Classes::of(classes);
        }
        // Arithmetic can name nothing, unless it can build names from lists or strings.
        if absent.has(Chars::LETTERS | Chars::of("['\"`$")) {
            safety.proved |= Class::Code;
        }
        if absent.has(Chars::of(".")) {
            safety.absent = absent | Chars::DOT_DOT;
        }
        safety.doubted = safety.proved;
        safety
    }

    /// What holds once both do.
    pub fn with(self, other: Self) -> Self {
        let absent = self.absent | other.absent;
        let combined = if absent == self.absent || absent == other.absent {
            Classes::NONE
        } else {
            Self::lacking(absent).proved
        };
        Self {
            proved: self.proved | other.proved | combined,
            doubted: self.doubted | other.doubted | combined,
            absent,
        }
    }

    /// What holds when only one of them does.
    pub fn meet(self, other: Self) -> Self {
        Self {
            proved: self.proved & other.proved,
            doubted: self.doubted & other.doubted,
            absent: self.absent & other.absent,
        }
    }

    pub fn covers(self, other: Self) -> bool {
        self.meet(other) == other
    }
}

/// On this path through the code, the input with this token is safe so far.
#[derive(Clone, Copy)]
pub struct Fact<'a> {
    pub token: u64,
    pub safety: Safety,
    pub site: Site<'a>,
}

const MOST_FACTS: usize = 128;

pub fn add_facts<'a>(facts: &mut Vec<Fact<'a>>, more: &[Fact<'a>]) {
    for fact in more {
        match facts.iter_mut().find(|known| known.token == fact.token) {
            Some(known) if known.safety.covers(fact.safety) => {}
            Some(known) => {
                *known = Fact {
                    safety: known.safety.with(fact.safety),
                    ..*fact
                }
            }
            None => facts.push(*fact),
        }
    }
    facts.drain(..facts.len().saturating_sub(MOST_FACTS));
}

/// The facts that hold whichever of the two lists does.
pub fn common_facts<'a>(left: &[Fact<'a>], right: &[Fact<'a>]) -> Vec<Fact<'a>> {
    let common = left.iter().filter_map(|fact| {
        let other = right.iter().find(|other| other.token == fact.token)?;
        // The weaker one is the real check; the other is often a test for null.
        let site = if fact.safety.covers(other.safety) {
            other.site
        } else {
            fact.site
        };
        Some(Fact {
            safety: fact.safety.meet(other.safety),
            site,
            ..*fact
        })
    });
    common
        .filter(|fact| fact.safety != Safety::default())
        .collect()
}

/// What a value's being true or false would show.
#[derive(Clone, Default)]
pub struct Proof<'a> {
    pub if_true: Vec<Fact<'a>>,
    pub if_false: Vec<Fact<'a>>,
    /// It is null or an error, as Go's results are.
    pub nullable: bool,
}

impl<'a> Proof<'a> {
    pub fn when(&self, truth: bool) -> &[Fact<'a>] {
        if truth { &self.if_true } else { &self.if_false }
    }

    pub fn negated(self) -> Self {
        Self {
            if_true: self.if_false,
            if_false: self.if_true,
            nullable: false,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.if_true.is_empty() && self.if_false.is_empty()
    }
}
