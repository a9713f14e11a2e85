//! What a file's path says about the secrets in it.

use std::cell::OnceCell;

use super::comments::{Remark, Remarks};
use super::holds_any;
use crate::report::Severity;
use crate::test_paths::{maven_module, serves_tests};
use crate::words::{is_listed, lower_case_words};

const CODE: &str = "astro c cc cjs clj cpp cs cts cxx dart ejs erb erl ex exs go gradle groovy h hpp htm \
    html inc ipynb java js jsp jsx kt kts lua m mjs mts php phtml pl pm ps1 py pyi r rb rs scala sql \
    svelte swift tf ts tsx vb vue zig";
const SETTINGS: &str = "cfg cnf conf config env ini properties xml";
const SHELL: &str = "bash bat cmd fish ksh sh zsh";
const PROSE: &str = "adoc asciidoc markdown md mdx org rdoc rst tex";
const DOLLAR_INTERPOLATES: &str = "dart gradle groovy inc kt kts php phtml pl pm ps1 scala";

const SAMPLE_WORDS: &str = "demo demos devcontainer doc docs documentation example examples \
    openapi postman readme sample samples swagger tutorial tutorials";
const DEVELOPMENT_WORDS: &str = "ci circleci compose dev development local seed seeder seeders \
    seeds travis workflows";
const TRANSLATION_WORDS: &str = "arb i18n intl l10n lang langs languages locale locales po pot \
    resx strings translation translations xlf xliff";
const VENDORED_FOLDERS: &str = ".yarn bower_components node_modules third_party vendor vendored";
/// Saved requests of API clients.
const REQUEST_EXTENSIONS: &str = "bru http rest";
const TEMPLATE_SUFFIXES: &str = "default defaults dist example examples sample schema template tpl";

const KEY_EXTENSIONS: &str = "jks kdbx key keystore keytab ovpn p12 p8 pem pfx ppk tfstate";
const CREDENTIAL_NAMES: &str = ".dockercfg .git-credentials .htpasswd .my.cnf .netrc .npmrc \
    .pgpass .pypirc .s3cfg .vault-token _netrc credentials.json credentials.toml htpasswd id_dsa \
    id_ecdsa id_ecdsa_sk id_ed25519 id_ed25519_sk id_rsa kubeconfig secring.gpg \
    service-account.json service_account.json terraform.tfstate.backup";
const CREDENTIAL_PATHS: [&str; 4] = [
    ".aws/credentials",
    ".docker/config.json",
    ".gem/credentials",
    ".kube/config",
];

/// Whether the file exists to hold keys or passwords, so that no part of it may go to a model.
/// Never true of source code, whatever it is called.
pub fn is_credential_file(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    let (name, extension) = name_and_extension(&path);
    if is_listed(CODE, extension) || is_listed(SHELL, extension) {
        return false;
    }
    let is_environment = name.starts_with(".env.") || extension == "env";
    (is_environment && !is_template(name) && !is_listed(PROSE, extension))
        || is_listed(KEY_EXTENSIONS, extension)
        || is_listed(CREDENTIAL_NAMES, name)
        || (name.starts_with("client_secret") && extension == "json")
        || CREDENTIAL_PATHS.iter().any(|known| path.ends_with(known))
}

fn name_and_extension(path: &str) -> (&str, &str) {
    let name = path.rsplit('/').next().unwrap_or(path);
    (name, name.rsplit_once('.').map_or("", |(_, last)| last))
}

fn is_template(name: &str) -> bool {
    let mut parts = name.split(['.', '-', '_']).skip(1);
    parts.any(|part| is_listed(TEMPLATE_SUFFIXES, part)) || holds_any(name, "example sample")
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    Product,
    /// Settings for a developer's machine or for CI, and what is commented out.
    Development,
    Test,
    /// Documentation, examples and templates.
    Sample,
    Translation,
    /// Lock files, bundles and other people's code: full of hashes and of their own examples.
    Generated,
}

