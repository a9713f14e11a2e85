//! Which GitHub, which repository on it, and the token for that host alone.

use anyhow::{Context, Result, bail, ensure};
use reqwest::Url;
use secrecy::SecretString;

use crate::change::Repo;
use crate::config::{clone_url, env};

const PUBLIC_API: &str = "https://api.github.com";
const PUBLIC_HOST: &str = "github.com";

#[derive(Clone)]
pub struct Remote {
    pub api: Url,
    /// The web address, with no final slash.
    pub server: String,
    /// `owner/name`.
    pub repository: String,
    pub token: Option<SecretString>,
}

impl Remote {
    /// The repository is `named`, or `GITHUB_REPOSITORY`, or the one that `origin` points at.
    ///
    /// The host never comes from `origin`: a clone must not decide where a token goes.
    pub fn locate(named: Option<&str>, repo: Option<&Repo>) -> Result<Self> {
        let configured = env::var("GITHUB_API_URL");
        let api = web_address(
            configured.as_deref().unwrap_or(PUBLIC_API),
            "GITHUB_API_URL",
        )?;
        let server = match env::var("GITHUB_SERVER_URL") {
            Some(server) => web_address(&server, "GITHUB_SERVER_URL")?.to_string(),
            None => server_of(&api),
        };
        let named = named.map(str::to_owned);
        let repository = match named.or_else(|| env::var("GITHUB_REPOSITORY")) {
            Some(repository) => repository,
            None => repository_of_origin(repo, configured.is_some())?,
        };
        ensure!(
            is_repository_name(&repository),
            "`{repository}` is not a GitHub repository; name it as OWNER/NAME"
        );
        Ok(Self {
            api,
            server: server.trim_end_matches('/').to_owned(),
            repository,
            token: token()?,
        })
    }

    /// The path of the GraphQL endpoint, which is always taken to be on the API's host.
    pub fn graphql_path(&self) -> String {
        let named = env::var("GITHUB_GRAPHQL_URL").and_then(|url| Url::parse(&url).ok());
        match named.filter(|url| url.origin() == self.api.origin()) {
            Some(url) => url.path().to_owned(),
            None => format!("{}/graphql", self.api_path().trim_end_matches("/v3")),
        }
    }

    /// Empty on github.com, and `/api/v3` on Enterprise Server.
    pub fn api_path(&self) -> &str {
        self.api.path().trim_end_matches('/')
    }

    /// A page of the repository, such as `blob/COMMIT`.
    pub fn page(&self, rest: &str) -> String {
        format!("{}/{}/{rest}", self.server, self.repository)
    }
}

fn web_address(text: &str, variable: &str) -> Result<Url> {
    let url = Url::parse(text).ok();
    url.filter(|url| matches!(url.scheme(), "http" | "https") && url.has_host())
        .with_context(|| format!("{variable} is not an http:// or https:// address"))
}

/// `api.github.com` and `api.TENANT.ghe.com` serve the host without `api.`; Enterprise Server
/// keeps its API under a path.
fn server_of(api: &Url) -> String {
    let origin = api.origin().ascii_serialization();
    match api.path() {
        "/" => origin.replacen("://api.", "://", 1),
        _ => origin,
    }
}

fn token() -> Result<Option<SecretString>> {
    for variable in ["GITHUB_TOKEN", "GH_TOKEN"] {
        if let Some(token) = env::var(variable) {
            ensure!(
                token.bytes().all(|byte| byte.is_ascii_graphic()),
                "{variable} holds a space, a line break or a character that no token has; copy it again"
            );
            return Ok(Some(token.into()));
        }
    }
    Ok(None)
}

fn repository_of_origin(repo: Option<&Repo>, api_is_named: bool) -> Result<String> {
    // From the settings, since a `Remote` would show the address after `insteadOf` rewrote it.
    let url = repo.and_then(|repo| {
        repo.git()
            .config()
            .ok()?
            .get_string("remote.origin.url")
            .ok()
    });
    let Some((host, repository)) = url.as_deref().and_then(split_clone_url) else {
        bail!(
            "cannot tell the GitHub repository from the remote `origin`; set \
             GITHUB_REPOSITORY=OWNER/NAME"
        );
    };
    ensure!(
        api_is_named || host.trim_start_matches("ssh.") == PUBLIC_HOST,
        "`origin` is on {host}; for Enterprise Server set GITHUB_API_URL=https://{host}/api/v3, \
         and for github.com set GITHUB_REPOSITORY={repository}"
    );
    Ok(repository)
}

/// The host and `owner/name` of `https://host/owner/name.git` or `git@host:owner/name.git`.
fn split_clone_url(url: &str) -> Option<(String, String)> {
    let url = clone_url(url)?;
    let path = url.path().trim_matches('/');
    let repository = path.strip_suffix(".git").unwrap_or(path);
    let host = url.host_str()?.to_lowercase();
    is_repository_name(repository).then(|| (host, repository.to_owned()))
}

fn is_repository_name(text: &str) -> bool {
    text.split_once('/')
        .is_some_and(|(owner, name)| is_plain_name(owner) && is_plain_name(name))
}

/// Whether a name can stand in a URL's path as one part.
pub fn is_plain_name(name: &str) -> bool {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte);
    !matches!(name, "" | "." | "..") && name.bytes().all(plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_of_clone_url_names_its_repository() {
        for url in [
            "https://github.com/octo/shop",
            "https://user:password@GitHub.com/octo/shop.git/",
            "git@github.com:octo/shop.git",
            "ssh://git@github.com:22/octo/shop.git",
        ] {
            let expected = ("github.com".to_owned(), "octo/shop".to_owned());
            assert_eq!(split_clone_url(url), Some(expected), "{url}");
        }
        for url in ["/srv/git/shop.git", "../shop", "https://host/a/b/c", ""] {
            assert_eq!(split_clone_url(url), None, "{url}");
        }
    }

    #[test]
    fn the_web_address_follows_from_the_api() {
        let server = |api| server_of(&Url::parse(api).unwrap());
        assert_eq!(server("https://api.github.com"), "https://github.com");
        assert_eq!(server("https://api.acme.ghe.com"), "https://acme.ghe.com");
        assert_eq!(server("https://api.corp/api/v3"), "https://api.corp");
    }
}
