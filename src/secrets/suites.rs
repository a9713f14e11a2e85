//! Helpers and fixtures import no test framework. They are known by the tests that they lie among.

use std::collections::{HashMap, VecDeque};
use std::sync::{Mutex, PoisonError};

use crate::change::{EntryKind, Snapshot};
use crate::test_paths::{
    is_in_served_folder, is_left_out_of_builds, is_test_path, rust, uses_test_framework,
};
use crate::words::is_listed;

const MAX_FOLDERS: usize = 60;
const MAX_FILES: usize = 30;
/// These lie beside the tests that use them.
const AID_FOLDERS: &str = "__fixtures__ __mocks__ __snapshots__ testdata";
/// In these languages, a folder's name can be part of a site's address.
const SERVED_BY_PATH: &str = "js jsp jsx php ts tsx";

pub(super) struct Suites {
    snapshot: Snapshot,
    folders: Mutex<HashMap<String, bool>>,
}

impl Suites {
    pub fn of(snapshot: &Snapshot) -> Self {
        Self {
            snapshot: snapshot.clone(),
            folders: Mutex::default(),
        }
    }

    pub fn hold(&self, path: &str) -> bool {
        let may_be_served = is_listed(SERVED_BY_PATH, path.rsplit('.').next().unwrap_or(path));
        let read = |parent: &str| Some(self.snapshot.read(parent)?.as_str().to_owned());
        rust::is_test_module(path, read)
            || is_test_path(path)
                && path.match_indices('/').any(|(end, _)| {
                    let folder = &path[..end];
                    let (parent, name) = folder.rsplit_once('/').unwrap_or(("", folder));
                    let searched = if is_listed(AID_FOLDERS, name) {
                        parent
                    } else {
                        folder
                    };
                    (is_listed(AID_FOLDERS, name) || is_test_path(&format!("{name}/file")))
                        && !(may_be_served && is_in_served_folder(folder))
                        && self.has_tests(searched)
                })
    }

    fn has_tests(&self, folder: &str) -> bool {
        let mut folders = self.folders.lock().unwrap_or_else(PoisonError::into_inner);
        *(folders.entry(folder.to_owned())).or_insert_with(|| self.search(folder))
    }

    fn search(&self, folder: &str) -> bool {
        // Maven's and Gradle's `src/test`, whose classes lie deep below.
        let holds_sources = |language| {
            self.snapshot
                .kind(&format!("{folder}/{language}"))
                .is_some()
        };
        if is_left_out_of_builds(&format!("{folder}/java/Any.java"))
            && ["java", "kotlin", "groovy", "scala"]
                .into_iter()
                .any(holds_sources)
        {
            return true;
        }
        let (mut due, mut files) = (VecDeque::from([folder.to_owned()]), Vec::new());
        for _ in 0..MAX_FOLDERS {
            let Some(folder) = due.pop_front() else { break };
            for (name, kind) in self.snapshot.list(&folder) {
                let path = format!("{folder}/{name}")
                    .trim_start_matches('/')
                    .to_owned();
                match kind {
                    EntryKind::Folder => due.push_back(path),
                    EntryKind::File if is_test_path(&path) => {
                        files.push((!is_test_path(&name), path))
                    }
                    _ => {}
                }
            }
        }
        // Those that are named as tests come first.
        files.sort();
        files.iter().take(MAX_FILES).any(|(_, path)| {
            let bytes = self.snapshot.bytes(path).unwrap_or_default();
            uses_test_framework(path, &String::from_utf8_lossy(&bytes))
        })
    }
}
