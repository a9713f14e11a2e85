//! Quick tests of what a change may have done to access, so that most edits need no closer look.

use rustc_hash::FxHashSet;

use super::Input;
use super::reader::Reader;
use super::rules::lost::grants;
use super::rules::mistakes;
use crate::analysis::entries::role;
use crate::analysis::index::{Project, Unit, Version};
use crate::analysis::specs::Guess;
use crate::change::ChangedFile;
use crate::syntax::ir::Symbol;
use crate::syntax::{BROWSER, extension, folder_of, template};
use crate::words::has_word;

pub fn may_matter<'a>(head: &Reader<'a>, unit: &'a Unit, input: &Input<'_>) -> bool {
    let file = input.file;
    let is_edited_page = unit.conventions().files_are_served
        && unit.module.top_classes.is_empty()
        && file.base.is_some();
    runs_on_server(unit, input)
        && (!input.handlers.is_empty()
            || !head.outline(unit).routes.is_empty()
            || is_edited_page
            || may_remove_check(unit, file)
            || edits_checking_function(unit, file)
            || mistakes::may_set_same_site(unit)
            || may_open_route(file)
            || file.loses_lines() && grants::may_be_in(unit))
}

/// A test in the browser only chooses what to show.
fn runs_on_server(unit: &Unit, input: &Input<'_>) -> bool {
    if unit.language.name != BROWSER.name {
        return !template::is_markup(&unit.path);
    }
    let is_component = !matches!(
        extension(&unit.path),
        "js" | "ts" | "mjs" | "cjs" | "mts" | "cts"
    );
    let is_in_browser = is_component
        || has_word(
            folder_of(&unit.path),
            "frontend client ui webapp webui static assets components www",
        )
        || unit
            .imported_modules()
            .any(|module| Guess::BrowserModule.fits(&module));
    // An edit can take a check away, however the file is laid out.
    (input.file.base.is_some() || !unit.is_minified())
        && (!is_in_browser
            || (!input.handlers.is_empty() || role::may_serve_requests(unit)) && !is_component
            || unit.text.as_str().contains("use server"))
}

fn may_remove_check(unit: &Unit, file: &ChangedFile) -> bool {
    file.removed_lines().any(|(_, line)| {
        Guess::AccessHint.fits(line)
            || unit.library.access.is_hint(line)
            || line.contains("413")
            || line.trim_start().starts_with(['@', '['])
    })
}

/// Whether the smallest edited function has a word of checking.
fn edits_checking_function(unit: &Unit, file: &ChangedFile) -> bool {
    let spans = unit.module.functions().map(|(_, function)| function.span);
    let edited = spans.filter(|&span| file.edits(unit.lines(span)));
    let smallest = edited.min_by_key(|span| span.range().len());
    smallest.map(|span| unit.code(span)).is_some_and(|code| {
        Guess::Forbidden.fits(code)
            || Guess::RightsCheck.fits(code)
            || Guess::IdentityCheck.fits(code)
            || code.contains("403")
    })
}

fn may_open_route(file: &ChangedFile) -> bool {
    file.base.is_some()
        && file.added_lines().any(|(_, line)| {
            Guess::PublicMark.fits(line.trim().trim_start_matches("public"))
                || line.contains("skip_")
        })
}

/// The names on the lines that edits touch, and those of the edited functions.
pub fn changed_names<'a>(project: &'a Project<'a>, inputs: &[Input<'_>]) -> FxHashSet<Symbol> {
    let mut names = FxHashSet::default();
    for file in inputs
        .iter()
        .map(|input| input.file)
        .filter(|file| file.base.is_some())
    {
        for hunk in file.hunks.iter().filter(|hunk| !hunk.removed.is_empty()) {
            for (text, lines) in [(&file.base, &hunk.removed), (&file.head, &hunk.added)] {
                let lines = text
                    .iter()
                    .flat_map(|text| lines.clone().map(|number| text.line(number)));
                let heads = lines.flat_map(|line| {
                    line.split_inclusive('(')
                        .filter_map(|part| part.strip_suffix('('))
                });
                let called = heads.filter_map(|head| {
                    head.rsplit(|c: char| !c.is_alphanumeric() && c != '_')
                        .next()
                });
                names.extend(called.map(Symbol::new));
            }
        }
        if let Some(unit) = project.side(Version::Head).unit(&file.path) {
            let edited = unit
                .module
                .functions()
                .filter(|(_, function)| file.edits(unit.lines(function.span)));
            names.extend(edited.map(|(_, function)| function.name));
        }
    }
    names
}
