//! The paths and globs that narrow a review.

use anyhow::{Context, Result};
use globset::{GlobBuilder, GlobSet, GlobSetBuilder};

use super::snapshot::join;

#[derive(Clone, Default)]
pub struct Filter {
    /// Files and folders, from the root. Anything else is no part of the change. Empty means all.
    pub paths: Vec<String>,
    pub include: Globs,
    pub exclude: Globs,
}

impl Filter {
    pub(super) fn selects(&self, path: &str) -> bool {
        self.paths.is_empty() || self.paths.iter().any(|named| is_within(path, named))
    }

    /// Whether this entry of a folder is selected, or may hold something that is.
    pub(super) fn leads_to(&self, folder: &str, name: &str) -> bool {
        self.paths.is_empty() || {
            let path = join(folder, name);
            self.selects(&path) || self.paths.iter().any(|named| is_within(named, &path))
        }
    }

    pub(super) fn reason_to_skip(&self, path: &str) -> Option<String> {
        if !self.include.patterns.is_empty() && self.include.first_match(path).is_none() {
            return Some("not matched by --include".to_owned());
        }
        self.reason_to_exclude(path)
    }

    pub(super) fn reason_to_exclude(&self, path: &str) -> Option<String> {
        let pattern = self.exclude.first_match(path)?;
        Some(format!("excluded by the pattern {pattern}"))
    }
}

fn is_within(path: &str, folder: &str) -> bool {
    let rest = path.strip_prefix(folder);
    folder.is_empty() || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Patterns as in `.gitignore`: one without a slash matches at any depth, and one that matches a
/// folder matches all that it holds.
#[derive(Clone, Debug, Default)]
pub struct Globs {
    patterns: Vec<String>,
    set: GlobSet,
}

impl Globs {
    pub fn new(patterns: &[String]) -> Result<Self> {
        let mut set = GlobSetBuilder::new();
        for pattern in patterns {
            let rooted = rooted(pattern.trim().trim_end_matches('/'));
            for glob in [format!("{rooted}/**"), rooted] {
                let glob = GlobBuilder::new(&glob).literal_separator(true).build();
                let glob = glob.map_err(|error| anyhow::anyhow!("{}", error.kind()));
                set.add(glob.with_context(|| format!("`{pattern}` is not a valid glob"))?);
            }
        }
        Ok(Self {
            patterns: patterns.to_vec(),
            set: set.build()?,
        })
    }

    pub fn first_match(&self, path: &str) -> Option<&str> {
        let first = self.set.matches(path).into_iter().min()?;
        Some(&self.patterns[first / 2])
    }
}

/// A git-style pattern as a glob over the whole path.
pub(super) fn rooted(pattern: &str) -> String {
    match pattern.strip_prefix("./").or(pattern.strip_prefix('/')) {
        Some(anchored) => anchored.to_owned(),
        None if pattern.contains('/') => pattern.to_owned(),
        None => format!("**/{pattern}"),
    }
}
