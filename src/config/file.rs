//! The settings files: the repository's `.vetdiff.toml`, an organisation's shared policy, and the
//! user's own.
//!
//! They share one format. Only the user's may name an endpoint or set a budget, so that a
//! repository can neither redirect its readers' code and keys nor spend their money.

use std::collections::BTreeMap;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use clap::ValueEnum;
use jiff::civil::Date;
use serde::de::{Error, IgnoredAny};
use serde::{Deserialize, Deserializer};
use toml::Spanned;

use super::{Api, ScopeKind, ToolMode, env, floor};
use crate::change::{EntryKind, Globs, POLICY_FILE, Snapshot, Text};
use crate::report::{Confidence, FailOn, OnIncomplete, Severity};
use crate::words::in_toml_terms;

const FORMAT_VERSION: i64 = 1;

const USER_ONLY: [&str; 18] = [
    "shared_policy",
    "model",
    "base_url",
    "api_key",
    "allow_http",
    "headers",
    "stream",
    "verifier_model",
    "reasoning_effort",
    "api",
    "tools",
    "context_tokens",
    "max_turns",
    "max_tokens",
    "deadline",
    "request_timeout",
    "retries",
    "jobs",
];
const REPOSITORY_ONLY: [&str; 4] = [
    "specs",
    "dismissal",
    "change_may_dismiss",
    "author_may_dismiss",
];

const SHARED_ONLY: [&str; 1] = ["may_loosen"];

/// The keys that a file may not have, with where they belong.
type Misplaced<'a> = [(&'a [&'a str], &'a str)];
const FOR_USER: (&[&str], &str) = (
    &USER_ONLY,
    "cannot be set by a repository or a shared policy; use a flag, the environment or your own settings file",
);
const FOR_REPOSITORY: (&[&str], &str) =
    (&REPOSITORY_ONLY, "belongs in a repository's .vetdiff.toml");
