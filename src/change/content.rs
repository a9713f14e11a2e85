//! Loads one version of a changed file, within the limits on size.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Result, ensure};

use super::node::{File, Node};
use super::{MAX_FILE_BYTES, Text, classify};

/// Past this size a file is not even loaded for the secrets check.
pub(super) const MAX_LOADED_BYTES: u64 = 16 << 20;
/// Each line costs memory of its own, in the index, the diff and the model's rows.
const MAX_LINES: usize = 1_000_000;
/// Both versions of every changed file are held at once.
const MAX_TOTAL_BYTES: u64 = 512 << 20;

pub(super) enum Content {
    Text(Arc<Text>),
    NotText(String),
    /// Past a limit or unreadable, with whatever could be loaded for the secrets check.
    Beyond(String, Option<Arc<Text>>),
}

impl Content {
    pub fn text(self) -> Option<Arc<Text>> {
        match self {
            Self::Text(text) => Some(text),
            Self::Beyond(_, text) => text,
            Self::NotText(_) => None,
        }
    }
}

#[derive(Default)]
pub(super) struct Loader {
    held_bytes: AtomicU64,
}

impl Loader {
    pub fn content(&self, path: &str, node: &Node) -> Result<Content> {
        let content = match node {
            Node::File(file) => match file_content(path, file) {
                Err(error) if file.is_on_disk() => {
                    Content::Beyond(format!("a file cannot be read: {error}"), None)
                }
                content => content?,
            },
            Node::Link(link) => {
                let target = String::from_utf8_lossy(&link.bytes()?).into_owned();
                let target: String = target.chars().take(200).collect();
                Content::NotText(format!("a symbolic link to {target}, not followed"))
            }
            Node::Opaque { what, .. } => Content::NotText((*what).to_owned()),
            Node::Folder(_) => Content::NotText("a folder".to_owned()),
        };
        if let Content::Text(text) | Content::Beyond(_, Some(text)) = &content {
            let size = text.as_str().len() as u64 + 4 * u64::from(text.line_count());
            ensure!(
                self.held_bytes.fetch_add(size, Ordering::Relaxed) + size <= MAX_TOTAL_BYTES,
                "the change holds more than {} MiB of text, which is the limit; review it in \
                 parts with --include, or --exclude its data files",
                MAX_TOTAL_BYTES >> 20
            );
        }
        Ok(content)
    }
}

fn file_content(path: &str, file: &File) -> Result<Content> {
    let binary = || Content::NotText("a binary file".to_owned());
    let beyond = |limit: String, text| {
        let why = format!("a file is past the size limit of {limit}; `exclude` it if it is data");
        Content::Beyond(why, text)
    };
    let too_large = |text| beyond(format!("{} MiB", MAX_FILE_BYTES >> 20), text);
    let size = file.size()?;
    if size > MAX_FILE_BYTES && classify::has_binary_name(path) {
        return Ok(binary());
    }
    if size > MAX_LOADED_BYTES {
        return Ok(too_large(None));
    }
    let bytes = file.bytes()?;
    if classify::is_binary(path, &bytes) {
        return Ok(binary());
    }
    if classify::is_lfs_pointer(&bytes) {
        let reason = "a Git LFS pointer; its content is not in the repository";
        return Ok(Content::NotText(reason.to_owned()));
    }
    if memchr::memchr_iter(b'\n', &bytes).count() > MAX_LINES {
        return Ok(beyond(format!("{MAX_LINES} lines"), None));
    }
    let text = Arc::new(Text::decode(&bytes));
    if size > MAX_FILE_BYTES {
        return Ok(too_large(Some(text)));
    }
    let _ = file.text.set(Some(text.clone()));
    Ok(Content::Text(text))
}
