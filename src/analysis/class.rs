//! The classes of flaw that a flow of data can be. Each is named after its rule.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Class {
    Sql,
    NoSql,
    Command,
    Code,
    Template,
    Ldap,
    Xpath,
    Path,
    Inclusion,
    Ssrf,
    Xss,
    Redirect,
    Deserialization,
    Xxe,
    Prototype,
    Regex,
    MassAssignment,
    TrustBoundary,
    Header,
    Log,
    ErrorExposure,
    Cors,
}

/// Each class in order, with its rule and what its sinks are called in a message.
const CLASSES: [(Class, &str, &str); 22] = [
    (Class::Sql, "sql-injection", "the text of an SQL query"),
    (
        Class::NoSql,
        "nosql-injection",
        "a database filter, where an object can add operators",
    ),
    (Class::Command, "command-injection", "a system command"),
    (Class::Code, "code-injection", "code that is then run"),
    (
        Class::Template,
        "template-injection",
        "the source of a template",
    ),
    (Class::Ldap, "ldap-injection", "an LDAP filter"),
    (Class::Xpath, "xpath-injection", "an XPath expression"),
    (Class::Path, "path-traversal", "a file path"),
    (
        Class::Inclusion,
        "file-inclusion",
        "the path of a file that is then run",
    ),
    (
        Class::Ssrf,
        "ssrf",
        "the address of a request that the server makes",
    ),
    (Class::Xss, "xss", "HTML without being escaped"),
    (Class::Redirect, "open-redirect", "the target of a redirect"),
    (
        Class::Deserialization,
        "unsafe-deserialization",
        "a deserializer that can build any object",
    ),
    (
        Class::Xxe,
        "xxe",
        "an XML parser that resolves external entities",
    ),
    (
        Class::Prototype,
        "prototype-pollution",
        "the keys of a write that can change a prototype",
    ),
    (Class::Regex, "regex-injection", "a regular expression"),
    (
        Class::MassAssignment,
        "mass-assignment",
        "a record with all of its keys",
    ),
    (
        Class::TrustBoundary,
        "trust-boundary",
        "the session without being checked",
    ),
    (Class::Header, "header-injection", "a response header"),
    (Class::Log, "log-injection", "a log entry"),
    (Class::ErrorExposure, "error-exposure", "the response"),
    (
        Class::Cors,
        "permissive-cors",
        "the origin that may read responses with credentials",
    ),
];

impl Class {
    pub fn rule(self) -> &'static str {
        CLASSES[self as usize].1
    }

    pub fn destination(self) -> &'static str {
        CLASSES[self as usize].2
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "super::spec::Many<String>")]
pub struct Classes(u32);

impl Classes {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self((1 << CLASSES.len()) - 1);

    pub const fn of(mut classes: &[Class]) -> Self {
        let mut bits = 0;
        while let [first, rest @ ..] = classes {
            bits |= 1 << *first as u32;
            classes = rest;
        }
        Self(bits)
    }

    pub fn has(self, class: Class) -> bool {
        self.0 & (1 << class as u32) != 0
    }

    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    pub fn iter(self) -> impl Iterator<Item = Class> {
        CLASSES
            .iter()
            .map(|row| row.0)
            .filter(move |&class| self.has(class))
    }
}

impl From<Class> for Classes {
    fn from(class: Class) -> Self {
        Self::of(&[class])
    }
}

impl<T: Into<Classes>> BitOr<T> for Classes {
    type Output = Self;

    fn bitor(self, other: T) -> Self {
        Self(self.0 | other.into().0)
    }
}

impl<T: Into<Classes>> BitOrAssign<T> for Classes {
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}

impl BitAnd for Classes {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl<T: Into<Classes>> Sub<T> for Classes {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        Self(self.0 & !other.into().0)
    }
}

impl TryFrom<super::spec::Many<String>> for Classes {
    type Error = String;

    fn try_from(names: super::spec::Many<String>) -> Result<Self, String> {
        names.iter().try_fold(Self::NONE, |classes, name| {
            match CLASSES.iter().find(|row| row.1 == name) {
                Some(row) => Ok(classes | row.0),
                None if name == "all" => Ok(Self::ALL),
                None => Err(format!(
                    "`{name}` is not a class; use `all` or one of {}",
                    CLASSES.map(|row| row.1).join(", ")
                )),
            }
        })
    }
}
