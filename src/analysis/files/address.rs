//! Addresses that code or packages are fetched from. They may hold variables, so no URL parser fits.

use crate::words::is_listed;

/// The host of `https://user@host:1/path` or `git@host:path`, in lower case. Empty if there is none.
pub fn host(address: &str) -> String {
    let rest = match address.split_once("://") {
        Some((_, rest)) => rest,
        None if address.starts_with("git@") => address,
        None => return String::new(),
    };
    let authority = rest
        .split(['/', '\\', '?', '#', ' '])
        .next()
        .unwrap_or(rest);
    let host = authority.rsplit('@').next().unwrap_or(authority);
    let host = match host.strip_prefix('[') {
        Some(bracketed) => bracketed.split(']').next(),
        None => host.split(':').next(),
    };
    host.unwrap_or_default().to_ascii_lowercase()
}

/// What follows the host, without a query or a fragment.
pub fn path(address: &str) -> &str {
    let path = match address.split_once("://") {
        Some((_, rest)) => rest.split_once('/'),
        None => address.split_once(':'),
    };
    let path = path.map_or("", |(_, path)| path);
    path.split(['?', '#']).next().unwrap_or(path)
}

/// Whether the text is an address at all, and not a version or a folder.
pub fn is_remote(text: &str) -> bool {
    (text.contains("://") || text.contains("git@")) && !text.starts_with("file:")
}

/// This machine, or a neighbouring container that goes by a bare name.
pub fn is_local(address: &str) -> bool {
    let host = host(address);
    let is_loopback = host
        .parse()
        .is_ok_and(|ip: std::net::IpAddr| ip.is_loopback());
    let is_bare = host.starts_with(char::is_alphabetic) && !host.contains(['.', ':', '$']);
    is_loopback
        || is_bare
        || host.ends_with(".localhost")
        || is_listed("0.0.0.0 host.docker.internal", &host)
}

/// Whether anyone on the network's path can change what it serves.
pub fn is_unencrypted(address: &str) -> bool {
    let scheme = address.split_once("://").map_or("", |(scheme, _)| scheme);
    let scheme = scheme
        .rsplit(['+', ' ', '@', '=', ':'])
        .next()
        .unwrap_or(scheme);
    is_listed("http ftp git", &scheme.to_ascii_lowercase()) && !is_local(address)
}

/// Whether it holds a full commit id or a digest, so that what it names cannot change.
pub fn is_pinned(address: &str) -> bool {
    let mut runs = address.split(|c: char| !c.is_ascii_hexdigit());
    runs.any(|run| matches!(run.len(), 40 | 64))
}

/// Whether a git reference reads as a release's tag, such as `v4` or `tool-1.2.3`.
pub fn is_release(reference: &str) -> bool {
    let last = reference.rsplit(['/', '@']).next().unwrap_or(reference);
    let is_number = |part: &str| {
        let part = part.trim_start_matches(['v', 'V', '^', '~']);
        part.starts_with(|c: char| c.is_ascii_digit())
    };
    is_number(last)
        || last
            .split(['-', '_'])
            .any(|part| is_number(part) && part.contains('.'))
}

/// What stays of an address when only the version in it changes.
pub fn without_version(address: &str) -> String {
    let path = path(address).chars();
    let path: String = path.filter(|c| c.is_alphabetic() || *c == '/').collect();
    format!("{}/{path}", host(address))
}
