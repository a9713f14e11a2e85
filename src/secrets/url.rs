//! Passwords in URLs: `scheme://user:password@host`.

use super::value::{Strength, is_placeholder, reads_variable, strength};
use super::{Match, Place, holds_any, run_end};
use crate::report::Severity;

pub(super) fn matches(place: &Place, text: &str) -> Vec<Match> {
    let starts = memchr::memmem::find_iter(text.as_bytes(), "://");
    let found = starts.filter_map(|at| password_at(place, text, at + "://".len()));
    found.collect()
}

fn password_at(place: &Place, text: &str, start: usize) -> Option<Match> {
    let accepts = |byte: u8| byte.is_ascii_alphanumeric() || b"-._~%!$*+=:@^#".contains(&byte);
    let authority = &text[start..run_end(text, start, 512, accepts)];
    let (credentials, host) = authority.rsplit_once('@')?;
    let (user, password) = credentials.split_once(':')?;
    let is_format = password.starts_with('%') && password.len() <= 3;
    if password.is_empty() || is_format || reads_variable(password) {
        return None;
    }
    let host = host.split(':').next().unwrap_or(host).to_ascii_lowercase();
    let is_local = holds_any(&host, "localhost 127.0.0.1 0.0.0.0 host.docker.internal");
    let is_made_up = is_local || !host.contains('.') || holds_any(&host, "example .test .invalid");
    let severity = match strength(&password.replace("%20", "-")) {
        _ if is_placeholder(password) || password == user => None,
        Strength::Strong if is_local => Some(Severity::Medium),
        Strength::Strong => Some(Severity::High),
        _ if is_made_up
            || holds_any(&password.to_ascii_lowercase(), "pass pwd secret token key") =>
        {
            None
        }
        _ => Some(Severity::Medium),
    };
    let password_start = start + user.len() + 1;
    Some(Match::new(
        password_start..password_start + password.len(),
        "a password in a URL",
        severity.and_then(|severity| place.purpose_at(text, start).temper(severity)),
    ))
}
