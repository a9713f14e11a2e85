//! Path traversal and file inclusion, and the checks that keep a path inside a folder.

use super::flows::{Flow, FlowRule};
use super::shapes::{Suspect, code_around};
use super::{Defect, Verdict};
use crate::analysis::domain::doubt::Doubt;
use crate::analysis::domain::origin::Derivation;
use crate::analysis::domain::safety::{Chars, Fact, Proof, Safety};
use crate::analysis::domain::taint::Taint;
use crate::analysis::domain::value::{HOLE, Kind, Value};
use crate::analysis::index::Site;
use crate::analysis::specs::{Class, Classes, Guess, SourceKind};
use crate::syntax::ir::symbol;
use crate::words::has_word;

const PATHS: Classes = Classes::of(&[Class::Path, Class::Inclusion]);

pub static TRAVERSAL: FlowRule = FlowRule {
    has_revealing_errors: true,
    ..rule("a file path")
};

pub static INCLUSION: FlowRule = rule("the path of a file that is then run");

const fn rule(destination: &'static str) -> FlowRule {
    FlowRule {
        in_context,
        shape,
        is_safe_to_store: |taint| taint.safety().absent.has(Chars::DOT_DOT),
        runs_through_tables: true,
        ..FlowRule::to(destination)
    }
}

fn in_context(taint: &Taint<'_>) -> Verdict {
    let absent = taint.safety().absent;
    // After a lone `/` it starts at the root, which is no folder to stay in.
    let stays_relative = !taint.before().trim_start_matches('/').is_empty()
        && !taint.marks.replaces_base
        || absent.has(Chars::LEADING_SLASH);
    Verdict::flaw_if(!(absent.has(Chars::DOT_DOT) && stays_relative))
}

fn shape(suspect: &Suspect<'_, '_>) -> Option<&'static str> {
    let before = suspect.taint.before();
    if !before.ends_with(['/', '\\']) && before != HOLE {
        return None;
    }
    let is_entry = suspect.stands_in(Guess::Archive) && suspect.is_read_as(Guess::ArchiveEntry);
    let is_kept_for_client = suspect.is_named(Guess::FileName)
        && (suspect.is_parameter() || suspect.is_field())
        && suspect.stands_in(Guess::FileStore);
    if suspect.is_named(Guess::ClientsFile) || is_kept_for_client || is_entry {
        Some("is joined to a folder, and nothing keeps `..` out of it")
    } else if !suspect.is_parameter() {
        None
    } else if has_checked_sibling(suspect) {
        Some("is joined to a folder unchecked, though another part of this path is checked")
    } else {
        (suspect.is_named(Guess::FileKey) && before != HOLE && is_under_own_folder(suspect))
            .then_some("names a file in the program's own folder, and nothing keeps `..` out of it")
    }
}

/// Whether the caller chooses the name alone. One that also chooses the folder has none to leave.
fn is_under_own_folder(suspect: &Suspect<'_, '_>) -> bool {
    let mut parts = suspect.used.values.iter().flat_map(|value| &value.taints);
    suspect.is_declared_parameter()
        && suspect.taint.protection.is_none()
        && !parts.any(|part| part.origin.kind == SourceKind::Api && part.before.is_none())
}

/// Whether the author took another parameter in the same path for hostile.
fn has_checked_sibling(suspect: &Suspect<'_, '_>) -> bool {
    let own = suspect.taint.origin.parameter();
    let mut parts = suspect.used.values.iter().flat_map(|value| &value.taints);
    parts.any(|part| {
        let safety = part.safety();
        part.origin
            .parameter()
            .is_some_and(|other| Some(other) != own)
            && part.protection.is_some_and(|check| {
                Guess::Defence.fits(check.code()) || safety.absent == Chars::DOT_DOT
            })
            && (safety.doubted.has(Class::Path) || safety.absent.has(Chars::DOT_DOT))
    })
}

/// Whether it was joined to a folder and then resolved, which leaves no `..` for a test to find.
pub fn has_lost_its_steps(taint: &Taint<'_>) -> bool {
    taint.marks.normalised && taint.before().ends_with('/') && taint.before() != "/"
}

fn normalised<'a>(value: &Value<'a>) -> Vec<Taint<'a>> {
    let taints = value.taints.iter();
    taints
        .filter(|taint| taint.marks.normalised)
        .cloned()
        .collect()
}

