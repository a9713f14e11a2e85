//! Loads one version of a changed file, within the limits on size.

use std::sync::Arc;

use anyhow::Result;

use super::limits::{MAX_FILE_BYTES, MAX_LINES, MAX_LOADED_BYTES};
use super::node::{File, Node};
use super::{Text, classify};
use crate::words::shortened;

pub(super) enum Content {
    Text(Arc<Text>),
    NotText(String),
    /// Past a limit or unreadable, with whatever could be loaded for the secrets check.
    Beyond(String, Option<Arc<Text>>),
}

impl Content {
    pub fn of(path: &str, node: &Node) -> Result<Self> {
        Ok(match node {
            Node::File(file) => match file_content(path, file) {
                Err(error) if file.is_on_disk() => {
                    Self::Beyond(format!("a file cannot be read: {error}"), None)
                }
                content => content?,
            },
            Node::Link(link) => {
                let is_name = link.size()? <= MAX_FILE_BYTES;
                let target = if is_name { link.bytes()? } else { "…".into() };
                let target = shortened(&String::from_utf8_lossy(&target), 200);
                Self::NotText(format!("a symbolic link to {target}, not followed"))
            }
            Node::Opaque { what, .. } => Self::NotText((*what).to_owned()),
            Node::Folder(_) => Self::NotText("a folder".to_owned()),
        })
    }

    pub fn text(self) -> Option<Arc<Text>> {
        match self {
            Self::Text(text) => Some(text),
            Self::Beyond(_, text) => text,
            Self::NotText(_) => None,
        }
    }
}

/// The stored bytes that loading it reads. A file that cannot be read fails later, by name.
pub(super) fn loaded_bytes(node: &Node) -> u64 {
    match node {
        Node::File(file) => {
            let size = file.size().ok().filter(|size| *size <= MAX_LOADED_BYTES);
            size.unwrap_or(0)
        }
        _ => 0,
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
    Ok(Content::Text(text))
}
