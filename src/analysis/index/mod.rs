//! Who defines, extends and uses what, across the whole project.
//!
//! It has two tiers, and both are lazy. A file's [lexicon](lexicon) needs no parse, and picks the
//! files that may matter. Only those are lowered, and their IR gives the answer. Both are kept by
//! blob id, so base and head share them, and so does the next review.
//!
//! Answers go by name and may say too much. They choose what to run; the evaluator confirms each flow.

mod assignments;
mod cache;
mod corpus;
mod escaping;
mod facts;
mod hierarchy;
mod lexicon;
mod listing;
mod memo;
mod names;
mod project;
mod renderers;
mod site;
mod templates;
mod unit;
mod users;
mod versions;

pub use facts::leading_to;
pub use lexicon::has_name;
pub use names::{last_name, root_name};
pub use project::{Failure, Project, Side, Version};
pub use renderers::Renderers;
pub use site::Site;
pub use unit::{Declared, Unit};
pub use users::{Definition, User, references};

use self::lexicon::Term;
use self::listing::Extent;
use crate::syntax::ir::Symbol;
use crate::syntax::{Language, Sharing, folder_of};

/// The index of one side.
#[derive(Clone, Copy)]
pub struct Index<'a> {
    side: Side<'a>,
}

impl Index<'_> {
    /// The files that may declare `name` at their top level, nearest first.
    pub fn declaring(self, from: &Unit, name: Symbol) -> Vec<String> {
        if from.traits().sharing == Sharing::NamedFiles && !self.side.is_mixed(from) {
            return match name.starts_with(char::is_uppercase) {
                true => self.side.named_after(from.language, &from.path, &name),
                false => Vec::new(),
            };
        }
        let corpus = self
            .side
            .corpus(Some(from.language), folder_of(&from.path), Extent::Project);
        corpus.nearest_first(corpus.declaring(Term::new(&name)), &from.path)
    }

    /// The same among the files directly in `folder`.
    pub fn declaring_in_folder(
        self,
        language: &'static Language,
        folder: &str,
        name: Symbol,
    ) -> Vec<String> {
        let corpus = self.side.corpus(Some(language), folder, Extent::Folder);
        corpus.nearest_first(corpus.declaring(Term::new(&name)), folder)
    }

    /// The files beside `from` that may declare a method outside its type.
    pub fn declaring_method(self, from: &Unit, receiver: Symbol, name: Symbol) -> Vec<String> {
        let extent = if from.traits().files_are_modules {
            Extent::Project
        } else {
            Extent::Folder
        };
        let corpus = self
            .side
            .corpus(Some(from.language), folder_of(&from.path), extent);
        let (declaring, receiver) = (corpus.declaring(Term::new(&name)), Term::new(&receiver));
        corpus.nearest_first(
            declaring.filter(|file| file.lexicon.has(receiver)),
            &from.path,
        )
    }

    /// The files near `from` that have any of these words, nearest first.
    pub fn near_files_naming(self, from: &Unit, words: &[String]) -> Vec<String> {
        self.naming(from, words, Extent::Near)
    }

    /// The same in the whole project.
    pub fn files_naming(self, from: &Unit, words: &[String]) -> Vec<String> {
        self.naming(from, words, Extent::Project)
    }

    fn naming(self, from: &Unit, words: &[String], extent: Extent) -> Vec<String> {
        let corpus = self
            .side
            .corpus(Some(from.language), folder_of(&from.path), extent);
        let terms: Vec<_> = words.iter().map(|word| Term::within(word)).collect();
        corpus.nearest_first(corpus.naming_any(&terms), &from.path)
    }

    /// Whether any code of the language may have the word, in its text or in its path.
    pub fn has_word(self, language: &'static Language, word: &str) -> bool {
        let corpus = self.side.corpus(Some(language), "", Extent::Project);
        corpus.is_truncated || corpus.has_word(word)
    }

    /// A spec's `mentioned`, which is any text and not a name.
    pub fn is_mentioned_near(self, from: &Unit, text: &str) -> bool {
        self.side
            .is_mentioned_near(from.language, folder_of(&from.path), text)
    }
}
