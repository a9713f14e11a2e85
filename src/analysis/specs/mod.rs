//! What the analysis knows of libraries: spec files, loaded into one tree of paths per language.

mod access;
mod built_in;
mod class;
mod condition;
#[cfg(test)]
mod documented;
mod handlers;
mod heuristics;
mod library;
mod notation;
mod op;
mod own_rules;
mod rows;

pub use access::*;
use anyhow::{Result, anyhow, bail};
pub use class::{Class, Classes};
pub use condition::*;
pub use handlers::*;
pub use heuristics::Guess;
pub use library::{Library, PathId, Row};
pub use notation::{Inside, Many, Operand, Paths, Segment, Slot, segments};
pub use op::Op;
pub use own_rules::custom_rules;
pub use rows::*;

use crate::syntax::LANGUAGES;
use crate::words::in_toml_terms;

/// Reads a spec file. An error names the file and the line.
pub fn read(name: &str, text: &str) -> Result<File> {
    let line = |offset| line_at(text, offset);
    let file: File = toml::from_str(text).map_err(|error| {
        anyhow!(
            "{name}:{}: {}",
            line(error.span().map_or(0, |span| span.start)),
            in_toml_terms(error.message())
        )
    })?;
    let names = LANGUAGES.map(|language| language.name);
    if !names.contains(&file.language.get_ref().as_str()) {
        bail!(
            "{name}:{}: `language` must be one of {}",
            line(file.language.span().start),
            names.join(", ")
        );
    }
    Ok(file)
}

/// The libraries and frameworks that the embedded specs describe.
pub fn libraries() -> Vec<String> {
    let specs = LANGUAGES.into_iter().flat_map(built_in::of);
    let files = specs.filter_map(|(name, text)| read(name, text).ok());
    files.flat_map(|file| file.libraries).collect()
}

pub fn line_at(text: &str, offset: usize) -> usize {
    text.bytes()
        .take(offset)
        .filter(|&byte| byte == b'\n')
        .count()
        + 1
}
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn embedded_specs_are_valid() {
        for language in LANGUAGES {
            for (name, text) in built_in::of(language) {
                let file = read(name, text).unwrap();
                assert_eq!(file.language.get_ref(), language.name, "{name}");
                custom_rules(&[(name.to_string(), text.to_string())]).unwrap();
            }
        }
    }
}
