//! Whether a check that is gone from one place may have moved to another in the same change.

use crate::analysis::access::check::{Check, Kind};
use crate::analysis::access::guards;
use crate::analysis::access::reader::Reader;
use crate::analysis::access::rules::issue::Certainty;
use crate::analysis::access::subject::{Form, Subject};
use crate::analysis::index::{Unit, has_name};
use crate::analysis::specs::Guess;
use crate::syntax::Language;
use crate::syntax::ir::Span;
use crate::test_paths::is_test_path;
use crate::words::{has_word, without_spaces};

/// How sure a loss in the file `home` can still be. `subject` is what lost the check, in the head.
pub fn certainty<'a>(
    head: &Reader<'a>,
    home: &'a Unit,
    subject: Option<&Subject<'a>>,
    check: &Check<'a>,
) -> Certainty {
    let is_route = subject.is_some_and(|subject| {
        subject.is_handler && !matches!(subject.form, Form::Mount(_) | Form::Class(_))
    });
    let (code, mut certainty) = (without_spaces(check.site.code()), Certainty::High);
    let is_distinctive = check.name.len() > 3 && check.site.code().contains(&*check.name);
    let family = check.site.unit.language.family();
    let files = head.side.project.change.files.iter().filter(|file| {
        !is_test_path(&file.path)
            && Language::of(&file.path).is_some_and(|own| own.family() == family)
    });
    for file in files {
        for (number, line) in file
            .added_lines()
            .filter(|(_, line)| !is_import_or_comment(line))
        {
            let is_same = is_distinctive && has_name(line, &check.name)
                || without_spaces(line).contains(&code);
            if !is_same && !looks_like(line.trim(), check.kind)
                || file.path == home.path && was_compared(home, subject, number)
                || is_route && is_in_other_route(head, &file.path, number)
            {
                continue;
            }
            // All that a route calls or stands behind was compared, so for a route this is only a doubt.
            if is_same && !is_route {
                return Certainty::Lead("the change adds the same check to other code");
            }
            certainty =
                Certainty::Medium("Whether a check that the change adds to other code covers it.");
        }
    }
    certainty
}

fn is_import_or_comment(line: &str) -> bool {
    let line = line.trim();
    ["/", "*", "# ", "use "]
        .iter()
        .any(|start| line.starts_with(start))
        || has_word(line, "import")
        || line.contains("require(")
}

/// Whether the line refuses a caller, or calls something that is named like a check of this kind.
fn looks_like(line: &str, kind: Kind) -> bool {
    let refuses = Guess::Forbidden.fits(line)
        || Guess::Unauthorized.fits(line)
        || line.contains("403")
        || line.contains("401");
    kind.is_about_caller() && refuses
        || kind != Kind::Post && line.contains('(') && guards::middleware_kind(line) == Some(kind)
}

/// Whether the subject's own comparison saw the line. It sees all of the file but its other functions.
fn was_compared(home: &Unit, subject: Option<&Subject<'_>>, line: u32) -> bool {
    let Some(own) = subject.map(Subject::extent) else {
        return true;
    };
    let function = home.function_at(Span::empty(
        home.text.byte_range(line..=line).end.saturating_sub(2) as u32,
    ));
    own.lines().contains(&line) || function.is_none_or(|id| home.module[id].span.contains(own.span))
}

/// A check on one route does nothing for another.
fn is_in_other_route(head: &Reader<'_>, path: &str, line: u32) -> bool {
    let Some(unit) = head.side.unit(path) else {
        return false;
    };
    let outline = head.outline(unit);
    outline.routes.routes.iter().any(|route| {
        let inline = route
            .inline_handler(unit)
            .map(|id| unit.module[id].span.to(route.span));
        inline.is_some_and(|span| unit.lines(span).contains(&line))
    })
}
