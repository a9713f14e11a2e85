//! The format of a `case.toml`. `fixtures/labelled/README.md` describes it.

use anyhow::{Result, anyhow};
use serde::Deserialize;

use crate::change::Text;
use crate::words::in_toml_terms;

const FORMAT_VERSION: i64 = 1;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Labels {
    #[serde(rename = "version")]
    _version: i64,
    pub language: String,
    pub kind: String,
    #[serde(default)]
    pub tags: Vec<String>,
    pub vulnerable: Option<Vulnerable>,
    pub safe: Option<Safe>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Vulnerable {
    #[serde(default)]
    pub deleted: Vec<String>,
    pub flaw: Vec<FlawLabel>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Safe {
    #[serde(default)]
    pub deleted: Vec<String>,
    pub reason: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct FlawLabel {
    pub path: String,
    pub lines: Vec<u32>,
    pub cwe: u32,
    #[serde(default)]
    pub also_cwe: Vec<u32>,
    #[serde(default)]
    pub also_at: Vec<PlaceLabel>,
    pub reason: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct PlaceLabel {
    pub path: String,
    pub lines: Vec<u32>,
}

impl Labels {
    /// Every error names `file`, and the field where there is one.
    pub fn parse(file: &str, text: &Text) -> Result<Self> {
        let located = |error: toml::de::Error| {
            let number = text.line_at(error.span().map_or(0, |span| span.start));
            let message = in_toml_terms(error.message().trim());
            match text.line(number).split_once('=') {
                Some((key, _)) if !message.contains(" field `") => {
                    anyhow!("{file}:{number}: `{}`: {message}", key.trim())
                }
                _ => anyhow!("{file}:{number}: {message}"),
            }
        };
        #[derive(Deserialize)]
        struct Header {
            version: i64,
        }
        match toml::from_str::<Header>(text.as_str())
            .map_err(located)?
            .version
        {
            FORMAT_VERSION => toml::from_str(text.as_str()).map_err(located),
            version => Err(anyhow!(
                "{file}: `version` is {version}, and this vetdiff reads {FORMAT_VERSION}"
            )),
        }
    }
}
