//! Where a report goes: standard output, and the files that were named.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};

use super::file::{check_writable, is_stream, resolved};
use super::{Format, OutputFlags, eprint, print, visible, write_whole};
use crate::report::Report;

pub struct Destinations {
    printed: Format,
    files: Vec<(Format, PathBuf)>,
    /// The code scanning category that SARIF names.
    pub category: Option<String>,
}

impl Destinations {
    /// Checks every path now, so that no review is paid for and then lost.
    pub fn open(flags: &OutputFlags) -> Result<Self> {
        let named = [
            (Format::Json, &flags.json),
            (Format::Sarif, &flags.sarif),
            (Format::Markdown, &flags.markdown),
            (Format::Gitlab, &flags.gitlab),
        ];
        let mut printed = flags.format;
        let mut files: Vec<(Format, PathBuf)> = Vec::new();
        for (format, path) in named {
            let Some(path) = path else { continue };
            if is_standard_output(path) {
                ensure!(
                    printed == Format::Text || printed == format,
                    "two reports cannot share standard output; send one of them to a file"
                );
                printed = format;
                continue;
            }
            check_writable(path)?;
            ensure!(
                is_stream(path)
                    || files
                        .iter()
                        .all(|(_, other)| resolved(other) != resolved(path)),
                "two reports cannot share the file {}; give each its own",
                path.display()
            );
            files.push((format, path.clone()));
        }
        Ok(Self {
            printed,
            files,
            category: None,
        })
    }

    /// Tries every destination, whichever of them fail.
    pub fn write(&self, report: &Report) -> Result<()> {
        let render = |format: Format| format.render(report, self.category.as_deref());
        let save = |(format, path): &(Format, PathBuf)| write_whole(path, render(*format));
        let mut outcomes: Vec<Result<()>> = self.files.iter().map(save).collect();
        outcomes.push(print(&render(self.printed)).map_err(Into::into));
        // That format has no place for them.
        if self.printed == Format::Gitlab {
            for warning in &report.warnings {
                eprint(&format!("vetdiff: warning: {}\n", visible(warning)));
            }
        }
        let errors = outcomes.into_iter().filter_map(Result::err);
        let messages: Vec<String> = errors.map(|error| format!("{error:#}")).collect();
        if !messages.is_empty() {
            bail!("{}", messages.join("; "));
        }
        Ok(())
    }
}

fn is_standard_output(path: &Path) -> bool {
    ["-", "/dev/stdout", "/dev/fd/1"]
        .map(Path::new)
        .contains(&path)
}
