//! Input in a system command, whether a shell reads it or a program is given it as an argument.

use super::Verdict;
use super::flows::{Exposed, FlowRule, as_text};
use super::quoting::confining_quote;
use super::shapes::{Suspect, code_around};
use crate::analysis::domain::doubt::Doubt;
use crate::analysis::domain::events::Use;
use crate::analysis::domain::safety::Chars;
use crate::analysis::domain::strings::text_of;
use crate::analysis::domain::taint::Taint;
use crate::analysis::domain::value::{Kind, Value};
use crate::analysis::index::Site;
use crate::analysis::specs::{Class, Classes, Form, Guess};
use crate::syntax::ir::symbol;
use crate::words::{has_word, is_among, is_listed};

/// Programs that run one of their arguments as code.
const INTERPRETERS: &str = "sh bash zsh dash ksh csh cmd cmd.exe powershell powershell.exe pwsh";
/// Programs that run the argument after one of `SCRIPT_OPTIONS`.
const SCRIPT_OPTIONS: &str = "-c /c -e --eval -command -r";
const SCRIPTING: &str = "python* node perl ruby php";

/// Programs with options that run a command, or read or write any file.
const OPTION_RUNNERS: &str =
    "git hg svn kubectl helm rg ripgrep tar curl wget ssh scp sftp rsync find zip";
const GIT_COMMANDS: &str =
    "clone fetch pull push ls-remote checkout archive rev-list log diff show blame grep";
/// Those of git's commands that have an option whose value is run.
const GIT_TRANSPORTS: &str = "clone fetch pull push ls-remote";
/// Options that take no value, so that the next word may be an option again.
const SWITCHES: &str = "-q -v -h -t -r -s --quiet --verbose --symref --tags --heads --force --bare --mirror --all \
    --recursive --recurse-submodules --hard --verify --json --prune --no-* --oneline --name-only --stat --single-branch";

pub static COMMAND: FlowRule = FlowRule {
    exposed,
    in_context: |taint| Verdict::flaw_if(confining_quote(taint) != Some('\'')),
    shape,
    trusts_names: false,
    runs_through_tables: true,
    has_revealing_errors: true,
    ..FlowRule::to("a system command")
};

/// What replacing each `'` with `'\''` escapes, between quotes.
pub const ESCAPED_WITH_QUOTES: Classes = Classes::of(&[Class::Command]);

fn exposed<'a>(used: &Use<'a>) -> Exposed<'a> {
    if used.form() == Form::Argv || used.values.iter().any(|value| value.kind == Kind::List) {
        return in_argv(used);
    }
    let mut exposed = as_text(&used.values, used.form());
    // Escaping a whole command line still lets it name any program.
    if used
        .values
        .iter()
        .any(|value| value.flags.contains(&symbol!("escaped-command")))
    {
        for (taint, _) in exposed
            .iter_mut()
            .filter(|(taint, _)| taint.before.is_none())
        {
            taint.escaped = Default::default();
        }
    }
    exposed
}

fn shape(suspect: &Suspect<'_, '_>) -> Option<&'static str> {
    let used = suspect.used;
    if used.sink().is_some_and(|row| row.raw) && suspect.taint.before.is_none() {
        return Some("is opened by a call that runs it as a command if it starts with `|`");
    }
    // Forwarding a whole command is a function's purpose; splicing a value into one is not.
    let before = suspect.taint.before();
    if before.contains(|c: char| c.is_alphabetic() || c == ' ') {
        let is_users = [Guess::FreeText, Guess::OptionCarrier].map(|guess| suspect.is_named(guess));
        let is_given = suspect.is_parameter() || suspect.is_constructor_parameter();
        return (is_given || is_users.contains(&true))
            .then_some("is pasted into a command line that a shell reads");
    }
    let is_argument = used.form() == Form::Argv
        || used.sink().is_none()
        || used.values.iter().any(|value| value.kind == Kind::List);
    let is_program = used.sink().is_some()
        && words_of(&used.values).first().is_some_and(|first| {
            first
                .taints
                .iter()
                .any(|own| own.origin.token == suspect.taint.origin.token)
        });
    (is_argument
        && !is_program
        && suspect.taint.before.is_none()
        && suspect.is_named(Guess::OptionCarrier))
    .then_some(
        "starts an argument of a program, which takes it for an option if it starts with `-`",
    )
}

fn words_of<'a>(values: &[Value<'a>]) -> Vec<Value<'a>> {
    let items = |value: &Value<'a>| match value.kind {
        Kind::List => value
            .children()
            .cloned()
            .chain((!value.taints.is_empty()).then(|| Value::tainted(value.taints.clone())))
            .collect(),
        _ => vec![value.clone()],
    };
    values.iter().flat_map(items).collect()
}

fn is_any(word: &Value<'_>, list: &str) -> bool {
    let mut texts = word
        .constants
        .iter()
        .filter_map(text_of)
        .chain(word.text.as_deref().map(Into::into));
    texts.any(|text| {
        is_among(
            text.rsplit(['/', '\\']).next().unwrap_or_default().trim(),
            list,
        )
    })
}

/// Whether a call that no row describes hands git its arguments, as `run_git("clone", url)` does.
pub(super) fn reads_as_git(site: Site<'_>, values: &[Value<'_>]) -> bool {
    is_git_method(site) || names_git_command(site, values)
}

