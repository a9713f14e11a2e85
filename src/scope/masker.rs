//! Masks what the secrets detector recognises, and any value that is known to be secret elsewhere.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::change::{Change, ChangedFile, Snapshot, Text, has_binary_name, is_binary};
use crate::report::Finding;
use crate::secrets::{self, KnownSecrets, MASK};
use crate::threads;

/// Shorter literals are too common to be masked wherever they stand.
const MIN_VALUE_BYTES: usize = 4;

#[derive(Clone, Default)]
pub struct Masker {
    known: KnownSecrets,
}

impl Masker {
    /// `known` has the values of the changed files as they are now. This adds those that they had.
    pub fn of_change(change: &Change, mut known: KnownSecrets) -> Self {
        let in_base = |file: &ChangedFile| {
            Some(KnownSecrets::of(
                file.base_path(),
                file.base.as_ref()?.as_str(),
            ))
        };
        let found = threads::map(&change.files, in_base).into_iter().flatten();
        found.for_each(|values| known.extend(values));
        Self { known }
    }

    /// Learns the values in files that are no part of the change.
    pub fn learn_files(&mut self, snapshot: &Snapshot, paths: &[String]) {
        let in_file = |path: &String| {
            let bytes = (!has_binary_name(path)).then(|| snapshot.bytes(path))??;
            let values = || KnownSecrets::of(path, Text::decode(&bytes).as_str());
            (!is_binary(path, &bytes)).then(values)
        };
        let found = threads::map(paths, in_file).into_iter().flatten();
        found.for_each(|values| self.known.extend(values));
    }

    /// Learns the values behind any secret findings that the detector would leave readable, and
    /// those of the unchanged files that findings quote.
    pub fn learn(&mut self, change: &Change, findings: &[Finding]) {
        let steps = findings.iter().flat_map(|finding| &finding.trace);
        let quoted = steps
            .map(|step| &step.path)
            .chain(findings.iter().map(|f| &f.path));
        let unchanged: BTreeSet<&String> = quoted.filter(|p| change.file(p).is_none()).collect();
        self.learn_files(
            &change.head,
            &Vec::from_iter(unchanged.into_iter().cloned()),
        );

        let is_in_head = |f: &&Finding| f.is_secret() && f.commit.is_none() && f.removed.is_none();
        let mut by_path: BTreeMap<&str, Vec<&Finding>> = BTreeMap::new();
        for finding in findings.iter().filter(is_in_head) {
            by_path.entry(&finding.path).or_default().push(finding);
        }
        for (path, findings) in by_path {
            let text = change.head.read(path).unwrap_or_default();
            let masked = Text::new(secrets::mask(path, text.as_str()).into_owned());
            // Many findings may share one long line.
            let spans: BTreeSet<_> = findings.iter().map(|f| (f.line, f.end_line)).collect();
            let lines = spans
                .into_iter()
                .map(|(first, last)| masked.lines(first..=last));
            for lines in lines.filter(|lines| !lines.contains(MASK)) {
                values_in(lines).for_each(|value| self.known.add_used(value));
            }
        }
    }

    /// Whether these lines of a secret finding still show a value.
    pub fn leaves_readable(lines: &str) -> bool {
        !lines.contains(MASK) && values_in(lines).next().is_some()
    }

    pub fn mask<'t>(&self, path: &str, text: &'t str) -> Cow<'t, str> {
        secrets::mask_with(path, text, &self.known)
    }

    /// For a sentence, in which a secret may stand anywhere. The paths of `files` stay as they are:
    /// a report lists paths in the open, and a project's name is often its development password.
    pub fn mask_prose(&self, text: &str, files: &Snapshot) -> String {
        static WORD: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#""[^"]+"|[^\s"`,;:]+"#).expect("the pattern is valid"));
        if let Cow::Borrowed(_) = self.mask("", text) {
            return text.to_owned();
        }
        let (mut masked, mut done) = (String::new(), 0);
        for word in WORD.find_iter(text) {
            // A bare word could be the secret itself.
            let path = word.as_str().trim_matches('"');
            if path.contains(['/', '.']) && files.is_file(path) {
                masked += &self.mask("", &text[done..word.start()]);
                masked += word.as_str();
                done = word.end();
            }
        }
        masked + &self.mask("", &text[done..])
    }
}

/// The last quoted literal of each line, or else the one word that it assigns.
fn values_in(lines: &str) -> impl Iterator<Item = &str> {
    lines.lines().filter_map(|line| {
        let quote = line.chars().find(|c| matches!(c, '"' | '\'' | '`'));
        let long_enough = |value: &&str| value.len() >= MIN_VALUE_BYTES;
        match quote {
            Some(quote) => line
                .split(quote)
                .skip(1)
                .step_by(2)
                .filter(long_enough)
                .last(),
            None => {
                let value = line.split_once(['=', ':'])?.1.trim();
                Some(value).filter(|v| long_enough(v) && !v.contains([' ', '(']))
            }
        }
    })
}
