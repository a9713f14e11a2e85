//! What a file's name and first bytes say about whether it is code at all.

use crate::words::{file_name, is_listed};

const BINARY_EXTENSIONS: &str = "7z a aac ai apk avi avif bin bmp br bz2 class dat db deb der dex \
    dll dmg doc docx dylib ear eot eps exe flac gguf gif gz heic icns ico idx iso jar jks jpeg jpg \
    keystore lib lz4 lzma m4a mkv mmdb mo mov mp3 mp4 node npy npz o obj odp ods odt ogg ogv \
    onnx otf p12 pack parquet pb pdb pdf pfx pickle pkl png ppt pptx psd pt pyc pyd rar rpm \
    safetensors so sqlite sqlite3 swf tar tgz tif tiff ttc ttf war wasm wav webm webp whl woff \
    woff2 xcf xls xlsx xz zip zst";

/// Names that an interpreter or a server runs, whatever bytes come first.
const RUNNABLE_EXTENSIONS: &str = "asp aspx bash bat cgi cjs cmd ex exs htm html inc js jsp jsx ksh lua \
    mjs phar php phtml pl pm ps1 py rb sh svg ts tsx zsh";

const BINARY_SIGNATURES: [&[u8]; 13] = [
    b"\x7fELF",
    b"\xcf\xfa\xed\xfe",
    b"\xca\xfe\xba\xbe",
    b"MZ\x90\0",
    b"\0asm",
    b"PK\x03\x04",
    b"\x1f\x8b\x08",
    b"\x89PNG",
    b"\xff\xd8\xff",
    b"SQLite format 3\0",
    b"\0\0\0\x01Bud1",
    b"TZif",
    b"#!/usr/bin/env bun\nbun-lockfile-format-",
];

const LOCK_FILES: &str = "Cargo.lock Gemfile.lock Package.resolved Pipfile.lock Podfile.lock \
    bun.lock composer.lock deno.lock flake.lock go.sum go.work.sum gradle.lockfile mix.lock \
    npm-shrinkwrap.json package-lock.json packages.lock.json pdm.lock pixi.lock pnpm-lock.yaml \
    poetry.lock pubspec.lock uv.lock yarn.lock .terraform.lock.hcl";

pub(super) fn extension(path: &str) -> String {
    let parts = file_name(path).rsplit_once('.');
    parts.map_or_else(String::new, |(_, last)| last.to_ascii_lowercase())
}

pub fn has_binary_name(path: &str) -> bool {
    is_listed(BINARY_EXTENSIONS, &extension(path))
}

/// Both the name and the content must say binary: a NUL in a comment leaves a script runnable.
pub fn is_binary(path: &str, bytes: &[u8]) -> bool {
    if has_binary_name(path) {
        return bytes.contains(&0) || str::from_utf8(bytes).is_err();
    }
    let has_signature = BINARY_SIGNATURES.iter().any(|s| bytes.starts_with(s));
    has_signature && bytes.contains(&0) && !is_listed(RUNNABLE_EXTENSIONS, &extension(path))
}

/// Whether the bytes hold text that decoding would not show, so that reviewing the result would
/// prove nothing.
pub(super) fn is_misdecoded(bytes: &[u8], decoded: &str) -> bool {
    let is_plain = |byte: &u8| matches!(byte, b' '..=b'~' | b'\t' | b'\n' | b'\r');

    // UTF-32, or UTF-16 without a mark: text with NULs between its letters.
    let nuls = memchr::memchr_iter(0, decoded.as_bytes()).count();
    let is_wide = nuls * 3 > decoded.len() && {
        let letters = decoded.bytes().filter(is_plain).count();
        letters * 10 >= (decoded.len() - nuls) * 7 && letters * 4 >= nuls
    };

    // A shell or PHP runs plain text that follows a UTF-16 mark, while it decodes to ideographs.
    let is_code = |run: &[u8]| run.len() >= 20 && run.iter().any(|byte| b" ($<".contains(byte));
    let has_false_mark = matches!(bytes, [0xff, 0xfe, ..] | [0xfe, 0xff, ..])
        && bytes.len() > 2
        && (!bytes.contains(&0) || bytes.split(|byte| !is_plain(byte)).any(is_code));
    is_wide || has_false_mark
}

/// Every line must be a pointer's, so that the header cannot stand in front of code.
pub(super) fn is_lfs_pointer(bytes: &[u8]) -> bool {
    let is_field = |line: &str| match line.split_once(' ') {
        Some(("oid", id)) => id.chars().all(|c| c.is_ascii_alphanumeric() || c == ':'),
        Some(("size", size)) => size.parse::<u64>().is_ok(),
        _ => false,
    };
    let fields = bytes.strip_prefix(b"version https://git-lfs.github.com/spec/v1");
    let fields = fields.and_then(|fields| str::from_utf8(fields).ok());
    fields.is_some_and(|fields| fields.trim().lines().all(is_field))
}

pub fn is_lock_file(path: &str) -> bool {
    is_listed(LOCK_FILES, file_name(path))
}

/// Files that a tool writes and nobody runs.
pub(super) fn tool_written(path: &str) -> Option<&'static str> {
    if is_lock_file(path) {
        Some("a lock file")
    } else if is_listed("snap ambr", &extension(path)) {
        Some("a test snapshot")
    } else {
        None
    }
}
