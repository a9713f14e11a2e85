//! The code under review, lowered file by file as the analysis asks for it.
//!
//! A file that the change left alone is lowered once and shared by both sides.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Instant;

use elsa::sync::FrozenMap;
use git2::Oid;
use rustc_hash::FxHashMap;

use super::cache::Cache;
use super::corpus::Corpora;
use super::lexicon::is_bundle;
use super::memo::Memo;
use super::{Index, Unit, templates};
use crate::analysis::Options;
use crate::analysis::specs::Library;
use crate::change::{Change, EntryKind, Snapshot, Text};
use crate::syntax::ir::{Module, Symbol};
use crate::syntax::template::{self, Dialect, Escaping};
use crate::syntax::{self, LANGUAGES, Language, Tree, Unparsed, folder_of};
use crate::threads;

/// An unchanged, minified file larger than this is a dependency's bundle, and is not followed into.
const BUNDLE_BYTES: usize = 1 << 20;
const MISSING_BLOB: &str = "it is not in this clone; `git fetch --refetch --no-filter` gets it";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Version {
    Base,
    Head,
}

/// Why a file could not be lowered.
#[derive(Clone, Copy, Debug)]
pub enum Failure {
    /// There is no such file, or it is no code of the project's.
    Unreadable,
    MissingBlob,
    Oversized,
    Unparsed(Unparsed),
    Fault,
}

impl Failure {
    /// Why code that is there went unread, and the cure.
    pub fn cause(self) -> Option<&'static str> {
        match self {
            Self::Unreadable => None,
            Self::MissingBlob => Some(MISSING_BLOB),
            Self::Oversized | Self::Unparsed(Unparsed::TooLarge) => {
                Some("it is too large; split it")
            }
            Self::Unparsed(Unparsed::TooSlow) => {
                Some("parsing it took too long; split it, or raise --deadline")
            }
            Self::Fault => {
                Some("the analysis met an internal fault; please report it with the file")
            }
        }
    }
}

/// What of a file is lowered. A page is a template to the server and scripts to the browser.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Layer {
    /// The code in the language of the file's name, or a page's scripts.
    Main,
    /// The scripts that a PHP file prints.
    PrintedScripts,
    /// A template's tags. Values keep their library types only within one language, so there is one
    /// such unit for each language that renders it.
    Tags(&'static str, Escaping),
}

type Slot = OnceLock<Result<Unit, Failure>>;

pub struct Project<'c> {
    pub change: &'c Change,
    pub options: &'c Options,
    /// The head path of each changed file, by its base path.
    pub renames: FxHashMap<&'c str, &'c str>,
    /// Units never move or go, so references to them last as long as the project.
    arena: FrozenMap<(Version, String, Layer), Box<Slot>>,
    /// The copies of units that a part of the review lowered.
    adopted: FrozenMap<(String, Layer), Box<Unit>>,
    next_id: AtomicU32,
    located: Memo<(Version, &'static str, String, Symbol), Option<Arc<str>>>,
    listed: Memo<(Version, String), Arc<[String]>>,
    texts: Memo<(Version, String), Option<Arc<str>>>,
    documents: Memo<(Version, String), Option<Arc<serde_json::Value>>>,
    test_folders: Memo<(Version, String), bool>,
    mixed: Memo<(Version, u32), bool>,
    pub(super) corpora: Corpora,
    pub(super) templates: templates::Known,
    pub(super) cache: Arc<Cache>,
    /// What the index needed and could not read, each with the cause.
    unread: Mutex<BTreeMap<String, String>>,
}

impl<'c> Project<'c> {
    pub fn new(change: &'c Change, options: &'c Options) -> Self {
        let cache = Cache::at(options.index_directory.as_deref());
        Self::with_cache(change, options, Arc::new(cache))
    }

    /// The same project with nothing lowered yet, so that what a part of the work needs can be freed.
    pub fn scratch(&self) -> Self {
        Self::with_cache(self.change, self.options, self.cache.clone())
    }

    fn with_cache(change: &'c Change, options: &'c Options, cache: Arc<Cache>) -> Self {
        let in_base = change.files.iter().filter(|file| file.base.is_some());
        Self {
            change,
            options,
            renames: in_base
                .map(|file| (file.base_path(), file.path.as_str()))
                .collect(),
            arena: FrozenMap::new(),
            adopted: FrozenMap::new(),
            next_id: AtomicU32::new(0),
            located: Memo::default(),
            listed: Memo::default(),
            texts: Memo::default(),
            documents: Memo::default(),
            test_folders: Memo::default(),
            mixed: Memo::default(),
            corpora: Corpora::default(),
            cache,
            unread: Mutex::default(),
            templates: templates::Known::default(),
        }
    }

