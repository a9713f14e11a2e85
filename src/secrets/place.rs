//! What kind of file a text is in, and how much a secret matters there.

use std::cell::OnceCell;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::files::{CODE, PROSE, SHELL, is_template, name_and_extension};
use super::layout::{Layout, Region};
use super::literals::is_name_character;
use super::randomness::is_generated;
use crate::report::Severity;
use crate::test_paths::{is_test_path, maven_module, rust, serves_tests, uses_test_framework};
use crate::words::{holds_any, is_listed, lower_case_words};

const SETTINGS: &str = "cfg cnf conf config env ini properties xml";
const DOLLAR_INTERPOLATES: &str =
    "dart gradle groovy hcl inc jl kt kts nix php phtml pl pm ps1 scala tf tfvars";
const INTERPRETERS: [(&str, &str); 5] = [
    ("python", "py"),
    ("node", "js"),
    ("ruby", "rb"),
    ("perl", "pl"),
    ("php", "php"),
];

const SAMPLE_WORDS: &str = "demo demos devcontainer doc docs documentation example examples \
    openapi postman readme sample samples swagger tutorial tutorials";
const DEVELOPMENT_WORDS: &str = "ci circleci compose dev development local seed seeder seeders \
    seeds travis workflows";
/// Settings that their frameworks read only on a developer's machine or in tests.
const DEVELOPMENT_FILES: [&str; 2] = [
    "properties/launchsettings.json",
    "config/environments/test.rb",
];
/// These may stand beside a development word in the name of a settings file that is code.
const SETTINGS_WORDS: &str = "conf config configuration env environment settings";
const TEST_DATA_WORDS: &str = "e2e fixture fixtures mock mocks snap snapshots test testing tests";
const TRANSLATION_WORDS: &str = "arb i18n intl l10n lang langs languages locale locales po pot \
    resx strings translation translations xlf xliff";
const LANGUAGE_CODES: &str = "af ar az be bg bn bs ca cs cy da de el en eo es et eu fa fi fr ga \
    gl he hi hr hu hy id is it ja ka kk km ko lt lv mk mn ms nb nl nn no pl pt ro ru sk sl sq sr \
    sv sw ta th tr uk ur uz vi zh";
const VENDORED_FOLDERS: &str = ".yarn bower_components node_modules third_party vendor vendored";
/// Saved requests of API clients.
const REQUEST_EXTENSIONS: &str = "bru http rest";

/// No name of a file or a folder keeps a random password from being reported. Only `Test` does,
/// which goes by what the file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Product,
    /// Settings for a developer's machine or for CI, and what is commented out.
    Development,
    /// It uses a test framework, or belongs to a folder of files that do.
    Test,
    /// Named like a test, a mock or a fixture, with nothing to show that it is one.
    TestLike,
    /// Documentation, examples and templates.
    Sample,
    Translation,
    /// Lock files, bundles and other people's code: full of hashes and of their own examples.
    Generated,
}

pub(crate) struct Place {
    /// By the path alone.
    pub purpose: Purpose,
    path: String,
    /// In small letters.
    pub(super) file_name: String,
    /// Empty unless the file is code.
    pub(super) code_extension: String,
    /// A bare word here is a variable, not a value.
    pub is_code: bool,
    pub is_prose: bool,
    /// A sentence of a report or of a model, in no file.
    pub(super) is_message: bool,
    pub(super) is_script: bool,
    pub(super) is_notebook: bool,
    /// Only names and values, with no commands among them.
    pub(super) is_settings: bool,
    /// Whether `"$name"` reads a variable.
    pub(super) interpolates: bool,
    /// An app's own Firebase settings, whose key is public by design.
    pub(super) is_client_settings: bool,
    // These are worked out only once the text turns out to hold something like a secret.
    is_test: OnceCell<bool>,
    /// A Rust file's own tests.
    test_items: OnceCell<Vec<Range<usize>>>,
    layout: OnceCell<Layout>,
    word_counts: OnceCell<FxHashMap<Box<str>, u32>>,
}

impl Place {
    pub fn of(path: &str) -> Self {
        Self::of_text(path, "")
    }