const FOR_SHARED: (&[&str], &str) = (&SHARED_ONLY, "belongs in a shared policy");

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SettingsFile {
    version: Option<i64>,
    #[serde(deserialize_with = "choice")]
    pub fail_on: Option<FailOn>,
    #[serde(deserialize_with = "choice")]
    pub on_incomplete: Option<OnIncomplete>,
    #[serde(deserialize_with = "choice")]
    pub min_confidence: Option<Confidence>,
    pub advisory_model: Option<bool>,
    pub require_model: Option<bool>,
    #[serde(deserialize_with = "choice")]
    pub scope: Option<ScopeKind>,
    pub exclude: Vec<Spanned<String>>,
    pub accept_shallow: Vec<Spanned<String>>,
    pub notes: Option<String>,
    pub hook: HookSettings,
    pub rules: BTreeMap<String, RulePolicy>,

    pub specs: Vec<String>,
    pub dismissal: Vec<Dismissal>,
    pub change_may_dismiss: Option<bool>,
    pub author_may_dismiss: Option<bool>,

    /// The settings that a repository may loosen under this shared policy.
    pub may_loosen: Option<Vec<Spanned<String>>>,

    pub shared_policy: Option<PathBuf>,
    pub model: Option<String>,
    pub base_url: Option<String>,
    pub(super) api_key: Option<String>,
    pub allow_http: Option<bool>,
    pub(super) headers: BTreeMap<String, String>,
    pub verifier_model: Option<String>,
    pub reasoning_effort: Option<String>,
    #[serde(deserialize_with = "choice")]
    pub api: Option<Api>,
    #[serde(deserialize_with = "choice")]
    pub tools: Option<ToolMode>,
    pub stream: Option<bool>,
    pub context_tokens: Option<NonZeroU64>,
    pub max_turns: Option<NonZeroU64>,
    pub max_tokens: Option<NonZeroU64>,
    pub deadline: Option<NonZeroU64>,
    pub request_timeout: Option<NonZeroU64>,
    pub retries: Option<u32>,
    pub jobs: Option<NonZeroU64>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HookSettings {
    #[serde(deserialize_with = "choice")]
    pub on_incomplete: Option<OnIncomplete>,
    pub deadline: Option<NonZeroU64>,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RulePolicy {
    #[serde(deserialize_with = "choice")]
    pub severity: Option<Severity>,
    /// Under a shared policy: `severity` applies only to the findings that are rated lower.
    #[serde(skip)]
    pub(super) only_raises: bool,
    pub enabled: Option<bool>,
    pub exclude: Vec<Spanned<String>>,
}

/// `rule`, `path` and `date` are for the file's readers; the id and `until` decide.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dismissal {
    pub id: String,
    pub reason: String,
    pub rule: Option<String>,
    pub path: Option<String>,
    #[serde(default, deserialize_with = "date")]
    pub date: Option<Date>,
    /// The last day on which it holds.
    #[serde(default, deserialize_with = "date")]
    pub until: Option<Date>,
}

impl Dismissal {
    pub fn is_of(&self, id: &str) -> bool {
        self.id.trim().eq_ignore_ascii_case(id.trim())
    }

    /// Whether it holds for as long as one that ends after `day`, or never.
    pub fn lasts_until(&self, day: Option<Date>) -> bool {
        self.until.is_none() || day.is_some() && self.until >= day
    }

    pub fn has_lapsed(&self) -> bool {
        self.until.is_some_and(|until| until < today())
    }
}

/// In UTC, so that a laptop and CI agree.
pub fn today() -> Date {
    jiff::tz::Offset::UTC
        .to_datetime(jiff::Timestamp::now())
        .date()
}

impl SettingsFile {
    /// The `.vetdiff.toml` of a snapshot, or the defaults when it has none.
    pub fn of_repository(snapshot: &Snapshot) -> Result<Self> {
        match (snapshot.kind(POLICY_FILE), snapshot.read(POLICY_FILE)) {
            (None, _) => Ok(Self::default()),
            (_, Some(text)) => Self::parse_policy(&text),
            (Some(EntryKind::File), None) => Err(anyhow!("{POLICY_FILE} cannot be read")),
            (Some(_), None) => Err(anyhow!("{POLICY_FILE} must be a regular file, not a link")),
        }
    }

    pub fn parse_policy(text: &Text) -> Result<Self> {
        Self::parse(POLICY_FILE, text, &[FOR_USER, FOR_SHARED])
    }

    pub fn parse_shared(name: &str, text: &Text) -> Result<Self> {
        Self::parse(name, text, &[FOR_USER])
    }

    pub fn of_user() -> Result<Self> {
        Self::user_path().map_or_else(|| Ok(Self::default()), |path| Self::of_user_at(&path))
    }

    /// Where the user's file is or would be. None without a home folder.
    pub fn user_path() -> Option<PathBuf> {
        if let Some(path) = env::var("VETDIFF_CONFIG") {
            return Some(path.into());
        }
        let folder = (env::folder("XDG_CONFIG_HOME"))
            .or_else(|| env::folder("APPDATA"))
            .or_else(|| Some(env::folder("HOME")?.join(".config")))?;
        Some(folder.join("vetdiff").join("config.toml"))
    }

    fn of_user_at(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        if !path.exists() {
            return Ok(Self::default());
        }
        let bytes = std::fs::read(path).with_context(|| format!("cannot read {name}"))?;
        let mut file = Self::parse(&name, &Text::decode(&bytes), &[FOR_REPOSITORY, FOR_SHARED])?;
        // A relative path would otherwise point into whichever repository is under review.
        file.shared_policy = (file.shared_policy).map(|shared| {
            match (shared.strip_prefix("~"), env::folder("HOME")) {
                (Ok(rest), Some(home)) => home.join(rest),
                _ => path.with_file_name("").join(shared),
            }
        });
        Ok(file)
    }

    /// Errors give the line and not its text, which may hold a key.
    fn parse(name: &str, text: &Text, misplaced: &Misplaced<'_>) -> Result<Self> {
        let at = |offset: usize, message: &str| {
            anyhow!("{name}:{}: {}", text.line_at(offset), message.trim())
        };
        let located = |error: toml::de::Error| {
            let message = reworded(error.message(), misplaced);
            let offset = error.span().map_or(0, |span| span.start);
            match pasted_character(text.line(text.line_at(offset))) {
                Some(what) => at(offset, &format!("{message}; this line holds {what}")),
                None => at(offset, &message),
            }
        };

        #[derive(Deserialize)]
        struct Header {
            version: Option<Spanned<i64>>,
        }
        let header: Header = toml::from_str(text.as_str()).map_err(located)?;
        if let Some(version) = header.version.filter(|v| *v.get_ref() != FORMAT_VERSION) {
            let message = format!("version {version} of this format needs a newer vetdiff");
            return Err(at(version.span().start, &message));
        }
        let keys: BTreeMap<Spanned<String>, IgnoredAny> =
            toml::from_str(text.as_str()).map_err(located)?;
        for (wrong, advice) in misplaced {
            if let Some(key) = keys
                .keys()
                .find(|key| wrong.contains(&key.get_ref().as_str()))
            {
                return Err(at(key.span().start, &format!("`{key}` {advice}")));
            }
        }

        let file: Self = toml::from_str(text.as_str()).map_err(located)?;
        if let Some(name) =
            (file.may_loosen.iter().flatten()).find(|name| !floor::can_be_loosened(name.get_ref()))
        {
            let message = format!(
                "`{name}` is not one of: {}, rules.NAME",
                floor::SETTINGS.join(", ")
            );
            return Err(at(name.span().start, &message));
        }
        let of_rules = file.rules.values().flat_map(|rule| &rule.exclude);
        for pattern in file
            .exclude
            .iter()
            .chain(&file.accept_shallow)
            .chain(of_rules)
        {
            Globs::new(std::slice::from_ref(pattern.get_ref()))
                .map_err(|error| at(pattern.span().start, &format!("{error:#}")))?;
        }
        Ok(file)
    }
}

/// For an unknown key, serde lists every field. This lists only those that the file may have.
fn reworded(message: &str, misplaced: &Misplaced<'_>) -> String {
    let parts = message.split_once(", expected one of");
    let Some((key, fields)) = parts.filter(|_| message.starts_with("unknown field")) else {
        return in_toml_terms(message);
    };
    let is_allowed = |key: &&str| misplaced.iter().all(|(keys, _)| !keys.contains(key));
    let fields = fields.split('`').skip(1).step_by(2);
    let allowed = Vec::from_iter(fields.filter(is_allowed)).join(", ");
    format!(
        "{}; the settings here are {allowed}",
        key.replace("field", "setting")
    )
}

/// One of a flag's words, read as leniently as the flag reads it.
fn choice<'de, D: Deserializer<'de>, T: ValueEnum>(input: D) -> Result<Option<T>, D::Error> {
    let word = String::deserialize(input)?;
    T::from_str(word.trim(), true).map(Some).map_err(|_| {
        let choices = T::value_variants().iter().filter_map(T::to_possible_value);
        let names: Vec<String> = choices.map(|choice| choice.get_name().into()).collect();
        D::Error::custom(format!("`{word}` is not one of: {}", names.join(", ")))
    })
}

/// A TOML date, or the same in quotes.
fn date<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Date>, D::Error> {
    let text = match toml::Value::deserialize(input)? {
        toml::Value::String(text) => text,
        other => other.to_string(),
    };
    let date = text.trim().parse().map(Some);
    date.map_err(|_| {
        D::Error::custom("this is not a date; write it as year-month-day, as in 2030-01-31")
    })
}

/// Names a look-alike character that often comes with text pasted from a web page.
fn pasted_character(line: &str) -> Option<&'static str> {
    line.chars().find_map(|c| match c {
        '\u{a0}' => Some("a no-break space, which is not a space to TOML"),
        '“' | '”' | '‘' | '’' => Some("a curly quote, which is not a quote to TOML"),
        _ => None,
    })
}