    pub fn side(&self, version: Version) -> Side<'_> {
        Side {
            project: self,
            version,
        }
    }

    /// A copy of a [scratch](Self::scratch) project's unit of the head, which lasts as long as this one.
    pub fn adopt(&self, unit: &Unit) -> &Unit {
        let copy = || {
            Box::new(Unit::new(
                self.fresh_id(),
                &unit.path,
                unit.layer,
                unit.text.clone(),
                unit.language,
                unit.library,
                unit.module.clone(),
            ))
        };
        self.adopted
            .insert_with((unit.path.clone(), unit.layer), copy)
    }

    fn fresh_id(&self) -> u32 {
        self.next_id.fetch_add(1, Ordering::Relaxed)
    }

    /// `false` when a whole tree is under review.
    pub fn has_base(&self) -> bool {
        !self.side(Version::Base).list("").is_empty()
    }

    /// Keeps what was learnt for the next review.
    pub fn close(&self) {
        self.cache.close();
    }

    pub fn unread(&self) -> BTreeMap<String, String> {
        self.unread
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
            .clone()
    }

    fn note_unread(&self, what: &str, cause: &str) {
        let mut unread = self.unread.lock().unwrap_or_else(PoisonError::into_inner);
        unread.insert(what.to_owned(), cause.to_owned());
    }

    /// A partial clone may lack thousands, and any of them may be the one that matters.
    pub(super) fn note_missing_blob(&self) {
        self.note_unread("part of the project", MISSING_BLOB);
    }

    /// Why no more work may be done, if that is so.
    pub fn stop_reason(&self) -> Option<&'static str> {
        if crate::interrupt::requested() {
            return Some("the review was interrupted");
        }
        let is_late = self
            .options
            .deadline
            .is_some_and(|deadline| Instant::now() >= deadline);
        is_late.then_some("the deadline passed before the analysis ended; raise --deadline")
    }

    fn lower(
        &self,
        path: &str,
        blob: Option<Oid>,
        layer: Layer,
        text: Arc<Text>,
    ) -> Result<Unit, Failure> {
        let language = match layer {
            Layer::Tags(host, _) => LANGUAGES.into_iter().find(|language| language.name == host),
            Layer::Main if !template::is_markup(path) => Language::of_file(path, text.as_str()),
            Layer::Main | Layer::PrintedScripts => Some(syntax::BROWSER),
        };
        let language = language.ok_or(Failure::Unreadable)?;
        let lowered = threads::contain(|| {
            // All that follows the name's first dot can choose a dialect, as in `.blade.php`.
            let name = path.rsplit('/').next().unwrap_or(path);
            let form = format!("{} {layer:?}", name.split_once('.').unwrap_or_default().1);
            let lower = || lower_layer(language, path, layer, text.as_str(), self.options.deadline);
            let mut module = self.cache.module(blob, &form, lower)?;
            module.shrink_to_fit();
            let library = Library::load(language, &self.options.extra_specs);
            Ok(Unit::new(
                self.fresh_id(),
                path,
                layer,
                text,
                language,
                library,
                module,
            ))
        });
        lowered.ok_or(Failure::Fault)?.map_err(Failure::Unparsed)
    }
}

fn lower_layer(
    language: &Language,
    path: &str,
    layer: Layer,
    text: &str,
    deadline: Option<Instant>,
) -> Result<Module, Unparsed> {
    let tags = |escaping| match Dialect::of(path, text) {
        Some(dialect) => template::lower(dialect, text, escaping, deadline),
        None => Ok(Module::default()),
    };
    match layer {
        Layer::Tags(_, escaping) => tags(escaping),
        Layer::Main if template::is_blade(path) => tags(Escaping::On),
        Layer::Main if !template::is_markup(path) => {
            syntax::lower_file(language, path, text, deadline)
        }
        Layer::PrintedScripts if !template::is_blade(path) => {
            template::lower_printed_scripts(text, deadline)
        }
        Layer::Main | Layer::PrintedScripts => template::lower_page_scripts(path, text, deadline),
    }
}

/// The project as it is in the base or in the head.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    pub project: &'a Project<'a>,
    pub version: Version,
}

