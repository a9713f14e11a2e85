//! Each file's functions, parsed once however many conversations ask.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use crate::analysis::{self, Outline};
use crate::scope::{Scope, Version};

type ByFile = HashMap<(String, Version), Option<Rc<Outline>>>;

#[derive(Default)]
pub(super) struct Outlines(RefCell<ByFile>);

impl Outlines {
    pub fn of(&self, scope: &Scope<'_>, path: &str, version: Version) -> Option<Rc<Outline>> {
        let parse = || analysis::outline(path, &*scope.text(path, version)?).map(Rc::new);
        let mut known = self.0.borrow_mut();
        let outline = known.entry((path.to_owned(), version));
        outline.or_insert_with(parse).clone()
    }
}
