//! Lists the labelled set's files, so that `vetdiff eval` and `vetdiff doctor` carry them along.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

const LABELLED_SET: &str = "fixtures/labelled";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={LABELLED_SET}");
    let mut table = String::from("&[\n");
    for path in files_under(Path::new(LABELLED_SET), "")? {
        let source = format!("/{LABELLED_SET}/{path}");
        let bytes = format!("include_bytes!(concat!(env!(\"CARGO_MANIFEST_DIR\"), {source:?}))");
        let _ = writeln!(table, "({path:?}, {bytes}),");
    }
    let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(folder.join("labelled.rs"), table + "]")
}

/// Sorted, with `/` between the parts on every system.
fn files_under(folder: &Path, prefix: &str) -> io::Result<Vec<String>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if entry.file_type()?.is_dir() {
            files.extend(files_under(&entry.path(), &format!("{path}/"))?);
        } else {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}