    pub(super) fn of_text(path: &str, text: &str) -> Self {
        let lower = path.to_ascii_lowercase();
        let (name, extension) = name_and_extension(&lower);
        let shebang = text.strip_prefix("#!").and_then(|rest| rest.lines().next());
        let interpreter = INTERPRETERS.iter().find(|(program, _)| {
            !is_listed(CODE, extension) && shebang.is_some_and(|line| line.contains(program))
        });
        let extension = interpreter.map_or(extension, |(_, extension)| extension);
        let is_code = is_listed(CODE, extension);
        let is_prose = path.is_empty() || is_listed(PROSE, extension);
        let is_script = is_listed(SHELL, extension)
            || shebang.is_some()
            || holds_any(name, "dockerfile containerfile makefile");
        Self {
            purpose: purpose_of(path, is_code, is_prose),
            path: path.to_owned(),
            file_name: name.to_owned(),
            code_extension: if is_code { extension } else { "" }.to_owned(),
            is_code,
            is_prose,
            is_message: path.is_empty(),
            is_script: is_script && !is_code,
            is_notebook: extension == "ipynb",
            is_settings: is_listed(SETTINGS, extension) || name.starts_with(".env"),
            interpolates: !is_code || is_listed(DOLLAR_INTERPOLATES, extension),
            is_client_settings: holds_any(name, "google-services googleservice-info firebase"),
            test_items: OnceCell::new(),
            is_test: OnceCell::new(),
            layout: OnceCell::new(),
            word_counts: OnceCell::new(),
        }
    }

    /// Paths of one kind get the same result for the same text.
    pub(super) fn kind(&self) -> String {
        let (_, extension) = name_and_extension(&self.file_name);
        format!("{:?}.{extension}", self.purpose)
    }

    /// For a helper or a fixture that its neighbours show to be part of a test suite.
    pub(super) fn in_test_suite(self) -> Self {
        Self {
            is_test: OnceCell::from(true),
            ..self
        }
    }

    pub(super) fn layout(&self, text: &str) -> &Layout {
        (self.layout).get_or_init(|| Layout::of(&self.code_extension, text))
    }

    pub(super) fn is_remark(&self, text: &str, at: usize) -> bool {
        let region = self.layout(text).around(&(at..at));
        matches!(region, Some((_, Region::Comment | Region::Documentation)))
    }

    /// Whether this name stands in the text more than once, as a variable's would.
    pub(super) fn is_repeated(&self, text: &str, name: &str) -> bool {
        let counts = self.word_counts.get_or_init(|| {
            let mut counts = FxHashMap::default();
            for word in text.split(|c| !is_name_character(c)) {
                *counts.entry(word.into()).or_default() += 1;
            }
            counts
        });
        counts.get(name).is_some_and(|count| *count > 1)
    }

    /// The file's purpose, unless this byte of its text is in a test or in a comment.
    pub(super) fn purpose_at(&self, text: &str, at: usize) -> Purpose {
        let is_test = || serves_tests(&self.path) && uses_test_framework(&self.path, text);
        let is_in_test_item = || {
            let items = self.test_items.get_or_init(|| rust::test_items(text));
            items
                .get(items.partition_point(|item| item.end <= at))
                .is_some_and(|item| item.contains(&at))
        };
        if self.code_extension == "rs" && is_in_test_item() || *self.is_test.get_or_init(is_test) {
            return Purpose::Test;
        }
        if matches!(self.purpose, Purpose::Sample | Purpose::Generated) {
            return self.purpose;
        }
        match self.layout(text).at(text, at) {
            Some(Region::Documentation) => Purpose::Sample,
            Some(Region::Comment) if self.purpose == Purpose::Product => Purpose::Development,
            _ if self.purpose == Purpose::Product && self.is_in_development_section(text, at) => {
                Purpose::Development
            }
            _ => self.purpose,
        }
    }

    /// Rails keeps the settings of every environment in one file, each under its name.
    fn is_in_development_section(&self, text: &str, at: usize) -> bool {
        const MAX_SECTION_BYTES: usize = 2000;
        if !self.file_name.ends_with(".yml") || !self.path.contains("config/") {
            return false;
        }
        let start = text.floor_char_boundary(at.saturating_sub(MAX_SECTION_BYTES));
        let mut lines = text[start..text.floor_char_boundary(at)].lines().rev();
        let section = lines.find(|line| line.starts_with(char::is_alphabetic));
        // A section with an anchor may be merged into another.
        section.is_some_and(|line| matches!(line.trim_end(), "development:" | "test:"))
    }

    /// How much a secret of no known format matters here, given what it would in the product.
    pub(super) fn temper(
        &self,
        text: &str,
        value: &Range<usize>,
        severity: Severity,
    ) -> Option<Severity> {
        let purpose = self.purpose_at(text, value.start);
        let is_random = || is_generated(&text[value.clone()]);
        match purpose {
            Purpose::Product => Some(severity),
            _ if severity < Severity::High => None,
            Purpose::Test => None,
            Purpose::Development => Some(Severity::Medium),
            Purpose::TestLike if !self.is_test_data() => Some(severity),
            _ if !is_random() => None,
            Purpose::TestLike | Purpose::Sample => Some(Severity::Low),
            // A source map only repeats other files.
            Purpose::Generated if is_vendored(&self.path) || self.file_name.ends_with(".map") => {
                Some(Severity::Low)
            }
            Purpose::Translation | Purpose::Generated => Some(severity),
        }
    }

