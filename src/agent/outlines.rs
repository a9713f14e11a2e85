//! Each file's functions, parsed once however many conversations ask.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use rayon::prelude::*;

use crate::analysis::{self, FunctionSpan, FunctionsByFile, Outline};
use crate::change::ChangedFile;
use crate::scope::{Scope, Version};
use crate::threads;

type ByFile = HashMap<(String, Version), Option<Rc<Outline>>>;

pub(super) struct Outlines {
    /// Of the edited files' heads.
    functions: FunctionsByFile,
    parsed: RefCell<ByFile>,
}

impl Outlines {
    /// Parses, on all cores, the edited files whose functions are not yet `known`.
    pub fn of_edited(scope: &Scope<'_>, known: &FunctionsByFile) -> Self {
        let is_due = |file: &&ChangedFile| {
            file.base.is_some() && !file.hunks.is_empty() && !known.contains_key(&file.path)
        };
        let due: Vec<&ChangedFile> = scope.changed_files().filter(is_due).collect();
        let parse = |file: &&ChangedFile| {
            let outline = analysis::outline(&file.path, file.head.as_ref()?)?;
            Some((file.path.clone(), outline.functions))
        };
        let mut functions: FunctionsByFile =
            threads::run(|| due.par_iter().filter_map(parse).collect());
        functions.extend(known.clone());
        Self {
            functions,
            parsed: RefCell::default(),
        }
    }

    /// In the head. `None` for a language that the analysis does not read.
    pub fn functions(&self, scope: &Scope<'_>, path: &str) -> Option<Vec<FunctionSpan>> {
        let parsed = || Some(self.of(scope, path, Version::Head)?.functions.clone());
        self.functions.get(path).cloned().or_else(parsed)
    }

    pub fn of(&self, scope: &Scope<'_>, path: &str, version: Version) -> Option<Rc<Outline>> {
        let parse = || analysis::outline(path, &*scope.text(path, version)?).map(Rc::new);
        let mut known = self.parsed.borrow_mut();
        let outline = known.entry((path.to_owned(), version));
        outline.or_insert_with(parse).clone()
    }
}
