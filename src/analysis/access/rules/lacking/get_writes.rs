//! A GET that destroys something. A link on another site can make a browser send it, with its cookies.

use super::Peer;
use crate::analysis::access::check::{Check, Kind};
use crate::analysis::access::protected::Reach;
use crate::analysis::access::reader::Reader;
use crate::analysis::access::rules::issue::{self, Issue};
use crate::analysis::access::subject::Form;
use crate::analysis::specs::Guess;
use crate::words::{has_word, quoted, words};

pub fn find<'a>(reader: &Reader<'a>, own: &Peer<'_, 'a>) -> Option<Issue<'a>> {
    let Peer {
        subject, protected, ..
    } = own;
    let Form::Route(route) = &subject.form else {
        return None;
    };
    let sounds_destructive = |name: &str| words(name).any(|word| Guess::Destructive.fits(word));
    let name = subject.name.rsplit(['.', '#']).next().unwrap_or_default();
    if !route.answers_get()
        || !sounds_destructive(name) && !sounds_destructive(&route.path)
        || issue::is_open_path(&route.path)
    {
        return None;
    }
    let stops_get = |check: &Check<'a>| matches!(check.kind, Kind::Post | Kind::Proof);
    let is_safe = |check: &Check<'a>| stops_get(check) || check.kind == Kind::Csrf;
    let mut operations = protected.body.operations.iter();
    let operation =
        operations.find(|operation| operation.destroys && !operation.checks.iter().any(is_safe))?;
    // A browser adds no token by itself.
    let file = subject.site.unit.text.as_str();
    let uses_tokens = has_word(file, "bearer jwt restcontroller apicontroller fastapi")
        || has_word(&protected.path, "api")
        || has_word(subject.extent().code(), "token csrf nonce");
    if uses_tokens
        || subject
            .protected(reader, Reach::Project)
            .guards
            .iter()
            .any(stops_get)
    {
        return None;
    }
    let message = format!(
        "{} answers a GET and calls {}. Can a link on another site make a signed-in user do that?",
        quoted(&subject.name),
        operation.quoted()
    );
    let depends_on = "Whether callers are known by a cookie.";
    own.question(issue::CSRF, operation, message, depends_on)
}