    /// Whether this byte is in an example, or in what may be a test's data.
    pub(super) fn is_for_show(&self, text: &str, at: usize) -> bool {
        match self.purpose_at(text, at) {
            Purpose::Sample => true,
            purpose => purpose == Purpose::TestLike && self.is_test_data(),
        }
    }

    /// Data cannot import a framework, so here a plain name has to do.
    fn is_test_data(&self) -> bool {
        let words = lower_case_words(&self.path);
        !self.is_code
            && (is_test_path(&self.path) || words.iter().any(|w| is_listed(TEST_DATA_WORDS, w)))
    }

    /// Its entries pair names such as `js-tokens` with digests.
    pub(super) fn is_lock_file(&self) -> bool {
        is_lock_file(&self.file_name)
    }
}

fn is_lock_file(name: &str) -> bool {
    let (_, extension) = name_and_extension(name);
    is_listed("lock lockfile sum", extension) || holds_any(name, "-lock. .lock. shrinkwrap")
}

/// Other people's code lies in a folder for each package; `app/vendor/db.py` is about vendors.
fn is_vendored(path: &str) -> bool {
    let mut folders = path.split('/').rev().skip(2);
    folders.any(|folder| is_listed(VENDORED_FOLDERS, &folder.to_ascii_lowercase()))
}

fn purpose_of(path: &str, is_code: bool, is_prose: bool) -> Purpose {
    let lower = path.to_ascii_lowercase();
    let (name, extension) = name_and_extension(&lower);
    let words = lower_case_words(maven_module(path).unwrap_or(path));
    let says = |list: &str| words.iter().any(|word| is_listed(list, word));
    // Code has folders called `docs`, `local` or `lang` for reasons of its own, so it takes more.
    let is_sample = match is_code {
        true => is_sample_code(maven_module(&lower).unwrap_or(&lower)),
        false => {
            says(SAMPLE_WORDS) || is_listed(REQUEST_EXTENSIONS, extension) || is_template(name)
        }
    };
    let is_development = says(DEVELOPMENT_WORDS) && (!is_code || is_development_code(path));
    let names_language = || {
        (words.split_last())
            .is_some_and(|(_, stem)| stem.iter().any(|word| is_listed(LANGUAGE_CODES, word)))
    };
    let is_translated_manual = is_listed("po pot", extension) && says("doc docs manual");
    if is_lock_file(name)
        || is_listed("map svg", extension)
        || name.contains(".min.")
        || is_vendored(path)
    {
        Purpose::Generated
    } else if is_prose || is_translated_manual || (is_sample && serves_tests(path)) {
        Purpose::Sample
    } else if DEVELOPMENT_FILES.iter().any(|file| lower.ends_with(file)) {
        Purpose::Development
    } else if serves_tests(path) {
        Purpose::TestLike
    } else if (says(TRANSLATION_WORDS) || name.starts_with("messages_"))
        && (!is_code || names_language())
    {
        Purpose::Translation
    } else if is_sample {
        Purpose::Sample
    } else if is_development && !lower.contains("prod") {
        Purpose::Development
    } else {
        Purpose::Product
    }
}

/// Below a top-level `docs/` or `demo/`, below any `examples/`, or named `config.sample.php`.
fn is_sample_code(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let top = folders.split('/').next().unwrap_or_default();
    let mut suffixes = name.split(['.', '-']).skip(1);
    is_listed(SAMPLE_WORDS, top.trim_start_matches(['.', '_']))
        || folders.split('/').any(|folder| folder == "examples")
        || suffixes.any(|suffix| is_listed("dist example sample", suffix))
}

/// `settings/dev.py`, `local_settings.py`, `db/seeds.rb` or `database/seeders/UserSeeder.php`.
fn is_development_code(path: &str) -> bool {
    let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
    let words = lower_case_words(name.rsplit_once('.').map_or(name, |(stem, _)| stem));
    let is_development = |word: &String| is_listed(DEVELOPMENT_WORDS, word);
    let is_settings = |word: &String| is_development(word) || is_listed(SETTINGS_WORDS, word);
    (words.iter().any(is_development) && words.iter().all(is_settings))
        || (folders.split('/')).any(|folder| is_listed(".circleci .github seeders seeds", folder))
}