impl<'a> Side<'a> {
    pub fn index(self) -> Index<'a> {
        Index { side: self }
    }

    pub(super) fn snapshot(self) -> &'a Snapshot {
        match self.version {
            Version::Base => &self.project.change.base,
            Version::Head => &self.project.change.head,
        }
    }

    pub fn unit(self, path: &str) -> Option<&'a Unit> {
        self.load(path).ok()
    }

    /// The same, where a file that cannot be read leaves the review incomplete.
    pub(super) fn needed_unit(self, path: &str) -> Option<&'a Unit> {
        let loaded = self.load(path);
        if let Some(cause) = loaded
            .err()
            .and_then(Failure::cause)
            .filter(|_| self.version == Version::Head)
        {
            self.project.note_unread(path, cause);
        }
        loaded.ok()
    }

    pub fn load(self, path: &str) -> Result<&'a Unit, Failure> {
        self.load_layer(path, Layer::Main)
    }

    pub(super) fn load_layer(self, path: &str, layer: Layer) -> Result<&'a Unit, Failure> {
        let project = self.project;
        let changed = match self.version {
            Version::Base => project
                .renames
                .get(path)
                .and_then(|path| project.change.file(path)?.base.clone()),
            Version::Head => project.change.file(path).and_then(|file| file.head.clone()),
        };
        if changed.is_none() && !self.snapshot().is_file(path) {
            return Err(Failure::Unreadable);
        }
        let differs = changed.is_some()
            || self.version == Version::Base && !project.change.head.is_file(path);
        let owner = project.side(if differs { self.version } else { Version::Head });

        let key = (owner.version, path.to_owned(), layer);
        let slot = project.arena.get(&key);
        let slot = slot.unwrap_or_else(|| project.arena.insert(key, Box::default()));
        let loaded = slot.get_or_init(|| {
            let text = changed.map_or_else(|| owner.unchanged_text(path), Ok)?;
            project.lower(path, owner.snapshot().blob_id(path), layer, text)
        });
        loaded.as_ref().map_err(|failure| *failure)
    }

    fn unchanged_text(self, path: &str) -> Result<Arc<Text>, Failure> {
        match self.snapshot().read(path) {
            Some(text)
                if text.as_str().len() > BUNDLE_BYTES && is_bundle(text.as_str().as_bytes()) =>
            {
                Err(Failure::Unreadable)
            }
            Some(text) => Ok(text),
            None if Language::of(path).is_none() && !template::is_markup(path) => {
                Err(Failure::Unreadable)
            }
            None if self.snapshot().size(path).is_some() => Err(Failure::Oversized),
            None => Err(Failure::MissingBlob),
        }
    }

    /// The file or folder that holds `module`, as `from` imports it.
    pub fn locate(self, from: &Unit, module: Symbol) -> Option<Arc<str>> {
        let key = (
            self.version,
            from.language.name,
            match from.traits().files_are_modules {
                true => from.path.clone(),
                false => folder_of(&from.path).to_owned(),
            },
            module,
        );
        self.project.located.get(key, || {
            (from.language.locate)(&self, &from.path, &module).map(Arc::from)
        })
    }

    /// Whether the build around the file also has code in another language of its family.
    pub fn is_mixed(self, unit: &Unit) -> bool {
        let find = || (unit.conventions().is_mixed)(&self, &unit.path);
        self.project.mixed.get((self.version, unit.id), find)
    }

    /// Remembers whether a folder that is named for tests holds any.
    pub fn holds_tests(self, folder: &str, find: impl FnOnce() -> bool) -> bool {
        self.project
            .test_folders
            .get((self.version, folder.to_owned()), find)
    }

    /// The path that a unit of this side has in the head.
    pub fn head_path(self, unit: &'a Unit) -> &'a str {
        match self.version {
            Version::Base => self
                .project
                .renames
                .get(unit.path.as_str())
                .copied()
                .unwrap_or(&unit.path),
            Version::Head => &unit.path,
        }
    }
}

impl Tree for Side<'_> {
    fn is_file(&self, path: &str) -> bool {
        self.snapshot().is_file(path)
    }

    fn is_folder(&self, path: &str) -> bool {
        self.snapshot().kind(path) == Some(EntryKind::Folder)
    }

    fn list(&self, folder: &str) -> Arc<[String]> {
        let names = || {
            self.snapshot()
                .list(folder)
                .into_iter()
                .map(|(name, _)| name)
                .collect()
        };
        self.project
            .listed
            .get((self.version, folder.to_owned()), names)
    }

    fn read_manifest(&self, path: &str) -> Option<Arc<serde_json::Value>> {
        let parsed = || {
            let text = self.snapshot().read(path)?;
            match syntax::extension(path) {
                "toml" => toml::from_str(text.as_str()).ok(),
                _ => syntax::parse_json(text.as_str()).map(Arc::new),
            }
        };
        self.project
            .documents
            .get((self.version, path.to_owned()), parsed)
    }

    fn read(&self, path: &str) -> Option<Arc<str>> {
        let text = || self.snapshot().read(path).map(|text| text.as_str().into());
        self.project
            .texts
            .get((self.version, path.to_owned()), text)
    }
}
