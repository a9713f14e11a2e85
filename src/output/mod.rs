//! Renders a report, and puts it where it was asked for.
//!
//! Paths, code and messages come from a repository or a model. Every renderer escapes them for the
//! place where they will be read.

mod destinations;
mod diagnostic;
mod file;
mod gitlab;
pub mod markdown;
mod overview;
mod progress;
mod routes;
pub mod rules;
pub mod sarif;
pub mod summary;
mod terminal;
pub mod text;

use std::path::PathBuf;

pub use destinations::Destinations;
pub use file::{check_writable, write_whole};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
pub use progress::{can_draw, progress};
pub use terminal::{agrees, eprint, json, print, terminal_safe, visible};

use crate::report::Report;

#[derive(clap::Args, Clone, Debug, Default)]
pub struct OutputFlags {
    /// The form of the report on standard output
    #[arg(
        long,
        value_enum,
        default_value_t,
        ignore_case = true,
        help_heading = "Output"
    )]
    pub format: Format,
    /// Also write the report to this file, as JSON
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub json: Option<PathBuf>,
    /// Also write the report to this file, as SARIF
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub sarif: Option<PathBuf>,
    /// Also write the report to this file, as Markdown
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub markdown: Option<PathBuf>,
    /// Also write the report to this file, as GitLab's Code Quality report
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    pub gitlab: Option<PathBuf>,
    /// Show each of the model's turns and calls as it happens
    #[arg(short, long, conflicts_with = "quiet", help_heading = "Output")]
    pub verbose: bool,
    /// Show no progress
    #[arg(short, long, help_heading = "Output")]
    pub quiet: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
    Sarif,
    Markdown,
    Gitlab,
}

impl Format {
    fn render(self, report: &Report, category: Option<&str>) -> String {
        match self {
            Self::Text => text::render(report),
            Self::Json => json(report),
            Self::Sarif => sarif::render(report, category),
            Self::Gitlab => gitlab::render(report),
            Self::Markdown => markdown::render(report),
        }
    }
}

/// A path as a relative URI.
fn uri(path: &str) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~')
        .remove(b'/');
    utf8_percent_encode(path, RESERVED).to_string()
}
