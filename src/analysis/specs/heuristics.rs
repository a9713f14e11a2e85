//! Guesses from names. `heuristics.toml` and `heuristics_access.toml` hold the words and the meaning of each.
//!
//! A guess about what a function does is asked only when its body cannot be read.

use std::sync::{LazyLock, OnceLock};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use crate::words::words;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq, Hash)]
#[serde(rename_all = "kebab-case")]
pub enum Guess {
    Validator,
    NarrowValidator,
    Sanitizer,
    Lookup,
    Transform,
    Predicate,
    ContentTest,
    PresenceTest,
    Assertion,
    NegatedAssertion,
    Getter,
    LenientLookup,
    Appender,
    Leaver,
    InputReader,
    TextType,
    PlainAnnotation,
    RevealingError,
    Host,
    Splitter,
    FolderOf,
    Preparation,
    OwnValue,
    Setting,
    EscapedValue,
    FreeText,
    Markup,
    HtmlEscape,
    UsersWriting,
    Contents,
    ShownValue,
    Filter,
    Fetcher,
    BrowserFolder,
    FileKey,
    Wrapper,
    Ordering,
    ClientsFile,
    FileName,
    FileStore,
    Archive,
    ArchiveEntry,
    PathWord,
    Address,
    ClientsAddress,
    AddressGuard,
    ReturnAddress,
    RequestBody,
    PrivilegedField,
    UnboundField,
    OptionCarrier,
    Runner,
    Reader,
    Cutter,
    OwnStorage,
    Migration,
    Judge,
    Cleaner,
    Defence,
    TellingError,
    OwnName,
    ValidatingMiddleware,
    FieldValidator,
    Constraint,
    ServiceType,
    ClosedConverter,
    TextRenderer,
    TextTemplate,
    MailSetup,
    TemplateRoot,
    WayToTemplates,
    EngineSetup,
    ForeignFolder,
    AssetFolder,
    LibraryFolder,
    ToolFile,
    ToolFolder,
    PrivateFolder,
    ResultWrapper,
    NonTextColumn,
    FlagColumn,
    ProseColumn,
    StoragePlumbing,
    StorageVerb,
    CurrentUser,
    RequestObject,
    CallerField,
    TenantField,
    CallerName,
    CallerType,
    InputField,
    InputGlobal,
    RecordKey,
    OwnerColumn,
    UserKey,
    AccessHint,
    PublicMark,
    Everyone,
    CsrfCheck,
    PostCheck,
    RateCheck,
    IdentityCheck,
    RightsCheck,
    RightsWord,
    IdentityOnly,
    LiftedCheck,
    CheckingCall,
    Demand,
    Negation,
    SettingTest,
    Verifying,
    Proof,
    Comparison,
    Forbidden,
    Unauthorized,
    TooLarge,
    Halt,
    Reply,
    CheckList,
    GlobalCheckList,
    GlobalCheckCall,
    CheckMixin,
    CredentialType,
    PolicyClass,
    CheckHolder,
    BeforeAction,
    BeforeMethod,
    DescriptiveAnnotation,
    GuardingWrapper,
    Query,
    Write,
    Destructive,
    ScopingCall,
    Plumbing,
    RouteMark,
    PrefixMark,
    AnyMethod,
    RouterName,
    Subrouter,
    Use,
    Mount,
    RouteOption,
    PathMatcher,
    OpenList,
    OpenRoute,
    OpenPath,
    OwnCheck,
    LookupRoute,
    WholeAddress,
    BrowserModule,
    Credential,
    StandIn,
    SecurityUse,
    FormWord,
    HarmlessUse,
    SecretEntry,
    Mutator,
    Password,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Position {
    Any,
    First,
    Last,
    Whole,
}

#[derive(Deserialize)]
struct Heuristic {
    at: Position,
    words: String,
    /// Made when it is first asked, as most never are.
    #[serde(skip)]
    list: OnceLock<Words>,
}

/// In lower case.
struct Words {
    exact: FxHashSet<String>,
    prefixes: Vec<String>,
}

impl Words {
    fn new(list: &str) -> Self {
        let list = list.to_ascii_lowercase();
        let prefixes = list
            .split_whitespace()
            .filter_map(|word| word.strip_suffix('*'));
        Self {
            exact: list.split_whitespace().map(str::to_owned).collect(),
            prefixes: prefixes.map(str::to_owned).collect(),
        }
    }

    fn has(&self, word: &str) -> bool {
        self.exact.contains(word) || self.prefixes.iter().any(|prefix| word.starts_with(prefix))
    }

    fn has_any_of(&self, text: &str) -> bool {
        // The last two words, so that `api` and `key` are tried as `apikey` too.
        let (mut pair, mut split) = (String::new(), 0);
        words(text).any(|word| {
            pair.drain(..split);
            split = pair.len();
            pair.push_str(word);
            pair.make_ascii_lowercase();
            self.has(&pair[split..]) || self.exact.contains(&pair)
        })
    }
}

const TEXT: &str = concat!(
    include_str!("heuristics.toml"),
    include_str!("heuristics_access.toml")
);

static HEURISTICS: LazyLock<FxHashMap<Guess, Heuristic>> =
    LazyLock::new(|| toml::from_str(TEXT).expect("the built-in heuristics are valid"));

impl Guess {
    pub fn fits(self, text: &str) -> bool {
        self.fits_at(HEURISTICS[&self].at, text)
    }

    /// The same for the first word alone.
    pub fn starts(self, text: &str) -> bool {
        self.fits_at(Position::First, text)
    }

    fn fits_at(self, position: Position, text: &str) -> bool {
        let heuristic = &HEURISTICS[&self];
        let list = heuristic.list.get_or_init(|| Words::new(&heuristic.words));
        let word = match position {
            Position::Any => return list.has_any_of(text),
            Position::First => words(text).next(),
            Position::Last => {
                let (before, last) = words(text).fold(("", ""), |(_, before), last| (before, last));
                let pair = [before, last].concat().to_ascii_lowercase();
                return !last.is_empty()
                    && (list.has(&pair[before.len()..]) || list.exact.contains(&pair));
            }
            Position::Whole => Some(text),
        };
        word.is_some_and(
            |word| match word.bytes().any(|byte| byte.is_ascii_uppercase()) {
                true => list.has(&word.to_ascii_lowercase()),
                false => list.has(word),
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Deserialize)]
    struct Examples {
        yes: Vec<String>,
        no: Vec<String>,
    }

    #[test]
    fn every_guess_has_examples_and_holds_to_them() {
        let all: FxHashMap<Guess, Examples> = toml::from_str(TEXT).unwrap();
        assert_eq!(
            all.len(),
            Guess::Password as usize + 1,
            "a guess has no entry"
        );
        let mut wrong = Vec::new();
        for (guess, Examples { yes, no }) in all {
            assert!(!yes.is_empty() && !no.is_empty(), "{guess:?}");
            let missed = yes.iter().filter(|text| !guess.fits(text));
            let unexpected = no.iter().filter(|text| guess.fits(text));
            wrong.extend(
                missed
                    .chain(unexpected)
                    .map(|text| format!("{guess:?}: {text}")),
            );
        }
        assert!(wrong.is_empty(), "{wrong:#?}");
    }
}
