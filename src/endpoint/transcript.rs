//! A record of every request to the model and every reply, one JSON object a line.

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::Value;

const FORMAT_VERSION: u32 = 1;

pub struct Transcript {
    file: File,
}

/// Headers are left out: they hold the key, and nothing of the code.
#[derive(Serialize)]
#[serde(tag = "event", rename_all = "lowercase")]
pub(super) enum Record<'a> {
    Request { url: &'a str, body: &'a Value },
    Response { status: u16, body: &'a Value },
    Failure { error: &'a str },
}

#[derive(Serialize)]
struct Line<'a> {
    version: u32,
    conversation: u64,
    #[serde(flatten)]
    record: Record<'a>,
}

impl Transcript {
    /// Empties the file once in a process: a push of several refs is several reviews, and the
    /// record must hold them all.
    pub fn create(path: &Path) -> Result<Self> {
        static BEGUN: AtomicBool = AtomicBool::new(false);
        let failed = || format!("cannot write the transcript {}", path.display());
        let file = match BEGUN.swap(true, Ordering::Relaxed) {
            false => File::create(path),
            true => File::options().append(true).create(true).open(path),
        };
        let file = file.with_context(failed)?;
        Ok(Self { file })
    }

    /// Unbuffered, so that an interrupted run leaves whole lines.
    pub(super) fn write(&self, conversation: u64, record: Record<'_>) -> io::Result<()> {
        let mut line = serde_json::to_vec(&Line {
            version: FORMAT_VERSION,
            conversation,
            record,
        })?;
        line.push(b'\n');
        (&self.file).write_all(&line)
    }
}
