//! A set of source files with their lexicons, which is what a question to the index is put to.

use std::cmp::Reverse;
use std::sync::Arc;

use memchr::memmem;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::lexicon::{Lexicon, Term, has_name};
use super::listing::{Extent, Listings, Scope, scope};
use super::memo::Memo;
use super::{Side, Version};
use crate::analysis::limits::Limit;
use crate::change::Text;
use crate::syntax::{Language, Sharing, extension, folder_of};
use crate::words::file_name;

#[derive(Default)]
pub(super) struct Corpora {
    listings: Listings,
    corpora: Memo<(Scope, Extent), Arc<Corpus>>,
    lexicons: Memo<(Version, String), Option<Arc<Lexicon>>>,
    mentions: Memo<(Scope, String), bool>,
}

pub(super) struct File {
    pub path: String,
    pub lexicon: Arc<Lexicon>,
}

pub(super) struct Corpus {
    files: Vec<File>,
    ignores_case: bool,
    pub is_truncated: bool,
    /// The files that may declare each name.
    declared: FxHashMap<u32, Vec<usize>>,
    /// The classes that may extend each name, each with its file.
    subclasses: FxHashMap<u32, Vec<(u32, usize)>>,
}

impl Corpus {
    fn new(files: Vec<File>, language: Option<&Language>, is_truncated: bool) -> Self {
        let (mut declared, mut subclasses) = (
            FxHashMap::<_, Vec<_>>::default(),
            FxHashMap::<_, Vec<_>>::default(),
        );
        for (position, File { lexicon, path }) in files.iter().enumerate() {
            if Language::of(path).is_some_and(|own| own.traits.sharing == Sharing::NamedFiles) {
                let class = Term::new(path.rsplit(['/', '.']).nth(1).unwrap_or_default());
                declared
                    .entry(class.hash(false))
                    .or_default()
                    .push(position);
            }
            for &name in &lexicon.declared {
                declared.entry(name).or_default().push(position);
            }
            for &(class, base) in &lexicon.bases {
                subclasses.entry(base).or_default().push((class, position));
            }
        }
        let ignores_case = language.is_some_and(|language| language.traits.ignores_case);
        Self {
            files,
            ignores_case,
            is_truncated,
            declared,
            subclasses,
        }
    }

    pub fn hash(&self, name: &str) -> u32 {
        Term::new(name).hash(self.ignores_case)
    }

    pub fn declaring(&self, name: Term) -> impl Iterator<Item = &File> {
        let positions = self.declared.get(&name.hash(self.ignores_case));
        positions
            .into_iter()
            .flatten()
            .map(|&position| &self.files[position])
    }

    /// The direct subclasses of the class with this hash.
    pub fn subclasses(&self, base: u32) -> impl Iterator<Item = (u32, &File)> {
        let found = self.subclasses.get(&base).into_iter().flatten();
        found.map(|&(class, position)| (class, &self.files[position]))
    }

    pub fn naming_any<'c>(&'c self, terms: &'c [Term]) -> impl Iterator<Item = &'c File> {
        self.files
            .iter()
            .filter(|file| terms.iter().any(|&term| file.lexicon.has(term)))
    }

    pub fn has_word(&self, word: &str) -> bool {
        let term = Term::new(word);
        self.files
            .iter()
            .any(|file| file.lexicon.has(term) || has_name(&file.path, word))
    }

    pub fn nearest_first<'c>(
        &self,
        files: impl Iterator<Item = &'c File>,
        from: &str,
    ) -> Vec<String> {
        nearest_first(files.map(|file| file.path.clone()).collect(), from)
    }
}

fn nearest_first(mut paths: Vec<String>, from: &str) -> Vec<String> {
    paths.sort_by_cached_key(|path| {
        let folders = folder_of(path).split('/');
        let shared = folders
            .clone()
            .zip(folder_of(from).split('/'))
            .take_while(|(one, other)| one == other);
        (Reverse(shared.count()), folders.count(), path.clone())
    });
    paths.dedup();
    paths
}

impl Side<'_> {
    /// The files of the language around `folder`; with no language, the pages and templates.
    pub(super) fn corpus(
        self,
        language: Option<&'static Language>,
        folder: &str,
        extent: Extent,
    ) -> Arc<Corpus> {
        let folder = match extent {
            Extent::Project => self.project.corpora.listings.top_of(self, language, folder),
            Extent::Folder | Extent::Near => folder,
        };
        let key = (scope(self, language, folder), extent);
        let corpus = self.project.corpora.corpora.get(key, || {
            let listing = self
                .project
                .corpora
                .listings
                .around(self, language, folder, extent);
            let file = |path: &String| {
                Some(File {
                    lexicon: self.lexicon(path)?,
                    path: path.clone(),
                })
            };
            let files = listing.paths.par_iter().filter_map(file).collect();
            Arc::new(Corpus::new(files, language, listing.is_truncated))
        });
        match extent {
            Extent::Project if corpus.is_truncated => Limit::IndexedFiles.hit(),
            Extent::Near if corpus.is_truncated => Limit::NearFiles.hit(),
            _ => {}
        }
        corpus
    }

    /// The files of the project that are named after a class. None is read.
    pub(super) fn named_after(
        self,
        language: &'static Language,
        from: &str,
        class: &str,
    ) -> Vec<String> {
        let top = self
            .project
            .corpora
            .listings
            .top_of(self, Some(language), folder_of(from));
        let listing =
            self.project
                .corpora
                .listings
                .around(self, Some(language), top, Extent::Project);
        if listing.is_truncated {
            Limit::IndexedFiles.hit();
        }
        let file = format!("{class}.{}", extension(from));
        let is_it = |path: &&String| path.ends_with(&file) && file_name(path) == file;
        nearest_first(listing.paths.iter().filter(is_it).cloned().collect(), from)
    }

    pub(super) fn is_mentioned_near(
        self,
        language: &'static Language,
        folder: &str,
        text: &str,
    ) -> bool {
        let key = (scope(self, Some(language), folder), text.to_owned());
        self.project.corpora.mentions.get(key, || {
            let finder = memmem::Finder::new(text);
            let holds = |code: Arc<Text>| finder.find(code.as_str().as_bytes()).is_some();
            let near =
                self.project
                    .corpora
                    .listings
                    .around(self, Some(language), folder, Extent::Near);
            // They are asked about one text after another, so they are kept.
            near.paths
                .iter()
                .any(|path| self.snapshot().read(path).is_some_and(holds))
        })
    }

    pub(super) fn lexicon(self, path: &str) -> Option<Arc<Lexicon>> {
        let (project, language) = (self.project, Language::of(path));
        if project.stop_reason().is_some() {
            return None;
        }
        let make = || {
            let made = self.scan(path, |text| Lexicon::of(text.as_bytes(), language));
            if made.is_none()
                && self.snapshot().is_file(path)
                && self.snapshot().size(path).is_none()
            {
                project.note_missing_blob();
            }
            made.map(Arc::new)
        };
        match self.snapshot().blob_id(path) {
            Some(blob) => project.cache.lexicon(blob, language, make),
            None => project
                .corpora
                .lexicons
                .get((self.version, path.to_owned()), make),
        }
    }

    /// Looks at a file's text without keeping it.
    pub(super) fn scan<T>(self, path: &str, look: impl FnOnce(&str) -> T) -> Option<T> {
        let bytes = self.snapshot().bytes(path)?;
        Some(match str::from_utf8(&bytes) {
            Ok(text) => look(text),
            Err(_) => look(Text::decode(&bytes).as_str()),
        })
    }
}