/// Whether the client chooses the folder that a path is compared with.
pub fn is_clients_folder(prefix: &Value<'_>) -> bool {
    prefix.deep_taints().iter().any(|taint| {
        !taint.safety().proved.has(Class::Path) && taint.is_strong() && taint.before.is_none()
    })
}

/// A relative path that has been normalised can only climb at its start.
pub fn shown_by_climbing<'a>(value: &Value<'a>, site: Site<'a>) -> Proof<'a> {
    // Unless it was made relative, it may still be absolute.
    let safety = match has_word(
        code_around(site),
        "rel relative* relativize relpath getrelativepath",
    ) {
        true => {
            Safety::lacking(Chars::DOT_DOT | Chars::LEADING_SLASH).with(Safety::doubting(PATHS))
        }
        false => Safety::lacking(Chars::DOT_DOT),
    };
    Proof::if_false(Fact::about_originals(&normalised(value), safety, site))
}

/// `path.startswith(folder)`, where `text` is what is known of the folder.
pub fn shown_by_prefix<'a>(
    value: &Value<'a>,
    prefix: &Value<'a>,
    text: &str,
    site: Site<'a>,
) -> Proof<'a> {
    // Without a separator, `/srv/files` also admits `/srv/files-private`.
    let has_boundary = value.kind == Kind::Object
        || text.ends_with(['/', '\\'])
        || text != HOLE && text.ends_with(HOLE)
        || prefix.kind == Kind::Text
            && text == HOLE
            && prefix.constants.is_empty()
            && site.code().contains('+');
    let safety = match has_boundary {
        true => Safety::proving(PATHS),
        false => Safety::doubting(PATHS),
    };
    let mut facts = Fact::about_originals(&normalised(value), safety, site);
    if !has_boundary && (text != HOLE || prefix.flags.contains(&symbol!("no-final-separator"))) {
        facts
            .iter_mut()
            .for_each(|fact| fact.doubt = Doubt::NoFinalSeparator);
    }
    Proof::if_true(facts)
}

/// `commonpath([base, path]) == base`, `path.parent == base`.
pub fn shown_by_choice<'a>(value: &Value<'a>, site: Site<'a>) -> Vec<Fact<'a>> {
    let mut folders = normalised(value);
    folders.retain(|taint| match taint.origin.step {
        Derivation::Through(name) => Guess::FolderOf.fits(&name),
        _ => false,
    });
    Fact::about_originals(&folders, Safety::proving(PATHS), site)
}

/// `base in path.parents`.
pub fn shown_by_parents<'a>(parents: &Value<'a>, site: Site<'a>) -> Vec<Fact<'a>> {
    let resolved = parents.taints.iter().filter(|taint| {
        taint.marks.normalised && matches!(taint.origin.step, Derivation::Member(name) | Derivation::Through(name) if Guess::FolderOf.fits(&name))
    });
    let paths = resolved.flat_map(|taint| taint.origin.lineage().take(2));
    paths
        .map(|origin| Fact::new(origin.token, Safety::proving(PATHS), site))
        .collect()
}

/// `part == ".."`, where the value is one of a path's parts.
pub fn shown_by_parent_step<'a>(value: &Value<'a>, site: Site<'a>) -> Proof<'a> {
    let is_segment =
        |taint: &Taint<'_>| taint.origin.step == Derivation::Element && taint.lacks("/");
    match value.taints.iter().all(is_segment) {
        true => Proof::if_false(Fact::about(
            &value.taints,
            Safety::lacking(Chars::DOT_DOT),
            site,
        )),
        false => Proof::default(),
    }
}

/// The check that lets a request's path into a sibling of its folder, once that path is used.
pub fn partial_check<'a>(flow: &Flow<'a>) -> Option<Defect<'a>> {
    const MESSAGE: &str = "The folder's name has no separator after it, so a request's path may also lead into a \
        sibling: `/srv/files` is the start of `/srv/files-private`.";
    let (doubt, check) = flow.taint.doubt?;
    let is_partial = doubt == Doubt::NoFinalSeparator
        && flow.taint.protection == Some(check)
        && flow.taint.origin.kind == SourceKind::Remote
        && PATHS.has(flow.class)
        && flow.verdict != Verdict::Harmless
        && !flow.row.is_some_and(|row| row.lead);
    is_partial.then(|| Defect::new("partial-path-check", check, MESSAGE))
}
