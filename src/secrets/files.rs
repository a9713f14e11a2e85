//! Kinds of files, by their names.

use crate::words::{file_name, holds_any, is_listed};

pub(super) const CODE: &str = "aspx astro bicep c cc cjs clj coffee cpp cr cs cshtml cts cxx dart \
    ejs elm erb erl ex exs fs fsx go gql gradle graphql groovy h hcl hpp hs htm html inc ipynb java jl js jsp \
    jsx kt kts lua m mjs mm mts nim nix php phtml pl pm prisma proto ps1 py pyi r razor rb rs scala sol sql \
    svelte swift tf ts tsx vb vbs vue zig";
pub(super) const SHELL: &str = "bash bat cmd fish ksh sh zsh";
pub(super) const PROSE: &str = "adoc asciidoc markdown md mdx org rdoc rst tex";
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

/// Whether the file's name suggests settings, where passwords mostly are.
pub fn holds_settings(path: &str) -> bool {
    let (name, extension) = name_and_extension(path);
    is_listed("cfg conf ini properties tfvars toml yaml yml", extension)
        || holds_any(
            &name.to_ascii_lowercase(),
            "config credential secret setting",
        )
}

pub(super) fn name_and_extension(path: &str) -> (&str, &str) {
    let name = file_name(path);
    (name, name.rsplit_once('.').map_or("", |(_, last)| last))
}

pub(super) fn is_template(name: &str) -> bool {
    let mut parts = name.split(['.', '-', '_']).skip(1);
    parts.any(|part| is_listed(TEMPLATE_SUFFIXES, part)) || holds_any(name, "example sample")
}
