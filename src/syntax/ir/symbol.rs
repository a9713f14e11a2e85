//! Interned names: copied, compared and hashed as one word.

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};
use std::ops::Deref;
use std::sync::{LazyLock, Mutex, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const SHARDS: usize = 32;

type Shard = Mutex<FxHashMap<&'static str, Symbol>>;

static INTERNED: LazyLock<[Shard; SHARDS]> = LazyLock::new(Default::default);

struct Interned {
    hash: u64,
    text: Box<str>,
}

/// A name that lives as long as the process. Its hash and order depend only on its text, so
/// results do not depend on which thread met it first.
#[derive(Clone, Copy)]
pub struct Symbol(&'static Interned);

impl Symbol {
    pub fn new(text: &str) -> Self {
        let hash = FxBuildHasher.hash_one(text);
        let mut shard = INTERNED[(hash >> 32) as usize % SHARDS]
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if let Some(&symbol) = shard.get(text) {
            return symbol;
        }
        let symbol = Self(Box::leak(Box::new(Interned {
            hash,
            text: text.into(),
        })));
        shard.insert(symbol.as_str(), symbol);
        symbol
    }

    pub fn as_str(self) -> &'static str {
        &self.0.text
    }

    pub fn lower_case(self) -> Self {
        match self.bytes().any(|byte| byte.is_ascii_uppercase()) {
            true => Self::new(&self.to_ascii_lowercase()),
            false => self,
        }
    }
}

/// The symbol for a string literal, interned once.
macro_rules! symbol {
    ($text:literal) => {{
        static SYMBOL: std::sync::LazyLock<$crate::syntax::ir::Symbol> =
            std::sync::LazyLock::new(|| $crate::syntax::ir::Symbol::new($text));
        *SYMBOL
    }};
}
pub(crate) use symbol;

impl From<&str> for Symbol {
    fn from(text: &str) -> Self {
        Self::new(text)
    }
}

impl Default for Symbol {
    fn default() -> Self {
        symbol!("")
    }
}

impl Deref for Symbol {
    type Target = str;

    fn deref(&self) -> &str {
        self.as_str()
    }
}

impl PartialEq for Symbol {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Symbol {}

impl Hash for Symbol {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.hash);
    }
}

impl Ord for Symbol {
    fn cmp(&self, other: &Self) -> Ordering {
        self.as_str().cmp(other.as_str())
    }
}

impl PartialOrd for Symbol {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}

impl fmt::Debug for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self)
    }
}

/// `module.name`.
pub fn dotted(module: Symbol, name: Symbol) -> Symbol {
    let dot = if module.is_empty() || module.ends_with('.') {
        ""
    } else {
        "."
    };
    Symbol::new(&[&module, dot, &name].concat())
}

impl Serialize for Symbol {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl<'de> Deserialize<'de> for Symbol {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(transparent)]
        struct Borrowed<'t>(#[serde(borrow)] Cow<'t, str>);
        Borrowed::deserialize(deserializer).map(|text| Symbol::new(&text.0))
    }
}
