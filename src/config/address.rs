//! The endpoint's address: parsing it, showing it, and whether plain http may carry code to it.

use std::net::IpAddr;

use anyhow::{Result, bail};
use reqwest::Url;

/// Endings that are reserved for private networks, or that the public DNS does not delegate.
const LOCAL_SUFFIXES: [&str; 9] = [
    ".localhost",
    ".local",
    ".localdomain",
    ".internal",
    ".home.arpa",
    ".lan",
    ".home",
    ".corp",
    ".svc",
];

/// The error leaves the text out, in case a key was pasted in the wrong place.
pub(super) fn parse(text: &str, source: &str) -> Result<Url> {
    match Url::parse(text) {
        Ok(url) if matches!(url.scheme(), "http" | "https") && url.has_host() => Ok(url),
        _ => bail!(
            "the base URL from {source} is not a valid http:// or https:// address; it should \
             look like http://localhost:11434/v1"
        ),
    }
}

/// A git remote's address, also in the form `git@host:owner/name.git`. None for a local path.
pub fn clone_url(text: &str) -> Option<Url> {
    if text.contains("://") {
        return Url::parse(text).ok();
    }
    let (host, path) = text.split_once(':')?;
    Url::parse(&format!("ssh://{host}/{path}")).ok()
}

/// The scheme, host and port.
pub(super) fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

/// Without the user, password and query, which may hold a key.
pub(super) fn shown(url: &Url) -> String {
    format!("{}{}", origin(url), url.path().trim_end_matches('/'))
}

/// Whether the host is this domain or one below it.
pub fn has_domain(url: &Url, domain: &str) -> bool {
    let rest = url.host_str().and_then(|host| host.strip_suffix(domain));
    rest.is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

pub(super) fn is_loopback(url: &Url) -> bool {
    url.host_str() == Some("localhost") || ip_address(url).is_some_and(|ip| ip.is_loopback())
}

/// Whether requests would cross the internet unencrypted.
pub(super) fn is_public_http(url: &Url) -> bool {
    url.scheme() == "http" && !is_local(url)
}

/// Whether the host is this machine or on a private network. Names are judged without a DNS look-up.
pub(super) fn is_local(url: &Url) -> bool {
    match ip_address(url) {
        Some(ip) => is_private(ip),
        None => {
            let name = url.host_str().unwrap_or_default();
            let has_suffix = |suffix: &&str| name.trim_end_matches('.').ends_with(suffix);
            // A name with no dot is a container or a machine on the same network.
            !name.contains('.') || LOCAL_SUFFIXES.iter().any(has_suffix)
        }
    }
}

fn ip_address(url: &Url) -> Option<IpAddr> {
    let ip: IpAddr = url.host_str()?.trim_matches(['[', ']']).parse().ok()?;
    Some(ip.to_canonical())
}

fn is_private(ip: IpAddr) -> bool {
    let is_this_machine = ip.is_loopback() || ip.is_unspecified();
    is_this_machine
        || match ip {
            // 100.64.0.0/10 is the shared range that VPNs such as Tailscale use.
            IpAddr::V4(ip) => {
                ip.is_private() || ip.is_link_local() || matches!(ip.octets(), [100, 64..128, ..])
            }
            IpAddr::V6(ip) => ip.is_unique_local() || ip.is_unicast_link_local(),
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_refused(url: &str) -> bool {
        is_public_http(&Url::parse(url).expect("the address is valid"))
    }

    #[test]
    fn plain_http_is_for_local_hosts() {
        let hosts = "localhost 127.0.0.2 0.0.0.0 [::1] 10.1.2.3 172.31.0.1 192.168.1.9 100.100.1.1 \
            [fd00::1] [fe80::1] [::ffff:10.0.0.1] ollama GPU.local gpu.local. host.docker.internal \
            llm.default.svc llm.default.svc.cluster.local nas.home.arpa";
        for host in hosts.split(' ') {
            assert!(!is_refused(&format!("http://{host}:8080/v1")), "{host}");
        }
    }

    #[test]
    fn a_public_host_needs_https_however_it_is_written() {
        let hosts = "example.com 203.0.113.7 172.32.0.1 100.128.0.1 3405803783 0xcb007107 \
            [2001:db8::1] [::ffff:203.0.113.7] localhost.example.com 10.0.0.1.example.com \
            localhost@example.com example.notlocal example.";
        for host in hosts.split(' ') {
            assert!(is_refused(&format!("http://{host}/v1")), "{host}");
            assert!(!is_refused(&format!("https://{host}/v1")), "{host}");
        }
    }
}
