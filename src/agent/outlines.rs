//! Each file's functions, parsed once however many conversations ask.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use rayon::prelude::*;

use crate::analysis::{self, Outline};
use crate::change::ChangedFile;
use crate::scope::{Scope, Version};
use crate::threads;

type ByFile = HashMap<(String, Version), Option<Rc<Outline>>>;

pub(super) struct Outlines(RefCell<ByFile>);

impl Outlines {
    /// Parses the edited files on all cores. In a remembered review this is most of the work.
    pub fn of_edited(scope: &Scope<'_>) -> Self {
        let is_edited = |file: &&ChangedFile| file.base.is_some() && !file.hunks.is_empty();
        let edited: Vec<&ChangedFile> = scope.changed_files().filter(is_edited).collect();
        let parse = |file: &&ChangedFile| analysis::outline(&file.path, file.head.as_ref()?);
        let outlines: Vec<Option<Outline>> =
            threads::run(|| edited.par_iter().map(parse).collect());
        let keys = edited.iter().map(|file| (file.path.clone(), Version::Head));
        let outlines = outlines.into_iter().map(|outline| outline.map(Rc::new));
        Self(RefCell::new(keys.zip(outlines).collect()))
    }

    pub fn of(&self, scope: &Scope<'_>, path: &str, version: Version) -> Option<Rc<Outline>> {
        let parse = || analysis::outline(path, &*scope.text(path, version)?).map(Rc::new);
        let mut known = self.0.borrow_mut();
        let outline = known.entry((path.to_owned(), version));
        outline.or_insert_with(parse).clone()
    }
}