pub(crate) struct Place {
    pub purpose: Purpose,
    /// Where a Rust file's own tests begin.
    tests_start: Option<usize>,
    /// Empty unless the file is code.
    code_extension: String,
    /// Looked for only once the text turns out to hold something like a secret.
    remarks: OnceCell<Remarks>,
    /// A bare word here is a variable, not a value.
    pub is_code: bool,
    pub is_prose: bool,
    pub(super) is_notebook: bool,
    /// Only names and values, with no commands among them.
    pub(super) is_settings: bool,
    /// Whether `"$name"` reads a variable.
    pub(super) interpolates: bool,
    /// An app's own Firebase settings, whose key is public by design.
    pub(super) is_client_settings: bool,
}

impl Place {
    pub fn of(path: &str) -> Self {
        let lower = path.to_ascii_lowercase();
        let (name, extension) = name_and_extension(&lower);
        let parts = lower_case_words(maven_module(path).unwrap_or(path));
        let says = |list: &str| parts.iter().any(|part| is_listed(list, part));
        let is_code = is_listed(CODE, extension);
        let is_prose = path.is_empty() || is_listed(PROSE, extension);
        let purpose = if is_listed("lock lockfile map sum svg", extension)
            || holds_any(name, "-lock. .lock. .min. shrinkwrap")
            || lower
                .split('/')
                .any(|folder| is_listed(VENDORED_FOLDERS, folder))
        {
            Purpose::Generated
        } else if serves_tests(path) {
            Purpose::Test
        } else if says(TRANSLATION_WORDS) || name.starts_with("messages_") {
            Purpose::Translation
        } else if is_prose
            || says(SAMPLE_WORDS)
            || is_listed(REQUEST_EXTENSIONS, extension)
            || (!is_code && is_template(name))
        {
            Purpose::Sample
        } else if says(DEVELOPMENT_WORDS) && !holds_any(&lower, "prod") {
            Purpose::Development
        } else {
            Purpose::Product
        };

        Self {
            purpose,
            tests_start: None,
            code_extension: if is_code { extension } else { "" }.to_owned(),
            remarks: OnceCell::new(),
            is_code,
            is_prose,
            is_notebook: extension == "ipynb",
            is_settings: is_listed(SETTINGS, extension) || name.starts_with(".env"),
            interpolates: !is_code || is_listed(DOLLAR_INTERPOLATES, extension),
            is_client_settings: holds_any(name, "google-services googleservice-info firebase"),
        }
    }

    pub(super) fn of_text(path: &str, text: &str) -> Self {
        let tests_start = || memchr::memmem::find(text.as_bytes(), b"#[cfg(test)]\nmod tests {");
        Self {
            tests_start: path.ends_with(".rs").then(tests_start).flatten(),
            ..Self::of(path)
        }
    }

    /// The file's purpose, unless this byte of its text is in its tests or its comments.
    pub(super) fn purpose_at(&self, text: &str, at: usize) -> Purpose {
        if !matches!(self.purpose, Purpose::Product | Purpose::Development) {
            return self.purpose;
        }
        if self.tests_start.is_some_and(|start| start < at) {
            return Purpose::Test;
        }
        let remarks = (self.remarks).get_or_init(|| Remarks::of(&self.code_extension, text));
        match remarks.at(text, at) {
            Some(Remark::Documentation) => Purpose::Sample,
            Some(Remark::Comment) => Purpose::Development,
            None => self.purpose,
        }
    }
}

impl Purpose {
    /// How much a secret of no known format matters here, given what it would in the product.
    pub(super) fn temper(self, severity: Severity) -> Option<Severity> {
        match self {
            Self::Product => Some(severity),
            Self::Development => Some(severity.one_lower()),
            Self::Test => Some(Severity::Low),
            Self::Sample => (severity >= Severity::High).then_some(Severity::Low),
            Self::Translation | Self::Generated => None,
        }
    }
}
