//! What is known to be harmless about a piece of input, and the facts that checks establish.

use std::ops::{BitAnd, BitOr};
use std::sync::LazyLock;

use super::doubt::Doubt;
use super::regex::Regex;
use super::taint::Taint;
use crate::analysis::index::Site;
use crate::analysis::limits::Limit;
use crate::analysis::specs::{Class, Classes};

/// The characters that matter to some class of flaw.
pub const SPECIAL: &str = "'\"`\\<>&;|$(){}[]*+/.:@% \n_";

/// A set of special characters, and of a few shapes that text can have.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Chars(u32);

impl Chars {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(u32::MAX);
    pub const LEADING_DASH: Self = Self(1 << 26);
    pub const LETTERS: Self = Self(1 << 27);
    pub const DOT_DOT: Self = Self(1 << 28);
    pub const LEADING_SLASH: Self = Self(1 << 29);
    pub const LEADING_SLASHES: Self = Self(1 << 30);
    /// A start other than `/`, as a URL with a scheme has.
    pub const LEADING_SCHEME: Self = Self(1 << 31);

    pub fn of(text: &str) -> Self {
        static BITS: [u32; 256] = {
            let (mut bits, mut bit) = ([0; 256], 0);
            while bit < SPECIAL.len() {
                bits[SPECIAL.as_bytes()[bit] as usize] = 1 << bit;
                bit += 1;
            }
            bits
        };
        Self(
            text.bytes()
                .fold(0, |all, byte| all | BITS[usize::from(byte)]),
        )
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
        let dash = match regex.may_match('-') {
            true => Self::NONE,
            false => Self::LEADING_DASH,
        };
        Self::matching(|special| !regex.may_match(special)) | letters | dash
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

/// Each class that needs special characters, with those.
static NEEDED: LazyLock<Vec<(Class, Chars)>> = LazyLock::new(|| {
    let needs = |class: Class| (class, Chars::of(class.needed_characters()));
    let all = Classes::ALL.iter().map(needs);
    all.filter(|(_, needed)| *needed != Chars::NONE).collect()
});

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
        for (class, _) in NEEDED.iter().filter(|(_, needed)| absent.has(*needed)) {
            safety.proved |= *class;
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
    /// Why it only casts doubt on the classes that it does not prove.
    pub doubt: Doubt,
}

impl<'a> Fact<'a> {
    pub fn new(token: u64, safety: Safety, site: Site<'a>) -> Self {
        Self {
            token,
            safety,
            site,
            doubt: Doubt::UnclearCheck,
        }
    }

    /// One for each piece of input.
    pub fn about(taints: &[Taint<'a>], safety: Safety, site: Site<'a>) -> Vec<Self> {
        let tokens = taints.iter().map(|taint| taint.origin.token);
        tokens.map(|token| Self::new(token, safety, site)).collect()
    }

    /// The same, and for what each was parsed, resolved or cut from.
    pub fn about_originals(taints: &[Taint<'a>], safety: Safety, site: Site<'a>) -> Vec<Self> {
        let originals = taints.iter().flat_map(|taint| taint.origin.originals());
        originals
            .map(|origin| Self::new(origin.token, safety, site))
            .collect()
    }

    /// One for what each piece was taken from.
    pub fn about_wholes(taints: &[Taint<'a>], safety: Safety, site: Site<'a>) -> Vec<Self> {
        let wholes = taints
            .iter()
            .filter_map(|taint| taint.origin.parent.as_ref());
        wholes
            .map(|whole| Self::new(whole.token, safety, site))
            .collect()
    }

    /// Facts that prove nothing, and leave these classes in doubt.
    pub fn doubting(
        taints: &[Taint<'a>],
        classes: Classes,
        doubt: Doubt,
        site: Site<'a>,
    ) -> Vec<Self> {
        let facts = Self::about(taints, Safety::doubting(classes), site);
        facts
            .into_iter()
            .map(|fact| Self { doubt, ..fact })
            .collect()
    }
}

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
    if !Limit::Facts.allows(facts.len()) {
        facts.drain(..facts.len() - Limit::Facts.value());
    }
}

/// The facts that hold whichever of the two lists does.
pub fn common_facts<'a>(left: &[Fact<'a>], right: &[Fact<'a>]) -> Vec<Fact<'a>> {
    let common = left.iter().filter_map(|fact| {
        let other = right.iter().find(|other| other.token == fact.token)?;
        // The weaker one is the real check; the other is often a test for null.
        let weaker = if fact.safety.covers(other.safety) {
            other
        } else {
            fact
        };
        Some(Fact {
            safety: fact.safety.meet(other.safety),
            ..*weaker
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

    /// Adds what `other` shows.
    pub fn add(&mut self, other: Self) {
        add_facts(&mut self.if_true, &other.if_true);
        add_facts(&mut self.if_false, &other.if_false);
    }

    pub fn if_true(if_true: Vec<Fact<'a>>) -> Self {
        Self {
            if_true,
            ..Self::default()
        }
    }

    pub fn if_false(if_false: Vec<Fact<'a>>) -> Self {
        Self {
            if_false,
            ..Self::default()
        }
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