/// `repo.git.diff(revision)`, as libraries that wrap the program spell it.
pub fn is_git_method(site: Site<'_>) -> bool {
    let callee = site.code().split('(').next().unwrap_or_default();
    callee.rsplit_once('.').is_some_and(|(object, name)| {
        (object == "git" || object.ends_with(".git")) && is_listed(GIT_COMMANDS, name)
    })
}

fn names_git_command(site: Site<'_>, values: &[Value<'_>]) -> bool {
    let first_words = values
        .iter()
        .take(3)
        .flat_map(|value| std::iter::once(value).chain(value.children().take(2)));
    first_words
        .filter_map(|word| word.as_str())
        .any(|word| is_listed(GIT_COMMANDS, word))
        && site
            .code()
            .split('(')
            .next()
            .is_some_and(|callee| Guess::Runner.fits(callee))
        && (has_word(site.code(), "git") || has_word(&site.unit.path, "git"))
}

/// What input can do as the whole of the word after `earlier`.
fn as_option(used: &Use<'_>, earlier: &[Value<'_>], taint: &Taint<'_>) -> Verdict {
    let ends_options = |word: &Value<'_>| is_any(word, "-- --end-of-options");
    // A list that grew in branches has lost the order of its words.
    let is_ordered = used
        .values
        .iter()
        .all(|value| value.kind != Kind::List || value.length.is_some())
        && !used.site.code().contains("...")
        && !used.site.code().contains(", *");
    let code = code_around(used.site);
    if earlier.iter().any(ends_options)
        || !is_ordered && (code.contains("\"--\"") || code.contains("'--'"))
        || taint.safety().absent.has(Chars::LEADING_DASH)
    {
        return Verdict::Harmless;
    }
    let takes_value = |option: &str| {
        option.starts_with('-') && !option.contains('=') && !is_among(option, SWITCHES)
    };
    let program = used
        .site
        .code()
        .split_once('(')
        .and_then(|(_, arguments)| arguments.split(',').next());
    let is_runner = used.sink().is_none()
        || earlier.first().is_some_and(|first| {
            is_any(first, OPTION_RUNNERS)
                || first.text.is_none()
                    && program.is_some_and(|code| has_word(code, OPTION_RUNNERS))
        });
    let is_transport = earlier.first().is_some_and(|first| is_any(first, "git"))
        && earlier.iter().any(|word| is_any(word, GIT_TRANSPORTS));
    match earlier.last().and_then(|word| word.as_str()) {
        _ if !is_runner => Verdict::Doubtful(Doubt::MayBeOption),
        Some(option) if is_ordered && takes_value(option) => Verdict::Doubtful(Doubt::MayBeOption),
        _ if is_transport && is_ordered && used.sink().is_some() => Verdict::Flaw,
        _ => Verdict::Doubtful(Doubt::TakenAsOption),
    }
}

/// The input in a program and its arguments, with the worst that each piece can be.
pub(super) fn in_argv<'a>(used: &Use<'a>) -> Exposed<'a> {
    let (values, words) = (&used.values, words_of(&used.values));
    let is_unordered = values.first().is_some_and(|list| {
        list.kind == Kind::List && list.cells.is_empty() && list.taints.is_empty()
    });
    let mut exposed = Vec::new();
    for (position, word) in words.iter().enumerate() {
        let earlier = &words[..position];
        // What follows a shell's constant script only fills its `$1`.
        let follows_script = earlier.windows(2).any(|pair| {
            pair[0].as_str() == Some("-c")
                && pair[1].as_str().is_some_and(|script| script.contains('$'))
        });
        let is_script = !follows_script
            && earlier.iter().any(|word| is_any(word, INTERPRETERS))
            && earlier.iter().any(|word| is_any(word, SCRIPT_OPTIONS))
            || earlier
                .last()
                .is_some_and(|option| is_any(option, SCRIPT_OPTIONS))
                && (is_any(&words[0], SCRIPTING) || words[0].text.is_none());
        for taint in word.deep_taints() {
            let limit = match taint.before.as_deref() {
                // With no row, the words before the command are the caller's own operands.
                _ if used.sink().is_none()
                    && !earlier.iter().any(|word| is_any(word, GIT_COMMANDS))
                    && (word.kind == Kind::Map || !is_git_method(used.site)) =>
                {
                    Verdict::Harmless
                }
                _ if is_script => Verdict::Flaw,
                // The remote side gives its command to a shell.
                Some(before) if before.contains(' ') && is_any(&words[0], "ssh") => Verdict::Flaw,
                _ if position == 0 && is_unordered => Verdict::Doubtful(Doubt::UnknownOrder),
                None if position == 0 => Verdict::Flaw,
                Some(before)
                    if position == 0
                        && (!before.contains(' ')
                            || before.split(' ').any(|word| is_among(word, INTERPRETERS))) =>
                {
                    Verdict::Flaw
                }
                Some(_) if position == 0 => Verdict::Doubtful(Doubt::NoShell),
                None => as_option(used, earlier, &taint),
                _ => Verdict::Harmless,
            };
            exposed.push((taint, limit));
        }
    }
    exposed
}
