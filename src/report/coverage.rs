//! The account of every changed file: who looked at it, and how much of it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Coverage {
    pub files: Vec<FileCoverage>,
    /// What the model asked for and was refused.
    #[serde(default)]
    pub denied: Vec<Denial>,
}

impl Coverage {
    pub fn with_status(&self, status: FileStatus) -> impl Iterator<Item = &FileCoverage> {
        self.files.iter().filter(move |file| file.status == status)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileCoverage {
    pub path: String,
    /// The name before a rename.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub old_path: Option<String>,
    pub status: FileStatus,
    pub reason: Option<String>,
    /// Lines added plus lines removed.
    pub changed_lines: u32,
    /// How many of those went through the built-in analysis.
    pub analysed_lines: u32,
    /// How many of those were in a conversation that the model concluded.
    pub shown_lines: u32,
}

/// Ordered from most to least looked at.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum FileStatus {
    Reviewed,
    /// Text checks only: no model ran, and the analysis cannot parse these lines.
    Shallow,
    /// Left out on purpose, with the reason.
    Skipped,
    /// A failure, a limit or a budget stopped it. The run is incomplete.
    Unreviewed,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Denial {
    pub path: String,
    pub tool: String,
    pub reason: String,
}
