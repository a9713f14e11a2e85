//! Whether an application has its template engine escape outputs.

use super::lexicon::Term;
use super::listing::{Extent, join};
use super::memo::Memo;
use super::{Side, Version};
use crate::analysis::specs::Guess;
use crate::syntax::template::{Dialect, Escaping};
use crate::syntax::{Language, Tree, folders_above};

#[derive(Default)]
pub(super) struct Settings {
    /// Whether any code has this switch, which turns escaping on.
    switched_on: Memo<(Version, &'static str), bool>,
    /// Whether the code directly in this folder turns it off.
    switched_off: Memo<(Version, String), bool>,
}

impl Settings {
    pub fn of(&self, side: Side<'_>, template: &str, dialect: &Dialect) -> Escaping {
        let host = dialect.hosts[0];
        let is_on = |&switch: &&'static str| {
            let find = || has_switch(side, host, switch);
            self.switched_on.get((side.version, switch), find)
        };
        let is_off = |folder: &str| {
            let find = || is_turned_off_in(side, folder);
            self.switched_off
                .get((side.version, folder.to_owned()), find)
        };
        let views = host.conventions.view_layout;
        let escapes = views.is_none_or(|views| (views.escapes)(&side, template))
            && match dialect.escaping_switches(template) {
                Some(switches) => switches.iter().any(is_on),
                None => !(dialect.may_leave_unescaped() && folders_above(template).any(is_off)),
            };
        if escapes { Escaping::On } else { Escaping::Off }
    }
}

fn has_switch(side: Side<'_>, host: &'static Language, switch: &str) -> bool {
    let (corpus, terms) = (
        side.corpus(Some(host), "", Extent::Project),
        [Term::within(switch)],
    );
    // A copy of the engine defines the switch, and does not set it.
    let mut files = corpus
        .naming_any(&terms)
        .filter(|file| !file.path.to_ascii_lowercase().contains("smarty/"));
    files.any(|file| side.scan(&file.path, |text| text.contains(switch)) == Some(true))
}

fn is_turned_off_in(side: Side<'_>, folder: &str) -> bool {
    let is_setup = |name: &&String| {
        let stem = name.split('.').next().unwrap_or_default().trim_matches('_');
        Language::of(name).is_some() && Guess::EngineSetup.fits(stem) && stem != "views"
    };
    let names = side.list(folder);
    let mut files = names.iter().filter(is_setup).map(|name| join(folder, name));
    files.any(|file| side.scan(&file, turns_escaping_off) == Some(true))
}

/// Whether the code turns escaping off for the application's pages, and not for another engine beside them.
fn turns_escaping_off(code: &str) -> bool {
    if !code.contains("autoescape") {
        return false;
    }
    let mut in_comment = false;
    let mut settings = code.lines().map(str::trim).filter_map(|line| {
        let is_comment = in_comment || line.starts_with(['#', '/', '*']);
        in_comment = (in_comment || line.starts_with("/*")) && !line.contains("*/");
        let (before, after) = line.split_once("autoescape").filter(|_| !is_comment)?;
        let value = after.trim_start_matches(['\'', '"', ' ', ':', '=', '>']);
        Some(
            value.starts_with("false")
                || value.starts_with("False") && before.ends_with("jinja_env."),
        )
    });
    settings.next() == Some(true) && settings.all(|is_off| is_off) && !Guess::MailSetup.fits(code)
}
