//! The hidden first line by which a later run knows a comment again.
//!
//! ```text
//! <!-- vetdiff:1 thread category=api id=3fa9c1d2 rule=sql-injection by=model state=open -->
//! ```
//!
//! Anyone can paste one, so a marker counts only together with its comment's author. Fields may be
//! added within a version; a marker of another version is not read at all.

use std::fmt;

const OPENING: &str = "<!-- vetdiff:1 ";
const CLOSING: &str = " -->";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Marker {
    kind: String,
    fields: Vec<(String, String)>,
}

impl Marker {
    pub fn new(kind: &str) -> Self {
        Self {
            kind: word(kind),
            fields: Vec::new(),
        }
    }

    /// Only the first line is looked at, because quoted code further down may hold a marker.
    pub fn parse(body: &str) -> Option<Self> {
        let line = body.lines().next()?.trim_end();
        let mut words = line
            .strip_prefix(OPENING)?
            .strip_suffix(CLOSING)?
            .split(' ');
        let marker = Self::new(words.next()?);
        words.try_fold(marker, |marker, field| {
            let (name, value) = field.split_once('=')?;
            Some(marker.with(name, Some(value)))
        })
    }

    /// Sets a field, or takes it out.
    pub fn with(mut self, name: &str, value: Option<impl fmt::Display>) -> Self {
        let name = word(name);
        self.fields.retain(|(other, _)| *other != name);
        self.fields
            .extend(value.map(|value| (name, word(&value.to_string()))));
        self
    }

    pub fn kind(&self) -> &str {
        &self.kind
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        let field = self.fields.iter().find(|(other, _)| other == name);
        field.map(|(_, value)| value.as_str())
    }

    /// Whether the field holds this value, as `with` would have stored it.
    pub fn has(&self, name: &str, value: &str) -> bool {
        self.get(name)
            .is_some_and(|held| held == value || held == word(value))
    }
}

impl fmt::Display for Marker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{OPENING}{}", self.kind)?;
        for (name, value) in &self.fields {
            write!(f, " {name}={value}")?;
        }
        f.write_str(CLOSING)
    }
}

/// An id from a saved report is anyone's text, and must not close the comment or add a field.
fn word(text: &str) -> String {
    let plain = |c: char| match c.is_ascii_alphanumeric() || "-_./".contains(c) {
        true => c,
        false => '_',
    };
    text.chars().take(100).map(plain).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_a_first_line_of_this_version_counts() {
        let marker = Marker::new("thread").with("id", Some("a1"));
        assert_eq!(
            Marker::parse(&format!("{marker}\r\nText")),
            Some(marker.clone())
        );
        assert_eq!(Marker::parse(&format!("Text\n{marker}")), None);
        assert_eq!(Marker::parse(&format!("> {marker}")), None);
        assert_eq!(Marker::parse("<!-- vetdiff:2 thread id=a1 -->"), None);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn no_value_escapes_its_field(value in "(-->|state=fixed|[ \n=<>a-cé]){0,8}") {
            let text = Marker::new("thread").with("id", Some(&value)).to_string();
            prop_assert_eq!(text.matches('>').count(), 1);
            let read = Marker::parse(&text).unwrap();
            prop_assert!(read.has("id", &value));
            prop_assert_eq!(read.get("state"), None);
        }
    }
}
