//! Passwords in URLs: `scheme://user:password@host`.

use super::judge::judge;
use super::literals::{Literal, Role};
use super::name::{Name, Promise};
use super::randomness::is_generated;
use super::value::{Strength, is_placeholder, reads_variable, strength};
use super::{Match, Place, nearby, run_end};
use crate::report::Severity;
use crate::words::holds_any;

pub(super) fn matches(text: &str) -> Vec<Match> {
    let starts = memchr::memmem::find_iter(text.as_bytes(), "://");
    let found = starts.filter_map(|at| password_at(text, at + "://".len()));
    found.collect()
}

fn password_at(text: &str, start: usize) -> Option<Match> {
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
    let strength = match password.len() >= 16 && is_generated(password) {
        true => Strength::Strong,
        false => strength(&password.replace("%20", "-")),
    };
    let severity = match strength {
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
    let range = password_start..password_start + password.len();
    Some(Match::new(range, "a password in a URL", severity))
}

/// Logins that stand before an `@` in any other way: with signs that a URL should escape, in a
/// driver's own syntax such as `user:password@tcp(host)`, or as a token with no user.
pub(super) fn logins(place: &Place, text: &str) -> Vec<Match> {
    let signs = memchr::memchr_iter(b'@', text.as_bytes());
    signs.filter_map(|at| login(place, text, at)).collect()
}

fn login(place: &Place, text: &str, at: usize) -> Option<Match> {
    let is_inside = |byte: u8| byte.is_ascii_graphic() && !b"\"'`<>\\".contains(&byte);
    let before = text.as_bytes()[..at].iter().rev().take(200);
    let start = at - before.take_while(|&&byte| is_inside(byte)).count();
    if at - start < 5 || !text[start..at].contains([':', '/']) {
        return None;
    }
    let is_host = |byte: u8| byte.is_ascii_alphanumeric() || b".-_/:@".contains(&byte);
    let host = &text[at + 1..run_end(text, at + 1, 200, is_host)];
    let is_driver = matches!(host, "tcp" | "unix") && text[at + 1 + host.len()..].starts_with('(');
    let lead = &text[text.ceil_char_boundary(start.saturating_sub(12))..at];
    let is_oracle = holds_any(lead, "oracle: sqlplus");
    let scheme = text[start..at]
        .rfind("://")
        .map(|end| start + end + "://".len());
    if host.is_empty() || host.contains('@') {
        return None;
    }

    let login = &text[scheme.unwrap_or(start)..at];
    let Some((user, password)) = login.split_once(if is_oracle { '/' } else { ':' }) else {
        let is_repository = holds_any(host, "github gitlab bitbucket dev.azure.com .git");
        let token = Literal::unquoted(scheme.filter(|_| is_repository)?..at);
        return judge(place, text, &Name::unnamed(Promise::Token), &token);
    };
    // `host:8080/@scope` and `example.com/a:b@c` hold no login.
    let after_port = password.trim_start_matches(|c: char| c.is_ascii_digit());
    if user.contains(['/', '?']) || (after_port.starts_with('/') && after_port != password) {
        return None;
    }
    let is_login = scheme.is_some() || is_driver || is_oracle;
    let is_domain = host.contains('.') && host.starts_with(char::is_alphabetic);
    if !(is_login || is_domain) {
        return None;
    }
    let name = Name {
        // Where the login is well-formed, `matches` knows best.
        is_disclaimed: !is_login
            || password == user
            || scheme.is_some_and(|start| password_at(text, start).is_some())
            || holds_any(&nearby(text, &(at..at), 16), "localhost 127.0.0.1"),
        ..Name::unnamed(Promise::Password)
    };
    let role = if is_login { Role::Whole } else { Role::Part };
    let value = Literal::unquoted(at - password.len()..at).with_role(role);
    judge(place, text, &name, &value)
}
