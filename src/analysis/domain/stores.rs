//! Where code leaves data for other code: a key of the request or the session, or a column of a table.
//!
//! The code that writes a place and the code that reads it may spell it differently, as `posts.body`
//! and `Post.getBody()` do, so both are reduced to one form.

mod sql;

use std::hash::{Hash, Hasher};

pub use sql::{Statement, starts_statement};

use crate::analysis::specs::Guess;
use crate::syntax::ir::Symbol;
use crate::words::lower_case_words;

/// What follows a table's name in the name of the object that stands for it.
const TABLE_SUFFIXES: [&str; 6] = [
    "Repository",
    "Repo",
    "Model",
    "Dao",
    "Collection",
    "_collection",
];

/// What stored data was read from.
#[derive(Clone, Copy, Hash)]
pub enum Container {
    Request,
    Session,
    /// The records of the table or collection with this name.
    Records(Symbol),
    /// The rows of the query with this text.
    Rows(Symbol),
}

impl Container {
    /// The place that these members of it lead to.
    pub fn place(self, members: &[Symbol]) -> Option<Place> {
        let is_name = |member: &&Symbol| {
            member.parse::<usize>().is_err() && !Guess::ResultWrapper.fits(member)
        };
        match self {
            Self::Request => members.first().map(|&key| Place {
                store: Store::Request,
                key,
            }),
            Self::Session => members.first().map(|&key| Place {
                store: Store::Session,
                key,
            }),
            Self::Records(table) => Some(Place::in_table(&table, members.iter().find(is_name)?)),
            Self::Rows(query) => {
                let member = members.iter().find(is_name).or(members.last())?;
                Statement::parse(&query)?.selected(member)
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub store: Store,
    pub key: Symbol,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Store {
    Request,
    Session,
    Table(Table),
}

/// A table's name as it is written. `blog_entries` and `BlogEntry` are the same one.
#[derive(Clone, Copy)]
pub struct Table(Symbol);

impl Table {
    /// The name without the letters in which a singular and a plural may differ.
    pub fn stem(self) -> &'static str {
        self.0
            .as_str()
            .trim_end_matches(['s', 'e', 'i', 'y', 'S', 'E', 'I', 'Y'])
    }

    fn letters(self) -> impl Iterator<Item = u8> {
        let letters = self.stem().bytes().filter(|&byte| byte != b'_');
        letters.map(|byte| byte.to_ascii_lowercase())
    }
}

impl PartialEq for Table {
    fn eq(&self, other: &Self) -> bool {
        self.letters().eq(other.letters())
    }
}

impl Eq for Table {}

impl Hash for Table {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.letters().for_each(|letter| state.write_u8(letter));
    }
}

/// The key of a record that is stored with every field that the client sent.
pub const EVERY_FIELD: &str = "*";

impl Place {
    pub fn in_table(table: &str, column: &str) -> Self {
        let column = column
            .strip_prefix("get")
            .filter(|field| field.starts_with(char::is_uppercase))
            .unwrap_or(column);
        let spaced: Vec<_> = crate::words::words(column).collect();
        let key = match spaced.as_slice() {
            [] => column.to_owned(),
            words => words.join("_").to_ascii_lowercase(),
        };
        Self {
            store: Store::Table(Table(Symbol::new(table))),
            key: Symbol::new(&key),
        }
    }

    pub fn table(self) -> Option<Table> {
        match self.store {
            Store::Table(table) => Some(table),
            Store::Request | Store::Session => None,
        }
    }

    /// Whether one search for its users serves both.
    pub fn is_searched_with(self, other: Self) -> bool {
        self.store == other.store && (self.table().is_some() || self.key == other.key)
    }

    /// The words by which code may name it: `blog_entries`, `BlogEntry`, `blogEntryRepository`.
    pub fn spellings(self) -> Vec<String> {
        let Some(table) = self.table() else {
            return vec![self.key.to_string()];
        };
        let parts = lower_case_words(table.stem());
        let capitalised = |word: &String| word[..1].to_ascii_uppercase() + &word[1..];
        let pascal: String = parts.iter().map(capitalised).collect();
        let camel = parts
            .iter()
            .take(1)
            .cloned()
            .chain(parts.iter().skip(1).map(capitalised))
            .collect();
        let mut words = vec![table.0.to_string()];
        for stem in [table.stem().to_owned(), parts.join("_"), pascal, camel] {
            for ending in ["", "s", "e", "es", "y", "ies", "ss", "sses"] {
                words.extend(
                    TABLE_SUFFIXES
                        .iter()
                        .chain(&[""])
                        .map(|suffix| format!("{stem}{ending}{suffix}")),
                );
            }
        }
        words
    }

    /// A column's type is declared elsewhere, so its name has to say whether text fits in it.
    pub fn may_hold_text(self) -> bool {
        self.table().is_none()
            || !Guess::NonTextColumn.fits(&self.key) && !Guess::FlagColumn.fits(&self.key)
    }

    /// The place that a record stored whole would fill it from. The server sets a record's other
    /// fields itself, so only those that people write in count.
    pub fn as_part_of_whole(self) -> Option<Self> {
        (self.table().is_some() && Guess::ProseColumn.fits(&self.key)).then(|| Self {
            key: Symbol::new(EVERY_FIELD),
            ..self
        })
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let quoted = crate::words::quoted;
        match (self.store, &*self.key) {
            (Store::Request, key) => write!(f, "the request's {}", quoted(key)),
            (Store::Session, key) => write!(f, "the session's {}", quoted(key)),
            (Store::Table(Table(table)), EVERY_FIELD) => {
                write!(f, "a record of {}", quoted(&table))
            }
            (Store::Table(Table(table)), key) => {
                write!(f, "the column {}", quoted(&format!("{table}.{key}")))
            }
        }
    }
}

/// The table that code such as `Post.objects.filter(…)`, `this.postRepository.save(…)` or
/// `db.collection("posts").find()` works on: its first name that is not the library's own.
pub fn table_named_in(code: &str) -> Option<&str> {
    let mut names = code
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|name| name.starts_with(char::is_alphabetic));
    let name =
        names.find(|name| !Guess::StoragePlumbing.fits(name) && !Guess::StorageVerb.fits(name))?;
    let stem = TABLE_SUFFIXES
        .iter()
        .find_map(|suffix| name.strip_suffix(suffix));
    // `current_user` is a user.
    Some(stem.or(name.strip_prefix("current_")).unwrap_or(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_column_agree() {
        let place = Place::in_table("blog_entries", "author_name");
        assert!(place == Place::in_table("BlogEntry", "getAuthorName"));
        assert!(Place::in_table("wishes", "a") == Place::in_table("Wish", "a"));
        assert!(place != Place::in_table("BlogEntry", "name"));
        for code in [
            "Post.objects.filter(owner=user)",
            "db.session.query(Post).all()",
            "get_object_or_404(Post, pk=1)",
            "new Post({ body })",
        ] {
            assert_eq!(table_named_in(code), Some("Post"), "{code}");
        }
        assert_eq!(table_named_in("this.postRepository.find()"), Some("post"));
    }
}
