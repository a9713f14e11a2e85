//! The HTTP client and the runtime, as every network user in vetdiff builds them.

use anyhow::{Context, Result};
use reqwest::{Certificate, ClientBuilder};

use crate::config::env;

/// Where companies already tell OpenSSL, Python and Node about their own certificate authority.
const CERTIFICATE_FILES: [&str; 3] = ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "NODE_EXTRA_CA_CERTS"];

/// Uses the system's proxies, and trusts the system's certificates and a company's.
pub fn http_client_builder() -> ClientBuilder {
    let files = CERTIFICATE_FILES.into_iter().filter_map(env::var);
    // These variables also serve other programs, so a stale one must not stop the run.
    let bundles =
        files.filter_map(|path| Certificate::from_pem_bundle(&std::fs::read(path).ok()?).ok());
    bare_builder().tls_certs_merge(bundles.flatten())
}

/// For `http://` on loopback, where loading certificates would be most of the run's time.
pub(super) fn plain_client_builder() -> ClientBuilder {
    bare_builder().tls_certs_only([])
}

#[allow(
    deprecated,
    reason = "ring lacks post-quantum key exchange, but builds far quicker than aws-lc"
)]
fn bare_builder() -> ClientBuilder {
    // This fails only when a provider is installed already.
    let _ = rustls::crypto::ring::default_provider().install_default();
    reqwest::Client::builder().user_agent(concat!("vetdiff/", env!("CARGO_PKG_VERSION")))
}

/// One thread is enough: the work is waiting.
pub fn runtime() -> Result<tokio::runtime::Runtime> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    (builder.enable_all().build()).context("cannot start the network runtime")
}
